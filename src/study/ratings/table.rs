//! Ratings from a table. One bad row refuses it all, since leaving rows out would move the figures.

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::{Person, Question, Rating, Ratings, Unit};
use crate::dataset::{Rated, Scale};
use crate::error::{Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::study::design::MAX_SYSTEMS;

const FAULTS_SHOWN: usize = 10;
const MAX_QUESTIONS: usize = 64;

/// Numbers names in the order that they are met.
#[derive(Default)]
struct Names {
    spellings: Vec<String>,
    places: HashMap<String, u32>,
    /// The first name that was taken for one spelt otherwise.
    respelt: Option<(String, u32)>,
}

impl Names {
    fn exact(&mut self, key: String, name: &str) -> u32 {
        *self.places.entry(key).or_insert_with(|| {
            self.spellings.push(name.to_owned());
            self.spellings.len() as u32 - 1
        })
    }

    /// Whatever its letter case and width, and with or without a full stop.
    fn place(&mut self, name: &str) -> u32 {
        let place = self.exact(name.nfkc().collect::<String>().trim_end_matches('.').to_lowercase(), name);
        if self.spellings[place as usize] != name {
            self.respelt.get_or_insert_with(|| (name.to_owned(), place));
        }
        place
    }

    fn note(&self) -> Option<String> {
        let (name, place) = self.respelt.as_ref()?;
        Some(format!(
            "\"{name}\" was read as \"{}\", since letter case, width and a final full stop are ignored",
            self.spellings[*place as usize]
        ))
    }
}

#[derive(Default)]
struct Reader {
    given_scale: Option<Scale>,
    items: Names,
    systems: Names,
    raters: Names,
    criteria: Names,
    questions: Vec<Question>,
    compares: Option<bool>,
    /// The value and the line of each rating so far.
    seen: HashMap<(Unit, u32, usize), (i32, usize)>,
    blank: usize,
    repeated: usize,
}

impl Reader {
    fn take(&mut self, line: usize, row: Rated) -> Result<(), String> {
        if *self.compares.get_or_insert(row.against.is_some()) != row.against.is_some() {
            return Err("some rows name a system under \"against\" and others do not".to_owned());
        }
        let usual = if row.against.is_some() { Scale::COMPARISON } else { Scale::USUAL };
        let scale = self.given_scale.or(row.scale).filter(|_| row.against.is_none()).unwrap_or(usual);
        let (item, system) = (self.items.exact(row.item.nfkc().collect(), &row.item), self.systems.place(&row.system));
        let (unit, side) = Unit::new(item, system, row.against.map(|name| self.systems.place(&name)));
        let (rater, criterion) = (self.raters.place(&row.rater), self.criteria.place(&row.criterion) as usize);
        if criterion == self.questions.len() {
            self.questions.push(Question { name: row.criterion, scale, ratings: Vec::new() });
        }
        let question = &mut self.questions[criterion];
        if unit.against == Some(system) && unit.system == system {
            return Err("a system is compared with itself".to_owned());
        } else if question.scale != scale {
            return Err(format!("the scale is {scale} here, and {} in the criterion's first row", question.scale));
        }
        let Some(point) = row.rating.map(|cell| scale.point(&cell)).transpose()?.flatten() else {
            self.blank += 1;
            return Ok(());
        };
        let value = point * side;
        match *self.seen.entry((unit, rater, criterion)).or_insert((value, line)) {
            (_, first) if first == line => question.ratings.push(Rating { unit, rater, value, occasion: None }),
            (earlier, _) if earlier == value => self.repeated += 1,
            (_, first) => return Err(format!("this rater gave the same caption another rating on line {first}")),
        }
        Ok(())
    }
}

impl Ratings {
    /// Without a `scale`, it is the table's own or else 1 to 5.
    pub fn of_table(path: &Path, scale: Option<Scale>, reporter: &Reporter) -> Result<Self> {
        let (mut reader, mut faults, mut shown) =
            (Reader { given_scale: scale, ..Reader::default() }, 0, String::new());
        Rated::read(path, reporter, |line, row| {
            if let Err(cause) = row.and_then(|row| reader.take(line, row)) {
                faults += 1;
                shown.extend((faults <= FAULTS_SHOWN).then(|| format!("\n  line {line}: {cause}")));
            }
        })?;
        let Reader { items, systems, raters, criteria, questions, compares, blank, repeated, .. } = reader;
        if faults > 0 {
            let advice = if shown.contains("off the scale") { ", or name another scale (`--scale`)" } else { "" };
            return Err(Error::file(path, format!("correct {}{advice}:{shown}", files::count(faults, "bad row"))));
        } else if questions.is_empty() {
            return Err(Error::file(path, "there are no ratings here: it has no rows"));
        } else if systems.spellings.len() > MAX_SYSTEMS || questions.len() > MAX_QUESTIONS {
            return Err(Error::file(
                path,
                format!("it is over the limit of {MAX_SYSTEMS} systems or {MAX_QUESTIONS} criteria"),
            ));
        }
        let mut notes: Vec<String> = [&systems, &raters, &criteria].into_iter().filter_map(Names::note).collect();
        notes.extend((blank > 0).then(|| format!("{} had no rating", files::count(blank, "row"))));
        notes.extend((repeated > 0).then(|| format!("{} only repeated an earlier one", files::count(repeated, "row"))));
        Ok(Self {
            compares: compares.unwrap_or(false),
            questions,
            items: items.spellings,
            systems: systems.spellings,
            raters: raters.spellings.into_iter().map(|name| Person { name, ..Person::default() }).collect(),
            notes,
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_typed_another_way_is_the_same_name() {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, "item,system,rater,criterion,rating\n1,A,x,Wit,2\n１,Ａ,y,wit.,3\n").unwrap();
        let read = Ratings::of_table(file.path(), None, &Reporter::silent()).unwrap();
        assert_eq!([read.items.len(), read.systems.len(), read.questions.len(), read.notes.len()], [1, 1, 1, 2]);
    }
}
