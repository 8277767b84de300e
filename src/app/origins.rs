//! Where MTMSG's words came from: each modality's share of the attention, and the words that it copied.

use std::ops::Range;

use eframe::egui::{Color32, Label, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use super::theme::{GAP, HALF, palette};
use super::{plots, widgets};
use crate::explain::{Explanation, Piece};
use crate::nn::Origin;

const MEANING: &str = "Each input's share of the model's attention as it wrote, over all layers and heads.";
type Share = fn(&Origin) -> f32;
const PARTS: [(&str, Share); 4] =
    [("Hashtag", |it| it.hashtag), ("Objects", |it| it.objects), ("OCR", |it| it.ocr), ("Caption", |it| it.caption)];

/// A dot and its name, which stay on one line.
const KEY_WIDTH: f32 = 88.0;

/// A bar and its key, for `tokens` or else the whole caption. Other models have none.
pub fn shares(ui: &mut Ui, explanation: &Explanation, tokens: Option<Range<usize>>) {
    let all = &explanation.whole.origins;
    let origins = tokens.and_then(|tokens| all.get(tokens)).unwrap_or(all);
    if origins.is_empty() {
        return;
    }
    let shares = PARTS.map(|(name, share)| (name, origins.iter().map(share).sum::<f32>() / origins.len() as f32));
    let (bar, response) = ui.allocate_exact_size(vec2(ui.available_width(), GAP), Sense::hover());
    response.on_hover_text(MEANING);
    let mut left = bar.left();
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing = vec2(HALF, 0.0);
        for (place, (name, share)) in shares.into_iter().enumerate().filter(|(_, (_, share))| *share > 0.0) {
            let (colour, right) = (plots::colour(ui, place), left + share * bar.width());
            ui.painter().rect_filled(Rect::from_x_y_ranges(left..=right - 1.0, bar.y_range()), 2, colour);
            if ui.available_size_before_wrap().x < KEY_WIDTH {
                ui.end_row();
            }
            widgets::dot(ui, colour);
            ui.add(Label::new(widgets::hint(ui, format!("{name} {:.0}%", 100.0 * share))).extend())
                .on_hover_text(MEANING);
            left = right;
        }
    });
}

fn copy_of<'a>(explanation: &'a Explanation, word: &Piece) -> Option<&'a Origin> {
    explanation.whole.origins.get(word.tokens.clone())?.iter().find(|origin| origin.copied_from().is_some())
}

/// Underlines a word's chip if the word was copied from the picture.
pub fn mark(ui: &Ui, chip: Rect, explanation: &Explanation, word: &Piece) {
    if copy_of(explanation, word).is_some() {
        ui.painter().hline(chip.shrink(HALF).x_range(), chip.bottom() - 2.0, Stroke::new(3.0, palette(ui).text));
    }
}

pub fn any_copied(explanation: &Explanation) -> bool {
    explanation.whole.origins.iter().any(|origin| origin.copied_from().is_some())
}

/// Frames each copied word where it is in the picture, which lies at `picture` on the screen.
pub fn boxes(ui: &Ui, picture: Rect, explanation: &Explanation) {
    for word in explanation.text.words() {
        let Some(Origin { copied, bounds: Some([left, top, right, bottom]), .. }) = copy_of(explanation, &word) else {
            continue;
        };
        let rect = Rect::from_min_max(picture.lerp_inside([*left, *top]), picture.lerp_inside([*right, *bottom]));
        ui.painter().rect_stroke(rect, 2, Stroke::new(5.0, Color32::from_black_alpha(160)), StrokeKind::Outside);
        ui.painter().rect_stroke(rect.expand(1.0), 2, Stroke::new(3.0, Color32::WHITE), StrokeKind::Outside);
        let name = format!("“{}” was copied from here, with {:.0}% of its probability", word.text, 100.0 * copied);
        let response = ui.interact(rect, ui.scope_id().with(("copied", word.tokens.start)), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Note, true, &name));
        response.on_hover_text(name);
    }
}
