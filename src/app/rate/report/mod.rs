//! The Report tab: the report's tables, and its plots.

mod plots;

use eframe::egui::{Checkbox, Ui};

use super::desk::Snapshot;
use crate::app::tables::{grid, section};
use crate::app::widgets;
use crate::study::report::Topic;
pub use plots::Plot;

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
