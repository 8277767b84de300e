use rand::{Rng, SeedableRng};

use super::tokens::words;
use super::*;

fn figures(prediction: &str, reference: &str) -> Vec<f64> {
    let case = |prediction, reference| Case {
        prediction: words(prediction, false),
        references: vec![words(reference, false)],
    };
    let cases = [case(prediction, reference), case("x", "y z")];
    let all = overlaps(&cases, &cases);
    all.iter().map(|(metric, tallies)| metric.value(&tallies[0]).unwrap()).collect()
}

#[test]
fn words_are_the_treebank_s() {
    for (text, expected) in [
        ("\"I can't,\" she said… (it’s 10:30 a.m.!)", "i ca n't she said -lrb- it 's 10:30 a.m. -rrb-"),
        ("Gonna pay $1,000.50 -- for Mr. Smith's e-mail?!", "gon na pay $ 1,000.50 for mr. smith 's e-mail ?!"),
        ("#Monday <user> @bob 😂 café :) the dogs' bone", "#monday <user> @bob café :-rrb- the dogs bone"),
        ("CAFE\u{301}", "café"),
        ("Y’all, y'all, they’re", "y’ all y' all they 're"),
    ] {
        assert_eq!(words(text, false).join(" "), expected);
    }
    assert_eq!(words("Left, AS it is .", true), ["Left,", "AS", "it", "is", "."]);
}

#[test]
fn a_copy_is_perfect_and_nothing_scores_nothing() {
    let perfect = figures("The cat sat on my keyboard.", "the cat sat on my keyboard");
    assert!(
        perfect
            .iter()
            .zip([1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0])
            .all(|(found, best)| (found - best).abs() < 1e-8)
    );
    for (prediction, reference) in [("", "a cat"), ("a cat", "!"), ("...", "?"), ("dog", "cat")] {
        assert!(figures(prediction, reference).iter().all(|found| (0.0..1e-6).contains(found)), "{prediction}");
    }
}

#[test]
fn any_text_gets_figures_in_range() {
    let (mut random, pieces) =
        (rand_chacha::ChaCha8Rng::seed_from_u64(0), ["a", "É", "'s", "n't", ".", "-", " ", "'", "😂", "9", "|||", "İ"]);
    for _ in 0..300 {
        let [prediction, reference] =
            [(); 2].map(|()| (0..20).map(|_| pieces[random.random_range(0..pieces.len())]).collect::<String>());
        assert!(figures(&prediction, &reference).iter().all(|found| (0.0..=10.000_001).contains(found)));
    }
}

#[test]
fn the_bootstrap_pairs_the_pictures() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let values: Vec<f64> = (0..200).map(|_| random.random()).collect();
    let [lower, higher] =
        [0.0, 0.01].map(|gain| values.iter().map(|value| one(Some(value + gain))).collect::<Vec<_>>());
    let [low, high] = bootstrap::interval(Metric::RougeL, &lower).unwrap();
    assert!(((high - low) / 2.0 - 1.96 * (1.0 / 12.0 / 200.0_f64).sqrt()).abs() < 0.005);
    let (gap, p) = bootstrap::compare(Metric::RougeL, &higher, &lower).unwrap();
    assert!((gap - 0.01).abs() < 1e-9 && p < 0.003);
    assert_eq!(bootstrap::compare(Metric::RougeL, &lower, &lower), Some((0.0, 1.0)));
    assert_eq!(bootstrap::compare(Metric::RougeL, &higher[..3], &lower[..3]).unwrap().1, 0.25);
    assert_eq!(bootstrap::interval(Metric::RougeL, &lower[..1]), None);
}
