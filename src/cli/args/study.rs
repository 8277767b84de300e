//! The grammar of `punchline study`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};

use super::from_one_to;
use crate::dataset::{Mode, Scale, Split};
use crate::study::Staffing;
use crate::study::export::Format;
use crate::study::protocol::Preset;
use crate::study::setup::MAX_PICTURES;

#[derive(Args)]
pub struct StudyArgs {
    #[command(subcommand)]
    pub action: StudyAction,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum StudyAction {
    /// Set up a study, write its captions and freeze them
    New(Box<NewStudyArgs>),
    /// Write the captions that an interrupted `new` left unwritten
    Resume { study: PathBuf },
    /// Show the studies and the opened packs
    List,
    /// Make one rater's file, with the pictures and without the systems' names
    Pack {
        /// Its name or its folder
        study: PathBuf,
        /// The same name always gets the same items
        #[arg(long, value_name = "NAME")]
        rater: String,
        /// A name that ends in .html makes a web page [default: the rater's name]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Make a web page, for a rater who will install nothing
        #[arg(long, conflicts_with = "out")]
        html: bool,
    },
    /// Add raters' results, in any order and any number of times
    Merge {
        study: PathBuf,
        /// Results files, or folders of them
        #[arg(value_name = "RESULTS", required = true)]
        results: Vec<PathBuf>,
    },
    /// Stop counting a rater, so that the next new one takes their pictures
    LeaveOut {
        study: PathBuf,
        rater: String,
        /// Count them again
        #[arg(long)]
        undo: bool,
    },
    /// Give the captions their automatic scores, for the report to compare with the people
    Score { study: PathBuf },
    /// Print the means, tests, agreement and raters
    Report(RatingsArgs),
    /// Save the ratings, the report, or training data
    Export {
        #[command(flatten)]
        ratings: RatingsArgs,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// [default: by the file's ending: .csv, .jsonl, .md, .tex or .svg]
        #[arg(long, ignore_case = true)]
        format: Option<Format>,
        /// The one that scores the training data [default: the mean of all]
        #[arg(long, value_name = "NAME")]
        criterion: Option<String>,
    },
}

#[derive(Args)]
pub struct RatingsArgs {
    /// A study, or a table with the columns item, system, rater, criterion and rating
    #[arg(value_name = "STUDY|RATINGS.csv")]
    pub source: PathBuf,
    /// A rater whose ratings are not to count, this time
    #[arg(long, value_name = "NAME")]
    pub leave_out: Vec<String>,
    /// Call the raters Rater 1, Rater 2 and so on
    #[arg(long)]
    pub hide_names: bool,
    /// A table's lowest and highest ratings [default: its scale column, or 1-5]
    #[arg(long, value_name = "LOW-HIGH", value_parser = Scale::read, allow_hyphen_values = true)]
    pub scale: Option<Scale>,
}

#[derive(Args)]
pub struct NewStudyArgs {
    /// A name among the studio's studies, or the path of a new folder
    pub study: PathBuf,
    /// A data set, or a folder of pictures
    #[arg(long, value_name = "PATH")]
    pub pictures: PathBuf,
    /// Only this split's pictures
    #[arg(long, value_parser = Split::read)]
    pub split: Option<Split>,
    /// Pictures to draw at random
    #[arg(short = 'n', long, default_value_t = 200, value_parser = from_one_to(MAX_PICTURES))]
    pub count: usize,
    /// A system to compare: own, table:FILE, quick[:ADAPTER], best[:ADAPTER], server, clipcap, blip, mtmsg or run:NAME. `+book` after quick, best
    /// or run adds the joke book
    #[arg(long = "system", value_name = "[NAME=]SOURCE", required = true)]
    pub systems: Vec<String>,
    /// The kind of caption
    #[arg(long, default_value = "humour", ignore_case = true)]
    pub mode: Mode,
    /// What raters are asked [default: paper for sarcasm, and funniness for humour]
    #[arg(long, ignore_case = true)]
    pub protocol: Option<Preset>,
    /// One of your own, in place of the protocol's
    #[arg(long = "criterion", value_name = "NAME[=QUESTION]")]
    pub criteria: Vec<String>,
    /// The top of the scale, which starts at 1 [default: 5]
    #[arg(long, value_parser = value_parser!(u8).range(2..=9))]
    pub points: Option<u8>,
    /// In place of the protocol's
    #[arg(long, value_name = "TEXT")]
    pub instructions: Option<String>,
    /// How many raters there will be
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..=i64::from(Staffing::MOST)))]
    pub raters: u32,
    /// How many of them see each picture [default: all]
    #[arg(long, value_name = "RATERS")]
    pub per_item: Option<u32>,
    /// Attention checks for each rater
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u32).range(..=i64::from(Staffing::MOST)))]
    pub checks: u32,
    /// Items that each rater gets a second time
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u32).range(..=i64::from(Staffing::MOST)))]
    pub repeats: u32,
    /// Chooses the pictures, and the models write with it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}
