//! What the system's signals do to a long job.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::{consts, flag};

use crate::jobs::Reporter;

/// A limit on file sizes then fails the write, as a full disk does, instead of killing the process.
pub fn survive_size_limits() {
    #[cfg(unix)]
    let _ = flag::register(consts::SIGXFSZ, Arc::default());
}

pub struct Signals(Arc<AtomicBool>);

impl Signals {
    /// From now on, Ctrl+C or a request to terminate cancels the job, which pauses a run. A second one does not wait for that.
    pub fn catch() -> io::Result<Self> {
        let raised = Arc::default();
        for signal in [consts::SIGINT, consts::SIGTERM] {
            flag::register_conditional_shutdown(signal, 1, Arc::clone(&raised))?;
            flag::register(signal, Arc::clone(&raised))?;
        }
        Ok(Self(raised))
    }

    pub fn watch(self, reporter: &Reporter) -> Reporter {
        reporter.overheard(move |_| !self.0.load(Ordering::Relaxed))
    }
}
