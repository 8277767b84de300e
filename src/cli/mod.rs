//! The command line: it parses, calls the same functions as the window, and prints.

mod args;
mod batch;
mod bench;
mod candidates;
mod caption;
mod console;
mod dataset;
mod eval;
mod explain;
mod jobs;
mod library;
mod models;
mod perceive;
mod render;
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
use args::{Arguments, BatchAction, BatchArgs, BenchArgs, Command, ModelFlags, ScoreArgs};
use console::Console;

const OWN_WRITERS_ONLY: &str = "this is for the studio's own writers, and `--model` names one of the papers' systems";

/// Runs Punchline with the process's arguments. The status is 0 when all was done, 1 when something
/// failed, and 2 for wrong usage.
pub fn run() -> ExitCode {
    let Arguments { command, paths, model } = Arguments::parse();
    signals::survive_size_limits();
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
    let writing = match command {
        Command::Caption(args) => Some(&args.writing),
        Command::Batch(BatchArgs { action: Some(BatchAction::Run { writing, .. }), .. }) => Some(writing),
        _ => None,
    };
    let writer = writing.and_then(|flags| flags.writer);
    let tone = match command {
        Command::Score(args) => Some(&args.tone),
        Command::Explain(args) => Some(&args.tone),
        Command::Faithfulness(args) => Some(&args.tone),
        _ => writing.map(|flags| &flags.tone),
    };
    let conflict = match command {
        Command::Explain(args) => args.conflict(choice),
        Command::Faithfulness(args) => args.conflict(choice),
        Command::Score(ScoreArgs { writer: Writer::Server, .. })
        | Command::Bench(BenchArgs { writer: Writer::Server, .. }) => {
            Some("this measures a local model: use `--writer quick` or `--writer best`")
        }
        _ if writer == Some(Writer::Server) && choice.server.is_none() => {
            Some("`--writer server` needs `--server URL`")
        }
        _ if choice.baseline.is_none() => None,
        _ if writer.is_some_and(|writer| writer != Writer::Quick) => Some(OWN_WRITERS_ONLY),
        Command::Score(ScoreArgs { writer: Writer::Best, .. }) | Command::Candidates(_) | Command::Bench(_) => {
            Some(OWN_WRITERS_ONLY)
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
        Command::Render(args) => render::run(args, &mut console)?,
        Command::Batch(args) => batch::run(args, &hub, &choice, &mut console)?,
        Command::Library(args) => library::run(args)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "punchline", &mut script);
            std::io::Write::write_all(&mut std::io::stdout(), &script)?;
        }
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
