//! A table of figures, as a card.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, FontSelection, Grid, Label, RichText, ScrollArea, Ui, vec2};

use super::notices::Notices;
use super::theme::{self, GAP, WIDE, palette};
use super::{icons, widgets};
use crate::markup::{self, Cell, Table};

/// The exports have them all.
const ROWS_SHOWN: usize = 200;
const WIDEST_CELL: f32 = 240.0;

/// A card with the table's title, `contents`, and the table's note.
pub fn section(ui: &mut Ui, table: &Table, contents: impl FnOnce(&mut Ui)) {
    widgets::section(ui, |ui| {
        widgets::heading_row(ui, table.title, table.note, |_| {});
        contents(ui);
        widgets::advice(ui, table.footnote());
    });
}

/// `extra` may add a last cell to the header, and to each numbered row.
pub fn grid(ui: &mut Ui, table: &Table, mut extra: impl FnMut(&mut Ui, Option<usize>)) {
    if table.rows.is_empty() {
        return;
    }
    let width = (ui.available_width() / (table.header.len() + 1) as f32 - WIDE).min(WIDEST_CELL);
    let widest = if table.header.len() == 2 { ui.available_width() - width - 2.0 * WIDE } else { WIDEST_CELL };
    ScrollArea::horizontal().id_salt(table.title).show(ui, |ui| {
        Grid::new(table.title)
            .spacing(vec2(WIDE, GAP))
            .min_col_width(width.min(WIDEST_CELL / 2.0))
            .max_col_width(widest)
            .striped(true)
            .show(ui, |ui| {
                table.header.iter().for_each(|heading| drop(ui.label(widgets::hint(ui, heading))));
                extra(ui, None);
                ui.end_row();
                for (place, row) in table.rows.iter().enumerate().take(ROWS_SHOWN) {
                    row.iter().for_each(|own| cell(ui, own));
                    extra(ui, Some(place));
                    ui.end_row();
                }
            });
    });
    if table.rows.len() > ROWS_SHOWN {
        widgets::advice(
            ui,
            format!("These are the first {ROWS_SHOWN} of {}. The exports have them all.", table.rows.len()),
        );
    }
}

pub fn copy_buttons(ui: &mut Ui, tables: &[Table], notes: &[String], notices: &mut Notices) {
    ui.horizontal(|ui| {
        for (label, is_latex) in [("Copy as Markdown", false), ("Copy as LaTeX", true)] {
            if widgets::action(ui, icons::COPY, label, "The tables, with their notes.") {
                ui.ctx().copy_text(markup::document(tables, notes, is_latex));
                notices.confirm("Copied", None);
            }
        }
    });
}

fn cell(ui: &mut Ui, cell: &Cell) {
    let text = match cell.marked {
        true => widgets::bold(cell.headline(), theme::BODY_TEXT).color(palette(ui).accent_ink),
        false => RichText::new(cell.headline()),
    };
    let (mut job, style) = (LayoutJob::default(), ui.style());
    text.append_to(&mut job, style, FontSelection::Default, Align::Max);
    widgets::hint(ui, format!(" {}", cell.detail).trim_end()).append_to(
        &mut job,
        style,
        FontSelection::Default,
        Align::Max,
    );
    let is_long = cell.text.len() + cell.detail.len() > 30;
    let label = ui.add(if is_long { Label::new(job).wrap() } else { Label::new(job).extend() });
    if let Some(reason) = cell.reason {
        label.on_hover_text(widgets::sentence(reason));
    }
}
