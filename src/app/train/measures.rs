//! What each validation measured beside the loss: the four scores of a writer's captions, or a head's accuracies.

use eframe::egui::{Label, Ui};

use super::plots;
use super::watch::View;
use crate::app::theme::{self, HALF, SMALL_CONTROL_HEIGHT};
use crate::app::widgets;
use crate::dataset::EMOTIONS;
use crate::score::{DIVERSITY_MEANING, Measure};

const PLOT_HEIGHT: f32 = 112.0;

const ACCURACIES: [(&str, &str); 9] = [
    ("balanced", "Accuracy, with what should score high and what should score low weighed alike."),
    ("funny", "The share of a picture's own funny captions that score over 0.5."),
    ("mismatched", "The share of other pictures' funny captions that score under 0.5."),
    ("plain", "The share of plain descriptions that score under 0.5."),
    ("random", "The share of GPT-2's random texts that score under 0.5."),
    ("harmless", "The share of benign texts that pass, without the word list."),
    ("offensive", "The share of offensive texts that are held back, without the word list."),
    ("real", "The share of real sentences that score over 0.5."),
    ("scrambled", "The share of shuffled sentences that score under 0.5."),
];

pub fn show(ui: &mut Ui, shown: &[&View]) {
    let own = &shown[0].curves.measures;
    let scores = Measure::ALL.map(|measure| (measure.name(), measure.meaning()));
    let all = scores.into_iter().chain([("diversity", DIVERSITY_MEANING)]).chain(ACCURACIES);
    let all = all.chain(EMOTIONS.map(|name| (name, "The share of its texts for which this emotion gets over 0.5.")));
    let measured: Vec<_> = all.filter_map(|(name, meaning)| Some((name, meaning, own.get(name)?.last()?[1]))).collect();
    if measured.is_empty() {
        return;
    }
    let (title, meaning, aside) = match shown[0].recipe.as_ref().and_then(|recipe| recipe.model.kind.duty()) {
        Some(_) => ("Accuracy", "At each validation.", "Dots are held out, and the faint line is trained on"),
        None => {
            ("Scores", "The means for six captions of each sample picture and mode.", "Of a few captions, so rough")
        }
    };
    widgets::section(ui, |ui| {
        widgets::heading_row(ui, title, meaning, |ui| _ = ui.add(Label::new(widgets::hint(ui, aside)).truncate()));
        ui.columns(measured.len(), |columns| {
            for (ui, (name, meaning, latest)) in columns.iter_mut().zip(measured) {
                ui.spacing_mut().item_spacing.y = HALF;
                widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                    ui.spacing_mut().item_spacing.x = HALF;
                    ui.label(widgets::bold(format!("{latest:.2}"), theme::BODY_TEXT));
                    ui.add(Label::new(widgets::hint(ui, widgets::capitalised(name))).truncate()).on_hover_text(meaning);
                });
                plots::measure(ui, shown, name, PLOT_HEIGHT);
            }
        });
    });
}
