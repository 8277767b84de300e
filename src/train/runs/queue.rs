//! The queue. A runner, detached from whoever started it, gives each queued run in turn to a process
//! of its own, and ends when none is left.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Run, Runs, State, Stop};
use crate::error::{At, Error, Result};

/// What a child printed, for finding out why it crashed.
const OUTPUT_FILE: &str = "output.txt";

/// Makes sure that a runner is at work. A second one ends at once.
pub fn start_runner() -> Result<()> {
    let program = std::env::current_exe().at(Path::new("punchline"))?;
    let mut command = Command::new(&program);
    command.args(["jobs", "work"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut runner = detached(&mut command).spawn().at(&program)?;
    // Only so that it leaves no zombie while this process lives.
    std::thread::spawn(move || runner.wait());
    Ok(())
}

/// Out of reach of the terminal's signals, and behind the window and the captions for the processor.
fn detached(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    // SAFETY: both are single system calls that neither allocate nor take a lock.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::setsid();
            libc::setpriority(libc::PRIO_PROCESS, 0, 15);
            Ok(())
        });
    }
    #[cfg(windows)]
    {
        const BELOW_NORMAL_PRIORITY_CLASS: u32 = 0x4000;
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, BELOW_NORMAL_PRIORITY_CLASS | CREATE_NO_WINDOW);
    }
    command
}

/// Trains a run in a child process, which ends well whenever it has recorded how the run went.
pub fn in_child(program: &Path, run: &Run) -> Result<()> {
    let path = run.folder.join(OUTPUT_FILE);
    let output = File::create(&path).map_or(Stdio::null(), Stdio::from);
    let ended = Command::new(program).args(["jobs", "work-on"]).arg(&run.folder).stderr(output).status().at(program)?;
    let advice = "If the machine ran out of memory, close other programs and resume";
    let crash =
        || Error::Input(format!("the training process crashed ({ended}). {advice}. {OUTPUT_FILE} has its last words"));
    ended.success().then_some(()).ok_or_else(crash)
}

impl Runs {
    pub fn next_queued(&self) -> Option<Run> {
        let queued = self.list().into_iter().filter(|(_, status)| status.state == State::Queued);
        queued.min_by_key(|(_, status)| status.queued_ms).map(|(run, _)| run)
    }

    pub fn pause_all(&self) -> Result<()> {
        // Those that wait go first, or the runner would start one of them.
        let mut active: Vec<_> = self.list().into_iter().filter(|(_, status)| status.state.is_active()).collect();
        active.sort_by_key(|(_, status)| status.state == State::Running);
        active.iter().try_for_each(|(run, _)| run.stop(Stop::Pause))
    }

    /// The runner's work. A run whose `train` fails is marked so, and the next one starts.
    pub fn work_through(&self, train: impl Fn(&Run) -> Result<()>) -> Result<()> {
        // Looked at again once the lock is let go: whoever queued a run just before could not take it.
        while self.next_queued().is_some() {
            let file = File::create(self.folder.join(".runner")).at(&self.folder)?;
            let Some(_lock) = crate::files::take_lock(file, &self.folder)? else { return Ok(()) };
            while let Some(run) = self.next_queued() {
                if let Err(error) = train(&run)
                    && let Ok(Some(mut claim)) = run.try_claim()
                    && matches!(claim.status.state, State::Queued | State::Interrupted)
                {
                    claim.end(State::Failed, Some(error.to_string()))?;
                }
            }
        }
        Ok(())
    }
}
