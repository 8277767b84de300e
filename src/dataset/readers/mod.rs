//! The formats of data sets: telling which one a file or folder is in, and reading its rows.

mod coco;
mod musg;
mod sheet;
mod sidecars;
mod stars;
mod table;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::row::Record;
use super::{Row, Split};
use crate::error::{At, Error, Result};
use crate::jobs::Reporter;
use crate::{files, library, picture};
pub use table::read_table;

pub const NO_CAPTIONS: &str = "there are no captions in this folder. Put a .txt file of the same name beside each \
                               picture, or add a captions.csv with the columns image and text";
const HIC_TABLE: &str = "oxford_hic_data";
/// A table of such a name is the data set, whatever else is in its folder.
const TABLE_NAMES: [&str; 3] = [HIC_TABLE, "captions", "metadata"];

/// Takes each row, or why it is bad, with its file and line.
type Sink<'a, R = Row> = &'a mut dyn FnMut(&Path, usize, Result<R, String>) -> Result<()>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Hic,
    Musg,
    Coco,
    #[serde(rename = "jsonl")]
    Table,
    #[serde(rename = "csv")]
    Sheet,
    Sidecars,
    Stars,
    Reactions,
}

impl Format {
    pub fn label(self) -> &'static str {
        match self {
            Self::Hic => "OxfordTVG-HIC's layout",
            Self::Musg => "MuSG's layout",
            Self::Coco => "COCO captions",
            Self::Table => "Caption table (JSON Lines)",
            Self::Sheet => "Caption table (CSV)",
            Self::Sidecars => "Pictures with .txt sidecars",
            Self::Stars => "Starred captions",
            Self::Reactions => "Captions that you starred (3), copied (2), passed over (1) or removed (0)",
        }
    }

    /// As far as a file's name and first line tell.
    fn of_file(path: &Path) -> Option<Self> {
        let ending = path.extension()?.to_ascii_lowercase();
        Some(match ending.to_str()? {
            "jsonl" | "ndjson" => Self::Table,
            "json" => Self::Coco,
            "sqlite" => Self::Stars,
            "txt" if musg::starts_with_post(path) => Self::Musg,
            "csv" | "tsv" | "txt" if stem(path) == HIC_TABLE => Self::Hic,
            "csv" | "tsv" | "txt" => Self::Sheet,
            _ => return None,
        })
    }
}

/// One file, in JSON Lines or as spreadsheets save it.
pub fn read_any_table<R: Record>(path: &Path, reporter: &Reporter, sink: Sink<R>) -> Result<()> {
    match Format::of_file(path) {
        Some(Format::Table) => table::read(path, reporter, sink),
        Some(Format::Sheet | Format::Hic) => sheet::read(path, reporter, sink),
        _ => Err(Error::file(path, format!("this must be a .jsonl, .csv or .tsv file with {}", R::HEADER))),
    }
}

/// Of a data set in any format, whether or not its pictures are at hand.
pub fn read_rows(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    Source::recognise(path, reporter)?.read(reporter, sink)
}

pub struct Source {
    pub format: Format,
    pub notes: Vec<String>,
    /// For sidecars, the folder. Where there are several, each one's name says its split.
    files: Vec<PathBuf>,
}

impl Source {
    pub fn recognise(path: &Path, reporter: &Reporter) -> Result<Self> {
        if path.metadata().at(path)?.is_dir() {
            return Self::in_folder(path, reporter);
        }
        let advice = if picture::named_as_picture(path) {
            "this is one picture. Choose the folder that holds the pictures and their captions"
        } else {
            "this is not a kind of data set that Punchline reads. Save the table as .csv or .jsonl"
        };
        let format = Format::of_file(path).ok_or_else(|| Error::file(path, advice))?;
        Ok(Self { format, notes: Vec::new(), files: vec![path.to_owned()] })
    }

    fn in_folder(folder: &Path, reporter: &Reporter) -> Result<Self> {
        let mut found = entries(folder)?;
        found.extend(entries(&folder.join("annotations")).unwrap_or_default());
        let select = |name_fits: &dyn Fn(&Path) -> bool, formats: &[Format]| {
            let named = found.iter().filter(|path| name_fits(path));
            let known: Vec<_> = named.filter_map(|path| Some((Format::of_file(path)?, path))).collect();
            let format = *formats.iter().find(|format| known.iter().any(|(other, _)| other == *format))?;
            let files = known.into_iter().filter(|(other, _)| *other == format).map(|(_, path)| path.clone());
            Some(Self { format, notes: Vec::new(), files: files.collect() })
        };
        let is_text = |path: &Path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("txt"));
        let tables = [Format::Hic, Format::Table, Format::Sheet];
        let has_split = |path: &Path| Split::in_name_of(path).is_some();
        let with_sidecars = || Self { format: Format::Sidecars, notes: Vec::new(), files: vec![folder.to_owned()] };

        let source = select(&|path| TABLE_NAMES.contains(&stem(path).as_str()), &tables)
            .or_else(|| select(&has_split, &[Format::Musg]).map(Self::with_restored_test))
            .or_else(|| select(&|path| stem(path).starts_with("captions"), &[Format::Coco]))
            .or_else(|| select(&|path| has_split(path) && !is_text(path), &tables))
            .or_else(|| select(&|path| files::name(path) == library::FILE_NAME, &[Format::Stars]))
            .or_else(|| sidecars::are_in(folder, reporter).then(with_sidecars))
            .or_else(|| select(&|path| !is_text(path), &[Format::Table, Format::Sheet, Format::Coco]));
        reporter.check()?;
        match source {
            Some(source) if source.files.len() == 1 || source.files.iter().all(|file| has_split(file)) => Ok(source),
            Some(source) => {
                let names: Vec<_> = source.files.iter().map(|file| files::name(file)).collect();
                Err(Error::file(folder, format!("there are several tables here ({}). Choose one", names.join(", "))))
            }
            None => Err(Error::file(folder, NO_CAPTIONS)),
        }
    }

    /// Nearly all of MuSG's released test file is not the real posts.
    fn with_restored_test(mut self) -> Self {
        if self.files.iter().any(|file| stem(file) == "test-restored") {
            for file in self.files.extract_if(.., |file| stem(file) == "test1") {
                self.notes.push(format!("{} was left out in favour of test-restored.txt", files::name(&file)));
            }
        }
        self
    }

    pub fn read(&self, reporter: &Reporter, sink: Sink) -> Result<()> {
        let read = match self.format {
            Format::Hic | Format::Sheet => sheet::read,
            Format::Musg => musg::read,
            Format::Coco => coco::read,
            Format::Table => table::read,
            Format::Sidecars => sidecars::read,
            Format::Stars => stars::read,
            Format::Reactions => stars::read_reactions,
        };
        for file in &self.files {
            let split = Split::in_name_of(file).filter(|_| self.files.len() > 1);
            let placed = |row: Row| Row { split: row.split.or(split.map(|split| split.name().to_owned())), ..row };
            read(file, reporter, &mut |file, line, row| sink(file, line, row.map(placed)))?;
        }
        Ok(())
    }
}

fn stem(path: &Path) -> String {
    files::stem(path).to_lowercase()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// In order, and without hidden files or the lock files that Office leaves.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found: Vec<PathBuf> = fs::read_dir(folder).at(folder)?.flatten().map(|entry| entry.path()).collect();
    found.retain(|path| !files::name(path).starts_with('.') && !files::name(path).starts_with("~$"));
    found.sort();
    Ok(found)
}
