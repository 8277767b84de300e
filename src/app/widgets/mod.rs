//! The controls that every workspace is built from. Each has an accessible name and shows focus.

mod layout;

use std::ops::RangeInclusive;

use eframe::egui::{
    Align2, Button, Color32, ColorImage, Key, Label, Rect, Response, RichText, Role, Sense, Slider, Stroke, StrokeKind,
    TextEdit, Ui, Vec2, WidgetInfo, vec2,
};
use image::RgbImage;

use super::commands::Command;
use super::icons;
use super::theme::{self, CONTROL_HEIGHT, GAP, HALF, RADIUS, SMALL_CONTROL_HEIGHT, SMALL_RADIUS, palette};
use crate::files;
use crate::jobs::Progress;
pub use layout::*;

pub fn icon(glyph: &str) -> RichText {
    RichText::new(glyph).font(theme::icons(theme::ICON))
}

pub fn hint(ui: &Ui, text: impl Into<String>) -> RichText {
    RichText::new(text).small().color(palette(ui).muted)
}

pub fn bold(text: impl Into<String>, size: f32) -> RichText {
    RichText::new(text).font(theme::bold(size))
}

pub fn colour_image(pixels: &RgbImage) -> ColorImage {
    ColorImage::from_rgb([pixels.width() as usize, pixels.height() as usize], pixels)
}

/// The middle of a texture of `size` that fills `frame` without being stretched.
pub fn cover(size: Vec2, frame: Vec2) -> Rect {
    let shown = frame / (frame / size).max_elem();
    Rect::from_center_size([0.5, 0.5].into(), shown / size)
}

pub fn focus_ring(ui: &Ui, response: &Response, radius: u8) {
    if response.has_focus() {
        ui.painter().rect_stroke(
            response.rect.expand(1.0),
            radius,
            Stroke::new(2.0, palette(ui).text),
            StrokeKind::Outside,
        );
    }
}

/// The one thing to do next, in the accent colour.
pub fn primary_button(ui: &mut Ui, command: Command, label: &str, width: f32) -> Response {
    accented_button(ui, command.facts().icon, label, width).on_hover_text(command.tooltip(ui.ctx()))
}

pub fn accented_button(ui: &mut Ui, glyph: &str, label: &str, width: f32) -> Response {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(width, theme::LARGE_CONTROL_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), label));
    let fill = colours.accent.lerp_to_gamma(Color32::WHITE, if response.hovered() { 0.2 } else { 0.0 });
    let painter = ui.painter();
    painter.rect_filled(rect, RADIUS, fill);
    let text = painter.layout_no_wrap(label.to_owned(), theme::bold(theme::BODY_TEXT), colours.on_accent);
    let left = rect.center() - vec2(text.size().x + theme::ICON + GAP, 0.0) / 2.0;
    painter.text(left, Align2::LEFT_CENTER, glyph, theme::filled_icons(theme::ICON), colours.on_accent);
    painter.galley(left + vec2(theme::ICON + GAP, -text.size().y / 2.0), text, colours.on_accent);
    focus_ring(ui, &response, RADIUS);
    response
}

pub fn button(ui: &mut Ui, command: Command, height: f32) -> Response {
    let facts = command.facts();
    let button = Button::new((icon(facts.icon), facts.label)).min_size(vec2(0.0, height));
    ui.add(button).accessible_name(facts.label).on_hover_text(command.tooltip(ui.ctx()))
}

/// A button for something that is no [`Command`]. Returns whether it was clicked.
pub fn action(ui: &mut Ui, glyph: &str, label: &str, meaning: &str) -> bool {
    let button = Button::new((icon(glyph), label)).min_size(vec2(0.0, CONTROL_HEIGHT));
    ui.add(button).accessible_name(label).on_hover_text(meaning).clicked()
}

/// Small print, over as many lines as it needs.
pub fn advice(ui: &mut Ui, text: impl Into<String>) {
    ui.add(Label::new(hint(ui, text)).wrap());
}

/// Whether Enter was just pressed in this field.
pub fn entered(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(Key::Enter))
}

/// A square button that shows only an icon. `on` is its state if it is a switch.
pub fn icon_button(ui: &mut Ui, glyph: &str, name: &str, side: f32, on: Option<bool>) -> Response {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(side), Sense::click());
    response.widget_info(|| WidgetInfo { selected: on, ..WidgetInfo::labeled(Role::Button, ui.is_enabled(), name) });
    if response.hovered() {
        ui.painter().rect_filled(rect, SMALL_RADIUS, colours.hover);
    }
    let size = if side > CONTROL_HEIGHT { theme::LARGE_ICON } else { theme::ICON };
    let (font, colour) = match on {
        Some(true) => (theme::filled_icons(size), colours.accent_ink),
        _ => (theme::icons(size), if response.hovered() { colours.text } else { colours.muted }),
    };
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, glyph, font, colour);
    focus_ring(ui, &response, SMALL_RADIUS);
    response
}

pub fn command_icon(ui: &mut Ui, command: Command, side: f32, on: Option<bool>) -> Response {
    let facts = command.facts();
    icon_button(ui, facts.icon, facts.label, side, on).on_hover_text(command.tooltip(ui.ctx()))
}

/// One of a few choices, side by side: each is a value, a label and a tooltip.
pub fn segmented<T: Copy + PartialEq>(ui: &mut Ui, value: &mut T, choices: &[(T, &str, &str)], size: Vec2) {
    let colours = palette(ui);
    let (track, whole) = ui.allocate_exact_size(size, Sense::hover());
    ui.painter().rect_filled(track, RADIUS, colours.control);
    let width = track.width() / choices.len() as f32;
    let is_tight = choices.iter().any(|(_, label, _)| {
        ui.painter().layout_no_wrap((*label).to_owned(), theme::bold(theme::BODY_TEXT), colours.text).size().x
            > width - HALF
    });
    let text_size = if size.y < CONTROL_HEIGHT || is_tight { theme::SMALL_TEXT } else { theme::BODY_TEXT };
    for (place, &(choice, label, tooltip)) in choices.iter().enumerate() {
        let rect = Rect::from_min_size(track.min + vec2(width * place as f32, 0.0), vec2(width, size.y)).shrink(2.0);
        let response = ui.interact(rect, whole.id.with(place), Sense::click()).on_hover_text(tooltip);
        if response.clicked() {
            *value = choice;
        }
        let chosen = *value == choice;
        response.widget_info(|| WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), chosen, label));
        if chosen {
            let fill =
                if ui.visuals().dark_mode { colours.hover.lerp_to_gamma(colours.muted, 0.15) } else { colours.card };
            ui.painter().rect(rect, SMALL_RADIUS, fill, Stroke::new(1.0, colours.hover), StrokeKind::Inside);
        }
        let font = if chosen { theme::bold(text_size) } else { theme::regular(text_size) };
        let colour = if chosen || response.hovered() { colours.text } else { colours.muted };
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, label, font, colour);
        focus_ring(ui, &response, SMALL_RADIUS);
    }
}

/// A line of text to type in, with an optional icon before it.
pub fn field(
    ui: &mut Ui,
    text: &mut String,
    name: &str,
    placeholder: &str,
    glyph: Option<&str>,
    width: f32,
) -> Response {
    framed_field(ui, TextEdit::singleline(text), name, placeholder, glyph, width)
}

pub fn framed_field(
    ui: &mut Ui,
    edit: TextEdit,
    name: &str,
    placeholder: &str,
    glyph: Option<&str>,
    width: f32,
) -> Response {
    let colours = palette(ui);
    let mut edit = edit.id_salt(name).hint_text(placeholder.to_owned()).align(Align2::LEFT_CENTER);
    if let Some(glyph) = glyph {
        edit = edit.prefix(icon(glyph).color(colours.muted));
    }
    let frame = card(ui).corner_radius(SMALL_RADIUS).inner_margin(theme::margin(GAP, HALF));
    let response = ui.add_sized([width, CONTROL_HEIGHT], edit.frame(frame)).accessible_name(name);
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, SMALL_RADIUS, Stroke::new(1.0, colours.accent_ink), StrokeKind::Inside);
    }
    response
}

pub fn slider(ui: &mut Ui, value: &mut f32, range: RangeInclusive<f32>, name: &str, width: f32) -> Response {
    let add = |ui: &mut Ui| {
        ui.spacing_mut().slider_width = width;
        ui.spacing_mut().interact_size.y = theme::WIDE;
        ui.visuals_mut().widgets.inactive.bg_fill = palette(ui).hover;
        ui.add(Slider::new(value, range).show_value(false).step_by(0.05)).accessible_name(name)
    };
    ui.scope(add).inner
}

/// With an outline, without which an empty one is lost on a card.
pub fn checkbox(ui: &mut Ui, is_on: &mut bool, label: &str) -> Response {
    let outline = Stroke::new(1.0, palette(ui).muted);
    let before = std::mem::replace(&mut ui.visuals_mut().widgets.inactive.bg_stroke, outline);
    let response = ui.checkbox(is_on, label);
    ui.visuals_mut().widgets.inactive.bg_stroke = before;
    response
}

/// A heading that folds what follows it.
pub fn disclosure(ui: &mut Ui, open: &mut bool, label: &str) {
    let caret =
        RichText::new(if *open { icons::CARET_DOWN } else { icons::CARET_RIGHT }).font(theme::icons(theme::SMALL_TEXT));
    let button = Button::new((caret.color(palette(ui).muted), hint(ui, label))).frame(false);
    let response = ui.add(button).accessible_name(label);
    focus_ring(ui, &response, SMALL_RADIUS);
    *open ^= response.clicked();
}

/// What is being waited for, how far it has got, and a button that returns true to cancel it.
pub fn waiting(ui: &mut Ui, progress: Option<&Progress>, cancel_name: &str) -> bool {
    let stage = progress.map_or("Starting", |progress| &progress.stage);
    let cancelled = row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        from_right(ui, |ui| {
            let cancel =
                ui.add(Button::new(RichText::new(Command::Cancel.facts().label).small())).accessible_name(cancel_name);
            if let Some(Progress { done, total, in_bytes: true, .. }) = progress {
                ui.label(hint(ui, format!("{} of {}", files::size(*done), files::size(*total))));
            }
            from_left(ui, |ui| ui.add(Label::new(format!("{stage}…")).truncate()));
            cancel.clicked()
        })
    });
    progress_bar(ui, progress.map_or(0.0, |progress| progress.done as f32 / progress.total.max(1) as f32));
    cancelled
}

pub fn progress_bar(ui: &mut Ui, fraction: f32) {
    let colours = palette(ui);
    let (track, response) = ui.allocate_exact_size(vec2(ui.available_width(), HALF), Sense::hover());
    response.widget_info(|| WidgetInfo {
        value: Some(fraction.into()),
        ..WidgetInfo::labeled(Role::ProgressIndicator, true, "Progress")
    });
    ui.painter().rect_filled(track, 2, colours.hover);
    ui.painter().rect_filled(
        track.with_max_x(track.left() + track.width() * fraction.clamp(0.02, 1.0)),
        2,
        colours.accent,
    );
}

/// A word or two that marks something out.
pub fn badge(ui: &mut Ui, text: &str) -> Response {
    let ink = palette(ui).accent_ink;
    let words = ui.painter().layout_no_wrap(text.to_owned(), theme::bold(theme::SMALL_TEXT), ink);
    let (rect, response) = ui.allocate_exact_size(words.size() + vec2(GAP + HALF, HALF), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Note, true, text));
    ui.painter().rect_stroke(rect, RADIUS, Stroke::new(1.0, ink), StrokeKind::Inside);
    ui.painter().galley(rect.center() - words.size() / 2.0, words, ink);
    response
}

/// The key to a colour in a plot.
pub fn dot(ui: &mut Ui, colour: Color32) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(GAP, theme::WIDE + HALF), Sense::hover());
    ui.painter().circle_filled(rect.center(), HALF, colour);
    response
}

/// An error, in the place where its result would have been, with the buttons that `remedies` adds.
pub fn problem(ui: &mut Ui, message: &str, remedies: impl FnOnce(&mut Ui)) {
    let colours = palette(ui);
    card(ui).fill(colours.danger_wash).stroke(Stroke::new(1.0, colours.danger.gamma_multiply(0.4))).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.horizontal_top(|ui| {
            ui.label(icon(icons::WARNING).color(colours.danger));
            ui.vertical(|ui| {
                ui.add(Label::new(sentence(message)).wrap().selectable(true));
                ui.horizontal_wrapped(remedies);
            });
        });
    });
}

/// What follows the name of a choice that would start a download.
pub fn download_aside(bytes: u64) -> String {
    if bytes == 0 { String::new() } else { format!(" (downloads {})", files::size(bytes)) }
}

pub fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// Errors are phrased to follow "error: ". One that starts with a file's name keeps its case.
pub fn sentence(message: &str) -> String {
    let starts_with_word = message.split(' ').next().is_some_and(|word| word.chars().all(|c| c.is_ascii_lowercase()));
    let mut text = if starts_with_word { capitalised(message) } else { message.to_owned() };
    if !text.ends_with(['.', '…']) {
        text.push('.');
    }
    text
}
