//! `train`, `jobs` and `dataset`, with real processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::{TINY, assert_exit, json, json_lines, punchline};

/// Only so that a broken test ends.
const PATIENCE: Duration = Duration::from_secs(300);
const ADAPTER: &str = "adapter_model.safetensors";

struct Home(TempDir);

impl Home {
    /// With `mine.toml`, which trains the tiny model for `3 * epochs` steps and saves after each.
    fn new(epochs: u32) -> Self {
        let (home, root) = (Self(tempfile::tempdir().unwrap()), env!("CARGO_MANIFEST_DIR"));
        let recipe = format!(
            "data.path = '{root}/assets/samples'\nmodel.base = '{root}/{TINY}'\nvalidation = {{ every = 7, samples = 1 }}\n\
             schedule = {{ epochs = {epochs}, pictures_per_step = 1 }}\nmachine = {{ device = 'cpu', checkpoint_seconds = 0 }}"
        );
        fs::write(home.0.path().join("mine.toml"), recipe).unwrap();
        home
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = punchline(args);
        command.env("PUNCHLINE_HOME", self.0.path());
        command
    }

    fn train(&self, flags: &[&str]) -> Command {
        let mut command = self.command(&["train"]);
        command.arg(self.0.path().join("mine.toml")).args(flags);
        command
    }

    fn run(&self, name: &str) -> PathBuf {
        self.0.path().join("runs").join(name)
    }

    fn job(&self, name: &str) -> Value {
        let jobs = json_lines(&self.command(&["jobs", "--json"]).output().unwrap());
        jobs.into_iter().find(|job| job["name"] == name).unwrap_or_default()
    }

    fn wait_for_state(&self, name: &str, state: &str) {
        wait(|| self.job(name)["state"] == state);
    }
}

fn wait(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(3));
    }
}

fn logged_steps(run: &Path) -> Vec<u64> {
    let log = fs::read_to_string(run.join("log.jsonl")).unwrap_or_default();
    let records = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    records.filter(|record| record["kind"] == "step").map(|record| record["step"].as_u64().unwrap()).collect()
}

#[test]
fn a_run_killed_three_times_ends_with_the_same_weights() {
    let home = Home::new(30);
    let steady = json(&mut home.train(&["--name", "steady"]));
    for steps in [3, 14, 25] {
        let mut child = home.train(&["--resume"]).stderr(Stdio::null()).spawn().unwrap();
        wait(|| logged_steps(&home.run("mine")).len() >= steps);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(home.job("mine")["state"], "interrupted");
    }
    assert_exit(
        &mut home.train(&["--resume", "--precision", "exact"]),
        1,
        &["other settings (machine.precision = \"fast\")"],
    );
    let resumed = json(&mut home.train(&["--resume"]));
    assert_eq!(
        (&resumed["state"], &resumed["valid_cross_entropy"]),
        (&"finished".into(), &steady["valid_cross_entropy"])
    );
    assert!(fs::read(home.run("mine").join(ADAPTER)).unwrap() == fs::read(home.run("steady").join(ADAPTER)).unwrap());
    assert_eq!(logged_steps(&home.run("mine")), (1..=90).collect::<Vec<_>>());
    assert_eq!(json(&mut home.train(&["--resume"])), resumed);
}

#[test]
fn the_reported_cross_entropy_is_what_score_finds_with_the_adapter() {
    let home = Home::new(3);
    let out = home.0.path().join("out");
    let flags = ["--model", TINY, "--precision", "exact"];
    let result = json(home.command(&["train", "recipes/tiny.toml", "--out"]).arg(&out).args(flags));
    assert_exit(home.command(&["train", "recipes/tiny.toml", "--out"]).arg(&out), 1, &["not empty", "--resume"]);

    let mut score = home.command(&["score", "--json", "--table", "assets/samples/captions.jsonl"]);
    let rows =
        json_lines(&score.args(flags).args(["--adapter", result["adapter"].as_str().unwrap()]).output().unwrap());
    let held_out = rows.iter().filter(|row| row["image"] == "cat.jpg");
    let logprobs: Vec<f64> =
        held_out.flat_map(|row| row["logprobs"].as_array().unwrap()).filter_map(Value::as_f64).collect();
    let cross_entropy = -logprobs.iter().sum::<f64>() / logprobs.len() as f64;
    assert!((result["valid_cross_entropy"].as_f64().unwrap() - cross_entropy).abs() < 1e-4);
}

#[test]
fn the_queue_outlives_its_command_and_is_paused_resumed_and_cancelled() {
    let (home, short) = (Home::new(100_000), Home::new(1));
    assert_eq!(json(&mut home.train(&["--queue"]))["name"], "mine");
    json(home.command(&["train", "--queue", "--name", "next"]).arg(short.0.path().join("mine.toml")));
    wait(|| logged_steps(&home.run("mine")).len() > 1);
    assert_eq!([&home.job("mine")["state"], &home.job("next")["state"]], ["running", "queued"]);

    assert_exit(&mut home.command(&["jobs", "pause", "mine"]), 0, &[]);
    home.wait_for_state("next", "finished");
    let paused = home.job("mine");
    assert_eq!(paused["state"], "paused");
    assert_exit(&mut home.command(&["jobs", "resume", "nobody", "mine"]), 1, &["no run named nobody"]);
    wait(|| home.job("mine")["step"].as_u64() > paused["step"].as_u64());
    assert_exit(&mut home.command(&["jobs", "cancel", "mine"]), 0, &[]);
    home.wait_for_state("mine", "cancelled");
    assert_exit(&mut home.command(&["jobs", "remove", "next"]), 0, &[]);
    assert!(!home.run("next").exists());
}

#[test]
#[cfg(unix)]
fn a_request_to_terminate_pauses_the_run() {
    let home = Home::new(100_000);
    let child = home.train(&[]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    wait(|| logged_steps(&home.run("mine")).len() > 1);
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) }, 0);
    assert!(String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr).contains("`--resume` goes on"));
    assert_eq!(home.job("mine")["state"], "paused");
}

#[test]
#[cfg(unix)]
fn running_out_of_room_stops_the_run_and_leaves_its_checkpoint() {
    use std::os::unix::process::CommandExt;

    let (home, limit) = (Home::new(30), libc::rlimit { rlim_cur: 100_000, rlim_max: 100_000 });
    let mut child = home.train(&[]).stderr(Stdio::null()).spawn().unwrap();
    wait(|| logged_steps(&home.run("mine")).len() > 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    let checkpoint = || fs::read(home.run("mine").join("checkpoint.safetensors")).unwrap();
    let (good, mut cramped) = (checkpoint(), home.train(&["--resume", "--json"]));
    // SAFETY: one system call, which neither allocates nor takes a lock.
    unsafe { cramped.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
    assert_eq!(assert_exit(&mut cramped, 1, &[".safetensors", "too large"])[0]["state"], "failed");
    assert!(checkpoint() == good);
}

#[test]
fn a_bad_recipe_or_path_is_refused_and_leaves_no_run() {
    let home = Home::new(1);
    assert_exit(&mut home.train(&["--data", "nowhere"]), 1, &["nowhere", "--data"]);
    assert_exit(&mut home.command(&["train", "recipes/my-style.toml"]), 1, &["names no data"]);
    assert_exit(&mut home.train(&["--sweep", "--resume"]), 2, &[]);
    fs::write(home.0.path().join("mine.toml"), "\u{feff}[schedule]\r\nepoch = 3\r\n").unwrap();
    assert_exit(&mut home.train(&[]), 1, &["mine.toml: line 2: schedule.epoch: unknown key"]);
    assert!(!home.run("").exists());
}

#[test]
fn stats_count_a_set_and_fail_on_one_with_nothing_usable() {
    let stats = json(&mut punchline(&["dataset", "stats", "assets/samples"]));
    let found =
        [&stats["pictures"], &stats["captions"], &stats["splits"]["valid"]["pictures"], &stats["modes"]["sarcasm"]];
    assert_eq!(found, [4, 16, 1, 4]);
    assert_exit(&mut punchline(&["dataset", "stats", "assets/fonts"]), 1, &["no captions"]);
}

#[test]
#[ignore = "downloads the 1 GB model"]
fn the_tiny_recipe_teaches_the_real_model() {
    let home = Home::new(1);
    let result = json(&mut home.command(&["train", "recipes/tiny.toml"]));
    let log = fs::read_to_string(home.run("tiny").join("log.jsonl")).unwrap();
    let before: Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
    assert!(result["valid_cross_entropy"].as_f64().unwrap() < before["cross_entropy"].as_f64().unwrap());
}
