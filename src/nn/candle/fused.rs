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

/// `gain` and `bias` are rows, and may be trained.
pub fn layer_norm(kernels: Kernels, [x, gain, bias]: [&Tensor; 3], epsilon: f32) -> Result<Tensor> {
    let norm = move |x: &Tensor, gain: &[f32], bias: &[f32]| {
        let mut result = vec![0.0; x.elem_count()];
        with_values(x, |values| kernels.norm(values, gain, Some(bias), epsilon, &mut result))?;
        Tensor::from_vec(result, x.shape(), &Device::Cpu)
    };
    let (input, gains, is_trained) = (x.detach(), with_values(gain, <[f32]>::to_vec)?, gain.track_op());
    graft([x, gain, bias], with_values(bias, |bias| norm(x, &gains, bias))??, move |_, gradient| {
        let back = |x: &_, gradient: &_| kernels.layer_norm_gradient(x, &gains, epsilon, gradient);
        let of_gain = || column_sums(&(norm(&input, &vec![1.0; gains.len()], &[])? * gradient)?);
        Ok([
            Some(made(input.shape(), &input, gradient, back)?),
            is_trained.then(of_gain).transpose()?,
            is_trained.then(|| column_sums(gradient)).transpose()?,
        ])
    })
}

/// As a product, since candle's sum down columns is many times slower.
pub fn column_sums(x: &Tensor) -> Result<Tensor> {
    Tensor::ones((1, x.dim(0)?), x.dtype(), x.device())?.matmul(x)
}

/// An activation, and what takes its result's gradient back to its input.
pub type Activation = (fn(Kernels, &mut [f32]), fn(Kernels, &[f32], &[f32]) -> Vec<f32>);

pub fn activate(kernels: Kernels, x: &Tensor, (forward, backward): Activation) -> Result<Tensor> {
    let (input, mut result) = (x.detach(), with_values(x, <[f32]>::to_vec)?);
    forward(kernels, &mut result);
    graft([x], Tensor::from_vec(result, x.shape(), &Device::Cpu)?, move |_, gradient| {
        Ok([Some(made(input.shape(), &input, gradient, |x, gradient| backward(kernels, x, gradient))?)])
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
