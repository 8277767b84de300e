//! The token-by-token matrix: a row for each token, and in it the saliency of those before.

use eframe::egui::epaint::TextShape;
use eframe::egui::{Align2, Label, Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo, vec2};

use super::Explain;
use super::pane::Pick;
use crate::app::canvas::Canvas;
use crate::app::theme::{self, GAP, HALF, WIDE, palette};
use crate::app::{Shared, widgets, words};
use crate::explain::{Explanation, Focus, Piece, Target, TokenMethod, rounded};

const PANE_SHARE: f32 = 0.42;
/// For the tokens' names, and for their probabilities.
const MARGINS: [f32; 2] = [72.0, 56.0];
const CELL: std::ops::RangeInclusive<f32> = 14.0..=32.0;
const MEANING: &str =
    "Each row is a token, and its tints are the saliency of the tokens before it, on the row's own scale.";

impl Explain {
    pub(super) fn matrix(&mut self, ui: &mut Ui, canvas: &mut Canvas, pointed: Option<&Pick>, shared: &mut Shared) {
        let (left, right) = ui.max_rect().shrink(GAP).split_left_right_at_fraction(PANE_SHARE);
        self.pane(ui, self.active, left, canvas, pointed, shared);
        let pane = &self.panes[self.active];
        let explanation = pane.inquiry.as_ref().and_then(|inquiry| self.inquiries.of(inquiry));
        let room = right.with_min_x(right.left() + GAP);
        ui.painter().rect(
            room,
            theme::RADIUS,
            palette(ui).panel,
            Stroke::new(1.0, palette(ui).line),
            StrokeKind::Inside,
        );
        ui.scope_builder(UiBuilder::new().max_rect(room.shrink(GAP + HALF)), |ui| {
            let is_judge = pane.source.target() == Target::Judge;
            let note = if is_judge {
                "The judge gives one verdict on the whole caption, so it has no matrix."
            } else {
                MEANING
            };
            widgets::advice(ui, note);
            let Some(explanation) = explanation.filter(|_| !is_judge) else { return };
            let Ok(values) = explanation.matrix(pane.saliency) else { return };
            let settled = |token| {
                explanation.integral(&Focus { tokens: Some(token..token + 1), foil: None }).map(|it| it.has_settled())
            };
            if pane.saliency == TokenMethod::IntegratedGradients
                && (0..values.len()).any(|token| settled(token) == Ok(false))
            {
                ui.add(
                    Label::new(widgets::hint(ui, "Some rows' integrals have not settled. Click a row to see.")).wrap(),
                );
            }
            let pieces = explanation.text.pieces();
            let side =
                ((ui.available_size() - vec2(MARGINS[0] + MARGINS[1], MARGINS[0])) / pieces.len() as f32).min_elem();
            let side = side.clamp(*CELL.start(), *CELL.end()).floor();
            ScrollArea::both().auto_shrink(false).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                for (place, piece) in pieces.iter().enumerate() {
                    let sum =
                        |column: &Piece| values[piece.tokens.clone()].iter().map(|row| column.strongest(row)).sum();
                    let (cells, pick): (Vec<f32>, _) =
                        (pieces[..place].iter().map(sum).collect(), Pick::new(explanation, piece.tokens.clone()));
                    let is_chosen = self
                        .chosen
                        .as_ref()
                        .is_some_and(|it| it.is_in(explanation) && it.tokens.contains(&piece.tokens.start));
                    let response = row(ui, explanation, &pieces, &cells, side, is_chosen);
                    if response.clicked() {
                        self.chosen = Some(pick);
                    } else if response.hovered() || response.has_focus() {
                        self.pointed = Some(pick);
                    }
                }
                column_names(ui, &pieces[..pieces.len() - 1], side);
            });
        });
    }
}

/// That of the piece after the last of `cells`.
fn row(
    ui: &mut Ui,
    explanation: &Explanation,
    pieces: &[Piece],
    cells: &[f32],
    side: f32,
    is_chosen: bool,
) -> eframe::egui::Response {
    let (piece, colours, font) = (&pieces[cells.len()], palette(ui), theme::regular(theme::SMALL_TEXT));
    let size = vec2(MARGINS[0] + side * (pieces.len() - 1) as f32 + MARGINS[1], side);
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    let chance = words::percent(piece.sum(&explanation.whole.terms));
    response.widget_info(|| {
        WidgetInfo::selected(Role::Row, true, is_chosen, format!("Row: {}, {chance}", piece.text.trim()))
    });
    let painter = ui.painter_at(rect);
    if is_chosen || response.hovered() || response.has_focus() {
        painter.rect_filled(rect, HALF, colours.control);
    }
    let start = rect.min + vec2(MARGINS[0], 0.0);
    painter.text(start + vec2(-GAP, side / 2.0), Align2::RIGHT_CENTER, piece.text.trim(), font.clone(), colours.text);
    painter.text(rect.right_center() - vec2(HALF, 0.0), Align2::RIGHT_CENTER, chance, font, colours.muted);
    let peak = words::peak(cells.iter().copied());
    for (column, value) in cells.iter().enumerate() {
        let cell = Rect::from_min_size(start + vec2(side * column as f32, 0.0), vec2(side, side)).shrink(1.0);
        painter.rect(cell, 2, words::tint(ui, value / peak), Stroke::new(1.0, colours.line), StrokeKind::Inside);
    }
    let column = response.hover_pos().filter(|at| at.x >= start.x).map(|at| ((at.x - start.x) / side) as usize);
    match column.and_then(|column| cells.get(column).zip(pieces.get(column))) {
        Some((value, earlier)) => response.on_hover_text_at_pointer(format!(
            "“{}” for “{}”: {}",
            earlier.text.trim(),
            piece.text.trim(),
            rounded(*value)
        )),
        None => response,
    }
}

fn column_names(ui: &mut Ui, pieces: &[Piece], side: f32) {
    let (rect, _) =
        ui.allocate_exact_size(vec2(MARGINS[0] + side * pieces.len() as f32, MARGINS[0] - WIDE), Sense::hover());
    for (column, piece) in pieces.iter().enumerate() {
        let name = ui.painter().layout_no_wrap(
            piece.text.trim().to_owned(),
            theme::regular(theme::SMALL_TEXT),
            palette(ui).text,
        );
        let at = rect.min + vec2(MARGINS[0] + side * (column as f32 + 0.5) + name.size().y / 2.0, HALF);
        ui.painter().add(TextShape::new(at, name, palette(ui).text).with_angle(std::f32::consts::FRAC_PI_2));
    }
}
