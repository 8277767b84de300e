//! What the ratings for one criterion say of the systems, and how far the raters agree on it.

use crate::statistics::agreement::{complete, fleiss_kappa, krippendorff_alpha};
use crate::statistics::crossed::{Estimate, Observation};
use crate::statistics::strength::{Contest, bradley_terry};
use crate::statistics::{self, Defined};
use crate::study::ratings::{Question, Rating, Ratings};

pub struct Findings {
    /// For each system. In a comparison, the mean is its share of the wins.
    pub means: Vec<Defined<Estimate>>,
    /// For each system, how many ratings it had at each point.
    pub counts: Vec<Vec<u32>>,
    /// Only comparisons have them.
    pub strengths: Option<Defined<Vec<Estimate>>>,
    /// The least and the most that a mean can be.
    pub ends: [f64; 2],
    pub tests: Vec<Test>,
    pub kappa: Defined,
    pub alpha: Defined,
    /// What was rated at all, and what has all its ratings.
    pub units: usize,
    pub complete_units: usize,
}

pub struct Test {
    pub systems: [usize; 2],
    /// The first's mean less the second's, or its share of their contests less the second's.
    pub difference: Defined<Estimate>,
    pub corrected_p: Defined,
}

fn observation(rating: &Rating, value: f64) -> Observation {
    Observation { item: rating.unit.item, rater: rating.rater, value }
}

impl Findings {
    /// For an axis from end to end.
    pub fn ticks(&self) -> impl Iterator<Item = f64> + use<> {
        let [least, most] = self.ends;
        let steps = Some((most - least) as u8).filter(|span| (2..=10).contains(span)).unwrap_or(4);
        (0..=steps).map(move |step| least + (most - least) * f64::from(step) / f64::from(steps))
    }

    pub fn new(all: &Ratings, question: &Question) -> Self {
        let mut ratings: Vec<&Rating> = all.counted(question).collect();
        ratings.sort_unstable_by_key(|rating| (rating.unit, rating.rater));
        let (systems, scale) = (all.systems.len(), question.scale);
        let point = |value: i32| (value - scale.least) as usize;

        let (mut credits, mut counts) = (vec![Vec::new(); systems], vec![vec![0; scale.points()]; systems]);
        for rating in &ratings {
            for ((system, credit), side) in Ratings::credits(rating).zip([1, -1]) {
                credits[system as usize].push(observation(rating, credit));
                counts[system as usize][point(side * rating.value)] += 1;
            }
        }
        let tally = |unit: &[&Rating]| {
            let mut tally = vec![0; scale.points()];
            unit.iter().for_each(|rating| tally[point(rating.value)] += 1);
            tally
        };
        let mut units: Vec<Vec<u32>> = ratings.chunk_by(|a, b| a.unit == b.unit).map(tally).collect();
        // Which system of a pair comes first is arbitrary, and would decide how much agreement is put down to chance.
        let copies = 1 + usize::from(all.compares);
        if all.compares {
            units.extend(units.clone().into_iter().map(|unit| unit.into_iter().rev().collect()));
        }
        let difference = |[a, b]: [usize; 2]| match all.compares {
            true => head_to_head(&ratings, [a as u32, b as u32]),
            false => on_common_items(&credits[a], &credits[b]),
        };
        Self {
            means: credits.iter().map(|own| Estimate::of_mean(own)).collect(),
            strengths: all.compares.then(|| strengths(systems, &ratings)),
            tests: tests(systems, difference),
            kappa: fleiss_kappa(&units),
            alpha: krippendorff_alpha(&units),
            units: units.len() / copies,
            complete_units: complete(&units).len() / copies,
            ends: if all.compares { [0.0, 1.0] } else { [scale.least, scale.most].map(f64::from) },
            counts,
        }
    }
}

/// Both are in the order of their items.
fn on_common_items(first: &[Observation], second: &[Observation]) -> Defined<Estimate> {
    let shared = |own: &[Observation], other: &[Observation]| -> Vec<Observation> {
        own.iter().filter(|one| other.binary_search_by_key(&one.item, |it| it.item).is_ok()).copied().collect()
    };
    Estimate::of_difference(&shared(first, second), &shared(second, first)).or(Err("no picture was rated for both"))
}

fn head_to_head(ratings: &[&Rating], [first, second]: [u32; 2]) -> Defined<Estimate> {
    let met = ratings.iter().filter(|rating| (rating.unit.system, rating.unit.against) == (first, Some(second)));
    Estimate::of_mean(&met.map(|rating| observation(rating, rating.value.into())).collect::<Vec<_>>())
}

fn strengths(systems: usize, ratings: &[&Rating]) -> Defined<Vec<Estimate>> {
    let contest = |rating: &&Rating| {
        let sides = [rating.unit.system, rating.unit.against?].map(|system| system as usize);
        Some(Contest { sides, outcome: observation(rating, Ratings::credits(rating).next()?.1) })
    };
    bradley_terry(systems, &ratings.iter().filter_map(contest).collect::<Vec<_>>())
}

/// Of every pair, corrected for the number that can be tested.
fn tests(systems: usize, difference: impl Fn([usize; 2]) -> Defined<Estimate>) -> Vec<Test> {
    let pairs = (0..systems).flat_map(|a| (a + 1..systems).map(move |b| [a, b]));
    let test = |systems| {
        let difference = difference(systems);
        Test { systems, difference, corrected_p: difference.and_then(|it| it.p_value()) }
    };
    let mut tests: Vec<Test> = pairs.map(test).collect();
    let corrected = statistics::holm(&tests.iter().filter_map(|test| test.corrected_p.ok()).collect::<Vec<_>>());
    tests.iter_mut().filter_map(|test| test.corrected_p.as_mut().ok()).zip(corrected).for_each(|(p, new)| *p = new);
    tests
}
