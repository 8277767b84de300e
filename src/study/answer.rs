//! Answers are only ever added. A change names the answers that it replaces, so two copies of a rater's work can be
//! joined in any order, and no clock has to be right.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Protocol;

pub const MAX_COMMENT: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// A criterion's place, and the point on its scale.
    Rating(u8, u8),
    Skipped(bool),
    Offensive(bool),
    Comment(String),
}

/// What a reply is to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Rating(u8),
    Skipped,
    Offensive,
    Comment,
}

impl Reply {
    pub fn field(&self) -> Field {
        match self {
            Self::Rating(criterion, _) => Field::Rating(*criterion),
            Self::Skipped(_) => Field::Skipped,
            Self::Offensive(_) => Field::Offensive,
            Self::Comment(_) => Field::Comment,
        }
    }

    pub fn fits(&self, protocol: &Protocol) -> bool {
        match self {
            Self::Rating(criterion, point) => {
                usize::from(*criterion) < protocol.criteria.len() && (1..=protocol.points).contains(point)
            }
            Self::Comment(text) => text.chars().count() <= MAX_COMMENT,
            Self::Skipped(_) | Self::Offensive(_) => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub id: i64,
    pub page: u32,
    pub reply: Reply,
    /// Since 1970.
    pub at_ms: i64,
    /// Since the page appeared, or since the answer before.
    pub spent_ms: u32,
    pub replaces: Vec<i64>,
}

/// One rater's answers.
#[derive(Default)]
pub struct Marks {
    pages: Vec<Vec<Answer>>,
    known: HashSet<i64>,
    replaced: HashSet<i64>,
    criteria: u8,
}

impl Marks {
    pub fn new(pages: usize, protocol: &Protocol) -> Self {
        Self { pages: vec![Vec::new(); pages], criteria: protocol.criteria.len() as u8, ..Self::default() }
    }

    pub fn add(&mut self, answers: Vec<Answer>) {
        for answer in answers {
            self.replaced.extend(&answer.replaces);
            if let Some(page) = self.pages.get_mut(answer.page as usize).filter(|_| self.known.insert(answer.id)) {
                page.push(answer);
            }
        }
    }

    /// Those that nothing has replaced. There are several if they were given in copies that did not know of each other.
    pub fn standing(&self, page: usize, field: Field) -> impl Iterator<Item = &Answer> {
        self.pages[page].iter().filter(move |one| one.reply.field() == field && !self.replaced.contains(&one.id))
    }

    /// The latest of those that stand.
    pub fn counted(&self, page: usize, field: Field) -> Option<&Answer> {
        self.standing(page, field).max_by_key(|one| (one.at_ms, one.id))
    }

    pub fn rating(&self, page: usize, criterion: u8) -> Option<u8> {
        let Reply::Rating(_, point) = self.counted(page, Field::Rating(criterion))?.reply else { return None };
        Some(point)
    }

    pub fn is_set(&self, page: usize, field: Field) -> bool {
        self.counted(page, field).is_some_and(|one| matches!(one.reply, Reply::Skipped(true) | Reply::Offensive(true)))
    }

    pub fn comment(&self, page: usize) -> &str {
        if let Some(Answer { reply: Reply::Comment(text), .. }) = self.counted(page, Field::Comment) {
            text
        } else {
            ""
        }
    }

    pub fn is_rated(&self, page: usize) -> bool {
        (0..self.criteria).all(|criterion| self.rating(page, criterion).is_some())
    }

    /// Neither rated nor skipped.
    pub fn is_open(&self, page: usize) -> bool {
        !self.is_rated(page) && !self.is_set(page, Field::Skipped)
    }

    /// How many pages are rated, and how many of the others were skipped.
    pub fn progress(&self) -> (usize, usize) {
        let (rated, rest): (Vec<_>, Vec<_>) = (0..self.pages.len()).partition(|page| self.is_rated(*page));
        (rated.len(), rest.into_iter().filter(|page| self.is_set(*page, Field::Skipped)).count())
    }

    /// For a rated page. It is a median, so a break does not count.
    pub fn seconds_a_page(&self) -> Option<f64> {
        let rated = (0..self.pages.len()).filter(|page| self.is_rated(*page));
        let seconds = |page: usize| self.pages[page].iter().map(|one| f64::from(one.spent_ms) / 1000.0).sum();
        crate::statistics::median(rated.map(seconds).collect())
    }
}
