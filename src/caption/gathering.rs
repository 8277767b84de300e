//! One request's candidates while they are drawn, looked up, filtered and ranked.

use std::collections::HashSet;

use super::filter::Likeness;
use super::{Batch, Book, Candidate, Caption, Captioner, MAX_BATCH, Request, Scene, Source, Written, filter};
use crate::dataset::{self, Mode};
use crate::error::Result;
use crate::jobs::{Event, Reporter};
use crate::library::Star;
use crate::picture::Picture;
use crate::score::profanity;

/// A starred caption that is longer stays out of the book: it could be past the model's limit.
const MAX_STAR_BYTES: usize = 250;

pub struct Gathering<'a> {
    captioner: &'a mut dyn Captioner,
    picture: &'a Picture,
    request: &'a Request,
    reporter: &'a Reporter,
    opening: String,
    pub temperature: f32,
    pub drawn: usize,
    pub sound: Vec<Caption>,
    pub held_back: Vec<Caption>,
    answers: HashSet<String>,
    screened: HashSet<String>,
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl<'a> Gathering<'a> {
    pub fn new(
        captioner: &'a mut dyn Captioner,
        picture: &'a Picture,
        request: &'a Request,
        reporter: &'a Reporter,
    ) -> Self {
        let (opening, temperature) = (on_one_line(&request.opening), super::temperature(request.creativity));
        let (sound, held_back, answers, screened) = Default::default();
        Self {
            captioner,
            picture,
            request,
            reporter,
            opening,
            temperature,
            drawn: 0,
            sound,
            held_back,
            answers,
            screened,
        }
    }

    fn scene(&mut self) -> Result<Scene> {
        self.captioner.scene(self.picture, self.request.description.as_deref(), self.reporter)
    }

    pub fn first_round(&mut self, count: usize) -> Result<()> {
        let mut written = Vec::new();
        while self.drawn < count {
            written.extend(self.draw((count - self.drawn).min(MAX_BATCH))?);
        }
        // The book's go first, so that a line which a writer knows by heart is not passed off as new.
        let mut candidates = self.look_in_book()?;
        candidates.extend(written);
        self.admit(candidates)
    }

    pub fn draw(&mut self, count: usize) -> Result<Vec<Candidate>> {
        let batch = Batch {
            writer: self.request.writer,
            description: self.request.description.as_deref(),
            mode: self.request.mode,
            hashtag: self.request.hashtag(),
            opening: &self.opening,
            mid_word: self.request.mid_word,
            steering: &self.request.steering,
            temperature: self.temperature,
            seed: self.request.seed,
            numbers: self.drawn..self.drawn + count,
        };
        self.drawn += count;
        // Drafts show before they can be screened, so one that swears is blanked.
        let blanks = self.request.shows_drafts && !self.request.allow_offensive;
        let reporter = self.reporter.edited(move |mut event| {
            if let (Event::Drafts(drafts), true) = (&mut event, blanks) {
                drafts.iter_mut().filter(|draft| profanity::is_listed(draft)).for_each(String::clear);
            }
            Some(event)
        });
        self.captioner.write(self.picture, &batch, &reporter)
    }

    /// The list to show, from the candidates so far. Only those that reach it are screened, which is a fifth of the work.
    pub fn best(&mut self) -> Result<Vec<Caption>> {
        let is_steered =
            [&self.request.steering.topic, &self.request.steering.like].iter().any(|it| !it.trim().is_empty());
        let likeness = if is_steered || self.captioner.has_own_style(self.request.writer) {
            Likeness::Wanted
        } else {
            Likeness::Dull
        };
        loop {
            let best = filter::best_varied(&self.sound, &self.opening, self.request.count, likeness);
            let new: Vec<String> =
                best.iter().map(Caption::answer).filter(|it| self.screened.insert(it.clone())).collect();
            if new.is_empty() || self.request.allow_offensive {
                return Ok(best);
            }
            let offensive =
                self.captioner.screen(&new.iter().map(String::as_str).collect::<Vec<_>>(), self.reporter)?;
            let offends =
                |caption: &mut Caption| new.iter().zip(&offensive).any(|(it, bad)| *bad && *it == caption.answer());
            self.held_back.extend(self.sound.extract_if(.., offends));
        }
    }

    pub fn finish(mut self, mut captions: Vec<Caption>) -> Result<Written> {
        for list in [&mut captions, &mut self.held_back] {
            list.sort_by(|a, b| b.rank_score.total_cmp(&a.rank_score));
        }
        Ok(Written { description: self.scene()?.description, captions, held_back: self.held_back })
    }

    fn look_in_book(&mut self) -> Result<Vec<Candidate>> {
        let Request { mode, book, .. } = self.request;
        if book.lines == 0 || !self.captioner.takes_book() {
            return Ok(Vec::new());
        }
        let scene = self.scene()?;
        let can_join = |star: &&Star| {
            let bytes = star.text.len() + star.hashtag.as_ref().map_or(0, String::len);
            star.picture != self.picture.id.as_str() && bytes <= MAX_STAR_BYTES
        };
        let wanted = |answer: &str| {
            let (tag, text) = dataset::split_hashtag(*mode, answer);
            let rest = text.strip_prefix(&self.opening);
            is_wished(self.request, answer, Source::Book)
                && self.request.hashtag().is_none_or(|asked| tag.as_deref() == Some(asked))
                && rest.is_some_and(|rest| self.opening.is_empty() || !rest.starts_with(char::is_alphanumeric))
                && !book.known.iter().any(|known| known == answer)
        };
        let found = Book::built_in().find(&scene, *mode, book.stars.iter().filter(can_join), book.lines, wanted);
        Ok(found
            .into_iter()
            .map(|(answer, fit)| Candidate { fit: Some(fit), ..Candidate::new(answer, Source::Book) })
            .collect())
    }

    /// Ranks those that are sound and new.
    pub fn admit(&mut self, mut candidates: Vec<Candidate>) -> Result<()> {
        let (request, mode) = (self.request, self.request.mode);
        candidates.retain_mut(|Candidate { answer, source, .. }| {
            *answer = on_one_line(answer);
            let (hashtag, text) = dataset::split_hashtag(mode, answer);
            // The papers' systems are given a hashtag, and never choose one.
            (mode == Mode::Humour || hashtag.is_some() || matches!(source, Source::Baseline(_)))
                && filter::is_sound(&text, &self.opening)
                && is_wished(request, answer, *source)
                && self.answers.insert(answer.clone())
        });
        let scene = self.scene()?;
        let ranks = self.captioner.rank(self.picture, &scene, mode, &candidates, self.reporter)?;
        for (Candidate { answer, source, .. }, rank_score) in candidates.into_iter().zip(ranks) {
            let (hashtag, text) = dataset::split_hashtag(mode, &answer);
            self.sound.push(Caption { text, hashtag, source, rank_score });
        }
        Ok(())
    }
}

/// A server understands a topic without naming it. Our own writers' captions can only be judged by their words.
fn is_wished(Request { steering, mode, .. }: &Request, answer: &str, source: Source) -> bool {
    steering.allows(*mode, answer)
        && (source == Source::Server || steering.is_related(*mode, answer))
        && !filter::are_near_duplicates(answer, &steering.like)
}
