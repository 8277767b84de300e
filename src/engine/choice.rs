//! Which models the user has chosen, and where their files are.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::baseline::BaselineChoice;
use crate::caption::server::Server;
use crate::caption::{Baseline, FILES, Ranker, Writer, larger, quick};
use crate::device::{Device, Precision};
use crate::error::{Error, Result};
use crate::hub::{AdapterChoice, Hub, ModelName, shards};
use crate::jobs::Reporter;
use crate::nn::Adapter;
use crate::score::ScoreChoice;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    /// A folder or a name on the hub. `None` is the default model.
    pub model: Option<String>,
    pub adapter: AdapterChoice,
    /// The same two for the larger writer.
    pub larger_model: Option<String>,
    pub larger_adapter: AdapterChoice,
    pub ranker: AdapterChoice,
    /// It is sent nothing unless a request names it as the writer.
    pub server: Option<Server>,
    /// One of the papers' systems, which then writes in the place of both writers.
    pub baseline: Option<Baseline>,
    pub baselines: BaselineChoice,
    pub scores: ScoreChoice,
    pub device: Device,
    /// Part of the name of the GPU for wgpu to use, in place of the best.
    pub gpu: Option<String>,
    pub precision: Precision,
}

impl ModelChoice {
    /// Those with an adapter of the user's.
    pub fn styled_writers(&self) -> Vec<Writer> {
        let is_styled = |writer: &Writer| matches!(self.weights(*writer).adapter, AdapterChoice::Folder(_));
        Writer::LOCAL.into_iter().filter(is_styled).collect()
    }

    pub fn weights(&self, writer: Writer) -> Weights<'_> {
        match writer {
            Writer::Quick | Writer::Server => Weights { writer, model: self.model.as_deref(), adapter: &self.adapter },
            Writer::Best => Weights { writer, model: self.larger_model.as_deref(), adapter: &self.larger_adapter },
        }
    }

    /// Who writes when the user has not said. Whoever picks an adapter for the quick writer wants to hear it.
    pub fn usual_writer(&self, has_larger: bool) -> Writer {
        let is_stock = self.baseline.is_none() && self.model.is_none() && self.adapter == AdapterChoice::BuiltIn;
        match (&self.server, self.baseline) {
            (Some(_), None) => Writer::Server,
            _ if has_larger && is_stock => Writer::Best,
            _ => Writer::Quick,
        }
    }

    /// The same models, on the device and from the networks' folder of `here`.
    pub fn on_machine_of(mut self, here: &Self) -> Self {
        (self.device, self.gpu, self.scores.models) = (here.device, here.gpu.clone(), here.scores.models.clone());
        self
    }

    /// For work that may go on from another working folder.
    pub fn with_absolute_paths(mut self) -> Self {
        let fix = |path: &mut PathBuf| *path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        for model in [&mut self.model, &mut self.larger_model].into_iter().flatten().filter(|it| Path::new(it).is_dir())
        {
            *model =
                std::path::absolute(&model).map_or_else(|_| model.clone(), |path| path.to_string_lossy().into_owned());
        }
        let fix_weights = |weights: &mut AdapterChoice| {
            if let AdapterChoice::Folder(folder) = weights {
                fix(folder);
            }
        };
        [&mut self.adapter, &mut self.larger_adapter, &mut self.ranker, &mut self.scores.benign]
            .into_iter()
            .for_each(fix_weights);
        Baseline::ALL.into_iter().for_each(|it| fix_weights(self.baselines.of_mut(it)));
        self.baselines.blip_model.iter_mut().for_each(fix);
        self
    }

    /// Takes over only what differs between `before` and `after`. A flag that held for one run thus
    /// does not become a saved setting when something else is changed.
    pub fn adopt_changes(&mut self, before: &Self, after: &Self) {
        fn adopt<T: Clone + PartialEq>(own: &mut T, before: &T, after: &T) {
            if before != after {
                own.clone_from(after);
            }
        }
        adopt(&mut self.model, &before.model, &after.model);
        adopt(&mut self.adapter, &before.adapter, &after.adapter);
        adopt(&mut self.larger_model, &before.larger_model, &after.larger_model);
        adopt(&mut self.larger_adapter, &before.larger_adapter, &after.larger_adapter);
        adopt(&mut self.ranker, &before.ranker, &after.ranker);
        adopt(&mut self.server, &before.server, &after.server);
        adopt(&mut self.baseline, &before.baseline, &after.baseline);
        for it in Baseline::ALL {
            adopt(self.baselines.of_mut(it), before.baselines.of(it), after.baselines.of(it));
        }
        adopt(&mut self.baselines.blip_model, &before.baselines.blip_model, &after.baselines.blip_model);
        adopt(&mut self.scores.emotion, &before.scores.emotion, &after.scores.emotion);
        adopt(&mut self.scores.models, &before.scores.models, &after.scores.models);
        adopt(&mut self.scores.judge, &before.scores.judge, &after.scores.judge);
        adopt(&mut self.scores.benign, &before.scores.benign, &after.scores.benign);
        adopt(&mut self.scores.fluency, &before.scores.fluency, &after.scores.fluency);
        adopt(&mut self.device, &before.device, &after.device);
        adopt(&mut self.gpu, &before.gpu, &after.gpu);
        adopt(&mut self.precision, &before.precision, &after.precision);
    }

    /// Finds the quick writer's files, downloading them if need be.
    pub fn open(&self, hub: &Hub, reporter: &Reporter) -> Result<quick::Parts> {
        // Whatever can be refused quickly comes before a gigabyte is downloaded.
        let weights = self.weights(Writer::Quick);
        let adapter = weights.open_adapter()?;
        quick::Parts::open(&weights.folder(hub, reporter)?, adapter)
    }

    pub fn open_larger(&self, hub: &Hub, reporter: &Reporter) -> Result<larger::Parts> {
        let weights = self.weights(Writer::Best);
        let adapter = weights.open_adapter()?;
        larger::Parts::open(&weights.folder(hub, reporter)?, adapter)
    }

    pub fn open_ranker(&self) -> Result<Ranker> {
        match &self.ranker {
            AdapterChoice::BuiltIn => Ranker::built_in(),
            AdapterChoice::None => Ok(Ranker::by_likelihood()),
            AdapterChoice::Folder(folder) => Ranker::open(folder),
        }
    }
}

/// One writer's model and adapter.
pub struct Weights<'a> {
    writer: Writer,
    model: Option<&'a str>,
    adapter: &'a AdapterChoice,
}

enum Place {
    Folder(PathBuf),
    Hub(ModelName),
}

impl<'a> Weights<'a> {
    pub fn model(&self) -> &'a str {
        self.model.unwrap_or(self.writer.default_model())
    }

    pub fn open_adapter(&self) -> Result<Option<Adapter>> {
        let adapter = match self.adapter {
            AdapterChoice::BuiltIn => self.writer.built_in_adapter()?,
            AdapterChoice::None => return Ok(None),
            AdapterChoice::Folder(folder) => Adapter::open(folder)?,
        };
        if let Place::Hub(name) = self.place()? {
            check_base(&adapter, &name)?;
        }
        Ok(Some(adapter))
    }

    /// The model's folder, unless it has yet to be downloaded.
    pub fn folder_at_hand(&self, hub: &Hub) -> Option<PathBuf> {
        match self.place().ok()? {
            Place::Folder(folder) => Some(folder),
            Place::Hub(name) => hub.cached(&name, &FILES),
        }
    }

    pub fn needs_download(&self, hub: &Hub) -> bool {
        matches!(self.place(), Ok(Place::Hub(name)) if hub.cached(&name, &FILES).is_none())
    }

    pub fn folder(&self, hub: &Hub, reporter: &Reporter) -> Result<PathBuf> {
        match self.place()? {
            Place::Folder(folder) => {
                if let Some(missing) = FILES.iter().find(|file| !shards::locate(&folder, file).is_file()) {
                    let cause = format!("there is no {missing} here. A model folder holds {}", FILES.join(", "));
                    return Err(Error::file(&folder, cause));
                }
                Ok(folder)
            }
            Place::Hub(name) => hub.fetch(&name, &FILES, reporter),
        }
    }

    /// Downloads whatever is missing or damaged.
    pub fn repair(&self, hub: &Hub, reporter: &Reporter) -> Result<()> {
        match self.place()? {
            Place::Hub(name) => hub.pull(&name, &FILES, reporter).map(drop),
            Place::Folder(folder) => {
                Err(Error::file(&folder, "this folder is your own, so Punchline does not download into it"))
            }
        }
    }

    fn place(&self) -> Result<Place> {
        match (self.model, ModelName::parse(self.model())) {
            (Some(folder), _) if Path::new(folder).is_dir() => Ok(Place::Folder(folder.into())),
            (_, Some(name)) => Ok(Place::Hub(name)),
            (_, None) => Err(Error::Input(format!(
                "{}: there is no such model folder, and this is not a name like {}",
                self.model(),
                self.writer.default_model()
            ))),
        }
    }
}

/// Two models can have the same shapes, so names are compared too. Owners are not: a mirror's differs.
fn check_base(adapter: &Adapter, model: &ModelName) -> Result<()> {
    match adapter.base_model().and_then(ModelName::parse) {
        Some(base) if !base.short().eq_ignore_ascii_case(model.short()) => Err(adapter.refusal(format!(
            "it was made for another model, {}, not for {}",
            base.as_str(),
            model.as_str()
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_for_a_model_of_another_name_is_refused() {
        let other = Some("HuggingFaceTB/SmolVLM2-500M-Video-Instruct".to_owned());
        let elsewhere = ModelChoice { model: other.clone(), larger_model: other, ..ModelChoice::default() };
        for writer in [Writer::Quick, Writer::Best] {
            assert!(ModelChoice::default().weights(writer).open_adapter().is_ok());
            let refusal = elsewhere.weights(writer).open_adapter().err().unwrap().to_string();
            assert!(refusal.contains("another model") && refusal.contains("--adapter none"), "{refusal}");
        }
    }

    #[test]
    fn the_larger_writer_is_the_usual_one_once_it_is_here_unless_an_adapter_was_picked() {
        let stock = ModelChoice::default();
        assert_eq!([false, true].map(|has_larger| stock.usual_writer(has_larger)), [Writer::Quick, Writer::Best]);
        let own_style = ModelChoice { adapter: AdapterChoice::Folder("mine".into()), ..stock };
        assert_eq!(own_style.usual_writer(true), Writer::Quick);
    }
}
