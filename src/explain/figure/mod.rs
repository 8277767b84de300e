//! A figure to publish: pictures under their maps, each with its legend, tinted caption and method. It is laid out
//! once, as shapes, which `png` and `svg` draw.

mod png;
mod svg;

use std::path::Path;

use ab_glyph::{Font, FontRef, PxScale, ScaleFont};
use image::{Rgb, RgbImage};

use super::record::Record;
use super::{Map, overlay, rounded};
use crate::error::{Error, Result};
use crate::{files, picture};

/// Lengths are in points, of which the PNG has two pixels each.
const SCALE: f32 = 2.0;
const PANEL: f32 = 400.0;
const MARGIN: f32 = 20.0;
const WORD_SIZE: f32 = 16.0;
const NOTE_SIZE: f32 = 10.5;
const INK: [u8; 3] = [0x1c, 0x1c, 0x20];
const MUTED: [u8; 3] = [0x60, 0x62, 0x6c];
const PAPER: [u8; 3] = [0xff; 3];
const ACCENT: [u8; 3] = [0xff, 0xc5, 0x3d];
const AGAINST: [u8; 3] = [0x7c, 0xc4, 0xf5];

/// Left, top, width and height.
type Area = [f32; 4];

enum Shape {
    Picture(Area, RgbImage),
    Block(Area, [u8; 3]),
    /// From the left end of its baseline.
    Text {
        at: [f32; 2],
        size: f32,
        colour: [u8; 3],
        text: String,
    },
}

/// Inter, and then a face for emoji.
struct Faces(Vec<FontRef<'static>>);

impl Faces {
    fn new() -> Self {
        let files =
            [include_bytes!("../../../assets/fonts/Inter-Regular.ttf"), epaint_default_fonts::NOTO_EMOJI_REGULAR];
        Self(files.into_iter().filter_map(|bytes| FontRef::try_from_slice(bytes).ok()).collect())
    }

    /// The face that has the character, at the size of an em that SVG would give it.
    fn scaled(&self, character: char, size: f32) -> impl ScaleFont<&FontRef<'static>> {
        let face = self.0.iter().find(|face| face.glyph_id(character).0 != 0).unwrap_or(&self.0[0]);
        face.as_scaled(PxScale::from(size * face.height_unscaled() / face.units_per_em().unwrap_or(1.0)))
    }

    fn width(&self, text: &str, size: f32) -> f32 {
        text.chars().map(|it| (self.scaled(it, size), it)).map(|(face, it)| face.h_advance(face.glyph_id(it))).sum()
    }
}

pub struct Figure {
    faces: Faces,
    shapes: Vec<Shape>,
    size: [f32; 2],
}

impl Figure {
    /// A row for each record: the picture, and the picture under the map.
    pub fn new(pixels: &RgbImage, records: &[Record], opacity: f32) -> Self {
        let mut figure = Self { faces: Faces::new(), shapes: Vec::new(), size: [2.0 * PANEL + 3.0 * MARGIN, MARGIN] };
        let fit = PANEL / pixels.width().max(pixels.height()) as f32;
        let [width, height] = [pixels.width(), pixels.height()].map(|side| (side as f32 * fit).round().max(1.0));
        let shown = picture::resize(pixels, (SCALE * width) as u32, (SCALE * height) as u32);
        for record in records {
            let mapped = overlay::blend(shown.clone(), &record.map, opacity);
            for (left, pixels) in [(MARGIN, shown.clone()), (PANEL + 2.0 * MARGIN, mapped)] {
                figure.shapes.push(Shape::Picture(
                    [left + ((PANEL - width) / 2.0).round(), figure.size[1], width, height],
                    pixels,
                ));
            }
            figure.size[1] += height + 10.0;
            figure.legend(&record.map);
            figure.caption(record);
            for note in record.notes() {
                figure.flow(note.split(' ').map(|word| (word, None, false)), NOTE_SIZE, MUTED);
            }
            figure.size[1] += MARGIN;
        }
        figure
    }

    fn text(&mut self, at: [f32; 2], size: f32, colour: [u8; 3], text: &str) {
        self.shapes.push(Shape::Text { at, size, colour, text: text.replace(char::is_control, " ") });
    }

    fn legend(&mut self, map: &Map) {
        let (right, top, peak) = (self.size[0] - MARGIN, self.size[1], rounded(map.peak()));
        let note = map.emptiness().unwrap_or(&peak);
        let end = right - self.faces.width(note, NOTE_SIZE);
        self.text([end, top + 8.0], NOTE_SIZE, MUTED, note);
        if map.emptiness().is_none() {
            let bar = RgbImage::from_fn(320, 16, |x, _| Rgb(overlay::Scale::Heat.colour(x as f32 / 319.0)));
            self.shapes.push(Shape::Picture([(end - 166.0).round(), top, 160.0, 8.0], bar));
            self.text([end - 178.0, top + 8.0], NOTE_SIZE, MUTED, "0");
        }
        self.size[1] += 16.0;
    }

    fn caption(&mut self, record: &Record) {
        let values: Vec<f32> = record.words.iter().map(|word| word.strongest(&record.saliency)).collect();
        let peak = values.iter().fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        let words = record.words.iter().zip(values).map(|(word, value)| {
            let (hue, strength) = (if value < 0.0 { AGAINST } else { ACCENT }, value.abs() / peak);
            let tint = std::array::from_fn(|at| (f32::from(hue[at]) * strength + 255.0 * (1.0 - strength)) as u8);
            let chosen =
                record.explained.as_ref().is_some_and(|it| it.start < word.tokens.end && word.tokens.start < it.end);
            (word.text.as_str(), Some(tint), chosen)
        });
        self.flow(words, WORD_SIZE, INK);
        self.size[1] += 6.0;
    }

    /// Lays out words in lines, each with any tint behind it and perhaps a line under it.
    fn flow<'a>(&mut self, words: impl Iterator<Item = (&'a str, Option<[u8; 3]>, bool)>, size: f32, colour: [u8; 3]) {
        let (mut left, line) = (MARGIN, (1.5 * size).round());
        for (word, tint, underlined) in words {
            let pad = if tint.is_some() { 0.2 * size } else { 0.0 };
            let width = self.faces.width(word, size) + 2.0 * pad;
            if left > MARGIN && left + width > self.size[0] - MARGIN {
                (left, self.size[1]) = (MARGIN, self.size[1] + line + pad);
            }
            let top = self.size[1];
            self.shapes.extend(tint.map(|tint| Shape::Block([left, top, width, line], tint)));
            self.shapes.extend(underlined.then_some(Shape::Block([left, top + line - 2.0, width, 2.0], INK)));
            self.text([left + pad, top + 1.1 * size], size, colour, word);
            left += width + 0.28 * size - pad / 2.0;
        }
        self.size[1] += line;
    }

    /// Fails unless the name asks for a format that a figure can have.
    pub fn check_name(path: &Path) -> Result<()> {
        let is_known = ["png", "svg"].iter().any(|ending| files::has_ending(path, ending));
        is_known.then_some(()).ok_or_else(|| Error::file(path, "end the figure's name in .png or .svg"))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Self::check_name(path)?;
        if files::has_ending(path, "svg") {
            files::write_atomically(path, svg::draw(self).map_err(|error| Error::file(path, error))?.as_bytes())
        } else {
            picture::save(&png::draw(self), path)
        }
    }
}
