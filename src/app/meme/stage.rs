//! The preview, on which texts and the crop are dragged.

use std::sync::Arc;

use eframe::egui::{
    Color32, ColorImage, CursorIcon, Image, Rect, Response, Role, Sense, Stroke, StrokeKind, TextureHandle,
    TextureOptions, Ui, UiBuilder, Vec2, WidgetInfo, pos2, vec2,
};
use image::RgbImage;

use crate::app::theme::{GAP, HALF, SMALL_RADIUS, WIDE, palette};
use crate::app::{canvas, widgets};
use crate::jobs::{Job, Wake, Worker};
use crate::meme::{Design, Layout, Sheet, Typesetter};
use crate::picture::{self, Picture, PictureId};

/// The preview's longer side grows in steps of this many pixels, so that resizing the window seldom paints it again.
const SIDE_STEP: u32 = 128;
const LONGEST_SIDE: u32 = 2048;

/// A picture, its design, and the preview's longer side.
type Wanted = (PictureId, Design, u32);

/// Lengths are in widths and heights of the meme.
struct Measures {
    size: [u32; 2],
    /// As it was painted. The design may have moved on.
    layout: Layout,
    /// Each text's number, and where it is until it is dragged.
    homes: Vec<(usize, Rect)>,
    slack: Vec2,
    warning: Option<String>,
}

#[derive(Default)]
struct Painter {
    typesetter: Typesetter,
    /// The last picture, at the size that its preview needed.
    reduced: Option<((PictureId, u32), RgbImage)>,
}

impl Painter {
    fn paint(&mut self, picture: &Picture, design: &Design, side: u32) -> crate::error::Result<(Measures, ColorImage)> {
        let sheet = Sheet::new(&mut self.typesetter, design, picture.pixels.dimensions())?;
        let longest = u64::from(picture.pixels.width().max(picture.pixels.height()));
        let needed = longest * u64::from(side) / u64::from(sheet.size[0].max(sheet.size[1]));
        let key = (picture.id.clone(), needed.min(longest) as u32);
        self.reduced.take_if(|(known, _)| *known != key);
        let (_, pixels) =
            self.reduced.get_or_insert_with(|| (key.clone(), picture::shrink_to_fit(&picture.pixels, key.1)));
        let [width, height] = sheet.size.map(f64::from);
        let corner = |x: f64, y: f64| pos2((x / width) as f32, (y / height) as f32);
        let homes = sheet
            .blocks
            .iter()
            .map(|it| (it.text, Rect::from_min_max(corner(it.home.x0, it.home.y0), corner(it.home.x1, it.home.y1))));
        let slack = corner(sheet.slack()[0].into(), sheet.slack()[1].into()).to_vec2();
        let (layout, homes) = (design.look.layout, homes.collect());
        let measures = Measures { size: sheet.size, layout, homes, slack, warning: sheet.warning() };
        Ok((measures, widgets::colour_image(&picture::shrink_to_fit(&sheet.paint(pixels), LONGEST_SIDE))))
    }
}

pub struct Stage {
    worker: Worker<Painter>,
    asked: Option<Wanted>,
    painting: Option<Job<(Measures, ColorImage)>>,
    shown: Option<Result<(Measures, TextureHandle), String>>,
}

impl Stage {
    pub fn new(wake: &Wake) -> Self {
        Self {
            worker: Worker::spawn("meme", Painter::default(), wake.clone()),
            asked: None,
            painting: None,
            shown: None,
        }
    }

    pub fn size(&self) -> Option<[u32; 2]> {
        Some(self.shown.as_ref()?.as_ref().ok()?.0.size)
    }

    /// One painting at a time, always of the latest design.
    fn follow(&mut self, ui: &Ui, picture: &Arc<Picture>, design: &Design, room: Vec2) {
        if self.asked.as_ref().is_some_and(|(id, ..)| *id != picture.id) {
            (self.painting, self.shown) = (None, None);
        }
        if let Some(outcome) = self.painting.as_ref().and_then(|job| job.poll(drop)) {
            let upload = |(measures, pixels)| (measures, ui.ctx().load_texture("meme", pixels, TextureOptions::LINEAR));
            (self.painting, self.shown) = (None, Some(outcome.map(upload).map_err(|error| error.to_string())));
            // The toolbar has already been drawn with the old size.
            ui.ctx().request_repaint();
        }
        let side = ((room.max_elem() * ui.pixels_per_point()) as u32)
            .next_multiple_of(SIDE_STEP)
            .clamp(SIDE_STEP, LONGEST_SIDE);
        let wanted = Some((picture.id.clone(), design.clone(), side));
        if self.painting.is_none() && self.asked != wanted {
            let (picture, design) = (Arc::clone(picture), design.clone());
            self.painting = Some(self.worker.submit(move |painter, _| painter.paint(&picture, &design, side)));
            self.asked = wanted;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, picture: &Arc<Picture>, design: &mut Design) {
        let view = ui.max_rect().shrink(WIDE);
        let problem = match &self.shown {
            None => None,
            Some(Err(cause)) => Some(cause),
            Some(Ok((measures, texture))) => {
                let size = vec2(measures.size[0] as f32, measures.size[1] as f32);
                let place = Rect::from_center_size(view.center(), size * (view.size() / size).min_elem());
                ui.painter().add(ui.visuals().popup_shadow.as_shape(place, 0));
                Image::new(texture).paint_at(ui, place);
                handles(ui, place, measures, design);
                measures.warning.as_ref()
            }
        };
        problem.into_iter().for_each(|it| {
            _ = ui.scope_builder(UiBuilder::new().max_rect(view), |ui| widgets::problem(ui, it, |_| {}))
        });
        self.follow(ui, picture, design, view.size());
    }
}

fn handles(ui: &mut Ui, place: Rect, measures: &Measures, design: &mut Design) {
    let moved = |ui: &Ui, response: &Response| {
        (response.drag_delta() + GAP * canvas::arrow_presses(ui, response)) / place.size()
    };
    let whole = ui.interact(place, ui.scope_id().with("meme"), Sense::click_and_drag());
    whole.widget_info(|| WidgetInfo::labeled(Role::Image, true, "The meme"));
    widgets::focus_ring(ui, &whole, 0);
    if measures.slack.max_elem() > 0.0 {
        let axis = usize::from(measures.slack.y > measures.slack.x);
        design.keeps = (design.keeps - moved(ui, &whole)[axis] / measures.slack[axis]).clamp(0.0, 1.0);
        whole.on_hover_and_drag_cursor([CursorIcon::ResizeHorizontal, CursorIcon::ResizeVertical][axis]);
    }
    for &(text, home) in &measures.homes {
        let within = |shift: Vec2| shift.min(pos2(1.0, 1.0) - home.max).max(-home.min.to_vec2());
        let (shift, corner) =
            (within(design.shifts[text].into()), |at: eframe::egui::Pos2| place.lerp_inside(at.to_vec2()));
        let rect = Rect::from_min_max(corner(home.min + shift), corner(home.max + shift)).expand(HALF);
        let response = ui.interact(rect, ui.scope_id().with(text), Sense::click_and_drag());
        let name = if measures.layout == Layout::Classic {
            ["Move the top text", "Move the bottom text"][text]
        } else {
            "Move the text"
        };
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
        match moved(ui, &response) {
            _ if response.double_clicked() => design.shifts[text] = [0.0; 2],
            by if by == Vec2::ZERO => {}
            by => design.shifts[text] = within(shift + by).into(),
        }
        if response.clicked() {
            response.request_focus();
        }
        if response.hovered() || response.dragged() || response.has_focus() {
            for (width, colour) in [(3.0, Color32::from_black_alpha(90)), (1.5, palette(ui).accent)] {
                ui.painter().rect_stroke(rect, SMALL_RADIUS, Stroke::new(width, colour), StrokeKind::Middle);
            }
        }
        response.on_hover_and_drag_cursor(CursorIcon::Move);
    }
}
