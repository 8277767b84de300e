//! Deletion and insertion curves for the picture in view, and how any such curves are drawn.

use eframe::egui::{Grid, Label, Ui};
use egui_plot::{Line, LineStyle};

use super::pane::{Inquiry, Pane, Pick};
use crate::app::model::Task;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, WIDE};
use crate::app::{Shared, plots, widgets};
use crate::error::Result;
use crate::explain::faithfulness::{self, Curves, DEFAULT_STEPS, Summary};
use crate::explain::{Explanation, Settings};

const PLOT_HEIGHT: f32 = 200.0;
const MEANING: &str = "The picture's cells are greyed out, or put back, in the map's order. If the map is faithful, the \
                       caption falls sooner and recovers sooner than with maps that know nothing of the model.";

enum State {
    Working(Task<Vec<Curves>>),
    Done(Result<Vec<Summary>>),
}

/// With what was measured, in words.
#[derive(Default)]
pub struct Faithful(Option<(Inquiry, String, State)>);

/// A button's label and its methods: the pane's own, and that with the others at their defaults.
pub fn choices(pane: &Pane) -> [(String, Vec<Settings>); 2] {
    let others = pane.methods().iter().filter(|method| **method != pane.settings.method);
    let all = std::iter::once(pane.settings).chain(others.copied().map(Settings::of)).collect();
    [(format!("Measure {}", pane.settings.method.label()), vec![pane.settings]), ("Measure every method".into(), all)]
}

impl Faithful {
    pub fn follow(&mut self, inquiry: Option<&Inquiry>, shared: &mut Shared) {
        self.0.take_if(|(own, ..)| Some(&*own) != inquiry);
        if let Some((_, _, state)) = &mut self.0
            && let State::Working(task) = state
            && let Some(outcome) = shared.model.poll(task, &mut shared.notices)
        {
            *state = State::Done(outcome.map(|curves| faithfulness::summarise(&[curves])));
        }
    }

    /// Returns whether there was a job.
    pub fn cancel(&mut self) -> bool {
        self.0.take_if(|(.., state)| matches!(state, State::Working(_))).is_some()
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        pane: &Pane,
        explanation: Option<&Explanation>,
        chosen: Option<&Pick>,
        shared: &Shared,
    ) {
        widgets::page(ui, "faithfulness", |ui| {
            widgets::section(ui, |ui| {
                ui.label(widgets::bold("Is the map faithful?", theme::CAPTION_TEXT));
                widgets::advice(ui, MEANING);
                if let Some((.., State::Working(task))) = &self.0 {
                    if widgets::waiting(ui, task.progress.as_ref(), "Cancel the measuring") {
                        self.cancel();
                    }
                    return;
                }
                let ready = pane.inquiry.as_ref().zip(explanation);
                widgets::row(ui, CONTROL_HEIGHT, |ui| {
                    for (label, methods) in choices(pane) {
                        let button = ui.add_enabled(ready.is_some(), eframe::egui::Button::new(label));
                        let clicked =
                            button.on_disabled_hover_text("The caption has to be explained first: see Maps.").clicked();
                        if let Some((inquiry, explanation)) = ready.filter(|_| clicked) {
                            let focus = Pick::focus(chosen, explanation);
                            let words =
                                focus.tokens.as_ref().map(|tokens| format!("“{}”", explanation.text.spelling(tokens)));
                            let about = format!(
                                "{}, for {}.",
                                pane.settings.summary(&explanation.depths),
                                words.unwrap_or("the whole caption".into())
                            );
                            let task = inquiry.ask(shared, move |probe, reporter| {
                                faithfulness::measure(probe, &methods, &focus, DEFAULT_STEPS, reporter)
                            });
                            self.0 = Some((inquiry.clone(), about, State::Working(task)));
                        }
                    }
                });
            });
            match &self.0 {
                Some((_, about, State::Done(Ok(maps)))) => {
                    results(ui, maps, &format!("{about} One picture says little: Data set gives intervals."))
                }
                Some((.., State::Done(Err(error)))) => widgets::problem(ui, &error.to_string(), |_| {}),
                _ => {}
            }
        });
    }
}

pub fn results(ui: &mut Ui, maps: &[Summary], note: &str) {
    type Curve = fn(&Curves) -> &Vec<f32>;
    let width = (ui.available_width() - GAP) / 2.0;
    let both: [(&str, &str, Curve); 2] = [
        ("Deletion", "% greyed out. Lower is better", |it| &it.deletion),
        ("Insertion", "% put back. Higher is better", |it| &it.insertion),
    ];
    ui.horizontal_top(|ui| {
        for (name, across, curve) in both {
            widgets::section_of_width(ui, width, |ui| {
                let meaning =
                    "The gain over an all-grey picture: in log-probability for each token, or in the judge's logit.";
                widgets::heading_row(ui, name, meaning, |ui| {
                    _ = ui.add(Label::new(widgets::hint(ui, across)).truncate())
                });
                let line = |(place, Summary { curves, .. }): (usize, &Summary)| {
                    let step = 100.0 / (curve(curves).len() - 1) as f64;
                    let points: Vec<_> =
                        (0..).zip(curve(curves)).map(|(at, value)| [f64::from(at) * step, f64::from(*value)]).collect();
                    let line = Line::new(&curves.name, points).color(plots::colour(ui, place));
                    if curves.baseline { line.style(LineStyle::dashed_dense()).width(1.5) } else { line.width(2.5) }
                };
                let lines: Vec<_> = maps.iter().enumerate().map(line).collect();
                plots::draw(ui, plots::fixed(name, PLOT_HEIGHT), name, "percent", |plot| {
                    lines.into_iter().rev().for_each(|line| plot.line(line))
                });
            });
        }
    });
    widgets::section(ui, |ui| {
        Grid::new("areas").num_columns(4).spacing([WIDE, 0.0]).show(ui, |ui| {
            let gap = "Insertion's area less deletion's, less the same for a random map. Above 0 beats chance.";
            for (heading, meaning) in [
                ("Map", "Dashed ones are baselines."),
                ("Deletion", "The area under its curve."),
                ("Insertion", "The area under its curve."),
                ("Over random", gap),
            ] {
                ui.label(widgets::hint(ui, heading)).on_hover_text(meaning);
            }
            ui.end_row();
            for (place, Summary { curves, deletion_area, insertion_area, over_random }) in maps.iter().enumerate() {
                ui.horizontal(|ui| {
                    widgets::dot(ui, plots::colour(ui, place));
                    ui.label(&curves.name);
                });
                for mean in [deletion_area, insertion_area, over_random] {
                    ui.label(eframe::egui::RichText::new(mean.to_string()).small());
                }
                ui.end_row();
            }
        });
        widgets::advice(ui, note);
    });
}
