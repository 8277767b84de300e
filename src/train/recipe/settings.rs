//! Each number and switch in a recipe, with its range and meaning. The parser checks these and the window edits them.

use std::ops::RangeInclusive;

use super::{Decay, Recipe, Subject};
use crate::dataset::Purpose;
use crate::nn::clipcap::Mapping;
use crate::train::loss::Kernel;

pub enum Value<'a> {
    Count(&'a mut u32, RangeInclusive<u32>),
    Number(&'a mut f64, RangeInclusive<f64>),
    Switch(&'a mut bool),
}

pub struct Setting<'a> {
    pub key: &'static str,
    pub label: &'static str,
    pub meaning: &'static str,
    pub value: Value<'a>,
    /// Whether it has any effect, given the recipe's kind, kernel and decay.
    pub applies: bool,
}

const MANY: u32 = 100_000_000;

impl Recipe {
    #[rustfmt::skip]
    pub fn settings(&mut self) -> Vec<Setting<'_>> {
        use Value::{Count, Number, Switch};
        let Self { seed, data, model, lora, ranker, head, clipcap, blip, mtmsg, loss, optimiser, schedule, validation, machine, .. } = self;
        let (writes, scores, judges) = (model.kind.writer().is_some(), model.kind.duty().is_some(), model.kind == Subject::Judge);
        let (kernel, in_steps) = (if model.kind.writes() { loss.kernel } else { Kernel::None }, schedule.decay == Decay::Step);
        let [maps, tunes, points] = [Subject::ClipCap, Subject::Blip, Subject::Mtmsg].map(|kind| model.kind == kind);
        let (is_mlp, learns_subwords) = (clipcap.mapper == Mapping::Mlp, points && mtmsg.vectors.is_none());
        let when = |applies, key, label, value, meaning| Setting { key, label, meaning, value, applies };
        let always = |key, label, value, meaning| when(true, key, label, value, meaning);
        vec![
            always("schedule.epochs", "Epochs", Count(&mut schedule.epochs, 1..=100_000),
                "How many times the model sees each picture."),
            always("optimiser.learning_rate", "Learning rate", Number(&mut optimiser.learning_rate, 1e-9..=10.0),
                "The size of the steps at their largest."),
            always("schedule.pictures_per_step", "Pictures per step", Count(&mut schedule.pictures_per_step, 1..=65_536),
                "Gradients are averaged over this many pictures, with all their captions. It costs no memory."),
            always("schedule.warm_up_steps", "Warm-up steps", Count(&mut schedule.warm_up_steps, 0..=MANY),
                "The learning rate rises from nothing over this many steps."),
            when(in_steps, "schedule.drop_every", "Steps between drops", Count(&mut schedule.drop_every, 1..=MANY),
                "The learning rate drops after every this many steps."),
            when(in_steps, "schedule.drop_factor", "Drop factor", Number(&mut schedule.drop_factor, 0.001..=1.0),
                "Each drop multiplies the learning rate by this."),
            when(kernel == Kernel::Sigmoid, "loss.alpha", "Kernel alpha", Number(&mut loss.alpha, 0.01..=1000.0),
                "The larger it is, the later in a caption the penalty on wrong words sets in."),
            when(kernel == Kernel::Gaussian, "loss.beta", "Kernel beta", Number(&mut loss.beta, 0.01..=1000.0),
                "The token at which the penalty on wrong words reaches 63% of its full weight."),
            when(kernel == Kernel::Linear, "loss.gamma", "Kernel gamma", Number(&mut loss.gamma, 0.0..=1000.0),
                "The weight of the penalty on wrong words at a caption's last token."),
            when(writes, "lora.rank", "LoRA rank", Count(&mut lora.rank, 1..=256),
                "How much the adapter can hold. Its size grows with this."),
            when(writes, "lora.alpha", "LoRA alpha", Number(&mut lora.alpha, 0.01..=10_000.0),
                "The adapter's effect is scaled by alpha over rank."),
            when(writes, "lora.layers", "Layers to adapt", Count(&mut lora.layers, 1..=1000),
                "How many of the decoder's layers learn, counted from the top. Fewer are quicker."),
            when(model.kind == Subject::Ranker, "ranker.state_share", "Hidden state's share", Number(&mut ranker.state_share, 0.0..=1.0),
                "How freely the weights on the model's hidden state move. More needs more ratings."),
            when(scores, "head.hidden", "Hidden units", Count(&mut head.hidden, 0..=4096),
                "The width of the head's hidden layer on the text. 0 leaves it out."),
            when(judges, "head.rank", "Bilinear rank", Count(&mut head.rank, 0..=1024),
                "The size of the term that matches a caption to its picture. 0 leaves it out, as the paper does."),
            when(judges, "head.penalty", "Bilinear penalty", Number(&mut head.penalty, 0.0..=1000.0),
                "Keeps that term small. Fewer pictures need more."),
            when(maps, "clipcap.tune_gpt2", "Tune GPT-2", Switch(&mut clipcap.tune_gpt2),
                "Trains GPT-2's layers too, which takes far more time and a lower learning rate."),
            when(maps, "clipcap.prefix", "Prefix length", Count(&mut clipcap.prefix, 1..=64),
                "How many embeddings stand for the picture."),
            when(maps && is_mlp, "clipcap.hidden", "Mapper's hidden units", Count(&mut clipcap.hidden, 1..=16_384),
                "The width of the mapping network's hidden layer."),
            when(maps && !is_mlp, "clipcap.layers", "Mapper's layers", Count(&mut clipcap.layers, 1..=24),
                "The depth of the mapping transformer."),
            when(tunes, "blip.tune_vision", "Tune the vision tower", Switch(&mut blip.tune_vision),
                "Otherwise only the decoder learns."),
            when(points, "mtmsg.hashtag", "Hashtag", Switch(&mut mtmsg.hashtag),
                "Whether the model is given the hashtag."),
            when(points, "mtmsg.visual", "Objects", Switch(&mut mtmsg.visual),
                "Whether it is given the picture's objects."),
            when(points, "mtmsg.ocr", "OCR tokens", Switch(&mut mtmsg.ocr),
                "Whether it is given the words in the picture."),
            when(points, "mtmsg.pointer", "Pointer", Switch(&mut mtmsg.pointer),
                "Whether it can copy one of those words."),
            when(points, "mtmsg.iterative", "Iterative decoding", Switch(&mut mtmsg.iterative),
                "Otherwise each word is chosen without sight of those before it."),
            when(points, "mtmsg.width", "Width", Count(&mut mtmsg.width, 1..=2048),
                "The size of every embedding. The heads must divide it."),
            when(points, "mtmsg.layers", "Layers", Count(&mut mtmsg.layers, 1..=24),
                "The depth of the multimodal transformer."),
            when(points, "mtmsg.heads", "Heads", Count(&mut mtmsg.heads, 1..=64),
                "Its heads of attention."),
            when(points, "mtmsg.dropout", "Dropout", Number(&mut mtmsg.dropout, 0.0..=0.9),
                "The part of its values that is dropped in training."),
            when(points, "mtmsg.vocabulary", "Vocabulary", Count(&mut mtmsg.vocabulary, 1..=200_000),
                "How many of the captions' commonest words it can write without copying."),
            when(points, "mtmsg.max_objects", "Most objects", Count(&mut mtmsg.max_objects, 1..=100),
                "The detector's likeliest guesses that it is given."),
            when(points, "mtmsg.max_ocr_tokens", "Most OCR tokens", Count(&mut mtmsg.max_ocr_tokens, 1..=200),
                "The first this many words in the picture are used."),
            when(points, "mtmsg.picture_side", "Picture size", Count(&mut mtmsg.picture_side, 64..=800),
                "In pixels on the short side. Smaller is quicker, and misses small things."),
            when(learns_subwords, "mtmsg.subword_buckets", "Subword buckets", Count(&mut mtmsg.subword_buckets, 1..=2_000_000),
                "How many vectors the words' n-grams share."),
            when(learns_subwords, "mtmsg.subword_width", "Subword width", Count(&mut mtmsg.subword_width, 1..=1024),
                "The size of each of those vectors."),
            always("optimiser.beta1", "AdamW beta 1", Number(&mut optimiser.beta1, 0.0..=0.999_999),
                "How long the mean of the gradients remembers."),
            always("optimiser.beta2", "AdamW beta 2", Number(&mut optimiser.beta2, 0.0..=0.999_999),
                "How long the mean of their squares remembers."),
            always("optimiser.weight_decay", "Weight decay", Number(&mut optimiser.weight_decay, 0.0..=10.0),
                "Pulls the adapter's weights towards zero."),
            always("optimiser.clip", "Gradient clipping", Number(&mut optimiser.clip, 0.0..=1e6),
                "A longer gradient is cut to this length. 0 turns that off."),
            always("data.valid_fraction", "Share held out", Number(&mut data.valid_fraction, 0.0..=0.9),
                "The part of the pictures kept for validation, if the data set has no such split."),
            when(!matches!(model.kind.purpose(), Purpose::Sorting(_)), "data.max_captions", "Captions per picture", Count(&mut data.max_captions, 0..=MANY),
                "Only this many of each picture's captions are used, best scored first. 0 uses all."),
            always("data.max_pictures", "Training pictures", Count(&mut data.max_pictures, 0..=MANY),
                "Only the first this many pictures are trained on. 0 uses all."),
            always("validation.every", "Steps between validations", Count(&mut validation.every, 0..=MANY),
                "0 validates ten times in the run."),
            always("validation.patience", "Patience", Count(&mut validation.patience, 0..=MANY),
                "Stops after this many validations with no gain, and keeps the best weights. 0 keeps the last."),
            always("validation.max_pictures", "Validation pictures", Count(&mut validation.max_pictures, 0..=MANY),
                "Only the first this many held-out pictures are measured. 0 uses all."),
            when(!scores, "validation.samples", "Sample pictures", Count(&mut validation.samples, 0..=16),
                "How many pictures get a sample caption at each validation."),
            always("machine.checkpoint_seconds", "Seconds between checkpoints", Count(&mut machine.checkpoint_seconds, 0..=86_400),
                "The most work that a crash can lose."),
            always("seed", "Seed", Count(seed, 0..=u32::MAX),
                "Decides the adapter's first weights and the order of the pictures."),
        ]
    }

    /// The first key with an impossible value, and what is wrong with it.
    pub(super) fn fault(&mut self) -> Option<(&'static str, String)> {
        fn outside<T: PartialOrd + std::fmt::Display>(value: &T, range: &RangeInclusive<T>) -> Option<String> {
            (!range.contains(value)).then(|| format!("{value} is not from {} to {}", range.start(), range.end()))
        }
        if self.data.min_score.is_some_and(f64::is_nan) {
            return Some(("data.min_score", "nan is not a score".to_owned()));
        }
        let fault = |Setting { key, value, .. }: Setting| match value {
            Value::Count(value, range) => Some((key, outside(value, &range)?)),
            Value::Number(value, range) => Some((key, outside(value, &range)?)),
            Value::Switch(_) => None,
        };
        self.settings().into_iter().find_map(fault).or_else(|| self.mtmsg.fault())
    }
}
