//! Pictures with parts taken away, and occlusion (Zeiler and Fergus, 2014), which tries each part in turn.

use image::{Rgb, RgbImage, imageops};

use super::{Map, Probe};
use crate::error::Result;
use crate::jobs::Reporter;
use crate::picture;

/// What the model reads as nothing.
pub const GREY: Rgb<u8> = Rgb([128; 3]);
/// No model sees more of a picture than this, so a copy that is to be changed many times need be no larger.
const WORKING_SIDE: u32 = 1024;

/// From 0 to 1 across and down.
pub type Point = [f32; 2];

pub fn working_copy(pixels: &RgbImage) -> RgbImage {
    picture::shrink_to_fit(pixels, WORKING_SIDE)
}

fn greyed(pixels: &RgbImage, is_hidden: impl Fn(Point) -> bool) -> RgbImage {
    let (width, height) = (pixels.width() as f32, pixels.height() as f32);
    let pixel = |x: u32, y: u32| {
        if is_hidden([(x as f32 + 0.5) / width, (y as f32 + 0.5) / height]) { GREY } else { pixels[(x, y)] }
    };
    RgbImage::from_fn(pixels.width(), pixels.height(), pixel)
}

/// Cells of a square grid are counted row by row.
pub fn without_cells(pixels: &RgbImage, grid: usize, is_hidden: impl Fn(usize) -> bool) -> RgbImage {
    let cell = |fraction: f32| (fraction * grid as f32) as usize;
    greyed(pixels, |[x, y]| is_hidden(cell(y) * grid + cell(x)))
}

/// A round mark of the brush. Its radius is a part of the picture's width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dab {
    pub at: Point,
    pub radius: f32,
}

pub fn painted(pixels: &RgbImage, dabs: &[Dab]) -> RgbImage {
    let mut copy = working_copy(pixels);
    let (width, height) = (copy.width() as f32, copy.height() as f32);
    for Dab { at: [x, y], radius } in dabs {
        let (x, y, radius) = (x * width, y * height, radius * width);
        let around =
            |centre: f32, limit: f32| (centre - radius).max(0.0) as u32..(centre + radius + 1.0).min(limit) as u32;
        for (row, column) in around(y, height).flat_map(|row| around(x, width).map(move |column| (row, column))) {
            if (column as f32 + 0.5 - x).hypot(row as f32 + 0.5 - y) <= radius {
                copy[(column, row)] = GREY;
            }
        }
    }
    copy
}

/// What is between two opposite corners, and at least one pixel.
pub fn cropped(pixels: &RgbImage, [a, b]: [Point; 2]) -> RgbImage {
    let span = |axis: usize, length: u32| {
        let at = |fraction: f32| (fraction.clamp(0.0, 1.0) * length as f32).round() as u32;
        let first = at(a[axis].min(b[axis])).min(length - 1);
        (first, at(a[axis].max(b[axis])).saturating_sub(first).max(1))
    };
    let ((left, width), (top, height)) = (span(0, pixels.width()), span(1, pixels.height()));
    imageops::crop_imm(pixels, left, top, width, height).to_image()
}

/// For each term, how far it falls without each cell.
pub fn occlusion(probe: &mut dyn Probe, grid: usize, reporter: &Reporter) -> Result<Vec<Map>> {
    let (pixels, hushed) = (working_copy(probe.pixels()), reporter.hushed());
    let mut each_cell = reporter.counter("Greying out each cell", grid * grid + 1);
    let mut read =
        |cell| each_cell().and_then(|()| probe.read(&without_cells(&pixels, grid, |it| Some(it) == cell), &hushed));
    let whole = read(None)?;
    let without = (0..grid * grid).map(|cell| read(Some(cell))).collect::<Result<Vec<_>>>()?;
    let map = |(term, whole): (usize, &f32)| Map::square(without.iter().map(|terms| whole - terms[term]).collect());
    Ok(whole.iter().enumerate().map(map).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_dabs_and_boxes_land_where_they_point_on_a_wide_picture() {
        let black = RgbImage::new(80, 20);
        let grey = |pixels: RgbImage| {
            pixels.enumerate_pixels().filter(|it| *it.2 == GREY).map(|(x, y, _)| (x, y)).collect::<Vec<_>>()
        };
        let cell = grey(without_cells(&black, 2, |cell| cell == 1));
        assert_eq!((cell.len(), cell[0], cell[399]), (400, (40, 0), (79, 9)));
        assert_eq!(grey(painted(&black, &[Dab { at: [0.5, 1.0], radius: 1.0 / 80.0 }])), [(39, 19), (40, 19)]);
        assert_eq!(cropped(&black, [[1.5, 0.5], [0.75, -1.0]]).dimensions(), (20, 10));
        assert_eq!(cropped(&black, [[1.0, 1.0], [1.0, 1.0]]).dimensions(), (1, 1));
    }
}
