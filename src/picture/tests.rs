use std::fs;

use image::{DynamicImage, ImageBuffer, Luma, Rgba};

use super::decode::{Refusal, decode};
use super::*;

fn fixture(name: &str) -> PathBuf {
    crate::files::in_project("tests/fixtures").join(name)
}

fn png(picture: impl Into<DynamicImage>) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

#[test]
fn awkward_files_all_show_the_clean_picture() {
    let clean = Picture::open(&fixture("pictures/clean.png")).unwrap().pixels;
    let files = find(&fixture("pictures")).unwrap();
    assert_eq!(files.len(), fs::read_dir(fixture("pictures")).unwrap().count());
    for file in files {
        let pixels = Picture::open(&file).unwrap().pixels;
        assert_eq!(pixels.dimensions(), clean.dimensions(), "{file:?}");
        let difference: u32 = pixels.iter().zip(clean.iter()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        assert!(difference < 4 * clean.len() as u32, "{file:?}");
    }
}

#[test]
fn decoding_and_resizing_give_the_same_bytes_as_pillow() {
    let cat = Picture::open(&fixture("../../assets/samples/cat.jpg")).unwrap().pixels;
    let expected: Vec<(u32, u32, String)> =
        serde_json::from_slice(&fs::read(fixture("cat-resized.json")).unwrap()).unwrap();
    for (width, height, checksum) in expected {
        assert_eq!(PictureId::of(&resize(&cat, width, height)).as_str(), checksum, "{width} x {height}");
    }
}

#[test]
fn a_cut_file_is_refused_in_every_format() {
    // An animation's first frame is whole long before its file is.
    for file in find(&fixture("pictures")).unwrap().iter().filter(|file| !file.ends_with("animated.gif")) {
        let bytes = fs::read(file).unwrap();
        for percent in [10, 30, 50, 70, 90] {
            let refusal = decode(&bytes[..bytes.len() * percent / 100], None).map(|_| "opened");
            assert!(
                refusal.as_ref().is_err_and(|e| e.to_string().contains("truncated")),
                "{file:?} at {percent}%: {refusal:?}"
            );
        }
    }
}

#[test]
fn refusals_name_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"<!DOCTYPE html><p>404", "web page"),
        (b"a,b\n1,2", "not a picture"),
        (b"\0\0\0\x18ftypheic", "HEIC"),
    ] {
        let path = folder.path().join("photo.jpg");
        fs::write(&path, bytes).unwrap();
        let message = Picture::open(&path).err().unwrap().to_string();
        assert!(message.contains("photo.jpg") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_header_that_claims_too_many_pixels_is_refused() {
    let mut jpeg = fs::read(fixture("pictures/exif-2.jpg")).unwrap();
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice(&[14_143_u16.to_be_bytes(); 2].concat());
    assert!(matches!(decode(&jpeg, None), Err(Refusal::TooManyPixels(14_143, 14_143))));

    let mut bmp = fs::read(fixture("pictures/no-extension")).unwrap();
    bmp[18..26].copy_from_slice(&[60_000_u32.to_le_bytes(); 2].concat());
    assert!(matches!(decode(&bmp, None), Err(Refusal::TooManyPixels(60_000, 60_000))));
}

#[test]
fn transparency_turns_white_and_depth_is_scaled() {
    assert_eq!(decode(&png(RgbaImage::from_pixel(1, 1, Rgba([9, 9, 9, 0]))), None).unwrap()[(0, 0)].0, [255; 3]);
    assert_eq!(decode(&png(ImageBuffer::from_pixel(1, 1, Luma([0x4040_u16]))), None).unwrap()[(0, 0)].0, [0x40; 3]);
}

#[test]
fn a_thumbnail_is_upright_and_keeps_its_shape() {
    assert_eq!(thumbnail(&fixture("pictures/exif-6.jpg"), 12).unwrap().dimensions(), (12, 8));
    assert_eq!(shrink_to_fit(&RgbImage::new(12_000, 3), 100).dimensions(), (100, 1));
}

#[test]
fn a_folder_lists_its_pictures_in_natural_order() {
    let folder = tempfile::tempdir().unwrap();
    assert!(find(folder.path()).unwrap_err().to_string().contains("no pictures"));
    for name in ["b10.JPG", "B2.png", "._b3.jpg", "notes.txt"] {
        fs::write(folder.path().join(name), "BMW parts").unwrap();
    }
    let names: Vec<String> = find(folder.path()).unwrap().iter().map(|path| files::name(path)).collect();
    assert_eq!(names, ["B2.png", "b10.JPG"]);
}

#[test]
fn avif_keeps_transparency_and_heic_opens_or_says_how_to_convert_it() {
    let veiled = Picture::open(&fixture("half-clear.avif")).unwrap().pixels;
    assert!(veiled[(2, 2)].0 == [255; 3] && veiled[(40, 20)].0 != [255; 3]);
    match Picture::open(&fixture("phone.heic")) {
        Ok(picture) => assert_eq!(picture.pixels.dimensions(), (96, 64)),
        Err(error) => assert!(error.to_string().contains("no decoder. Install"), "{error}"),
    }
}

#[test]
fn a_profile_that_is_srgb_changes_no_byte() {
    let mut pixels = Picture::open(&fixture("pictures/clean.png")).unwrap().pixels;
    let before = pixels.clone();
    colour::to_srgb(&mut pixels, &colour::parse(&moxcms::ColorProfile::new_srgb().encode().unwrap()).unwrap());
    assert!(pixels == before);
}
