//! What each rater is to rate, and in which order.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::design::{Captions, Design};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Rating,
    /// Of the task at this place.
    Repeat(u32),
    /// The page says to give this answer.
    Check(u8),
}

/// The key to one page of a booklet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub item: u32,
    /// In a comparison, the one on the left.
    pub system: u32,
    pub against: Option<u32>,
    pub purpose: Purpose,
}

impl Task {
    fn swapped(self) -> Self {
        self.against.map_or(self, |against| Self { system: against, against: Some(self.system), ..self })
    }
}

/// A rater sees every system's caption for each picture of their share, so that systems are compared within raters.
pub fn deal(design: &Design, captions: &Captions, share: u32, seed: u64) -> Vec<Task> {
    let (mut random, mut tasks) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
    for item in (0..design.items.len() as u32).filter(|item| design.staffing.deals(*item as usize, share)) {
        let written = captions.range((item, 0)..(item + 1, 0)).filter(|(_, caption)| caption.is_some());
        let systems: Vec<u32> = written.map(|((_, system), _)| *system).collect();
        for (place, &system) in systems.iter().enumerate() {
            let task = |against| Task { item, system, against, purpose: Purpose::Rating };
            if design.protocol.compares {
                tasks.extend(systems[place + 1..].iter().map(|other| task(Some(*other))));
            } else {
                tasks.push(task(None));
            }
        }
    }
    tasks.shuffle(&mut random);
    tasks.iter_mut().filter(|_| random.random()).for_each(|task| *task = task.swapped());

    // Each task has a place on a line, so that extra ones can be put between them.
    let count = tasks.len();
    let mut placed: Vec<(f64, usize, Task)> =
        tasks.iter().enumerate().map(|(at, task)| (at as f64, at, *task)).collect();
    let early = count.div_ceil(2);
    for first in rand::seq::index::sample(&mut random, early, early.min(design.staffing.repeats as usize)) {
        // Far enough on for the first answer to be forgotten, and from the other side.
        let place = random.random_range((first + count / 4) as f64 + 0.5..count as f64);
        placed.push((place, first, Task { purpose: Purpose::Repeat(0), ..tasks[first].swapped() }));
    }
    let checks = design.staffing.checks;
    for number in 0..checks {
        let Some(task) = tasks.choose(&mut random) else { break };
        let answer = match design.protocol.compares {
            true => 1 + 2 * u8::from(random.random::<bool>()),
            false => random.random_range(1..=design.protocol.points),
        };
        let place = (f64::from(number) + random.random::<f64>()) / f64::from(checks) * count as f64;
        placed.push((place, 0, Task { purpose: Purpose::Check(answer), ..*task }));
    }
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut pages = vec![0; count];
    for (page, (_, first, task)) in (0..).zip(&mut placed) {
        match &mut task.purpose {
            Purpose::Rating => pages[*first] = page,
            Purpose::Repeat(of) => *of = pages[*first],
            Purpose::Check(_) => {}
        }
    }
    placed.into_iter().map(|(_, _, task)| task).collect()
}
