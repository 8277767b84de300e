//! The loaded model: finding it, loading it on first use, and moving to the CPU when a GPU fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::caption::Captioner;
use crate::caption::quick::{self, Parts, QuickWriter};
use crate::device::{Device, Errand, Precision};
use crate::error::{Error, Result};
use crate::hub::{Hub, ModelName};
use crate::jobs::{self, Event, Reporter, catch_panic};
use crate::nn::{Adapter, Backend};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdapterChoice {
    #[default]
    BuiltIn,
    None,
    Folder(PathBuf),
}

impl AdapterChoice {
    pub fn label(&self) -> String {
        match self {
            Self::BuiltIn => "Built-in adapter".to_owned(),
            Self::None => "No adapter".to_owned(),
            Self::Folder(folder) => crate::files::name(folder),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    /// A folder or a name on the hub. `None` is the default model.
    pub model: Option<String>,
    pub adapter: AdapterChoice,
    pub device: Device,
    /// Part of the name of the GPU for wgpu to use, in place of the best.
    pub gpu: Option<String>,
    pub precision: Precision,
}

enum Place {
    Folder(PathBuf),
    Hub(ModelName),
}

impl ModelChoice {
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(quick::DEFAULT_MODEL)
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
        adopt(&mut self.device, &before.device, &after.device);
        adopt(&mut self.gpu, &before.gpu, &after.gpu);
        adopt(&mut self.precision, &before.precision, &after.precision);
    }

    /// Finds the files, downloading them if need be.
    pub fn open(&self, hub: &Hub, reporter: &Reporter) -> Result<Parts> {
        // Whatever can be refused quickly comes before a gigabyte is downloaded.
        let adapter = self.open_adapter()?;
        Parts::open(&self.folder(hub, reporter)?, adapter)
    }

    pub fn open_adapter(&self) -> Result<Option<Adapter>> {
        let adapter = match &self.adapter {
            AdapterChoice::BuiltIn => Adapter::built_in()?,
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
            Place::Hub(name) => hub.cached(&name, &quick::FILES),
        }
    }

    pub fn folder(&self, hub: &Hub, reporter: &Reporter) -> Result<PathBuf> {
        match self.place()? {
            Place::Folder(folder) => {
                if let Some(missing) = quick::FILES.iter().find(|file| !folder.join(file).is_file()) {
                    let needed = quick::FILES.join(", ");
                    return Err(Error::file(
                        &folder,
                        format!("there is no {missing} here. A model folder holds {needed}"),
                    ));
                }
                Ok(folder)
            }
            Place::Hub(name) => hub.fetch(&name, &quick::FILES, reporter),
        }
    }

    fn place(&self) -> Result<Place> {
        match (&self.model, ModelName::parse(self.model())) {
            (Some(folder), _) if Path::new(folder).is_dir() => Ok(Place::Folder(folder.into())),
            (_, Some(name)) => Ok(Place::Hub(name)),
            (_, None) => Err(Error::Input(format!(
                "{}: there is no such model folder, and this is not a name like {}",
                self.model(),
                quick::DEFAULT_MODEL
            ))),
        }
    }
}

/// Where captioners come from. Tests stand a scripted one in for the model.
pub trait Loader: Send + Sync {
    /// Whether [`Self::load`] would have to download first.
    fn needs_download(&self, choice: &ModelChoice) -> bool;
    /// Downloads whatever is missing or damaged.
    fn repair(&self, choice: &ModelChoice, reporter: &Reporter) -> Result<()>;
    fn load(&self, choice: &ModelChoice, device: Device, reporter: &Reporter) -> Result<Box<dyn Captioner>>;
}

impl Loader for Hub {
    fn needs_download(&self, choice: &ModelChoice) -> bool {
        matches!(choice.place(), Ok(Place::Hub(name)) if self.cached(&name, &quick::FILES).is_none())
    }

    fn repair(&self, choice: &ModelChoice, reporter: &Reporter) -> Result<()> {
        match choice.place()? {
            Place::Hub(name) => self.pull(&name, &quick::FILES, reporter).map(drop),
            Place::Folder(folder) => {
                Err(Error::file(&folder, "this folder is your own, so Punchline does not download into it"))
            }
        }
    }

    fn load(&self, choice: &ModelChoice, device: Device, reporter: &Reporter) -> Result<Box<dyn Captioner>> {
        struct Load<'a>(&'a ModelChoice, &'a Hub, &'a Reporter);

        impl Errand for Load<'_> {
            type Output = Box<dyn Captioner>;

            fn run<B: Backend>(self, on: B) -> Result<Self::Output> {
                let Self(choice, hub, reporter) = self;
                Ok(Box::new(QuickWriter::load(on, choice.open(hub, reporter)?, reporter)?))
            }
        }
        device.open(choice.precision, choice.gpu.as_deref(), Load(choice, self, reporter))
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

pub struct Engine {
    loader: Arc<dyn Loader>,
    choice: ModelChoice,
    /// The device in use, then those to fall back on. Empty until one is needed, as finding them is slow.
    devices: Vec<Device>,
    captioner: Option<Box<dyn Captioner>>,
}

impl Engine {
    /// Loads nothing yet.
    pub fn new(loader: Arc<dyn Loader>, choice: ModelChoice) -> Self {
        Self { loader, devices: Vec::new(), choice, captioner: None }
    }

    pub fn device(&self) -> Device {
        self.devices.first().copied().unwrap_or(self.choice.device)
    }

    pub fn choose(&mut self, choice: ModelChoice) {
        if choice != self.choice {
            *self = Self::new(Arc::clone(&self.loader), choice);
        }
    }

    /// The next request reads the model's files again.
    pub fn unload(&mut self) {
        self.captioner = None;
    }

    pub fn repair(&mut self, reporter: &Reporter) -> Result<()> {
        self.unload();
        self.loader.repair(&self.choice, reporter)
    }

    pub fn load(&mut self, reporter: &Reporter) -> Result<()> {
        self.run(reporter, |_| Ok(()))
    }

    /// Runs `work` on the model. If a GPU fails, `work` starts again on the next device.
    pub fn run<T>(&mut self, reporter: &Reporter, work: impl Fn(&mut dyn Captioner) -> Result<T>) -> Result<T> {
        self.with_fallback(reporter, |engine| engine.attempt(reporter, &work))
    }

    /// Calls `attempt` for one [`Self::device`] after another, for as long as the device is what fails.
    pub fn with_fallback<T>(&mut self, reporter: &Reporter, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        jobs::lead_a_thread_pool();
        if self.devices.is_empty() {
            self.devices = self.choice.device.attempts();
        }
        loop {
            let outcome = catch_panic(|| attempt(self)).map_err(Error::Panic).flatten();
            match (outcome, self.devices.get(1)) {
                (Err(Error::Compute(cause) | Error::Panic(cause)), Some(next)) => {
                    let (failed, next) = (self.device().label(), next.label());
                    reporter
                        .send(Event::Notice(format!("{failed} could not be used ({cause}). Falling back to {next}.")));
                    self.captioner = None;
                    self.devices.remove(0);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn attempt<T>(&mut self, reporter: &Reporter, work: impl Fn(&mut dyn Captioner) -> Result<T>) -> Result<T> {
        reporter.check()?;
        // Taken out while it works, so that a panic drops it rather than leaving it half changed.
        let mut captioner = match self.captioner.take() {
            Some(captioner) => captioner,
            None => self.loader.load(&self.choice, self.device(), reporter)?,
        };
        reporter.send(Event::Device(captioner.device()));
        let result = work(captioner.as_mut());
        self.captioner = Some(captioner);
        result
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::caption::scripted::Script;

    fn on_cuda() -> (Engine, Reporter, Arc<Mutex<Vec<Event>>>) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&events);
        let reporter = Reporter::listening(move |event| {
            log.lock().unwrap().push(event);
            true
        });
        let choice = ModelChoice { device: Device::Cuda, ..ModelChoice::default() };
        (Engine::new(Arc::new(Script::default()), choice), reporter, events)
    }

    #[test]
    fn work_that_fails_on_a_gpu_finishes_on_the_cpu_with_a_notice() {
        let (mut engine, reporter, events) = on_cuda();
        let calls = AtomicUsize::new(0);
        let result = engine.run(&reporter, |_| match calls.fetch_add(1, Ordering::Relaxed) {
            0 => Err(Error::Compute("out of memory".into())),
            _ => Ok("done"),
        });
        assert_eq!((result.unwrap(), engine.device()), ("done", Device::Cpu));
        let events = events.lock().unwrap();
        assert!(events.contains(&Event::Notice("CUDA could not be used (out of memory). Falling back to CPU.".into())));
        assert_eq!(events.last(), Some(&Event::Device("CPU, scripted".into())));
    }

    #[test]
    fn bad_input_is_not_blamed_on_the_device() {
        let (mut engine, reporter, _) = on_cuda();
        let result = engine.run::<()>(&reporter, |_| Err(Error::Input("too long".into())));
        assert!(matches!(result, Err(Error::Input(_))));
        assert_eq!(engine.device(), Device::Cuda);
    }

    #[test]
    fn an_adapter_for_a_model_of_another_name_is_refused() {
        let adapter = Adapter::built_in().unwrap();
        let check = |name| check_base(&adapter, &ModelName::parse(name).unwrap());
        assert!(check(quick::DEFAULT_MODEL).is_ok());
        let refusal = check("HuggingFaceTB/SmolVLM2-500M-Video-Instruct").unwrap_err().to_string();
        assert!(refusal.contains("another model") && refusal.contains("--adapter none"), "{refusal}");
    }
}
