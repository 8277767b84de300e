//! A map as colours over its picture. The window and saved figures draw it the same way.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Luma, RgbImage, Rgba, RgbaImage};

use super::Map;

pub const DEFAULT_OPACITY: f32 = 0.7;
/// The side of the tint before it is stretched over the picture.
const SIDE: u32 = 256;

/// How values become colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// Inferno, which is perceptually uniform, from 0 to the map's peak.
    Heat,
    /// Purple through white to orange, as far below 0 as above it.
    Signed,
}

impl Scale {
    /// For a value from 0 to 1 along the scale.
    pub fn colour(self, along: f32) -> [u8; 3] {
        match self {
            Self::Heat => colorous::INFERNO.eval_continuous(f64::from(along)).as_array(),
            Self::Signed => colorous::PURPLE_ORANGE.eval_continuous(f64::from(along)).as_array(),
        }
    }

    pub fn ends(self, map: &Map) -> [f32; 2] {
        let size = map.values.iter().fold(0.0, |size: f32, value| size.max(value.abs()));
        if self == Self::Heat { [0.0, map.peak()] } else { [-size, size] }
    }
}

/// The map smoothly enlarged and coloured. Places near 0 are more transparent, so that the picture stays readable there.
pub fn tint(map: &Map, scale: Scale) -> RgbaImage {
    let [low, high] = scale.ends(map);
    let along =
        |value: f32| if high > low { (value - low) / (high - low) } else { f32::from(scale == Scale::Signed) / 2.0 };
    let cell = |x: u32, y: u32| Luma([along(map.values[y as usize * map.width + x as usize]).max(0.0)]);
    let cells = ImageBuffer::from_fn(map.width as u32, map.height as u32, cell);
    let smooth = imageops::resize(&cells, SIDE, SIDE, FilterType::CatmullRom);
    RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let along = smooth[(x, y)][0].clamp(0.0, 1.0);
        let (least, strength) =
            if scale == Scale::Heat { (0.4, along) } else { (0.15, 2.0 * (2.0 * along - 1.0).abs()) };
        let [r, g, b] = scale.colour(along);
        Rgba([r, g, b, (255.0 * (least + 1.2 * strength).min(1.0)) as u8])
    })
}

/// The picture at its own size with the map laid over it.
pub fn blend(mut picture: RgbImage, map: &Map, opacity: f32) -> RgbImage {
    let tint = tint(map, Scale::Heat);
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
        assert_eq!(figure[(89, 0)].0, Scale::Heat.colour(1.0));
        assert!(figure[(0, 29)].0.iter().all(|&channel| channel < 5));
        assert_eq!(map.at(1.0, 0.0), 3.0);
    }

    #[test]
    fn a_map_of_zeros_is_all_cold() {
        assert!(
            tint(&Map::square(vec![0.0; 4]), Scale::Heat).pixels().all(|pixel| pixel.0[..3] == Scale::Heat.colour(0.0))
        );
    }
}
