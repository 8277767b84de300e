//! The report as JSON. A figure that is not defined is null, and `reasons` beside it says why.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Findings, Report};
use crate::statistics::Defined;
use crate::statistics::crossed::Estimate;

struct Figures(Value);

impl Figures {
    fn new(mut facts: Value) -> Self {
        facts["reasons"] = json!({});
        Self(facts)
    }

    fn with(mut self, name: &str, figure: Defined<impl Serialize>) -> Self {
        self.0[name] = json!(figure.as_ref().ok());
        if let Err(reason) = figure {
            self.0["reasons"][name] = format!("not defined: {reason}").into();
        }
        self
    }

    fn estimate(self, name: &str, estimate: Defined<Estimate>) -> Self {
        self.with(name, estimate.map(|it| it.value))
            .with("interval", estimate.and_then(|it| it.interval()))
            .with("standard_error", estimate.and_then(|it| Ok(it.error?.0)))
    }
}

impl Report {
    fn by_criterion(&self, value: impl Fn(&Findings) -> Value) -> Value {
        let named = self.ratings.questions.iter().zip(&self.findings);
        named.map(|(question, findings)| (question.name.clone(), value(findings))).collect::<Map<_, _>>().into()
    }

    fn by_system(&self, value: impl Fn(usize) -> Value) -> Value {
        let named = self.ratings.systems.iter().enumerate();
        named.map(|(system, name)| (name.clone(), value(system))).collect::<Map<_, _>>().into()
    }

    pub fn to_json(&self) -> Value {
        let all = &self.ratings;
        let mean = |system: usize, own: &Findings| {
            let counts = &own.counts[system];
            let facts = json!({ "ratings": counts.iter().sum::<u32>(), "counts": counts });
            Figures::new(facts).estimate("mean", own.means[system]).0
        };
        let strength = |system: usize, own: &Findings| {
            let strength = own.strengths.as_ref().map(|all| all.as_ref().map(|all| all[system]).map_err(|why| *why));
            strength.map_or(Value::Null, |strength| Figures::new(json!({})).estimate("strength", strength).0)
        };
        let agreement = |own: &Findings| {
            let facts = json!({ "units": own.units, "complete_units": own.complete_units });
            Figures::new(facts).with("fleiss_kappa", own.kappa).with("krippendorff_alpha", own.alpha).0
        };
        let tests = |own: &Findings| {
            let tests = own.tests.iter().map(|test| {
                Figures::new(json!({ "systems": test.systems.map(|system| &all.systems[system]) }))
                    .estimate("difference", test.difference)
                    .with("p", test.difference.and_then(|it| it.p_value()))
                    .with("p_holm", test.corrected_p)
                    .0
            });
            tests.collect()
        };
        let raters = all.raters.iter().zip(&self.concords).map(|(rater, own)| {
            let facts = json!({ "ratings": own.ratings, "left_out": rater.left_out, "conduct": rater.conduct });
            (rater.name.clone(), Figures::new(facts).with("agreement", own.agreement).0)
        });
        let scores = self.validities.iter().map(|own| {
            let criterion = &all.questions[own.criterion].name;
            Figures::new(
                json!({ "score": own.score, "source": own.source, "criterion": criterion, "captions": own.captions }),
            )
            .with("spearman", own.spearman)
            .estimate("pairs_in_order", own.in_order)
            .0
        });
        let remarks = all.remarks.iter().map(|own| {
            let (system, caption) = all.describe(own.shown);
            json!({
                "rater": all.raters[own.rater as usize].name, "item": all.items[own.shown.item as usize],
                "system": system, "caption": caption, "offensive": own.offensive, "comment": own.comment,
            })
        });
        json!({
            "ratings": self.size(),
            "systems": self.by_system(|system| self.by_criterion(|own| mean(system, own))),
            "strengths": all.compares.then(|| self.by_system(|system| self.by_criterion(|own| strength(system, own)))),
            "agreement": self.by_criterion(agreement),
            "tests": self.by_criterion(tests),
            "raters": raters.collect::<Map<_, _>>(),
            "scores": scores.collect::<Vec<_>>(),
            "remarks": remarks.collect::<Vec<_>>(),
            "conflicts": all.conflicts,
            "provenance": self.by_system(|system| json!(all.provenance.get(system))),
            "notes": self.notes(),
        })
    }
}
