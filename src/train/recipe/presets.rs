//! The files in `recipes/`, as the window offers them.

use super::Recipe;

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Writing,
    Paper,
    Study,
    Score,
}

pub struct Preset {
    pub name: &'static str,
    pub label: &'static str,
    pub meaning: &'static str,
    pub group: Group,
    text: &'static str,
}

pub static PRESETS: [Preset; 16] = [
    Preset {
        name: "my-style",
        label: "My style",
        meaning: "Teaches the built-in adapter your way of writing. Made for 20 to 200 pictures.",
        group: Group::Writing,
        text: include_str!("../../../recipes/my-style.toml"),
    },
    Preset {
        name: "my-taste",
        label: "My taste",
        meaning: "Refits the ranker to what you have starred, copied and removed in Create.",
        group: Group::Writing,
        text: include_str!("../../../recipes/my-taste.toml"),
    },
    Preset {
        name: "best-rated",
        label: "Best rated",
        meaning: "Trains the built-in adapter again on the captions that were rated 2 or more.",
        group: Group::Writing,
        text: include_str!("../../../recipes/best-rated.toml"),
    },
    Preset {
        name: "default",
        label: "Default",
        meaning: "A new adapter from the bare model. Made for hundreds of pictures.",
        group: Group::Writing,
        text: include_str!("../../../recipes/default.toml"),
    },
    Preset {
        name: "paper",
        label: "Paper",
        meaning: "OxfordTVG-HIC's schedule: 20 epochs at a low rate. Made for large data sets.",
        group: Group::Writing,
        text: include_str!("../../../recipes/paper.toml"),
    },
    Preset {
        name: "tiny",
        label: "Tiny",
        meaning: "A few steps, to see that everything works.",
        group: Group::Writing,
        text: include_str!("../../../recipes/tiny.toml"),
    },
    Preset {
        name: "clipcap",
        label: "ClipCap",
        meaning: "A small mapping network between a frozen SigLIP and a frozen GPT-2.",
        group: Group::Paper,
        text: include_str!("../../../recipes/clipcap.toml"),
    },
    Preset {
        name: "blip",
        label: "BLIP",
        meaning: "Fine-tunes all of the published BLIP on OxfordTVG-HIC's schedule. Made for a GPU.",
        group: Group::Paper,
        text: include_str!("../../../recipes/blip.toml"),
    },
    Preset {
        name: "mtmsg",
        label: "MTMSG",
        meaning: "The sarcasm paper's model, narrow enough for two cores. Made for posts with hashtags.",
        group: Group::Paper,
        text: include_str!("../../../recipes/mtmsg.toml"),
    },
    Preset {
        name: "mtmsg-paper",
        label: "Full size",
        meaning: "MTMSG at the paper's size and on its schedule. Made for a GPU.",
        group: Group::Paper,
        text: include_str!("../../../recipes/mtmsg-paper.toml"),
    },
    Preset {
        name: "study-ranker",
        label: "Its taste",
        meaning: "Fits the ranker to a study's ratings. The Export tab of a study in Rate brings its data here.",
        group: Group::Study,
        text: include_str!("../../../recipes/study-ranker.toml"),
    },
    Preset {
        name: "study-best",
        label: "Its best captions",
        meaning: "Trains the built-in adapter on each picture's two best-rated captions, if they score 0.6 or more of 1.",
        group: Group::Study,
        text: include_str!("../../../recipes/study-best.toml"),
    },
    Preset {
        name: "judge",
        label: "Judge",
        meaning: "The humour score: tells a picture's jokes from other pictures', from random text and from descriptions.",
        group: Group::Score,
        text: include_str!("../../../recipes/judge.toml"),
    },
    Preset {
        name: "benign",
        label: "Benign",
        meaning: "The benign score, from a table with the columns text and offensive.",
        group: Group::Score,
        text: include_str!("../../../recipes/benign.toml"),
    },
    Preset {
        name: "fluency",
        label: "Fluency",
        meaning: "The fluency score: tells captions from their own words, shuffled.",
        group: Group::Score,
        text: include_str!("../../../recipes/fluency.toml"),
    },
    Preset {
        name: "emotion",
        label: "Emotion",
        meaning: "The emotions that Data counts, from a table with the columns text and emotion.",
        group: Group::Score,
        text: include_str!("../../../recipes/emotion.toml"),
    },
];

impl Preset {
    /// Without its data, whose path means nothing away from the file.
    pub fn recipe(&self) -> Recipe {
        // A test parses every preset, so the default is never reached.
        let mut recipe = Recipe::parse(self.text).unwrap_or_default();
        recipe.data.path = None;
        recipe
    }
}
