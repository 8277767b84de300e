//! Pictures with captions, as examples: the two modes, caption tables and whole data sets.

mod histogram;
mod labelled;
mod locate;
mod number;
mod rated;
mod readers;
mod row;
mod set;
mod stats;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use histogram::Histogram;
pub use labelled::{EMOTIONS, Labelled, LabelledSet, Scheme};
pub use locate::Locator;
pub use rated::{Rated, Scale, inert};
pub use readers::{read_any_table, read_rows, read_table};
pub use row::{Kind, Predicted, Row, Split};
pub use set::{Caption, DataSet, Entry, Origin, Purpose, Skipped, nothing_usable};
pub use stats::{Counts, Stats};

/// The kind of caption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// A joke about the picture
    #[default]
    #[value(alias = "humor")]
    Humour,
    /// A hashtag and an ironic post
    Sarcasm,
}

impl Mode {
    pub const ALL: [Self; 2] = [Self::Humour, Self::Sarcasm];

    pub fn name(self) -> &'static str {
        match self {
            Self::Humour => "humour",
            Self::Sarcasm => "sarcasm",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        clap::ValueEnum::from_str(name.trim(), true).ok()
    }
}

/// A hashtag as typed, without its sign and spaces. `None` if that leaves nothing.
pub fn clean_hashtag(typed: &str) -> Option<String> {
    let tag: String = typed.trim().trim_start_matches('#').split_whitespace().collect();
    (!tag.is_empty()).then_some(tag)
}

/// A caption as the model reads and writes it, with its hashtag first.
pub fn with_hashtag(hashtag: Option<&str>, text: &str) -> String {
    hashtag.map_or_else(|| text.to_owned(), |tag| format!("#{tag} {text}"))
}

/// The reverse of [`with_hashtag`]. Only sarcasm has hashtags; a joke may well begin with "#1".
pub fn split_hashtag(mode: Mode, answer: &str) -> (Option<String>, String) {
    let answer = answer.trim();
    match answer.strip_prefix('#').and_then(|rest| rest.split_once(char::is_whitespace)) {
        Some((tag, text)) if mode == Mode::Sarcasm && !tag.is_empty() => (Some(tag.to_owned()), text.trim().to_owned()),
        _ => (None, answer.to_owned()),
    }
}
