//! Bradley-Terry strengths: the log-odds that one system beats another are the difference of theirs.

use super::crossed::{Estimate, Observation};
use super::{Defined, NO_RATINGS};

const MOST_STEPS: usize = 200;

pub struct Contest {
    pub sides: [usize; 2],
    /// Its value is the first side's share of the win: 1, 0, or a half for a tie.
    pub outcome: Observation,
}

type Matrix = Vec<Vec<f64>>;

/// By maximum likelihood. They add up to 0.
pub fn bradley_terry(systems: usize, contests: &[Contest]) -> Defined<Vec<Estimate>> {
    contests.first().ok_or(NO_RATINGS)?;
    let mut wins = vec![vec![0.0; systems]; systems];
    for Contest { sides: [a, b], outcome } in contests {
        wins[*a][*b] += outcome.value;
        wins[*b][*a] += 1.0 - outcome.value;
    }
    if !(reaches_all(systems, |a, b| wins[a][b] > 0.0) && reaches_all(systems, |a, b| wins[b][a] > 0.0)) {
        return Err("some systems won all, lost all or had none of their comparisons with the rest");
    }

    let (mut strengths, mut covariance) = (vec![0.0; systems], Matrix::new());
    for _ in 0..MOST_STEPS {
        let (slope, curvature) = derivatives(&wins, &strengths);
        covariance = inverse(curvature);
        let step: Vec<f64> = covariance.iter().map(|row| row.iter().zip(&slope).map(|(a, b)| a * b).sum()).collect();
        let longest = step.iter().fold(0.0, |longest, part| part.abs().max(longest));
        // A whole Newton step can overshoot when the systems are far apart.
        strengths.iter_mut().zip(step).for_each(|(strength, part)| *strength += part / longest.max(1.0));
        if longest < 1e-12 {
            break;
        }
    }
    let estimate = |(row, strength): (&Vec<f64>, &f64)| {
        let influence = |&Contest { sides: [a, b], outcome }: &Contest| Observation {
            value: (row[a] - row[b]) * (outcome.value - chance(&strengths, a, b)),
            ..outcome
        };
        Estimate::new(*strength, contests.iter().map(influence).collect())
    };
    Ok(covariance.iter().zip(&strengths).map(estimate).collect())
}

fn chance(strengths: &[f64], winner: usize, loser: usize) -> f64 {
    1.0 / (1.0 + (strengths[loser] - strengths[winner]).exp())
}

/// The log-likelihood's gradient and negated Hessian. Ones are added to the Hessian, which makes it invertible and
/// changes no step, since a common shift of the strengths means nothing.
fn derivatives(wins: &Matrix, strengths: &[f64]) -> (Vec<f64>, Matrix) {
    let systems = strengths.len();
    let (mut slope, mut curvature) = (vec![0.0; systems], vec![vec![1.0; systems]; systems]);
    for (a, b) in (0..systems).flat_map(|a| (0..systems).map(move |b| (a, b))) {
        let (met, expected) = (wins[a][b] + wins[b][a], chance(strengths, a, b));
        slope[a] += wins[a][b] - met * expected;
        curvature[a][a] += met * expected * (1.0 - expected);
        curvature[a][b] -= met * expected * (1.0 - expected);
    }
    (slope, curvature)
}

/// Gauss-Jordan in place. A positive definite matrix needs no pivoting.
fn inverse(mut matrix: Matrix) -> Matrix {
    for pivot in 0..matrix.len() {
        let mut own = std::mem::take(&mut matrix[pivot]);
        let size = std::mem::replace(&mut own[pivot], 1.0);
        own.iter_mut().for_each(|value| *value /= size);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&own).for_each(|(value, part)| *value -= factor * part);
        }
        matrix[pivot] = own;
    }
    matrix
}

fn reaches_all(systems: usize, leads: impl Fn(usize, usize) -> bool) -> bool {
    let (mut reached, mut next) = (vec![0], 0);
    while let Some(&from) = reached.get(next) {
        let new: Vec<usize> = (0..systems).filter(|to| leads(from, *to) && !reached.contains(to)).collect();
        reached.extend(new);
        next += 1;
    }
    reached.len() == systems
}
