//! Where a joke breaks into its set-up and its punchline.

/// A caption with no punctuation to go by stays whole up to this many words.
const SHORT: usize = 4;
const TITLES: [&str; 7] = ["mr.", "mrs.", "ms.", "dr.", "st.", "vs.", "no."];
const TURNS: [&str; 12] =
    ["but", "and", "then", "because", "until", "when", "while", "so", "after", "before", "if", "except"];
/// These belong with the word that follows.
const LEADS: [&str; 16] =
    ["a", "an", "the", "my", "your", "our", "their", "his", "to", "of", "in", "on", "at", "for", "with", "i"];
const CLOSERS: [char; 7] = ['"', '\'', '”', '’', ')', '*', '」'];

/// The top and the bottom. The writer's own line break wins, and a caption with no break goes at the bottom.
pub fn at_break(caption: &str) -> [&str; 2] {
    let natural = || {
        let ranked = caption.char_indices().filter_map(|(at, _)| Some((at, merit(caption, at)?)));
        // A caption past the limit is refused later, and must not be slow first.
        ranked.take(super::MAX_CHARACTERS).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    };
    let (top, bottom) = caption.split_at(caption.find('\n').or_else(natural).unwrap_or(0));
    [top.trim(), bottom.trim()]
}

pub fn joined([top, bottom]: &[String; 2]) -> String {
    format!("{top}{}{bottom}", if top.ends_with(is_wide_stop) { "" } else { " " })
}

/// Chinese and Japanese put no space after these.
fn is_wide_stop(c: char) -> bool {
    "。！？：，、；".contains(c)
}

/// The strength of the pause before byte `at`, less a cost for being off the middle.
fn merit(caption: &str, at: usize) -> Option<f32> {
    let (before, after) = caption.split_at(at);
    if !(after.starts_with(char::is_whitespace) || before.ends_with(is_wide_stop)) || after.starts_with(CLOSERS) {
        return None;
    }
    let last = before.split_whitespace().next_back()?.to_lowercase();
    let next = after.split_whitespace().next()?.to_lowercase();
    if !before.contains(char::is_alphanumeric) || !after.contains(char::is_alphanumeric) {
        return None;
    }
    let pause = match last.trim_end_matches(CLOSERS).chars().next_back().unwrap_or(' ') {
        _ if TITLES.contains(&last.as_str()) => return None,
        '.' | '!' | '?' | '…' | '。' | '！' | '？' | '؟' => 4.0,
        ':' | '：' | '—' | '–' => 3.5,
        ',' | ';' | '，' | '、' | '；' | '،' => 2.5,
        _ if last.starts_with('#') && last.len() == before.len() && last[1..].starts_with(char::is_alphabetic) => 3.0,
        _ if caption.split_whitespace().nth(SHORT).is_none() => return None,
        _ if TURNS.contains(&next.as_str()) || next.starts_with(['"', '“']) => 2.0,
        _ if LEADS.contains(&last.as_str()) || TURNS.contains(&last.as_str()) => -1.0,
        _ if LEADS.contains(&next.as_str()) => 0.5,
        _ => 0.0,
    };
    let is_in_quotes = before.matches(['"', '“', '”']).count() % 2 == 1;
    Some(pause - f32::from(is_in_quotes) - 5.0 * (at as f32 / caption.len() as f32 - 0.5).abs())
}
