//! Deletion and insertion (Petsiuk et al., 2018): whether the places that a map ranks first matter most to the model.

use image::{RgbImage, imageops};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{Explanation, Focus, Map, Probe, Settings, what_if};
use crate::error::Result;
use crate::estimate::Mean;
use crate::jobs::Reporter;

/// Every map is put on this grid. Finer cells would win deletion by their ragged edges alone.
const GRID: usize = 8;
pub const DEFAULT_STEPS: usize = 4;
pub const MAX_STEPS: usize = GRID * GRID;
pub const BASELINES: usize = 3;
const RANDOM: &str = "Random";

/// The target's gain over an all-grey picture, for each term, at even steps from none of the cells to all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    pub name: String,
    pub baseline: bool,
    /// As the cells are greyed out, and as they are put back, hottest first.
    pub deletion: Vec<f32>,
    pub insertion: Vec<f32>,
}

impl Curves {
    /// Under deletion and under insertion. A faithful map has the first low and the second high.
    pub fn areas(&self) -> [f32; 2] {
        [&self.deletion, &self.insertion].map(|curve| {
            curve.windows(2).map(|ends| ends[0].midpoint(ends[1])).sum::<f32>()
                / curve.len().saturating_sub(1).max(1) as f32
        })
    }

    fn gap(&self) -> f32 {
        self.areas()[1] - self.areas()[0]
    }
}

/// Maps that know nothing of the model.
fn baselines(pixels: &RgbImage, random: &mut impl Rng) -> [(&'static str, Map); BASELINES] {
    const SIDE: u32 = 128;
    let from_centre = |at: usize| at as f32 + 0.5 - GRID as f32 / 2.0;
    let centre = (0..GRID * GRID).map(|cell| -from_centre(cell % GRID).hypot(from_centre(cell / GRID)));
    let light = imageops::grayscale(&crate::picture::resize(pixels, SIDE, SIDE));
    let level = |x: u32, y: u32| f32::from(light[(x.min(SIDE - 1), y.min(SIDE - 1))][0]);
    let edges =
        light.enumerate_pixels().map(|(x, y, _)| (level(x + 1, y) - level(x, y)).hypot(level(x, y + 1) - level(x, y)));
    let noise = (0..GRID * GRID).map(|_| random.random());
    [
        (RANDOM, Map::square(noise.collect())),
        ("Centre", Map::square(centre.collect())),
        ("Edges", Map::square(edges.collect())),
    ]
}

/// The curves of each of `methods`, and then of the baselines.
pub fn measure(
    probe: &mut dyn Probe,
    methods: &[Settings],
    focus: &Focus,
    steps: usize,
    reporter: &Reporter,
) -> Result<Vec<Curves>> {
    methods.iter().try_for_each(|settings| settings.check(&probe.depths()))?;
    // The curves read a token's own log-probability, so the maps must be of that.
    let focus = &Focus { foil: None, ..focus.clone() };
    let mut explanation = Explanation::new(probe, false, reporter)?;
    let mut maps = Vec::new();
    for settings in methods {
        maps.push((settings.method.label(), explanation.answer(probe, reporter, |it| it.map(*settings, focus))?));
    }
    let (pixels, terms, hushed) = (what_if::working_copy(probe.pixels()), explanation.terms(focus), reporter.hushed());
    // Each picture has its own luck, and the same on every run.
    let mut random = ChaCha8Rng::seed_from_u64(crc32fast::hash(&pixels).into());
    maps.extend(baselines(&pixels, &mut random));
    let ties: Vec<u32> = (0..GRID * GRID).map(|_| random.random()).collect();

    let mut each_pass = reporter.counter("Deleting and inserting", 2 + 2 * maps.len() * (steps - 1));
    let mut read = |is_hidden: &dyn Fn(usize) -> bool| -> Result<f32> {
        each_pass()?;
        let all = probe.read(&what_if::without_cells(&pixels, GRID, is_hidden), &hushed)?;
        Ok(all[terms.clone()].iter().sum::<f32>() / terms.len() as f32)
    };
    let grey = read(&|_| true)?;
    let whole = read(&|_| false)? - grey;
    let mut all = Vec::new();
    for (place, (name, map)) in maps.into_iter().enumerate() {
        let (values, mut order): (_, Vec<usize>) = (map.resampled(GRID).values, (0..GRID * GRID).collect());
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]).then(ties[a].cmp(&ties[b])));
        let (mut deletion, mut insertion) = (vec![whole], vec![0.0]);
        for hottest in (1..steps).map(|step| &order[..(step * order.len() + steps / 2) / steps]) {
            deletion.push(read(&|cell| hottest.contains(&cell))? - grey);
            insertion.push(read(&|cell| !hottest.contains(&cell))? - grey);
        }
        deletion.push(0.0);
        insertion.push(whole);
        all.push(Curves { name: name.to_owned(), baseline: place >= methods.len(), deletion, insertion });
    }
    Ok(all)
}

/// One map's figures over some pictures.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The mean curves.
    #[serde(flatten)]
    pub curves: Curves,
    pub deletion_area: Mean,
    pub insertion_area: Mean,
    /// Insertion's area less deletion's, less the same for the random map of the same picture.
    pub over_random: Mean,
}

/// Every picture has the same maps and steps.
pub fn summarise(pictures: &[Vec<Curves>]) -> Vec<Summary> {
    let Some(first) = pictures.first() else { return Vec::new() };
    let random = |own: &[Curves]| own.iter().find(|curves| curves.name == RANDOM).map_or(0.0, Curves::gap);
    let summary = |(place, curves): (usize, &Curves)| {
        let mean =
            |value: &dyn Fn(&[Curves]) -> f32| Mean::of(&pictures.iter().map(|own| value(own)).collect::<Vec<_>>());
        let curve = |of: fn(&Curves) -> &Vec<f32>| {
            (0..of(curves).len()).map(|step| mean(&|own| of(&own[place])[step]).mean).collect()
        };
        Summary {
            curves: Curves {
                deletion: curve(|it| &it.deletion),
                insertion: curve(|it| &it.insertion),
                ..curves.clone()
            },
            deletion_area: mean(&|own| own[place].areas()[0]),
            insertion_area: mean(&|own| own[place].areas()[1]),
            over_random: mean(&|own| own[place].gap() - random(own)),
        }
    };
    first.iter().enumerate().map(summary).collect()
}
