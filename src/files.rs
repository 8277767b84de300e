//! Where user data lives, and how files are read and written.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use encoding_rs_io::DecodeReaderBytesBuilder;
use unicode_normalization::UnicodeNormalization;

use crate::error::{At, Error, Result};

pub const DRAFT: &str = ".draft-";
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

/// An environment variable, where set to something.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The folder of the library and of pictures that have no file of their own.
pub fn data_folder() -> PathBuf {
    variable("PUNCHLINE_HOME")
        .map(PathBuf::from)
        .unwrap_or_else(|| dirs::data_dir().unwrap_or_default().join("punchline"))
}

/// The folder of what is computed from a model, which can be deleted at any time.
pub fn cache_folder() -> PathBuf {
    let root = variable("PUNCHLINE_HOME").map(PathBuf::from);
    root.or_else(|| Some(dirs::cache_dir()?.join("punchline"))).unwrap_or_else(data_folder)
}

/// Opens text as UTF-8, whichever byte order mark it was saved with.
pub fn open_text(path: &Path) -> Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path).at(path)?))
}

/// Reads a whole text file, refusing one of over `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    // UTF-16 can take twice the bytes of the text, and a mark.
    let (mut text, may_fit) = (String::new(), path.metadata().at(path)?.len() <= 2 * limit + 3);
    open_text(path)?.take(if may_fit { limit + 1 } else { 0 }).read_to_string(&mut text).at(path)?;
    if !may_fit || text.len() as u64 > limit {
        return Err(Error::file(path, format!("the file is over the limit of {}", size(limit))));
    }
    Ok(text)
}

fn draft_of(path: &Path, bytes: &[u8]) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at(path)?;
    // Opened by hand so that the file gets the user's usual permissions, not a secret's.
    let mut draft = tempfile::Builder::new().prefix(DRAFT).make_in(folder, |at| File::create_new(at)).at(path)?;
    draft.as_file_mut().write_all(bytes).at(path)?;
    draft.as_file().sync_all().at(path)?;
    Ok(draft)
}

/// Leaves either the old file or the whole new one, whenever the process dies.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    draft_of(path, bytes)?.persist(path).map(drop).map_err(|failure| Error::file(path, failure.error))
}

/// The same, but a file that is there already stays, even if another process has only just made it.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    match draft_of(path, bytes)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(Error::file(path, failure.error)),
        _ => Ok(()),
    }
}

/// The folder appears whole, once `fill` has succeeded, or not at all. It replaces nothing but an empty folder.
pub fn make_folder_atomically(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let place = std::path::absolute(folder).at(folder)?;
    let parent = place.parent().unwrap_or(&place);
    fs::create_dir_all(parent).at(folder)?;
    let draft = tempfile::Builder::new().prefix(DRAFT).tempdir_in(parent).at(folder)?;
    fill(draft.path())?;
    // Windows will not rename over an empty folder.
    let _ = fs::remove_dir(&place);
    fs::rename(draft.path(), &place).at(folder)
}

/// `None` if another holds it. The wait outlasts one who only looks, or who is just leaving.
pub fn take_lock(file: File, folder: &Path) -> Result<Option<File>> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_PATIENCE => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PATIENCE / 30),
            Err(TryLockError::Error(error)) => return Err(Error::file(folder, error)),
        }
    }
}

/// Whether both exist and are one file or folder, however they are spelt.
pub fn are_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Deletes what killed processes left half written in a folder that nobody is writing to.
pub fn remove_drafts(folder: &Path) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| name(file).starts_with(DRAFT)).for_each(|draft| _ = fs::remove_file(draft));
}

/// Changes whenever the file does, without reading it.
pub fn fingerprint(path: &Path) -> Result<String> {
    let found = path.metadata().at(path)?;
    let modified = found.modified().at(path)?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Ok(format!("{} {}", found.len(), modified.as_nanos()))
}

/// A number of bytes as people read it.
pub fn size(bytes: u64) -> String {
    humansize::format_size(bytes, humansize::DECIMAL.decimal_places(1))
}

/// "1 row" or "12,345 rows".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// A length of time, as roughly as an estimate deserves.
pub fn duration(seconds: f64) -> String {
    let minutes = (seconds / 60.0).round() as u64;
    match minutes {
        0..2 => format!("{seconds:.0} s"),
        2..120 => format!("{minutes} min"),
        120..2880 => format!("{} h {} min", minutes / 60, minutes % 60),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// Whatever its letter case.
pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// Makes a folder within `parent`, with a number after its name if that is taken.
pub fn new_folder(parent: &Path, name: &str) -> Result<PathBuf> {
    fs::create_dir_all(parent).at(parent)?;
    let mut number = 1;
    loop {
        let folder = parent.join(if number == 1 { name.to_owned() } else { format!("{name}-{number}") });
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            made => return made.at(&folder).map(|()| folder),
        }
    }
}

/// A place for a file in `folder`, with a number after its name if that is taken.
pub fn free_name(folder: &Path, name: &str) -> PathBuf {
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let mut numbered = (2..).map(|number| folder.join(format!("{stem}-{number}.{ending}")));
    Some(folder.join(name))
        .filter(|path| !path.exists())
        .or_else(|| numbered.find(|path| !path.exists()))
        .unwrap_or_default()
}

/// serde's own way fails for a name that is not UTF-8.
pub fn serialize_path<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

/// A path as it is typed or pasted, if there is one.
pub fn typed_path(text: &str) -> Option<PathBuf> {
    Some(text.trim().trim_matches('"'))
        .filter(|text| !text.is_empty())
        .map(|text| text.strip_prefix("~/").zip(dirs::home_dir()).map_or(text.into(), |(rest, home)| home.join(rest)))
}

/// A name as names are compared: in lower case, and with accents as Windows stores them and not as macOS does.
pub fn folded(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

/// The last part of a path, as text. A byte that is not UTF-8 is written as in `caf%E9`, so that names stay apart.
pub fn name(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.file_name().unwrap_or(path.as_os_str()).as_encoded_bytes().utf8_chunks() {
        name += chunk.valid();
        name.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    name
}

/// Its [`name`] without the ending.
pub fn stem(path: &Path) -> String {
    name(&path.with_extension(""))
}

/// A file of the checkout, wherever the tests are run from.
#[cfg(test)]
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_replaces_the_file_and_leaves_nothing_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/out.txt");
        write_atomically(&path, b"old").unwrap();
        write_atomically(&path, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_appears_whole_or_not_at_all_and_replaces_no_file() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("set");
        let fill = |draft: &Path, text: &str| write_atomically(&draft.join("a"), text.as_bytes());
        assert!(make_folder_atomically(&folder, |draft| fill(draft, "half").and(Err(Error::Cancelled))).is_err());
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
        make_folder_atomically(&folder, |draft| fill(draft, "first")).unwrap();
        assert!(make_folder_atomically(&folder, |draft| fill(draft, "second")).is_err());
        assert_eq!(fs::read(folder.join("a")).unwrap(), b"first");
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
    }

    #[test]
    fn text_reads_the_same_with_any_byte_order_mark_and_stops_at_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("text");
        for bytes in [&b"h\xc3\xa9"[..], b"\xef\xbb\xbfh\xc3\xa9", b"\xff\xfeh\0\xe9\0"] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(read_text(&path, 3).unwrap(), "hé");
            assert!(read_text(&path, 2).unwrap_err().to_string().contains("over the limit"));
        }
    }
}
