//! `dataset stats --language`, `dataset curate` and `perceive`, on tiny networks.

use serde_json::json;

use crate::{CAT, assert_exit, bare, json, punchline};

#[test]
fn a_set_s_language_is_measured_on_the_captions_that_are_asked_for() {
    let stats = |flags: &[&str]| json(punchline(&["dataset", "stats", "assets/samples"]).args(flags));
    assert!(stats(&[]).get("language").is_none());
    let found = stats(&["--language", "--among", "jokes", "-n", "7"]);
    let shares = found["language"]["emotions"].as_object().unwrap().values().map(|share| share.as_f64().unwrap());
    assert!(found["language"]["captions"] == 7 && (shares.sum::<f64>() - 1.0).abs() < 1e-5);
    let plain = found["modes"]["plain"].as_u64().unwrap_or(0);
    assert_eq!(
        found["language"]["map"]["points"].as_array().unwrap().len() as u64 + plain,
        found["captions"].as_u64().unwrap()
    );
}

#[test]
fn curation_writes_only_when_told_where_and_never_twice() {
    let folder = tempfile::tempdir().unwrap();
    let curate = || {
        punchline(&[
            "dataset",
            "curate",
            "assets/samples",
            "--json",
            "--only",
            "long,tiny",
            "--without",
            "tiny",
            "--max-words",
            "10",
        ])
    };
    let [shown] = assert_exit(&mut curate(), 0, &["Nothing was written"]).try_into().unwrap();
    let [long] = shown["filters"].as_array().unwrap().as_slice() else { panic!("{shown}") };
    assert_eq!(
        json!(long["captions"].as_u64().unwrap() + shown["kept"]["captions"].as_u64().unwrap()),
        shown["captions"]
    );

    let out = folder.path().join("short");
    assert_exit(curate().arg("--out").arg(&out), 0, &["Wrote"]);
    assert_eq!(json(punchline(&["dataset", "stats"]).arg(&out))["captions"], shown["kept"]["captions"]);
    assert_exit(curate().arg("--out").arg(&out), 1, &["exists already"]);
    assert_exit(curate().args(["--with", "crowded"]), 1, &["detr-resnet-50", "config.json"]);
}

#[test]
fn perceive_goes_on_past_a_bad_picture_and_gives_features_if_asked() {
    let perceive = |flags: &[&str]| {
        let mut command =
            bare(&["perceive", "--json", "--score-models", "tests/fixtures/tiny/perception", "--only", "objects"]);
        assert_exit(command.args(flags).args(["Cargo.toml", CAT]), 1, &["Cargo.toml"]).remove(0)
    };
    let (plain, full) = (perceive(&[]), perceive(&["--features"]));
    assert!(plain["words"].is_null() && plain["objects"][0].get("features").is_none());
    assert!(
        plain["objects"][0]["box"] == full["objects"][0]["box"]
            && full["objects"][0]["features"].as_array().unwrap().len() == 24
    );
}
