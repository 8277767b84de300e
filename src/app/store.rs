//! The library on a thread of its own, so that the window never waits for the disk.

use super::notices::Notices;
use crate::error::Result;
use crate::jobs::{Job, Wake, Worker};
use crate::library::Library;

pub struct Store {
    worker: Worker<Library>,
    writes: Vec<Job<()>>,
}

impl Store {
    pub fn new(library: Library, wake: Wake) -> Self {
        Self { worker: Worker::spawn("library", library, wake), writes: Vec::new() }
    }

    /// Sees every write made before it.
    pub fn read<T: Send + 'static>(&self, query: impl FnOnce(&mut Library) -> Result<T> + Send + 'static) -> Job<T> {
        self.worker.submit(|library, _| query(library))
    }

    pub fn write(&mut self, change: impl FnOnce(&mut Library) -> Result<()> + Send + 'static) {
        self.writes.push(self.worker.submit(|library, _| change(library)));
    }

    pub fn poll(&mut self, notices: &mut Notices) {
        self.writes.retain(|write| match write.poll(drop) {
            Some(Err(error)) => {
                notices.warn(format!("{error}. The change is still on screen, but will be gone after a restart"));
                false
            }
            outcome => outcome.is_none(),
        });
    }
}

impl Drop for Store {
    /// Closing the window must not lose the last change.
    fn drop(&mut self) {
        for error in self.writes.drain(..).filter_map(|write| write.wait(drop).err()) {
            eprintln!("error: {error}");
        }
    }
}
