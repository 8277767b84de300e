//! Cut and mutated files for every parser of ours. Each must give a result or an error, and never panic.

use std::fs;
use std::path::Path;

use rand::{Rng, SeedableRng};

use crate::batch::{Batch, Plan};
use crate::caption::baseline::Weights;
use crate::caption::{Baseline, Ranker, Request, quick};
use crate::dataset::{DataSet, LabelledSet, Purpose, Scheme};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::error::{Error, Result};
use crate::jobs::{Reporter, catch_panic};
use crate::library::{Library, Search};
use crate::nn::Adapter;
use crate::picture::Picture;
use crate::score::Measure;
use crate::score::head::Head;
use crate::study::{Ratings, Report};
use crate::train::Recipe;

const ROUNDS: usize = 150;
/// Half of the changes fall within so many bytes of the start, where the headers are.
const HEAD: usize = 600;
const SPLICES: [&[u8]; 10] =
    [b"\"", b"\n", b",", b"0", b"-1", b"99999999999", b"[", b"\xff\xff\xff\x7f", b"\0\0\0\0", "é".as_bytes()];

pub fn mutants(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(7);
    (0..ROUNDS).map(move |round| {
        let (mut bytes, splice) = (bytes.to_vec(), SPLICES[random.random_range(0..SPLICES.len())]);
        let at = random.random_range(0..if round % 2 == 0 { bytes.len().min(HEAD) } else { bytes.len() });
        match round % 5 {
            0 => bytes.truncate(at),
            1 => drop(bytes.splice(at..at, splice.iter().copied())),
            2 => bytes[at..].iter_mut().zip(splice).for_each(|(old, new)| *old = *new),
            _ => bytes[at] ^= 1 << random.random_range(0..8),
        }
        bytes
    })
}

/// Gives `read` the file at `path` as it is, which must open, and then each of its mutants, of which some must not.
pub fn survives<T>(path: &Path, read: impl Fn(&Path) -> Result<T>) {
    let (sound, mut refused) = (fs::read(path).unwrap(), 0);
    read(path).unwrap();
    for (round, mutant) in mutants(&sound).enumerate() {
        fs::write(path, mutant).unwrap();
        match catch_panic(|| read(path)) {
            Err(message) | Ok(Err(Error::Panic(message))) => panic!("{path:?}, round {round}: {message}"),
            Ok(outcome) => refused += usize::from(outcome.is_err()),
        }
    }
    assert!(refused > 0, "{path:?}");
    fs::write(path, sound).unwrap();
}

/// The same for a file of the project, in a copy of its folder.
pub fn copy_survives<T>(file: &str, read: impl Fn(&Path) -> Result<T>) {
    let (source, copy) = (crate::files::in_project(file), tempfile::tempdir().unwrap());
    for entry in fs::read_dir(source.parent().unwrap()).unwrap().flatten().filter(|it| it.path().is_file()) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    survives(&copy.path().join(source.file_name().unwrap()), read);
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap()
}

#[test]
fn pictures() {
    for name in [
        "exif-6.jpg",
        "progressive.JPEG",
        "cmyk.jpg",
        "profiled.jpg",
        "profiled.png",
        "profiled.webp",
        "animated.gif",
        "scan.tif",
        "no-extension",
        "web.avif",
        "turned-10-bit.avif",
        "profiled.avif",
    ] {
        copy_survives(&format!("tests/fixtures/pictures/{name}"), Picture::open);
    }
    copy_survives("tests/fixtures/half-clear.avif", Picture::open);
}

#[test]
fn data_sets_and_ratings() {
    let (home, silent) = (tempfile::tempdir().unwrap(), Reporter::silent());
    for name in ["1.jpg", "images/1.jpg"] {
        crate::picture::save(&image::RgbImage::new(8, 8), &home.path().join(name)).unwrap();
    }
    for (name, text) in [
        ("a.csv", "Title\nimage;text;score;split\n1.jpg;\"Café; \"\"no\"\"\";1,5;train\n"),
        ("a.jsonl", r#"{"image": "1.jpg", "text": "Café", "hashtag": "wow", "score": 2}"#),
        (
            "a.json",
            r#"{"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [{"image_id": 1, "caption": "Café"}]}"#,
        ),
        ("train.txt", "['1', 'it\\'s a café', blessed]\n"),
    ] {
        fs::write(home.path().join(name), text).unwrap();
        survives(&home.path().join(name), |path| {
            DataSet::open(path, Purpose::Writing, &silent).map(|set| crate::dataset::Stats::of(&set))
        });
    }
    fs::write(home.path().join("labels.csv"), "text,offensive\nHello,0\nRats,1\n").unwrap();
    survives(&home.path().join("labels.csv"), |path| LabelledSet::open(path, Scheme::Offence, &silent));
    for name in ["gaps", "pairs"] {
        copy_survives(&format!("tests/fixtures/ratings/{name}.csv"), |path| {
            Ratings::of_table(path, None, &silent).map(Report::new)
        });
    }
}

#[test]
fn recipes_and_weights() {
    copy_survives("recipes/mtmsg.toml", Recipe::open);
    copy_survives("recipes/my-style.toml", Recipe::open);
    copy_survives("models/ranker/ranker.json", |file| Ranker::open(folder(file)));
    copy_survives("tests/fixtures/tiny/scores/judge.safetensors", |file| Head::open(folder(file), Measure::Humour));
    copy_survives("tests/fixtures/tiny/systems/mtmsg/mtmsg.safetensors", |file| {
        Weights::open(Baseline::Mtmsg, &AdapterChoice::Folder(folder(file).into()))
    });
    for name in ["adapter_config.json", "adapter_model.safetensors"] {
        copy_survives(&format!("tests/fixtures/tiny/adapter/{name}"), |file| Adapter::open(folder(file)));
    }
    for name in ["config.json", "model.safetensors.index.json", "model-00003-of-00003.safetensors"] {
        copy_survives(&format!("tests/fixtures/tiny/sharded/{name}"), |file| quick::Parts::open(folder(file), None));
    }
}

#[test]
fn the_user_s_own_files() {
    let home = tempfile::tempdir().unwrap();
    let plan = Plan::new(&crate::files::in_project("assets/samples"), &ModelChoice::default(), Request::default());
    Batch::join(home.path(), &plan.unwrap()).unwrap();
    survives(&home.path().join("batch.json"), |file| Batch::open(folder(file))?.items());
    Library::open(home.path()).unwrap().add_to_filmstrip(&["a.jpg".into()]).unwrap();
    survives(&home.path().join(crate::library::FILE_NAME), |file| {
        let library = Library::open(folder(file))?;
        Ok((library.filmstrip()?, library.settings()?, library.search(&Search::default())?))
    });
}
