//! Comparing systems by automatic metrics, against a data set's captions.

mod predictions;
mod references;
mod results;

use std::path::PathBuf;

use crate::contender::Contender;
use crate::dataset::{Mode, Split};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::metrics::{self, Case, Metric, Tally, Words, official, tokens};
use crate::picture::Picture;
use crate::score::{Measure, Network, Scorer};
use predictions::System;
use references::References;
pub use results::Results;

/// In the data folder, for the models' captions.
pub const FOLDER: &str = "predictions";
pub const DEFAULT_PICTURES: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub references: PathBuf,
    /// Which of the references count.
    pub split: Option<Split>,
    pub mode: Option<Mode>,
    /// The others are tested against the first.
    pub systems: Vec<(String, Contender)>,
    /// How many pictures a model captions, with which seed, and where its captions are kept.
    pub pictures: usize,
    pub seed: u64,
    pub keep_in: PathBuf,
    pub pretokenized: bool,
    /// Whether to give the four scores too.
    pub scores: bool,
    pub meteor_jar: Option<PathBuf>,
    pub spice_jar: Option<PathBuf>,
}

/// Its cases and each metric's tallies are in the order of its predictions.
struct Measured {
    system: System,
    cases: Vec<Case>,
    metrics: Vec<(Metric, Vec<Tally>)>,
    diversity: Option<f32>,
}

pub fn run(plan: &Plan, engine: &mut Engine, scorer: &mut Scorer, reporter: &Reporter) -> Result<Results> {
    let mut references = References::open(plan, reporter)?;
    let mut systems = Vec::new();
    for (name, contender) in &plan.systems {
        let table = match contender {
            Contender::Table(path) => path.clone(),
            Contender::Model(_) if plan.pretokenized => {
                return Err(Error::Input(format!(
                    "{name} writes plain text, so the texts cannot be taken as tokenised"
                )));
            }
            Contender::Model(model) => predictions::write(name, model, plan, &references, engine, reporter)?,
            Contender::Own => return Err(Error::Input("the data set's own captions are the references".to_owned())),
        };
        systems.extend(predictions::read(name, &table, plan, &mut references, reporter)?);
    }
    let measured = systems.into_iter().map(|system| measure(system, plan, &references, scorer, reporter));
    Ok(Results::new(measured.collect::<Result<_>>()?, plan, references))
}

fn measure(
    mut system: System,
    plan: &Plan,
    all: &References,
    scorer: &mut Scorer,
    reporter: &Reporter,
) -> Result<Measured> {
    reporter.step(&format!("Measuring {}", system.name), 0, 1)?;
    let cases_by = |words: &dyn Fn(&str) -> Words| {
        let cases = system.predictions.iter().map(|own| Case {
            prediction: words(&own.text),
            references: own.references.iter().map(|row| words(&all.pictures[own.picture].rows[*row].text)).collect(),
        });
        cases.collect::<Vec<_>>()
    };
    let cases = cases_by(&|text| tokens::words(text, plan.pretokenized));
    let spaced = plan.pretokenized.then(|| cases_by(&tokens::between_spaces));
    let mut found = metrics::overlaps(&cases, spaced.as_ref().unwrap_or(&cases));
    if let Some((jar, (_, tallies))) = plan.meteor_jar.as_ref().zip(found.iter_mut().find(|it| it.0 == Metric::Meteor))
    {
        *tallies = official::meteor(jar, &cases, reporter)?;
    }
    if let Some(jar) = &plan.spice_jar {
        found.push((Metric::Spice, official::spice(jar, &cases, reporter)?));
    }
    let mut diversity = None;
    if plan.scores {
        found.extend(score(&mut system, all, scorer, reporter)?);
        scorer.fetch(&[Network::MiniLm], reporter)?;
        diversity =
            scorer.diversity(&system.predictions.iter().map(|own| &own.answer).collect::<Vec<_>>(), reporter)?;
    }
    Ok(Measured { system, cases, metrics: found, diversity })
}

/// Those that are turned on. A caption that cannot have a score is not in its mean.
fn score(
    system: &mut System,
    all: &References,
    scorer: &mut Scorer,
    reporter: &Reporter,
) -> Result<Vec<(Metric, Vec<Tally>)>> {
    let (mut found, blank, quiet) = (Vec::new(), Picture::of_pixels(image::RgbImage::new(1, 1)), reporter.hushed());
    for measure in Measure::ALL {
        if scorer.choice().open_head(measure)?.is_none() {
            continue;
        }
        scorer.fetch(measure.networks(), reporter)?;
        let (mut outcomes, stage) = (Vec::new(), format!("Giving {} the {} score", system.name, measure.name()));
        for own in &system.predictions {
            reporter.step(&stage, outcomes.len(), system.predictions.len())?;
            let path = &all.pictures[own.picture].path;
            let is_read = measure == Measure::Benign && scorer.perceiver.can_read() && path.is_file();
            let picture = (measure == Measure::Humour || is_read).then(|| Picture::open(path));
            match picture.transpose() {
                Ok(picture) => outcomes.extend(scorer.measure(
                    measure,
                    picture.as_ref().unwrap_or(&blank),
                    &[&own.answer],
                    &quiet,
                )?),
                Err(error) => outcomes.push(Err(error.to_string())),
            }
        }
        let reasons: Vec<&String> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
        if let Some(first) = reasons.first() {
            let captions = crate::files::count(reasons.len(), "caption");
            system.notes.push(format!("{captions} had no {} score. For the first, {first}", measure.name()));
        }
        found.push((
            Metric::Score(measure),
            outcomes.into_iter().map(|it| metrics::one(it.ok().map(f64::from))).collect(),
        ));
    }
    Ok(found)
}
