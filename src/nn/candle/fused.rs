//! Operations on rows, with gradients, on the CPU. Each is one pass of our kernels each way, where
//! candle's arithmetic would make and keep up to ten tensors.

use candle_core::{D, Device, Result, Shape, Tensor};

use super::{graft, with_values};
use crate::kernels::Kernels;

fn made(
    shape: impl Into<Shape>,
    a: &Tensor,
    b: &Tensor,
    make: impl FnOnce(&[f32], &[f32]) -> Vec<f32>,
) -> Result<Tensor> {
    Tensor::from_vec(with_values(a, |a| with_values(b, |b| make(a, b)))??, shape.into(), &Device::Cpu)
}

/// The gain is frozen.
pub fn rms_norm(kernels: Kernels, x: &Tensor, gain: &Tensor, epsilon: f32) -> Result<Tensor> {
    let (input, gain) = (x.detach(), gain.flatten_all()?.to_vec1()?);
    let mut result = vec![0.0; x.elem_count()];
    with_values(x, |values| kernels.norm(values, &gain, None, epsilon, &mut result))?;
    graft([x], Tensor::from_vec(result, x.shape(), &Device::Cpu)?, move |_, gradient| {
        let back = |x: &_, gradient: &_| kernels.rms_norm_gradient(x, &gain, epsilon, gradient);
        Ok([Some(made(input.shape(), &input, gradient, back)?)])
    })
}

pub fn swiglu(kernels: Kernels, x: &Tensor) -> Result<Tensor> {
    let (input, rows, width) = (x.detach(), x.dim(0)?, x.dim(1)? / 2);
    let mut result = vec![0.0; rows * width];
    with_values(x, |values| kernels.swiglu(values, width, &mut result))?;
    graft([x], Tensor::from_vec(result, (rows, width), &Device::Cpu)?, move |_, gradient| {
        Ok([Some(made(input.shape(), &input, gradient, |x, gradient| kernels.swiglu_gradient(x, width, gradient))?)])
    })
}

pub fn masked_softmax(kernels: Kernels, scores: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let width = scores.dim(D::Minus1)?;
    let result = made(scores.shape(), scores, mask, |scores, mask| kernels.masked_softmax(scores, mask, width))?;
    graft([scores], result, move |result, gradient| {
        let back = |result: &_, gradient: &_| kernels.softmax_gradient(result, gradient, width);
        Ok([Some(made(result.shape(), result, gradient, back)?)])
    })
}
