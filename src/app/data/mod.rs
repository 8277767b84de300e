//! The Data workspace: a data set's pictures, its figures beside another's, and its curation.

mod browse;
mod charts;
mod curation;
mod figures;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{CentralPanel, Frame, Label, Panel, Ui, vec2};

use super::chooser::{Chooser, discard};
use super::commands::Command;
use super::effort::Effort;
use super::intake::{Intake, Picking};
use super::notices::Notices;
use super::theme::{self, CONTROL_HEIGHT, GAP, WIDE, palette};
use super::thumbnails::Thumbnails;
use super::{Shared, widgets};
use crate::dataset::{DataSet, Purpose};
use crate::files;
use crate::jobs::{Wake, Worker};
use crate::profile::{Among, DEFAULT_SAMPLE, Profile, Sampling};
use browse::Browser;
use curation::Curation;

const VIEWS_WIDTH: f32 = 300.0;
const THUMBNAIL_SIDE: u32 = 256;

#[derive(Clone, Copy, PartialEq)]
enum View {
    Figures,
    Browse,
    Curate,
}

struct Side {
    chooser: Chooser,
    picking: Picking,
    /// What `profile` is of.
    set: Option<Arc<DataSet>>,
    profile: Effort<Profile>,
}

impl Side {
    fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            chooser: Chooser::new(data_folder, wake),
            picking: Picking::default(),
            set: None,
            profile: Effort::Unasked,
        }
    }

    /// Returns whether it has another set now.
    fn poll(&mut self, shared: &mut Shared) -> bool {
        if let Some(((), path)) = self.picking.poll(&mut shared.notices) {
            self.chooser.open(path);
        }
        self.chooser.poll(Purpose::Writing, &shared.store);
        self.profile.poll();
        let set = self.chooser.captions().map(|(set, _)| set);
        let has_changed = set.map(Arc::as_ptr) != self.set.as_ref().map(Arc::as_ptr);
        if has_changed {
            discard(std::mem::replace(&mut self.set, set.cloned()));
            self.profile = Effort::Unasked;
        }
        has_changed
    }
}

/// A table's own name seldom tells which set it is.
fn name(set: &DataSet) -> String {
    let folder = files::name(set.folder());
    if set.folder() == set.path { folder } else { format!("{folder}/{}", files::name(&set.path)) }
}

pub struct Data {
    data_folder: PathBuf,
    wake: Wake,
    generation: Option<u64>,
    view: View,
    /// One or two. The first is browsed and curated.
    sides: Vec<Side>,
    sampling: Sampling,
    browser: Browser,
    curation: Curation,
    thumbnails: Thumbnails,
}

impl Data {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            data_folder: data_folder.to_owned(),
            wake: wake.clone(),
            generation: None,
            view: View::Figures,
            sides: vec![Side::new(data_folder, wake)],
            sampling: Sampling { captions: DEFAULT_SAMPLE, among: Among::All, seed: 0 },
            browser: Browser::new(wake),
            curation: Curation::new(wake),
            thumbnails: Thumbnails::new(THUMBNAIL_SIDE, wake),
        }
    }

    /// What is dropped goes to a side that has no set, or else replaces the first.
    pub fn receive(&mut self, dropped: Vec<PathBuf>, notices: &mut Notices) {
        if let Some(path) = dropped.into_iter().next() {
            let place = self.sides.iter().position(|side| side.set.is_none()).unwrap_or(0);
            if self.curation.is_working() && place == 0 {
                return notices.warn("this set is being curated. Wait for that or cancel it, and then drop the other");
            }
            self.sides[place].chooser.open(path);
        }
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        // Figures from other heads than those now in use would pass for theirs.
        let generation = shared.model.generation();
        if self.generation.replace(generation) != Some(generation) {
            self.sides.iter_mut().for_each(|side| side.profile = Effort::Unasked);
            self.curation.forget_review();
        }
        for (place, side) in self.sides.iter_mut().enumerate() {
            if side.poll(shared) && place == 0 {
                self.browser.open(side.set.clone());
                self.curation.open(side.set.as_deref(), &self.data_folder);
            }
        }
        self.browser.poll();
        self.curation.poll(shared);
    }

    /// On a thread and networks of its own, so that Create's scores do not wait for a whole set.
    pub fn carry_out(&mut self, command: Command, shared: &Shared) {
        let worker = Worker::spawn("data", shared.model.scorer(), self.wake.clone());
        if command == Command::TryFilters {
            self.sides[0].set.iter().for_each(|set| self.curation.start(Arc::clone(set), &worker));
            return;
        }
        for side in &mut self.sides {
            let (Some(set), sampling) = (side.set.clone(), self.sampling) else { continue };
            side.profile = worker.submit(move |scorer, reporter| Profile::of(&set, sampling, scorer, reporter)).into();
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        let (colours, set) = (palette(ui), self.sides[0].set.clone());
        if let Some((set, stats)) = self.sides[0].chooser.captions() {
            let frame = Frame::new().fill(colours.panel).inner_margin(theme::margin(WIDE, GAP));
            Panel::top("data views").resizable(false).frame(frame).show(ui, |ui| {
                widgets::row(ui, CONTROL_HEIGHT, |ui| {
                    let views = [
                        (View::Figures, "Figures", "Sizes, emotions, grammar and meanings, of one set or two."),
                        (View::Browse, "Browse", "Its pictures and their captions."),
                        (View::Curate, "Curate", "Filter it into a new set."),
                    ];
                    widgets::segmented(ui, &mut self.view, &views, vec2(VIEWS_WIDTH, CONTROL_HEIGHT));
                    widgets::from_right(ui, |ui| {
                        ui.label(widgets::hint(ui, stats.usable.to_string()));
                        ui.add(Label::new(widgets::bold(name(set), theme::BODY_TEXT)).truncate());
                    });
                });
            });
        }
        CentralPanel::no_frame().frame(Frame::new().fill(colours.canvas)).show(ui, |ui| match (self.view, set) {
            (View::Browse, Some(set)) => self.browser.show(ui, &set, &mut self.thumbnails),
            (View::Curate, Some(_)) => {
                if let Some(folder) = self.curation.show(ui, &mut self.thumbnails, shared, intake) {
                    self.compare_with(Some(folder));
                }
            }
            _ => widgets::page(ui, "figures", |ui| self.figures(ui, shared, intake)),
        });
    }

    fn compare_with(&mut self, path: Option<PathBuf>) {
        discard(self.sides.split_off(1));
        self.sides.push(Side::new(&self.data_folder, &self.wake));
        path.into_iter().for_each(|path| self.sides[1].chooser.open(path));
        self.view = View::Figures;
    }
}
