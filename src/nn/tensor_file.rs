//! Reading safetensors, one tensor at a time. The file is read rather than mapped: mapped pages would
//! count as our memory beside the converted weights, and a file cut short meanwhile would kill us.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

const MAX_HEADER_BYTES: u64 = 100_000_000;

pub trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

/// One file, or the shards of one.
pub struct TensorFile(Vec<Part>);

struct Part {
    source: Mutex<Box<dyn Source>>,
    data_start: u64,
    index: Metadata,
}

/// A tensor's values as the file stores them.
pub struct Stored {
    dtype: Dtype,
    bytes: Vec<u8>,
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

impl TensorFile {
    pub fn new(mut source: impl Source + 'static) -> io::Result<Self> {
        let length = source.seek(SeekFrom::End(0))?;
        source.rewind()?;
        let mut prefix = [0; 8];
        source.read_exact(&mut prefix).map_err(|_| invalid("it is too short to be a safetensors file"))?;
        let header_bytes = u64::from_le_bytes(prefix);
        if header_bytes > MAX_HEADER_BYTES {
            return Err(invalid("it is not a safetensors file"));
        }
        let mut header = Vec::new();
        source.by_ref().take(header_bytes).read_to_end(&mut header)?;
        let index: Metadata =
            serde_json::from_slice(&header).map_err(|error| invalid(format!("its header is unreadable: {error}")))?;
        let data_start = 8 + header_bytes;
        let expected = data_start.saturating_add(index.data_len() as u64);
        if length != expected {
            return Err(invalid(format!("it has {length} bytes where its header promises {expected}")));
        }
        Ok(Self(vec![Part { source: Mutex::new(Box::new(source)), data_start, index }]))
    }

    pub fn joined(shards: Vec<Self>) -> Self {
        Self(shards.into_iter().flat_map(|shard| shard.0).collect())
    }

    fn find(&self, name: &str) -> Option<(&Part, &TensorInfo)> {
        self.0.iter().find_map(|part| Some((part, part.index.info(name)?)))
    }

    /// From PyTorch's own format, in which some older models are published. candle reads its tensors and runs nothing.
    pub fn unpickled(path: &std::path::Path) -> io::Result<Self> {
        let tensors = crate::jobs::catch_panic(|| candle_core::pickle::read_all(path)).map_err(invalid)?;
        Self::new(io::Cursor::new(safetensors::serialize(tensors.map_err(invalid)?, None).map_err(invalid)?))
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        self.0.first()?.index.metadata().as_ref()?.get(key).map(String::as_str)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().flat_map(|part| part.index.offset_keys()).collect()
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.find(name).map(|(_, info)| info.shape.as_slice())
    }

    pub fn stored(&self, name: &str) -> io::Result<Stored> {
        let (part, info) = self.find(name).ok_or_else(|| invalid(format!("it has no tensor {name}")))?;
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(invalid(format!("{name} is {}, not F32, F16 or BF16", info.dtype)));
        }
        let (start, end) = info.data_offsets;
        let mut bytes = vec![0; end - start];
        let mut source = part.source.lock().unwrap_or_else(PoisonError::into_inner);
        source.seek(SeekFrom::Start(part.data_start + start as u64))?;
        source.read_exact(&mut bytes)?;
        Ok(Stored { dtype: info.dtype, bytes })
    }

    pub fn values(&self, name: &str) -> io::Result<Vec<f32>> {
        let stored = self.stored(name)?;
        let mut values = Vec::new();
        stored.widen(0..stored.len(), &mut values);
        // A fold has no early exit, so it is vectorised.
        if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Err(invalid(format!("{name} holds values that are not numbers")));
        }
        Ok(values)
    }
}

impl Stored {
    pub fn narrowed(values: &[f32]) -> Self {
        Self {
            dtype: Dtype::BF16,
            bytes: values.iter().flat_map(|&value| bf16::from_f32(value).to_le_bytes()).collect(),
        }
    }

    fn value_bytes(&self) -> usize {
        self.dtype.bitsize() / 8
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.value_bytes()
    }

    /// Of a table that is `width` wide, one after another.
    pub fn rows(&self, rows: impl ExactSizeIterator<Item = usize>, width: usize) -> Vec<f32> {
        let mut values = Vec::with_capacity(rows.len() * width);
        rows.for_each(|row| self.widen(row * width..(row + 1) * width, &mut values));
        values
    }

    /// Appends the values in `range` to `into`.
    fn widen(&self, range: std::ops::Range<usize>, into: &mut Vec<f32>) {
        let bytes = &self.bytes[range.start * self.value_bytes()..range.end * self.value_bytes()];
        match self.dtype {
            Dtype::BF16 => into.extend(bytes.as_chunks().0.iter().map(|&b| bf16::from_le_bytes(b).to_f32())),
            Dtype::F16 => into.extend(bytes.as_chunks().0.iter().map(|&b| f16::from_le_bytes(b).to_f32())),
            _ => into.extend(bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b))),
        }
    }
}
