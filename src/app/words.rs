//! What Create and Explain both draw of an explanation: tinted words, a map's texture, and its legend.

use eframe::egui::{
    Color32, ColorImage, Context, Label, Mesh, Rect, Response, Role, Sense, Stroke, TextureHandle, TextureId,
    TextureOptions, Ui, Vec2, WidgetInfo, vec2,
};

use super::theme::{self, GAP, HALF, SMALL_RADIUS, palette};
use super::widgets;
use crate::explain::overlay::{self, Scale};
use crate::explain::{Map, rounded};

const LEGEND: Vec2 = vec2(72.0, 8.0);

/// The colour of a saliency from -1 to 1.
pub fn tint(ui: &Ui, strength: f32) -> Color32 {
    let colours = palette(ui);
    colours.panel.lerp_to_gamma(if strength < 0.0 { colours.against } else { colours.accent }, strength.abs())
}

/// What to divide `values` by, for a tint.
pub fn peak(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()))
}

/// A word of `size` on its tint.
pub fn chip(ui: &mut Ui, word: &str, size: f32, strength: f32, name: &str, sense: Sense) -> Response {
    let colours = palette(ui);
    // On a dark panel the tint passes from dark to bright, and the ink has to change with it.
    let ink = if strength.abs() > 0.5 { colours.on_accent } else { colours.text };
    let text = ui.painter().layout_no_wrap(word.to_owned(), theme::bold(size), ink);
    let (rect, response) = ui.allocate_exact_size(vec2(text.size().x + GAP, chip_height(size)), sense);
    response.widget_info(|| WidgetInfo::labeled(Role::Mark, true, name));
    ui.painter().rect_filled(rect, SMALL_RADIUS, tint(ui, strength));
    ui.painter().galley(rect.center() - text.size() / 2.0, text, ink);
    widgets::focus_ring(ui, &response, SMALL_RADIUS);
    response
}

pub fn chip_height(size: f32) -> f32 {
    size + 13.0
}

pub fn percent(logprob: f32) -> String {
    let percent = 100.0 * logprob.exp();
    if percent < 0.1 { format!("{percent:.1e}%") } else { format!("{percent:.1}%") }
}

/// The texture of the map that was last drawn.
#[derive(Default)]
pub struct Tint(Option<(Map, Scale, TextureHandle)>);

impl Tint {
    pub fn of(&mut self, ctx: &Context, map: &Map, scale: Scale) -> TextureId {
        let drawn = self.0.take().filter(|(drawn, own, _)| drawn == map && *own == scale).unwrap_or_else(|| {
            let tint = overlay::tint(map, scale);
            let pixels = ColorImage::from_rgba_unmultiplied([tint.width() as usize, tint.height() as usize], &tint);
            (map.clone(), scale, ctx.load_texture("heatmap", pixels, TextureOptions::LINEAR))
        });
        self.0.insert(drawn).2.id()
    }
}

/// From the right: the map's colours, with a mark at the value under the pointer, which is from 0 to 1 each way.
pub fn legend(ui: &mut Ui, map: &Map, scale: Scale, pointer: Option<Vec2>) {
    const STEPS: u32 = 16;
    let [low, high] = scale.ends(map);
    if let Some(emptiness) = map.emptiness().filter(|_| high <= 0.0) {
        ui.add(Label::new(widgets::hint(ui, emptiness)).truncate());
        return;
    }
    ui.label(widgets::hint(ui, rounded(high)));
    let (bar, response) = ui.allocate_exact_size(LEGEND, Sense::hover());
    let name = format!("Legend: from {} to {}", rounded(low), rounded(high));
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &name));
    ui.label(widgets::hint(ui, rounded(low)));

    let mut mesh = Mesh::default();
    for step in 0..=STEPS {
        let along = step as f32 / STEPS as f32;
        let [r, g, b] = scale.colour(along);
        for side in [0.0, 1.0] {
            mesh.colored_vertex(bar.lerp_inside(vec2(along, side)), Color32::from_rgb(r, g, b));
        }
        if step > 0 {
            mesh.add_triangle(2 * step - 2, 2 * step - 1, 2 * step);
            mesh.add_triangle(2 * step - 1, 2 * step, 2 * step + 1);
        }
    }
    ui.painter().add(mesh);
    if let Some(at) = pointer {
        let x = bar.left() + bar.width() * ((map.at(at.x, at.y) - low) / (high - low)).max(0.0);
        ui.painter().vline(x, Rect::expand(bar, HALF).y_range(), Stroke::new(2.0, palette(ui).text));
    }
    response.on_hover_text(match scale {
        Scale::Heat => {
            "Brighter means that the model relied more on that place. Values are the method's own, not rescaled."
        }
        Scale::Signed => "Orange is where the first map is stronger, and purple the second, once each has a mean of 1.",
    });
}
