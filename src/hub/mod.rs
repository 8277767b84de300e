//! Models from the Hugging Face hub, kept in its standard cache so that other tools share them.

mod cache;
mod checksum;
mod choice;
mod client;
mod network;
pub mod shards;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::files::variable;
use crate::jobs::Reporter;
use cache::Repository;
pub use choice::AdapterChoice;
use client::Client;
pub use client::agent_config;
pub use network::{GRAPH, GRAPH_CONFIG, Network};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

/// A model's name on the hub. It is checked to be `owner/name`, so it is safe in a path or address.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ModelName(String);

impl ModelName {
    pub fn parse(text: &str) -> Option<Self> {
        let plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && !part.contains("--")
        };
        let (owner, name) = text.split_once('/')?;
        (plain(owner) && plain(name)).then(|| Self(text.to_owned()))
    }

    /// For a name that is written in the program.
    pub fn known(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Without the owner.
    pub fn short(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or(&self.0)
    }

    fn failure(&self, cause: impl ToString) -> Error {
        Error::Download { model: self.0.clone(), cause: cause.to_string() }
    }
}

#[derive(Clone)]
pub struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
}

impl Hub {
    pub fn from_environment() -> Self {
        Self::from_variables(variable)
    }

    #[cfg(test)]
    pub fn empty_and_offline() -> Self {
        Self::offline_in("no-such-cache".into())
    }

    #[cfg(test)]
    pub fn offline_in(cache: PathBuf) -> Self {
        Self { cache, offline: true, ..Self::from_variables(|_| None) }
    }

    /// The variables and their precedence are those of Python's `huggingface_hub`.
    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let user = dirs::home_dir().unwrap_or_default();
        let folder = |name: &str| {
            variable(name).map(|text| text.strip_prefix("~/").map_or(PathBuf::from(&text), |rest| user.join(rest)))
        };
        let home = folder("HF_HOME")
            .unwrap_or_else(|| folder("XDG_CACHE_HOME").unwrap_or_else(|| user.join(".cache")).join("huggingface"));
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        Self {
            cache: folder("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: variable("HF_TOKEN")
                .or_else(|| std::fs::read_to_string(home.join("token")).ok())
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty()),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())),
        }
    }

    /// The folder that holds all of `files`, if the cache has one. Never touches the network.
    pub fn cached(&self, model: &ModelName, files: &[&str]) -> Option<PathBuf> {
        self.repository(model).snapshot_with(files)
    }

    /// A folder with sound copies of `files`: the cached one, or else a new download.
    pub fn fetch(&self, model: &ModelName, files: &[&str], reporter: &Reporter) -> Result<PathBuf> {
        let Some(folder) = self.cached(model, files) else {
            return self.pull(model, files, reporter);
        };
        for file in shards::expanded(&folder, files) {
            self.repository(model).check_unless_unchanged(&file, reporter)?;
        }
        Ok(folder)
    }

    /// Brings the cache up to the hub's main branch, checks every byte, and replaces damaged files.
    pub fn pull(&self, model: &ModelName, files: &[&str], reporter: &Reporter) -> Result<PathBuf> {
        if self.offline {
            return Err(
                model.failure("HF_HUB_OFFLINE is set. Unset it, or give a folder with `--model` or `--score-models`")
            );
        }
        let stage = format!("Downloading {}", model.short());
        reporter.step(&stage, 0, 1)?;
        let (client, repository) = (Client::new(self, model), self.repository(model));

        // The first answer pins the commit, so that all files belong together.
        let mut commit = "main".to_owned();
        let mut remotes = Vec::new();
        for file in files {
            let remote = match client.describe(&commit, file, reporter) {
                Err(absent) if *file == WEIGHTS && client.was_not_found() => {
                    client.describe(&commit, shards::INDEX, reporter).map_err(|_| absent)?
                }
                remote => remote?,
            };
            commit.clone_from(&remote.commit);
            if remote.name == shards::INDEX {
                repository
                    .store(&remote, reporter, |partial| client.download(&remote, partial, reporter, |_| Ok(())))?;
                for shard in shards::names(&repository.snapshot(&commit).join(shards::INDEX))? {
                    remotes.push(client.describe(&commit, &shard, reporter)?);
                }
            }
            remotes.push(remote);
        }

        let total = remotes.iter().map(|remote| remote.bytes).sum();
        let mut finished = 0;
        for remote in &remotes {
            repository.store(remote, reporter, |partial| {
                client.download(remote, partial, reporter, |done| reporter.bytes(&stage, finished + done, total))
            })?;
            finished += remote.bytes;
        }
        repository.publish(&commit)
    }

    /// The models in the cache, whichever tool put them there.
    pub fn models(&self) -> Vec<ModelName> {
        cache::models_in(&self.cache)
    }

    /// What a model takes on disk, unfinished downloads included.
    pub fn bytes_on_disk(&self, model: &ModelName) -> u64 {
        self.repository(model).bytes_on_disk()
    }

    /// Deletes a model from the cache and returns the bytes freed.
    pub fn remove(&self, model: &ModelName) -> Result<u64> {
        self.repository(model).remove()
    }

    fn repository(&self, model: &ModelName) -> Repository {
        Repository::new(&self.cache, model)
    }
}
