//! Walks through Explain, with a scripted captioner and the tiny judge.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use eframe::egui::{Event, Key, Modifiers, PointerButton, Rect};
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::caption::scripted::{LINES, Script};

/// On the cat's first caption, "The cat has read your diary".
fn explaining() -> (TempDir, Script, Window) {
    let (home, script) = (tempfile::tempdir().unwrap(), Script::default());
    let mut window =
        Window::launch(Launch::new(home.path(), Arc::new(script.clone()), vec![sample("cat")], |it| it).unwrap());
    window
        .see("CPU, ")
        .see("The picture")
        .click("Write captions")
        .see(LINES[0])
        .click("Explain")
        .see("For the whole caption");
    (home, script, window)
}

impl Window {
    fn choose(&mut self, list: &str, item: &str) -> &mut Self {
        self.click(&format!("Choose: {list}")).click(item)
    }

    /// The room that the first picture has, of which it takes the middle.
    fn canvas(&self) -> Rect {
        self.harness.get_all_by_label_contains("The picture").next().unwrap().rect()
    }

    /// From and to parts of the canvas.
    fn drag(&mut self, from: [f32; 2], to: [f32; 2]) -> &mut Self {
        let [from, to] = [from, to].map(|at| self.canvas().lerp_inside(at));
        let press = |pos, pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        for event in [Event::PointerMoved(from), press(from, true), Event::PointerMoved(to), press(to, false)] {
            self.harness.event(event);
            self.harness.run_steps(2);
        }
        self
    }
}

#[test]
fn each_word_has_its_map_at_once_by_pointer_or_keys() {
    let (_home, script, mut window) = explaining();
    // With the model held up from here on, nothing can be measured anew.
    script.0.hold_tracing.store(true, SeqCst);
    window.harness.get_by_label("your: saliency 4.00").hover();
    window.see("For “your”").see("Legend: from 0 to 4.0").see("diary: saliency 0.00");
    window.click("has: saliency 3.00").click("Maps").see("For “has”").see("25.0%").see("goldfish");
    window.press(Key::ArrowRight).see("For “read”").press(Key::ArrowLeft).press(Key::ArrowLeft).see("For “cat”");
    window.press(Key::ArrowLeft).see("This map is zero everywhere.").press(Key::Escape).see("For the whole caption");

    window.click("cat: saliency 3.00").harness.get_by_label("read: saliency 0.00").click_modifiers(Modifiers::SHIFT);
    window.see("For “cat has read”").see("Legend: from 0 to 6.0");
    window.click("Matrix").click("Row: diary, 25.0%").see("For “diary”");
}

#[test]
fn a_runner_up_is_set_against_the_word_or_starts_new_captions() {
    let (_home, _, mut window) = explaining();
    window
        .click("cat: saliency 3.00")
        .click("Why not “goldfish”")
        .see("Why “cat” and not “goldfish”")
        .see("Legend: from 0 to 9.0");
    window.click("Rewrite from “goldfish”").click(&format!("New caption: The goldfish {}", LINES[2]));
    window.see("goldfish: saliency 8.00").see("For the whole caption");
}

#[test]
fn panes_compare_methods_and_models_and_say_when_rollouts_are_equal() {
    let (_home, _, mut window) = explaining();
    window.click("Add a pane").see("Rollout  ·  Model in use").see("The same for every word");
    window.click("Difference").see("Correlation 1.00").see("This map is zero everywhere.");
    window
        .click("Add a pane")
        .choose("Map", "Rollout")
        .choose("Model", "No adapter")
        .see("The same as B: the vision tower is frozen");
    window
        .click("Add a pane")
        .choose("Model", "Humour judge")
        .see("For the judge's logit")
        .see("Grad-CAM  ·  Humour judge");
    window.replace("Caption to explain", "?!").see("The caption has no words.");

    let sizes: Vec<_> = window.harness.get_all_by_label_contains("The picture").map(|it| it.rect().size()).collect();
    assert!(sizes.len() == 5 && sizes.iter().all(|size| *size == sizes[0]), "{sizes:?}");
    window.click("Close pane D").lose("has no words").click("Close pane A").click("Close pane A").lose("A less B");
}

#[test]
fn a_slow_method_shows_its_progress_and_can_be_cancelled() {
    let (_home, script, mut window) = explaining();
    script.0.hold_reading.store(true, SeqCst);
    window.choose("Map", "Occlusion").see("Greying out each cell…");
    window
        .until("the job to be held", |_| script.0.held_jobs.load(SeqCst) == 1)
        .press(Key::Escape)
        .see("It was cancelled.");
    window.until("the job to stop", |_| script.0.cancelled_jobs.load(SeqCst) == 1);
    script.0.hold_reading.store(false, SeqCst);
    window.click("Go on").see("Legend: from 0 to 1.");
    window.choose("Words", "Integrated gradients").see("the shares add up to 22.00 of a change of 22.00");
}

#[test]
fn paint_changes_the_odds_and_a_box_steers_new_captions() {
    let (_home, _, mut window) = explaining();
    window.click("What if").see("Paint over part").drag([0.2, 0.65], [0.3, 0.65]).see("changes by +0.00");
    window
        .drag([0.6, 0.35], [0.9, 0.35])
        .see("changes by -")
        .see("The humour score goes from")
        .see("diary: from 25.0% to");
    window
        .click("Undo")
        .see("changes by +0.00")
        .click("Write anew")
        .see("For the painted picture")
        .see("New caption: ");
    window
        .click("Clear")
        .see("Paint over part")
        .click("Box")
        .drag([0.4, 0.4], [0.6, 0.6])
        .see("For the box")
        .see("New caption: ");
}

#[test]
fn faithfulness_comes_with_baselines_for_one_picture_and_for_a_data_set() {
    let (home, _, mut window) = explaining();
    window
        .click("Faithfulness")
        .click("Measure Grad-CAM")
        .see("Plot: Deletion")
        .see("Plot: Insertion")
        .see("Centre")
        .see("Edges");

    let data = home.path().join("data");
    window
        .click("Data set")
        .replace("Data set to explain", &data.display().to_string())
        .click("Saliency by word")
        .see("data: ");
    crate::picture::samples::unpack_data_set(&data).unwrap();
    window.click("Measure Grad-CAM").see("on 4 pictures, with 95% intervals").lose("Stop the job");
    window.choose("Model", "Humour judge").click("Saliency by word").see("Humour judge, on 16 captions").see("pronoun");
}

#[test]
fn an_export_has_a_row_for_each_pane() {
    let (home, _, mut window) = explaining();
    window.click("Add a pane").see("The same for every word");
    let studio = window.harness.state_mut();
    studio.explain.export(home.path().to_owned(), studio.create.viewer.path(), &mut studio.shared);
    window.see("Saved the figure and its values in cat-explained");
    assert!(
        ["figure.png", "figure.svg", "a.npy", "b.npy.json"].iter().all(|it| home
            .path()
            .join("cat-explained")
            .join(it)
            .exists())
    );
}
