//! `render`, `batch`, `library` and `completions`, and disks that refuse.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::{CAT, assert_exit, bare, json, tiny};

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_meme_is_upright_has_no_metadata_and_never_replaces_its_picture() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("in.jpg");
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pictures/exif-6.jpg"), &source).unwrap();
    let render = |out: &str| {
        let mut command = bare(&["render", "--caption", "-1 lives. Oh no 🙀", "--color", "gold", "--out"]);
        command.arg(folder.path().join(out)).arg(&source);
        command
    };
    for (out, signature) in [("a.JPG", &b"\xff\xd8"[..]), ("a.png", b"\x89PNG"), ("a.webp", b"RIFF")] {
        let report = json(&mut render(out));
        let bytes = fs::read(folder.path().join(out)).unwrap();
        assert_eq!((&report["width"], &report["height"]), (&48.into(), &32.into()));
        assert!(bytes.starts_with(signature) && !bytes.windows(4).any(|run| run.eq_ignore_ascii_case(b"exif")));
    }
    assert_exit(&mut render("./in.jpg"), 1, &["the picture itself"]);
    assert_exit(&mut render("a.txt"), 1, &[".png, .jpg or .webp"]);
    assert_exit(render("b.png").args(["--size", "9"]), 2, &["from 0.5 to 2"]);
    assert_eq!(names_in(folder.path()).len(), 4);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_told_and_leaves_the_old_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("meme.png");
    fs::write(&out, "old").unwrap();
    let mut command = std::process::Command::new("sh");
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "-c",
        "ulimit -f 8; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_punchline"),
    ]);
    assert_exit(
        command.args(["render", CAT, "--caption", "Full", "--out"]).arg(&out),
        1,
        &["meme.png: File too large"],
    );
    assert!(fs::read(&out).unwrap() == b"old" && names_in(folder.path()) == ["meme.png"]);
}

#[test]
fn a_batch_that_is_killed_again_and_again_repeats_and_loses_no_picture() {
    let (home, count) = (tempfile::tempdir().unwrap(), 40);
    let pictures = home.path().join("pets");
    fs::create_dir(&pictures).unwrap();
    for number in 0..count {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join(CAT), pictures.join(format!("{number}.jpg"))).unwrap();
    }
    let batch = |words: &[&str]| {
        let mut command = tiny(&[&["batch"], words].concat());
        command.env("PUNCHLINE_HOME", home.path());
        command
    };
    let (folder, mut told) = (pictures.to_str().unwrap(), Vec::new());
    for shard in ["0/2", "1/2", "0/2", "1/1", "1/1"] {
        let mut child =
            batch(&["run", folder, "--shard", shard]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        told.extend(lines.filter(|line| line.starts_with('[')).take(2));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    assert_exit(&mut batch(&["run", folder, "--topic", "rent"]), 1, &["other pictures or options"]);
    assert_eq!(json(&mut batch(&["resume", "pets"]))["captioned"], count);
    let journals = home.path().join("batches/pets");
    let journals: String = names_in(&journals)
        .iter()
        .filter(|it| it.ends_with(".jsonl"))
        .map(|it| fs::read_to_string(journals.join(it)).unwrap())
        .collect();
    assert!(
        !told.is_empty()
            && journals.lines().filter(|line| serde_json::from_str::<Value>(line).is_ok()).count() == count
    );

    assert_eq!(json(&mut batch(&["export", "pets", "--as", "sidecars"]))["written"], count);
    assert_exit(&mut batch(&["export", "pets", "--as", "txt"]), 1, &["40 files would be replaced", "--overwrite"]);
}

#[test]
fn shards_of_caption_share_all_of_its_paths() {
    let images =
        |shard| assert_exit(&mut tiny(&["caption", "assets/samples", CAT, "--json", "--shard", shard]), 0, &[]).len();
    assert_eq!(["1/2", "2/2"].map(images), [2, 3]);
    assert_exit(&mut tiny(&["caption", CAT, "--writer", "server"]), 2, &["--server"]);
    assert_exit(&mut tiny(&["caption", CAT, "--avoid", "cat", "--topic", "cats"]), 1, &["both asked for"]);
}

#[test]
fn a_damaged_library_is_named_and_left_alone_and_captions_still_come() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("library.sqlite");
    fs::write(&file, "not a database, but all that the user has").unwrap();
    assert_exit(
        bare(&["library", "search"]).env("PUNCHLINE_HOME", home.path()),
        1,
        &["library.sqlite", "not a database"],
    );
    assert_exit(tiny(&["caption", CAT, "--json"]).env("PUNCHLINE_HOME", home.path()), 0, &["your stars are not"]);
    assert_eq!(fs::read(&file).unwrap().len(), 41);
}

#[test]
fn each_shell_s_completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            String::from_utf8(bare(&["completions", shell]).output().unwrap().stdout)
                .unwrap()
                .contains("outline-colour")
        );
    }
}
