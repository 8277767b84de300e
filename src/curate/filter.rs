//! The papers' filters, and the rules for those that read only a caption.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::dataset::Caption;
use crate::hub::Network;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    Links,
    Mentions,
    EmojiTokens,
    Profanity,
    NonEnglish,
    Long,
    Duplicates,
    Offensive,
    Tiny,
    TextOnly,
    DigitsOnly,
    Crowded,
    Unsafe,
}

static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(https?://|www\.|pic\.twitter\.com/)\S+|<\s?url\s?>"));
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)[\w.+-]+@[\w-]+(\.[\w-]+)+|\B@\w+|<\s?user\s?>"));
static EMOJI_TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bemoji[-_]\w+"));

fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("the tests use every pattern")
}

impl Filter {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    /// Its name in the window, and what it takes out.
    pub fn facts(self) -> (&'static str, &'static str) {
        match self {
            Self::Links => ("Links", "Web addresses are cut out of a caption."),
            Self::Mentions => ("Mentions", "@names and e-mail addresses are cut out of a caption."),
            Self::EmojiTokens => ("Emoji tokens", "Stand-ins such as emoji_15 are cut out. Real emoji stay."),
            Self::Profanity => ("Profanity", "Captions with a word from the list."),
            Self::NonEnglish => ("Not English", "Captions with no words, or clearly in another language."),
            Self::Long => ("Long", "Captions with more words than the limit."),
            Self::Duplicates => ("Duplicates", "A caption that its picture, or a copy of that file, has already."),
            Self::Offensive => ("Offensive", "A benign score under 0.5, with the picture's words if OCR is installed."),
            Self::Tiny => ("Tiny pictures", "Their shorter side is under the limit."),
            Self::TextOnly => ("Text-only pictures", "Words cover a tenth of them, and no object is found."),
            Self::DigitsOnly => ("Digits-only pictures", "They have numbers in them, and no words."),
            Self::Crowded => ("Crowded pictures", "They have more objects than the limit."),
            Self::Unsafe => ("Unsafe pictures", "By a classifier of your own."),
        }
    }

    pub fn networks(self) -> &'static [Network] {
        match self {
            Self::Offensive => &[Network::MiniLm],
            Self::TextOnly => &[Network::LineFinder, Network::LineReader, Network::Detr],
            Self::DigitsOnly => &Network::OCR,
            Self::Crowded => &[Network::Detr],
            _ => &[],
        }
    }

    /// What it cuts out of a caption, if it keeps the rest.
    pub fn cuts(self) -> Option<&'static Regex> {
        match self {
            Self::Links => Some(&LINK),
            Self::Mentions => Some(&MENTION),
            Self::EmojiTokens => Some(&EMOJI_TOKEN),
            _ => None,
        }
    }

    /// Whether it takes a picture out with all of its captions.
    pub fn is_of_pictures(self) -> bool {
        self >= Self::Tiny
    }
}

/// A set of filters, small enough to keep for every caption.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Marks(u16);

impl Marks {
    pub fn set(&mut self, filter: Filter, is_caught: bool) {
        self.0 |= u16::from(is_caught) << filter as u16;
    }

    pub fn has(self, filter: Filter) -> bool {
        self.0 >> filter as u16 & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = Filter> {
        Filter::all().filter(move |filter| self.has(*filter))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rules {
    pub filters: BTreeSet<Filter>,
    pub most_words: usize,
    pub least_side: u32,
    pub most_objects: usize,
    #[serde(skip)]
    pub classifier: Option<PathBuf>,
}

impl Default for Rules {
    /// With the filters that need neither OCR nor DETR, which take seconds for each picture.
    fn default() -> Self {
        let filters = Filter::all().filter(|filter| *filter <= Filter::Tiny).collect();
        Self { filters, most_words: 40, least_side: 128, most_objects: 20, classifier: None }
    }
}

impl Rules {
    pub fn has(&self, filter: Filter) -> bool {
        self.filters.contains(&filter)
    }

    /// What is left of a caption's hashtag and text, and the filters that cut something out of them.
    pub fn clean(&self, caption: &Caption) -> (Option<String>, String, Marks) {
        let ((mut hashtag, mut text), mut marks) = (caption.parts(), Marks::default());
        for (filter, pattern) in self.filters.iter().filter_map(|filter| Some((*filter, filter.cuts()?))) {
            marks.set(filter, hashtag.take_if(|tag| pattern.is_match(tag)).is_some());
            if pattern.is_match(&text) {
                text = crate::markup::one_line(&pattern.replace_all(&text, " "));
                marks.set(filter, true);
            }
        }
        (hashtag, text, marks)
    }
}
