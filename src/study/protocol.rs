//! What raters are asked.

use serde::{Deserialize, Serialize};

use super::{check_distinct, clean_name};
use crate::dataset::Mode;
use crate::error::{Error, Result};

pub const MAX_CRITERIA: usize = 8;
/// There is a number key for each point.
pub const POINTS: std::ops::RangeInclusive<u8> = 2..=9;
const MAX_TEXT: usize = 2000;
/// The answers to a comparison, which are stored as 1 to 3.
pub const CHOICES: [&str; 3] = ["Left", "Tie", "Right"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub name: String,
    pub question: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Protocol {
    /// Whether two captions are set side by side, and not one rated.
    pub compares: bool,
    /// Answers go from 1 to this.
    pub points: u8,
    pub instructions: String,
    pub criteria: Vec<Criterion>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Preset {
    /// Creativity, Sarcasticness, Coherence and Image-text relation, each from 1 to 5
    Paper,
    /// One question, from 1 to 5
    Funniness,
    /// The funnier of two captions, or a tie
    #[value(alias = "a/b")]
    Ab,
}

impl Preset {
    pub fn for_mode(mode: Mode) -> Self {
        if mode == Mode::Sarcasm { Self::Paper } else { Self::Funniness }
    }

    pub fn protocol(self) -> Protocol {
        let (instructions, criteria): (_, &[_]) = match self {
            Self::Paper => (
                "Each caption was written for the picture and its hashtag. Answer each question apart from the others: \
                 a caption can be well written and not sarcastic at all. Go by what is there, and do not make up a \
                 link that the caption does not make. <user> stands for someone's name and is no mistake.",
                &[
                    ("Creativity", "Is there something fresh in it that catches your interest?"),
                    ("Sarcasticness", "Does it mock, or say the opposite of what the picture shows?"),
                    ("Coherence", "Does it read smoothly and make sense, whatever the picture?"),
                    ("Image-text relation", "Is it about this picture?"),
                ],
            ),
            Self::Funniness => (
                "Look at the picture, then read the caption. Go by your first reaction, and use the whole scale.",
                &[("Funniness", "How funny is this caption with this picture?")],
            ),
            Self::Ab => (
                "Look at the picture, then read both captions. Go by your first reaction. Choose a tie only when you \
                 cannot pick one.",
                &[("Funnier", "Which caption is funnier with this picture?")],
            ),
        };
        let criterion = |&(name, question): &(&str, &str)| Criterion { name: name.into(), question: question.into() };
        let compares = self == Self::Ab;
        Protocol {
            compares,
            points: if compares { CHOICES.len() as u8 } else { 5 },
            instructions: instructions.to_owned(),
            criteria: criteria.iter().map(criterion).collect(),
        }
    }
}

impl Protocol {
    /// With its names tidied.
    pub fn checked(mut self) -> Result<Self> {
        for criterion in &mut self.criteria {
            criterion.name = clean_name("a criterion", &criterion.name)?;
        }
        check_distinct("criteria", &self.criteria.iter().map(|one| &*one.name).collect::<Vec<_>>())?;
        let texts = self.criteria.iter().map(|one| &one.question).chain([&self.instructions]);
        let longest = texts.map(|text| text.chars().count()).max();
        let fault = if !(1..=MAX_CRITERIA).contains(&self.criteria.len()) {
            format!("a study has from 1 to {MAX_CRITERIA} criteria")
        } else if !POINTS.contains(&self.points) || (self.compares && usize::from(self.points) != CHOICES.len()) {
            format!("a scale has from {} to {} points, and a comparison has 3", POINTS.start(), POINTS.end())
        } else if longest > Some(MAX_TEXT) {
            format!("a question or the instructions are over the limit of {MAX_TEXT} characters")
        } else {
            return Ok(self);
        };
        Err(Error::Input(fault))
    }

    /// What the numbers mean.
    pub fn legend(&self) -> String {
        if self.compares {
            "1 is the left caption, 2 is a tie, and 3 is the right one.".to_owned()
        } else {
            format!("1 is not at all, and {} is very much.", self.points)
        }
    }

    /// A guess for a page, until the rater has a pace of their own.
    pub fn usual_seconds(&self) -> f64 {
        (if self.compares { 6.0 } else { 4.0 }) + 2.0 * self.criteria.len() as f64
    }
}
