//! The window with no picture open: what to do, and samples to try.

use eframe::egui::{
    Image, RichText, Role, Sense, Stroke, StrokeKind, TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo, vec2,
};
use image::RgbImage;

use crate::app::commands::Command;
use crate::app::intake::Intake;
use crate::app::theme::{self, GAP, LARGE_CONTROL_HEIGHT, RADIUS, WIDE, palette};
use crate::app::{icons, widgets};
use crate::jobs::{Job, Wake, Worker};
use crate::picture::samples::SAMPLES;

const TILE: Vec2 = vec2(176.0, 128.0);
const BUTTON_WIDTH: f32 = 168.0;
const HEIGHT: f32 = 440.0;

pub struct Welcome {
    decoding: Option<Job<Vec<RgbImage>>>,
    previews: Vec<TextureHandle>,
}

impl Welcome {
    pub fn new(wake: &Wake) -> Self {
        let decode = |(): &mut (), _: &_| SAMPLES.iter().map(|sample| sample.preview(2 * TILE.x as u32)).collect();
        Self { decoding: Some(Worker::spawn("samples", (), wake.clone()).submit(decode)), previews: Vec::new() }
    }

    pub fn show(&mut self, ui: &mut Ui, disclosure: Option<String>, commands: &mut Vec<Command>, intake: &mut Intake) {
        if let Some(decoded) = self.decoding.as_ref().and_then(|job| job.poll(drop)) {
            let upload =
                |pixels| ui.ctx().load_texture("sample", widgets::colour_image(pixels), TextureOptions::LINEAR);
            self.previews = decoded.unwrap_or_default().iter().map(upload).collect();
            self.decoding = None;
        }

        let colours = palette(ui);
        ui.add_space(((ui.available_height() - HEIGHT) / 2.0).max(0.0));
        ui.vertical_centered(|ui| {
            ui.label(
                RichText::new(icons::SPEECH).font(theme::filled_icons(theme::HUGE_ICON)).color(colours.accent_ink),
            );
            ui.label(widgets::bold("Every picture has a punchline", theme::TITLE_TEXT));
            let fate = disclosure.as_deref().unwrap_or("It never leaves this computer.");
            let invitation = format!("Drop a picture here, paste one, or open one. {fate}");
            ui.label(RichText::new(invitation).size(theme::CAPTION_TEXT).color(colours.muted));
            ui.add_space(WIDE);
            centred_row(ui, 2.0 * BUTTON_WIDTH + GAP, |ui| {
                let open = Command::OpenPictures;
                if widgets::primary_button(ui, open, open.facts().label, BUTTON_WIDTH).clicked() {
                    commands.push(open);
                }
                let folder = |ui: &mut Ui| widgets::button(ui, Command::OpenFolder, LARGE_CONTROL_HEIGHT);
                ui.visuals_mut().widgets.inactive.weak_bg_fill = colours.card;
                if ui.add_sized([BUTTON_WIDTH, LARGE_CONTROL_HEIGHT], folder).clicked() {
                    commands.push(Command::OpenFolder);
                }
            });
            ui.add_space(3.0 * WIDE);
            ui.label(RichText::new("Or try a sample").color(colours.muted));
            ui.add_space(GAP);
            centred_row(ui, SAMPLES.len() as f32 * (TILE.x + WIDE) - WIDE, |ui| {
                ui.spacing_mut().item_spacing.x = WIDE;
                for (place, sample) in SAMPLES.iter().enumerate() {
                    if tile(ui, self.previews.get(place), &format!("Try the {}", sample.name)) {
                        intake.open_sample(sample);
                    }
                }
            });
        });
    }
}

fn centred_row(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.add_space((ui.available_width() - width) / 2.0);
        contents(ui);
    });
}

fn tile(ui: &mut Ui, preview: Option<&TextureHandle>, name: &str) -> bool {
    let (rect, response) = ui.allocate_exact_size(TILE, Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    ui.painter().rect_filled(rect, RADIUS, palette(ui).control);
    if let Some(preview) = preview {
        Image::new(preview)
            .uv(widgets::cover(preview.resolution_vec2(), TILE))
            .corner_radius(RADIUS)
            .paint_at(ui, rect);
    }
    if response.hovered() {
        ui.painter().rect_stroke(rect, RADIUS, Stroke::new(2.0, palette(ui).accent), StrokeKind::Outside);
    }
    widgets::focus_ring(ui, &response, RADIUS);
    response.on_hover_text(name).clicked()
}
