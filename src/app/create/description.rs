//! What the model takes each picture to show, and the user's corrections of that.

use std::collections::HashMap;

use eframe::egui::{Key, RichText, Ui};

use crate::app::commands::Command;
use crate::app::store::Store;
use crate::app::theme::CONTROL_HEIGHT;
use crate::app::{Shared, icons, widgets};
use crate::jobs::Job;
use crate::picture::PictureId;

const MEANING: &str =
    "The larger writer writes from this, and the joke book is searched by it. If it is wrong, correct it.";
/// Well within the model's limit in any Latin script.
const MAX_CHARS: usize = 400;

#[derive(Default)]
struct Known {
    models: String,
    correction: Option<String>,
    reading: Option<Job<Option<String>>>,
    /// Whether the library has been asked for the correction.
    asked: bool,
    /// The library's copy, by which this picture's stars are found in the joke book.
    saved: Option<(String, bool)>,
}

impl Known {
    fn correction(&self) -> Option<&str> {
        self.correction.as_deref().filter(|text| !text.trim().is_empty() && *text != self.models)
    }

    fn save(&mut self, picture: &PictureId, store: &mut Store) {
        let current = (self.correction().unwrap_or(&self.models).to_owned(), self.correction().is_some());
        if self.saved.as_ref() != Some(&current) && (self.saved.is_some() || !current.0.is_empty()) {
            let (picture, (text, corrected)) = (picture.clone(), self.saved.insert(current).clone());
            store.write(move |library| library.save_description(&picture, &text, corrected));
        }
    }
}

#[derive(Default)]
pub struct Descriptions(HashMap<PictureId, Known>);

impl Descriptions {
    /// The papers' systems describe nothing, which must not wipe out what is known.
    pub fn learn(&mut self, picture: PictureId, description: String) {
        if !description.is_empty() {
            self.0.entry(picture).or_default().models = description;
        }
    }

    pub fn correction(&self, picture: &PictureId) -> Option<String> {
        self.0.get(picture)?.correction().map(str::to_owned)
    }

    /// Reads and saves that of the picture in view.
    pub fn follow(&mut self, picture: &PictureId, shared: &mut Shared) {
        let known = self.0.entry(picture.clone()).or_default();
        if !std::mem::replace(&mut known.asked, true) {
            let wanted = picture.clone();
            known.reading = Some(shared.store.read(move |library| library.correction(&wanted)));
        }
        match known.reading.as_ref().map(|job| job.poll(drop)) {
            None => known.save(picture, &mut shared.store),
            Some(None) => {}
            Some(Some(stored)) => {
                let stored = stored.map_err(|error| shared.notices.warn(error)).unwrap_or_default();
                // With nothing stored, an empty box under the cursor stays empty.
                known.correction = known.correction().map(str::to_owned).or(stored).or(known.correction.take());
                known.reading = None;
            }
        }
    }

    pub fn show(&mut self, ui: &mut Ui, picture: &PictureId, shared: &mut Shared) {
        let known = self.0.entry(picture.clone()).or_default();
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            ui.label(widgets::hint(ui, "Seen as")).on_hover_text(MEANING);
            widgets::from_right(ui, |ui| {
                let undo = RichText::new("Use the model's").small();
                if known.correction().is_some() && ui.button(undo).on_hover_text(&known.models).clicked() {
                    known.correction = None;
                }
                let mut text = known.correction.clone().unwrap_or_else(|| known.models.clone());
                let (hint, width) = ("The model's description will be here. Or type your own", ui.available_width());
                let field = widgets::from_left(ui, |ui| {
                    widgets::field(ui, &mut text, "Description", hint, Some(icons::EYE), width).on_hover_text(MEANING)
                });
                // An empty box stays so under the cursor, or the model's words would arrive among the user's.
                if field.changed() || (field.has_focus() && text.is_empty()) {
                    known.correction = Some(text.chars().take(MAX_CHARS).collect());
                }
                if field.lost_focus() {
                    known.correction = known.correction().map(str::to_owned);
                    shared.commands.extend(ui.input(|input| input.key_pressed(Key::Enter)).then_some(Command::Write));
                }
            });
        });
        if known.reading.is_none() && known.asked {
            known.save(picture, &mut shared.store);
        }
    }
}
