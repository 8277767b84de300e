//! The networks and heads behind the scores, each loaded when it is first needed.

use std::collections::HashMap;

use super::head::Head;
use super::language::{Language, Reading};
use super::sentences::Sentences;
use super::sight::Sight;
use super::{Duty, LEAST_BENIGN, Measure, Network, Outcome, ScoreChoice, profanity, text};
use crate::error::{Error, Result};
use crate::hub::{AdapterChoice, Hub};
use crate::jobs::Reporter;
use crate::nn::loaded;
use crate::perceive::Perceiver;
use crate::picture::{Picture, PictureId};

/// What is left of the benign score of a text with a listed word. It keeps the head's order among such texts.
const LISTED_SHARE: f32 = 0.2;
/// More would push the caption out of what the network reads.
const MOST_PICTURE_WORDS: usize = 60;

/// It downloads only when it is told to fetch, or asked for the judge.
pub struct Scorer {
    hub: Hub,
    choice: ScoreChoice,
    pub perceiver: Perceiver,
    heads: HashMap<Duty, Head>,
    language: Option<Language>,
    sentences: Option<Sentences>,
    sight: Option<Sight>,
    /// Of the last captions, which serve two scores.
    readings: Option<(Vec<String>, Vec<Reading>)>,
    /// The last picture's features.
    seen: Option<(PictureId, Vec<f32>)>,
}

/// Which texts may be offensive.
pub struct Screening {
    pub offensive: Vec<bool>,
    /// Why only the word list was used.
    pub shortfall: Option<Error>,
}

/// The humour judge's parts, for explaining it.
pub struct Judge<'a> {
    pub head: Head,
    pub language: &'a Language,
    pub sight: &'a Sight,
    /// The picture's features.
    pub seen: Vec<f32>,
}

impl Scorer {
    pub fn new(hub: Hub, choice: ScoreChoice) -> Self {
        Self {
            perceiver: Perceiver::new(hub.clone(), choice.models.clone()),
            hub,
            choice,
            heads: HashMap::new(),
            language: None,
            sentences: None,
            sight: None,
            readings: None,
            seen: None,
        }
    }

    pub fn choice(&self) -> &ScoreChoice {
        &self.choice
    }

    /// Those of `networks` that have yet to be downloaded.
    pub fn lacking(&self, networks: &[Network]) -> Vec<Network> {
        networks.iter().copied().filter(|network| self.choice.needs_download(*network, &self.hub)).collect()
    }

    pub fn fetch(&self, networks: &[Network], reporter: &Reporter) -> Result<()> {
        let fetch = |network| self.choice.folder(network, &self.hub, reporter).map(drop);
        self.lacking(networks).into_iter().try_for_each(fetch)
    }

    /// Downloads what [`Self::screen`] needs. Failing is no error, since it has the word list, and will say so.
    pub fn fetch_screen(&self, reporter: &Reporter) -> Result<()> {
        let networks = if self.choice.benign == AdapterChoice::None { &[] } else { Measure::Benign.networks() };
        self.fetch(networks, reporter).or_else(|_| reporter.check())
    }

    fn folder(choice: &ScoreChoice, hub: &Hub, network: Network, reporter: &Reporter) -> Result<std::path::PathBuf> {
        if choice.needs_download(network, hub) {
            let advice = "is not downloaded. `punchline models pull scores` gets it";
            return Err(Error::Input(format!("{} {advice}", network.name().short())));
        }
        choice.folder(network, hub, reporter)
    }

    fn read(&mut self, captions: &[&str], reporter: &Reporter) -> Result<&[Reading]> {
        self.readings.take_if(|(texts, _)| texts != captions);
        let folder = || Self::folder(&self.choice, &self.hub, Network::Gpt2, reporter);
        let mut read =
            || loaded(&mut self.language, || Language::load(&folder()?, reporter))?.read(captions, true, reporter);
        Ok(&loaded(&mut self.readings, || Ok((captions.iter().map(ToString::to_string).collect(), read()?)))?.1)
    }

    pub fn sentences(&mut self, reporter: &Reporter) -> Result<&Sentences> {
        let folder = || Self::folder(&self.choice, &self.hub, Network::MiniLm, reporter);
        loaded(&mut self.sentences, || Sentences::load(&folder()?))
    }

    fn look(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Vec<f32>> {
        self.seen.take_if(|(id, _)| *id != picture.id);
        let folder = || Self::folder(&self.choice, &self.hub, Network::ResNet, reporter);
        let mut look = || loaded(&mut self.sight, || Sight::load(&folder()?))?.features(&picture.pixels);
        Ok(loaded(&mut self.seen, || Ok((picture.id.clone(), look()?)))?.1.clone())
    }

    pub fn head(&mut self, duty: impl Into<Duty>) -> Result<Head> {
        let duty = duty.into();
        if let Some(head) = self.heads.get(&duty) {
            return Ok(head.clone());
        }
        let head = self.choice.open_head(duty)?.ok_or_else(|| Error::Input("it is turned off".to_owned()))?;
        self.heads.insert(duty, head.clone());
        Ok(head)
    }

    /// Downloads its networks if need be.
    pub fn judge(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Judge<'_>> {
        let head = self.head(Measure::Humour).map_err(|cause| Error::Input(format!("there is no judge: {cause}")))?;
        self.fetch(Measure::Humour.networks(), reporter)?;
        let seen = self.look(picture, reporter)?;
        self.read(&[], reporter)?;
        let parts = self.language.as_ref().zip(self.sight.as_ref());
        let (language, sight) = parts.ok_or_else(|| Error::Panic("the judge was not loaded".to_owned()))?;
        Ok(Judge { head, language, sight, seen })
    }

    /// An outcome for each of `captions`. It is an error if the score cannot be had for any caption.
    pub fn measure(
        &mut self,
        measure: Measure,
        picture: &Picture,
        captions: &[impl AsRef<str>],
        reporter: &Reporter,
    ) -> Result<Vec<Outcome>> {
        let (head, captions): (_, Vec<&str>) = (self.head(measure)?, captions.iter().map(AsRef::as_ref).collect());
        let scores = match measure {
            Measure::Humour => {
                let features: Vec<_> = self.read(&captions, reporter)?.iter().map(|it| it.features.clone()).collect();
                head.scores(&features, Some(&self.look(picture, reporter)?))?
            }
            Measure::Benign => self.benign_on(picture, &captions, reporter)?,
            Measure::Fluency => head.scores(
                &self.read(&captions, reporter)?.iter().map(Reading::fluency_features).collect::<Vec<_>>(),
                None,
            )?,
        };
        let outcome = |(caption, score): (&str, f32)| {
            // A listed word offends in any language around it.
            let is_plain = measure == Measure::Benign && profanity::is_listed(caption);
            text::obstacle(caption).filter(|_| !is_plain).map_or(Ok(score), Err)
        };
        Ok(captions.into_iter().zip(scores).map(outcome).collect())
    }

    fn benign(&mut self, texts: &[&str], reporter: &Reporter) -> Result<Vec<f32>> {
        let scores = self.head(Measure::Benign)?.scores(&self.sentences(reporter)?.features(texts, reporter)?, None)?;
        let share = |text| if profanity::is_listed(text) { LISTED_SHARE } else { 1.0 };
        Ok(scores.into_iter().zip(texts).map(|(score, text)| score * share(text)).collect())
    }

    /// Where OCR is installed, a caption scores no more than it does after the words in its picture.
    fn benign_on(&mut self, picture: &Picture, captions: &[&str], reporter: &Reporter) -> Result<Vec<f32>> {
        let alone = self.benign(captions, reporter)?;
        let words = if self.perceiver.can_read() { self.perceiver.words(picture, reporter)? } else { Vec::new() };
        if words.is_empty() {
            return Ok(alone);
        }
        let seen = words.iter().take(MOST_PICTURE_WORDS).map(|word| word.label.as_str()).collect::<Vec<_>>().join(" ");
        let both: Vec<String> = captions.iter().map(|caption| format!("{seen} {caption}")).collect();
        let together = self.benign(&both.iter().map(String::as_str).collect::<Vec<_>>(), reporter)?;
        Ok(alone.into_iter().zip(together).map(|(alone, together)| alone.min(together)).collect())
    }

    /// The place of each text's likeliest emotion among [`crate::dataset::EMOTIONS`].
    pub fn emotions(&mut self, texts: &[&str], reporter: &Reporter) -> Result<Vec<usize>> {
        let head =
            self.head(Duty::Emotion).map_err(|cause| Error::Input(format!("there is no emotion head: {cause}")))?;
        let odds = head.scores(&self.sentences(reporter)?.features(texts, reporter)?, None)?;
        Ok(odds.chunks(Duty::Emotion.outputs()).map(|own| crate::nn::likeliest(own).0).collect())
    }

    /// Without the head, the word list still works.
    pub fn screen(&mut self, texts: &[&str], reporter: &Reporter) -> Result<Screening> {
        let scores = (self.choice.benign != AdapterChoice::None).then(|| self.benign(texts, reporter)).transpose();
        let listed = || texts.iter().map(|text| profanity::is_listed(text)).collect();
        let (offensive, shortfall) = match scores {
            Ok(Some(scores)) => (scores.into_iter().map(|score| score < LEAST_BENIGN).collect(), None),
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            without => (listed(), without.err()),
        };
        Ok(Screening { offensive, shortfall })
    }

    /// Of those of `captions` that can be scored, if there are two.
    pub fn diversity(&mut self, captions: &[impl AsRef<str>], reporter: &Reporter) -> Result<Option<f32>> {
        let usable: Vec<&str> = captions.iter().map(AsRef::as_ref).filter(|it| text::obstacle(it).is_none()).collect();
        super::diversity(&self.sentences(reporter)?.embeddings(&usable, reporter)?)
    }
}
