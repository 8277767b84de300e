//! Any of the papers' systems as a [`Captioner`]. It stands alone: our ranker and joke book would blur a comparison.

use std::collections::VecDeque;

use super::probe::BaselineProbe;
use super::{Baseline, Seen, System, read, sample};
use crate::caption::screen::Screen;
use crate::caption::{Batch, Candidate, Captioner, Question, Scene, Score, Source};
use crate::dataset::{self, Mode};
use crate::error::Result;
use crate::explain::Probe;
use crate::jobs::Reporter;
use crate::nn::Backend;
use crate::picture::{Picture, PictureId};
use crate::score::Scorer;

const REMEMBERED: usize = 12;

pub struct BaselineCaptioner {
    baseline: Baseline,
    pub(super) system: Box<dyn System>,
    /// The most recently used comes first.
    recent: VecDeque<(PictureId, Seen)>,
    screen: Screen,
}

impl BaselineCaptioner {
    pub fn new(baseline: Baseline, system: Box<dyn System>, scorer: Scorer) -> Self {
        Self { baseline, system, recent: VecDeque::new(), screen: Screen::new(scorer) }
    }

    pub(super) fn see(&mut self, picture: &Picture, reporter: &Reporter) -> Result<(&dyn System, &Seen)> {
        let known = self.recent.iter().position(|(id, _)| *id == picture.id).and_then(|at| self.recent.remove(at));
        let seen = known.map_or_else(|| self.system.look(picture, reporter), |(_, seen)| Ok(seen))?;
        self.recent.push_front((picture.id.clone(), seen));
        self.recent.truncate(REMEMBERED);
        Ok(self.latest())
    }

    /// What [`Self::see`] last gave.
    pub(super) fn latest(&self) -> (&dyn System, &Seen) {
        (self.system.as_ref(), &self.recent[0].1)
    }

    /// The rank is the mean log-probability.
    fn scored(&mut self, picture: &Picture, mode: Mode, answer: &str, reporter: &Reporter) -> Result<Score> {
        let ((system, seen), (hashtag, text)) = (self.see(picture, reporter)?, dataset::split_hashtag(mode, answer));
        let lexicon = system.lexicon(seen);
        let tokens = lexicon.answer(&text)?.tokens;
        let logprobs = read(system, seen, hashtag.as_deref(), &[&tokens])?;
        let rank = logprobs.iter().sum::<f32>() / logprobs.len() as f32;
        Ok(Score { tokens: tokens.iter().map(|token| lexicon.spell(&[*token])).collect(), logprobs, rank })
    }
}

impl Captioner for BaselineCaptioner {
    fn device(&self) -> String {
        self.system.on().description()
    }

    fn prepare(&mut self, picture: &Picture, reporter: &Reporter) -> Result<()> {
        self.see(picture, reporter).map(drop)
    }

    fn describe(&mut self, _: &Picture, _: &Reporter) -> Result<Scene> {
        Ok(Scene::default())
    }

    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        let (source, (system, seen)) = (Source::Baseline(self.baseline), self.see(picture, reporter)?);
        let finished = sample(system, seen, batch, reporter)?.into_iter().filter(|(_, is_finished)| *is_finished);
        Ok(finished.map(|(text, _)| Candidate::new(dataset::with_hashtag(batch.hashtag, &text), source)).collect())
    }

    fn takes_book(&self) -> bool {
        false
    }

    fn rank(
        &mut self,
        picture: &Picture,
        _: &Scene,
        mode: Mode,
        candidates: &[Candidate],
        reporter: &Reporter,
    ) -> Result<Vec<f32>> {
        let mut each = reporter.counter("Ranking", candidates.len());
        let rank = |candidate: &Candidate| {
            each().and_then(|()| Ok(self.scored(picture, mode, &candidate.answer, reporter)?.rank))
        };
        candidates.iter().map(rank).collect()
    }

    fn screen(&mut self, answers: &[&str], reporter: &Reporter) -> Result<Vec<bool>> {
        self.screen.offensive(answers, reporter)
    }

    fn score(&mut self, picture: &Picture, question: &Question, reporter: &Reporter) -> Result<Score> {
        self.scored(picture, question.mode, question.caption, reporter)
    }

    fn probe<'a>(&'a mut self, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Box<dyn Probe + 'a>> {
        Ok(Box::new(BaselineProbe::new(self, picture, mode, caption)?))
    }
}
