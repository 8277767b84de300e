//! `explain`'s methods against pytorch-grad-cam, captum and PyTorch, and the commands that explain a data set.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::parity::numbers;
use crate::{CAT, assert_exit, bare, copy_of, json, tiny};

fn correlation(ours: &[f64], theirs: &[f64]) -> f64 {
    let centred = |values: &[f64]| {
        values.iter().map(|it| it - values.iter().sum::<f64>() / values.len() as f64).collect::<Vec<_>>()
    };
    let (ours, theirs) = (centred(ours), centred(theirs));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(&ours, &theirs) / (dot(&ours, &ours) * dot(&theirs, &theirs)).sqrt()
}

fn check(fixture: &str, count: usize, command: impl Fn(&[&str]) -> Command) {
    assert_eq!(fixture.lines().count(), count);
    for case in fixture.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut command = command(&[
            "explain",
            &text(&case["picture"]),
            "--caption",
            &text(&case["caption"]),
            "--precision",
            "exact",
        ]);
        let output = json(command.args(case["flags"].as_array().unwrap().iter().map(text)));
        let (ours, theirs) = match case.get("map") {
            Some(map) => (numbers(&output["map"]["values"]), numbers(map)),
            None => (numbers(&output["saliency"]), numbers(&case["saliency"])),
        };
        let (correlation, size) =
            (correlation(&ours, &theirs), |values: &[f64]| values.iter().map(|it| it.abs()).sum::<f64>());
        println!("{}: correlation {correlation:.5} {}", case["flags"], output["integral"]);
        assert!(ours.len() == theirs.len() && correlation >= 0.99, "{}: {ours:?} {theirs:?}", case["flags"]);
        assert!(case["rescaled"] == true || (size(&ours) / size(&theirs) - 1.0).abs() < 0.05, "{}", case["flags"]);
        if let Some(change) = output["integral"]["change"].as_f64() {
            assert!((ours.iter().sum::<f64>() / change - 1.0).abs() < 0.05);
        }
    }
}

#[test]
fn every_method_matches_its_reference_on_the_tiny_models() {
    check(include_str!("../fixtures/tiny-explain.jsonl"), 11, tiny);
}

#[test]
#[ignore = "downloads the model and the scores' networks"]
fn the_real_judge_and_integral_match_pytorch_grad_cam_and_captum() {
    let fixture =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/real-explain.jsonl")).unwrap();
    check(&fixture, 6, |args| bare(&[&["--adapter", "none"], args].concat()));
}

#[test]
fn a_word_s_map_is_the_sum_of_its_tokens_and_the_judge_s_logit_is_the_humour_score_s() {
    let explain = |flags: &[&str]| {
        json(tiny(&["explain", CAT, "--caption", "My boss found it.", "--precision", "exact"]).args(flags))
    };
    let (word, all) = (explain(&["--word", "BOSS"]), explain(&["--method", "gradcam", "--each-token"]));
    assert_eq!((&word["method"], &word["explained"]), (&"gradcam".into(), &serde_json::json!({"start": 1, "end": 3})));
    let [first, second] = [1, 2].map(|token| numbers(&all["each_token"][token]["map"]["values"]));
    let sum: Vec<f64> = first.iter().zip(second).map(|(a, b)| a + b).collect();
    assert!(correlation(&numbers(&word["map"]["values"]), &sum) > 0.9999);

    let logit = explain(&["--target", "judge"])["logit"].as_f64().unwrap();
    let score = json(&mut tiny(&["score", CAT, "--caption", "My boss found it.", "--only", "humour"]));
    assert!((1.0 / (1.0 + (-logit).exp()) - score["scores"]["humour"].as_f64().unwrap()).abs() < 1e-4);
}

#[test]
fn what_a_model_does_not_have_is_refused() {
    for (flags, status, cause) in [
        (&["--layers", "5"][..], 1, "from 0 to 4"),
        (&["--method", "attention", "--head", "6"], 1, "heads run from 0 to 5"),
        (&["--target", "judge", "--method", "rollout"], 1, "ResNet has none"),
        (&["--word", "dog"], 1, "no word \"dog\""),
        (&["--figure", "it.pdf"], 1, ".png or .svg"),
        (&["--layers", "3-1"], 2, "in order"),
        (&["--head", "1"], 2, "not for this method"),
        (&["--target", "judge", "--token", "1"], 2, "one verdict"),
        (&["--instead-of", "dog"], 2, "--token"),
    ] {
        assert_exit(tiny(&["explain", CAT, "--caption", "The cat"]).args(flags), status, &[cause]);
    }
}

#[test]
fn a_rotated_photo_has_the_same_map_upright() {
    let folder = tempfile::tempdir().unwrap();
    let [clean, rotated] = ["clean.png", "exif-6.png"].map(|name| {
        let (out, picture) = (folder.path().join(name), format!("tests/fixtures/pictures/{name}"));
        json(tiny(&["explain", &picture, "--caption", "The cat", "--method", "occlusion"]).arg("--out").arg(&out));
        image::open(out).unwrap()
    });
    assert!(clean == rotated && clean.width() != clean.height());
}

#[test]
fn faithfulness_over_a_data_set_goes_on_from_its_file() {
    let folder = copy_of("assets/samples");
    let out = folder.path().join("curves.out");
    let run = |pictures: &str, steps: &str| {
        let mut command = tiny(&[
            "faithfulness",
            "--method",
            "gradcam,occlusion",
            "--pictures",
            pictures,
            "--steps",
            steps,
            "--json",
        ]);
        command.arg(folder.path()).arg("--out").arg(&out);
        command
    };
    assert_exit(&mut run("2", "2"), 0, &["2 of 2"]);
    let output = run("3", "2").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches(" of 3").count(), 1);
    let [report] = crate::json_lines(&output).try_into().unwrap();
    let names: Vec<_> = report["maps"].as_array().unwrap().iter().map(|map| &map["name"]).collect();
    assert_eq!(names, ["Grad-CAM", "Occlusion", "Random", "Centre", "Edges"]);
    assert!(report["pictures"] == 3 && report["maps"][0]["over_random"]["interval"].is_array());

    assert_exit(&mut run("3", "4"), 1, &["other settings"]);
    assert_eq!(fs::read_to_string(&out).unwrap().lines().count(), 3);
    let refusal = tiny(&["faithfulness", "assets/samples", "--layers", "9"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&refusal.stderr).matches("layers run from").count(), 1);
    assert_exit(&mut tiny(&["faithfulness", CAT]), 1, &["needs a `--caption`"]);
    let one = json(&mut tiny(&["faithfulness", CAT, "--caption", "The cat", "--target", "judge", "--grid", "2"]));
    assert!(one["pictures"] == 1 && one["maps"][0]["deletion_area"]["interval"].is_null());
}

#[test]
fn words_gives_each_class_a_mean_around_one() {
    let report = json(&mut tiny(&["words", "assets/samples", "--captions", "2"]));
    let classes = report["classes"].as_array().unwrap().iter();
    let (sum, count) = classes.fold((0.0, 0.0), |(sum, count), class| {
        let uses = class["count"].as_f64().unwrap();
        (sum + uses * class["saliency"]["mean"].as_f64().unwrap(), count + uses)
    });
    assert!(report["captions"] == 8 && (sum / count - 1.0).abs() < 1e-4, "{report}");
}
