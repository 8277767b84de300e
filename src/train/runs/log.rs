//! A run's `log.jsonl`: a line for each step and each validation.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::caption::Ask;
use crate::error::{At, Error, Result};

const FILE: &str = "log.jsonl";
/// Ends the name of a measure that was taken on training examples.
pub const SEEN: &str = "_seen";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Record {
    Step(Step),
    Validation(Validated),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// From 1.
    pub step: usize,
    pub loss: f64,
    pub cross_entropy: f64,
    pub learning_rate: f64,
    /// Before clipping.
    pub gradient_norm: f64,
    pub tokens: usize,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validated {
    pub step: usize,
    /// `None` if no picture is held out.
    pub loss: Option<f64>,
    pub cross_entropy: Option<f64>,
    pub samples: Vec<Sample>,
    /// From 0 to 1: the scores of a writer's captions, or a head's accuracies.
    #[serde(default)]
    pub measures: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub image: PathBuf,
    pub mode: Ask,
    pub text: String,
    /// Whether the picture is one that the model does not train on.
    pub held_out: bool,
}

pub struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    /// Drops whatever was written after the first `length` bytes, since those steps will be taken again.
    pub fn open(run: &Run, length: u64) -> Result<Self> {
        let path = run.folder.join(FILE);
        let mut file = File::options().create(true).write(true).truncate(false).open(&path).at(&path)?;
        file.metadata().and_then(|found| file.set_len(found.len().min(length))).at(&path)?;
        file.seek(SeekFrom::End(0)).at(&path)?;
        Ok(Self { path, file })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let line = serde_json::to_string(record).map_err(|error| Error::file(&self.path, error))?;
        self.file.write_all(format!("{line}\n").as_bytes()).at(&self.path)
    }

    /// Returns its length, once that much is on the disk.
    pub fn sync(&mut self) -> Result<u64> {
        self.file.sync_data().and_then(|()| self.file.stream_position()).at(&self.path)
    }
}

/// A log as far as it has been read.
#[derive(Clone, Default)]
pub struct History {
    pub steps: Vec<Step>,
    pub validations: Vec<Validated>,
    read: u64,
    last_line: Vec<u8>,
}

impl History {
    /// Reads what is new, and returns whether anything changed.
    pub fn refresh(&mut self, run: &Run) -> bool {
        let Ok(mut reader) = File::open(run.folder.join(FILE)).map(BufReader::new) else { return false };
        let before = self.read;
        // A resumed run rewrites its last steps, and then the line that was read last is not there.
        let mut line = Vec::new();
        let again = reader.seek(SeekFrom::Start(self.read - self.last_line.len() as u64));
        let rewritten = self.read == 0
            || again.and_then(|_| reader.read_until(b'\n', &mut line)).is_err()
            || line != self.last_line;
        if rewritten {
            *self = Self::default();
            let _ = reader.rewind();
        }
        line.clear();
        while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            match serde_json::from_slice(&line) {
                Ok(Record::Step(step)) => self.steps.push(step),
                Ok(Record::Validation(found)) => self.validations.push(found),
                Err(_) => {}
            }
            self.read += line.len() as u64;
            self.last_line = std::mem::take(&mut line);
        }
        self.read != before || (rewritten && before > 0)
    }
}
