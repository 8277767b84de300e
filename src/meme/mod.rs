//! Memes: a caption set on a picture. The preview and the saved file are one [`Sheet`], painted at two sizes.

mod design;
mod paint;
mod sheet;
mod split;
#[cfg(test)]
mod tests;
mod typesetter;

use std::path::Path;

use image::RgbImage;

use crate::error::{Error, Result};
use crate::picture;
pub use design::{Colour, Crop, Design, Face, Layout, Look, MAX_CHARACTERS, OUTLINES, SIZES, Style};
pub use sheet::Sheet;
pub use typesetter::Typesetter;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Png,
    #[value(alias = "jpeg")]
    Jpg,
    Webp,
}

impl Format {
    pub fn ending(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpg => "jpg",
            Self::Webp => "webp",
        }
    }
}

/// At full size, with a warning if it has letters that no font has.
pub fn render(typesetter: &mut Typesetter, design: &Design, pixels: &RgbImage) -> Result<(RgbImage, Option<String>)> {
    let sheet = Sheet::new(typesetter, design, pixels.dimensions())?;
    Ok((sheet.paint(pixels), sheet.warning()))
}

/// Only pixels are written, so no location or other metadata goes with them. `source` is the picture's own file.
pub fn save(meme: &RgbImage, source: &Path, out: &Path) -> Result<()> {
    if crate::files::are_same(source, out) {
        return Err(Error::file(out, "this is the picture itself. Give the meme another name"));
    }
    picture::save(meme, out)
}
