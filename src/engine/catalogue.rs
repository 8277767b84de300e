//! The models that can be downloaded, and what each takes on disk.

use std::path::PathBuf;

use serde::Serialize;

use crate::caption::{FILES, Writer, quick};
use crate::error::Result;
use crate::files;
use crate::hub::{Hub, ModelName, Network};
use crate::jobs::Reporter;
use crate::nn::converted;

/// A published SmolVLM. Only the default one has a built-in adapter.
pub struct Size {
    pub word: &'static str,
    pub name: &'static str,
    /// The two largest are reckoned from their weights' number and type.
    pub download_bytes: u64,
}

pub static SIZES: [Size; 5] = [
    Size { word: "smolvlm-256m", name: "HuggingFaceTB/SmolVLM-256M-Instruct", download_bytes: 516_600_000 },
    Size { word: "smolvlm-500m", name: Writer::Quick.default_model(), download_bytes: Writer::Quick.download_bytes() },
    Size { word: "smolvlm2-500m", name: "HuggingFaceTB/SmolVLM2-500M-Video-Instruct", download_bytes: 2_033_500_000 },
    Size { word: "smolvlm-2.2b", name: "HuggingFaceTB/SmolVLM-Instruct", download_bytes: 4_500_000_000 },
    Size { word: "smolvlm2-2.2b", name: "HuggingFaceTB/SmolVLM2-2.2B-Instruct", download_bytes: 9_000_000_000 },
];

impl Size {
    pub fn named(typed: &str) -> Option<&'static Self> {
        SIZES.iter().find(|size| [size.word, size.name].iter().any(|name| name.eq_ignore_ascii_case(typed)))
    }
}

#[derive(Serialize)]
pub struct Entry {
    pub name: ModelName,
    default: bool,
    /// The writer whose own model it is.
    writer: Option<Writer>,
    /// Whether the scores use it.
    scores: bool,
    /// The word that pulls it, if it is no writer's.
    group: Option<&'static str>,
    pub downloaded: bool,
    pub bytes_on_disk: u64,
    /// Known in advance only for the models that Punchline names.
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
        let (path, size) = (hub.cached(name, files_of(name)), Size::named(name.as_str()));
        let writer = Writer::LOCAL.into_iter().find(|writer| writer.default_model() == name.as_str());
        Self {
            name: name.clone(),
            default: writer == Some(Writer::Quick),
            writer,
            scores: network(name).is_some_and(|network| Network::SCORES.contains(&network)),
            group: network(name).map(Network::group).or(size.filter(|_| writer.is_none()).map(|size| size.word)),
            downloaded: path.is_some(),
            bytes_on_disk: hub.bytes_on_disk(name),
            download_bytes: writer
                .map(Writer::download_bytes)
                .or(network(name).map(Network::download_bytes))
                .or(size.map(|it| it.download_bytes)),
            path,
        }
    }

    pub fn role(&self) -> Option<&'static str> {
        self.writer.map(|writer| if writer == Writer::Quick { "default" } else { "larger writer" }).or(self.group)
    }

    pub fn state(&self) -> String {
        let whole = self.download_bytes.map(|bytes| format!(", {} in all", files::size(bytes))).unwrap_or_default();
        match (self.downloaded, self.bytes_on_disk) {
            (true, bytes) => format!("downloaded, {}", files::size(bytes)),
            (false, 0) => format!("not downloaded{whole}"),
            (false, bytes) => format!("{} downloaded so far{whole}", files::size(bytes)),
        }
    }
}

pub fn list(hub: &Hub) -> Vec<Entry> {
    let writers = Writer::LOCAL.map(|writer| ModelName::known(writer.default_model()));
    let sizes = SIZES.iter().map(|size| ModelName::known(size.name)).filter(|name| !writers.contains(name));
    // The cache is shared with other tools, whose models are not ours to list.
    let is_ours = |name: &ModelName| {
        Size::named(name.as_str()).is_none()
            && hub.cached(name, &FILES).is_some_and(|folder| quick::config_in(&folder).is_ok())
    };
    let others = hub.models().into_iter().filter(is_ours);
    let all = writers.iter().cloned().chain(others).chain(Network::all().map(Network::name)).chain(sizes);
    all.map(|name| Entry::new(hub, &name)).collect()
}

/// Downloads a model, or checks and repairs the copy that is here.
pub fn pull(hub: &Hub, name: &ModelName, scorer: &crate::score::Scorer, reporter: &Reporter) -> Result<Entry> {
    hub.pull(name, files_of(name), reporter)?;
    // Captions are filtered by default, so a writer is not ready to work offline without this.
    network(name).map_or_else(|| scorer.fetch_screen(reporter), |_| Ok(()))?;
    Ok(Entry::new(hub, name))
}

/// With whatever was computed from it. Returns the bytes that the download took.
pub fn remove(hub: &Hub, name: &ModelName) -> Result<u64> {
    let freed = hub.remove(name)?;
    [converted::folder(), converted::features_folder(), crate::perceive::cache_folder()]
        .iter()
        .for_each(|folder| converted::tidy(folder));
    Ok(freed)
}
