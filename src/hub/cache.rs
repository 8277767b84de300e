//! One model's part of the hub cache: `blobs/<checksum>` holds the bytes, `snapshots/<commit>/<file>`
//! links to them, and `refs/main` names the current commit.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ModelName;
use super::checksum::Checksum;
use super::client::RemoteFile;
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::Reporter;

pub struct Repository {
    model: ModelName,
    folder: PathBuf,
    locks: PathBuf,
}

pub fn models_in(cache: &Path) -> Vec<ModelName> {
    let name = |path: PathBuf| ModelName::parse(&files::name(&path).strip_prefix("models--")?.replace("--", "/"));
    children(cache).into_iter().filter_map(name).collect()
}

impl Repository {
    pub fn new(cache: &Path, model: &ModelName) -> Self {
        let name = format!("models--{}", model.as_str().replace('/', "--"));
        Self { model: model.clone(), folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    /// Prefers the main branch. Another tool may have moved that on and fetched only some files,
    /// and then an older whole snapshot still serves.
    pub fn snapshot_with(&self, files: &[&str]) -> Option<PathBuf> {
        let main = fs::read_to_string(self.folder.join("refs/main")).ok().map(|commit| self.snapshot(commit.trim()));
        let whole = |folder: &PathBuf| super::shards::expanded(folder, files).iter().all(|file| file.is_file());
        main.into_iter().chain(children(&self.folder.join("snapshots"))).find(whole)
    }

    /// Makes sure that a sound copy of `remote` is in its snapshot. `download` must complete the
    /// partial file that it is given.
    pub fn store(
        &self,
        remote: &RemoteFile,
        reporter: &Reporter,
        download: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let _lock = self.lock(&remote.checksum, reporter)?;
        let entry = self.snapshot(&remote.commit).join(&remote.name);
        let blobs = self.folder.join("blobs");
        let blob = blobs.join(remote.checksum.as_str());
        let sound = |path: &Path| Ok::<_, Error>(path.is_file() && remote.checksum.matches(path, reporter)?);

        if !sound(&entry)? {
            if !sound(&blob)? {
                fs::create_dir_all(&blobs).at(&blobs)?;
                let partial = blob.with_extension("incomplete");
                download(&partial)?;
                if !sound(&partial)? {
                    fs::remove_file(&partial).at(&partial)?;
                    let cause = format!("{} did not match its checksum and was discarded. Try again", remote.name);
                    return Err(self.model.failure(cause));
                }
                fs::rename(&partial, &blob).at(&blob)?;
            }
            link(&blob, &entry).at(&entry)?;
        }
        self.note_checked(&entry, &remote.checksum);
        Ok(())
    }

    pub fn publish(&self, commit: &str) -> Result<PathBuf> {
        files::write_atomically(&self.folder.join("refs/main"), commit.as_bytes())?;
        Ok(self.snapshot(commit))
    }

    /// Checks a snapshot's file against the checksum in its link. That takes a second for each
    /// gigabyte, so a file whose size and date have not changed since its last check is trusted.
    pub fn check_unless_unchanged(&self, entry: &Path, reporter: &Reporter) -> Result<()> {
        let Some(checksum) = fs::read_link(entry).ok().and_then(|blob| Checksum::parse(&files::name(&blob))) else {
            return Ok(());
        };
        if fs::read_to_string(self.note_path(&checksum)).ok() == Some(files::fingerprint(entry)?) {
            return Ok(());
        }
        if !checksum.matches(entry, reporter)? {
            return Err(Error::damaged(entry, "it does not match its checksum"));
        }
        self.note_checked(entry, &checksum);
        Ok(())
    }

    pub fn bytes_on_disk(&self) -> u64 {
        bytes_under(&self.folder)
    }

    pub fn remove(&self) -> Result<u64> {
        if !self.folder.is_dir() {
            return Err(Error::Input(format!("{} is not downloaded", self.model.as_str())));
        }
        let bytes = self.bytes_on_disk();
        fs::remove_dir_all(&self.folder).at(&self.folder)?;
        Ok(bytes)
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn note_path(&self, checksum: &Checksum) -> PathBuf {
        self.locks.join(checksum.as_str()).with_extension("checked")
    }

    fn note_checked(&self, entry: &Path, checksum: &Checksum) {
        // In a read-only cache the note is lost, and the file is simply checked again next time.
        let _ = files::fingerprint(entry)
            .and_then(|note| files::write_atomically(&self.note_path(checksum), note.as_bytes()));
    }

    /// The same lock that Python's client takes, so two programs never write one file.
    fn lock(&self, checksum: &Checksum, reporter: &Reporter) -> Result<File> {
        fs::create_dir_all(&self.locks).at(&self.locks)?;
        let path = self.locks.join(checksum.as_str()).with_extension("lock");
        let file = File::create(&path).at(&path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(Error::file(&path, error)),
                Err(TryLockError::WouldBlock) => {
                    reporter.step("Waiting for another program's download", 0, 1)?;
                    std::thread::sleep(Duration::from_millis(200));
                }
            }
        }
    }
}

fn link(blob: &Path, entry: &Path) -> std::io::Result<()> {
    if let Some(snapshot) = entry.parent() {
        fs::create_dir_all(snapshot)?;
    }
    if entry.symlink_metadata().is_ok() {
        fs::remove_file(entry)?;
    }
    #[cfg(unix)]
    if std::os::unix::fs::symlink(Path::new("../../blobs").join(files::name(blob)), entry).is_ok() {
        return Ok(());
    }
    // Where links are not allowed, the cache's convention is to keep the file in the snapshot.
    fs::rename(blob, entry)
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).iter().map(|child| bytes_under(child)).sum(),
        Ok(found) if found.is_file() => found.len(),
        _ => 0,
    }
}
