//! The command line: it parses, calls the same functions as the window, and prints.

mod args;
mod bench;
mod candidates;
mod caption;
mod console;
mod dataset;
mod eval;
mod explain;
mod jobs;
mod models;
mod perceive;
mod score;
mod signals;
mod study;
mod systems;
mod train;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

use crate::app;
use crate::caption::Writer;
use crate::dataset::Mode;
use crate::engine::{Engine, Loader, ModelChoice};
use crate::hub::Hub;
use args::{Arguments, CaptionArgs, Command, ModelFlags, ScoreArgs};
use console::Console;

/// Runs Punchline with the process's arguments. The status is 0 when all was done, 1 when something
/// failed, and 2 for wrong usage.
pub fn run() -> ExitCode {
    let Arguments { command, paths, model } = Arguments::parse();
    let outcome = match command {
        None => app::open_window(paths, |saved| model.over(saved)).map(|()| ExitCode::SUCCESS),
        Some(command) => {
            check_usage(&command, paths.is_empty(), &model.over(ModelChoice::default()));
            execute(command, &model)
        }
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough is not worth a message.
        if error.downcast_ref::<std::io::Error>().is_none_or(|io| io.kind() != ErrorKind::BrokenPipe) {
            console::complain(&error);
        }
        ExitCode::FAILURE
    })
}

/// The rules that clap cannot state. Exits if one is broken.
fn check_usage(command: &Command, no_paths_before: bool, choice: &ModelChoice) {
    let tone = match command {
        Command::Caption(args) => Some(&args.tone),
        Command::Score(args) => Some(&args.tone),
        Command::Explain(args) => Some(&args.tone),
        Command::Faithfulness(args) => Some(&args.tone),
        _ => None,
    };
    let conflict = match command {
        Command::Explain(args) => args.conflict(choice),
        Command::Faithfulness(args) => args.conflict(choice),
        _ if choice.baseline.is_none() => None,
        Command::Caption(CaptionArgs { writer: Some(Writer::Best), .. })
        | Command::Score(ScoreArgs { writer: Writer::Best, .. })
        | Command::Candidates(_)
        | Command::Bench(_) => {
            Some("this is for the studio's own writers, and `--model` names one of the papers' systems")
        }
        _ => None,
    };
    let problem = if !no_paths_before {
        "pictures go after the command"
    } else if tone.is_some_and(|tone| tone.hashtag.is_some() && tone.mode() == Mode::Humour) {
        "only sarcasm has a hashtag: use `--mode sarcasm`, or leave out `--hashtag`"
    } else if let Some(conflict) = conflict {
        conflict
    } else {
        return;
    };
    Arguments::command().error(clap::error::ErrorKind::ArgumentConflict, problem).exit();
}

fn execute(command: Command, flags: &ModelFlags) -> anyhow::Result<ExitCode> {
    let (hub, choice) = (Hub::from_environment(), flags.over(ModelChoice::default()));
    let mut console = Console::new(Engine::new(Arc::new(hub.clone()), choice.clone()), hub.scorer(&choice));
    match command {
        Command::Caption(args) => caption::run(&args, &hub, &choice, &mut console)?,
        Command::Candidates(args) => candidates::run(&args, &mut console)?,
        Command::Score(args) => score::run(&args, &choice, &mut console)?,
        Command::Explain(args) => explain::run(&args, &choice, &mut console)?,
        Command::Faithfulness(args) => explain::faithfulness::run(&args, &choice, &mut console)?,
        Command::Words(args) => explain::words::run(&args, &mut console)?,
        Command::Train(args) => train::run(args, flags, &mut console)?,
        Command::Jobs(args) => jobs::run(args, &mut console)?,
        Command::Study(args) => study::run(args, &choice, &mut console)?,
        Command::Eval(args) => eval::run(args, &choice, &mut console)?,
        Command::Dataset(args) => dataset::run(args, &mut console)?,
        Command::Perceive(args) => perceive::run(&args, &mut console)?,
        Command::Bench(args) if args.explain => bench::run_explaining(&args, &mut console)?,
        Command::Bench(args) => bench::run(&args, hub, choice, &mut console)?,
        Command::Models(args) => models::run(args, hub, &choice, &mut console)?,
    }
    Ok(console.status())
}
