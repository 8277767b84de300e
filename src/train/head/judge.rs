//! The humour judge's course: each picture's funny captions against the paper's three kinds of negative.

use rand::seq::{IndexedRandom, index};

use super::features::Reader;
use super::{Answers, Course, Rows};
use crate::caption::Ask;
use crate::dataset::Split;
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::Event;
use crate::nn::converted::Shelf;
use crate::score::Network;
use crate::score::language::Language;
use crate::score::text::evened;
use crate::train::Recipe;
use crate::train::examples::{Example, Source};
use crate::train::runs::Run;
use crate::train::schedule::stream;

const FUNNY: &str = "funny";
/// A picture's funny captions are set against this many other pictures.
const RIVALS: usize = 48;
const RANDOM_PER_PICTURE: usize = 2;
/// Random texts are written this many at a time, of this many tokens.
const RAMBLES: (usize, usize) = (64, 22);

pub fn course(recipe: &Recipe, run: &Run, reader: &Reader) -> Result<Course> {
    let mut draft = Source::open(recipe, run, reader.reporter)?.choose(recipe, None, reader.reporter)?;
    let pictures = reader.pictures(&mut draft)?;
    let examples = draft.settle(run, reader.reporter)?;
    if examples.train.len() < 2 {
        return Err(Error::Input("the judge needs two training pictures or more, to mismatch their captions".into()));
    }
    if examples.train.iter().flat_map(|example| &example.captions).all(|(ask, _)| *ask != Ask::Plain) {
        let notice = "The data has no plain descriptions, so this judge will not learn to tell them from jokes.";
        reader.reporter.send(Event::Notice(notice.to_owned()));
    }

    let (folder, shelf) = reader.open(Network::Gpt2)?;
    let language = Language::load(&folder, reader.reporter)?;
    let count = RANDOM_PER_PICTURE * (examples.train.len() + examples.valid.len());
    let rambles = rambles(&language, &shelf, count, recipe.seed, reader)?;
    let (mut rambles, mut texts, mut random) =
        (rambles.chunks(RANDOM_PER_PICTURE), Vec::new(), stream(recipe.seed, "cut"));
    let mut rows = |example: &Example| -> Rows {
        let of = |plain: bool| -> Vec<String> {
            let own = example.captions.iter().filter(|(ask, _)| (*ask == Ask::Plain) == plain);
            own.map(|(_, text)| evened(text)).collect()
        };
        let funny = of(false);
        // Cut to the length of a joke, which would otherwise give them away.
        let cut = |text: &String| {
            let length = funny.choose(&mut random).map_or(1, |joke| joke.split(' ').count());
            evened(text).split(' ').take(length).collect::<Vec<_>>().join(" ")
        };
        let rambles = rambles.next().unwrap_or_default().iter().map(cut).collect();
        let mut add = |own: Vec<String>| {
            let first = texts.len() as u32;
            texts.extend(own);
            (first..texts.len() as u32).collect()
        };
        vec![(FUNNY, true, add(funny)), ("plain", false, add(of(true))), ("random", false, add(rambles))]
    };
    let (train, valid) =
        (examples.train.iter().map(&mut rows).collect(), examples.valid.iter().map(&mut rows).collect());
    let read = |batch: &[String]| {
        Ok(language.read(batch, false, reader.reporter)?.into_iter().map(|it| it.features).collect())
    };
    Ok(Course { texts: reader.texts(&shelf, "judge", &texts, read)?, train, valid, pictures: Some(pictures) })
}

fn rambles(language: &Language, shelf: &Shelf, count: usize, seed: u32, reader: &Reader) -> Result<Vec<String>> {
    let mut all = Vec::new();
    while all.len() < count {
        reader.reporter.step("Writing random text", all.len(), count)?;
        let name = format!("random-{seed}-{}", all.len());
        let path = shelf.path(&name);
        let cached = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Vec<String>>(&bytes).ok());
        let batch = match cached.filter(|batch| batch.len() == RAMBLES.0) {
            Some(batch) => batch,
            None => {
                let batch = language.ramble(RAMBLES.0, RAMBLES.1, &mut stream(seed, &name))?;
                files::write_atomically(
                    &path,
                    &serde_json::to_vec(&batch).map_err(|error| Error::file(&path, error))?,
                )?;
                batch
            }
        };
        all.extend(batch);
    }
    Ok(all)
}

/// The rows of the example's own picture, and then of others of its split.
pub fn with_rivals(course: &Course, split: Split, example: usize) -> Vec<u32> {
    let (first, others) =
        (if split == Split::Train { 0 } else { course.train.len() }, course.examples(split).len() - 1);
    let rivals = index::sample(&mut stream(0, &format!("rivals {example}")), others, others.min(RIVALS));
    let rivals = rivals.into_iter().map(|rival| rival + usize::from(rival >= example));
    std::iter::once(example).chain(rivals).map(|place| (first + place) as u32).collect()
}

/// From logits against [`with_rivals`]. Funny captions are half of the loss, and the negative kinds share the rest.
pub fn mismatch_and_balance(against_all: Vec<Answers>) -> Result<Vec<Answers>> {
    let mut answers = Vec::new();
    for group in against_all {
        let rivals = group.logits.dim(1)? - 1;
        if group.kind == FUNNY && rivals > 0 {
            answers.push(Answers {
                kind: "mismatched",
                positive: false,
                logits: group.logits.narrow(1, 1, rivals)?,
                ..group
            });
        }
        answers.push(Answers { logits: group.logits.narrow(1, 0, 1)?, ..group });
    }
    let negatives = answers.iter().filter(|group| !group.positive).count() as f64;
    answers.iter_mut().for_each(|group| group.share = if group.positive { 0.5 } else { 0.5 / negatives });
    Ok(answers)
}
