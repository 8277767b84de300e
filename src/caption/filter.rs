//! Dropping candidates that are broken, that loop, or that say what a better one says. The user's own
//! opening words count for none of these.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::Caption;

/// Two captions are near-duplicates when they share this part of all the words that they use.
const SAME_WORDS: f32 = 0.65;

pub fn is_sound(text: &str, opening: &str) -> bool {
    let words = words(text, opening);
    let garbled = written(text, opening).chars().any(|c| c == char::REPLACEMENT_CHARACTER || c.is_control());
    !words.is_empty() && !garbled && !loops(&words)
}

/// At most `count` captions, best first, leaving out any that is too like a better one.
pub fn best_distinct(captions: &[Caption], opening: &str, count: usize) -> Vec<Caption> {
    let mut ranked: Vec<&Caption> = captions.iter().collect();
    ranked.sort_by(|a, b| b.rank_score.total_cmp(&a.rank_score));
    let mut seen: Vec<HashSet<String>> = Vec::new();
    let is_new = |caption: &&Caption| {
        let own: HashSet<String> = words(&caption.text, opening).into_iter().collect();
        let alike = |other: &HashSet<String>| {
            own.intersection(other).count() as f32 >= SAME_WORDS * own.union(other).count() as f32
        };
        let new = !seen.iter().any(alike);
        if new {
            seen.push(own);
        }
        new
    };
    ranked.into_iter().filter(is_new).take(count).cloned().collect()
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
    fn of_two_near_duplicates_the_better_stays() {
        let caption =
            |text: &str, rank_score| Caption { text: text.into(), hashtag: None, source: "quick", rank_score };
        let all = [
            caption("When the cat finds your secret snacks", -2.0),
            caption("when the cat finds your snacks!", -1.0),
            caption("When the cat finds work", -3.0),
        ];
        assert_eq!(best_distinct(&all, "", 5), [all[1].clone(), all[2].clone()]);
        assert_eq!(best_distinct(&all, "", 1), [all[1].clone()]);

        let opening = "Me on the first day of my new job as";
        let all = [caption(&format!("{opening} king"), -1.0), caption(&format!("{opening} furniture"), -2.0)];
        assert_eq!(best_distinct(&all, opening, 5), all);
    }
}
