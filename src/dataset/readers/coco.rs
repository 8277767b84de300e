//! COCO's caption annotations. The file is one line, so a row's number is its place in `annotations`.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::text::{STAGE, Text};
use super::{Sink, folder_of};
use crate::dataset::Row;
use crate::error::{At, Error, Result};
use crate::jobs::Reporter;

/// It cannot be streamed, since the pictures may come after their captions.
const MAX_FILE_BYTES: u64 = 1_000_000_000;

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
}

/// The fields take any value, so that one bad entry does not cost the whole file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Image {
    id: Value,
    file_name: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotation {
    image_id: Value,
    caption: Value,
}

pub fn read(path: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    if path.metadata().at(path)?.len() > MAX_FILE_BYTES {
        return Err(Error::file(path, "the file is over the limit of 1 GB. A table in JSON Lines has no limit"));
    }
    let parsed = serde_json::from_reader(BufReader::new(Text::open(path, reporter)?));
    reporter.check()?;
    let File { images, annotations } = parsed.map_err(|error| {
        Error::file(path, format!("these are not COCO captions ({error}). A table in JSON Lines must end in .jsonl"))
    })?;
    let key = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let names: HashMap<_, _> =
        images.iter().filter_map(|image| Some((key(&image.id), image.file_name.as_str()?))).collect();

    // COCO keeps `annotations/captions_val2017.json` beside `val2017/`; other sets choose otherwise.
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let part = stem.rsplit('_').next().unwrap_or_default();
    let places = ["", "images", part, &format!("images/{part}")].map(Path::new).map(Path::to_owned);
    let folders = folder_of(path).ancestors().take(2).flat_map(|base| places.iter().map(|place| base.join(place)));
    let some_names = || images.iter().filter_map(|image| image.file_name.as_str()).take(100);
    let folder = { folders }.find(|folder| some_names().any(|name| folder.join(name).is_file()));
    let folder = folder.as_deref().unwrap_or(folder_of(path));

    for (number, Annotation { image_id, caption }) in (1..).zip(&annotations) {
        if number % 1000 == 0 {
            reporter.step(STAGE, number, annotations.len())?;
        }
        let row = match (names.get(&key(image_id)), caption.as_str()) {
            (Some(name), Some(text)) => Ok(Row::new(folder, name, text)),
            (None, _) => Err(format!("annotation {number} is for the image {image_id}, which is not listed")),
            (_, None) => Err(format!("annotation {number} has no caption")),
        };
        sink(path, number, row)?;
    }
    Ok(())
}
