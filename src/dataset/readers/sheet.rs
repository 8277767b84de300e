//! Caption tables as spreadsheets save them, of which OxfordTVG-HIC's is one.

use std::io::{Read, Take};
use std::path::Path;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::text::{MAX_ROW_BYTES, NOT_UTF8, TOO_LONG, Text};
use super::{Sink, folder_of};
use crate::dataset::row::{Column, Record};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Titles and notes above the header may take up this many rows.
const HEADER_SEARCH: usize = 50;
/// Read after the file. A quotation mark that was never closed swallows it, and so gives itself away.
const END_MARK: &str = "\n\u{4}\n";

struct Records {
    reader: Reader<Take<Box<dyn Read>>>,
    record: ByteRecord,
    ended: bool,
}

impl Records {
    fn open(path: &Path, separator: u8, reporter: &Reporter) -> Result<Self> {
        let text: Box<dyn Read> = Box::new(Text::open(path, reporter)?.chain(END_MARK.as_bytes()));
        let reader =
            ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.take(0));
        Ok(Self { reader, record: ByteRecord::new(), ended: false })
    }

    /// The next row's cells, without empty ones at its end, and the line that it starts on.
    fn next(&mut self) -> Option<(usize, Result<Vec<&str>, String>)> {
        if self.ended {
            return None;
        }
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let outcome = self.reader.read_byte_record(&mut self.record);
        let bytes = self.record.as_slice();
        let (cut, unclosed) = (self.reader.get_ref().limit() == 0, bytes.ends_with(END_MARK.as_bytes()));
        // The reader's own line for a record is that of any blank lines before it.
        let breaks = bytes.iter().filter(|&&byte| byte == b'\n').count() + usize::from(!cut && !unclosed);
        let line = (self.reader.position().line() as usize).saturating_sub(breaks);
        let cause = match outcome {
            Err(error) => error.to_string(),
            Ok(_) if cut => TOO_LONG.to_owned(),
            Ok(_) if unclosed => "a quotation mark is never closed, so the rest of the file was not read".to_owned(),
            Ok(more) if !more || bytes == END_MARK.trim().as_bytes() => return None,
            Ok(_) => {
                let used = self.record.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |at| at + 1);
                let cells = self.record.iter().take(used).map(str::from_utf8).collect::<Result<_, _>>();
                return Some((line, cells.map_err(|_| NOT_UTF8.to_owned())));
            }
        };
        self.ended = true;
        Some((line, Err(cause)))
    }
}

#[derive(PartialEq)]
struct Header {
    /// For each of [`Column::ALL`].
    places: [Option<usize>; Column::ALL.len()],
    width: usize,
}

impl Header {
    fn of<R: Record>(cells: &[&str]) -> Option<Self> {
        let place = |column: Column| column.among(cells.iter().copied());
        let is_header = R::NEEDS.iter().all(|either| either.iter().any(|column| place(*column).is_some()));
        is_header.then(|| Self { places: Column::ALL.map(place), width: cells.len() })
    }

    fn row<R: Record>(&self, cells: &[&str], folder: &Path) -> Result<R, String> {
        if cells.len() > self.width {
            return Err(format!(
                "the row has {} cells and the header has {}. Put quotation marks around text that holds the separator",
                cells.len(),
                self.width
            ));
        }
        R::from_cells(folder, |column| Ok(self.places[column as usize].and_then(|place| cells.get(place))))
    }
}

/// The separator is whichever one makes a header of some row.
fn open<R: Record>(path: &Path, reporter: &Reporter) -> Result<(Records, Header)> {
    for separator in SEPARATORS {
        let mut records = Records::open(path, separator, reporter)?;
        if let Some(header) = (0..HEADER_SEARCH).find_map(|_| Header::of::<R>(&records.next()?.1.ok()?)) {
            return Ok((records, header));
        }
    }
    reporter.check()?;
    Err(Error::file(path, format!("there is no header row. A table needs {}", R::HEADER)))
}

pub fn read<R: Record>(path: &Path, reporter: &Reporter, sink: Sink<R>) -> Result<()> {
    let (mut records, header) = open::<R>(path, reporter)?;
    while let Some((line, cells)) = records.next() {
        // Tables that were joined end to end repeat their header.
        if !cells.as_ref().is_ok_and(|cells| cells.is_empty() || Header::of::<R>(cells).as_ref() == Some(&header)) {
            sink(path, line, cells.and_then(|cells| header.row(&cells, folder_of(path))))?;
        }
    }
    Ok(())
}
