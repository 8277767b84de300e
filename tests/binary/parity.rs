//! The binary against PyTorch's answers, which `scripts/make_fixtures.py` writes.
//!
//! The tests on the real model download it, so they run only with `--include-ignored`.

use serde_json::Value;

use crate::{TINY, TINY_WRITER, json, punchline};

const METHODS: [&str; 3] = ["gradcam", "rollout", "rollout-plain"];

pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// The largest difference, as a part of `scale`.
fn distance(ours: &Value, theirs: &Value, scale: f64) -> f64 {
    let (ours, theirs) = (numbers(ours), numbers(theirs));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(a, b)| (a - b).abs() / scale).fold(0.0, f64::max)
}

/// Stricter than a correlation, which would let a rescaled map pass.
fn assert_same_values(ours: &Value, theirs: &Value, what: &str) {
    let peak = numbers(theirs).into_iter().fold(0.0, f64::max);
    let distance = distance(ours, theirs, peak);
    assert!(peak > 0.0 && distance < 0.005, "{what} differs by {distance} of its peak");
}

fn cases(fixture: &str, count: usize) -> Vec<Value> {
    let cases: Vec<Value> = fixture.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), count);
    cases
}

fn run(verb: &str, case: &Value, flags: &[&str]) -> Value {
    let text = |name: &str| case[name].as_str().unwrap();
    let mut command = punchline(&[verb, text("picture"), "--caption", text("caption"), "--mode", text("mode")]);
    command.args(["--precision", "exact", "--adapter", text("adapter")]).args(flags);
    if let Some(token) = case["token"].as_u64().filter(|_| verb == "explain") {
        command.args(["--token", &token.to_string()]);
    }
    let output = json(&mut command);
    assert_eq!(output["tokens"], case["tokens"]);
    let distance = distance(&output["logprobs"], &case["logprobs"], 1.0);
    assert!(distance < 0.01, "log-probabilities of {} differ by {distance}", case["caption"]);
    output
}

fn check_score(case: &Value, flags: &[&str]) -> Value {
    let output = run("score", case, flags);
    assert!((output["scores"]["rank"].as_f64().unwrap() - case["rank"].as_f64().unwrap()).abs() < 0.002);
    output
}

fn check_explanation(case: &Value, method: &str, flags: &[&str]) {
    let output = run("explain", case, &[flags, &["--method", method]].concat());
    let side = (numbers(&case[method]).len() as u64).isqrt();
    assert_eq!([&output["map"]["width"], &output["map"]["height"]], [side, side]);
    assert_same_values(&output["map"]["values"], &case[method], method);
    assert_same_values(&output["saliency"], &case["saliency"], "saliency");
}

/// Checks the promise of `caption`: five distinct captions in each mode, best first, and the same
/// ones for the same seed.
fn assert_captions_repeat(writer: &str, model_flags: &[&str]) {
    for mode in ["humour", "sarcasm"] {
        let run = || {
            json(
                punchline(&["caption", "assets/samples/cat.jpg", "--mode", mode, "--seed", "5", "--writer", writer])
                    .args(model_flags),
            )
        };
        let output = run();
        assert_eq!((&output["image"], &output["mode"]), (&"assets/samples/cat.jpg".into(), &mode.into()));
        let captions = output["captions"].as_array().unwrap();
        let texts: std::collections::HashSet<_> =
            captions.iter().map(|caption| caption["text"].as_str().unwrap()).collect();
        assert_eq!(texts.len(), 5, "{output}");
        assert!(captions.is_sorted_by_key(|caption| -caption["rank_score"].as_f64().unwrap()));
        assert!(captions.iter().all(|caption| caption["hashtag"].is_string() == (mode == "sarcasm")));
        assert!(captions.iter().all(|caption| caption["source"] == writer || caption["source"] == "book"));
        assert!(captions.iter().filter(|caption| caption["source"] == writer).count() >= 2, "{output}");
        assert_eq!(run(), output);
    }
}

fn check_tiny_model(device: &str) {
    let flags = ["--model", TINY, "--device", device];
    for case in cases(include_str!("../fixtures/tiny.jsonl"), 6) {
        assert_eq!(check_score(&case, &flags)["device"], device);
        METHODS.iter().for_each(|method| check_explanation(&case, method, &flags));
    }
    let flags = [&flags[..], &["--adapter", "none", "--writer-model", TINY_WRITER]].concat();
    check_larger_writer(&cases(include_str!("../fixtures/tiny-writer.jsonl"), 4), &flags);
    for writer in ["quick", "best"] {
        assert_captions_repeat(writer, &[&flags[..], &["--writer-adapter", "none"]].concat());
    }
}

fn check_larger_writer(cases: &[Value], flags: &[&str]) {
    for case in cases {
        let mut command = punchline(&["score", "assets/samples/cat.jpg", "--writer", "best", "--precision", "exact"]);
        for name in ["caption", "mode", "description", "writer-adapter"] {
            command.args([&format!("--{name}"), case[name].as_str().unwrap()]);
        }
        let output = json(command.args(flags));
        assert_eq!(output["tokens"], case["tokens"]);
        let distance = distance(&output["logprobs"], &case["logprobs"], 1.0);
        println!("log-probabilities differ by {distance}");
        assert!(distance < 0.01);
    }
}

#[test]
fn the_tiny_model_matches_pytorch_and_captions_repeatably() {
    check_tiny_model("cpu");
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn the_tiny_model_does_so_on_wgpu() {
    check_tiny_model("wgpu");
}

#[test]
#[ignore = "downloads the 1 GB model"]
fn the_real_model_matches_pytorch() {
    // Each run loads the model, so each picture takes one method with the adapter and another without.
    let cases = cases(include_str!("../fixtures/real.jsonl"), 6);
    for (case, method) in cases.iter().zip([0, 1, 2, 1, 2, 0]) {
        check_explanation(case, METHODS[method], &[]);
    }
    check_score(&cases[1], &[]);
    check_score(&cases[3], &[]);
}

#[test]
#[ignore = "downloads the 1 GB model"]
fn the_real_model_captions_repeatably() {
    assert_captions_repeat("quick", &[]);
}

#[test]
#[ignore = "downloads the 3.4 GB model, and needs 8 GB of memory"]
fn the_real_larger_writer_matches_pytorch() {
    let cases = cases(include_str!("../fixtures/real-writer.jsonl"), 2);
    check_larger_writer(&cases, &["--model", TINY, "--adapter", "none"]);
}

#[test]
fn a_model_in_shards_with_the_larger_models_shapes_matches_pytorch() {
    let flags = ["--model", "tests/fixtures/tiny/sharded"];
    let case = cases(include_str!("../fixtures/sharded.jsonl"), 1).remove(0);
    check_score(&case, &flags);
    METHODS.iter().for_each(|method| check_explanation(&case, method, &flags));
    let mut fast =
        punchline(&["score", case["picture"].as_str().unwrap(), "--caption", case["caption"].as_str().unwrap()]);
    assert!(distance(&json(fast.args(flags).args(["--adapter", "none"]))["logprobs"], &case["logprobs"], 1.0) < 0.1);
}
