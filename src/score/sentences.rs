//! MiniLM as the scores use it: a text's features for the benign head, and its meaning for diversity.

use std::path::Path;

use candle_core::{Device, Tensor};
use tokenizers::{Tokenizer, TruncationParams};

use super::text::{MAX_TOKENS, beginning};
use crate::error::{Error, Result};
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::bert::{Bert, Config};
use crate::nn::candle::Candle;
use crate::nn::{Checkpoint, passes, tokenizer};

const ROWS_PER_PASS: usize = 512;

pub struct Sentences {
    on: Candle,
    model: Bert,
    tokenizer: Tokenizer,
}

impl Sentences {
    pub fn load(folder: &Path) -> Result<Self> {
        let (on, config, path) =
            (Candle::new(Device::Cpu), Config::open(&folder.join(CONFIG))?, folder.join(TOKENIZER));
        let mut tokenizer = tokenizer::open(&path, config.vocab_size)?;
        let cut = TruncationParams { max_length: MAX_TOKENS.min(config.max_position_embeddings), ..Default::default() };
        tokenizer.with_truncation(Some(cut)).map_err(|cause| Error::damaged(&path, cause))?;
        tokenizer.set_encode_special_tokens(true);
        Ok(Self { model: Bert::load(&on, &Checkpoint::bare(&folder.join(WEIGHTS))?, config)?, on, tokenizer })
    }

    /// The mean state of each text's tokens at every depth. The last layer was trained to keep only the topic,
    /// and the lower ones still know which words were used.
    pub fn features(&self, texts: &[impl AsRef<str>], reporter: &Reporter) -> Result<Vec<Vec<f32>>> {
        self.read(texts, reporter, |means| Tensor::cat(means, 1))
    }

    /// The sentence embeddings, of length 1.
    pub fn embeddings(&self, texts: &[impl AsRef<str>], reporter: &Reporter) -> Result<Vec<Vec<f32>>> {
        self.read(texts, reporter, |means| {
            let last = &means[means.len() - 1];
            last.broadcast_div(&last.sqr()?.sum_keepdim(1)?.sqrt()?.maximum(f32::MIN_POSITIVE)?)
        })
    }

    fn read(
        &self,
        texts: &[impl AsRef<str>],
        reporter: &Reporter,
        keep: impl Fn(&[Tensor]) -> candle_core::Result<Tensor>,
    ) -> Result<Vec<Vec<f32>>> {
        let encode = |text| Ok(self.tokenizer.encode(beginning(AsRef::as_ref(text)), true)?.get_ids().to_vec());
        let encoded = texts.iter().map(encode).collect::<tokenizers::Result<Vec<_>>>();
        let mut rows = Vec::new();
        for texts in passes(&encoded.map_err(|error| Error::Input(error.to_string()))?, ROWS_PER_PASS, Vec::len) {
            reporter.check()?;
            rows.extend(keep(&self.model.means(&self.on, texts)?)?.to_vec2()?);
        }
        Ok(rows)
    }
}
