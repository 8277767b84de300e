//! Caption tables in JSON Lines.

use std::path::Path;

use serde_json::{Map, Value};

use super::text::Text;
use super::{Sink, folder_of};
use crate::dataset::row::{Column, Record};
use crate::error::Result;
use crate::jobs::Reporter;

/// Streams the rows with their line numbers. A bad row is an error of its own and the rest follow.
pub fn read_table<R: Record>(
    path: &Path,
    reporter: &Reporter,
) -> Result<impl Iterator<Item = (usize, Result<R, String>)>> {
    let lines = Text::open(path, reporter)?.lines();
    Ok(lines.map(|(number, line)| (number, line.and_then(|line| parse(&line, folder_of(path))))))
}

pub fn read<R: Record>(path: &Path, reporter: &Reporter, sink: Sink<R>) -> Result<()> {
    read_table(path, reporter)?.try_for_each(|(line, row)| sink(path, line, row))
}

fn parse<R: Record>(line: &str, folder: &Path) -> Result<R, String> {
    let fields: Map<String, Value> = serde_json::from_str(line.trim_end()).map_err(|error| {
        format!("each line must be one whole JSON object, and this one goes wrong at column {}", error.column())
    })?;
    R::from_cells(folder, |column| {
        let value = column.among(fields.keys().map(String::as_str)).and_then(|place| fields.values().nth(place));
        match (value, column) {
            (None | Some(Value::Null), _) => Ok(None),
            (Some(Value::String(text)), _) => Ok(Some(text.clone())),
            (Some(other), Column::Image | Column::Text | Column::Mode | Column::Hashtag) => {
                Err(format!("\"{}\" must be text in quotes, not {other}", column.names()[0]))
            }
            (Some(other), _) => Ok(Some(other.to_string())),
        }
    })
}
