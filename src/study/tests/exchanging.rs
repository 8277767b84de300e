use rand::{Rng, SeedableRng};
use serde_json::Value;

use super::*;
use crate::study::exchange::{merge, open_pack};

/// The file with its contents changed, and a checksum to match.
fn forged(path: &Path, change: impl FnOnce(&mut Value)) -> String {
    let text = fs::read_to_string(path).unwrap();
    let [mut heading, mut contents]: [Value; 2] = [0, 1].map(|at| text.lines().nth(at).unwrap().parse().unwrap());
    change(&mut contents);
    heading["crc32"] = crc32fast::hash(contents.to_string().as_bytes()).into();
    format!("{heading}\n{contents}\n")
}

#[test]
fn nothing_in_a_pack_or_a_page_names_a_system_a_file_or_the_study() {
    let lab = Lab::new(3, 2, Preset::Ab);
    let mut study = lab.create().unwrap();
    exchange::write_pack(&mut study, "</script><b>", &lab.path("page.html"), &Reporter::silent()).unwrap();
    let [pack, page] = [lab.pack(&mut study, "one"), lab.path("page.html")].map(|it| fs::read_to_string(it).unwrap());
    for text in [&pack, &page] {
        assert!(
            ["secret-", "photo-", "trial", "table.jsonl", "\"system", "\"seed"].iter().all(|word| !text.contains(word))
        );
    }
    assert_eq!((page.matches("</script").count(), page.contains("<b>")), (2, false));
}

#[test]
fn results_merge_in_any_order_and_any_number_of_times() {
    let lab = Lab::new(3, 2, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let files = [("one", "laptop", 1), ("one", "desktop", 2), ("two", "tablet", 5)].map(|(rater, machine, point)| {
        lab.results(&mut study, rater, machine, |page| if page.picture == 0 { point } else { 3 })
    });
    let reports = [&[0, 1, 2][..], &[2, 1, 1, 0, 2, 0]].map(|order| {
        let copy = tempfile::tempdir().unwrap();
        fs::copy(study.folder().join("study.sqlite"), copy.path().join("study.sqlite")).unwrap();
        let mut own = Study::open(copy.path()).unwrap();
        assert_eq!(order.iter().map(|at| merge(&mut own, &files[*at]).unwrap().new).sum::<usize>(), 18);
        report(copy.path()).to_json()
    });
    assert_eq!(reports[0], reports[1]);
    assert_eq!((&reports[0]["ratings"], reports[0]["conflicts"].as_array().unwrap().len()), (&12.into(), 2));
}

#[test]
fn bad_results_are_refused_with_the_cause_and_change_nothing() {
    let (lab, elsewhere) = (Lab::new(2, 1, Preset::Funniness), Lab::new(2, 1, Preset::Funniness));
    let mut study = lab.create().unwrap();
    let path = lab.results(&mut study, "one", "laptop", |_| 3);
    let foreign = elsewhere.results(&mut elsewhere.create().unwrap(), "one", "laptop", |_| 3);
    let (good, read) = (fs::read_to_string(&path).unwrap(), |path: PathBuf| fs::read_to_string(path).unwrap());
    let cases = [
        (good[..good.len() - 20].to_owned(), "cut short or changed"),
        (good.replace("[0,3]", "[0,5]"), "cut short or changed"),
        (good.replace("\"version\":1", "\"version\":2"), "a newer Punchline"),
        (String::new(), "not a rater's results"),
        (read(foreign), "another study"),
        (read(lab.pack(&mut study, "one")), "this is a pack for a rater"),
        ("<!doctype html>\n<html>".to_owned(), "the rating page itself"),
        (forged(&path, |it| it["rater"] = 1.into()), "another copy of the study"),
        (forged(&path, |it| it["answers"][1]["reply"]["rating"][1] = 6.into()), "answer 2 is off the scale"),
        (forged(&path, |it| it["answers"][1]["page"] = 2.into()), "answer 2 is off the scale or for no page"),
    ];
    let before = fs::read(study.folder().join("study.sqlite")).unwrap();
    for (text, words) in cases {
        fs::write(&path, text).unwrap();
        assert!(refusal(merge(&mut study, &path)).contains(words), "{words}");
    }
    assert_eq!(fs::read(study.folder().join("study.sqlite")).unwrap(), before);
    fs::write(&path, format!("\u{feff}{}\r\n", good.replace('\n', "\r\n"))).unwrap();
    assert_eq!(merge(&mut study, &path).unwrap().new, 2);
}

#[test]
fn a_bad_pack_writes_nothing_and_a_good_one_opens_again_with_its_answers() {
    let (lab, home) = (Lab::new(2, 1, Preset::Funniness), tempfile::tempdir().unwrap());
    let (mut study, shelf) = (lab.create().unwrap(), Shelf::in_data_folder(home.path()));
    let (path, bad) = (lab.pack(&mut study, "one"), lab.path("bad.punchpack"));
    let open = |path: &Path| open_pack(path, &shelf, &Reporter::silent());
    for text in [
        forged(&path, |it| it["pictures"]["../../escaped"] = "AAAA".into()),
        forged(&path, |it| it["booklet"]["study"] = "../..".into()),
        forged(&path, |it| it["pictures"]["1"] = "not Base64!".into()),
        forged(&path, |it| it["booklet"]["pages"][0]["picture"] = 7.into()),
        forged(&path, |it| it["booklet"]["pages"][0]["captions"] = json!([])),
        forged(&path, |it| it["booklet"]["protocol"]["criteria"] = json!([])),
    ] {
        fs::write(&bad, text).unwrap();
        assert!(refusal(open(&bad)).contains("damaged"));
    }
    fs::File::create(&bad).unwrap().set_len(2_000_000_000).unwrap();
    assert!(refusal(open(&bad)).contains("over the limit of 500"));
    assert_eq!(fs::read_dir(home.path().join("packs")).unwrap().count(), 0);

    let folder = open(&path).unwrap();
    let sit = || Sitting::open(&folder, Booklet::of_pack(&folder).unwrap()).unwrap();
    sit().act(sitting::Action::Rate(None, 2)).unwrap();
    assert_eq!((open(&path).unwrap(), sit().screen().rated), (folder.clone(), 1));
}

#[test]
fn a_pack_that_is_made_again_goes_on_from_the_merged_answers() {
    let lab = Lab::new(2, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    sit(&mut study, "one").act(sitting::Action::Rate(None, 2)).unwrap();
    let folder = open_pack(&lab.pack(&mut study, "one"), &lab.shelf(), &Reporter::silent()).unwrap();
    assert_eq!(Sitting::open(&folder, Booklet::of_pack(&folder).unwrap()).unwrap().page(), Some(1));
}

#[test]
fn no_cut_or_changed_byte_gets_a_wrong_answer_in() {
    let lab = Lab::new(2, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    let path = lab.results(&mut study, "one", "laptop", |_| 3);
    let (good, mut random) = (fs::read(&path).unwrap(), rand_chacha::ChaCha8Rng::seed_from_u64(0));
    merge(&mut study, &path).unwrap();
    for round in 0..300 {
        let (mut bytes, at) = (good.clone(), random.random_range(0..good.len()));
        if round % 3 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] = random.random()
        }
        fs::write(&path, bytes).unwrap();
        assert!(!merge(&mut study, &path).is_ok_and(|merged| merged.new > 0));
    }
}

#[test]
fn a_study_from_a_newer_version_is_left_alone() {
    let lab = Lab::new(1, 1, Preset::Funniness);
    let mut study = lab.create().unwrap();
    study.store.change(|file| file.pragma_update(None, "user_version", 2)).unwrap();
    assert!(refusal(Study::open(study.folder())).contains("a newer Punchline wrote this study"));
    assert!(lab.shelf().list()[0].summary.is_err());
}
