//! The models that write, and the other places that a caption can come from.

use serde::{Deserialize, Serialize};

use super::Baseline;
use crate::error::Result;
use crate::hub::{CONFIG, TOKENIZER, WEIGHTS};
use crate::nn::Adapter;

/// What either writer's folder holds.
pub const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Writer {
    /// SmolVLM, straight from the picture
    Quick,
    /// The larger writer, SmolLM2, from the quick one's description
    Best,
    /// The model on the server that `--server` names
    Server,
}

/// For a server, these are of the quick model, which ranks and explains its captions.
impl Writer {
    pub const LOCAL: [Self; 2] = [Self::Quick, Self::Best];

    pub const fn default_model(self) -> &'static str {
        match self {
            Self::Quick | Self::Server => "HuggingFaceTB/SmolVLM-500M-Instruct",
            Self::Best => "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        }
    }

    /// The size of the default model's [`FILES`], to show before any request is made.
    pub const fn download_bytes(self) -> u64 {
        match self {
            Self::Quick | Self::Server => 1_018_581_427,
            Self::Best => 3_424_883_416,
        }
    }

    pub fn built_in_adapter(self) -> Result<Adapter> {
        match self {
            Self::Quick | Self::Server => Adapter::built_in(
                include_str!("../../models/quick/adapter_config.json"),
                include_bytes!("../../models/quick/adapter_model.safetensors"),
            ),
            Self::Best => Adapter::built_in(
                include_str!("../../models/larger/adapter_config.json"),
                include_bytes!("../../models/larger/adapter_model.safetensors"),
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Quick,
    Best,
    Server,
    /// Not generated: written earlier, for another picture.
    Book,
    #[serde(untagged)]
    Baseline(Baseline),
}

impl Source {
    /// For a name as the library stores it.
    pub fn label(name: &str) -> &'static str {
        match name {
            "quick" => "Quick writer",
            "best" => "Larger writer",
            "server" => "Server",
            "book" => "Joke book",
            "edited" => "Edited",
            _ => Baseline::named(name).map_or("Yours", Baseline::label),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Quick => "quick",
            Self::Best => "best",
            Self::Server => "server",
            Self::Book => "book",
            Self::Baseline(baseline) => baseline.name(),
        }
    }
}
