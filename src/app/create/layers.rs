//! The words and objects that were found in the picture, as boxes over it.

use std::sync::Arc;

use eframe::egui::{Align2, Color32, Frame, Label, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, vec2};

use crate::app::Shared;
use crate::app::commands::Command;
use crate::app::effort::Effort;
use crate::app::theme::{self, CONTROL_HEIGHT, HALF, palette};
use crate::app::{plots, widgets};
use crate::error::Result;
use crate::hub::Network;
use crate::jobs::{Reporter, Wake, Worker};
use crate::perceive::{Found, Perceiver};
use crate::picture::{Picture, PictureId};
use crate::score::Scorer;
use crate::{files, markup};

const WORDS_LISTED: usize = 200;

struct Layer {
    command: Command,
    noun: &'static str,
    networks: &'static [Network],
    find: fn(&mut Perceiver, &Picture, &Reporter) -> Result<Vec<Found>>,
    /// It starts off, since turning it on may start a download.
    is_on: bool,
    found: Effort<Vec<Found>>,
}

pub struct Layers {
    wake: Wake,
    /// With the model's generation that it was made for. It is not the scores' own, which it would hold up.
    worker: Option<(u64, Worker<Scorer>)>,
    picture: Option<PictureId>,
    both: [Layer; 2],
}

impl Layers {
    pub fn new(wake: &Wake) -> Self {
        let layer = |command, noun, networks, find| Layer {
            command,
            noun,
            networks,
            find,
            is_on: false,
            found: Effort::Unasked,
        };
        let words = layer(Command::ToggleWords, "word", &Network::OCR[..], Perceiver::words as fn(&mut _, &_, &_) -> _);
        let objects = layer(Command::ToggleObjects, "object", &[Network::Detr], Perceiver::sure_objects);
        Self { wake: wake.clone(), worker: None, picture: None, both: [words, objects] }
    }

    pub fn toggle(&mut self, command: Command) {
        for layer in self.both.iter_mut().filter(|layer| layer.command == command) {
            (layer.is_on, layer.found) = (!layer.is_on, Effort::Unasked);
        }
    }

    pub fn follow(&mut self, picture: Option<&Arc<Picture>>, shared: &Shared) {
        let (id, generation) = (picture.map(|picture| picture.id.clone()), shared.model.generation());
        if self.worker.take_if(|(own, _)| *own != generation).is_some() || id != self.picture {
            self.both.iter_mut().for_each(|layer| layer.found = Effort::Unasked);
            self.picture = id;
        }
        for layer in self.both.iter_mut().filter(|layer| layer.is_on) {
            if let (Effort::Unasked, Some(picture)) = (&layer.found, picture.cloned()) {
                let spawn = || (generation, Worker::spawn("perception", shared.model.scorer(), self.wake.clone()));
                let ((_, worker), find) = (self.worker.get_or_insert_with(spawn), layer.find);
                let job = worker.submit(move |scorer, reporter| {
                    reporter.step("Looking", 0, 1).and_then(|()| find(&mut scorer.perceiver, &picture, reporter))
                });
                layer.found = job.into();
            }
            layer.found.poll();
        }
    }

    /// From the right.
    pub fn switches(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        for layer in self.both.iter().rev() {
            let size = files::size(layer.networks.iter().map(|network| network.download_bytes()).sum());
            let switch = widgets::command_icon(ui, layer.command, CONTROL_HEIGHT, Some(layer.is_on));
            commands.extend(
                switch.on_hover_text(format!("The first use downloads {size}.")).clicked().then_some(layer.command),
            );
        }
    }

    /// A line for each layer that is on.
    pub fn status(&mut self, ui: &mut Ui) {
        for (place, layer) in self.both.iter_mut().enumerate().filter(|(_, layer)| layer.is_on) {
            layer.is_on = !layer.found.show(ui, &format!("Stop looking for {}s", layer.noun));
            let Some(found) = layer.found.result() else { continue };
            let labels: Vec<&str> = found.iter().take(WORDS_LISTED).map(|one| one.label.as_str()).collect();
            let list = markup::one_line(&labels.join([" ", ", "][place]));
            let line =
                format!("{}{}{list}", files::count(found.len(), layer.noun), if list.is_empty() { "" } else { ": " });
            ui.horizontal(|ui| {
                widgets::dot(ui, plots::colour(ui, place));
                ui.add(Label::new(widgets::hint(ui, line)).truncate());
            });
        }
    }

    /// `picture` is where it lies on the screen. Words are too many to name, so each shows its text when pointed at.
    pub fn draw(&self, ui: &Ui, picture: Rect) {
        for (place, layer) in self.both.iter().enumerate() {
            for (number, one) in layer.found.result().into_iter().flatten().enumerate() {
                let [left, top, right, bottom] = one.bounds;
                let rect = Rect::from_min_max(picture.lerp_inside([left, top]), picture.lerp_inside([right, bottom]));
                let response = ui.interact(rect, ui.scope_id().with((place, number)), Sense::hover());
                let (painter, name) = (ui.painter(), format!("{} {:.0}%", one.label, 100.0 * one.confidence));
                response.widget_info(|| WidgetInfo::labeled(Role::Note, true, &name));
                let colour = plots::colour(ui, place);
                if layer.command == Command::ToggleWords && !response.contains_pointer() {
                    painter.rect(rect, 2, colour.gamma_multiply(0.2), Stroke::new(1.0, colour), StrokeKind::Inside);
                } else {
                    painter.rect_stroke(rect, 2, Stroke::new(4.0, Color32::from_black_alpha(110)), StrokeKind::Middle);
                    painter.rect_stroke(rect, 2, Stroke::new(2.0, colour), StrokeKind::Middle);
                    let words = painter.layout_no_wrap(name, theme::bold(theme::SMALL_TEXT), palette(ui).text);
                    let tag = Align2::LEFT_BOTTOM.anchor_size(rect.min, words.size() + vec2(2.0 * HALF, HALF));
                    let tag = tag.translate(vec2(0.0, (picture.top() - tag.top()).max(0.0)));
                    painter.add(Frame::new().fill(palette(ui).panel).corner_radius(2).paint(tag));
                    painter.galley(tag.center() - words.size() / 2.0, words, palette(ui).text);
                }
            }
        }
    }
}
