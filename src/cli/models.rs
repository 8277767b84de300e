//! `punchline models`.

use std::path::PathBuf;

use anyhow::anyhow;
use serde::Serialize;
use serde_json::json;

use super::args::{ModelsAction, ModelsArgs, Names, model_name};
use super::console::{Console, print, print_json};
use crate::caption::{FILES, Writer, quick};
use crate::engine::{Loader, ModelChoice};
use crate::files;
use crate::hub::{Hub, ModelName};
use crate::nn::converted;
use crate::score::Network;
use crate::train;

#[derive(Serialize)]
struct Entry {
    name: String,
    default: bool,
    /// The writer whose own model it is.
    writer: Option<Writer>,
    /// Whether the scores use it.
    scores: bool,
    /// The word that pulls it, if it is no writer's.
    group: Option<&'static str>,
    downloaded: bool,
    bytes_on_disk: u64,
    /// Known in advance only for Punchline's own models.
    download_bytes: Option<u64>,
    path: Option<PathBuf>,
}

fn network(name: &ModelName) -> Option<Network> {
    Network::all().find(|network| network.name() == *name)
}

fn files_of(name: &ModelName) -> &'static [&'static str] {
    network(name).map_or(&FILES, Network::files)
}

impl Entry {
    fn new(hub: &Hub, name: &ModelName) -> Self {
        let path = hub.cached(name, files_of(name));
        let writer = Writer::ALL.into_iter().find(|writer| writer.default_model() == name.as_str());
        Self {
            name: name.as_str().to_owned(),
            default: writer == Some(Writer::Quick),
            writer,
            scores: network(name).is_some_and(|network| Network::SCORES.contains(&network)),
            group: network(name).map(Network::group),
            downloaded: path.is_some(),
            bytes_on_disk: hub.bytes_on_disk(name),
            download_bytes: writer.map(Writer::download_bytes).or(network(name).map(Network::download_bytes)),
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
            Some(Writer::Quick) => Some("default"),
            Some(Writer::Best) => Some("larger writer"),
            None => self.group,
        };
        let role = role.map(|role| format!(" ({role})")).unwrap_or_default();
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
            let entries: Vec<Entry> = own
                .iter()
                .cloned()
                .chain(others)
                .chain(Network::all().map(Network::name))
                .map(|name| Entry::new(&hub, &name))
                .collect();
            if args.json {
                print_json(&json!({ "models": entries }))
            } else {
                Ok(entries.iter().try_for_each(|entry| print(entry.line()))?)
            }
        }
        ModelsAction::Pull { name } => {
            let names = match (name, choice.open_baseline().transpose()?) {
                (Some(names), _) => names.0,
                (None, Some(weights)) => weights.design.networks().into_iter().map(Network::name).collect(),
                (None, None) => vec![named(choice.weights(Writer::Quick).model())?],
            };
            for name in names {
                let (hub, scorer) = (hub.clone(), hub.scorer(choice));
                let entry = console.job(move |_, reporter| {
                    hub.pull(&name, files_of(&name), reporter)?;
                    // Captions are filtered by default, so a writer is not ready to work offline without this.
                    network(&name).map_or_else(|| scorer.fetch_screen(reporter), |_| Ok(()))?;
                    Ok(Entry::new(&hub, &name))
                })?;
                if args.json { print_json(&entry)? } else { print(entry.line())? }
            }
            Ok(())
        }
        ModelsAction::Remove { name: Names(mut names) } => {
            // Of a group, whichever are here. If none is, the first is refused.
            if names.iter().any(|name| hub.bytes_on_disk(name) > 0) {
                names.retain(|name| hub.bytes_on_disk(name) > 0);
            }
            names.iter().try_for_each(|name| {
                let freed = hub.remove(name)?;
                [converted::folder(), train::features_folder(), crate::perceive::cache_folder()]
                    .iter()
                    .for_each(|folder| converted::tidy(folder));
                if args.json {
                    print_json(&json!({ "name": name.as_str(), "bytes_freed": freed }))
                } else {
                    Ok(print(format_args!("Removed {} and freed {}", name.as_str(), files::size(freed)))?)
                }
            })
        }
    }
}
