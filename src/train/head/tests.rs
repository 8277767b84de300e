use std::fs;

use super::*;
use crate::dataset::{EMOTIONS, LabelledSet};
use crate::engine::{AdapterChoice, Loader, ModelChoice};
use crate::picture::Picture;
use crate::train::recipe::PRESETS;
use crate::train::runs::{State, TRAINING};
use crate::train::tests::{Bench, history, reaches};
use crate::train::{Estimator, Material};

const PICTURES: [(&str, &str); 4] =
    [("cat", "The cat"), ("coffee", "My boss"), ("rocket", "This rocket"), ("raccoon", "A raccoon")];

/// Each picture has jokes about a subject of its own, and a description.
fn bench(preset: &str) -> Bench {
    let mut bench = Bench::on_samples();
    let data = bench.home.path().join("data");
    let mut table = "image,text,mode\n".to_owned();
    for (picture, subject) in PICTURES {
        for rest in ["ignores the rent", "has eaten my keys", "will sell your lunch"] {
            table += &format!("{picture}.jpg,{subject} {rest},humour\n");
        }
        table += &format!("{picture}.jpg,Local dog is hiding every plan,plain\n");
    }
    fs::remove_file(data.join("captions.jsonl")).and_then(|()| fs::write(data.join("captions.csv"), table)).unwrap();
    bench.recipe = PRESETS.iter().find(|one| one.name == preset).unwrap().recipe();
    (bench.recipe.data.path, bench.recipe.model.score_models) = (Some(data), crate::score::tests::tiny().models);
    (bench.recipe.schedule.epochs, bench.recipe.schedule.pictures_per_step, bench.recipe.head.penalty) = (80, 3, 0.001);
    (bench.recipe.optimiser.learning_rate, bench.recipe.optimiser.weight_decay) = (0.02, 0.0);
    bench
}

fn trained(bench: &Bench) -> Run {
    let run = bench.run();
    let status = bench.train(&run);
    assert_eq!((status.state, status.error), (State::Finished, None));
    run
}

/// As the studio gives it, from the run's file.
fn score(bench: &Bench, run: &Run, picture: &str, caption: &str) -> f32 {
    let choice = bench.recipe.put_into(ModelChoice::default(), AdapterChoice::Folder(run.folder.clone()));
    let picture = Picture::open(&bench.home.path().join(format!("data/{picture}.jpg"))).unwrap();
    let Some(Duty::Score(measure)) = bench.recipe.model.kind.duty() else { panic!() };
    bench
        .workshop
        .hub
        .scorer(&choice)
        .measure(measure, &picture, &[caption], &Reporter::silent())
        .unwrap()
        .remove(0)
        .unwrap()
}

fn last_measures(run: &Run) -> BTreeMap<String, f64> {
    history(run).validations.pop().unwrap().measures
}

#[test]
fn only_a_bilinear_judge_tells_whose_caption_it_is() {
    let mut bench = bench("judge");
    bench.recipe.data.valid_fraction = 0.0;
    // By how much the logits prefer the right pairing of two pictures and two captions to the wrong one.
    let preference = |bench: &Bench, run: &Run| {
        let logit = |picture, subject| {
            let score = score(bench, run, picture, &format!("{subject} ignores the rent"));
            (score / (1.0 - score)).ln()
        };
        logit("cat", "The cat") + logit("rocket", "This rocket")
            - logit("cat", "This rocket")
            - logit("rocket", "The cat")
    };
    let run = trained(&bench);
    assert!(preference(&bench, &run) > 4.0);
    assert!(score(&bench, &run, "cat", "Local dog is hiding every plan.") < 0.5);
    let measures = last_measures(&run);
    assert!(["funny", "mismatched", "plain", "random"].iter().all(|kind| measures[&format!("{kind}{SEEN}")] == 1.0));

    (bench.recipe.head.rank, bench.recipe.head.hidden) = (0, 0);
    assert!(preference(&bench, &trained(&bench)).abs() < 0.01);
}

#[test]
fn a_judge_that_is_paused_ends_the_same_even_without_its_cache() {
    let mut bench = bench("judge");
    bench.recipe.schedule.epochs = 6;
    let file = |run: &Run| fs::read(run.folder.join("judge.safetensors")).unwrap();
    let (whole, run) = (trained(&bench), bench.run());
    assert_eq!(bench.train_while(&run, |event| !reaches(&event, TRAINING, 7)).state, State::Paused);
    fs::remove_dir_all(&bench.workshop.features).unwrap();
    assert_eq!(bench.train(&run).state, State::Finished);
    assert!(file(&run) == file(&whole));
    // One picture is held out, so it has no other to be mismatched with.
    let unseen: Vec<_> = last_measures(&run).into_keys().filter(|name| !name.ends_with(SEEN)).collect();
    assert_eq!(unseen, ["balanced", "funny", "plain", "random"]);
}

#[test]
fn a_broken_picture_is_left_out_of_the_judge_s_course() {
    let mut bench = bench("judge");
    bench.recipe.schedule.epochs = 1;
    let path = bench.home.path().join("data/coffee.jpg");
    fs::write(&path, &fs::read(&path).unwrap()[..9000]).unwrap();
    let notes = trained(&bench).status().unwrap().notes.concat();
    assert!(notes.contains("1 broken picture") && notes.contains("Trains on 2 pictures"), "{notes}");
}

#[test]
fn the_fluency_head_learns_from_a_shuffle_of_each_text_that_has_one() {
    let mut random = crate::train::schedule::stream(0, "");
    assert_eq!(
        ["one", "no no no", "a b"].map(|text| fluency::scrambled(text, &mut random)),
        [None, None, Some("b a".into())]
    );
    let bench = bench("fluency");
    let run = trained(&bench);
    let (steps, measures) = (history(&run).steps, last_measures(&run));
    assert!((steps[0].loss - 2_f64.ln()).abs() < 1e-6 && steps[steps.len() - 1].loss < steps[0].loss);
    assert!(measures.contains_key("scrambled") && Head::is_in(&run.folder, Measure::Fluency));
}

#[test]
fn the_benign_head_learns_a_table_s_labels_and_never_sees_its_test_rows() {
    let mut bench = bench("benign");
    let mut table = "Survey of 2026\n\nText;Is_Toxic;Split\nMy boss found the rent;maybe;\n".to_owned();
    for (_, subject) in PICTURES {
        for rest in ["the rent", "my keys", "your lunch", "all hope"] {
            table += &format!("{subject} regrets {rest};Toxic;\n{subject} found {rest};Not Toxic;\n");
        }
    }
    table += "The cat found my keys;0,0;test\n";
    let path = bench.home.path().join("labels.csv");
    fs::write(&path, table).unwrap();
    bench.recipe.data.path = Some(path.clone());

    let run = trained(&bench);
    let notes = run.status().unwrap().notes.concat();
    assert!(notes.contains("line 4: the label \"maybe\""), "{notes}");
    let labelled::Texts { train, valid } = crate::train::examples::thaw(&run).unwrap().unwrap();
    assert!(valid.len() == 3 && train.iter().all(|row| row.text != "The cat found my keys"));
    assert!(score(&bench, &run, "cat", "The cat regrets my keys") < 0.5);
    assert!(score(&bench, &run, "cat", "The cat found my keys") > 0.5);

    let material = || Material::Texts(LabelledSet::open(&path, Scheme::Offence, &Reporter::silent()).unwrap());
    let estimate = || Estimator::default().estimate(&bench.recipe, &material(), &bench.workshop.hub);
    assert_eq!(estimate().unwrap().steps, run.status().unwrap().steps);
    fs::write(&path, "text,offensive\nHello,0\n").unwrap();
    assert!(estimate().unwrap_err().to_string().contains("has none of \"offensive\""));
}

#[test]
fn the_emotion_head_learns_seven_classes_by_the_softmax_s_loss() {
    let mut bench = bench("emotion");
    let verbs = ["regrets", "found", "ignores", "has eaten", "will sell", "is hiding", "reads"];
    let row = |subject| verbs.iter().zip(EMOTIONS).map(move |(verb, emotion)| format!("{subject} {verb},{emotion}\n"));
    let rows: String = PICTURES.iter().flat_map(|(_, subject)| row(subject)).collect();
    let path = bench.home.path().join("labels.csv");
    fs::write(&path, format!("text,emotion\n{}Hello,love\n", rows.replace("joy", " JOY"))).unwrap();
    (bench.recipe.data.path, bench.recipe.data.valid_fraction, bench.recipe.head.hidden) = (Some(path), 0.0, 0);

    let run = trained(&bench);
    assert!(run.status().unwrap().notes.concat().contains("line 30: the label \"love\""));
    assert!((history(&run).steps[0].loss - 7_f64.ln()).abs() < 1e-5);
    let choice = bench.recipe.put_into(ModelChoice::default(), AdapterChoice::Folder(run.folder.clone()));
    let texts = verbs.map(|verb| format!("The cat {verb}"));
    let found = bench.workshop.hub.scorer(&choice).emotions(&texts.each_ref().map(String::as_str), &Reporter::silent());
    assert_eq!(found.unwrap(), [0, 1, 2, 3, 4, 5, 6]);
}
