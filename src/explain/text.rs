//! A caption as a model's tokens, and as the words and whole characters that people read.

use std::ops::Range;

use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Debug)]
pub struct Text {
    pub caption: String,
    /// The caption's tokens, and then any end token.
    pub tokens: Vec<String>,
    /// The bytes of `caption` that each token but the end token covers.
    pub spans: Vec<Range<usize>>,
}

/// Some tokens, and what they spell.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Piece {
    pub text: String,
    pub tokens: Range<usize>,
}

impl Piece {
    /// That of its token which is furthest from 0. A sum would favour words for being long.
    pub fn strongest(&self, values: &[f32]) -> f32 {
        let own = values.iter().take(self.tokens.end).skip(self.tokens.start);
        own.copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
    }

    pub fn sum(&self, values: &[f32]) -> f32 {
        values.iter().take(self.tokens.end).skip(self.tokens.start).sum()
    }
}

impl Text {
    /// A token that is only a space belongs to the word after it.
    pub fn words(&self) -> Vec<Piece> {
        let (mut first, mut end_byte) = (0, 0);
        let mut words = Vec::new();
        for piece in self.caption.split_inclusive(char::is_whitespace) {
            let text = piece.trim_end();
            let word_end = end_byte + text.len();
            end_byte += piece.len();
            if !text.is_empty() {
                let tokens = first..self.spans.partition_point(|span| span.end <= word_end).max(first);
                first = tokens.end;
                words.push(Piece { text: text.to_owned(), tokens });
            }
        }
        words
    }

    /// Each token, but that those which split a character, or a letter from its accent, are joined.
    pub fn pieces(&self) -> Vec<Piece> {
        let starts: Vec<usize> =
            self.caption.grapheme_indices(true).map(|(at, _)| at).chain([self.caption.len()]).collect();
        let (mut pieces, mut first, mut first_byte) = (Vec::new(), 0, self.given().len());
        for (place, span) in self.spans.iter().enumerate() {
            let next = self.spans.get(place + 1);
            if next.is_none_or(|next| next.start >= span.end && starts.binary_search(&span.end).is_ok()) {
                let text = self.caption.get(first_byte..span.end).unwrap_or_default().to_owned();
                pieces.push(Piece { text, tokens: first..place + 1 });
                (first, first_byte) = (place + 1, span.end);
            }
        }
        pieces.extend((first..self.tokens.len()).map(|end| Piece { text: "(end)".to_owned(), tokens: end..end + 1 }));
        pieces
    }

    /// The caption as far as it comes before a token.
    pub fn before(&self, token: usize) -> String {
        let earlier = self.pieces().into_iter().take_while(|piece| piece.tokens.end <= token);
        earlier.fold(self.given().to_owned(), |text, piece| text + &piece.text)
    }

    /// What comes before the first token: a hashtag, for a model that does not write one.
    fn given(&self) -> &str {
        self.spans.first().and_then(|first| self.caption.get(..first.start)).unwrap_or("")
    }

    /// What some tokens spell, to the nearest whole character.
    pub fn spelling(&self, tokens: &Range<usize>) -> String {
        let touches = |piece: &Piece| piece.tokens.start < tokens.end && tokens.start < piece.tokens.end;
        self.pieces().into_iter().filter(touches).map(|piece| piece.text).collect::<String>().trim().to_owned()
    }
}
