//! A head's time and memory before it starts, from the sizes of the usual networks and one timed product.

use super::features::COPIES;
use super::labelled::{BUNDLE, Texts};
use crate::dataset::{Counts, DataSet, LabelledSet, Split};
use crate::engine::Loader;
use crate::error::Result;
use crate::hub::Hub;
use crate::score::{Duty, Measure, Network};
use crate::train::Recipe;
use crate::train::estimate::{BYTES_PER_TOKEN, Estimate, FIXED_BYTES, seconds_per_operation};
use crate::train::examples::check_selection;
use crate::train::selection::{Chosen, select};

/// The products' share of the networks' time.
const EFFICIENCY: f64 = 0.6;

/// In floating-point operations, and in values held.
struct Load {
    reading: f64,
    features: f64,
    weights: f64,
}

fn estimate(recipe: &Recipe, [train, valid]: [Counts; 2], examples: usize, load: Load, hub: &Hub) -> Result<Estimate> {
    let each = seconds_per_operation()? / EFFICIENCY;
    // An example's time goes on many small operations, which take about as long as this many in a product.
    let studying = 3e8 * examples as f64 * f64::from(recipe.schedule.epochs);
    let lacking = hub.scorer(&recipe.choice()).lacking(recipe.model.kind.duty().map_or(&[], Duty::networks));
    Ok(Estimate {
        train,
        valid,
        steps: recipe.schedule.steps(examples),
        looking_seconds: load.reading * each,
        training_seconds: studying * each,
        memory_bytes: (FIXED_BYTES + 4.0 * (load.weights + COPIES as f64 * load.features)) as u64,
        disk_bytes: (4.0 * load.features) as u64,
        download_bytes: lacking.into_iter().map(Network::download_bytes).sum(),
    })
}

/// For the judge or the fluency head. Fails if the recipe leaves nothing to train on.
pub fn of_captions(recipe: &Recipe, set: &DataSet, hub: &Hub) -> Result<Estimate> {
    let chosen = select(set, recipe);
    check_selection(set, recipe, &chosen)?;
    let counts = [Split::Train, Split::Valid].map(|split| Chosen::count(&chosen, split));
    let bytes: usize = chosen.iter().flat_map(|picture| &picture.captions).map(|(_, it)| it.answer.len()).sum();
    let (tokens, pictures) = (bytes as f64 / BYTES_PER_TOKEN, chosen.len() as f64);
    let texts = (counts[0].captions + counts[1].captions) as f64;
    let load = if recipe.model.kind.duty() == Some(Measure::Humour.into()) {
        // For each picture, ResNet-50, and two random texts to write and to read.
        Load {
            reading: 1.7e8 * tokens + 2.5e10 * pictures,
            features: 2304.0 * (texts + 3.0 * pictures),
            weights: 1.9e8,
        }
    } else {
        Load { reading: 2.0 * 2.5e8 * tokens, features: 6.0 * texts, weights: 1.7e8 }
    };
    estimate(recipe, counts, counts[0].pictures, load, hub)
}

pub fn of_texts(recipe: &Recipe, set: &LabelledSet, hub: &Hub) -> Result<Estimate> {
    let Texts { train, valid } = Texts::select(set, recipe)?;
    let tokens = train.iter().chain(&valid).map(|row| row.text.len() as f64 / BYTES_PER_TOKEN + 2.0).sum::<f64>();
    let load = Load { reading: 3e7 * tokens, features: 2688.0 * (train.len() + valid.len()) as f64, weights: 2.3e7 };
    let counts = [&train, &valid].map(|list| Counts { pictures: 0, captions: list.len() });
    estimate(recipe, counts, train.len().div_ceil(BUNDLE), load, hub)
}
