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
const KEPT: usize = 200;
/// Each may hold a whole picture.
const MOST_WORKERS: usize = 3;

enum Thumbnail {
    Decoding(Job<RgbImage>),
    Ready(TextureHandle),
    Failed(String),
}

pub struct Thumbnails {
    side: u32,
    /// They take turns.
    workers: Vec<Worker<()>>,
    known: HashMap<PathBuf, Thumbnail>,
}

impl Thumbnails {
    pub fn new(side: u32, wake: &Wake) -> Self {
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
        Self {
            side,
            workers: (0..count).map(|_| Worker::spawn("thumbnails", (), wake.clone())).collect(),
            known: HashMap::new(),
        }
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
        self.draw(ui, path, rect, false)
    }

    /// The same, but with nothing cut off.
    pub fn paint_whole(&mut self, ui: &Ui, path: &Path, rect: Rect) -> String {
        self.draw(ui, path, rect, true)
    }

    fn draw(&mut self, ui: &Ui, path: &Path, mut rect: Rect, is_whole: bool) -> String {
        let thumbnail = self.known.entry(path.to_owned()).or_insert_with_key(|path| {
            let (path, side) = (path.clone(), self.side);
            self.workers.rotate_left(1);
            Thumbnail::Decoding(self.workers[0].submit(move |(), reporter| {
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
                if is_whole {
                    let size = texture.resolution_vec2();
                    rect = Rect::from_center_size(rect.center(), size * (rect.size() / size).min_elem());
                }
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
