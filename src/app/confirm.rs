//! The question before anything that cannot be undone.

use eframe::egui::{Button, Context, Label, RichText};

use crate::app::theme::{self, CONTROL_HEIGHT, GAP, palette};
use crate::app::widgets;

const WIDTH: f32 = 384.0;

/// The answer, once there is one.
pub fn ask(ctx: &Context, verb: &str, noun: &str, name: &str, consequence: &str) -> Option<bool> {
    let modal = widgets::dialog(ctx, "confirm", WIDTH, |ui| {
        ui.add(Label::new(widgets::bold(format!("{verb} {name}?"), theme::LARGE_TEXT)).wrap());
        ui.label(consequence);
        ui.add_space(GAP);
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            ui.spacing_mut().interact_size.y = CONTROL_HEIGHT;
            widgets::from_right(ui, |ui| {
                let text = RichText::new(format!("{verb} the {noun}")).color(palette(ui).danger);
                let yes = ui.add(Button::new(text).fill(palette(ui).danger_wash)).clicked();
                (ui.button("Keep it").clicked() || yes).then_some(yes)
            })
        })
    });
    modal.inner.or(modal.should_close().then_some(false))
}
