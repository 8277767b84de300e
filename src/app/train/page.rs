//! One run: where it stands, its curves over those of others, its samples and its recipe.

use eframe::egui::{Button, Grid, Label, RichText, Ui, vec2};

use super::curves::{Curves, Series};
use super::samples::Samples;
use super::watch::View;
use super::{Action, measures, plots};
use crate::app::commands::Command;
use crate::app::theme::{self, GAP, HALF, LARGE_CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{icons, widgets};
use crate::files;
use crate::jobs::Wake;
use crate::train::Subject;
use crate::train::runs::{State, Status, Stop};

const PLOT_HEIGHT: f32 = 200.0;
const LOSS_SHARE: f32 = 0.64;
const USE_WIDTH: f32 = 152.0;
const UNKNOWN: &str = "–";

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    CrossEntropy,
    Loss,
}

pub struct Page {
    measure: Measure,
    samples: Samples,
    recipe_open: bool,
}

impl Page {
    pub fn new(wake: &Wake) -> Self {
        Self { measure: Measure::CrossEntropy, samples: Samples::new(wake), recipe_open: false }
    }

    /// `shown` is the run in view, and then those laid over it.
    pub fn show(&mut self, ui: &mut Ui, shown: &[&View]) -> Option<Action> {
        let view = shown[0];
        widgets::page(ui, &view.run.name(), |ui| {
            let action = header(ui, view);
            trouble(ui, &view.status);
            figures(ui, view);
            self.curves(ui, shown);
            if shown.len() > 1 {
                comparison(ui, shown);
            }
            measures::show(ui, shown);
            self.samples.show(ui, shown);
            self.details(ui, view);
            action
        })
    }

    fn curves(&mut self, ui: &mut Ui, shown: &[&View]) {
        if shown.iter().all(|view| view.curves.loss.training.is_empty()) {
            return;
        }
        let measures = [
            (Measure::CrossEntropy, "Cross-entropy", "The same measure whatever the kernel, so runs can be compared."),
            (Measure::Loss, "Loss", "What is minimised: cross-entropy plus the kernel's penalty on wrong words."),
        ];
        let width = ui.available_width() - GAP;
        ui.horizontal_top(|ui| {
            widgets::section_of_width(ui, LOSS_SHARE * width, |ui| {
                widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                    widgets::segmented(ui, &mut self.measure, &measures, vec2(200.0, SMALL_CONTROL_HEIGHT));
                    widgets::from_right(ui, |ui| legend(ui, shown.len()));
                });
                let series: fn(&Curves) -> &Series =
                    if self.measure == Measure::Loss { |curves| &curves.loss } else { |curves| &curves.cross_entropy };
                plots::losses(ui, shown, series, PLOT_HEIGHT);
            });
            widgets::section_of_width(ui, (1.0 - LOSS_SHARE) * width, |ui| {
                widgets::heading_row(ui, "Learning rate", "The size of each step.", |_| {});
                plots::learning_rates(ui, shown, PLOT_HEIGHT);
            });
        });
    }

    fn details(&mut self, ui: &mut Ui, view: &View) {
        widgets::section(ui, |ui| {
            for note in &view.status.notes {
                ui.add(Label::new(widgets::sentence(note)).wrap().selectable(true));
            }
            let folder = view.run.folder.display().to_string();
            ui.add(Label::new(widgets::hint(ui, folder)).wrap().selectable(true))
                .on_hover_text("The run's folder. PEFT loads a writer's as an adapter.");
            widgets::disclosure(ui, &mut self.recipe_open, "Recipe");
            if let Some(text) =
                view.recipe.as_ref().filter(|_| self.recipe_open).and_then(|recipe| recipe.to_toml().ok())
            {
                ui.add(Label::new(RichText::new(text).monospace()).selectable(true));
            }
        });
    }
}

fn header(ui: &mut Ui, view: &View) -> Option<Action> {
    let (state, mut action) = (view.status.state, None);
    widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
        widgets::from_right(ui, |ui| {
            let usable = view.has_weights && view.recipe.is_some();
            let button = |ui: &mut Ui| widgets::primary_button(ui, Command::ShowCreate, "Use this model", USE_WIDTH);
            let response =
                ui.add_enabled(usable, button).on_disabled_hover_text("There is one after the first validation.");
            action = response.clicked().then_some(Action::Use);

            let (glyph, label, toggle) = if state.is_active() {
                (icons::PAUSE, "Pause", Action::Stop(Stop::Pause))
            } else {
                (icons::PLAY, "Resume", Action::Resume)
            };
            let button = Button::new((widgets::icon(glyph), label))
                .min_size(vec2(0.0, LARGE_CONTROL_HEIGHT))
                .fill(palette(ui).card);
            if !state.is_over() && ui.add(button).accessible_name(label).clicked() {
                action = Some(toggle);
            }
            for (offered, glyph, name, asked) in [
                (!state.is_over(), icons::CLOSE, "Cancel this run…", Action::Stop(Stop::Cancel)),
                (state != State::Running, icons::TRASH, "Delete this run…", Action::Delete),
                (view.recipe.is_some(), icons::COPY, "New run from this recipe", Action::CopyRecipe),
            ] {
                if offered
                    && widgets::icon_button(ui, glyph, name, theme::CONTROL_HEIGHT, None).on_hover_text(name).clicked()
                {
                    action = Some(asked);
                }
            }
            widgets::from_left(ui, |ui| ui.add(Label::new(RichText::new(view.run.name()).heading()).truncate()));
        });
    });
    action
}

fn trouble(ui: &mut Ui, status: &Status) {
    let lost = "its process ended before it did, as when the machine restarts. Resume goes on from the last checkpoint";
    if let Some(message) = status.error.as_deref().or((status.state == State::Interrupted).then_some(lost)) {
        widgets::problem(ui, message, |_| {});
    }
}

fn figures(ui: &mut Ui, view: &View) {
    let (status, series) = (&view.status, &view.curves.cross_entropy);
    let latest = |points: &[[f64; 2]]| points.last().map(|[_, value]| format!("{value:.3}"));
    let kept = status.kept.map(|kept| format!("Step {}", kept.step));
    let of_kept = status.kept.filter(|_| status.state.is_over()).and_then(|kept| kept.cross_entropy);
    let validation = of_kept.map(|value| format!("{value:.3}")).or(latest(&series.validation));
    let left = status.seconds_left.map(files::duration);
    let last = match status.state {
        State::Running => ("Time left", left, "At the pace so far. Until training begins, for this stage alone."),
        _ => ("Model from", kept, "The step whose weights are this run's result."),
    };
    let (pace, pace_meaning) = match view.recipe.as_ref().map(|recipe| recipe.model.kind) {
        Some(Subject::Ranker) => ("Pairs a second", "Pairs of captions trained on."),
        Some(kind) if kind.duty().is_some() => ("Texts a second", "Texts trained on."),
        _ => ("Tokens a second", "Caption tokens trained on."),
    };
    let tiles = [
        (
            "Step",
            (status.steps > 0).then(|| format!("{} of {}", status.step, status.steps)),
            "Each step changes the weights once.",
        ),
        ("Training", latest(&series.trend), "Cross-entropy on the last few steps' captions. Lower is a closer fit."),
        ("Validation", validation, "Cross-entropy on held-out pictures. If it rises, the model is learning by heart."),
        (pace, status.tokens_per_second.map(|speed| format!("{speed:.0}")), pace_meaning),
        last,
    ];
    widgets::section(ui, |ui| {
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            ui.label(widgets::bold(doing(status), theme::BODY_TEXT));
            widgets::from_right(ui, |ui| ui.label(widgets::hint(ui, status.device.as_deref().unwrap_or_default())));
        });
        if !status.state.is_over() {
            widgets::progress_bar(ui, view.fraction());
        }
        ui.columns(tiles.len(), |columns| {
            for (ui, (name, value, meaning)) in columns.iter_mut().zip(tiles) {
                ui.spacing_mut().item_spacing.y = 0.0;
                ui.add_space(HALF);
                ui.add(Label::new(widgets::hint(ui, name)).truncate()).on_hover_text(meaning);
                let value = widgets::bold(value.as_deref().unwrap_or(UNKNOWN), theme::LARGE_TEXT);
                ui.add(Label::new(value).truncate()).on_hover_text(meaning);
            }
        });
    });
}

fn doing(status: &Status) -> String {
    match (&status.stage, status.state) {
        (Some(stage), _) if status.steps == 0 && stage.name.contains("pictures") => {
            format!("{}, {} of {}…", stage.name, stage.done + 1, stage.total)
        }
        (Some(stage), _) => format!("{}…", stage.name),
        (None, State::Queued) => "Queued. Runs are trained one at a time.".to_owned(),
        (None, State::Finished) if status.step < status.steps => {
            "Finished early, as validation had stopped improving".to_owned()
        }
        (None, state) => state.label().to_owned(),
    }
}

/// From the right.
fn legend(ui: &mut Ui, runs: usize) {
    if runs > 1 {
        ui.add(Label::new(widgets::hint(ui, "Dots are validation")).truncate());
        return;
    }
    ui.spacing_mut().item_spacing.x = HALF;
    for (place, name) in [(1, "Validation"), (0, "Training")] {
        ui.label(widgets::hint(ui, name));
        widgets::dot(ui, plots::colour(ui, place));
        ui.add_space(HALF);
    }
}

fn comparison(ui: &mut Ui, shown: &[&View]) {
    let best = |view: &View| view.curves.cross_entropy.validation.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]));
    widgets::section(ui, |ui| {
        Grid::new("comparison").num_columns(3).spacing([2.0 * WIDE, 0.0]).show(ui, |ui| {
            for heading in ["Run", "Best validation", "Differs from the first in"] {
                ui.label(widgets::hint(ui, heading));
            }
            ui.end_row();
            for (place, view) in shown.iter().enumerate() {
                ui.horizontal(|ui| {
                    widgets::dot(ui, plots::colour(ui, place));
                    ui.label(view.run.name());
                });
                ui.label(best(view).map_or(UNKNOWN.to_owned(), |[step, value]| format!("{value:.3} at step {step}")));
                let recipes = view.recipe.as_ref().zip(shown[0].recipe.as_ref());
                let differences = recipes.map(|(own, first)| own.differences(first)).unwrap_or_default();
                ui.add(Label::new(widgets::hint(ui, differences.join(", "))).truncate());
                ui.end_row();
            }
        });
    });
}
