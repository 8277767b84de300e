//! English words as they are compared: without their case or their endings.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

/// Words that say nothing of what a sentence is about.
const FILLERS: [&str; 62] = [
    "a", "all", "an", "and", "are", "as", "at", "be", "been", "but", "by", "do", "for", "from", "had", "has", "have",
    "he", "her", "his", "i", "i'm", "i've", "if", "in", "into", "is", "it", "it's", "its", "just", "me", "my", "no",
    "not", "of", "on", "one", "or", "our", "out", "she", "so", "that", "the", "their", "they", "this", "to", "up",
    "was", "we", "were", "what", "when", "while", "who", "will", "with", "you", "you're", "your",
];

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.to_lowercase()).into_owned()
}

/// Of the words that carry meaning, in order.
pub fn stems(text: &str) -> impl Iterator<Item = String> {
    meaningful(text).map(stem)
}

pub fn meaningful(text: &str) -> impl Iterator<Item = &str> {
    text.unicode_words().filter(|word| !FILLERS.iter().any(|filler| word.eq_ignore_ascii_case(filler)))
}
