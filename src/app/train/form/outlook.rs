//! What a recipe will do and cost, and the buttons that start it.

use std::sync::{Arc, Weak};

use eframe::egui::{Frame, Panel, ScrollArea, Ui};

use crate::app::commands::Command;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP};
use crate::app::train::plots;
use crate::app::{Shared, widgets};
use crate::caption::Writer;
use crate::dataset::Counts;
use crate::error::{Error, Result};
use crate::files;
use crate::hub::Hub;
use crate::jobs::{Job, Wake, Worker};
use crate::train::{Estimate, Estimator, Material, Recipe, Subject};

const PLOT_HEIGHT: f32 = 136.0;

pub struct Outlook {
    worker: Worker<Estimator>,
    /// What the estimate, or the one being made, is for.
    subject: Option<(Recipe, Weak<Material>)>,
    estimating: Option<Job<Estimate>>,
    estimate: Option<Result<Estimate>>,
}

impl Outlook {
    pub fn new(wake: &Wake) -> Self {
        Self {
            worker: Worker::spawn("estimates", Estimator::default(), wake.clone()),
            subject: None,
            estimating: None,
            estimate: None,
        }
    }

    /// Whether the run would fail at once.
    pub fn refuses(&self) -> bool {
        matches!(self.estimate, Some(Err(Error::File { .. })))
    }

    pub fn follow(&mut self, recipe: &Recipe, set: Option<&Arc<Material>>) {
        if let Some(outcome) = self.estimating.as_ref().and_then(|job| job.poll(drop)) {
            (self.estimate, self.estimating) = (Some(outcome), None);
        }
        let Some(set) = set else {
            (self.subject, self.estimating, self.estimate) = (None, None, None);
            return;
        };
        let is_current =
            |(old, old_set): &(Recipe, Weak<Material>)| old == recipe && old_set.as_ptr() == Arc::as_ptr(set);
        if self.estimating.is_none() && !self.subject.as_ref().is_some_and(is_current) {
            self.subject = Some((recipe.clone(), Arc::downgrade(set)));
            let (recipe, set) = (recipe.clone(), Arc::clone(set));
            self.estimating = Some(
                self.worker.submit(move |estimator, _| estimator.estimate(&recipe, &set, &Hub::from_environment())),
            );
        }
    }

    pub fn show(&self, ui: &mut Ui, recipe: &Recipe, name: &mut String, has_data: bool, shared: &mut Shared) {
        let has_kernel = recipe.model.kind.writes();
        Panel::bottom("start").resizable(false).show_separator_line(false).frame(Frame::new()).show(ui, |ui| {
            ui.add_space(GAP);
            widgets::field(ui, name, "The run's name", "A name for the run", None, ui.available_width());
            ui.add_enabled_ui(has_data && !self.refuses(), |ui| self.buttons(ui, recipe, &mut shared.commands));
        });
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let meaning = "Rough: the time comes from a second's trial on this machine.";
            widgets::heading_row(ui, "Estimate", meaning, |_| {});
            match &self.estimate {
                Some(Ok(estimate)) => figures(ui, estimate),
                Some(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
                None => {
                    _ = ui.label(widgets::hint(
                        ui,
                        if has_data { "Timing this machine…" } else { "Choose the data first." },
                    ))
                }
            }
            let reader = recipe.model.kind.reader();
            let is_here =
                if reader == Writer::Best { shared.model.has_larger() } else { !shared.model.needs_download() };
            if let Some(Ok(Estimate { download_bytes: bytes @ 1.., .. })) = &self.estimate {
                let note = format!("Its networks ({}) are downloaded first.", files::size(*bytes));
                widgets::advice(ui, note);
            } else if !is_here
                && recipe.model.kind.duty().is_none()
                && recipe.model.kind.baseline().is_none()
                && recipe.model.base == reader.default_model()
            {
                let note = format!("The model ({}) is downloaded first.", files::size(reader.download_bytes()));
                widgets::advice(ui, note);
            }
            ui.add_space(theme::WIDE);
            let meaning =
                "The weight of the penalty on wrong words at each token of a caption. The faint lines are the sweep's.";
            if has_kernel {
                widgets::heading_row(ui, "Kernel by token", meaning, |_| {});
                plots::kernel(ui, recipe.loss, PLOT_HEIGHT);
            }
            if let Some(Ok(estimate)) = &self.estimate {
                ui.add_space(GAP);
                widgets::heading_row(ui, "Learning rate by step", "The size of each step.", |_| {});
                plots::schedule(ui, recipe, estimate.steps, PLOT_HEIGHT);
            }
        });
    }

    fn buttons(&self, ui: &mut Ui, recipe: &Recipe, commands: &mut Vec<Command>) {
        let (start, width) = (Command::StartRun, ui.available_width());
        if widgets::primary_button(ui, start, start.facts().label, width).clicked() {
            commands.push(start);
        }
        let time = match &self.estimate {
            Some(Ok(found)) => {
                format!(
                    " About {}.",
                    files::duration(found.looking_seconds + recipe.sweep().len() as f64 * found.training_seconds)
                )
            }
            _ => String::new(),
        };
        let meaning = match recipe.model.kind {
            Subject::Mtmsg => {
                format!("Nine runs, as in the paper: the whole model, and each ablation of table 7.{time}")
            }
            _ => format!(
                "Seven runs, as in the paper: cross-entropy, linear, Gaussian, and sigmoid with alpha 2, 4, 6 and 8.{time}"
            ),
        };
        let sweep = |ui: &mut Ui| widgets::button(ui, Command::QueueSweep, CONTROL_HEIGHT);
        if recipe.model.kind.writes() && ui.add_sized([width, CONTROL_HEIGHT], sweep).on_hover_text(meaning).clicked() {
            commands.push(Command::QueueSweep);
        }
    }
}

fn figures(ui: &mut Ui, estimate: &Estimate) {
    let Estimate { train, valid, steps, looking_seconds, training_seconds, memory_bytes, disk_bytes, .. } = *estimate;
    let looking =
        format!("{} of it goes on reading the data, which later runs skip.", files::duration(looking_seconds));
    let size = |counts: Counts| match train.pictures {
        0 => [files::count(counts.captions, "text"), "Each is labelled as offensive or not.".to_owned()],
        _ => [files::count(counts.pictures, "picture"), counts.to_string()],
    };
    let ([trained, all_trained], [validated, all_validated]) = (size(train), size(valid));
    for (name, value, meaning) in [
        ("Time", format!("about {}", files::duration(looking_seconds + training_seconds)), looking.as_str()),
        ("Memory", format!("about {}", files::size(memory_bytes)), "At its peak, beside what the studio uses."),
        ("Disk", format!("about {}", files::size(disk_bytes)), "The cached features, the checkpoint and the result."),
        ("Trains on", trained, &all_trained),
        ("Validates on", validated, &all_validated),
        ("Length", files::count(steps, "step"), "Each step changes the weights once."),
    ] {
        widgets::setting_row(ui, name, meaning, |ui| {
            _ = ui.label(widgets::bold(value, theme::BODY_TEXT)).on_hover_text(meaning)
        });
    }
}
