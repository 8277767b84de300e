//! A run's history, thinned to what a plot can show.

use std::collections::BTreeMap;

use crate::train::runs::{History, Step, Validated};

const MOST_POINTS: usize = 400;
/// The trend is a mean over this part of the points so far.
const TREND_SHARE: usize = 12;

pub type Points = Vec<[f64; 2]>;

#[derive(Default)]
pub struct Series {
    pub training: Points,
    pub trend: Points,
    pub validation: Points,
}

#[derive(Default)]
pub struct Curves {
    pub loss: Series,
    pub cross_entropy: Series,
    pub learning_rate: Points,
    pub measures: BTreeMap<String, Points>,
    /// The validations that wrote any.
    pub samples: Vec<Validated>,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

impl Curves {
    pub fn of(history: &History) -> Self {
        let thinned = |value: fn(&Step) -> f64| -> Points {
            let groups = history.steps.chunks(history.steps.len().div_ceil(MOST_POINTS).max(1));
            groups.map(|group| [group[group.len() - 1].step as f64, mean(group.iter().map(value))]).collect()
        };
        let series = |of_step, of_validation: fn(&Validated) -> Option<f64>| {
            let training = thinned(of_step);
            let span = training.len() / TREND_SHARE;
            let trend = |at: usize| {
                [training[at][0], mean(training[at.saturating_sub(span)..=at].iter().map(|point| point[1]))]
            };
            let validation =
                history.validations.iter().filter_map(|found| Some([found.step as f64, of_validation(found)?]));
            Series { trend: (0..training.len()).map(trend).collect(), validation: validation.collect(), training }
        };
        let mut measures = BTreeMap::<_, Points>::new();
        for Validated { step, measures: own, .. } in &history.validations {
            own.iter().for_each(|(name, value)| measures.entry(name.clone()).or_default().push([*step as f64, *value]));
        }
        Self {
            measures,
            loss: series(|step| step.loss, |found| found.loss),
            cross_entropy: series(|step| step.cross_entropy, |found| found.cross_entropy),
            learning_rate: thinned(|step| step.learning_rate),
            samples: history.validations.iter().filter(|found| !found.samples.is_empty()).cloned().collect(),
        }
    }
}
