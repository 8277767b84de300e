//! The picture in view: reading it, the toolbar above it, and what shows if it cannot be read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{Context, Label, Rect, RichText, TextureId, Ui, UiBuilder, Vec2, vec2};

use super::layers::Layers;
use crate::app::canvas::{Canvas, Pyramid};
use crate::app::commands::Command;
use crate::app::store::Store;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, palette};
use crate::app::widgets;
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::picture::Picture;

const ZOOM_STEP: f32 = 1.25;
const PROBLEM_SIZE: Vec2 = vec2(480.0, 120.0);

enum State {
    Nothing,
    Reading(Job<(Picture, Pyramid)>),
    Shown(Arc<Picture>, Canvas),
    Failed(String),
}

pub struct Viewer {
    worker: Worker<()>,
    path: Option<PathBuf>,
    state: State,
}

impl Viewer {
    pub fn new(wake: &Wake) -> Self {
        Self { worker: Worker::spawn("viewer", (), wake.clone()), path: None, state: State::Nothing }
    }

    pub fn picture(&self) -> Option<&Arc<Picture>> {
        if let State::Shown(picture, _) = &self.state { Some(picture) } else { None }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn canvas(&mut self) -> Option<&mut Canvas> {
        if let State::Shown(_, canvas) = &mut self.state { Some(canvas) } else { None }
    }

    /// Where the pointer is on the picture, from 0 to 1 each way.
    pub fn pointer(&self) -> Option<Vec2> {
        if let State::Shown(_, canvas) = &self.state { canvas.pointer() } else { None }
    }

    /// Makes the next [`Self::follow`] read its file afresh.
    pub fn forget(&mut self) {
        (self.path, self.state) = (None, State::Nothing);
    }

    pub fn follow(&mut self, path: Option<&Path>, ctx: &Context, store: &mut Store) {
        let Some(path) = path else { return self.forget() };
        if self.path.as_deref() != Some(path) {
            let (wanted, largest) = (path.to_owned(), ctx.input(|input| input.max_texture_side));
            self.path = Some(path.to_owned());
            self.state = State::Reading(self.worker.submit(move |(), reporter| {
                // Someone who holds an arrow key down has long left this picture.
                reporter.check()?;
                let picture = Picture::open(&wanted)?;
                reporter.check()?;
                let pyramid = Pyramid::new(&picture.pixels, largest);
                Ok((picture, pyramid))
            }));
        }
        if let State::Reading(job) = &self.state
            && let Some(outcome) = job.poll(drop)
        {
            self.state = match outcome {
                Ok((picture, pyramid)) => {
                    let (id, path, size) = (picture.id.clone(), path.to_owned(), picture.pixels.dimensions());
                    store.write(move |library| library.remember_picture(&id, &path, size));
                    State::Shown(Arc::new(picture), Canvas::new(pyramid))
                }
                Err(error) => State::Failed(error.to_string()),
            };
        }
    }

    pub fn zoom(&mut self, command: Command) {
        if let State::Shown(_, canvas) = &mut self.state {
            match command {
                Command::ZoomIn => canvas.zoom_by(ZOOM_STEP, Vec2::ZERO),
                Command::ZoomOut => canvas.zoom_by(1.0 / ZOOM_STEP, Vec2::ZERO),
                _ => canvas.fit(),
            }
        }
    }

    pub fn toolbar(&self, ui: &mut Ui, layers: &Layers, commands: &mut Vec<Command>) {
        let mut clicked = None;
        let mut offer = |ui: &mut Ui, command| {
            if widgets::command_icon(ui, command, CONTROL_HEIGHT, None).clicked() {
                clicked = Some(command);
            }
        };
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                for command in [Command::ClosePicture, Command::OpenFolder, Command::OpenPictures] {
                    offer(ui, command);
                }
                ui.add_space(theme::WIDE);
                if let State::Shown(picture, canvas) = &self.state {
                    offer(ui, Command::ZoomToFit);
                    offer(ui, Command::ZoomIn);
                    ui.add_sized(
                        [6.0 * GAP, CONTROL_HEIGHT],
                        Label::new(widgets::hint(ui, format!("{:.0}%", 100.0 * canvas.scale()))),
                    );
                    offer(ui, Command::ZoomOut);
                    ui.add_space(GAP);
                    layers.switches(ui, commands);
                    ui.add_space(GAP);
                    ui.label(widgets::hint(ui, format!("{} × {}", picture.pixels.width(), picture.pixels.height())));
                    ui.add_space(theme::WIDE);
                }
                let name = self.path.as_deref().map(files::name).unwrap_or_default();
                widgets::from_left(ui, |ui| ui.add(Label::new(widgets::bold(name, theme::BODY_TEXT)).truncate()));
            });
        });
        commands.extend(clicked);
    }

    /// `heatmap` is a texture to lay over the picture, and its opacity. Returns where the picture is on the screen.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        heatmap: Option<(TextureId, f32)>,
        commands: &mut Vec<Command>,
    ) -> Option<Rect> {
        match &mut self.state {
            State::Shown(_, canvas) => return Some(canvas.show(ui, heatmap, true).0),
            State::Nothing | State::Reading(_) => {
                ui.centered_and_justified(|ui| ui.label(RichText::new("Opening…").color(palette(ui).muted)));
            }
            State::Failed(cause) => {
                let (place, mut again) = (Rect::from_center_size(ui.max_rect().center(), PROBLEM_SIZE), false);
                ui.scope_builder(UiBuilder::new().max_rect(place), |ui| {
                    widgets::problem(ui, cause, |ui| {
                        again = ui.button("Read it again").clicked();
                        if ui.button("Close it").clicked() {
                            commands.push(Command::ClosePicture);
                        }
                    });
                });
                if again {
                    self.forget();
                }
            }
        }
        None
    }
}
