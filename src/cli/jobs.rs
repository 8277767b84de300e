//! `punchline jobs`.

use std::path::Path;

use serde::Serialize;

use super::args::{JobsAction, JobsArgs};
use super::console::{Console, print, print_json};
use super::signals::Signals;
use crate::caption::{Baseline, Ranker};
use crate::error::{Error, Result};
use crate::files;
use crate::nn::Adapter;
use crate::score::head::Head;
use crate::train::Subject;
use crate::train::runs::{Run, Runs, State, Status, Stop, queue};
use crate::train::{self, Workshop};

#[derive(Serialize)]
struct Entry<'a> {
    name: String,
    folder: String,
    state: State,
    step: usize,
    steps: usize,
    seconds_left: Option<f64>,
    /// The folder again, once it holds an adapter.
    adapter: Option<String>,
    /// Or a ranker.
    ranker: Option<String>,
    /// Or a head.
    head: Option<String>,
    adapter_step: Option<usize>,
    valid_cross_entropy: Option<f64>,
    tokens_per_second: Option<f64>,
    backend: Option<&'a str>,
    error: Option<&'a str>,
}

pub fn report(run: &Run, status: &Status, json: bool) -> anyhow::Result<()> {
    let folder = run.folder.display().to_string();
    let duty = Subject::ALL.into_iter().filter_map(Subject::duty).find(|duty| Head::is_in(&run.folder, *duty));
    let entry = Entry {
        name: run.name(),
        adapter: (Adapter::is_in(&run.folder) || Baseline::in_folder(&run.folder).is_some()).then(|| folder.clone()),
        ranker: Ranker::is_in(&run.folder).then(|| folder.clone()),
        head: duty.map(|_| folder.clone()),
        folder,
        state: status.state,
        step: status.step,
        steps: status.steps,
        seconds_left: status.seconds_left,
        adapter_step: status.kept.map(|kept| kept.step),
        valid_cross_entropy: status.kept.and_then(|kept| kept.cross_entropy),
        tokens_per_second: status.tokens_per_second,
        backend: status.device.as_deref(),
        error: status.error.as_deref(),
    };
    if json {
        return print_json(&entry);
    }
    let is_larger = run.recipe().is_ok_and(|recipe| recipe.model.kind == Subject::Larger);
    let flag = if is_larger { "--writer-adapter" } else { "--adapter" };
    let facts = [
        Some(format!("{:<24} {:<11}", entry.name, entry.state.label().to_lowercase())),
        (entry.steps > 0).then(|| format!("step {}/{}", entry.step, entry.steps)),
        entry.seconds_left.map(|seconds| format!("{} left", files::duration(seconds))),
        entry.valid_cross_entropy.map(|value| format!("valid cross-entropy {value:.3}")),
        entry.adapter.map(|folder| format!("{flag} {folder}")),
        entry.ranker.map(|folder| format!("--ranker {folder}")),
        entry.head.zip(duty).map(|(folder, duty)| format!("--{} {folder}", duty.name())),
    ];
    Ok(print(facts.into_iter().flatten().collect::<Vec<_>>().join("  ").trim_end())?)
}

pub fn run(args: JobsArgs, console: &mut Console) -> anyhow::Result<()> {
    let runs = Runs::in_data_folder(&files::data_folder());
    let mut each = |names: &[String], action: &dyn Fn(&Run) -> Result<()>| {
        for error in names.iter().filter_map(|name| runs.find(name).and_then(|run| action(&run)).err()) {
            console.skip(error);
        }
    };
    match args.action.unwrap_or(JobsAction::List) {
        JobsAction::List => runs.list().iter().try_for_each(|(run, status)| report(run, status, args.json))?,
        JobsAction::Pause { all: true, .. } => runs.pause_all()?,
        JobsAction::Pause { names, .. } => each(&names, &|run| run.stop(Stop::Pause)),
        JobsAction::Cancel { names } => each(&names, &|run| run.stop(Stop::Cancel)),
        JobsAction::Remove { names } => each(&names, &|run| in_queue(&runs, run, "Delete its folder")?.remove()),
        JobsAction::Resume { names } => {
            each(&names, &|run| in_queue(&runs, run, "Use `punchline train --resume`")?.enqueue());
            queue::start_runner()?;
        }
        JobsAction::Work => {
            let program = std::env::current_exe()?;
            runs.work_through(|run| queue::in_child(&program, run))?;
        }
        JobsAction::WorkOn { folder } => work_on(&folder, console)?,
    }
    Ok(())
}

fn in_queue<'a>(runs: &Runs, run: &'a Run, advice: &str) -> Result<&'a Run> {
    runs.holds(run)
        .then_some(run)
        .ok_or_else(|| Error::file(&run.folder, format!("this run is not one of the queue's. {advice}")))
}

fn work_on(folder: &Path, console: &mut Console) -> anyhow::Result<()> {
    let run = Run::at(folder).ok_or_else(|| Error::file(folder, "this is not a run's folder"))?;
    let (workshop, signals) = (Workshop::from_environment(), Signals::catch()?);
    Ok(console.job(move |_, reporter| train::carry_out_queued(&run, &workshop, &signals.watch(reporter)))?)
}
