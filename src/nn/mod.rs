//! Networks: tensors in, tensors out. None holds state from any request. The two writers are
//! written once, over the operations of [`Backend`]; the papers' systems, ResNet, BERT and DETR run on candle alone, and ONNX graphs on rten.

mod backend;
pub mod bert;
pub mod blip;
mod block;
mod cache;
pub mod candle;
mod checkpoint;
pub mod clipcap;
pub mod converted;
pub mod cpu;
mod decoder;
pub mod detr;
pub mod gpt2;
pub mod llama;
mod lora;
pub mod mtmsg;
mod norm;
mod odds;
pub mod onnx;
pub mod pooled;
pub mod resnet;
pub mod siglip;
pub mod smollm;
pub mod smolvlm;
mod tensor_file;
#[cfg(test)]
pub mod tests;
pub mod tokenizer;
mod tree;
mod vit;

use crate::error::Result;
pub use crate::kernels::Heads;
pub use backend::{Backend, LinearSpec};
pub use cache::KvCache;
pub use checkpoint::Checkpoint;
pub use decoder::{Decoder, Origin, Use};
pub use lora::{Adapter, Plan};
pub use odds::{Odds, Pick};
pub use tree::{Node, Tree};

/// Runs of `items`, each as long as fits in `rows`, and never empty.
pub fn passes<T>(mut items: &[T], rows: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let fits = |item: &&T| {
            total += size(item);
            total <= rows
        };
        let count = items.iter().take_while(fits).count();
        items.split_off(..count.max(1))
    })
}

/// What is in `slot`, which `load` fills if it is empty.
pub fn loaded<T>(slot: &mut Option<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    let value = slot.take().map_or_else(load, Ok)?;
    Ok(slot.insert(value))
}

/// The place and value of the greatest.
pub fn likeliest(odds: &[f32]) -> (usize, f32) {
    odds.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}
