//! Drawing the picture, with zoom, pan and a heatmap over it.

use std::sync::Arc;

use eframe::egui::{
    Color32, ColorImage, Context, CursorIcon, Image, PointerButton, Rect, Response, Role, Sense, TextureHandle,
    TextureId, TextureOptions, Ui, Vec2, WidgetInfo, vec2,
};
use image::RgbImage;

use crate::app::theme::{RADIUS, WIDE};
use crate::app::widgets;
use crate::picture;

const LARGEST_TEXTURE: usize = 4096;
const SMALLEST_TEXTURE: u32 = 512;
/// Screen pixels for each picture pixel at the closest zoom.
const CLOSEST: f32 = 16.0;
/// Points of scrolling that zoom by a factor of e.
const SCROLL_PER_ZOOM: f32 = 320.0;

/// The picture at halving sizes, since a large texture drawn small shimmers.
pub struct Pyramid {
    size: Vec2,
    /// Largest first. Each is uploaded when it is first needed.
    levels: Vec<(Arc<ColorImage>, Option<TextureHandle>)>,
}

impl Pyramid {
    pub fn new(pixels: &RgbImage, largest_texture: usize) -> Self {
        let halved = |level: &RgbImage| {
            let side = level.width().max(level.height());
            (side >= 2 * SMALLEST_TEXTURE).then(|| picture::shrink_to_fit(level, side / 2))
        };
        let first = picture::shrink_to_fit(pixels, largest_texture.min(LARGEST_TEXTURE) as u32);
        let levels =
            std::iter::successors(Some(first), halved).map(|level| (Arc::new(widgets::colour_image(&level)), None));
        Self { size: vec2(pixels.width() as f32, pixels.height() as f32), levels: levels.collect() }
    }

    fn texture(&mut self, ctx: &Context, screen_pixels_wide: f32) -> TextureId {
        let level =
            self.levels.iter().rposition(|(pixels, _)| pixels.width() as f32 >= screen_pixels_wide).unwrap_or(0);
        let (pixels, texture) = &mut self.levels[level];
        texture.get_or_insert_with(|| ctx.load_texture("picture", Arc::clone(pixels), TextureOptions::LINEAR)).id()
    }
}

pub struct Canvas {
    pyramid: Pyramid,
    /// 1 fits the view.
    zoom: f32,
    /// From the view's centre to the picture's, in points.
    pan: Vec2,
    /// Screen pixels for each picture pixel when the picture fits the view.
    fitted_scale: f32,
    pointer: Option<Vec2>,
}

impl Canvas {
    pub fn new(pyramid: Pyramid) -> Self {
        Self { pyramid, zoom: 1.0, pan: Vec2::ZERO, fitted_scale: 1.0, pointer: None }
    }

    pub fn scale(&self) -> f32 {
        self.zoom * self.fitted_scale
    }

    pub fn pointer(&self) -> Option<Vec2> {
        self.pointer
    }

    pub fn fit(&mut self) {
        (self.zoom, self.pan) = (1.0, Vec2::ZERO);
    }

    /// Whatever is at `anchor`, measured from the view's centre, stays there.
    pub fn zoom_by(&mut self, factor: f32, anchor: Vec2) {
        let zoom = (self.zoom * factor).clamp(0.25, (CLOSEST / self.fitted_scale).max(1.0));
        self.pan = anchor + (self.pan - anchor) * (zoom / self.zoom);
        self.zoom = zoom;
    }

    /// Returns where the picture is on the screen. Unless it `pans`, only the middle button drags it.
    pub fn show(&mut self, ui: &mut Ui, heatmap: Option<(TextureId, f32)>, pans: bool) -> (Rect, Response) {
        let (view, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        let name = if heatmap.is_some() { "The picture with its heatmap" } else { "The picture" };
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, name));
        let room = view.shrink(WIDE).size().max(Vec2::splat(1.0));
        let (fitted, scale_before) = ((room / self.pyramid.size).min_elem(), self.scale());
        self.fitted_scale = fitted * ui.pixels_per_point();

        if let Some(pointer) = response.hover_pos() {
            let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / SCROLL_PER_ZOOM).exp());
            self.zoom_by(factor, pointer - view.center());
        }
        let drags = pans || response.dragged_by(PointerButton::Middle);
        self.pan += response.drag_delta() * f32::from(drags) - 4.0 * WIDE * arrow_presses(ui, &response);
        if pans && response.double_clicked() {
            self.fit();
        }
        let size = self.pyramid.size * fitted * self.zoom;
        let slack = ((size - room) / 2.0).max(Vec2::ZERO);
        self.pan = self.pan.clamp(-slack, slack);
        if self.scale() != scale_before {
            // The toolbar has already been drawn with the old figure.
            ui.ctx().request_repaint();
        }

        let on_screen = Rect::from_center_size(view.center() + self.pan, size);
        self.pointer = response.hover_pos().filter(|at| on_screen.contains(*at)).map(|at| (at - on_screen.min) / size);
        ui.shrink_clip_rect(view);
        ui.painter().add(ui.visuals().popup_shadow.as_shape(on_screen, RADIUS));
        let picture = self.pyramid.texture(ui.ctx(), size.x * ui.pixels_per_point());
        for (texture, opacity) in std::iter::once((picture, 1.0)).chain(heatmap) {
            Image::new((texture, size))
                .tint(Color32::WHITE.gamma_multiply(opacity))
                .corner_radius(RADIUS)
                .paint_at(ui, on_screen);
        }
        widgets::focus_ring(ui, &response.clone().with_new_rect(view.shrink(WIDE / 4.0)), RADIUS);
        (
            on_screen,
            if pans && self.zoom > 1.0 { response.on_hover_and_drag_cursor(CursorIcon::Grab) } else { response },
        )
    }
}

/// Rightwards and downwards, while the control has the focus, which the arrows then do not take away.
pub fn arrow_presses(ui: &Ui, response: &Response) -> Vec2 {
    use eframe::egui::{EventFilter, Key};

    if !response.has_focus() {
        return Vec2::ZERO;
    }
    let arrows = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(response.id, arrows));
    let presses = |key| ui.input(|input| input.num_presses(key)) as f32;
    vec2(presses(Key::ArrowRight) - presses(Key::ArrowLeft), presses(Key::ArrowDown) - presses(Key::ArrowUp))
}
