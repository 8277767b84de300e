//! METEOR 1.5 and SPICE through their authors' Java programs, which the user points to.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::meteor::Counts;
use super::{Case, Tally, one};
use crate::error::{At, Error, Result};
use crate::jobs::Reporter;

/// What the program printed. It works in a temporary folder, where `input` is both its standard input and the file `input`.
fn run(jar: &Path, flags: &[&str], input: &str, answer: &str, reporter: &Reporter) -> Result<String> {
    let jar = jar.canonicalize().at(jar)?;
    let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
    let [given, printed, said] = ["input", "printed", "said"].map(|name| folder.path().join(name));
    fs::write(&given, input).at(&given)?;
    let mut command = Command::new("java");
    command.args(["-Xmx4G", "-Dfile.encoding=UTF-8", "-jar"]).arg(&jar).args(flags).current_dir(&folder);
    command.stdin(File::open(&given).at(&given)?);
    command.stdout(File::create(&printed).at(&printed)?).stderr(File::create(&said).at(&said)?);
    let mut java = command
        .spawn()
        .map_err(|error| Error::file(&jar, format!("Java could not be started ({error}). Install it")))?;
    let status = loop {
        if let Some(status) = java.try_wait().at(&jar)? {
            break status;
        }
        reporter
            .step(&format!("Running {}", crate::files::name(&jar)), 0, 1)
            .inspect_err(|_| _ = java.kill().and(java.wait()))?;
        std::thread::sleep(Duration::from_millis(100));
    };
    if !status.success() {
        let said = String::from_utf8_lossy(&fs::read(&said).at(&said)?).into_owned();
        let cause = said.lines().rfind(|line| !line.starts_with(char::is_whitespace) && !line.is_empty());
        return Err(Error::file(&jar, format!("it failed ({:.300})", cause.unwrap_or("with no message"))));
    }
    fs::read_to_string(folder.path().join(answer)).map_err(|_| not_understood(&jar))
}

fn not_understood(jar: &Path) -> Error {
    Error::file(jar, "its answer was not understood. Check that it is the right program")
}

/// `jar` is meteor-1.5.jar, with its `data` folder beside it.
pub fn meteor(jar: &Path, cases: &[Case], reporter: &Reporter) -> Result<Vec<Tally>> {
    let line = |case: &Case| {
        let texts = case.references.iter().chain([&case.prediction]).map(|words| words.join(" ").replace("|||", ""));
        format!("SCORE ||| {}\n", texts.collect::<Vec<_>>().join(" ||| "))
    };
    let flags = ["-", "-", "-stdio", "-l", "en", "-norm"];
    let printed = run(jar, &flags, &cases.iter().map(line).collect::<String>(), "printed", reporter)?;
    let read = |line: &str| {
        let numbers = line.split_whitespace().map(|number| number.parse().ok()).collect::<Option<Vec<f64>>>()?;
        let numbers: [f64; 23] = numbers.try_into().ok()?;
        let pair = |at: usize| [numbers[at], numbers[at + 1]];
        let matches = [4, 8, 12, 16].map(|at| [pair(at), pair(at + 2)]);
        Some(Counts { words: pair(0), function_words: pair(2), matches, chunks: numbers[20] }.tally())
    };
    let tallies = printed.lines().map(read).collect::<Option<Vec<_>>>();
    tallies.filter(|tallies| tallies.len() == cases.len()).ok_or_else(|| not_understood(jar))
}

/// `jar` is spice-1.0.jar, with Stanford's models in the `lib` folder beside it.
pub fn spice(jar: &Path, cases: &[Case], reporter: &Reporter) -> Result<Vec<Tally>> {
    let entry = |(place, case): (usize, &Case)| {
        let references: Vec<_> = case.references.iter().map(|words| words.join(" ")).collect();
        json!({ "image_id": place, "test": case.prediction.join(" "), "refs": references })
    };
    let input: Value = cases.iter().enumerate().map(entry).collect();
    let printed = run(jar, &["input", "-out", "scores", "-silent"], &input.to_string(), "scores", reporter)?;
    let entries: Vec<Value> = serde_json::from_str(&printed).map_err(|_| not_understood(jar))?;
    let mut tallies = vec![None; cases.len()];
    for entry in entries {
        let place = entry["image_id"].as_u64().and_then(|place| tallies.get_mut(place as usize));
        // SPICE has no figure for a caption in which it finds nothing, and that must not raise the mean.
        *place.ok_or_else(|| not_understood(jar))? = Some(one(entry["scores"]["All"]["f"].as_f64().or(Some(0.0))));
    }
    tallies.into_iter().collect::<Option<_>>().ok_or_else(|| not_understood(jar))
}
