//! The report as tables, which the window, the terminal, Markdown and LaTeX all show.

use super::{Findings, Report};
use crate::markup::{Cell, Table};
use crate::statistics::Defined;
use crate::statistics::crossed::Estimate;
use crate::study::ratings::Conduct;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Means,
    Strengths,
    Tests,
    Agreement,
    Raters,
    Scores,
    Remarks,
    Conflicts,
    Systems,
}

impl Topic {
    pub const ALL: [Self; 9] = [
        Self::Means,
        Self::Strengths,
        Self::Tests,
        Self::Agreement,
        Self::Raters,
        Self::Scores,
        Self::Remarks,
        Self::Conflicts,
        Self::Systems,
    ];
}

fn figure(value: Defined, text: impl Fn(f64) -> String) -> Cell {
    value.map_or_else(Cell::undefined, |value| text(value).into())
}

/// Never "-0.00".
fn number(value: f64) -> String {
    format!("{:.2}", if value.abs() < 0.005 { 0.0 } else { value })
}

/// The interval is cut at the `ends` of what is possible.
fn estimate(estimate: Defined<Estimate>, ends: [f64; 2]) -> Cell {
    let cell = figure(estimate.map(|it| it.value), number);
    match estimate.map(|it| it.interval()) {
        Ok(Ok([low, high])) => {
            Cell { detail: format!("({} to {})", number(low.max(ends[0])), number(high.min(ends[1]))), ..cell }
        }
        Ok(Err(reason)) => Cell { detail: "(interval not defined)".to_owned(), reason: Some(reason), ..cell },
        Err(_) => cell,
    }
}

fn share(part: usize, whole: usize) -> Cell {
    if whole == 0 { "none".into() } else { format!("{part} of {whole}").into() }
}

impl Report {
    /// Those that have rows.
    pub fn tables(&self) -> Vec<Table> {
        Topic::ALL.into_iter().map(|topic| self.table(topic)).filter(|table| !table.rows.is_empty()).collect()
    }

    pub fn table(&self, topic: Topic) -> Table {
        let all = &self.ratings;
        let named = |first: &str| {
            [first].into_iter().chain(all.questions.iter().map(|it| &*it.name)).map(String::from).collect()
        };
        let listed = |headings: &[&str]| headings.iter().map(|heading| heading.to_string()).collect();
        let (title, note, header, rows) = match topic {
            Topic::Means => (
                if all.compares { "Share of wins" } else { "Mean ratings" },
                if all.compares {
                    "A tie is half a win. The 95% intervals allow for both pictures and raters. The best is marked, and the second has a star."
                } else {
                    "The 95% intervals allow for both pictures and raters. The best is marked, and the second has a star."
                },
                named("System"),
                self.ranked(None, |own, system| Some(own.means[system])),
            ),
            Topic::Strengths => (
                "Bradley-Terry strengths",
                "The difference of two strengths is the log-odds of a win.",
                named("System"),
                self.ranked(Some([f64::MIN, f64::MAX]), |own, system| {
                    Some(own.strengths.as_ref()?.as_ref().map(|all| all[system]).map_err(|why| *why))
                }),
            ),
            Topic::Tests => (
                "Paired tests",
                "The first system less the second. Each p is corrected by Holm's method for the pairs of its criterion, and is marked under 0.05.",
                named("Systems"),
                self.test_rows(),
            ),
            Topic::Agreement => (
                "Agreement",
                "0 is chance, and 1 is perfect. Kappa counts only equal ratings, on the captions that have the full number. Alpha is ordinal, and takes every caption with two.",
                listed(&["Criterion", "Fleiss' kappa", "Krippendorff's alpha", "Complete"]),
                self.agreement_rows(),
            ),
            Topic::Raters => (
                "Raters",
                "Agreement is Spearman's correlation with the mean of the others. Repeats counts answers that were the same the second time.",
                listed(
                    &["Rater", "Ratings", "Agreement", "Items rated", "Seconds each", "Checks passed", "Repeats"]
                        [..if self.is_of_study() { 7 } else { 3 }],
                ),
                self.rater_rows(),
            ),
            Topic::Scores => (
                "Automatic scores against the people",
                "Spearman's correlation with each caption's mean rating, and the share of one picture's unequal pairs that the score puts in order, where 0.50 is chance.",
                listed(&["Score", "Criterion", "Spearman", "Pairs in order", "Captions"]),
                self.score_rows(),
            ),
            Topic::Remarks => (
                "Flags and comments",
                "What raters flagged as offensive, and what they wrote. Two captions are in the order that the rater saw.",
                listed(&["Rater", "Picture", "System", "Caption", "Remark"]),
                self.remark_rows(),
            ),
            Topic::Conflicts => (
                "Conflicts",
                "One rater answered differently in two places. The latest answer counts, and the others are kept.",
                listed(&["Rater", "Item", "Picture", "Question", "Counted", "Others"]),
                self.conflict_rows(),
            ),
            Topic::Systems => (
                "Systems",
                "Where the captions came from.",
                listed(&["System", "Source"]),
                all.systems
                    .iter()
                    .zip(&all.provenance)
                    .map(|(name, source)| vec![name.into(), source.into()])
                    .collect(),
            ),
        };
        Table { title, note, header, rows }
    }

    fn is_of_study(&self) -> bool {
        !self.ratings.provenance.is_empty()
    }

    /// A row for each system, with the best two of each criterion marked as in the paper's table 6.
    fn ranked(
        &self,
        ends: Option<[f64; 2]>,
        of: impl Fn(&Findings, usize) -> Option<Defined<Estimate>>,
    ) -> Vec<Vec<Cell>> {
        let systems = &self.ratings.systems;
        let cell = |own: &Findings, system| {
            let found = of(own, system)?;
            let values = (0..systems.len()).filter_map(|other| of(own, other)?.ok());
            let above = found.ok().map(|found| values.filter(|other| other.value > found.value + 1e-12).count());
            let is_at = |place| above == Some(place) && systems.len() > place + 1;
            Some(Cell { marked: is_at(0), starred: is_at(1), ..estimate(found, ends.unwrap_or(own.ends)) })
        };
        let row = |(system, name): (usize, &String)| {
            [Some(name.into())].into_iter().chain(self.findings.iter().map(|own| cell(own, system))).collect()
        };
        systems.iter().enumerate().filter_map(row).collect()
    }

    fn test_rows(&self) -> Vec<Vec<Cell>> {
        let cell = |own: &Findings, pair: usize| {
            let (test, difference) = (&own.tests[pair], |value| format!("{value:+.2}"));
            let cell = figure(test.difference.map(|it| it.value), difference);
            match test.corrected_p {
                Ok(p) => Cell::tested(cell.text, p),
                Err(_) if test.difference.is_err() => cell,
                Err(reason) => Cell { detail: "(p not defined)".to_owned(), reason: Some(reason), ..cell },
            }
        };
        let pairs = self.findings.iter().take(1).flat_map(|own| own.tests.iter().map(|test| test.systems));
        let row = |(pair, systems): (usize, [usize; 2])| {
            let names = systems.map(|system| &*self.ratings.systems[system]).join(" against ");
            [names.into()].into_iter().chain(self.findings.iter().map(|own| cell(own, pair))).collect()
        };
        pairs.enumerate().map(row).collect()
    }

    fn agreement_rows(&self) -> Vec<Vec<Cell>> {
        let each = self.ratings.questions.iter().zip(&self.findings);
        let row = |name: &String, own: &Findings| {
            vec![
                name.into(),
                figure(own.kappa, number),
                figure(own.alpha, number),
                share(own.complete_units, own.units),
            ]
        };
        each.map(|(question, own)| row(&question.name, own)).collect()
    }

    fn rater_rows(&self) -> Vec<Vec<Cell>> {
        let conduct = |own: &Conduct| {
            let skipped = if own.skipped > 0 { format!("({} skipped)", own.skipped) } else { String::new() };
            [
                Cell { detail: skipped, ..share(own.rated, own.pages) },
                figure(own.seconds_a_page.ok_or("no item is rated yet"), |seconds| format!("{seconds:.1}")),
                Cell { marked: own.checks_passed < own.checks, ..share(own.checks_passed, own.checks) },
                share(own.repeats_same, own.repeats),
            ]
        };
        let rows = self.ratings.raters.iter().zip(&self.concords).map(|(rater, own)| {
            let name = Cell { detail: (if rater.left_out { "(left out)" } else { "" }).into(), ..(&rater.name).into() };
            let always = [name, own.ratings.to_string().into(), figure(own.agreement, number)];
            always.into_iter().chain(rater.conduct.iter().flat_map(conduct)).collect()
        });
        rows.collect()
    }

    fn score_rows(&self) -> Vec<Vec<Cell>> {
        let rows = self.validities.iter().map(|own| {
            let (criterion, captions) = (&self.ratings.questions[own.criterion].name, own.captions.to_string());
            vec![
                Cell { detail: format!("({})", own.source), ..(&own.score).into() },
                criterion.into(),
                figure(own.spearman, number),
                estimate(own.in_order, [0.0, 1.0]),
                captions.into(),
            ]
        });
        rows.collect()
    }

    fn remark_rows(&self) -> Vec<Vec<Cell>> {
        let all = &self.ratings;
        let rows = all.remarks.iter().filter(|own| all.counts(own.rater)).map(|own| {
            let ((system, caption), flag) = (all.describe(own.shown), if own.offensive { "Offensive. " } else { "" });
            let (rater, item) = (&all.raters[own.rater as usize].name, &all.items[own.shown.item as usize]);
            vec![rater.into(), item.into(), system.into(), caption.into(), format!("{flag}{}", own.comment).into()]
        });
        rows.collect()
    }

    fn conflict_rows(&self) -> Vec<Vec<Cell>> {
        let counted: Vec<_> = self.ratings.raters.iter().filter(|it| !it.left_out).map(|it| &it.name).collect();
        let rows = self.ratings.conflicts.iter().filter(|own| counted.contains(&&own.rater)).map(|own| {
            let texts =
                [&own.rater, &own.page.to_string(), &own.item, &own.question, &own.counted, &own.others.join(", ")];
            texts.map(Cell::from).into()
        });
        rows.collect()
    }
}
