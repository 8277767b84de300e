//! Layer norm (Ba et al., 2016).

use super::{Backend, Checkpoint};
use crate::error::Result;

pub struct Norm<B: Backend> {
    gain: B::Tensor,
    bias: B::Tensor,
    epsilon: f32,
}

impl<B: Backend> Norm<B> {
    pub fn load(on: &B, checkpoint: &Checkpoint, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let vector = |part: &str| on.load_tensor(checkpoint, &format!("{name}.{part}"), &[width]);
        Ok(Self { gain: vector("weight")?, bias: vector("bias")?, epsilon })
    }

    pub fn forward(&self, on: &B, x: &B::Tensor) -> Result<B::Tensor> {
        on.layer_norm(x, &self.gain, &self.bias, self.epsilon)
    }
}
