//! Picture tokens on the disk. The vision tower is frozen, so each picture goes through it once, and
//! every epoch and every later run reads the result.

use std::collections::HashSet;
use std::path::Path;

use crate::caption::quick::Parts;
use crate::device::Errand;
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::kernels::Line;
use crate::nn::converted::Shelf;
use crate::nn::smolvlm::Eye;
use crate::nn::{Backend, siglip};
use crate::picture::PictureId;
use crate::train::examples::{Draft, Example};

pub struct Features {
    shelf: Shelf,
    /// For one picture.
    values: usize,
}

impl Features {
    fn find(&self, id: &PictureId) -> Option<Vec<f32>> {
        let lines = self.shelf.find(id.as_str(), (self.values * size_of::<f32>()).div_ceil(size_of::<Line>()))?;
        Some(bytemuck::cast_slice(&lines)[..self.values].to_vec())
    }

    pub fn of(&self, example: &Example) -> Result<Vec<f32>> {
        let gone =
            || Error::file(&example.image, "its features are gone from the cache. Resume the run to make them again");
        self.find(&example.id).ok_or_else(gone)
    }
}

/// Makes the features that the cache lacks, on any back end.
pub struct Look<'a> {
    pub parts: &'a Parts,
    pub root: &'a Path,
    pub draft: &'a mut Draft,
    pub reporter: &'a Reporter,
}

impl Errand for Look<'_> {
    type Output = Features;

    fn run<B: Backend>(self, on: B) -> Result<Features> {
        let Self { parts: Parts { config, checkpoint, .. }, root, draft, reporter } = self;
        let variant = format!("{} {:?}", on.description(), config.vision);
        let shelf = Shelf::open(root, checkpoint.path().unwrap_or(root), &variant)?;
        let features = Features { shelf, values: config.token_grid().pow(2) * config.text.hidden_size };

        let (mut seen, mut missing) = (HashSet::new(), Vec::new());
        let mut each_picture = reporter.counter("Checking the cache", draft.all().count());
        for example in draft.all() {
            each_picture()?;
            if seen.insert(&example.id) && features.find(&example.id).is_none() {
                missing.push(example);
            }
        }
        if missing.is_empty() {
            return Ok(features);
        }

        let each_layer = reporter.counter("Loading the vision tower", config.vision.num_hidden_layers);
        let eye = Eye::load(&on, checkpoint, config, each_layer)?;
        let mut each_picture = reporter.counter("Looking at the pictures", missing.len());
        let mut broken = Vec::new();
        for example in missing {
            each_picture()?;
            match example.open_picture() {
                Ok(picture) => {
                    let patches = siglip::patches(&picture.pixels, &config.vision);
                    let (tokens, _) = eye.look(&on, &patches, None, || reporter.check())?;
                    if !tokens.iter().all(|value| value.is_finite()) {
                        return Err(Error::not_numbers());
                    }
                    features.shelf.keep(example.id.as_str(), &bytemuck::pod_collect_to_vec::<_, Line>(&tokens))?;
                }
                Err(error) => broken.push((example.id.clone(), error)),
            }
        }
        broken.into_iter().try_for_each(|(id, error)| draft.drop_broken(&id, error))?;
        Ok(features)
    }
}
