//! One batch: its progress and buttons, above the grid.

use std::collections::BTreeMap;

use eframe::egui::{Frame, Label, Panel, Ui};

use super::export::ExportDialog;
use super::grid::Grid;
use super::{Clerk, Runner};
use crate::app::commands::Command;
use crate::app::intake::Intake;
use crate::app::notices::Notices;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, WIDE, palette};
use crate::app::{Shared, confirm, icons, widgets};
use crate::batch::{Batch, Item, Outcome, Tally};
use crate::files;
use crate::jobs::Wake;

pub struct Page {
    pub batch: Batch,
    pub grid: Grid,
    export: Option<ExportDialog>,
    is_doomed: bool,
}

impl Page {
    pub fn new(batch: Batch, items: Vec<Item>, wake: &Wake) -> Self {
        Self { batch, grid: Grid::new(items, wake), export: None, is_doomed: false }
    }

    pub fn take(&mut self, outcomes: Vec<Outcome>) {
        let mut fresh: BTreeMap<_, _> = outcomes.into_iter().map(|outcome| (outcome.image.clone(), outcome)).collect();
        self.grid.items.iter_mut().for_each(|item| item.outcome = fresh.remove(&item.name).or(item.outcome.take()));
        for (name, outcome) in fresh.into_iter().filter(|(_, outcome)| outcome.error.is_none()) {
            let path = self.batch.plan.pictures.join(files::name(name.as_ref()));
            self.grid.items.push(Item { name, path, outcome: Some(outcome), review: Default::default() });
        }
    }

    pub fn poll(&mut self, notices: &mut Notices) {
        self.export.iter_mut().for_each(|dialog| dialog.poll(notices));
    }

    pub fn carry_out(&mut self, command: Command, clerk: &mut Clerk) {
        self.grid.finish_editing(&self.batch, clerk);
        match command {
            Command::ExportBatch => self.export = Some(ExportDialog::default()),
            _ => self.grid.carry_out(command, &self.batch, clerk),
        }
    }

    /// Returns whether the user wants the batch deleted.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        runner: Option<&Runner>,
        clerk: &mut Clerk,
        shared: &mut Shared,
        intake: &Intake,
    ) -> bool {
        let (tally, bar) =
            (Tally::of(&self.grid.items), Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, GAP)));
        Panel::top("batch bar").resizable(false).frame(bar).show(ui, |ui| {
            widgets::row(ui, CONTROL_HEIGHT, |ui| {
                widgets::from_right(ui, |ui| self.buttons(ui, tally, runner.is_some(), &mut shared.commands))
            });
            self.batch.plan.disclosure().into_iter().for_each(|disclosure| widgets::advice(ui, disclosure));
            match runner.map(Runner::progress) {
                Some(Some(download)) => {
                    shared.commands.extend(widgets::waiting(ui, Some(download), "Cancel").then_some(Command::RunBatch))
                }
                _ if tally.captioned < tally.pictures => {
                    widgets::progress_bar(ui, tally.captioned as f32 / tally.pictures as f32)
                }
                _ => {}
            }
        });
        Panel::bottom("batch keys")
            .resizable(false)
            .frame(bar)
            .show(ui, |ui| self.grid.footer(ui, &self.batch, clerk, &mut shared.commands));
        self.grid.show(ui, &mut shared.commands);
        self.export.take_if(|dialog| !dialog.show(ui.ctx(), &self.batch, clerk, shared, intake));

        let consequence = "Its captions and your review are lost. The pictures and whatever you exported stay.";
        let answer = self
            .is_doomed
            .then(|| confirm::ask(ui.ctx(), "Delete", "batch", &self.batch.name(), consequence))
            .flatten();
        self.is_doomed &= answer.is_none();
        answer == Some(true)
    }

    fn buttons(&mut self, ui: &mut Ui, tally: Tally, is_running: bool, commands: &mut Vec<Command>) {
        let delete = |ui: &mut Ui| widgets::icon_button(ui, icons::TRASH, "Delete this batch…", CONTROL_HEIGHT, None);
        self.is_doomed |= ui.add_enabled(!is_running, delete).on_hover_text("Delete this batch…").clicked();
        let export = |ui: &mut Ui| widgets::button(ui, Command::ExportBatch, CONTROL_HEIGHT);
        commands.extend(ui.add_enabled(tally.captioned > 0, export).clicked().then_some(Command::ExportBatch));
        let (glyph, label) = match tally.pictures - tally.captioned {
            _ if is_running => (icons::PAUSE, "Pause"),
            0 => ("", ""),
            left if left == tally.failed => (icons::PLAY, "Try the failed again"),
            _ => (icons::PLAY, "Resume"),
        };
        if !label.is_empty() && widgets::action(ui, glyph, label, &Command::RunBatch.tooltip(ui.ctx())) {
            commands.push(Command::RunBatch);
        }
        widgets::from_left(ui, |ui| {
            ui.add(Label::new(widgets::bold(tally.to_string(), theme::BODY_TEXT)).truncate())
                .on_hover_text(self.batch.plan.pictures.display().to_string())
        });
    }
}
