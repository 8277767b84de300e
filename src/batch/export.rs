//! A batch's chosen captions as memes, sidecars or a table. No file is replaced unless the user has said so.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Batch, Item, Verdict};
use crate::dataset::{self, Mode, inert};
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::meme::{self, Design, Look, Typesetter};
use crate::picture::Picture;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// A meme for each picture
    #[default]
    Memes,
    /// A .txt file for each picture
    #[value(alias = "txt")]
    Sidecars,
    /// One file for spreadsheets
    Csv,
    /// A caption table in JSON Lines, for training, rating and evaluating
    #[value(alias = "jsonl")]
    Table,
}

/// What to do about files that are there already.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Existing {
    /// Write nothing at all, and list them.
    #[default]
    Ask,
    Skip,
    Replace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Export {
    pub kind: Kind,
    /// A folder, or for a table its file.
    pub out: PathBuf,
    /// Otherwise all that were not dropped.
    pub only_kept: bool,
    pub existing: Existing,
    pub look: Look,
    pub format: meme::Format,
}

#[derive(Debug, Default, Serialize)]
pub struct Exported {
    pub written: usize,
    pub skipped: usize,
    /// A message for each picture that could not be exported.
    pub failures: Vec<String>,
    /// One for each meme with letters that no font has.
    pub warnings: Vec<String>,
    /// If there are any, nothing was written.
    #[serde(skip)]
    pub in_the_way: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Row {
    image: String,
    text: String,
    mode: Mode,
    hashtag: Option<String>,
    /// The writer, or "edited". As `system`, it would split a comparison by the source of each caption.
    source: &'static str,
    rank_score: Option<f32>,
}

impl Kind {
    pub fn is_one_file(self) -> bool {
        matches!(self, Self::Csv | Self::Table)
    }

    /// Memes get a folder of their own, which a later run does not take for more pictures.
    pub fn usual_place(self, batch: &Batch) -> PathBuf {
        let pictures = &batch.plan.pictures;
        match self {
            Self::Memes => pictures.join("memes"),
            Self::Sidecars => pictures.clone(),
            Self::Csv => pictures.join("captions.csv"),
            Self::Table => pictures.join("captions.jsonl"),
        }
    }
}

impl Export {
    pub fn run(&self, batch: &Batch, reporter: &Reporter) -> Result<Exported> {
        let items = batch.items()?;
        let is_wanted = |item: &&Item| {
            item.review.verdict == Verdict::Kept || (item.review.verdict == Verdict::Unseen && !self.only_kept)
        };
        let chosen: Vec<(&Item, String)> =
            items.iter().filter(is_wanted).filter_map(|item| Some((item, item.answer()?))).collect();
        if chosen.is_empty() {
            return Err(Error::Input(format!(
                "there is nothing to export: no picture has been {}",
                if self.only_kept { "kept" } else { "captioned and not dropped" }
            )));
        }
        if self.kind == Kind::Memes && files::are_same(&self.out, &batch.plan.pictures) {
            return Err(Error::file(
                &self.out,
                "memes would mix with the pictures here, or replace them. Choose another folder",
            ));
        }
        let targets = if self.kind.is_one_file() { vec![self.out.clone()] } else { self.targets(&items, &chosen) };
        let in_the_way: Vec<PathBuf> = targets.iter().filter(|path| path.symlink_metadata().is_ok()).cloned().collect();
        if self.existing == Existing::Ask && !in_the_way.is_empty() {
            return Ok(Exported { in_the_way, ..Exported::default() });
        }

        let (mut report, mut typesetter) = (Exported::default(), Typesetter::default());
        for (done, (target, (item, answer))) in targets.iter().zip(&chosen).enumerate() {
            reporter.step("Exporting", done, targets.len())?;
            if self.existing != Existing::Replace && target.symlink_metadata().is_ok() {
                report.skipped += 1;
                continue;
            }
            match self.kind {
                Kind::Csv | Kind::Table => {
                    files::write_atomically(target, &self.table(batch.plan.request.mode, &chosen)?)?
                }
                Kind::Sidecars => files::write_atomically(target, format!("{answer}\n").as_bytes())?,
                Kind::Memes => {
                    let saved = Picture::open(&item.path).and_then(|Picture { pixels, .. }| {
                        let (meme, warning) = meme::render(&mut typesetter, &Design::new(answer, self.look), &pixels)?;
                        report.warnings.extend(warning.map(|warning| format!("{}: {warning}", item.name)));
                        meme::save(&meme, &item.path, target)
                    });
                    if let Err(error) = saved {
                        report.failures.push(error.to_string());
                        continue;
                    }
                }
            }
            report.written += 1;
        }
        Ok(report)
    }

    /// `cat.jpg` gives `cat.txt`, or `cat.jpg.txt` where there is a `cat.png` too.
    fn targets(&self, items: &[Item], chosen: &[(&Item, String)]) -> Vec<PathBuf> {
        let stem = |item: &Item| files::stem(&item.path);
        let mut uses = HashMap::<String, usize>::new();
        for name in items.iter().flat_map(|item| std::collections::HashSet::from([stem(item), item.name.clone()])) {
            *uses.entry(files::folded(&name)).or_default() += 1;
        }
        let ending = if self.kind == Kind::Memes { self.format.ending() } else { "txt" };
        let target = |item: &Item| {
            let is_shared = uses[&files::folded(&stem(item))] > 1;
            let base = if is_shared { item.path.file_name() } else { item.path.file_stem() };
            self.out.join(base.unwrap_or_default()).with_added_extension(ending)
        };
        chosen.iter().map(|(item, _)| target(item)).collect()
    }

    fn table(&self, mode: Mode, chosen: &[(&Item, String)]) -> Result<Vec<u8>> {
        let home = std::path::absolute(&self.out).at(&self.out)?.with_file_name("");
        let home = std::fs::create_dir_all(&home).and_then(|()| home.canonicalize()).at(&home)?;
        let cell = |text: &str| if self.kind == Kind::Csv { inert(text) } else { text.to_owned() };
        let mut rows = chosen.iter().map(|(item, answer)| {
            let ((hashtag, text), caption) =
                (dataset::split_hashtag(mode, answer), item.place().map(|at| &item.captions()[at]));
            let image = relative(&item.path, &home);
            // A leading "./" keeps a name from being a formula, and leaves it a path.
            let image = if cell(&image) == image { image } else { format!("./{image}") };
            let source = caption.map_or("edited", |caption| caption.source.name());
            Row {
                image,
                text: cell(&text),
                mode,
                hashtag: hashtag.as_deref().map(cell),
                source,
                rank_score: caption.map(|it| it.rank_score),
            }
        });
        let mut write = || -> anyhow::Result<Vec<u8>> {
            if self.kind == Kind::Table {
                return Ok(rows
                    .by_ref()
                    .map(|row| Ok(serde_json::to_string(&row)? + "\n"))
                    .collect::<anyhow::Result<String>>()?
                    .into());
            }
            // Excel needs the mark to read UTF-8.
            let mut sheet = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
            rows.try_for_each(|row| sheet.serialize(row))?;
            Ok(sheet.into_inner()?)
        };
        write().map_err(|error| Error::file(&self.out, error))
    }
}

/// On another drive it stays absolute.
fn relative(path: &Path, from: &Path) -> String {
    let shared = from.ancestors().enumerate().find_map(|(ups, folder)| Some((ups, path.strip_prefix(folder).ok()?)));
    shared.map_or_else(
        || path.display().to_string(),
        |(ups, rest)| "../".repeat(ups) + &rest.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("/"),
    )
}
