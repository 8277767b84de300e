//! What is being trained: LoRA matrices, which stay beside the frozen weights instead of being merged, or whole tensors.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use candle_core::{Device, Tensor, Var};

use super::frozen::Frozen;
use super::graft::graft;
use crate::error::Result;
use crate::kernels::Kernels;
use crate::nn::lora::{self, Plan};
use crate::nn::{LinearSpec, llama};

/// Which of a checkpoint's tensors are trained whole, by name.
pub type Learns = fn(&str) -> bool;

pub struct Tuning {
    plan: Plan,
    learns: Learns,
    /// With these, frozen weights are multiplied in 8 bits.
    pub kernels: Option<Kernels>,
    /// Filled as the layers load, under PEFT's names or the checkpoint's.
    matrices: RefCell<Vec<(String, Var)>>,
    tracking: Cell<bool>,
}

/// The A and B of each part of a linear layer.
pub struct Update(Vec<[Var; 2]>);

impl Tuning {
    pub fn new(plan: Plan, kernels: Option<Kernels>) -> Self {
        Self { plan, learns: |_| false, kernels, matrices: RefCell::default(), tracking: Cell::new(false) }
    }

    /// With no LoRA. What it `learns` is always in the gradient graph.
    pub fn whole(learns: Learns, kernels: Option<Kernels>) -> Self {
        Self { learns, ..Self::new(Plan { rank: 1, alpha: 1.0, layers: 0..0, seed: 0, start: None }, kernels) }
    }

    pub(super) fn learns(&self, name: &str) -> bool {
        (self.learns)(name)
    }

    pub(super) fn track(&self, name: &str, first: &Tensor) -> Result<Tensor> {
        let variable = Var::from_tensor(first)?;
        self.matrices.borrow_mut().push((name.to_owned(), variable.clone()));
        Ok(variable.into_inner())
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn matrices(&self) -> Vec<(String, Var)> {
        self.matrices.borrow().clone()
    }

    /// Runs `work` with the matrices in the gradient graph. Otherwise they are constants.
    pub fn tracked<T>(&self, work: impl FnOnce() -> T) -> T {
        self.tracking.set(true);
        let result = work();
        self.tracking.set(false);
        result
    }

    /// Whether a gradient passes through a layer on its way from the logits to the lowest matrix.
    pub(super) fn passes_gradient(&self, spec: &LinearSpec) -> bool {
        llama::layer_of(&spec.parts[0].0).is_none_or(|number| number >= self.plan.layers.start)
    }

    pub(super) fn update_for(&self, spec: &LinearSpec, device: &Device) -> Result<Option<Update>> {
        if !self.plan.adapts(&spec.parts[0].0) {
            return Ok(None);
        }
        let pair = |(layer, outputs): &(String, usize)| {
            let (rank, [down, up]) = (self.plan.rank, self.plan.first_values(layer, [*outputs, spec.inputs])?);
            let pair =
                [Var::from_vec(down, (rank, spec.inputs), device)?, Var::from_vec(up, (*outputs, rank), device)?];
            self.matrices
                .borrow_mut()
                .extend(['A', 'B'].map(|half| lora::tensor_name(layer, half)).into_iter().zip(pair.clone()));
            Ok(pair)
        };
        Ok(Some(Update(spec.parts.iter().map(pair).collect::<Result<_>>()?)))
    }

    /// The frozen product plus the update, as one node of the graph.
    pub(super) fn product(&self, x: &Tensor, frozen: &Arc<Frozen>, update: &Update) -> candle_core::Result<Tensor> {
        // All parts at once: their As stacked, and their Bs along a diagonal.
        let (rank, parts) = (self.plan.rank, update.0.len());
        let tensor = |var: &Var| if self.tracking.get() { var.as_tensor().clone() } else { var.as_detached_tensor() };
        let downs: Vec<_> = update.0.iter().map(|[down, _]| tensor(down)).collect();
        let place =
            |(at, [_, up]): (usize, &[Var; 2])| tensor(up).pad_with_zeros(1, at * rank, (parts - 1 - at) * rank);
        let ups = update.0.iter().enumerate().map(place).collect::<candle_core::Result<Vec<_>>>()?;
        let inputs = [x, &Tensor::cat(&downs, 0)?, &Tensor::cat(&ups, 0)?];

        let (frozen, scale, wants_gradient) = (Arc::clone(frozen), self.plan.scale(), x.track_op());
        let [x, down, up] = inputs.map(Tensor::detach);
        let narrow = (x.matmul(&down.t()?)? * scale)?;
        let result = (frozen.forward(&x)? + narrow.matmul(&up.t()?)?)?;
        graft(inputs, result, move |_, gradient| {
            let of_narrow = (gradient.matmul(&up)? * scale)?;
            let of_x = wants_gradient.then(|| frozen.backward(gradient)? + of_narrow.matmul(&down)?).transpose()?;
            Ok([of_x, Some(of_narrow.t()?.matmul(&x)?), Some(gradient.t()?.matmul(&narrow)?)])
        })
    }
}
