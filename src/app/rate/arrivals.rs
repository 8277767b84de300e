//! What becomes of the files that are dropped on Rate, or opened with it.

use std::path::{Path, PathBuf};

use super::errands::{Outcome, Place};
use crate::dataset::Rated;
use crate::error::Result;
use crate::files;
use crate::jobs::Reporter;
use crate::study::exchange::{self, PACK_ENDING, RESULTS_ENDING};
use crate::study::sitting::Sitting;
use crate::study::{Booklet, Shelf};

/// One bad file does not stop the others. `shown` may be a study that is not on the shelf.
pub fn take(paths: &[PathBuf], shelf: &Shelf, shown: Option<&Path>, reporter: &Reporter) -> Vec<Outcome> {
    let each = paths.iter().flat_map(|path| exchange::results_in(path).unwrap_or_else(|_| vec![path.clone()]));
    let told =
        |path: PathBuf| one(path, shelf, shown, reporter).unwrap_or_else(|it| vec![Outcome::Told(Err(it.to_string()))]);
    each.flat_map(told).collect()
}

fn one(path: PathBuf, shelf: &Shelf, shown: Option<&Path>, reporter: &Reporter) -> Result<Vec<Outcome>> {
    Ok(if files::has_ending(&path, PACK_ENDING) {
        let folder = exchange::open_pack(&path, shelf, reporter)?;
        let sitting = Sitting::open(&folder, Booklet::of_pack(&folder)?)?;
        vec![Outcome::Show(Place::Pack(folder)), Outcome::Rate(Box::new(sitting))]
    } else if files::has_ending(&path, RESULTS_ENDING) || files::has_ending(&path, "html") {
        let mut study = exchange::study_of(&path, shown.map(Path::to_owned).into_iter().chain(shelf.studies()))?;
        let merged = exchange::merge(&mut study, &path)?;
        vec![
            Outcome::Show(Place::Study(study.folder().to_owned())),
            Outcome::done(format!("{}: {merged}", files::name(&path))),
        ]
    } else if Shelf::holds_study(&path) {
        vec![Outcome::Show(Place::Study(path))]
    } else if Rated::are_in(&path) {
        vec![Outcome::Show(Place::Table(path))]
    } else {
        vec![Outcome::Data(path)]
    })
}
