//! The Train workspace: a list of runs, and beside it either one of them or the form for a new one.

mod curves;
mod form;
mod list;
mod measures;
mod page;
mod plots;
mod samples;
#[cfg(test)]
mod tests;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{CentralPanel, Frame, Panel, Ui};

use super::Shared;
use super::commands::Command;
use super::confirm;
use super::intake::Intake;
use super::theme::{self, GAP, HALF, palette};
use crate::engine::AdapterChoice;
use crate::error::Result;
use crate::jobs::{Job, Wake, Worker};
use crate::train::recipe::PRESETS;
use crate::train::runs::{Run, Runs, State, Stop};
use crate::train::{Recipe, Subject};
use form::Form;
use page::Page;
use watch::{View, Watch};

const LIST_WIDTH: f32 = 248.0;

/// Sees to it that the queue is worked through. Tests do that on a thread instead of in a process.
pub type Starter = Arc<dyn Fn(&Runs) -> Result<()> + Send + Sync>;

/// What the user asks of a run.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Stop(Stop),
    Resume,
    Use,
    CopyRecipe,
    Delete,
}

pub struct Train {
    watch: Watch,
    form: Form,
    page: Page,
    /// Without one, the form is shown.
    selected: Option<Run>,
    /// Laid over the selected one in its plots.
    compared: Vec<Run>,
    confirming: Option<(Run, Action)>,
    /// Changes the runs on the disk. Each job gives the runs that it made.
    worker: Worker<Runs>,
    errands: Vec<Job<Vec<Run>>>,
    starter: Starter,
}

impl Train {
    pub fn new(data_folder: &Path, starter: Starter, wake: &Wake) -> Self {
        let runs = Runs::in_data_folder(data_folder);
        let mut train = Self {
            watch: Watch::new(runs.clone(), wake),
            form: Form::new(data_folder, wake),
            page: Page::new(wake),
            selected: None,
            compared: Vec::new(),
            confirming: None,
            worker: Worker::spawn("runs", runs, wake.clone()),
            errands: Vec::new(),
            starter,
        };
        // A restart of the machine leaves the queue with nobody to work through it.
        train.errand(|_| Ok(Vec::new()));
        train
    }

    fn errand(&mut self, change: impl FnOnce(&Runs) -> Result<Vec<Run>> + Send + 'static) {
        let starter = Arc::clone(&self.starter);
        self.errands.push(self.worker.submit(move |runs, _| {
            let made = change(runs)?;
            runs.next_queued().map_or(Ok(()), |_| starter(runs)).map(|()| made)
        }));
    }

    /// The run that is being trained, for the status bar.
    pub fn activity(&self) -> Option<String> {
        let view = self.watch.views().iter().find(|view| view.status.state == State::Running)?;
        Some(format!("Training {}: {}", view.run.name(), view.summary()))
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        self.watch.poll(&mut shared.notices);
        self.form.poll(shared);
        let mut made = Vec::new();
        self.errands.retain(|job| {
            let Some(outcome) = job.poll(drop) else { return true };
            outcome.map_or_else(|error| shared.notices.warn(error), |runs| made.extend(runs));
            false
        });
        if let Some(first) = made.first() {
            self.selected = Some(first.clone());
            self.compared = if made.len() > 1 { made } else { Vec::new() };
        }
    }

    /// Takes a data set or a recipe that was dropped on the window.
    pub fn receive(&mut self, dropped: Vec<PathBuf>) {
        if let Some(path) = dropped.into_iter().next() {
            self.selected = None;
            self.form.open(path);
        }
    }

    /// Shows the form with this preset and data.
    pub fn propose(&mut self, preset: &str, data: PathBuf) {
        self.selected = None;
        PRESETS.iter().filter(|own| own.name == preset).for_each(|preset| self.form.choose(preset));
        self.form.open(data);
    }

    /// The runs that have weights, each with its recipe.
    pub fn trained(&self) -> impl Iterator<Item = (&Run, &Recipe)> {
        self.watch.views().iter().filter(|view| view.has_weights).filter_map(|it| Some((&it.run, it.recipe.as_ref()?)))
    }

    pub fn carry_out(&mut self, command: Command) {
        match command {
            Command::NewRun => self.selected = None,
            Command::PauseAllRuns => self.errand(|runs| runs.pause_all().map(|()| Vec::new())),
            Command::StartRun | Command::QueueSweep if self.selected.is_none() => {
                if let Some((name, recipe)) = self.form.order() {
                    self.errand(move |runs| runs.enqueue(&name, &recipe, command == Command::QueueSweep));
                }
            }
            _ => {}
        }
    }

    /// The folders of the runs that have an adapter for the quick writer, or one of the papers' systems.
    pub fn adapters(&self) -> Vec<PathBuf> {
        let quick =
            self.trained().filter(|(_, recipe)| recipe.model.kind.writes() && recipe.model.kind != Subject::Larger);
        quick.map(|(run, _)| run.folder.clone()).collect()
    }

    fn act(&mut self, view: &View, action: Action, shared: &mut Shared) {
        let (run, adapter) = (view.run.clone(), AdapterChoice::Folder(view.run.folder.clone()));
        let in_use = shared.model.choice().clone();
        match (action, &view.recipe) {
            (Action::Stop(stop), _) => self.errand(move |_| run.stop(stop).map(|()| Vec::new())),
            (Action::Resume, _) => self.errand(move |_| run.enqueue().map(|()| Vec::new())),
            (Action::Delete, _) => {
                let mut without = in_use.clone();
                for kind in Subject::ALL {
                    let is_stock = kind.writer().is_none_or(|it| in_use.weights(it).model() == it.default_model());
                    let weights = kind.weights_in(&mut without);
                    if *weights == adapter {
                        *weights = if is_stock { AdapterChoice::BuiltIn } else { AdapterChoice::None };
                    }
                }
                if without != in_use {
                    shared.choose_model(without);
                }
                self.selected = None;
                self.errand(move |_| run.remove().map(|()| Vec::new()));
            }
            (Action::Use, Some(recipe)) => {
                shared.choose_model(recipe.put_into(in_use, adapter.clone()));
                // Weights are of no use without their model, even one that a flag chose for this window alone.
                shared.settings.model = recipe.put_into(shared.settings.model.clone(), adapter);
                let writer = recipe.model.kind.writer();
                shared.settings.writer = writer.or(shared.settings.writer);
                // The book's lines would crowd out the style that was just taught.
                let closes_book = writer.is_some() && std::mem::take(&mut shared.settings.book);
                let (news, place) = match recipe.model.kind {
                    Subject::Quick | Subject::Larger | Subject::ClipCap | Subject::Blip | Subject::Mtmsg => {
                        ("Create now writes", Command::ShowCreate)
                    }
                    Subject::Ranker => ("Create now ranks", Command::ShowCreate),
                    Subject::Judge | Subject::Benign | Subject::Fluency => ("Create now scores", Command::ShowCreate),
                    Subject::Emotion => ("Data now counts emotions", Command::ShowData),
                };
                let aside = if closes_book { ", without the joke book" } else { "" };
                shared.notices.confirm(&format!("{news} with {}{aside}", run.name()), None);
                shared.commands.push(place);
            }
            (Action::CopyRecipe, Some(recipe)) => {
                self.selected = None;
                self.form.adopt(run.name(), recipe.clone());
            }
            (Action::Use | Action::CopyRecipe, None) => {}
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        let (colours, views) = (palette(ui), Arc::clone(self.watch.views()));
        let view_of = |run: &Run| views.iter().find(|view| view.run == *run);
        let frame = Frame::new().fill(colours.panel).inner_margin(theme::margin(GAP + HALF, GAP + HALF));
        Panel::left("runs").resizable(false).exact_size(LIST_WIDTH).frame(frame).show(ui, |ui| {
            list::show(ui, &views, &mut self.selected, &mut self.compared, &mut shared.commands);
        });

        CentralPanel::no_frame().frame(Frame::new().fill(colours.canvas)).show(ui, |ui| {
            let Some(view) = self.selected.as_ref().and_then(view_of) else {
                return self.form.show(ui, shared, intake);
            };
            let others = self.compared.iter().filter(|run| **run != view.run).filter_map(view_of);
            let shown: Vec<&View> = std::iter::once(view).chain(others).collect();
            match self.page.show(ui, &shown) {
                Some(action @ (Action::Delete | Action::Stop(Stop::Cancel))) => {
                    self.confirming = Some((view.run.clone(), action));
                }
                Some(action) => self.act(view, action, shared),
                None => {}
            }
        });

        if let Some((run, action)) = self.confirming.take()
            && let Some(view) = view_of(&run)
        {
            let (verb, consequence) = if action == Action::Delete {
                ("Delete", "Its adapter, curves and checkpoint are removed from the disk.")
            } else {
                ("Cancel", "It cannot be resumed afterwards. Its curves and its adapter so far are kept.")
            };
            match confirm::ask(ui.ctx(), verb, "run", &run.name(), consequence) {
                Some(true) => self.act(view, action, shared),
                Some(false) => {}
                None => self.confirming = Some((run, action)),
            }
        }
    }
}

impl Drop for Train {
    /// A run that was started just before the window closed must still reach the queue.
    fn drop(&mut self) {
        self.worker.stop();
    }
}
