//! The systems that a study or an evaluation compares.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::caption::{
    self, Browsing, Caption, DEFAULT_BOOK_LINES, DEFAULT_CANDIDATES, DEFAULT_CREATIVITY, Request, Writer,
};
use crate::dataset::Mode;
use crate::engine::{AdapterChoice, Engine, ModelChoice};
use crate::error::Result;
use crate::jobs::Reporter;
use crate::picture::{Picture, PictureId};
use crate::train::runs::Run;
use crate::train::{Recipe, Subject};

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
    pub fn new(choice: ModelChoice, writer: Writer) -> Self {
        Self { choice, writer, book: false, candidates: DEFAULT_CANDIDATES, creativity: DEFAULT_CREATIVITY }
    }

    /// `base`, with what the run trained. `None` for a score's run.
    pub fn of_run(run: &Run, recipe: &Recipe, base: &ModelChoice) -> Option<Self> {
        let writer = recipe.model.kind.writer().or((recipe.model.kind == Subject::Ranker).then_some(Writer::Quick))?;
        Some(Self::new(recipe.put_into(base.clone(), AdapterChoice::Folder(run.folder.clone())), writer))
    }

    /// Of the adapter and the ranker, which training replaces in their folders.
    pub fn checksums(&self) -> Result<[String; 2]> {
        let adapter = self.choice.weights(self.writer).open_adapter()?.map(|adapter| adapter.checksum().to_owned());
        let ranker: Vec<u8> = self.choice.open_ranker()?.weights().flat_map(f32::to_le_bytes).collect();
        Ok([adapter.unwrap_or_default(), PictureId::of(&ranker).as_str().to_owned()])
    }

    pub fn adapter_mut(&mut self) -> &mut AdapterChoice {
        if self.writer == Writer::Quick { &mut self.choice.adapter } else { &mut self.choice.larger_adapter }
    }

    pub fn describe(&self) -> String {
        let weights = |weights: &AdapterChoice, noun| match weights {
            AdapterChoice::Folder(_) => format!("{noun} {}", weights.label(noun)),
            other => other.label(noun).to_lowercase(),
        };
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
            description: None,
            book: Browsing { lines: if self.book { DEFAULT_BOOK_LINES } else { 0 }, ..Browsing::default() },
            mode,
            hashtag: hashtag.map(String::from),
            opening: String::new(),
            mid_word: false,
            count: 1,
            candidates: self.candidates,
            creativity: self.creativity,
            seed,
            // It is the model that is measured, and not the filter.
            allow_offensive: true,
            shows_drafts: false,
        };
        engine.choose(self.choice.clone());
        let quiet = reporter.hushed_but_for_downloads();
        Ok(engine
            .run(&quiet, |captioner| caption::write(captioner, picture, &request, &quiet))?
            .captions
            .into_iter()
            .next())
    }
}
