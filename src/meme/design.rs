//! Everything that the user chooses about a meme. Lengths are proportions, so a design suits any size of picture.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vello_cpu::color::{Srgb, parse_color};

use super::split;

pub const MAX_CHARACTERS: usize = 2000;
pub const SIZES: RangeInclusive<f32> = 0.5..=2.0;
pub const OUTLINES: RangeInclusive<f32> = 0.0..=2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// On the picture, at its top and bottom
    #[default]
    Classic,
    /// In a bar above it
    Above,
    /// In a bar below it
    Below,
}

/// The shape of the whole meme, with its bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Crop {
    #[default]
    None,
    Square,
    /// 4 to 5
    Portrait,
    /// 9 to 16
    Story,
}

impl Crop {
    /// Its height for a width of 1.
    pub(super) fn tallness(self) -> Option<f64> {
        match self {
            Self::None => None,
            Self::Square => Some(1.0),
            Self::Portrait => Some(5.0 / 4.0),
            Self::Story => Some(16.0 / 9.0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Face {
    /// Anton
    Bold,
    /// Inter
    Plain,
    /// Comic Neue
    Comic,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    pub const WHITE: Self = Self([255; 3]);
    pub const BLACK: Self = Self([0; 3]);
}

impl FromStr for Colour {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = parse_color(text).map_err(|_| "expected a colour such as yellow or #ffc53d")?;
        let rgba = parsed.to_alpha_color::<Srgb>().to_rgba8();
        Ok(Self([rgba.r, rgba.g, rgba.b]))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Style {
    pub face: Face,
    pub capitals: bool,
    /// Against the usual, which is 1. Text that is too long shrinks from there.
    pub size: f32,
    pub colour: Colour,
    /// Its width against the usual.
    pub outline: f32,
    pub outline_colour: Colour,
}

/// What carries over from one meme to the next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Look {
    pub layout: Layout,
    pub crop: Crop,
    /// What reads well on a picture does not on a bar, so each keeps its own.
    pub on_picture: Style,
    pub on_bar: Style,
    pub bar: Colour,
}

impl Default for Look {
    fn default() -> Self {
        let (white, black) = (Colour::WHITE, Colour::BLACK);
        Self {
            layout: Layout::default(),
            crop: Crop::default(),
            on_picture: Style {
                face: Face::Bold,
                capitals: true,
                size: 1.0,
                colour: white,
                outline: 1.0,
                outline_colour: black,
            },
            on_bar: Style {
                face: Face::Plain,
                capitals: false,
                size: 1.0,
                colour: black,
                outline: 0.0,
                outline_colour: white,
            },
            bar: white,
        }
    }
}

impl Look {
    pub fn style(&self) -> Style {
        if self.layout == Layout::Classic { self.on_picture } else { self.on_bar }
    }

    pub fn style_mut(&mut self) -> &mut Style {
        if self.layout == Layout::Classic { &mut self.on_picture } else { &mut self.on_bar }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    pub look: Look,
    /// The top and the bottom. A bar has only the first.
    pub texts: [String; 2],
    /// How far each text was dragged, in widths and heights of the meme.
    pub shifts: [[f32; 2]; 2],
    /// Which part a crop keeps, from 0 at the left or top to 1.
    pub keeps: f32,
}

impl Design {
    pub fn new(caption: &str, look: Look) -> Self {
        let caption = caption.trim().replace("\r\n", "\n");
        let texts = if look.layout == Layout::Classic { split::at_break(&caption) } else { [&*caption, ""] };
        Self { look, texts: texts.map(String::from), shifts: Default::default(), keeps: 0.5 }
    }

    /// The same words in another layout.
    pub fn laid_out(&self, layout: Layout) -> Self {
        Self { keeps: self.keeps, ..Self::new(&split::joined(&self.texts), Look { layout, ..self.look }) }
    }
}
