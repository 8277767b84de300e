//! Whether a file is a whole picture, told from its two ends, since a data set has too many to decode.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use image::{ImageFormat, ImageReader};

use super::decode::{self, Format, HEAD_BYTES, Refusal};
use super::jpeg;
use crate::error::Error;

const TAIL_BYTES: u64 = 8;

/// Gives the cause alone. Damage in the middle of a file shows only when it is decoded.
pub fn check(path: &Path) -> Result<(), Box<str>> {
    if looks_whole(path).is_some() {
        return Ok(());
    }
    // Plenty of sound files have something after their end, so only decoding can condemn one.
    let bytes = decode::read(path).map_err(|error| match error {
        Error::File { cause, .. } => cause,
        other => other.to_string(),
    })?;
    decode::decode(&bytes, Some(1)).map(drop).map_err(|cause| cause.to_string().into())
}

fn looks_whole(path: &Path) -> Option<()> {
    let (mut file, mut head, mut tail) = (File::open(path).ok()?, Vec::new(), Vec::new());
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let Ok(Format::Common(format)) = decode::sniff(&head) else { return None };
    let length = file.seek(SeekFrom::End(-(TAIL_BYTES as i64))).ok()? + TAIL_BYTES;
    file.read_to_end(&mut tail).and_then(|_| file.rewind()).ok()?;
    let ends_well = match format {
        ImageFormat::Jpeg => tail.ends_with(b"\xff\xd9"),
        ImageFormat::Png => tail.starts_with(b"IEND"),
        ImageFormat::WebP => u64::from(u32::from_le_bytes(*head[4..].first_chunk()?)) + 8 == length,
        _ => false,
    };
    let size = || match format {
        ImageFormat::Jpeg => jpeg::size(BufReader::new(file)),
        _ => ImageReader::with_format(BufReader::new(file), format).into_dimensions().map_err(Refusal::from),
    };
    let (width, height) = ends_well.then(|| decode::unwinding_as_damage(size))?.ok()?;
    decode::check_size(width, height).ok()
}
