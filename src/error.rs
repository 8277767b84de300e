//! The one error type. Each message names what failed and, where the user can act, what to do.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cancelled")]
    Cancelled,

    /// A file or folder that could not be read, written or understood.
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },

    /// Something that the user typed.
    #[error("{0}")]
    Input(String),

    #[error("could not download {model}: {cause}")]
    Download { model: String, cause: String },

    #[error(
        "{} is damaged ({cause}). Download it again with `punchline models pull`, or replace it if it is in a folder of your own",
        path.display()
    )]
    DamagedModel { path: PathBuf, cause: String },

    #[error(
        "the adapter {adapter} cannot be used: {cause}. Choose an adapter that was trained for this model, or use `--adapter none`"
    )]
    Adapter { adapter: String, cause: String },

    /// The device's fault rather than the request's, so another device may succeed.
    #[error("the computation failed: {0}")]
    Compute(String),

    #[error("the server at {host} {cause}")]
    Server { host: String, cause: String },

    /// In the model's own words. Other pictures may fare better.
    #[error("the server's model refused this picture: {0}")]
    Refused(String),

    #[error("the library could not be read or saved: {0}")]
    Library(#[from] rusqlite::Error),

    #[error("Punchline hit a bug: {0}. Try again, and report it if it comes back")]
    Panic(String),
}

impl Error {
    pub fn not_numbers() -> Self {
        Self::Compute("its results are not numbers, so the model's or the adapter's weights may be damaged".to_owned())
    }

    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::DamagedModel { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Compute(error.to_string())
    }
}

/// Names the file in an I/O error, which the standard library leaves out.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::file(path, error))
    }
}
