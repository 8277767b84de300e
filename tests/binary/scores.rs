//! The four scores and the filter at the command line, on tiny networks.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::{CAT, TINY, assert_exit, bare, copy_of, json, tiny};

fn pytorch() -> Value {
    serde_json::from_str(include_str!("../fixtures/tiny-scores.json")).unwrap()
}

fn assert_near(found: &Value, expected: &Value) {
    assert!((found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-3, "{found} is not {expected}");
}

#[test]
fn one_caption_gets_every_score_or_a_reason() {
    let case = &pytorch()["cases"][0];
    let output = json(&mut tiny(&["score", CAT, "--caption", case["caption"].as_str().unwrap()]));
    ["humour", "benign", "fluency"].iter().for_each(|name| assert_near(&output["scores"][name], &case[name]));
    assert!(output["scores"]["rank"].is_f64() && output["reasons"] == json!({}));

    let output = json(&mut tiny(&["score", CAT, "--caption", "😂", "--fluency", "none"]));
    assert!(output["scores"]["humour"].is_null() && output["scores"]["rank"].is_f64());
    assert_eq!(
        [&output["reasons"]["humour"], &output["reasons"]["fluency"]],
        ["the caption has no words", "it is turned off"]
    );
    assert_exit(&mut tiny(&["score", CAT, "--caption", ""]), 1, &["the caption is empty"]);
    assert_exit(&mut tiny(&["score", CAT, "--caption", "Hi", "--judge", "assets"]), 1, &["judge.safetensors"]);
}

#[test]
fn a_table_has_diversity_by_picture_and_system_and_a_summary() {
    let (folder, expected) = (copy_of("assets/samples"), pytorch());
    let cases = expected["cases"].as_array().unwrap();
    let mut rows: Vec<_> =
        cases.iter().map(|case| json!({"image": "cat.jpg", "text": case["caption"], "system": "a"})).collect();
    rows[1]["mode"] = "humour".into();
    rows.insert(2, json!({"image": "rocket.jpg", "text": "🚀", "system": "b"}));
    rows.push(json!({"image": "cat.jpg", "text": cases[0]["caption"], "system": "b"}));
    let table = folder.path().join("table.jsonl");
    fs::write(&table, rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
    let run = |flags: &[&str]| {
        // No writer is loaded, so one that does not exist does no harm.
        let mut command = crate::punchline(&["score", "--json", "--only", "humor,diversity", "--model", "no/such"]);
        assert_exit(command.args(flags).arg("--table").arg(&table), 0, &[])
    };

    let lines = run(&[]);
    for (line, case) in [0, 1, 3, 4].into_iter().zip(cases) {
        assert_near(&lines[line]["scores"]["humour"], &case["humour"]);
        assert_near(&lines[line]["scores"]["diversity"], &expected["diversity"]);
    }
    assert_eq!(lines[5]["reasons"], json!({"diversity": "it takes two captions or more"}));

    let [a, b] = run(&["--summary"]).try_into().unwrap();
    let mean = cases.iter().map(|case| case["humour"].as_f64().unwrap()).sum::<f64>() / 4.0;
    assert_near(&a["scores"]["humour"], &mean.into());
    assert_near(&a["scores"]["diversity"], &expected["diversity"]);
    assert_near(&a["diversity_within_pictures"], &expected["diversity"]);
    assert_eq!((&b["system"], &b["captions"], &b["scored"]), (&"b".into(), &2.into(), &json!({"humour": 1})));
}

#[test]
fn offensive_candidates_are_held_back_and_counted_unless_allowed() {
    let rude = |flags: &[&str]| -> Command {
        let mut command =
            tiny(&["caption", CAT, "--json", "--seed", "1", "--start-with", "Oh shit,", "--writer", "quick"]);
        command.args(flags);
        command
    };
    assert!(assert_exit(&mut rude(&[]), 1, &["held back as possibly offensive", "--allow-offensive"]).is_empty());
    let [allowed] = assert_exit(&mut rude(&["--allow-offensive"]), 0, &[]).try_into().unwrap();
    assert!(allowed["held_back"] == 0 && allowed["captions"][0]["text"].as_str().unwrap().starts_with("Oh shit,"));
}

#[test]
fn offline_without_the_networks_commands_work_and_say_what_is_lacking() {
    let cache = tempfile::tempdir().unwrap();
    let offline = |args: &[&str]| {
        let mut command = bare(args);
        command
            .args(["--json", "--model", TINY, "--adapter", "none"])
            .env("HF_HUB_CACHE", cache.path())
            .env("HF_HUB_OFFLINE", "1");
        command
    };
    let lines = assert_exit(&mut offline(&["score", CAT, "--caption", "My boss"]), 0, &["no humour score"]);
    assert!(lines[0]["scores"]["rank"].is_f64() && lines[0]["scores"]["benign"].is_null());
    assert!(lines[0]["reasons"]["benign"].as_str().unwrap().contains("all-MiniLM-L6-v2"));
    assert_eq!(assert_exit(&mut offline(&["caption", CAT]), 0, &["Only a word list", "models pull scores"]).len(), 1);
}
