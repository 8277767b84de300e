//! Explaining across a data set: which captions to take, and the mean saliency of each word and class of word.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Branch, Probe};
use crate::dataset::{DataSet, Kind, Mode, Split};
use crate::error::{Error, Result};
use crate::estimate::Mean;
use crate::jobs::Reporter;

/// English's closed classes. A word that could be in two is in the first, and any other is a content word.
const CLASSES: [(&str, &str); 5] = [
    (
        "pronoun",
        "i me my mine myself you your yours yourself he him his himself she her hers herself it its itself we us our ours \
         ourselves they them their theirs themselves someone somebody something anyone anybody anything everyone everybody \
         everything nobody nothing",
    ),
    ("determiner", "a an the this that these those some any no every each all both another"),
    (
        "preposition",
        "of in on at to for with from by about as into onto over under after before during without through between against \
         behind near off out up down",
    ),
    ("conjunction", "and or but so because if when while than then though until who what where why how which"),
    (
        "auxiliary",
        "am is are was were be been being do does did have has had will would can could shall should may might must not \
         don't doesn't didn't isn't aren't wasn't can't won't cannot",
    ),
];
/// A word is listed if it is used on this many pictures.
const LEAST_PICTURES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub image: PathBuf,
    pub mode: Mode,
    pub caption: String,
}

/// Up to `captions` of each of up to `pictures`, in an order that depends only on the pictures' names.
pub fn cases(set: &DataSet, split: Option<Split>, pictures: usize, captions: usize) -> Result<Vec<Case>> {
    let mut entries: Vec<_> = set.pictures.iter().filter(|entry| split.is_none_or(|_| entry.split == split)).collect();
    entries.sort_by_cached_key(|entry| Sha256::digest(crate::files::name(&entry.path)).0);
    let own = entries.into_iter().map(|entry| {
        let jokes = entry.captions.iter().filter(|caption| caption.kind != Kind::Plain).take(captions);
        let mode = |kind| if let Kind::Of(mode) = kind { mode } else { Mode::default() };
        jokes
            .map(|it| Case { image: entry.path.clone(), mode: mode(it.kind), caption: it.answer.to_string() })
            .collect::<Vec<_>>()
    });
    let cases: Vec<Case> = own.filter(|own| !own.is_empty()).take(pictures).flatten().collect();
    let lack = split.map(|split| format!(" in the {} split", split.name())).unwrap_or_default();
    if cases.is_empty() {
        Err(Error::file(&set.path, format!("there is no funny or sarcastic caption{lack}")))
    } else {
        Ok(cases)
    }
}

/// Each word in lower case, with its gradient norm over the mean of the caption's words.
pub fn saliencies(probe: &mut dyn Probe, reporter: &Reporter) -> Result<Vec<(String, f32)>> {
    let traces = probe.trace(&[Branch { maps: false, ..Branch::of(0..probe.term_count()) }], reporter)?;
    let plain = |text: &str| text.replace('’', "'").trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let words = probe.text().words().into_iter().map(|word| (plain(&word.text), word.strongest(&traces[0].norms)));
    let words: Vec<_> = words.filter(|(word, _)| !word.is_empty()).collect();
    let mean = words.iter().map(|(_, value)| value).sum::<f32>() / words.len() as f32;
    Ok(words.into_iter().filter(|_| mean > 0.0).map(|(word, value)| (word, value / mean)).collect())
}

fn class_of(word: &str) -> &'static str {
    let listed = |word| CLASSES.iter().find(|(_, words)| words.split(' ').any(|it| it == word)).map(|(name, _)| *name);
    // "I'm" goes with "I".
    let found = listed(word).or_else(|| listed(word.split_once('\'')?.0));
    found.unwrap_or(if word.starts_with(char::is_numeric) { "number" } else { "content word" })
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub name: String,
    pub count: usize,
    /// 1 is an average word.
    pub saliency: Mean,
    /// Without each caption's first word, whose gradient is unlike the others' whatever it is.
    pub after_first: Option<Mean>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub captions: usize,
    /// Most salient first.
    pub classes: Vec<Line>,
    pub words: Vec<Line>,
}

/// Intervals are over pictures.
pub fn report(captions: &[(Case, Vec<(String, f32)>)]) -> Report {
    let lines = |name_of: fn(&str) -> &str, least_pictures: usize| {
        let mut all = BTreeMap::<&str, [BTreeMap<&PathBuf, (f32, usize)>; 2]>::new();
        for (case, words) in captions {
            for (place, (word, value)) in words.iter().enumerate() {
                for by_picture in all.entry(name_of(word)).or_default().iter_mut().take(1 + place.min(1)) {
                    let (sum, count) = by_picture.entry(&case.image).or_default();
                    (*sum, *count) = (*sum + value, *count + 1);
                }
            }
        }
        let line = |(name, both): (&str, [BTreeMap<_, _>; 2])| {
            let [all, later]: [Vec<(f32, usize)>; 2] = both.map(|groups| groups.into_values().collect());
            (all.len() >= least_pictures).then(|| Line {
                name: name.to_owned(),
                count: all.iter().map(|(_, count)| count).sum(),
                saliency: Mean::of_groups(&all),
                after_first: (!later.is_empty()).then(|| Mean::of_groups(&later)),
            })
        };
        let mut lines: Vec<Line> = all.into_iter().filter_map(line).collect();
        lines.sort_by(|a, b| b.saliency.mean.total_cmp(&a.saliency.mean));
        lines
    };
    Report {
        captions: captions.len(),
        classes: lines(|word| class_of(word), 1),
        words: lines(|word| word, LEAST_PICTURES),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_pooled_by_class_with_and_without_the_first() {
        let caption = |picture: &str, words: &[(&str, f32)]| {
            let case = Case { image: picture.into(), mode: Mode::Humour, caption: String::new() };
            (case, words.iter().map(|(word, value)| (word.to_string(), *value)).collect())
        };
        let all = ["a", "b", "c"]
            .map(|picture| caption(picture, &[("i'm", 2.0), ("the", 0.25), ("cat", 0.75), ("you", 1.0)]));
        let Report { classes, words, .. } = report(&[&all[..], &[caption("a", &[("9", 0.0)])]].concat());
        let figures =
            |line: &Line| (line.name.clone(), line.count, line.saliency.mean, line.after_first.map(|it| it.mean));
        let expected = [
            ("pronoun", 6, 1.5, Some(1.0)),
            ("content word", 3, 0.75, Some(0.75)),
            ("determiner", 3, 0.25, Some(0.25)),
            ("number", 1, 0.0, None),
        ];
        assert_eq!(
            classes.iter().map(figures).collect::<Vec<_>>(),
            expected.map(|(name, a, b, c)| (name.to_owned(), a, b, c))
        );
        assert_eq!(words.iter().map(|line| &line.name).collect::<Vec<_>>(), ["i'm", "you", "cat", "the"]);
    }
}
