//! Blind rating studies, after section 6.2 of "Multi-modal Sarcasm Generation" (Zhao et al., 2023).
//!
//! A [`Study`] knows which system wrote each caption. A rater only ever gets a [`Booklet`], which does not.

mod answer;
mod assignment;
mod booklet;
mod design;
pub mod exchange;
pub mod export;
mod owned;
mod page;
pub mod protocol;
mod ratings;
pub mod report;
pub mod setup;
mod shelf;
pub mod sitting;
mod store;
#[cfg(test)]
pub mod tests;
pub mod writing;

pub use answer::MAX_COMMENT;
pub use booklet::Booklet;
pub use design::{Design, Staffing};
pub use owned::Study;
pub use protocol::Protocol;
pub use ratings::Ratings;
pub use report::Report;
pub use shelf::{Listing, Shelf};

use crate::error::{Error, Result};

const MAX_NAME: usize = 80;

/// Short enough to survive JSON readers that keep numbers as doubles.
fn random_id() -> i64 {
    rand::random_range(1..1 << 53)
}

/// A name as typed, on one line. `what` says whose it is.
fn clean_name(what: &str, typed: &str) -> Result<String> {
    let name = typed.split_whitespace().collect::<Vec<_>>().join(" ");
    match name.chars().count() {
        0 => Err(Error::Input(format!("{what} needs a name"))),
        1..=MAX_NAME => Ok(name),
        _ => Err(Error::Input(format!("the name of {what} is over the limit of {MAX_NAME} characters"))),
    }
}

fn no_rater(name: &str) -> Error {
    Error::Input(format!("there is no rater named \"{name}\""))
}

fn same_name(first: &str, second: &str) -> bool {
    crate::files::folded(first.trim()) == crate::files::folded(second.trim())
}

/// Fails if two of `names` differ in no more than their letter case.
fn check_distinct(plural: &str, names: &[&str]) -> Result<()> {
    let twice = names.iter().enumerate().find(|(at, name)| names[..*at].iter().any(|other| same_name(name, other)));
    twice.map_or(Ok(()), |(_, name)| Err(Error::Input(format!("two {plural} are named \"{name}\". Rename one"))))
}
