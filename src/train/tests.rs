//! The trainer on the tiny model. `scripts/training_reference.py` writes PyTorch's answers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use candle_core::{Device, Tensor, Var};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::loss::{Loss, Tally, Target};
use super::runs::{Board, History, Run, Runs, State, Status, Stop, TRAINING};
use super::trainer::{Learner, Review, Trainer};
use super::*;
use crate::device::Precision;
use crate::engine::AdapterChoice;
use crate::error::{Error, Result};
use crate::hub::Hub;
use crate::jobs::{Event, Reporter};
use crate::nn::tests::error;

const ADAPTER: &str = "adapter_model.safetensors";

pub fn fixture(name: &str) -> PathBuf {
    crate::files::in_project("tests/fixtures/training").join(name)
}

fn expected() -> Value {
    serde_json::from_slice(&fs::read(fixture("expected.json")).unwrap()).unwrap()
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

pub fn tensors(path: &Path) -> HashMap<String, Tensor> {
    candle_core::safetensors::load(path, &Device::Cpu).unwrap()
}

pub struct Bench {
    pub home: TempDir,
    pub runs: Runs,
    pub workshop: Workshop,
    /// The one that PyTorch followed.
    pub recipe: Recipe,
}

impl Bench {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let workshop = Workshop { hub: Hub::from_environment(), features: home.path().join("features") };
        Self {
            runs: Runs::in_data_folder(home.path()),
            workshop,
            recipe: Recipe::open(&fixture("recipe.toml")).unwrap(),
            home,
        }
    }

    /// Fast, from nothing, on a copy of the sample pictures: three to train on and one held out.
    pub fn on_samples() -> Self {
        let mut bench = Self::new();
        let data = bench.home.path().join("data");
        crate::picture::samples::unpack_data_set(&data).unwrap();
        bench.recipe.model.set_start(AdapterChoice::None);
        (bench.recipe.data.path, bench.recipe.machine.precision) = (Some(data), Precision::Fast);
        (bench.recipe.validation.every, bench.recipe.validation.samples) = (2, 1);
        bench
    }

    pub fn run(&self) -> Run {
        self.runs.create("test", &self.recipe).unwrap()
    }

    /// `listener` pauses the run by returning false.
    pub fn train_while(&self, run: &Run, listener: impl Fn(Event) -> bool + Send + Sync + 'static) -> Status {
        carry_out(run.claim_to_resume().unwrap(), &self.workshop, &Reporter::listening(listener)).unwrap()
    }

    pub fn train(&self, run: &Run) -> Status {
        self.train_while(run, |_| true)
    }

    fn adapter_after_training(&self, run: &Run) -> Vec<u8> {
        let status = self.train(run);
        assert_eq!((status.state, status.error), (State::Finished, None));
        fs::read(run.folder.join(ADAPTER)).unwrap()
    }
}

pub fn history(run: &Run) -> History {
    let mut history = History::default();
    history.refresh(run);
    history
}

pub fn reaches(event: &Event, stage: &str, done: u64) -> bool {
    matches!(event, Event::Progress(progress) if progress.stage == stage && progress.done >= done)
}

#[test]
fn each_loss_and_its_gradient_match_pytorch() {
    let expected = expected();
    let (logits, tokens) =
        (Vec::<f32>::deserialize(&expected["logits"]).unwrap(), Vec::<u32>::deserialize(&expected["targets"]).unwrap());
    let logits = Var::from_vec(logits, (tokens.len(), 19), &Device::Cpu).unwrap();
    let targets: Vec<_> =
        (1..).zip(&tokens).map(|(place, &token)| Target { token, place, length: tokens.len() }).collect();
    let cases = expected["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let loss = Loss::deserialize(&case["loss"]).unwrap();
        let (tally, mean) = loss.measure(&logits, &targets, 1.0 / tokens.len() as f64).unwrap();
        for found in [tally.means()[0], mean.to_scalar::<f32>().unwrap().into()] {
            assert!((found - case["mean"].as_f64().unwrap()).abs() < 1e-5, "{loss:?}: {found}");
        }
        assert!((tally.means()[1] - cases[0]["mean"].as_f64().unwrap()).abs() < 1e-5);
        let gradient = values(mean.backward().unwrap().get(&logits).unwrap());
        assert!(error(&gradient, &Vec::<f32>::deserialize(&case["gradient"]).unwrap()) < 1e-5, "{loss:?}");
    }
}

#[test]
fn a_whole_run_matches_pytorch_step_by_step() {
    let bench = Bench::new();
    let run = bench.run();
    assert_eq!(bench.train(&run).state, State::Finished);
    let (steps, expected) = (history(&run).steps, expected());
    assert_eq!(steps.len(), 4);
    for (step, expected) in steps.iter().zip(expected["steps"].as_array().unwrap()) {
        for (found, name) in [(step.loss, "loss"), (step.gradient_norm, "gradient_norm")] {
            assert!((found - expected[name].as_f64().unwrap()).abs() < 1e-4, "{step:?} against {expected}");
        }
    }
    let (found, expected) = (tensors(&run.folder.join(ADAPTER)), tensors(&fixture("expected.safetensors")));
    assert_eq!(found.len(), 28);
    for (name, weights) in found {
        let error = error(&values(&weights), &values(&expected[&format!("weights/{name}")]));
        assert!(error < 1e-3, "{name} is off by {error}");
    }
}

#[test]
fn a_run_paused_again_and_again_ends_as_one_that_never_was() {
    let mut bench = Bench::on_samples();
    let (steady, halting) = (bench.run(), bench.run());
    let expected = bench.adapter_after_training(&steady);
    // In the middle of a step, of a validation and of the samples, and before it has begun.
    for (stage, done) in
        [("Loading the model", 1), (TRAINING, 3), ("Validating", 0), ("Writing samples", 0), (TRAINING, 9)]
    {
        assert_eq!(bench.train_while(&halting, move |event| !reaches(&event, stage, done)).state, State::Paused);
        // Neither the data set's captions nor the cache are needed to go on.
        let _ = fs::remove_file(bench.home.path().join("data/captions.jsonl"));
        fs::remove_dir_all(&bench.workshop.features).unwrap();
    }
    assert_eq!((halting.status().unwrap().step, halting.checkpoint().exists()), (4, true));
    assert_eq!(bench.adapter_after_training(&halting), expected);
    assert_eq!(history(&halting).validations, history(&steady).validations);
    let losses = |run| history(run).steps.iter().map(|step| (step.step, step.loss)).collect::<Vec<_>>();
    assert_eq!(losses(&halting), losses(&steady));
    assert!(losses(&steady)[5].1 < losses(&steady)[0].1);

    bench = Bench::on_samples();
    bench.recipe.seed = 1;
    assert_ne!(bench.adapter_after_training(&bench.run()), expected);
}

#[test]
fn a_second_run_looks_at_no_picture() {
    let bench = Bench::on_samples();
    let looks = || bench.train_while(&bench.run(), |event| !reaches(&event, "Looking at the pictures", 0)).state;
    assert_eq!(looks(), State::Paused);
    bench.train(&bench.run());
    assert_eq!(looks(), State::Finished);
}

#[test]
fn a_checkpoint_that_cannot_be_written_stops_the_run_and_the_last_one_still_resumes() {
    let bench = Bench::on_samples();
    let (run, expected) = (bench.run(), bench.adapter_after_training(&bench.run()));
    bench.train_while(&run, |event| !reaches(&event, TRAINING, 2));
    let (checkpoint, good) = (run.checkpoint(), fs::read(run.checkpoint()).unwrap());
    let in_the_way = run.folder.join(ADAPTER);
    fs::remove_file(&in_the_way).and_then(|()| fs::create_dir(&in_the_way)).unwrap();
    let status = bench.train(&run);
    assert!(status.state == State::Failed && status.error.unwrap().contains(ADAPTER));
    assert_eq!(fs::read(&checkpoint).unwrap(), good);

    fs::remove_dir(&in_the_way).unwrap();
    fs::write(&checkpoint, &good[..good.len() / 2]).unwrap();
    assert!(bench.train(&run).error.unwrap().contains("Delete it to start the run over"));
    fs::write(&checkpoint, good).unwrap();
    assert_eq!(bench.adapter_after_training(&run), expected);
}

/// One weight, whose loss and validation follow a script.
struct Toy {
    weight: Var,
    validations: Mutex<Vec<f64>>,
    good_steps: AtomicUsize,
}

impl Learner for Toy {
    fn weights(&self) -> Vec<(String, Var)> {
        vec![("weight".to_owned(), self.weight.clone())]
    }

    fn examples(&self) -> usize {
        2
    }

    fn study(&self, _: usize, _: usize, learn: &mut dyn FnMut(Tensor) -> Result<()>) -> Result<Tally> {
        let is_good = self.good_steps.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
        learn((self.weight.sum_all()? * if is_good { 1.0 } else { f64::NAN })?)?;
        Ok(Tally { tokens: 1, loss: 1.0, cross_entropy: 1.0 })
    }

    fn validate(&self, _: &Reporter) -> Result<Option<Tally>> {
        let loss = self.validations.lock().unwrap().remove(0);
        Ok(Some(Tally { tokens: 1, loss, cross_entropy: loss }))
    }

    fn review(&self, _: &Reporter) -> Result<Review> {
        Ok(Review::default())
    }

    fn export(&self, folder: &Path) -> Result<()> {
        crate::files::write_atomically(&folder.join("model"), format!("{:.2}", values(&self.weight)[0]).as_bytes())
    }
}

/// Each step takes a tenth off the weight. Gives the run, its status and the weight that it exported.
fn train_toy(bench: &mut Bench, patience: u32, validations: &[f64], good_steps: usize) -> (Run, Status, String) {
    let text = format!(
        "optimiser.learning_rate = 0.1\nvalidation = {{ every = 1, patience = {patience} }}\n[schedule]\nepochs = 3\npictures_per_step = 1\nwarm_up_steps = 0\ndecay = 'constant'"
    );
    bench.recipe = toml::from_str(&text).unwrap();
    let weight = Var::new(&[0.0_f32], &Device::Cpu).unwrap();
    let toy = Toy { weight, validations: Mutex::new(validations.to_vec()), good_steps: good_steps.into() };
    let (run, reporter) = (bench.run(), Reporter::silent());
    let board = Board::new(run.claim_to_resume().unwrap()).unwrap();
    let status = board.conclude(Trainer::new(&toy, &bench.recipe, &board, &reporter).unwrap().train()).unwrap();
    let exported = fs::read_to_string(run.folder.join("model")).unwrap();
    (run, status, exported)
}

#[test]
fn patience_stops_a_run_early_and_keeps_its_best_weights() {
    let validations = [1.0, 5.0, 6.0, 4.0, 4.0, 7.0, 3.0];
    let (_, status, exported) = train_toy(&mut Bench::new(), 2, &validations, 99);
    assert_eq!(
        (status.state, status.step, status.kept.unwrap().step, exported.as_str()),
        (State::Finished, 5, 3, "-0.30")
    );
    let (_, status, exported) =
        train_toy(&mut Bench::new(), 0, &validations[..].iter().map(|v| -v).collect::<Vec<_>>(), 99);
    assert_eq!((status.step, status.kept.unwrap().step, exported.as_str()), (6, 6, "-0.60"));
}

#[test]
fn nan_stops_a_run_and_leaves_the_last_good_checkpoint() {
    for (validations, good_steps) in [([1.0, 1.0, 1.0, 1.0], 2), ([1.0, 1.0, 1.0, f64::NAN], 99)] {
        let mut bench = Bench::new();
        let (run, status, exported) = train_toy(&mut bench, 0, &validations, good_steps);
        assert!(status.state == State::Failed && status.error.unwrap().contains("step 3 is NaN"));
        let saved = values(&tensors(&run.checkpoint())["weights/weight"])[0];
        assert_eq!((exported.as_str(), format!("{saved:.2}").as_str()), ("-0.20", "-0.20"));
    }
}

#[test]
fn the_queue_goes_in_order_past_a_crash_and_round_what_was_stopped() {
    let bench = Bench::on_samples();
    let runs = ["crash", "paused", "cancelled", "last"]
        .map(|name| bench.runs.enqueue(name, &bench.recipe, false).unwrap().remove(0));
    runs[1].stop(Stop::Pause).and_then(|()| runs[2].stop(Stop::Cancel)).unwrap();
    let order = Mutex::new(Vec::new());
    let train = |run: &Run| {
        order.lock().unwrap().push(run.name());
        // A second runner finds the first at work, and leaves.
        bench.runs.work_through(|_| unreachable!())?;
        if *run == runs[0] {
            drop(Board::new(run.claim_to_resume()?)?);
            assert_eq!(run.status()?.state, State::Interrupted);
            return Err(Error::Input("it crashed".to_owned()));
        }
        carry_out_queued(run, &bench.workshop, &Reporter::silent())
    };
    bench.runs.work_through(train).unwrap();
    assert_eq!(*order.lock().unwrap(), ["crash", "last"]);
    let states = runs.each_ref().map(|run| run.status().unwrap().state);
    assert_eq!(states, [State::Failed, State::Paused, State::Cancelled, State::Finished]);
    assert!(runs[0].enqueue().is_ok() && runs[2].enqueue().is_err() && runs[3].stop(Stop::Cancel).is_err());
}

#[test]
fn a_running_job_is_cancelled_from_outside_and_cannot_be_taken_or_removed() {
    let bench = Bench::on_samples();
    let (run, outsider) = (bench.run(), bench.runs.find("test").unwrap());
    let status = bench.train_while(&run, move |event| {
        if reaches(&event, TRAINING, 2) {
            assert!(outsider.enqueue().is_err() && outsider.remove().is_err());
            outsider.stop(Stop::Cancel).unwrap();
        }
        true
    });
    assert_eq!((status.state, status.step), (State::Cancelled, 1));
    assert!(run.folder.join(ADAPTER).exists() && !run.checkpoint().exists());
    run.remove().unwrap();
    assert!(bench.runs.list().is_empty());
}

#[test]
fn names_stay_inside_the_folder_and_never_collide() {
    let bench = Bench::new();
    let name = |typed| bench.runs.create(typed, &bench.recipe).unwrap().name();
    assert_eq!(["../Mine: v1", "Mine v1", "/", "café"].map(name), ["Mine-v1", "Mine-v1-2", "run", "café"]);
    assert_eq!(bench.runs.named("Mine v1").len(), 2);
}

#[test]
fn a_run_from_a_newer_version_is_listed_and_left_alone() {
    let bench = Bench::new();
    let (run, newer) = (bench.run(), r#"{"format": 2, "state": "dreaming"}"#);
    fs::write(run.folder.join("status.json"), newer).unwrap();
    assert!(bench.runs.list()[0].1.error.as_ref().unwrap().contains("newer Punchline") && run.enqueue().is_err());
    assert_eq!(fs::read_to_string(run.folder.join("status.json")).unwrap(), newer);
}

#[test]
fn a_history_follows_a_log_that_was_cut_back_and_rewritten() {
    let bench = Bench::on_samples();
    let (run, mut followed) = (bench.run(), History::default());
    bench.train_while(&run, |event| !reaches(&event, TRAINING, 2));
    let early = fs::read(run.checkpoint()).unwrap();
    bench.train_while(&run, |event| !reaches(&event, TRAINING, 6));
    followed.refresh(&run);
    fs::write(run.checkpoint(), early).unwrap();
    bench.train(&run);
    followed.refresh(&run);
    assert_eq!((followed.steps.len(), followed.steps), (6, history(&run).steps));
}
