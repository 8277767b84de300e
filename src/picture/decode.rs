//! From a file's bytes to upright pixels, or to the reason why not. Names are never trusted.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};

use super::{avif, colour, heic, jpeg};
use crate::error::{At, Error, Result};
use crate::jobs::catch_panic;

pub const MAX_PIXELS: u64 = 200_000_000;
const MAX_FILE_BYTES: u64 = 2_000_000_000;
/// Enough of a file to tell its format.
pub const HEAD_BYTES: u64 = 64;

/// Why bytes gave no picture.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the file is empty")]
    Empty,
    #[error("this is a web page, not a picture. Save the picture itself from the browser")]
    WebPage,
    #[error("this is not a picture that Punchline reads (JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP)")]
    NotAPicture,
    #[error("Punchline cannot read {0} pictures. Convert this one to JPEG or PNG")]
    Unsupported(&'static str),
    #[error(
        "this HEIC picture cannot be opened: {0}. Install libheif's tools (libheif-examples on Debian), or export it as JPEG from your photo app"
    )]
    Heic(String),
    #[error("the file is over the size limit of 2 GB")]
    FileTooLarge,
    #[error("the picture is too large: {0} x {1} pixels is over the limit of 200 megapixels")]
    TooManyPixels(u32, u32),
    #[error("the file is truncated: it ends before the picture does")]
    Truncated,
    #[error("the file is damaged or truncated ({0})")]
    Damaged(String),
}

impl From<ImageError> for Refusal {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(io) if io.kind() == std::io::ErrorKind::UnexpectedEof => Self::Truncated,
            other => Self::Damaged(other.to_string()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Format {
    Avif,
    Heic,
    Common(ImageFormat),
}

/// Upright, and in the colours of `profile` if there is one.
pub struct Decoded {
    pub pixels: DynamicImage,
    pub profile: Option<moxcms::ColorProfile>,
}

pub fn sniff(head: &[u8]) -> Result<Format, Refusal> {
    let brands = head.get(4..).and_then(|rest| rest.strip_prefix(b"ftyp")).unwrap_or_default();
    let has_brand = |wanted: &[&[u8]]| brands.chunks(4).take(8).any(|brand| wanted.contains(&brand));
    let text = String::from_utf8_lossy(&head[..head.len().min(HEAD_BYTES as usize)]).to_lowercase();
    match image::guess_format(head) {
        _ if has_brand(&[b"avif", b"avis"]) => Ok(Format::Avif),
        _ if has_brand(&[b"heic", b"heix", b"mif1"]) => Ok(Format::Heic),
        Ok(format) if format.reading_enabled() => Ok(Format::Common(format)),
        _ if head.is_empty() => Err(Refusal::Empty),
        _ if text.contains("<html") || text.contains("<!doctype html") => Err(Refusal::WebPage),
        _ => Err(Refusal::NotAPicture),
    }
}

/// Reads a file whole, but only once its first bytes show that it is a picture.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).at(path)?;
    let mut bytes = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut bytes).at(path)?;
    sniff(&bytes).map_err(|cause| Error::file(path, cause))?;
    if file.metadata().at(path)?.len() > MAX_FILE_BYTES {
        return Err(Error::file(path, Refusal::FileTooLarge));
    }
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes).at(path)?;
    Ok(bytes)
}

/// With `enough`, the result may be reduced as long as its longer side keeps that many pixels.
pub fn decode(bytes: &[u8], enough: Option<u32>) -> Result<RgbImage, Refusal> {
    let Decoded { pixels, profile } = match sniff(bytes)? {
        Format::Common(ImageFormat::Jpeg) => jpeg::decode(bytes, enough)?,
        Format::Common(format) => unwinding_as_damage(|| decode_other(bytes, format))?,
        Format::Avif => unwinding_as_damage(|| avif::decode(bytes))?,
        Format::Heic => unwinding_as_damage(|| decode_other(&heic::to_png(bytes)?, ImageFormat::Png))?,
    };
    let mut pixels = on_white(pixels);
    profile.iter().for_each(|profile| colour::to_srgb(&mut pixels, profile));
    Ok(pixels)
}

/// libjpeg reports errors by unwinding, and any decoder may panic on a damaged file.
pub fn unwinding_as_damage<T>(decode: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    catch_panic(decode).map_err(Refusal::Damaged)?
}

pub fn check_size(width: u32, height: u32) -> Result<(), Refusal> {
    match u64::from(width) * u64::from(height) {
        0 => Err(Refusal::Damaged("it has no pixels".to_owned())),
        1..=MAX_PIXELS => Ok(()),
        _ => Err(Refusal::TooManyPixels(width, height)),
    }
}

fn decode_other(bytes: &[u8], format: ImageFormat) -> Result<Decoded, Refusal> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    // The default of 512 MiB would refuse deep pictures that are within our limit.
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_PIXELS * 16);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    // Good pixels are worth showing even beside damaged metadata.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let profile = decoder.icc_profile().ok().flatten().and_then(|icc| colour::parse(&icc));
    let mut pixels = DynamicImage::from_decoder(decoder)?;
    pixels.apply_orientation(orientation);
    Ok(Decoded { pixels, profile })
}

fn on_white(pixels: DynamicImage) -> RgbImage {
    if !pixels.color().has_alpha() {
        return pixels.into_rgb8();
    }
    let rgba = pixels.into_rgba8();
    RgbImage::from_fn(rgba.width(), rgba.height(), |x, y| {
        let [r, g, b, alpha] = rgba[(x, y)].0.map(u32::from);
        [r, g, b].map(|c| ((c * alpha + 255 * (255 - alpha) + 127) / 255) as u8).into()
    })
}
