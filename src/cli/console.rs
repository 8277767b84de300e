//! Runs the commands' jobs, with progress and notices on standard error and results on standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::batch::Shard;
use crate::caption::Captioner;
use crate::device::Device;
use crate::engine::{Engine, Subject};
use crate::error::Result;
use crate::explain::{Probe, Settings, Target};
use crate::files;
use crate::jobs::{Event, Progress, Reporter, Worker};
use crate::picture::{self, Picture};
use crate::score::Scorer;

const STEPS: &str = "{spinner} {msg} {bar:24.yellow}";
const BYTES: &str = "{spinner} {msg} {bar:24.yellow} {decimal_bytes} of {decimal_total_bytes}, {eta} left";

/// Where there is no bar, as in a log, work on this many bytes gets a line so that the wait is explained.
const WORTH_A_LINE: u64 = 100_000;

pub struct Console {
    worker: Worker<(Engine, Scorer)>,
    /// The last device named, and the last stage that got a line.
    device: String,
    stage: String,
    failed: bool,
}

impl Console {
    pub fn new(engine: Engine, scorer: Scorer) -> Self {
        let worker = Worker::spawn("model", (engine, scorer), Arc::new(|| {}));
        Self { worker, device: String::new(), stage: String::new(), failed: false }
    }

    pub fn job<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Engine, &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(|(engine, _), reporter| work(engine, reporter))
    }

    pub fn score<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Scorer, &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(|(_, scorer), reporter| work(scorer, reporter))
    }

    /// Runs `work` on the subject's model, and tells which device did it.
    pub fn probe<T: Send + 'static>(
        &mut self,
        subject: Subject,
        work: impl Fn(&mut dyn Probe, &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<(T, Device)> {
        self.submit(move |(engine, scorer), reporter| match subject.target {
            Target::Generator => Ok((subject.on_generator(engine, reporter, work)?, engine.device())),
            Target::Judge => Ok((subject.on_judge(scorer, reporter, work)?, Device::Cpu)),
        })
    }

    /// Fails if the model cannot be had, or lacks one of `methods`. That would fail every caption of a data set.
    pub fn check_methods(&mut self, target: Target, methods: Vec<Settings>) -> Result<()> {
        self.probe(Subject::blank(target), move |probe, _| methods.iter().try_for_each(|it| it.check(&probe.depths())))
            .map(drop)
    }

    pub fn submit<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut (Engine, Scorer), &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let bar = ProgressBar::new(0);
        let result = self.worker.submit(work).wait(|event| match event {
            Event::Progress(progress) => self.show(&bar, progress),
            Event::Notice(text) => bar.suspend(|| note(format_args!("note: {text}"))),
            Event::Milestone(text) => bar.suspend(|| note(text)),
            Event::Device(name) if name != self.device => {
                bar.suspend(|| note(format_args!("Running on {name}")));
                self.device = name;
            }
            Event::Device(_) | Event::Drafts(_) => {}
        });
        bar.finish_and_clear();
        result
    }

    /// Runs `work` on the model, and tells which device did it.
    pub fn ask<T: Send + 'static>(
        &mut self,
        work: impl Fn(&mut dyn Captioner, &Reporter) -> Result<T> + Send + 'static,
    ) -> Result<(T, Device)> {
        self.job(move |engine, reporter| {
            Ok((engine.run(reporter, |captioner| work(captioner, reporter))?, engine.device()))
        })
    }

    /// A bad picture is skipped. A failure of `work`, as from a bad model, ends the command: it would fail them all.
    pub fn each_picture(
        &mut self,
        given: &[PathBuf],
        work: impl FnMut(&mut Self, &Path, Picture) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.each_picture_of(Shard::WHOLE, given, work)
    }

    pub fn each_picture_of(
        &mut self,
        shard: Shard,
        given: &[PathBuf],
        mut work: impl FnMut(&mut Self, &Path, Picture) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let found =
            given.iter().flat_map(|place| picture::find(place).map_err(|error| self.skip(error)).unwrap_or_default());
        for (_, path) in found.enumerate().filter(|(place, _)| shard.has(*place)).collect::<Vec<_>>() {
            match Picture::open(&path) {
                Ok(picture) => work(self, &path, picture)?,
                Err(error) => self.skip(error),
            }
        }
        Ok(())
    }

    /// Reports the failure of one picture or row, after which the others go on.
    pub fn skip(&mut self, error: impl Display) {
        complain(&error);
        self.failed = true;
    }

    pub fn status(&self) -> ExitCode {
        if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    fn show(&mut self, bar: &ProgressBar, progress: Progress) {
        if bar.is_hidden() && progress.in_bytes && progress.total >= WORTH_A_LINE && progress.stage != self.stage {
            note(format_args!("{} ({})", progress.stage, files::size(progress.total)));
            self.stage.clone_from(&progress.stage);
        }
        if bar.message() != progress.stage || bar.length() != Some(progress.total) {
            if let Ok(style) = ProgressStyle::with_template(if progress.in_bytes { BYTES } else { STEPS }) {
                bar.set_style(style);
            }
            bar.set_length(progress.total);
            bar.set_position(progress.done);
            bar.set_message(progress.stage);
            // A resumed download starts with a leap, which says nothing of its speed.
            bar.reset_eta();
        }
        bar.set_position(progress.done);
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.worker.stop();
    }
}

pub fn note(text: impl Display) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

pub fn complain(error: &dyn Display) {
    note(format_args!("error: {error}"));
}

pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(&text.to_string()))
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}

/// A file name or a caption must not be able to send commands to the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
