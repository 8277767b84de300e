//! Gradients through the decoder, which give both token saliency and Grad-CAM on its attention.
//!
//! Each target gets its own copy of the caption, as a branch of one tree. Branches do not see each other, so one
//! backward pass from the sum of the targets leaves each one's gradient in its own rows.

use std::ops::Range;

use candle_core::backprop::GradStore;
use candle_core::{D, Tensor, Var};

use super::{Branch, Map, RIVALS, Rival, Trace};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::nn::candle::{Candle, with_values};
use crate::nn::llama::Llama;
use crate::nn::{Backend, KvCache, Odds};

const STAGE: &str = "Tracing the caption back";
/// Branches share a pass up to this many tokens, which bounds its memory.
const ROWS_PER_PASS: usize = 96;

pub struct Question<'a> {
    pub on: &'a Candle,
    pub decoder: &'a Llama<Candle>,
    /// Up to `lead`. Nothing in it depends on what is measured here, so it stays out of the graph.
    pub prompt: &'a KvCache<Candle>,
    /// The prompt's last token, from which the caption's first is predicted.
    pub lead: u32,
    /// What each token of a blank caption is.
    pub blank: u32,
    /// The caption's tokens, and then the end token.
    pub answer: &'a [u32],
    /// Where the picture tokens are in the prompt.
    pub picture: Range<usize>,
}

pub fn gradient_of(gradients: &GradStore, of: &Var) -> Result<Tensor> {
    gradients.get(of).cloned().ok_or_else(|| Error::Compute("a gradient was cut".to_owned()))
}

/// [`Trace::norms`], [`Trace::products`] and [`Trace::gains`], from a row of each for each token.
pub fn saliencies(gradient: &Tensor, embeddings: &Tensor, from_blank: &Tensor) -> Result<[Vec<f32>; 3]> {
    let dot = |other: &Tensor| (gradient * other)?.sum(1);
    let all: [Vec<f32>; 3] =
        [dot(gradient)?.sqrt()?.to_vec1()?, dot(embeddings)?.to_vec1()?, dot(from_blank)?.to_vec1()?];
    if all.iter().flatten().all(|value| value.is_finite()) { Ok(all) } else { Err(Error::not_numbers()) }
}

/// Rivals come without their text.
pub fn trace(question: &Question, branches: &[Branch], reporter: &Reporter) -> Result<Vec<Trace>> {
    let passes: Vec<_> = crate::nn::passes(branches, ROWS_PER_PASS, |branch| branch.terms.end).collect();
    let (mut each_half, mut traces) = (reporter.counter(STAGE, 2 * passes.len()), Vec::new());
    for branches in passes {
        traces.extend(trace_together(question, branches, &mut each_half)?);
    }
    Ok(traces)
}

fn trace_together(
    question: &Question,
    branches: &[Branch],
    mut each_half: impl FnMut() -> Result<()>,
) -> Result<Vec<Trace>> {
    let &Question { on, decoder, prompt, lead, blank, answer, ref picture } = question;
    let embed = |tokens: &[u32]| on.upload(&decoder.embed(tokens), decoder.width());
    let real = embed(&[&[lead], &answer[..answer.len() - 1]].concat())?;
    let from_blank = (&real - embed(&[vec![lead], vec![blank; answer.len() - 1]].concat())?)?;

    each_half()?;
    let (mut cache, mut inputs, mut firsts, mut rows) = (prompt.fork(on)?, Vec::new(), Vec::new(), Vec::new());
    for Branch { terms, blend, .. } in branches {
        let first = cache.tree.len() - prompt.tree.len();
        (0..terms.end).fold(prompt.tree.last(), |parent, _| Some(cache.tree.push(parent)));
        inputs.push((&real - (&from_blank * f64::from(1.0 - blend))?)?.narrow(0, 0, terms.end)?);
        rows.extend(terms.clone().map(|term| (first + term) as u32));
        firsts.push(first);
    }
    let (inputs, pass) = (Var::from_tensor(&Tensor::cat(&inputs, 0)?)?, decoder.pass(on, &cache)?);
    let pass = if branches.iter().any(|branch| branch.maps) { pass.tapping(picture.clone()) } else { pass };
    let hidden = decoder.forward(on, inputs.as_tensor().clone(), &pass, &mut cache)?;
    let logprobs = candle_nn::ops::log_softmax(&decoder.logits(on, &on.gather(&hidden, &rows, 1)?)?, D::Minus1)?;

    // The targets as weights on two columns: the caption's token, and any foil.
    let each_term = || branches.iter().flat_map(|branch| branch.terms.clone().map(move |term| (branch, term)));
    let foil = |(branch, term): (&Branch, usize)| branch.foil.filter(|_| term + 1 == branch.terms.end);
    let columns: Vec<u32> = each_term().flat_map(|it| [answer[it.1], foil(it).unwrap_or(0)]).collect();
    let weights: Vec<f32> = each_term().flat_map(|it| [1.0, -f32::from(foil(it).is_some())]).collect();
    let picked =
        (logprobs.gather(&Tensor::from_vec(columns, (rows.len(), 2), &on.device)?, 1)? * on.upload(&weights, 2)?)?;

    each_half()?;
    let gradients = picked.sum_all()?.backward()?;
    let width = logprobs.dim(1)?;
    let rival = |(token, logprob)| Rival { token, logprob, text: String::new(), end: false };
    let mut top = with_values(&logprobs, |values| Odds::from_logits(values, width, RIVALS, &[]))?.top.into_iter();
    let (mut picked, taps) = (picked.to_vec2::<f32>()?.into_iter(), pass.into_taps());
    let read = |(Branch { terms, maps, .. }, first): (&Branch, usize)| {
        let gradient = gradient_of(&gradients, &inputs)?.narrow(0, first, terms.end)?;
        let all = saliencies(&gradient, &real.narrow(0, 0, terms.end)?, &from_blank.narrow(0, 0, terms.end)?)?;
        let [norms, products, gains] = all.map(|with_lead| with_lead[1..].to_vec());
        let own: Vec<Vec<f32>> = picked.by_ref().take(terms.len()).collect();
        let (terms_found, target) = (own.iter().map(|pair| pair[0]).collect(), own.iter().flatten().sum::<f32>());
        let rivals = top.by_ref().take(terms.len()).map(|row| row.into_iter().map(rival).collect()).collect();
        let mut trace = Trace { terms: terms_found, target, rivals, norms, products, gains, ..Trace::default() };
        for tap in taps.iter().filter(|_| *maps) {
            let explained = |all: &Tensor| all.narrow(1, first + terms.start, terms.len());
            let (weights, gradient) = (explained(&tap.weights)?, explained(&gradient_of(&gradients, &tap.probe)?)?);
            trace.relevance.push(Map::square((&weights * gradient)?.relu()?.mean(0)?.sum(0)?.to_vec1()?));
            trace.attention.push(weights.sum(1)?.to_vec2()?.into_iter().map(Map::square).collect());
        }
        if target.is_finite() { Ok(trace) } else { Err(Error::not_numbers()) }
    };
    branches.iter().zip(firsts).map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::caption::quick::Parts;
    use crate::nn::smolvlm;
    use crate::nn::tests::{error, noise};

    /// The parity tests hold the CPU's kernels to PyTorch, and this holds the GPUs' path to those.
    #[test]
    fn plain_arithmetic_gives_the_same_gradients_as_the_fused_kernels() {
        let model = crate::files::in_project("tests/fixtures/tiny/model");
        let parts = Parts::open(&model, None).unwrap();
        let cpu = || Candle::new(candle_core::Device::Cpu);
        let [fused, plain] = [cpu(), Candle { fused: None, ..cpu() }].map(|on| {
            let decoder = smolvlm::load_decoder(&on, &parts.checkpoint, &parts.config, || Ok(())).unwrap();
            let cache = decoder.start(&on, &noise(6 * decoder.width(), 0)).unwrap();
            let (on, decoder, answer) = (&on, &decoder, &[40, 41, 42, 43]);
            let question = Question { on, decoder, prompt: &cache, lead: 9, blank: 7, answer, picture: 1..5 };
            let found = trace(&question, &[Branch::of(0..4)], &Reporter::silent()).unwrap().remove(0);
            [found.terms, found.norms, Map::sum(found.relevance.iter()).values]
        });
        for (fused, plain) in fused.iter().zip(&plain) {
            assert!(error(plain, fused) < 1e-4, "{plain:?} {fused:?}");
        }
    }
}
