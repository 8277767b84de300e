//! OCR with PP-OCR's two networks: one finds lines, and the other reads each.

use std::path::Path;

use image::{Rgb, RgbImage, imageops};
use serde::Deserialize;

use super::Found;
use super::lines::{self, Line};
use crate::error::{Error, Result};
use crate::hub::{GRAPH, GRAPH_CONFIG};
use crate::jobs::Reporter;
use crate::nn::likeliest;
use crate::nn::onnx::{Graph, Levels};
use crate::{files, picture};

const LEVELS: Levels = Levels { order: [2, 1, 0], mean: [0.5; 3], spread: [0.5; 3] };
/// The short side that the finder is made for, and how many times that the long one may be.
const FULL_SIDE: u32 = 736;
const LONGEST: f64 = 1600.0 / 736.0;
const SIDE_STEP: u32 = 32;
/// Lines are cut from a copy of at most this size.
const SHARPEST_SIDE: u32 = 2400;
const LINE_HEIGHT: u32 = 48;
/// A shorter line is padded, as in training, and a longer one squeezed.
const LINE_WIDTHS: [u32; 2] = [320, 3200];
const LINES_PER_BATCH: usize = 6;
const LEAST_CONFIDENCE: f32 = 0.5;
const MAX_CONFIG_BYTES: u64 = 2_000_000;

#[derive(Deserialize)]
struct Config {
    #[serde(rename = "PostProcess")]
    decoding: Decoding,
}

#[derive(Deserialize)]
struct Decoding {
    character_dict: Vec<String>,
}

/// A character, and the reader's steps from its first to past its last.
struct Mark<'a> {
    text: &'a str,
    confidence: f32,
    steps: [usize; 2],
}

pub struct Ocr {
    finder: Graph,
    reader: Graph,
    /// For each of the reader's classes. The first is CTC's blank, and the last a space.
    characters: Vec<String>,
}

impl Ocr {
    pub fn load(finder: &Path, reader: &Path) -> Result<Self> {
        let path = reader.join(GRAPH_CONFIG);
        let config: Config = serde_saphyr::from_str(&files::read_text(&path, MAX_CONFIG_BYTES)?)
            .map_err(|cause| Error::damaged(&path, cause.to_string().lines().next().unwrap_or_default()))?;
        Ok(Self {
            finder: Graph::load(finder, LEVELS)?,
            reader: Graph::load(&reader.join(GRAPH), LEVELS)?,
            characters: [vec![String::new()], config.decoding.character_dict, vec![" ".to_owned()]].concat(),
        })
    }

    /// It finds lines at no more than `side`, and reads no further line once it has `enough` words.
    pub fn read(&self, pixels: &RgbImage, side: u32, enough: usize, reporter: &Reporter) -> Result<Vec<Found>> {
        let pixels = &picture::shrink_to_fit(pixels, SHARPEST_SIDE);
        let side = f64::from(side.min(FULL_SIDE));
        let [width, height] = picture::scaled(pixels, side, (side * LONGEST).round(), SIDE_STEP);
        let ([_, _, rows, columns], odds) = self.finder.run(&resized(pixels, width, height), width)?;
        let [from, to] = [[columns as f32, rows as f32], [pixels.width() as f32, pixels.height() as f32]];
        let lines: Vec<Line> = lines::find(&odds, columns).iter().map(|line| line.moved(from, to)).collect();
        let strips: Vec<RgbImage> = lines.iter().map(|line| straightened(pixels, *line)).collect();
        let mut words = Vec::new();
        for ((line, strip), padded) in lines.iter().zip(&strips).zip(padded_widths(&strips)) {
            reporter.check()?;
            if words.len() >= enough {
                break;
            }
            words.extend(self.read_line(pixels, *line, strip, padded)?);
        }
        Ok(words)
    }

    fn read_line(&self, pixels: &RgbImage, line: Line, strip: &RgbImage, padded: u32) -> Result<Vec<Found>> {
        let ([_, steps, classes], odds) = self.reader.run(strip, padded)?;
        if classes != self.characters.len() {
            return Err(self.reader.fault(format_args!("{GRAPH_CONFIG} does not list its characters")));
        }
        let (best, mut marks, mut first): (Vec<_>, _, _) =
            (odds.chunks(classes).map(likeliest).collect(), Vec::new(), 0);
        for run in best.chunk_by(|a, b| a.0 == b.0) {
            let ((class, confidence), steps) = (run[0], [first, first + run.len()]);
            marks.extend((class > 0).then_some(Mark { text: &self.characters[class], confidence, steps }));
            first += run.len();
        }
        let confidence = |marks: &[Mark]| marks.iter().map(|mark| mark.confidence).sum::<f32>() / marks.len() as f32;
        if confidence(&marks) < LEAST_CONFIDENCE {
            return Ok(Vec::new());
        }
        let step = padded as f32 / steps as f32 / strip.width() as f32;
        let word = |marks: &[Mark]| {
            // A character is marked near its middle, about a step from each of its edges.
            let ends = [marks.first()?.steps[0] as f32 - 1.0, marks.last()?.steps[1] as f32 + 1.0];
            let corners = ends.map(|end| [0.0, 1.0].map(|down| line.at((end * step).clamp(0.0, 1.0), down)));
            let edge = |axis: usize, pick: fn(f32, f32) -> f32| {
                let side = [pixels.width(), pixels.height()][axis] as f32;
                corners.as_flattened().iter().map(|corner| (corner[axis] / side).clamp(0.0, 1.0)).reduce(pick)
            };
            Some(Found {
                label: marks.iter().map(|mark| mark.text).collect(),
                confidence: confidence(marks),
                bounds: [edge(0, f32::min)?, edge(1, f32::min)?, edge(0, f32::max)?, edge(1, f32::max)?],
                features: Vec::new(),
            })
        };
        Ok(marks.split(|mark| mark.text.trim().is_empty()).filter_map(word).collect())
    }
}

/// Bilinearly, as the networks were trained. After Lanczos, the reader loses the spaces in small print.
fn resized(pixels: &RgbImage, width: u32, height: u32) -> RgbImage {
    imageops::resize(pixels, width, height, imageops::FilterType::Triangle)
}

/// PP-OCR pads each line to the longest of a batch of like lines, and what it reads of small print depends on that.
fn padded_widths(strips: &[RgbImage]) -> Vec<u32> {
    let (mut order, mut widths): (Vec<usize>, _) = ((0..strips.len()).collect(), vec![0; strips.len()]);
    order.sort_by_key(|line| strips[*line].width());
    for batch in order.chunks(LINES_PER_BATCH) {
        let longest = batch.iter().map(|line| strips[*line].width()).fold(LINE_WIDTHS[0], u32::max);
        batch.iter().for_each(|line| widths[*line] = longest);
    }
    widths
}

/// The line's pixels, level and of the reader's height. The picture's edge is repeated beyond it.
fn straightened(pixels: &RgbImage, line: Line) -> RgbImage {
    let [width, height] = line.size().map(|side| side.round().max(1.0));
    let within = |at: f32, side: u32| (at - 0.5).clamp(0.0, (side - 1) as f32);
    let cut = RgbImage::from_fn(width as u32, height as u32, |x, y| {
        let [x, y] = line.at((x as f32 + 0.5) / width, (y as f32 + 0.5) / height);
        imageops::interpolate_bilinear(pixels, within(x, pixels.width()), within(y, pixels.height()))
            .unwrap_or(Rgb([0; 3]))
    });
    resized(&cut, ((width / height * LINE_HEIGHT as f32).ceil() as u32).min(LINE_WIDTHS[1]), LINE_HEIGHT)
}
