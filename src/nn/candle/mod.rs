//! The back end on candle, in f32: the CPU, CUDA and Metal, and the one that gives gradients.
//!
//! candle's fused softmax, norms and rotation cut gradients without a word. So each operation here
//! takes the fused kernel only when nothing is being tracked, and otherwise ours on the CPU
//! and plain arithmetic on a GPU.

mod attention;
mod frozen;
mod fused;
mod graft;
mod host;
mod learnt;
mod tuning;

use std::sync::Arc;

use candle_core::{Device, Tensor};
use candle_nn::ops;

use super::{Backend, Checkpoint, Heads, LinearSpec, Odds, Pick, Tree};
use crate::error::Result;
use crate::kernels::Kernels;
pub use attention::{Pass, Source, Tap, fused_weights};
use frozen::Frozen;
pub use graft::graft;
pub use host::with_values;
use learnt::Learnt;
pub use learnt::product;
pub use tuning::{Learns, Tuning};

pub struct Candle {
    pub device: Device,
    /// With one, layers load with LoRA matrices to train, or are trained whole.
    pub tuning: Option<Tuning>,
    /// On the CPU, our kernels for the operations on rows.
    pub fused: Option<Kernels>,
}

impl Candle {
    pub fn new(device: Device) -> Self {
        Self { fused: device.is_cpu().then(Kernels::best), device, tuning: None }
    }

    pub fn gelu_erf(&self, x: &Tensor) -> Result<Tensor> {
        self.activate(x, (Kernels::gelu_erf, Kernels::gelu_erf_gradient), Tensor::gelu_erf)
    }

    /// candle's own activations are scalar on the CPU, and take as long as the products around them.
    fn activate(
        &self,
        x: &Tensor,
        ours: fused::Activation,
        own: fn(&Tensor) -> candle_core::Result<Tensor>,
    ) -> Result<Tensor> {
        Ok(self.fused.map_or_else(|| own(x), |kernels| fused::activate(kernels, x, ours))?)
    }

    /// They take over in training, and wherever a gradient is tracked, since they keep far less for it.
    fn row_kernels(&self, x: &Tensor) -> Option<Kernels> {
        self.fused.filter(|_| self.tuning.is_some() || x.track_op())
    }
}

pub enum Linear {
    Frozen { weights: Arc<Frozen>, update: Option<tuning::Update>, bias: Option<Tensor> },
    Learnt(Learnt),
}

impl Backend for Candle {
    type Tensor = Tensor;
    type Linear = Linear;
    type Memory = Option<attention::Memory>;
    type Pass = Pass;

    fn description(&self) -> String {
        let device = match self.device {
            Device::Cpu => "CPU",
            Device::Cuda(_) => "CUDA GPU",
            Device::Metal(_) => "Metal GPU",
        };
        match self.tuning.as_ref().and_then(|tuning| tuning.kernels) {
            Some(kernels) => format!("{device}, 8-bit on {}", kernels.name()),
            None => format!("{device}, 32-bit"),
        }
    }

    fn finish(&self) -> Result<()> {
        Ok(self.device.synchronize()?)
    }

    fn host_bytes_per_weight(&self) -> u64 {
        if self.device.is_cpu() { 4 } else { 0 }
    }

    fn load_linear(&self, checkpoint: &Checkpoint, spec: &LinearSpec) -> Result<Linear> {
        if self.tuning.as_ref().is_some_and(|tuning| tuning.learns(&spec.parts[0].0)) {
            return Learnt::load(self, checkpoint, spec).map(Linear::Learnt);
        }
        let weights = match self.tuning.as_ref().and_then(|tuning| Some((tuning, tuning.kernels?))) {
            Some((tuning, kernels)) => Frozen::packed(checkpoint, spec, kernels, tuning.passes_gradient(spec))?,
            None => Frozen::plain(checkpoint, spec, &self.device)?,
        };
        Ok(Linear::Frozen {
            weights: Arc::new(weights),
            update: self.tuning.as_ref().map_or(Ok(None), |tuning| tuning.update_for(spec, &self.device))?,
            bias: checkpoint.bias(spec)?.map(|bias| self.upload(&bias, bias.len())).transpose()?,
        })
    }

    fn load_tensor(&self, checkpoint: &Checkpoint, name: &str, shape: &[usize]) -> Result<Tensor> {
        let mut tensor = Tensor::from_vec(checkpoint.values(name, shape)?, shape, &self.device)?;
        if let Some(tuning) = self.tuning.as_ref().filter(|tuning| tuning.learns(name)) {
            tensor = tuning.track(name, &tensor)?;
        }
        // A view, which follows the variable as it is trained.
        Ok(tensor.reshape(((), shape[shape.len() - 1]))?)
    }

    fn upload(&self, values: &[f32], width: usize) -> Result<Tensor> {
        Ok(Tensor::from_slice(values, (values.len() / width, width), &self.device)?)
    }

    fn download(&self, x: &Tensor) -> Result<Vec<f32>> {
        Ok(x.flatten_all()?.to_vec1()?)
    }

    fn linear(&self, x: &Tensor, layer: &Linear) -> Result<Tensor> {
        let (weights, update, bias) = match layer {
            Linear::Frozen { weights, update, bias } => (Arc::clone(weights), update, bias),
            Linear::Learnt(layer) => return Ok(layer.forward(x)?),
        };
        let product = match self.tuning.as_ref().zip(update.as_ref()) {
            Some((tuning, update)) => tuning.product(x, &weights, update)?,
            None => graft([x], weights.forward(x)?, move |_, gradient| Ok([Some(weights.backward(gradient)?)]))?,
        };
        Ok(match bias {
            Some(bias) => product.broadcast_add(bias)?,
            None => product,
        })
    }

    fn add(&self, x: Tensor, y: &Tensor) -> Result<Tensor> {
        Ok((x + y)?)
    }

    fn layer_norm(&self, x: &Tensor, gain: &Tensor, bias: &Tensor, epsilon: f32) -> Result<Tensor> {
        let is_tracked = x.track_op() || gain.track_op();
        if let Some(kernels) = self.fused.filter(|_| is_tracked) {
            return Ok(fused::layer_norm(kernels, [x, gain, bias], epsilon)?);
        }
        let norm = if is_tracked { ops::layer_norm_slow } else { ops::layer_norm };
        Ok(norm(x, &gain.flatten_all()?, &bias.flatten_all()?, epsilon)?)
    }

    fn rms_norm(&self, x: &Tensor, gain: &Tensor, epsilon: f32) -> Result<Tensor> {
        if let Some(kernels) = self.row_kernels(x).filter(|_| !gain.track_op()) {
            return Ok(fused::rms_norm(kernels, x, gain, epsilon)?);
        }
        let norm = if x.track_op() { ops::rms_norm_slow } else { ops::rms_norm };
        Ok(norm(x, &gain.flatten_all()?, epsilon)?)
    }

    fn gelu(&self, x: Tensor) -> Result<Tensor> {
        self.activate(&x, (Kernels::gelu, Kernels::gelu_gradient), Tensor::gelu)
    }

    fn swiglu(&self, x: &Tensor) -> Result<Tensor> {
        if let Some(kernels) = self.row_kernels(x) {
            return Ok(fused::swiglu(kernels, x)?);
        }
        let half = x.dim(1)? / 2;
        Ok((x.narrow(1, 0, half)?.silu()? * x.narrow(1, half, half)?)?)
    }

    fn gather(&self, x: &Tensor, rows: &[u32], group: usize) -> Result<Tensor> {
        Ok(x.index_select(&Tensor::new(rows, &self.device)?, 0)?.reshape((rows.len() / group, ()))?)
    }

    fn attention(&self, qkv: &Tensor, heads: Heads, watch: bool) -> Result<(Tensor, Option<Tensor>)> {
        Ok(attention::full(qkv, heads, watch)?)
    }

    fn pass(&self, tree: &Tree, first: usize, angles: &[f32]) -> Result<Pass> {
        Ok(Pass::new(tree, first, angles, &self.device)?)
    }

    fn tree_attention(&self, qkv: &Tensor, heads: Heads, pass: &Pass, memory: &mut Self::Memory) -> Result<Tensor> {
        Ok(attention::over_tree(qkv, heads, pass, memory, self.row_kernels(qkv))?)
    }

    fn fork(&self, memory: &Self::Memory) -> Result<Self::Memory> {
        // Tensors never change, so the copy shares their storage.
        Ok(memory.clone())
    }

    fn odds(&self, logits: &Tensor, top: usize, picks: &[Pick]) -> Result<Odds> {
        Ok(Odds::from_logits(&self.download(logits)?, logits.dim(1)?, top, picks))
    }
}
