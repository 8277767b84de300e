//! `punchline models`.

use std::path::PathBuf;

use anyhow::anyhow;
use serde::Serialize;
use serde_json::json;

use super::args::{ModelsAction, ModelsArgs, model_name};
use super::console::{Console, print, print_json};
use crate::caption::{FILES, Writer, quick};
use crate::engine::ModelChoice;
use crate::files;
use crate::hub::{Hub, ModelName};
use crate::nn::converted;
use crate::train;

#[derive(Serialize)]
struct Entry {
    name: String,
    default: bool,
    /// The writer whose own model it is.
    writer: Option<Writer>,
    downloaded: bool,
    bytes_on_disk: u64,
    /// Known in advance only for the writers' own models.
    download_bytes: Option<u64>,
    path: Option<PathBuf>,
}

impl Entry {
    fn new(hub: &Hub, name: &ModelName) -> Self {
        let path = hub.cached(name, &FILES);
        let writer = Writer::ALL.into_iter().find(|writer| writer.default_model() == name.as_str());
        Self {
            name: name.as_str().to_owned(),
            default: writer == Some(Writer::Quick),
            writer,
            downloaded: path.is_some(),
            bytes_on_disk: hub.bytes_on_disk(name),
            download_bytes: writer.map(Writer::download_bytes),
            path,
        }
    }

    fn line(&self) -> String {
        let whole = self.download_bytes.map(|bytes| format!(", {} in all", files::size(bytes))).unwrap_or_default();
        let state = match (self.downloaded, self.bytes_on_disk) {
            (true, bytes) => format!("downloaded, {}", files::size(bytes)),
            (false, 0) => format!("not downloaded{whole}"),
            (false, bytes) => format!("{} downloaded so far{whole}", files::size(bytes)),
        };
        let role = match self.writer {
            Some(Writer::Quick) => " (default)",
            Some(Writer::Best) => " (larger writer)",
            None => "",
        };
        format!("{}{role}  {state}", self.name)
    }
}

pub fn run(args: ModelsArgs, hub: Hub, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let named = |text: &str| model_name(text).map_err(|cause| anyhow!("{text}: {cause}"));
    match args.action.unwrap_or(ModelsAction::List) {
        ModelsAction::List => {
            let own =
                Writer::ALL.iter().map(|writer| named(writer.default_model())).collect::<anyhow::Result<Vec<_>>>()?;
            // The cache is shared with other tools, whose models are not ours to list.
            let is_ours = |name: &ModelName| {
                !own.contains(name) && hub.cached(name, &FILES).is_some_and(|folder| quick::config_in(&folder).is_ok())
            };
            let others = hub.models().into_iter().filter(is_ours);
            let entries: Vec<Entry> = own.iter().cloned().chain(others).map(|name| Entry::new(&hub, &name)).collect();
            if args.json {
                print_json(&json!({ "models": entries }))
            } else {
                Ok(entries.iter().try_for_each(|entry| print(entry.line()))?)
            }
        }
        ModelsAction::Pull { name } => {
            let name = name.map_or_else(|| named(choice.weights(Writer::Quick).model()), Ok)?;
            let entry =
                console.job(move |_, reporter| hub.pull(&name, &FILES, reporter).map(|_| Entry::new(&hub, &name)))?;
            if args.json { print_json(&entry) } else { Ok(print(entry.line())?) }
        }
        ModelsAction::Remove { name } => {
            let freed = hub.remove(&name)?;
            [converted::folder(), train::features_folder()].iter().for_each(|folder| converted::tidy(folder));
            if args.json {
                print_json(&json!({ "name": name.as_str(), "bytes_freed": freed }))
            } else {
                Ok(print(format_args!("Removed {} and freed {}", name.as_str(), files::size(freed)))?)
            }
        }
    }
}
