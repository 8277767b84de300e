//! What is computed from a checkpoint alone, kept on disk and mapped, so that a second start is quick.
//!
//! It is only a cache: a file that is missing or damaged is made again, and one that cannot be
//! written stays in memory.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memmap2::Mmap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::error::{At, Result};
use crate::files;
use crate::kernels::Line;

/// Raise this whenever the same weights would be converted to other bytes.
const FORMAT: u32 = 1;
/// A model takes one folder, and each adapter used with it another.
const FOLDERS_KEPT: usize = 8;
/// Names the weights that a folder was made from. Its date is that of the folder's last use.
const SOURCE_FILE: &str = "source";

/// Where converted weights are kept.
pub fn folder() -> PathBuf {
    files::cache_folder().join("converted")
}

/// Where training keeps what frozen networks make of its pictures and texts.
pub fn features_folder() -> PathBuf {
    files::cache_folder().join("features")
}

pub enum Lines {
    /// The lines, and then their checksum.
    Mapped(Mmap),
    Owned(Vec<Line>),
}

impl Deref for Lines {
    type Target = [Line];

    fn deref(&self) -> &[Line] {
        match self {
            Self::Mapped(map) => bytemuck::cast_slice(&map[..map.len() - size_of::<u32>()]),
            Self::Owned(lines) => lines,
        }
    }
}

/// The files made from one set of weights in one `variant`, such as with some adapter.
pub struct Shelf(PathBuf);

impl Shelf {
    pub fn open(root: &Path, weights: &Path, variant: &str) -> Result<Self> {
        let weights = weights.canonicalize().at(weights)?;
        let source = format!("{}\n{}", files::fingerprint(&weights)?, weights.display());
        let folder = root.join(hex::encode(&Sha256::digest(format!("{FORMAT}\n{source}\n{variant}"))[..12]));
        let note = folder.join(SOURCE_FILE);
        if File::options().write(true).open(&note).and_then(|file| file.set_modified(SystemTime::now())).is_err() {
            files::write_atomically(&note, source.as_bytes())?;
            tidy(root);
        }
        Ok(Self(folder))
    }

    /// The `count` lines stored under `name`, or else what `make` gives.
    pub fn get(&self, name: &str, count: usize, make: impl FnOnce() -> Result<Vec<Line>>) -> Result<Lines> {
        if let Some(lines) = self.find(name, count) {
            return Ok(lines);
        }
        let lines = make()?;
        Ok(self.keep(name, &lines).ok().and_then(|()| self.find(name, count)).unwrap_or(Lines::Owned(lines)))
    }

    /// The numbers stored under `name`, however many, or else what `make` gives. It is an error if those cannot be kept.
    pub fn values(&self, name: &str, make: impl FnOnce() -> Result<Vec<f32>>) -> Result<Vec<f32>> {
        if let Some(bytes) = self.bytes(name) {
            return Ok(bytemuck::pod_collect_to_vec(&bytes));
        }
        let values = make()?;
        self.keep(name, &values).map(|()| values)
    }

    /// What is stored under `name` as JSON, or else what `make` gives. A shelf that cannot be written costs only time.
    pub fn json<T: Serialize + DeserializeOwned>(&self, name: &str, make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(found) = self.bytes(name).and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(found);
        }
        make().inspect(|made| serde_json::to_vec(made).into_iter().for_each(|bytes| _ = self.keep(name, &bytes)))
    }

    fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        checked(&fs::read(self.path(name)).ok()?).map(<[u8]>::to_vec)
    }

    /// For a file in a format of the caller's own, which goes when the shelf does.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn find(&self, name: &str, count: usize) -> Option<Lines> {
        map(&self.0.join(name), count)
    }

    pub fn keep(&self, name: &str, values: &[impl bytemuck::Pod]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        files::write_atomically(&self.0.join(name), &[bytes, &crc32fast::hash(bytes).to_le_bytes()].concat())
    }
}

fn map(path: &Path, count: usize) -> Option<Lines> {
    // SAFETY: these files are only ever replaced by renaming, so a mapped one does not change.
    let map = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
    (checked(&map)?.len() == count * size_of::<Line>()).then_some(Lines::Mapped(map))
}

/// A file's bytes before its checksum, if that is right.
fn checked(file: &[u8]) -> Option<&[u8]> {
    let (bytes, checksum) = file.split_last_chunk()?;
    (crc32fast::hash(bytes) == u32::from_le_bytes(*checksum)).then_some(bytes)
}

/// Deletes the folders whose weights have gone or changed, and those unused for longest.
pub fn tidy(root: &Path) {
    let last_use = |folder: &Path| {
        let note = folder.join(SOURCE_FILE);
        let source = fs::read_to_string(&note).ok()?;
        let (fingerprint, weights) = source.split_once('\n')?;
        let current = files::fingerprint(Path::new(weights)).is_ok_and(|found| found == fingerprint);
        Some(note.metadata().and_then(|note| note.modified()).ok().filter(|_| current))
    };
    // A folder without a note is not ours to delete.
    let ours = |entry: fs::DirEntry| Some((last_use(&entry.path())?, entry.path()));
    let mut folders: Vec<_> = fs::read_dir(root).into_iter().flatten().flatten().filter_map(ours).collect();
    folders.sort();
    for (place, (used, folder)) in folders.iter().rev().enumerate() {
        if used.is_none() || place >= FOLDERS_KEPT {
            // Windows refuses while another process has it mapped; it goes next time.
            let _ = fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the shelf gives for a file that would be made of `fresh` bytes now.
    fn first_byte(root: &Path, weights: &Path, adapter: &str, fresh: u8) -> u8 {
        let shelf = Shelf::open(root, weights, adapter).unwrap();
        let lines = shelf.get("layer", 2, || Ok(vec![bytemuck::cast([fresh; 64]); 2])).unwrap();
        bytemuck::cast_slice::<_, u8>(&lines)[0]
    }

    #[test]
    fn a_file_is_reused_until_it_or_its_source_changes() {
        let folder = tempfile::tempdir().unwrap();
        let (root, weights) = (folder.path().join("cache"), folder.path().join("weights"));
        fs::write(&weights, "one").unwrap();
        assert_eq!([1, 2].map(|fresh| first_byte(&root, &weights, "", fresh)), [1, 1]);

        let file = Shelf::open(&root, &weights, "").unwrap().0.join("layer");
        let mut damaged = fs::read(&file).unwrap();
        damaged[70] ^= 1;
        fs::write(&file, damaged).unwrap();
        assert_eq!(first_byte(&root, &weights, "", 3), 3);
        assert_eq!(first_byte(&root, &weights, "another adapter", 4), 4);

        fs::write(&weights, "another").unwrap();
        assert_eq!(first_byte(&root, &weights, "", 5), 5);
        assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
    }

    #[test]
    fn the_cache_is_bounded_and_empties_with_its_model() {
        let folder = tempfile::tempdir().unwrap();
        let (root, weights) = (folder.path().join("cache"), folder.path().join("weights"));
        fs::write(&weights, "one").unwrap();
        (0..10).for_each(|adapter| _ = Shelf::open(&root, &weights, &adapter.to_string()).unwrap());
        assert_eq!(fs::read_dir(&root).unwrap().count(), FOLDERS_KEPT);
        fs::remove_file(&weights).unwrap();
        tidy(&root);
        assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
    }
}
