//! The command line's grammar. `docs/commands.md` is its manual.

mod data;
mod eval;
mod explaining;
mod making;
mod model;
mod study;

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::batch::Shard;
use crate::caption::{
    DEFAULT_BOOK_LINES, DEFAULT_CANDIDATES, DEFAULT_COUNT, DEFAULT_CREATIVITY, Length, MAX_CANDIDATES, MAX_COUNT,
    Writer,
};
use crate::dataset::{self, Mode};
use crate::engine::catalogue::Size;
use crate::hub::ModelName;
use crate::score::{Measure, Network};
pub use data::{CurateArgs, DatasetAction, DatasetArgs, PerceiveArgs, StatsArgs};
pub use eval::EvalArgs;
pub use explaining::{ExplainArgs, FaithfulnessArgs, WordsArgs};
pub use making::{BatchAction, BatchArgs, ExportArgs, LibraryAction, LibraryArgs, RenderArgs};
pub use model::ModelFlags;
pub use study::{NewStudyArgs, RatingsArgs, StudyAction, StudyArgs};

/// Writes funny and sarcastic captions for pictures, and shows what the model looked at.
///
/// Without a command, opens the studio.
#[derive(Parser)]
#[command(name = "punchline", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Pictures, folders or a rater's pack to open in the studio
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub model: ModelFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write captions for pictures, best first
    Caption(CaptionArgs),
    /// Set a caption on a picture
    Render(RenderArgs),
    /// Caption a folder as a job that can be paused, shared out and exported
    Batch(BatchArgs),
    /// Search or back up the studio's captions
    Library(LibraryArgs),
    /// Print every candidate from each source as a caption table, to be rated
    Candidates(CandidatesArgs),
    /// Give a caption's humour, benign, fluency and rank scores, and how likely each token is
    Score(ScoreArgs),
    /// Show which parts of the picture and which words the model relied on
    Explain(ExplainArgs),
    /// Measure whether heatmaps point at what matters to the model
    Faithfulness(FaithfulnessArgs),
    /// Give the mean saliency of each word and class of word in a data set
    Words(WordsArgs),
    /// Train an adapter, a ranker, a score or one of the papers' systems from a recipe
    Train(TrainArgs),
    /// List, pause, resume and cancel training runs
    Jobs(JobsArgs),
    /// Set up a blind rating study, send it to raters, and report on it
    Study(StudyArgs),
    /// Compare predictions with references by BLEU, ROUGE, METEOR and CIDEr-D
    Eval(EvalArgs),
    /// Measure or curate a data set
    Dataset(DatasetArgs),
    /// Find the words and objects in pictures
    Perceive(PerceiveArgs),
    /// Time one picture and 16 captions of 20 tokens
    Bench(BenchArgs),
    /// List, download and remove models
    Models(ModelsArgs),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Tone {
    /// The kind of caption [default: humour, or sarcasm with --hashtag]
    #[arg(long, ignore_case = true)]
    pub mode: Option<Mode>,
    /// The hashtag that a sarcastic caption starts with
    #[arg(long, value_name = "TAG", value_parser = hashtag)]
    pub hashtag: Option<String>,
}

impl Tone {
    pub fn mode(&self) -> Mode {
        self.mode.unwrap_or(if self.hashtag.is_some() { Mode::Sarcasm } else { Mode::Humour })
    }
}

#[derive(Args)]
pub struct CaptionArgs {
    /// Pictures, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub writing: WritingFlags,
    /// Take only every Nth picture, as one of N jobs
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Print a line of JSON for each picture
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct WritingFlags {
    #[command(flatten)]
    pub tone: Tone,
    /// What the captions should be about
    #[arg(long, value_name = "TEXT")]
    pub topic: Option<String>,
    /// Words or phrases, between commas, that no caption may have
    #[arg(long, value_name = "WORDS")]
    pub avoid: Vec<String>,
    #[arg(long, default_value = "any", ignore_case = true)]
    pub length: Length,
    /// Write more like this caption
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub like: Option<String>,
    /// Words that every caption starts with
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub start_with: Option<String>,
    /// Captions for each picture
    #[arg(short = 'n', long, default_value_t = DEFAULT_COUNT, value_parser = from_one_to(MAX_COUNT))]
    pub count: usize,
    /// Candidates to choose them from
    #[arg(long, default_value_t = DEFAULT_CANDIDATES, value_parser = from_one_to(MAX_CANDIDATES))]
    pub candidates: usize,
    /// From 0, safe, to 1, wild
    #[arg(long, default_value_t = DEFAULT_CREATIVITY, value_parser = fraction)]
    pub creativity: f32,
    /// The same seed gives the same captions [default: a random one]
    #[arg(long)]
    pub seed: Option<u64>,
    /// The model that writes [default: the server if one is named; else best once it is downloaded, unless --model or --adapter is given]
    #[arg(long, ignore_case = true)]
    pub writer: Option<Writer>,
    /// What the picture shows, in place of the model's own description
    #[arg(long, value_name = "TEXT", value_parser = description)]
    pub description: Option<String>,
    /// Offer only generated captions, and none from the joke book
    #[arg(long)]
    pub no_book: bool,
    /// Do not hold back captions that may be offensive
    #[arg(long)]
    pub allow_offensive: bool,
}

#[derive(Args)]
pub struct CandidatesArgs {
    /// Pictures, or folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Candidates from the quick writer, in each mode
    #[arg(long, default_value_t = DEFAULT_CANDIDATES, value_parser = up_to(MAX_CANDIDATES))]
    pub quick: usize,
    /// From the larger writer
    #[arg(long, default_value_t = 0, value_parser = up_to(MAX_CANDIDATES))]
    pub best: usize,
    /// From the built-in joke book
    #[arg(long, default_value_t = DEFAULT_BOOK_LINES, value_parser = up_to(MAX_CANDIDATES))]
    pub book: usize,
    /// From 0, safe, to 1, wild
    #[arg(long, default_value_t = DEFAULT_CREATIVITY, value_parser = fraction)]
    pub creativity: f32,
    /// The same seed gives the same candidates
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct ScoreArgs {
    #[arg(required_unless_present = "table", requires = "caption")]
    pub picture: Option<PathBuf>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub caption: Option<String>,
    /// Score every row of a caption table
    #[arg(long, value_name = "FILE.jsonl", conflicts_with_all = ["picture", "caption", "hashtag", "description"])]
    pub table: Option<PathBuf>,
    /// Print each system's means in place of the table's rows
    #[arg(long, conflicts_with = "picture")]
    pub summary: bool,
    /// Give only these scores. Without rank, no writer is loaded, which is much quicker
    #[arg(long, value_name = "SCORES", value_delimiter = ',', ignore_case = true)]
    only: Vec<Wanted>,
    /// Whose tokens and log-probabilities to show
    #[arg(long, default_value = "quick", ignore_case = true)]
    pub writer: Writer,
    /// What the picture shows, in place of the model's own description
    #[arg(long, value_name = "TEXT", value_parser = description)]
    pub description: Option<String>,
    #[command(flatten)]
    pub tone: Tone,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    Rank,
    #[value(alias = "humor")]
    Humour,
    Benign,
    Fluency,
    Diversity,
}

impl From<Measure> for Wanted {
    fn from(measure: Measure) -> Self {
        match measure {
            Measure::Humour => Self::Humour,
            Measure::Benign => Self::Benign,
            Measure::Fluency => Self::Fluency,
        }
    }
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| out.pad(value.get_name()))
    }
}

impl ScoreArgs {
    pub fn wants(&self, score: Wanted) -> bool {
        self.only.is_empty() || self.only.contains(&score)
    }

    pub fn wanted(&self) -> impl Iterator<Item = Wanted> {
        Wanted::value_variants().iter().copied().filter(|score| self.wants(*score))
    }
}

#[derive(Args)]
pub struct TrainArgs {
    #[arg(value_name = "RECIPE.toml")]
    pub recipe: PathBuf,
    /// Go on with this recipe's last run from its checkpoint
    #[arg(long, conflicts_with = "sweep")]
    pub resume: bool,
    /// The data set, in place of the recipe's
    #[arg(long, value_name = "PATH")]
    pub data: Option<PathBuf>,
    /// The run's name [default: the recipe's]
    #[arg(long)]
    pub name: Option<String>,
    /// A folder for the run, in place of one among the studio's
    #[arg(long, value_name = "DIR", conflicts_with_all = ["name", "queue", "sweep"])]
    pub out: Option<PathBuf>,
    /// Add the run to the queue and return at once
    #[arg(long)]
    pub queue: bool,
    /// Queue a run for each of the paper's losses, or for each of MTMSG's ablations
    #[arg(long)]
    pub sweep: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct JobsArgs {
    #[command(subcommand)]
    pub action: Option<JobsAction>,
    /// Print a line of JSON for each run
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum JobsAction {
    /// Show every run, oldest first
    List,
    /// Stop runs so that they can go on later
    Pause {
        #[arg(value_name = "NAME", required_unless_present = "all")]
        names: Vec<String>,
        /// Every run that is queued or running
        #[arg(long, conflicts_with = "names")]
        all: bool,
    },
    /// Put runs back in the queue
    Resume {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Stop runs for good, keeping their logs and adapters
    Cancel {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Delete runs with their adapters
    Remove {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Work through the queue here, unless that is being done already
    Work,
    #[command(hide = true)]
    WorkOn { folder: PathBuf },
}

#[derive(Args)]
pub struct BenchArgs {
    pub picture: PathBuf,
    /// The model that writes
    #[arg(long, default_value = "quick", ignore_case = true)]
    pub writer: Writer,
    /// Timed runs, after one to warm up
    #[arg(long, default_value_t = 3, value_parser = from_one_to(1000))]
    pub runs: usize,
    /// Time the explanation of every token of a 15-token caption instead
    #[arg(long, conflicts_with_all = ["writer", "random_weights", "peak"])]
    pub explain: bool,
    /// Use random weights in the default model's shape, so that nothing is downloaded
    #[arg(long)]
    pub random_weights: bool,
    /// Also measure the CPU's peak arithmetic and memory bandwidth
    #[arg(long)]
    pub peak: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ModelsArgs {
    #[command(subcommand)]
    pub action: Option<ModelsAction>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum ModelsAction {
    /// Show the models that Punchline can use, with their sizes
    List,
    /// Download a model, or check and repair the copy that is here
    Pull {
        /// A name on Hugging Face, `quick` or `best` for that writer's, or a word that `models list` gives in brackets [default: quick]
        #[arg(value_parser = model_names)]
        name: Option<Names>,
    },
    /// Delete a downloaded model
    Remove {
        #[arg(value_parser = model_names)]
        name: Names,
    },
}

fn from_one_to(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(0..=most as u64)
}

fn description(text: &str) -> Result<String, &'static str> {
    (!text.trim().is_empty()).then(|| text.to_owned()).ok_or("the description is empty")
}

fn fraction(text: &str) -> Result<f32, String> {
    making::within(text, 0.0..=1.0)
}

fn hashtag(text: &str) -> Result<String, &'static str> {
    dataset::clean_hashtag(text).ok_or("the hashtag is empty")
}

#[derive(Clone)]
pub struct Names(pub Vec<ModelName>);

fn model_names(text: &str) -> Result<Names, String> {
    Ok(Names(match Network::GROUPS.iter().find(|(word, _)| text.eq_ignore_ascii_case(word)) {
        Some((_, networks)) => networks.iter().map(|network| network.name()).collect(),
        None => vec![model_name(text)?],
    }))
}

pub fn model_name(text: &str) -> Result<ModelName, String> {
    let writer = Writer::from_str(text, true).ok().filter(|writer| Writer::LOCAL.contains(writer));
    let name = writer.map(Writer::default_model).or(Size::named(text).map(|size| size.name)).unwrap_or(text);
    ModelName::parse(name).ok_or_else(|| format!("expected a name like {}", Writer::Quick.default_model()))
}
