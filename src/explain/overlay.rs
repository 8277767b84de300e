//! A map as colours over its picture. The window and saved figures draw it the same way.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Luma, RgbImage, Rgba, RgbaImage};

use super::Map;

pub const DEFAULT_OPACITY: f32 = 0.7;
/// The side of the tint before it is stretched over the picture.
const SIDE: u32 = 256;

/// Inferno, which is perceptually uniform, for a value from 0 to 1.
pub fn colour(value: f32) -> [u8; 3] {
    colorous::INFERNO.eval_continuous(f64::from(value)).as_array()
}

/// The map smoothly enlarged and coloured from 0 to its peak. Cold places are more transparent, so
/// that the picture stays readable there.
pub fn tint(map: &Map) -> RgbaImage {
    let peak = map.peak().max(f32::MIN_POSITIVE);
    let cell = |x: u32, y: u32| Luma([map.values[y as usize * map.width + x as usize] / peak]);
    let cells = ImageBuffer::from_fn(map.width as u32, map.height as u32, cell);
    let smooth = imageops::resize(&cells, SIDE, SIDE, FilterType::CatmullRom);
    RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let value = smooth[(x, y)][0].clamp(0.0, 1.0);
        let [r, g, b] = colour(value);
        Rgba([r, g, b, (255.0 * (0.4 + 1.2 * value).min(1.0)) as u8])
    })
}

/// The picture at its own size with the map laid over it.
pub fn blend(mut picture: RgbImage, map: &Map, opacity: f32) -> RgbImage {
    let tint = tint(map);
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    for (x, y, pixel) in picture.enumerate_pixels_mut() {
        let Some(over) = imageops::sample_bilinear(&tint, (x as f32 + 0.5) / width, (y as f32 + 0.5) / height) else {
            continue;
        };
        let share = opacity * f32::from(over[3]) / 255.0;
        for (under, over) in pixel.0.iter_mut().zip(over.0) {
            *under = (f32::from(*under) * (1.0 - share) + f32::from(over) * share).round() as u8;
        }
    }
    picture
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hot_cell_lands_on_its_corner_of_a_wide_picture() {
        let map = Map::square(vec![0.0, 3.0, 0.0, 0.0]);
        let figure = blend(RgbImage::new(90, 30), &map, 1.0);
        assert_eq!(figure.dimensions(), (90, 30));
        assert_eq!(figure[(89, 0)].0, colour(1.0));
        assert!(figure[(0, 29)].0.iter().all(|&channel| channel < 5));
        assert_eq!(map.at(1.0, 0.0), 3.0);
    }

    #[test]
    fn a_map_of_zeros_is_all_cold() {
        assert!(tint(&Map::square(vec![0.0; 4])).pixels().all(|pixel| pixel.0[..3] == colour(0.0)));
    }
}
