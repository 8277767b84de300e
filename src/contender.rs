//! The systems that a study or an evaluation compares.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::caption::{
    self, Browsing, Caption, DEFAULT_BOOK_LINES, DEFAULT_CANDIDATES, DEFAULT_CREATIVITY, Request, Writer,
};
use crate::dataset::Mode;
use crate::engine::{AdapterChoice, Engine, ModelChoice};
use crate::error::{At, Error, Result};
use crate::jobs::{Event, Reporter};
use crate::picture::{Picture, PictureId};
use crate::train::Recipe;
use crate::train::runs::Run;

#[derive(Clone, Debug, PartialEq)]
pub enum Contender {
    /// The captions that came with the pictures.
    Own,
    Table(PathBuf),
    Model(Box<Model>),
}

/// A generator, which enters its best-ranked caption.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub choice: ModelChoice,
    pub writer: Writer,
    pub book: bool,
    pub candidates: usize,
    pub creativity: f32,
}

impl Model {
    /// One of the papers' systems gets one candidate, which is its likeliest, as there.
    pub fn new(mut choice: ModelChoice, writer: Writer) -> Self {
        choice.server.take_if(|_| writer != Writer::Server);
        let candidates = if choice.baseline.is_some() { 1 } else { DEFAULT_CANDIDATES };
        Self { choice, writer, book: false, candidates, creativity: DEFAULT_CREATIVITY }
    }

    /// `base`, with what the run trained. `None` for a score's run.
    pub fn of_run(run: &Run, recipe: &Recipe, base: &ModelChoice) -> Option<Self> {
        let writer = recipe.model.kind.duty().is_none().then(|| recipe.model.kind.reader())?;
        Some(Self::new(recipe.put_into(base.clone(), AdapterChoice::Folder(run.folder.clone())), writer))
    }

    /// Of the adapter and the ranker, which training replaces in their folders.
    pub fn checksums(&self) -> Result<[String; 2]> {
        if let (Some(baseline), (_, weights, _)) = (self.choice.baseline, self.choice.in_use()) {
            let AdapterChoice::Folder(folder) = weights else { return Ok(Default::default()) };
            let file = baseline.file_in(folder);
            return Ok([PictureId::of(&std::fs::read(&file).at(&file)?).as_str().to_owned(), String::new()]);
        }
        let adapter = self.choice.weights(self.writer).open_adapter()?.map(|adapter| adapter.checksum().to_owned());
        let ranker: Vec<u8> = self.choice.open_ranker()?.weights().flat_map(f32::to_le_bytes).collect();
        Ok([adapter.unwrap_or_default(), PictureId::of(&ranker).as_str().to_owned()])
    }

    pub fn adapter_mut(&mut self) -> &mut AdapterChoice {
        if self.writer == Writer::Best { &mut self.choice.larger_adapter } else { self.choice.weights_in_use_mut() }
    }

    pub fn describe(&self) -> String {
        let weights = |weights: &AdapterChoice, noun| match weights {
            AdapterChoice::Folder(_) => format!("{noun} {}", weights.label(noun)),
            other => other.label(noun).to_lowercase(),
        };
        if let Some(server) = &self.choice.server {
            return format!(
                "{}{}. {}",
                server.label(),
                if self.book { ", joke book" } else { "" },
                server.disclosure()
            );
        }
        if self.choice.baseline.is_some() {
            let (model, own, noun) = self.choice.in_use();
            return format!("{model}, {}", weights(own, noun));
        }
        format!(
            "{}, {}, {}{}",
            self.choice.weights(self.writer).model(),
            weights(self.clone().adapter_mut(), "adapter"),
            weights(&self.choice.ranker, "ranker"),
            if self.book { ", joke book" } else { "" }
        )
    }

    /// `None` if it finished none. It leaves `engine` with this model.
    pub fn best_caption(
        &self,
        engine: &mut Engine,
        picture: &Picture,
        mode: Mode,
        hashtag: Option<&str>,
        seed: u64,
        reporter: &Reporter,
    ) -> Result<Option<Caption>> {
        let request = Request {
            writer: self.writer,
            book: Browsing { lines: if self.book { DEFAULT_BOOK_LINES } else { 0 }, ..Browsing::default() },
            mode,
            hashtag: hashtag.map(String::from),
            count: 1,
            candidates: self.candidates,
            creativity: self.creativity,
            seed,
            // It is the model that is measured, and not the filter.
            allow_offensive: true,
            ..Request::default()
        };
        engine.choose(self.choice.clone());
        let quiet = reporter.hushed_but_for_downloads();
        match engine.run(&quiet, |captioner| caption::write(captioner, picture, &request, &quiet)) {
            Err(refusal @ Error::Refused(_)) => {
                reporter.send(Event::Notice(refusal.to_string()));
                Ok(None)
            }
            written => Ok(written?.captions.into_iter().next()),
        }
    }
}
