//! Slow work that the user has asked for, and what came of it.

use eframe::egui::Ui;

use super::widgets;
use crate::error::Result;
use crate::jobs::{Event, Job, Progress};

#[derive(Default)]
pub enum Effort<T> {
    #[default]
    Unasked,
    Working(Job<T>, Option<Progress>),
    Done(Result<T>),
}

impl<T> From<Job<T>> for Effort<T> {
    fn from(job: Job<T>) -> Self {
        Self::Working(job, None)
    }
}

impl<T> Effort<T> {
    pub fn poll(&mut self) {
        let Self::Working(job, progress) = self else { return };
        let outcome = job.poll(|event| {
            if let Event::Progress(latest) = event {
                *progress = Some(latest);
            }
        });
        outcome.into_iter().for_each(|outcome| *self = Self::Done(outcome));
    }

    pub fn is_working(&self) -> bool {
        matches!(self, Self::Working(..))
    }

    pub fn result(&self) -> Option<&T> {
        if let Self::Done(Ok(result)) = self { Some(result) } else { None }
    }

    /// A result that has come, after which it is as if unasked. An error stays, to be shown.
    pub fn take(&mut self) -> Option<T> {
        self.result()?;
        if let Self::Done(result) = std::mem::take(self) { result.ok() } else { None }
    }

    /// Its progress or its error. Returns whether the user has just cancelled it.
    pub fn show(&mut self, ui: &mut Ui, cancel_name: &str) -> bool {
        match self {
            Self::Working(_, progress) if widgets::waiting(ui, progress.as_ref(), cancel_name) => {
                *self = Self::Unasked;
                return true;
            }
            Self::Done(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
            _ => {}
        }
        false
    }
}
