//! The pictures of the pages at hand, decoded before they are wanted.

use std::collections::HashMap;
use std::path::PathBuf;

use eframe::egui::Ui;

use crate::app::canvas::{Canvas, Pyramid};
use crate::app::widgets;
use crate::error::Result;
use crate::jobs::{Job, Wake, Worker};
use crate::picture::Picture;

pub struct Pictures {
    worker: Worker<()>,
    known: HashMap<PathBuf, (Job<Pyramid>, Option<Result<Canvas>>)>,
}

impl Pictures {
    pub fn new(wake: &Wake) -> Self {
        Self { worker: Worker::spawn("rated pictures", (), wake.clone()), known: HashMap::new() }
    }

    pub fn keep(&mut self, wanted: &[PathBuf], largest_texture: usize) {
        self.known.retain(|path, _| wanted.contains(path));
        for path in wanted {
            let (job, canvas) = self.known.entry(path.clone()).or_insert_with_key(|path| {
                let path = path.clone();
                (
                    self.worker.submit(move |(), _| Ok(Pyramid::new(&Picture::open(&path)?.pixels, largest_texture))),
                    None,
                )
            });
            if canvas.is_none() {
                *canvas = job.poll(drop).map(|pyramid| pyramid.map(Canvas::new));
            }
        }
    }

    /// Whether the first of `wanted` can be seen.
    pub fn is_ready(&self, wanted: &[PathBuf]) -> bool {
        matches!(wanted.first().and_then(|path| self.known.get(path)), Some((_, Some(Ok(_)))))
    }

    pub fn show(&mut self, ui: &mut Ui, wanted: &[PathBuf]) {
        match wanted.first().and_then(|path| self.known.get_mut(path)?.1.as_mut()) {
            Some(Ok(canvas)) => drop(canvas.show(ui, None, true)),
            Some(Err(error)) => widgets::problem(ui, &format!("{error}. Skip this one"), |_| {}),
            None => {}
        }
    }
}
