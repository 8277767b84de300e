//! Lanczos resizing that gives the same bytes as Pillow's, which the adapters were trained on: across
//! first and then down, in fixed point, rounding to 8 bits after each pass.

use std::f64::consts::PI;

use image::RgbImage;
use rayon::prelude::*;

const LOBES: f64 = 3.0;
const FRACTION_BITS: u32 = 22;
const HALF: i32 = 1 << (FRACTION_BITS - 1);

/// The run of source pixels behind one result pixel.
struct Window {
    first: usize,
    weights: Vec<i32>,
}

pub fn resize(source: &RgbImage, width: u32, height: u32) -> RgbImage {
    down(across(source, width), height)
}

fn across(source: &RgbImage, width: u32) -> RgbImage {
    if source.width() == width {
        return source.clone();
    }
    let windows = windows(source.width(), width);
    let mut result = RgbImage::new(width, source.height());
    let rows = result.par_chunks_mut(width as usize * 3).zip(source.par_chunks(source.width() as usize * 3));
    rows.for_each(|(result_row, source_row)| {
        for (pixel, window) in result_row.chunks_exact_mut(3).zip(&windows) {
            let mut sums = [HALF; 3];
            for (from, weight) in source_row[window.first * 3..].chunks_exact(3).zip(&window.weights) {
                for channel in 0..3 {
                    sums[channel] += i32::from(from[channel]) * weight;
                }
            }
            pixel.copy_from_slice(&sums.map(to_byte));
        }
    });
    result
}

fn down(source: RgbImage, height: u32) -> RgbImage {
    if source.height() == height {
        return source;
    }
    let stride = source.width() as usize * 3;
    let mut result = RgbImage::new(source.width(), height);
    result.par_chunks_mut(stride).zip(windows(source.height(), height)).for_each(|(row, window)| {
        let mut sums = vec![HALF; stride];
        for (from, weight) in source.chunks_exact(stride).skip(window.first).zip(window.weights) {
            sums.iter_mut().zip(from).for_each(|(sum, &byte)| *sum += i32::from(byte) * weight);
        }
        row.iter_mut().zip(sums).for_each(|(byte, sum)| *byte = to_byte(sum));
    });
    result
}

fn windows(from: u32, to: u32) -> Vec<Window> {
    let scale = f64::from(from) / f64::from(to);
    let stretch = scale.max(1.0);
    let window = |index: u32| {
        let centre = (f64::from(index) + 0.5) * scale;
        let first = (centre - LOBES * stretch + 0.5).max(0.0) as usize;
        let end = ((centre + LOBES * stretch + 0.5) as usize).min(from as usize);
        let raw: Vec<f64> = (first..end).map(|at| lanczos((at as f64 + 0.5 - centre) / stretch)).collect();
        let unit = f64::from(1 << FRACTION_BITS) / raw.iter().sum::<f64>();
        Window { first, weights: raw.iter().map(|weight| (weight * unit).round() as i32).collect() }
    };
    (0..to).map(window).collect()
}

fn lanczos(x: f64) -> f64 {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (x * PI).sin() / (x * PI) };
    if x.abs() < LOBES { sinc(x) * sinc(x / LOBES) } else { 0.0 }
}

fn to_byte(sum: i32) -> u8 {
    (sum >> FRACTION_BITS).clamp(0, 255) as u8
}
