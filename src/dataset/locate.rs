//! From the name in a table to the file on the disk.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::files;
use crate::picture;

/// Remembers each folder that it had to search: its files by lower-case name, and its pictures by
/// that without the ending too.
#[derive(Default)]
pub struct Locator(HashMap<PathBuf, HashMap<String, PathBuf>>);

impl Locator {
    /// A table may give a name in another letter case, as Windows allows, without its ending, or
    /// without the `images` folder that it is in.
    pub fn find(&mut self, path: &Path) -> Option<PathBuf> {
        if path.is_file() {
            return Some(path.to_owned());
        }
        let (folder, name) = (path.parent()?, files::folded(&files::name(path)));
        let mut look = |folder: PathBuf| self.0.entry(folder).or_insert_with_key(|key| list(key)).get(&name).cloned();
        look(folder.to_owned()).or_else(|| look(folder.join("images")))
    }
}

fn list(folder: &Path) -> HashMap<String, PathBuf> {
    let mut found: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    // Backwards, so that of two files with one key the first in the alphabet is kept.
    found.sort_by(|a, b| b.cmp(a));
    let stems = found.iter().filter(|path| picture::named_as_picture(path)).map(|path| (path.with_extension(""), path));
    let names = found.iter().map(|path| (path.clone(), path));
    stems.chain(names).map(|(key, path)| (files::folded(&files::name(&key)), path.clone())).collect()
}
