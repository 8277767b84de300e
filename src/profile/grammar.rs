//! Grammar patterns: a caption's nouns, verbs, adjectives and conjunctions in their order, without its other words.

use std::collections::HashSet;

use english_pos_tagger::Tagger;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::Result;
use crate::jobs::Reporter;
use crate::score::text::evened;

/// The beginnings of their tags in the Penn Treebank.
const PARTS: [&str; 4] = ["NN", "VB", "JJ", "CC"];
const BATCH: usize = 1024;

#[derive(Debug, PartialEq, Serialize)]
pub struct Patterns {
    noun_verb: usize,
    noun_verb_adjective: usize,
    noun_verb_adjective_conjunction: usize,
}

/// Evened out first, since the tagger takes a word in capitals for a name.
fn parts(tagger: &Tagger, text: &str) -> Vec<u8> {
    let part = |tag: String| Some(PARTS.iter().position(|part| tag.starts_with(part))? as u8);
    tagger.tag_sentence(&evened(text)).into_iter().filter_map(|token| part(token.pos?)).collect()
}

impl Patterns {
    pub fn of(texts: &[&str], reporter: &Reporter) -> Result<Self> {
        let (tagger, mut seen) = (Tagger::new(), [(); 3].map(|()| HashSet::<Vec<u8>>::new()));
        for (place, batch) in texts.chunks(BATCH).enumerate() {
            reporter.step("Tagging the words", place * BATCH, texts.len())?;
            for all in batch.par_iter().map(|text| parts(&tagger, text)).collect::<Vec<_>>() {
                for (last, patterns) in (1..).zip(&mut seen) {
                    patterns.insert(all.iter().copied().filter(|part| *part <= last).collect());
                }
            }
        }
        let [noun_verb, noun_verb_adjective, noun_verb_adjective_conjunction] = seen.map(|patterns| patterns.len());
        Ok(Self { noun_verb, noun_verb_adjective, noun_verb_adjective_conjunction })
    }

    pub fn counts(&self) -> [usize; 3] {
        [self.noun_verb, self.noun_verb_adjective, self.noun_verb_adjective_conjunction]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_speech_tells_more_captions_apart() {
        let texts = [
            "The dog eats a car.",
            "MY FRIEND BOUGHT THE HOUSE",
            "The big dog eats a car",
            "But the dog eats a car",
            "A dog",
        ];
        assert_eq!(parts(&Tagger::new(), texts[1]), [0, 1, 0]);
        assert_eq!(Patterns::of(&texts, &Reporter::silent()).unwrap().counts(), [2, 3, 4]);
    }
}
