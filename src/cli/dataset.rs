//! `punchline dataset`.

use std::sync::Arc;

use serde::Serialize;

use super::args::{CurateArgs, DatasetAction, DatasetArgs, StatsArgs};
use super::console::{Console, note, print, print_json};
use super::signals::Signals;
use crate::curate::{self, Review};
use crate::dataset::{DataSet, Purpose, Stats};
use crate::files::{self, count};
use crate::profile::{self, Profile, Sampling};

const SKIPS_SHOWN: usize = 20;

#[derive(Serialize)]
struct Measured {
    #[serde(flatten)]
    stats: Stats,
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<Profile>,
}

pub fn run(args: DatasetArgs, console: &mut Console) -> anyhow::Result<()> {
    match args.action {
        DatasetAction::Stats(own) => measure(own, args.json, console),
        DatasetAction::Curate(own) => curate(own, args.json, console),
    }
}

fn curate(args: CurateArgs, json: bool, console: &mut Console) -> anyhow::Result<()> {
    // Or Ctrl+C would leave a half-written set behind.
    let (rules, out, signals) = (args.rules(), args.out.clone(), Signals::catch()?);
    let summary = console.score(move |scorer, reporter| {
        let reporter = &signals.watch(reporter);
        let set = DataSet::open(&args.path, Purpose::Writing, reporter)?;
        args.out.iter().try_for_each(|out| curate::check_place(&set, out))?;
        let review = Review::of(Arc::new(set), rules, scorer, reporter)?;
        args.out.iter().try_for_each(|out| review.write(out, reporter)).map(|()| review.summary)
    })?;
    if json {
        print_json(&summary)?;
    } else {
        print(format_args!("{}{}.", summary.table().to_plain(), summary.headline()))?;
        summary.notes.iter().try_for_each(|text| print(format_args!("note: {text}")))?;
    }
    note(out.map_or("Nothing was written. `--out DIR` writes the new set.".to_owned(), |out| {
        format!("Wrote {}", out.display())
    }));
    Ok(())
}

fn measure(args: StatsArgs, json: bool, console: &mut Console) -> anyhow::Result<()> {
    let (name, sampling) =
        (files::name(&args.path), Sampling { captions: args.count, among: args.among, seed: args.seed });
    let measured = console.score(move |scorer, reporter| {
        let set = DataSet::open(&args.path, Purpose::Writing, reporter)?;
        let language = args.language.then(|| Profile::of(&set, sampling, scorer, reporter)).transpose()?;
        Ok(Measured { stats: Stats::of(&set), language })
    })?;
    if json {
        return print_json(&measured);
    }
    print_stats(&measured.stats)?;
    let tables = profile::language(&[(name, &measured.stats, measured.language.as_ref())]);
    Ok(tables.iter().try_for_each(|table| print(format_args!("\n{}", table.to_plain().trim_end())))?)
}

fn print_stats(stats: &Stats) -> anyhow::Result<()> {
    print(format_args!("{}: {}", stats.format.label(), stats.usable))?;
    for (split, counts) in &stats.splits {
        print(format_args!("  split {split}: {counts}"))?;
    }
    for (mode, captions) in &stats.modes {
        print(format_args!("  mode {mode}: {}", count(*captions, "caption")))?;
    }
    print(format_args!("  {:.1} words a caption", stats.mean_words))?;
    if let Some(scores) = &stats.scores {
        print(format_args!("  scores from {} to {}, with a mean of {:.2}", scores.least, scores.most, scores.mean))?;
    }
    if stats.skipped.rows > 0 {
        print(stats.skipped.summary())?;
        stats.skipped.listed.iter().take(SKIPS_SHOWN).try_for_each(|skip| print(format_args!("  {skip}")))?;
        if stats.skipped.rows > SKIPS_SHOWN {
            print(format_args!("  `--json` lists the first {}", stats.skipped.listed.len()))?;
        }
    }
    Ok(stats.notes.iter().try_for_each(|note| print(format_args!("note: {note}")))?)
}
