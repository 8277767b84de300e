//! AVIF: an AV1 frame, perhaps with another for transparency, and boxes that say how to show it.

use image::{DynamicImage, RgbaImage};
use moxcms::ColorProfile;
use re_rav1d::pixel::YUVRange;
use re_rav1d::{Decoder, PixelLayout, PlanarImageComponent as Plane, Settings};

use super::boxes::{self, number};
use super::colour;
use super::decode::{Decoded, MAX_PIXELS, Refusal, check_size};

/// Codes of ITU-T H.273.
const IDENTITY: u32 = 0;
const P3: u32 = 12;
const BT2020: u32 = 9;

pub fn decode(bytes: &[u8]) -> Result<Decoded, Refusal> {
    boxes::size(bytes).map_or(Ok(()), |(width, height)| check_size(width, height))?;
    let file = avif_parse::read_avif(&mut &*bytes).map_err(|error| match error {
        avif_parse::Error::Unsupported(_) => Refusal::Unsupported("tiled or animated AVIF"),
        other => Refusal::Damaged(other.to_string()),
    })?;
    let (main, properties) = (frame(&file.primary_item)?, boxes::properties(bytes).unwrap_or_default());
    let colours =
        |kind: &[u8]| properties.iter().filter(|(own, _)| own == b"colr").find_map(|(_, it)| it.strip_prefix(kind));
    // The box overrules the frame's own header.
    let (primaries, matrix, is_full) = match colours(b"nclx").filter(|codes| codes.len() >= 7) {
        Some(codes) => (number(&codes[..2]), number(&codes[4..6]), codes[6] >= 0x80),
        None => {
            (main.color_primaries() as u32, main.matrix_coefficients() as u32, main.color_range() == YUVRange::Full)
        }
    };

    let [luma, blue, red] = [Plane::Y, Plane::U, Plane::V]
        .map(|plane| sampler(&main, plane, is_full, plane != Plane::Y && matrix != IDENTITY));
    let alpha = file.alpha_item.as_deref().map(frame).transpose()?;
    let alpha = alpha.as_ref().map(|it| sampler(it, Plane::Y, it.color_range() == YUVRange::Full, false));
    let (of_red, of_blue) = match matrix {
        1 => (0.2126, 0.0722),
        BT2020 => (0.2627, 0.0593),
        _ => (0.299, 0.114),
    };
    let mut pixels = DynamicImage::from(RgbaImage::from_fn(main.width(), main.height(), |x, y| {
        let (light, opacity) = (luma(x, y), alpha.as_ref().map_or(1.0, |alpha| alpha(x, y)));
        let [r, g, b] = match (main.pixel_layout(), matrix) {
            (PixelLayout::I400, _) => [light; 3],
            (_, IDENTITY) => [red(x, y), light, blue(x, y)],
            _ => {
                let (r, b) = (light + 2.0 * (1.0 - of_red) * red(x, y), light + 2.0 * (1.0 - of_blue) * blue(x, y));
                [r, (light - of_red * r - of_blue * b) / (1.0 - of_red - of_blue), b]
            }
        };
        let weight = if file.premultiplied_alpha { opacity.max(f32::EPSILON) } else { 1.0 };
        [r / weight, g / weight, b / weight, opacity].map(|value| (255.0 * value + 0.5) as u8).into()
    }));
    for (kind, contents) in &properties {
        pixels = match (*kind, contents.first().map(|byte| byte & 3)) {
            (b"irot", Some(1)) => pixels.rotate270(),
            (b"irot", Some(2)) => pixels.rotate180(),
            (b"irot", Some(3)) => pixels.rotate90(),
            (b"imir", Some(0)) => pixels.flipv(),
            (b"imir", Some(1)) => pixels.fliph(),
            _ => pixels,
        };
    }
    let coded = match primaries {
        P3 => Some(ColorProfile::new_display_p3()),
        BT2020 => Some(ColorProfile::new_bt2020()),
        _ => None,
    };
    Ok(Decoded { pixels, profile: colours(b"prof").or(colours(b"rICC")).and_then(colour::parse).or(coded) })
}

fn frame(bytes: &[u8]) -> Result<re_rav1d::Picture, Refusal> {
    if bytes.is_empty() {
        return Err(Refusal::Truncated);
    }
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_frame_size_limit(MAX_PIXELS as u32);
    let decode = || {
        let mut decoder = Decoder::with_settings(&settings)?;
        decoder
            .send_data(bytes.to_vec(), None, None, None)
            .or_else(|error| error.is_again().then_some(()).ok_or(error))?;
        decoder.get_picture()
    };
    decode().map_err(|_| Refusal::Damaged("its AV1 frame cannot be decoded".to_owned()))
}

/// A plane's value at each pixel: from 0 to 1, or around 0 if it `is_difference`.
fn sampler(
    frame: &re_rav1d::Picture,
    plane: Plane,
    is_full: bool,
    is_difference: bool,
) -> impl Fn(u32, u32) -> f32 + use<> {
    let (layout, bits) = (frame.pixel_layout(), frame.bits_per_component().map_or(8, |bits| bits.0));
    let plane = if layout == PixelLayout::I400 { Plane::Y } else { plane };
    let halved =
        [PixelLayout::I444 != layout, PixelLayout::I420 == layout].map(|is| u32::from(is && plane != Plane::Y));
    let (bytes, stride, step) = (frame.plane(plane), frame.stride(plane) as usize, f32::from(1_u16 << (bits - 8)));
    let (last_x, last_y) = (frame.width() - 1, frame.height() - 1);
    let zero = step
        * if is_difference {
            128.0
        } else if is_full {
            0.0
        } else {
            16.0
        };
    let range = if is_full { 256.0 * step - 1.0 } else { step * if is_difference { 224.0 } else { 219.0 } };
    move |x, y| {
        let (row, x) =
            (&bytes[(y.min(last_y) >> halved[1]) as usize * stride..], (x.min(last_x) >> halved[0]) as usize);
        let value = if bits == 8 { row[x].into() } else { u16::from_ne_bytes([row[2 * x], row[2 * x + 1]]) };
        (f32::from(value) - zero) / range
    }
}
