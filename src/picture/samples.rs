//! The pictures offered on the first run. `assets/README.md` credits them.

use std::path::{Path, PathBuf};

use image::RgbImage;

use super::decode::decode;
use crate::error::{Error, Result};
use crate::files;

pub struct Sample {
    pub name: &'static str,
    jpeg: &'static [u8],
}

pub static SAMPLES: [Sample; 4] = [
    Sample { name: "raccoon", jpeg: include_bytes!("../../assets/samples/raccoon.jpg") },
    Sample { name: "cat", jpeg: include_bytes!("../../assets/samples/cat.jpg") },
    Sample { name: "coffee", jpeg: include_bytes!("../../assets/samples/coffee.jpg") },
    Sample { name: "rocket", jpeg: include_bytes!("../../assets/samples/rocket.jpg") },
];

/// Writes all the samples and their caption table into `folder`, which is then a data set.
pub fn unpack_data_set(folder: &Path) -> Result<()> {
    SAMPLES.iter().try_for_each(|sample| sample.unpack(folder).map(drop))?;
    files::write_atomically(&folder.join("captions.jsonl"), include_bytes!("../../assets/samples/captions.jsonl"))
}

impl Sample {
    /// The picture, reduced if that leaves at least `side` pixels on its longer side.
    pub fn preview(&self, side: u32) -> Result<RgbImage> {
        decode(self.jpeg, Some(side)).map_err(|cause| Error::file(Path::new(self.name), cause))
    }

    /// Writes the sample into `folder`, from where it opens like any other picture.
    pub fn unpack(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(format!("{}.jpg", self.name));
        files::write_atomically(&path, self.jpeg)?;
        Ok(path)
    }
}
