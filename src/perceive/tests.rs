//! On the networks that `scripts/perception_reference.py` makes. The tiny OCR reads coloured blocks.

use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage, imageops};
use tempfile::TempDir;

use super::*;

pub fn fixtures() -> PathBuf {
    crate::files::in_project("tests/fixtures/tiny")
}

/// One folder with the tiny networks of the scores, of perception and of the papers' systems.
pub fn networks() -> TempDir {
    fn copy(from: &Path, to: &Path) {
        if from.is_dir() {
            fs::create_dir_all(to).unwrap();
            fs::read_dir(from).unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
        } else {
            fs::copy(from, to).unwrap();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    ["scores", "perception", "systems"].iter().for_each(|part| copy(&fixtures().join(part), folder.path()));
    folder
}

/// A white page of 400 by 200, whose lines of blocks are 40 wide and high, from (40, 30) and 90 apart.
pub fn page(lines: &[&str]) -> RgbImage {
    RgbImage::from_fn(400, 200, |x, y| {
        let row = y.checked_sub(30).filter(|y| y % 90 < 40).and_then(|y| lines.get(y as usize / 90));
        Rgb(match row.zip(x.checked_sub(40)).and_then(|(row, x)| row.chars().nth(x as usize / 40)) {
            Some('7') => [255, 0, 0],
            Some('a') => [0, 255, 0],
            Some('\'') => [0, 0, 255],
            Some(_) => [0; 3],
            None => [255; 3],
        })
    })
}

fn perceiver(folder: &Path) -> Perceiver {
    Perceiver::new(Hub::empty_and_offline(), Some(folder.to_owned()))
}

fn read(perceiver: &mut Perceiver, pixels: RgbImage) -> Result<Vec<Found>> {
    perceiver.words(&Picture::of_pixels(pixels), &Reporter::silent())
}

fn labels(found: &[Found]) -> Vec<&str> {
    found.iter().map(|one| one.label.as_str()).collect()
}

fn assert_matches_pytorch(perceiver: &mut Perceiver, expected: &str) {
    let picture = Picture::open(&fixtures().join("../../../assets/samples/coffee.jpg")).unwrap();
    let (found, expected) = (
        perceiver.objects(&picture, &Reporter::silent()).unwrap(),
        serde_json::from_str::<Vec<Found>>(expected).unwrap(),
    );
    assert!(found.is_sorted_by(|a, b| a.confidence >= b.confidence));
    // Near ties may come in either order.
    for expected in &expected {
        let matches = |found: &Found| {
            let ours = found.bounds.iter().chain([&found.confidence]).chain(found.features.iter().step_by(16));
            let theirs = expected.bounds.iter().chain([&expected.confidence]).chain(&expected.features);
            found.label == expected.label && ours.zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-3)
        };
        assert!(found[..6].iter().any(matches), "{expected:?} is not in {:?}", &found[..6]);
    }
}

#[test]
fn a_tiny_detr_matches_transformers() {
    assert_matches_pytorch(
        &mut perceiver(&fixtures().join("perception")),
        include_str!("../../tests/fixtures/tiny-objects.json"),
    );
}

#[test]
#[ignore = "downloads DETR"]
fn the_real_detr_matches_transformers() {
    assert_matches_pytorch(
        &mut Perceiver::new(Hub::from_environment(), None),
        include_str!("../../tests/fixtures/real-objects.json"),
    );
}

#[test]
fn words_come_in_reading_order_with_their_boxes_even_on_their_side() {
    let (mut perceiver, lines) = (perceiver(&fixtures().join("perception")), ["a7 a'a7", "7a7a7a"]);
    let found = read(&mut perceiver, page(&lines)).unwrap();
    assert_eq!(labels(&found), ["a7", "a'a7", "7a7a7a"]);
    let [left, top, right, bottom] = found[1].bounds;
    // The word is from 160 to 320. Its box has a margin of one of the reader's steps, which are 16 wide here.
    assert!((128.0..=160.0).contains(&(400.0 * left)) && (320.0..=352.0).contains(&(400.0 * right)), "{found:?}");
    assert!((200.0 * top.midpoint(bottom) - 50.0).abs() < 3.0, "{found:?}");
    assert_eq!(labels(&read(&mut perceiver, imageops::rotate90(&page(&lines[..1]))).unwrap()), ["a7", "a'a7"]);
    for [width, height] in [[400, 200], [1, 1], [9000, 2]] {
        assert_eq!(read(&mut perceiver, RgbImage::from_pixel(width, height, Rgb([255; 3]))).unwrap(), []);
    }
}

#[test]
fn what_was_found_is_kept_and_a_damaged_network_is_named() {
    let (folder, cache) = (networks(), tempfile::tempdir().unwrap());
    let fresh = || Perceiver { cache: Some(cache.path().to_owned()), ..perceiver(folder.path()) };
    let found = read(&mut fresh(), page(&["a7a7"])).unwrap();

    let config = folder.path().join("PP-OCRv6_small_rec_onnx/inference.yml");
    for (text, cause) in
        [("PostProcess:\n  character_dict: [a]", "does not list its characters"), ("- [", "inference.yml is damaged")]
    {
        fs::write(&config, text).unwrap();
        assert_eq!(read(&mut fresh(), page(&["a7a7"])).unwrap(), found);
        assert!(read(&mut fresh(), page(&["7a7a"])).unwrap_err().to_string().contains(cause), "{text}");
    }
    assert!(fresh().can_read() && !perceiver(&fixtures()).can_read());
}
