//! Texts that are labelled as offensive or not, from which the benign head learns.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::row::{Column, Record};
use super::set::{Skip, Skipped, nothing_usable};
use super::{Split, readers};
use crate::error::{At, Result};
use crate::files;
use crate::jobs::Reporter;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelled {
    pub text: String,
    pub offensive: bool,
    pub split: Option<Split>,
}

impl Record for Labelled {
    const NEEDS: &[&[Column]] = &[&[Column::Text], &[Column::Offensive]];
    const HEADER: &str = "a column named text and one named offensive (or is_toxic)";

    fn from_cells<S: AsRef<str>>(_: &Path, cell: impl Fn(Column) -> Result<Option<S>, String>) -> Result<Self, String> {
        let cell = |column| {
            let text = cell(column)?.map(|text| text.as_ref().split_whitespace().collect::<Vec<_>>().join(" "));
            Ok::<_, String>(text.filter(|text| !text.is_empty()))
        };
        let text = cell(Column::Text)?.ok_or("the row has no \"text\"")?;
        let label = cell(Column::Offensive)?.ok_or("the row has no \"offensive\"")?;
        let offensive = match label.to_lowercase().as_str() {
            "1" | "1.0" | "true" | "yes" | "toxic" | "offensive" => true,
            "0" | "0.0" | "false" | "no" | "not toxic" | "benign" => false,
            _ => return Err(format!("the label \"{label:.40}\" is not 1 or 0, true or false, or yes or no")),
        };
        Ok(Self { text, offensive, split: cell(Column::Split)?.as_deref().map(Split::read).transpose()? })
    }
}

pub struct LabelledSet {
    pub path: PathBuf,
    pub rows: Vec<Labelled>,
    pub skipped: Skipped,
}

impl LabelledSet {
    /// A table in JSON Lines or CSV. Fails if no row can be used.
    pub fn open(path: &Path, reporter: &Reporter) -> Result<Self> {
        let mut set = Self { path: std::path::absolute(path).at(path)?, rows: Vec::new(), skipped: Skipped::default() };
        readers::read_any_table(path, reporter, &mut |_, line, row| {
            match row {
                Ok(row) => set.rows.push(row),
                Err(cause) => {
                    set.skipped.bad_rows += 1;
                    set.skipped.add(|| Skip { file: files::name(path), line, cause });
                }
            }
            reporter.check()
        })?;
        if set.rows.is_empty() { Err(nothing_usable(path, &set.skipped)) } else { Ok(set) }
    }
}
