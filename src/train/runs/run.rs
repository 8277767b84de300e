//! One run's folder. Only the holder of its lock writes there; others may leave a request to stop.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::status::{FORMAT, State, Status};
use crate::error::{At, Error, Result};
use crate::files;
use crate::library::now_ms;
use crate::train::Recipe;

const STATUS: &str = "status.json";
const RECIPE: &str = "recipe.toml";
const LOCK: &str = "lock";
const MAX_STATUS_BYTES: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Keeps the checkpoint.
    Pause,
    /// For good. The log and the model so far are kept.
    Cancel,
}

impl Stop {
    /// The file that asks for it.
    fn request(self) -> &'static str {
        if self == Self::Pause { "pause" } else { "cancel" }
    }

    pub fn state(self) -> State {
        if self == Self::Pause { State::Paused } else { State::Cancelled }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub folder: PathBuf,
}

/// The right to write a run. The system takes it back when the process dies, however that happens.
pub struct Claim {
    pub run: Run,
    pub status: Status,
    _lock: File,
}

impl Run {
    pub fn at(folder: &Path) -> Option<Self> {
        let is_run = [STATUS, RECIPE, LOCK].iter().all(|name| folder.join(name).is_file());
        is_run.then(|| std::path::absolute(folder).ok().map(|folder| Self { folder })).flatten()
    }

    /// A new, paused run in a folder that is empty or missing.
    pub fn create(folder: &Path, recipe: &Recipe) -> Result<Self> {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            let advice =
                if Self::at(folder).is_some() { "Add `--resume` to go on with its run, or choose" } else { "Choose" };
            return Err(Error::file(folder, format!("this folder is not empty. {advice} another")));
        }
        let run = Self { folder: std::path::absolute(folder).at(folder)? };
        files::write_atomically(&run.folder.join(RECIPE), recipe.to_toml()?.as_bytes())?;
        files::write_atomically(&run.folder.join(LOCK), b"")?;
        run.write(&Status { format: FORMAT, created_ms: now_ms(), ..Status::default() })?;
        Ok(run)
    }

    pub fn name(&self) -> String {
        files::name(&self.folder)
    }

    pub fn recipe(&self) -> Result<Recipe> {
        Recipe::open(&self.folder.join(RECIPE))
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.folder.join("checkpoint.safetensors")
    }

    pub fn status(&self) -> Result<Status> {
        let status = self.written_status()?;
        if status.state == State::Running {
            let lock = self.lock_file()?;
            if lock.try_lock_shared().is_ok() {
                return self.status_at_rest();
            }
        }
        Ok(status)
    }

    /// For when nobody else holds the lock.
    fn status_at_rest(&self) -> Result<Status> {
        let mut status = self.written_status()?;
        if status.state == State::Running {
            status.enter(State::Interrupted);
        }
        Ok(status)
    }

    fn written_status(&self) -> Result<Status> {
        let path = self.folder.join(STATUS);
        let damaged = |error| Error::file(&path, format!("the file is damaged ({error})"));
        let json: serde_json::Value =
            serde_json::from_str(&files::read_text(&path, MAX_STATUS_BYTES)?).map_err(damaged)?;
        if json["format"].as_u64() > Some(FORMAT.into()) {
            return Err(Error::file(&self.folder, "a newer Punchline wrote this run. Update Punchline to open it"));
        }
        serde_json::from_value(json).map_err(damaged)
    }

    fn write(&self, status: &Status) -> Result<()> {
        let path = self.folder.join(STATUS);
        files::write_atomically(&path, &serde_json::to_vec_pretty(status).map_err(|error| Error::file(&path, error))?)
    }

    fn lock_file(&self) -> Result<File> {
        File::options().read(true).write(true).open(self.folder.join(LOCK)).at(&self.folder)
    }

    /// `None` while another process is training it.
    pub fn try_claim(&self) -> Result<Option<Claim>> {
        let Some(lock) = files::take_lock(self.lock_file()?, &self.folder)? else { return Ok(None) };
        Ok(Some(Claim { run: self.clone(), status: self.status_at_rest()?, _lock: lock }))
    }

    /// Claims a run that can go on, and withdraws any old request to stop it.
    pub fn claim_to_resume(&self) -> Result<Claim> {
        let claim = self.try_claim()?.ok_or_else(|| Error::Input(format!("{} is running already", self.name())))?;
        if claim.status.state.is_over() {
            return Err(self.is_over(claim.status.state));
        }
        self.clear_requests();
        Ok(claim)
    }

    fn is_over(&self, state: State) -> Error {
        Error::Input(format!("{} is {} already", self.name(), state.label().to_lowercase()))
    }

    pub fn enqueue(&self) -> Result<()> {
        let mut claim = self.claim_to_resume()?;
        claim.status.enter(State::Queued);
        claim.status.queued_ms = now_ms();
        claim.save()
    }

    /// A run that is being trained stops after the picture in hand; any other, at once.
    pub fn stop(&self, stop: Stop) -> Result<()> {
        match self.try_claim()? {
            None => self.request(stop),
            Some(claim) if claim.status.state.is_over() => Err(self.is_over(claim.status.state)),
            Some(mut claim) => claim.end(stop.state(), None),
        }
    }

    fn request(&self, stop: Stop) -> Result<()> {
        File::create(self.folder.join(stop.request())).map(drop).at(&self.folder)
    }

    pub fn requested(&self) -> Option<Stop> {
        [Stop::Cancel, Stop::Pause].into_iter().find(|stop| self.folder.join(stop.request()).exists())
    }

    fn clear_requests(&self) {
        for stop in [Stop::Pause, Stop::Cancel] {
            let _ = fs::remove_file(self.folder.join(stop.request()));
        }
    }

    /// Deletes the run, with its model.
    pub fn remove(&self) -> Result<()> {
        let running = || Error::Input(format!("{} is running. Pause or cancel it first", self.name()));
        let _lock = files::take_lock(self.lock_file()?, &self.folder)?.ok_or_else(running)?;
        fs::remove_dir_all(&self.folder).at(&self.folder)
    }
}

impl Claim {
    pub fn save(&self) -> Result<()> {
        self.run.write(&self.status)
    }

    pub fn end(&mut self, state: State, error: Option<String>) -> Result<()> {
        self.status.enter(state);
        self.status.error = error;
        self.save()?;
        self.run.clear_requests();
        if state.is_over() {
            // It is three times the model's size, and of no more use.
            let _ = fs::remove_file(self.run.checkpoint());
        }
        Ok(())
    }
}
