//! The benign or emotion head's course: labelled texts, dealt into bundles that each count as one picture in the schedule.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::features::Reader;
use super::{Course, Rows};
use crate::dataset::{Labelled, LabelledSet, Scheme, Split};
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::score::Network;
use crate::score::sentences::Sentences;
use crate::train::Recipe;
use crate::train::examples::{announce, freeze, thaw};
use crate::train::runs::Run;

pub const BUNDLE: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Texts {
    pub train: Vec<Labelled>,
    pub valid: Vec<Labelled>,
}

impl Texts {
    /// Shuffled by a hash, since such tables often come sorted by label. The test split is never used.
    pub fn select(set: &LabelledSet, recipe: &Recipe) -> Result<Self> {
        let mut rows: Vec<&Labelled> = set.rows.iter().collect();
        rows.sort_by_cached_key(|row| Sha256::digest(&row.text).0);
        let of = |split| rows.iter().copied().filter(move |row| row.split.unwrap_or(Split::Train) == split);
        let (mut train, mut valid): (Vec<_>, Vec<_>) = (of(Split::Train).collect(), of(Split::Valid).collect());
        if valid.is_empty() {
            valid = train.split_off(train.len() - (train.len() as f64 * recipe.data.valid_fraction) as usize);
        }
        let held_out: HashSet<&str> = valid.iter().copied().chain(of(Split::Test)).map(|row| &*row.text).collect();
        train.retain(|row| !held_out.contains(&*row.text));
        let limited = |rows: Vec<&Labelled>, most: u32| {
            rows.into_iter().take(if most == 0 { usize::MAX } else { most as usize * BUNDLE }).cloned().collect()
        };
        let texts = Self {
            train: limited(train, recipe.data.max_pictures),
            valid: limited(valid, recipe.validation.max_pictures),
        };
        match set
            .scheme
            .classes()
            .iter()
            .enumerate()
            .find(|(class, _)| texts.train.iter().all(|row| row.class != *class))
        {
            Some((_, name)) => {
                Err(Error::file(&set.path, format!("training needs texts of every class, and has none of \"{name}\"")))
            }
            None => Ok(texts),
        }
    }

    fn open(recipe: &Recipe, scheme: Scheme, run: &Run, reporter: &Reporter) -> Result<Self> {
        if let Some(texts) = thaw(run)? {
            return Ok(texts);
        }
        let set = LabelledSet::open(recipe.data_path()?, scheme, reporter)?;
        let texts = Self::select(&set, recipe)?;
        let sizes = [&texts.train, &texts.valid].map(|list| files::count(list.len(), "text"));
        announce(run, &set.skipped, sizes, reporter)?;
        freeze(run, &texts).map(|()| texts)
    }
}

pub fn course(recipe: &Recipe, scheme: Scheme, run: &Run, reader: &Reader) -> Result<Course> {
    let Texts { train, valid } = Texts::open(recipe, scheme, run, reader.reporter)?;
    let bundles = |list: &[Labelled], first: usize| -> Vec<Rows> {
        let numbered: Vec<(u32, &Labelled)> = (first as u32..).zip(list).collect();
        let bundle = |own: &[(u32, &Labelled)]| {
            let of = |class| own.iter().filter(|(_, row)| row.class == class).map(|(row, _)| *row).collect();
            scheme.classes().iter().enumerate().map(|(class, name)| (*name, *name != "offensive", of(class))).collect()
        };
        numbered.chunks(BUNDLE).map(bundle).collect()
    };
    let (folder, shelf) = reader.open(Network::MiniLm)?;
    let sentences = Sentences::load(&folder)?;
    let texts: Vec<String> = train.iter().chain(&valid).map(|row| row.text.clone()).collect();
    let texts = reader.texts(&shelf, "sentences", &texts, |batch| sentences.features(batch, reader.reporter))?;
    Ok(Course { texts, train: bundles(&train, 0), valid: bundles(&valid, train.len()), pictures: None })
}
