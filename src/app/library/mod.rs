//! The Library workspace: every past caption, and the downloaded models.

mod captions;
mod models;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use eframe::egui::{CentralPanel, Frame, Panel, Ui, vec2};

use super::commands::Command;
use super::create::Create;
use super::intake::{Intake, Picking};
use super::theme::{self, CONTROL_HEIGHT, GAP, WIDE, palette};
use super::{Shared, widgets};
use crate::jobs::{Job, Wake};
use captions::Captions;
use models::Models;

const PAGES: [(Page, &str, &str); 3] = [
    (Page::Captions, "Captions", "Every caption of every picture."),
    (Page::Favourites, "Favourites", "Those with a star."),
    (Page::Models, "Models", "What is downloaded, and its size."),
];

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Captions,
    Favourites,
    Models,
}

pub struct Archive {
    data_folder: PathBuf,
    page: Page,
    captions: Captions,
    models: Models,
    picking: Picking,
    backing_up: Option<Job<PathBuf>>,
}

impl Archive {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        let (captions, models) = (Captions::new(wake), Models::new(wake));
        Self {
            data_folder: data_folder.to_owned(),
            page: Page::Captions,
            captions,
            models,
            picking: Picking::default(),
            backing_up: None,
        }
    }

    /// Other workspaces have changed things meanwhile.
    pub fn refresh(&mut self, shared: &Shared) {
        self.captions.refresh();
        self.models.refresh(shared);
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        if let Some(((), parent)) = self.picking.poll(&mut shared.notices) {
            self.back_up(parent, shared);
        }
        if let Some(outcome) = self.backing_up.as_ref().and_then(|job| job.poll(drop)) {
            self.backing_up = None;
            shared.notices.warn(
                outcome.map_or_else(|error| error.to_string(), |folder| format!("Backed up to {}", folder.display())),
            );
        }
        self.models.poll(shared);
    }

    fn back_up(&mut self, parent: PathBuf, shared: &Shared) {
        let home = self.data_folder.clone();
        self.backing_up = Some(shared.store.read(move |library| library.back_up(&home, &parent)));
    }

    pub fn carry_out(&mut self, command: Command, intake: &Intake) {
        if command == Command::BackUp {
            self.picking.start((), intake.pick_folder("Choose where to put the backup"));
        } else {
            self.page = if self.page == Page::Models { Page::Captions } else { self.page };
            self.captions.wants_focus = true;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, create: &mut Create, shared: &mut Shared, intake: &mut Intake) {
        let bar = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, GAP));
        Panel::top("library bar").resizable(false).frame(bar).show(ui, |ui| {
            widgets::row(ui, CONTROL_HEIGHT, |ui| {
                widgets::segmented(ui, &mut self.page, &PAGES, vec2(304.0, CONTROL_HEIGHT));
                widgets::from_right(ui, |ui| {
                    let button = |ui: &mut Ui| widgets::button(ui, Command::BackUp, CONTROL_HEIGHT);
                    shared
                        .commands
                        .extend(ui.add_enabled(self.backing_up.is_none(), button).clicked().then_some(Command::BackUp));
                    if self.page != Page::Models {
                        self.captions.search_field(ui);
                    }
                });
            });
        });
        CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).canvas)).show(ui, |ui| match self.page {
            Page::Models => widgets::page(ui, "models", |ui| self.models.show(ui, shared)),
            page => self.captions.show(ui, page == Page::Favourites, create, shared, intake),
        });
    }
}
