//! JPEG through libjpeg, the decoder behind Pillow. Other decoders round differently, which moves
//! log-probabilities away from PyTorch's.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};
use mozjpeg::{ColorSpace, Decompress, Marker};

use super::colour;
use super::decode::{Decoded, Refusal, check_size, unwinding_as_damage};

/// libjpeg paints a cut file's missing part grey without complaint. Reading past the end tells.
struct Tripwire<'a>(&'a Cell<bool>);

impl Read for Tripwire<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.set(true);
        Err(io::ErrorKind::InvalidData.into())
    }
}

pub fn decode(bytes: &[u8], enough: Option<u32>) -> Result<Decoded, Refusal> {
    let ran_out = Cell::new(false);
    let source = BufReader::new(bytes.chain(Tripwire(&ran_out)));
    let decoded = unwinding_as_damage(|| decompress(source, enough));
    if ran_out.get() { Err(Refusal::Truncated) } else { decoded }
}

/// Reads no further than the header.
pub fn size(source: impl io::BufRead) -> Result<(u32, u32), Refusal> {
    let header = Decompress::builder().from_reader(source).map_err(|error| Refusal::Damaged(error.to_string()))?;
    Ok((header.width() as u32, header.height() as u32))
}

fn decompress(source: impl io::BufRead, enough: Option<u32>) -> Result<Decoded, Refusal> {
    let damaged = |error: io::Error| Refusal::Damaged(error.to_string());
    let mut header =
        Decompress::with_markers(&[Marker::APP(1), Marker::APP(2)]).from_reader(source).map_err(damaged)?;
    let (width, height) = (header.width() as u32, header.height() as u32);
    check_size(width, height)?;
    let orientation = header
        .markers()
        .filter_map(|marker| marker.data.strip_prefix(b"Exif\0\0"))
        .find_map(Orientation::from_exif_chunk)
        .unwrap_or(Orientation::NoTransforms);
    // A large profile comes in pieces, each after its number and their count.
    let mut pieces: Vec<&[u8]> =
        header.markers().filter_map(|marker| marker.data.strip_prefix(b"ICC_PROFILE\0")).collect();
    pieces.sort_unstable();
    let mut profile = colour::parse(&pieces.iter().filter_map(|piece| piece.get(2..)).collect::<Vec<_>>().concat());
    if let Some(side) = enough {
        header.scale((8 * side).div_ceil(width.max(height)).clamp(1, 8) as u8);
    }

    let for_print = matches!(header.color_space(), ColorSpace::JCS_CMYK | ColorSpace::JCS_YCCK);
    let space = if for_print { ColorSpace::JCS_CMYK } else { ColorSpace::JCS_RGB };
    let mut rows = header.to_colorspace(space).map_err(damaged)?;
    let mut samples = rows.read_scanlines::<u8>().map_err(damaged)?;
    if for_print {
        let printed = |profile| colour::converted(&samples.iter().map(|ink| !ink).collect::<Vec<_>>(), 4, &profile);
        samples = profile
            .take()
            .and_then(printed)
            .unwrap_or_else(|| samples.chunks_exact(4).flat_map(rgb_from_inks).collect());
    }
    let pixels = RgbImage::from_raw(rows.width() as u32, rows.height() as u32, samples);
    let mut pixels = DynamicImage::from(pixels.ok_or(Refusal::Truncated)?);
    pixels.apply_orientation(orientation);
    Ok(Decoded { pixels, profile })
}

/// JPEG files hold inks inverted, as Photoshop wrote them: 255 is no ink.
fn rgb_from_inks(inks: &[u8]) -> [u8; 3] {
    [0, 1, 2].map(|ink| ((u32::from(inks[ink]) * u32::from(inks[3]) + 127) / 255) as u8)
}
