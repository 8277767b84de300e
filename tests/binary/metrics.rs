//! `punchline eval`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{assert_exit, json, tiny};

fn eval(home: &Path, predictions: &str, references: &str) -> Command {
    let mut command = tiny(&["eval"]);
    for (name, text) in [("predictions", predictions), ("references", references)] {
        let file = home.join(name).join(if text.starts_with('{') { "rows.jsonl" } else { "rows.csv" });
        fs::create_dir_all(home.join(name)).and_then(|()| fs::write(&file, text)).unwrap();
        command.arg(format!("--{name}")).arg(file);
    }
    command
}

#[test]
fn the_metrics_match_pycocoevalcap() {
    let (home, fixture) =
        (tempfile::tempdir().unwrap(), include_str!("../fixtures/metrics.json").parse::<Value>().unwrap());
    for (texts, flags) in [("tokenized", &["--pretokenized"][..]), ("raw", &[])] {
        let [predictions, references] = [0..1, 1..6].map(|part| {
            let rows = fixture[texts].as_object().unwrap().iter().flat_map(|(image, own)| {
                own.as_array().unwrap()[part.clone()]
                    .iter()
                    .map(move |text| format!("{}\n", json!({ "image": image, "text": text })))
            });
            rows.collect::<String>()
        });
        let found = json(eval(home.path(), &predictions, &references).args(flags));
        for (name, expected) in fixture["figures"].as_object().unwrap() {
            let (found, expected) = (found[name].as_f64().unwrap(), expected.as_f64().unwrap());
            let allowed = if name == "meteor" || texts == "raw" { 0.01 * expected } else { 1e-6 };
            assert!((found - expected).abs() <= allowed, "{texts} {name}: {found} is not {expected}");
        }
    }
}

#[test]
fn nothing_is_dropped_in_silence() {
    let home = tempfile::tempdir().unwrap();
    let references = "image;text;mode\nx/a.jpg;One two;humour\nx/a.jpg;Plain words;plain\nx/b.jpg;Three;\nx/c.jpg;Four;\ny/c.jpg;Five;\n";
    let predictions =
        "image,text,mode\nC:\\x\\A.JPG,one two,humour\na,again,humour\nb.png,,\nc.jpg,four,\nd.jpg,six,\n";
    let words = [
        "2 predictions had no reference",
        "1 prediction had no text",
        "came after another",
        "2 pictures had references",
    ];
    let [line] = assert_exit(eval(home.path(), predictions, references).arg("--json"), 0, &words).try_into().unwrap();
    assert_eq!(
        [&line["without_reference"], &line["empty"], &line["repeated"]],
        [&json!(["c.jpg", "d.jpg"]), &json!(["b.png"]), &json!(["a"])]
    );
    assert_eq!((&line["predictions"], &line["rouge_l"]), (&2.into(), &0.5.into()));

    for (predictions, words) in [
        ("image,text\nz.jpg,Hello\n", "no prediction of rows has a reference"),
        ("{\"image\": \"a.jpg\", \"output\": \"Hello\"}", "every prediction of rows is empty"),
        ("image,text\n", "it has no rows"),
        ("{\"image\": \"a.jpg\", \"text\": \"One\"}\n{oops", "rows.jsonl, line 2"),
    ] {
        assert_exit(eval(home.path(), predictions, references).arg("--json"), 1, &[words]);
    }
    assert_exit(eval(home.path(), "image,text\na,One\n", references).args(["--meteor-jar", "no.jar"]), 1, &["no.jar"]);
}

#[test]
fn a_prediction_gets_only_its_own_picture_s_references() {
    let home = tempfile::tempdir().unwrap();
    let references = "image,text,split\ntrain/1.jpg,a,train\ntest/1.jpg,b  c,test\ncats/3.jpg,d,test\nCOCO_val2014_000000000042.jpg,e,test\n";
    let predictions = "image,text\ntrain/1.jpg,a\n1.jpg,a\ntest/1.jpg,b c\ndogs/3.jpg,d\n42,e\n";
    let found = json(eval(home.path(), predictions, references).args(["--split", "test", "--pretokenized"]));
    assert_eq!(
        (&found["without_reference"], &found["rouge1"]),
        (&json!(["train/1.jpg", "1.jpg", "dogs/3.jpg"]), &1.0.into())
    );
    // As in pycocoevalcap, the two spaces hold a third word.
    let recall = 2.0 / 3.0;
    assert!((found["rouge_l"].as_f64().unwrap() - (1.0 + 2.44 * recall / (recall + 1.44)) / 2.0).abs() < 1e-9);
}

#[test]
fn systems_are_tested_against_the_first() {
    let home = tempfile::tempdir().unwrap();
    let rows = |row: fn(usize) -> String| (0..30).map(row).collect::<String>();
    let references = format!("image,text\n{}", rows(|at| format!("{at},word{at} and more\n")));
    let predictions = format!(
        "image,text,system\n{}",
        rows(|at| format!(
            "{at},word{at} so,a\n{},word{at} so,same\n{at},word{at} and more,b\n",
            if at < 9 { at } else { 99 }
        ))
    );
    let out = home.path().join("tables.tex");
    let [a, same, b] =
        assert_exit(eval(home.path(), &predictions, &references).arg("--json").arg("--out").arg(&out), 0, &[])
            .try_into()
            .unwrap();
    assert_eq!((&a["tests"], &same["tests"]["cider_d"]["p_holm"]), (&json!({}), &1.0.into()));
    assert!(
        b["tests"]["cider_d"]["difference"].as_f64() > Some(1.0)
            && b["tests"]["cider_d"]["p_holm"].as_f64() < Some(0.01)
    );
    assert!(fs::read_to_string(out).unwrap().contains("Metric & a & same & b \\\\"));
}

#[test]
fn a_model_s_predictions_are_written_once_and_scored() {
    let home = tempfile::tempdir().unwrap();
    let mut command = tiny(&[
        "eval",
        "--references",
        "assets/samples",
        "--mode",
        "sarcasm",
        "--system",
        "quick",
        "-n",
        "3",
        "--scores",
    ]);
    let first = assert_exit(command.env("PUNCHLINE_HOME", home.path()).arg("--json"), 0, &["Running on"]).remove(0);
    assert!(
        first["predictions"] == 3
            && first["unanswered"] == 1
            && first["diversity"].is_f64()
            && first["benign"].is_f64()
    );
    let kept = fs::read_to_string(first["file"].as_str().unwrap()).unwrap();
    assert!(
        kept.lines().all(|line| ["stealth", "generous", "subtle", "thrilled"].iter().any(|tag| line.contains(tag)))
    );
    let again = command.output().unwrap();
    assert!(crate::json_lines(&again) == [first] && !String::from_utf8_lossy(&again.stderr).contains("Running on"));
}

/// SPICE needs Stanford's models, so a script stands in for Java, and answers as that program does.
#[cfg(unix)]
#[test]
fn the_official_tools_answers_are_read_and_their_failures_told() {
    use std::os::unix::fs::PermissionsExt;

    let home = tempfile::tempdir().unwrap();
    let java = home.path().join("java");
    let run = |script: &str, flag: &str| {
        fs::write(&java, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&java, fs::Permissions::from_mode(0o755)).unwrap();
        let mut command =
            eval(home.path(), "image,text\na,The dogs running\nb,x\n", "image,text\na,A dog runs in the park\nb,y\n");
        command.env("PATH", home.path()).arg(flag).arg(&java);
        command
    };
    let scores = r#"[{"image_id":1,"scores":{"All":{"f":null}}},{"image_id":0,"scores":{"All":{"f":0.5}}}]"#;
    assert_eq!(json(&mut run(&format!("echo '{scores}' > scores"), "--spice-jar"))["spice"], 0.25);
    let counts =
        "echo 3 6 1 3 0 0 1 1 2 2 0 0 0 0 0 0 0 0 0 0 2 3 3; echo 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0";
    let (through_java, native) = (
        json(&mut run(counts, "--meteor-jar")),
        json(&mut eval(
            home.path(),
            "image,text\na,The dogs running\nb,x\n",
            "image,text\na,A dog runs in the park\nb,y\n",
        )),
    );
    assert_eq!(
        (&through_java["meteor"], &through_java["meteor_matchers"][3]),
        (&native["meteor"], &"paraphrase".into())
    );
    assert_exit(&mut run("echo 'No class found' >&2; exit 1", "--spice-jar"), 1, &["it failed (No class found)"]);
    assert_exit(&mut run("echo hello", "--meteor-jar"), 1, &["not understood"]);
}
