//! The Data workspace and Create's layers, on tiny networks.

use std::fs;
use std::sync::Arc;

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::Script;
use crate::perceive::tests::{networks, page};

#[test]
fn a_set_is_browsed_curated_and_measured_beside_what_is_left() {
    let home = tempfile::tempdir().unwrap();
    let rows =
        [("cat", "Oh shit, the rent", 1), ("cat", "The cat ignores the rent", 9), ("rocket", "My boss @work", 5)];
    let more = ["has eaten my keys", "will sell your lunch", "is hiding"].map(|text| ("coffee", text, 2));
    let rows =
        rows.iter().chain(&more).map(|(name, text, votes)| format!("{},\"{text}\",{votes}\n", sample(name).display()));
    fs::write(home.path().join("memes.csv"), format!("image,text,votes\n{}", rows.collect::<String>())).unwrap();
    let mut window =
        Window::launch(Launch::new(home.path(), Arc::new(Script::default()), Vec::new(), |it| it).unwrap());
    window.chord(Modifiers::COMMAND, Key::Num6).see("Look into a data set").drop_file(&home.path().join("memes.csv"));
    window.see("Plot: Words a caption").see("Plot: Scores in");

    window
        .click("Browse")
        .see("Showing 3 pictures with 6 captions")
        .see("score 9")
        .click("rocket.jpg")
        .see("My boss @work");
    window.enter("Search the captions and file names", "RENT").see("Showing 1 picture with 2 captions").lose("My boss");

    window.click("Curate").click("Try the filters").see("it keeps 3 pictures with 5 captions").see("cleans 1 caption");
    window
        .click("Examples: Profanity")
        .see("Oh shit, the rent")
        .click("Mentions")
        .see("The filters have changed")
        .click("Mentions");
    window
        .replace("The new set's folder", &home.path().display().to_string())
        .click("Write the new set")
        .see("exists already");
    window.replace("The new set's folder", &home.path().join("clean").display().to_string()).click("Write the new set");
    window
        .click("Compare the two")
        .see("Plot: Scores in clean")
        .reach("Measure")
        .see("Grammar patterns")
        .see("Plot: t-SNE of clean");
    assert!(fs::read_to_string(home.path().join("clean/captions.jsonl")).unwrap().contains("\"My boss\""));
}

#[test]
fn create_lays_a_picture_s_words_and_objects_over_it() {
    let (home, networks) = (tempfile::tempdir().unwrap(), networks());
    let path = home.path().join("page.png");
    page(&["a7 a'a7"]).save(&path).unwrap();
    let launch = Launch::new(home.path(), Arc::new(Script::default()), vec![path], |mut choice| {
        choice.scores.models = Some(networks.path().to_owned());
        choice
    });
    let mut window = Window::launch(launch.unwrap());
    window.click("Words in the picture").see("2 words: a7 a'a7").press(Key::B).see("6 objects: cup");
    let [picture, word] = [
        window.harness.get_by_label("The picture"),
        window.harness.get_by(|node| node.label().is_some_and(|it| it.starts_with("a'a7 "))),
    ]
    .map(|node| node.rect());
    assert!(picture.contains_rect(word) && word.center().x > picture.center().x && word.bottom() < picture.center().y);
    window.press(Key::T).lose("a'a7");
}
