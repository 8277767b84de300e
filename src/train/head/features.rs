//! What the frozen networks make of a course's texts and pictures. It is kept on the disk a batch at a time, so a
//! run that is stopped, or another on the same data, does not work it out again.

use std::path::PathBuf;

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::hub::WEIGHTS;
use crate::jobs::Reporter;
use crate::nn::converted::Shelf;
use crate::score::sight::Sight;
use crate::score::{Network, ScoreChoice};
use crate::train::Workshop;
use crate::train::examples::Draft;
use crate::{device, files};

const TEXTS_PER_BATCH: usize = 256;
/// Features are held this many times over while they are standardised.
pub const COPIES: u64 = 4;

pub struct Reader<'a> {
    pub choice: &'a ScoreChoice,
    pub workshop: &'a Workshop,
    pub reporter: &'a Reporter,
}

impl Reader<'_> {
    /// The network's folder, and the shelf for what comes of it.
    pub fn open(&self, network: Network) -> Result<(PathBuf, Shelf)> {
        let folder = self.choice.folder(network, &self.workshop.hub, self.reporter)?;
        Shelf::open(&self.workshop.features, &folder.join(WEIGHTS), "heads").map(|shelf| (folder, shelf))
    }

    /// A row for each of `texts`. `kind` tells these features from others on the shelf.
    pub fn texts(
        &self,
        shelf: &Shelf,
        kind: &str,
        texts: &[String],
        read: impl Fn(&[String]) -> Result<Vec<Vec<f32>>>,
    ) -> Result<Tensor> {
        let mut all = Vec::new();
        for (place, batch) in texts.chunks(TEXTS_PER_BATCH).enumerate() {
            self.reporter.step("Reading the texts", place * TEXTS_PER_BATCH, texts.len())?;
            let name = format!("{kind}-{}", hex::encode(Sha256::digest(batch.join("\n"))));
            all.extend(shelf.values(&name, || Ok(read(batch)?.concat()))?);
            if place == 0 {
                check_room(all.len() / batch.len() * texts.len())?;
            }
        }
        Ok(Tensor::from_vec(all, (texts.len(), ()), &Device::Cpu)?)
    }

    /// A row for each picture of the draft that can be read. The others are dropped from it.
    pub fn pictures(&self, draft: &mut Draft) -> Result<Tensor> {
        let (folder, shelf) = self.open(Network::ResNet)?;
        let (sight, examples) = (Sight::load(&folder)?, draft.all().collect::<Vec<_>>());
        let (mut rows, mut broken) = (Vec::new(), Vec::new());
        for batch in examples.chunks(rayon::current_num_threads()) {
            self.reporter.step("Looking at the pictures", rows.len() + broken.len(), examples.len())?;
            let look = |example: &&crate::train::examples::Example| {
                shelf.values(example.id.as_str(), || sight.features(&example.open_picture()?.pixels))
            };
            for (example, outcome) in batch.iter().zip(batch.par_iter().map(look).collect::<Vec<_>>()) {
                match outcome {
                    Err(error) if matches!(&error, Error::File { path, .. } if *path == example.image) => {
                        broken.push((example.id.clone(), error));
                    }
                    features => rows.push(features?),
                }
            }
        }
        broken.into_iter().try_for_each(|(id, error)| draft.drop_broken(&id, error))?;
        Ok(Tensor::from_vec(rows.concat(), (rows.len(), rows.first().map_or(0, Vec::len)), &Device::Cpu)?)
    }
}

fn check_room(values: usize) -> Result<()> {
    let (needed, free) = (COPIES * (values * size_of::<f32>()) as u64, device::free_memory());
    let advice = "Use fewer with `data.max_pictures` or `data.max_captions`";
    let refusal =
        || format!("the texts need {} of memory, and {} is free. {advice}", files::size(needed), files::size(free));
    if needed <= free { Ok(()) } else { Err(Error::Input(refusal())) }
}
