//! What is explained, and the way to whichever model it is.

use std::path::Path;
use std::sync::Arc;

use super::{AdapterChoice, Engine, ModelChoice};
use crate::dataset::Mode;
use crate::error::Result;
use crate::explain::judge::JudgeProbe;
use crate::explain::record::Provenance;
use crate::explain::{Probe, Target};
use crate::jobs::Reporter;
use crate::picture::Picture;
use crate::score::Scorer;

#[derive(Clone)]
pub struct Subject {
    pub target: Target,
    pub picture: Arc<Picture>,
    pub mode: Mode,
    pub caption: String,
}

impl Subject {
    /// For asking about the model itself.
    pub fn blank(target: Target) -> Self {
        let picture = Arc::new(Picture::of_pixels(image::RgbImage::new(1, 1)));
        Self { target, picture, mode: Mode::default(), caption: "it".to_owned() }
    }

    pub fn on_generator<T>(
        &self,
        engine: &mut Engine,
        reporter: &Reporter,
        work: impl Fn(&mut dyn Probe, &Reporter) -> Result<T>,
    ) -> Result<T> {
        engine.run(reporter, |captioner| {
            work(captioner.probe(&self.picture, self.mode, &self.caption)?.as_mut(), reporter)
        })
    }

    pub fn on_judge<T>(
        &self,
        scorer: &mut Scorer,
        reporter: &Reporter,
        work: impl Fn(&mut dyn Probe, &Reporter) -> Result<T>,
    ) -> Result<T> {
        work(&mut JudgeProbe::new(scorer, &self.picture, &self.caption, reporter)?, reporter)
    }

    pub fn provenance(&self, choice: &ModelChoice, path: &Path, instead_of: Option<String>) -> Provenance {
        let ([model, adapter, precision], image) = (choice.names(self.target), path.to_string_lossy().into_owned());
        Provenance {
            image,
            image_sha256: self.picture.id.as_str().to_owned(),
            mode: self.mode,
            model,
            adapter,
            precision,
            instead_of,
        }
    }
}

impl ModelChoice {
    /// The target's model, its trained weights, and its precision.
    pub fn names(&self, target: Target) -> [String; 3] {
        let name = |weights: &AdapterChoice, noun| match weights {
            AdapterChoice::Folder(folder) => folder.display().to_string(),
            other => other.label(noun).to_lowercase(),
        };
        let networks =
            self.scores.models.as_ref().map_or("ResNet-50 and GPT-2".to_owned(), |it| it.display().to_string());
        let precision = format!("{:?}", self.precision).to_lowercase();
        match target {
            Target::Generator => {
                let (model, weights, noun) = self.in_use();
                [model.to_owned(), name(weights, noun), precision]
            }
            Target::Judge => [networks, name(&self.scores.judge, "humour judge"), "exact".to_owned()],
        }
    }
}
