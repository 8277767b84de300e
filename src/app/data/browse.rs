//! A set's pictures in a grid, and the captions of one of them.

use std::sync::Arc;

use eframe::egui::{
    Align2, Color32, Frame, Image, Label, Panel, Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, TextureHandle,
    TextureOptions, Ui, Vec2, WidgetInfo, vec2,
};
use image::RgbImage;

use crate::app::chooser::discard;
use crate::app::effort::Effort;
use crate::app::theme::{self, GAP, HALF, RADIUS, SMALL_RADIUS, WIDE, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{icons, widgets};
use crate::dataset::{Caption, Counts, DataSet, Kind};
use crate::jobs::{Wake, Worker};
use crate::{files, picture};

const TILE: Vec2 = vec2(112.0, 88.0);
const SIDE_WIDTH: f32 = 384.0;
const PREVIEW_HEIGHT: f32 = 200.0;
const CAPTIONS_AT_A_TIME: usize = 100;

/// A picture's place in the set, and those of its captions that match, the best scored first.
type Match = (usize, Vec<u32>);

pub struct Browser {
    worker: Worker<()>,
    set: Option<Arc<DataSet>>,
    query: String,
    matches: Effort<Vec<Match>>,
    /// Among the matches.
    chosen: usize,
    captions_shown: usize,
    preview: Effort<RgbImage>,
    texture: Option<TextureHandle>,
}

impl Browser {
    pub fn new(wake: &Wake) -> Self {
        Self {
            worker: Worker::spawn("browser", (), wake.clone()),
            set: None,
            query: String::new(),
            matches: Effort::Unasked,
            chosen: 0,
            captions_shown: 0,
            preview: Effort::Unasked,
            texture: None,
        }
    }

    pub fn open(&mut self, set: Option<Arc<DataSet>>) {
        discard((std::mem::replace(&mut self.set, set), std::mem::take(&mut self.matches)));
        self.query.clear();
    }

    pub fn poll(&mut self) {
        self.matches.poll();
        self.preview.poll();
    }

    fn choose(&mut self, place: usize) {
        (self.chosen, self.captions_shown, self.preview, self.texture) =
            (place, CAPTIONS_AT_A_TIME, Effort::Unasked, None);
    }

    /// A picture whose name matches has all of its captions.
    fn search(&mut self) {
        let (Some(set), query) = (self.set.clone(), self.query.trim().to_lowercase()) else { return };
        let job = self.worker.submit(move |(), reporter| {
            let (has, mut found) = (|text: &str| query.is_empty() || text.to_lowercase().contains(&query), Vec::new());
            for (place, entry) in set.pictures.iter().enumerate() {
                reporter.check()?;
                let (is_named, caption) = (has(&files::name(&entry.path)), |at: &u32| &entry.captions[*at as usize]);
                let mut own: Vec<u32> =
                    (0..entry.captions.len() as u32).filter(|at| is_named || has(&caption(at).answer)).collect();
                let score = |at: &u32| set.score(caption(at)).unwrap_or(f32::MIN);
                own.sort_by(|a, b| score(b).total_cmp(&score(a)));
                found.extend((!own.is_empty()).then_some((place, own)));
            }
            Ok(found)
        });
        self.matches = job.into();
        self.choose(0);
    }

    pub fn show(&mut self, ui: &mut Ui, set: &DataSet, thumbnails: &mut Thumbnails) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, WIDE));
        Panel::right("browsed").resizable(false).exact_size(SIDE_WIDTH).frame(frame).show(ui, |ui| self.side(ui, set));
        Frame::new().inner_margin(theme::margin(WIDE, GAP + HALF)).show(ui, |ui| {
            let (name, width) = ("Search the captions and file names", ui.available_width());
            let field = widgets::field(ui, &mut self.query, name, name, Some(icons::MAGNIFIER), width);
            if field.changed() || matches!(self.matches, Effort::Unasked) {
                self.search();
            }
            let Some(matches) = self.matches.result() else { return };
            let captions = matches.iter().map(|(_, own)| own.len()).sum();
            ui.label(widgets::hint(ui, format!("Showing {}", Counts { pictures: matches.len(), captions })));
            grid(ui, set, matches, self.chosen, thumbnails).into_iter().for_each(|place| self.choose(place));
        });
    }

    fn side(&mut self, ui: &mut Ui, set: &DataSet) {
        let Some((place, own)) = self.matches.result().and_then(|matches| matches.get(self.chosen)) else { return };
        let (entry, size) = (&set.pictures[*place], vec2(ui.available_width(), PREVIEW_HEIGHT));
        if let Effort::Unasked = self.preview {
            let path = entry.path.clone();
            let job = self.worker.submit(move |(), reporter| {
                reporter.check().and_then(|()| picture::thumbnail(&path, 2 * SIDE_WIDTH as u32))
            });
            self.preview = job.into();
        }
        if let Effort::Done(Err(error)) = &self.preview {
            widgets::problem(ui, &error.to_string(), |_| {});
        } else if let ((room, _), Some(pixels)) = (ui.allocate_exact_size(size, Sense::hover()), self.preview.result())
        {
            let upload = || ui.ctx().load_texture("browsed", widgets::colour_image(pixels), TextureOptions::LINEAR);
            let texture = &*self.texture.get_or_insert_with(upload);
            let fitted = texture.resolution_vec2() * (size / texture.resolution_vec2()).min_elem();
            Image::new(texture).corner_radius(RADIUS).paint_at(ui, Rect::from_center_size(room.center(), fitted));
        }
        ui.horizontal(|ui| {
            entry.split.into_iter().for_each(|split| _ = widgets::badge(ui, split.name()));
            ui.add(Label::new(widgets::bold(files::name(&entry.path), theme::BODY_TEXT)).truncate());
        });
        ScrollArea::vertical().id_salt(place).auto_shrink(false).show(ui, |ui| {
            own.iter().take(self.captions_shown).for_each(|at| card(ui, set, &entry.captions[*at as usize]));
            if own.len() > self.captions_shown && ui.button(format!("Show more of the {}", own.len())).clicked() {
                self.captions_shown += CAPTIONS_AT_A_TIME;
            }
        });
    }
}

fn card(ui: &mut Ui, set: &DataSet, caption: &Caption) {
    widgets::card(ui).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = HALF;
        ui.add(Label::new(format!("{:.2000}", caption.answer)).wrap().selectable(true));
        let facts = [
            set.score(caption).map(|score| format!("score {score}")),
            (caption.kind != Kind::Unstated).then(|| caption.kind.name().to_owned()),
            set.system(caption).map(str::to_owned),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        (!facts.is_empty()).then(|| widgets::advice(ui, facts));
    });
}

/// Returns the place of the one that was clicked.
fn grid(ui: &mut Ui, set: &DataSet, matches: &[Match], chosen: usize, thumbnails: &mut Thumbnails) -> Option<usize> {
    let (room, colours) = (ui.available_width() - GAP, palette(ui));
    let across = (((room + GAP) / (TILE.x + GAP)) as usize).max(1);
    let (size, mut clicked, mut on_screen) = (vec2((room + GAP) / across as f32 - GAP, TILE.y), None, Vec::new());
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, size.y, matches.len().div_ceil(across), |ui, rows| {
        for row in rows {
            ui.horizontal(|ui| {
                for (place, (picture, own)) in matches.iter().enumerate().skip(row * across).take(across) {
                    let ((rect, response), path) =
                        (ui.allocate_exact_size(size, Sense::click()), &set.pictures[*picture].path);
                    let name = thumbnails.paint(ui, path, rect);
                    response.widget_info(|| WidgetInfo::selected(Role::ListBoxOption, true, place == chosen, &name));
                    let count = ui.painter().layout_no_wrap(
                        own.len().to_string(),
                        theme::bold(theme::SMALL_TEXT),
                        Color32::WHITE,
                    );
                    let tag =
                        Align2::RIGHT_BOTTOM.anchor_size(rect.max - Vec2::splat(HALF), count.size() + vec2(GAP, 2.0));
                    ui.painter().rect_filled(tag, HALF, Color32::from_black_alpha(160));
                    ui.painter().galley(tag.center() - count.size() / 2.0, count, Color32::WHITE);
                    if place == chosen {
                        ui.painter().rect_stroke(
                            rect,
                            SMALL_RADIUS,
                            Stroke::new(3.0, colours.accent),
                            StrokeKind::Inside,
                        );
                    }
                    widgets::focus_ring(ui, &response, SMALL_RADIUS);
                    clicked = clicked.or(response.on_hover_text(name).clicked().then_some(place));
                    on_screen.push(path.clone());
                }
            });
        }
    });
    thumbnails.focus_on(&on_screen);
    clicked
}
