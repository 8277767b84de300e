//! `punchline train`.

use std::path::Path;

use anyhow::bail;

use super::args::{ModelFlags, TrainArgs};
use super::console::{Console, note};
use super::jobs::report;
use super::signals::Signals;
use crate::files;
use crate::train::runs::{Run, Runs, State, Status, queue};
use crate::train::{self, Recipe, Workshop};

pub fn run(args: TrainArgs, flags: &ModelFlags, console: &mut Console) -> anyhow::Result<()> {
    let mut recipe = Recipe::open(&args.recipe)?;
    recipe.set_choice(flags.over(recipe.choice()));
    recipe.data.path = args.data.clone().or(recipe.data.path);
    recipe.anchor(Path::new(""));

    let runs = Runs::in_data_folder(&files::data_folder());
    let name = args.name.clone().unwrap_or_else(|| files::stem(&args.recipe));
    let earlier = if args.resume { earlier_run(&args, &runs, &name, &recipe)? } else { None };
    if earlier.is_none() {
        // Refused now, so that a slip in a path leaves no failed run behind.
        recipe.check_data()?;
    }
    if args.queue || args.sweep {
        let queued = match earlier {
            Some(run) => run.enqueue().map(|()| vec![run])?,
            None => runs.enqueue(&name, &recipe, args.sweep)?,
        };
        queue::start_runner()?;
        return queued.iter().try_for_each(|run| report(run, &run.status()?, args.json));
    }

    let run = match (earlier, &args.out) {
        (Some(run), _) => run,
        (None, Some(folder)) => Run::create(folder, &recipe)?,
        (None, None) => runs.create(&name, &recipe)?,
    };
    note(format_args!("Run {}", run.folder.display()));
    let status = match run.status()? {
        finished if finished.state == State::Finished => finished,
        _ => in_foreground(&run, console)?,
    };
    report(&run, &status, args.json)?;
    match (status.state, status.error) {
        (State::Finished, _) => Ok(()),
        (_, Some(error)) => bail!(error),
        (State::Cancelled, _) => bail!("the run was cancelled"),
        _ => bail!("the run was paused at step {}. The same command with `--resume` goes on", status.step),
    }
}

fn in_foreground(run: &Run, console: &mut Console) -> anyhow::Result<Status> {
    let (claim, signals) = (run.claim_to_resume()?, Signals::catch()?);
    Ok(console
        .job(move |_, reporter| train::carry_out(claim, &Workshop::from_environment(), &signals.watch(reporter)))?)
}

/// The run that `--resume` means. With none, a script can pass the flag from its first start on.
fn earlier_run(args: &TrainArgs, runs: &Runs, name: &str, recipe: &Recipe) -> anyhow::Result<Option<Run>> {
    let own_folder = args.recipe.parent().and_then(Run::at);
    let candidates: Vec<Run> = match (&args.out, own_folder) {
        (Some(folder), _) => Run::at(folder).into_iter().collect(),
        (None, Some(run)) => vec![run],
        (None, None) => {
            let found = runs.named(name).into_iter().rev().filter(|(_, status)| status.state != State::Cancelled);
            found.map(|(run, _)| run).collect()
        }
    };
    if let Some(run) = candidates.iter().find(|run| run.recipe().is_ok_and(|used| used == *recipe)) {
        return Ok(Some(run.clone()));
    }
    let Some(newest) = candidates.first() else {
        note("note: there is no run to resume, so a new one starts");
        return Ok(None);
    };
    let differences = newest.recipe()?.differences(recipe);
    bail!(
        "the run {} has other settings ({}). Give the same ones to resume it, or leave out `--resume` to start anew",
        newest.name(),
        differences.join(", ")
    )
}
