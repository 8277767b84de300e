//! From the paths that a user gave to the picture files that they meant.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::decode::{HEAD_BYTES, sniff};
use crate::error::{At, Error, Result};
use crate::files;

/// Names that promise a picture. Such a file is listed even if it turns out to be unreadable, so
/// that the user hears why instead of missing it.
pub const EXTENSIONS: &[&str] =
    &["jpg", "jpeg", "jfif", "png", "webp", "gif", "tif", "tiff", "bmp", "avif", "heic", "heif"];

/// A file stands for itself, and a folder for the pictures directly in it, in natural order.
pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path).at(path)? {
        let file = entry.at(path)?.path();
        let name = files::name(&file);
        if !name.starts_with('.') && file.is_file() && (named_as_picture(&file) || holds_picture(&file)) {
            found.push((name, file));
        }
    }
    if found.is_empty() {
        return Err(Error::file(path, "there are no pictures directly in this folder"));
    }
    found.sort_by(|(a, _), (b, _)| natord::compare_ignore_case(a, b).then_with(|| a.cmp(b)));
    Ok(found.into_iter().map(|(_, file)| file).collect())
}

pub fn named_as_picture(file: &Path) -> bool {
    file.extension().is_some_and(|ending| EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Where a folder is wanted, a picture stands for its own.
pub fn folder_for(path: &Path) -> &Path {
    path.parent().filter(|_| named_as_picture(path)).unwrap_or(path)
}

fn holds_picture(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    // BMP's signature is just "BM", which a text file can start with too. Its reserved field is zero.
    read.is_ok() && sniff(&head).is_ok() && (!head.starts_with(b"BM") || head.contains(&0))
}
