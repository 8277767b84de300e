//! The Evaluate workspace: systems against a data set's captions, in one table.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use eframe::egui::{CentralPanel, Frame, Ui, vec2};

use super::commands::Command;
use super::intake::{Intake, Picking};
use super::model::Task;
use super::theme::{CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT, palette};
use super::train::Train;
use super::{Shared, contenders, icons, tables, widgets};
use crate::contender::Contender;
use crate::dataset::{Mode, Split};
use crate::error::Result;
use crate::evaluate::{self, DEFAULT_PICTURES, Plan};
use crate::files::typed_path;
use crate::markup::Table;

const BUTTON_WIDTH: f32 = 168.0;
const CHOICE_WIDTH: f32 = 264.0;
const BAD_ROWS_SHOWN: usize = 5;

/// What an open dialog is for.
#[derive(Clone, Copy)]
enum Wanted {
    References,
    Predictions,
}

struct Shown {
    tables: Vec<Table>,
    notes: Vec<String>,
    bad_rows: Vec<String>,
}

pub struct Evaluate {
    /// Its paths are those that are typed.
    plan: Plan,
    references: String,
    meteor_jar: String,
    spice_jar: String,
    more_options: bool,
    picking: Picking<Wanted>,
    task: Option<Task<Shown>>,
    shown: Option<Result<Shown>>,
    is_fresh: bool,
}

impl Evaluate {
    pub fn new(data_folder: &Path) -> Self {
        Self {
            plan: Plan { pictures: DEFAULT_PICTURES, keep_in: data_folder.join(evaluate::FOLDER), ..Plan::default() },
            references: String::new(),
            meteor_jar: String::new(),
            spice_jar: String::new(),
            more_options: false,
            picking: Picking::default(),
            task: None,
            shown: None,
            is_fresh: false,
        }
    }

    fn take(&mut self, wanted: Wanted, path: PathBuf) {
        match wanted {
            Wanted::References => self.references = path.display().to_string(),
            Wanted::Predictions => contenders::add_table(&mut self.plan.systems, path),
        }
    }

    /// The first file that is dropped is the references, and the rest are predictions.
    pub fn receive(&mut self, dropped: Vec<PathBuf>) {
        for path in dropped {
            self.take(if self.references.trim().is_empty() { Wanted::References } else { Wanted::Predictions }, path);
        }
    }

    pub fn start(&mut self, shared: &Shared) {
        let Some(references) = typed_path(&self.references).filter(|_| !self.plan.systems.is_empty()) else { return };
        let [meteor_jar, spice_jar] = [&self.meteor_jar, &self.spice_jar].map(|text| typed_path(text));
        let (plan, mut scorer) =
            (Plan { references, meteor_jar, spice_jar, ..self.plan.clone() }, shared.model.scorer());
        self.shown = None;
        self.task = Some(shared.model.submit(move |engine, reporter| {
            let results = evaluate::run(&plan, engine, &mut scorer, reporter)?;
            Ok(Shown { tables: results.tables(), notes: results.notes(), bad_rows: results.bad_rows })
        }));
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        self.picking.poll(&mut shared.notices).into_iter().for_each(|(wanted, path)| self.take(wanted, path));
        if let Some(outcome) = self.task.as_mut().and_then(|task| shared.model.poll(task, &mut shared.notices)) {
            (self.task, self.shown, self.is_fresh) = (None, Some(outcome), true);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, train: &Train, shared: &mut Shared, intake: &Intake) {
        CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).canvas)).show(ui, |ui| {
            widgets::page(ui, "evaluate", |ui| {
                widgets::row(ui, CONTROL_HEIGHT, |ui| ui.heading("Compare systems by automatic metrics"));
                widgets::section(ui, |ui| self.references(ui, intake));
                widgets::section(ui, |ui| {
                    widgets::heading_row(ui, "Systems", "The others are tested against the first.", |_| {});
                    if contenders::show(ui, &mut self.plan.systems, None, train, &shared.model) {
                        self.picking.start(
                            Wanted::Predictions,
                            intake.pick_file("Choose the predictions", &["csv", "tsv", "jsonl"]),
                        );
                    }
                    self.options(ui);
                    self.launcher(ui, shared);
                });
                self.results(ui, shared);
            });
        });
    }

    fn references(&mut self, ui: &mut Ui, intake: &Intake) {
        widgets::heading_row(ui, "References", "The captions that each system is held against.", |ui| {
            let size = vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT);
            let meaning = "Only the references of this split.";
            let splits = [
                (None, "Any split", "Every reference."),
                (Some(Split::Valid), "Valid", meaning),
                (Some(Split::Test), "Test", meaning),
            ];
            widgets::segmented(ui, &mut self.plan.split, &splits, size);
            let meaning = "Only rows of this mode, or of none.";
            let modes = [
                (None, "Any mode", "Every row."),
                (Some(Mode::Humour), "Funny", meaning),
                (Some(Mode::Sarcasm), "Sarcastic", meaning),
            ];
            widgets::segmented(ui, &mut self.plan.mode, &modes, size);
        });
        ui.horizontal(|ui| {
            if widgets::action(ui, icons::FOLDER, "Folder…", "Any data set that Train reads.") {
                self.picking.start(Wanted::References, intake.pick_folder("Choose the references"));
            }
            if widgets::action(ui, icons::FILE, "Table…", "A caption table, COCO's JSON or one of MuSG's files.") {
                let job = intake.pick_file("Choose the references", &["csv", "tsv", "jsonl", "json", "txt"]);
                self.picking.start(Wanted::References, job);
            }
            widgets::field(
                ui,
                &mut self.references,
                "References' path",
                "Or drop it, or type its path",
                None,
                ui.available_width(),
            );
        });
    }

    fn options(&mut self, ui: &mut Ui) {
        if self.plan.systems.iter().any(|(_, own)| matches!(own, Contender::Model(_))) {
            let meaning = "Drawn at random. Their captions are kept, so a second comparison does not write them again.";
            widgets::number(ui, "Pictures for each model", meaning, &mut self.plan.pictures, 1..=100_000);
        }
        let meaning = "Humour, benign, fluency and diversity. Their networks are downloaded if need be.";
        widgets::checkbox(ui, &mut self.plan.scores, "Add the four scores").on_hover_text(meaning);
        widgets::disclosure(ui, &mut self.more_options, "More options");
        if self.more_options {
            widgets::checkbox(ui, &mut self.plan.pretokenized, "The texts are tokenised already")
                .on_hover_text("They are split at spaces only.");
            for (text, name, meaning) in [
                (
                    &mut self.meteor_jar,
                    "meteor-1.5.jar",
                    "The official METEOR, which also matches synonyms and paraphrases. It needs Java.",
                ),
                (&mut self.spice_jar, "spice-1.0.jar", "The official SPICE. It needs Java."),
            ] {
                widgets::setting_row(ui, name, meaning, |ui| {
                    widgets::field(
                        ui,
                        text,
                        &format!("Path of {name}"),
                        "Its path, if you have it",
                        None,
                        2.0 * CHOICE_WIDTH,
                    );
                });
            }
        }
    }

    fn launcher(&mut self, ui: &mut Ui, shared: &mut Shared) {
        if let Some(task) = &self.task {
            if widgets::waiting(ui, task.progress.as_ref(), "Cancel the comparison") {
                self.task = None;
            }
            return;
        }
        let lack = match (typed_path(&self.references), self.plan.systems.len()) {
            (None, _) => Some("Choose the references first."),
            (_, 0) => Some("Add a model, or a table of predictions."),
            _ => None,
        };
        ui.horizontal(|ui| {
            let command = Command::Compare;
            let button = |ui: &mut Ui| widgets::primary_button(ui, command, command.facts().label, BUTTON_WIDTH);
            shared.commands.extend(ui.add_enabled_ui(lack.is_none(), button).inner.clicked().then_some(command));
            lack.into_iter().for_each(|lack| widgets::advice(ui, lack));
        });
    }

    fn results(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let top = ui.cursor().with_max_y(ui.cursor().top());
        match &self.shown {
            None => {}
            Some(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
            Some(Ok(Shown { tables, notes, bad_rows })) => {
                if !bad_rows.is_empty() {
                    let first = bad_rows[..bad_rows.len().min(BAD_ROWS_SHOWN)].join("\n");
                    widgets::problem(
                        ui,
                        &format!("{} could not be read:\n{first}", crate::files::count(bad_rows.len(), "row")),
                        |_| {},
                    );
                }
                notes.iter().for_each(|note| widgets::advice(ui, format!("{note}.")));
                tables.iter().for_each(|table| tables::section(ui, table, |ui| tables::grid(ui, table, |_, _| {})));
                tables::copy_buttons(ui, tables, notes, &mut shared.notices);
            }
        }
        if std::mem::take(&mut self.is_fresh) {
            ui.scroll_to_rect(top, Some(eframe::egui::Align::Min));
        }
    }
}
