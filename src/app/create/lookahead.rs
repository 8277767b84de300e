//! Has the model look at the picture in view, and then at its neighbours, before anything is asked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::app::Shared;
use crate::app::model::Task;
use crate::caption::Captioner;
use crate::error::Result;
use crate::jobs::Reporter;
use crate::picture::{Picture, PictureId};

type Described = (PictureId, String);

#[derive(Default)]
pub struct Lookahead {
    model: u64,
    /// Of the pictures now wanted, those that have had their turn.
    done: Vec<PathBuf>,
    working: Option<(PathBuf, Task<Described>)>,
}

impl Lookahead {
    /// `wanted` starts with the path of `in_view`. While the model `is_needed`, only that goes on.
    /// Returns a picture's description when it has been looked at.
    pub fn follow(
        &mut self,
        in_view: Option<&Arc<Picture>>,
        wanted: &[&Path],
        is_needed: bool,
        shared: &mut Shared,
    ) -> Option<Described> {
        if self.model != shared.model.generation() {
            *self = Self { model: shared.model.generation(), ..Self::default() };
        }
        // Whatever is wrong with a picture or the model is reported when the user asks for it.
        let outcome = self.working.as_mut().and_then(|(_, task)| shared.model.poll(task, &mut shared.notices));
        let finished = self.working.take_if(|_| outcome.is_some());
        self.done.extend(finished.map(|(path, _)| path));
        self.done.retain(|path| wanted.contains(&path.as_path()));

        let most = if is_needed || in_view.is_none() { 1 } else { wanted.len() };
        let next = wanted.iter().take(most).position(|path| !self.done.iter().any(|done| done == path));
        self.working.take_if(|(path, _)| next.is_none_or(|place| wanted[place] != path));
        let can_start = self.working.is_none() && shared.model.is_usable();
        if let (Some(place), Some(in_view), true) = (next, in_view, can_start) {
            let (path, in_view) = (wanted[place].to_owned(), Arc::clone(in_view));
            let task = shared.model.ask(move |captioner, reporter| match place {
                0 => look(captioner, &in_view, reporter),
                _ => look(captioner, &Picture::open(&path)?, reporter),
            });
            self.working = Some((wanted[place].to_owned(), task));
        }
        outcome?.ok()
    }
}

fn look(captioner: &mut dyn Captioner, picture: &Picture, reporter: &Reporter) -> Result<Described> {
    captioner.prepare(picture, reporter)?;
    Ok((picture.id.clone(), captioner.describe(picture, reporter)?.description))
}
