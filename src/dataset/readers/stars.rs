//! The captions that the user has starred, from a library file.

use std::collections::HashMap;
use std::path::Path;

use super::Sink;
use super::text::STAGE;
use crate::dataset::{Kind, Mode, Row};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::library;
use crate::picture::PictureId;

pub fn read(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let stars = library::starred(path)?;
    if stars.is_empty() {
        return Err(Error::Input("no caption has a star yet. Star the ones that you like in Create".to_owned()));
    }
    let (total, mut now) = (stars.len(), HashMap::new());
    for (number, star) in (1..).zip(stars) {
        reporter.step(STAGE, number, total)?;
        let image = star.path.display().to_string();
        let row = match now.entry(star.path.clone()).or_insert_with_key(|path| PictureId::of_file(path).ok()) {
            Some(id) if id.as_str() != star.picture => {
                Err(format!("{image} is no longer the picture that was starred"))
            }
            _ => Ok(Row {
                kind: Mode::from_name(&star.mode).map_or(Kind::Unstated, Kind::Of),
                hashtag: star.hashtag,
                path: star.path,
                ..Row::new(path, &image, &star.text)
            }),
        };
        sink(path, number, row)?;
    }
    Ok(())
}
