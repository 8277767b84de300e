//! `punchline score`.

mod panel;
mod summary;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use serde::Serialize;

use super::args::{ScoreArgs, Wanted};
use super::console::{Console, note, print, print_json};
use crate::caption::{Question, Score};
use crate::dataset::{self, Kind, Mode, Row};
use crate::device::Device;
use crate::engine::ModelChoice;
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::picture::Picture;
use crate::score::Outcome;
use panel::Panel;
use summary::Summary;

/// Rows of one picture that are scored together.
const BATCH: usize = 64;

type Outcomes = BTreeMap<Wanted, Outcome>;

#[derive(Serialize)]
struct Output {
    /// The row's line in its table.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    image: String,
    caption: String,
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    #[serde(flatten)]
    read: Option<Read>,
    scores: BTreeMap<Wanted, Option<f32>>,
    /// For each score that is null.
    reasons: BTreeMap<Wanted, String>,
}

/// What the writer made of the caption.
#[derive(Serialize)]
struct Read {
    device: Device,
    tokens: Vec<String>,
    logprobs: Vec<f32>,
}

pub fn run(args: &ScoreArgs, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let mut panel = Panel::new(&choice.scores, args)?;
    let (Some(path), Some(text)) = (&args.picture, &args.caption) else {
        let Some(table) = &args.table else { bail!("give a picture and --caption, or --table") };
        return score_table(table, args, &mut panel, console);
    };
    let hashtag = args.tone.hashtag.clone();
    let row = Row { path: path.clone(), text: text.clone(), hashtag, ..Row::new(path, &path.to_string_lossy(), text) };
    let picture = Arc::new(Picture::open(path)?);
    let ranked = rank(&picture, &row, args, console)?;
    let outcomes = panel.measure(&picture, vec![row.answer()], console)?.remove(0);
    let output = Output::new(&row, args, ranked, outcomes);
    if args.json { print_json(&output) } else { Ok(output.print_in_full()?) }
}

/// Diversity is among the rows that share this.
fn group<'a>(row: &'a Row, args: &ScoreArgs) -> (&'a Path, Option<&'a str>, Option<Mode>) {
    (&row.path, row.system.as_deref(), (row.kind != Kind::Plain).then(|| mode_of(row, args)))
}

fn score_table(table: &Path, args: &ScoreArgs, panel: &mut Panel, console: &mut Console) -> anyhow::Result<()> {
    let all: Vec<(usize, Result<Row, String>)> = dataset::read_table(table, &Reporter::silent())?.collect();
    if all.is_empty() {
        bail!(Error::file(table, "the table has no rows"));
    }
    let skip = |console: &mut Console, line, error: &dyn std::fmt::Display| {
        console.skip(format_args!("{}, line {line}: {error}", table.display()));
    };
    let usable =
        |(line, row): (usize, Result<Row, String>)| Some((line, row.map_err(|e| skip(console, line, &e)).ok()?));
    let rows: Vec<(usize, Row)> = all.into_iter().filter_map(usable).collect();
    let (mut groups, mut diversities, mut summary) = (HashMap::<_, Vec<_>>::new(), HashMap::new(), Summary::default());
    rows.iter().for_each(|(_, row)| groups.entry(group(row, args)).or_default().push(row.answer()));

    let mut heading =
        (!args.json && !args.summary).then(|| args.wanted().map(|name| format!("{name:>9}  ")).collect::<String>());
    for batch in rows.chunk_by(|a, b| a.1.path == b.1.path).flat_map(|run| run.chunks(BATCH)) {
        let picture = match Picture::open(&batch[0].1.path) {
            Ok(picture) => Arc::new(picture),
            Err(error) => {
                batch.iter().for_each(|(line, _)| skip(console, *line, &error));
                continue;
            }
        };
        if args.wants(Wanted::Rank) {
            // A model that cannot be loaded is no fault of this row, and would fail all others.
            console.job(|engine, reporter| engine.load(reporter))?;
        }
        let measured = panel.measure(&picture, batch.iter().map(|(_, row)| row.answer()).collect(), console)?;
        for ((line, row), mut outcomes) in batch.iter().zip(measured) {
            let Ok(ranked) = rank(&picture, row, args, console).map_err(|error| skip(console, *line, &error)) else {
                continue;
            };
            if let Some(captions) = groups.remove(&group(row, args)).filter(|_| args.wants(Wanted::Diversity)) {
                let diversity = panel.diversity(captions, console)?;
                summary.add_group(row, &diversity);
                diversities.insert(group(row, args), diversity);
            }
            outcomes.extend(diversities.get(&group(row, args)).map(|found| (Wanted::Diversity, found.clone())));
            let output = Output { line: Some(*line), ..Output::new(row, args, ranked, outcomes) };
            heading.take().into_iter().for_each(|heading| note(heading.trim_end()));
            match (args.summary, args.json) {
                (true, _) => summary.add(output),
                (false, true) => print_json(&output)?,
                (false, false) => {
                    let figures: String =
                        output.scores.values().map(|score| format!("{:>9}  ", figure(*score))).collect();
                    print(format_args!("{figures}{}  {}", output.image, output.caption))?;
                }
            }
        }
    }
    if args.summary { summary.print(args, panel, console) } else { Ok(()) }
}

fn figure(score: Option<f32>) -> String {
    score.map_or("none".to_owned(), |score| format!("{score:.3}"))
}

fn mode_of(row: &Row, args: &ScoreArgs) -> Mode {
    row.mode().unwrap_or(args.tone.mode())
}

fn rank(picture: &Arc<Picture>, row: &Row, args: &ScoreArgs, console: &mut Console) -> Result<Option<(Score, Device)>> {
    let (picture, mode, caption) = (Arc::clone(picture), mode_of(row, args), row.answer());
    let (writer, description) = (args.writer, args.description.clone());
    let ask = || {
        console.ask(move |captioner, reporter| {
            let question = Question { mode, caption: &caption, writer, description: description.as_deref() };
            captioner.score(&picture, &question, reporter)
        })
    };
    args.wants(Wanted::Rank).then(ask).transpose()
}

impl Output {
    fn new(row: &Row, args: &ScoreArgs, ranked: Option<(Score, Device)>, mut outcomes: Outcomes) -> Self {
        outcomes.extend(ranked.as_ref().map(|(score, _)| (Wanted::Rank, Ok(score.rank))));
        Self {
            line: None,
            image: row.image.clone(),
            caption: row.answer(),
            mode: mode_of(row, args),
            system: row.system.clone(),
            read: ranked.map(|(Score { tokens, logprobs, .. }, device)| Read { device, tokens, logprobs }),
            scores: outcomes.iter().map(|(name, outcome)| (*name, outcome.as_ref().ok().copied())).collect(),
            reasons: outcomes.into_iter().filter_map(|(name, outcome)| Some((name, outcome.err()?))).collect(),
        }
    }

    fn print_in_full(&self) -> std::io::Result<()> {
        if let Some(Read { tokens, logprobs, .. }) = &self.read {
            print(format_args!("{:<24} {:>9} {:>8}", "token", "log-prob", "chance"))?;
            for (token, logprob) in tokens.iter().zip(logprobs) {
                print(format_args!("{:<24} {logprob:>9.3} {:>7.2}%", format!("{token:?}"), 100.0 * logprob.exp()))?;
            }
        }
        self.scores.iter().try_for_each(|(name, score)| {
            let reason = self.reasons.get(name).map(|reason| format!(": {reason}")).unwrap_or_default();
            print(format_args!("{name} score {}{reason}", figure(*score)))
        })
    }
}
