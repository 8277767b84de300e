//! AdamW (Loshchilov and Hutter, 2019) with PyTorch's arithmetic. candle's own cannot save its state.

use candle_core::backprop::GradStore;
use candle_core::{Tensor, Var};

use super::recipe::Optimiser;
use crate::error::{Error, Result};

const EPSILON: f64 = 1e-8;

/// One trained tensor, with the running means of its gradient and of that squared.
pub struct Slot {
    pub name: String,
    pub weights: Var,
    pub mean: Tensor,
    pub square: Tensor,
}

impl Slot {
    pub fn new((name, weights): (String, Var)) -> Result<Self> {
        Ok(Self { name, mean: weights.zeros_like()?, square: weights.zeros_like()?, weights })
    }
}

/// A sum of gradients, one for each slot.
#[derive(Default)]
pub struct Gradients(pub Vec<Tensor>);

impl Gradients {
    pub fn add(&mut self, slots: &[Slot], found: &GradStore) -> Result<()> {
        for (place, slot) in slots.iter().enumerate() {
            let cut = || Error::Panic(format!("no gradient reached {}", slot.name));
            let gradient = found.get(&slot.weights).ok_or_else(cut)?.detach();
            match self.0.get_mut(place) {
                Some(sum) => *sum = (&*sum + gradient)?,
                None => self.0.push(gradient),
            }
        }
        Ok(())
    }

    pub fn length(&self) -> Result<f64> {
        let squares = self.0.iter().map(|sum| sum.sqr()?.sum_all()).collect::<Result<Vec<_>, _>>()?;
        Ok(Tensor::stack(&squares, 0)?.to_vec1::<f32>()?.into_iter().map(f64::from).sum::<f64>().sqrt())
    }
}

impl Optimiser {
    /// What a gradient of this length is multiplied by.
    pub fn clipping(&self, length: f64) -> f64 {
        if self.clip > 0.0 { (self.clip / (length + 1e-6)).min(1.0) } else { 1.0 }
    }

    /// Takes step `number`, counted from 1, along `gradients` times `scale`.
    pub fn step(&self, slots: &mut [Slot], gradients: Gradients, scale: f64, rate: f64, number: usize) -> Result<()> {
        let [first, second] = [self.beta1, self.beta2].map(|beta| 1.0 - beta.powf(number as f64));
        for (slot, gradient) in slots.iter_mut().zip(gradients.0) {
            let gradient = (gradient * scale)?;
            slot.square = ((&slot.square * self.beta2)? + (gradient.sqr()? * (1.0 - self.beta2))?)?;
            slot.mean = ((&slot.mean * self.beta1)? + (gradient * (1.0 - self.beta1))?)?;
            let change =
                ((&slot.mean * (rate / first))? / slot.square.sqrt()?.affine(second.sqrt().recip(), EPSILON)?)?;
            slot.weights.set(&((slot.weights.as_detached_tensor() * (1.0 - rate * self.weight_decay))? - change)?)?;
        }
        Ok(())
    }
}
