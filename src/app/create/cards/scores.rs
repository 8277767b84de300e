//! Drawing the scores: three on each card, and above the list what is true of all of it.

use eframe::egui::{Align2, Label, Rect, RichText, Role, Sense, Ui, WidgetInfo, vec2};

use crate::app::create::marks::Marks;
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{Shared, icons, widgets};
use crate::files;
use crate::picture::PictureId;
use crate::score::{DIVERSITY_MEANING, LEAST_BENIGN, Measure, Outcome};

const BAR_HEIGHT: f32 = 3.0;

pub fn meters(ui: &mut Ui, marks: &Marks, picture: &PictureId, caption: &str) {
    let outcomes: Vec<_> = marks.shown().map(|measure| (measure, marks.of(measure, picture, caption))).collect();
    let reasons: Vec<&String> = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref()?.as_ref().err()).collect();
    match reasons[..] {
        _ if outcomes.is_empty() => {}
        [first, ..] if reasons.len() == outcomes.len() && reasons.iter().all(|reason| *reason == first) => {
            widgets::advice(ui, format!("No scores: {first}."));
        }
        _ => {
            // Thirds that were rounded up would widen the panel a little in every frame.
            let width = ((ui.available_width() - 2.0 * WIDE) / Measure::ALL.len() as f32).floor();
            widgets::row(ui, WIDE + GAP, |ui| {
                ui.spacing_mut().item_spacing.x = WIDE;
                outcomes.iter().for_each(|(measure, outcome)| meter(ui, *measure, *outcome, width));
            });
        }
    }
}

fn meter(ui: &mut Ui, measure: Measure, outcome: Option<&Outcome>, width: f32) {
    let (colours, name) = (palette(ui), widgets::capitalised(measure.name()));
    let (value, figure, meaning) = match outcome {
        // Cut and not rounded, so that what shows as 0.50 is never held back.
        Some(Ok(value)) => {
            (Some(*value), format!("{:.2}", (100.0 * value).floor() / 100.0), measure.meaning().to_owned())
        }
        Some(Err(reason)) => (None, "–".to_owned(), format!("No score: {reason}.")),
        None => (None, "…".to_owned(), format!("{} It is on its way.", measure.meaning())),
    };
    let warns = measure == Measure::Benign && value.is_some_and(|value| value < LEAST_BENIGN);
    let (rect, response) = ui.allocate_exact_size(vec2(width, WIDE + GAP), Sense::hover());
    let warning = if warns { ", may be offensive" } else { "" };
    response.widget_info(|| WidgetInfo::labeled(Role::Meter, true, format!("{name} score {figure}{warning}")));

    let (painter, line) = (ui.painter(), rect.with_max_y(rect.top() + WIDE));
    let (quiet, loud) = if warns { (colours.danger, colours.danger) } else { (colours.muted, colours.text) };
    painter.text(line.left_center(), Align2::LEFT_CENTER, &name, theme::regular(theme::SMALL_TEXT), quiet);
    let shown = painter.text(line.right_center(), Align2::RIGHT_CENTER, &figure, theme::bold(theme::SMALL_TEXT), loud);
    if warns {
        let at = shown.left_center() - vec2(HALF, 0.0);
        painter.text(at, Align2::RIGHT_CENTER, icons::WARNING, theme::filled_icons(theme::SMALL_TEXT), loud);
    }
    let track = Rect::from_min_size(line.left_bottom() + vec2(0.0, 2.0), vec2(width, BAR_HEIGHT));
    painter.rect_filled(track, 2, if warns { colours.danger.gamma_multiply(0.3) } else { colours.hover });
    painter.rect_filled(track.with_max_x(track.left() + width * value.unwrap_or(0.0)), 2, quiet);
    response.on_hover_text(meaning);
}

pub fn diversity(ui: &mut Ui, value: f32) {
    let meaning = format!("Of the latest captions. {DIVERSITY_MEANING}");
    ui.add(Label::new(widgets::hint(ui, format!("Diversity {value:.2}"))).truncate()).on_hover_text(meaning);
}

/// A note with a small button at its right. Returns whether that was clicked.
fn offer(ui: &mut Ui, note: &str, meaning: &str, [button, name]: [&str; 2]) -> bool {
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        widgets::from_right(ui, |ui| {
            let clicked =
                ui.button(RichText::new(button).small()).accessible_name(name).on_hover_text(meaning).clicked();
            widgets::from_left(ui, |ui| ui.add(Label::new(widgets::hint(ui, note)).truncate()).on_hover_text(meaning));
            clicked
        })
    })
}

/// Returns whether the user wants to see them.
pub fn held_back(ui: &mut Ui, count: usize) -> bool {
    let note = format!("{} held back as possibly offensive", files::count(count, "candidate"));
    offer(ui, &note, "Shows them this once. Settings can show them always.", ["Show", "Show the held-back candidates"])
}

/// The offer of the networks that are not here yet, or their download.
pub fn download(ui: &mut Ui, marks: &mut Marks, shared: &Shared) {
    if let Some(download) = &marks.download {
        let cancelled = widgets::waiting(ui, download.progress.as_ref(), "Cancel the scores' download");
        marks.download.take_if(|_| cancelled);
        return;
    }
    marks.problem.iter().for_each(|error| widgets::problem(ui, &error.to_string(), |_| {}));
    let note = format!("More scores need a download of {}", files::size(marks.lacking_bytes()));
    let meaning = "The humour, benign and fluency scores come from small models of their own, downloaded once from \
                   Hugging Face. Captions do not wait for them. Settings can turn a score off.";
    if marks.lacking_bytes() > 0 && offer(ui, &note, meaning, ["Download", "Download the scores' models"]) {
        marks.download_the_rest(shared);
    }
}
