//! The devices that a model can run on, and the order in which they are tried.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::nn::candle::Candle;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// The best one available
    #[default]
    Auto,
    Cpu,
    Wgpu,
    Cuda,
    Metal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// The quickest arithmetic that the device has
    #[default]
    Fast,
    /// f32 throughout
    Exact,
}

impl Device {
    /// The devices that this build can use, best first.
    pub fn available() -> Vec<Self> {
        let built_in =
            [(Self::Cuda, cfg!(feature = "cuda")), (Self::Metal, cfg!(feature = "metal")), (Self::Cpu, true)];
        built_in.into_iter().filter_map(|(device, present)| present.then_some(device)).collect()
    }

    /// The real devices to try for this choice. The last is always the CPU.
    pub fn attempts(self) -> Vec<Self> {
        match self {
            Self::Auto => Self::available(),
            Self::Cpu => vec![Self::Cpu],
            other => vec![other, Self::Cpu],
        }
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

    /// The device as the status bar names it.
    pub fn description(self) -> String {
        match (self, rayon::current_num_threads()) {
            (Self::Cpu, 1) => "CPU, 1 thread".to_owned(),
            (Self::Cpu, threads) => format!("CPU, {threads} threads"),
            (gpu, _) => format!("GPU through {}", gpu.label()),
        }
    }

    pub fn open(self) -> Result<Candle> {
        let device = match self {
            Self::Cpu => candle_core::Device::Cpu,
            Self::Cuda if cfg!(feature = "cuda") => candle_core::Device::new_cuda(0)?,
            Self::Metal if cfg!(feature = "metal") => candle_core::Device::new_metal(0)?,
            other => return Err(Error::Compute(format!("this build has no {} support", other.label()))),
        };
        Ok(Candle { device })
    }
}
