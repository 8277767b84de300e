//! Keeps an explanation ready for whichever caption is selected.

use std::collections::VecDeque;
use std::sync::Arc;

use eframe::egui::{Context, TextureId};

use super::deck;
use crate::app::Shared;
use crate::app::model::Task;
use crate::app::words::Tint;
use crate::dataset::Mode;
use crate::explain::overlay::Scale;
use crate::explain::{Explanation, Focus, Map, Method, Settings};
use crate::library::StoredCaption;
use crate::picture::{Picture, PictureId};

const REMEMBERED: usize = 64;

#[derive(Clone, PartialEq)]
struct Subject {
    model: u64,
    picture: PictureId,
    mode: Mode,
    caption: String,
}

#[derive(Default)]
pub enum Status {
    /// Explained already, or waiting for the model to be free.
    #[default]
    Idle,
    Working(Task<Explanation>),
    Cancelled,
    Failed(String),
}

#[derive(Default)]
pub struct Evidence {
    subject: Option<Subject>,
    status: Status,
    known: VecDeque<(Subject, Explanation)>,
    tint: Tint,
}

impl Evidence {
    /// Without `model_is_free`, a request for captions has the right of way.
    pub fn follow(
        &mut self,
        selected: Option<(&Arc<Picture>, &StoredCaption)>,
        model_is_free: bool,
        shared: &mut Shared,
    ) {
        let subject = selected.map(|(picture, caption)| Subject {
            model: shared.model.generation(),
            picture: picture.id.clone(),
            mode: deck::mode_of(caption),
            caption: caption.answer(),
        });
        if subject != self.subject || !model_is_free {
            (self.subject, self.status) = (subject.clone(), Status::Idle);
        }
        let Some((subject, (picture, _))) = subject.zip(selected) else { return };

        let can_start = model_is_free && !shared.model.needs_download() && self.explanation().is_none();
        match &mut self.status {
            Status::Idle if can_start => {
                let picture = Arc::clone(picture);
                let task = shared.model.ask(move |captioner, reporter| {
                    Explanation::new(
                        captioner.probe(&picture, subject.mode, &subject.caption)?.as_mut(),
                        false,
                        reporter,
                    )
                });
                self.status = Status::Working(task);
            }
            Status::Working(task) => match shared.model.poll(task, &mut shared.notices) {
                Some(Ok(explanation)) => {
                    self.known.push_front((subject, explanation));
                    self.known.truncate(REMEMBERED);
                    self.status = Status::Idle;
                }
                Some(Err(error)) => self.status = Status::Failed(error.to_string()),
                None => {}
            },
            _ => {}
        }
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn is_working(&self) -> bool {
        matches!(self.status, Status::Working(_))
    }

    pub fn cancel(&mut self) {
        if self.is_working() {
            self.status = Status::Cancelled;
        }
    }

    pub fn retry(&mut self) {
        self.status = Status::Idle;
    }

    pub fn explanation(&self) -> Option<&Explanation> {
        self.find(|known, wanted| known == wanted)
    }

    /// A rollout is the same for every caption, so it stays up while a new one is being explained.
    pub fn map(&self, method: Method) -> Option<Map> {
        let source = match method {
            Method::Rollout | Method::RolloutPlain => {
                self.find(|known, wanted| known.model == wanted.model && known.picture == wanted.picture)
            }
            _ => self.explanation(),
        };
        source?.map(Settings::of(method), &Focus::default()).ok()
    }

    pub fn tint(&mut self, ctx: &Context, method: Method) -> Option<TextureId> {
        let map = self.map(method)?;
        Some(self.tint.of(ctx, &map, Scale::Heat))
    }

    fn find(&self, serves: impl Fn(&Subject, &Subject) -> bool) -> Option<&Explanation> {
        let wanted = self.subject.as_ref()?;
        self.known.iter().find(|(known, _)| serves(known, wanted)).map(|(_, explanation)| explanation)
    }
}
