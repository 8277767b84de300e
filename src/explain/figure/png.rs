//! A figure as pixels.

use ab_glyph::{ScaleFont, point};
use image::{Rgb, RgbImage, imageops};

use super::{Figure, PAPER, SCALE, Shape};

pub fn draw(figure: &Figure) -> RgbImage {
    let pixels = |length: f32| (length * SCALE).round() as u32;
    let mut page = RgbImage::from_pixel(pixels(figure.size[0]), pixels(figure.size[1]), Rgb(PAPER));
    for shape in &figure.shapes {
        match shape {
            Shape::Picture([left, top, ..], picture) => {
                imageops::replace(&mut page, picture, pixels(*left).into(), pixels(*top).into())
            }
            Shape::Block([left, top, width, height], colour) => {
                let block = RgbImage::from_pixel(pixels(*width), pixels(*height), Rgb(*colour));
                imageops::replace(&mut page, &block, pixels(*left).into(), pixels(*top).into());
            }
            Shape::Text { at, size, colour, text } => {
                write(&mut page, figure, at.map(|it| it * SCALE), size * SCALE, *colour, text)
            }
        }
    }
    page
}

fn write(page: &mut RgbImage, figure: &Figure, [mut left, baseline]: [f32; 2], size: f32, colour: [u8; 3], text: &str) {
    for character in text.chars() {
        let face = figure.faces.scaled(character, size);
        let mut glyph = face.scaled_glyph(character);
        glyph.position = point(left, baseline.round());
        left += face.h_advance(glyph.id);
        let Some(outline) = face.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            if let Some(pixel) = page.get_pixel_mut_checked(corner.x as u32 + x, corner.y as u32 + y) {
                let mix = |under: u8, over: u8| {
                    (f32::from(under) + (f32::from(over) - f32::from(under)) * cover.min(1.0)) as u8
                };
                pixel.0 = std::array::from_fn(|at| mix(pixel[at], colour[at]));
            }
        });
    }
}
