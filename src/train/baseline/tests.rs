use std::fs;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;
use crate::caption::{self, Captioner};
use crate::contender::Model;
use crate::dataset::{DataSet, Mode, Purpose};
use crate::engine::{Engine, ModelChoice};
use crate::explain::Explanation;
use crate::nn::clipcap::{Encoder, Mapping};
use crate::perceive::tests::{networks, page};
use crate::picture::{self, Picture};
use crate::train::recipe::PRESETS;
use crate::train::runs::{State, TRAINING};
use crate::train::tests::{Bench, history, reaches, tensors};
use crate::train::{Estimator, Material};

/// The tiny OCR reads these letters. Each is on one page, and too rare for the vocabulary.
const SIGNS: [&str; 8] = ["a7", "7a", "a7a", "7a7", "a7a7", "7a7a", "a", "7"];

fn bench(preset: &str) -> (Bench, TempDir) {
    let (mut bench, networks) = (Bench::new(), networks());
    let (data, mut table) = (bench.home.path().join("data"), "image,text,mode,hashtag\n".to_owned());
    for sign in SIGNS {
        picture::save(&page(&[sign]), &data.join(format!("{sign}.png"))).unwrap();
        table += &format!("{sign}.png,the sign says {sign},sarcasm,wow\n");
    }
    fs::write(data.join("captions.csv"), table).unwrap();
    let recipe = &mut bench.recipe;
    *recipe = PRESETS.iter().find(|one| one.name == preset).unwrap().recipe();
    (recipe.data.path, recipe.model.score_models) = (Some(data), Some(networks.path().into()));
    (recipe.schedule.epochs, recipe.schedule.pictures_per_step, recipe.schedule.warm_up_steps) = (3, 4, 0);
    (recipe.optimiser.learning_rate, recipe.validation.every, recipe.validation.patience) = (0.01, 1000, 0);
    (recipe.validation.samples, recipe.validation.scores, recipe.machine.device) = (1, false, Device::Cpu);
    (recipe.mtmsg.width, recipe.mtmsg.layers, recipe.mtmsg.heads) = (16, 1, 2);
    (recipe.mtmsg.vocabulary, recipe.mtmsg.picture_side, recipe.mtmsg.subword_buckets) = (3, 64, 64);
    (bench, networks)
}

fn trained(bench: &Bench) -> Run {
    let run = bench.run();
    let status = bench.train(&run);
    assert_eq!((status.state, status.error), (State::Finished, None));
    run
}

/// As Evaluate and Rate take it up.
fn in_use(bench: &Bench, run: &Run) -> (Model, Engine) {
    let base = ModelChoice { device: Device::Cpu, ..ModelChoice::default() };
    let model = Model::of_run(run, &bench.recipe, &base).unwrap();
    (model.clone(), Engine::new(Arc::new(bench.workshop.hub.clone()), model.choice))
}

#[test]
fn the_pointer_copies_a_word_that_is_outside_the_vocabulary() {
    let ((mut bench, _networks), silent) = (bench("mtmsg"), Reporter::silent());
    bench.recipe.schedule.epochs = 30;
    let (run, unseen) = (trained(&bench), Picture::of_pixels(page(&["a7a7a"])));
    let Design::Mtmsg { words, .. } =
        Weights::open(Baseline::Mtmsg, &AdapterChoice::Folder(run.folder.clone())).unwrap().design
    else {
        panic!()
    };
    assert_eq!(words, ["the", "sign", "says"]);

    let (model, mut engine) = in_use(&bench, &run);
    let best = model.best_caption(&mut engine, &unseen, Mode::Sarcasm, Some("wow"), 0, &silent).unwrap().unwrap();
    assert_eq!((&*best.text, best.hashtag.as_deref()), ("the sign says a7a7a", Some("wow")));
    assert_eq!(best.source, caption::Source::Baseline(Baseline::Mtmsg));
    let explain = |it: &mut dyn Captioner| {
        Explanation::new(it.probe(&unseen, Mode::Sarcasm, "#wow the sign says a7a7a")?.as_mut(), false, &silent)
    };
    let origins = engine.run(&silent, explain).unwrap().whole.origins;
    let [None, None, None, Some([left, top, right, bottom]), None] =
        origins.iter().map(|it| it.copied_from()).collect::<Vec<_>>()[..]
    else {
        panic!("{origins:?}")
    };
    assert!(left < 0.15 && (0.5..0.75).contains(&right) && top < 0.2 && (0.3..0.55).contains(&bottom), "{origins:?}");

    bench.recipe.mtmsg.pointer = false;
    let (model, mut engine) = in_use(&bench, &trained(&bench));
    let best = model.best_caption(&mut engine, &unseen, Mode::Sarcasm, Some("wow"), 0, &silent).unwrap();
    assert!(best.is_none_or(|best| !best.text.contains("a7")));
}

#[test]
fn every_ablation_trains_and_lacks_its_own_weights() {
    let (mut bench, _networks) = bench("mtmsg");
    let all = bench.recipe.sweep();
    assert_eq!(all.len(), 9);
    for (name, recipe) in all {
        bench.recipe = recipe;
        let found = tensors(&Baseline::Mtmsg.file_in(&trained(&bench).folder));
        let has = ["hashtag.in.weight", "objects.in.weight", "ocr.in.weight", "pointer.key.weight"]
            .map(|it| found.contains_key(it));
        let [hashtag, visual, ocr, pointer] = ["hashtag", "visual", "ocr", "pointer"].map(|part| !name.contains(part));
        assert_eq!(has, [hashtag, visual, ocr, pointer && ocr], "{name}");
    }
}

#[test]
fn without_iteration_a_word_does_not_depend_on_those_before_it() {
    let ((mut bench, _networks), silent) = (bench("mtmsg"), Reporter::silent());
    bench.recipe.mtmsg.vectors = Some(crate::perceive::tests::fixtures().join("fasttext/words.bin"));
    for iterative in [true, false] {
        bench.recipe.mtmsg.iterative = iterative;
        let ((_, mut engine), picture) = (in_use(&bench, &trained(&bench)), Picture::of_pixels(page(&["a"])));
        let [one, other] = ["the says", "sign says"].map(|caption| {
            engine.run(&silent, |it| it.probe(&picture, Mode::Humour, caption)?.read(&picture.pixels, &silent)).unwrap()
                [1]
        });
        assert_eq!(one != other, iterative);
    }
}

#[test]
fn each_system_learns_resumes_exactly_and_is_loaded_as_it_was_trained() {
    type Change = fn(&mut Recipe);
    let changes: [(&str, Change, &str); 5] = [
        ("clipcap", |_| {}, "mapper.out.weight"),
        (
            "clipcap",
            |Recipe { clipcap, .. }| {
                (clipcap.encoder, clipcap.mapper, clipcap.layers, clipcap.tune_gpt2) =
                    (Encoder::Clip, Mapping::Transformer, 1, true)
            },
            "transformer.h.0.mlp.c_fc.weight",
        ),
        ("blip", |_| {}, "vision_model.embeddings.patch_embedding.weight"),
        ("blip", |recipe| recipe.blip.tune_vision = false, "text_decoder.cls.predictions.bias"),
        ("mtmsg", |_| {}, "subwords"),
    ];
    for (preset, change, tensor) in changes {
        let ((mut bench, _networks), silent) = (bench(preset), Reporter::silent());
        change(&mut bench.recipe);
        (bench.recipe.model.save_f16, bench.recipe.machine.precision) = (false, crate::device::Precision::Exact);
        let (whole, paused) = (trained(&bench), bench.run());
        assert_eq!(bench.train_while(&paused, |event| !reaches(&event, TRAINING, 10)).state, State::Paused);
        assert_eq!(bench.train(&paused).state, State::Finished);
        let [file, other] =
            [&whole, &paused].map(|run| bench.recipe.model.kind.baseline().unwrap().file_in(&run.folder));
        assert!(fs::read(&file).unwrap() == fs::read(other).unwrap(), "{preset}");
        let saved = tensors(&file);
        assert!(saved.contains_key(tensor), "{preset}");
        assert_eq!(saved.keys().any(|name| name.starts_with("vision_model.")), tensor.starts_with("vision_model."));

        let validations = history(&whole).validations;
        let [first, last] = [0, 1].map(|at| validations[at].cross_entropy.unwrap() as f32);
        assert!(last < first - 0.1, "{preset}: {first} {last}");
        let (held_out, (model, mut engine)) = (&validations[0].samples[0].image, in_use(&bench, &whole));
        engine.choose(ModelChoice { precision: bench.recipe.machine.precision, ..model.choice });
        let (picture, caption) = (
            Picture::open(held_out).unwrap(),
            format!("#wow the sign says {}", held_out.file_stem().unwrap().display()),
        );
        let read = engine
            .run(&silent, |it| it.probe(&picture, Mode::Sarcasm, &caption)?.read(&picture.pixels, &silent))
            .unwrap();
        assert!((last + read.iter().sum::<f32>() / read.len() as f32).abs() < 1e-3, "{preset}: {last} {read:?}");

        bench.recipe.model.set_start(AdapterChoice::Folder(whole.folder.clone()));
        assert!(
            (history(&trained(&bench)).validations[0].cross_entropy.unwrap() as f32 - last).abs() < 1e-4,
            "{preset}"
        );
    }
}

#[test]
fn a_preset_says_how_long_it_takes_and_an_impossible_shape_is_refused() {
    let (mut bench, _networks) = bench("mtmsg-paper");
    let set = DataSet::open(bench.recipe.data_path().unwrap(), Purpose::Writing, &Reporter::silent()).unwrap();
    let material = Material::Captions(Arc::new(set));
    let estimate = |recipe: &Recipe| Estimator::default().estimate(recipe, &material, &bench.workshop.hub);
    let found = estimate(&bench.recipe).unwrap();
    assert!(found.train.pictures == 7 && found.looking_seconds > 0.0 && found.training_seconds > 0.0, "{found:?}");
    bench.recipe.mtmsg.heads = 3;
    assert!(estimate(&bench.recipe).unwrap_err().to_string().contains("3 does not divide the width, 16"));
}
