//! Why a model finds a caption likely, or funny: maps over the picture, and saliency over the words.
//! `docs/explaining.md` defines each method.

mod explanation;
pub mod faithfulness;
pub mod figure;
pub mod gradients;
mod integral;
pub mod judge;
mod map;
mod method;
pub mod overlay;
mod probe;
pub mod record;
pub mod rollout;
pub mod survey;
#[cfg(test)]
mod tests;
mod text;
pub mod what_if;

pub use explanation::{Explanation, Finding, Focus, Need};
pub use integral::Integral;
pub use map::{Map, rounded};
pub use method::{Layers, MAX_GRID, Method, Settings, Target, TokenMethod};
pub use probe::{Branch, Depths, Probe, RIVALS, Rival, Trace};
pub use text::{Piece, Text};
