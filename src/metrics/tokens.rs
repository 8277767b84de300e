//! Words as COCO's evaluation makes them: the Penn Treebank's tokens, in lower case, without plain punctuation.
//! The rules are fitted to the output of Stanford's tokenizer 3.4.1.

use std::sync::LazyLock;

use regex::Regex;

use super::Words;

/// The first that matches wins.
const PATTERNS: [&str; 17] = [
    r"\by’",
    r#"https?://[^\s"<>|()]*[^\s"<>|.!?(){},-]"#,
    r"[\w.]+@\w+(?:\.\w+)+",
    r"</?[a-z][\w.-]*>",
    r"#\pL+|@[a-z_]\w*",
    r"(?:mrs?|ms|dr|st|jr|sr|inc|etc|vs|prof|lt|sgt|capt|corp|co|ltd|mt|ft|ave|dept|gov|sen|gen|rev)\.",
    r"(?:jan|feb|aug|sept?|oct|nov|dec)\.",
    r"(?:[a-z]\.){2,}[a-z]\b(?:\.|\s|$)|(?:[a-z]\.){2,}|[a-z]\.\s",
    r"[-+]?\d*(?:[.,:]\d+)+(?:-\w+)*",
    r"[-+]\d+",
    r"'(?:s|m|d|re|ve|ll|em|till?|cause|\d0s|\d\d)\b|'n'",
    r"\pL[\pL\pM\pN]*(?:[.!?]\pL[\pL\pM\pN]*)+(?:'[\pL\pN]+)*",
    r"[\pL\pM\pN]+(?:[-_/'][\pL\pM\pN]+)*",
    r"[:;=]['-]?[()](?:\s|$)|[:;=]-?[dp]\b",
    r"\.{3,}|-{2,}|[?!]+",
    r"\*+|_+|#+|@+|<<|>>",
    r"\S",
];
const ENDINGS: [&str; 7] = ["n't", "'s", "'m", "'d", "'re", "'ve", "'ll"];
const FUSED: [(&str, usize); 7] =
    [("cannot", 3), ("gonna", 3), ("wanna", 3), ("gotta", 3), ("gimme", 3), ("lemme", 3), ("y'all", 2)];
/// COCO means to drop these too, but looks for them in upper case, so they stay.
const BRACKETS: [(char, &str); 6] =
    [('(', "-lrb-"), (')', "-rrb-"), ('[', "-lsb-"), (']', "-rsb-"), ('{', "-lcb-"), ('}', "-rcb-")];

// A test compiles it, so it is never `None`.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&PATTERNS.join("|")).ok());

fn plain(text: &str) -> String {
    let mut plain = String::new();
    for c in crate::files::folded(text).replace("&amp;", "&").chars() {
        match c {
            // Stanford's straightens every apostrophe but that of "y’all".
            '’' if plain.rsplit(|c: char| !c.is_alphanumeric()).next() == Some("y") => plain.push(c),
            '’' | '‘' => plain.push('\''),
            '£' => plain.push_str("# "),
            '€' => plain.push('$'),
            '\u{ad}' => {}
            // Stanford's tokenizer drops emoji.
            '“' | '”' | '…' | '—' | '–' | '\u{200b}' | '\u{200d}' | '\u{fe0f}' | '\u{feff}' | '\u{10000}'.. => {
                plain.push(' ')
            }
            other => plain.push(other),
        }
    }
    plain
}

fn is_punctuation(token: &str) -> bool {
    let is_run_of = |mark| token.chars().all(|c| c == mark);
    (token.len() == 1 && "'`\"?!,:;".contains(token)) || is_run_of('.') || (is_run_of('-') && token.len() < 5)
}

fn push_parts(words: &mut Words, token: &str) {
    let fused = FUSED.iter().find(|(word, _)| *word == token).map(|(_, at)| *at);
    let ending = || ENDINGS.iter().find_map(|ending| Some(token.strip_suffix(ending)?.len()).filter(|at| *at > 0));
    match fused.or_else(ending) {
        Some(at) => {
            push_parts(words, &token[..at]);
            words.push(token[at..].to_owned());
        }
        None => words.push(BRACKETS.iter().fold(token.to_owned(), |token, (mark, name)| token.replace(*mark, name))),
    }
}

pub fn words(text: &str, is_pretokenized: bool) -> Words {
    if is_pretokenized {
        return text.split_whitespace().map(String::from).collect();
    }
    let (text, mut words) = (plain(text), Words::new());
    let tokens = TOKEN.iter().flat_map(|token| token.find_iter(&text)).map(|found| found.as_str().trim());
    tokens.filter(|token| !is_punctuation(token)).for_each(|token| push_parts(&mut words, token));
    words
}

/// COCO's ROUGE-L alone finds an empty word between two spaces.
pub fn between_spaces(text: &str) -> Words {
    text.split_terminator(' ').map(String::from).collect()
}
