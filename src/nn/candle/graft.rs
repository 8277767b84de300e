//! Joins a finished result to the gradient graph, with a backward pass of our own. Having no kernel,
//! this runs on every device.

use std::sync::{Mutex, PoisonError};

use candle_core::backend::BackendStorage;
use candle_core::{CpuStorage, CudaStorage, CustomOp3, Layout, MetalStorage, Result, Shape, Storage, Tensor, bail};

/// `result`, as if computed from up to three `inputs`. Given the result and its gradient,
/// `backward` returns that of each tracked input. `result` must be untracked and fill its own storage.
pub fn graft<const N: usize>(
    inputs: [&Tensor; N],
    result: Tensor,
    backward: impl Fn(&Tensor, &Tensor) -> Result<[Option<Tensor>; N]> + Send + Sync + 'static,
) -> Result<Tensor> {
    const { assert!(0 < N && N <= 3) };
    if !inputs.iter().any(|input| input.track_op()) {
        return Ok(result);
    }
    let backward =
        Box::new(move |result: &Tensor, gradient: &Tensor| Ok(backward(result, &gradient.contiguous()?)?.into()));
    inputs[0].apply_op3(inputs[1 % N], inputs[2 % N], Graft { result: Mutex::new(Some(result)), backward })
}

type Backward = Box<dyn Fn(&Tensor, &Tensor) -> Result<Vec<Option<Tensor>>> + Send + Sync>;

struct Graft {
    /// Given up once copied, so that the graph does not hold it twice.
    result: Mutex<Option<Tensor>>,
    backward: Backward,
}

impl Graft {
    fn copy<S: BackendStorage>(&self, of_kind: impl Fn(&Storage) -> Option<&S>) -> Result<(S, Shape)> {
        let Some(result) = self.result.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            bail!("a result was grafted twice")
        };
        let (storage, layout) = result.storage_and_layout();
        match of_kind(&storage).filter(|_| layout.is_contiguous() && layout.start_offset() == 0) {
            Some(storage) => Ok((storage.try_clone(layout)?, layout.shape().clone())),
            None => bail!("a grafted result is a view, or on another device"),
        }
    }
}

macro_rules! forward {
    ($name:ident, $storage:ty, $kind:path) => {
        fn $name(
            &self,
            _: &$storage,
            _: &Layout,
            _: &$storage,
            _: &Layout,
            _: &$storage,
            _: &Layout,
        ) -> Result<($storage, Shape)> {
            self.copy(|storage| if let $kind(storage) = storage { Some(storage) } else { None })
        }
    };
}

impl CustomOp3 for Graft {
    fn name(&self) -> &'static str {
        "graft"
    }

    forward!(cpu_fwd, CpuStorage, Storage::Cpu);
    forward!(cuda_fwd, CudaStorage, Storage::Cuda);
    forward!(metal_fwd, MetalStorage, Storage::Metal);

    fn bwd(
        &self,
        _: &Tensor,
        _: &Tensor,
        _: &Tensor,
        result: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let mut gradients = (self.backward)(result, gradient)?.into_iter();
        Ok((gradients.next().flatten(), gradients.next().flatten(), gradients.next().flatten()))
    }
}
