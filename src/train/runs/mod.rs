//! Runs on the disk. Each is a folder, and processes talk through its files, so none needs another alive.

mod board;
mod log;
pub mod queue;
mod run;
mod status;

use std::fs;
use std::path::{Path, PathBuf};

use super::Recipe;
use crate::error::{Error, Result};
pub use board::{Board, TRAINING};
pub use log::{History, Log, Record, SEEN, Sample, Step, Validated};
pub use run::{Claim, Run, Stop};
pub use status::{Kept, State, Status};

const MAX_NAME_CHARS: usize = 60;

/// The folder of all runs that were not given one of their own.
#[derive(Clone)]
pub struct Runs {
    folder: PathBuf,
}

impl Runs {
    pub fn in_data_folder(folder: &Path) -> Self {
        let folder = folder.join("runs");
        Self { folder: std::path::absolute(&folder).unwrap_or(folder) }
    }

    /// Oldest first. One that cannot be read is listed as failed.
    pub fn list(&self) -> Vec<(Run, Status)> {
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let runs = folders.filter_map(|entry| Run::at(&entry.path()));
        let mut runs: Vec<_> = runs.map(|run| (run.clone(), run.status().unwrap_or_else(Status::unreadable))).collect();
        runs.sort_by_key(|(run, status)| (status.created_ms, run.name()));
        runs
    }

    /// By its name, or by its folder.
    pub fn find(&self, name: &str) -> Result<Run> {
        let found = Run::at(&self.folder.join(name)).or_else(|| Run::at(name.as_ref()));
        found.ok_or_else(|| Error::Input(format!("there is no run named {name}. `punchline jobs` lists them")))
    }

    /// The runs that [`Self::create`] made for this name, oldest first.
    pub fn named(&self, name: &str) -> Vec<(Run, Status)> {
        let name = safe(name);
        let is_ours = |found: &str| match found.strip_prefix(&name) {
            Some(rest) => rest.is_empty() || rest.strip_prefix('-').is_some_and(|count| count.parse::<u32>().is_ok()),
            None => false,
        };
        self.list().into_iter().filter(|(run, _)| is_ours(&run.name())).collect()
    }

    /// A new, paused run. If the name is taken, it gets a number.
    pub fn create(&self, name: &str, recipe: &Recipe) -> Result<Run> {
        Run::create(&crate::files::new_folder(&self.folder, &safe(name))?, recipe)
    }

    /// Adds a run to the queue, or with `sweep` one for each of the paper's losses.
    pub fn enqueue(&self, name: &str, recipe: &Recipe, sweep: bool) -> Result<Vec<Run>> {
        if sweep && !recipe.model.kind.writes() {
            return Err(Error::Input(format!(
                "a sweep compares a writer's losses, and a {} has only one",
                recipe.model.kind.noun()
            )));
        }
        let variants = recipe.sweep().into_iter().map(|(slug, recipe)| (format!("{name:.40}-{slug}"), recipe));
        let recipes = if sweep { variants.collect() } else { vec![(name.to_owned(), recipe.clone())] };
        let enqueue = |(name, recipe): &(String, Recipe)| {
            let run = self.create(name, recipe)?;
            run.enqueue().map(|()| run)
        };
        recipes.iter().map(enqueue).collect()
    }

    pub fn holds(&self, run: &Run) -> bool {
        let real = |folder: &Path| folder.canonicalize().ok();
        run.folder.parent().is_some_and(|parent| real(parent) == real(&self.folder))
    }
}

/// A name as typed, made safe as a folder's on every system.
fn safe(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    let name: String = name.chars().take(MAX_NAME_CHARS).collect();
    if name.is_empty() { "run".to_owned() } else { name }
}
