//! Networks: tensors in, tensors out. None holds state from any request. Those that write are
//! written once, over the operations of [`Backend`]; ResNet and BERT only score, and run on candle alone.

mod backend;
pub mod bert;
mod cache;
pub mod candle;
mod checkpoint;
pub mod converted;
pub mod cpu;
pub mod gpt2;
pub mod llama;
mod lora;
mod norm;
mod odds;
pub mod resnet;
pub mod siglip;
pub mod smollm;
pub mod smolvlm;
mod tensor_file;
#[cfg(test)]
pub mod tests;
pub mod tokenizer;
mod tree;

pub use crate::kernels::Heads;
pub use backend::{Backend, LinearSpec};
pub use cache::KvCache;
pub use checkpoint::Checkpoint;
pub use lora::{Adapter, Plan};
pub use odds::{Odds, Pick};
pub use tree::{Node, Tree};
