//! The explanations that are known, and the one job that adds to them.

use std::collections::VecDeque;

use eframe::egui::{Label, RichText, Ui};

use super::pane::Inquiry;
use crate::app::commands::Command;
use crate::app::model::Task;
use crate::app::theme::SMALL_CONTROL_HEIGHT;
use crate::app::{Shared, widgets};
use crate::explain::{Explanation, Finding, Need, Target};

const REMEMBERED: usize = 24;
/// Tracing every token takes time as the square of their number. Past this, a word is traced when it is clicked.
const EAGER_TOKENS: usize = 40;

#[derive(Clone, PartialEq)]
pub struct Wish {
    pub inquiry: Inquiry,
    /// `None` is the explanation itself.
    pub need: Option<Need>,
}

enum Answer {
    Explanation(Box<Explanation>),
    Finding(Finding),
}

#[derive(Default)]
pub struct Inquiries {
    known: VecDeque<(Inquiry, Explanation)>,
    working: Option<(Wish, Task<Answer>)>,
    /// Those that failed, with the cause, or were cancelled. They wait until the user asks again.
    stopped: Vec<(Wish, Option<String>)>,
}

fn lacks_model(wish: &Wish, shared: &Shared) -> bool {
    let Inquiry { subject, choice, .. } = &wish.inquiry;
    subject.target == Target::Generator && shared.model.is_own(choice) && shared.model.needs_download()
}

impl Inquiries {
    pub fn of(&self, inquiry: &Inquiry) -> Option<&Explanation> {
        self.known.iter().find(|(known, _)| known == inquiry).map(|(_, explanation)| explanation)
    }

    /// Works on the first of `wishes` that can be had, and drops any job that is no longer wished for.
    pub fn follow(&mut self, wishes: Vec<Wish>, shared: &mut Shared) {
        self.working.take_if(|(wish, _)| !wishes.contains(wish));
        self.stopped.retain(|(wish, _)| wishes.contains(wish));
        let outcome = self.working.as_mut().and_then(|(_, task)| shared.model.poll(task, &mut shared.notices));
        if let Some(outcome) = outcome
            && let Some((wish, _)) = self.working.take()
        {
            match outcome {
                Ok(Answer::Explanation(explanation)) => self.known.push_front((wish.inquiry, *explanation)),
                Ok(Answer::Finding(finding)) => {
                    self.known
                        .iter_mut()
                        .find(|(known, _)| *known == wish.inquiry)
                        .into_iter()
                        .zip([finding])
                        .for_each(|((_, it), new)| it.learn(new));
                }
                Err(error) => self.stopped.push((wish, Some(error.to_string()))),
            }
            // The wishes are out of date, and are made afresh in the next frame.
            return self.known.truncate(REMEMBERED);
        }
        let is_open = |wish: &Wish| !lacks_model(wish, shared) && self.stopped.iter().all(|(other, _)| other != wish);
        if let (None, Some(wish)) = (&self.working, wishes.into_iter().find(is_open)) {
            let need = wish.need.clone();
            let task = wish.inquiry.ask(shared, move |probe, reporter| match &need {
                Some(need) => need.meet(probe, reporter).map(Answer::Finding),
                None => {
                    let each_token = probe.term_count() <= EAGER_TOKENS;
                    Explanation::new(probe, each_token, reporter).map(|it| Answer::Explanation(Box::new(it)))
                }
            });
            self.working = Some((wish, task));
        }
    }

    /// Returns whether there was a job.
    pub fn cancel(&mut self) -> bool {
        self.working.take().map(|(wish, _)| self.stopped.push((wish, None))).is_some()
    }

    pub fn has_failed(&self, wish: &Wish) -> bool {
        self.stopped.iter().any(|(other, cause)| other == wish && cause.is_some())
    }

    /// Says what has become of `wish`.
    pub fn status(&mut self, ui: &mut Ui, wish: &Wish, shared: &mut Shared) {
        let line = |ui: &mut Ui, text: &str, button: &str| {
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                let clicked = ui.button(RichText::new(button).small()).clicked();
                ui.add(Label::new(widgets::hint(ui, text)).truncate());
                clicked
            })
        };
        let mut again = false;
        match (self.stopped.iter().find(|(other, _)| other == wish), &self.working) {
            (Some((_, Some(cause))), _) => {
                widgets::problem(ui, cause, |ui| again = ui.button("Explain again").clicked())
            }
            (Some((_, None)), _) => again = line(ui, "It was cancelled.", "Go on"),
            (None, Some((own, task))) if own == wish => {
                if widgets::waiting(ui, task.progress.as_ref(), "Cancel the explanation") {
                    self.cancel();
                }
            }
            _ if lacks_model(wish, shared) && shared.model.is_downloading() => {
                if widgets::waiting(ui, shared.model.progress(), "Cancel the download") {
                    shared.model.cancel_loading();
                }
            }
            _ if lacks_model(wish, shared) => {
                let download = Command::DownloadModel;
                shared
                    .commands
                    .extend(line(ui, "Maps come from the model.", download.facts().label).then_some(download));
            }
            _ => {
                ui.label(widgets::hint(ui, "Waiting its turn…"));
                if self.working.is_none() {
                    ui.ctx().request_repaint();
                }
            }
        }
        self.stopped.retain(|(other, _)| !again || other != wish);
    }
}
