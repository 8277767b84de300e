//! Integrated gradients (Sundararajan et al., 2017) at the tokens' embeddings, by the midpoint rule.

use serde::Serialize;

use super::{Branch, Probe};
use crate::error::Result;
use crate::jobs::Reporter;

const STAGE: &str = "Integrating the gradients";
/// Each is three times the last, so that its midpoints include those already taken.
const STEPS: [usize; 4] = [12, 36, 108, 324];
/// The shares must add up to the change within this part of it.
const TOLERANCE: f32 = 0.03;
/// Steps between reports.
const BATCH: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub struct Integral {
    #[serde(skip)]
    pub shares: Vec<f32>,
    pub steps: usize,
    pub sum: f32,
    /// Of the target, from a blank caption to this one.
    pub change: f32,
}

impl Integral {
    pub fn has_settled(&self) -> bool {
        (self.sum - self.change).abs() <= TOLERANCE * self.change.abs() + 1e-3
    }
}

pub fn integrate(probe: &mut dyn Probe, branch: &Branch, reporter: &Reporter) -> Result<Integral> {
    let (at, hushed) = (|blend| Branch { blend, ..branch.clone() }, reporter.hushed());
    reporter.step(STAGE, 0, STEPS[0])?;
    let ends = probe.trace(&[at(0.0), at(1.0)], &hushed)?;
    let mut totals = vec![0.0; ends[1].gains.len()];
    let mut found = Integral { shares: totals.clone(), steps: 0, sum: 0.0, change: ends[1].target - ends[0].target };
    for steps in STEPS {
        let new = (0..steps).filter(|step| found.steps == 0 || step % 3 != 1);
        let branches: Vec<Branch> = new.map(|step| at((step as f32 + 0.5) / steps as f32)).collect();
        for (place, batch) in branches.chunks(BATCH).enumerate() {
            reporter.step(STAGE, found.steps + place * BATCH, steps)?;
            for trace in probe.trace(batch, &hushed)? {
                totals.iter_mut().zip(trace.gains).for_each(|(total, gain)| *total += gain);
            }
        }
        let shares: Vec<f32> = totals.iter().map(|total| total / steps as f32).collect();
        // A right sum can hide wrong shares that cancel, so those must have stopped moving too.
        let moved: f32 = shares.iter().zip(&found.shares).map(|(new, old)| (new - old).abs()).sum();
        let is_steady = moved <= 0.25 * shares.iter().map(|share| share.abs()).sum::<f32>();
        found = Integral { sum: shares.iter().sum(), shares, steps, ..found };
        if is_steady && found.has_settled() {
            break;
        }
    }
    Ok(found)
}
