//! Texts with a class each, from which the benign and emotion heads learn.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::row::{Column, Record};
use super::set::{Skip, Skipped, nothing_usable};
use super::{Scale, Split, readers};
use crate::error::{At, Result};
use crate::files;
use crate::jobs::Reporter;

/// Ekman's six and none, in the order of OxfordTVG-HIC's table 2.
pub const EMOTIONS: [&str; 7] = ["anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise"];

/// What texts are labelled by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    Offence,
    Emotion,
}

impl Scheme {
    pub fn classes(self) -> &'static [&'static str] {
        if self == Self::Offence { &["harmless", "offensive"] } else { &EMOTIONS }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Offence => "Each row has a text, and under offensive a 1 or a 0.",
            Self::Emotion => {
                "Each row has a text, and under emotion one of anger, disgust, fear, joy, neutral, sadness and surprise."
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelled {
    pub text: String,
    /// Its place among the scheme's.
    pub class: usize,
    pub split: Option<Split>,
}

impl Labelled {
    fn read<S: AsRef<str>>(
        cell: impl Fn(Column) -> Result<Option<S>, String>,
        column: Column,
        class_of: fn(&str) -> Option<usize>,
        expected: &str,
    ) -> Result<Self, String> {
        let cell = |column| {
            let text = cell(column)?.map(|text| text.as_ref().split_whitespace().collect::<Vec<_>>().join(" "));
            Ok::<_, String>(text.filter(|text| !text.is_empty()))
        };
        let text = cell(Column::Text)?.ok_or("the row has no \"text\"")?;
        let label = cell(column)?.ok_or_else(|| format!("the row has no \"{}\"", column.names()[0]))?;
        let class =
            class_of(&label.to_lowercase()).ok_or_else(|| format!("the label \"{label:.40}\" is not {expected}"))?;
        Ok(Self { text, class, split: cell(Column::Split)?.as_deref().map(Split::read).transpose()? })
    }
}

struct ByOffence(Labelled);

impl Record for ByOffence {
    const NEEDS: &[&[Column]] = &[&[Column::Text], &[Column::Offensive]];
    const HEADER: &str = "a column named text and one named offensive (or is_toxic)";

    fn from_cells<S: AsRef<str>>(_: &Path, cell: impl Fn(Column) -> Result<Option<S>, String>) -> Result<Self, String> {
        let class_of = |label: &str| match label {
            "true" | "yes" | "toxic" | "offensive" => Some(1),
            "false" | "no" | "not toxic" | "benign" => Some(0),
            number => Scale { least: 0, most: 1 }.point(number).ok()?.map(|point| point as usize),
        };
        Labelled::read(cell, Column::Offensive, class_of, "1 or 0, true or false, or yes or no").map(Self)
    }
}

struct ByEmotion(Labelled);

impl Record for ByEmotion {
    const NEEDS: &[&[Column]] = &[&[Column::Text], &[Column::Emotion]];
    const HEADER: &str = "a column named text and one named emotion";

    fn from_cells<S: AsRef<str>>(_: &Path, cell: impl Fn(Column) -> Result<Option<S>, String>) -> Result<Self, String> {
        let class_of = |label: &str| EMOTIONS.iter().position(|name| *name == label);
        Labelled::read(cell, Column::Emotion, class_of, "anger, disgust, fear, joy, neutral, sadness or surprise")
            .map(Self)
    }
}

pub struct LabelledSet {
    pub path: PathBuf,
    pub scheme: Scheme,
    pub rows: Vec<Labelled>,
    pub skipped: Skipped,
}

impl LabelledSet {
    /// A table in JSON Lines or CSV. Fails if no row can be used.
    pub fn open(path: &Path, scheme: Scheme, reporter: &Reporter) -> Result<Self> {
        let mut set =
            Self { path: std::path::absolute(path).at(path)?, scheme, rows: Vec::new(), skipped: Skipped::default() };
        let mut take = |line, row| {
            match row {
                Ok(row) => set.rows.push(row),
                Err(cause) => {
                    set.skipped.bad_rows += 1;
                    set.skipped.add(|| Skip { file: files::name(path), line, cause });
                }
            }
            reporter.check()
        };
        match scheme {
            Scheme::Offence => {
                readers::read_any_table(path, reporter, &mut |_, line, row| take(line, row.map(|ByOffence(it)| it)))
            }
            Scheme::Emotion => {
                readers::read_any_table(path, reporter, &mut |_, line, row| take(line, row.map(|ByEmotion(it)| it)))
            }
        }?;
        if set.rows.is_empty() { Err(nothing_usable(path, &set.skipped)) } else { Ok(set) }
    }

    pub fn summary(&self) -> String {
        let of = |(class, name)| format!("{} {name}", self.rows.iter().filter(|row| row.class == class).count());
        let classes: Vec<String> = self.scheme.classes().iter().enumerate().map(of).collect();
        format!("{}: {}", files::count(self.rows.len(), "text"), classes.join(", "))
    }
}
