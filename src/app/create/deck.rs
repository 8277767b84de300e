//! One picture's captions. Every change shows at once and is saved behind the scenes.

use crate::app::notices::Notices;
use crate::app::store::Store;
use crate::caption::{Caption, Request};
use crate::dataset::{self, Mode};
use crate::jobs::Job;
use crate::library::{self, StoredCaption};
use crate::picture::PictureId;

pub const TYPED: &str = "typed";
pub const EDITED: &str = "edited";

pub fn mode_of(caption: &StoredCaption) -> Mode {
    Mode::from_name(&caption.mode).unwrap_or_default()
}

pub struct Deck {
    picture: PictureId,
    /// Newest first.
    captions: Vec<StoredCaption>,
    reading: Option<Job<Vec<StoredCaption>>>,
}

impl Deck {
    pub fn open(picture: PictureId, store: &Store) -> Self {
        let wanted = picture.clone();
        Self { picture, captions: Vec::new(), reading: Some(store.read(move |library| library.captions(&wanted))) }
    }

    pub fn captions(&self) -> impl Iterator<Item = &StoredCaption> {
        self.captions.iter().filter(|caption| !caption.dismissed)
    }

    /// Those that were removed too.
    pub fn texts(&self) -> Vec<String> {
        self.captions.iter().map(StoredCaption::answer).collect()
    }

    pub fn get(&self, id: i64) -> Option<&StoredCaption> {
        self.captions.iter().find(|caption| caption.id == id)
    }

    pub fn is_read(&self) -> bool {
        self.reading.is_none()
    }

    pub fn poll(&mut self, notices: &mut Notices) {
        if let Some(outcome) = self.reading.as_ref().and_then(|job| job.poll(drop)) {
            self.reading = None;
            match outcome {
                // Whatever is here already was added after the query, and so is newer.
                Ok(stored) => self.captions.extend(stored),
                Err(error) => notices.warn(error),
            }
        }
    }

    /// A caption that the deck already has moves up with its star, instead of appearing twice.
    pub fn add_written(&mut self, request: &Request, written: Vec<Caption>, store: &mut Store) {
        self.add_at(request, written, self.next_moment(), 0, store);
    }

    /// As the last of `request`'s captions, which is the latest request. Returns the first one's id.
    pub fn add_after(&mut self, request: &Request, written: Vec<Caption>, store: &mut Store) -> Option<i64> {
        let own = self.captions.iter().find(|caption| caption.seed == Some(request.seed));
        let (created_ms, place) = (own.map_or_else(|| self.next_moment(), |own| own.created_ms), request.count as u32);
        self.add_at(request, written, created_ms, place, store);
        self.captions.iter().find(|it| (it.created_ms, it.place) == (created_ms, place)).map(|it| it.id)
    }

    fn add_at(&mut self, request: &Request, written: Vec<Caption>, created_ms: i64, first: u32, store: &mut Store) {
        let stored = |(caption, place): (Caption, u32)| {
            let is_same = |old: &&StoredCaption| {
                old.text == caption.text && old.hashtag == caption.hashtag && mode_of(old) == request.mode
            };
            let old = self.captions.iter().find(is_same);
            let id = old.map_or_else(rand::random, |old| old.id);
            let (starred, copied) =
                old.filter(|old| !old.dismissed).map_or((false, false), |old| (old.starred, old.copied));
            StoredCaption {
                id,
                mode: request.mode.name().to_owned(),
                hashtag: caption.hashtag,
                text: caption.text,
                source: caption.source.name().to_owned(),
                rank_score: Some(caption.rank_score),
                seed: Some(request.seed),
                starred,
                copied,
                dismissed: false,
                created_ms,
                place,
            }
        };
        self.put(written.into_iter().zip(first..).map(stored).collect(), store);
    }

    pub fn add_typed(&mut self, mode: Mode, typed: &str, store: &mut Store) {
        let (hashtag, text) = dataset::split_hashtag(mode, typed);
        let caption = StoredCaption {
            id: rand::random(),
            mode: mode.name().to_owned(),
            hashtag,
            text,
            source: TYPED.to_owned(),
            rank_score: None,
            seed: None,
            starred: false,
            copied: false,
            dismissed: false,
            created_ms: self.next_moment(),
            place: 0,
        };
        self.put(vec![caption], store);
    }

    /// An edited caption is no longer the model's, so it loses its score and its seed.
    pub fn edit(&mut self, id: i64, typed: &str, store: &mut Store) {
        let Some(old) = self.get(id).filter(|old| !typed.trim().is_empty() && typed.trim() != old.answer()) else {
            return;
        };
        let (hashtag, text) = dataset::split_hashtag(mode_of(old), typed);
        let source = if old.source == TYPED { TYPED } else { EDITED }.to_owned();
        self.put(vec![StoredCaption { hashtag, text, source, rank_score: None, seed: None, ..old.clone() }], store);
    }

    pub fn toggle_star(&mut self, id: i64, store: &mut Store) {
        let changed = self.get(id).map(|old| StoredCaption { starred: !old.starred, ..old.clone() });
        self.put(changed.into_iter().collect(), store);
    }

    pub fn note_copy(&mut self, id: i64, store: &mut Store) {
        let changed = self.get(id).map(|old| StoredCaption { copied: true, ..old.clone() });
        self.put(changed.into_iter().collect(), store);
    }

    /// The user's own words are deleted. Any others are only hidden, so that a ranker can learn from them.
    pub fn remove(&mut self, id: i64, store: &mut Store) -> Option<StoredCaption> {
        let removed = self.captions.remove(self.captions.iter().position(|caption| caption.id == id)?);
        if [TYPED, EDITED].contains(&removed.source.as_str()) {
            store.write(move |library| library.delete_captions(&[id]));
        } else {
            self.put(vec![StoredCaption { dismissed: true, ..removed.clone() }], store);
        }
        Some(removed)
    }

    /// Adds the captions, or replaces those with the same ids.
    pub fn put(&mut self, captions: Vec<StoredCaption>, store: &mut Store) {
        self.captions.retain(|old| captions.iter().all(|new| new.id != old.id));
        self.captions.extend_from_slice(&captions);
        self.captions.sort_by_key(|caption| (std::cmp::Reverse(caption.created_ms), caption.place));
        let picture = self.picture.clone();
        store.write(move |library| library.save_captions(&picture, &captions));
    }

    /// Later than every caption here, even if the clock was set back.
    fn next_moment(&self) -> i64 {
        library::now_ms().max(self.captions.first().map_or(0, |newest| newest.created_ms + 1))
    }
}
