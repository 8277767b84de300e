//! What a chat model is asked, and the captions in what it answers.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::client::quoted;
use crate::caption::{Batch, Length};
use crate::dataset::{self, Mode};

pub const DESCRIBE: &str = "Describe this picture in two or three sentences: who or what is in it, what is happening, \
                            any words in it, and anything odd or out of place.";
/// Jokes that are written as a list differ more than those that are drawn one by one.
pub const LINES_IN_A_REPLY: usize = 4;
/// Anything longer is no caption, and could be past the ranker's limit.
const MAX_LINE_BYTES: usize = 250;

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

fn has(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// Narrow on purpose: "I can't believe it" and "Sorry, not sorry" are jokes.
static REFUSAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"(?i)^.{0,40}\bI(?:['’]m| am)? (?:can['’]?t|cannot|won['’]t|unable to|not able to) (?:(?:help|assist)(?: you)? with|do that\b[.!]?$|comply|fulfil|(?:provide|create|generate|write|describe) .{0,30}(?:caption|joke|content|image|picture))",
    )
});
static BULLET: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"(?i)^(?:[-*•]\s+|\d{1,2}[.)]\s+|\**(?:caption|post) ?\d*:\**\s*)+"));
/// What a chat model says around its list.
static CHATTER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"(?i)\bhere (?:are|is) .{0,40}\b(?:captions|posts|jokes)\b|^let me know if|^(?:I )?hope (?:these|you like these)",
    )
});
static HASHTAG: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"(?:^|\s)#(\p{L}\w*)"));

pub fn jokes(batch: &Batch) -> String {
    let steering = batch.steering;
    let mut asks = vec![match (batch.mode, batch.hashtag) {
        (Mode::Humour, _) => format!(
            "Now write {LINES_IN_A_REPLY} different funny captions for it. Make each a joke with a twist, not a description."
        ),
        (Mode::Sarcasm, tag) => format!(
            "Now write {LINES_IN_A_REPLY} different sarcastic posts for it, which say the opposite of what they mean. Begin each with {}.",
            tag.map_or("one hashtag".to_owned(), |tag| format!("#{tag}"))
        ),
    }];
    let words = steering.length.words();
    asks.push(match steering.length {
        Length::Any => "Keep each under 20 words.".to_owned(),
        Length::Short => format!("Keep each to {} words at most.", words.end()),
        Length::Medium | Length::Long => format!("Give each {} to {} words.", words.start(), words.end().min(&25)),
    });
    for (wish, words) in [
        ("Start the text of each with", batch.opening),
        ("Make them about", steering.topic.trim()),
        ("Follow the style of this one, without repeating it", steering.like.trim()),
        ("Never use these words", steering.avoid.trim()),
    ] {
        asks.extend((!words.is_empty()).then(|| format!("{wish}: \"{words}\".")));
    }
    asks.join(" ") + " Put each on a line of its own, and write nothing else."
}

/// A choice's text, or the words in which the model refused.
pub fn text(choice: &Value) -> Result<String, String> {
    let message = &choice["message"];
    let parts = message["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    let whole: String = message["content"].as_str().into_iter().chain(parts).collect();
    // A reasoning model thinks aloud first, and may run out of room before it has finished.
    let text = whole.rsplit("</think>").next().filter(|text| !text.contains("<think>")).unwrap_or_default().trim();
    match message["refusal"].as_str().filter(|words| !words.is_empty()) {
        Some(words) => Err(quoted(words)),
        None if choice["finish_reason"] == "content_filter" => Err("its content filter stopped the reply".to_owned()),
        None if text.is_empty() && choice["finish_reason"] == "length" => {
            Err("it used up its reply on thinking. Turn the model's reasoning off on the server".to_owned())
        }
        None if text.lines().count() < LINES_IN_A_REPLY && has(&REFUSAL, text) => Err(quoted(text)),
        None => Ok(text.to_owned()),
    }
}

/// The answers in a reply, in the form that our own writers give. The last line of one that `is_cut` is unfinished.
pub fn answers(reply: &str, is_cut: bool, batch: &Batch) -> Vec<String> {
    let mut lines: Vec<&str> = reply.lines().map(str::trim).collect();
    lines.truncate(lines.len().saturating_sub(is_cut.into()));
    let is_list = lines.iter().filter(|line| has(&BULLET, line)).count() > 1;
    lines.retain(|line| if is_list { has(&BULLET, line) } else { !has(&CHATTER, line) });
    lines.into_iter().filter_map(|line| answer(line, batch)).filter(|answer| answer.len() <= MAX_LINE_BYTES).collect()
}

fn answer(line: &str, batch: &Batch) -> Option<String> {
    let (line, hashtags) = (BULLET.as_ref()?.replace(line, ""), HASHTAG.as_ref()?);
    let line = unwrapped(&line);
    let (tag, text) = match batch.mode {
        Mode::Humour => (None, line.into()),
        Mode::Sarcasm => {
            let own = hashtags.captures(line).and_then(|found| found.get(1)).map(|tag| tag.as_str());
            (batch.hashtag.or(own), hashtags.replace_all(line, ""))
        }
    };
    let text = unwrapped(text.trim_start_matches([':', ',', ' ']));
    let (start, rest) = text.split_at_checked(batch.opening.len())?;
    let is_caption = text.contains(char::is_alphanumeric) && !text.ends_with(':') && !text.starts_with("```");
    (is_caption && start.eq_ignore_ascii_case(batch.opening))
        .then(|| dataset::with_hashtag(tag, &format!("{}{rest}", batch.opening)))
}

/// Without bold marks or quotation marks around the whole of it.
fn unwrapped(line: &str) -> &str {
    [("**", "**"), ("\"", "\""), ("“", "”"), ("\"", "\".")].into_iter().fold(line.trim(), |line, (open, close)| {
        line.strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close))
            .filter(|inner| !inner.contains(open))
            .unwrap_or(line)
    })
}
