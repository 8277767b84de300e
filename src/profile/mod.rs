//! A data set's language, as in section 3 of OxfordTVG-HIC: its emotions, its grammar, and a map of its meanings.

mod grammar;
mod map;

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::dataset::{Caption, DataSet, EMOTIONS, Kind, Stats};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::markup::{Cell, Table};
use crate::score::{Duty, Scorer, text};
use grammar::Patterns;
pub use map::{Map, Point};

pub const DEFAULT_SAMPLE: usize = 2000;
pub const MAX_SAMPLE: usize = 100_000_000;
const BATCH: usize = 64;

/// Which of a set's captions are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Among {
    #[default]
    All,
    /// All but plain descriptions
    Jokes,
    /// Only plain descriptions
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    pub captions: usize,
    pub among: Among,
    pub seed: u64,
}

impl Sampling {
    /// Those that the models can read.
    fn takes(&self, caption: &Caption) -> bool {
        let is_wanted = self.among == Among::All || (self.among == Among::Plain) == (caption.kind == Kind::Plain);
        is_wanted && text::obstacle(&caption.answer).is_none()
    }

    fn shuffled<T>(&self, all: impl Iterator<Item = T>) -> Vec<T> {
        let mut all: Vec<T> = all.collect();
        all.shuffle(&mut ChaCha8Rng::seed_from_u64(self.seed));
        all
    }
}

#[derive(Serialize)]
pub struct Profile {
    /// How many were measured.
    pub captions: usize,
    pub among: Among,
    /// The share of them for which each is the likeliest.
    pub emotions: BTreeMap<&'static str, f32>,
    pub grammar_patterns: Patterns,
    pub map: Option<Map>,
}

impl Profile {
    fn sample(&self, captions: usize) -> Cell {
        let kind = match self.among {
            Among::All => "",
            Among::Jokes => "jokes",
            Among::Plain => "descriptions",
        };
        Cell { detail: kind.to_owned(), ..number(captions) }
    }

    /// Downloads MiniLM if need be.
    pub fn of(set: &DataSet, sampling: Sampling, scorer: &mut Scorer, reporter: &Reporter) -> Result<Self> {
        let all = sampling.shuffled(set.pictures.iter().flat_map(|entry| &entry.captions)).into_iter();
        let usable = all.take_while(|_| reporter.check().is_ok()).filter(|caption| sampling.takes(caption));
        let texts: Vec<&str> = usable.take(sampling.captions).map(|caption| &*caption.answer).collect();
        reporter.check()?;
        if texts.is_empty() {
            return Err(Error::file(&set.path, "it has no English captions of that kind"));
        }
        scorer.fetch(Duty::Emotion.networks(), reporter)?;
        let mut counts = [0_usize; EMOTIONS.len()];
        for (place, batch) in texts.chunks(BATCH).enumerate() {
            reporter.step("Reading the captions", place * BATCH, texts.len())?;
            scorer.emotions(batch, reporter)?.into_iter().for_each(|emotion| counts[emotion] += 1);
        }
        Ok(Self {
            captions: texts.len(),
            among: sampling.among,
            emotions: EMOTIONS.into_iter().zip(counts.map(|count| count as f32 / texts.len() as f32)).collect(),
            grammar_patterns: Patterns::of(&texts, reporter)?,
            map: Map::of(set, sampling, scorer, reporter)?,
        })
    }
}

/// A set, by its name, with whatever has been measured of it.
pub type Measured<'a> = (String, &'a Stats, Option<&'a Profile>);

fn number(count: usize) -> Cell {
    indicatif::HumanCount(count as u64).to_string().into()
}

/// The paper's table 1, with a row for each set.
pub fn sizes(sets: &[Measured]) -> Table {
    let row = |(name, stats, _): &Measured| {
        let score = stats.scores.as_ref().map_or("none".to_owned(), |scores| format!("{:.2}", scores.mean));
        let means = [stats.captions_per_picture, stats.mean_words].map(|mean| format!("{mean:.1}").into());
        [
            [name.into(), number(stats.usable.pictures), number(stats.usable.captions)].as_slice(),
            &means,
            &[score.into()],
        ]
        .concat()
    };
    Table {
        title: "Size",
        note: "Of the rows that could be used.",
        header: ["Set", "Pictures", "Captions", "Captions a picture", "Words a caption", "Mean score"]
            .map(String::from)
            .into(),
        rows: sets.iter().map(row).collect(),
    }
}

/// Its tables 2 and 3, for the sets that have a profile.
pub fn language(sets: &[Measured]) -> Vec<Table> {
    let table = |title, note, header: &[&str], cells: &dyn Fn(&Profile) -> Vec<Cell>| {
        let row = |(name, _, profile): &Measured| Some([vec![name.into()], cells((*profile)?)].concat());
        let header = ["Set", "Sample"].iter().chain(header).map(ToString::to_string).collect();
        Table { title, note, header, rows: sets.iter().filter_map(row).collect() }
    };
    let emotions =
        table("Emotions", "The share of the sample for which each is the likeliest.", &EMOTIONS, &|profile| {
            let shares = EMOTIONS.iter().map(|name| format!("{:.3}", profile.emotions[name]).into());
            [profile.sample(profile.captions)].into_iter().chain(shares).collect()
        });
    let header = ["Nouns and verbs", "And adjectives", "And conjunctions"];
    let note = "Different orders of those parts of speech. A larger sample has more, so compare samples of one size.";
    let grammar = table("Grammar patterns", note, &header, &|profile| {
        [profile.sample(profile.captions)].into_iter().chain(profile.grammar_patterns.counts().map(number)).collect()
    });
    let note = "The mean cosine of two captions' embeddings, among those on the map.";
    let likeness = table("Likeness", note, &["Of one picture", "Of two pictures"], &|profile| {
        let cell = |cosine: Option<f32>| {
            cosine.map_or(Cell::undefined("there are too few captions"), |it| format!("{it:.3}").into())
        };
        let map = profile.map.as_ref();
        vec![
            profile.sample(map.map_or(0, |map| map.points.len())),
            cell(map.and_then(|map| map.within_pictures)),
            cell(map.and_then(|map| map.between_pictures)),
        ]
    });
    [emotions, grammar, likeness].into_iter().filter(|table| !table.rows.is_empty()).collect()
}
