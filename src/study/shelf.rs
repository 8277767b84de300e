//! The studies and opened packs in the user's data folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::booklet::Booklet;
use super::exchange::BOOKLET;
use super::store::Store;
use super::{Study, clean_name};
use crate::error::{At, Error, Result};
use crate::files;

#[derive(Clone)]
pub struct Shelf(PathBuf);

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub folder: PathBuf,
    pub title: String,
    pub is_pack: bool,
    /// Or why it cannot be opened.
    pub summary: Result<String, String>,
}

impl Shelf {
    pub fn in_data_folder(data_folder: &Path) -> Self {
        Self(std::path::absolute(data_folder).unwrap_or_else(|_| data_folder.to_owned()))
    }

    /// Where a study of this name is, or would be.
    pub fn folder_for(&self, name: &str) -> Result<PathBuf> {
        let name = clean_name("a study", name)?;
        if name.starts_with('.') || name.ends_with('.') || name.contains(|c: char| "/\\:*?\"<>|".contains(c)) {
            let rule =
                "a study's name is also its folder's, so it has no / \\ : * ? \" < > or |, and no dot at either end";
            return Err(Error::Input(rule.to_owned()));
        }
        Ok(self.0.join("studies").join(name))
    }

    /// Named by numbers alone, so that nothing in a pack can lead elsewhere.
    pub(super) fn folder_of_pack(&self, booklet: &Booklet) -> PathBuf {
        self.0.join("packs").join(format!("{:x}-{:x}", booklet.study, booklet.rater))
    }

    /// By its folder, or else by its name.
    pub fn find(&self, given: &Path) -> Result<Study> {
        let shelved = self.folder_for(&given.to_string_lossy()).ok();
        let folder = std::iter::once(given.to_owned()).chain(shelved).find(|folder| Store::is_in(folder));
        let missing = || Error::file(given, "there is no such study. `punchline study list` names them");
        Study::open(&folder.ok_or_else(missing)?)
    }

    /// Changes whenever the study or the table at `path` does.
    pub fn fingerprint(path: &Path) -> Result<String> {
        if path.is_dir() { Store::fingerprint(path) } else { files::fingerprint(path) }
    }

    pub fn holds_study(folder: &Path) -> bool {
        Store::is_in(folder)
    }

    pub fn remove(folder: &Path) -> Result<()> {
        fs::remove_dir_all(folder).at(folder)
    }

    fn folders(&self, kind: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.join(kind)).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut folders: Vec<PathBuf> = entries.filter(|folder| Store::is_in(folder)).collect();
        folders.sort_by(|a, b| natord::compare_ignore_case(&files::name(a), &files::name(b)));
        folders
    }

    pub fn studies(&self) -> Vec<PathBuf> {
        self.folders("studies")
    }

    /// Studies, then packs.
    pub fn list(&self) -> Vec<Listing> {
        let studies = self.studies().into_iter().map(|folder| Listing::of(folder, false));
        studies.chain(self.folders("packs").into_iter().map(|folder| Listing::of(folder, true))).collect()
    }
}

impl Listing {
    fn of(folder: PathBuf, is_pack: bool) -> Self {
        let mut title = files::name(&folder);
        let summary = if is_pack {
            Booklet::of_pack(&folder).map(|booklet| {
                title = format!("Pack for {}", booklet.rater_name);
                format!("{} · study {:04x}", files::count(booklet.pages.len(), "item"), booklet.study & 0xffff)
            })
        } else {
            Study::open(&folder).map(|Study { design, .. }| {
                format!(
                    "{} · {}",
                    files::count(design.items.len(), "picture"),
                    files::count(design.systems.len(), "system")
                )
            })
        };
        Self { folder, title, is_pack, summary: summary.map_err(|error| error.to_string()) }
    }
}

impl Booklet {
    pub fn of_pack(folder: &Path) -> Result<Self> {
        Store::open(folder)?.document(BOOKLET)?.ok_or_else(|| Error::file(folder, "this is not an opened pack"))
    }
}
