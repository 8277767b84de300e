//! The Report tab: the report's tables, and its plots.

mod plots;

use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, Checkbox, FontSelection, Grid, Label, RichText, ScrollArea, Ui, vec2};

use super::desk::Snapshot;
use crate::app::theme::{self, GAP, WIDE, palette};
use crate::app::widgets;
use crate::markup::{Cell, Table};
use crate::study::report::Topic;
pub use plots::Plot;

/// The exports have them all.
const ROWS_SHOWN: usize = 200;
const WIDEST_CELL: f32 = 240.0;

/// `scoring` adds the controls that give captions their scores. Returns a rater whose switch was turned, and whether
/// they are now left out.
pub fn show(
    ui: &mut Ui,
    snapshot: &Snapshot,
    plot: &mut Plot,
    mut scoring: impl FnMut(&mut Ui),
) -> Option<(String, bool)> {
    let (mut switched, raters) = (None, &snapshot.report.ratings.raters);
    snapshot.notes.iter().for_each(|note| widgets::advice(ui, widgets::sentence(note)));
    if snapshot.size == 0 {
        widgets::section(ui, |ui| {
            widgets::heading_row(ui, "No ratings yet", "The report is made anew with each one.", |_| {});
            widgets::advice(
                ui,
                "Add a rater in the Raters tab. The tables and plots appear here as the answers come in.",
            );
        });
    }
    for (topic, table) in &snapshot.tables {
        let is_due = snapshot.size > 0 || matches!(topic, Topic::Raters | Topic::Remarks | Topic::Systems);
        let can_score = *topic == Topic::Scores && snapshot.design.is_some();
        if !is_due || (table.rows.is_empty() && !can_score) {
            continue;
        }
        section(ui, table, |ui| {
            grid(ui, table, |ui, row| match row {
                _ if *topic != Topic::Raters => {}
                None => drop(ui.label(widgets::hint(ui, "Counts"))),
                Some(row) => {
                    let (name, mut counts) = (&raters[row].name, !raters[row].left_out);
                    let switch = ui.add(Checkbox::without_text(&mut counts)).accessible_name(format!("Count {name}"));
                    if switch
                        .on_hover_text("Whether this rater is in the figures. Their answers are kept either way.")
                        .changed()
                    {
                        switched = Some((name.clone(), !counts));
                    }
                }
            });
            if can_score {
                scoring(ui);
            }
        });
        if *topic == Topic::Means {
            widgets::section(ui, |ui| plots::show(ui, &snapshot.report, plot));
        }
    }
    switched
}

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
