//! The four scores of what a writer writes at a validation.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::jobs::{Event, Reporter};
use crate::picture::Picture;
use crate::score::{Measure, Scorer};

/// For each sample picture and mode. Diversity is among these.
pub const CAPTIONS: usize = 6;

#[derive(Default)]
pub struct Grades {
    values: BTreeMap<&'static str, Vec<f32>>,
    /// Why a score could not be had, which is no reason to stop training.
    lacking: BTreeMap<&'static str, Error>,
}

impl Grades {
    pub fn add(
        &mut self,
        scorer: &mut Scorer,
        picture: &Picture,
        captions: &[String],
        reporter: &Reporter,
    ) -> Result<()> {
        // Loading a network is not a stage of the run.
        let silent = Reporter::silent();
        for measure in Measure::ALL {
            reporter.check()?;
            let outcomes = scorer.measure(measure, picture, captions, &silent);
            self.take(measure.name(), outcomes.map(|all| all.into_iter().flatten().collect()));
        }
        self.take("diversity", scorer.diversity(captions, &silent).map(Vec::from_iter));
        Ok(())
    }

    fn take(&mut self, name: &'static str, values: Result<Vec<f32>>) {
        match values {
            Ok(values) => self.values.entry(name).or_default().extend(values),
            Err(cause) => _ = self.lacking.insert(name, cause),
        }
    }

    /// With `tell`, says which scores are lacking.
    pub fn means(self, tell: bool, reporter: &Reporter) -> BTreeMap<String, f64> {
        for (name, cause) in self.lacking.iter().filter(|_| tell) {
            reporter.send(Event::Notice(format!("Validation has no {name} score: {cause}.")));
        }
        let mean = |values: Vec<f32>| f64::from(values.iter().sum::<f32>()) / values.len() as f64;
        let measured = self.values.into_iter().filter(|(_, values)| !values.is_empty());
        measured.map(|(name, values)| (name.to_owned(), mean(values))).collect()
    }
}
