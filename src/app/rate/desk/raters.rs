//! The Raters tab: rating here, packs for elsewhere, and results coming back.

use eframe::egui::{Label, Ui, vec2};

use super::{Desk, Snapshot};
use crate::app::commands::Command;
use crate::app::intake::Intake;
use crate::app::rate::errands::{Errands, Outcome};
use crate::app::theme::{self, CONTROL_HEIGHT, GAP};
use crate::app::{icons, widgets};
use crate::study::Study;
use crate::study::exchange::{self, PACK_ENDING};
use crate::study::sitting::Sitting;

const NAME_WIDTH: f32 = 120.0;

impl Desk {
    pub(super) fn raters(
        &mut self,
        ui: &mut Ui,
        snapshot: &Snapshot,
        errands: &mut Errands,
        commands: &mut Vec<Command>,
        intake: &Intake,
    ) {
        let raters = &snapshot.report.ratings.raters;
        widgets::section(ui, |ui| {
            let planned = snapshot.design.as_ref().map_or(0, |design| design.staffing.raters);
            widgets::heading_row(ui, "Raters", "Each gets an order of their own, and sees no system's name.", |ui| {
                ui.label(widgets::hint(ui, format!("{} of the {planned} planned", raters.len())));
            });
            for rater in raters {
                let Some(conduct) = &rater.conduct else { continue };
                self.rater_row(ui, &rater.name, errands, |ui| {
                    ui.allocate_ui(vec2(NAME_WIDTH, CONTROL_HEIGHT), |ui| {
                        ui.set_width(NAME_WIDTH);
                        ui.add(Label::new(widgets::bold(&rater.name, theme::BODY_TEXT)).truncate());
                    });
                    let state = if rater.left_out { ", left out" } else { "" };
                    ui.add(
                        Label::new(widgets::hint(ui, format!("{} of {} rated{state}", conduct.rated, conduct.pages)))
                            .truncate(),
                    );
                });
            }
            let mut name = std::mem::take(&mut self.rater);
            let is_used = self.rater_row(ui, &name.clone(), errands, |ui| {
                widgets::field(
                    ui,
                    &mut name,
                    "New rater's name",
                    "A new rater's name",
                    Some(icons::PLUS),
                    ui.available_width() - GAP,
                );
            });
            self.rater = if is_used { String::new() } else { name };
            errands.show_outbox(ui, intake);
        });
        widgets::section(ui, |ui| {
            widgets::heading_row(ui, "Results", "A file can be merged any number of times without doubling.", |_| {});
            widgets::row(ui, CONTROL_HEIGHT, |ui| {
                if widgets::action(ui, icons::DOWNLOAD, "Merge results…", "The files that raters send back.") {
                    commands.push(Command::OpenPack);
                }
                widgets::advice(ui, "Or drop them on the window, in any order and as often as you like.");
            });
            // Only their number, since a rater who stops comes back to this tab.
            if let conflicts @ 1.. = snapshot.report.ratings.conflicts.len() {
                widgets::problem(
                    ui,
                    &format!("the report lists {}", crate::files::count(conflicts, "conflict")),
                    |_| {},
                );
            }
        });
    }

    /// Returns whether one of its buttons was clicked.
    fn rater_row(&self, ui: &mut Ui, name: &str, errands: &mut Errands, label: impl FnOnce(&mut Ui)) -> bool {
        let mut clicked = false;
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                ui.add_enabled_ui(!name.trim().is_empty(), |ui| {
                    for (label, ending, meaning) in [
                        (
                            "Web page",
                            "html",
                            "One file that opens in any browser, for a rater who will install nothing.",
                        ),
                        ("Pack", PACK_ENDING, "One file that opens in Punchline, with no model download."),
                    ] {
                        if widgets::action(ui, icons::EXPORT, label, meaning) {
                            let (folder, name) = (self.folder().to_owned(), name.to_owned());
                            errands.save(exchange::file_name(&name, ending), move |out, reporter| {
                                exchange::write_pack(&mut Study::open(&folder)?, &name, out, reporter).map(drop)
                            });
                            clicked = true;
                        }
                    }
                    if widgets::action(
                        ui,
                        icons::PLAY,
                        "Rate here",
                        "Starts in this window, or goes on where they stopped.",
                    ) {
                        let (folder, name) = (self.folder().to_owned(), name.to_owned());
                        errands.start(move |_| {
                            let booklet = Study::open(&folder)?.booklet(&name)?;
                            Ok(vec![Outcome::Rate(Box::new(Sitting::open(&folder, booklet)?))])
                        });
                        clicked = true;
                    }
                });
                widgets::from_left(ui, label);
            });
        });
        clicked
    }
}
