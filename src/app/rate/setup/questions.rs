//! The third step: what raters are asked.

use eframe::egui::{TextEdit, Ui, vec2};

use super::{NAME_WIDTH, number};
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, SMALL_CONTROL_HEIGHT, SMALL_RADIUS};
use crate::app::{icons, widgets};
use crate::study::Protocol;
use crate::study::protocol::{Criterion, MAX_CRITERIA, POINTS, Preset};

const PRESETS: [(Option<Preset>, &str, &str); 3] = [
    (Some(Preset::Paper), "The paper's four", "The criteria of the sarcasm paper, each from 1 to 5."),
    (Some(Preset::Funniness), "Funniness", "One question, from 1 to 5."),
    (Some(Preset::Ab), "A/B", "The better of two captions, or a tie, for every pair of systems."),
];

pub fn show(ui: &mut Ui, protocol: &mut Protocol) {
    widgets::heading_row(ui, "3. Questions", "Start from a protocol, and change whatever you like.", |ui| {
        let current = PRESETS.iter().filter_map(|(preset, ..)| *preset).find(|preset| preset.protocol() == *protocol);
        let mut chosen = current;
        widgets::segmented(ui, &mut chosen, &PRESETS, vec2(360.0, SMALL_CONTROL_HEIGHT));
        chosen.filter(|_| chosen != current).into_iter().for_each(|preset| *protocol = preset.protocol());
    });
    let (mut removed, several) = (None, protocol.criteria.len() > 1);
    for (place, Criterion { name, question }) in (1..).zip(&mut protocol.criteria) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::field(ui, name, &format!("Criterion {place}"), "Its name", None, NAME_WIDTH);
            widgets::from_right(ui, |ui| {
                let label = format!("Remove criterion {place}");
                if several && widgets::icon_button(ui, icons::CLOSE, &label, SMALL_CONTROL_HEIGHT, None).clicked() {
                    removed = Some(place - 1);
                }
                widgets::field(ui, question, &format!("Question {place}"), "What to ask", None, ui.available_width());
            });
        });
    }
    removed.into_iter().for_each(|place| drop(protocol.criteria.remove(place)));
    if protocol.criteria.len() < MAX_CRITERIA
        && widgets::action(ui, icons::PLUS, "Add a criterion", "One more key press for each item.")
    {
        protocol.criteria.push(Criterion::default());
    }
    if !protocol.compares {
        number(ui, "Points", "The scale goes from 1, not at all, to this.", &mut protocol.points, POINTS);
    }
    let frame = widgets::card(ui).corner_radius(SMALL_RADIUS).inner_margin(theme::margin(GAP, GAP));
    let instructions = TextEdit::multiline(&mut protocol.instructions).hint_text("Instructions for the raters");
    ui.add(instructions.frame(frame).desired_rows(2).desired_width(f32::INFINITY))
        .accessible_name("Instructions for the raters");
}
