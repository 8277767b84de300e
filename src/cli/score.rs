//! `punchline score`.

use std::path::Path;

use anyhow::bail;
use serde::Serialize;

use super::args::ScoreArgs;
use super::console::{Console, print, print_json};
use crate::caption::{Question, Score};
use crate::dataset::{self, Mode, Row};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::picture::Picture;

#[derive(Serialize)]
struct Output {
    /// The row's line in its table.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    image: String,
    caption: String,
    mode: Mode,
    device: Device,
    tokens: Vec<String>,
    logprobs: Vec<f32>,
    scores: Scores,
}

#[derive(Serialize)]
struct Scores {
    rank: f32,
}

pub fn run(args: &ScoreArgs, console: &mut Console) -> anyhow::Result<()> {
    match (&args.table, &args.picture, &args.caption) {
        (Some(table), ..) => score_table(table, args, console),
        (None, Some(path), Some(text)) => {
            let row = Row {
                path: path.clone(),
                text: text.clone(),
                hashtag: args.tone.hashtag.clone(),
                ..Row::new(path, &path.to_string_lossy(), text)
            };
            let output = score(Picture::open(path)?, row, args, console)?;
            if args.json {
                return print_json(&output);
            }
            print(format_args!("{:<24} {:>9} {:>8}", "token", "log-prob", "chance"))?;
            for (token, logprob) in output.tokens.iter().zip(&output.logprobs) {
                print(format_args!("{:<24} {logprob:>9.3} {:>7.2}%", format!("{token:?}"), 100.0 * logprob.exp()))?;
            }
            Ok(print(format_args!("rank score {:.3}", output.scores.rank))?)
        }
        _ => bail!("give a picture and --caption, or --table"),
    }
}

fn score_table(table: &Path, args: &ScoreArgs, console: &mut Console) -> anyhow::Result<()> {
    let unwatched = Reporter::silent();
    let mut rows = dataset::read_table(table, &unwatched)?.peekable();
    if rows.peek().is_none() {
        bail!(Error::file(table, "the table has no rows"));
    }
    for (line, row) in rows {
        let scored = match row.map_err(Error::Input).and_then(|row| Ok((Picture::open(&row.path)?, row))) {
            Ok((picture, row)) => {
                // A model that cannot be loaded is no fault of this row, and would fail all others.
                console.job(|engine, reporter| engine.load(reporter))?;
                score(picture, row, args, console)
            }
            Err(error) => Err(error),
        };
        match scored {
            Ok(output) if args.json => print_json(&Output { line: Some(line), ..output })?,
            Ok(output) => print(format_args!("{:>7.3}  {}  {}", output.scores.rank, output.image, output.caption))?,
            Err(error) => console.skip(format_args!("{}, line {line}: {error}", table.display())),
        }
    }
    Ok(())
}

fn score(picture: Picture, row: Row, args: &ScoreArgs, console: &mut Console) -> Result<Output> {
    let (mode, caption) = (row.mode().unwrap_or(args.tone.mode()), row.answer());
    let (text, writer, description) = (caption.clone(), args.writer, args.description.clone());
    let (Score { tokens, logprobs, rank }, device) = console.ask(move |captioner, reporter| {
        captioner.score(
            &picture,
            &Question { mode, caption: &text, writer, description: description.as_deref() },
            reporter,
        )
    })?;
    Ok(Output { line: None, image: row.image, caption, mode, device, tokens, logprobs, scores: Scores { rank } })
}
