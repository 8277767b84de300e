//! What the scores read of a caption, and when they cannot read it.

use whatlang::{Lang, Script};

/// A network reads no more than this many tokens of a text.
pub const MAX_TOKENS: usize = 256;
/// More than those tokens spell in any usual text, so that a huge one costs no time.
const MAX_BYTES: usize = 8 << 10;
/// Language detection errs on short texts. One with any of these words is taken to be English.
const ENGLISH: [&str; 14] =
    ["the", "and", "is", "of", "you", "my", "with", "when", "i", "it", "to", "this", "that", "for"];

pub fn beginning(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}

/// Lower-case words with single spaces, and no punctuation or leading hashtag. Sources differ in those, and a
/// judge would learn to tell sources apart in place of jokes.
pub fn evened(text: &str) -> String {
    let text = beginning(text).trim_start();
    let after_tag = text.strip_prefix('#').filter(|tag| tag.starts_with(char::is_alphabetic));
    let body = after_tag.and_then(|rest| rest.split_once(char::is_whitespace)).map(|(_, body)| body);
    let text = body.filter(|body| body.contains(char::is_alphabetic)).unwrap_or(text).to_lowercase().replace('’', "'");
    // Some data sets are saved as tokens: "the dog 's face", "do n't".
    let text = ["'s", "n't", "'re", "'m", "'ll", "'ve", "'d"]
        .iter()
        .fold(format!("{text} "), |text, ending| text.replace(&format!(" {ending} "), &format!("{ending} ")));
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'').map(|word| word.trim_matches('\''));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Why no score would mean anything for this text.
pub fn obstacle(text: &str) -> Option<String> {
    let words = evened(text);
    if text.trim().is_empty() {
        return Some("the caption is empty".to_owned());
    }
    if !words.contains(char::is_alphabetic) {
        return Some("the caption has no words".to_owned());
    }
    let found = whatlang::detect(&words).filter(|_| !words.split(' ').any(|word| ENGLISH.contains(&word)))?;
    let is_foreign = found.script() != Script::Latin || (found.lang() != Lang::Eng && found.is_reliable());
    is_foreign.then(|| "the caption seems not to be in English, which is all that the models know".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_punctuation_and_hashtags_are_evened_out() {
        for text in ["The dog's NOT sorry!", "the dog 's not sorry .", "#blessed  “The dog’s... not sorry” 🙂"]
        {
            assert_eq!(evened(text), "the dog's not sorry");
        }
        assert_eq!(["#1 dad", "#blessed", "'Quoted'"].map(evened), ["1 dad", "blessed", "quoted"]);
    }

    #[test]
    fn what_cannot_be_scored_has_a_reason() {
        for (text, reason) in [
            (" \n", "empty"),
            ("😂🔥", "no words"),
            ("... 42", "no words"),
            ("猫が月曜日だと気づいたとき", "English"),
            ("Когда кот понял всё", "English"),
            ("Quand le chat comprend que le régime commence aujourd'hui", "English"),
        ] {
            assert!(obstacle(text).is_some_and(|found| found.contains(reason)), "{text}");
        }
        for text in
            ["Nope", "Fear not, citizens. I am Assistant Regional Spreadsheet Man.", &"the café ".repeat(99_999)]
        {
            assert_eq!(obstacle(text), None, "{text:.60}");
        }
    }
}
