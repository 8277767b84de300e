//! Caption tables: JSON Lines with `image` and `text`, and optionally `mode` and `hashtag`.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Mode, clean_hashtag};
use crate::error::{At, Error, Result};
use crate::files;

const MAX_LINE_BYTES: u64 = 1_000_000;

#[derive(Debug, PartialEq)]
pub struct Row {
    /// As the table spells it.
    pub image: String,
    pub path: PathBuf,
    pub text: String,
    /// `None` where the row names no mode or is a plain description.
    pub mode: Option<Mode>,
    pub hashtag: Option<String>,
}

/// Streams the rows with their line numbers. A bad row is an error of its own and the rest follow.
pub fn read_table(path: &Path) -> Result<impl Iterator<Item = (usize, Result<Row>)> + use<>> {
    let mut reader = BufReader::new(files::open_text(path)?);
    let path = path.to_owned();
    let (mut number, mut stuck) = (0, false);
    Ok(std::iter::from_fn(move || {
        while !stuck {
            number += 1;
            let mut line = Vec::new();
            let row = match reader.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line).at(&path) {
                Ok(0) => break,
                Ok(length) if length as u64 > MAX_LINE_BYTES => {
                    stuck = true;
                    Err(Error::Input(
                        "the line is over the limit of 1 MB, so the rest of the table was not read".into(),
                    ))
                }
                Ok(_) if line.trim_ascii().is_empty() => continue,
                Ok(_) => parse(&line, path.parent().unwrap_or(Path::new(""))).map_err(Error::Input),
                Err(error) => {
                    stuck = true;
                    Err(error)
                }
            };
            return Some((number, row));
        }
        None
    }))
}

fn parse(line: &[u8], folder: &Path) -> Result<Row, String> {
    let line = str::from_utf8(line).map_err(|_| "the line is not UTF-8. Save the table as UTF-8")?;
    let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        format!("each line must be one whole JSON object, and this one goes wrong at column {}", error.column())
    })?;
    let field = |name: &str| match fields.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)) {
        None | Some((_, Value::Null)) => Ok(None),
        Some((_, Value::String(text))) => Ok(Some(text.as_str()).filter(|text| !text.trim().is_empty())),
        Some((_, other)) => Err(format!("\"{name}\" must be text in quotes, not {other}")),
    };
    let required = |name: &str| field(name)?.ok_or_else(|| format!("the row has no \"{name}\""));

    let mode = field("mode")?.filter(|name| !name.trim().eq_ignore_ascii_case("plain"));
    let known =
        |name| Mode::from_name(name).ok_or_else(|| format!("the mode \"{name}\" is not humour, sarcasm or plain"));
    let image = required("image")?;
    Ok(Row {
        image: image.to_owned(),
        // A table made on Windows must work everywhere.
        path: folder.join(image.trim().replace('\\', "/")),
        text: required("text")?.trim().to_owned(),
        mode: mode.map(known).transpose()?,
        hashtag: field("hashtag")?.and_then(clean_hashtag),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Vec<(usize, Result<Row, String>)> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.jsonl");
        std::fs::write(&path, bytes).unwrap();
        let relative = |row: Row| Row { path: row.path.strip_prefix(folder.path()).unwrap().into(), ..row };
        read_table(&path).unwrap().map(|(line, row)| (line, row.map(relative).map_err(|e| e.to_string()))).collect()
    }

    #[test]
    fn a_table_as_windows_saves_it_reads_like_a_clean_one() {
        let rows = read("\u{feff}\r\n{\"Image\": \"a\\\\b.png\", \"TEXT\": \" Hi \", \"mode\": \"Sarcasm\", \"hashtag\": \"#x\"}\r\n\r\n".as_bytes());
        let row = Row {
            image: "a\\b.png".into(),
            path: "a/b.png".into(),
            text: "Hi".into(),
            mode: Some(Mode::Sarcasm),
            hashtag: Some("x".into()),
        };
        assert_eq!(rows, [(2, Ok(row))]);
    }

    #[test]
    fn bad_rows_say_why_and_the_rest_follow() {
        let rows = read(b"My table\n{\"image\": \"a\"}\n\xe9\n{\"image\": \"a\", \"text\": \"b\", \"mode\": \"sad\"}\n{\"image\": \"a\", \"text\": \"b\", \"mode\": \"humor\"}");
        for (row, cause) in rows.iter().zip(["JSON object", "no \"text\"", "UTF-8", "\"sad\""]) {
            assert!(row.1.as_ref().unwrap_err().contains(cause), "{row:?}");
        }
        assert_eq!((rows[4].0, rows[4].1.as_ref().unwrap().mode), (5, Some(Mode::Humour)));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let rows = read(&vec![b'['; 3_000_000]);
        assert!(matches!(&rows[..], [(1, Err(cause))] if cause.contains("limit")));
    }
}
