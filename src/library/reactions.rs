//! What the user made of their captions, across all pictures.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::path_of;
use crate::database::PATIENCE;
use crate::error::{Error, Result};

pub(super) const STARRED: &str = "starred AND NOT dismissed";
/// A caption that was passed over says something only beside one that was not.
const REACTED_TO: &str =
    "(captions.picture, mode) IN (SELECT picture, mode FROM captions WHERE starred OR copied OR dismissed)";

/// A caption with its picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Star {
    /// The picture's id, and where it was last opened from.
    pub picture: String,
    pub path: PathBuf,
    pub description: Option<String>,
    pub mode: String,
    pub hashtag: Option<String>,
    pub text: String,
    /// 3 if starred, 2 if copied or written by the user, 1 if passed over, and 0 if removed.
    pub liking: u32,
}

pub(super) fn select(connection: &Connection, condition: &str) -> rusqlite::Result<Vec<Star>> {
    let mut query = connection.prepare(&format!(
        "SELECT captions.picture, path, NULLIF(descriptions.text, ''), mode, hashtag, captions.text,
                CASE WHEN dismissed THEN 0 WHEN starred THEN 3 WHEN copied OR source IN ('typed', 'edited') THEN 2
                     ELSE 1 END
         FROM captions JOIN pictures ON captions.picture = pictures.id
         LEFT JOIN descriptions ON descriptions.picture = pictures.id
         WHERE {condition} ORDER BY created_ms, place"
    ))?;
    let rows = query.query_map([], |row| {
        let (picture, path, description, mode, hashtag, text, liking) = row.try_into()?;
        Ok(Star { picture, path: path_of(path), description, mode, hashtag, text, liking })
    })?;
    rows.collect()
}

/// Unlike [`super::Library::open`], this creates and changes nothing.
fn read(file: &Path, condition: &str) -> Result<Vec<Star>> {
    let read = || {
        let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.busy_timeout(PATIENCE)?;
        select(&connection, condition)
    };
    read().map_err(|error| Error::file(file, format!("this is not a library that can be read ({error})")))
}

/// The starred captions in a library's file, oldest first.
pub fn starred(file: &Path) -> Result<Vec<Star>> {
    read(file, STARRED)
}

/// Every caption of those pictures and modes of which the user has starred, copied or removed one.
pub fn reactions(file: &Path) -> Result<Vec<Star>> {
    read(file, REACTED_TO)
}
