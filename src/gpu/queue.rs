//! A device, its buffers, and the dispatches that wait to be submitted to it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use wgpu::{Adapter, BufferUsages, ComputePipeline, Limits, PollType, SubmissionIndex};

use super::shader::Shader;
use crate::error::{Error, Result};

/// Arithmetic in one submission. A token for 16 candidates of the default model fits in one, and
/// built-in graphics finish it far within the time after which a desktop resets its GPU.
const SUBMISSION_FLOPS: usize = 16_000_000_000;
/// The 32-bit words in a shader's `Args`.
const MOST_ARGUMENTS: usize = 8;

type Pool = Arc<Mutex<Vec<wgpu::Buffer>>>;

/// Device memory. One for results goes back to its pool: dispatches run in order, so a later one may
/// overwrite it as soon as no tensor refers to it.
pub struct Buffer {
    raw: wgpu::Buffer,
    pool: Option<Pool>,
}

impl Buffer {
    pub fn words(&self) -> usize {
        self.raw.size() as usize / 4
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.lock().unwrap_or_else(PoisonError::into_inner).push(self.raw.clone());
        }
    }
}

struct Dispatch {
    shader: Shader,
    arguments: [u32; MOST_ARGUMENTS],
    buffers: Vec<wgpu::Buffer>,
    groups: [u32; 2],
}

#[derive(Default)]
struct State {
    pipelines: HashMap<Shader, ComputePipeline>,
    waiting: Vec<Dispatch>,
    flops: usize,
    last_submission: Option<SubmissionIndex>,
    submissions: usize,
}

pub struct Queue {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The first thing to go wrong, such as running out of memory or losing the device. wgpu tells
    /// of these by callback, and nothing computed afterwards can be trusted.
    fault: Arc<OnceLock<String>>,
    pool: Pool,
    state: RefCell<State>,
}

impl Queue {
    pub fn new(adapter: &Adapter, limits: Limits) -> Result<Self> {
        let wanted = wgpu::DeviceDescriptor { label: Some("models"), required_limits: limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).map_err(compute_error)?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, cause| _ = on_loss.set(format!("the device was lost {cause}")));
        Ok(Self { device, queue, fault, pool: Pool::default(), state: RefCell::default() })
    }

    /// The size of the largest buffer that a shader can be given.
    pub fn most_bytes(&self) -> usize {
        let limits = self.device.limits();
        usize::try_from(limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)).unwrap_or(usize::MAX) / 16
            * 16
    }

    /// Room for at least `words`, holding whatever it held last.
    pub fn scratch(&self, words: usize) -> Result<Buffer> {
        let size = self.within_limit(4 * words)?.next_power_of_two().min(self.most_bytes()) as u64;
        let mut free = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = free.iter().rposition(|buffer| buffer.size() == size).map(|place| free.swap_remove(place));
        let raw = reused.unwrap_or_else(|| self.create(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC));
        Ok(Buffer { raw, pool: Some(Arc::clone(&self.pool)) })
    }

    /// Never from the pool: a write happens at once, ahead of dispatches that are still waiting.
    pub fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> Result<Buffer> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let raw = self.create(self.within_limit(size_of_val(values))? as u64, usage);
        self.queue.write_buffer(&raw, 0, bytemuck::cast_slice(values));
        self.check().map(|()| Buffer { raw, pool: None })
    }

    /// Queues `shader` over a grid of workgroups. `flops` need only be rough.
    pub fn dispatch(
        &self,
        shader: Shader,
        arguments: &[usize],
        buffers: &[&Buffer],
        groups: [usize; 2],
        flops: usize,
    ) -> Result<()> {
        if self.state.borrow().flops + flops > SUBMISSION_FLOPS {
            // One submission runs while the next is recorded, and no more, so that cancelling is prompt.
            let earlier = self.state.borrow().last_submission.clone();
            self.submit(|_| {});
            earlier.map_or(Ok(()), |index| self.wait(index))?;
        }
        let mut state = self.state.borrow_mut();
        state.flops += flops;
        state.waiting.push(Dispatch {
            shader,
            arguments: std::array::from_fn(|at| arguments.get(at).map_or(0, |&word| word as u32)),
            buffers: buffers.iter().map(|buffer| buffer.raw.clone()).collect(),
            groups: groups.map(|count| count as u32),
        });
        Ok(())
    }

    /// Submits all that waits, and reads the start of `buffer` when that has run.
    pub fn download<T: bytemuck::Pod>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        let size = (count * size_of::<T>()) as u64;
        let staging = self.create(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let index = self.submit(|encoder| encoder.copy_buffer_to_buffer(&buffer.raw, 0, &staging, 0, size));
        // If this fails, so does asking for the range.
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.wait(index)?;
        Ok(bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..).map_err(compute_error)?))
    }

    /// Waits for all work, which also frees the copies that uploads were staged in.
    pub fn finish(&self) -> Result<()> {
        self.wait(self.submit(|_| {}))
    }

    fn submit(&self, lastly: impl FnOnce(&mut wgpu::CommandEncoder)) -> SubmissionIndex {
        let state = &mut *self.state.borrow_mut();
        let stride = (self.device.limits().min_uniform_buffer_offset_alignment as usize).max(4 * MOST_ARGUMENTS);
        let mut words = vec![0; state.waiting.len().max(1) * stride / 4];
        for (slot, dispatch) in words.chunks_mut(stride / 4).zip(&state.waiting) {
            slot[..MOST_ARGUMENTS].copy_from_slice(&dispatch.arguments);
        }
        let arguments = self.create(4 * words.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        self.queue.write_buffer(&arguments, 0, bytemuck::cast_slice(&words));

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (place, dispatch) in state.waiting.drain(..).enumerate() {
            let pipeline = state.pipelines.entry(dispatch.shader).or_insert_with(|| self.compile(dispatch.shader));
            let size = wgpu::BufferSize::new(4 * MOST_ARGUMENTS as u64);
            let own = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: &arguments,
                offset: (place * stride) as u64,
                size,
            });
            let resources = std::iter::once(own).chain(dispatch.buffers.iter().map(wgpu::Buffer::as_entire_binding));
            let entries: Vec<_> =
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
            let layout = &pipeline.get_bind_group_layout(0);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(
                0,
                &self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries }),
                &[],
            );
            pass.dispatch_workgroups(dispatch.groups[0], dispatch.groups[1], 1);
        }
        drop(pass);
        lastly(&mut encoder);
        (state.flops, state.submissions) = (0, state.submissions + 1);
        state.last_submission.insert(self.queue.submit([encoder.finish()])).clone()
    }

    fn compile(&self, shader: Shader) -> ComputePipeline {
        let (source, entry_point) = shader.source();
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: None,
            module: &self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(entry_point), source }),
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    fn create(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// Rounded up to a whole vec4, the least that a shader can bind.
    fn within_limit(&self, bytes: usize) -> Result<usize> {
        let (bytes, most) = (bytes.max(1).next_multiple_of(16), self.most_bytes());
        if bytes > most {
            Err(Error::Compute(format!("a buffer of {bytes} bytes is over this GPU's limit of {most}")))
        } else {
            Ok(bytes)
        }
    }

    fn wait(&self, index: SubmissionIndex) -> Result<()> {
        self.check()?;
        let waited = self.device.poll(PollType::Wait { submission_index: Some(index), timeout: None });
        self.check().and(waited.map(drop).map_err(compute_error))
    }

    fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(Error::Compute(cause.trim().to_owned())))
    }

    #[cfg(test)]
    pub fn submissions(&self) -> usize {
        self.state.borrow().submissions
    }

    #[cfg(test)]
    pub fn device(&self) -> wgpu::Device {
        self.device.clone()
    }
}

fn compute_error(cause: impl ToString) -> Error {
    Error::Compute(cause.to_string())
}
