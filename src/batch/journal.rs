//! A file of JSON lines that is only added to. A line is either whole on the disk or does not count.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{At, Error, Result};

/// A line that a crash or a full disk cut short is passed over, so its work is done again.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = if path.exists() { fs::read(path).at(path)? } else { Vec::new() };
    Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

pub fn add(path: &Path, entry: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(entry).map_err(|error| Error::file(path, error))?;
    let (mut file, mut last) = (File::options().read(true).append(true).create(true).open(path).at(path)?, *b"\n");
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last).at(path)?;
    }
    let fresh_start = if last == *b"\n" { "" } else { "\n" };
    file.write_all(format!("{fresh_start}{line}\n").as_bytes()).and_then(|()| file.sync_data()).at(path)
}
