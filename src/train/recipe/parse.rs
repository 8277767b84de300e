//! Reading a recipe, so that a refusal names the key and its line.

use std::ops::Range;
use std::path::Path;

use toml::de::DeTable;

use super::Recipe;
use crate::error::{Error, Result};
use crate::files;

const MAX_BYTES: u64 = 100_000;
/// The keys whose values are words of ours, and so may be in any letter case.
const KEYWORDS: [&str; 9] = [
    "model.kind",
    "data.mode",
    "data.only",
    "loss.kernel",
    "schedule.decay",
    "machine.device",
    "machine.precision",
    "clipcap.encoder",
    "clipcap.mapper",
];

impl Recipe {
    /// Paths in it are taken to start at its own folder.
    pub fn open(path: &Path) -> Result<Self> {
        let mut recipe = Self::parse(&files::read_text(path, MAX_BYTES)?).map_err(|cause| Error::file(path, cause))?;
        recipe.anchor(path.parent().unwrap_or(Path::new("")));
        Ok(recipe)
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let keys = spans(DeTable::parse_recoverable(text).0.get_ref(), "");
        let mut evened = text.to_owned();
        for (_, span) in keys.iter().filter(|(key, _)| KEYWORDS.contains(&key.as_str())) {
            evened.get_mut(span.clone()).into_iter().for_each(str::make_ascii_lowercase);
        }
        let mut recipe: Self = toml::from_str(&evened).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let cause =
                error.message().replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
            let cause = cause.replace("u32", "a whole number from 0").replace("f64", "a number");
            // A key comes after the table that holds it, so the last match is the most exact.
            match keys.iter().rfind(|(_, span)| span.contains(&at)) {
                Some((key, _)) => format!("line {}: {key}: {cause}", line_at(at)),
                None => {
                    format!(
                        "line {}: {cause}, in `{:.80}`",
                        line_at(at),
                        text.lines().nth(line_at(at) - 1).unwrap_or("")
                    )
                }
            }
        })?;
        match recipe.fault() {
            None => Ok(recipe),
            Some((key, cause)) => {
                let at = keys.iter().find(|(written, _)| written == key).map_or(0, |(_, span)| span.start);
                Err(format!("line {}: {key}: {cause}", line_at(at)))
            }
        }
    }
}

/// Each dotted key, with the text from its name to the end of its value.
fn spans(table: &DeTable, prefix: &str) -> Vec<(String, Range<usize>)> {
    let mut found = Vec::new();
    for (key, value) in table {
        let name = format!("{prefix}{}", key.get_ref());
        let inner = value.get_ref().as_table().map(|inner| spans(inner, &format!("{name}.")));
        found.push((name, key.span().start..value.span().end.max(key.span().end)));
        found.extend(inner.into_iter().flatten());
    }
    found
}
