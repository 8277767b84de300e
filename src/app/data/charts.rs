//! Bars of shares, and the map of meanings.

use eframe::egui::{Align2, Label, Pos2, Rect, Response, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, pos2, vec2};

use crate::app::theme::{self, GAP, HALF, RADIUS, WIDE, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{plots, widgets};
use crate::profile::{Map, Point};

const BARS_HEIGHT: f32 = 112.0;
const MAP_HEIGHT: f32 = 340.0;
const PREVIEW: Vec2 = vec2(96.0, 72.0);
const REACH: f32 = 24.0;

/// For under a narrow bar.
pub fn short(value: f32) -> String {
    let (value, unit) = if value.abs() >= 1000.0 { (value / 1000.0, "k") } else { (value, "") };
    let digits = format!("{value:.*}", if value.abs() < 10.0 { 2 } else { 1 });
    format!("{}{unit}", digits.trim_end_matches('0').trim_end_matches('.'))
}

fn canvas(ui: &mut Ui, title: &str, height: f32) -> (Rect, Response) {
    ui.add_space(HALF);
    ui.horizontal(|ui| ui.add(Label::new(widgets::bold(title, theme::SMALL_TEXT)).truncate()));
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Plot: {title}")));
    (rect, response)
}

/// A share for each label in each set that has any. If the labels `are_edges`, each stands where its bin starts.
pub fn bars(ui: &mut Ui, title: &str, labels: &[String], sets: &[Option<Vec<f32>>], are_edges: bool) {
    let ((whole, response), colours) = (canvas(ui, title, BARS_HEIGHT), palette(ui));
    let field = Rect::from_min_max(whole.min + vec2(GAP + HALF, WIDE), whole.max - vec2(WIDE, WIDE + HALF));
    let shown: Vec<(usize, &Vec<f32>)> =
        sets.iter().enumerate().filter_map(|(set, own)| Some((set, own.as_ref()?))).collect();
    let most = shown.iter().flat_map(|(_, own)| *own).copied().fold(f32::EPSILON, f32::max);
    let (step, font) = (field.width() / labels.len() as f32, theme::regular(theme::SMALL_TEXT));
    let width = ((step - HALF) / shown.len() as f32).min(4.0 * WIDE);
    ui.painter().hline(field.x_range(), field.bottom(), Stroke::new(1.0, colours.hover));
    for (place, label) in labels.iter().enumerate() {
        let slot = Rect::from_min_size(field.min + vec2(step * place as f32, 0.0), vec2(step, field.height()));
        let under = pos2(if are_edges { slot.left() } else { slot.center().x }, slot.bottom() + HALF);
        ui.painter().text(under, Align2::CENTER_TOP, label, font.clone(), colours.muted);
        for (order, (set, own)) in shown.iter().enumerate().filter(|(_, (_, own))| own[place] > 0.0) {
            let left = slot.center().x + width * (order as f32 - shown.len() as f32 / 2.0);
            let top = slot.bottom() - (slot.height() * own[place] / most).max(1.0);
            let bar = Rect::from_x_y_ranges(left..=left + width - 1.0, top..=slot.bottom());
            ui.painter().rect_filled(bar, 1, plots::colour(ui, *set));
            if own[place] == most || width > 2.0 * WIDE {
                let share = format!("{:.0}%", 100.0 * own[place]);
                ui.painter().text(bar.center_top(), Align2::CENTER_BOTTOM, share, font.clone(), colours.muted);
            }
        }
        ui.interact(slot, response.id.with(place), Sense::hover()).on_hover_ui(|ui| {
            let shares: Vec<String> = shown.iter().map(|(_, own)| format!("{:.1}%", 100.0 * own[place])).collect();
            ui.label(format!("{}{label}: {}", if are_edges { "From " } else { "" }, shares.join(" and ")));
        });
    }
}

/// Pointing at a caption shows it, and joins it to the others of its picture.
pub fn map(ui: &mut Ui, name: &str, map: &Map, thumbnails: &mut Thumbnails) {
    let (whole, response) = canvas(ui, &format!("t-SNE of {name}, coloured by picture"), MAP_HEIGHT);
    ui.painter().rect_filled(whole, RADIUS, palette(ui).canvas);
    let at = |point: &Point| whole.shrink(WIDE).lerp_inside(point.at);
    let nearest = |pointer: Pos2| {
        let distances = map.points.iter().map(|point| (at(point).distance(pointer), point));
        distances.filter(|(distance, _)| *distance < REACH).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    };
    let pointed = response.hover_pos().and_then(nearest);
    for (picture, own) in map.points.chunk_by(|a, b| a.image == b.image).enumerate() {
        let (colour, fellow) = (plots::colour(ui, picture), pointed.filter(|point| point.image == own[0].image));
        for point in own {
            if let Some(pointed) = fellow {
                ui.painter().line_segment([at(pointed), at(point)], Stroke::new(1.0, colour));
            }
            let is_faded = pointed.is_some() && fellow.is_none();
            ui.painter().circle_filled(at(point), HALF, colour.gamma_multiply(if is_faded { 0.2 } else { 0.9 }));
        }
    }
    if let Some(point) = pointed {
        response.on_hover_ui_at_pointer(|ui| {
            ui.set_max_width(4.0 * PREVIEW.x);
            ui.horizontal_top(|ui| {
                thumbnails.tile(ui, &point.image, PREVIEW);
                ui.add(Label::new(format!("{:.400}", point.text)).wrap());
            });
        });
    }
}
