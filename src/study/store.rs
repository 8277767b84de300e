//! The folder of a study or an opened pack: a SQLite file, and the pictures as the raters see them.
//! Every change is on the disk when the call returns.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::answer::Answer;
use crate::error::{At, Error, Result};
use crate::{database, files};

const FILE: &str = "study.sqlite";
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

pub struct Store {
    pub folder: PathBuf,
    connection: Connection,
}

pub fn picture_in(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("pictures/{number}.jpg"))
}

pub fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let damage = |error: serde_json::Error| rusqlite::types::FromSqlError::Other(error.into());
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(damage)?)
}

impl Store {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(FILE).is_file()
    }

    /// Changes with every write, by any process.
    pub fn fingerprint(folder: &Path) -> Result<String> {
        files::fingerprint(&folder.join(FILE))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::is_in(folder) {
            return Err(Error::file(folder, "there is no study here"));
        }
        Self::connect(folder)
    }

    fn connect(folder: &Path) -> Result<Self> {
        let connection = database::open(&folder.join(FILE), MIGRATIONS, "study")?;
        Ok(Self { folder: std::path::absolute(folder).at(folder)?, connection })
    }

    /// The folder appears whole, once `fill` has succeeded, or not at all.
    pub fn create(folder: &Path, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let folder = std::path::absolute(folder).at(folder)?;
        if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::file(&folder, "there is something here already. Choose another name"));
        }
        files::make_folder_atomically(&folder, |draft| fill(&mut Self::connect(draft)?))
    }

    fn failure(&self, error: rusqlite::Error) -> Error {
        Error::file(&self.folder.join(FILE), format!("the study could not be read or saved ({error})"))
    }

    pub fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.connection.prepare(query).and_then(|mut query| query.query_map(values, read)?.collect());
        rows.map_err(|error| self.failure(error))
    }

    /// All of it or none, and never between another process's reading and writing.
    pub fn change<T>(&mut self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let done = self.connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let outcome = work(&transaction)?;
            transaction.commit().map(|()| outcome)
        });
        done.map_err(|error| self.failure(error))
    }

    pub fn document<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let found =
            self.connection.query_row("SELECT json FROM documents WHERE name = ?1", [name], |row| from_json(row, 0));
        found.optional().map_err(|error| self.failure(error))
    }

    pub fn add_document(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.change(|file| file.execute("INSERT INTO documents VALUES (?1, ?2)", [name, &to_json(value)?]).map(drop))
    }

    /// Those stored since the last call with this `bookmark`, which starts at 0.
    pub fn answers(&self, rater: i64, bookmark: &mut i64) -> Result<Vec<Answer>> {
        let query = "SELECT place, json FROM answers WHERE rater = ?1 AND place > ?2 ORDER BY place";
        let rows = self.rows(query, [rater, *bookmark], |row| Ok((row.get(0)?, from_json(row, 1)?)))?;
        *bookmark = rows.last().map_or(*bookmark, |(place, _)| *place);
        Ok(rows.into_iter().map(|(_, answer)| answer).collect())
    }

    /// Returns how many were new.
    pub fn add_answers(&mut self, rater: i64, answers: &[Answer]) -> Result<usize> {
        self.change(|file| {
            let mut insert = file.prepare("INSERT OR IGNORE INTO answers (rater, id, json) VALUES (?1, ?2, ?3)")?;
            answers.iter().map(|answer| insert.execute(params![rater, answer.id, to_json(answer)?])).sum()
        })
    }
}
