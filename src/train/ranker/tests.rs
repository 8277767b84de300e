use std::fs;

use super::*;
use crate::caption::{Question, Writer};
use crate::dataset::Mode;
use crate::engine::{Loader, ModelChoice};
use crate::picture::Picture;
use crate::train::Subject;
use crate::train::recipe::PRESETS;
use crate::train::runs::State;
use crate::train::tests::Bench;

const SUBJECTS: [&str; 4] = ["The cat", "My boss", "Local dog", "A raccoon"];

/// A taste for jokes about one of [`SUBJECTS`], in votes rather than ratings.
fn with_taste_for(liked: &str) -> Bench {
    let mut bench = Bench::on_samples();
    let data = bench.home.path().join("data");
    let mut table = "image,text,votes,split\ncat.jpg,No votes,,train\n".to_owned();
    for (picture, rest, split) in [
        ("cat", "ignores the rent.", "train"),
        ("coffee", "has eaten my keys.", "train"),
        ("rocket", "will sell your lunch.", "train"),
        ("raccoon", "regrets that email.", "valid"),
    ] {
        for subject in SUBJECTS {
            table += &format!("{picture}.jpg,{subject} {rest},{},{split}\n", if subject == liked { 9000 } else { 3 });
        }
    }
    fs::remove_file(data.join("captions.jsonl")).and_then(|()| fs::write(data.join("captions.csv"), table)).unwrap();

    let choice = ModelChoice { ranker: AdapterChoice::None, ..bench.recipe.choice() };
    bench.recipe = PRESETS.iter().find(|preset| preset.name == "my-taste").unwrap().recipe();
    assert_eq!(bench.recipe.model.kind, Subject::Ranker);
    bench.recipe.set_choice(choice);
    (bench.recipe.data.path, bench.recipe.ranker.state_share) = (Some(data), 1.0);
    bench
}

fn trained(bench: &Bench) -> AdapterChoice {
    let run = bench.run();
    let status = bench.train(&run);
    assert_eq!((status.state, status.error), (State::Finished, None));
    AdapterChoice::Folder(run.folder)
}

/// The subject that the studio ranks first on a picture, and in a sentence, that training never saw.
fn favourite(bench: &Bench, ranker: AdapterChoice) -> &'static str {
    let (choice, silent) = (ModelChoice { ranker, ..bench.recipe.choice() }, Reporter::silent());
    let mut captioner = bench.workshop.hub.load(&choice, Device::Cpu, &silent).unwrap();
    let picture = Picture::open(&bench.home.path().join("data/raccoon.jpg")).unwrap();
    let ranked = SUBJECTS.map(|subject| {
        let caption = &format!("{subject} found all hope.");
        let question = Question { mode: Mode::Humour, caption, writer: Writer::Quick, description: None };
        (captioner.score(&picture, &question, &silent).unwrap().rank, subject)
    });
    ranked.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}

#[test]
fn a_ranker_learns_a_taste_that_holds_for_new_captions() {
    for liked in ["My boss", "A raccoon"] {
        let bench = with_taste_for(liked);
        assert_eq!(favourite(&bench, trained(&bench)), liked);
    }
}

#[test]
fn a_refit_starts_from_the_ranker_that_it_is_given() {
    let first = with_taste_for("My boss");
    let mut second = with_taste_for("Local dog");
    second.recipe.model.set_start(trained(&first));
    second.recipe.optimiser.learning_rate = 1e-6;
    assert_eq!(favourite(&second, trained(&second)), "My boss");

    second.recipe.model.set_start(AdapterChoice::BuiltIn);
    assert!(second.train(&second.run()).error.unwrap().contains("another adapter"));
}

#[test]
fn captions_without_different_scores_are_refused() {
    let mut bench = with_taste_for("nobody");
    assert!(bench.train(&bench.run()).error.unwrap().contains("different scores"));
    let unscored = Bench::on_samples();
    bench.recipe.data.path.clone_from(&unscored.recipe.data.path);
    assert!(bench.train(&bench.run()).error.unwrap().contains("without a score"));
}

#[test]
fn the_loss_is_the_logistic_one_at_any_margin() {
    let (tally, mean) = measure(&Tensor::new(&[0.0_f32, 200.0, -200.0, 1.0], CPU).unwrap()).unwrap();
    assert!((tally.loss - (2_f64.ln() + 200.0 + 0.313_262)).abs() < 1e-4 && tally.tokens == 4);
    assert!((f64::from(mean.to_scalar::<f32>().unwrap()) - tally.loss / 4.0).abs() < 1e-4);
}
