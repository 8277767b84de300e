//! The Evaluate workspace, with a scripted captioner.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use eframe::egui::{Key, Modifiers};

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::{LINES, Script};

#[test]
fn a_table_and_a_model_are_compared_and_what_was_not_measured_is_told() {
    let (home, script) = (tempfile::tempdir().unwrap(), Script::default());
    let [references, rival] = ["references.csv", "rival.csv"].map(|name| home.path().join(name));
    let rows = ["cat", "rocket", "coffee"].map(|name| format!("{},{}\n", sample(name).display(), LINES[0]));
    std::fs::write(&references, format!("image,text\n{}", rows.concat())).unwrap();
    std::fs::write(&rival, "image,text\ncat.jpg,The cat has fleas\nrocket.jpg,\nmoon.jpg,Far away\n,Lost\n").unwrap();
    let mut window = Window::launch(Launch::new(home.path(), Arc::new(script.clone()), Vec::new(), |it| it).unwrap());
    window
        .chord(Modifiers::COMMAND, Key::Num5)
        .see("Choose the references first")
        .drop_file(&references)
        .drop_file(&rival);
    window.click("Add a model").click("Quick writer").click("Add the four scores");
    script.0.hold_writing.store(true, SeqCst);
    window.click("Compare").see("Writing as Quick writer, 1 of 3").click("Cancel the comparison");
    script.0.hold_writing.store(false, SeqCst);
    window
        .chord(Modifiers::COMMAND, Key::Enter)
        .see("100.0 (100.0 to 100.0)")
        .see("METEOR (exact, stem)")
        .see("Diversity");
    window.see("Against the first system").see("rival.csv, line 5").see("rival: 1 prediction had no reference");
    window.see("rival: 1 prediction had no text").see("rival: 1 picture had references and no prediction");
}
