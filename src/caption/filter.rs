//! Dropping candidates that are broken, that loop, or that say what a better one says. The user's own
//! opening words count for none of these.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::words::stems;
use super::{Caption, Source};

/// Two captions are near-duplicates when they share this part of all the words that they use.
const SAME_WORDS: f32 = 0.65;
/// They are wordings of one joke when they share this part of the words that carry meaning.
const SAME_TOPICS: f32 = 0.4;
/// How many captions of a list may start with the same two words.
const SAME_STARTS: usize = 2;
/// Once the book has this part of a list, the rest is the writer's. Other people get the book's lines too.
const BOOK_SHARE: f32 = 0.55;

pub fn is_sound(text: &str, opening: &str) -> bool {
    let words = words(text, opening);
    let garbled = written(text, opening).chars().any(|c| c == char::REPLACEMENT_CHARACTER || c.is_control());
    !words.is_empty() && !garbled && !loops(&words)
}

pub fn are_near_duplicates(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| words(text, "").into_iter().collect());
    overlap(&a, &b) >= SAME_WORDS
}

/// What it means when a writer's captions share a start or a topic.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Dull,
    /// It is a style that the user taught. Passing over such captions would favour those that missed it.
    Wanted,
}

/// At most `count` captions, best first. None is a near-duplicate of a better one, and one that only
/// resembles those above it, or would crowd out the writer, gives way while there are others.
pub fn best_varied(captions: &[Caption], opening: &str, count: usize, likeness: Likeness) -> Vec<Caption> {
    let best_first = |a: &&Caption, b: &&Caption| b.rank_score.total_cmp(&a.rank_score);
    let mut ranked: Vec<&Caption> = captions.iter().collect();
    ranked.sort_by(best_first);
    let (mut seen, mut chosen, mut spare) = (Vec::<Shape>::new(), Vec::<(&Caption, Shape)>::new(), Vec::new());
    for caption in ranked {
        let shape = Shape::of(&caption.text, opening);
        if seen.iter().any(|other| overlap(&shape.words, &other.words) >= SAME_WORDS) {
            continue;
        }
        seen.push(shape.clone());
        let from_book = chosen.iter().filter(|(other, _)| other.source == Source::Book).count();
        let resembles = chosen.iter().any(|(_, other)| overlap(&shape.topics, &other.topics) >= SAME_TOPICS)
            || chosen.iter().filter(|(_, other)| other.start == shape.start).count() >= SAME_STARTS;
        let gives_way = (resembles && likeness == Likeness::Dull)
            || (caption.source == Source::Book && from_book as f32 >= BOOK_SHARE * count as f32);
        if gives_way { spare.push(caption) } else { chosen.push((caption, shape)) }
    }
    let mut best: Vec<&Caption> = chosen.into_iter().map(|(caption, _)| caption).chain(spare).take(count).collect();
    best.sort_by(best_first);
    best.into_iter().cloned().collect()
}

#[derive(Clone)]
struct Shape {
    words: HashSet<String>,
    topics: HashSet<String>,
    /// Its first two words.
    start: Vec<String>,
}

impl Shape {
    fn of(text: &str, opening: &str) -> Self {
        let (words, topics) = (words(text, opening), stems(written(text, opening)).collect());
        Self { start: words.iter().take(2).cloned().collect(), words: words.into_iter().collect(), topics }
    }
}

fn overlap(a: &HashSet<String>, b: &HashSet<String>) -> f32 {
    a.intersection(b).count() as f32 / a.union(b).count().max(1) as f32
}

fn written<'a>(text: &'a str, opening: &str) -> &'a str {
    text.strip_prefix(opening).unwrap_or(text)
}

fn words(text: &str, opening: &str) -> Vec<String> {
    written(text, opening).unicode_words().map(str::to_lowercase).collect()
}

/// Repetition is also a joke's tool ("Day 1 of being clean. Day 1 of planning."), so a short phrase
/// may come twice as long as something stands between.
fn loops(words: &[String]) -> bool {
    let most_repeats = |length: usize| {
        let count = |phrase: &[String]| words.windows(length).filter(|other| *other == phrase).count();
        words.windows(length).map(count).max().unwrap_or(0)
    };
    let stutters = |length: usize, times: usize| {
        words.windows(length * times).any(|run| run.chunks(length).all(|phrase| phrase == &run[..length]))
    };
    stutters(1, 3) || (2..5).any(|length| stutters(length, 2)) || most_repeats(3) >= 3 || most_repeats(5) >= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_and_broken_text_are_dropped() {
        for text in [
            "",
            "...",
            "A cat cat cat",
            "I am a cat, I am a cat.",
            "It is a dog and it is a cat and it is a bird",
            "So glad I bought this hat, really, so glad I bought this thing",
            "Half a \u{fffd} character",
        ] {
            assert!(!is_sound(text, ""), "{text}");
        }
    }

    #[test]
    fn deliberate_repetition_stays() {
        assert!(is_sound("Day 1 of being clean. Day 1 of planning.", ""));
        assert!(is_sound("A very, very good boy", ""));
        assert!(is_sound("No no no not the vet", "No no no"));
        assert!(!is_sound("When the cat.", "When the cat"));
    }

    #[test]
    fn wordings_of_one_joke_give_way_while_there_are_others_unless_likeness_is_wanted() {
        let texts = [
            "When you forget the rent is due",
            "Me forgetting that rent was due today",
            "When you hear the tin opener",
            "When you are the pillow now",
            "Local cat denies everything",
        ];
        let caption = |(text, place): (&str, u8)| Caption {
            text: text.into(),
            hashtag: None,
            source: Source::Quick,
            rank_score: -f32::from(place),
        };
        let all: Vec<_> = texts.into_iter().zip(0..).map(caption).collect();
        assert_eq!(best_varied(&all, "", 3, Likeness::Dull), [0, 2, 4].map(|place| all[place].clone()));
        assert_eq!(best_varied(&all, "", 5, Likeness::Dull), all);
        assert_eq!(best_varied(&all, "", 4, Likeness::Wanted), all[..4]);
    }

    #[test]
    fn of_two_near_duplicates_the_better_stays() {
        let caption =
            |text: &str, rank_score| Caption { text: text.into(), hashtag: None, source: Source::Quick, rank_score };
        let all = [
            caption("When the cat finds your secret snacks", -2.0),
            caption("when the cat finds your snacks!", -1.0),
            caption("When the cat finds work", -3.0),
        ];
        assert_eq!(best_varied(&all, "", 5, Likeness::Dull), [all[1].clone(), all[2].clone()]);
        assert_eq!(best_varied(&all, "", 1, Likeness::Dull), [all[1].clone()]);

        let opening = "Me on the first day of my new job as";
        let all = [caption(&format!("{opening} king"), -1.0), caption(&format!("{opening} furniture"), -2.0)];
        assert_eq!(best_varied(&all, opening, 5, Likeness::Dull), all);
    }
}
