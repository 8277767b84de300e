//! `punchline batch`.

use std::path::Path;

use anyhow::{bail, ensure};
use serde_json::json;

use super::args::{BatchAction, BatchArgs, ExportArgs};
use super::caption::{load_first, stars};
use super::console::{Console, note, print, print_json};
use super::signals::Signals;
use crate::batch::export::{Existing, Export};
use crate::batch::{self, Batch, Plan, Run, Shard, Tally};
use crate::engine::ModelChoice;
use crate::error::{Error, Result};
use crate::files;
use crate::hub::Hub;
use crate::jobs::Event;

pub fn run(args: BatchArgs, hub: &Hub, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let shelf = batch::shelf(&files::data_folder());
    // A batch usually has the name of its pictures' folder, which may be right here too.
    let find = |given: &Path| {
        let shelved = shelf.join(given);
        Batch::open(if batch::is_in(&shelved) && !batch::is_in(given) { &shelved } else { given })
    };
    let (batch, shard) = match args.action.unwrap_or(BatchAction::List) {
        BatchAction::List => {
            let all: Vec<_> = batch::list(&shelf)
                .iter()
                .filter_map(|folder| Batch::open(folder).map_err(|error| console.skip(error)).ok())
                .collect();
            return all.iter().try_for_each(|batch| tell(batch, args.json));
        }
        BatchAction::Export(wanted) => return export(find(&wanted.batch)?, wanted, args.json, console),
        BatchAction::Remove { batch } => return Ok(find(&batch)?.remove()?),
        BatchAction::Resume { batch, shard } => (find(&batch)?, shard),
        BatchAction::Run { folder, out, shard, writing } => {
            let mut plan = Plan::new(&folder, choice, writing.request(hub, choice))?;
            let batch = Batch::join(&out.unwrap_or_else(|| shelf.join(files::name(&plan.pictures))), &plan)?;
            // What was left to chance, or to what is downloaded, was settled when the batch began.
            plan.request.seed = writing.seed.unwrap_or(batch.plan.request.seed);
            plan.request.writer = writing.writer.unwrap_or(batch.plan.request.writer);
            ensure!(
                plan == batch.plan,
                "{}: this batch was begun with other pictures or options. Go on with `punchline batch resume`, or give a new batch its own `--out`",
                batch.folder.display()
            );
            (batch, shard)
        }
    };
    work(&batch, shard.unwrap_or(Shard::WHOLE), hub, choice, console)?;
    tell(&batch, args.json)
}

fn work(batch: &Batch, shard: Shard, hub: &Hub, here: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let choice = batch.plan.choice(here).map_err(|error| Error::file(&batch.folder, error))?;
    let request = &batch.plan.request;
    let mut run = Run::claim(batch, shard, stars(request))?;
    if run.left() == 0 {
        return Ok(());
    }
    load_first(request, hub, &choice, console)?;
    let (signals, total) = (Signals::catch()?, run.left());
    let failures = console.job(move |engine, reporter| {
        let (reporter, mut failures) = (signals.watch(reporter), 0);
        let quiet = reporter.hushed_but_for_downloads();
        loop {
            let done = total - run.left();
            reporter.step(&format!("Captioning, {} to go", run.left()), done, total)?;
            match run.advance(engine, &quiet)? {
                None => return Ok(failures),
                Some(outcome) => {
                    failures += usize::from(outcome.error.is_some());
                    let line =
                        outcome.error.unwrap_or_else(|| format!("{}: {}", outcome.image, outcome.captions[0].answer()));
                    reporter.send(Event::Milestone(format!("[{}/{total}] {line}", done + 1)));
                }
            }
        }
    });
    match failures {
        Err(Error::Cancelled) => bail!("the batch is paused. The same command goes on with it"),
        Ok(failures @ 1..) => {
            console.skip(format_args!("{} could not be captioned", files::count(failures, "picture")))
        }
        other => drop(other?),
    }
    Ok(())
}

fn tell(batch: &Batch, as_json: bool) -> anyhow::Result<()> {
    let tally = Tally::of(&batch.items()?);
    if !as_json {
        return Ok(print(format_args!("{}: {tally}", batch.name()))?);
    }
    let mut line = json!(tally);
    (line["name"], line["path"]) = (batch.name().into(), batch.folder.to_string_lossy().into());
    print_json(&line)
}

fn export(batch: Batch, args: ExportArgs, as_json: bool, console: &mut Console) -> anyhow::Result<()> {
    let existing = match (args.overwrite, args.skip_existing) {
        (true, _) => Existing::Replace,
        (_, true) => Existing::Skip,
        _ => Existing::Ask,
    };
    let out = args.out.unwrap_or_else(|| args.kind.usual_place(&batch));
    let export = Export {
        kind: args.kind,
        out: out.clone(),
        only_kept: args.only_kept,
        existing,
        look: args.look.look(),
        format: args.format,
    };
    let report = console.job(move |_, reporter| -> Result<_> { export.run(&batch, reporter) })?;
    if let Some(first) = report.in_the_way.first() {
        let count = files::count(report.in_the_way.len(), "file");
        bail!(
            "nothing was written, since {count} would be replaced, such as {}. Add `--overwrite` or `--skip-existing`",
            first.display()
        );
    }
    report.warnings.iter().for_each(note);
    report.failures.iter().for_each(|failure| console.skip(failure));
    note(format_args!(
        "Wrote {} to {}, and skipped {}",
        files::count(report.written, "file"),
        out.display(),
        report.skipped
    ));
    if as_json { print_json(&report) } else { Ok(()) }
}
