//! A system's time and memory before it starts, from the sizes of the usual networks and one timed product.

use super::first_weights;
use crate::caption::Baseline;
use crate::caption::baseline::Design;
use crate::dataset::{DataSet, Split};
use crate::error::Result;
use crate::hub::{Hub, Network};
use crate::nn::clipcap::Mapping;
use crate::train::Recipe;
use crate::train::estimate::{BYTES_PER_TOKEN, Estimate, FIXED_BYTES, seconds_per_operation};
use crate::train::examples::check_selection;
use crate::train::selection::{Chosen, select};

/// The products' share of the networks' time.
const EFFICIENCY: f64 = 0.6;
/// For each picture, a trained value's gradient is made and summed in about the time of this many operations.
const BOOKKEEPING: f64 = 500.0;

/// In floating-point operations, but for the weights.
struct Load {
    /// Once for each picture.
    looking: f64,
    /// Forwards, for each picture in each epoch, and for each token of its captions.
    picture: f64,
    token: f64,
    frozen_weights: f64,
    trained_weights: f64,
    graph_bytes: f64,
    cached_bytes: f64,
}

impl Load {
    fn of(design: &Design) -> Self {
        match design {
            Design::ClipCap { plan } => {
                let [prefix, hidden, layers] = [plan.prefix, plan.hidden, plan.layers].map(f64::from);
                let mapper = match plan.mapper {
                    Mapping::Mlp => 768.0 * hidden * (1.0 + prefix),
                    Mapping::Transformer => 768.0 * 768.0 * (prefix + 8.0 * layers),
                };
                // Frozen layers run in 8 bits, and have no gradient of their own.
                let (token, tuned) = if plan.tune_gpt2 { (2.5e8, 8.5e7) } else { (4e7, 0.0) };
                Self {
                    looking: 1.2e10,
                    picture: prefix * token
                        + 2.0 * mapper * if plan.mapper == Mapping::Mlp { 1.0 } else { 2.0 * prefix },
                    token,
                    frozen_weights: 1.6e8,
                    trained_weights: mapper + tuned,
                    graph_bytes: 5e8,
                    cached_bytes: 1e4,
                }
            }
            Design::Blip { plan } => Self {
                looking: 0.0,
                picture: 1.6e10 + if plan.tune_vision { 1.1e11 } else { 1.5e10 },
                token: 2.7e8,
                frozen_weights: 2.5e8,
                trained_weights: if plan.tune_vision { 2.2e8 } else { 1.4e8 },
                graph_bytes: if plan.tune_vision { 4e9 } else { 1e9 },
                cached_bytes: 0.0,
            },
            Design::Mtmsg { plan, .. } => {
                let [width, layers, words, side] =
                    [plan.width, plan.layers, plan.vocabulary, plan.picture_side].map(f64::from);
                let (rows, layer) =
                    (f64::from(plan.max_objects + plan.max_ocr_tokens / 3), 12.0 * width * width * layers);
                let subwords = f64::from(plan.subword_buckets) * f64::from(plan.subword_width);
                Self {
                    // OCR, and DETR.
                    looking: 1e10 + 3.5e5 * side * side,
                    picture: 2.0 * layer * rows,
                    token: 2.0 * (layer + width * words),
                    frozen_weights: 1.5e8,
                    trained_weights: layer + width * (words + 2000.0) + subwords,
                    graph_bytes: 2e8,
                    cached_bytes: 2700.0 * rows,
                }
            }
        }
    }
}

/// Fails if the recipe leaves nothing to train on.
pub fn of(recipe: &Recipe, baseline: Baseline, set: &DataSet, hub: &Hub) -> Result<Estimate> {
    let (design, chosen) = (first_weights(recipe, baseline, &recipe.model.start())?.design, select(set, recipe));
    check_selection(set, recipe, &chosen)?;
    let (load, each) = (Load::of(&design), seconds_per_operation()? / EFFICIENCY);
    let [train, valid] = [Split::Train, Split::Valid].map(|split| Chosen::count(&chosen, split));
    let forwards = |split| -> f64 {
        let tokens =
            |it: &Chosen| it.captions.iter().map(|(_, it)| it.answer.len() as f64 / BYTES_PER_TOKEN + 1.0).sum::<f64>();
        chosen.iter().filter(|it| it.split == split).map(|it| load.picture + load.token * tokens(it)).sum()
    };
    let steps = recipe.schedule.steps(train.pictures);
    let validations = (steps.div_ceil(recipe.validation.interval(steps)) + 1) as f64;
    let epoch = 3.0 * forwards(Split::Train) + BOOKKEEPING * load.trained_weights * train.pictures as f64;
    let lacking = recipe.choice().sources(hub).lacking(&design);
    Ok(Estimate {
        train,
        valid,
        steps,
        looking_seconds: chosen.len() as f64 * load.looking * each,
        training_seconds: (epoch * f64::from(recipe.schedule.epochs) + validations * forwards(Split::Valid)) * each,
        memory_bytes: (FIXED_BYTES + 4.0 * (load.frozen_weights + 8.0 * load.trained_weights) + load.graph_bytes)
            as u64,
        disk_bytes: (16.0 * load.trained_weights + chosen.len() as f64 * load.cached_bytes) as u64,
        download_bytes: lacking.into_iter().map(Network::download_bytes).sum(),
    })
}
