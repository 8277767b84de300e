//! From each rater's answers to pages, to ratings of systems.

use super::{Conduct, Conflict, Occasion, Person, Question, Rating, Ratings, Remark, Unit};
use crate::dataset::Scale;
use crate::error::{Error, Result};
use crate::study::Study;
use crate::study::answer::{Answer, Field, Marks, Reply};
use crate::study::assignment::{Purpose, Task};
use crate::study::owned::Rater;

impl Ratings {
    pub fn of_study(study: &Study) -> Result<Self> {
        let (design, protocol) = (&study.design, &study.design.protocol);
        let scale =
            if protocol.compares { Scale::COMPARISON } else { Scale { least: 1, most: protocol.points.into() } };
        let question = |name: &String| Question { name: name.clone(), scale, ratings: Vec::new() };
        let mut all = Self {
            compares: protocol.compares,
            questions: protocol.criteria.iter().map(|criterion| question(&criterion.name)).collect(),
            items: design.items.iter().map(|item| item.name.clone()).collect(),
            systems: design.systems.iter().map(|system| system.name.clone()).collect(),
            provenance: design.systems.iter().map(|system| design.provenance(system)).collect(),
            captions: study.captions()?,
            scores: study.scores()?,
            ..Self::default()
        };
        if let missing @ 1.. = all.captions.values().filter(|caption| caption.is_none()).count() {
            let captions = crate::files::count(missing, "caption");
            all.notes.push(format!("the models did not finish {captions}, which nobody rates"));
        }
        for rater in study.raters()? {
            if !rater.tasks.iter().all(|task| all.holds(task, rater.tasks.len())) {
                return Err(Error::file(
                    study.folder(),
                    format!("the study is damaged at the pages of {}", rater.name),
                ));
            }
            all.take(&rater, &study.marks(&rater)?);
        }
        if let missing @ 1.. = study.unstaffed()? {
            all.notes.push(format!("{missing} of the {} planned raters are missing", design.staffing.raters));
        }
        Ok(all)
    }

    fn holds(&self, task: &Task, pages: usize) -> bool {
        (task.item as usize) < self.items.len()
            && (task.system.max(task.against.unwrap_or(0)) as usize) < self.systems.len()
            && !matches!(task.purpose, Purpose::Repeat(first) if first as usize >= pages)
    }

    fn take(&mut self, rater: &Rater, marks: &Marks) {
        let (place, (rated, skipped)) = (self.raters.len() as u32, marks.progress());
        let (pages, seconds_a_page) = (rater.tasks.len(), marks.seconds_a_page());
        let mut conduct = Conduct { pages, rated, skipped, seconds_a_page, ..Conduct::default() };
        let criteria = 0..self.questions.len() as u8;
        let rating = |page: usize, criterion| {
            let Task { item, system, against, .. } = rater.tasks[page];
            let (unit, side) = Unit::new(item, system, against);
            let (answer, point) = (marks.counted(page, Field::Rating(criterion))?, marks.rating(page, criterion)?);
            let value = if against.is_some() { (2 - i32::from(point)) * side } else { point.into() };
            let occasion =
                Occasion { page: page as u32 + 1, left: system, at_ms: answer.at_ms, spent_ms: answer.spent_ms };
            Some(Rating { unit, rater: place, value, occasion: Some(occasion) })
        };
        for (page, task) in rater.tasks.iter().enumerate() {
            match task.purpose {
                Purpose::Rating => {
                    let questions = criteria.clone().zip(&mut self.questions);
                    questions.for_each(|(criterion, question)| question.ratings.extend(rating(page, criterion)));
                }
                Purpose::Repeat(first) => {
                    for (now, then) in
                        criteria.clone().filter_map(|it| rating(page, it).zip(rating(first as usize, it)))
                    {
                        conduct.repeats += 1;
                        conduct.repeats_same += usize::from(now.value == then.value);
                    }
                }
                Purpose::Check(wanted) => {
                    // One that was skipped was not passed.
                    conduct.checks += usize::from(!marks.is_open(page));
                    conduct.checks_passed +=
                        usize::from(criteria.clone().all(|it| marks.rating(page, it) == Some(wanted)));
                    continue;
                }
            }
            let (offensive, comment) = (marks.is_set(page, Field::Offensive), marks.comment(page).to_owned());
            if offensive || !comment.is_empty() {
                let shown = Unit { item: task.item, system: task.system, against: task.against };
                self.remarks.push(Remark { shown, rater: place, offensive, comment });
            }
            for field in criteria.clone().map(Field::Rating).chain([Field::Offensive, Field::Comment]) {
                let conflict = self.conflict(rater, marks, page, field);
                self.conflicts.extend(conflict);
            }
        }
        self.raters.push(Person { name: rater.name.clone(), left_out: rater.left_out, conduct: Some(conduct) });
    }

    fn conflict(&self, rater: &Rater, marks: &Marks, page: usize, field: Field) -> Option<Conflict> {
        let counted = marks.counted(page, field)?;
        let words = |answer: &Answer| match &answer.reply {
            Reply::Rating(_, point) => match (point, rater.tasks[page]) {
                (_, Task { against: None, .. }) => point.to_string(),
                (1, Task { system, .. }) | (3, Task { against: Some(system), .. }) => {
                    self.systems[system as usize].clone()
                }
                _ => "a tie".to_owned(),
            },
            Reply::Skipped(is_set) | Reply::Offensive(is_set) => (if *is_set { "yes" } else { "no" }).to_owned(),
            Reply::Comment(text) => text.clone(),
        };
        let mut others: Vec<_> =
            marks.standing(page, field).filter(|it| it.reply != counted.reply).map(words).collect();
        others.sort();
        others.dedup();
        (!others.is_empty()).then(|| Conflict {
            rater: rater.name.clone(),
            page: page + 1,
            item: self.items[rater.tasks[page].item as usize].clone(),
            question: match field {
                Field::Rating(criterion) => self.questions[usize::from(criterion)].name.clone(),
                other => format!("{other:?}"),
            },
            counted: words(counted),
            others,
        })
    }
}
