//! The Batch workspace: caption a folder, review it from the keyboard, and export.

mod export;
mod grid;
mod page;
mod runner;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use eframe::egui::{CentralPanel, Frame, Label, Panel, ScrollArea, Ui};

use super::commands::Command;
use super::create::Composer;
use super::effort::Effort;
use super::intake::{Intake, Picking};
use super::theme::{self, CONTROL_HEIGHT, GAP, WIDE, palette};
use super::{Shared, icons, widgets};
use crate::batch::{self, Batch, Item, Plan};
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use page::Page;
use runner::Runner;

const LIST_WIDTH: f32 = 184.0;
const FORM_WIDTH: f32 = 520.0;

/// Reads and writes batches' files in order, so that a reading sees every verdict before it.
struct Clerk {
    worker: Worker<()>,
    writes: Vec<Job<()>>,
}

impl Drop for Clerk {
    fn drop(&mut self) {
        self.worker.stop();
    }
}

pub struct Batches {
    shelf: PathBuf,
    wake: Wake,
    runner: Option<Runner>,
    page: Option<Page>,
    clerk: Clerk,
    listing: Effort<Vec<PathBuf>>,
    listed: Vec<PathBuf>,
    /// With whether to start it once it is open.
    opening: Effort<(Batch, Vec<Item>, bool)>,
    folder: String,
    composer: Composer,
    picking: Picking,
}

impl Batches {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            shelf: batch::shelf(data_folder),
            wake: wake.clone(),
            runner: None,
            page: None,
            clerk: Clerk { worker: Worker::spawn("batches", (), wake.clone()), writes: Vec::new() },
            listing: Effort::Unasked,
            listed: Vec::new(),
            opening: Effort::Unasked,
            folder: String::new(),
            composer: Composer::default(),
            picking: Picking::default(),
        }
    }

    pub fn refresh(&mut self) {
        let shelf = self.shelf.clone();
        self.listing = self.clerk.worker.submit(move |(), _| Ok(batch::list(&shelf))).into();
    }

    /// For the status bar.
    pub fn activity(&self) -> Option<String> {
        self.runner.as_ref().map(Runner::activity)
    }

    /// Where a running batch sends its pictures.
    pub fn disclosure(&self) -> Option<String> {
        self.runner.as_ref()?.batch.plan.disclosure()
    }

    /// A picture stands for its folder.
    pub fn propose(&mut self, path: &Path) {
        self.close_page();
        self.folder = crate::picture::folder_for(path).display().to_string();
    }

    fn close_page(&mut self) {
        self.finish_editing();
        (self.page, self.opening) = (None, Effort::Unasked);
    }

    fn open(&mut self, starts: bool, find: impl FnOnce() -> crate::error::Result<Batch> + Send + 'static) {
        let open = move |(): &mut (), _: &_| find().and_then(|batch| Ok((batch.clone(), batch.items()?, starts)));
        self.opening = self.clerk.worker.submit(open).into();
        self.refresh();
    }

    fn create(&mut self, shared: &Shared) {
        let Some(pictures) = files::typed_path(&self.folder).filter(|_| !self.opening.is_working()) else { return };
        let (shelf, choice, request) =
            (self.shelf.clone(), shared.model.choice().clone(), shared.settings.request(shared.writer()));
        self.open(true, move || {
            let plan = Plan::new(&pictures, &choice, request)?;
            Batch::join(&files::new_folder(&shelf, &files::name(&plan.pictures))?, &plan)
        });
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        self.picking.poll(&mut shared.notices).into_iter().for_each(|((), folder)| self.propose(&folder));
        self.clerk
            .writes
            .retain(|job| job.poll(drop).map(|outcome| outcome.map_err(|error| shared.notices.warn(error))).is_none());
        self.listing.poll();
        self.listing.take().into_iter().for_each(|listed| self.listed = listed);
        self.opening.poll();
        if let Some((batch, items, starts)) = self.opening.take() {
            if starts {
                self.runner = Some(Runner::new(batch.clone(), shared));
            }
            self.page = Some(Page::new(batch, items, &self.wake));
        }
        // Not while a page is being read, or it could miss a picture that finishes meanwhile.
        if let Some(runner) = self.runner.as_mut().filter(|_| !self.opening.is_working()) {
            let page = self.page.as_mut().filter(|page| page.batch.folder == runner.batch.folder);
            match runner.poll(shared) {
                None => {}
                Some(Ok(outcomes)) => {
                    if let Some(page) = page {
                        page.take(outcomes);
                    }
                    if let Some(Runner { batch, .. }) = self.runner.take_if(|runner| runner.is_finished()) {
                        shared.notices.confirm(&format!("The batch {} is finished", batch.name()), None);
                    }
                }
                Some(Err(error)) => {
                    shared.notices.warn(format!("The batch {} is paused: {error}", runner.batch.name()));
                    self.runner = None;
                }
            }
        }
        self.page.iter_mut().for_each(|page| page.poll(&mut shared.notices));
    }

    pub fn carry_out(&mut self, command: Command, shared: &Shared) {
        match (command, &mut self.page) {
            (Command::NewBatch, _) => self.close_page(),
            (Command::RunBatch, None) => self.create(shared),
            // One runs at a time, since they would only share the model.
            (Command::RunBatch, Some(page)) => {
                let was_running = self.runner.take().is_some_and(|runner| runner.batch.folder == page.batch.folder);
                self.runner = (!was_running).then(|| Runner::new(page.batch.clone(), shared));
            }
            (_, Some(page)) => page.carry_out(command, &mut self.clerk),
            (_, None) => {}
        }
    }

    pub fn finish_editing(&mut self) {
        self.page.iter_mut().for_each(|page| page.grid.finish_editing(&page.batch, &mut self.clerk));
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        let side = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(GAP, GAP));
        Panel::left("batches").resizable(false).exact_size(LIST_WIDTH).frame(side).show(ui, |ui| self.list(ui, shared));
        CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).canvas)).show(ui, |ui| {
            let Some(page) = &mut self.page else {
                return widgets::page(ui, "new batch", |ui| self.form(ui, shared, intake));
            };
            let runner = self.runner.as_ref().filter(|runner| runner.batch.folder == page.batch.folder);
            if page.show(ui, runner, &mut self.clerk, shared, intake) {
                let batch = page.batch.clone();
                self.clerk.writes.push(self.clerk.worker.submit(move |(), _| batch.remove()));
                self.page = None;
                self.refresh();
            }
        });
    }

    fn list(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let new = |ui: &mut Ui| widgets::button(ui, Command::NewBatch, CONTROL_HEIGHT);
        shared
            .commands
            .extend(ui.add_sized([ui.available_width(), CONTROL_HEIGHT], new).clicked().then_some(Command::NewBatch));
        let mut wanted = None;
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if self.listed.is_empty() {
                widgets::advice(ui, "None yet. Your batches are kept here, to go on with or to export again.");
            }
            for folder in &self.listed {
                let (name, is_open) =
                    (files::name(folder), self.page.as_ref().is_some_and(|page| page.batch.folder == *folder));
                let is_running = self.runner.as_ref().is_some_and(|runner| runner.batch.folder == *folder);
                let card = |ui: &mut Ui| {
                    ui.set_width(ui.available_width());
                    ui.add(Label::new(widgets::bold(&name, theme::BODY_TEXT)).truncate());
                    if is_running {
                        ui.label(widgets::hint(ui, "Running"));
                    }
                };
                wanted = wanted
                    .take()
                    .or(widgets::list_card(ui, &format!("Batch: {name}"), is_open, card).then(|| folder.clone()));
            }
        });
        if let Some(folder) = wanted {
            self.close_page();
            self.open(false, move || Batch::open(&folder));
        }
    }

    fn form(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| ui.heading("Caption a folder"));
        widgets::section_of_width(ui, FORM_WIDTH, |ui| {
            widgets::row(ui, CONTROL_HEIGHT, |ui| {
                if widgets::action(ui, icons::FOLDER, "Folder…", "The pictures directly in it are captioned.") {
                    self.picking.start((), intake.pick_folder("Choose a folder of pictures"));
                }
                widgets::field(
                    ui,
                    &mut self.folder,
                    "Pictures' folder",
                    "Or drop one here, or type its path",
                    None,
                    ui.available_width(),
                );
            });
            ui.add_space(GAP);
            self.composer.options(ui, shared);
            ui.add_space(GAP);
            let label = if shared.model.needs_download() { "Download the model and start" } else { "Start" };
            let start = |ui: &mut Ui| widgets::primary_button(ui, Command::RunBatch, label, ui.available_width());
            shared
                .commands
                .extend(ui.add_enabled(!self.folder.trim().is_empty(), start).clicked().then_some(Command::RunBatch));
            widgets::advice(
                ui,
                "Each result is saved at once, so you can pause, or close the window, and go on later. The folder is not changed until you export.",
            );
            self.opening.show(ui, "Cancel opening");
        });
        ui.add_space(WIDE);
    }
}
