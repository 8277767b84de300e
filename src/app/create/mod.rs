//! The Create workspace: a picture, its captions, and why the model finds one of them likely.

mod cards;
mod composer;
mod deck;
mod description;
mod evidence;
mod filmstrip;
mod insight;
mod layers;
mod lookahead;
mod marks;
mod viewer;
mod welcome;

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use eframe::egui::{CentralPanel, Context, Frame, Panel, Ui};

use super::commands::Command;
use super::intake::Intake;
use super::model::Task;
use super::theme::{self, GAP, WIDE, palette};
use super::{Shared, origins};
use crate::caption::{self, Request, Steering, Writer, Written};
use crate::dataset::Mode;
use crate::jobs::Wake;
use crate::library::StoredCaption;
use crate::picture::PictureId;
use cards::Cards;
pub use composer::Composer;
use description::Descriptions;
use evidence::Evidence;
use filmstrip::Filmstrip;
use layers::Layers;
use lookahead::Lookahead;
use marks::Marks;
use viewer::Viewer;
use welcome::Welcome;

const SIDE_WIDTH: f32 = 384.0;
const SIDE_WIDTHS: std::ops::RangeInclusive<f32> = 344.0..=560.0;
/// The picture keeps at least this much of the window's width.
const PICTURE_WIDTH: f32 = 592.0;

/// A request under way. It goes on if the user turns to another picture.
struct Writing {
    picture: PictureId,
    request: Request,
    task: Task<Written>,
    started: Instant,
}

pub struct Create {
    welcome: Welcome,
    filmstrip: Filmstrip,
    pub viewer: Viewer,
    composer: Composer,
    cards: Cards,
    descriptions: Descriptions,
    evidence: Evidence,
    layers: Layers,
    lookahead: Lookahead,
    marks: Marks,
    writing: Option<Writing>,
}

impl Create {
    pub fn new(paths: Vec<PathBuf>, in_view: &str, wake: &Wake) -> Self {
        Self {
            welcome: Welcome::new(wake),
            filmstrip: Filmstrip::new(paths, in_view, wake),
            viewer: Viewer::new(wake),
            composer: Composer::default(),
            cards: Cards::default(),
            descriptions: Descriptions::default(),
            evidence: Evidence::default(),
            layers: Layers::new(wake),
            lookahead: Lookahead::default(),
            marks: Marks::new(wake),
            writing: None,
        }
    }

    /// Which picture is in view, and how many are open.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.filmstrip.position()
    }

    /// The listed captions of the picture in view.
    pub fn captions(&self) -> Vec<(String, Mode)> {
        self.cards.listed().map(|caption| (caption.answer(), deck::mode_of(caption))).collect()
    }

    pub fn selected_caption(&self) -> Option<(String, Mode)> {
        self.cards.selected().map(|caption| (caption.answer(), deck::mode_of(caption)))
    }

    /// In the place of a picture that is not there to show.
    pub fn show_absence(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &mut Intake) {
        match self.filmstrip.current() {
            Some(_) => _ = self.viewer.show(ui, None, &mut shared.commands),
            None => self.welcome.show(ui, shared.disclosure(), &mut shared.commands, intake),
        }
    }

    pub fn open(&mut self, paths: Vec<PathBuf>, shared: &mut Shared) {
        if !paths.is_empty() {
            self.filmstrip.add(paths, &mut shared.store);
            // The file may have changed since it was last opened.
            self.viewer.forget();
        }
    }

    pub fn reread_captions(&mut self, shared: &Shared) {
        self.cards.reread(&shared.store);
    }

    pub fn select_later(&mut self, picture: PictureId, caption: i64) {
        self.cards.awaited = Some((picture, caption));
    }

    pub fn show_filmstrip(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let bar = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(GAP, GAP));
        Panel::bottom("filmstrip")
            .resizable(false)
            .frame(bar)
            .show(ui, |ui| self.filmstrip.show(ui, &mut shared.commands));
    }

    pub fn finish_editing(&mut self, shared: &mut Shared) {
        self.cards.finish_editing(&mut shared.store);
    }

    /// Takes in finished jobs, and starts those that the picture and caption in view call for.
    /// While another workspace is shown, that has the model to itself.
    pub fn poll(&mut self, ctx: &Context, is_hidden: bool, shared: &mut Shared) {
        let path = self.filmstrip.current();
        shared.settings.picture = path.map(|path| path.to_string_lossy().into_owned()).unwrap_or_default();
        self.viewer.follow(path, ctx, &mut shared.store);
        self.cards.follow(self.viewer.picture().map(|picture| &picture.id), shared);

        if let Some(writing) = &mut self.writing
            && let Some(outcome) = shared.model.poll(&mut writing.task, &mut shared.notices)
        {
            match outcome {
                Ok(Written { description, captions, held_back }) => {
                    if shared.model.choice().baseline.is_none() {
                        self.composer.note_wait(writing.request.writer, writing.started.elapsed());
                    }
                    self.cards.add_written(&writing.picture, &writing.request, captions, &mut shared.store);
                    self.cards.hold_back(&writing.picture, &writing.request, held_back);
                    if writing.request.description.is_none() {
                        self.descriptions.learn(writing.picture.clone(), description);
                    }
                }
                Err(error) => shared.model.problem = Some(error),
            }
            shared.model.look_for_larger();
            self.writing = None;
        }
        let subject = self.viewer.picture().zip(self.cards.selected());
        self.evidence.follow(subject, self.writing.is_none() && !is_hidden, shared);
        self.marks.follow(
            self.viewer.picture(),
            &self.cards.listed_texts(),
            self.cards.latest_texts(),
            self.writing.is_some(),
            shared,
        );
        self.layers.follow(self.viewer.picture(), shared);
        let is_needed = is_hidden || self.writing.is_some() || self.evidence.is_working();
        let described = self.lookahead.follow(self.viewer.picture(), &self.filmstrip.nearby(), is_needed, shared);
        described.into_iter().for_each(|(picture, description)| self.descriptions.learn(picture, description));
        self.viewer.picture().into_iter().for_each(|picture| self.descriptions.follow(&picture.id, shared));
    }

    pub fn carry_out(&mut self, command: Command, ctx: &Context, shared: &mut Shared) {
        match command {
            Command::Write => self.write(None, shared),
            Command::MoreLikeThis => {
                self.cards.selected().cloned().into_iter().for_each(|it| self.write(Some(&it), shared))
            }
            Command::Cancel => {
                // Not the explanation that a cancelled request would make way for.
                if self.writing.take().is_none() {
                    self.evidence.cancel();
                }
                shared.model.cancel_loading();
            }
            Command::PreviousPicture | Command::EarlierPicture => self.filmstrip.step(-1),
            Command::NextPicture | Command::LaterPicture => self.filmstrip.step(1),
            Command::ClosePicture => self.filmstrip.close_current(&mut shared.store),
            Command::CloseAllPictures => self.filmstrip.close_all(&mut shared.store),
            Command::ToggleHeatmap => shared.settings.heatmap ^= true,
            Command::ToggleWords | Command::ToggleObjects => self.layers.toggle(command),
            Command::ZoomIn | Command::ZoomOut | Command::ZoomToFit => self.viewer.zoom(command),
            other => self.cards.carry_out(other, ctx, shared),
        }
    }

    fn write(&mut self, like: Option<&StoredCaption>, shared: &mut Shared) {
        let Some(picture) = self.viewer.picture().filter(|_| self.writing.is_none()).map(Arc::clone) else { return };
        let settings = &shared.settings;
        // A fixed seed promises the same captions again.
        let known = if settings.seed.is_none() { self.cards.texts() } else { Vec::new() };
        let mut request =
            Request { description: self.descriptions.correction(&picture.id), ..settings.request(shared.writer()) };
        request.book.known = known;
        if let Some(example) = like {
            (request.mode, request.hashtag) = (deck::mode_of(example), example.hashtag.clone());
            request.steering = Steering { like: example.answer(), ..request.steering };
        }
        if request.writer == Writer::Best && !shared.model.has_larger() {
            shared.model.unload();
        }
        // Waited for on the model's thread. A library that cannot be read has been reported already.
        let (id, mut asked, stars) =
            (picture.id.clone(), request.clone(), shared.store.read(|library| library.stars()));
        let asked = LazyCell::new(move || {
            asked.book.stars = stars.wait(drop).unwrap_or_default();
            asked
        });
        let task = shared.model.ask(move |captioner, reporter| caption::write(captioner, &picture, &asked, reporter));
        self.writing = Some(Writing { picture: id, request, task, started: Instant::now() });
        shared.model.problem = None;
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &mut Intake) {
        let colours = palette(ui);
        let canvas = CentralPanel::no_frame().frame(Frame::new().fill(colours.canvas));
        if self.filmstrip.current().is_none() {
            canvas.show(ui, |ui| self.show_absence(ui, shared, intake));
            return;
        }

        let bar = |x, y| Frame::new().fill(colours.panel).inner_margin(theme::margin(x, y));
        let widths = *SIDE_WIDTHS.start()
            ..=(ui.available_width() - PICTURE_WIDTH).clamp(*SIDE_WIDTHS.start(), *SIDE_WIDTHS.end());
        Panel::right("captions").default_size(SIDE_WIDTH).size_range(widths).frame(bar(0.0, 0.0)).show(ui, |ui| {
            let picture = self.viewer.picture().map(|picture| &picture.id);
            bar(WIDE, WIDE).show(ui, |ui| self.composer.show(ui, picture.is_some(), self.writing.is_some(), shared));
            self.cards.show(
                ui,
                self.writing.as_ref().filter(|writing| Some(&writing.picture) == picture),
                &mut self.marks,
                shared,
            );
        });
        Panel::top("toolbar").resizable(false).frame(bar(WIDE, GAP)).show(ui, |ui| {
            self.viewer.toolbar(ui, &self.layers, &mut shared.commands);
            if let (Some(picture), None) = (self.viewer.picture(), shared.model.choice().baseline) {
                self.descriptions.show(ui, &picture.id, shared);
            }
            self.layers.status(ui);
        });
        self.show_filmstrip(ui, shared);

        canvas.show(ui, |ui| {
            if let Some(caption) = self.cards.selected() {
                let frame = Frame::new().inner_margin(theme::margin(WIDE, 0.0));
                let panel = Panel::bottom("insight").resizable(false).show_separator_line(false).frame(frame);
                panel.show(ui, |ui| insight::show(ui, caption, &mut self.evidence, self.viewer.pointer(), shared));
            }
            let heatmap = shared.settings.heatmap.then(|| self.evidence.tint(ui.ctx(), shared.method())).flatten();
            let place = self.viewer.show(ui, heatmap.map(|tint| (tint, shared.settings.opacity)), &mut shared.commands);
            place.into_iter().for_each(|place| self.layers.draw(ui, place));
            place.zip(self.evidence.explanation()).into_iter().for_each(|(place, it)| origins::boxes(ui, place, it));
        });
    }
}
