//! A study as its owner has it, with the systems' names and every rater's answers.

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use super::answer::Marks;
use super::assignment::{self, Task};
use super::booklet::{Booklet, Page};
use super::design::{Caption, Captions, Design};
use super::store::{Store, from_json, picture_in, to_json};
use super::{clean_name, no_rater, random_id, same_name};
use crate::error::{Error, Result};
use crate::files;

pub(super) const DESIGN: &str = "design";
const RATERS: &str = "SELECT id, name, share, left_out, tasks FROM raters ORDER BY place";

pub struct Study {
    pub(super) store: Store,
    pub design: Design,
}

pub struct Rater {
    pub(super) id: i64,
    pub name: String,
    share: u32,
    pub left_out: bool,
    pub(super) tasks: Vec<Task>,
}

impl Rater {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            share: row.get(2)?,
            left_out: row.get(3)?,
            tasks: from_json(row, 4)?,
        })
    }
}

/// A caption's automatic score.
pub struct Score {
    pub item: u32,
    pub system: u32,
    pub name: String,
    pub source: String,
    pub value: Option<f64>,
}

impl Study {
    pub fn open(folder: &Path) -> Result<Self> {
        let store = Store::open(folder)?;
        let design =
            store.document(DESIGN)?.ok_or_else(|| Error::file(folder, "this is a rater's pack, not a study"))?;
        Ok(Self { store, design })
    }

    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    pub fn name(&self) -> String {
        files::name(self.folder())
    }

    pub fn picture(&self, item: u32) -> PathBuf {
        picture_in(self.folder(), item)
    }

    pub fn captions(&self) -> Result<Captions> {
        let rows = self.store.rows("SELECT item, system, hashtag, text FROM captions", [], |row| {
            let hashtag = row.get(2)?;
            Ok(((row.get(0)?, row.get(1)?), row.get::<_, Option<String>>(3)?.map(|text| Caption { hashtag, text })))
        });
        Ok(rows?.into_iter().collect())
    }

    /// A caption that is there stays as it is.
    pub(super) fn freeze(store: &mut Store, captions: &Captions) -> Result<()> {
        store.change(|file| {
            let mut insert = file.prepare("INSERT OR IGNORE INTO captions VALUES (?1, ?2, ?3, ?4)")?;
            captions.iter().try_for_each(|((item, system), caption)| {
                let (hashtag, text) = caption.as_ref().map(|caption| (&caption.hashtag, &caption.text)).unzip();
                insert.execute(params![item, system, hashtag, text]).map(drop)
            })
        })
    }

    /// How many captions the models have yet to write.
    pub fn unwritten(&self) -> Result<usize> {
        let written = self.store.rows("SELECT count(*) FROM captions", [], |row| row.get::<_, u32>(0))?;
        Ok((self.design.items.len() * self.design.systems.len()).saturating_sub(written[0] as usize))
    }

    pub fn scores(&self) -> Result<Vec<Score>> {
        self.store.rows("SELECT item, system, name, value, source FROM scores ORDER BY name, item, system", [], |row| {
            Ok(Score {
                item: row.get(0)?,
                system: row.get(1)?,
                name: row.get(2)?,
                value: row.get(3)?,
                source: row.get(4)?,
            })
        })
    }

    /// They have one name and source, and take the place of that name's scores from another.
    pub(super) fn add_scores(&mut self, scores: &[Score]) -> Result<()> {
        self.store.change(|file| {
            if let Some(Score { name, source, .. }) = scores.first() {
                file.execute("DELETE FROM scores WHERE name = ?1 AND source != ?2", [name, source])?;
            }
            let mut insert = file.prepare("INSERT OR IGNORE INTO scores VALUES (?1, ?2, ?3, ?4, ?5)")?;
            scores
                .iter()
                .try_for_each(|it| insert.execute(params![it.item, it.system, it.name, it.source, it.value]).map(drop))
        })
    }

    pub fn raters(&self) -> Result<Vec<Rater>> {
        self.store.rows(RATERS, [], Rater::read)
    }

    pub(super) fn marks(&self, rater: &Rater) -> Result<Marks> {
        let mut marks = Marks::new(rater.tasks.len(), &self.design.protocol);
        marks.add(self.store.answers(rater.id, &mut 0)?);
        Ok(marks)
    }

    pub fn leave_out(&mut self, name: &str, left_out: bool) -> Result<()> {
        let rater =
            self.raters()?.into_iter().find(|rater| same_name(&rater.name, name)).ok_or_else(|| no_rater(name))?;
        let update = "UPDATE raters SET left_out = ?2 WHERE id = ?1";
        self.store.change(|file| file.execute(update, params![rater.id, left_out]).map(drop))
    }

    /// How many shares have no rater who counts.
    pub(super) fn unstaffed(&self) -> Result<u32> {
        let staffed =
            self.store.rows("SELECT count(DISTINCT share) FROM raters WHERE NOT left_out", [], |row| row.get(0))?;
        Ok(self.design.staffing.raters.saturating_sub(staffed[0]))
    }

    /// The same name always gets the same pages. A new one gets the share that has the fewest raters who count.
    pub fn booklet(&mut self, name: &str) -> Result<Booklet> {
        let name = clean_name("a rater", name)?;
        if let unwritten @ 1.. = self.unwritten()? {
            let cause =
                format!("{} must be written first: `punchline study resume`", files::count(unwritten, "caption"));
            return Err(Error::file(self.folder(), cause));
        }
        let (captions, design) = (self.captions()?, &self.design);
        let rater = self.store.change(|file| {
            let mut raters = file.prepare(RATERS)?.query_map([], Rater::read)?.collect::<Result<Vec<_>, _>>()?;
            if let Some(known) = raters.iter().position(|rater| same_name(&rater.name, &name)) {
                return Ok(raters.swap_remove(known));
            }
            let staff = |share: &u32| raters.iter().filter(|rater| rater.share == *share && !rater.left_out).count();
            let share = (0..design.staffing.raters).min_by_key(staff).unwrap_or(0);
            // Not from the study's seed or from anything in the pack, with which the order could be undone.
            let (id, tasks) = (random_id(), assignment::deal(design, &captions, share, rand::random()));
            let insert = "INSERT INTO raters (id, name, share, tasks) VALUES (?1, ?2, ?3, ?4)";
            file.execute(insert, params![id, name, share, to_json(&tasks)?])?;
            Ok(Rater { id, name, share, left_out: false, tasks })
        })?;
        Ok(Booklet {
            study: design.id,
            rater: rater.id,
            rater_name: rater.name,
            protocol: design.protocol.clone(),
            pages: rater.tasks.iter().map(|task| Page::of(task, design, &captions)).collect(),
        })
    }
}
