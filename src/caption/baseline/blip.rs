//! BLIP as a [`System`].

use image::RgbImage;

use super::lexicon::Subwords;
use super::{Lexicon, Seen, Sources, System};
use crate::error::{Error, Result};
use crate::explain::{Depths, Target};
use crate::hub::{CONFIG, Network, TOKENIZER};
use crate::jobs::Reporter;
use crate::nn::blip::{Blip, Config};
use crate::nn::candle::Candle;
use crate::nn::siglip::{Fusion, LayerTrace};
use crate::nn::{Checkpoint, Decoder, Use};
use crate::picture::Picture;

pub struct BlipSystem {
    on: Candle,
    blip: Blip,
    subwords: Subwords,
}

impl BlipSystem {
    pub fn load(on: Candle, own: &Checkpoint, sources: &Sources, reporter: &Reporter) -> Result<Self> {
        let folder = sources.folder(Network::Blip, reporter)?;
        let config = Config::open(&folder.join(CONFIG))?;
        let marks = [config.text.bos_token_id, config.text.sep_token_id];
        let subwords = Subwords::open(&folder.join(TOKENIZER), config.text.vocab_size, |_| Some(marks))?;
        let checkpoint = Checkpoint::open(&Network::Blip.weights_in(&folder), None)?.changed_by(own);
        Ok(Self { blip: Blip::load(&on, &checkpoint, config, reporter)?, on, subwords })
    }
}

impl System for BlipSystem {
    fn on(&self) -> &Candle {
        &self.on
    }

    fn depths(&self) -> Depths {
        let (vision, text) = (self.blip.vision_layers(), &self.blip.text);
        Depths { target: Target::Generator, vision, traced: text.num_hidden_layers, heads: text.num_attention_heads }
    }

    fn look(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Seen> {
        Ok(Seen { patches: Some(self.blip.look(&self.on, &picture.pixels, None, reporter)?.0), ..Seen::default() })
    }

    fn watch(&self, pixels: &RgbImage, fusion: Fusion, reporter: &Reporter) -> Result<Vec<LayerTrace>> {
        Ok(self.blip.look(&self.on, pixels, Some(fusion), reporter)?.1)
    }

    fn lexicon<'a>(&'a self, _: &Seen) -> Box<dyn Lexicon + 'a> {
        Box::new(&self.subwords)
    }

    fn decoder<'a>(&'a self, seen: &Seen, _: Option<&str>, purpose: Use) -> Result<Box<dyn Decoder + 'a>> {
        let patches = seen.patches.as_ref().ok_or_else(|| Error::Panic("BLIP has not looked".to_owned()))?;
        Ok(Box::new(self.blip.decoder(&self.on, patches, purpose)?))
    }
}
