//! The work that models do for a study. Each result is stored as it comes, so that a job goes on where it stopped.

use std::collections::HashSet;

use super::Study;
use super::design::{Caption, Captions, Origin};
use super::owned::Score;
use crate::caption::{Question, Writer};
use crate::engine::{Engine, ModelChoice};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::picture::Picture;
use crate::score::{Duty, Measure, Scorer};

const RANK: &str = "rank";

/// Writes the captions that are missing. It leaves `engine` with the last system's model.
pub fn write(study: &mut Study, engine: &mut Engine, reporter: &Reporter) -> Result<()> {
    let (known, design) = (study.captions()?, study.design.clone());
    let (total, mut done) = (study.unwritten()?, 0);
    // Training may have replaced an adapter since it was loaded.
    if total > 0 {
        engine.unload();
    }
    for (system, own) in (0..).zip(&design.systems) {
        let Origin::Model { model, checksums, .. } = &own.origin else { continue };
        let missing: Vec<_> =
            (0..).zip(&design.items).filter(|(item, _)| !known.contains_key(&(*item, system))).collect();
        if !missing.is_empty() && model.checksums()? != *checksums {
            let cause = format!(
                "the adapter or ranker of {} has changed since the study was set up. Set up a new one",
                own.name
            );
            return Err(Error::Input(cause));
        }
        for (item, about) in missing {
            reporter.step(&format!("Writing as {}, caption {} of {total}", own.name, done + 1), done, total)?;
            let picture = Picture::open(&study.picture(item))?;
            let best =
                model.best_caption(engine, &picture, design.mode, about.hashtag.as_deref(), design.seed, reporter)?;
            let best = best.map(|best| Caption { hashtag: best.hashtag, text: best.text });
            Study::freeze(&mut study.store, &Captions::from([((item, system), best)]))?;
            done += 1;
        }
    }
    Ok(())
}

/// Gives every caption the ranker's score.
pub fn rank(study: &mut Study, engine: &mut Engine, reporter: &Reporter) -> Result<()> {
    let (mode, quiet) = (study.design.mode, reporter.hushed_but_for_downloads());
    engine.choose(ModelChoice { baseline: None, ..engine.choice().clone() });
    let source = format!("{}, {}", engine.choice().ranker.label("ranker"), engine.choice().adapter.label("adapter"));
    fill(study, RANK, &source, reporter, |picture, captions| {
        let mut rank = |caption: &String| {
            let question = Question { mode, caption, writer: Writer::Quick, description: None };
            match engine.run(&quiet, |captioner| captioner.score(picture, &question, &quiet)) {
                Err(Error::Input(_)) => Ok(None),
                outcome => outcome.map(|score| Some(score.rank)),
            }
        };
        captions.iter().map(&mut rank).collect()
    })
}

/// Gives every caption each score that is turned on, and downloads their networks if need be.
pub fn score(study: &mut Study, scorer: &mut Scorer, reporter: &Reporter) -> Result<()> {
    let quiet = reporter.hushed_but_for_downloads();
    for measure in Measure::ALL {
        if scorer.choice().open_head(measure)?.is_some() {
            scorer.fetch(measure.networks(), reporter)?;
            let source = scorer.choice().head(measure).label(Duty::from(measure).name());
            let reads = measure == Measure::Benign && scorer.perceiver.can_read();
            let source = if reads { format!("{source}, with OCR") } else { source };
            fill(study, measure.name(), &source, reporter, |picture, captions| {
                Ok(scorer.measure(measure, picture, captions, &quiet)?.into_iter().map(Result::ok).collect())
            })?;
        }
    }
    Ok(())
}

fn fill(
    study: &mut Study,
    name: &str,
    source: &str,
    reporter: &Reporter,
    mut measure: impl FnMut(&Picture, &[String]) -> Result<Vec<Option<f32>>>,
) -> Result<()> {
    let scores = study.scores()?.into_iter().filter(|score| score.name == name && score.source == source);
    let known: HashSet<_> = scores.map(|score| (score.item, score.system)).collect();
    let captions = study.captions()?.into_iter().filter(|(key, _)| !known.contains(key));
    let missing: Vec<_> = captions.filter_map(|((item, system), it)| Some((item, system, it?.whole()))).collect();
    let pictures: Vec<_> = missing.chunk_by(|a, b| a.0 == b.0).collect();
    for (done, own) in pictures.iter().enumerate() {
        reporter.step(&format!("Giving the {name} score"), done, pictures.len())?;
        let texts: Vec<String> = own.iter().map(|(_, _, text)| text.clone()).collect();
        let values = measure(&Picture::open(&study.picture(own[0].0))?, &texts)?;
        let score = |(&(item, system, _), value): (&(_, _, String), Option<f32>)| Score {
            item,
            system,
            name: name.to_owned(),
            source: source.to_owned(),
            value: value.map(f64::from),
        };
        study.add_scores(&own.iter().zip(values).map(score).collect::<Vec<_>>())?;
    }
    Ok(())
}
