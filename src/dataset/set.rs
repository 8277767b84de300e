//! A whole data set: its rows gathered by picture, and an account of those that could not be used.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::locate::Locator;
use super::number::{Convention, Reading};
use super::readers::{Format, NO_CAPTIONS, Source};
use super::{Kind, Mode, Row, Split, split_hashtag};
use crate::error::{At, Error, Result};
use crate::jobs::Reporter;
use crate::{files, picture};

/// Skipped rows beyond this many are only counted.
const MOST_LISTED: usize = 1000;

pub struct Caption {
    /// As the model reads it: on one line, with a sarcastic caption's hashtag first.
    pub answer: Box<str>,
    pub kind: Kind,
    pub origin: Origin,
    score: Reading,
    system: u32,
}

impl Caption {
    /// Its hashtag, if it is sarcastic, and the rest.
    pub fn parts(&self) -> (Option<String>, String) {
        split_hashtag(if let Kind::Of(mode) = self.kind { mode } else { Mode::Humour }, &self.answer)
    }
}

/// A line in one of a data set's files. Small, because every caption has one.
#[derive(Clone, Copy)]
pub struct Origin {
    file: u32,
    line: u32,
}

pub struct Entry {
    pub path: PathBuf,
    pub split: Option<Split>,
    /// Never empty.
    pub captions: Vec<Caption>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub file: String,
    /// In a file that has no lines, the row's number.
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for Skip {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, line {}: {}", self.file, self.line, self.cause)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    /// The bad rows, and those of missing and broken pictures.
    pub rows: usize,
    pub bad_rows: usize,
    pub missing_pictures: usize,
    pub broken_pictures: usize,
    pub listed: Vec<Skip>,
}

impl Skipped {
    pub fn add(&mut self, skip: impl FnOnce() -> Skip) {
        self.rows += 1;
        if self.listed.len() < MOST_LISTED {
            self.listed.push(skip());
        }
    }

    /// The rows of one more broken picture.
    pub fn add_broken(&mut self, rows: impl Iterator<Item = Skip>) {
        self.broken_pictures += 1;
        rows.for_each(|skip| self.add(|| skip));
    }

    pub fn summary(&self) -> String {
        let causes = [
            (self.bad_rows, "bad row"),
            (self.missing_pictures, "missing picture"),
            (self.broken_pictures, "broken picture"),
        ];
        let causes: Vec<_> = causes.iter().filter(|(n, _)| *n > 0).map(|(n, what)| files::count(*n, what)).collect();
        format!("{} skipped: {}", files::count(self.rows, "row"), causes.join(", "))
    }
}

/// A library gives a writer its stars to imitate, and a ranker the rest as well, to tell them from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Writing,
    Ranking,
    /// A head's, which reads labelled texts and not a [`DataSet`].
    Sorting(super::Scheme),
}

pub struct DataSet {
    pub path: PathBuf,
    pub format: Format,
    /// In the order of their first rows.
    pub pictures: Vec<Entry>,
    pub skipped: Skipped,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
    /// Relative to the data set's folder.
    files: Vec<String>,
    convention: Convention,
    /// In the order of their first rows. `None` is for rows that name none.
    systems: Vec<Option<String>>,
}

impl DataSet {
    /// Fails if the format is not recognised, or if no row can be used.
    pub fn open(path: &Path, purpose: Purpose, reporter: &Reporter) -> Result<Self> {
        let path = std::path::absolute(path).at(path)?;
        let mut source = Source::recognise(&path, reporter)?;
        if (source.format, purpose) == (Format::Stars, Purpose::Ranking) {
            source.format = Format::Reactions;
        }
        let set = Self {
            path: path.clone(),
            format: source.format,
            pictures: Vec::new(),
            skipped: Skipped::default(),
            notes: source.notes.clone(),
            files: Vec::new(),
            convention: Convention::default(),
            systems: Vec::new(),
        };
        let mut gatherer = Gatherer {
            set,
            locator: Locator::default(),
            last_file: PathBuf::new(),
            by_name: HashMap::new(),
            by_file: HashMap::new(),
            by_system: HashMap::new(),
            straddlers: Vec::new(),
        };
        source.read(reporter, &mut |file, line, row| {
            gatherer.take(file, line, row);
            reporter.check()
        })?;
        let set = gatherer.finish();
        if set.pictures.is_empty() { Err(nothing_usable(&path, &set.skipped)) } else { Ok(set) }
    }

    /// The folder that the data set is, or is in.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|_| !self.path.is_dir()).unwrap_or(&self.path)
    }

    pub fn score(&self, caption: &Caption) -> Option<f32> {
        self.convention.value(caption.score)
    }

    pub fn system(&self, caption: &Caption) -> Option<&str> {
        self.systems[caption.system as usize].as_deref()
    }

    /// The systems that its rows name, and `None` if some name none.
    pub fn systems(&self) -> Vec<Option<&str>> {
        self.systems.iter().map(Option::as_deref).collect()
    }

    /// Whether `folder` has nothing that looks like captions.
    pub fn is_absent_from(folder: &Path, reporter: &Reporter) -> bool {
        matches!(Source::recognise(folder, reporter), Err(Error::File { cause, .. }) if cause == NO_CAPTIONS)
    }

    pub fn skip(&self, origin: Origin, cause: impl ToString) -> Skip {
        Skip { file: self.files[origin.file as usize].clone(), line: origin.line as usize, cause: cause.to_string() }
    }
}

pub fn nothing_usable(path: &Path, skipped: &Skipped) -> Error {
    if skipped.rows == 0 {
        return Error::file(path, "there is nothing usable here: it has no rows");
    }
    let first: String = skipped.listed.iter().take(5).map(|skip| format!("\n  {skip}")).collect();
    Error::file(path, format!("there is nothing usable here. {}{first}", skipped.summary()))
}

/// A picture's place in the set, or why it has none.
type Verdict = Result<u32, Box<str>>;

struct Gatherer {
    set: DataSet,
    locator: Locator,
    last_file: PathBuf,
    by_name: HashMap<PathBuf, Verdict>,
    /// Two names can mean one file, which must not end up in two splits.
    by_file: HashMap<PathBuf, Verdict>,
    by_system: HashMap<Option<String>, u32>,
    /// Pictures whose rows name different splits.
    straddlers: Vec<u32>,
}

impl Gatherer {
    fn take(&mut self, file: &Path, line: usize, row: Result<Row, String>) {
        if file.as_os_str() != self.last_file {
            self.last_file = file.to_owned();
            self.set.files.push(file.strip_prefix(self.set.folder()).unwrap_or(file).display().to_string());
        }
        let origin = Origin { file: self.set.files.len() as u32 - 1, line: line as u32 };
        let added = match row.and_then(|row| Ok((understand(&row)?, row))) {
            Ok(((split, score), row)) => self.add(row, split, score, origin),
            Err(cause) => {
                self.set.skipped.bad_rows += 1;
                Err(cause)
            }
        };
        if let Err(cause) = added {
            let DataSet { skipped, files, .. } = &mut self.set;
            skipped.add(|| Skip { file: files[origin.file as usize].clone(), line, cause });
        }
    }

    fn add(&mut self, row: Row, split: Option<Split>, score: Reading, origin: Origin) -> Result<(), String> {
        let place = self.place_of(&row.path).map_err(|cause| format!("{}: {cause}", row.image.trim()))?;
        let entry = &mut self.set.pictures[place as usize];
        if entry.split.zip(split).is_some_and(|(old, new)| old != new) && self.straddlers.last() != Some(&place) {
            self.straddlers.push(place);
        }
        entry.split = entry.split.max(split);
        let answer = row.answer().split_whitespace().collect::<Vec<_>>().join(" ").into();
        let kind = row.stated_kind();
        let system = *self.by_system.entry(row.system.map(|name| name.trim().to_owned())).or_insert_with_key(|name| {
            self.set.systems.push(name.clone());
            self.set.systems.len() as u32 - 1
        });
        entry.captions.push(Caption { answer, kind, origin, score, system });
        row.score.iter().for_each(|text| self.set.convention.observe(text, score));
        Ok(())
    }

    fn place_of(&mut self, named: &Path) -> Verdict {
        if let Some(verdict) = self.by_name.get(named) {
            return verdict.clone();
        }
        let DataSet { pictures, skipped, .. } = &mut self.set;
        let verdict = match self.locator.find(named).and_then(|path| Some((path.canonicalize().ok()?, path))) {
            Some((file, path)) => {
                let admit = || {
                    picture::check(&path).inspect_err(|_| skipped.broken_pictures += 1)?;
                    pictures.push(Entry { path, split: None, captions: Vec::new() });
                    Ok(pictures.len() as u32 - 1)
                };
                self.by_file.entry(file).or_insert_with(admit).clone()
            }
            None => {
                skipped.missing_pictures += 1;
                Err("the picture is missing".into())
            }
        };
        self.by_name.insert(named.to_owned(), verdict.clone());
        verdict
    }

    fn finish(mut self) -> DataSet {
        self.straddlers.sort_unstable();
        self.straddlers.dedup();
        if !self.straddlers.is_empty() {
            self.set.notes.push(format!(
                "{} had rows in several splits. Each went whole to test, or else to valid",
                files::count(self.straddlers.len(), "picture")
            ));
        }
        self.set.notes.extend(self.set.convention.doubt().filter(|_| self.set.format != Format::Table));
        self.set
    }
}

fn understand(row: &Row) -> Result<(Option<Split>, Reading), String> {
    if row.text.is_empty() {
        return Err("the caption is empty".to_owned());
    }
    let score = |text| Reading::of(text).ok_or_else(|| format!("the score \"{text}\" is not a number"));
    Ok((row.split.as_deref().map(Split::read).transpose()?, row.score.as_deref().map_or(Ok(Reading::NONE), score)?))
}
