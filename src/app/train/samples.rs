//! The captions that runs wrote for their fixed pictures, at any one validation.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use eframe::egui::{Label, RichText, Slider, Ui, Vec2, vec2};

use super::plots;
use super::watch::View;
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::widgets;
use crate::caption::Ask;
use crate::jobs::Wake;
use crate::train::runs::{Sample, Validated};

const TILE: Vec2 = vec2(112.0, 80.0);
const SLIDER_WIDTH: f32 = 160.0;

pub struct Samples {
    thumbnails: Thumbnails,
    /// The validation that was chosen for a run. Otherwise it shows its latest, or at its end its model's.
    chosen: HashMap<PathBuf, usize>,
}

impl Samples {
    pub fn new(wake: &Wake) -> Self {
        Self { thumbnails: Thumbnails::new(2 * TILE.x as u32, wake), chosen: HashMap::new() }
    }

    pub fn show(&mut self, ui: &mut Ui, shown: &[&View]) {
        let (all, folder) = (&shown[0].curves.samples, &shown[0].run.folder);
        let Some(last) = all.len().checked_sub(1) else { return };
        let kept = shown[0].status.kept.filter(|_| shown[0].status.state.is_over());
        let usual = kept.and_then(|kept| all.iter().position(|found| found.step == kept.step)).unwrap_or(last);
        let mut place = self.chosen.get(folder).map_or(usual, |&place| place.min(last));
        widgets::section(ui, |ui| {
            let meaning =
                "One unranked caption for each picture, with the same luck every time, so that only the model differs.";
            widgets::heading_row(ui, "Sample captions", meaning, |ui| {
                ui.spacing_mut().slider_width = SLIDER_WIDTH;
                ui.spacing_mut().interact_size.y = theme::WIDE;
                if last > 0 {
                    ui.add(Slider::new(&mut place, 0..=last).show_value(false)).accessible_name("Validation to show");
                }
                ui.label(widgets::hint(ui, format!("At step {}", all[place].step)));
            });
            for samples in all[place].samples.chunk_by(|a, b| a.image == b.image) {
                self.picture(ui, &samples[0], shown, all[place].step);
            }
        });
        if place == usual {
            self.chosen.remove(folder);
        } else {
            self.chosen.insert(folder.clone(), place);
        }
    }

    fn picture(&mut self, ui: &mut Ui, sample: &Sample, shown: &[&View], step: usize) {
        ui.horizontal_top(|ui| {
            self.thumbnails.tile(ui, &sample.image, TILE);
            ui.add_space(HALF);
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing = vec2(GAP, HALF);
                ui.spacing_mut().interact_size.y = SMALL_CONTROL_HEIGHT - GAP;
                let role = if sample.held_out { "held out" } else { "trained on" };
                ui.label(widgets::hint(ui, format!("{} · {role}", crate::files::name(&sample.image))));
                for (place, view) in shown.iter().enumerate() {
                    for Sample { mode, text, .. } in of_picture(&view.curves.samples, step, &sample.image) {
                        ui.horizontal_top(|ui| {
                            if shown.len() > 1 {
                                widgets::dot(ui, plots::colour(ui, place)).on_hover_text(view.run.name());
                            }
                            let text = match mode {
                                Ask::Plain => widgets::hint(ui, format!("Description: {text}")),
                                _ => RichText::new(text).size(theme::CAPTION_TEXT).color(palette(ui).text),
                            };
                            ui.add(Label::new(text).wrap().selectable(true));
                        });
                    }
                }
            });
        });
    }
}

/// What a run wrote for `image` at its last validation up to `step`.
fn of_picture<'a>(all: &'a [Validated], step: usize, image: &'a Path) -> impl Iterator<Item = &'a Sample> {
    let samples = all.iter().rfind(|found| found.step <= step).into_iter().flat_map(|found| &found.samples);
    samples.filter(move |sample| sample.image == image)
}
