//! The devices that a model can run on, the order in which they are tried, and the back end for each.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::gpu::{self, Gpu};
use crate::kernels::Kernels;
use crate::nn::candle::{Candle, Learns, Tuning};
use crate::nn::cpu::Cpu;
use crate::nn::{Backend, Plan};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The best one available
    #[default]
    Auto,
    Cpu,
    /// Any GPU, through Vulkan, Metal or Direct3D 12
    Wgpu,
    /// Needs a build with `--features cuda`
    Cuda,
    /// Needs a build with `--features metal`
    Metal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// 8-bit products on the CPU, 16-bit weights on wgpu
    #[default]
    Fast,
    /// f32 throughout
    Exact,
}

/// A device that the user can choose.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub device: Device,
    /// Which of wgpu's.
    pub gpu: Option<String>,
}

impl Offer {
    pub fn label(&self) -> &str {
        self.gpu.as_deref().unwrap_or(self.device.label())
    }
}

/// The devices of this build and this machine, best first, without software GPUs. Asking the drivers
/// takes a moment.
pub fn offers() -> Vec<Offer> {
    let plain = |device| Offer { device, gpu: None };
    let built_in = [(Device::Cuda, cfg!(feature = "cuda")), (Device::Metal, cfg!(feature = "metal"))];
    let built_in = built_in.into_iter().filter(|(_, present)| *present).map(|(device, _)| plain(device));
    let found = gpu::names().into_iter().map(|name| Offer { device: Device::Wgpu, gpu: Some(name) });
    built_in.chain(found).chain([plain(Device::Cpu)]).collect()
}

/// The bytes that this process could still take, within a container's limit if it has one. Where the
/// system does not say, there is taken to be room.
pub fn free_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    // The limit's own figure of free memory leaves out the disk cache, which would be given up.
    let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(allowed)
}

/// Something to do with a back end, whichever it turns out to be.
pub trait Errand {
    type Output;
    fn run<B: Backend>(self, on: B) -> Result<Self::Output>;
}

impl Device {
    /// The real devices to try for this choice. The last is always the CPU.
    pub fn attempts(self) -> Vec<Self> {
        let mut devices = match self {
            Self::Auto => offers().iter().map(|offer| offer.device).collect(),
            chosen => vec![chosen, Self::Cpu],
        };
        devices.dedup();
        devices
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Auto => "Automatic",
            Self::Cpu => "CPU",
            Self::Wgpu => "wgpu",
            Self::Cuda => "CUDA",
            Self::Metal => "Metal",
        }
    }

    /// Opens this device's back end for `errand`. `gpu` chooses among wgpu's by name.
    pub fn open<E: Errand>(self, precision: Precision, gpu: Option<&str>, errand: E) -> Result<E::Output> {
        match self {
            Self::Wgpu => errand.run(Gpu::open(gpu, precision == Precision::Fast)?),
            Self::Cpu if precision == Precision::Fast => errand.run(Cpu::new(Kernels::best())),
            _ => errand.run(Candle::new(self.for_candle()?)),
        }
    }

    /// The back end that trains `plan` for this device. wgpu has no gradients, so the CPU stands in.
    pub fn open_to_train(self, precision: Precision, plan: Plan) -> Result<Candle> {
        self.open_candle(precision, |kernels| Tuning::new(plan, kernels))
    }

    /// The same for the papers' systems, whose tensors are trained whole or not at all.
    pub fn open_whole(self, precision: Precision, learns: Learns) -> Result<Candle> {
        self.open_candle(precision, |kernels| Tuning::whole(learns, kernels))
    }

    fn open_candle(self, precision: Precision, tuning: impl FnOnce(Option<Kernels>) -> Tuning) -> Result<Candle> {
        let device = self.for_candle()?;
        let kernels = (device.is_cpu() && precision == Precision::Fast).then(Kernels::best);
        Ok(Candle { tuning: Some(tuning(kernels)), ..Candle::new(device) })
    }

    fn for_candle(self) -> Result<candle_core::Device> {
        Ok(match self {
            Self::Cpu | Self::Wgpu => candle_core::Device::Cpu,
            Self::Cuda if cfg!(feature = "cuda") => candle_core::Device::new_cuda(0)?,
            Self::Metal if cfg!(feature = "metal") => candle_core::Device::new_metal(0)?,
            other => return Err(Error::Compute(format!("this build has no {} support", other.label()))),
        })
    }
}
