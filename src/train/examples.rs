//! A run's examples. They are frozen in its folder before the first step, so that it resumes on the
//! same ones whatever has since happened to the data set.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::selection::{Chosen, description, select};
use crate::caption::{Ask, MAX_CAPTION_TOKENS, Vocabulary};
use crate::dataset::{Counts, DataSet, Origin, Skipped, Split, nothing_usable};
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::{Event, Reporter};
use crate::picture::{Picture, PictureId};
use crate::train::runs::Run;
use crate::train::{Recipe, Subject};

const FILE: &str = "examples.json";
const SKIPPED_FILE: &str = "skipped.txt";
const SKIPS_SHOWN: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub image: PathBuf,
    pub id: PictureId,
    pub captions: Vec<(Ask, String)>,
    /// What the larger writer is told of the picture.
    #[serde(default)]
    pub description: String,
    /// Of each caption, for the ranker.
    #[serde(default)]
    pub scores: Vec<f32>,
    /// Of each caption, until the examples are frozen.
    #[serde(skip)]
    origins: Vec<Origin>,
}

impl Example {
    pub fn open_picture(&self) -> Result<Picture> {
        let changed = || Error::file(&self.image, "the picture has changed since the run began");
        Some(Picture::open(&self.image)?).filter(|picture| picture.id == self.id).ok_or_else(changed)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Examples {
    pub train: Vec<Example>,
    pub valid: Vec<Example>,
}

pub enum Source {
    Frozen(Examples),
    Fresh(DataSet),
}

/// Examples whose pictures have yet to be looked at.
pub struct Draft {
    examples: Examples,
    /// Unless they are frozen.
    set: Option<DataSet>,
}

impl Source {
    pub fn open(recipe: &Recipe, run: &Run, reporter: &Reporter) -> Result<Self> {
        if let Some(examples) = thaw(run)? {
            return Ok(Self::Frozen(examples));
        }
        let set = DataSet::open(recipe.data_path()?, recipe.model.kind.purpose(), reporter)?;
        check_selection(&set, recipe, &select(&set, recipe))?;
        Ok(Self::Fresh(set))
    }

    /// With a `vocabulary`, leaves out the captions that are too long in it.
    pub fn choose(self, recipe: &Recipe, vocabulary: Option<&Vocabulary>, reporter: &Reporter) -> Result<Draft> {
        let mut set = match self {
            Self::Frozen(examples) => return Ok(Draft { examples, set: None }),
            Self::Fresh(set) => set,
        };
        let (mut examples, mut skipped, chosen) = (Examples::default(), set.skipped.clone(), select(&set, recipe));
        let mut each_picture = reporter.counter("Checking the pictures", chosen.len());
        for Chosen { entry, split, mut captions } in chosen {
            each_picture()?;
            captions.retain(|(_, caption)| {
                // A token is at least a byte, so a short caption need not be counted.
                let counter = vocabulary.filter(|_| caption.answer.len() >= MAX_CAPTION_TOKENS);
                let fault = counter.and_then(|vocabulary| vocabulary.answer(&caption.answer).err());
                let fault = fault.inspect(|fault| skipped.add(|| set.skip(caption.origin, fault)));
                skipped.bad_rows += usize::from(fault.is_some());
                fault.is_none()
            });
            let origins: Vec<_> = captions.iter().map(|(_, caption)| caption.origin).collect();
            let named = entry.path.to_str().ok_or_else(|| Error::file(&entry.path, "its name is not UTF-8. Rename it"));
            match named.and_then(|_| PictureId::of_file(&entry.path)) {
                Ok(_) if captions.is_empty() => {}
                Ok(id) => {
                    let scores = captions.iter().filter_map(|(_, caption)| set.score(caption)).collect();
                    let description = description(entry).unwrap_or_default().to_owned();
                    let captions = captions.iter().map(|(ask, caption)| (*ask, caption.answer.to_string())).collect();
                    let list = if split == Split::Train { &mut examples.train } else { &mut examples.valid };
                    list.push(Example { image: entry.path.clone(), id, captions, description, scores, origins });
                }
                Err(error) => skipped.add_broken(origins.iter().map(|origin| set.skip(*origin, &error))),
            }
        }

        // The same file under another name is still the same picture.
        let tests = set.pictures.iter().filter(|entry| entry.split == Some(Split::Test));
        let mut held_out: HashSet<_> = examples.valid.iter().map(|example| example.id.clone()).collect();
        for entry in tests {
            reporter.check()?;
            held_out.extend(PictureId::of_file(&entry.path));
        }
        let copies = examples.train.extract_if(.., |example| held_out.contains(&example.id)).count();
        if copies > 0 {
            set.notes
                .push(format!("training leaves out {} of held-out ones", files::count(copies, "duplicate picture")));
        }
        (set.skipped, set.pictures) = (skipped, Vec::new());
        Ok(Draft { examples, set: Some(set) })
    }
}

/// Fails if the recipe leaves nothing of the data set to train on.
pub fn check_selection(set: &DataSet, recipe: &Recipe, chosen: &[Chosen]) -> Result<()> {
    let lack = match recipe.model.kind {
        _ if recipe.data.only.is_some() => " not of the kind that `only` names,",
        Subject::Larger => " of a picture that has no plain description,",
        Subject::Ranker => " without a score,",
        _ => "",
    };
    let cause = format!(
        "there is nothing usable to train on: every caption is a plain description,{lack} in the valid or test split, \
         or under the recipe's min_score"
    );
    chosen
        .iter()
        .any(|picture| picture.split == Split::Train)
        .then_some(())
        .ok_or_else(|| Error::file(&set.path, cause))
}

impl Draft {
    pub fn all(&self) -> impl Iterator<Item = &Example> {
        self.examples.train.iter().chain(&self.examples.valid)
    }

    pub fn train(&self) -> &[Example] {
        &self.examples.train
    }

    /// Drops a picture that would not decode. Frozen examples cannot do without any.
    pub fn drop_broken(&mut self, id: &PictureId, error: Error) -> Result<()> {
        let Some(set) = &mut self.set else { return Err(error) };
        for list in [&mut self.examples.train, &mut self.examples.valid] {
            for example in list.extract_if(.., |example| example.id == *id) {
                let skips: Vec<_> = example.origins.iter().map(|origin| set.skip(*origin, &error)).collect();
                set.skipped.add_broken(skips.into_iter());
            }
        }
        Ok(())
    }

    /// Freezes new examples, and tells the user what was left out.
    pub fn settle(self, run: &Run, reporter: &Reporter) -> Result<Examples> {
        let Self { examples, set: Some(DataSet { path, skipped, notes, .. }) } = self else { return Ok(self.examples) };
        if examples.train.is_empty() {
            return Err(nothing_usable(&path, &skipped));
        }
        notes.into_iter().for_each(|note| reporter.send(Event::Notice(note)));
        let describe = |list: &[Example]| Counts {
            pictures: list.len(),
            captions: list.iter().map(|example| example.captions.len()).sum(),
        };
        announce(run, &skipped, [describe(&examples.train), describe(&examples.valid)], reporter)?;
        freeze(run, &examples).map(|()| examples)
    }
}

/// Tells what was left out, and how much there is to train and to validate on.
pub fn announce(run: &Run, skipped: &Skipped, [train, valid]: [impl Display; 2], reporter: &Reporter) -> Result<()> {
    if skipped.rows > 0 {
        let lines: Vec<_> = skipped.listed.iter().map(|skip| format!("\n{skip}")).collect();
        files::write_atomically(
            &run.folder.join(SKIPPED_FILE),
            (skipped.summary() + &lines.concat() + "\n").as_bytes(),
        )?;
        let more = if lines.len() > SKIPS_SHOWN {
            format!("\n{SKIPPED_FILE} in the run's folder lists more.")
        } else {
            String::new()
        };
        let shown = lines[..lines.len().min(SKIPS_SHOWN)].concat();
        reporter.send(Event::Notice(format!("{}{shown}{more}", skipped.summary())));
    }
    reporter.send(Event::Notice(format!("Trains on {train}, and validates on {valid}.")));
    Ok(())
}

pub fn freeze(run: &Run, examples: &impl Serialize) -> Result<()> {
    let path = run.folder.join(FILE);
    files::write_atomically(&path, &serde_json::to_vec(examples).map_err(|error| Error::file(&path, error))?)
}

/// The examples that the run has frozen, if it has.
pub fn thaw<T: DeserializeOwned>(run: &Run) -> Result<Option<T>> {
    let path = run.folder.join(FILE);
    if !path.exists() {
        return Ok(None);
    }
    let read = serde_json::from_reader(BufReader::new(File::open(&path).at(&path)?));
    read.map(Some).map_err(|error| Error::file(&path, format!("the file is damaged ({error})")))
}
