//! The settings that only some data sets call for.

use eframe::egui::{DragValue, Ui, vec2};

use crate::app::theme::SMALL_CONTROL_HEIGHT;
use crate::app::widgets;
use crate::caption::Ask;
use crate::dataset::{Mode, Stats};
use crate::train::{Recipe, Subject};

pub fn choices(ui: &mut Ui, stats: &Stats, recipe: &mut Recipe) {
    if stats.modes.contains_key("unstated") {
        widgets::setting_row(ui, "Unmarked captions", "What the captions that state no mode are taught as.", |ui| {
            let modes = [(Mode::Humour, "Funny", "Jokes."), (Mode::Sarcasm, "Sarcastic", "Ironic posts.")];
            widgets::segmented(ui, &mut recipe.data.mode, &modes, vec2(176.0, SMALL_CONTROL_HEIGHT));
        });
    }
    if stats.modes.contains_key("plain") && recipe.model.kind == Subject::Quick {
        widgets::setting_row(ui, "Plain descriptions", "Whether the model also learns to describe a picture.", |ui| {
            let uses = [(false, "Leave out", "Captions only."), (true, "Teach", "As a request of their own.")];
            widgets::segmented(ui, &mut recipe.data.descriptions, &uses, vec2(176.0, SMALL_CONTROL_HEIGHT));
        });
    }
    if stats.modes.len() > 1 && recipe.model.kind.baseline().is_some() {
        widgets::setting_row(
            ui,
            "Captions to learn",
            "These systems have no modes, so each learns one kind best.",
            |ui| {
                let kinds = [
                    (None, "Both", "Funny and sarcastic."),
                    (Some(Ask::Humour), "Funny", "Jokes."),
                    (Some(Ask::Sarcasm), "Sarcastic", "Ironic posts."),
                    (Some(Ask::Plain), "Plain", "Descriptions."),
                ];
                widgets::segmented(ui, &mut recipe.data.only, &kinds, vec2(264.0, SMALL_CONTROL_HEIGHT));
            },
        );
    }
    if let Some(scores) = &stats.scores {
        widgets::setting_row(ui, "Least score", "Captions that score lower, or have no score, are left out.", |ui| {
            let (lowest, highest) = (f64::from(scores.least), f64::from(scores.most));
            let mut least = recipe.data.min_score.unwrap_or(lowest);
            let number = DragValue::new(&mut least).speed((f64::from(scores.mean) - lowest) / 100.0);
            let number = number.range(lowest..=highest).clamp_existing_to_range(false).max_decimals(3);
            if ui.add_sized(widgets::NUMBER_SIZE, number).accessible_name("Least score to use").changed() {
                recipe.data.min_score = (least > lowest).then_some(least);
            }
        });
    }
}
