//! The Batch workspace, with a scripted captioner.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use eframe::egui::{Key, Modifiers};

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::{LINES, Script};

#[test]
fn a_folder_is_captioned_paused_reviewed_by_keys_and_exported_after_asking() {
    let (home, script) = (tempfile::tempdir().unwrap(), Script::default());
    let folder = home.path().join("pets");
    crate::files::write_atomically(&folder.join("cat.txt"), b"mine").unwrap();
    fs::write(folder.join("zero.jpg"), "").unwrap();
    for name in ["cat", "coffee", "rocket"] {
        fs::copy(sample(name), folder.join(format!("{name}.jpg"))).unwrap();
    }
    let open = || Window::launch(Launch::new(home.path(), Arc::new(script.clone()), Vec::new(), |it| it).unwrap());
    let mut window = open();
    window.see("CPU, ").click("Batch").drop_file(&folder);
    script.0.hold_writing.store(true, SeqCst);
    window.click("Start").see("0 of 4 pictures").click("Pause").see("Resume");
    script.0.hold_writing.store(false, SeqCst);
    window.click("Resume").see("3 of 4 pictures captioned, 1 failed").see("zero.jpg, Unseen: The file is empty");

    window.press(Key::N).press(Key::K).press(Key::X).press(Key::E).replace("Caption text", "My own");
    window.see(&format!("cat.jpg, Kept: {}", LINES[1]));
    drop(window);
    let mut window = open();
    window.click("Batch").click("Batch: pets").see("1 kept, 1 dropped").see("rocket.jpg, Unseen: My own");

    window
        .chord(Modifiers::COMMAND, Key::E)
        .click("Sidecars")
        .click("Export now")
        .see("1 file would be replaced, such as cat.txt");
    assert!(!folder.join("rocket.txt").exists());
    window.click("Replace them").see("Wrote 2 files").click("Memes").click("Export now").see("memes.");
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!([read("cat.txt").trim(), read("rocket.txt").trim()], [LINES[1], "My own"]);
    assert!(folder.join("memes/rocket.png").exists() && !folder.join("coffee.txt").exists());
    window.press(Key::Escape).click("Delete this batch…").click("Delete the batch").lose("Batch: pets");
}
