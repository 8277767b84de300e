use std::sync::Arc;

use tempfile::TempDir;

use super::export::{Existing, Export, Kind};
use super::*;
use crate::caption::scripted::{LINES, Script};
use crate::dataset::{DataSet, Purpose};
use crate::engine::Engine;
use crate::jobs::Reporter;

const NAMES: [&str; 4] = ["=sum.png", "a.jpg", "a.png", "b.png"];

fn fresh() -> (TempDir, Batch) {
    let home = tempfile::tempdir().unwrap();
    for (name, shade) in NAMES.iter().zip(0..) {
        picture::save(
            &image::RgbImage::from_pixel(120, 80, [60 * shade; 3].into()),
            &home.path().join("in").join(name),
        )
        .unwrap();
    }
    let plan = Plan::new(&home.path().join("in"), &ModelChoice::default(), Request::default()).unwrap();
    let batch = Batch::join(&home.path().join("batch"), &plan).unwrap();
    (home, batch)
}

/// The names of the pictures that it worked on.
fn work(batch: &Batch, shard: &str, most: usize) -> Vec<String> {
    let mut engine = Engine::new(Arc::new(Script::default()), ModelChoice::default());
    let mut run = Run::claim(batch, shard.parse().unwrap(), Vec::new()).unwrap();
    std::iter::from_fn(|| run.advance(&mut engine, &Reporter::silent()).unwrap())
        .take(most)
        .map(|it| it.image)
        .collect()
}

fn export(kind: Kind, batch: &Batch) -> Export {
    let (look, format) = Default::default();
    Export { kind, out: kind.usual_place(batch), only_kept: false, existing: Existing::Ask, look, format }
}

#[test]
fn a_journal_that_is_cut_anywhere_loses_and_repeats_no_whole_result() {
    let (_home, batch) = fresh();
    assert_eq!(work(&batch, "0/1", 2), NAMES[..2]);
    let file = batch.folder.join("results-0-of-1.jsonl");
    let bytes = fs::read(&file).unwrap();
    for length in (0..bytes.len()).step_by(97) {
        fs::write(&file, &bytes[..length]).unwrap();
        let whole = bytes[..=length].iter().filter(|byte| **byte == b'\n').count();
        assert_eq!(work(&batch, "0/1", 9), NAMES[whole..]);
        assert_eq!(Tally::of(&batch.items().unwrap()).captioned, 4);
    }
}

#[test]
fn shards_share_the_pictures_whether_they_count_from_0_or_1() {
    for shards in [["0/3", "1/3", "2/3"], ["1/3", "2/3", "3/3"]] {
        let (_home, batch) = fresh();
        let mut all = shards.map(|shard| work(&batch, shard, 9)).concat();
        all.sort();
        assert!(all == NAMES && work(&batch, "0/1", 9).is_empty());
    }
    assert!(["4/3", "0/0", "1", "-1/2"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn a_running_batch_is_not_run_twice_or_removed_and_removing_spares_other_files() {
    let (_home, batch) = fresh();
    let run = Run::claim(&batch, Shard::WHOLE, Vec::new()).unwrap();
    assert!(Run::claim(&batch, Shard::WHOLE, Vec::new()).is_err() && batch.remove().is_err());
    drop(run);
    let others = ["mine.txt", "results-2024.jsonl", "results-0-of-1.csv"];
    others.iter().for_each(|name| fs::write(batch.folder.join(name), "").unwrap());
    batch.remove().unwrap();
    assert_eq!(fs::read_dir(&batch.folder).unwrap().count(), others.len());
}

#[test]
fn a_bad_picture_is_tried_again_and_a_deleted_one_keeps_its_captions() {
    let (_home, batch) = fresh();
    let [first, last] = [NAMES[0], NAMES[3]].map(|name| batch.plan.pictures.join(name));
    fs::write(&first, "").unwrap();
    work(&batch, "0/1", 9);
    assert_eq!(Tally::of(&batch.items().unwrap()).to_string(), "3 of 4 pictures captioned, 1 failed");
    fs::rename(&last, &first).unwrap();
    assert_eq!(work(&batch, "1/1", 9), NAMES[..1]);
    let report = export(Kind::Memes, &batch).run(&batch, &Reporter::silent()).unwrap();
    assert!(report.written == 3 && report.failures[0].contains("b.png"), "{report:?}");
}

#[test]
fn nothing_is_overwritten_without_asking() {
    let (_home, batch) = fresh();
    work(&batch, "0/1", 9);
    let (in_folder, silent) = (|name| batch.plan.pictures.join(name), Reporter::silent());
    fs::write(in_folder("b.txt"), "mine").unwrap();
    let run = |existing| Export { existing, ..export(Kind::Sidecars, &batch) }.run(&batch, &silent).unwrap();
    assert!(run(Existing::Ask).in_the_way == [in_folder("b.txt")] && !in_folder("a.jpg.txt").exists());
    assert!(run(Existing::Skip).written == 3 && fs::read(in_folder("b.txt")).unwrap() == b"mine");
    assert!(run(Existing::Replace).written == 4 && in_folder("a.png.txt").exists());
    assert_eq!(fs::read_to_string(in_folder("b.txt")).unwrap().trim(), LINES[0]);
    let among = Export { out: batch.plan.pictures.clone(), existing: Existing::Replace, ..export(Kind::Memes, &batch) };
    assert!(among.run(&batch, &silent).is_err());
}

#[test]
fn tables_follow_the_review_hold_no_formula_and_open_as_data_sets() {
    let (home, batch) = fresh();
    work(&batch, "0/1", 9);
    batch.review(NAMES[0].into(), Review { verdict: Verdict::Kept, answer: Some("=1+1, \"cats\"".into()) }).unwrap();
    batch.review(NAMES[1].into(), Review { verdict: Verdict::Dropped, answer: None }).unwrap();
    for (kind, name, only_kept, pictures) in
        [(Kind::Csv, "in/a.csv", false, 3), (Kind::Table, "far/off/a.jsonl", true, 1)]
    {
        let out = home.path().join(name);
        Export { out: out.clone(), only_kept, ..export(kind, &batch) }.run(&batch, &Reporter::silent()).unwrap();
        assert_eq!(DataSet::open(&out, Purpose::Writing, &Reporter::silent()).unwrap().pictures.len(), pictures);
    }
    let read = |name| fs::read_to_string(home.path().join(name)).unwrap();
    assert!(read("in/a.csv").contains("\n./=sum.png,\"'=1+1, \"\"cats\"\"\",humour,,edited,"));
    assert!(read("far/off/a.jsonl").starts_with(r#"{"image":"../../in/=sum.png","text":"=1+1"#));
}

#[test]
fn a_plan_from_a_newer_version_is_refused() {
    let (_home, batch) = fresh();
    fs::write(batch.folder.join(PLAN), r#"{"format": 2}"#).unwrap();
    assert!(Batch::open(&batch.folder).unwrap_err().to_string().contains("newer Punchline"));
}

#[test]
fn a_folder_that_is_gone_is_named_and_is_no_picture() {
    let (_home, batch) = fresh();
    work(&batch, "0/1", 1);
    fs::remove_dir_all(&batch.plan.pictures).unwrap();
    assert_eq!(batch.items().unwrap().len(), 1);
    assert!(Run::claim(&batch, Shard::WHOLE, Vec::new()).is_err_and(|it| it.to_string().contains("no such folder")));
}

#[test]
fn a_batch_reaches_its_server_only_while_the_user_names_it_and_sends_no_more_than_they_allow() {
    let (_home, batch) = fresh();
    let naming = |server| ModelChoice { server, ..ModelChoice::default() };
    let [own, other] = ["http://localhost:1", "http://localhost:2"].map(|it| Server::at(it.parse().unwrap()));
    let request = Request { writer: Writer::Server, ..Request::default() };
    let plan = Plan::new(&batch.plan.pictures, &naming(Some(own.clone())), request).unwrap();
    assert!(plan.choice(&naming(None)).is_err() && plan.choice(&naming(Some(other))).is_err());
    let wary = Some(Server { sends_picture: false, timeout_s: 999, ..own });
    assert_eq!(plan.choice(&naming(wary.clone())).unwrap().server, wary);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_differ_only_in_bytes_that_are_not_utf_8_are_different_pictures() {
    use std::os::unix::ffi::OsStrExt;

    let (_home, batch) = fresh();
    let named = |name: &[u8]| batch.plan.pictures.join(std::ffi::OsStr::from_bytes(name));
    for name in [b"caf\xe8.png", b"caf\xe9.png"] {
        fs::copy(named(b"b.png"), named(name)).unwrap();
    }
    assert_eq!(work(&batch, "0/1", 5)[4], "caf%E8.png");
    assert_eq!(work(&batch, "0/1", 9), ["caf%E9.png"]);
    assert_eq!(export(Kind::Sidecars, &batch).run(&batch, &Reporter::silent()).unwrap().written, 6);
    assert!(named(b"caf\xe8.txt").exists() && named(b"caf\xe9.txt").exists());
}
