//! Text to tokens and back, and the prompt that the adapters were trained on.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tokenizers::Tokenizer;

use super::Writer;
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::nn::llama::Llama;
use crate::nn::{Backend, tokenizer};

pub const MAX_CAPTION_TOKENS: usize = 256;
/// More than any 256 tokens can spell, so longer text is refused without being tokenised.
const MAX_CAPTION_BYTES: usize = 64 << 10;

/// A writer's chat format. The picture is its tokens for one writer, and its description for the other.
struct Template {
    before_picture: &'static str,
    after_picture: &'static str,
    /// Of a request, and of an answer.
    end: &'static str,
    before_answer: &'static str,
}

const QUICK: Template = Template {
    before_picture: "<|im_start|>User:<fake_token_around_image><global-img>",
    after_picture: "<fake_token_around_image>",
    end: "<end_of_utterance>",
    before_answer: "\nAssistant:",
};

/// It has no system turn, which would only cost time, and its answers start after a space as the quick writer's do.
const LARGER: Template = Template {
    before_picture: "<|im_start|>user\nPicture:",
    after_picture: "\n",
    end: "<|im_end|>",
    before_answer: "\n<|im_start|>assistant\nCaption:",
};

/// What the model is asked to write: a caption in one of the modes, or a description.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ask {
    Humour,
    Sarcasm,
    Plain,
}

impl Ask {
    pub const ALL: [Self; 3] = [Self::Humour, Self::Sarcasm, Self::Plain];

    pub fn mode(self) -> Option<Mode> {
        Mode::ALL.into_iter().find(|mode| self == (*mode).into())
    }

    pub fn stage(self) -> &'static str {
        if self == Self::Plain { "Describing the picture" } else { "Writing" }
    }

    fn wording(self) -> &'static str {
        match self {
            Self::Humour => "Write a funny caption.",
            Self::Sarcasm => "Write a sarcastic post.",
            Self::Plain => "Describe the picture in one sentence.",
        }
    }
}

impl From<Mode> for Ask {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Humour => Self::Humour,
            Mode::Sarcasm => Self::Sarcasm,
        }
    }
}

/// A caption's tokens, and then the end token.
pub struct Answer {
    pub tokens: Vec<u32>,
    /// The bytes of the caption that each token but the end token covers.
    pub spans: Vec<Range<usize>>,
}

impl Answer {
    /// `split` gives each token and its bytes. It is an error if the caption is empty or too long.
    pub fn of(caption: &str, end: u32, split: impl FnOnce(&str) -> Result<Vec<(u32, Range<usize>)>>) -> Result<Self> {
        if caption.trim().is_empty() {
            return Err(Error::Input("the caption is empty".to_owned()));
        }
        let too_long = |length: &str| {
            Error::Input(format!(
                "the caption is too long: it has {length} tokens and the limit is {MAX_CAPTION_TOKENS}"
            ))
        };
        if caption.len() > MAX_CAPTION_BYTES {
            return Err(too_long("far too many"));
        }
        let (mut tokens, spans): (Vec<_>, Vec<_>) = split(caption)?.into_iter().unzip();
        if tokens.len() > MAX_CAPTION_TOKENS {
            return Err(too_long(&tokens.len().to_string()));
        }
        tokens.push(end);
        Ok(Self { tokens, spans })
    }
}

/// The tokens of `text` after a space, each with its bytes.
pub fn subwords(tokenizer: &Tokenizer, text: &str) -> Result<Vec<(u32, Range<usize>)>> {
    let encoding = tokenizer.encode(format!(" {text}"), false).map_err(|error| Error::Input(error.to_string()))?;
    Ok(encoding.get_ids().iter().copied().zip(tokenizer::spans_after_space(&encoding)).collect())
}

pub struct Vocabulary {
    tokenizer: Tokenizer,
    special: Vec<u32>,
    pub end: u32,
    pub before_picture: Vec<u32>,
    pub after_picture: Vec<u32>,
    /// In the order of [`Ask::ALL`].
    requests: Vec<Vec<u32>>,
}

impl Vocabulary {
    /// `model_size` is the number of tokens that the decoder has embeddings for.
    pub fn open(path: &Path, model_size: usize, writer: Writer) -> Result<Self> {
        let template = if writer == Writer::Quick { QUICK } else { LARGER };
        let damaged = |cause: tokenizers::Error| Error::damaged(path, cause);
        let mut tokenizer = tokenizer::open(path, model_size)?;
        let end = tokenizer.token_to_id(template.end).ok_or_else(|| tokenizer::foreign(path))?;

        let prompt = |text: &str| Ok::<_, Error>(tokenizer.encode(text, false).map_err(damaged)?.get_ids().to_vec());
        let before_picture = prompt(template.before_picture)?;
        let after_picture = prompt(template.after_picture)?;
        let request = |ask: &Ask| prompt(&[ask.wording(), template.end, template.before_answer].concat());
        let requests = Ask::ALL.iter().map(request).collect::<Result<_>>()?;

        // All further text is the user's or the model's, and stays text even if it spells `<image>`.
        tokenizer.set_encode_special_tokens(true);
        let special = tokenizer.get_added_tokens_decoder().into_iter().filter(|(_, token)| token.special);
        let special = special.map(|(id, _)| id).collect();
        Ok(Self { tokenizer, special, end, before_picture, after_picture, requests })
    }

    /// The embeddings of the prompt as far as all requests share it, given those of the picture.
    pub fn trunk<B: Backend>(&self, decoder: &Llama<B>, picture: &[f32]) -> Vec<f32> {
        [&decoder.embed(&self.before_picture), picture, &decoder.embed(&self.after_picture)].concat()
    }

    /// The rest of the prompt, up to where the answer starts.
    pub fn request(&self, ask: impl Into<Ask>) -> &[u32] {
        &self.requests[ask.into() as usize]
    }

    pub fn answer(&self, caption: &str) -> Result<Answer> {
        Answer::of(caption, self.end, |caption| subwords(&self.tokenizer, caption))
    }

    /// The tokens of `text` as part of an answer, after a space. Empty text has none.
    pub fn phrase(&self, text: &str) -> Result<Vec<u32>> {
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let mut tokens = self.answer(text)?.tokens;
        tokens.pop();
        Ok(tokens)
    }

    /// Of `text` exactly as it is, with or without a space before it.
    pub fn first_token(&self, text: &str) -> Result<u32> {
        let encoding = self.tokenizer.encode(text, false).map_err(|error| Error::Input(error.to_string()))?;
        encoding.get_ids().first().copied().ok_or_else(|| Error::Input("the other word is empty".to_owned()))
    }

    pub fn text(&self, tokens: &[u32]) -> String {
        self.tokenizer.decode(tokens, false).unwrap_or_default()
    }

    pub fn pieces(&self, tokens: &[u32]) -> Vec<String> {
        tokens.iter().map(|&token| self.text(&[token])).collect()
    }

    pub fn is_special(&self, token: u32) -> bool {
        self.special.contains(&token)
    }
}
