//! The Explain workspace: where each word came from, by several methods and models, and whether to believe it.
//! Its picture is Create's, and so is its caption until the user gives another.

mod drafts;
mod faithful;
mod inquiries;
mod maps;
mod matrix;
mod pane;
mod side;
mod survey;
#[cfg(test)]
mod tests;
mod what_if;

use std::path::{Path, PathBuf};

use eframe::egui::{CentralPanel, Frame, Label, Panel, ScrollArea, Ui, vec2};

use super::Shared;
use super::commands::Command;
use super::create::Create;
use super::intake::{Intake, Picking};
use super::theme::{self, CONTROL_HEIGHT, GAP, WIDE, palette};
use super::widgets;
use super::words::Tint;
use crate::error::Result;
use crate::explain::record::{self, Record};
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use drafts::Drafts;
use faithful::Faithful;
use inquiries::Inquiries;
use pane::{Inquiry, Pane, Pick};
use survey::Survey;
use what_if::WhatIf;

const SIDE_WIDTH: f32 = 304.0;
const MOST_PANES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum View {
    Maps,
    Matrix,
    WhatIf,
    Faithfulness,
    DataSet,
}

const VIEWS: [(View, &str, &str); 5] = [
    (View::Maps, "Maps", "Where each word came from, in up to four panes."),
    (View::Matrix, "Matrix", "What each token owes to those before it."),
    (View::WhatIf, "What if", "Paint over part of the picture, or steer the captions to a part."),
    (View::Faithfulness, "Faithfulness", "Whether the map points at what matters to the model."),
    (View::DataSet, "Data set", "Faithfulness, and the saliency of each kind of word, over many pictures."),
];

pub struct Explain {
    view: View,
    panes: Vec<Pane>,
    /// The pane that the side panel and the other views are about.
    active: usize,
    /// Of the first two panes.
    difference: Option<Tint>,
    /// Both hold in every pane that has their caption.
    chosen: Option<Pick>,
    pointed: Option<Pick>,
    inquiries: Inquiries,
    drafts: Drafts,
    what_if: WhatIf,
    faithful: Faithful,
    survey: Survey,
    exporter: Worker<()>,
    picking: Picking<Errand>,
    exporting: Option<Job<PathBuf>>,
}

/// What a folder is being picked for.
#[derive(Clone, Copy)]
enum Errand {
    Export,
    Adapter,
    Model,
}

impl Explain {
    pub fn new(wake: &Wake) -> Self {
        Self {
            view: View::Maps,
            panes: vec![Pane::default()],
            active: 0,
            difference: None,
            chosen: None,
            pointed: None,
            inquiries: Inquiries::default(),
            drafts: Drafts::default(),
            what_if: WhatIf::default(),
            faithful: Faithful::default(),
            survey: Survey::new(wake),
            exporter: Worker::spawn("figures", (), wake.clone()),
            picking: Picking::default(),
            exporting: None,
        }
    }

    fn inquiry(&self) -> Option<&Inquiry> {
        self.panes[self.active].inquiry.as_ref()
    }

    /// Takes in finished jobs. Only while it `is_shown` does it start any for the panes.
    pub fn poll(&mut self, create: &Create, is_shown: bool, shared: &mut Shared) {
        self.panes.iter_mut().for_each(|pane| pane.follow(create, shared));
        let shown = self.panes.iter().enumerate().filter(|(place, _)| match self.view {
            View::Maps => is_shown,
            View::DataSet => false,
            _ => is_shown && *place == self.active,
        });
        let wish =
            |(_, pane): (usize, &Pane)| pane.wish(&self.inquiries, self.chosen.as_ref(), self.view == View::Matrix);
        self.inquiries.follow(shown.filter_map(wish).collect(), shared);

        let inquiry = self.panes[self.active].inquiry.as_ref();
        self.drafts.follow(inquiry, shared);
        self.what_if.follow(inquiry, shared);
        self.faithful.follow(inquiry, shared);
        self.survey.poll(shared);

        match self.picking.poll(&mut shared.notices) {
            Some((Errand::Export, folder)) => self.export(folder, create.viewer.path(), shared),
            Some((Errand::Adapter, folder)) => self.panes[self.active].use_adapter(folder),
            Some((Errand::Model, folder)) => self.panes[self.active].use_model(folder),
            None => {}
        }
        if let Some(outcome) = self.exporting.as_ref().and_then(|job| job.poll(drop)) {
            self.exporting = None;
            match outcome {
                Ok(folder) => shared
                    .notices
                    .confirm(&format!("Saved the figure and its values in {}", files::name(&folder)), None),
                Err(error) => shared.notices.warn(error),
            }
        }
    }

    /// Of every pane, once all are ready.
    fn records(&self, path: &Path) -> Option<Vec<Record>> {
        let record = |pane: &Pane| {
            let inquiry = pane.inquiry.as_ref()?;
            let explanation = self.inquiries.of(inquiry).filter(|it| pane.settings.check(&it.depths).is_ok())?;
            let pick = self.chosen.as_ref().filter(|pick| pick.is_in(explanation));
            let other = pick.and_then(|pick| pick.foil.as_ref()).map(|rival| rival.text.clone());
            let provenance = inquiry.subject.provenance(&inquiry.choice, path, other);
            Record::new(explanation, provenance, pane.settings, pane.saliency, &Pick::focus(pick, explanation)).ok()
        };
        self.panes.iter().map(record).collect()
    }

    fn export(&mut self, folder: PathBuf, path: Option<&Path>, shared: &mut Shared) {
        let Some((records, inquiry)) = path.and_then(|path| self.records(path)).zip(self.inquiry()) else {
            return shared.notices.warn("Nothing was saved, since a pane has no map yet");
        };
        let (picture, opacity) = (inquiry.subject.picture.clone(), shared.settings.opacity);
        let save =
            move |(): &mut (), _: &_| -> Result<_> { record::export(&folder, &picture.pixels, &records, opacity) };
        self.exporting = Some(self.exporter.submit(save));
    }

    pub fn carry_out(&mut self, command: Command, intake: &Intake) {
        match command {
            Command::PreviousWord | Command::NextWord => {
                let explanation = self.inquiry().and_then(|inquiry| self.inquiries.of(inquiry));
                self.chosen =
                    explanation.and_then(|it| Pick::step(self.chosen.as_ref(), it, command == Command::NextWord));
            }
            Command::AddPane if self.panes.len() < MOST_PANES => {
                self.panes.push(self.panes[self.active].sibling(&self.panes));
                (self.active, self.view) = (self.panes.len() - 1, View::Maps);
            }
            Command::ExportFigure => {
                self.picking
                    .start(Errand::Export, intake.pick_folder("Choose where to save the figure and its values"));
            }
            Command::Cancel if self.view == View::DataSet => self.survey.cancel(),
            Command::Cancel => {
                let was_busy =
                    [self.inquiries.cancel(), self.drafts.cancel(), self.what_if.cancel(), self.faithful.cancel()];
                self.chosen.take_if(|_| !was_busy.contains(&true));
            }
            _ => {}
        }
    }

    /// `adapters` are the folders of finished runs.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        create: &mut Create,
        adapters: &[PathBuf],
        shared: &mut Shared,
        intake: &mut Intake,
    ) {
        let colours = palette(ui);
        let bar = |x, y| Frame::new().fill(colours.panel).inner_margin(theme::margin(x, y));
        Panel::right("explaining").resizable(false).exact_size(SIDE_WIDTH).frame(bar(0.0, 0.0)).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                bar(WIDE, GAP).show(ui, |ui| self.side(ui, create, adapters, shared, intake));
            });
        });
        Panel::top("views").resizable(false).frame(bar(WIDE, GAP)).show(ui, |ui| self.toolbar(ui, create, shared));
        let pointed = self.pointed.take();
        CentralPanel::no_frame().frame(Frame::new().fill(colours.canvas)).show(ui, |ui| {
            let pane = &self.panes[self.active];
            match (self.view, create.viewer.canvas()) {
                (View::DataSet, _) => self.survey.show(ui, pane, shared, intake),
                (_, None) => create.show_absence(ui, shared, intake),
                (View::Maps, Some(canvas)) => self.maps(ui, canvas, pointed.as_ref(), shared),
                (View::Matrix, Some(canvas)) => self.matrix(ui, canvas, pointed.as_ref(), shared),
                (View::WhatIf, Some(canvas)) => self.what_if.show(ui, canvas, pane, &mut self.drafts, shared),
                (View::Faithfulness, Some(_)) => {
                    let explanation = pane.inquiry.as_ref().and_then(|inquiry| self.inquiries.of(inquiry));
                    self.faithful.show(ui, pane, explanation, self.chosen.as_ref(), shared);
                }
            }
        });
        if self.pointed != pointed {
            ui.ctx().request_repaint();
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, create: &Create, shared: &mut Shared) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::segmented(ui, &mut self.view, &VIEWS, vec2(456.0, CONTROL_HEIGHT));
            widgets::from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                let has_pictures = create.position().is_some_and(|(_, count)| count > 1);
                for (command, enabled) in [
                    (Command::ExportFigure, self.inquiry().is_some()),
                    (Command::AddPane, self.panes.len() < MOST_PANES),
                    (Command::LaterPicture, has_pictures),
                    (Command::EarlierPicture, has_pictures),
                ] {
                    let button = |ui: &mut Ui| widgets::command_icon(ui, command, CONTROL_HEIGHT, None);
                    shared.commands.extend(ui.add_enabled(enabled, button).clicked().then_some(command));
                }
                let name = create.viewer.path().filter(|_| ui.available_width() > 4.0 * WIDE).map(files::name);
                name.into_iter().for_each(|name| _ = ui.add(Label::new(widgets::hint(ui, name)).truncate()));
            });
        });
    }
}
