//! The four scores of OxfordTVG-HIC (Li et al., 2023, section 5). `docs/scores.md` defines them.
//!
//! They run in f32 on the CPU whatever device writes, so that a caption has the same scores everywhere.

mod choice;
mod diversity;
pub mod head;
pub mod language;
pub mod profanity;
mod scorer;
pub mod sentences;
pub mod sight;
#[cfg(test)]
pub mod tests;
pub mod text;

use serde::Serialize;

pub use crate::hub::Network;
pub use choice::ScoreChoice;
use diversity::diversity;
pub use scorer::{Judge, Scorer, Screening};

/// A caption whose benign score is under this is held back.
pub const LEAST_BENIGN: f32 = 0.5;

pub const DIVERSITY_MEANING: &str =
    "How far each caption is in meaning from the one most like it: 0 is repeats, and 1 is nothing in common.";

/// From 0 to 1, or why a caption has none.
pub type Outcome = Result<f32, String>;

/// The scores of a single caption.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Humour,
    Benign,
    Fluency,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Humour, Self::Benign, Self::Fluency];

    pub fn name(self) -> &'static str {
        match self {
            Self::Humour => "humour",
            Self::Benign => "benign",
            Self::Fluency => "fluency",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Humour => {
                "How much it reads like a joke written for this picture. It says little of how funny it is."
            }
            Self::Benign => "How likely it is to offend nobody. Under 0.5, it may be offensive.",
            Self::Fluency => "How much it reads like English and not like shuffled words.",
        }
    }

    pub fn networks(self) -> &'static [Network] {
        match self {
            Self::Humour => &[Network::Gpt2, Network::ResNet],
            Self::Benign => &[Network::MiniLm],
            Self::Fluency => &[Network::Gpt2],
        }
    }
}

/// What a head is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Duty {
    Score(Measure),
    Emotion,
}

impl From<Measure> for Duty {
    fn from(measure: Measure) -> Self {
        Self::Score(measure)
    }
}

impl Duty {
    /// What the head is called, in files, flags and recipes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Score(Measure::Humour) => "judge",
            Self::Score(measure) => measure.name(),
            Self::Emotion => "emotion",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Score(measure) => measure.meaning(),
            Self::Emotion => "Which of seven emotions a caption shows, for the figures in Data.",
        }
    }

    pub fn networks(self) -> &'static [Network] {
        match self {
            Self::Score(measure) => measure.networks(),
            Self::Emotion => &[Network::MiniLm],
        }
    }

    /// The logits that it gives for each text.
    pub fn outputs(self) -> usize {
        if self == Self::Emotion { crate::dataset::EMOTIONS.len() } else { 1 }
    }
}
