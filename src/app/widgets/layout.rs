//! Pages, sections and rows.

use std::ops::RangeInclusive;

use eframe::egui::{
    Align, Context, DragValue, Frame, Id, Layout, Modal, ModalResponse, RichText, Role, ScrollArea, Sense, Stroke, Ui,
    UiBuilder, Vec2, WidgetInfo, emath, vec2,
};

use super::bold;
use crate::app::icons;
use crate::app::theme::{self, GAP, HALF, RADIUS, SMALL_CONTROL_HEIGHT, WIDE, palette};

/// Of a box that holds a number.
pub const NUMBER_SIZE: Vec2 = vec2(120.0, SMALL_CONTROL_HEIGHT);
/// Beyond this, a name at the left is too far from its control at the right.
const PAGE_WIDTH: f32 = 1120.0;

pub fn card(ui: &Ui) -> Frame {
    let colours = palette(ui);
    let frame = Frame::new().fill(colours.card).stroke(Stroke::new(1.0, colours.line));
    frame.corner_radius(RADIUS).inner_margin(theme::margin(GAP + HALF, GAP))
}

/// A card in a list, of which one is selected. `name` is its accessible name. Returns whether it was clicked.
pub fn list_card(ui: &mut Ui, name: &str, is_selected: bool, contents: impl FnOnce(&mut Ui)) -> bool {
    let colours = palette(ui);
    let shown = ui.scope_builder(UiBuilder::new().id_salt(name).sense(Sense::click()), |ui| {
        let mut frame = card(ui);
        if is_selected {
            frame = frame.fill(colours.accent_wash).stroke(Stroke::new(1.0, colours.accent_ink));
        } else if ui.response().hovered() {
            frame = frame.stroke(Stroke::new(1.0, colours.muted));
        }
        frame.show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            contents(ui);
        });
    });
    shown.response.widget_info(|| WidgetInfo::selected(Role::ListBoxOption, true, is_selected, name));
    super::focus_ring(ui, &shown.response, RADIUS);
    shown.response.clicked()
}

/// A row of `height` whose contents are centred on one line.
pub fn row<R>(ui: &mut Ui, height: f32, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let lay_out = |ui: &mut Ui| {
        ui.set_min_height(height);
        contents(ui)
    };
    ui.allocate_ui_with_layout(vec2(ui.available_width(), height), Layout::left_to_right(Align::Center), lay_out).inner
}

/// The rest of a row, filled from its right end.
pub fn from_right<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::right_to_left(Align::Center), contents).inner
}

/// The rest of a row that was being filled from the right, from its left end again.
pub fn from_left<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    ui.with_layout(Layout::left_to_right(Align::Center), contents).inner
}

/// A centred column that scrolls. Each `name` keeps its own place.
pub fn page<R>(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let side = ((ui.available_width() - PAGE_WIDTH) / 2.0).max(WIDE);
    let column = |ui: &mut Ui| {
        ui.add_space(GAP + HALF);
        let width = ui.available_width() - 2.0 * side;
        let laid_out = ui.horizontal_top(|ui| {
            ui.add_space(side);
            ui.vertical(|ui| {
                ui.set_width(width);
                contents(ui)
            })
        });
        ui.add_space(GAP);
        laid_out.inner.inner
    };
    ScrollArea::vertical().id_salt(name).auto_shrink(false).show(ui, column).inner
}

/// A card as wide as there is room.
pub fn section(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    section_of_width(ui, ui.available_width(), contents);
}

pub fn section_of_width(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui)) {
    let frame = card(ui).inner_margin(theme::margin(WIDE, GAP + HALF));
    let inner = width - frame.total_margin().sum().x;
    frame.show(ui, |ui| {
        ui.vertical(|ui| {
            ui.set_width(inner);
            contents(ui);
        })
    });
}

/// A heading, with its meaning on hover and `extras` from the right.
pub fn heading_row(ui: &mut Ui, title: &str, meaning: &str, extras: impl FnOnce(&mut Ui)) {
    row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        ui.label(bold(title, theme::BODY_TEXT)).on_hover_text(meaning);
        from_right(ui, extras);
    });
}

/// A name, with its meaning on hover and its control at the right.
pub fn setting_row(ui: &mut Ui, name: &str, meaning: &str, control: impl FnOnce(&mut Ui)) {
    row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        ui.label(name).on_hover_text(meaning);
        from_right(ui, control);
    });
}

pub fn number<T: emath::Numeric>(ui: &mut Ui, name: &str, meaning: &str, value: &mut T, range: RangeInclusive<T>) {
    setting_row(ui, name, meaning, |ui| {
        ui.add_sized(NUMBER_SIZE, DragValue::new(value).range(range).speed(0.1)).accessible_name(format!("Set {name}"));
    });
}

/// A window over everything else, which keeps the keyboard until it is closed.
pub fn dialog<R>(ctx: &Context, name: &str, width: f32, contents: impl FnOnce(&mut Ui) -> R) -> ModalResponse<R> {
    let style = ctx.global_style();
    Modal::new(Id::unique(name)).frame(Frame::window(&style).fill(style.visuals.panel_fill)).show(ctx, |ui| {
        ui.set_width(width);
        contents(ui)
    })
}

/// With `extras` before its button to close. Returns whether that was clicked.
pub fn dialog_title(ui: &mut Ui, title: &str, extras: impl FnOnce(&mut Ui)) -> bool {
    let closed = row(ui, theme::CONTROL_HEIGHT, |ui| {
        ui.heading(title);
        from_right(ui, |ui| {
            let close = super::icon_button(
                ui,
                icons::CLOSE,
                &format!("Close {}", title.to_lowercase()),
                theme::CONTROL_HEIGHT,
                None,
            );
            extras(ui);
            close.clicked()
        })
    });
    ui.add_space(GAP);
    closed
}

/// In the place of a list that has nothing in it.
pub fn empty_state(ui: &mut Ui, glyph: &str, title: &str, advice: &str) {
    ui.add_space(2.0 * WIDE);
    ui.vertical_centered(|ui| {
        ui.set_max_width(16.0 * WIDE);
        ui.label(RichText::new(glyph).font(theme::icons(theme::HUGE_ICON)).color(palette(ui).muted));
        ui.label(bold(title, theme::CAPTION_TEXT));
        ui.label(RichText::new(advice).color(palette(ui).muted));
    });
}
