//! The command line's contract: flags, exit statuses, and what bad input is told.

use std::fs;
use std::path::Path;

use crate::{CAT, TINY, TINY_WRITER, assert_exit, copy_of, json, punchline, tiny};

const ADAPTER: &str = "tests/fixtures/tiny/adapter";

fn rewrite(path: &Path, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    fs::write(path, change(fs::read(path).unwrap())).unwrap();
}

fn replacing(old: &str, new: &str) -> impl FnOnce(Vec<u8>) -> Vec<u8> {
    move |bytes| String::from_utf8(bytes).unwrap().replace(old, new).into_bytes()
}

#[test]
fn a_bad_picture_fails_alone() {
    let folder = copy_of("assets/samples");
    rewrite(&folder.path().join("coffee.jpg"), |bytes| bytes[..9000].to_vec());
    let mut command = tiny(&["caption", "missing.png", "--json", "-n", "2"]);
    let lines = assert_exit(command.arg(folder.path()), 1, &["missing.png", "coffee.jpg: the file is truncated"]);
    assert_eq!(lines.iter().map(|line| line["captions"].as_array().unwrap().len()).collect::<Vec<_>>(), [2, 2, 2]);
}

#[test]
fn the_printed_seed_brings_the_same_captions_back_and_another_does_not() {
    let first = json(&mut tiny(&["caption", CAT, "--mode", "Humor"]));
    let with_seed = |seed: u64| json(&mut tiny(&["caption", CAT, "--seed", &seed.to_string()]));
    assert_eq!(with_seed(first["seed"].as_u64().unwrap()), first);
    assert_ne!(with_seed(1)["captions"], with_seed(2)["captions"]);
}

#[test]
fn a_hashtag_implies_sarcasm() {
    let output = json(&mut tiny(&["caption", CAT, "--hashtag", "#thanks", "--start-with", "My boss", "--seed", "1"]));
    assert_eq!((&output["mode"], &output["captions"][0]["hashtag"]), (&"sarcasm".into(), &"thanks".into()));
    assert!(output["captions"][0]["text"].as_str().unwrap().starts_with("My boss "));
}

#[test]
fn book_lines_are_marked_and_can_be_left_out() {
    let sources = |flags: &[&str]| {
        let mut command = tiny(&["caption", CAT, "--description", "A dog  runs with a ball.", "--writer", "best"]);
        let output = json(command.args(["-n", "64"]).args(flags));
        assert_eq!(output["description"], "A dog runs with a ball.");
        let names = output["captions"].as_array().unwrap().iter().map(|caption| caption["source"].to_string());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<String>()
    };
    assert_eq!([sources(&[]), sources(&["--no-book"])], [r#""best""book""#, r#""best""#]);
    let mut long = tiny(&["caption", CAT, "--writer", "best", "--description", &"cat ".repeat(300)]);
    assert_exit(&mut long, 1, &["the description is too long"]);
}

#[test]
fn a_larger_writer_that_cannot_be_had_leaves_the_quick_one_but_a_wrong_adapter_is_an_error() {
    let home = tempfile::tempdir().unwrap();
    let best = || punchline(&["caption", CAT, "--model", TINY, "--adapter", "none", "--writer", "best", "--json"]);
    let mut offline = best();
    offline.env("HF_HUB_CACHE", home.path()).env("HF_HUB_OFFLINE", "1").arg("--no-book");
    let lines = assert_exit(&mut offline, 0, &["the quick one answers", "SmolLM2-1.7B-Instruct"]);
    assert_eq!(lines[0]["captions"][0]["source"], "quick");
    assert_exit(best().args(["--writer-model", TINY, "--writer-adapter", "none"]), 0, &["needs a Llama"]);
    assert_exit(best().args(["--writer-model", TINY_WRITER]), 1, &["another model"]);
}

#[test]
fn candidates_are_a_caption_table_whose_ranks_score_repeats() {
    let picture = Path::new(env!("CARGO_MANIFEST_DIR")).join(CAT);
    let rows = assert_exit(tiny(&["candidates", "--quick", "2", "--best", "1", "--book", "0"]).arg(picture), 0, &[]);
    let kinds: Vec<_> = rows.iter().map(|row| format!("{} {}", row["mode"], row["source"]).replace('"', "")).collect();
    let of_mode = |mode| ["quick", "quick", "best"].map(|source| format!("{mode} {source}"));
    assert_eq!(kinds, [&of_mode("humour")[..], &of_mode("sarcasm"), &["plain quick".to_owned()]].concat());

    let table = tempfile::NamedTempFile::new().unwrap();
    fs::write(&table, rows[..6].iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
    let scored = assert_exit(tiny(&["score", "--json"]).arg("--table").arg(table.path()), 0, &[]);
    assert_eq!(scored.len(), 6);
    for (row, scored) in rows.iter().zip(&scored) {
        assert!((row["rank_score"].as_f64().unwrap() - scored["scores"]["rank"].as_f64().unwrap()).abs() < 1e-3);
    }
}

#[test]
fn the_larger_writer_s_benchmark_includes_the_description() {
    let report = json(&mut tiny(&["bench", CAT, "--runs", "1", "--writer", "best"]));
    let [describe, vision, prefill, decode, total] =
        ["describe_s", "vision_s", "prefill_s", "decode_s", "total_s"].map(|name| report[name].as_f64().unwrap());
    assert!(describe > 0.0 && (vision + describe + prefill + decode - total).abs() < 1e-9, "{report}");
}

#[test]
fn wrong_usage_exits_with_2() {
    for args in [
        &["caption"][..],
        &["caption", CAT, "-n", "0"],
        &["caption", CAT, "--creativity", "NaN"],
        &["caption", CAT, "--mode", "humour", "--hashtag", "x"],
        &["caption", CAT, "--writer", "worst"],
        &["caption", CAT, "--description", " "],
        &["score", CAT],
        &["score", CAT, "--caption", "x", "--only", "wit"],
        &["score", CAT, "--caption", "x", "--summary"],
        &["explain", CAT, "--caption", "x", "--method", "magic"],
        &["models", "remove", "../etc"],
    ] {
        assert_exit(&mut tiny(args), 2, &["error"]);
    }
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_missing_device_falls_back_with_a_notice() {
    let lines = assert_exit(
        &mut tiny(&["caption", CAT, "--device", "cuda", "--json"]),
        0,
        &["CUDA could not be used", "Running on CPU"],
    );
    assert_eq!(lines[0]["device"], "cpu");
}

#[test]
fn a_gpu_that_is_not_there_falls_back_too() {
    let lines = assert_exit(&mut tiny(&["caption", CAT, "--gpu", "Voodoo", "--json"]), 0, &["no GPU is named Voodoo"]);
    assert_eq!(lines[0]["device"], "cpu");
}

#[test]
fn one_run_of_the_benchmark_is_the_sum_of_its_stages() {
    let report = json(&mut tiny(&["bench", CAT, "--runs", "1"]));
    let [load, vision, prefill, decode, total] =
        ["load_s", "vision_s", "prefill_s", "decode_s", "total_s"].map(|name| report[name].as_f64().unwrap());
    assert!(load > 0.0 && (vision + prefill + decode - total).abs() < 1e-9, "{report}");
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_it_points_to_the_commands() {
    let mut command = punchline(&[]);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    assert_exit(&mut command, 1, &["no display", "punchline caption"]);
}

#[test]
fn a_table_is_scored_row_by_row() {
    let folder = copy_of("assets/samples");
    let rows = [
        r#"{"image": "cat.jpg", "text": "My boss found the rent.", "mode": "sarcasm", "hashtag": "thanks"}"#,
        r#"{"image": "gone.jpg", "text": "Hello"}"#,
        &format!(r#"{{"image": "cat.jpg", "text": "{}"}}"#, "cat ".repeat(300)),
        r#"{"image": "rocket.jpg", "text": "Hello"}"#,
    ];
    let table = folder.path().join("table.jsonl");
    fs::write(&table, rows.join("\n")).unwrap();
    let lines = assert_exit(
        tiny(&["score", "--json"]).arg("--table").arg(table),
        1,
        &["line 2", "gone.jpg", "line 3", "limit is 256"],
    );
    assert_eq!(lines.iter().map(|line| &line["line"]).collect::<Vec<_>>(), [1, 4]);
    let alone = json(&mut tiny(&["score", CAT, "--mode", "sarcasm", "--caption", "#thanks My boss found the rent."]));
    assert_eq!(lines[0]["logprobs"], alone["logprobs"]);
    assert!(
        ["rank", "humour", "benign", "fluency"].iter().all(|name| lines[0]["scores"][name] == alone["scores"][name])
    );
}

#[test]
fn explain_saves_a_figure_only_when_it_succeeds() {
    let folder = copy_of("assets/samples");
    let (picture, out) = (folder.path().join("cat.jpg"), folder.path().join("map.png"));
    let explain = |token: &str, out: &Path| {
        let mut command = tiny(&["explain", "--caption", "The cat", "--json", "--token", token]);
        command.arg(&picture).arg("--out").arg(out);
        command
    };
    assert_exit(&mut explain("99", &out), 1, &["no token 99"]);
    assert!(!out.exists());
    assert_exit(&mut explain("1", &picture), 1, &["the picture itself"]);
    assert_exit(&mut explain("1", &out), 0, &[]);
    assert_eq!(image::image_dimensions(out).unwrap(), (451, 300));
}

#[test]
fn a_damaged_model_says_so() {
    type Change = Box<dyn FnOnce(Vec<u8>) -> Vec<u8>>;
    let damages: [(&str, Change, &str); 7] = [
        ("model.safetensors", Box::new(|bytes| bytes[..bytes.len() / 2].to_vec()), "damaged"),
        ("model.safetensors", Box::new(|_| b"version https://git-lfs".to_vec()), "models pull"),
        ("model.safetensors", Box::new(|bytes| [&bytes[..bytes.len() - 64], &[0xff; 64]].concat()), "not numbers"),
        ("tokenizer.json", Box::new(|_| Vec::new()), "damaged"),
        ("config.json", Box::new(replacing("idefics3\"", "gpt2\"")), "need a SmolVLM"),
        ("config.json", Box::new(replacing("\"patch_size\": 6", "\"patch_size\": 0")), "do not fit"),
        (
            "config.json",
            Box::new(replacing("\"intermediate_size\": 90", "\"intermediate_size\": 91")),
            "config.json implies",
        ),
    ];
    for (file, change, cause) in damages {
        let model = copy_of(TINY);
        rewrite(&model.path().join(file), change);
        assert_exit(punchline(&["caption", CAT, "--adapter", "none", "--model"]).arg(model.path()), 1, &[file, cause]);
    }
    assert_exit(&mut punchline(&["caption", CAT, "--model", "assets"]), 1, &["no config.json"]);
}

#[test]
fn an_unusable_adapter_says_so() {
    assert_exit(&mut punchline(&["caption", CAT, "--model", TINY]), 1, &["another model", "--adapter none"]);
    assert_exit(&mut punchline(&["caption", CAT, "--model", TINY, "--adapter", "assets"]), 1, &["adapter_config.json"]);
    for (old, new, cause) in
        [("\"use_dora\": false", "\"use_dora\": true", "use_dora"), ("\"LORA\"", "\"IA3\"", "only LoRA")]
    {
        let adapter = copy_of(ADAPTER);
        rewrite(&adapter.path().join("adapter_config.json"), replacing(old, new));
        assert_exit(punchline(&["caption", CAT, "--model", TINY, "--adapter"]).arg(adapter.path()), 1, &[cause]);
    }
}

#[test]
fn models_are_listed_used_offline_and_removed() {
    let home = tempfile::tempdir().unwrap();
    let offline = |args: &[&str]| {
        let mut command = punchline(args);
        command.env("HF_HOME", home.path()).env_remove("HF_HUB_CACHE").env("HF_HUB_OFFLINE", "1");
        command
    };
    let snapshots = home.path().join("hub/models--tests--tiny/snapshots");
    fs::create_dir_all(&snapshots).unwrap();
    fs::rename(copy_of(TINY).keep(), snapshots.join("commit")).unwrap();
    let downloaded = || {
        let list = json(&mut offline(&["models", "list"]));
        let models = list["models"].as_array().unwrap();
        assert_eq!((&models[0]["default"], &models[1]["writer"]), (&true.into(), &"best".into()));
        models.iter().filter(|model| model["downloaded"] == true).map(|model| model["name"].clone()).collect::<Vec<_>>()
    };

    assert_eq!(downloaded(), ["tests/tiny"]);
    assert_exit(&mut offline(&["caption", CAT, "--json", "--model", "tests/tiny", "--adapter", ADAPTER]), 0, &[]);
    assert_exit(&mut offline(&["caption", CAT]), 1, &["SmolVLM-500M-Instruct", "HF_HUB_OFFLINE"]);
    assert_exit(
        &mut offline(&["caption", CAT, "--model", "SmolVLM-2.2B"]),
        1,
        &["download HuggingFaceTB/SmolVLM-Instruct"],
    );
    assert!(json(&mut offline(&["models", "remove", "tests/tiny"]))["bytes_freed"].as_u64().unwrap() > 100_000);
    assert!(downloaded().is_empty());
}

#[test]
fn a_paper_s_system_is_named_by_its_run_and_answers_as_itself() {
    let networks = tempfile::tempdir().unwrap();
    for part in
        ["scores/gpt2", "scores/all-MiniLM-L6-v2", "systems/siglip-base-patch16-224", "systems/clip-vit-base-patch32"]
    {
        let copy = copy_of(&format!("tests/fixtures/tiny/{part}"));
        fs::rename(copy.path(), networks.path().join(Path::new(part).file_name().unwrap())).unwrap();
    }
    let clipcap = |words: &[&str]| {
        let mut command = crate::bare(words);
        command.args([CAT, "--model", "tests/fixtures/tiny/systems/mlp", "--score-models"]).arg(networks.path());
        command
    };
    let explained = json(&mut clipcap(&["explain", "--caption", "the cat", "--method", "gradcam"]));
    assert_eq!(explained["model"], "ClipCap");
    assert_eq!(explained["tokens"], json(&mut clipcap(&["score", "--caption", "the cat", "--only", "rank"]))["tokens"]);
    assert_exit(&mut clipcap(&["caption", "--writer", "best"]), 2, &["the papers' systems"]);
}
