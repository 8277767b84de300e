//! Reading a model's `tokenizer.json`.

use std::ops::Range;
use std::path::Path;

use tokenizers::{Encoding, Tokenizer};

use crate::error::{Error, Result};
use crate::files;

const MAX_FILE_BYTES: u64 = 100_000_000;

/// One that neither pads nor cuts. `model_size` is the number of tokens that the model has embeddings for.
pub fn open(path: &Path, model_size: usize) -> Result<Tokenizer> {
    let damaged = |cause: tokenizers::Error| Error::damaged(path, cause);
    let mut tokenizer: Tokenizer = files::read_text(path, MAX_FILE_BYTES)?.parse().map_err(damaged)?;
    tokenizer.with_padding(None).with_truncation(None).map_err(damaged)?;
    if tokenizer.get_vocab_size(true) > model_size { Err(foreign(path)) } else { Ok(tokenizer) }
}

/// The bytes that each token covers, of a text that was encoded with a space before it.
pub fn spans_after_space(encoding: &Encoding) -> impl Iterator<Item = Range<usize>> {
    encoding.get_offsets().iter().map(|&(start, end)| start.saturating_sub(1)..end.saturating_sub(1))
}

pub fn foreign(path: &Path) -> Error {
    Error::file(path, "this tokenizer does not belong to this model")
}
