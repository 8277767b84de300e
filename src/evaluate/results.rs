//! The figures of every system, with intervals and tests, as JSON and as tables.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::predictions::{Prediction, System};
use super::references::References;
use super::{Measured, Plan};
use crate::dataset::Kind;
use crate::files::count;
use crate::markup::{Cell, Table};
use crate::metrics::{self, Metric, Tally, bootstrap, meteor};
use crate::statistics;

struct Figure {
    metric: Metric,
    value: Option<f64>,
    interval: Option<[f64; 2]>,
    /// Against the first system: the difference, and its p-value before and after Holm's correction.
    test: Option<(f64, f64, f64)>,
}

struct Standing {
    system: System,
    figures: Vec<Figure>,
    diversity: Option<f32>,
    /// Pictures that have references and no prediction.
    unanswered: usize,
}

pub struct Results {
    standings: Vec<Standing>,
    matchers: &'static [&'static str],
    has_scores: bool,
    pub bad_rows: Vec<String>,
}

impl Measured {
    /// `tallies` are of the predictions at `places`.
    fn by_picture(&self, places: &[usize], tallies: impl Iterator<Item = Tally>) -> Vec<Tally> {
        let mut sums = BTreeMap::<usize, Tally>::new();
        for (place, tally) in places.iter().zip(tallies) {
            let sum = sums.entry(self.system.predictions[*place].picture).or_default();
            *sum = metrics::sum([&*sum, &tally]);
        }
        sums.into_values().collect()
    }

    /// As if the predictions at `places` were all that there are, which changes CIDEr-D's rarities.
    fn restricted(&self, metric: usize, places: &[usize]) -> Vec<Tally> {
        match &self.metrics[metric] {
            (Metric::CiderD, _) => {
                let cases: Vec<_> = places.iter().map(|place| self.cases[*place].clone()).collect();
                self.by_picture(places, metrics::cider_d(&cases).into_iter())
            }
            (_, tallies) => self.by_picture(places, places.iter().map(|place| tallies[*place])),
        }
    }

    /// The places in each of the predictions that are held against the very same references.
    fn shared_with(&self, other: &Self) -> (Vec<usize>, Vec<usize>) {
        let key = |own: &Prediction| (own.picture, own.references.clone());
        let mut theirs: HashMap<_, usize> = other.system.predictions.iter().map(key).zip(0..).collect();
        (0..).zip(&self.system.predictions).filter_map(|(place, own)| Some((place, theirs.remove(&key(own))?))).unzip()
    }
}

fn figures(own: &Measured, first: Option<&Measured>) -> Vec<Figure> {
    let (all, shared): (Vec<usize>, _) = ((0..own.cases.len()).collect(), first.map(|first| own.shared_with(first)));
    let figures = own.metrics.iter().enumerate().map(|(place, (metric, tallies))| {
        let test = first.zip(shared.as_ref()).and_then(|(first, (ours, theirs))| {
            let (difference, p) =
                bootstrap::compare(*metric, &own.restricted(place, ours), &first.restricted(place, theirs))?;
            Some((difference, p, p))
        });
        let interval = bootstrap::interval(*metric, &own.by_picture(&all, tallies.iter().copied()));
        Figure { metric: *metric, value: metric.value(&metrics::sum(tallies)), interval, test }
    });
    figures.collect()
}

impl Results {
    pub(super) fn new(measured: Vec<Measured>, plan: &Plan, references: References) -> Self {
        let found = measured.iter().enumerate().map(|(at, own)| figures(own, measured.first().filter(|_| at > 0)));
        let mut found: Vec<Vec<Figure>> = found.collect();
        for metric in 0..found.first().map_or(0, Vec::len) {
            let mut tests: Vec<_> = found.iter_mut().filter_map(|figures| figures[metric].test.as_mut()).collect();
            let corrected = statistics::holm(&tests.iter().map(|test| test.1).collect::<Vec<_>>());
            tests.iter_mut().zip(corrected).for_each(|(test, p)| test.2 = p);
        }
        let standing = |(Measured { mut system, diversity, .. }, figures): (Measured, Vec<Figure>)| {
            let answered: HashSet<usize> = system.predictions.iter().map(|own| own.picture).collect();
            let unstated = system.predictions.iter().filter(|own| own.kind == Kind::Unstated);
            let rows = unstated.flat_map(|own| &references.pictures[own.picture].rows);
            if rows.map(|row| row.stated_kind().name()).collect::<HashSet<_>>().len() > 1 {
                system.notes.push("its predictions state no mode, so the references of every mode count".to_owned());
            }
            system.notes.extend((answered.len() == 1).then(|| "CIDEr-D is always 0 for one picture".to_owned()));
            Standing { system, figures, diversity, unanswered: references.pictures.len() - answered.len() }
        };
        Self {
            standings: measured.into_iter().zip(found).map(standing).collect(),
            matchers: if plan.meteor_jar.is_some() { &meteor::ALL_MATCHERS } else { &meteor::NATIVE_MATCHERS },
            has_scores: plan.scores,
            bad_rows: references.bad_rows,
        }
    }

    /// What was not measured as it stood, for each system.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.standings.iter().flat_map(|Standing { system, unanswered, .. }| {
            let lists = [
                (&system.without_reference, "had no reference, and could not count"),
                (&system.empty, "had no text, and scored 0 for overlap"),
                (&system.other_mode, "had another mode, and did not count"),
                (&system.repeated, "came after another for the same picture, and did not count"),
            ];
            let listed = lists.into_iter().filter_map(|(list, fate)| {
                Some(format!("{} {fate}. The first is for {}", count(list.len(), "prediction"), list.first()?))
            });
            let missing = (*unanswered > 0)
                .then(|| format!("{} had references and no prediction", count(*unanswered, "picture")));
            listed.chain(missing).chain(system.notes.clone()).map(|note| format!("{}: {note}", system.name))
        });
        notes.collect()
    }

    /// For each system.
    pub fn to_json(&self) -> Vec<Value> {
        let lines = self.standings.iter().map(|Standing { system, figures, diversity, unanswered }| {
            let mut line = json!({
                "system": system.name, "file": system.file.to_string_lossy(), "predictions": system.predictions.len(),
                "without_reference": system.without_reference, "empty": system.empty, "repeated": system.repeated, "other_mode": system.other_mode,
                "unanswered": unanswered, "notes": system.notes, "meteor_matchers": self.matchers, "tests": {},
            });
            for Figure { metric, value, interval, test } in figures {
                line[metric.key()] = json!(value);
                line["intervals"][metric.key()] = json!(interval);
                if let Some((difference, p, p_holm)) = test {
                    line["tests"][metric.key()] = json!({ "difference": difference, "p": p, "p_holm": p_holm });
                }
            }
            if self.has_scores {
                line["diversity"] = json!(diversity);
            }
            line
        });
        lines.collect()
    }

    fn table(
        &self,
        title: &'static str,
        note: &'static str,
        from: usize,
        cell: impl Fn(usize, &Figure) -> Cell,
    ) -> Table {
        let (shown, metrics) = (&self.standings[from..], self.standings[0].figures.iter().map(|figure| figure.metric));
        let row = |(place, metric): (usize, Metric)| {
            let detail =
                if metric == Metric::Meteor { format!("({})", self.matchers.join(", ")) } else { String::new() };
            let cells = shown.iter().map(|own| cell(place, &own.figures[place]));
            [Cell { detail, ..metric.label().into() }].into_iter().chain(cells).collect()
        };
        let header =
            ["Metric"].into_iter().chain(shown.iter().map(|own| &*own.system.name)).map(String::from).collect();
        Table { title, note, header, rows: metrics.enumerate().map(row).collect() }
    }

    pub fn tables(&self) -> Vec<Table> {
        let note = "Times 100, as papers print them, with 95% bootstrap intervals over pictures. The highest is marked. \
                    Overlap with references says little of how funny a caption is.";
        let mut values = self.table("Metrics", note, 0, |place, Figure { value, interval, .. }| {
            let Some(value) = value else { return Cell::undefined("no caption has this score") };
            let as_high =
                self.standings.iter().filter(|other| other.figures[place].value >= Some(*value - 0.0005)).count();
            let detail = interval.map(|[low, high]| format!("({:.1} to {:.1})", 100.0 * low, 100.0 * high));
            let marked = as_high == 1 && self.standings.len() > 1;
            Cell { detail: detail.unwrap_or_default(), marked, ..format!("{:.1}", 100.0 * value).into() }
        });
        let row = |name: &str, cell: &dyn Fn(&Standing) -> Cell| {
            [name.into()].into_iter().chain(self.standings.iter().map(cell)).collect()
        };
        let diversity = |own: &Standing| {
            own.diversity
                .map_or(Cell::undefined("it takes two captions or more"), |it| format!("{:.1}", 100.0 * it).into())
        };
        values.rows.extend(self.has_scores.then(|| row("Diversity", &diversity)));
        values.rows.push(row("Predictions", &|own| own.system.predictions.len().to_string().into()));

        let note = "Each system less the first, times 100, on the pictures that both have. Each p is from a paired bootstrap, is \
                    corrected by Holm's method for the number of systems, and is marked under 0.05.";
        let tests = (self.standings.len() > 1).then(|| {
            self.table("Against the first system", note, 1, |_, figure| match figure.test {
                Some((difference, _, p)) => Cell::tested(format!("{:+.1}", 100.0 * difference), p),
                None => Cell::undefined("they share under two pictures with the same references"),
            })
        });
        [values].into_iter().chain(tests).collect()
    }
}
