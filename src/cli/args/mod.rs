//! The command line's grammar. `docs/commands.md` is its manual.

mod data;
mod eval;
mod explaining;
mod study;

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::caption::{
    DEFAULT_BOOK_LINES, DEFAULT_CANDIDATES, DEFAULT_COUNT, DEFAULT_CREATIVITY, MAX_CANDIDATES, MAX_COUNT, Writer,
};
use crate::dataset::{self, Mode};
use crate::device::{Device, Precision};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::hub::ModelName;
use crate::score::{Measure, Network, ScoreChoice};
pub use data::{CurateArgs, DatasetAction, DatasetArgs, PerceiveArgs, StatsArgs};
pub use eval::EvalArgs;
pub use explaining::{ExplainArgs, FaithfulnessArgs, WordsArgs};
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
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// Where to run; a device that fails falls back to the CPU [default: auto]
    #[arg(long, global = true, ignore_case = true)]
    device: Option<Device>,
    /// Run on the GPU whose name contains this; implies `--device wgpu`
    #[arg(long, global = true, value_name = "NAME")]
    gpu: Option<String>,
    /// The arithmetic to use [default: fast]
    #[arg(long, global = true, ignore_case = true)]
    precision: Option<Precision>,
    /// A SmolVLM on Hugging Face or in a folder, or one of the papers' systems: clipcap, blip or mtmsg
    #[arg(long, global = true, value_name = "NAME|DIR")]
    model: Option<String>,
    /// A LoRA adapter in PEFT's format, or a run of one of those systems, in place of the built-in weights
    #[arg(long, global = true, value_name = "DIR|none")]
    adapter: Option<PathBuf>,
    /// The larger writer's model: a Llama on Hugging Face, or a folder that holds one
    #[arg(long, global = true, value_name = "NAME|DIR")]
    writer_model: Option<String>,
    /// The larger writer's adapter
    #[arg(long, global = true, value_name = "DIR|none")]
    writer_adapter: Option<PathBuf>,
    /// A trained ranker, in place of the built-in one; `none` ranks by likelihood
    #[arg(long, global = true, value_name = "DIR|none")]
    ranker: Option<PathBuf>,
    /// A trained humour judge; `none` turns the humour score off
    #[arg(long, global = true, value_name = "DIR|none")]
    judge: Option<PathBuf>,
    /// A trained benign head; `none` leaves the filter only its word list
    #[arg(long, global = true, value_name = "DIR|none")]
    benign: Option<PathBuf>,
    /// A trained fluency head; `none` turns the fluency score off
    #[arg(long, global = true, value_name = "DIR|none")]
    fluency: Option<PathBuf>,
    /// A trained emotion head
    #[arg(long, global = true, value_name = "DIR")]
    emotion: Option<PathBuf>,
    /// In place of the hub, a folder with the networks of the scores and of perception, such as gpt2
    #[arg(long, global = true, value_name = "DIR")]
    score_models: Option<PathBuf>,
}

impl ModelFlags {
    /// `base`, changed by whichever flags were given.
    pub fn over(&self, base: ModelChoice) -> ModelChoice {
        let weights = |flag: &Option<PathBuf>, base| flag.as_deref().map_or(base, AdapterChoice::named);
        let mut choice = ModelChoice {
            larger_model: self.writer_model.clone().or(base.larger_model),
            larger_adapter: weights(&self.writer_adapter, base.larger_adapter),
            ranker: weights(&self.ranker, base.ranker),
            scores: ScoreChoice {
                models: self.score_models.clone().or(base.scores.models),
                judge: weights(&self.judge, base.scores.judge),
                benign: weights(&self.benign, base.scores.benign),
                fluency: weights(&self.fluency, base.scores.fluency),
                emotion: weights(&self.emotion, base.scores.emotion),
            },
            device: self.device.or(self.gpu.as_ref().map(|_| Device::Wgpu)).unwrap_or(base.device),
            gpu: self.gpu.clone().or(base.gpu),
            precision: self.precision.unwrap_or(base.precision),
            ..base
        };
        self.model.iter().for_each(|model| choice.take_model(model));
        self.adapter.iter().for_each(|adapter| choice.take_weights(AdapterChoice::named(adapter)));
        choice
    }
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
    pub tone: Tone,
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
    /// The model that writes [default: best once it is downloaded, unless --model or --adapter is given]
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
    /// Print a line of JSON for each picture
    #[arg(long)]
    pub json: bool,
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
        /// A name on Hugging Face, `quick` or `best` for that writer's, or `scores`, `ocr`, `objects`, `siglip`, `clip` or `blip` [default: quick]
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

fn fraction(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("expected a number from 0 to 1")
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
    let name = Writer::from_str(text, true).map_or(text, |writer| writer.default_model());
    ModelName::parse(name).ok_or_else(|| format!("expected a name like {}", Writer::Quick.default_model()))
}
