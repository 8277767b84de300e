//! The grammar of `punchline eval`.

use std::path::PathBuf;

use clap::Args;

use super::from_one_to;
use crate::dataset::{Mode, Split};
use crate::evaluate::DEFAULT_PICTURES;

#[derive(Args)]
pub struct EvalArgs {
    /// A caption table. A column named system gives several, and all are tested against the first
    #[arg(long, value_name = "FILE", required_unless_present = "systems")]
    pub predictions: Vec<PathBuf>,
    /// A caption table, or any data set
    #[arg(long, value_name = "PATH")]
    pub references: PathBuf,
    /// A model that writes its predictions now: quick[:ADAPTER], best[:ADAPTER] or run:NAME
    #[arg(long = "system", value_name = "[NAME=]SOURCE")]
    pub systems: Vec<String>,
    /// Pictures that a model captions
    #[arg(short = 'n', long, default_value_t = DEFAULT_PICTURES, value_parser = from_one_to(100_000))]
    pub count: usize,
    /// Chooses those pictures, and the models write with it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Only this split's references
    #[arg(long, value_parser = Split::read)]
    pub split: Option<Split>,
    /// Only rows of this mode, or of none
    #[arg(long, ignore_case = true)]
    pub mode: Option<Mode>,
    /// Split the texts at spaces, and change nothing else
    #[arg(long, alias = "pretokenised")]
    pub pretokenized: bool,
    /// Add the humour, benign, fluency and diversity scores
    #[arg(long)]
    pub scores: bool,
    /// The official meteor-1.5.jar, which also matches synonyms and paraphrases. It needs Java
    #[arg(long, value_name = "FILE")]
    pub meteor_jar: Option<PathBuf>,
    /// The official spice-1.0.jar. It needs Java
    #[arg(long, value_name = "FILE")]
    pub spice_jar: Option<PathBuf>,
    /// Also save the tables, as .md or .tex
    #[arg(long, value_name = "FILE", value_parser = document)]
    pub out: Option<PathBuf>,
    /// Print a line of JSON for each system
    #[arg(long)]
    pub json: bool,
}

fn document(name: &str) -> Result<PathBuf, &'static str> {
    let is_known = ["md", "tex"].iter().any(|ending| crate::files::has_ending(name.as_ref(), ending));
    is_known.then(|| name.into()).ok_or("end the name in .md or .tex")
}
