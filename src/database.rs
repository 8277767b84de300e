//! Opening one of the user's SQLite files, and bringing it up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::error::{Error, Result};

/// With another process that is writing.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// Opens or creates the file. One that cannot be used is left as it is.
pub fn open(path: &Path, migrations: &[&str], noun: &str) -> Result<Connection> {
    let prepared = Connection::open(path).map_err(Error::from).and_then(|file| prepare(file, migrations, noun));
    prepared.map_err(|error| match error {
        Error::Library(cause) => Error::file(path, format!("the {noun} could not be read or saved: {cause}")),
        other => Error::file(path, other),
    })
}

/// Entry `n` of `migrations` takes a file from format version `n` to `n + 1`.
pub fn prepare(mut connection: Connection, migrations: &[&str], noun: &str) -> Result<Connection> {
    connection.busy_timeout(PATIENCE)?;
    // A commit is the deletion of the journal, and only EXTRA waits until that too is on the disk.
    connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON")?;
    // Immediate, so that two windows starting together do not both migrate.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = migrations.get(version as usize..) else {
        return Err(Error::Input(format!(
            "a newer Punchline wrote this {noun} (format {version}). Update Punchline to open it"
        )));
    };
    for (migration, reached) in pending.iter().zip(version + 1..) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", reached)?;
    }
    transaction.commit()?;
    Ok(connection)
}
