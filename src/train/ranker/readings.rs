//! What the quick model makes of each rated caption. It is frozen, so that is worked out once and kept on the disk.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::caption::quick::{Parts, QuickWriter};
use crate::caption::ranker::Evidence;
use crate::caption::{Book, Candidate, Reading, Scene, Source};
use crate::dataset::Mode;
use crate::device::Errand;
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::{Event, Reporter};
use crate::nn::Backend;
use crate::nn::converted::Shelf;
use crate::picture::{Picture, PictureId};
use crate::train::examples::{Draft, Example};

/// Of one picture.
#[derive(Default, Serialize, Deserialize)]
pub struct Readings {
    scene: Scene,
    /// By [`key`], with the log-probabilities without the picture.
    captions: BTreeMap<String, (Reading, Vec<f32>)>,
}

fn key(mode: Mode, answer: &str) -> String {
    format!("{} {answer}", mode.name())
}

impl Readings {
    pub fn features(&self, mode: Mode, answer: &str) -> Option<Vec<f32>> {
        let ((reading, blind), scene) = (self.captions.get(&key(mode, answer))?, &self.scene);
        Some(Evidence { answer, scene, reading, blind, fit: Book::built_in().look_up(scene, mode, answer) }.features())
    }

    fn lacking(&self, example: &Example, mode: Mode) -> Vec<Candidate> {
        let answers = example.captions.iter().filter(|(ask, _)| *ask == mode.into()).map(|(_, answer)| answer);
        let unread = answers.filter(|answer| !self.captions.contains_key(&key(mode, answer)));
        unread.map(|answer| Candidate::new(answer.clone(), Source::Quick)).collect()
    }
}

/// Reads whatever the cache lacks, on any back end.
pub struct Read<'a> {
    pub parts: Parts,
    pub root: &'a Path,
    pub draft: &'a mut Draft,
    pub reporter: &'a Reporter,
}

impl Errand for Read<'_> {
    type Output = HashMap<PictureId, Readings>;

    fn run<B: Backend>(self, on: B) -> Result<Self::Output> {
        let Self { parts, root, draft, reporter } = self;
        let variant = format!("readings {} {}", on.description(), parts.checkpoint.adapter_id());
        let shelf = Shelf::open(root, parts.checkpoint.path().unwrap_or(root), &variant)?;
        reporter.send(Event::Device(on.description()));
        let mut quick = QuickWriter::load(on, parts, reporter)?;

        let (mut all, mut broken) = (HashMap::new(), Vec::new());
        let mut each_picture = reporter.counter("Reading the captions of the pictures", draft.all().count());
        for example in draft.all() {
            each_picture()?;
            let path = shelf.path(example.id.as_str());
            let cached = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let mut readings: Readings = cached.unwrap_or_default();
            let lacking = Mode::ALL.map(|mode| (mode, readings.lacking(example, mode)));
            if lacking.iter().any(|(_, candidates)| !candidates.is_empty()) {
                match example.open_picture() {
                    Ok(picture) => fill(&mut readings, &mut quick, &picture, lacking)?,
                    Err(error) => {
                        broken.push((example.id.clone(), error));
                        continue;
                    }
                }
                files::write_atomically(&path, &serde_json::to_vec(&readings).map_err(|e| Error::file(&path, e))?)?;
            }
            all.insert(example.id.clone(), readings);
        }
        broken.into_iter().try_for_each(|(id, error)| draft.drop_broken(&id, error))?;
        Ok(all)
    }
}

fn fill<B: Backend>(
    readings: &mut Readings,
    quick: &mut QuickWriter<B>,
    picture: &Picture,
    lacking: [(Mode, Vec<Candidate>); 2],
) -> Result<()> {
    // Progress within a picture would hide that over the pictures.
    let silent = Reporter::silent();
    readings.scene = quick.describe(picture, &silent)?;
    for (mode, candidates) in lacking {
        let keys = candidates.iter().map(|candidate| key(mode, &candidate.answer));
        readings.captions.extend(keys.zip(quick.read(picture, mode, &candidates, true, &silent)?));
    }
    Ok(())
}
