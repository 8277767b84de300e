//! MuSG's files: a post to a line, as `['id', 'text', hashtag]`, with its picture at `images/<id>.jpg`.
//!
//! They only resemble Python lists. The hashtag is bare, and in the released files some texts are cut
//! off before their closing quote, and some lines have two number labels where the hashtag should be.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::text::Text;
use super::{Sink, folder_of};
use crate::dataset::{Kind, Mode, Row, clean_hashtag};
use crate::error::Result;
use crate::jobs::Reporter;

const POST: &str = r#"^\s*\[\s*['"]([^'"]+)['"]\s*,\s*['"](.*?)['"]?\s*(?:,\s*\d\s*,\s*\d\s*|,([^,]*))\]\s*$"#;

static PATTERNS: LazyLock<Result<(Regex, Regex), regex::Error>> =
    LazyLock::new(|| Ok((Regex::new(POST)?, Regex::new(r#"\\([\\'"nrt])"#)?)));

pub fn starts_with_post(path: &Path) -> bool {
    let lines = Text::open(path, &Reporter::silent()).into_iter().flat_map(Text::lines);
    lines.take(5).any(|(_, line)| line.is_ok_and(|line| parse(&line, path).is_ok()))
}

pub fn read(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let images = folder_of(path).join("images");
    let mut lines = Text::open(path, reporter)?.lines();
    lines.try_for_each(|(number, line)| sink(path, number, line.and_then(|line| parse(&line, &images))))
}

fn parse(line: &str, images: &Path) -> Result<Row, String> {
    let (post, escape) = PATTERNS.as_ref().map_err(ToString::to_string)?;
    let parts = post.captures(line).ok_or("the line is not of the form ['id', 'text', hashtag]")?;
    let unescape = |found: &Captures| found[1].replace(['n', 'r', 't'], " ");
    Ok(Row {
        kind: Kind::Of(Mode::Sarcasm),
        hashtag: parts.get(3).and_then(|tag| clean_hashtag(tag.as_str().trim().trim_matches(['\'', '"']))),
        ..Row::new(images, &parts[1], &escape.replace_all(&parts[2], unescape))
    })
}
