//! The Meme workspace, with a scripted captioner.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers, OutputCommand};
use egui_kittest::kittest::Queryable;

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::{LINES, Script};
use crate::meme::{self, Design, Layout, Typesetter};
use crate::picture::Picture;

fn on_meme(home: &std::path::Path, picture: std::path::PathBuf) -> Window {
    let mut window = Window::launch(Launch::new(home, Arc::new(Script::default()), vec![picture], |it| it).unwrap());
    window.see("The picture").click("Write captions").see(LINES[0]).click("Make a meme").see("Move the bottom text");
    window
}

fn design(window: &mut Window) -> Design {
    window.harness.state_mut().meme.draft().unwrap().design.clone()
}

#[test]
fn a_caption_is_styled_moved_undone_and_saved_as_it_is_shown() {
    let home = tempfile::tempdir().unwrap();
    let mut window = on_meme(home.path(), sample("cat"));
    let first = design(&mut window);
    assert_eq!(first.texts, ["The cat has read", "your diary"]);
    window.press(Key::ArrowDown).click("Below").click("Square").see("Move the text");
    window.harness.get_by_label("Move the text").focus();
    window.harness.run_steps(3);
    let last = design(window.press(Key::ArrowUp));
    assert!(last.texts[0] == LINES[1] && last.look.layout == Layout::Below && last.shifts[0][1] < 0.0);

    (0..4).for_each(|_| _ = window.chord(Modifiers::COMMAND, Key::Z));
    assert_eq!(design(&mut window), first);
    (0..4).for_each(|_| _ = window.click("Redo"));
    assert_eq!(design(&mut window), last);

    window.enter("Folder for memes", &home.path().display().to_string());
    window.click("Save").see("Last saved as").click("Save").see("cat-meme-2.png");
    let pixels = Picture::open(&sample("cat")).unwrap().pixels;
    let (expected, _) = meme::render(&mut Typesetter::default(), &last, &pixels).unwrap();
    assert!(Picture::open(&home.path().join("cat-meme.png")).unwrap().pixels == expected);
}

#[test]
fn a_picture_that_was_deleted_while_open_is_still_copied_and_a_failed_save_is_told() {
    let home = tempfile::tempdir().unwrap();
    let picture = home.path().join("gone.jpg");
    std::fs::copy(sample("coffee"), &picture).unwrap();
    let mut window = on_meme(home.path(), picture.clone());
    std::fs::remove_file(&picture).unwrap();
    window.enter("Folder for memes", &home.path().join("library.sqlite").display().to_string());
    window.click("Save").see("gone-meme.png: ");
    window.harness.state_mut().shared.commands.push(crate::app::commands::Command::CopyMeme);
    window.until("the clipboard", |harness| {
        let mut commands = harness.output().platform_output.commands.iter();
        commands.any(|it| matches!(it, OutputCommand::CopyImage(image) if image.resolution() == [600, 400]))
    });
}

#[test]
fn a_meme_outlasts_a_look_at_another_picture_whose_style_then_follows_it() {
    let home = tempfile::tempdir().unwrap();
    let mut window = on_meme(home.path(), sample("cat"));
    let turn = |window: &mut Window, key, to_coffee: bool| {
        window.press(key).until("the picture", |harness| {
            harness.state().meme.subject.as_ref().is_some_and(|it| (it.0.pixels.width() == 600) == to_coffee)
        });
        design(window)
    };
    let second = design(window.press(Key::ArrowDown));
    window.drop_file(&sample("coffee")).see("Picture 2 of 2");
    turn(&mut window, Key::ArrowRight, true);
    assert_eq!(turn(&mut window, Key::ArrowLeft, false), second);
    window.click("Below");
    assert_eq!(turn(&mut window, Key::ArrowRight, true).look.layout, Layout::Below);
}
