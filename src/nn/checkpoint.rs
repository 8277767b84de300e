//! A model's weights by name, checked against the expected shapes, with an adapter merged in.

use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::{Device, Tensor};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::de::DeserializeOwned;

use super::converted::{self, Lines, Shelf};
use super::tensor_file::{Stored, TensorFile};
use super::{Adapter, LinearSpec};
use crate::error::{At, Error, Result};
use crate::files;
use crate::hub::shards;
use crate::kernels::{Kernels, Line};

/// A smaller model converts too quickly to be worth keeping on disk.
const WORTH_CACHING_BYTES: u64 = 20_000_000;
const MAX_CONFIG_BYTES: u64 = 1_000_000;

/// A model's `config.json`, if its `model_type` is one of `kinds`. `need` ends the message if it is not.
pub fn read_config<T: DeserializeOwned>(path: &Path, kinds: &[&str], need: &str) -> Result<T> {
    let json: serde_json::Value =
        serde_json::from_str(&files::read_text(path, MAX_CONFIG_BYTES)?).map_err(|e| Error::damaged(path, e))?;
    let kind = json["model_type"].as_str().unwrap_or("unnamed");
    if !kinds.contains(&kind) {
        return Err(Error::file(path, format!("this is a {kind} model, and {need}")));
    }
    T::deserialize(json).map_err(|error| Error::damaged(path, error))
}

type Named = (PathBuf, Arc<TensorFile>);

#[derive(Default)]
pub struct Checkpoint {
    /// Without one, the weights are random.
    file: Option<Named>,
    /// With one, random weights are those of an untrained network.
    seed: Option<u32>,
    /// Tensors that were trained whole, which take the place of the file's.
    trained: Option<Named>,
    adapter: Option<Adapter>,
    /// For what depends on the model's own weights alone, and for what the adapter changes too.
    plain_shelf: Option<Shelf>,
    adapted_shelf: Option<Shelf>,
}

impl Checkpoint {
    pub fn open(path: &Path, adapter: Option<Adapter>) -> Result<Self> {
        let bare = Self::bare(path)?;
        adapter.as_ref().map_or(Ok(()), |adapter| bare.check_fit(adapter))?;
        let parts = Self::files_of(path)?;
        let large =
            parts.iter().filter_map(|part| part.metadata().ok()).map(|it| it.len()).sum::<u64>() >= WORTH_CACHING_BYTES;
        // A shelf follows the changes of one file, so those of any other shards go in its variant.
        let others = parts[1..].iter().map(|part| files::fingerprint(part)).collect::<Result<String>>()?;
        let shelf = |adapter: &str| {
            large.then(|| Shelf::open(&converted::folder(), &parts[0], &format!("{adapter}{others}")).ok()).flatten()
        };
        let (plain_shelf, adapted_shelf) = (shelf(""), adapter.as_ref().and_then(|adapter| shelf(adapter.checksum())));
        Ok(Self { adapter, plain_shelf, adapted_shelf, ..bare })
    }

    /// For weights that are used as they are, and so need no place in the cache.
    pub fn bare(path: &Path) -> Result<Self> {
        let read = |part: &PathBuf| {
            let file = File::open(part).at(part)?;
            let read = if files::has_ending(part, "bin") { TensorFile::unpickled(part) } else { TensorFile::new(file) };
            read.map_err(|cause| Error::damaged(part, cause))
        };
        Self::of(path, Ok(TensorFile::joined(Self::files_of(path)?.iter().map(read).collect::<Result<_>>()?)))
    }

    /// The file itself, or the shards that it is the index of.
    fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.ends_with(shards::INDEX) {
            return Ok(vec![path.to_owned()]);
        }
        Ok(shards::names(path)?.iter().map(|name| path.with_file_name(name)).collect())
    }

    pub fn built_in(name: &str, bytes: &'static [u8]) -> Result<Self> {
        Self::of(name.as_ref(), TensorFile::new(Cursor::new(bytes)))
    }

    fn of(path: &Path, file: std::io::Result<TensorFile>) -> Result<Self> {
        let file = file.map_err(|cause| Error::damaged(path, cause))?;
        Ok(Self { file: Some((path.to_owned(), Arc::new(file))), ..Self::default() })
    }

    pub fn untrained(seed: u32) -> Self {
        Self { seed: Some(seed), ..Self::default() }
    }

    /// With any tensors that `trained` has in place of its own.
    pub fn changed_by(self, trained: &Self) -> Self {
        Self { trained: trained.file.clone(), ..self }
    }

    /// An entry of the file's metadata.
    pub fn note(&self, key: &str) -> Option<&str> {
        self.file.as_ref()?.1.note(key)
    }

    /// `prefix` if any name starts with it, as they do when a network was saved with a head.
    pub fn prefix(&self, prefix: &'static str) -> &'static str {
        let is_used = |(_, file): &Named| file.names().iter().any(|name| name.starts_with(prefix));
        if self.file.as_ref().is_some_and(is_used) { prefix } else { "" }
    }

    /// Has every tensor, in any shape, and the same values each time. For measuring speed.
    pub fn random() -> Self {
        Self::default()
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let Some((path, file)) = self.checked(name, shape)? else {
            return Ok(self.seed.map_or_else(|| random_values(name, shape), |seed| first_values(name, shape, seed)));
        };
        file.values(name).map_err(|cause| Error::damaged(path, cause))
    }

    /// For a table that is only looked up in, and so can stay in the file's narrower type.
    pub fn stored(&self, name: &str, shape: &[usize]) -> Result<Stored> {
        let Some((path, file)) = self.checked(name, shape)? else {
            return Ok(Stored::narrowed(&random_values(name, shape)));
        };
        file.stored(name).map_err(|cause| Error::damaged(path, cause))
    }

    /// A linear layer's weights, with a row for each output.
    pub fn weights(&self, spec: &LinearSpec) -> Result<Vec<f32>> {
        joined(spec, |layer, outputs| {
            let mut weights = self.values(&format!("{layer}.weight"), &spec.shape(outputs))?;
            if spec.transposed {
                weights = transpose(weights, spec.inputs)?;
            }
            if let Some(adapter) = &self.adapter {
                adapter.merge_into(layer, &mut weights)?;
            }
            Ok(weights)
        })
    }

    pub fn bias(&self, spec: &LinearSpec) -> Result<Option<Vec<f32>>> {
        let read = |layer: &str, outputs| self.values(&format!("{layer}.bias"), &[outputs]);
        spec.bias.then(|| joined(spec, read)).transpose()
    }

    /// A layer's weights as the 8-bit kernels read them, from the disk if they are there.
    pub fn packed(&self, spec: &LinearSpec, kernels: Kernels) -> Result<Lines> {
        let count = Kernels::packed_lines(spec.inputs, spec.outputs());
        self.converted(spec, "", count, |weights| Ok(kernels.pack(&weights, spec.inputs)))
    }

    /// The same for their transpose, which carries a gradient back through the layer.
    pub fn packed_transpose(&self, spec: &LinearSpec, kernels: Kernels) -> Result<Lines> {
        self.converted(spec, ".transpose", Kernels::packed_lines(spec.outputs(), spec.inputs), |weights| {
            Ok(kernels.pack(&transpose(weights, spec.outputs())?, spec.outputs()))
        })
    }

    fn converted(
        &self,
        spec: &LinearSpec,
        suffix: &str,
        count: usize,
        convert: impl FnOnce(Vec<f32>) -> Result<Vec<Line>>,
    ) -> Result<Lines> {
        for (layer, outputs) in &spec.parts {
            self.checked(&format!("{layer}.weight"), &spec.shape(*outputs))?;
        }
        let is_part = |layer: &str| spec.parts.iter().any(|(part, _)| part == layer);
        self.derived(&format!("{}{suffix}", spec.parts[0].0), is_part, count, || convert(self.weights(spec)?))
    }

    /// Fails unless the model has each of the adapter's layers, in the right shape.
    pub fn check_fit(&self, adapter: &Adapter) -> Result<()> {
        adapter.check_fit(|layer| self.file.as_ref()?.1.shape(&format!("{layer}.weight")))
    }

    /// The adapter's checksum, or "none".
    pub fn adapter_id(&self) -> &str {
        self.adapter.as_ref().map_or("none", Adapter::checksum)
    }

    /// The file or the index, unless the weights are random.
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// Anything of `count` lines that follows from `name` and the layers that `depends_on` accepts.
    pub fn derived(
        &self,
        name: &str,
        depends_on: impl Fn(&str) -> bool,
        count: usize,
        make: impl FnOnce() -> Result<Vec<Line>>,
    ) -> Result<Lines> {
        let is_trained =
            |(_, file): &Named| file.names().iter().filter_map(|name| name.strip_suffix(".weight")).any(&depends_on);
        let adapted = self.adapter.as_ref().is_some_and(|adapter| adapter.layers().any(&depends_on));
        let shelf = if adapted { &self.adapted_shelf } else { &self.plain_shelf };
        match shelf.as_ref().filter(|_| !self.trained.as_ref().is_some_and(is_trained)) {
            Some(shelf) => shelf.get(name, count, make),
            None => make().map(Lines::Owned),
        }
    }

    /// The file, once it is known to have the tensor. Dimensions after the first count as one, so
    /// that a convolution reads as a linear layer.
    fn checked(&self, name: &str, shape: &[usize]) -> Result<Option<&Named>> {
        let trained = self.trained.as_ref().filter(|(_, file)| file.shape(name).is_some());
        let Some(named @ (path, file)) = trained.or(self.file.as_ref()) else { return Ok(None) };
        let flat = |shape: &[usize]| (shape.first().copied(), shape.iter().product::<usize>());
        let cause = match file.shape(name) {
            Some(found) if flat(found) == flat(shape) => return Ok(Some(named)),
            Some(found) => format!("{name} is {found:?} where config.json implies {shape:?}"),
            None => format!("it has no tensor {name}"),
        };
        Err(Error::damaged(path, cause))
    }
}

fn transpose(values: Vec<f32>, rows: usize) -> Result<Vec<f32>> {
    Ok(Tensor::from_vec(values, (rows, ()), &Device::Cpu)?.t()?.flatten_all()?.to_vec1()?)
}

fn joined(spec: &LinearSpec, read: impl Fn(&str, usize) -> Result<Vec<f32>>) -> Result<Vec<f32>> {
    let mut parts = spec.parts.iter().map(|(layer, outputs)| read(layer, *outputs)).collect::<Result<Vec<_>>>()?;
    Ok(if parts.len() == 1 { parts.remove(0) } else { parts.concat() })
}

/// Scaled so that a layer's outputs are about as large as its inputs.
fn random_values(name: &str, shape: &[usize]) -> Vec<f32> {
    let mut random = SmallRng::seed_from_u64(crc32fast::hash(name.as_bytes()).into());
    let spread = (12.0 / shape[1..].iter().product::<usize>() as f32).sqrt();
    (0..shape.iter().product()).map(|_| (random.random::<f32>() - 0.5) * spread).collect()
}

/// Norms start as the identity, and matrices as PyTorch's linear layers do.
fn first_values(name: &str, shape: &[usize], seed: u32) -> Vec<f32> {
    if let [width] = shape {
        return vec![if name.ends_with("weight") { 1.0 } else { 0.0 }; *width];
    }
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    random.set_stream(crc32fast::hash(name.as_bytes()).into());
    let bound = (shape[1] as f32).sqrt().recip();
    (0..shape.iter().product()).map(|_| random.random_range(-bound..bound)).collect()
}
