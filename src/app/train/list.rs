//! The list of runs, newest first.

use eframe::egui::{Label, ScrollArea, Ui};

use super::watch::View;
use crate::app::commands::Command;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, SMALL_CONTROL_HEIGHT, palette};
use crate::app::{icons, widgets};
use crate::train::runs::{Run, State};

pub fn show(
    ui: &mut Ui,
    views: &[View],
    selected: &mut Option<Run>,
    compared: &mut Vec<Run>,
    commands: &mut Vec<Command>,
) {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.label(widgets::bold("Runs", theme::CAPTION_TEXT));
        widgets::from_right(ui, |ui| {
            if widgets::button(ui, Command::NewRun, CONTROL_HEIGHT).clicked() {
                commands.push(Command::NewRun);
            }
            let several = views.iter().filter(|view| view.status.state.is_active()).count() > 1;
            if several && widgets::command_icon(ui, Command::PauseAllRuns, CONTROL_HEIGHT, None).clicked() {
                commands.push(Command::PauseAllRuns);
            }
        });
    });
    if views.is_empty() {
        let advice = "None yet. Choose some data and start one. A run goes on if you close the window.";
        widgets::advice(ui, advice);
    }
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for view in views.iter().rev() {
            let was_compared = compared.contains(&view.run);
            let mut is_compared = was_compared;
            if entry(ui, view, selected.as_ref() == Some(&view.run), &mut is_compared) {
                *selected = Some(view.run.clone());
            }
            if is_compared && !was_compared {
                compared.push(view.run.clone());
                selected.get_or_insert_with(|| view.run.clone());
            }
            compared.retain(|run| is_compared || *run != view.run);
        }
    });
}

/// Returns whether it was clicked.
fn entry(ui: &mut Ui, view: &View, is_selected: bool, is_compared: &mut bool) -> bool {
    let (colours, name, state) = (palette(ui), view.run.name(), view.status.state);
    widgets::list_card(ui, &format!("Run: {name}"), is_selected, |ui| {
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                let label = format!("Compare {name}");
                let tick = widgets::icon_button(ui, icons::CHART, &label, SMALL_CONTROL_HEIGHT, Some(*is_compared));
                *is_compared ^= tick.on_hover_text("Lay this run's curves over those of the run in view.").clicked();
                widgets::from_left(ui, |ui| ui.add(Label::new(widgets::bold(&name, theme::BODY_TEXT)).truncate()));
            });
        });
        let mut summary = widgets::hint(ui, widgets::capitalised(&view.summary()));
        if matches!(state, State::Failed | State::Interrupted) {
            summary = summary.color(colours.danger);
        }
        ui.add(Label::new(summary).truncate());
        ui.add_space(HALF);
        if state == State::Running {
            ui.add_space(HALF);
            widgets::progress_bar(ui, view.fraction());
            ui.add_space(GAP - HALF);
        }
    })
}
