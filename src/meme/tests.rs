use image::{Rgb, imageops};

use super::*;
use crate::caption::tests::cat;

const GREY: Rgb<u8> = Rgb([128; 3]);
const JOKE: &str = "I told the vet that I was fine. He has since stopped returning my calls";

fn design(caption: &str, layout: Layout) -> Design {
    Design::new(caption, Look { layout, ..Look::default() })
}

fn sheet(design: &Design, size: (u32, u32)) -> Sheet {
    Sheet::new(&mut Typesetter::default(), design, size).unwrap()
}

fn painted(design: &Design, pixels: &RgbImage) -> RgbImage {
    sheet(design, pixels.dimensions()).paint(pixels)
}

#[test]
fn a_joke_splits_at_its_natural_break() {
    for (top, bottom) in [
        ("Day 3:", "the bins still suspect nothing."),
        ("I asked Dr. Whiskers for help.", "He left."),
        ("When you hear the tin opener", "but it is only beans"),
        ("When someone at the next table whispers", "\"don't tell anyone\""),
        ("#blessed", "One whole sip of coffee today"),
        ("\"Sit,\"", "he said"),
        ("It costs 3,000.50", "to feed this cat"),
        ("", "Local cat naps"),
        ("", "Nope. 😹"),
    ] {
        assert_eq!(split::at_break(format!("{top} {bottom}").trim()), [top, bottom]);
    }
    assert_eq!(split::at_break("One. Two\nthree"), ["One. Two", "three"]);
    assert_eq!(split::at_break("今天不上班。明天也不上。"), ["今天不上班。", "明天也不上。"]);
    assert_eq!(design(JOKE, Layout::Classic).laid_out(Layout::Below).texts, [JOKE, ""]);
}

#[test]
fn a_bar_leaves_the_picture_s_own_pixels() {
    let pixels = cat().pixels;
    let (width, height) = pixels.dimensions();
    let [above, below] = [Layout::Above, Layout::Below].map(|layout| painted(&design(JOKE, layout), &pixels));
    assert!(imageops::crop_imm(&below, 0, 0, width, height).to_image() == pixels);
    assert!(imageops::crop_imm(&above, 0, above.height() - height, width, height).to_image() == pixels);
    assert!(below.rows().skip(height as usize).flatten().filter(|pixel| pixel.0 == [0; 3]).count() > 200);
}

#[test]
fn any_text_stays_inside_any_picture_however_it_is_dragged() {
    let mut typesetter = Typesetter::default();
    for caption in [JOKE.repeat(20), "A".repeat(300), "猫".repeat(200), "x\n".repeat(100), "ok".to_owned()] {
        for (size, layout) in [(600, 400), (12_000, 300), (120, 3000)]
            .into_iter()
            .flat_map(|size| [(size, Layout::Classic), (size, Layout::Below)])
        {
            let dragged = Design { shifts: [[9.0, -9.0], [-9.0, 9.0]], ..design(&caption, layout) };
            let sheet = Sheet::new(&mut typesetter, &dragged, size).unwrap();
            let [width, height] = sheet.size.map(|side| f64::from(side) + 0.5);
            for place in sheet.blocks.iter().flat_map(|block| [block.home, block.place]) {
                assert!(
                    place.x0 >= 0.0 && place.y0 >= 0.0 && place.x1 <= width && place.y1 <= height,
                    "{place:?} in {size:?}"
                );
            }
        }
    }
    let refusal = Sheet::new(&mut typesetter, &design(&"ha ".repeat(500_000), Layout::Classic), (9, 9)).err().unwrap();
    assert!(refusal.to_string().contains("limit of 2000 characters"));
}

#[test]
fn a_crop_gives_the_whole_meme_its_shape() {
    for (crop, tallness) in [(Crop::Square, 1.0), (Crop::Portrait, 1.25), (Crop::Story, 16.0 / 9.0)] {
        for (layout, size) in [(Layout::Classic, (900, 600)), (Layout::Above, (900, 600)), (Layout::Below, (400, 2000))]
        {
            let design = Design { keeps: 1.0, ..Design::new(JOKE, Look { layout, crop, ..Look::default() }) };
            let Sheet { size: [width, height], kept, .. } = sheet(&design, size);
            assert!((f64::from(width) * tallness - f64::from(height)).abs() <= 1.0, "{crop:?}: {width} x {height}");
            assert_eq!((kept[0] + kept[2], kept[1] + kept[3]), size);
        }
    }
}

#[test]
fn the_preview_is_the_saved_meme_at_a_smaller_size() {
    let (large, small) = (RgbImage::from_pixel(4800, 2400, GREY), RgbImage::from_pixel(600, 300, GREY));
    let sheet = sheet(&design(JOKE, Layout::Classic), large.dimensions());
    let (saved, preview) = (picture::resize(&sheet.paint(&large), 600, 300), sheet.paint(&small));
    let gap = |other: &RgbImage| saved.iter().zip(other.iter()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>();
    assert!(8 * gap(&preview) < gap(&small), "{} against {}", gap(&preview), gap(&small));
}

#[test]
fn emoji_have_colour_and_each_script_has_its_letters() {
    let grey = RgbImage::from_pixel(400, 300, GREY);
    let coloured = |caption| {
        painted(&design(caption, Layout::Below), &grey).pixels().filter(|it| it[0].abs_diff(it[2]) > 100).count()
    };
    assert!(coloured("😂") > 100 && coloured("❤️") > 100 && coloured("a 1 # ©") == 0);
    let family = sheet(&design("👨‍👩‍👧", Layout::Below), (1000, 1000));
    assert!(family.blocks[0].place.width() < 1.5 * f64::from(family.blocks[0].font_size));
    assert_eq!(sheet(&design("Ёж café 猫です 고양이 שלום مرحبا", Layout::Classic), (400, 300)).warning(), None);
    assert!(sheet(&design("\u{10fffd}", Layout::Classic), (400, 300)).warning().is_some());
}

#[test]
fn right_to_left_text_starts_at_the_right_and_arabic_joins() {
    let place = |caption| sheet(&design(caption, Layout::Above), (1000, 1000)).blocks[0].place;
    assert!(place("שלום").x0 > 700.0 && place("hello").x1 < 300.0);
    assert!(place("ببب").width() < 0.8 * 3.0 * place("ب").width());
}

#[test]
fn one_pixel_and_a_panorama_both_give_a_meme() {
    let dot = RgbImage::from_pixel(1, 1, GREY);
    for crop in [Crop::None, Crop::Story] {
        for layout in [Layout::Classic, Layout::Above, Layout::Below] {
            let meme = painted(&Design::new(JOKE, Look { layout, crop, ..Look::default() }), &dot);
            assert!(layout != Layout::Below || (meme[(0, 0)] == GREY && meme.width() > 90));
        }
    }
    let wide = painted(&design(JOKE, Layout::Classic), &RgbImage::from_pixel(70_000, 200, GREY));
    assert!(wide.dimensions() == (70_000, 200) && wide.pixels().any(|pixel| pixel.0 == [255; 3]));
}
