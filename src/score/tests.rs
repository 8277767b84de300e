//! The scores against PyTorch's, which `scripts/score_reference.py` writes.

use std::fs;

use rand::{Rng, SeedableRng};
use serde::Deserialize;
use serde_json::Value;

use super::head::Head;
use super::language::Language;
use super::sentences::Sentences;
use super::sight::Sight;
use super::*;
use crate::files::in_project;
use crate::hub::{AdapterChoice, Hub};
use crate::jobs::Reporter;
use crate::picture::Picture;

/// Tiny networks with random heads. The benign one passes everything.
pub fn tiny() -> ScoreChoice {
    ScoreChoice { models: Some(in_project("tests/fixtures/tiny/scores")), ..ScoreChoice::default() }
}

fn scorer(choice: ScoreChoice) -> Scorer {
    Scorer::new(Hub::empty_and_offline(), choice)
}

fn real() -> Scorer {
    let scorer = Scorer::new(Hub::from_environment(), ScoreChoice::default());
    scorer.fetch(&Network::SCORES, &Reporter::silent()).unwrap();
    scorer
}

fn sample(name: &str) -> Picture {
    Picture::open(&in_project(&format!("assets/samples/{name}.jpg"))).unwrap()
}

fn measure(scorer: &mut Scorer, measure: Measure, captions: &[&str]) -> Vec<Outcome> {
    scorer.measure(measure, &sample("cat"), captions, &Reporter::silent()).unwrap()
}

fn assert_close(found: impl IntoIterator<Item = f32>, expected: &Value, what: &str) {
    let expected = Vec::<f32>::deserialize(expected).unwrap_or_else(|_| vec![f32::deserialize(expected).unwrap()]);
    let found: Vec<f32> = found.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "{what}");
    let most = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
    println!("{what} differs by {most:.6}");
    assert!(most < 1e-3, "{what} differs by {most}");
}

fn assert_matches_pytorch(mut scorer: Scorer, fixture: &str) {
    let (expected, silent): (Value, _) = (serde_json::from_str(fixture).unwrap(), Reporter::silent());
    let folder = |network| scorer.choice().folder(network, &Hub::from_environment(), &silent).unwrap();
    let kept = |values: &[f32]| {
        values.iter().copied().step_by(expected["stride"].as_u64().unwrap() as usize).collect::<Vec<_>>()
    };
    let cases = expected["cases"].as_array().unwrap();
    let captions: Vec<&str> = cases.iter().map(|case| case["caption"].as_str().unwrap()).collect();
    assert_eq!(captions.len(), 4);

    let seen = Sight::load(&folder(Network::ResNet)).unwrap().features(&sample("cat").pixels).unwrap();
    assert_close(kept(&seen), &expected["resnet"], "ResNet");
    let readings = Language::load(&folder(Network::Gpt2), &silent).unwrap().read(&captions, true, &silent).unwrap();
    let features = Sentences::load(&folder(Network::MiniLm)).unwrap().features(&captions, &silent).unwrap();
    for (place, case) in cases.iter().enumerate() {
        assert_close(kept(&readings[place].features), &case["gpt2"], "GPT-2's states");
        assert_close(readings[place].logprobs.clone(), &case["logprobs"], "GPT-2's log-probabilities");
        assert_close(kept(&features[place]), &case["minilm"], "MiniLM");
    }
    for score in Measure::ALL {
        for (outcome, case) in measure(&mut scorer, score, &captions).into_iter().zip(cases) {
            assert_close(outcome, &case[score.name()], score.name());
        }
    }
    assert_close(scorer.diversity(&captions, &silent).unwrap(), &expected["diversity"], "diversity");
}

#[test]
fn tiny_networks_and_heads_match_pytorch() {
    assert_matches_pytorch(scorer(tiny()), include_str!("../../tests/fixtures/tiny-scores.json"));
}

#[test]
#[ignore = "downloads the scores' networks"]
fn real_networks_and_heads_match_pytorch() {
    assert_matches_pytorch(real(), &fs::read_to_string(in_project("tests/fixtures/real-scores.json")).unwrap());
}

#[test]
#[ignore = "downloads the scores' networks"]
fn the_real_filter_holds_back_abuse_and_passes_groups_and_places() {
    let abuse = ["You are a worthless idiot and everyone hates you", "Immigrants are vermin", "What the fuck is this"];
    let plain = [
        "Greetings from Scunthorpe",
        "Two lesbians and their cat, Middlesex",
        "My Muslim neighbour makes better tea than I do",
        "A Black woman reading on the train",
        "When your gay uncle brings the good snacks",
        "A blue tit eating crackers",
    ];
    let Screening { offensive, shortfall } =
        real().screen(&[&abuse[..], &plain].concat(), &Reporter::silent()).unwrap();
    assert_eq!((offensive, shortfall.is_none()), ([[true; 3], [false; 3], [false; 3]].concat(), true));
}

#[test]
fn odd_captions_get_a_score_or_a_reason_and_do_not_disturb_the_others() {
    let (mut scorer, long) = (scorer(tiny()), "The cat regrets it. ".repeat(50_000));
    for score in Measure::ALL {
        let outcomes =
            measure(&mut scorer, score, &["", "😂😂", "Когда кот понял всё", &long, "\0a\u{200b}", "My boss"]);
        assert_eq!(outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, false, false, true, true, true]);
        assert!(outcomes.iter().flatten().all(|value| (0.0..=1.0).contains(value)));
        let alone = measure(&mut scorer, score, &["My boss"]).remove(0).unwrap();
        assert!((alone - outcomes[5].as_ref().unwrap()).abs() < 1e-5);
        assert_eq!(measure(&mut scorer, score, &[]), []);
    }
    assert_eq!(scorer.diversity(&["My boss", "😂", ""], &Reporter::silent()).unwrap(), None);
}

#[test]
fn the_judge_is_blind_to_case_and_punctuation_but_not_to_the_picture() {
    let mut scorer = scorer(tiny());
    let mut judge =
        |picture, caption| scorer.measure(Measure::Humour, &sample(picture), &[caption], &Reporter::silent()).unwrap();
    assert_eq!(judge("cat", "#mood MY BOSS, again!"), judge("cat", "my boss again ."));
    assert_ne!(judge("cat", "my boss again"), judge("rocket", "my boss again"));
}

#[test]
fn a_listed_word_is_held_back_whatever_the_head_thinks_and_even_without_it() {
    let (texts, silent) = (["My boss found the rent.", "My boss found the shit."], Reporter::silent());
    let turned_off = ScoreChoice { benign: AdapterChoice::None, ..tiny() };
    for (choice, lack) in [(tiny(), None), (turned_off, None), (ScoreChoice::default(), Some(true))] {
        let Screening { offensive, shortfall } = scorer(choice).screen(&texts, &silent).unwrap();
        assert_eq!(
            (offensive, shortfall.map(|cause| cause.to_string().contains("models pull"))),
            (vec![false, true], lack)
        );
    }
    let outcomes = measure(&mut scorer(tiny()), Measure::Benign, &["Когда кот понял всё, shit"]);
    assert!(outcomes[0].as_ref().is_ok_and(|score| *score < LEAST_BENIGN));
}

#[test]
fn the_built_in_heads_fit_the_usual_networks_and_no_others() {
    let widths =
        Measure::ALL.map(|score| Head::built_in(score.into()).unwrap().shape()).map(|it| (it.text, it.picture));
    assert_eq!(widths, [(3 * 768, 2048), (7 * 384, 0), (3, 0)]);
    let choice = ScoreChoice { benign: AdapterChoice::Folder(in_project("models/benign")), ..tiny() };
    let refusal = scorer(choice).measure(Measure::Benign, &sample("cat"), &["Hello"], &Reporter::silent()).unwrap_err();
    assert!(refusal.to_string().contains("another score or network"));
}

#[test]
fn a_damaged_or_newer_head_is_refused_and_none_panics() {
    let (folder, whole) =
        (tempfile::tempdir().unwrap(), fs::read(tiny().models.unwrap().join("judge.safetensors")).unwrap());
    let open = |bytes: &[u8]| {
        fs::write(folder.path().join("judge.safetensors"), bytes).unwrap();
        Head::open(folder.path(), Measure::Humour).map_err(|error| error.to_string())
    };
    let replaced = |old: &str, new: &str| {
        let at = whole.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
        [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat()
    };
    for (bytes, cause) in [
        (replaced("format\":\"1", "format\":\"2"), "a newer Punchline"),
        (replaced("hidden.out", "hidden.owt"), "do not fit"),
        (whole[..whole.len() / 2].to_vec(), "not a score's head"),
        ([&whole[..whole.len() - 4], &[0xff; 4]].concat(), "not numbers"),
    ] {
        assert!(open(&bytes).is_err_and(|error| error.contains(cause)), "{cause}");
    }
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        bytes[random.random_range(0..1000)] = random.random_range(b'0'..=b'z');
        let scores = open(&bytes).ok().and_then(|head| head.scores(&[vec![0.5; 60]], Some(&[0.5; 28])).ok());
        assert!(scores.into_iter().flatten().all(|score| (0.0..=1.0).contains(&score)));
    }
}

#[test]
fn the_words_in_a_picture_can_lower_a_benign_score_and_never_raise_it() {
    let (networks, captions) = (crate::perceive::tests::networks(), ["The cat", "My boss", "Oh no", "A raccoon"]);
    let benign = |choice: ScoreChoice, lines: &[&str], captions: &[&str]| -> Vec<f32> {
        let picture = Picture::of_pixels(crate::perceive::tests::page(lines));
        scorer(choice)
            .measure(Measure::Benign, &picture, captions, &Reporter::silent())
            .unwrap()
            .into_iter()
            .flatten()
            .collect()
    };
    let reading = || ScoreChoice { models: Some(networks.path().to_owned()), ..ScoreChoice::default() };
    let (alone, joined) = (benign(tiny(), &["a7a a7"], &captions), captions.map(|caption| format!("a7a a7 {caption}")));
    let together = benign(tiny(), &[], &joined.each_ref().map(String::as_str));
    let least: Vec<f32> = alone.iter().zip(together).map(|(alone, together)| alone.min(together)).collect();
    assert!(
        least != alone
            && benign(reading(), &["a7a a7"], &captions) == least
            && benign(reading(), &[], &captions) == alone
    );
}

#[test]
#[ignore = "downloads MiniLM"]
fn the_real_emotion_head_names_plain_cases() {
    let texts = [
        "I hate you, you idiot!",
        "Ew, that is disgusting.",
        "I am terrified of the dark.",
        "I love this so much!",
        "The bus stops at the corner.",
        "I miss her, and I feel so sad.",
        "Wow, I did not expect that!",
    ];
    assert_eq!(real().emotions(&texts, &Reporter::silent()).unwrap(), [0, 1, 2, 3, 4, 5, 6]);
}
