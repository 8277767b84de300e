//! The list of captions: which one is selected, and what can be done to it.

mod scores;
mod view;

use std::collections::HashMap;

use eframe::egui::Context;

use super::deck::{self, Deck};
use crate::app::Shared;
use crate::app::commands::Command;
use crate::app::store::Store;
use crate::caption::{Caption, Request};
use crate::library::StoredCaption;
use crate::picture::PictureId;

struct Editing {
    caption: i64,
    text: String,
    /// Whether the text box has been given the keyboard yet.
    focused: bool,
}

#[derive(Default)]
pub struct Cards {
    /// The deck of every picture that has been in view.
    decks: HashMap<PictureId, Deck>,
    picture: Option<PictureId>,
    selected: Option<i64>,
    /// What was selected when each other picture was left.
    left_at: HashMap<PictureId, i64>,
    /// Whether to scroll the selected card into view.
    reveal: bool,
    starred_only: bool,
    editing: Option<Editing>,
    typed: String,
    /// What each picture's latest request held back. It is not saved unless the user asks to see it.
    held_back: HashMap<PictureId, (Request, Vec<Caption>)>,
    removed: Vec<(PictureId, StoredCaption)>,
    /// To be selected once its picture is in view and its deck has been read.
    pub awaited: Option<(PictureId, i64)>,
}

impl Cards {
    pub fn follow(&mut self, picture: Option<&PictureId>, shared: &mut Shared) {
        if picture != self.picture.as_ref() {
            self.finish_editing(&mut shared.store);
            self.left_at.extend(self.picture.take().zip(self.selected));
            self.picture = picture.cloned();
            let left_at = picture.and_then(|picture| self.left_at.remove(picture));
            self.select(left_at);
        }
        if let Some(picture) = picture {
            self.decks
                .entry(picture.clone())
                .or_insert_with(|| Deck::open(picture.clone(), &shared.store))
                .poll(&mut shared.notices);
        }
        if self.deck().is_some_and(|deck| !deck.is_read()) {
            return;
        }
        if let Some((_, id)) = self.awaited.take_if(|(awaited, _)| Some(&*awaited) == picture) {
            self.starred_only = false;
            self.select(Some(id));
        }
        if self.selected().is_none() {
            self.select_first();
        }
    }

    /// After the library has been changed from elsewhere.
    pub fn reread(&mut self, store: &Store) {
        self.decks.iter_mut().for_each(|(picture, deck)| *deck = Deck::open(picture.clone(), store));
    }

    pub fn selected(&self) -> Option<&StoredCaption> {
        self.listed().find(|caption| Some(caption.id) == self.selected)
    }

    /// Every caption that the picture in view has had.
    pub fn texts(&self) -> Vec<String> {
        self.deck().map(Deck::texts).unwrap_or_default()
    }

    pub fn listed_texts(&self) -> Vec<String> {
        self.listed().map(StoredCaption::answer).collect()
    }

    /// When the latest request of those listed was made.
    fn latest(&self) -> Option<i64> {
        self.listed().find(|caption| caption.source != deck::TYPED).map(|caption| caption.created_ms)
    }

    pub fn latest_texts(&self) -> Vec<String> {
        let latest = self.latest();
        self.listed().filter(|caption| Some(caption.created_ms) == latest).map(StoredCaption::answer).collect()
    }

    pub fn hold_back(&mut self, picture: &PictureId, request: &Request, captions: Vec<Caption>) {
        self.held_back.insert(picture.clone(), (request.clone(), captions));
    }

    fn held_back(&self) -> usize {
        self.picture.as_ref().and_then(|picture| self.held_back.get(picture)).map_or(0, |(_, captions)| captions.len())
    }

    fn show_held_back(&mut self, store: &mut Store) {
        if let Some((picture, (request, captions))) =
            self.picture.as_ref().and_then(|it| self.held_back.remove_entry(it))
        {
            let first = self.decks.get_mut(&picture).and_then(|deck| deck.add_after(&request, captions, store));
            self.starred_only = false;
            self.select(first);
        }
    }

    pub fn add_written(&mut self, picture: &PictureId, request: &Request, captions: Vec<Caption>, store: &mut Store) {
        if let Some(deck) = self.decks.get_mut(picture) {
            deck.add_written(request, captions, store);
            self.left_at.remove(picture);
        }
        if self.picture.as_ref() == Some(picture) && self.editing.is_none() {
            self.starred_only = false;
            self.select_first();
        }
    }

    pub fn finish_editing(&mut self, store: &mut Store) {
        if let (Some(editing), Some(deck)) = (self.editing.take(), self.deck_mut()) {
            deck.edit(editing.caption, &editing.text, store);
        }
    }

    pub fn carry_out(&mut self, command: Command, ctx: &Context, shared: &mut Shared) {
        self.finish_editing(&mut shared.store);
        if command == Command::UndoRemove {
            return self.undo_remove(shared);
        }
        let Some((id, text)) = self.selected().map(|caption| (caption.id, caption.answer())) else { return };
        match command {
            Command::PreviousCaption => self.step(-1),
            Command::NextCaption => self.step(1),
            Command::EditCaption => self.editing = Some(Editing { caption: id, text, focused: false }),
            Command::CopyCaption => {
                ctx.copy_text(text);
                self.deck_mut().into_iter().for_each(|deck| deck.note_copy(id, &mut shared.store));
                shared.notices.confirm("Copied", None);
            }
            Command::StarCaption => {
                self.deck_mut().into_iter().for_each(|deck| deck.toggle_star(id, &mut shared.store))
            }
            Command::RemoveCaption => {
                self.step(if self.listed().last().is_some_and(|last| last.id == id) { -1 } else { 1 });
                let removed = self.deck_mut().and_then(|deck| deck.remove(id, &mut shared.store));
                self.removed.extend(self.picture.clone().zip(removed));
                shared.notices.confirm("Caption removed", Some(Command::UndoRemove));
            }
            _ => {}
        }
    }

    fn undo_remove(&mut self, shared: &mut Shared) {
        shared.notices.withdraw(Command::UndoRemove);
        if let Some((picture, caption)) = self.removed.pop()
            && let Some(deck) = self.decks.get_mut(&picture)
        {
            (self.selected, self.reveal) = (Some(caption.id), true);
            deck.put(vec![caption], &mut shared.store);
        }
    }

    fn add_typed(&mut self, shared: &mut Shared) {
        let typed = std::mem::take(&mut self.typed);
        if let Some(deck) = self.deck_mut().filter(|_| !typed.trim().is_empty()) {
            deck.add_typed(shared.settings.mode, &typed, &mut shared.store);
            self.starred_only = false;
            self.select_first();
        }
    }

    fn deck(&self) -> Option<&Deck> {
        self.decks.get(self.picture.as_ref()?)
    }

    fn deck_mut(&mut self) -> Option<&mut Deck> {
        self.decks.get_mut(self.picture.as_ref()?)
    }

    pub fn listed(&self) -> impl Iterator<Item = &StoredCaption> {
        self.deck().into_iter().flat_map(Deck::captions).filter(|caption| caption.starred || !self.starred_only)
    }

    fn select(&mut self, id: Option<i64>) {
        (self.selected, self.reveal) = (id, true);
    }

    fn select_first(&mut self) {
        let first = self.listed().next().map(|caption| caption.id);
        self.select(first);
    }

    fn step(&mut self, by: isize) {
        let place = self.listed().position(|caption| Some(caption.id) == self.selected);
        let next = place.and_then(|place| self.listed().nth(place.checked_add_signed(by)?)).map(|caption| caption.id);
        self.select(next.or(self.selected));
    }
}
