//! A linear layer that is trained whole.

use candle_core::{Result, Tensor};

use super::fused::column_sums;
use super::{Candle, graft};
use crate::nn::{Backend, Checkpoint, LinearSpec};

/// Its parts stay apart, under the checkpoint's names.
pub struct Learnt {
    weights: Vec<Tensor>,
    biases: Vec<Tensor>,
    transposed: bool,
}

impl Learnt {
    pub fn load(on: &Candle, checkpoint: &Checkpoint, spec: &LinearSpec) -> crate::error::Result<Self> {
        let mut layer = Self { weights: Vec::new(), biases: Vec::new(), transposed: spec.transposed };
        for (name, outputs) in &spec.parts {
            layer.weights.push(on.load_tensor(checkpoint, &format!("{name}.weight"), &spec.shape(*outputs))?);
            let bias = spec.bias.then(|| on.load_tensor(checkpoint, &format!("{name}.bias"), &[*outputs]));
            layer.biases.extend(bias.transpose()?);
        }
        Ok(layer)
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let bias = (!self.biases.is_empty()).then(|| Tensor::cat(&self.biases, 1)).transpose()?;
        product(x, &Tensor::cat(&self.weights, usize::from(self.transposed))?, self.transposed, bias.as_ref())
    }
}

/// `weights` has a row for each output, or if `transposed` for each input. candle's own backward pass would
/// copy their gradient across a transpose, which takes longer than the products.
pub fn product(x: &Tensor, weights: &Tensor, transposed: bool, bias: Option<&Tensor>) -> Result<Tensor> {
    let (input, by_input) = (x.detach(), if transposed { weights.detach() } else { weights.detach().t()? });
    let result = input.matmul(&by_input)?;
    let result = bias.map_or(Ok(result.clone()), |bias| result.broadcast_add(&bias.detach()))?;
    let wanted = [x.track_op(), weights.track_op(), bias.is_some_and(Tensor::track_op)];
    graft([x, weights, bias.unwrap_or(weights)], result, move |_, gradient| {
        let of_weights = || if transposed { input.t()?.matmul(gradient) } else { gradient.t()?.matmul(&input) };
        Ok([
            wanted[0].then(|| gradient.matmul(&by_input.t()?)).transpose()?,
            wanted[1].then(of_weights).transpose()?,
            wanted[2].then(|| column_sums(gradient)).transpose()?,
        ])
    })
}
