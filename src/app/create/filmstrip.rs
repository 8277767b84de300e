//! The open pictures, as a row of thumbnails. Only those on screen are decoded and drawn.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use eframe::egui::{Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use crate::app::commands::Command;
use crate::app::store::Store;
use crate::app::theme::{GAP, HALF, SMALL_RADIUS, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::widgets;
use crate::files;
use crate::jobs::Wake;

const TILE: Vec2 = vec2(72.0, 48.0);
const PITCH: f32 = TILE.x + GAP;
const THUMBNAIL_SIDE: u32 = 160;

pub struct Filmstrip {
    paths: Vec<PathBuf>,
    current: usize,
    /// Whether to scroll the current picture into view.
    reveal: bool,
    thumbnails: Thumbnails,
}

impl Filmstrip {
    pub fn new(paths: Vec<PathBuf>, in_view: &str, wake: &Wake) -> Self {
        let current = paths.iter().position(|path| path.to_string_lossy() == in_view).unwrap_or(0);
        Self { paths, current, reveal: true, thumbnails: Thumbnails::new(THUMBNAIL_SIDE, wake) }
    }

    pub fn current(&self) -> Option<&Path> {
        self.paths.get(self.current).map(PathBuf::as_path)
    }

    /// The picture in view, the next one and the previous one.
    pub fn nearby(&self) -> Vec<&Path> {
        let path = |by| self.paths.get(self.current.checked_add_signed(by)?).map(PathBuf::as_path);
        [0, 1, -1].into_iter().filter_map(path).collect()
    }

    pub fn position(&self) -> Option<(usize, usize)> {
        self.current().map(|_| (self.current, self.paths.len()))
    }

    /// Adds those that are not open yet, and turns to the first of `paths`.
    pub fn add(&mut self, paths: Vec<PathBuf>, store: &mut Store) {
        let mut known: HashSet<PathBuf> = self.paths.iter().cloned().collect();
        for path in &paths {
            self.thumbnails.forget(path);
            if known.insert(path.clone()) {
                self.paths.push(path.clone());
            }
        }
        self.turn_to(self.paths.iter().position(|path| Some(path) == paths.first()).unwrap_or(self.current));
        store.write(move |library| library.add_to_filmstrip(&paths));
    }

    pub fn step(&mut self, by: isize) {
        self.turn_to(self.current.saturating_add_signed(by));
    }

    pub fn close_current(&mut self, store: &mut Store) {
        self.close(self.current..(self.current + 1).min(self.paths.len()), store);
    }

    pub fn close_all(&mut self, store: &mut Store) {
        self.close(0..self.paths.len(), store);
    }

    fn close(&mut self, places: std::ops::Range<usize>, store: &mut Store) {
        let closed: Vec<PathBuf> = self.paths.drain(places).collect();
        self.turn_to(self.current);
        store.write(move |library| library.remove_from_filmstrip(&closed));
    }

    fn turn_to(&mut self, place: usize) {
        self.current = place.min(self.paths.len().saturating_sub(1));
        self.reveal = true;
    }

    pub fn show(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        // So that a plain mouse wheel moves the strip.
        ui.style_mut().always_scroll_the_only_direction = true;
        ScrollArea::horizontal().auto_shrink([false, true]).show_viewport(ui, |ui, viewport| {
            let (strip, _) =
                ui.allocate_exact_size(vec2(self.paths.len() as f32 * PITCH + GAP, TILE.y + GAP), Sense::hover());
            let tile_at = |place: usize| Rect::from_min_size(strip.min + vec2(GAP + place as f32 * PITCH, HALF), TILE);
            if std::mem::take(&mut self.reveal) {
                ui.scroll_to_rect(tile_at(self.current).expand2(vec2(GAP, 0.0)), None);
            }

            let end = ((viewport.max.x / PITCH) as usize + 1).min(self.paths.len());
            let visible = ((viewport.min.x / PITCH) as usize).min(end)..end;
            self.thumbnails.focus_on(&self.paths[visible.clone()]);
            for place in visible {
                self.tile(ui, place, tile_at(place), commands);
            }
        });
    }

    fn tile(&mut self, ui: &mut Ui, place: usize, rect: Rect, commands: &mut Vec<Command>) {
        let (colours, path) = (palette(ui), &self.paths[place]);
        let name = files::name(path);
        let response = ui.interact(rect, ui.scope_id().with(path), Sense::click());
        response
            .widget_info(|| WidgetInfo::selected(Role::Button, true, place == self.current, format!("Show {name}")));
        let tooltip = self.thumbnails.paint(ui, path, rect);
        if place == self.current || response.hovered() {
            let colour = if place == self.current { colours.accent } else { colours.muted };
            ui.painter().rect_stroke(rect.expand(1.0), SMALL_RADIUS + 1, Stroke::new(2.0, colour), StrokeKind::Outside);
        }
        widgets::focus_ring(ui, &response, SMALL_RADIUS);
        if response.clicked() || response.secondary_clicked() {
            self.current = place;
            ui.ctx().request_repaint();
        }
        response.on_hover_text(tooltip).context_menu(|ui| {
            let closers = [Command::ClosePicture, Command::CloseAllPictures];
            commands.extend(closers.into_iter().filter(|command| ui.button(command.facts().label).clicked()));
        });
    }
}
