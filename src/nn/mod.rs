//! Networks: tensors in, tensors out. Each is written once, over the operations of [`Backend`], and
//! holds no state from any request.

mod backend;
pub mod candle;
mod checkpoint;
pub mod converted;
pub mod cpu;
pub mod llama;
mod lora;
mod odds;
pub mod siglip;
pub mod smollm;
pub mod smolvlm;
mod tensor_file;
#[cfg(test)]
pub mod tests;
mod tree;

pub use crate::kernels::Heads;
pub use backend::{Backend, LinearSpec};
pub use checkpoint::Checkpoint;
pub use lora::{Adapter, Plan};
pub use odds::{Odds, Pick};
pub use tree::{Node, Tree};
