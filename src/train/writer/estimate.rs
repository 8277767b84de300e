//! A run's time and memory before it starts. This machine's pace is measured on a thin slice of the
//! model with random weights, so nothing has to be downloaded or loaded.

use super::packing::{self, MAX_TARGETS};
use super::{measure, plan, tuning};
use crate::caption::{Writer, larger, quick};
use crate::dataset::{DataSet, Split};
use crate::device::{Device, Errand, Precision};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::error::Result;
use crate::hub::Hub;
use crate::jobs;
use crate::nn::smolvlm::{self, Config, Eye};
use crate::nn::{Backend, Checkpoint, siglip, smollm};
use crate::train::estimate::{BYTES_PER_TOKEN, Estimate, FIXED_BYTES, time};
use crate::train::examples::check_selection;
use crate::train::selection::{Chosen, select};
use crate::train::{Recipe, Subject};

const PROBE_LAYERS: usize = 2;
/// The probe's tree has this many captions, of this many tokens.
const PROBE_CAPTIONS: (u32, u32) = (8, 14);
/// The prompt's tokens beside the picture's.
const PROMPT_TOKENS: usize = 16;
/// The larger writer's whole prompt, with a usual description.
const DESCRIBED_TOKENS: usize = 44;
/// A sample's tokens come one at a time, each costing about as much as this many in a tree.
const SAMPLE_ROWS: f64 = 16.0 * 14.0;
/// Scoring a picture's captions costs about as much as this many more, and its networks take this memory.
const SCORING_ROWS: f64 = 300.0;
const SCORING_BYTES: f64 = 0.8e9;

/// Seconds on this machine.
pub struct Pace {
    subject: (Writer, ModelChoice),
    /// For the larger writer, with its decoder in the place of the quick one's.
    config: Config,
    look: f64,
    /// For one token in one layer: without a gradient, and with one.
    frozen: f64,
    tuned: f64,
}

struct TimeLooking<'a>(&'a Config);

impl Errand for TimeLooking<'_> {
    type Output = f64;

    fn run<B: Backend>(self, on: B) -> Result<f64> {
        let eye = Eye::load(&on, &Checkpoint::random(), self.0, || Ok(()))?;
        time(|| eye.look(&on, &siglip::grey_patches(&self.0.vision), None, || Ok(())).map(drop))
    }
}

impl Pace {
    fn subject(recipe: &Recipe) -> (Writer, ModelChoice) {
        (recipe.model.kind.reader(), recipe.put_into(recipe.choice(), AdapterChoice::None))
    }

    pub fn holds_for(&self, recipe: &Recipe) -> bool {
        self.subject == Self::subject(recipe)
    }

    /// Takes about a second. A model that is not downloaded yet is taken to be the default's size.
    pub fn measure(recipe: &Recipe, hub: &Hub) -> Result<Self> {
        jobs::lead_a_thread_pool();
        let (writer, choice) = Self::subject(recipe);
        let mut config = Config::of_default_model();
        match (writer, choice.weights(writer).folder_at_hand(hub)) {
            (Writer::Quick | Writer::Server, None) => {}
            (Writer::Quick | Writer::Server, Some(folder)) => config = quick::config_in(&folder)?,
            (Writer::Best, None) => config.text = smollm::Config::of_default_model().text,
            (Writer::Best, Some(folder)) => config.text = larger::config_in(&folder)?.text,
        }
        let mut slice = config.clone();
        slice.text.vocab_size = (config.text.vocab_size * PROBE_LAYERS).div_ceil(config.text.num_hidden_layers);
        (slice.text.num_hidden_layers, slice.vision.num_hidden_layers) = (PROBE_LAYERS, PROBE_LAYERS);

        let try_on = |device: Device| -> Result<(f64, f64, f64)> {
            let look = device.open(choice.precision, choice.gpu.as_deref(), TimeLooking(&slice))?;
            let on = device.open_to_train(choice.precision, plan(&Recipe::default(), PROBE_LAYERS, None))?;
            let decoder = smolvlm::load_decoder(&on, &Checkpoint::random(), &slice, || Ok(()))?;
            let trunk = decoder.embed(&vec![0; config.token_grid().pow(2) + PROMPT_TOKENS]);
            let exchanges: Vec<_> =
                (0..PROBE_CAPTIONS.0).map(|token| (&[][..], vec![token; PROBE_CAPTIONS.1 as usize])).collect();
            let packed = packing::pack(&trunk, decoder.width(), &exchanges, usize::MAX).remove(0);
            let loss = || measure(&on, &decoder, &packed, &recipe.loss, 1.0).map(|(_, loss)| loss);
            let frozen = time(|| loss().map(drop))?;
            let tuned = time(|| {
                tuning(&on)?.tracked(loss)?.backward().map(drop).map_err(Into::into).and_then(|()| on.finish())
            })?;
            let each = (packed.tree.len() * PROBE_LAYERS) as f64;
            Ok((look * config.vision.num_hidden_layers as f64 / PROBE_LAYERS as f64, frozen / each, tuned / each))
        };
        let mut devices = choice.device.attempts();
        let last = devices.pop().unwrap_or_default();
        let (look, frozen, tuned) =
            devices.into_iter().find_map(|device| try_on(device).ok()).map_or_else(|| try_on(last), Ok)?;
        Ok(Self { subject: (writer, choice), config, look, frozen, tuned })
    }

    /// Fails if the recipe leaves nothing to train on.
    pub fn estimate(&self, recipe: &Recipe, set: &DataSet) -> Result<Estimate> {
        let chosen = select(set, recipe);
        check_selection(set, recipe, &chosen)?;
        let of = |split| chosen.iter().filter(move |picture: &&Chosen| picture.split == split);
        let counts = |split| Chosen::count(&chosen, split);
        let (train, valid, text) = (counts(Split::Train), counts(Split::Valid), &self.config.text);

        let (kind, picture_tokens) = (recipe.model.kind, self.config.token_grid().pow(2));
        let trunk = if kind == Subject::Larger { DESCRIBED_TOKENS } else { picture_tokens + PROMPT_TOKENS } as f64;
        let targets = |picture: &Chosen| -> f64 {
            picture.captions.iter().map(|(_, caption)| caption.answer.len() as f64 / BYTES_PER_TOKEN + 1.0).sum()
        };
        let rows = |split| -> f64 { of(split).map(targets).map(|n| n + trunk * (n / MAX_TARGETS as f64).ceil()).sum() };
        let (layers, tuned) =
            (text.num_hidden_layers as f64, text.num_hidden_layers.min(recipe.lora.layers as usize) as f64);
        let steps = recipe.schedule.steps(train.pictures);
        let validations = (steps.div_ceil(recipe.validation.interval(steps)) + 1) as f64;
        let studying = rows(Split::Train)
            * f64::from(recipe.schedule.epochs)
            * (self.frozen * (layers - tuned) + self.tuned * tuned);
        let checking =
            (rows(Split::Valid) + f64::from(recipe.validation.samples) * (trunk + SAMPLE_ROWS)) * self.frozen * layers;

        let (heads, width, inner) = (text.heads(), text.hidden_size as f64, text.intermediate_size as f64);
        let (qkv, mixed) = (heads.row_width() as f64, heads.query_width() as f64);
        let (layer, head) = (width * (qkv + mixed + 3.0 * inner), width * text.vocab_size as f64);
        let weights = match recipe.machine.precision {
            Precision::Fast => (layers + tuned) * layer + 2.0 * head,
            Precision::Exact => 4.0 * (layers * layer + head),
        };
        let adapter = 4.0 * tuned * f64::from(recipe.lora.rank) * (7.0 * width + qkv + mixed + 3.0 * inner);
        let most_targets = of(Split::Train).map(targets).fold(0.0, f64::max).min(MAX_TARGETS as f64);
        let nodes = trunk + most_targets;
        // About how many tensors of each size the graph keeps. It errs high where the row operations are fused.
        let per_node = tuned * (24.0 * width + 5.0 * inner + 6.0 * heads.queries as f64 * nodes);
        let graph = 4.0 * (nodes * per_node + 5.0 * most_targets * text.vocab_size as f64);
        let pictures = (train.pictures + valid.pictures) as f64;
        if kind == Subject::Ranker {
            // Each picture is described, and each caption read twice. The fitting itself takes next to nothing.
            let reading =
                (2.0 * (rows(Split::Train) + rows(Split::Valid)) + pictures * SAMPLE_ROWS) * self.frozen * layers;
            let states = 4.0 * width * (train.captions + valid.captions) as f64;
            return Ok(Estimate {
                train,
                valid,
                steps,
                looking_seconds: pictures * self.look + reading,
                training_seconds: 0.0,
                memory_bytes: (FIXED_BYTES + weights + 2.0 * head + 3.0 * states) as u64,
                disk_bytes: (3.0 * states) as u64,
                download_bytes: 0,
            });
        }
        let scoring = f64::from(recipe.validation.scores && recipe.validation.samples > 0);
        let pictures = if kind == Subject::Larger { 0.0 } else { pictures };
        Ok(Estimate {
            train,
            valid,
            steps,
            looking_seconds: pictures * self.look,
            training_seconds: studying
                + validations
                    * (checking + scoring * SCORING_ROWS * f64::from(recipe.validation.samples) * self.frozen * layers),
            memory_bytes: (FIXED_BYTES + weights + 2.0 * head + 8.0 * adapter + graph + scoring * SCORING_BYTES) as u64,
            disk_bytes: (4.0 * adapter + pictures * 4.0 * picture_tokens as f64 * width) as u64,
            download_bytes: 0,
        })
    }
}
