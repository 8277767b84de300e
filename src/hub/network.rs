//! The frozen networks behind the scores, perception and the papers' systems, and where their files are.

use std::path::{Path, PathBuf};

use super::{CONFIG, Hub, ModelName, TOKENIZER, WEIGHTS};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

pub const GRAPH: &str = "inference.onnx";
pub const GRAPH_CONFIG: &str = "inference.yml";
/// CLIP and BLIP are published in PyTorch's own format.
const PICKLE: &str = "pytorch_model.bin";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    MiniLm,
    Gpt2,
    ResNet,
    Detr,
    LineFinder,
    LineReader,
    Siglip,
    Clip,
    Blip,
}

impl Network {
    pub const SCORES: [Self; 3] = [Self::MiniLm, Self::Gpt2, Self::ResNet];
    pub const OCR: [Self; 2] = [Self::LineFinder, Self::LineReader];
    pub const GROUPS: [(&str, &[Self]); 6] = [
        ("scores", &Self::SCORES),
        ("ocr", &Self::OCR),
        ("objects", &[Self::Detr]),
        ("siglip", &[Self::Siglip]),
        ("clip", &[Self::Clip]),
        ("blip", &[Self::Blip]),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::GROUPS.into_iter().flat_map(|(_, networks)| networks).copied()
    }

    /// The word by which `models pull` knows it and its fellows.
    pub fn group(self) -> &'static str {
        Self::GROUPS.into_iter().find(|(_, networks)| networks.contains(&self)).map_or("", |(word, _)| word)
    }

    pub fn name(self) -> ModelName {
        ModelName::known(match self {
            Self::MiniLm => "sentence-transformers/all-MiniLM-L6-v2",
            Self::Gpt2 => "openai-community/gpt2",
            Self::ResNet => "microsoft/resnet-50",
            Self::Detr => "facebook/detr-resnet-50",
            Self::LineFinder => "PaddlePaddle/PP-OCRv6_small_det_onnx",
            Self::LineReader => "PaddlePaddle/PP-OCRv6_small_rec_onnx",
            Self::Siglip => "google/siglip-base-patch16-224",
            Self::Clip => "openai/clip-vit-base-patch32",
            Self::Blip => "Salesforce/blip-image-captioning-base",
        })
    }

    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::MiniLm | Self::Gpt2 => &[CONFIG, TOKENIZER, WEIGHTS],
            Self::ResNet | Self::Detr | Self::Siglip => &[CONFIG, WEIGHTS],
            Self::Clip => &[CONFIG, PICKLE],
            Self::Blip => &[CONFIG, TOKENIZER, PICKLE],
            Self::LineFinder => &[GRAPH],
            Self::LineReader => &[GRAPH_CONFIG, GRAPH],
        }
    }

    /// The size of its [`Self::files`], to show before any request is made.
    pub fn download_bytes(self) -> u64 {
        match self {
            Self::MiniLm => 91_335_235,
            Self::Gpt2 => 549_461_092,
            Self::ResNet => 102_552_410,
            Self::Detr => 166_592_488,
            Self::LineFinder => 9_900_000,
            Self::LineReader => 21_300_000,
            Self::Siglip => 812_672_752,
            Self::Clip => 605_000_000,
            Self::Blip => 991_000_000,
        }
    }

    /// `own` is the user's folder, with a folder for each network, which takes the hub's place.
    pub fn is_here(self, own: Option<&Path>, hub: &Hub) -> bool {
        match own {
            Some(own) => own.join(self.name().short()).is_dir(),
            None => hub.cached(&self.name(), self.files()).is_some(),
        }
    }

    /// Downloads the network if need be.
    pub fn folder(self, own: Option<&Path>, hub: &Hub, reporter: &Reporter) -> Result<PathBuf> {
        let Some(own) = own else { return hub.fetch(&self.name(), self.files(), reporter) };
        self.check(own.join(self.name().short()))
    }

    /// A folder that transformers has saved again holds safetensors, whatever was published.
    pub fn weights_in(self, folder: &Path) -> PathBuf {
        Some(folder.join(WEIGHTS))
            .filter(|file| file.is_file() || !self.files().contains(&PICKLE))
            .unwrap_or(folder.join(PICKLE))
    }

    /// `folder`, if it has the network's files.
    pub fn check(self, folder: PathBuf) -> Result<PathBuf> {
        let (files, place) =
            (self.files(), |file| if file == PICKLE { self.weights_in(&folder) } else { folder.join(file) });
        match files.iter().find(|file| !place(**file).is_file()) {
            Some(missing) => {
                Err(Error::file(&folder, format!("there is no {missing} here. It needs {}", files.join(", "))))
            }
            None => Ok(folder),
        }
    }
}
