//! ClipCap as a [`System`].

use std::path::{Path, PathBuf};

use image::RgbImage;

use super::lexicon::Subwords;
use super::{Lexicon, Seen, Sources, System, weights};
use crate::error::Result;
use crate::explain::{Depths, Target};
use crate::hub::{CONFIG, Network, TOKENIZER, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::candle::Candle;
use crate::nn::clipcap::{Mapper, Plan, Prefixed};
use crate::nn::converted::Shelf;
use crate::nn::gpt2::{self, Gpt2};
use crate::nn::pooled::Pooled;
use crate::nn::siglip::{Fusion, LayerTrace};
use crate::nn::{Backend, Checkpoint, Decoder, Use};
use crate::picture::Picture;

/// A caption stands between these. A frozen GPT-2 takes its own end token for the start of another text.
const MARKS: [&str; 2] = [":", "\n"];

pub struct ClipCap {
    on: Candle,
    encoder: Pooled,
    encoder_file: PathBuf,
    mapper: Mapper,
    gpt2: Gpt2<Candle>,
    subwords: Subwords,
}

impl ClipCap {
    pub fn load(on: Candle, plan: &Plan, own: &Checkpoint, sources: &Sources, reporter: &Reporter) -> Result<Self> {
        let network = weights::encoder(plan);
        let (sight, language) = (sources.folder(network, reporter)?, sources.folder(Network::Gpt2, reporter)?);
        let (encoder_file, config) = (network.weights_in(&sight), gpt2::Config::open(&language.join(CONFIG))?);
        let encoder = Pooled::load(&on, &sight.join(CONFIG), &Checkpoint::open(&encoder_file, None)?, reporter)?;
        let subwords = Subwords::open(&language.join(TOKENIZER), config.vocab_size, |tokenizer| {
            let [lead, end] = MARKS.map(|mark| tokenizer.encode(mark, false).ok()?.get_ids().last().copied());
            Some([lead?, end?])
        })?;
        let mapper = Mapper::load(&on, own, plan, encoder.width, config.n_embd)?;
        let (checkpoint, each_layer) =
            (Checkpoint::open(&language.join(WEIGHTS), None)?, reporter.counter("Loading GPT-2", config.n_layer));
        let gpt2 = Gpt2::load(&on, &checkpoint.changed_by(own), config, each_layer)?;
        Ok(Self { on, encoder, encoder_file, mapper, gpt2, subwords })
    }
}

impl System for ClipCap {
    fn on(&self) -> &Candle {
        &self.on
    }

    /// The prefix has no places in the picture, so its maps are of the one attention that pools the patches.
    fn depths(&self) -> Depths {
        let (vision, heads) = (self.encoder.layers(), self.encoder.config.num_attention_heads);
        Depths { target: Target::Generator, vision, traced: 1, heads }
    }

    fn look(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Seen> {
        let (patches, _) = self.encoder.patches(&self.on, &picture.pixels, None, reporter)?;
        let vector = self.on.download(&self.encoder.pool(&self.on, &patches, None)?)?;
        Ok(Seen { vector, patches: Some(patches), ..Seen::default() })
    }

    fn shelf(&self, root: &Path) -> Result<Option<Shelf>> {
        Shelf::open(root, &self.encoder_file, &self.on.description()).map(Some)
    }

    fn watch(&self, pixels: &RgbImage, fusion: Fusion, reporter: &Reporter) -> Result<Vec<LayerTrace>> {
        Ok(self.encoder.patches(&self.on, pixels, Some(fusion), reporter)?.1)
    }

    fn lexicon<'a>(&'a self, _: &Seen) -> Box<dyn Lexicon + 'a> {
        Box::new(&self.subwords)
    }

    fn decoder<'a>(&'a self, seen: &Seen, _: Option<&str>, purpose: Use) -> Result<Box<dyn Decoder + 'a>> {
        let mut taps = Vec::new();
        let vector = match seen.patches.as_ref().filter(|_| purpose == Use::Tapped) {
            Some(patches) => self.encoder.pool(&self.on, patches, Some(&mut taps))?,
            None => self.on.upload(&seen.vector, self.encoder.width)?,
        };
        Ok(Box::new(Prefixed::new(&self.on, &self.gpt2, self.mapper.prefix(&self.on, &vector)?, taps)?))
    }
}
