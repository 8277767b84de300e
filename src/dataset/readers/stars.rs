//! The captions that the user has starred, or all that they have reacted to, from a library file.

use std::collections::HashMap;
use std::path::Path;

use super::Sink;
use super::text::STAGE;
use crate::dataset::{Kind, Mode, Row};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::library::{self, Star};
use crate::picture::PictureId;

pub fn read(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let advice = "no caption has a star yet. Star the ones that you like in Create";
    hand_over(library::starred(path)?, false, advice, path, reporter, sink)
}

pub fn read_reactions(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let advice = "there is nothing to learn from yet. Star, copy or remove some captions in Create";
    hand_over(library::reactions(path)?, true, advice, path, reporter, sink)
}

fn hand_over(stars: Vec<Star>, scored: bool, advice: &str, path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    if stars.is_empty() {
        return Err(Error::Input(advice.to_owned()));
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
                score: scored.then(|| star.liking.to_string()),
                ..Row::new(path, &image, &star.text)
            }),
        };
        sink(path, number, row)?;
    }
    Ok(())
}
