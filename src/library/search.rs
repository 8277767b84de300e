//! Finding past captions, across all pictures.

use std::path::PathBuf;

use super::{CAPTION_COLUMNS, Library, StoredCaption, path_of};
use crate::error::Result;
use crate::files;
use crate::picture::PictureId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    /// Each must be in the caption, its hashtag, or its picture's name or description, in any letter case.
    pub words: String,
    pub starred: bool,
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub picture: PictureId,
    /// Where the picture was last opened from.
    pub path: PathBuf,
    pub caption: StoredCaption,
}

impl Library {
    /// Newest first. Words are compared here, since SQLite's `LIKE` minds the case of all but English letters.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        let mut query = self.connection.prepare(&format!(
            "SELECT {CAPTION_COLUMNS}, picture,
                    (SELECT path FROM pictures WHERE id = picture) AS path,
                    (SELECT text FROM descriptions WHERE picture = captions.picture) AS description
             FROM captions WHERE NOT dismissed AND starred >= ? ORDER BY created_ms DESC, place"
        ))?;
        let (wanted, mut rows, mut hits) = (files::folded(&search.words), query.query([search.starred])?, Vec::new());
        while let Some(row) = rows.next()? {
            let (caption, path) = (StoredCaption::of_row(row)?, path_of(row.get("path")?));
            let description = row.get::<_, Option<String>>("description")?.unwrap_or_default();
            let all = std::cell::LazyCell::new(|| {
                files::folded(&format!("{} {} {description}", caption.answer(), files::name(&path)))
            });
            if wanted.split_whitespace().all(|word| all.contains(word)) {
                hits.push(Hit { picture: PictureId::known(row.get("picture")?), path, caption });
            }
        }
        Ok(hits)
    }

    pub fn star(&self, id: i64, starred: bool) -> Result<()> {
        self.connection.execute("UPDATE captions SET starred = ? WHERE id = ?", (starred, id))?;
        Ok(())
    }
}
