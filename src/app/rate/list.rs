//! The list of studies and opened packs.

use std::path::Path;

use eframe::egui::{Align, Label, Layout, ScrollArea, Ui};

use crate::app::commands::Command;
use crate::app::theme::{self, CONTROL_HEIGHT, HALF, SMALL_CONTROL_HEIGHT, palette};
use crate::app::{icons, widgets};
use crate::study::Listing;

pub enum Choice {
    Show(Listing),
    Delete(Listing),
}

pub fn show(ui: &mut Ui, listings: &[Listing], shown: Option<&Path>, commands: &mut Vec<Command>) -> Option<Choice> {
    let mut button = |ui: &mut Ui, command| {
        commands.extend(widgets::button(ui, command, CONTROL_HEIGHT).clicked().then_some(command))
    };
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.label(widgets::bold("Studies", theme::CAPTION_TEXT));
        widgets::from_right(ui, |ui| button(ui, Command::NewStudy));
    });
    let mut choice = None;
    ui.with_layout(Layout::bottom_up(Align::Min), |ui| {
        button(ui, Command::OpenPack);
        ui.with_layout(Layout::top_down(Align::Min), |ui| {
            if listings.is_empty() {
                widgets::advice(
                    ui,
                    "None yet. Set one up at the right. If you were sent a pack to rate, drop it here.",
                );
            }
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                for listing in listings {
                    let chosen = ui.push_id(&listing.folder, |ui| entry(ui, listing, shown == Some(&listing.folder)));
                    choice = choice.take().or(chosen.inner);
                }
            });
        });
    });
    choice
}

fn entry(ui: &mut Ui, listing: &Listing, is_shown: bool) -> Option<Choice> {
    let mut deletes = false;
    let clicked = widgets::list_card(ui, &format!("Study: {}", listing.title), is_shown, |ui| {
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                if is_shown {
                    let button = widgets::icon_button(ui, icons::TRASH, "Delete…", SMALL_CONTROL_HEIGHT, None);
                    deletes = button.on_hover_text("Delete it, with its ratings.").clicked();
                }
                widgets::from_left(ui, |ui| {
                    ui.add(Label::new(widgets::bold(&listing.title, theme::BODY_TEXT)).truncate())
                });
            });
        });
        let damaged = || widgets::hint(ui, "Cannot be opened").color(palette(ui).danger);
        ui.add(
            Label::new(listing.summary.as_ref().map_or_else(|_| damaged(), |text| widgets::hint(ui, text))).truncate(),
        );
        ui.add_space(HALF);
    });
    if deletes { Some(Choice::Delete(listing.clone())) } else { clicked.then(|| Choice::Show(listing.clone())) }
}
