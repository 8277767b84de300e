//! `punchline models`.

use anyhow::anyhow;
use serde_json::json;

use super::args::{ModelsAction, ModelsArgs, Names, model_name};
use super::console::{Console, print, print_json};
use crate::caption::Writer;
use crate::engine::catalogue::{self, Entry};
use crate::engine::{Loader, ModelChoice};
use crate::files;
use crate::hub::{Hub, Network};

fn line(entry: &Entry) -> String {
    let role = entry.role().map(|role| format!(" ({role})")).unwrap_or_default();
    format!("{}{role}  {}", entry.name.as_str(), entry.state())
}

pub fn run(args: ModelsArgs, hub: Hub, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let named = |text: &str| model_name(text).map_err(|cause| anyhow!("{text}: {cause}"));
    match args.action.unwrap_or(ModelsAction::List) {
        ModelsAction::List => {
            let entries = catalogue::list(&hub);
            if args.json {
                print_json(&json!({ "models": entries }))
            } else {
                Ok(entries.iter().try_for_each(|entry| print(line(entry)))?)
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
                let entry = console.job(move |_, reporter| catalogue::pull(&hub, &name, &scorer, reporter))?;
                if args.json { print_json(&entry)? } else { print(line(&entry))? }
            }
            Ok(())
        }
        ModelsAction::Remove { name: Names(mut names) } => {
            // Of a group, whichever are here. If none is, the first is refused.
            if names.iter().any(|name| hub.bytes_on_disk(name) > 0) {
                names.retain(|name| hub.bytes_on_disk(name) > 0);
            }
            names.iter().try_for_each(|name| {
                let freed = catalogue::remove(&hub, name)?;
                if args.json {
                    print_json(&json!({ "name": name.as_str(), "bytes_freed": freed }))
                } else {
                    Ok(print(format_args!("Removed {} and freed {}", name.as_str(), files::size(freed)))?)
                }
            })
        }
    }
}
