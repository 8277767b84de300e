//! What surrounds every workspace: the rail, the status bar and the drop target.

use eframe::egui::{
    Align, Align2, Frame, Id, Image, Label, LayerId, Layout, Order, Panel, Role, Sense, Stroke, StrokeKind,
    TextureHandle, Ui, Vec2, WidgetInfo, vec2,
};

use super::commands::{Command, Workspace};
use super::model::Model;
use super::theme::{self, CONTROL_HEIGHT, GAP, HALF, RADIUS, SMALL_CONTROL_HEIGHT, WIDE, palette};
use super::{icons, widgets};

const RAIL_WIDTH: f32 = 72.0;
const STATUS_HEIGHT: f32 = 28.0;

pub fn rail(ui: &mut Ui, logo: &TextureHandle, shown: Workspace, commands: &mut Vec<Command>) {
    let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(GAP, GAP));
    Panel::left("rail").resizable(false).exact_size(RAIL_WIDTH).frame(frame).show(ui, |ui| {
        ui.vertical_centered(|ui| {
            ui.add(Image::new(logo).fit_to_exact_size(Vec2::splat(theme::CONTROL_HEIGHT)).alt_text("Punchline"));
            ui.spacing_mut().item_spacing.y = 0.0;
            let room = ui.available_height() - CONTROL_HEIGHT;
            let size = vec2(RAIL_WIDTH - WIDE, (room / Workspace::ALL.len() as f32).floor().min(RAIL_WIDTH - WIDE));
            for (workspace, command) in Workspace::ALL {
                commands.extend(tab(ui, command, workspace.name(), size, workspace == shown).then_some(command));
            }
        });
        ui.with_layout(Layout::bottom_up(Align::Center), |ui| {
            let settings = widgets::command_icon(ui, Command::OpenSettings, CONTROL_HEIGHT, None);
            commands.extend(settings.clicked().then_some(Command::OpenSettings));
        });
    });
}

/// Returns whether it was clicked.
fn tab(ui: &mut Ui, command: Command, name: &str, size: Vec2, is_shown: bool) -> bool {
    let colours = palette(ui);
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, is_shown, name));
    let (fill, ink) = match (is_shown, response.hovered()) {
        (true, _) => (colours.accent_wash, colours.accent_ink),
        (false, true) => (colours.control, colours.text),
        (false, false) => (colours.panel, colours.muted),
    };
    let (painter, font) = (ui.painter(), if is_shown { theme::filled_icons } else { theme::icons });
    painter.rect_filled(rect, RADIUS, fill);
    painter.text(
        rect.center() - vec2(0.0, GAP),
        Align2::CENTER_CENTER,
        command.facts().icon,
        font(theme::LARGE_ICON),
        ink,
    );
    painter.text(
        rect.center() + vec2(0.0, WIDE - 2.0),
        Align2::CENTER_CENTER,
        name,
        theme::bold(theme::SMALL_TEXT),
        ink,
    );
    widgets::focus_ring(ui, &response, RADIUS);
    response.on_hover_text(command.tooltip(ui.ctx())).clicked()
}

/// `facts` go at the right.
pub fn status_bar(ui: &mut Ui, model: &Model, facts: Vec<String>, commands: &mut Vec<Command>) {
    let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(GAP + HALF, 0.0));
    Panel::bottom("status").resizable(false).exact_size(STATUS_HEIGHT).frame(frame).show(ui, |ui| {
        widgets::from_right(ui, |ui| {
            for command in [Command::ToggleTheme, Command::ShowShortcuts, Command::OpenPalette] {
                commands.extend(
                    widgets::command_icon(ui, command, SMALL_CONTROL_HEIGHT, None).clicked().then_some(command),
                );
            }
            for fact in facts {
                ui.label(widgets::hint(ui, fact));
                ui.add_space(GAP);
            }
            widgets::from_left(ui, |ui| {
                let colour = if model.device().is_some() { palette(ui).accent_ink } else { palette(ui).muted };
                ui.label(widgets::icon(icons::CHIP).color(colour));
                ui.add(Label::new(widgets::hint(ui, status(model))).truncate());
            });
        });
    });
}

fn status(model: &Model) -> String {
    let choice = model.choice();
    let device = match model.device() {
        Some(device) => device,
        None if model.is_loading() => "Getting the model ready…",
        None if model.needs_download() => "Model not downloaded yet",
        None => "Model not loaded",
    };
    let [model, weights] = choice.label();
    format!("{device}   ·   {model}   ·   {weights}")
}

/// Covers the window while files are held over it.
pub fn drop_target(ui: &Ui) {
    if ui.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let (colours, window) = (palette(ui), ui.ctx().content_rect());
    let painter = ui.ctx().layer_painter(LayerId::new(Order::Tooltip, Id::unique("drop target")));
    painter.rect_filled(window, 0, colours.canvas.gamma_multiply(0.88));
    painter.rect_stroke(window.shrink(WIDE), RADIUS, Stroke::new(2.0, colours.accent_ink), StrokeKind::Inside);
    painter.text(window.center(), Align2::CENTER_CENTER, "Drop to open", theme::bold(theme::TITLE_TEXT), colours.text);
}
