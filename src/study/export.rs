//! A study's ratings, report or training data as a file. The answers of raters who are left out are in none of them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::ratings::{Question, Ratings, Unit};
use super::{Report, Study, same_name};
use crate::dataset::inert;
use crate::error::{Error, Result};
use crate::{files, markup};

/// Where the window keeps a study's training table, in its folder.
pub const TRAINING_FILE: &str = "training.jsonl";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A row for each rating
    Csv,
    /// The same rows, as JSON Lines
    Jsonl,
    /// The report's tables
    #[value(alias = "md")]
    Markdown,
    /// The same tables
    #[value(alias = "tex")]
    Latex,
    /// A plot of the means and their intervals
    Svg,
    /// A caption table with each caption's mean rating from 0 to 1, for `train`
    Training,
}

impl Format {
    pub fn ending(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Jsonl | Self::Training => "jsonl",
            Self::Markdown => "md",
            Self::Latex => "tex",
            Self::Svg => "svg",
        }
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        [Self::Csv, Self::Jsonl, Self::Markdown, Self::Latex, Self::Svg]
            .into_iter()
            .find(|it| files::has_ending(path, it.ending()))
    }
}

#[derive(Default, Serialize)]
struct Row {
    item: String,
    system: String,
    rater: String,
    criterion: String,
    rating: Option<i32>,
    scale: String,
    against: Option<String>,
    caption: String,
    left: Option<String>,
    page: Option<u32>,
    answered_ms: Option<i64>,
    seconds: Option<f64>,
    offensive: bool,
    comment: String,
}

/// Each text goes through `text`. A remark on something that was not rated gets a row with no rating.
fn rows(all: &Ratings, text: fn(&str) -> String) -> Vec<Row> {
    let mut remarks = BTreeMap::<(Unit, u32), (bool, Vec<String>)>::new();
    for remark in all.remarks.iter().filter(|remark| all.counts(remark.rater)) {
        let Unit { item, system, against } = remark.shown;
        let (offensive, comments) = remarks.entry((Unit::new(item, system, against).0, remark.rater)).or_default();
        *offensive |= remark.offensive;
        // A comment may speak of left and right.
        let sides = against.map(|_| format!(" [{} on the left]", all.systems[system as usize])).unwrap_or_default();
        comments.extend((!remark.comment.is_empty()).then(|| format!("{}{sides}", remark.comment)));
    }
    let mut found = BTreeMap::new();
    for (criterion, question) in all.questions.iter().enumerate() {
        found.extend(all.counted(question).map(|rating| ((rating.unit, rating.rater, criterion), Some(rating))));
    }
    remarks.keys().for_each(|(unit, rater)| _ = found.entry((*unit, *rater, 0)).or_default());
    let rows = found.into_iter().map(|((unit, rater, criterion), rating)| {
        let (question, time, remark) =
            (&all.questions[criterion], rating.and_then(|it| it.occasion), remarks.get(&(unit, rater)));
        Row {
            item: text(&all.items[unit.item as usize]),
            system: text(&all.systems[unit.system as usize]),
            rater: text(&all.raters[rater as usize].name),
            criterion: text(&question.name),
            rating: rating.map(|rating| rating.value),
            scale: text(&question.scale.to_string()),
            against: unit.against.map(|system| text(&all.systems[system as usize])),
            caption: text(&all.describe(unit).1),
            left: unit.against.and(time).map(|it| text(&all.systems[it.left as usize])),
            page: time.map(|it| it.page),
            answered_ms: time.map(|it| it.at_ms),
            seconds: time.map(|it| f64::from(it.spent_ms) / 1000.0),
            offensive: remark.is_some_and(|(offensive, _)| *offensive),
            comment: text(&remark.map(|(_, comments)| comments.join(" | ")).unwrap_or_default()),
        }
    });
    rows.collect()
}

fn json_lines(rows: impl IntoIterator<Item = impl Serialize>) -> anyhow::Result<Vec<u8>> {
    let lines = rows.into_iter().map(|row| Ok(serde_json::to_string(&row)? + "\n"));
    Ok(lines.collect::<serde_json::Result<String>>()?.into_bytes())
}

fn sheet(all: &Ratings) -> anyhow::Result<Vec<u8>> {
    // Without a byte order mark, Excel does not read UTF-8.
    let mut writer = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    rows(all, inert).iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.into_inner()?)
}

fn save(report: &Report, out: &Path, bytes: anyhow::Result<Vec<u8>>) -> Result<()> {
    if report.size() == 0 {
        return Err(Error::Input("there are no ratings to export yet".to_owned()));
    }
    files::write_atomically(out, &bytes.map_err(|error| Error::file(out, error))?)
}

/// Training data needs the study itself: see [`write_training`].
pub fn write(report: &Report, format: Format, out: &Path) -> Result<()> {
    let bytes = match format {
        Format::Csv => sheet(&report.ratings),
        Format::Jsonl => json_lines(rows(&report.ratings, str::to_owned)),
        Format::Markdown | Format::Latex => {
            Ok(markup::document(&report.tables(), &report.notes(), format == Format::Latex).into_bytes())
        }
        Format::Svg => report.to_svg().map(String::into_bytes).map_err(Into::into),
        Format::Training => return Err(Error::Input("training data needs a study, with its pictures".to_owned())),
    };
    save(report, out, bytes)
}

/// A caption's score is its mean over `criterion`, or over all of them. One that anybody flagged is left out.
pub fn write_training(study: &Study, report: &Report, criterion: Option<&str>, out: &Path) -> Result<()> {
    let all = &report.ratings;
    let is_wanted = |question: &&Question| criterion.is_none_or(|name| same_name(name, &question.name));
    let fractions = |question: &Question| {
        let (least, most) = if all.compares { (0, 1) } else { (question.scale.least, question.scale.most) };
        let mut means = all.caption_means(question);
        means.values_mut().for_each(|mean| *mean = (*mean - f64::from(least)) / f64::from(most - least));
        means
    };
    let means: Vec<_> = all.questions.iter().filter(is_wanted).map(fractions).collect();
    if let Some(name) = criterion.filter(|_| means.is_empty()) {
        return Err(Error::Input(format!("the study has no criterion named \"{name}\"")));
    }
    let flagged = all.remarks.iter().filter(|remark| remark.offensive).map(|it| it.shown);
    let flagged: HashSet<_> =
        flagged.flat_map(|it| [(it.item, it.system), (it.item, it.against.unwrap_or(it.system))]).collect();
    let home = std::path::absolute(out).ok().and_then(|out| Some(out.parent()?.to_owned())).unwrap_or_default();
    let rows = all.captions.iter().filter(|(key, _)| !flagged.contains(key)).filter_map(|(key, caption)| {
        let each = means.iter().map(|means| means.get(key).copied()).collect::<Option<Vec<f64>>>()?;
        let (caption, picture) = (caption.as_ref()?, study.picture(key.0));
        Some(json!({
            "image": picture.strip_prefix(&home).unwrap_or(&picture).to_string_lossy(),
            "text": caption.text,
            "hashtag": caption.hashtag,
            "mode": study.design.mode,
            "system": all.systems.get(key.1 as usize),
            "score": (crate::statistics::mean(each).ok()? * 1e4).round() / 1e4,
        }))
    });
    save(report, out, json_lines(rows))
}
