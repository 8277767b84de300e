//! Embedded colour profiles. Everything past the decoder is sRGB.

use image::RgbImage;
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};

use crate::jobs::catch_panic;

/// A damaged profile, or one for other channels than the picture's, is passed over, as browsers do.
pub fn parse(icc: &[u8]) -> Option<ColorProfile> {
    catch_panic(|| ColorProfile::new_from_slice(icc)).ok()?.ok()
}

/// `samples` have `channels` for each pixel: grey, RGB, or inks where 0 is none.
pub fn converted(samples: &[u8], channels: usize, profile: &ColorProfile) -> Option<Vec<u8>> {
    let layout = match (profile.color_space, channels) {
        (DataColorSpace::Gray, 1) => Layout::Gray,
        (DataColorSpace::Rgb, 3) => Layout::Rgb,
        // moxcms has no other name for four channels.
        (DataColorSpace::Cmyk, 4) => Layout::Rgba,
        _ => return None,
    };
    let convert = || {
        let transform =
            profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, TransformOptions::default());
        let mut rgb = vec![0; samples.len() / channels * 3];
        transform.and_then(|transform| transform.transform(samples, &mut rgb)).ok().map(|()| rgb)
    };
    catch_panic(convert).ok()?
}

pub fn to_srgb(pixels: &mut RgbImage, profile: &ColorProfile) {
    let convert = |rgb: &[u8]| match profile.color_space {
        DataColorSpace::Gray if rgb.chunks(3).all(|it| it == [it[0]; 3]) => {
            converted(&rgb.iter().copied().step_by(3).collect::<Vec<_>>(), 1, profile)
        }
        _ => converted(rgb, 3, profile),
    };
    // Most profiles are sRGB under some name. Rounding through one would only move the bytes away from Pillow's.
    let probe: Vec<u8> =
        (0..216_u8).flat_map(|at| [at / 36, at / 6 % 6, at % 6].map(|level| 20 + 43 * level)).collect();
    let is_srgb = convert(&probe).is_some_and(|seen| seen.iter().zip(&probe).all(|(a, b)| a.abs_diff(*b) <= 2));
    if !is_srgb && let Some(rgb) = convert(pixels) {
        pixels.copy_from_slice(&rgb);
    }
}
