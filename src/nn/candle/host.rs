//! A tensor's values as a slice, for our own loops.

use candle_core::{Device, Result, Storage, Tensor, bail};

/// Copies nothing if `x` is on the CPU and contiguous.
pub fn with_values<T>(x: &Tensor, read: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let x = x.detach().to_device(&Device::Cpu)?.contiguous()?;
    let (storage, layout) = x.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(storage), Some((start, end))) => Ok(read(&storage.as_slice()?[start..end])),
        _ => bail!("a tensor did not reach the CPU"),
    }
}
