//! The arguments of `render`, `batch` and `library`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::WritingFlags;
use crate::batch::Shard;
use crate::batch::export::Kind;
use crate::meme::{self, Colour, Crop, Face, Layout, Look};

#[derive(Args)]
#[command(next_help_heading = "Meme")]
pub struct LookFlags {
    /// Where the caption goes
    #[arg(long, default_value = "classic", ignore_case = true)]
    layout: Layout,
    /// The shape of the whole meme
    #[arg(long, default_value = "none", ignore_case = true)]
    crop: Crop,
    /// [default: bold on the picture, plain on a bar]
    #[arg(long, ignore_case = true)]
    font: Option<Face>,
    /// From 0.5 to 2 times the usual. Text that is too long still shrinks
    #[arg(long, default_value_t = 1.0, value_parser = |text: &str| within(text, meme::SIZES))]
    size: f32,
    /// A name or #rrggbb [default: white on the picture, black on a bar]
    #[arg(long, alias = "color")]
    colour: Option<Colour>,
    /// From 0 to 2 times the usual [default: 1 on the picture, 0 on a bar]
    #[arg(long, value_parser = |text: &str| within(text, meme::OUTLINES))]
    outline: Option<f32>,
    #[arg(long, alias = "outline-color", value_name = "COLOUR")]
    outline_colour: Option<Colour>,
    #[arg(long, alias = "bar-color", value_name = "COLOUR", default_value = "white")]
    bar_colour: Colour,
    /// [default: true on the picture, false on a bar]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    capitals: Option<bool>,
}

impl LookFlags {
    pub fn look(&self) -> Look {
        let mut look = Look { layout: self.layout, crop: self.crop, bar: self.bar_colour, ..Look::default() };
        let usual = look.style();
        *look.style_mut() = meme::Style {
            face: self.font.unwrap_or(usual.face),
            capitals: self.capitals.unwrap_or(usual.capitals),
            size: self.size,
            colour: self.colour.unwrap_or(usual.colour),
            outline: self.outline.unwrap_or(usual.outline),
            outline_colour: self.outline_colour.unwrap_or(usual.outline_colour),
        };
        look
    }
}

pub fn within(text: &str, range: std::ops::RangeInclusive<f32>) -> Result<f32, String> {
    let refusal = || format!("expected a number from {} to {}", range.start(), range.end());
    text.parse().ok().filter(|value| range.contains(value)).ok_or_else(refusal)
}

fn shift(text: &str) -> Result<[f32; 2], String> {
    let (right, down) = text.split_once(',').ok_or("expected RIGHT,DOWN, such as 0,0.25")?;
    Ok([within(right.trim(), -1.0..=1.0)?, within(down.trim(), -1.0..=1.0)?])
}

#[derive(Args)]
pub struct RenderArgs {
    pub picture: PathBuf,
    /// In the classic layout, a line break divides the top from the bottom; without one, the joke's own break does
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub caption: String,
    /// Its ending chooses PNG, JPEG or WebP
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub look: LookFlags,
    /// Move the top text, or a bar's, by parts of the meme's width and height
    #[arg(long, value_name = "RIGHT,DOWN", default_value = "0,0", value_parser = shift, allow_hyphen_values = true)]
    pub move_top: [f32; 2],
    /// Move the bottom text
    #[arg(long, value_name = "RIGHT,DOWN", default_value = "0,0", value_parser = shift, allow_hyphen_values = true)]
    pub move_bottom: [f32; 2],
    /// Which part a crop keeps, from 0 at the left or top to 1
    #[arg(long, default_value_t = 0.5, value_parser = super::fraction)]
    pub crop_at: f32,
}

#[derive(Args)]
pub struct BatchArgs {
    #[command(subcommand)]
    pub action: Option<BatchAction>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum BatchAction {
    /// Show the studio's batches
    List,
    /// Caption a folder. Ctrl+C pauses, and the same command goes on
    Run {
        folder: PathBuf,
        /// A folder for the batch, in place of one among the studio's
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Do only this part of N. Any number of parts may run at once
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
        #[command(flatten)]
        writing: WritingFlags,
    },
    /// Go on with a batch, by its own options
    Resume {
        #[arg(value_name = "NAME|DIR")]
        batch: PathBuf,
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
    },
    /// Write each picture's chosen caption, but for those that were dropped
    Export(ExportArgs),
    /// Delete a batch's captions and review. The pictures stay
    Remove {
        #[arg(value_name = "NAME|DIR")]
        batch: PathBuf,
    },
}

#[derive(Args)]
pub struct ExportArgs {
    #[arg(value_name = "NAME|DIR")]
    pub batch: PathBuf,
    #[arg(long = "as", value_name = "KIND", ignore_case = true)]
    pub kind: Kind,
    /// A folder, or a table's file [default: in the pictures' folder]
    #[arg(long, value_name = "PATH")]
    pub out: Option<PathBuf>,
    /// Only the pictures that were kept in the review
    #[arg(long)]
    pub only_kept: bool,
    /// Replace files that are there already
    #[arg(long, conflicts_with = "skip_existing")]
    pub overwrite: bool,
    /// Leave such files, and write the rest
    #[arg(long)]
    pub skip_existing: bool,
    #[command(flatten)]
    pub look: LookFlags,
    /// Of the memes' files
    #[arg(long, default_value = "png", ignore_case = true)]
    pub format: meme::Format,
}

#[derive(Args)]
pub struct LibraryArgs {
    #[command(subcommand)]
    pub action: LibraryAction,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum LibraryAction {
    /// List the studio's captions that have all of the words, newest first
    Search {
        words: Vec<String>,
        /// Only the favourites
        #[arg(long)]
        starred: bool,
    },
    /// Copy the library into a new folder within this one
    Backup { folder: PathBuf },
}
