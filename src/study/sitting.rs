//! One rater at work. An answer is stored first, and only then does the screen move on.
//! `page/rating.js` keeps the same rules in a browser.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::answer::{Answer, Field, Marks, Reply};
use super::booklet::Booklet;
use super::random_id;
use super::store::{Store, picture_in};
use crate::error::Result;
use crate::library::now_ms;

/// Pages whose pictures are made ready ahead of time.
const LOOK_AHEAD: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The instructions have been read.
    Begin,
    /// A point, for this criterion or else the current one.
    Rate(Option<u8>, u8),
    /// To the criterion before, which may be on the page before.
    Up,
    Down,
    Back,
    /// To the next page. One that is not rated is marked as skipped.
    Skip,
    ToggleOffensive,
    /// Names its page, since it may be finished by a click that turns the page.
    Comment(usize, String),
    /// To the first page that was skipped.
    Revisit,
}

/// What the rater is to see, all of which is on the disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Screen {
    /// `None` once no page is open.
    pub page: Option<usize>,
    pub criterion: u8,
    pub ratings: Vec<Option<u8>>,
    pub offensive: bool,
    pub comment: String,
    pub rated: usize,
    pub skipped: usize,
    pub seconds_left: f64,
    /// The page's, then those that may be wanted next.
    pub pictures: Vec<PathBuf>,
}

pub struct Sitting {
    store: Store,
    pub booklet: Arc<Booklet>,
    marks: Marks,
    bookmark: i64,
    /// One past the last page is the end.
    page: usize,
    criterion: u8,
    since: Instant,
    /// Whether skipped pages count as open.
    revisiting: bool,
    /// The pages that were left for an open one, which need not be the next.
    trail: Vec<usize>,
}

impl Sitting {
    /// At the first page that is open.
    pub fn open(folder: &Path, booklet: Booklet) -> Result<Self> {
        let (store, marks) = (Store::open(folder)?, Marks::new(booklet.pages.len(), &booklet.protocol));
        let mut sitting = Self {
            store,
            booklet: Arc::new(booklet),
            marks,
            bookmark: 0,
            page: 0,
            criterion: 0,
            since: Instant::now(),
            revisiting: false,
            trail: Vec::new(),
        };
        sitting.catch_up()?;
        sitting.turn_to(sitting.next_open(0));
        Ok(sitting)
    }

    /// Takes in what this and any other window has stored.
    fn catch_up(&mut self) -> Result<()> {
        self.marks.add(self.store.answers(self.booklet.rater, &mut self.bookmark)?);
        Ok(())
    }

    /// `None` at the end.
    pub fn page(&self) -> Option<usize> {
        Some(self.page).filter(|page| *page < self.end())
    }

    fn end(&self) -> usize {
        self.booklet.pages.len()
    }

    fn criteria(&self) -> u8 {
        self.booklet.protocol.criteria.len() as u8
    }

    /// From `start` on, and then round from the first page.
    fn open_pages(&self, start: usize) -> impl Iterator<Item = usize> {
        let is_due = |page: &usize| self.marks.is_open(*page) || (self.revisiting && !self.marks.is_rated(*page));
        (start..self.end()).filter(is_due).chain((0..start.min(self.end())).filter(|page| self.marks.is_open(*page)))
    }

    fn next_open(&self, start: usize) -> usize {
        self.open_pages(start).next().unwrap_or(self.end())
    }

    fn unanswered(&self, start: u8) -> Option<u8> {
        (start..self.criteria()).chain(0..start).find(|criterion| self.marks.rating(self.page, *criterion).is_none())
    }

    fn turn_to(&mut self, page: usize) {
        (self.page, self.since) = (page, Instant::now());
        self.criterion = if page < self.end() { self.unanswered(0).unwrap_or(0) } else { 0 };
    }

    /// Another window's answers come in only here. Within a page they would move the keys to another caption.
    fn move_on(&mut self) {
        // The answer is stored, so a failure to read must not say otherwise. At worst a page is rated twice.
        let _ = self.catch_up();
        self.trail.push(self.page);
        self.turn_to(self.next_open(self.page + 1));
    }

    fn go_back(&mut self) {
        let page = self.trail.pop().unwrap_or(self.page.saturating_sub(1));
        self.turn_to(page);
    }

    fn store(&mut self, page: usize, reply: Reply) -> Result<()> {
        let answer = Answer {
            id: random_id(),
            page: page as u32,
            at_ms: now_ms(),
            spent_ms: self.since.elapsed().as_millis().try_into().unwrap_or(u32::MAX),
            replaces: self.marks.standing(page, reply.field()).map(|old| old.id).collect(),
            reply,
        };
        self.store.add_answers(self.booklet.rater, std::slice::from_ref(&answer))?;
        self.marks.add(vec![answer]);
        self.since = Instant::now();
        Ok(())
    }

    fn rate(&mut self, criterion: u8, point: u8) -> Result<()> {
        let (reply, is_revision) = (Reply::Rating(criterion, point), self.marks.is_rated(self.page));
        if reply.fits(&self.booklet.protocol) {
            self.store(self.page, reply)?;
            let following = Some(criterion + 1).filter(|next| is_revision && *next < self.criteria());
            match following.or(self.unanswered(criterion)) {
                Some(next) => self.criterion = next,
                None => self.move_on(),
            }
        }
        Ok(())
    }

    /// After an error, the screen is as it was.
    pub fn act(&mut self, action: Action) -> Result<Screen> {
        let (page, is_on_page) = (self.page, self.page < self.end());
        let can_go_back = page > 0 || !self.trail.is_empty();
        match action {
            Action::Begin => self.since = Instant::now(),
            Action::Rate(criterion, point) if is_on_page => self.rate(criterion.unwrap_or(self.criterion), point)?,
            Action::Up if self.criterion > 0 => self.criterion -= 1,
            Action::Up if can_go_back => {
                self.go_back();
                self.criterion = self.criteria() - 1;
            }
            Action::Down if is_on_page => self.criterion = (self.criterion + 1).min(self.criteria() - 1),
            Action::Back if can_go_back => self.go_back(),
            Action::Skip if is_on_page && self.marks.is_rated(page) && page + 1 < self.end() => {
                self.trail.push(page);
                self.turn_to(page + 1);
            }
            Action::Skip if is_on_page => {
                if self.marks.is_open(page) {
                    self.store(page, Reply::Skipped(true))?;
                }
                self.move_on();
            }
            Action::ToggleOffensive if is_on_page => {
                self.store(page, Reply::Offensive(!self.marks.is_set(page, Field::Offensive)))?;
            }
            Action::Comment(page, text) if page < self.end() && text.trim() != self.marks.comment(page) => {
                self.store(page, Reply::Comment(text.trim().chars().take(super::MAX_COMMENT).collect()))?;
            }
            Action::Revisit => {
                self.revisiting = true;
                self.trail.clear();
                self.turn_to(self.next_open(0));
            }
            _ => {}
        }
        Ok(self.screen())
    }

    pub fn screen(&self) -> Screen {
        let (rated, skipped) = self.marks.progress();
        let pace = self.marks.seconds_a_page().filter(|_| rated >= 3).unwrap_or(self.booklet.protocol.usual_seconds());
        let seconds_left = pace * (self.end() - rated - skipped) as f64;
        let (page, overall) = (self.page, Screen { rated, skipped, seconds_left, ..Screen::default() });
        if page == self.end() {
            return overall;
        }
        let near = [page]
            .into_iter()
            .chain(self.open_pages(page + 1).take(LOOK_AHEAD))
            .chain(self.trail.last().copied().or(page.checked_sub(1)));
        Screen {
            page: Some(page),
            criterion: self.criterion,
            ratings: (0..self.criteria()).map(|criterion| self.marks.rating(page, criterion)).collect(),
            offensive: self.marks.is_set(page, Field::Offensive),
            comment: self.marks.comment(page).to_owned(),
            pictures: near.map(|page| picture_in(&self.store.folder, self.booklet.pages[page].picture)).collect(),
            ..overall
        }
    }
}
