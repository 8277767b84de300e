//! Pictures: finding them, reading them upright, and resizing them.

mod avif;
mod boxes;
mod check;
mod colour;
mod decode;
mod find;
mod heic;
mod jpeg;
mod resize;
pub mod samples;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, RgbImage, RgbaImage};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::files;
pub use check::check;
pub use find::{EXTENSIONS, find, folder_for, named_as_picture};
pub use resize::resize;

/// The SHA-256 of a picture's file, so that a moved or renamed file is still the same picture.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct PictureId(String);

impl PictureId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// As [`Self::as_str`] gave it.
    pub fn known(text: String) -> Self {
        Self(text)
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        Ok(Self::of(&decode::read(path)?))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A picture as the model sees it: upright, 8 bits deep, and white where it was transparent.
pub struct Picture {
    pub id: PictureId,
    pub pixels: RgbImage,
}

impl Picture {
    /// For pixels that have no file, as when a picture has been painted over.
    pub fn of_pixels(pixels: RgbImage) -> Self {
        Self { id: PictureId::of(&[&pixels.width().to_le_bytes()[..], &pixels].concat()), pixels }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let bytes = decode::read(path)?;
        let pixels = decode::decode(&bytes, None).map_err(|cause| Error::file(path, cause))?;
        Ok(Self { id: PictureId::of(&bytes), pixels })
    }
}

/// The picture, no larger than `side` either way.
pub fn thumbnail(path: &Path, side: u32) -> Result<RgbImage> {
    let pixels = decode::decode(&decode::read(path)?, Some(side)).map_err(|cause| Error::file(path, cause))?;
    Ok(shrink_to_fit(&pixels, side))
}

/// Keeps the proportions and never enlarges.
pub fn shrink_to_fit(pixels: &RgbImage, side: u32) -> RgbImage {
    let scale = (f64::from(side) / f64::from(pixels.width().max(pixels.height()))).min(1.0);
    let scaled = |length: u32| ((f64::from(length) * scale).round() as u32).max(1);
    resize(pixels, scaled(pixels.width()), scaled(pixels.height()))
}

/// The width and height, in multiples of `step`, that make the short side `short` unless the long one passes `longest`.
pub fn scaled(pixels: &RgbImage, short: f64, longest: f64, step: u32) -> [u32; 2] {
    let [width, height] = [pixels.width(), pixels.height()].map(f64::from);
    let scale = (short / width.min(height)).min(longest / width.max(height));
    [width, height].map(|side| ((side * scale / f64::from(step)).round() as u32).max(1) * step)
}

/// Gives pixels from the clipboard a file in `folder`, so that they outlive the window.
pub fn keep_pasted(pixels: &RgbaImage, folder: &Path) -> Result<PathBuf> {
    let mut png = Cursor::new(Vec::new());
    pixels.write_to(&mut png, ImageFormat::Png).map_err(|error| Error::file(folder, error))?;
    let id = PictureId::of(png.get_ref());
    let path = folder.join(format!("pasted-{}.png", &id.as_str()[..12]));
    files::write_atomically(&path, png.get_ref())?;
    Ok(path)
}

/// The format that a file's extension asks to be saved in.
pub fn format_for(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled);
    format.ok_or_else(|| Error::file(path, "end the name in .png, .jpg or .webp to choose a format"))
}

/// Sharp enough for the text in a meme.
pub fn jpeg_bytes(pixels: &RgbImage) -> image::ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 88).encode_image(pixels).map(|()| bytes)
}

pub fn save(pixels: &RgbImage, path: &Path) -> Result<()> {
    let (format, mut bytes) = (format_for(path)?, Cursor::new(Vec::new()));
    let encoded = match (format, pixels.width().max(pixels.height())) {
        (ImageFormat::WebP, 16_384..) => {
            return Err(Error::file(path, "WebP holds 16,383 pixels a side. Save it as PNG"));
        }
        (ImageFormat::Jpeg, 65_501..) => {
            return Err(Error::file(path, "JPEG holds 65,500 pixels a side. Save it as PNG"));
        }
        (ImageFormat::Jpeg, _) => jpeg_bytes(pixels),
        _ => pixels.write_to(&mut bytes, format).map(|()| bytes.into_inner()),
    };
    files::write_atomically(path, &encoded.map_err(|error| Error::file(path, error))?)
}
