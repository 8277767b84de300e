//! The Export tab: files, and the way to Train.

use std::sync::Arc;

use eframe::egui::{ComboBox, Ui};

use super::{Desk, Snapshot};
use crate::app::intake::Intake;
use crate::app::rate::errands::{Errands, Outcome};
use crate::app::{icons, widgets};
use crate::files;
use crate::study::Study;
use crate::study::export::{self, Format, TRAINING_FILE};

const ALL_CRITERIA: &str = "The mean of all";

impl Desk {
    pub(super) fn export(&mut self, ui: &mut Ui, snapshot: &Arc<Snapshot>, errands: &mut Errands, intake: &Intake) {
        widgets::section(ui, |ui| {
            widgets::heading_row(ui, "Files", "The answers of raters who are left out are in none of them.", |_| {});
            ui.horizontal_wrapped(|ui| {
                for (format, label, meaning) in [
                    (Format::Csv, "Ratings as CSV", "A row for each rating, for a spreadsheet or R."),
                    (Format::Jsonl, "JSON Lines", "The same rows, for a program."),
                    (Format::Markdown, "Report as Markdown", "Every table of the report."),
                    (Format::Latex, "LaTeX", "The same tables, for the packages booktabs and longtable."),
                    (Format::Svg, "Plot as SVG", "The means and their intervals."),
                ] {
                    if widgets::action(ui, icons::EXPORT, label, meaning) {
                        let name = files::name(self.folder());
                        let stem =
                            name.rsplit_once('.').filter(|_| snapshot.design.is_none()).map_or(&*name, |it| it.0);
                        let (query, hides_names) = (self.query.clone(), self.hides_names);
                        errands.save(format!("{stem}.{}", format.ending()), move |out, reporter| {
                            export::write(&query.snapshot(hides_names, reporter)?.report, format, out)
                        });
                    }
                }
            });
            widgets::checkbox(ui, &mut self.hides_names, "Hide the raters' names")
                .on_hover_text("They become Rater 1, Rater 2 and so on.");
            errands.show_outbox(ui, intake);
        });
        if snapshot.design.is_some() {
            widgets::section(ui, |ui| self.training(ui, snapshot, errands));
        }
    }

    fn training(&mut self, ui: &mut Ui, snapshot: &Arc<Snapshot>, errands: &mut Errands) {
        widgets::heading_row(ui, "Train on the ratings", "Each caption is scored by its mean rating.", |_| {});
        widgets::advice(
            ui,
            "Captions that were flagged are left out. A model that learns from these pictures cannot fairly be tested on them again.",
        );
        let questions = &snapshot.report.ratings.questions;
        if questions.len() > 1 {
            widgets::setting_row(ui, "Criterion", "The ratings that say which captions are best.", |ui| {
                let list = ComboBox::from_id_salt("criterion")
                    .selected_text(self.criterion.as_deref().unwrap_or(ALL_CRITERIA));
                let shown = list.show_ui(ui, |ui| {
                    for name in [None].into_iter().chain(questions.iter().map(|question| Some(question.name.clone()))) {
                        ui.selectable_value(&mut self.criterion, name.clone(), name.as_deref().unwrap_or(ALL_CRITERIA));
                    }
                });
                shown.response.accessible_name("Criterion to train on");
            });
        }
        ui.horizontal_wrapped(|ui| {
            for (preset, label, meaning) in [
                ("study-ranker", "Fit the ranker…", "So that Create puts first what these raters would."),
                ("study-best", "Train on the best captions…", "So that the quick writer writes more like them."),
            ] {
                if widgets::action(ui, icons::BARBELL, label, meaning) {
                    let (folder, snapshot, criterion) =
                        (self.folder().to_owned(), Arc::clone(snapshot), self.criterion.clone());
                    errands.start(move |_| {
                        let out = files::free_name(&folder, TRAINING_FILE);
                        export::write_training(&Study::open(&folder)?, &snapshot.report, criterion.as_deref(), &out)?;
                        Ok(vec![Outcome::Train(preset, out)])
                    });
                }
            }
        });
    }
}
