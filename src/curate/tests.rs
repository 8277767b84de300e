use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage};
use tempfile::TempDir;

use super::*;
use crate::dataset::{Purpose, Split};
use crate::hub::Hub;
use crate::perceive::tests::{networks, page};
use crate::score::ScoreChoice;

fn open(path: &Path) -> Arc<DataSet> {
    Arc::new(DataSet::open(path, Purpose::Writing, &Reporter::silent()).unwrap())
}

/// A set in `old`, whose first row is clean.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let old = folder.path().join("old");
    fs::create_dir_all(old.join("more")).unwrap();
    let pictures = [
        ("blank.png", page(&[])),
        ("copy.png", page(&[])),
        ("more/BLANK.png", page(&["a7a7a7a7", "7a7a7a7a"])),
        ("digits.png", page(&["7'7'7"])),
        ("red.png", RgbImage::from_pixel(300, 100, Rgb([255, 0, 0]))),
    ];
    pictures.iter().for_each(|(name, pixels)| pixels.save(old.join(name)).unwrap());
    let table = format!(
        "image;text;hashtag;split;score
blank.png;=SUM(A1) of my problems 🙂;;train;0,1
blank.png;@boss I love it emoji_15 https://t.example/x or me@mail.example;blessed;train;2
blank.png;<url>;;train;
blank.png;Oh shit, the rent;;train;
blank.png;Когда кот понял всё;;train;
blank.png;{};;train;
copy.png;=sum(a1) of MY problems!;;test;
copy.png;The other copy is mine;;test;
more/BLANK.png;It is all words;;;
digits.png;It is all digits;;;
red.png;It is all red;;;
gone.png;It is gone;;;
",
        "the ".repeat(41)
    );
    fs::write(old.join("captions.csv"), table).unwrap();
    folder
}

fn review(folder: &Path, networks: &Path, rules: Rules) -> Result<Review> {
    let choice = ScoreChoice { models: Some(networks.to_owned()), ..ScoreChoice::default() };
    Review::of(
        open(&folder.join("old")),
        rules,
        &mut Scorer::new(Hub::empty_and_offline(), choice),
        &Reporter::silent(),
    )
}

fn caught(review: &Review) -> Vec<(Filter, usize)> {
    review.summary.filters.iter().map(|catch| (catch.filter, catch.captions)).collect()
}

#[test]
fn each_filter_is_counted_and_what_is_left_reads_back_as_a_set() {
    use Filter::*;
    let (folder, scores) = (folder(), crate::score::tests::tiny().models.unwrap());
    let review = review(folder.path(), &scores, Rules::default()).unwrap();
    let expected = [
        (Links, 2),
        (Mentions, 1),
        (EmojiTokens, 1),
        (Profanity, 1),
        (NonEnglish, 2),
        (Long, 1),
        (Duplicates, 1),
        (Offensive, 1),
        (Tiny, 1),
    ];
    assert_eq!(caught(&review), expected);
    assert_eq!(review.summary.headline(), "Of 5 pictures with 11 captions, it keeps 3 pictures with 5 captions");
    assert!(
        ["1 missing picture", "OCR is not installed"].iter().all(|note| review.summary.notes.concat().contains(note))
    );

    let out = folder.path().join("deep/new");
    review.write(&out, &Reporter::silent()).unwrap();
    let new = open(&out);
    let first = &new.pictures[0];
    let texts: Vec<_> = first.captions.iter().map(|caption| (&*caption.answer, new.score(caption))).collect();
    assert_eq!(
        texts,
        [
            ("=SUM(A1) of my problems 🙂", Some(0.1)),
            ("#blessed I love it or", Some(2.0)),
            ("The other copy is mine", None)
        ]
    );
    assert_eq!((first.split, new.pictures.len(), new.skipped.rows), (Some(Split::Test), 3, 0));
    assert_eq!(fs::read(&new.pictures[1].path).unwrap(), fs::read(folder.path().join("old/more/BLANK.png")).unwrap());
    let removed = fs::read_to_string(out.join("removed.jsonl")).unwrap();
    assert!(removed.lines().count() == 6 && removed.contains(r#"["profanity","offensive"]"#));
}

#[test]
fn pictures_are_judged_by_their_words_their_objects_and_the_classifier() {
    use Filter::*;
    let (folder, networks) = (folder(), networks());
    let classifier = Some(networks.path().join("classifier"));
    let rules = Rules {
        filters: [TextOnly, DigitsOnly, Crowded, Unsafe].into(),
        most_objects: 6,
        classifier,
        ..Rules::default()
    };
    let run = |rules: &Rules| review(folder.path(), networks.path(), rules.clone());
    // The tiny detector is sure of six objects in anything, and the tiny reader takes the red picture for a 7.
    assert_eq!(caught(&run(&rules).unwrap()), [(TextOnly, 0), (DigitsOnly, 2), (Crowded, 0), (Unsafe, 1)]);
    assert_eq!(
        caught(&run(&Rules { filters: [Crowded].into(), most_objects: 5, ..rules.clone() }).unwrap()),
        [(Crowded, 11)]
    );

    let weights = networks.path().join("detr-resnet-50/model.safetensors");
    let mut tensors = candle_core::safetensors::load(&weights, &candle_core::Device::Cpu).unwrap();
    tensors.entry("class_labels_classifier.bias".to_owned()).and_modify(|bias| *bias = bias.neg().unwrap());
    tensors.entry("class_labels_classifier.weight".to_owned()).and_modify(|all| *all = all.zeros_like().unwrap());
    candle_core::safetensors::save(&tensors, &weights).unwrap();
    let blind = run(&Rules { filters: [TextOnly].into(), ..rules.clone() }).unwrap();
    let names: Vec<_> = blind.summary.filters[0].examples.iter().map(|example| files::name(&example.image)).collect();
    assert_eq!(names, ["BLANK.png", "digits.png", "red.png"]);
    assert!(
        run(&Rules { classifier: None, ..rules }).is_err_and(|error| error.to_string().contains("needs the folder"))
    );
}

#[test]
fn nothing_is_written_over_or_into_the_old_set_or_left_half_done() {
    let (folder, scores) = (folder(), crate::score::tests::tiny().models.unwrap());
    let review = review(folder.path(), &scores, Rules::default()).unwrap();
    let refusal =
        |out: &str, reporter: &Reporter| review.write(&folder.path().join(out), reporter).unwrap_err().to_string();
    assert!(refusal("old", &Reporter::silent()).contains("exists already"));
    assert!(refusal("old/more/../new/set", &Reporter::silent()).contains("within the old set"));
    assert_eq!(refusal("new", &Reporter::listening(|_| false)), "cancelled");
    page(&["a"]).save(folder.path().join("old/digits.png")).unwrap();
    assert!(refusal("new", &Reporter::silent()).contains("digits.png: it has changed"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_hashtag_is_no_part_of_the_text_and_a_removed_caption_has_no_duplicates() {
    let (folder, scores) = (folder(), crate::score::tests::tiny().models.unwrap());
    let rows = [
        ("<user>", "So it goes"),
        ("blessed", "<url>"),
        ("bullshit", "Great service"),
        ("blessed", "Great , great ! service"),
    ];
    let rows =
        rows.into_iter().chain([("blessed", "Great service")]).map(|(tag, text)| format!("blank.png;{text};{tag}\n"));
    fs::write(folder.path().join("old/captions.csv"), format!("image;text;hashtag\n{}", rows.collect::<String>()))
        .unwrap();
    let mut rules = Rules { most_words: 3, ..Rules::default() };
    rules.filters.remove(&Filter::NonEnglish);
    review(folder.path(), &scores, rules).unwrap().write(&folder.path().join("new"), &Reporter::silent()).unwrap();
    let new = open(&folder.path().join("new"));
    let texts: Vec<&str> = new.pictures[0].captions.iter().map(|caption| &*caption.answer).collect();
    assert_eq!(texts, ["So it goes", "#blessed Great , great ! service", "#blessed Great service"]);
}
