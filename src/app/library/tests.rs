//! The Library workspace and the command palette, with a scripted captioner.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers};

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::{LINES, Script};
use crate::library::{Library, Search};

#[test]
fn captions_are_found_starred_deleted_and_backed_up_and_create_keeps_up() {
    let home = tempfile::tempdir().unwrap();
    let launch = Launch::new(home.path(), Arc::new(Script::default()), vec![sample("cat")], |it| it).unwrap();
    let mut window = Window::launch(launch);
    window.see("The picture").click("Write captions").see(LINES[4]).enter("Your own caption", "100% CAFÉ");
    window.chord(Modifiers::COMMAND, Key::K).enter("Command", "go library").see("6 captions");
    window.replace("Search words", "% café").see("1 caption").click("Star");
    window.replace("Search words", "PET cat.jpg").see(LINES[2]).click("Open in Create").see("denies: saliency");

    window
        .click("Library")
        .replace("Search words", "a ")
        .see("6 captions")
        .click("Delete those with no star…")
        .see("Delete 5 captions?");
    window.click("Delete the selection").see("1 caption").click("Favourites").see("100% CAFÉ");
    let studio = window.harness.state_mut();
    studio.archive.back_up(home.path().join("safe"), &studio.shared);
    window.see("Backed up to").click("Create").lose(LINES[0]);
    assert_eq!((window.captions(), window.stars()), (vec!["100% CAFÉ".to_owned()], vec![true]));
    let backup = std::fs::read_dir(home.path().join("safe")).unwrap().next().unwrap().unwrap().path();
    assert!(Library::open(&backup).unwrap().search(&Search::default()).unwrap()[0].caption.starred);
    window.press(Key::F1).see("Save the meme").press(Key::Escape).lose("Save the meme");
}

#[test]
fn a_download_shows_its_size_and_is_removed_after_asking() {
    let (home, script) = (tempfile::tempdir().unwrap(), Script::default());
    let folder = home.path().join("models--openai-community--gpt2");
    crate::files::write_atomically(&folder.join("blobs/part.incomplete"), &[0; 2500]).unwrap();
    *script.0.cache.lock().unwrap() = home.path().to_owned();
    let mut window = Window::launch(Launch::new(home.path(), Arc::new(script), Vec::new(), |it| it).unwrap());
    window.click("Library").click("Models").see("On this computer: 2.5 kB").click("Remove gpt2").click("Keep it");
    assert!(folder.exists());
    window.click("Remove gpt2").click("Remove the download").see("On this computer: 0 B");
    assert!(!folder.exists());
}
