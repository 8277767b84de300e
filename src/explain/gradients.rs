//! One backward pass through the decoder gives both token saliency and Grad-CAM on its attention.

use std::ops::Range;

use candle_core::{D, Tensor, Var};

use super::Map;
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::nn::Backend;
use crate::nn::KvCache;
use crate::nn::candle::Candle;
use crate::nn::llama::Llama;

const STAGE: &str = "Tracing the caption back";

pub struct Question<'a> {
    /// The prompt's last token, from which the caption's first is predicted.
    pub lead: u32,
    /// The caption's tokens, and then the end token.
    pub answer: &'a [u32],
    /// Which of `answer` to explain. The target is the sum of their log-probabilities.
    pub explained: Range<usize>,
    /// Where the picture tokens are in the prompt.
    pub picture: Range<usize>,
}

pub struct Gradients {
    pub logprobs: Vec<f32>,
    pub saliency: Vec<f32>,
    pub gradcam: Map,
}

/// `cache` holds the prompt up to `lead`. Nothing in it depends on what is measured here, so it
/// stays out of the graph.
pub fn trace(
    on: &Candle,
    decoder: &Llama<Candle>,
    mut cache: KvCache<Candle>,
    question: &Question,
    reporter: &Reporter,
) -> Result<Gradients> {
    let Question { lead, answer, explained, picture } = question;
    let words = answer.len() - 1;
    let inputs = decoder.embed(&[&[*lead], &answer[..words]].concat());
    let inputs = Var::from_tensor(&on.upload(&inputs, decoder.width())?)?;

    reporter.step(STAGE, 0, 2)?;
    cache.tree.extend_line(answer.len());
    let pass = decoder.pass(on, &cache)?.tapping(picture.clone());
    let hidden = decoder.forward(on, inputs.as_tensor().clone(), &pass, &mut cache)?;
    let targets = Tensor::new(*answer, &on.device)?.unsqueeze(1)?;
    let logprobs = candle_nn::ops::log_softmax(&decoder.logits(on, &hidden)?, D::Minus1)?.gather(&targets, 1)?;

    reporter.step(STAGE, 1, 2)?;
    let gradients = logprobs.narrow(0, explained.start, explained.len())?.sum_all()?.backward()?;
    let gradient = |of: &Var| gradients.get(of).ok_or_else(|| Error::Compute("a gradient was cut".to_owned()));

    let mut layers = Vec::new();
    for tap in pass.into_taps() {
        let relevance = (&tap.weights * gradient(&tap.probe)?)?.narrow(1, explained.start, explained.len())?;
        layers.push(relevance.relu()?.mean(0)?.sum(0)?);
    }
    let result = Gradients {
        logprobs: on.download(&logprobs)?,
        saliency: on.download(&gradient(&inputs)?.narrow(0, 1, words)?.sqr()?.sum(1)?.sqrt()?)?,
        gradcam: Map::square(on.download(&Tensor::stack(&layers, 0)?.sum(0)?)?),
    };
    let finite = result.logprobs.iter().chain(&result.saliency).all(|value| value.is_finite());
    if finite { Ok(result) } else { Err(Error::not_numbers()) }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::caption::quick::Parts;
    use crate::nn::smolvlm;
    use crate::nn::tests::{error, noise};

    /// The parity tests hold the CPU's kernels to PyTorch, and this holds the GPUs' path to those.
    #[test]
    fn plain_arithmetic_gives_the_same_gradients_as_the_fused_kernels() {
        let model = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tiny/model");
        let parts = Parts::open(&model, None).unwrap();
        let cpu = || Candle::new(candle_core::Device::Cpu);
        let [fused, plain] = [cpu(), Candle { fused: None, ..cpu() }].map(|on| {
            let decoder = smolvlm::load_decoder(&on, &parts.checkpoint, &parts.config, || Ok(())).unwrap();
            let cache = decoder.start(&on, &noise(6 * decoder.width(), 0)).unwrap();
            let question = Question { lead: 9, answer: &[40, 41, 42, 43], explained: 0..4, picture: 1..5 };
            let found = trace(&on, &decoder, cache, &question, &Reporter::silent()).unwrap();
            [found.logprobs, found.saliency, found.gradcam.values]
        });
        for (fused, plain) in fused.iter().zip(&plain) {
            assert!(error(plain, fused) < 1e-4, "{plain:?} {fused:?}");
        }
    }
}
