//! The rater's screen. It shows only what the disk has confirmed, so whatever it has accepted survives a crash.

mod keys;
mod pictures;
mod view;

use std::sync::Arc;

use eframe::egui::Ui;

use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::study::Booklet;
use crate::study::sitting::{Action, Screen, Sitting};
use pictures::Pictures;

pub enum Exit {
    Stop,
    /// With the rater's name.
    SaveResults(String),
}

struct Clerk {
    sitting: Sitting,
    failures: u32,
}

pub struct RatingScreen {
    booklet: Arc<Booklet>,
    is_pack: bool,
    clerk: Worker<Clerk>,
    pending: Vec<Job<Screen>>,
    screen: Screen,
    /// Those that have been shown to the rater.
    failures: u32,
    problem: Option<String>,
    pictures: Pictures,
    is_reading: bool,
    comment: String,
    /// Whether the comment had the keyboard in the last frame.
    was_typing: bool,
    /// The page and criterion.
    scrolled_to: (Option<usize>, u8),
}

/// In words, and as a fraction.
pub fn progress(screen: &Screen, pages: usize) -> (String, f32) {
    let facts = [
        Some(format!("{} of {pages} rated", screen.rated)),
        (screen.skipped > 0).then(|| format!("{} skipped", screen.skipped)),
        (screen.seconds_left > 0.0).then(|| format!("about {} left", files::duration(screen.seconds_left))),
    ];
    (
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        (screen.rated + screen.skipped) as f32 / pages.max(1) as f32,
    )
}

impl RatingScreen {
    pub fn new(sitting: Sitting, is_pack: bool, wake: &Wake) -> Self {
        let screen = sitting.screen();
        Self {
            booklet: Arc::clone(&sitting.booklet),
            is_pack,
            clerk: Worker::spawn("answers", Clerk { sitting, failures: 0 }, wake.clone()),
            pending: Vec::new(),
            was_typing: false,
            scrolled_to: (None, 0),
            failures: 0,
            problem: None,
            pictures: Pictures::new(wake),
            is_reading: screen.rated + screen.skipped + screen.ratings.iter().flatten().count() == 0,
            comment: screen.comment.clone(),
            screen,
        }
    }

    /// A key that was pressed for a page that has gone, or before a failure was seen, would land on the wrong question.
    fn act(&mut self, action: Action) {
        let (page, failures) = (self.screen.page, self.failures);
        if matches!(action, Action::Rate(..)) && !self.pictures.is_ready(&self.screen.pictures) {
            return;
        }
        self.pending.push(self.clerk.submit(move |clerk, _| {
            let is_stale = clerk.failures != failures || clerk.sitting.page() != page;
            if is_stale && !matches!(action, Action::Comment(..)) {
                return Ok(clerk.sitting.screen());
            }
            clerk.sitting.act(action).inspect_err(|_| clerk.failures += 1)
        }));
    }

    fn save_comment(&mut self) {
        if let Some(page) = self.screen.page.filter(|_| self.comment.trim() != self.screen.comment) {
            self.act(Action::Comment(page, self.comment.clone()));
        }
    }

    fn poll(&mut self, ui: &Ui) {
        while let Some(outcome) = self.pending.first().and_then(|job| job.poll(drop)) {
            self.pending.remove(0);
            match outcome {
                Ok(screen) if screen == self.screen => {}
                Ok(screen) => {
                    if screen.page != self.screen.page {
                        self.save_comment();
                        self.comment.clone_from(&screen.comment);
                    }
                    (self.screen, self.problem) = (screen, None);
                }
                Err(error) => {
                    self.failures += 1;
                    self.problem = Some(format!("That answer was not stored, so give it again. {error}"));
                }
            }
        }
        self.pictures.keep(&self.screen.pictures, ui.input(|input| input.max_texture_side));
    }
}

impl Drop for RatingScreen {
    fn drop(&mut self) {
        self.save_comment();
        self.clerk.stop();
    }
}
