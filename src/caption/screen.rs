//! The filter for offensive captions, as every captioner uses it.

use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::score::{Scorer, Screening};

pub struct Screen {
    scorer: Scorer,
    /// Whether the user has been told that only the word list screens.
    told_of_list: bool,
}

impl Screen {
    pub fn new(scorer: Scorer) -> Self {
        Self { scorer, told_of_list: false }
    }

    pub fn offensive(&mut self, answers: &[&str], reporter: &Reporter) -> Result<Vec<bool>> {
        let Screening { offensive, shortfall } = self.scorer.screen(answers, reporter)?;
        if let Some(cause) = shortfall.filter(|_| !std::mem::replace(&mut self.told_of_list, true)) {
            reporter.send(Event::Notice(format!("Only a word list holds back offensive captions: {cause}.")));
        }
        Ok(offensive)
    }
}
