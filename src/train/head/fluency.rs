//! The fluency head's course: each caption and description against its own words, shuffled.

use rand::Rng;
use rand::seq::SliceRandom;

use super::features::Reader;
use super::{Course, Rows};
use crate::error::{Error, Result};
use crate::score::Network;
use crate::score::language::{Language, Reading};
use crate::score::text::evened;
use crate::train::Recipe;
use crate::train::examples::{Example, Source};
use crate::train::runs::Run;
use crate::train::schedule::stream;

/// `None` if its words have only one order.
pub fn scrambled(sentence: &str, random: &mut impl Rng) -> Option<String> {
    let words: Vec<&str> = sentence.split(' ').collect();
    words.iter().find(|word| **word != words[0])?;
    let mut shuffled = words.clone();
    while shuffled == words {
        shuffled.shuffle(random);
    }
    Some(shuffled.join(" "))
}

pub fn course(recipe: &Recipe, run: &Run, reader: &Reader) -> Result<Course> {
    let reporter = reader.reporter;
    let examples = Source::open(recipe, run, reporter)?.choose(recipe, None, reporter)?.settle(run, reporter)?;
    let (mut texts, mut random) = (Vec::new(), stream(recipe.seed, "scramble"));
    let mut rows = |example: &Example| -> Option<Rows> {
        let first = texts.len() as u32;
        for real in example.captions.iter().map(|(_, text)| evened(text)) {
            texts.extend(scrambled(&real, &mut random).map(|other| [real, other]).into_iter().flatten());
        }
        let every_other = |offset: u32| (first + offset..texts.len() as u32).step_by(2).collect();
        (texts.len() as u32 > first).then(|| vec![("real", true, every_other(0)), ("scrambled", false, every_other(1))])
    };
    let train: Vec<_> = examples.train.iter().filter_map(&mut rows).collect();
    let valid = examples.valid.iter().filter_map(&mut rows).collect();
    if train.is_empty() {
        return Err(Error::Input("no training caption has two different words to shuffle".to_owned()));
    }

    let (folder, shelf) = reader.open(Network::Gpt2)?;
    let language = Language::load(&folder, reporter)?;
    let read =
        |batch: &[String]| Ok(language.read(batch, true, reporter)?.iter().map(Reading::fluency_features).collect());
    Ok(Course { texts: reader.texts(&shelf, "fluency", &texts, read)?, train, valid, pictures: None })
}
