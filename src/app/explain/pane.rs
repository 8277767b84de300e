//! What one pane asks, and which words are picked.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::inquiries::{Inquiries, Wish};
use crate::app::Shared;
use crate::app::create::Create;
use crate::app::model::Task;
use crate::app::words::Tint;
use crate::caption::Baseline;
use crate::dataset::Mode;
use crate::engine::{AdapterChoice, ModelChoice, Subject};
use crate::error::Result;
use crate::explain::{Explanation, Focus, Method, Probe, Rival, Settings, Target, TokenMethod};
use crate::files;
use crate::jobs::Reporter;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    InUse,
    Adapter(AdapterChoice),
    /// Another SmolVLM with no adapter, or a BLIP.
    Model(PathBuf),
    Baseline(Baseline),
    Judge,
}

impl Source {
    pub fn label(&self) -> String {
        match self {
            Self::InUse => "Model in use".to_owned(),
            Self::Adapter(adapter) => adapter.label("adapter"),
            Self::Model(folder) => files::name(folder),
            Self::Baseline(baseline) => baseline.label().to_owned(),
            Self::Judge => "Humour judge".to_owned(),
        }
    }

    pub fn target(&self) -> Target {
        if *self == Self::Judge { Target::Judge } else { Target::Generator }
    }

    pub fn over(&self, in_use: &ModelChoice) -> ModelChoice {
        // The ranker in use may not suit them, and would say so each time.
        let mut choice = ModelChoice { baseline: None, ranker: AdapterChoice::BuiltIn, ..in_use.clone() };
        match self {
            Self::InUse | Self::Judge => return in_use.clone(),
            Self::Adapter(adapter) => choice.take_weights(adapter.clone()),
            Self::Baseline(baseline) => choice.baseline = Some(*baseline),
            Self::Model(folder) => {
                choice.adapter = AdapterChoice::None;
                choice.take_model(&folder.to_string_lossy());
            }
        }
        choice
    }
}

/// One caption of one picture, put to one model.
#[derive(Clone)]
pub struct Inquiry {
    pub subject: Subject,
    pub choice: ModelChoice,
    generation: u64,
}

impl PartialEq for Inquiry {
    fn eq(&self, other: &Self) -> bool {
        let key = |it: &Self| (it.generation, it.subject.target, it.subject.mode);
        key(self) == key(other)
            && (&self.choice, &self.subject.picture.id, &self.subject.caption)
                == (&other.choice, &other.subject.picture.id, &other.subject.caption)
    }
}

impl Inquiry {
    pub fn ask<T: Send + 'static>(
        &self,
        shared: &Shared,
        work: impl Fn(&mut dyn Probe, &Reporter) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let subject = self.subject.clone();
        shared.model.probe(self.choice.clone(), subject.target, || Ok(subject), work)
    }
}

/// Some tokens of a caption, and perhaps a token that the model did not choose there.
#[derive(Clone, PartialEq)]
pub struct Pick {
    pub caption: String,
    pub tokens: Range<usize>,
    pub foil: Option<Rival>,
}

impl Pick {
    pub fn new(explanation: &Explanation, tokens: Range<usize>) -> Self {
        Self { caption: explanation.text.caption.clone(), tokens, foil: None }
    }

    pub fn is_in(&self, Explanation { text, depths, .. }: &Explanation) -> bool {
        depths.target == Target::Generator && text.caption == self.caption && self.tokens.end <= text.tokens.len()
    }

    pub fn focus(pick: Option<&Self>, explanation: &Explanation) -> Focus {
        let focus =
            |pick: &Self| Focus { tokens: Some(pick.tokens.clone()), foil: pick.foil.as_ref().map(|it| it.token) };
        pick.filter(|pick| pick.is_in(explanation)).map(focus).unwrap_or_default()
    }

    /// The next or the previous word. Past either end is the whole caption.
    pub fn step(pick: Option<&Self>, explanation: &Explanation, forwards: bool) -> Option<Self> {
        let (from, words) = (Self::focus(pick, explanation).tokens, explanation.text.words());
        let mut words = words.into_iter().map(|word| word.tokens).filter(|tokens| !tokens.is_empty());
        let next = match forwards {
            true => words.find(|word| from.as_ref().is_none_or(|from| word.start >= from.end)),
            false => words.rfind(|word| from.as_ref().is_none_or(|from| word.end <= from.start)),
        };
        next.map(|tokens| Self::new(explanation, tokens))
    }
}

pub struct Pane {
    pub source: Source,
    /// In place of the caption that is selected in Create, and of its mode.
    pub caption: Option<String>,
    pub mode: Option<Mode>,
    pub settings: Settings,
    pub saliency: TokenMethod,
    /// `None` without a picture or a caption.
    pub inquiry: Option<Inquiry>,
    /// The caption's text box, which may be ahead of the inquiry.
    pub typed: String,
    pub tint: Tint,
}

impl Default for Pane {
    /// Grad-CAM, since rollout is the same for every word.
    fn default() -> Self {
        let (source, saliency, typed, tint) = Default::default();
        Self {
            source,
            caption: None,
            mode: None,
            settings: Settings::of(Method::Gradcam),
            saliency,
            inquiry: None,
            typed,
            tint,
        }
    }
}

impl Pane {
    /// A copy with the first method that no pane has, so that there is something to compare.
    pub fn sibling(&self, all: &[Self]) -> Self {
        let is_new =
            |method: &&Method| **method != Method::Occlusion && all.iter().all(|pane| pane.settings.method != **method);
        let settings = self.methods().iter().find(is_new).map_or(self.settings, |it| Settings::of(*it));
        Self {
            source: self.source.clone(),
            caption: self.caption.clone(),
            mode: self.mode,
            settings,
            saliency: self.saliency,
            ..Self::default()
        }
    }

    pub fn methods(&self) -> &'static [Method] {
        let target = self.source.target();
        self.inquiry.as_ref().map_or(target.methods(true), |inquiry| inquiry.choice.methods(target))
    }

    /// Another model may have other layers.
    pub fn use_source(&mut self, source: Source) {
        if !matches!((&source, &self.source), (Source::Adapter(_) | Source::InUse, Source::Adapter(_) | Source::InUse))
        {
            self.settings = Settings::of(self.settings.method);
        }
        self.source = source;
    }

    pub fn use_adapter(&mut self, folder: PathBuf) {
        self.use_source(Source::Adapter(AdapterChoice::Folder(folder)));
    }

    pub fn use_model(&mut self, folder: PathBuf) {
        self.use_source(Source::Model(folder));
    }

    pub fn follow(&mut self, create: &Create, shared: &Shared) {
        let (selected, mode) = create.selected_caption().unzip();
        let (caption, mode) = (self.caption.clone().or(selected), self.mode.or(mode).unwrap_or(shared.settings.mode));
        let inquiry = create.viewer.picture().zip(caption).map(|(picture, caption)| Inquiry {
            subject: Subject { target: self.source.target(), picture: Arc::clone(picture), mode, caption },
            choice: self.source.over(shared.model.choice()),
            generation: shared.model.generation(),
        });
        let caption = |inquiry: &Option<Inquiry>| inquiry.as_ref().map(|it| it.subject.caption.clone());
        if caption(&inquiry) != caption(&self.inquiry) {
            self.typed = caption(&inquiry).unwrap_or_default();
        }
        self.inquiry = inquiry;
        if !self.methods().contains(&self.settings.method) {
            self.settings = Settings::of(self.methods()[0]);
        }
    }

    /// What must be measured next for it, if anything.
    pub fn wish(&self, inquiries: &Inquiries, chosen: Option<&Pick>, with_matrix: bool) -> Option<Wish> {
        let inquiry = self.inquiry.clone()?;
        let Some(known) = inquiries.of(&inquiry) else { return Some(Wish { inquiry, need: None }) };
        self.settings.check(&known.depths).ok()?;
        let focus = Pick::focus(chosen, known);
        let matrix = || with_matrix.then(|| known.matrix(self.saliency).err()).flatten();
        let need = known
            .map(self.settings, &focus)
            .err()
            .or_else(|| known.saliency(self.saliency, &focus).err())
            .or_else(matrix)?;
        Some(Wish { inquiry, need: Some(need) })
    }
}
