//! `punchline dataset`.

use super::args::{DatasetAction, DatasetArgs};
use super::console::{Console, print, print_json};
use crate::dataset::{DataSet, Purpose, Stats};
use crate::files::count;

const SKIPS_SHOWN: usize = 20;

pub fn run(args: DatasetArgs, console: &mut Console) -> anyhow::Result<()> {
    let DatasetAction::Stats { path } = args.action;
    let stats = console.job(move |_, reporter| Ok(Stats::of(&DataSet::open(&path, Purpose::Writing, reporter)?)))?;
    if args.json {
        return print_json(&stats);
    }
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
