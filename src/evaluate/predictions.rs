//! A system's predictions: read from a table, or first written into one by a model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde_json::json;

use super::Plan;
use super::references::{References, check_length};
use crate::contender::Model;
use crate::dataset::{self, Kind, Mode, Predicted};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::files::{self, count};
use crate::jobs::{Event, Reporter};
use crate::metrics::tokens;
use crate::picture::{Picture, PictureId};

const MAX_SYSTEMS: usize = 64;
const MAX_KEPT_BYTES: u64 = 1_000_000_000;

pub struct Prediction {
    /// Its place among the references.
    pub picture: usize,
    /// Of that picture's rows.
    pub references: Vec<usize>,
    pub kind: Kind,
    pub text: String,
    /// With its hashtag.
    pub answer: String,
}

#[derive(Default)]
pub struct System {
    pub name: String,
    pub file: PathBuf,
    pub predictions: Vec<Prediction>,
    /// The pictures' names.
    pub without_reference: Vec<String>,
    pub empty: Vec<String>,
    pub repeated: Vec<String>,
    pub other_mode: Vec<String>,
    pub notes: Vec<String>,
}

/// A table whose rows name systems gives each of them.
pub fn read(
    name: &str,
    file: &Path,
    plan: &Plan,
    references: &mut References,
    reporter: &Reporter,
) -> Result<Vec<System>> {
    let (mut systems, mut seen, known_bad) = (Vec::<System>::new(), HashSet::new(), references.bad_rows.len());
    dataset::read_any_table(file, reporter, &mut |file, line, row| {
        let row = match row.and_then(|Predicted(row)| check_length(row)) {
            Ok(row) => row,
            Err(cause) => return reporter.check().map(|()| references.refuse(file, line, &cause)),
        };
        let name = row.system.as_deref().map_or(name, str::trim);
        let place = systems.iter().position(|system| system.name == name).unwrap_or_else(|| {
            systems.push(System { name: name.to_owned(), file: file.to_owned(), ..System::default() });
            systems.len() - 1
        });
        if place == MAX_SYSTEMS {
            return Err(Error::file(file, format!("it is over the limit of {MAX_SYSTEMS} systems")));
        }
        let (system, kind) = (&mut systems[place], row.stated_kind());
        match references.place_of(&row).filter(|picture| !references.pictures[*picture].rows_for(kind).is_empty()) {
            _ if !row.suits(plan.mode) => system.other_mode.push(row.image),
            None => system.without_reference.push(row.image),
            Some(picture) if !seen.insert((place, picture, kind.name())) => system.repeated.push(row.image),
            Some(picture) => {
                system.empty.extend(tokens::words(&row.text, plan.pretokenized).is_empty().then(|| row.image.clone()));
                system.predictions.push(Prediction {
                    picture,
                    references: references.pictures[picture].rows_for(kind),
                    kind,
                    answer: row.answer(),
                    text: row.text,
                });
            }
        }
        reporter.check()
    })?;
    let cause = match systems.iter().find(|system| system.empty.len() == system.predictions.len()) {
        None if systems.is_empty() => {
            references.bad_rows.get(known_bad).map_or("it has no rows", |first| first).to_owned()
        }
        None => return Ok(systems),
        Some(System { name, without_reference, empty, .. }) if empty.is_empty() && without_reference.is_empty() => {
            format!("no prediction of {name} is of the chosen mode")
        }
        Some(System { name, without_reference, empty, .. }) if empty.is_empty() => {
            format!("no prediction of {name} has a reference. The first is for {}", without_reference[0])
        }
        Some(System { name, .. }) => {
            format!("every prediction of {name} is empty. Its column is named text or caption")
        }
    };
    Err(Error::file(file, format!("there is nothing to measure: {cause}")))
}

/// The table of the model's captions. Each is kept as it is written, and the same request goes on from there.
pub fn write(
    name: &str,
    model: &Model,
    plan: &Plan,
    references: &References,
    engine: &mut Engine,
    reporter: &Reporter,
) -> Result<PathBuf> {
    let mut pictures: Vec<_> = references.pictures.iter().filter(|picture| picture.path.is_file()).collect();
    if pictures.is_empty() {
        return Err(Error::file(&plan.references, format!("{name} needs the pictures, and none of them is here")));
    }
    pictures.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(plan.seed));
    pictures.truncate(plan.pictures);
    let requests = pictures.iter().map(|picture| {
        let own = picture.rows.iter().find_map(|row| row.mode());
        let mode = plan.mode.or(own).unwrap_or_default();
        let hashtag = picture.rows.iter().find_map(|row| row.hashtag.as_deref()).filter(|_| mode == Mode::Sarcasm);
        (picture.path.to_string_lossy(), own.map(|_| mode), mode, hashtag)
    });
    let requests: Vec<_> = requests.collect();
    let weights = crate::hub::shards::locate(model.choice.weights(model.writer).model().as_ref(), crate::hub::WEIGHTS);
    let sources: Vec<_> =
        pictures.iter().map(|it| &it.path).chain([&weights]).map(|it| files::fingerprint(it).ok()).collect();
    let request =
        json!([model, model.checksums()?, plan.seed, requests, sources, env!("CARGO_PKG_VERSION")]).to_string();
    let file = plan.keep_in.join(format!("{}.jsonl", &PictureId::of(request.as_bytes()).as_str()[..16]));
    let mut table = if file.exists() { files::read_text(&file, MAX_KEPT_BYTES)? } else { String::new() };

    // Training may have replaced the adapter since it was loaded.
    engine.unload();
    for (done, (image, stated, mode, hashtag)) in requests.iter().enumerate().skip(table.lines().count()) {
        reporter.step(
            &format!("Writing as {name}, {} of {}", done + 1, count(requests.len(), "caption")),
            done,
            requests.len(),
        )?;
        let best = match Picture::open(&pictures[done].path) {
            Ok(picture) => model.best_caption(engine, &picture, *mode, *hashtag, plan.seed, reporter)?,
            Err(error) => {
                reporter.send(Event::Notice(format!("{error}. Its caption counts as empty")));
                None
            }
        };
        let (text, hashtag) = best.map_or_else(Default::default, |best| (best.text, best.hashtag));
        table += &format!("{}\n", json!({ "image": image, "mode": stated, "text": text, "hashtag": hashtag }));
        files::write_atomically(&file, table.as_bytes())?;
    }
    Ok(file)
}
