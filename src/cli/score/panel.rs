//! The scores that a command wants. One whose network cannot be had gets a reason, and the others go on.

use std::collections::HashMap;
use std::sync::Arc;

use super::Outcomes;
use crate::cli::args::{ScoreArgs, Wanted};
use crate::cli::console::{Console, note};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::picture::Picture;
use crate::score::{Measure, Network, Outcome, ScoreChoice, Scorer};

pub struct Panel {
    measures: Vec<Measure>,
    /// So that each row does not try, and tell, again.
    failures: HashMap<Wanted, String>,
}

impl Panel {
    /// Fails if a head that the user named cannot be read.
    pub fn new(choice: &ScoreChoice, args: &ScoreArgs) -> Result<Self> {
        let mut measures = Vec::new();
        for measure in Measure::ALL.into_iter().filter(|measure| args.wants((*measure).into())) {
            choice.open_head(measure)?;
            measures.push(measure);
        }
        Ok(Self { measures, failures: HashMap::new() })
    }

    fn attempt<T: Send + 'static>(
        &mut self,
        name: Wanted,
        console: &mut Console,
        work: impl FnOnce(&mut Scorer, &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<Result<T, String>> {
        if let Some(cause) = self.failures.get(&name) {
            return Ok(Err(cause.clone()));
        }
        match console.score(work) {
            Err(error @ (Error::Cancelled | Error::Panic(_))) => Err(error),
            outcome => Ok(outcome.map_err(|cause| {
                note(format_args!("note: there is no {name} score: {cause}"));
                self.failures.entry(name).or_insert(cause.to_string()).clone()
            })),
        }
    }

    pub fn measure(
        &mut self,
        picture: &Arc<Picture>,
        captions: Vec<String>,
        console: &mut Console,
    ) -> Result<Vec<Outcomes>> {
        let mut all = vec![Outcomes::new(); captions.len()];
        for measure in self.measures.clone() {
            let (picture, texts) = (Arc::clone(picture), captions.clone());
            let found = self.attempt(measure.into(), console, move |scorer, reporter| {
                scorer.head(measure)?;
                scorer.fetch(measure.networks(), reporter)?;
                scorer.measure(measure, &picture, &texts, reporter)
            })?;
            for (outcomes, outcome) in
                all.iter_mut().zip(found.unwrap_or_else(|cause| vec![Err(cause); captions.len()]))
            {
                outcomes.insert(measure.into(), outcome);
            }
        }
        Ok(all)
    }

    pub fn diversity(&mut self, captions: Vec<String>, console: &mut Console) -> Result<Outcome> {
        let too_few = || "it takes two captions or more".to_owned();
        if captions.len() < 2 {
            return Ok(Err(too_few()));
        }
        let found = self.attempt(Wanted::Diversity, console, move |scorer, reporter| {
            scorer.fetch(&[Network::MiniLm], reporter)?;
            scorer.diversity(&captions, reporter)
        })?;
        Ok(found.and_then(|diversity| diversity.ok_or_else(too_few)))
    }
}
