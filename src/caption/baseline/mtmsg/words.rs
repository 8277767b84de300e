//! MTMSG's tokens are whole words in lower case: the common ones, and then those that only this picture has.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::caption::baseline::Lexicon;
use crate::error::Result;

const MARKS: [&str; 3] = ["<start>", "<end>", "<unknown>"];
const UNKNOWN: u32 = 2;
const MOST_HASHTAG_WORDS: usize = 20;

/// MuSG writes a mention as `<user>`, and parts "n't" and "'s" from their word.
static WORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"<user>|\.\.\.|\B'(?:s|m|re|ve|ll|d)\b|\w+(?:'\w+)*|\S").ok());

/// MuSG's `emoji_123` stands for a symbol, which the paper filters out.
fn split(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    let all = WORD.iter().flat_map(|word| word.find_iter(text));
    all.map(|found| (found.as_str().to_lowercase(), found.range())).filter(|(word, _)| !word.starts_with("emoji_"))
}

/// The commonest first, and words that tie in the order in which they were met.
pub fn commonest_words<'a>(captions: impl Iterator<Item = &'a str>, most: usize) -> Vec<String> {
    let mut counts = HashMap::<String, (usize, usize)>::new();
    for (place, (word, _)) in captions.flat_map(split).enumerate() {
        counts.entry(word).or_insert((0, place)).0 += 1;
    }
    let mut all: Vec<_> = counts.into_iter().collect();
    all.sort_by_key(|(_, (count, first))| (std::cmp::Reverse(*count), *first));
    all.into_iter().take(most).map(|(word, _)| word).collect()
}

/// Parted at underscores and before capitals. No hashtag is one empty word.
pub fn of_hashtag(hashtag: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in hashtag.chars() {
        spaced.extend(
            (letter.is_uppercase() && last.is_lowercase()).then_some('_').into_iter().chain(letter.to_lowercase()),
        );
        last = letter;
    }
    spaced.trim_matches('_').split('_').take(MOST_HASHTAG_WORDS).map(String::from).collect()
}

pub struct Common {
    words: Vec<String>,
    tokens: HashMap<String, u32>,
}

impl Common {
    pub fn new(words: &[String]) -> Self {
        let words = [&MARKS.map(String::from), words].concat();
        Self { tokens: words.iter().cloned().zip(0..).skip(MARKS.len()).collect(), words }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }
}

pub struct Words<'a> {
    common: &'a Common,
    rare: Vec<String>,
}

impl<'a> Words<'a> {
    pub fn new<'b>(common: &'a Common, in_picture: impl Iterator<Item = &'b str>) -> Self {
        let mut words = Self { common, rare: Vec::new() };
        for word in in_picture {
            if words.token(word) == UNKNOWN {
                words.rare.push(word.to_owned());
            }
        }
        words
    }

    pub fn token(&self, word: &str) -> u32 {
        let rare = || self.rare.iter().position(|own| own == word).map(|place| (self.common.len() + place) as u32);
        self.common.tokens.get(word).copied().or_else(rare).unwrap_or(UNKNOWN)
    }
}

impl Lexicon for Words<'_> {
    fn marks(&self) -> [u32; 2] {
        [0, 1]
    }

    fn split(&self, text: &str) -> Result<Vec<(u32, Range<usize>)>> {
        Ok(split(text).map(|(word, bytes)| (self.token(&word), bytes)).collect())
    }

    fn spell(&self, tokens: &[u32]) -> String {
        let word = |token: &u32| self.common.words.iter().chain(&self.rare).nth(*token as usize);
        tokens.iter().filter_map(word).flat_map(|word| [" ", word]).collect()
    }

    fn is_text(&self, token: u32) -> bool {
        token > UNKNOWN
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_common_or_in_the_picture_or_unknown() {
        let common = Common::new(&commonest_words(["b a emoji_12 c", "A, c a"].into_iter(), 3));
        let words = Words::new(&common, ["zebra", "a", "zebra", "yak"].into_iter());
        let tokens = words.answer("Yak a, duke 's b zebra").unwrap().tokens;
        assert_eq!(tokens, [7, 3, UNKNOWN, UNKNOWN, UNKNOWN, 5, 6, 1]);
        assert_eq!(words.spell(&[7, 4, 6]), " yak c zebra");
    }

    #[test]
    fn a_hashtag_is_parted_into_words() {
        assert_eq!(of_hashtag("LivingThe_dreamUSA"), ["living", "the", "dream", "usa"]);
        assert_eq!(of_hashtag(""), [""]);
    }
}
