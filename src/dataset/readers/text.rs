//! A data set's text as a stream, with every kind of line ending as `\n`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::error::{At, Result};
use crate::files;
use crate::jobs::Reporter;

pub const STAGE: &str = "Reading the data set";
pub const MAX_ROW_BYTES: u64 = 1_000_000;
pub const TOO_LONG: &str = "the row is over the limit of 1 MB, so the rest of the file was not read";
pub const NOT_UTF8: &str = "the row is not UTF-8. Save the file as UTF-8";
const BYTES_PER_REPORT: u64 = 1 << 18;

pub struct Text {
    source: Box<dyn Read>,
    after_return: bool,
    done: u64,
    total: u64,
    reporter: Reporter,
}

impl Text {
    pub fn open(path: &Path, reporter: &Reporter) -> Result<Self> {
        let (source, total) = (Box::new(files::open_text(path)?), path.metadata().at(path)?.len());
        Ok(Self { source, after_return: false, done: 0, total, reporter: reporter.clone() })
    }

    /// The lines that are not blank, with their numbers. A bad one is an error of its own.
    pub fn lines(self) -> impl Iterator<Item = (usize, Result<String, String>)> {
        let mut reader = Some(BufReader::new(self));
        let lines = std::iter::from_fn(move || {
            let mut line = Vec::new();
            let cause = match reader.as_mut()?.take(MAX_ROW_BYTES + 1).read_until(b'\n', &mut line) {
                Ok(0) => return None,
                Ok(length) if length as u64 > MAX_ROW_BYTES => TOO_LONG.to_owned(),
                Ok(_) => return Some(String::from_utf8(line).map_err(|_| NOT_UTF8.to_owned())),
                Err(error) => error.to_string(),
            };
            reader = None;
            Some(Err(cause))
        });
        (1..).zip(lines).filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.source.read(buffer)?, 0);
            for at in 0..count {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.after_return));
                self.after_return = byte == b'\r';
            }
            let before = self.done;
            self.done += count as u64;
            if before / BYTES_PER_REPORT != self.done / BYTES_PER_REPORT {
                self.reporter.step(STAGE, self.done as usize, self.total as usize).map_err(io::Error::other)?;
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
