//! A system's trained tensors, in one safetensors file whose metadata holds their design.

use std::path::{Path, PathBuf};

use candle_core::{DType, Var};
use serde::{Deserialize, Serialize};

use super::Baseline;
use crate::error::{Error, Result};
use crate::files;
use crate::hub::{AdapterChoice, Network};
use crate::nn::candle::Learns;
use crate::nn::clipcap::Encoder;
use crate::nn::{Checkpoint, blip, clipcap, mtmsg};

const FORMAT: u64 = 1;
const DESIGN: &str = "design";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "system", rename_all = "lowercase")]
pub enum Design {
    ClipCap { plan: clipcap::Plan },
    Blip { plan: blip::Plan },
    Mtmsg { plan: mtmsg::Plan, words: Vec<String> },
}

impl Design {
    pub fn baseline(&self) -> Baseline {
        match self {
            Self::ClipCap { .. } => Baseline::ClipCap,
            Self::Blip { .. } => Baseline::Blip,
            Self::Mtmsg { .. } => Baseline::Mtmsg,
        }
    }

    /// Those that it cannot do without. MTMSG also fetches OCR, but writes without it.
    pub fn networks(&self) -> Vec<Network> {
        match self {
            Self::ClipCap { plan } => vec![encoder(plan), Network::Gpt2],
            Self::Blip { .. } => vec![Network::Blip],
            Self::Mtmsg { .. } => vec![Network::Detr],
        }
    }

    pub fn learns(&self) -> Learns {
        match self {
            // GPT-2's embeddings stay as they are, and so does the last layer, which is tied to them.
            Self::ClipCap { plan } if plan.tune_gpt2 => |name| {
                ["mapper.", "h.", "ln_f."].iter().any(|it| name.trim_start_matches("transformer.").starts_with(it))
            },
            Self::ClipCap { .. } => |name| name.starts_with("mapper."),
            Self::Blip { plan } if !plan.tune_vision => |name| name.starts_with("text_decoder."),
            Self::Blip { .. } | Self::Mtmsg { .. } => |_| true,
        }
    }
}

pub fn encoder(plan: &clipcap::Plan) -> Network {
    if plan.encoder == Encoder::Clip { Network::Clip } else { Network::Siglip }
}

pub struct Weights {
    pub design: Design,
    pub checkpoint: Checkpoint,
}

impl Baseline {
    pub fn file_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}.safetensors", self.name()))
    }

    /// Whose weights `folder` holds.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|baseline| baseline.file_in(folder).is_file())
    }
}

impl Weights {
    /// For BLIP, these are the published ones.
    pub fn untrained(design: Design, seed: u32) -> Self {
        Self { design, checkpoint: Checkpoint::untrained(seed) }
    }

    pub fn open(baseline: Baseline, choice: &AdapterChoice) -> Result<Self> {
        let built_in = |bytes| Checkpoint::built_in(baseline.label(), bytes);
        let checkpoint = match (baseline, choice) {
            (_, AdapterChoice::Folder(folder)) if !baseline.file_in(folder).is_file() => {
                return Err(Error::file(folder, format!("there is no {}.safetensors here", baseline.name())));
            }
            (_, AdapterChoice::Folder(folder)) => Checkpoint::bare(&baseline.file_in(folder))?,
            (Baseline::Blip, _) => {
                return Ok(Self::untrained(Design::Blip { plan: blip::Plan { tune_vision: false } }, 0));
            }
            (_, AdapterChoice::None) => {
                let advice = "is nothing without trained weights. Name a run's folder, or use the built-in ones";
                return Err(Error::Input(format!("{} {advice}", baseline.label())));
            }
            (Baseline::ClipCap, _) => built_in(include_bytes!("../../../models/clipcap/clipcap.safetensors"))?,
            (Baseline::Mtmsg, _) => built_in(include_bytes!("../../../models/mtmsg/mtmsg.safetensors"))?,
        };
        let design = Self::design(&checkpoint, baseline);
        Ok(Self {
            design: design.map_err(|cause| Error::file(checkpoint.path().unwrap_or("".as_ref()), cause))?,
            checkpoint,
        })
    }

    fn design(checkpoint: &Checkpoint, baseline: Baseline) -> Result<Design, String> {
        let refusal = |cause: &dyn std::fmt::Display| format!("these are not {}'s weights ({cause})", baseline.label());
        let text = checkpoint.note(DESIGN).ok_or_else(|| refusal(&"they state no design"))?;
        let json: serde_json::Value = serde_json::from_str(text).map_err(|cause| refusal(&cause))?;
        if json["format"].as_u64() > Some(FORMAT) {
            return Err("a newer Punchline wrote these weights. Update Punchline to use them".to_owned());
        }
        match Design::deserialize(json).map_err(|cause| refusal(&cause))? {
            design if design.baseline() != baseline => Err(refusal(&design.baseline().label())),
            Design::Mtmsg { ref plan, .. } if let Some((_, cause)) = plan.fault() => Err(refusal(&cause)),
            design => Ok(design),
        }
    }

    pub fn save(design: &Design, tensors: &[(String, Var)], stored_as: DType, folder: &Path) -> Result<()> {
        let path = design.baseline().file_in(folder);
        let mut json = serde_json::to_value(design).map_err(|cause| Error::file(&path, cause))?;
        json["format"] = FORMAT.into();
        let tensors = tensors.iter().map(|(name, tensor)| Ok((name, tensor.as_detached_tensor().to_dtype(stored_as)?)));
        let notes = [(DESIGN.to_owned(), json.to_string())];
        let bytes = safetensors::serialize(tensors.collect::<Result<Vec<_>>>()?, Some(notes.into()));
        files::write_atomically(&path, &bytes.map_err(|cause| Error::file(&path, cause))?)
    }
}
