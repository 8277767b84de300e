//! The Meme workspace: the picture in view with its selected caption, made ready to post.

mod controls;
mod stage;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::util::undoer::Undoer;
use eframe::egui::{CentralPanel, ColorImage, Context, Frame, Panel};

use super::commands::Command;
use super::create::Create;
use super::intake::{Intake, Picking};
use super::theme::{self, WIDE, palette};
use super::{Shared, widgets};
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::meme::{self, Design, Look, Typesetter};
use crate::picture::{Picture, PictureId};
pub use controls::{FORMATS, LAYOUTS};
use stage::Stage;

const SIDE_WIDTH: f32 = 344.0;

/// One picture's meme.
struct Draft {
    /// The caption that it was last given from Create.
    caption: String,
    /// What that caption became, before any edit.
    given: Design,
    design: Design,
    history: Undoer<Design>,
    /// As the settings last heard of it, so that only a change here changes them.
    look: Look,
    is_edited: bool,
}

enum Delivered {
    Saved(PathBuf),
    Copied(ColorImage),
}

pub struct Meme {
    drafts: HashMap<PictureId, Draft>,
    subject: Option<(Arc<Picture>, PathBuf)>,
    stage: Stage,
    /// Full-size work has a thread of its own, so that the preview keeps up meanwhile.
    exporter: Worker<Typesetter>,
    deliveries: Vec<Job<Delivered>>,
    picking: Picking,
    saved: Option<PathBuf>,
}

impl Meme {
    pub fn new(wake: &Wake) -> Self {
        let exporter = Worker::spawn("meme export", Typesetter::default(), wake.clone());
        Self {
            drafts: HashMap::new(),
            subject: None,
            stage: Stage::new(wake),
            exporter,
            deliveries: Vec::new(),
            picking: Picking::default(),
            saved: None,
        }
    }

    fn draft(&mut self) -> Option<&mut Draft> {
        self.drafts.get_mut(&self.subject.as_ref()?.0.id)
    }

    pub fn poll(&mut self, ctx: &Context, shared: &mut Shared) {
        if let Some(((), file)) = self.picking.poll(&mut shared.notices) {
            // Some dialogs leave the ending off. They have then not asked about a file that has it.
            let named = || {
                files::free_name(
                    &file.with_file_name(""),
                    &format!("{}.{}", files::name(&file), shared.settings.meme_format.ending()),
                )
            };
            let out = if crate::picture::format_for(&file).is_ok() { file.clone() } else { named() };
            self.deliver(Some(move |_: &Path| out));
        }
        self.deliveries.retain(|job| {
            let Some(outcome) = job.poll(drop) else { return true };
            match outcome {
                Ok(Delivered::Saved(file)) => {
                    shared.notices.confirm(&format!("Saved {}", files::name(&file)), None);
                    self.saved = Some(file);
                }
                Ok(Delivered::Copied(pixels)) => {
                    ctx.copy_image(pixels);
                    shared.notices.confirm("Meme copied", None);
                }
                Err(error) => shared.notices.warn(error),
            }
            false
        });
    }

    /// To the file that `out` names for the picture's own, or else to the clipboard.
    fn deliver(&mut self, out: Option<impl FnOnce(&Path) -> PathBuf + Send + 'static>) {
        let Some(((picture, source), design)) = self.subject.clone().zip(self.draft().map(|it| it.design.clone()))
        else {
            return;
        };
        self.deliveries.push(self.exporter.submit(move |typesetter, _| {
            // The preview has shown the warning already.
            let (meme, _) = meme::render(typesetter, &design, &picture.pixels)?;
            match out.map(|out| out(&source)) {
                Some(file) => meme::save(&meme, &source, &file).map(|()| Delivered::Saved(file)),
                None => Ok(Delivered::Copied(widgets::colour_image(&meme))),
            }
        }));
    }

    pub fn carry_out(&mut self, command: Command, shared: &Shared, intake: &Intake) {
        let (ending, folder) = (shared.settings.meme_format.ending(), save_folder(shared));
        let name = move |source: &Path| format!("{}-meme.{ending}", files::stem(source));
        match command {
            Command::SaveMeme => self.deliver(Some(move |source: &Path| files::free_name(&folder, &name(source)))),
            Command::CopyMeme => self.deliver(None::<fn(&Path) -> PathBuf>),
            Command::SaveMemeAs if let Some((_, source)) = &self.subject => {
                self.picking.start((), intake.pick_new_file("Save the meme", &name(source)))
            }
            Command::UndoMeme | Command::RedoMeme if let Some(Draft { design, history, .. }) = self.draft() => {
                let other = if command == Command::UndoMeme { history.undo(design) } else { history.redo(design) };
                other.into_iter().for_each(|other| design.clone_from(other));
            }
            _ => {}
        }
    }

    /// Takes up the picture in view, and its selected caption whenever that changes.
    fn follow(&mut self, create: &Create, shared: &Shared) {
        self.subject = create.viewer.picture().cloned().zip(create.viewer.path().map(Path::to_owned));
        let Some((picture, _)) = &self.subject else { return };
        let caption = create.selected_caption().map(|(text, _)| text).unwrap_or_default();
        // A picture that was only looked at takes up the latest style.
        self.drafts.retain(|_, draft| draft.is_edited || draft.look == shared.settings.look);
        let draft = self.drafts.entry(picture.id.clone()).or_insert_with(|| {
            let (look, history) = (shared.settings.look, Undoer::default());
            let given = Design::new(&caption, look);
            Draft { caption: caption.clone(), design: given.clone(), given, history, look, is_edited: false }
        });
        // There is none while the captions are being read.
        if draft.caption != caption && !caption.is_empty() {
            draft.history.add_undo(&draft.design);
            draft.design = Design { keeps: draft.design.keeps, ..Design::new(&caption, draft.design.look) };
            (draft.caption, draft.given) = (caption, draft.design.clone());
        }
    }

    pub fn show(&mut self, ui: &mut eframe::egui::Ui, create: &mut Create, shared: &mut Shared, intake: &mut Intake) {
        self.follow(create, shared);
        let canvas = CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).canvas));
        let Some((picture, draft)) = self.subject.as_ref().and_then(|(it, _)| Some((it, self.drafts.get_mut(&it.id)?)))
        else {
            canvas.show(ui, |ui| create.show_absence(ui, shared, intake));
            return;
        };
        let (before, bar) = (draft.design.look, Frame::new().fill(palette(ui).panel));
        Panel::right("meme").resizable(false).exact_size(SIDE_WIDTH).frame(bar).show(ui, |ui| {
            let inset = Frame::new().inner_margin(theme::margin(WIDE, theme::GAP + theme::HALF));
            Panel::bottom("meme export")
                .resizable(false)
                .frame(inset)
                .show(ui, |ui| controls::export(ui, !self.deliveries.is_empty(), shared));
            eframe::egui::ScrollArea::vertical()
                .auto_shrink(false)
                .show(ui, |ui| inset.show(ui, |ui| controls::design(ui, &mut draft.design)));
        });
        Panel::top("meme toolbar").resizable(false).frame(bar.inner_margin(theme::margin(WIDE, theme::GAP))).show(
            ui,
            |ui| {
                controls::toolbar(ui, draft, self.stage.size(), self.saved.as_deref(), &mut shared.commands);
            },
        );
        create.show_filmstrip(ui, shared);
        canvas.show(ui, |ui| self.stage.show(ui, picture, &mut draft.design));

        // A drag or a burst of typing is one step, and so is each click.
        if !ui.input(|input| input.pointer.any_down()) {
            draft.history.feed_state(ui.input(|input| input.time), &draft.design);
            if !ui.ctx().text_edit_focused() || draft.design.look != before {
                draft.history.add_undo(&draft.design);
            }
        }
        draft.is_edited = draft.is_edited || draft.design != draft.given;
        if std::mem::replace(&mut draft.look, draft.design.look) != draft.look {
            shared.settings.look = draft.look;
        }
    }
}

impl Drop for Meme {
    /// A meme that was asked for is saved even if the window closes at once.
    fn drop(&mut self) {
        self.exporter.stop();
    }
}

fn save_folder(shared: &Shared) -> PathBuf {
    files::typed_path(&shared.settings.meme_folder)
        .unwrap_or_else(|| dirs::picture_dir().or_else(dirs::home_dir).unwrap_or_default().join("Punchline"))
}
