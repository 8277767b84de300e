//! The grammar of `punchline dataset` and `punchline perceive`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::from_one_to;
use crate::curate::{Filter, Rules};
use crate::perceive::FULL_SIDE;
use crate::profile::{Among, DEFAULT_SAMPLE, MAX_SAMPLE};

#[derive(Args)]
pub struct DatasetArgs {
    #[command(subcommand)]
    pub action: DatasetAction,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum DatasetAction {
    /// Count the pictures and captions, and list the rows that cannot be used
    Stats(StatsArgs),
    /// Show what the papers' filters would remove, and write what is left as a new set
    Curate(CurateArgs),
}

#[derive(Args)]
pub struct StatsArgs {
    /// A table, or a folder
    pub path: PathBuf,
    /// Also measure emotions, grammar patterns and likeness. JSON gets the t-SNE too
    #[arg(long)]
    pub language: bool,
    /// Captions that are drawn for that
    #[arg(short = 'n', long, default_value_t = DEFAULT_SAMPLE, value_parser = from_one_to(MAX_SAMPLE), requires = "language")]
    pub count: usize,
    /// The captions that they are drawn from
    #[arg(long, default_value = "all", ignore_case = true, requires = "language")]
    pub among: Among,
    /// Decides the draw and the t-SNE
    #[arg(long, default_value_t = 0, requires = "language")]
    pub seed: u64,
}

#[derive(Args)]
pub struct CurateArgs {
    /// A table, or a folder. It is never changed
    pub path: PathBuf,
    /// A new folder for the curated set. Without it, nothing is written
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Only these [default: all up to tiny]
    #[arg(long, value_name = "FILTERS", value_delimiter = ',', ignore_case = true)]
    only: Vec<Filter>,
    /// These as well
    #[arg(long, value_name = "FILTERS", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    with: Vec<Filter>,
    /// But not these
    #[arg(long, value_name = "FILTERS", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    without: Vec<Filter>,
    /// A caption with more is long
    #[arg(long, value_name = "N", default_value_t = Rules::default().most_words)]
    max_words: usize,
    /// A picture with a shorter side is tiny
    #[arg(long, value_name = "PIXELS", default_value_t = Rules::default().least_side)]
    min_side: u32,
    /// A picture with more is crowded
    #[arg(long, value_name = "N", default_value_t = Rules::default().most_objects)]
    max_objects: usize,
    /// A classifier of unsafe pictures, in ONNX. It turns that filter on
    #[arg(long, value_name = "DIR")]
    classifier: Option<PathBuf>,
}

impl CurateArgs {
    pub fn rules(&self) -> Rules {
        let mut filters =
            if self.only.is_empty() { Rules::default().filters } else { self.only.iter().copied().collect() };
        filters.extend(self.with.iter().copied().chain(self.classifier.is_some().then_some(Filter::Unsafe)));
        filters.retain(|filter| !self.without.contains(filter));
        let classifier = self.classifier.clone();
        Rules {
            filters,
            most_words: self.max_words,
            least_side: self.min_side,
            most_objects: self.max_objects,
            classifier,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Layer {
    Words,
    Objects,
}

#[derive(Args)]
pub struct PerceiveArgs {
    /// The pixels on the short side at which the networks look; fewer are quicker, and miss small things
    #[arg(long, default_value_t = FULL_SIDE, value_parser = clap::value_parser!(u32).range(64..=i64::from(FULL_SIDE)))]
    pub side: u32,
    /// Pictures, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Look for just these
    #[arg(long, ignore_case = true)]
    only: Option<Layer>,
    /// Give all 100 of DETR's guesses, each with its features
    #[arg(long, requires = "json")]
    pub features: bool,
    /// Print a line of JSON for each picture
    #[arg(long)]
    pub json: bool,
}

impl PerceiveArgs {
    /// Whether words are wanted, and objects.
    pub fn layers(&self) -> [bool; 2] {
        [Layer::Words, Layer::Objects].map(|layer| self.only.is_none_or(|only| only == layer))
    }
}
