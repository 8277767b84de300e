//! Under the picture: the selected caption with its words tinted, and the heatmap's controls and legend.

use eframe::egui::{Grid, Label, RichText, ScrollArea, Sense, Ui, Vec2, vec2};

use super::evidence::{Evidence, Status};
use crate::app::commands::Command;
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{Shared, origins, widgets, words};
use crate::caption::{Baseline, Source};
use crate::explain::overlay::Scale;
use crate::explain::{Explanation, Method, Piece, Target};
use crate::library::StoredCaption;

/// The first of a model's methods. The rest are in Explain.
const QUICK_METHODS: usize = 3;
const MOST_LINES: f32 = 3.0;
const NOTE_HEIGHT: f32 = 32.0;
const SALIENCY_MEANING: &str = "The stronger a word's tint, the more the rest of the caption hangs on it.";

/// `pointer` is where the pointer is on the picture, from 0 to 1 each way.
pub fn show(ui: &mut Ui, caption: &StoredCaption, evidence: &mut Evidence, pointer: Option<Vec2>, shared: &mut Shared) {
    widgets::card(ui).inner_margin(theme::margin(WIDE, GAP + HALF)).fill(palette(ui).panel).show(ui, |ui| {
        ui.set_width(ui.available_width());
        let tallest = MOST_LINES * (words::chip_height(theme::LARGE_TEXT) + HALF);
        ScrollArea::vertical().max_height(tallest).min_scrolled_height(tallest).show(ui, |ui| {
            tinted(ui, &caption.answer(), evidence.explanation());
        });
        ui.spacing_mut().item_spacing.y = HALF;
        evidence.explanation().into_iter().for_each(|explanation| origins::shares(ui, explanation, None));
        ui.scope(|ui| {
            ui.set_min_height(NOTE_HEIGHT);
            note(ui, &caption.source, evidence, shared);
        });
        let map = evidence.map(shared.method()).filter(|_| shared.settings.heatmap);
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            controls(ui, shared);
            if let Some(map) = map {
                widgets::from_right(ui, |ui| words::legend(ui, &map, Scale::Heat, pointer));
            }
        });
    });
    ui.add_space(GAP);
}

fn tinted(ui: &mut Ui, caption: &str, explanation: Option<&Explanation>) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(2.0, HALF);
        let chip = |ui: &mut Ui, word: &str, strength, name: &str| {
            words::chip(ui, word, theme::LARGE_TEXT, strength, name, Sense::focusable_noninteractive())
        };
        let Some(explanation) = explanation else {
            return caption.split_whitespace().for_each(|word| _ = chip(ui, word, 0.0, word));
        };
        let (all, saliency) = (explanation.text.words(), &explanation.whole.norms);
        let peak = words::peak(all.iter().map(|word| word.strongest(saliency)));
        for word in &all {
            let value = word.strongest(saliency);
            let response = chip(ui, &word.text, value / peak, &format!("{}: saliency {value:.2}", word.text));
            origins::mark(ui, response.rect, explanation, word);
            if response.has_focus() {
                response.show_tooltip_ui(|ui| values(ui, word, explanation));
            } else {
                response.on_hover_ui(|ui| values(ui, word, explanation));
            }
        }
    });
}

fn values(ui: &mut Ui, word: &Piece, Explanation { text, whole, .. }: &Explanation) {
    Grid::new("token values").spacing([WIDE, 0.0]).show(ui, |ui| {
        for heading in ["Token", "Saliency", "Probability"] {
            ui.label(widgets::hint(ui, heading));
        }
        ui.end_row();
        for piece in text.pieces().iter().filter(|piece| word.tokens.contains(&piece.tokens.start)) {
            ui.label(widgets::bold(piece.text.trim(), theme::BODY_TEXT));
            ui.label(format!("{:.2}", piece.strongest(&whole.norms)));
            ui.label(words::percent(piece.sum(&whole.terms)));
            ui.end_row();
        }
    });
}

/// How to read the words, or why they are not tinted yet.
fn note(ui: &mut Ui, source: &str, evidence: &mut Evidence, shared: &mut Shared) {
    let line = |ui: &mut Ui, text: &str, button: Option<&str>| {
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            let clicked = button.is_some_and(|label| ui.button(RichText::new(label).small()).clicked());
            ui.add(Label::new(widgets::hint(ui, text)).truncate());
            clicked
        })
    };
    let mut again = false;
    match evidence.status() {
        Status::Working(_) => {
            if widgets::waiting(ui, shared.model.progress(), "Cancel the explanation") {
                shared.commands.push(Command::Cancel);
            }
        }
        Status::Failed(cause) => widgets::problem(ui, cause, |ui| again = ui.button("Explain again").clicked()),
        Status::Cancelled => again = line(ui, "The explanation was cancelled.", Some("Explain")),
        Status::Idle if evidence.explanation().is_some() => {
            let (explainer, author) = (shared.model.choice().baseline, Baseline::named(source));
            let name = explainer.map_or("The quick model", Baseline::label);
            let borrowed = match (source, author) {
                _ if evidence.explanation().is_some_and(origins::any_copied) && author == explainer => {
                    "Underlined words were copied from their boxes. ".to_owned()
                }
                (_, Some(author)) if explainer != Some(author) => {
                    format!("{name} explains {}'s caption. ", author.label())
                }
                _ if source == Source::Best.name() => format!("{name} explains the larger writer's caption. "),
                _ if source == Source::Server.name() => {
                    format!("{name}, which is local, explains the server's caption. ")
                }
                _ if source == Source::Book.name() => format!("{name} explains this line of the joke book. "),
                _ if source == Source::Quick.name() && explainer.is_some() => {
                    format!("{name} explains the quick writer's caption. ")
                }
                _ => String::new(),
            };
            line(ui, &format!("{borrowed}{SALIENCY_MEANING}"), None);
        }
        Status::Idle if shared.model.needs_download() => {
            let download = Command::DownloadModel;
            if line(ui, "The heatmap and the words' tints come from the model.", Some(download.facts().label)) {
                shared.commands.push(download);
            }
        }
        Status::Idle => _ = line(ui, "The explanation follows when the model has finished writing.", None),
    }
    if again {
        evidence.retry();
    }
}

fn controls(ui: &mut Ui, shared: &mut Shared) {
    let (shown, offered) = (shared.method(), shared.model.choice().methods(Target::Generator));
    let (mut method, settings) = (shown, &mut shared.settings);
    settings.heatmap ^=
        widgets::command_icon(ui, Command::ToggleHeatmap, SMALL_CONTROL_HEIGHT, Some(settings.heatmap)).clicked();
    let before = (settings.method, settings.opacity);
    let methods: Vec<_> = offered
        .iter()
        .take(QUICK_METHODS)
        .filter(|it| **it != Method::Occlusion)
        .map(|it| (*it, it.label(), it.meaning()))
        .collect();
    widgets::segmented(ui, &mut method, &methods, vec2(256.0, SMALL_CONTROL_HEIGHT));
    settings.method = if method == shown { settings.method } else { method };
    let roomy = ui.available_width() > 22.0 * WIDE;
    if roomy {
        ui.add_space(GAP);
        ui.label(widgets::hint(ui, "Opacity"));
    }
    let slider =
        widgets::slider(ui, &mut settings.opacity, 0.0..=1.0, "Heatmap opacity", if roomy { 6.0 } else { 4.0 } * WIDE);
    slider.on_hover_text(format!("Heatmap opacity: {:.0}%", 100.0 * settings.opacity));
    // Whoever adjusts the heatmap wants to see it.
    settings.heatmap |= before != (settings.method, settings.opacity);
}
