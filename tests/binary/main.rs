//! Tests that run the real binary, from the project's root.

#[cfg(unix)]
mod browser;
mod commands;
mod data;
mod explaining;
mod making;
mod metrics;
mod parity;
mod scores;
mod studies;
mod training;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const CAT: &str = "assets/samples/cat.jpg";
const TINY_WRITER: &str = "tests/fixtures/tiny/writer";
const TINY: &str = "tests/fixtures/tiny/model";

/// With tiny networks for the scores, so that no test downloads the real ones unasked.
fn punchline(args: &[&str]) -> Command {
    bare(&[&["--score-models", "tests/fixtures/tiny/scores"], args].concat())
}

fn bare(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_punchline"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(args);
    // The stars of whoever runs the tests must not join the joke book.
    command.env("PUNCHLINE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/home"));
    command
}

fn tiny(args: &[&str]) -> Command {
    let mut command = punchline(args);
    command.args(["--model", TINY, "--adapter", "none", "--writer-model", TINY_WRITER, "--writer-adapter", "none"]);
    command
}

fn copy_of(folder: &str) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().flatten() {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

fn json_lines(output: &Output) -> Vec<Value> {
    str::from_utf8(&output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The one line of JSON that a successful command prints.
fn json(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let [line] = json_lines(&output).try_into().unwrap();
    line
}

/// Asserts the exit status and the words on standard error, and returns the JSON that was printed.
fn assert_exit(command: &mut Command, status: i32, words: &[&str]) -> Vec<Value> {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{command:?}: {said}");
    assert!(words.iter().all(|word| said.contains(word)), "{command:?}: {said}");
    json_lines(&output)
}
