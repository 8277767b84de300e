//! A table of ratings, with a row for each.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::number::{Convention, Reading};
use super::readers;
use super::row::{Column, Record};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Text as a CSV cell that no spreadsheet will run. Reading a table of ratings undoes it.
pub fn inert(text: &str) -> String {
    let is_risky = text.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS);
    if is_risky { format!("'{text}") } else { text.to_owned() }
}

fn restored(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| inert(text) == cell).unwrap_or(cell)
}

/// The whole numbers from `least` to `most`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub least: i32,
    pub most: i32,
}

impl Scale {
    pub const USUAL: Self = Self { least: 1, most: 5 };
    /// A loss, a tie and a win.
    pub const COMPARISON: Self = Self { least: -1, most: 1 };

    pub fn points(self) -> usize {
        (self.most - self.least + 1) as usize
    }

    pub fn read(text: &str) -> Result<Self, String> {
        let ends = text.split_once("to").or_else(|| text.rsplit_once('-'));
        let end = |end: &str| end.trim().parse::<i16>().ok().map(i32::from);
        let scale = ends.and_then(|(least, most)| Some(Self { least: end(least)?, most: end(most)? }));
        let refusal = || format!("the scale \"{text:.40}\" is not like 1-5, with from 2 to 101 points");
        scale.filter(|scale| (1..=100).contains(&(scale.most - scale.least))).ok_or_else(refusal)
    }

    /// `None` for one of the ways that tools write a blank.
    pub fn point(self, cell: &str) -> Result<Option<i32>, String> {
        let reading = Reading::of(cell).ok_or_else(|| format!("the rating \"{cell:.40}\" is not a number"))?;
        let on_scale = |value: f32| {
            let fits = value.fract() == 0.0 && (self.least as f32..=self.most as f32).contains(&value);
            let fault = || format!("the rating {cell:.40} is off the scale, which is whole numbers from {self}");
            fits.then_some(value as i32).ok_or_else(fault)
        };
        Convention::default().value(reading).map(on_scale).transpose()
    }
}

/// Not with a dash, of which a spreadsheet would make a date.
impl std::fmt::Display for Scale {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} to {}", self.least, self.most)
    }
}

pub struct Rated {
    pub item: String,
    pub system: String,
    pub rater: String,
    pub criterion: String,
    /// As written.
    pub rating: Option<String>,
    /// The other system of a comparison.
    pub against: Option<String>,
    pub scale: Option<Scale>,
}

impl Record for Rated {
    const NEEDS: &[&[Column]] =
        &[&[Column::Rating], &[Column::Item], &[Column::System], &[Column::Rater], &[Column::Criterion]];
    const HEADER: &str = "columns named item, system, rater, criterion and rating";

    fn from_cells<S: AsRef<str>>(_: &Path, cell: impl Fn(Column) -> Result<Option<S>, String>) -> Result<Self, String> {
        let cell = |column| {
            let text = cell(column)?.map(|text| restored(text.as_ref().trim()).nfc().collect::<String>());
            Ok::<_, String>(text.filter(|text| !text.is_empty()))
        };
        let needed = |column: Column| cell(column)?.ok_or_else(|| format!("the row has no \"{}\"", column.names()[0]));
        Ok(Self {
            item: needed(Column::Item)?,
            system: needed(Column::System)?,
            rater: needed(Column::Rater)?,
            criterion: needed(Column::Criterion)?,
            rating: cell(Column::Rating)?,
            against: cell(Column::Against)?,
            scale: cell(Column::Scale)?.as_deref().map(Scale::read).transpose()?,
        })
    }
}

impl Rated {
    /// By a sheet's header, or the first row of JSON Lines.
    pub fn are_in(path: &Path) -> bool {
        let mut first = false;
        // An error is the way to stop reading.
        let _ = readers::read_any_table(path, &Reporter::silent(), &mut |_, _, row: Result<Self, _>| {
            first = row.is_ok() || !crate::files::has_ending(path, "jsonl");
            Err(Error::Cancelled)
        });
        first
    }

    /// Gives `take` each row, or why it is bad, with its line.
    pub fn read(path: &Path, reporter: &Reporter, mut take: impl FnMut(usize, Result<Self, String>)) -> Result<()> {
        readers::read_any_table(path, reporter, &mut |_, line, row| {
            take(line, row);
            reporter.check()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_is_made_text_and_comes_back() {
        for text in ["=SUM(A1)", " +1", "-x", "@a", "\tx", "'=quoted", "'tis", "plain"] {
            assert!(!inert(text).trim_start_matches(' ').starts_with(FORMULA_STARTS));
            assert_eq!(restored(&inert(text)), text);
        }
    }

    #[test]
    fn scales_and_their_points() {
        let from = |least, most| Ok(Scale { least, most });
        assert_eq!(["0-10", "-2 to 2", "-3-3"].map(Scale::read), [from(0, 10), from(-2, 2), from(-3, 3)]);
        assert!(["5-1", "1", "0-1000", "a-b"].iter().all(|text| Scale::read(text).is_err()));
        assert_eq!(
            ["4", "4,0", "4.00", "NA"].map(|it| Scale::USUAL.point(it).unwrap()),
            [Some(4), Some(4), Some(4), None]
        );
        assert!(["0", "6", "3.5", "good"].iter().all(|text| Scale::USUAL.point(text).is_err()));
    }
}
