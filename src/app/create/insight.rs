//! Under the picture: the selected caption with its words tinted, and the heatmap's controls and legend.

use eframe::egui::{
    Color32, Grid, Label, Mesh, Rect, Response, RichText, Role, ScrollArea, Sense, Stroke, Ui, Vec2, WidgetInfo, vec2,
};

use super::deck;
use super::evidence::{Evidence, Status};
use crate::app::commands::Command;
use crate::app::settings::Settings;
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, SMALL_RADIUS, WIDE, palette};
use crate::app::{Shared, widgets};
use crate::caption::Source;
use crate::explain::{Explanation, Map, Method, Word, overlay};
use crate::library::StoredCaption;

const WORD_HEIGHT: f32 = 32.0;
const MOST_LINES: f32 = 3.0;
const NOTE_HEIGHT: f32 = 32.0;
const LEGEND: Vec2 = vec2(72.0, 8.0);
const SALIENCY_MEANING: &str = "The stronger a word's tint, the more the rest of the caption hangs on it.";

/// `pointer` is where the pointer is on the picture, from 0 to 1 each way.
pub fn show(ui: &mut Ui, caption: &StoredCaption, evidence: &mut Evidence, pointer: Option<Vec2>, shared: &mut Shared) {
    widgets::card(ui).inner_margin(theme::margin(WIDE, GAP + HALF)).fill(palette(ui).panel).show(ui, |ui| {
        ui.set_width(ui.available_width());
        let tallest = MOST_LINES * (WORD_HEIGHT + HALF);
        ScrollArea::vertical().max_height(tallest).min_scrolled_height(tallest).show(ui, |ui| {
            words(ui, &deck::full_text(caption), evidence.explanation());
        });
        ui.spacing_mut().item_spacing.y = HALF;
        ui.scope(|ui| {
            ui.set_min_height(NOTE_HEIGHT);
            note(ui, &caption.source, evidence, shared);
        });
        let map = evidence.map(shared.settings.method).filter(|_| shared.settings.heatmap);
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            controls(ui, &mut shared.settings);
            if let Some(map) = map {
                widgets::from_right(ui, |ui| legend(ui, map, pointer));
            }
        });
    });
    ui.add_space(GAP);
}

fn words(ui: &mut Ui, caption: &str, explanation: Option<&Explanation>) {
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(2.0, HALF);
        let Some(explanation) = explanation else {
            return caption.split_whitespace().for_each(|word| _ = chip(ui, word, 0.0, word));
        };
        let words = explanation.words();
        let peak = words.iter().map(|word| word.saliency).fold(f32::MIN_POSITIVE, f32::max);
        for word in &words {
            let response =
                chip(ui, word.text, word.saliency / peak, &format!("{}: saliency {:.2}", word.text, word.saliency));
            if response.has_focus() {
                response.show_tooltip_ui(|ui| values(ui, word, explanation));
            } else {
                response.on_hover_ui(|ui| values(ui, word, explanation));
            }
        }
    });
}

/// A word on a tint whose `strength` runs from 0 to 1.
fn chip(ui: &mut Ui, word: &str, strength: f32, name: &str) -> Response {
    let colours = palette(ui);
    // On a dark panel the tint passes from dark to bright, and the ink has to change with it.
    let ink = if strength > 0.5 { colours.on_accent } else { colours.text };
    let text = ui.painter().layout_no_wrap(word.to_owned(), theme::bold(theme::LARGE_TEXT), ink);
    let (rect, response) =
        ui.allocate_exact_size(vec2(text.size().x + GAP, WORD_HEIGHT), Sense::focusable_noninteractive());
    response.widget_info(|| WidgetInfo::labeled(Role::Mark, true, name));
    ui.painter().rect_filled(rect, SMALL_RADIUS, colours.panel.lerp_to_gamma(colours.accent, strength));
    ui.painter().galley(rect.center() - text.size() / 2.0, text, ink);
    widgets::focus_ring(ui, &response, SMALL_RADIUS);
    response
}

fn values(ui: &mut Ui, word: &Word, explanation: &Explanation) {
    Grid::new("token values").spacing([WIDE, 0.0]).show(ui, |ui| {
        for heading in ["Token", "Saliency", "Probability"] {
            ui.label(widgets::hint(ui, heading));
        }
        ui.end_row();
        for token in word.tokens.clone() {
            let percent = 100.0 * explanation.logprobs[token].exp();
            ui.label(widgets::bold(explanation.tokens[token].trim(), theme::BODY_TEXT));
            ui.label(format!("{:.2}", explanation.saliency[token]));
            ui.label(if percent < 0.1 { format!("{percent:.1e}%") } else { format!("{percent:.1}%") });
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
            let borrowed = match source {
                _ if source == Source::Best.name() => "The quick model explains the larger writer's caption. ",
                _ if source == Source::Book.name() => "The quick model explains this line of the joke book. ",
                _ => "",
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

fn controls(ui: &mut Ui, settings: &mut Settings) {
    settings.heatmap ^=
        widgets::command_icon(ui, Command::ToggleHeatmap, SMALL_CONTROL_HEIGHT, Some(settings.heatmap)).clicked();
    let before = (settings.method, settings.opacity);
    let methods = Method::ALL.map(|method| (method, method.label(), method.meaning()));
    widgets::segmented(ui, &mut settings.method, &methods, vec2(256.0, SMALL_CONTROL_HEIGHT));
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

/// The colours from 0 to the map's peak, with a mark at the value under the pointer.
fn legend(ui: &mut Ui, map: &Map, pointer: Option<Vec2>) {
    const STEPS: u32 = 16;
    let (peak, pointed) = (map.peak(), pointer.map(|at| map.at(at.x, at.y)));
    ui.label(widgets::hint(ui, figure(peak)));
    let (bar, response) = ui.allocate_exact_size(LEGEND, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Legend: from 0 to {}", figure(peak))));
    ui.label(widgets::hint(ui, "0"));

    let mut mesh = Mesh::default();
    for step in 0..=STEPS {
        let along = step as f32 / STEPS as f32;
        let [r, g, b] = overlay::colour(along);
        for side in [0.0, 1.0] {
            mesh.colored_vertex(bar.lerp_inside(vec2(along, side)), Color32::from_rgb(r, g, b));
        }
        if step > 0 {
            mesh.add_triangle(2 * step - 2, 2 * step - 1, 2 * step);
            mesh.add_triangle(2 * step - 1, 2 * step, 2 * step + 1);
        }
    }
    ui.painter().add(mesh);
    if let Some(value) = pointed {
        let x = bar.left() + bar.width() * value / peak.max(f32::MIN_POSITIVE);
        ui.painter().vline(x, Rect::expand(bar, HALF).y_range(), Stroke::new(2.0, palette(ui).text));
    }
    response.on_hover_text(
        "Brighter means that the model relied more on that place. Values are the method's own, not rescaled.",
    );
}

/// Two significant digits.
fn figure(value: f32) -> String {
    let decimals = (1.0 - value.max(1e-9).log10().floor()).max(0.0) as usize;
    if value > 0.0 { format!("{value:.decimals$}") } else { "0".to_owned() }
}
