//! How long a run is, the learning rate at each step, and the order of the examples.

use std::f64::consts::PI;
use std::ops::Range;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decay {
    Cosine,
    Step,
    Constant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    pub epochs: u32,
    pub pictures_per_step: u32,
    pub warm_up_steps: u32,
    pub decay: Decay,
    pub drop_every: u32,
    pub drop_factor: f64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            epochs: 2,
            pictures_per_step: 4,
            warm_up_steps: 20,
            decay: Decay::Cosine,
            drop_every: 50,
            drop_factor: 0.1,
        }
    }
}

impl Schedule {
    pub fn steps(&self, examples: usize) -> usize {
        (examples * self.epochs as usize).div_ceil(self.pictures_per_step as usize)
    }

    /// The part of the full learning rate at `step`, counted from 0.
    pub fn factor(&self, step: usize, steps: usize) -> f64 {
        let warmth = ((step + 1) as f64 / f64::from(self.warm_up_steps)).min(1.0);
        warmth
            * match self.decay {
                Decay::Cosine => (1.0 + (PI * step as f64 / steps as f64).cos()) / 2.0,
                Decay::Step => self.drop_factor.powf((step / self.drop_every as usize) as f64),
                Decay::Constant => 1.0,
            }
    }

    /// The step's places in the [`Order`], which runs on from one epoch into the next.
    pub fn places(&self, step: usize, examples: usize) -> Range<usize> {
        let size = self.pictures_per_step as usize;
        step * size..((step + 1) * size).min(examples * self.epochs as usize)
    }
}

/// Random numbers for one `purpose`, which no other use of the seed disturbs.
pub fn stream(seed: u32, purpose: &str) -> ChaCha8Rng {
    ChaCha8Rng::from_seed(Sha256::digest(format!("{seed} {purpose}")).0)
}

/// Each epoch's shuffle. It follows from the seed alone, by a hash and not a library's generator, so
/// that a run resumes in the same order under any later version.
pub struct Order {
    seed: u32,
    epoch: Option<usize>,
    shuffled: Vec<usize>,
}

impl Order {
    pub fn new(seed: u32, examples: usize) -> Self {
        Self { seed, epoch: None, shuffled: (0..examples).collect() }
    }

    pub fn at(&mut self, place: usize) -> usize {
        let (seed, epoch) = (self.seed, place / self.shuffled.len());
        if self.epoch.replace(epoch) != Some(epoch) {
            self.shuffled.sort_by_cached_key(|example| Sha256::digest(format!("{seed} {epoch} {example}")).0);
        }
        self.shuffled[place % self.shuffled.len()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_warms_up_and_decays() {
        let factors = |decay, warm_up_steps| {
            let schedule = Schedule { decay, warm_up_steps, drop_every: 2, drop_factor: 0.5, ..Schedule::default() };
            [0, 1, 2, 3, 4, 5].map(|step| (1000.0 * schedule.factor(step, 6)).round() as u32)
        };
        assert_eq!(factors(Decay::Constant, 4), [250, 500, 750, 1000, 1000, 1000]);
        assert_eq!(factors(Decay::Cosine, 2), [500, 933, 750, 500, 250, 67]);
        assert_eq!(factors(Decay::Step, 0), [1000, 1000, 500, 500, 250, 250]);
    }

    #[test]
    fn each_epoch_has_every_example_once_wherever_the_order_is_taken_up() {
        let (schedule, mut order) = (Schedule::default(), Order::new(3, 7));
        let places = (0..schedule.steps(7)).flat_map(|step| schedule.places(step, 7));
        let seen: Vec<usize> = places.map(|place| order.at(place)).collect();
        assert_eq!(seen, [4, 6, 2, 0, 1, 5, 3, 6, 4, 0, 3, 1, 5, 2]);
        for epoch in seen.chunks(7) {
            assert!((0..7).all(|example| epoch.contains(&example)));
        }
        assert_eq!(Order::new(3, 7).at(9), seen[9]);
    }
}
