//! The hub names each file by its checksum: SHA-256 for a large file, git's blob id for a small one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::error::{At, Result};
use crate::jobs::Reporter;

#[derive(Clone, Debug)]
pub struct Checksum(String);

impl Checksum {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim_start_matches("W/").trim_matches('"');
        let valid = matches!(digits.len(), 40 | 64) && digits.bytes().all(|b| b.is_ascii_hexdigit());
        valid.then(|| Self(digits.to_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, path: &Path, reporter: &Reporter) -> Result<bool> {
        let length = path.metadata().at(path)?.len();
        let found = match self.0.len() {
            40 => digest(Sha1::new_with_prefix(format!("blob {length}\0")), path, length, reporter)?,
            _ => digest(Sha256::new(), path, length, reporter)?,
        };
        Ok(found == self.0)
    }
}

fn digest(mut hasher: impl Digest, path: &Path, length: u64, reporter: &Reporter) -> Result<String> {
    let mut file = File::open(path).at(path)?;
    let mut buffer = vec![0; 4 << 20];
    let mut done = 0;
    loop {
        let count = file.read(&mut buffer).at(path)?;
        if count == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(&buffer[..count]);
        done += count as u64;
        reporter.bytes("Checking the model", done, length)?;
    }
}
