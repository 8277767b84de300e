//! The references, by picture. The pictures' files need not be at hand.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::Plan;
use crate::dataset::{self, Kind, Locator, Row, Split};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::{files, picture};

/// The time that alignment takes grows faster than a caption's length.
const MAX_CHARACTERS: usize = 2000;

pub struct Referenced {
    pub path: PathBuf,
    pub rows: Vec<Row>,
}

impl Referenced {
    /// The places of those of the prediction's kind, where both state one.
    pub fn rows_for(&self, kind: Kind) -> Vec<usize> {
        let fits = |row: &Row| kind == Kind::Unstated || [kind, Kind::Unstated].contains(&row.stated_kind());
        (0..self.rows.len()).filter(|place| fits(&self.rows[*place])).collect()
    }
}

#[derive(Default)]
pub struct References {
    pub pictures: Vec<Referenced>,
    /// Of the predictions too.
    pub bad_rows: Vec<String>,
    locator: Locator,
    by_file: HashMap<PathBuf, usize>,
    /// By each tail of a path. `None` where several pictures end so, or one that does not count.
    by_tail: HashMap<String, Option<usize>>,
    /// The same by whole paths.
    by_name: HashMap<String, Option<usize>>,
}

/// "a/b.jpg" gives "a/b" and then "b".
fn tails(image: &str) -> Vec<String> {
    let path = PathBuf::from(crate::files::folded(image.trim()).replace('\\', "/"));
    let path = if picture::named_as_picture(&path) { path.with_extension("") } else { path };
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
    (0..parts.len()).map(|start| parts[start..].join("/")).collect()
}

/// COCO's files end in their picture's id, in twelve digits.
fn coco_id(tails: &[String]) -> Option<String> {
    let digits = tails.last()?.rsplit('_').next().filter(|digits| digits.len() == 12)?;
    Some(digits.parse::<u64>().ok()?.to_string())
}

pub fn check_length(row: Row) -> Result<Row, String> {
    let fits = row.text.chars().count() <= MAX_CHARACTERS;
    fits.then_some(row).ok_or_else(|| format!("the caption is over the limit of {MAX_CHARACTERS} characters"))
}

impl References {
    pub fn open(plan: &Plan, reporter: &Reporter) -> Result<Self> {
        let (mut all, mut passed_over) = (Self::default(), Vec::new());
        dataset::read_rows(&plan.references, reporter, &mut |file, line, row| {
            let split = |row: Row| Ok((row.split.as_deref().map(Split::read).transpose()?, row));
            match row.and_then(check_length).and_then(split) {
                Ok((split, row)) if plan.split.is_none_or(|it| split == Some(it)) && row.suits(plan.mode) => {
                    all.add(row)
                }
                Ok((_, row)) => passed_over.push(row),
                Err(cause) => all.refuse(file, line, &cause),
            }
            reporter.check()
        })?;
        for row in passed_over {
            let (file, _) = all.file_of(&row);
            all.index(&row, all.by_file.get(&file).copied());
        }
        if all.pictures.is_empty() {
            let cause = all.bad_rows.first().map_or("no row is of this split and mode", |first| first);
            return Err(Error::file(&plan.references, format!("there are no references here: {cause}")));
        }
        Ok(all)
    }

    pub fn refuse(&mut self, file: &Path, line: usize, cause: &str) {
        self.bad_rows.push(format!("{}, line {line}: {cause}", files::name(file)));
    }

    /// With whether there is such a file.
    fn file_of(&mut self, row: &Row) -> (PathBuf, bool) {
        let found = self.locator.find(&row.path).and_then(|path| path.canonicalize().ok());
        found.map_or_else(|| (row.path.clone(), false), |file| (file, true))
    }

    fn add(&mut self, row: Row) {
        let (path, _) = self.file_of(&row);
        let place = *self.by_file.entry(path).or_insert_with_key(|path| {
            self.pictures.push(Referenced { path: path.clone(), rows: Vec::new() });
            self.pictures.len() - 1
        });
        self.index(&row, Some(place));
        self.pictures[place].rows.push(row);
    }

    fn index(&mut self, row: &Row, place: Option<usize>) {
        let note = |index: &mut HashMap<String, Option<usize>>, key: &String| {
            let known = index.entry(key.clone()).or_insert(place);
            *known = known.filter(|_| *known == place);
        };
        let own = tails(&row.image);
        own.iter().for_each(|tail| note(&mut self.by_tail, tail));
        own.first().into_iter().chain(&coco_id(&own)).for_each(|name| note(&mut self.by_name, name));
    }

    /// By its file. A table from another machine has other folders, so failing that one path may be the end of the other.
    pub fn place_of(&mut self, row: &Row) -> Option<usize> {
        let (file, exists) = self.file_of(row);
        let own = tails(&row.image);
        let named =
            || *self.by_tail.get(own.first()?).or_else(|| own.iter().find_map(|tail| self.by_name.get(tail)))?;
        let is_copy = |place: &usize| {
            let [own, theirs] = [&file, &self.pictures[*place].path].map(|path| picture::PictureId::of_file(path).ok());
            theirs.is_none() || own == theirs
        };
        self.by_file.get(&file).copied().or_else(|| named().filter(|place| !exists || is_copy(place)))
    }
}
