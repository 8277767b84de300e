//! Where the picture, the bar and each text go, in pixels of the full-size meme.

use std::collections::BTreeSet;

use vello_cpu::kurbo::{Point, Rect};

use super::typesetter::{Lines, Setting};
use super::{Design, Layout, Look, MAX_CHARACTERS, SIZES, Typesetter};
use crate::error::{Error, Result};

/// Text is set as if the meme were this wide, so that it wraps alike at every size.
const MEASURE: f32 = 1000.0;
/// A bar is no narrower than this many pixels, or nothing on it could be read.
const NARROWEST_BAR: u32 = 96;

/// In thousandths of the meme's width, or of twice its height if that is less.
struct Proportions {
    size: f32,
    margin: f32,
}

const ON_PICTURE: Proportions = Proportions { size: 84.0, margin: 24.0 };
const ON_BAR: Proportions = Proportions { size: 54.0, margin: 36.0 };
/// Of the picture's height, at the usual size.
const TALLEST_TEXT: f32 = 0.3;
/// Of the width.
const TALLEST_BAR: f32 = 0.36;

pub struct Block {
    /// Which of the design's texts it is.
    pub text: usize,
    /// Around its lines.
    pub place: Rect,
    /// The same before it was dragged.
    pub home: Rect,
    pub(super) lines: Lines,
    pub(super) font_size: f32,
    /// Of `lines`, which may start to the left of what they show.
    pub(super) origin: Point,
}

pub struct Sheet {
    pub size: [u32; 2],
    pub blocks: Vec<Block>,
    /// The part of the picture that is kept: left, top, width and height.
    pub kept: [u32; 4],
    pub(super) picture_size: [u32; 2],
    pub(super) picture_top: u32,
    /// Pixels for each unit that text is set in.
    pub(super) scale: f64,
    pub(super) look: Look,
    missing: BTreeSet<char>,
}

impl Sheet {
    pub fn new(typesetter: &mut Typesetter, design: &Design, (width, height): (u32, u32)) -> Result<Self> {
        if design.texts.iter().flat_map(|text| text.chars()).nth(MAX_CHARACTERS).is_some() {
            return Err(Error::Input(format!("the caption is over a meme's limit of {MAX_CHARACTERS} characters")));
        }
        let (look, style) = (design.look, design.look.style());
        let is_classic = look.layout == Layout::Classic;
        let narrowest = if is_classic { 1 } else { NARROWEST_BAR };
        let tallness =
            look.crop.tallness().unwrap_or(f64::from(height.max(narrowest / 2)) / f64::from(width.max(narrowest)))
                as f32;
        let (unit, proportions) = ((2.0 * tallness).min(1.0), if is_classic { ON_PICTURE } else { ON_BAR });
        let (margin, size) = (proportions.margin * unit, style.size.clamp(*SIZES.start(), *SIZES.end()));
        let tallest = MEASURE * size.min(1.5) * if is_classic { TALLEST_TEXT * tallness } else { TALLEST_BAR * unit };

        let (mut set, mut missing) = (Vec::new(), BTreeSet::new());
        for (place, text) in design.texts.iter().enumerate().filter(|(_, text)| !text.trim().is_empty()) {
            let text = text.trim().replace(|c: char| c.is_control() && c != '\n', " ");
            let text = if style.capitals { text.to_uppercase() } else { text };
            let (lines, font_size) = typesetter.set(&Setting {
                text: &text,
                face: style.face,
                size: proportions.size * unit * size,
                room: [MEASURE - 2.0 * margin, tallest],
                is_centred: look.layout != Layout::Above,
            });
            missing.extend(undrawn(&lines, &text));
            set.push((place, lines, font_size));
        }

        let bar = set.first().filter(|_| !is_classic).map_or(0.0, |(_, lines, _)| lines.height() + 2.0 * margin);
        let (kept, bar) =
            frame([width, height], look.crop.tallness(), f64::from(bar / MEASURE), design.keeps, narrowest);
        let size = [kept[2].max(narrowest), kept[3] + bar];
        let [wide, tall] = size.map(f64::from);
        let (scale, margin) = (wide / f64::from(MEASURE), f64::from(margin));
        let block = |(text, lines, font_size): (usize, Lines, f32)| {
            let [across, shown, down] =
                [lines.layout_max_advance(), lines.width(), lines.height()].map(|it| f64::from(it) * scale);
            let top = match (look.layout, text) {
                (Layout::Below, _) => f64::from(kept[3]) + margin * scale,
                (Layout::Above, _) | (Layout::Classic, 0) => margin * scale,
                (Layout::Classic, _) => tall - margin * scale - down,
            };
            let indent = match (look.layout, lines.is_rtl()) {
                (Layout::Above, false) => 0.0,
                (Layout::Above, true) => across - shown,
                _ => (across - shown) / 2.0,
            };
            let home = Rect::from_origin_size(((wide - across) / 2.0 + indent, top), (shown, down));
            let [right, lower] = design.shifts[text].map(f64::from);
            let left = (home.x0 + right * wide).min(wide - shown).max(0.0);
            let top = (home.y0 + lower * tall).min(tall - down).max(0.0);
            Block {
                text,
                place: home.with_origin((left, top)),
                home,
                lines,
                font_size,
                origin: Point::new(left - indent, top),
            }
        };
        let (blocks, picture_top) =
            (set.into_iter().map(block).collect(), if look.layout == Layout::Above { bar } else { 0 });
        Ok(Self { size, blocks, kept, picture_size: [width, height], picture_top, scale, look, missing })
    }

    /// How many pixels the crop can be moved by, across and down. One of them is 0.
    pub fn slack(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.picture_size[axis] - self.kept[axis + 2])
    }

    pub fn warning(&self) -> Option<String> {
        let letters: String = self.missing.iter().take(12).collect();
        (!letters.is_empty()).then(|| format!("No font on this computer has {letters}. Install one for that script"))
    }
}

/// The part of the picture to keep, and the bar's height in pixels. `tallness` and `bar` are in widths of the meme.
fn frame([width, height]: [u32; 2], tallness: Option<f64>, bar: f64, keeps: f32, narrowest: u32) -> ([u32; 4], u32) {
    let times = |length: u32, factor: f64| (f64::from(length) * factor).round() as u32;
    let Some(tallness) = tallness else { return ([0, 0, width, height], times(width.max(narrowest), bar)) };
    let across = times(height, (tallness - bar).recip()).clamp(1, width);
    let whole = times(across.max(narrowest), tallness);
    let down = times(across, tallness - bar).clamp(1, height);
    let keeps = f64::from(keeps.clamp(0.0, 1.0));
    let [left, top] = [width - across, height - down].map(|slack| times(slack, keeps));
    ([left, top, across, down], if bar > 0.0 { whole.saturating_sub(down) } else { 0 })
}

fn undrawn(lines: &Lines, text: &str) -> Vec<char> {
    let clusters = lines.lines().flat_map(|line| line.runs()).flat_map(|run| run.clusters());
    let lacking = clusters.filter(|cluster| cluster.glyphs().any(|glyph| glyph.id == 0));
    lacking.flat_map(|cluster| text[cluster.text_range()].chars()).filter(|c| !c.is_whitespace()).collect()
}
