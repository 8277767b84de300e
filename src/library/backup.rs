//! A copy of the library that opens as it is.

use std::fs;
use std::path::{Path, PathBuf};

use super::{FILE_NAME, Library, PICTURES};
use crate::error::{At, Error, Result};
use crate::files;

impl Library {
    /// Makes a new folder in `parent`, with the library and the pasted pictures. It appears whole or not at all.
    pub fn back_up(&self, data_folder: &Path, parent: &Path) -> Result<PathBuf> {
        if self.connection.path().is_none_or(str::is_empty) {
            return Err(Error::file(
                &data_folder.join(FILE_NAME),
                "it could not be opened, so it cannot be backed up. Copy the file itself",
            ));
        }
        let day: String = self.connection.query_row("SELECT date('now', 'localtime')", [], |row| row.get(0))?;
        let folder = files::free_name(parent, &format!("punchline-{day}.backup"));
        files::make_folder_atomically(&folder, |draft| {
            // The path is absolute, so SQLite cannot take it for an address.
            let file = draft.join(FILE_NAME);
            let name = file.to_str().ok_or_else(|| Error::file(parent, "this folder's name is not text"))?;
            // Unlike a copy of the file, this is sound while another window writes.
            self.connection
                .execute("VACUUM INTO ?", [name])
                .map_err(|cause| Error::file(parent, format!("the library could not be backed up: {cause}")))?;
            fs::File::options().write(true).open(&file).and_then(|file| file.sync_all()).at(parent)?;
            let pasted = fs::read_dir(data_folder.join(PICTURES)).into_iter().flatten().flatten();
            pasted.filter(|entry| entry.path().is_file()).try_for_each(|picture| {
                let bytes = fs::read(picture.path()).at(&picture.path())?;
                files::write_atomically(&draft.join(PICTURES).join(picture.file_name()), &bytes)
            })
        })?;
        Ok(folder)
    }
}
