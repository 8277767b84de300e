//! A model's weights by name, checked against the expected shapes, with an adapter merged in.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::tensor_file::{Stored, TensorFile};
use super::{Adapter, LinearSpec};
use crate::error::{At, Error, Result};

pub struct Checkpoint {
    path: PathBuf,
    file: TensorFile,
    adapter: Option<Adapter>,
}

impl Checkpoint {
    pub fn open(path: &Path, adapter: Option<Adapter>) -> Result<Self> {
        let file = TensorFile::new(File::open(path).at(path)?).map_err(|cause| Error::damaged(path, cause))?;
        if let Some(adapter) = &adapter {
            adapter.check_fit(|layer| file.shape(&format!("{layer}.weight")))?;
        }
        Ok(Self { path: path.to_owned(), file, adapter })
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.expect(name, shape)?;
        self.file.values(name).map_err(|cause| Error::damaged(&self.path, cause))
    }

    /// For a table that is only looked up in, and so can stay in the file's narrower type.
    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Stored> {
        self.expect(name, shape)?;
        self.file.stored(name).map_err(|cause| Error::damaged(&self.path, cause))
    }

    /// A linear layer's weights, with a row for each output.
    pub fn weights(&self, spec: &LinearSpec) -> Result<Vec<f32>> {
        self.joined(spec, |layer, outputs| {
            let mut weights = self.values(&format!("{layer}.weight"), &[outputs, spec.inputs])?;
            if let Some(adapter) = &self.adapter {
                adapter.merge_into(layer, &mut weights)?;
            }
            Ok(weights)
        })
    }

    pub fn bias(&self, spec: &LinearSpec) -> Result<Option<Vec<f32>>> {
        let read = |layer: &str, outputs| self.values(&format!("{layer}.bias"), &[outputs]);
        spec.bias.then(|| self.joined(spec, read)).transpose()
    }

    fn joined(&self, spec: &LinearSpec, read: impl Fn(&str, usize) -> Result<Vec<f32>>) -> Result<Vec<f32>> {
        let mut parts = spec.parts.iter().map(|(layer, outputs)| read(layer, *outputs)).collect::<Result<Vec<_>>>()?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { parts.concat() })
    }

    /// Dimensions after the first count as one, so that a convolution reads as a linear layer.
    fn expect(&self, name: &str, shape: &[usize]) -> Result<()> {
        let flat = |shape: &[usize]| (shape.first().copied(), shape.iter().product::<usize>());
        let cause = match self.file.shape(name) {
            Some(found) if flat(found) == flat(shape) => return Ok(()),
            Some(found) => format!("{name} is {found:?} where config.json implies {shape:?}"),
            None => format!("it has no tensor {name}"),
        };
        Err(Error::damaged(&self.path, cause))
    }
}
