//! What the user wants of a caption's words. Each wish nudges the writer as it draws, and is then checked.

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::words::{meaningful, stem, stems};
use crate::dataset::{self, Mode};
use crate::error::{Error, Result};

const MAX_BYTES: usize = 2000;
/// "More like this" keeps this many of a caption's first words.
const KEPT_WORDS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Length {
    #[default]
    Any,
    /// Up to 7 words
    Short,
    /// 8 to 13 words
    Medium,
    /// 14 words or more
    Long,
}

impl Length {
    pub fn words(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Any => 0..=usize::MAX,
            Self::Short => 0..=7,
            Self::Medium => 8..=13,
            Self::Long => 14..=usize::MAX,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    /// Words or phrases, between commas.
    pub avoid: String,
    pub length: Length,
    pub topic: String,
    /// A caption to write more of the kind of.
    pub like: String,
}

impl Steering {
    pub const NONE: &Self =
        &Self { avoid: String::new(), length: Length::Any, topic: String::new(), like: String::new() };

    /// Fails if no caption could meet the wishes. `given` is the hashtag and the opening.
    pub fn check(&self, given: &str) -> Result<()> {
        if [&self.avoid, &self.topic, &self.like].iter().any(|text| text.len() > MAX_BYTES) {
            return Err(Error::Input(format!(
                "a topic, a list to avoid or an example is over the limit of {MAX_BYTES} bytes"
            )));
        }
        match [given, &self.topic].into_iter().find_map(|text| self.avoided_in(text)) {
            Some(word) => Err(Error::Input(format!("\"{word}\" is both asked for and among the words to avoid"))),
            None => Ok(()),
        }
    }

    pub fn avoided(&self) -> impl Iterator<Item = &str> {
        self.avoid.split([',', ';', '\n', '，', '、']).map(str::trim).filter(|phrase| !phrase.is_empty())
    }

    /// In any letter case and with any ending, but not inside another word.
    pub fn avoided_in(&self, text: &str) -> Option<&str> {
        let all = |text: &str| text.replace('’', "'").unicode_words().map(stem).collect::<Vec<_>>();
        let own = std::cell::LazyCell::new(|| all(text));
        self.avoided().find(|phrase| match all(phrase) {
            signs if signs.is_empty() => text.contains(phrase),
            phrase => own.windows(phrase.len()).any(|run| run == phrase),
        })
    }

    fn example(&self, mode: Mode) -> String {
        dataset::split_hashtag(mode, &self.like).1
    }

    /// Every other candidate starts as the example does.
    pub fn opening_for(&self, mode: Mode, number: usize) -> Option<String> {
        let start = self.example(mode).split_whitespace().take(KEPT_WORDS).collect::<Vec<_>>().join(" ");
        Some(start).filter(|start| !start.is_empty() && number.is_multiple_of(2) && self.avoided_in(start).is_none())
    }

    /// A word to work in: one of the topic's, or else of the example's for a candidate that does not start like it.
    pub fn aim_for(&self, mode: Mode, number: usize) -> Option<String> {
        let (example, has_topic) = (self.example(mode), !self.topic.trim().is_empty());
        let mut words: Vec<&str> = meaningful(if has_topic { &self.topic } else { &example }).collect();
        // Half of the candidates take a short topic whole, and all do if it has only small words, such as "IT".
        let is_whole = number.is_multiple_of(2) && words.join(" ") == self.topic.trim();
        if has_topic && (is_whole || words.is_empty()) && self.topic.split_whitespace().count() <= KEPT_WORDS {
            return Some(self.topic.trim().to_owned());
        }
        words.retain(|word| self.avoided_in(word).is_none());
        let word = words.get((number / 2).checked_rem(words.len())?).filter(|_| has_topic || number % 2 == 1)?;
        // A capital that only starts the example would look wrong in the middle of a caption.
        Some(if !has_topic && example.starts_with(word) { word.to_lowercase() } else { (*word).to_owned() })
    }

    /// The wishes that hold to the letter, whoever wrote `answer`.
    pub fn allows(&self, mode: Mode, answer: &str) -> bool {
        let text = dataset::split_hashtag(mode, answer).1;
        self.avoided_in(answer).is_none() && self.length.words().contains(&text.split_whitespace().count())
    }

    /// Whether it names the topic, and shares a start or a word with the example.
    pub fn is_related(&self, mode: Mode, answer: &str) -> bool {
        let own: Vec<String> = stems(answer).collect();
        let touches = |other: &str| stems(other).next().is_none() || stems(other).any(|stem| own.contains(&stem));
        let starts_alike = |start: String| dataset::split_hashtag(mode, answer).1.starts_with(&start);
        touches(&self.topic) && (touches(&self.example(mode)) || self.opening_for(mode, 0).is_some_and(starts_alike))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_avoided_in_every_form_but_not_inside_another() {
        let steering = Steering { avoid: " Cat,, bad day; 💩".to_owned(), ..Steering::default() };
        for text in ["CATS!", "the cat’s bowl", "#cat life", "Two bad days", "oh 💩"] {
            assert!(!steering.allows(Mode::Sarcasm, text), "{text}");
        }
        assert!(steering.allows(Mode::Humour, "A bad catalogue of the day"));
        assert!(steering.check("My cat").unwrap_err().to_string().contains("\"Cat\" is both"));
    }
}
