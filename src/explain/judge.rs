//! The humour judge under the probe, as in figure 7 of OxfordTVG-HIC: Grad-CAM (Selvaraju et al., 2017) on its
//! ResNet, and gradients at its GPT-2's embeddings.

use candle_core::{Tensor, Var};
use image::RgbImage;

use super::gradients::{gradient_of, saliencies};
use super::rollout::Plan;
use super::{Branch, Depths, Map, Probe, Target, Text, Trace};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::picture::Picture;
use crate::score::{Judge, Scorer, text};

pub struct JudgeProbe<'a> {
    judge: Judge<'a>,
    picture: &'a Picture,
    text: Text,
    embeddings: Tensor,
    /// The caption's, once they have been needed.
    features: Option<Tensor>,
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Error::Input(format!("the judge has no {what}")))
}

impl<'a> JudgeProbe<'a> {
    /// Downloads the judge's networks if need be. Its text is the caption as the judge reads it, evened out.
    pub fn new(scorer: &'a mut Scorer, picture: &'a Picture, caption: &str, reporter: &Reporter) -> Result<Self> {
        text::obstacle(caption).map_or(Ok(()), |reason| Err(Error::Input(reason)))?;
        let judge = scorer.judge(picture, reporter)?;
        let (caption, (ids, spans)) = (text::evened(caption), judge.language.encode(caption)?);
        let tokens = ids.iter().map(|id| judge.language.decode(&[*id])).collect();
        let embeddings = judge.language.embed(&ids)?;
        Ok(Self { judge, picture, text: Text { caption, tokens, spans }, embeddings, features: None })
    }

    fn logit(&self, text: &Tensor, picture: &Tensor) -> Result<Tensor> {
        let head = &self.judge.head;
        head.check_fit(text.elem_count(), picture.elem_count())?;
        Ok(head.logits(&head.standardise("text", text)?, Some(&head.standardise("picture", picture)?))?.sum_all()?)
    }

    /// A blank caption has its positions, and embeddings of zero.
    fn follow(&self, branch: &Branch) -> Result<Trace> {
        let inputs = Var::from_tensor(&(&self.embeddings * f64::from(branch.blend))?)?;
        let stages = if branch.maps { self.judge.sight.tapped(&self.picture.pixels)? } else { Vec::new() };
        let seen = match stages.last() {
            Some((map, _)) => map.mean_keepdim(0)?,
            None => Tensor::new(&self.judge.seen[..], inputs.device())?.unsqueeze(0)?,
        };
        let logit = self.logit(&self.judge.language.features_of(&inputs)?, &seen)?;
        let (gradients, target) = (logit.backward()?, logit.to_scalar::<f32>()?);
        let cam = |(map, tap): &(Tensor, Var)| {
            let weights = gradient_of(&gradients, tap)?.mean_keepdim(0)?.t()?;
            Ok(Map::square(map.detach().matmul(&weights)?.relu()?.flatten_all()?.to_vec1()?))
        };
        let [norms, products, gains] =
            saliencies(&gradient_of(&gradients, &inputs)?, &self.embeddings, &self.embeddings)?;
        let relevance = stages.iter().map(cam).collect::<Result<_>>()?;
        let trace = Trace { terms: vec![target], target, norms, products, gains, relevance, ..Trace::default() };
        if target.is_finite() { Ok(trace) } else { Err(Error::not_numbers()) }
    }
}

impl Probe for JudgeProbe<'_> {
    fn text(&self) -> &Text {
        &self.text
    }

    fn depths(&self) -> Depths {
        Depths { target: Target::Judge, vision: 0, traced: self.judge.sight.stages(), heads: 0 }
    }

    fn pixels(&self) -> &RgbImage {
        &self.picture.pixels
    }

    fn token(&self, _: &str) -> Result<u32> {
        unsupported("choice of words")
    }

    fn read(&mut self, pixels: &RgbImage, _: &Reporter) -> Result<Vec<f32>> {
        let text = self.features.take().map_or_else(|| self.judge.language.features_of(&self.embeddings), Ok)?;
        let seen = Tensor::new(self.judge.sight.features(pixels)?, text.device())?.unsqueeze(0)?;
        let logit = self.logit(&text, &seen)?.to_scalar()?;
        self.features = Some(text);
        Ok(vec![logit])
    }

    fn rollout(&mut self, _: &Plan, _: &Reporter) -> Result<Map> {
        unsupported("attention over the picture")
    }

    fn trace(&mut self, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>> {
        let mut each = reporter.counter("Tracing the judge's verdict back", branches.len());
        branches.iter().map(|branch| each().and_then(|()| self.follow(branch))).collect()
    }
}
