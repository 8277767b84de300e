//! Small copies of pictures, decoded off the UI thread when they are first drawn.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use eframe::egui::{Align2, Image, Rect, Role, Sense, TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo};
use image::RgbImage;

use super::theme::{self, SMALL_RADIUS, palette};
use super::{icons, widgets};
use crate::jobs::{Job, Wake, Worker};
use crate::{files, picture};

/// Beyond this many, those that are off screen are let go.
const KEPT: usize = 400;

enum Thumbnail {
    Decoding(Job<RgbImage>),
    Ready(TextureHandle),
    Failed(String),
}

pub struct Thumbnails {
    side: u32,
    worker: Worker<()>,
    known: HashMap<PathBuf, Thumbnail>,
}

impl Thumbnails {
    pub fn new(side: u32, wake: &Wake) -> Self {
        Self { side, worker: Worker::spawn("thumbnails", (), wake.clone()), known: HashMap::new() }
    }

    pub fn forget(&mut self, path: &Path) {
        self.known.remove(path);
    }

    /// Stops decoding those that have left the screen.
    pub fn focus_on(&mut self, on_screen: &[PathBuf]) {
        let crowded = self.known.len() > KEPT;
        self.known.retain(|path, thumbnail| {
            on_screen.contains(path) || !(crowded || matches!(thumbnail, Thumbnail::Decoding(_)))
        });
    }

    /// Fills `rect` with the picture, and returns its name, or why it cannot be shown.
    pub fn paint(&mut self, ui: &Ui, path: &Path, rect: Rect) -> String {
        let thumbnail = self.known.entry(path.to_owned()).or_insert_with_key(|path| {
            let (path, side) = (path.clone(), self.side);
            Thumbnail::Decoding(self.worker.submit(move |(), reporter| {
                reporter.check()?;
                picture::thumbnail(&path, side)
            }))
        });
        if let Thumbnail::Decoding(job) = thumbnail
            && let Some(outcome) = job.poll(drop)
        {
            let upload =
                |pixels| ui.ctx().load_texture("thumbnail", widgets::colour_image(&pixels), TextureOptions::LINEAR);
            *thumbnail =
                outcome.map(upload).map_or_else(|error| Thumbnail::Failed(error.to_string()), Thumbnail::Ready);
        }

        let (colours, painter) = (palette(ui), ui.painter());
        painter.rect_filled(rect, SMALL_RADIUS, colours.control);
        match thumbnail {
            Thumbnail::Decoding(_) => {}
            Thumbnail::Ready(texture) => {
                let image = Image::new(&*texture).uv(widgets::cover(texture.resolution_vec2(), rect.size()));
                image.corner_radius(SMALL_RADIUS).paint_at(ui, rect);
            }
            Thumbnail::Failed(cause) => {
                let font = theme::icons(theme::LARGE_ICON);
                painter.text(rect.center(), Align2::CENTER_CENTER, icons::WARNING, font, colours.danger);
                return cause.clone();
            }
        }
        files::name(path)
    }

    /// A thumbnail that is only looked at.
    pub fn tile(&mut self, ui: &mut Ui, path: &Path, size: Vec2) {
        let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
        let name = self.paint(ui, path, rect);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, &name));
        response.on_hover_text(name);
    }
}
