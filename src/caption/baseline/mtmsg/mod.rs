//! MTMSG as a [`System`]: what it perceives, and how that becomes its inputs.

mod fasttext;
mod phoc;
mod words;

use std::path::{Path, PathBuf};

use super::{Lexicon, Seen, Sources, System};
use crate::error::{Error, Result};
use crate::explain::{Depths, Target};
use crate::hub::{CONFIG, Network, WEIGHTS};
use crate::jobs::{Event, Reporter};
use crate::nn::candle::Candle;
use crate::nn::converted::Shelf;
use crate::nn::mtmsg::{Inputs, Mtmsg, OcrToken, Plan, Region, Sizes, Spelling};
use crate::nn::{Checkpoint, Decoder, Use, detr};
use crate::perceive::{Found, Perceiver};
use crate::picture::Picture;
use fasttext::Vectors;
pub use words::commonest_words;
use words::{Common, Words};

/// The shortest and longest n-grams that are learnt.
const NGRAMS: [usize; 2] = [3, 5];

pub struct MtmsgSystem {
    on: Candle,
    plan: Plan,
    network: Mtmsg,
    common: Common,
    vectors: Option<Vectors>,
    perceiver: Perceiver,
    detector_file: PathBuf,
    cache: Option<PathBuf>,
    /// The features of a word that is not there.
    blank: Vec<f32>,
    /// Why the picture's words cannot be read.
    illiteracy: Option<String>,
}

impl MtmsgSystem {
    pub fn load(
        on: Candle,
        plan: &Plan,
        words: &[String],
        own: &Checkpoint,
        sources: &Sources,
        reporter: &Reporter,
    ) -> Result<Self> {
        let vectors = plan.vectors.as_deref().map(|path| Vectors::open(path, reporter)).transpose()?;
        let (detector, common) = (sources.folder(Network::Detr, reporter)?, Common::new(words));
        let sizes = Sizes {
            vocabulary: common.len(),
            spelling: vectors.as_ref().map_or(plan.subword_width as usize, Vectors::width),
            appearance: detr::Config::open(&detector.join(CONFIG))?.d_model,
        };
        let mut perceiver = Perceiver::new(sources.hub.clone(), sources.own.clone());
        (perceiver.side, perceiver.enough_words) = (plan.picture_side, plan.max_ocr_tokens as usize);
        // Words that are at hand are read even without `ocr`, so that the ablations share one cache.
        let fetch = || Network::OCR.into_iter().try_for_each(|network| sources.folder(network, reporter).map(drop));
        let illiteracy = match (plan.ocr || perceiver.can_read()).then(fetch) {
            Some(Ok(())) => None,
            Some(Err(cause)) => reporter.check().map(|()| Some(cause.to_string()))?,
            None => Some(String::new()),
        };
        if let Some(cause) = illiteracy.as_ref().filter(|_| plan.ocr) {
            reporter.send(Event::Notice(format!("MTMSG cannot read the words in a picture: {cause}.")));
        }
        Ok(Self {
            network: Mtmsg::load(&on, own, plan, &sizes)?,
            plan: plan.clone(),
            detector_file: detector.join(WEIGHTS),
            cache: sources.cache.clone(),
            blank: vec![0.0; sizes.appearance],
            on,
            common,
            vectors,
            perceiver,
            illiteracy,
        })
    }

    fn perceive(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Seen> {
        reporter.step("Reading the picture's words", 0, 2)?;
        let found = if self.illiteracy.is_none() { self.perceiver.words(picture, reporter)? } else { Vec::new() };
        let mut words = tokens(found, self.plan.max_ocr_tokens as usize);
        reporter.step("Finding the picture's objects", 1, 2)?;
        let mut objects = self.perceiver.objects_beside(&mut words, picture, reporter)?;
        objects.truncate((self.plan.max_objects as usize).max(1));
        Ok(Seen { objects, words, ..Seen::default() })
    }

    fn spelling(&self, word: &str) -> Result<Spelling> {
        let Some(vectors) = &self.vectors else {
            let whole = fasttext::hash(word.as_bytes());
            let all = fasttext::ngram_hashes(word, NGRAMS).into_iter().chain([whole]);
            return Ok(Spelling::Buckets(all.map(|hash| hash % self.plan.subword_buckets.max(1)).collect()));
        };
        vectors.of(word).map(Spelling::Vector)
    }

    fn words(&self, seen: &Seen) -> Words<'_> {
        let can_copy = self.plan.ocr && self.plan.pointer;
        Words::new(&self.common, seen.words.iter().filter(|_| can_copy).map(|word| word.label.as_str()))
    }
}

/// The first `most` of them that have a letter or digit, in lower case and without the signs around them.
fn tokens(mut found: Vec<Found>, most: usize) -> Vec<Found> {
    found.retain_mut(|word| {
        word.label = word.label.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        !word.label.is_empty()
    });
    found.truncate(most);
    found
}

fn region(found: &Found) -> Region<'_> {
    Region { features: &found.features, bounds: found.bounds }
}

impl System for MtmsgSystem {
    fn on(&self) -> &Candle {
        &self.on
    }

    fn depths(&self) -> Depths {
        Depths {
            target: Target::Generator,
            vision: 0,
            traced: self.plan.layers as usize,
            heads: self.plan.heads as usize,
        }
    }

    fn look(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Seen> {
        match self.cache.as_ref().and_then(|root| self.shelf(root).ok()?) {
            Some(shelf) => shelf.json(picture.id.as_str(), || self.perceive(picture, reporter)),
            None => self.perceive(picture, reporter),
        }
    }

    fn shelf(&self, root: &Path) -> Result<Option<Shelf>> {
        let Plan { ocr, max_objects, max_ocr_tokens, picture_side, .. } = self.plan;
        if let Some(cause) = self.illiteracy.as_ref().filter(|_| ocr) {
            return Err(Error::Input(format!("{cause}. To train without OCR, set `ocr = false` under [mtmsg]")));
        }
        let words = if self.illiteracy.is_none() { max_ocr_tokens } else { 0 };
        Shelf::open(root, &self.detector_file, &format!("{max_objects} {words} {picture_side}")).map(Some)
    }

    fn lexicon<'a>(&'a self, seen: &Seen) -> Box<dyn Lexicon + 'a> {
        Box::new(self.words(seen))
    }

    fn decoder<'a>(&'a self, seen: &Seen, hashtag: Option<&str>, purpose: Use) -> Result<Box<dyn Decoder + 'a>> {
        let (words, features) = (self.words(seen), self.blank.clone());
        let blank = [Found { label: String::new(), confidence: 0.0, bounds: [0.0; 4], features }];
        let token = |found| {
            let (region, label) = (region(found), &found.label);
            Ok(OcrToken { region, spelling: self.spelling(label)?, phoc: phoc::of(label), token: words.token(label) })
        };
        let inputs = Inputs {
            hashtag: words::of_hashtag(hashtag.unwrap_or(""))
                .iter()
                .map(|word| self.spelling(word))
                .collect::<Result<_>>()?,
            objects: seen.objects.iter().map(region).collect(),
            ocr: if seen.words.is_empty() { &blank } else { &seen.words[..] }
                .iter()
                .map(token)
                .collect::<Result<_>>()?,
        };
        Ok(Box::new(self.network.decoder(&self.on, &inputs, purpose)?))
    }
}
