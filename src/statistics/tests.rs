use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::agreement::{fleiss_kappa, krippendorff_alpha};
use super::correlation::spearman;
use super::crossed::{Estimate, Observation};
use super::strength::{Contest, bradley_terry};
use super::*;

fn normal(random: &mut ChaCha8Rng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

/// Each has an effect on a rating that is drawn with this deviation. The true mean is 0.
fn simulate(random: &mut ChaCha8Rng, raters: u32, [by_item, by_rater]: [f64; 2]) -> Vec<Observation> {
    let severities: Vec<f64> = (0..raters).map(|_| by_rater * normal(random)).collect();
    let mut all = Vec::new();
    for item in 0..40 {
        let worth = by_item * normal(random);
        let rating = |(rater, severity)| Observation { item, rater, value: worth + severity + normal(random) };
        all.extend((0..).zip(&severities).map(rating));
    }
    all.retain(|_| random.random_bool(0.9));
    all
}

#[test]
fn intervals_cover_the_truth_whether_items_or_raters_differ() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for (raters, effects) in [(5, [0.0, 0.0]), (5, [1.0, 0.0]), (5, [0.0, 1.0]), (5, [0.7, 0.4]), (1, [1.0, 0.0])] {
        let covers = |_: &u32| {
            let [low, high] = Estimate::of_mean(&simulate(&mut random, raters, effects)).unwrap().interval().unwrap();
            low < 0.0 && 0.0 < high
        };
        let covered = (0..1000).filter(covers).count();
        assert!((920..=995).contains(&covered), "{covered} of 1,000 with {raters} raters and {effects:?}");
    }
}

#[test]
fn a_difference_is_paired() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let first = simulate(&mut random, 5, [3.0, 3.0]);
    let lower = |one: &Observation| Observation { value: one.value - 0.2 + 0.1 * normal(&mut random), ..*one };
    let second: Vec<_> = first.iter().map(lower).collect();
    let difference = Estimate::of_difference(&first, &second).unwrap();
    assert!((difference.value - 0.2).abs() < 0.03 && difference.p_value().unwrap() < 1e-4);
    assert_eq!(Estimate::of_difference(&first, &first).unwrap().p_value(), Err(NO_VARIANCE));
}

#[test]
fn thin_data_gives_a_reason() {
    for agreement in [fleiss_kappa, krippendorff_alpha] {
        assert_eq!(agreement(&[]), Err(NO_RATINGS));
        assert_eq!(agreement(&[vec![1, 0], vec![0, 1]]), Err("nothing was rated by two raters"));
        assert_eq!(agreement(&[vec![3, 0], vec![3, 0]]), Err(NO_VARIANCE));
        assert_eq!(agreement(&[vec![3, 0], vec![0, 3]]), Ok(1.0));
    }
    assert!(fleiss_kappa(&[vec![2, 1], vec![0, 2]]).unwrap_err().contains("missing"));
    assert!(spearman(&[(1.0, 1.0), (2.0, 1.0), (3.0, 1.0)]).is_err());
    let one_item = [1.0, 2.0].map(|value| Observation { item: 0, rater: value as u32, value });
    assert_eq!(Estimate::of_mean(&one_item).unwrap().interval(), Err("only one picture was rated"));
    assert_eq!((median(Vec::new()), median(vec![9.0, 1.0, 2.0, 4.0])), (None, Some(3.0)));
}

#[test]
fn a_few_answers_from_one_more_rater_leave_kappa_on_the_rest() {
    let usual: Vec<Vec<u32>> = (0..40).map(|unit| vec![unit % 4, 3 - unit % 4]).collect();
    assert_eq!(fleiss_kappa(&[&usual[..], &[vec![2, 2], vec![4, 0]]].concat()), fleiss_kappa(&usual));
}

#[test]
fn strengths_are_the_log_odds_and_need_a_loss_for_every_system() {
    let contests = |outcomes: &[f64]| {
        let contest = |(item, &value)| Contest { sides: [0, 1], outcome: Observation { item, rater: 0, value } };
        (0..).zip(outcomes).map(contest).collect::<Vec<_>>()
    };
    let strengths = bradley_terry(2, &contests(&[1.0, 1.0, 0.5, 0.5])).unwrap();
    assert!((strengths[0].value - 3.0_f64.ln() / 2.0).abs() < 1e-9);
    assert!((strengths[0].value + strengths[1].value).abs() < 1e-9);
    assert!(bradley_terry(2, &contests(&[1.0, 1.0])).is_err());
    assert!(bradley_terry(3, &contests(&[1.0, 0.0])).is_err());
}
