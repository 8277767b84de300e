//! The workspace's slow work, what came of it, and the folder that its files are saved in.

use std::path::{Path, PathBuf};

use eframe::egui::{Label, Ui};

use crate::app::intake::{Intake, Picking};
use crate::app::model::Task;
use crate::app::theme::{CONTROL_HEIGHT, GAP, palette};
use crate::app::{Shared, icons, widgets};
use crate::error::Result;
use crate::files;
use crate::jobs::{Event, Job, Progress, Reporter, Wake, Worker};
use crate::study::sitting::Sitting;
use crate::study::{Study, writing};

/// The latest, when a whole folder of results has been merged.
const MESSAGES_SHOWN: usize = 12;

#[derive(Clone, Debug)]
pub enum Place {
    Study(PathBuf),
    Pack(PathBuf),
    /// A file of ratings.
    Table(PathBuf),
}

impl Place {
    pub fn path(&self) -> &Path {
        let (Self::Study(path) | Self::Pack(path) | Self::Table(path)) = self;
        path
    }
}

pub enum Outcome {
    Told(Result<String, String>),
    Show(Place),
    Created(PathBuf),
    /// Pictures or captions for the form.
    Data(PathBuf),
    Rate(Box<Sitting>),
    Train(&'static str, PathBuf),
}

impl Outcome {
    pub fn done(message: String) -> Self {
        Self::Told(Ok(message))
    }
}

struct Errand {
    job: Job<Vec<Outcome>>,
    progress: Option<Progress>,
}

pub struct Errands {
    worker: Worker<()>,
    running: Vec<Errand>,
    /// What the models are doing, each with its study's folder.
    tasks: Vec<(PathBuf, Task<()>)>,
    pub messages: Vec<Result<String, String>>,
    outbox: String,
    picking: Picking,
}

impl Errands {
    pub fn new(wake: &Wake) -> Self {
        Self {
            worker: Worker::spawn("rating errands", (), wake.clone()),
            running: Vec::new(),
            tasks: Vec::new(),
            messages: Vec::new(),
            outbox: dirs::download_dir().or_else(dirs::home_dir).unwrap_or_default().display().to_string(),
            picking: Picking::default(),
        }
    }

    pub fn start(&mut self, work: impl FnOnce(&Reporter) -> Result<Vec<Outcome>> + Send + 'static) {
        self.messages.clear();
        self.running.push(Errand { job: self.worker.submit(|(), reporter| work(reporter)), progress: None });
    }

    /// Has `write` make a file in the outbox, under a name that no other file has.
    pub fn save(&mut self, name: String, write: impl FnOnce(&Path, &Reporter) -> Result<()> + Send + 'static) {
        let folder = files::typed_path(&self.outbox).unwrap_or_default();
        self.start(move |reporter| {
            let out = files::free_name(&folder, &name);
            write(&out, reporter).map(|()| vec![Outcome::done(format!("Saved {}", out.display()))])
        });
    }

    pub fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn write_captions(&mut self, folder: &Path, shared: &Shared) {
        let own = folder.to_owned();
        let task =
            shared.model.submit(move |engine, reporter| writing::write(&mut Study::open(&own)?, engine, reporter));
        self.tasks.push((folder.to_owned(), task));
    }

    pub fn score_captions(&mut self, folder: &Path, shared: &Shared) {
        let (first, second) = (folder.to_owned(), folder.to_owned());
        let tasks = [
            shared.model.score(move |scorer, reporter| writing::score(&mut Study::open(&first)?, scorer, reporter)),
            shared.model.submit(move |engine, reporter| writing::rank(&mut Study::open(&second)?, engine, reporter)),
        ];
        self.tasks.extend(tasks.map(|task| (folder.to_owned(), task)));
    }

    /// Cancels the models' work on a study.
    pub fn forget(&mut self, folder: &Path) {
        self.tasks.retain(|(own, _)| own != folder);
    }

    /// Shows the models' work on a study, and returns whether there is any.
    pub fn show_task(&mut self, ui: &mut Ui, folder: &Path) -> bool {
        let Some((_, task)) = self.tasks.iter().find(|(own, _)| own == folder) else { return false };
        if widgets::waiting(ui, task.progress.as_ref(), "Cancel the models' work") {
            self.forget(folder);
        }
        true
    }

    pub fn poll(&mut self, shared: &mut Shared) -> Vec<Outcome> {
        if let Some(((), folder)) = self.picking.poll(&mut shared.notices) {
            self.outbox = folder.display().to_string();
        }

        let (mut outcomes, failure) = (Vec::new(), |error: crate::error::Error| Outcome::Told(Err(error.to_string())));
        self.tasks.retain_mut(|(_, task)| {
            let ended = shared.model.poll(task, &mut shared.notices);
            ended.map(|ended| outcomes.extend(ended.err().map(failure))).is_none()
        });
        self.running.retain_mut(|Errand { job, progress }| {
            let ended = job.poll(|event| match event {
                Event::Progress(latest) => *progress = Some(latest),
                Event::Notice(text) => outcomes.push(Outcome::done(widgets::sentence(&text))),
                _ => {}
            });
            ended.map(|ended| outcomes.extend(ended.unwrap_or_else(|error| vec![failure(error)]))).is_none()
        });
        outcomes
    }

    /// What is under way, and what came of the last thing asked for.
    pub fn show(&mut self, ui: &mut Ui) {
        let slow = self.running.first().and_then(|errand| errand.progress.as_ref());
        if slow.is_some() && widgets::waiting(ui, slow, "Cancel") {
            self.running.remove(0);
        }
        let (done, failed): (Vec<_>, Vec<_>) = self.messages.iter().partition(|message| message.is_ok());
        for message in failed.into_iter().chain(done).take(MESSAGES_SHOWN) {
            match message {
                Err(cause) => widgets::problem(ui, cause, |_| {}),
                Ok(text) => {
                    ui.horizontal_top(|ui| {
                        ui.label(widgets::icon(icons::INFO).color(palette(ui).accent_ink));
                        ui.add(Label::new(text).wrap().selectable(true));
                    });
                }
            }
        }
        if let more @ 1.. = self.messages.len().saturating_sub(MESSAGES_SHOWN) {
            widgets::advice(ui, format!("And {more} more."));
        }
    }

    pub fn show_outbox(&mut self, ui: &mut Ui, intake: &Intake) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            ui.label("Save in").on_hover_text("No file is overwritten: a name that is taken gets a number.");
            widgets::from_right(ui, |ui| {
                if widgets::action(ui, icons::FOLDER, "Choose…", "The folder for the files that are saved here.") {
                    self.picking.start((), intake.pick_folder("Choose where to save"));
                }
                widgets::field(ui, &mut self.outbox, "Folder to save in", "A folder", None, ui.available_width() - GAP);
            });
        });
    }
}

impl Drop for Errands {
    /// Results that were saved just before the window closed must still reach their file.
    fn drop(&mut self) {
        self.running.clear();
        self.worker.stop();
    }
}
