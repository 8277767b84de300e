//! The small trained part of a score, and its file. For a text's standardised features `t` and a picture's `p`,
//! the logit is `bias + t w + p u + relu(t H + c) h + (t A) . (p B)`. A head may lack any of the last three terms.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use candle_core::safetensors::Load;
use candle_core::{DType, Device, Tensor};
use safetensors::SafeTensors;

use super::{Duty, Measure};
use crate::error::{At, Error, Result};
use crate::files;

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 200_000_000;

/// A head's dimensions. All but the first two may be 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub outputs: usize,
    pub text: usize,
    pub picture: usize,
    pub hidden: usize,
    pub rank: usize,
}

impl Shape {
    /// The tensors that a head of this shape has.
    pub fn tensors(self) -> impl Iterator<Item = (&'static str, (usize, usize))> {
        let Self { outputs, text, picture, hidden, rank } = self;
        let all = [
            ("bias", (1, outputs)),
            ("text.mean", (1, text)),
            ("text.scale", (1, text)),
            ("text.linear", (text, outputs)),
            ("picture.mean", (1, picture)),
            ("picture.scale", (1, picture)),
            ("picture.linear", (picture, 1)),
            ("hidden.in", (text, hidden)),
            ("hidden.bias", (1, hidden)),
            ("hidden.out", (hidden, outputs)),
            ("bilinear.text", (text, rank)),
            ("bilinear.picture", (picture, rank)),
        ];
        all.into_iter().filter(|(_, (rows, columns))| *rows > 0 && *columns > 0)
    }
}

#[derive(Clone)]
pub struct Head {
    pub tensors: BTreeMap<String, Tensor>,
}

fn file(folder: &Path, duty: Duty) -> PathBuf {
    folder.join(format!("{}.safetensors", duty.name()))
}

impl Head {
    pub fn built_in(duty: Duty) -> Result<Self> {
        let bytes: &[u8] = match duty {
            Duty::Score(Measure::Humour) => include_bytes!("../../models/judge/judge.safetensors"),
            Duty::Score(Measure::Benign) => include_bytes!("../../models/benign/benign.safetensors"),
            Duty::Score(Measure::Fluency) => include_bytes!("../../models/fluency/fluency.safetensors"),
            Duty::Emotion => include_bytes!("../../models/emotion/emotion.safetensors"),
        };
        Self::parse(bytes).map_err(Error::Panic)
    }

    pub fn is_in(folder: &Path, duty: impl Into<Duty>) -> bool {
        file(folder, duty.into()).is_file()
    }

    pub fn open(folder: &Path, duty: impl Into<Duty>) -> Result<Self> {
        let duty = duty.into();
        let (path, mut bytes) = (file(folder, duty), Vec::new());
        std::fs::File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).at(&path)?;
        let head = Self::parse(&bytes).map_err(|cause| Error::file(&path, cause))?;
        let fits = head.shape().outputs == duty.outputs();
        fits.then_some(head).ok_or_else(|| Error::file(&path, "the head was trained for something else"))
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let refusal = |cause: &dyn std::fmt::Display| format!("this is not a score's head ({cause})");
        let header = SafeTensors::read_metadata(bytes).map_err(|error| refusal(&error))?.1;
        let format = header.metadata().as_ref().and_then(|entries| entries.get("head_format")?.parse::<u32>().ok());
        if format.ok_or_else(|| refusal(&"it states no format"))? > FORMAT {
            return Err("a newer Punchline wrote this head. Update Punchline to use it".to_owned());
        }
        let mut tensors = BTreeMap::new();
        for (name, view) in SafeTensors::deserialize(bytes).map_err(|error| refusal(&error))?.tensors() {
            let tensor = view.load(&Device::Cpu).and_then(|it| it.to_dtype(DType::F32)).map_err(|e| refusal(&e))?;
            let values = tensor.flatten_all().and_then(|all| all.to_vec1::<f32>()).map_err(|error| refusal(&error))?;
            if !values.iter().all(|value| value.is_finite()) {
                return Err(refusal(&format_args!("{name} holds values that are not numbers")));
            }
            tensors.insert(name, tensor);
        }
        let head = Self { tensors };
        let (shape, found) = (head.shape(), |name| head.tensors.get(name).and_then(|tensor| tensor.dims2().ok()));
        let is_whole = shape.tensors().all(|(name, dimensions)| found(name) == Some(dimensions))
            && shape.tensors().count() == head.tensors.len()
            && shape.text > 0;
        if is_whole { Ok(head) } else { Err(refusal(&"its tensors do not fit together")) }
    }

    pub fn save(&self, folder: &Path, duty: impl Into<Duty>) -> Result<()> {
        let (path, notes) = (file(folder, duty.into()), [("head_format".to_owned(), FORMAT.to_string())]);
        let bytes = safetensors::serialize(&self.tensors, Some(notes.into()));
        files::write_atomically(&path, &bytes.map_err(|error| Error::file(&path, error))?)
    }

    pub fn shape(&self) -> Shape {
        let width = |name| self.tensors.get(name).and_then(|tensor| tensor.dim(1).ok()).unwrap_or(0);
        let [text, picture, hidden, rank] = ["text.mean", "picture.mean", "hidden.in", "bilinear.picture"].map(width);
        Shape { outputs: width("bias"), text, picture, hidden, rank }
    }

    /// Fails unless its features are of these widths.
    pub fn check_fit(&self, text: usize, picture: usize) -> Result<()> {
        let fits = (self.shape().text, self.shape().picture) == (text, picture);
        fits.then_some(()).ok_or_else(|| Error::Input("the head was trained for another score or network".to_owned()))
    }

    /// `side` is "text" or "picture".
    pub fn standardise(&self, side: &str, features: &Tensor) -> Result<Tensor> {
        let [mean, scale] = ["mean", "scale"].map(|part| &self.tensors[&format!("{side}.{part}")]);
        Ok(features.broadcast_sub(mean)?.broadcast_mul(scale)?)
    }

    /// A row for each text, and a column for each picture if there are any, or else for each output.
    pub fn logits(&self, texts: &Tensor, pictures: Option<&Tensor>) -> Result<Tensor> {
        let (all, has) = (&self.tensors, |name| self.tensors.contains_key(name));
        let mut logits = texts.matmul(&all["text.linear"])?.broadcast_add(&all["bias"])?;
        if has("hidden.in") {
            let hidden = texts.matmul(&all["hidden.in"])?.broadcast_add(&all["hidden.bias"])?.relu()?;
            logits = (logits + hidden.matmul(&all["hidden.out"])?)?;
        }
        let Some(pictures) = pictures else { return Ok(logits) };
        let logits = logits.broadcast_add(&pictures.matmul(&all["picture.linear"])?.t()?)?;
        if !has("bilinear.text") {
            return Ok(logits);
        }
        let fit = texts.matmul(&all["bilinear.text"])?.matmul(&pictures.matmul(&all["bilinear.picture"])?.t()?)?;
        Ok((logits + fit)?)
    }

    /// Each text's score, or the probability of each of its classes, from features as the networks give them.
    pub fn scores(&self, texts: &[Vec<f32>], picture: Option<&[f32]>) -> Result<Vec<f32>> {
        let Some(first) = texts.first() else { return Ok(Vec::new()) };
        self.check_fit(first.len(), picture.map_or(0, <[f32]>::len))?;
        let matrix = |values: Vec<f32>, rows| Tensor::from_vec(values, (rows, ()), &Device::Cpu);
        let picture = picture.map(|row| self.standardise("picture", &matrix(row.to_vec(), 1)?)).transpose()?;
        let logits =
            self.logits(&self.standardise("text", &matrix(texts.concat(), texts.len())?)?, picture.as_ref())?;
        let squash = if self.shape().outputs == 1 { candle_nn::ops::sigmoid } else { candle_nn::ops::softmax_last_dim };
        let scores: Vec<f32> = squash(&logits)?.flatten_all()?.to_vec1()?;
        if scores.iter().all(|score| score.is_finite()) { Ok(scores) } else { Err(Error::not_numbers()) }
    }
}
