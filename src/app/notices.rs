//! Messages that belong to no one place in the window.

use eframe::egui::{Align2, Area, Context, Id, Label, Order, vec2};

use super::commands::Command;
use super::theme::{self, palette};
use super::{icons, widgets};

/// How long a confirmation stays, in seconds. Warnings stay until they are dismissed.
const CONFIRMATION_SECONDS: f64 = 2.0;
const UNDO_SECONDS: f64 = 8.0;
const MOST_SHOWN: usize = 4;
const MAX_WIDTH: f32 = 440.0;

struct Notice {
    text: String,
    offer: Option<Command>,
    lifetime: Option<f64>,
    shown_at: Option<f64>,
}

#[derive(Default)]
pub struct Notices(Vec<Notice>);

impl Notices {
    pub fn warn(&mut self, text: impl ToString) {
        self.add(widgets::sentence(&text.to_string()), None, None);
    }

    pub fn confirm(&mut self, text: &str, undo: Option<Command>) {
        self.add(text.to_owned(), undo, Some(if undo.is_some() { UNDO_SECONDS } else { CONFIRMATION_SECONDS }));
    }

    pub fn withdraw(&mut self, offer: Command) {
        self.0.retain(|notice| notice.offer != Some(offer));
    }

    fn add(&mut self, text: String, offer: Option<Command>, lifetime: Option<f64>) {
        self.0.retain(|notice| notice.text != text);
        self.0.push(Notice { text, offer, lifetime, shown_at: None });
    }

    pub fn show(&mut self, ctx: &Context, commands: &mut Vec<Command>) {
        let now = ctx.input(|input| input.time);
        self.0.retain_mut(|notice| {
            let Some(lifetime) = notice.lifetime else { return true };
            let left = lifetime - (now - *notice.shown_at.get_or_insert(now));
            ctx.request_repaint_after_secs(left.max(0.0) as f32);
            left > 0.0
        });

        let mut top = 4.0 * theme::WIDE;
        let mut dismissed = None;
        for (place, notice) in self.0.iter().enumerate().rev().take(MOST_SHOWN) {
            let area =
                Area::new(Id::unique(("notice", &notice.text))).order(Order::Foreground).default_width(MAX_WIDTH);
            let shown = area.anchor(Align2::CENTER_TOP, vec2(-9.0 * theme::WIDE, top)).show(ctx, |ui| {
                widgets::card(ui).shadow(ui.visuals().popup_shadow).show(ui, |ui| {
                    ui.horizontal(|ui| {
                        ui.label(widgets::icon(icons::INFO).color(palette(ui).accent_ink));
                        ui.scope(|ui| {
                            ui.set_max_width(MAX_WIDTH);
                            ui.add(Label::new(&notice.text).wrap());
                        });
                        if let Some(offer) = notice.offer.filter(|offer| ui.button(offer.facts().label).clicked()) {
                            commands.push(offer);
                        }
                        if widgets::icon_button(ui, icons::CLOSE, "Dismiss", theme::SMALL_CONTROL_HEIGHT, None)
                            .clicked()
                        {
                            dismissed = Some(place);
                        }
                    });
                });
            });
            top += shown.response.rect.height() + theme::GAP;
        }
        if let Some(place) = dismissed {
            self.0.remove(place);
        }
    }
}
