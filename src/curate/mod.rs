//! Curation: what each of the papers' filters would take out of a data set, and the new set that is left.

mod filter;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;
use sha1::{Digest, Sha1};

use crate::dataset::{Caption, Counts, DataSet, Entry, with_hashtag};
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::markup::Table;
use crate::perceive::{Found, Perceiver, Safety};
use crate::picture::{Picture, PictureId};
use crate::score::{LEAST_BENIGN, Measure, Scorer, profanity, text};
use filter::Marks;
pub use filter::{Filter, Rules};
pub use write::check_place;

/// The part of a picture that words must cover for it to be only text.
const TEXT_SHARE: f32 = 0.1;
const TELL_EVERY: Duration = Duration::from_millis(500);
const EXAMPLES: usize = 50;

#[derive(Clone, Copy)]
struct Verdict {
    marks: Marks,
    is_kept: bool,
}

/// Each filter looks at every caption, so several can catch one.
pub struct Review {
    pub set: Arc<DataSet>,
    pub rules: Rules,
    /// For each of the set's pictures, unless it turned out to be broken.
    pictures: Vec<Option<(PictureId, Vec<Verdict>)>>,
    pub summary: Summary,
}

#[derive(Serialize)]
pub struct Example {
    #[serde(serialize_with = "files::serialize_path")]
    pub image: std::path::PathBuf,
    pub text: String,
}

#[derive(Serialize)]
pub struct Catch {
    pub filter: Filter,
    /// Those that it would remove, or cut something out of.
    pub captions: usize,
    /// Only for a filter of pictures.
    pub pictures: Option<usize>,
    /// One for each of the first few pictures.
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Summary {
    /// Of the old set.
    #[serde(flatten)]
    pub before: Counts,
    pub kept: Counts,
    pub filters: Vec<Catch>,
    pub notes: Vec<String>,
}

struct Inspector<'a> {
    rules: &'a Rules,
    scorer: &'a mut Scorer,
    safety: Option<Safety>,
    /// Each picture's captions so far, by a hash of their words, mode and system.
    seen: HashMap<PictureId, HashSet<[u8; 20]>>,
    reporter: Reporter,
}

impl Inspector<'_> {
    fn picture(&mut self, picture: &Picture) -> Result<Marks> {
        let (Self { rules, scorer, safety, reporter, .. }, mut marks) = (self, Marks::default());
        let objects = |perceiver: &mut Perceiver| Ok::<_, Error>(perceiver.sure_objects(picture, reporter)?.len());
        let perceiver = &mut scorer.perceiver;
        for filter in rules.filters.iter().copied() {
            let is_caught = match filter {
                Filter::Tiny => picture.pixels.width().min(picture.pixels.height()) < rules.least_side,
                Filter::TextOnly => {
                    let covered: f32 = perceiver.words(picture, reporter)?.iter().map(Found::area).sum();
                    covered >= TEXT_SHARE && objects(perceiver)? == 0
                }
                Filter::DigitsOnly => {
                    let all: String = perceiver.words(picture, reporter)?.into_iter().map(|word| word.label).collect();
                    all.contains(char::is_numeric) && !all.contains(char::is_alphabetic)
                }
                Filter::Crowded => objects(perceiver)? > rules.most_objects,
                Filter::Unsafe => safety.as_ref().map_or(Ok(false), |safety| safety.objects_to(&picture.pixels))?,
                _ => false,
            };
            marks.set(filter, is_caught);
        }
        Ok(marks)
    }

    fn captions(&mut self, set: &DataSet, entry: &Entry, picture: &Picture) -> Result<Vec<Verdict>> {
        let (rules, of_picture) = (self.rules, self.picture(picture)?);
        let read = |caption: &Caption| {
            let (hashtag, body, mut marks) = rules.clean(caption);
            let text = with_hashtag(hashtag.as_deref().filter(|_| !body.is_empty()), &body);
            let words = body.split(' ').filter(|word| word.contains(char::is_alphanumeric)).count();
            of_picture.iter().for_each(|filter| marks.set(filter, true));
            marks.set(Filter::Profanity, rules.has(Filter::Profanity) && profanity::is_listed(&text));
            marks.set(Filter::NonEnglish, rules.has(Filter::NonEnglish) && text::obstacle(&body).is_some());
            marks.set(Filter::Long, rules.has(Filter::Long) && words > rules.most_words);
            (text, marks)
        };
        let (texts, mut marks): (Vec<String>, Vec<Marks>) = entry.captions.par_iter().map(read).unzip();
        if rules.has(Filter::Offensive) {
            let scores = self.scorer.measure(Measure::Benign, picture, &texts, &self.reporter)?;
            let offends = scores.into_iter().map(|score| score.is_ok_and(|score| score < LEAST_BENIGN));
            marks.iter_mut().zip(offends).for_each(|(marks, offends)| marks.set(Filter::Offensive, offends));
        }
        let is_kept = |text: &str, marks: Marks| !text.is_empty() && marks.iter().all(|filter| filter.cuts().is_some());
        if rules.has(Filter::Duplicates) {
            let seen = self.seen.entry(picture.id.clone()).or_default();
            for ((caption, text), marks) in entry.captions.iter().zip(&texts).zip(&mut marks) {
                let words = Some(text::evened(text)).filter(|words| !words.is_empty()).unwrap_or_else(|| text.clone());
                let key = format!("{words}\n{}\n{:?}", caption.kind.name(), set.system(caption));
                let key = Sha1::digest(key).0;
                marks.set(Filter::Duplicates, seen.contains(&key));
                // Only one that stays can make another needless.
                seen.extend(is_kept(text, *marks).then_some(key));
            }
        }
        Ok(texts.iter().zip(marks).map(|(text, marks)| Verdict { marks, is_kept: is_kept(text, marks) }).collect())
    }
}

impl Review {
    /// Downloads the filters' networks if need be. It changes nothing.
    pub fn of(set: Arc<DataSet>, rules: Rules, scorer: &mut Scorer, reporter: &Reporter) -> Result<Self> {
        let lack = || Error::Input("the filter for unsafe pictures needs the folder of a classifier".to_owned());
        let safety = rules
            .has(Filter::Unsafe)
            .then(|| Safety::load(rules.classifier.as_deref().ok_or_else(lack)?))
            .transpose()?;
        if rules.has(Filter::Offensive) && scorer.choice().open_head(Measure::Benign)?.is_none() {
            let advice = "the benign head is turned off. Turn it on, or leave out the filter for offensive captions";
            return Err(Error::Input(advice.to_owned()));
        }
        rules.filters.iter().try_for_each(|filter| scorer.fetch(filter.networks(), reporter))?;
        let mut notes = set.notes.clone();
        notes.extend((set.skipped.rows > 0).then(|| set.skipped.summary()));
        if rules.has(Filter::Offensive) && !scorer.perceiver.can_read() {
            notes.push("OCR is not installed, so captions were judged without the words in their pictures".to_owned());
        }

        let mut inspector =
            Inspector { rules: &rules, scorer, safety, seen: HashMap::new(), reporter: reporter.hushed() };
        let (mut pictures, mut broken, mut told) = (Vec::new(), Vec::new(), None);
        for entry in &set.pictures {
            // Each report has the window draw itself again.
            if told.is_none_or(|last: Instant| last.elapsed() > TELL_EVERY) {
                reporter.step("Looking through the set", pictures.len(), set.pictures.len())?;
                told = Some(Instant::now());
            }
            let picture = Picture::open(&entry.path).map_err(|error| broken.push(error)).ok();
            let inspect = |picture: Picture| inspector.captions(&set, entry, &picture).map(|all| (picture.id, all));
            pictures.push(picture.map(inspect).transpose()?);
        }
        let count = files::count(broken.len(), "picture");
        notes.extend(
            broken.first().map(|first| format!("{count} could not be read, and will be left out. The first: {first}")),
        );
        let summary = Summary::of(&set, &rules, &pictures, notes);
        Ok(Self { set, rules, pictures, summary })
    }
}

impl Summary {
    fn of(set: &DataSet, rules: &Rules, pictures: &[Option<(PictureId, Vec<Verdict>)>], notes: Vec<String>) -> Self {
        let whole = || set.pictures.iter().zip(pictures).filter_map(|(entry, own)| Some((entry, own.as_ref()?)));
        let catch = |&filter: &Filter| {
            let (mut captions, mut pictures, mut examples) = (0, 0, Vec::new());
            for (entry, (_, verdicts)) in whole() {
                let mut caught = entry.captions.iter().zip(verdicts).filter(|(_, verdict)| verdict.marks.has(filter));
                let Some((first, _)) = caught.next() else { continue };
                (captions, pictures) = (captions + 1 + caught.count(), pictures + 1);
                examples.extend(
                    (pictures <= EXAMPLES)
                        .then(|| Example { image: entry.path.clone(), text: first.answer.to_string() }),
                );
            }
            Catch { filter, captions, pictures: filter.is_of_pictures().then_some(pictures), examples }
        };
        let kept = || whole().flat_map(|(_, (id, verdicts))| verdicts.iter().filter(|it| it.is_kept).map(move |_| id));
        Self {
            before: Counts {
                pictures: set.pictures.len(),
                captions: set.pictures.iter().map(|it| it.captions.len()).sum(),
            },
            kept: Counts { pictures: kept().collect::<HashSet<_>>().len(), captions: kept().count() },
            filters: rules.filters.iter().map(catch).collect(),
            notes,
        }
    }

    pub fn headline(&self) -> String {
        format!("Of {}, it keeps {}", self.before, self.kept)
    }

    pub fn table(&self) -> Table {
        let row = |catch: &Catch| vec![catch.filter.facts().0.into(), catch.effect().into()];
        Table {
            title: "Filters",
            note: "A caption can be caught by several.",
            header: ["Filter", "Effect"].map(String::from).into(),
            rows: self.filters.iter().map(row).collect(),
        }
    }
}

impl Catch {
    pub fn effect(&self) -> String {
        match (self.captions, self.pictures) {
            (0, _) => "nothing".to_owned(),
            (captions, Some(pictures)) => format!("removes {}", Counts { pictures, captions }),
            (captions, None) if self.filter.cuts().is_some() => format!("cleans {}", files::count(captions, "caption")),
            (captions, None) => format!("removes {}", files::count(captions, "caption")),
        }
    }
}
