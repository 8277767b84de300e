//! A worker's hold on its part of a batch. Each picture is on the disk before the next is begun.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::{Batch, Outcome, RESULTS, Shard, journal, pictures_in};
use crate::caption::{self, Request, Written};
use crate::engine::Engine;
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::library::Star;
use crate::picture::Picture;

pub struct Run {
    request: Request,
    journal: PathBuf,
    waiting: VecDeque<PathBuf>,
    /// What earlier runs and other workers had done when it was claimed.
    pub earlier: Vec<Outcome>,
    _lock: File,
}

pub(super) fn lock(path: &Path, batch: &Batch) -> Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(path).at(path)?;
    files::take_lock(file, path)?.ok_or_else(|| Error::Input(format!("the batch {} is running already", batch.name())))
}

impl Run {
    pub fn claim(batch: &Batch, shard: Shard, stars: Vec<Star>) -> Result<Self> {
        let journal = batch.folder.join(format!("{RESULTS}{}.jsonl", shard.name()));
        let (_lock, outcomes) = (lock(&journal.with_extension("lock"), batch)?, batch.outcomes()?);
        let own = pictures_in(&batch.plan.pictures)?.into_iter().enumerate().filter(|(place, _)| shard.has(*place));
        let is_done = |path: &PathBuf| outcomes.get(&files::name(path)).is_some_and(|it| it.error.is_none());
        let mut waiting: Vec<PathBuf> = own.map(|(_, path)| path).filter(|path| !is_done(path)).collect();
        // Those that failed before will probably fail again, and must not hold up the rest.
        waiting.sort_by_key(|path| outcomes.contains_key(&files::name(path)));
        let mut request = batch.plan.request.clone();
        request.book.stars = stars;
        Ok(Self { request, journal, waiting: waiting.into(), earlier: outcomes.into_values().collect(), _lock })
    }

    pub fn left(&self) -> usize {
        self.waiting.len()
    }

    /// Captions one more picture, if there is one. An error is one that would fail every picture.
    pub fn advance(&mut self, engine: &mut Engine, reporter: &Reporter) -> Result<Option<Outcome>> {
        let Some(path) = self.waiting.front() else { return Ok(None) };
        let captions = match Picture::open(path) {
            Err(unreadable) => Err(unreadable.to_string()),
            Ok(picture) => {
                match engine.run(reporter, |captioner| caption::write(captioner, &picture, &self.request, reporter)) {
                    Ok(written) if let Some(lack) = written.lack() => Err(format!("{}: {lack}", path.display())),
                    Ok(Written { captions, .. }) => Ok(captions),
                    Err(refusal @ Error::Refused(_)) => Err(format!("{}: {refusal}", path.display())),
                    Err(error) => return Err(error),
                }
            }
        };
        let outcome =
            Outcome { image: files::name(path), error: captions.clone().err(), captions: captions.unwrap_or_default() };
        journal::add(&self.journal, &outcome)?;
        self.waiting.pop_front();
        Ok(Some(outcome))
    }
}
