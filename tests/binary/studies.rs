//! `punchline study`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{assert_exit, json, punchline, tiny};

/// Every number in `expected` is in `found`, in the same place.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match expected {
        Value::Object(parts) => {
            parts.iter().for_each(|(name, part)| assert_holds(&found[name], part, &format!("{place}.{name}")))
        }
        Value::Array(parts) => {
            parts.iter().enumerate().for_each(|(at, part)| assert_holds(&found[at], part, &format!("{place}[{at}]")))
        }
        _ => {
            let gap = found.as_f64().zip(expected.as_f64()).map(|(found, expected)| (found - expected).abs());
            assert!(gap.map_or(found == expected, |gap| gap < 1e-6), "{place}: {found} is not {expected}");
        }
    }
}

#[test]
fn the_report_matches_statsmodels_krippendorff_scipy_and_choix() {
    let expected: Value = serde_json::from_str(include_str!("../fixtures/ratings/expected.json")).unwrap();
    for name in ["whole", "gaps", "pairs"] {
        assert!(expected[name]["agreement"]["Wit"]["fleiss_kappa"].is_f64());
        let found = json(&mut punchline(&["study", "report", &format!("tests/fixtures/ratings/{name}.csv")]));
        assert_holds(&found, &expected[name], name);
    }
}

#[test]
fn a_table_can_leave_a_rater_out_and_name_its_scale() {
    let table = "tests/fixtures/ratings/whole.csv";
    let all = json(&mut punchline(&["study", "report", table]));
    let fewer = json(&mut punchline(&["study", "report", table, "--leave-out", "R0", "--scale", "0-10"]));
    assert_eq!(all["ratings"].as_u64().unwrap() * 3, fewer["ratings"].as_u64().unwrap() * 4);
    assert_exit(&mut punchline(&["study", "report", table, "--scale", "1-4"]), 1, &["line ", "off the scale"]);
    assert_exit(&mut punchline(&["study", "report", table, "--leave-out", "nobody"]), 1, &["no rater named"]);
    assert_exit(&mut punchline(&["study", "export", table, "--out", table]), 1, &["the table that is being read"]);
    assert_exit(&mut punchline(&["study", "report", table, "--scale", "5"]), 2, &["not like 1-5"]);
}

pub fn study(home: &Path, args: &[&str]) -> Command {
    let mut command = tiny(&[&["study"], args].concat());
    command.env("PUNCHLINE_HOME", home);
    command
}

#[test]
fn from_new_through_pack_and_merge_to_a_trained_ranker() {
    let home = tempfile::tempdir().unwrap();
    let (run, path) =
        (|args: &[&str]| study(home.path(), args), |name: &str| home.path().join(name).display().to_string());
    let new = |name| {
        [
            &["new", name, "--pictures", "assets/samples", "--seed", "7", "--system", "own"][..],
            &["--system", "Tiny=quick", "--system", "best"],
        ]
        .concat()
    };
    let made = json(&mut run(&new("trial")));
    assert_eq!((&made["pictures"], &made["systems"]), (&4.into(), &serde_json::json!(["own", "Tiny", "best"])));
    assert_exit(&mut run(&new("trial")), 1, &["something here already"]);
    assert_exit(&mut run(&["new", "x", "--pictures", "assets/samples", "--system", "gpt"]), 1, &["is not one of own"]);
    assert_exit(&mut run(&["report", "missing"]), 1, &["no such study"]);
    assert_eq!(json(&mut run(&["list"]))["name"], "trial");

    // As another program would answer it, from the documented format.
    let items = json(&mut run(&["pack", "trial", "--rater", "One", "--out", &path("one.punchpack")]))["items"].clone();
    let pack: Value = fs::read_to_string(path("one.punchpack")).unwrap().lines().nth(1).unwrap().parse().unwrap();
    let answer = |page: u64| serde_json::json!({"id": page, "page": page, "reply": {"rating": [0, page % 5 + 1]}, "at_ms": 0, "spent_ms": 900, "replaces": []});
    let answers: Vec<Value> = (0..items.as_u64().unwrap()).map(answer).collect();
    let results =
        serde_json::json!({"study": pack["booklet"]["study"], "rater": pack["booklet"]["rater"], "answers": answers})
            .to_string();
    let heading =
        serde_json::json!({"punchline": "results", "version": 1, "crc32": crc32fast::hash(results.as_bytes())});
    fs::write(path("one.punchresults"), format!("{heading}\n{results}\n")).unwrap();
    let merged =
        assert_exit(&mut run(&["merge", "trial", &path("one.punchpack"), &path(""), "--json"]), 1, &["is a pack"]);
    assert_eq!(merged[0]["merged"][0]["new"], items);
    assert_eq!(json(&mut run(&["merge", "trial", &path("one.punchresults")]))["merged"][0]["new"], 0);

    json(&mut run(&["score", "trial"]));
    let report = json(&mut run(&["report", "trial"]));
    assert_eq!((&report["ratings"], report["scores"].as_array().unwrap().len()), (&items, 4));
    assert!(
        report["provenance"]["Tiny"].as_str().unwrap().ends_with("no adapter, built-in ranker; best of 16, seed 7")
    );

    json(&mut run(&["export", "trial", "--format", "training", "--out", &path("training.jsonl")]));
    for recipe in ["study-ranker", "study-best"] {
        let (file, data, out) = (format!("recipes/{recipe}.toml"), path("training.jsonl"), path(recipe));
        let mut train = tiny(&["train", &file, "--data", &data, "--out", &out, "--ranker", "none"]);
        assert_eq!(json(&mut train)["state"], "finished");
    }
    let runs =
        ["--system", &format!("run:{}", path("study-ranker")), "--system", &format!("run+book:{}", path("study-best"))];
    let again =
        json(run(&["new", &path("again"), "--pictures", "assets/samples", "-n", "1", "--protocol", "ab"]).args(runs));
    assert_eq!(again["systems"], serde_json::json!(["run study-ranker", "run study-best with book"]));
}
