//! A system's tokens.

use std::ops::Range;
use std::path::Path;

use tokenizers::Tokenizer;

use crate::caption::vocabulary::{Answer, subwords};
use crate::error::Result;
use crate::nn::tokenizer;

pub trait Lexicon {
    /// The token from which a caption's first is predicted, and the one that ends it.
    fn marks(&self) -> [u32; 2];

    /// Each token with its bytes.
    fn split(&self, text: &str) -> Result<Vec<(u32, Range<usize>)>>;

    /// What the tokens add to a text, with the space before them if they start a word.
    fn spell(&self, tokens: &[u32]) -> String;

    /// Whether it may be written, the end aside.
    fn is_text(&self, token: u32) -> bool;

    fn answer(&self, caption: &str) -> Result<Answer> {
        Answer::of(caption, self.marks()[1], |caption| self.split(caption))
    }
}

/// A published tokenizer's.
pub struct Subwords {
    tokenizer: Tokenizer,
    marks: [u32; 2],
    special: Vec<u32>,
    /// Any token that starts a word. Decoders drop the space before a text's first.
    anchor: u32,
}

impl Subwords {
    pub fn open(path: &Path, model_size: usize, marks: impl Fn(&Tokenizer) -> Option<[u32; 2]>) -> Result<Self> {
        let mut tokenizer = tokenizer::open(path, model_size)?;
        tokenizer.set_encode_special_tokens(true);
        let special = tokenizer.get_added_tokens_decoder().into_iter().filter(|(_, token)| token.special);
        let found = marks(&tokenizer).zip(tokenizer.token_to_id("a"));
        let (marks, anchor) = found.ok_or_else(|| tokenizer::foreign(path))?;
        Ok(Self { special: special.map(|(token, _)| token).collect(), tokenizer, marks, anchor })
    }
}

impl Lexicon for &Subwords {
    fn marks(&self) -> [u32; 2] {
        self.marks
    }

    fn split(&self, text: &str) -> Result<Vec<(u32, Range<usize>)>> {
        subwords(&self.tokenizer, text)
    }

    fn spell(&self, tokens: &[u32]) -> String {
        let text = self.tokenizer.decode(&[&[self.anchor], tokens].concat(), false).unwrap_or_default();
        text.strip_prefix('a').unwrap_or(&text).replace(" ' ", "'")
    }

    fn is_text(&self, token: u32) -> bool {
        !self.special.contains(&token) && self.tokenizer.id_to_token(token).is_some()
    }
}
