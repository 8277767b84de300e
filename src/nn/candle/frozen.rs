//! A linear layer's frozen weights. candle's own product would also compute and keep their gradient,
//! which doubles the time and the memory.

use candle_core::{Device, Tensor, bail};

use super::host::with_values;
use crate::error::Result;
use crate::kernels::{Kernels, Product, QuantisedRows};
use crate::nn::converted::Lines;
use crate::nn::{Checkpoint, LinearSpec};

pub enum Frozen {
    Plain(Tensor),
    /// For the CPU's 8-bit kernels. A gradient needs the transpose, packed on its own.
    Packed {
        weights: Packed,
        transpose: Option<Packed>,
    },
}

pub struct Packed {
    kernels: Kernels,
    lines: Lines,
    outputs: usize,
}

impl Frozen {
    pub fn plain(checkpoint: &Checkpoint, spec: &LinearSpec, device: &Device) -> Result<Self> {
        Ok(Self::Plain(Tensor::from_vec(checkpoint.weights(spec)?, (spec.outputs(), spec.inputs), device)?))
    }

    pub fn packed(checkpoint: &Checkpoint, spec: &LinearSpec, kernels: Kernels, passes_gradient: bool) -> Result<Self> {
        let weights = Packed { kernels, lines: checkpoint.packed(spec, kernels)?, outputs: spec.outputs() };
        let transpose = passes_gradient.then(|| checkpoint.packed_transpose(spec, kernels)).transpose()?;
        Ok(Self::Packed { weights, transpose: transpose.map(|lines| Packed { kernels, lines, outputs: spec.inputs }) })
    }

    /// `x` times the transpose of the weights, untracked.
    pub fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        match self {
            Self::Plain(weights) => x.detach().matmul(&weights.t()?),
            Self::Packed { weights, .. } => weights.multiply(x),
        }
    }

    /// From the gradient of that product to the gradient of `x`.
    pub fn backward(&self, gradient: &Tensor) -> candle_core::Result<Tensor> {
        match self {
            Self::Plain(weights) => gradient.matmul(weights),
            Self::Packed { transpose: Some(transpose), .. } => transpose.multiply(gradient),
            Self::Packed { .. } => bail!("a gradient reached a layer that was loaded without one"),
        }
    }
}

impl Packed {
    fn multiply(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        let ((rows, inputs), mut quantised) = (x.dims2()?, QuantisedRows::default());
        with_values(x, |values| self.kernels.quantise_rows(values, inputs, &mut quantised))?;
        let mut result = vec![0.0; rows * self.outputs];
        let product = Product { x: &quantised, weights: &self.lines, bias: None, outputs: self.outputs };
        self.kernels.multiply(&product, &mut result);
        Tensor::from_vec(result, (rows, self.outputs), &Device::Cpu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::tests::{error, noise};

    #[test]
    fn a_gradient_goes_back_through_packed_weights_as_through_plain_ones() {
        let (checkpoint, spec) = (Checkpoint::random(), LinearSpec::new("", &[("a", 301), ("b", 30)], 77));
        let gradient = Tensor::from_vec(noise(5 * 331, 0), (5, 331), &Device::Cpu).unwrap();
        let layers = [
            Frozen::packed(&checkpoint, &spec, Kernels::best(), true),
            Frozen::plain(&checkpoint, &spec, &Device::Cpu),
        ];
        let [found, expected] =
            layers.map(|layer| with_values(&layer.unwrap().backward(&gradient).unwrap(), <[f32]>::to_vec).unwrap());
        assert!(error(&found, &expected) < 0.02);
    }
}
