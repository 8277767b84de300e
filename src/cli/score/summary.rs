//! `punchline score --summary`: each system's means, as in the paper's tables 4 and 5.

use std::collections::BTreeMap;

use serde::Serialize;

use super::panel::Panel;
use super::{Output, figure};
use crate::cli::args::{ScoreArgs, Wanted};
use crate::cli::console::{Console, print, print_json};
use crate::dataset::Row;
use crate::score::Outcome;

#[derive(Default)]
pub struct Summary(BTreeMap<Option<String>, System>);

#[derive(Default)]
struct System {
    captions: Vec<String>,
    scores: BTreeMap<Wanted, Vec<f32>>,
    /// Of each picture's captions in one mode.
    diversities: Vec<f32>,
}

#[derive(Serialize)]
struct Line {
    system: Option<String>,
    captions: usize,
    scores: BTreeMap<Wanted, Option<f32>>,
    /// How many captions each mean is over.
    scored: BTreeMap<Wanted, usize>,
    diversity_within_pictures: Option<f32>,
}

fn mean(values: &[f32]) -> Option<f32> {
    (!values.is_empty()).then(|| (values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64) as f32)
}

impl Summary {
    pub fn add_group(&mut self, row: &Row, diversity: &Outcome) {
        self.0.entry(row.system.clone()).or_default().diversities.extend(diversity);
    }

    pub fn add(&mut self, output: Output) {
        let system = self.0.entry(output.system).or_default();
        system.captions.push(output.caption);
        for (name, score) in output.scores.into_iter().filter(|(name, _)| *name != Wanted::Diversity) {
            system.scores.entry(name).or_default().extend(score);
        }
    }

    pub fn print(self, args: &ScoreArgs, panel: &mut Panel, console: &mut Console) -> anyhow::Result<()> {
        if !args.json {
            let names: String = args.wanted().map(|name| format!("{name:>9}  ")).collect();
            print(format_args!("{names}{:>9}  {:>9}  system", "within", "captions"))?;
        }
        for (system, System { captions, scores, diversities }) in self.0 {
            let mut line = Line {
                system,
                captions: captions.len(),
                scores: scores.iter().map(|(name, values)| (*name, mean(values))).collect(),
                scored: scores.iter().map(|(name, values)| (*name, values.len())).collect(),
                diversity_within_pictures: mean(&diversities),
            };
            if args.wants(Wanted::Diversity) {
                line.scores.insert(Wanted::Diversity, panel.diversity(captions, console)?.ok());
            }
            if args.json {
                print_json(&line)?;
            } else {
                let scores = line.scores.values().chain([&line.diversity_within_pictures]);
                let figures: String = scores.map(|score| format!("{:>9}  ", figure(*score))).collect();
                print(format_args!(
                    "{figures}{:>9}  {}",
                    line.captions,
                    line.system.as_deref().unwrap_or("(unnamed)")
                ))?;
            }
        }
        Ok(())
    }
}
