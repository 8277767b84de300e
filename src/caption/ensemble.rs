//! The writers and the ranker on one device, as one [`Captioner`].

use super::larger::{self, LargerWriter};
use super::probe::QuickProbe;
use super::quick::QuickWriter;
use super::ranker::Evidence;
use super::screen::Screen;
use super::{Batch, Book, Candidate, Captioner, Question, Ranker, Scene, Score, Source, Writer};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::explain::Probe;
use crate::jobs::{Event, Reporter};
use crate::nn::Backend;
use crate::picture::Picture;
use crate::score::Scorer;

/// Finds the larger writer's files, downloading them if need be.
pub type FindLarger = Box<dyn Fn(&Reporter) -> Result<larger::Parts> + Send>;

pub struct Ensemble<B: Backend> {
    // Before the quick writer, which owns the device, so that it is dropped first.
    larger: Option<LargerWriter<B>>,
    find_larger: FindLarger,
    /// So that a folder of pictures does not try, and tell, once for each.
    larger_failed: bool,
    quick: QuickWriter<B>,
    ranker: Ranker,
    screen: Screen,
    /// The writers whose adapter is the user's.
    styled: Vec<Writer>,
}

impl<B: Backend> Ensemble<B> {
    /// The larger writer is loaded when it is first needed.
    pub fn new(
        quick: QuickWriter<B>,
        ranker: Ranker,
        scorer: Scorer,
        styled: Vec<Writer>,
        find_larger: FindLarger,
    ) -> Self {
        Self { larger: None, find_larger, larger_failed: false, quick, ranker, screen: Screen::new(scorer), styled }
    }

    fn larger(&mut self, reporter: &Reporter) -> Result<(&mut LargerWriter<B>, &B)> {
        let on = self.quick.backend();
        let larger = match self.larger.take() {
            Some(larger) => larger,
            None => {
                let parts = (self.find_larger)(reporter)?;
                parts.check_room(on, crate::device::free_memory())?;
                LargerWriter::load(on, parts, reporter)?
            }
        };
        Ok((self.larger.insert(larger), on))
    }

    fn larger_can_write(&mut self, reporter: &Reporter) -> Result<bool> {
        match (!self.larger_failed).then(|| self.larger(reporter).map(drop)) {
            Some(Err(error @ (Error::Cancelled | Error::Adapter { .. }))) => return Err(error),
            Some(Err(cause)) => {
                reporter.send(Event::Notice(format!(
                    "The larger writer cannot be used, so the quick one answers: {cause}."
                )));
                self.larger_failed = true;
            }
            Some(Ok(())) | None => {}
        }
        Ok(!self.larger_failed)
    }
}

impl<B: Backend> Captioner for Ensemble<B> {
    fn device(&self) -> String {
        self.quick.backend().description()
    }

    fn prepare(&mut self, picture: &Picture, reporter: &Reporter) -> Result<()> {
        self.quick.prepare(picture, self.ranker.uses_grey(), reporter)
    }

    fn describe(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Scene> {
        self.quick.describe(picture, reporter)
    }

    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        if batch.writer == Writer::Server {
            return Err(Error::Input(
                "no server has been named. Give `--server`, or name one in the settings".to_owned(),
            ));
        }
        if batch.writer == Writer::Quick || !self.larger_can_write(reporter)? {
            return self.quick.write(picture, batch, reporter);
        }
        let scene = self.scene(picture, batch.description, reporter)?;
        let (larger, on) = self.larger(reporter)?;
        larger.write(on, &scene.description, batch, reporter)
    }

    fn has_own_style(&self, writer: Writer) -> bool {
        self.styled.contains(if self.larger_failed { &Writer::Quick } else { &writer })
    }

    fn rank(
        &mut self,
        picture: &Picture,
        scene: &Scene,
        mode: Mode,
        candidates: &[Candidate],
        reporter: &Reporter,
    ) -> Result<Vec<f32>> {
        let readings = self.quick.read(picture, mode, candidates, self.ranker.uses_grey(), reporter)?;
        let ranks = candidates.iter().zip(&readings).map(|(Candidate { answer, fit, .. }, (reading, blind))| {
            self.ranker.rank(&Evidence { answer, scene, reading, blind, fit: *fit })
        });
        Ok(ranks.collect())
    }

    fn screen(&mut self, answers: &[&str], reporter: &Reporter) -> Result<Vec<bool>> {
        self.screen.offensive(answers, reporter)
    }

    fn score(&mut self, picture: &Picture, question: &Question, reporter: &Reporter) -> Result<Score> {
        let &Question { mode, caption, writer, description } = question;
        let tokens = self.quick.pieces(caption)?;
        let scene = &self.scene(picture, description, reporter)?;
        let candidate = [Candidate::new(caption.to_owned(), Source::Quick)];
        let (reading, blind) = self.quick.read(picture, mode, &candidate, self.ranker.uses_grey(), reporter)?.remove(0);
        let fit = Book::built_in().look_up(scene, mode, caption);
        let rank = self.ranker.rank(&Evidence { answer: caption, scene, reading: &reading, blind: &blind, fit });
        let (tokens, logprobs) = match writer {
            Writer::Quick | Writer::Server => (tokens, reading.logprobs),
            Writer::Best => {
                let (larger, on) = self.larger(reporter)?;
                larger.score(on, &scene.description, mode, caption)?
            }
        };
        Ok(Score { tokens, logprobs, rank })
    }

    fn probe<'a>(&'a mut self, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Box<dyn Probe + 'a>> {
        Ok(Box::new(QuickProbe::new(&mut self.quick, picture, mode, caption)?))
    }
}
