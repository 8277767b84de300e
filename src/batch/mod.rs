//! Captioning a folder. A batch is a folder of its own: a plan, a journal for each worker, and one of the review.

pub mod export;
mod journal;
mod run;
mod shard;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::caption::server::{DEFAULT_TIMEOUT_S, Server};
use crate::caption::{Caption, Request, Writer};
use crate::engine::ModelChoice;
use crate::error::{At, Error, Result};
use crate::{files, picture};
pub use run::Run;
pub use shard::Shard;

const FORMAT: u64 = 1;
const PLAN: &str = "batch.json";
const REVIEW: &str = "review.jsonl";
const RESULTS: &str = "results-";
const MAX_PLAN_BYTES: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    format: u64,
    pub pictures: PathBuf,
    choice: ModelChoice,
    pub request: Request,
}

impl Plan {
    pub fn new(pictures: &Path, choice: &ModelChoice, request: Request) -> Result<Self> {
        pictures_in(pictures)?;
        request.check()?;
        let mut choice = choice.clone().on_machine_of(&ModelChoice::default()).with_absolute_paths();
        choice.server.take_if(|_| request.writer != Writer::Server);
        choice.server.iter_mut().for_each(|server| server.timeout_s = DEFAULT_TIMEOUT_S);
        let request = Request { shows_drafts: false, ..request };
        Ok(Self { format: FORMAT, pictures: pictures.canonicalize().at(pictures)?, choice, request })
    }

    /// The batch's models, on the device of `here`. A plan is only a file, so it cannot by itself send a picture or a
    /// key anywhere: `here` must name the same server.
    pub fn choice(&self, here: &ModelChoice) -> Result<ModelChoice> {
        let server = match (&self.choice.server, &here.server) {
            (None, named) => named.clone(),
            (Some(own), Some(named)) if own.address == named.address => Some(Server {
                sends_picture: own.sends_picture && named.sends_picture,
                timeout_s: named.timeout_s,
                ..own.clone()
            }),
            (Some(own), _) => {
                return Err(Error::Input(format!(
                    "its writer is the server at {}. To go on, name that server in Settings or with `--server`",
                    own.address.as_str()
                )));
            }
        };
        Ok(ModelChoice { server, ..self.choice.clone().on_machine_of(here) })
    }

    pub fn disclosure(&self) -> Option<String> {
        self.choice.server.as_ref().map(|server| server.disclosure())
    }
}

fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Err(Error::file(folder, "there is no such folder. A batch captions a folder of pictures"));
    }
    picture::find(folder)
}

/// What came of one picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub image: String,
    /// Best first.
    pub captions: Vec<Caption>,
    /// Why there are none. Such a picture is tried again by the next run.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Unseen,
    Kept,
    Dropped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    /// With any hashtag, in place of the best caption.
    pub answer: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Reviewed {
    image: String,
    #[serde(flatten)]
    review: Review,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub path: PathBuf,
    pub outcome: Option<Outcome>,
    pub review: Review,
}

impl Item {
    pub fn captions(&self) -> &[Caption] {
        self.outcome.as_ref().map_or(&[], |outcome| &outcome.captions)
    }

    pub fn answer(&self) -> Option<String> {
        self.review.answer.clone().or_else(|| self.captions().first().map(Caption::answer))
    }

    /// Which of its captions is chosen, unless the user has written their own.
    pub fn place(&self) -> Option<usize> {
        let answer = self.answer()?;
        self.captions().iter().position(|caption| caption.answer() == answer)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub pictures: usize,
    pub captioned: usize,
    pub failed: usize,
    pub kept: usize,
    pub dropped: usize,
}

impl Tally {
    pub fn of(items: &[Item]) -> Self {
        let count = |is: fn(&Item) -> bool| items.iter().filter(|item| is(item)).count();
        Self {
            pictures: items.len(),
            captioned: count(|item| !item.captions().is_empty()),
            failed: count(|item| item.outcome.as_ref().is_some_and(|outcome| outcome.error.is_some())),
            kept: count(|item| item.review.verdict == Verdict::Kept),
            dropped: count(|item| item.review.verdict == Verdict::Dropped),
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {} captioned", self.captioned, files::count(self.pictures, "picture"))?;
        let others = [(self.failed, "failed"), (self.kept, "kept"), (self.dropped, "dropped")];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, state)| write!(out, ", {count} {state}"))
    }
}

#[derive(Clone, Debug)]
pub struct Batch {
    pub folder: PathBuf,
    pub plan: Plan,
}

/// Where the studio keeps its batches.
pub fn shelf(data_folder: &Path) -> PathBuf {
    data_folder.join("batches")
}

pub fn is_in(folder: &Path) -> bool {
    folder.join(PLAN).is_file()
}

/// The batches' folders, by name.
pub fn list(shelf: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(shelf).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<PathBuf> = entries.filter(|folder| is_in(folder)).collect();
    folders.sort_by(|a, b| natord::compare_ignore_case(&files::name(a), &files::name(b)));
    folders
}

impl Batch {
    /// Makes the batch, or opens the one that is there already, whose plan may differ. Of workers that start
    /// together, one makes it.
    pub fn join(folder: &Path, plan: &Plan) -> Result<Self> {
        let file = folder.join(PLAN);
        if !file.exists() {
            files::write_new(&file, &serde_json::to_vec_pretty(plan).map_err(|error| Error::file(&file, error))?)?;
        }
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !is_in(folder) {
            return Err(Error::file(folder, "there is no such batch. `punchline batch list` names them"));
        }
        let file = folder.join(PLAN);
        let damaged = |cause| Error::file(&file, format!("the batch's plan is damaged ({cause})"));
        let json: serde_json::Value =
            serde_json::from_str(&files::read_text(&file, MAX_PLAN_BYTES)?).map_err(damaged)?;
        if json["format"].as_u64() > Some(FORMAT) {
            return Err(Error::file(&file, "a newer Punchline made this batch. Update Punchline to open it"));
        }
        Ok(Self { folder: folder.to_owned(), plan: Plan::deserialize(json).map_err(damaged)? })
    }

    pub fn name(&self) -> String {
        files::name(&self.folder)
    }

    fn own_files(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.folder).at(&self.folder)?.flatten().map(|entry| entry.path());
        let is_own = |path: &PathBuf| {
            let stem = files::stem(path);
            ["jsonl", "lock"].iter().any(|ending| files::has_ending(path, ending))
                && stem.strip_prefix(RESULTS).is_some_and(Shard::is_name)
        };
        Ok(entries.filter(is_own).collect())
    }

    fn outcomes(&self) -> Result<BTreeMap<String, Outcome>> {
        let mut all = Vec::new();
        for file in self.own_files()?.iter().filter(|file| files::has_ending(file, "jsonl")) {
            all.extend(journal::read::<Outcome>(file)?);
        }
        // A success outweighs a failure, whichever worker had it.
        all.sort_by_key(|outcome| outcome.error.is_none());
        Ok(all.into_iter().map(|outcome| (outcome.image.clone(), outcome)).collect())
    }

    /// The folder's pictures as they are now, and then any that have captions but are gone.
    pub fn items(&self) -> Result<Vec<Item>> {
        let mut outcomes = self.outcomes()?;
        let reviewed = journal::read::<Reviewed>(&self.folder.join(REVIEW))?;
        let mut reviews: HashMap<_, _> = reviewed.into_iter().map(|it| (it.image, it.review)).collect();
        let mut item = |path: PathBuf, outcome| {
            let name = files::name(&path);
            Item { review: reviews.remove(&name).unwrap_or_default(), name, path, outcome }
        };
        let here = pictures_in(&self.plan.pictures).unwrap_or_default().into_iter();
        let mut items: Vec<Item> =
            here.map(|path| (outcomes.remove(&files::name(&path)), path)).map(|(it, path)| item(path, it)).collect();
        let gone = outcomes.into_values().filter(|outcome| outcome.error.is_none());
        items.extend(
            gone.map(|outcome| item(self.plan.pictures.join(files::name(outcome.image.as_ref())), Some(outcome))),
        );
        Ok(items)
    }

    pub fn review(&self, image: String, review: Review) -> Result<()> {
        journal::add(&self.folder.join(REVIEW), &Reviewed { image, review })
    }

    /// Deletes the batch's own files, and nothing else that shares its folder.
    pub fn remove(&self) -> Result<()> {
        let own = self.own_files()?;
        let locks = own.iter().filter(|file| files::has_ending(file, "lock"));
        locks.into_iter().try_for_each(|file| run::lock(file, self).map(drop))?;
        let all = own.into_iter().chain([REVIEW, PLAN].map(|name| self.folder.join(name)));
        all.filter(|file| file.exists()).try_for_each(|file| fs::remove_file(&file).at(&file))?;
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}
