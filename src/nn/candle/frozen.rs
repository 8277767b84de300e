//! A matrix product that gives a gradient to its input alone. candle's own also computes and keeps
//! the gradient of the weights, which for frozen ones doubles the time and the memory.

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CudaStorage, CustomOp2, Layout, MetalStorage, Result, Shape, Tensor};

/// `x` times the transpose of `weights`.
pub fn product(x: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let result = x.detach().matmul(&weights.t()?)?;
    if x.track_op() { x.apply_op2(&result, Reattach { weights: weights.clone() }) } else { Ok(result) }
}

/// Passes on its second argument, the finished product, as if computed from its first. Having no
/// kernel of its own, it runs on every device.
struct Reattach {
    weights: Tensor,
}

fn copy<S: BackendStorage>(storage: &S, layout: &Layout) -> Result<(S, Shape)> {
    Ok((storage.try_clone(layout)?, layout.shape().clone()))
}

impl CustomOp2 for Reattach {
    fn name(&self) -> &'static str {
        "frozen-product"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, result: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        copy(result, layout)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        result: &CudaStorage,
        layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        copy(result, layout)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        result: &MetalStorage,
        layout: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        copy(result, layout)
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((Some(gradient.contiguous()?.matmul(&self.weights)?), None))
    }
}
