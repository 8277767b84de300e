//! The user's pictures, captions, stars and settings, in one SQLite file. Every change is its own
//! transaction and is on the disk when the call returns.

mod backup;
mod reactions;
mod search;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::{Map, Value};

use crate::database;
use crate::error::{At, Result};
use crate::picture::PictureId;
pub use reactions::{Star, reactions, starred};
pub use search::{Hit, Search};

pub const FILE_NAME: &str = "library.sqlite";
/// The folder beside it for pictures that have no file of their own.
pub const PICTURES: &str = "pictures";

const CAPTION_COLUMNS: &str =
    "id, mode, hashtag, text, source, rank_score, seed, starred, copied, dismissed, created_ms, place";
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

#[derive(Clone, Debug, PartialEq)]
pub struct StoredCaption {
    /// Chosen at random by the caller, who then need not wait for the disk to learn it.
    pub id: i64,
    pub mode: String,
    pub hashtag: Option<String>,
    pub text: String,
    pub source: String,
    pub rank_score: Option<f32>,
    pub seed: Option<u64>,
    pub starred: bool,
    pub copied: bool,
    pub dismissed: bool,
    pub created_ms: i64,
    pub place: u32,
}

impl StoredCaption {
    fn of_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            mode: row.get("mode")?,
            hashtag: row.get("hashtag")?,
            text: row.get("text")?,
            source: row.get("source")?,
            rank_score: row.get("rank_score")?,
            seed: row.get::<_, Option<i64>>("seed")?.map(i64::cast_unsigned),
            starred: row.get("starred")?,
            copied: row.get("copied")?,
            dismissed: row.get("dismissed")?,
            created_ms: row.get("created_ms")?,
            place: row.get("place")?,
        })
    }

    /// As it is shown, copied and explained.
    pub fn answer(&self) -> String {
        self.hashtag.as_ref().map_or_else(|| self.text.clone(), |tag| format!("#{tag} {}", self.text))
    }
}

pub struct Library {
    connection: Connection,
}

impl Library {
    /// Opens or creates the library in `folder`. A file that cannot be used is left as it is.
    pub fn open(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).at(folder)?;
        Ok(Self { connection: database::open(&folder.join(FILE_NAME), MIGRATIONS, "library")? })
    }

    /// A library that lasts until it is dropped, for when the real one cannot be opened.
    pub fn in_memory() -> Result<Self> {
        Ok(Self { connection: database::prepare(Connection::open_in_memory()?, MIGRATIONS, "library")? })
    }

    pub fn remember_picture(&self, id: &PictureId, path: &Path, (width, height): (u32, u32)) -> Result<()> {
        self.connection.execute(
            "INSERT INTO pictures VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (id) DO UPDATE SET path = ?2, opened_ms = ?5",
            params![id.as_str(), bytes_of(path), width, height, now_ms()],
        )?;
        Ok(())
    }

    /// The newest request's captions first, each request's best first.
    pub fn captions(&self, picture: &PictureId) -> Result<Vec<StoredCaption>> {
        let query = format!("SELECT {CAPTION_COLUMNS} FROM captions WHERE picture = ? ORDER BY created_ms DESC, place");
        let mut query = self.connection.prepare(&query)?;
        let rows = query.query_map([picture.as_str()], StoredCaption::of_row)?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Adds or replaces the captions, all or none.
    pub fn save_captions(&mut self, picture: &PictureId, captions: &[StoredCaption]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        for caption in captions {
            transaction.execute(
                "INSERT OR REPLACE INTO captions
                 (id, picture, mode, hashtag, text, source, rank_score, seed, starred, copied, dismissed, created_ms, place)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    caption.id,
                    picture.as_str(),
                    caption.mode,
                    caption.hashtag,
                    caption.text,
                    caption.source,
                    caption.rank_score,
                    caption.seed.map(u64::cast_signed),
                    caption.starred,
                    caption.copied,
                    caption.dismissed,
                    caption.created_ms,
                    caption.place,
                ],
            )?;
        }
        Ok(transaction.commit()?)
    }

    /// All or none.
    pub fn delete_captions(&self, ids: &[i64]) -> Result<()> {
        self.connection.execute(
            "DELETE FROM captions WHERE id IN (SELECT value FROM json_each(?))",
            [Value::from(ids).to_string()],
        )?;
        Ok(())
    }

    /// The user's own description of the picture, if they have given one.
    pub fn correction(&self, picture: &PictureId) -> Result<Option<String>> {
        let query = "SELECT text FROM descriptions WHERE picture = ? AND corrected";
        Ok(self.connection.query_row(query, [picture.as_str()], |row| row.get(0)).optional()?)
    }

    pub fn save_description(&self, picture: &PictureId, text: &str, corrected: bool) -> Result<()> {
        let values = params![picture.as_str(), text, corrected];
        self.connection.execute("INSERT OR REPLACE INTO descriptions VALUES (?, ?, ?)", values)?;
        Ok(())
    }

    /// Oldest first.
    pub fn stars(&self) -> Result<Vec<Star>> {
        Ok(reactions::select(&self.connection, reactions::STARRED)?)
    }

    pub fn filmstrip(&self) -> Result<Vec<PathBuf>> {
        let mut query = self.connection.prepare("SELECT path FROM filmstrip ORDER BY place")?;
        let rows = query.query_map([], |row| row.get(0).map(path_of))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn add_to_filmstrip(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.for_each_path("INSERT OR IGNORE INTO filmstrip (path) VALUES (?)", paths)
    }

    pub fn remove_from_filmstrip(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.for_each_path("DELETE FROM filmstrip WHERE path = ?", paths)
    }

    fn for_each_path(&mut self, statement: &str, paths: &[PathBuf]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        for path in paths {
            transaction.execute(statement, [bytes_of(path)])?;
        }
        Ok(transaction.commit()?)
    }

    pub fn settings(&self) -> Result<Map<String, Value>> {
        let mut query = self.connection.prepare("SELECT name, value FROM settings")?;
        let rows = query.query_map([], |row| {
            Ok((row.get(0)?, serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default()))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Settings that are not named keep their values.
    pub fn save_settings(&mut self, settings: &Map<String, Value>) -> Result<()> {
        let transaction = self.connection.transaction()?;
        for (name, value) in settings {
            transaction.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, &value.to_string()])?;
        }
        Ok(transaction.commit()?)
    }
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

/// Paths are stored as bytes because a Unix file name need not be text.
fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn path_of(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes).into_owned().into();
}
