//! Ratings with their systems named, from a study or from a table. Reports and exports are made from these.

mod table;
mod unblind;

use serde::Serialize;

use super::design::Captions;
use super::owned::Score;
use super::{no_rater, same_name};
use crate::dataset::Scale;
use crate::error::Result;

/// Places in the lists of [`Ratings`]. In a comparison, `system` comes before `against`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Unit {
    pub item: u32,
    pub system: u32,
    pub against: Option<u32>,
}

impl Unit {
    /// With 1 if the sides are in the order given, and -1 if they were swapped.
    pub fn new(item: u32, system: u32, against: Option<u32>) -> (Self, i32) {
        match against.filter(|against| *against < system) {
            Some(against) => (Self { item, system: against, against: Some(system) }, -1),
            None => (Self { item, system, against }, 1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rating {
    pub unit: Unit,
    pub rater: u32,
    /// In a comparison, 1 if `system` won, 0 for a tie, and -1 if it lost.
    pub value: i32,
    /// A table tells nothing of it.
    pub occasion: Option<Occasion>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occasion {
    pub page: u32,
    /// The system that was shown first.
    pub left: u32,
    pub at_ms: i64,
    pub spent_ms: u32,
}

pub struct Question {
    pub name: String,
    pub scale: Scale,
    /// Those of raters who are left out too.
    pub ratings: Vec<Rating>,
}

#[derive(Default)]
pub struct Person {
    pub name: String,
    pub left_out: bool,
    /// A table tells nothing of it.
    pub conduct: Option<Conduct>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Conduct {
    pub pages: usize,
    pub rated: usize,
    pub skipped: usize,
    pub seconds_a_page: Option<f64>,
    pub checks: usize,
    pub checks_passed: usize,
    /// Answers that were given twice, and those that were the same both times.
    pub repeats: usize,
    pub repeats_same: usize,
}

pub struct Remark {
    /// With the sides as the rater saw them, since a comment may speak of left and right.
    pub shown: Unit,
    pub rater: u32,
    pub offensive: bool,
    pub comment: String,
}

/// Different answers to one question by one rater, from copies that did not know of each other.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Conflict {
    pub rater: String,
    /// Counted from 1.
    pub page: usize,
    pub item: String,
    pub question: String,
    pub counted: String,
    pub others: Vec<String>,
}

#[derive(Default)]
pub struct Ratings {
    pub compares: bool,
    pub questions: Vec<Question>,
    pub items: Vec<String>,
    pub systems: Vec<String>,
    pub raters: Vec<Person>,
    pub notes: Vec<String>,
    /// The rest is empty for a table.
    pub provenance: Vec<String>,
    pub captions: Captions,
    pub scores: Vec<Score>,
    pub remarks: Vec<Remark>,
    pub conflicts: Vec<Conflict>,
}

impl Ratings {
    pub fn leave_out(&mut self, name: &str) -> Result<()> {
        let rater = self.raters.iter_mut().find(|rater| same_name(&rater.name, name));
        rater.ok_or_else(|| no_rater(name))?.left_out = true;
        Ok(())
    }

    /// For files that are to be published.
    pub fn hide_names(&mut self) {
        let mut names = std::collections::HashMap::new();
        for (number, rater) in (1..).zip(&mut self.raters) {
            names.insert(std::mem::replace(&mut rater.name, format!("Rater {number}")), format!("Rater {number}"));
        }
        self.conflicts.iter_mut().for_each(|own| own.rater = names.get(&own.rater).cloned().unwrap_or_default());
    }

    pub fn counts(&self, rater: u32) -> bool {
        !self.raters[rater as usize].left_out
    }

    pub fn counted<'a>(&'a self, question: &'a Question) -> impl Iterator<Item = &'a Rating> {
        question.ratings.iter().filter(|rating| self.counts(rating.rater))
    }

    /// What a rating gives each system in it: its point, or in a comparison its share of the win.
    pub fn credits(rating: &Rating) -> impl Iterator<Item = (u32, f64)> + use<> {
        let (Unit { system, against, .. }, value) = (rating.unit, f64::from(rating.value));
        let own = if against.is_some() { (1.0 + value) / 2.0 } else { value };
        std::iter::once((system, own)).chain(against.map(|against| (against, 1.0 - own)))
    }

    /// Each caption's mean credit, by item and system.
    pub fn caption_means(&self, question: &Question) -> std::collections::BTreeMap<(u32, u32), f64> {
        let mut sums = std::collections::BTreeMap::<_, (f64, f64)>::new();
        for rating in self.counted(question) {
            for (system, credit) in Self::credits(rating) {
                let (sum, count) = sums.entry((rating.unit.item, system)).or_default();
                (*sum, *count) = (*sum + credit, *count + 1.0);
            }
        }
        sums.into_iter().map(|(key, (sum, count))| (key, sum / count)).collect()
    }

    /// The systems of a unit, and their captions where those are known.
    pub fn describe(&self, unit: Unit) -> (String, String) {
        let sides = || std::iter::once(unit.system).chain(unit.against);
        let caption = |system| Some(self.captions.get(&(unit.item, system))?.as_ref()?.whole());
        let names: Vec<&str> = sides().map(|system| &*self.systems[system as usize]).collect();
        (names.join(" | "), sides().filter_map(caption).collect::<Vec<_>>().join(" | "))
    }
}
