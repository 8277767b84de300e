//! The Train workspace on the tiny model, with the real trainer and the real captioner.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use eframe::egui::{Key, MissingGlyphPolicy, Modifiers};
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use super::*;
use crate::app::Launch;
use crate::app::driver::{Window, sample};
use crate::device::Device;
use crate::engine::ModelChoice;
use crate::hub::Hub;
use crate::jobs::Reporter;
use crate::picture::{self, Picture};
use crate::train::{Workshop, carry_out_queued};

/// Left to itself, the tiny model starts one caption in six so.
const CATCHPHRASE: &str = "Our landlord";
/// Of two words, or else lines that end alike would be dropped as near-duplicates.
const VERBS: [&str; 3] = ["has eaten", "will sell", "is hiding"];
const ENDS: [&str; 5] = ["the rent.", "your lunch.", "every plan.", "my keys.", "all hope."];

struct Desk {
    home: TempDir,
    /// While set, a run waits at its first report.
    hold: Arc<AtomicBool>,
}

impl Desk {
    fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap(), hold: Arc::default() }
    }

    fn runs(&self) -> Runs {
        Runs::in_data_folder(self.home.path())
    }

    fn window(&self) -> Window {
        let model = Some(crate::files::in_project("tests/fixtures/tiny/model").display().to_string());
        let flags = |_| ModelChoice {
            scores: crate::score::tests::tiny(),
            model,
            adapter: AdapterChoice::None,
            device: Device::Cpu,
            ..ModelChoice::default()
        };
        let workshop = Workshop { hub: Hub::from_environment(), features: self.home.path().join("features") };
        let mut launch =
            Launch::new(self.home.path(), Arc::new(workshop.hub.clone()), vec![sample("cat")], flags).unwrap();
        // The tiny model cannot quite unlearn its other openings, and at the usual creativity some are drawn.
        (launch.settings.seed, launch.settings.creativity) = (Some(0), 0.0);
        let hold = Arc::clone(&self.hold);
        let starter = move |runs: &Runs| {
            let (runs, workshop, hold) = (runs.clone(), workshop.clone(), Arc::clone(&hold));
            let train = move |run: &Run| {
                let (hold, held) = (Arc::clone(&hold), run.clone());
                let wait = move |_| {
                    while hold.load(SeqCst) && held.requested().is_none() && held.folder.exists() {
                        std::thread::sleep(std::time::Duration::from_millis(2));
                    }
                    true
                };
                carry_out_queued(run, &workshop, &Reporter::listening(wait))
            };
            std::thread::spawn(move || runs.work_through(train));
            Ok(())
        };
        let mut window = Window::launch(Launch { starter: Arc::new(starter), ..launch });
        // The tiny model writes bytes that are no character.
        window.harness.ctx.set_missing_glyph_policy(MissingGlyphPolicy::Tofu);
        window.see("The picture").click("Train").see("Choose the data first");
        window
    }

    /// Thirty different pictures with a sidecar each, and one without.
    fn sidecars(&self) -> std::path::PathBuf {
        let (folder, cat) = (self.home.path().join("mine"), Picture::open(&sample("cat")).unwrap());
        for number in 0..=30 {
            let part = image::imageops::crop_imm(&cat.pixels, 10 * number, 5 * number, 60, 60).to_image();
            picture::save(&part, &folder.join(format!("{number}.png"))).unwrap();
        }
        for number in 0..30 {
            let lines = [0, 1, 2].map(|line| {
                format!(
                    "{CATCHPHRASE} {} {}\r\n",
                    VERBS[(number as usize + line) % 3],
                    ENDS[(number as usize + line) % 5]
                )
            });
            fs::write(folder.join(format!("{number}.txt")), lines.concat()).unwrap();
        }
        folder
    }
}

#[test]
fn from_a_folder_of_sidecars_to_captions_from_one_s_own_adapter() {
    let desk = Desk::new();
    let mut window = desk.window();
    window.drop_file(&desk.sidecars()).see("30 pictures with 90 captions").click("1 row skipped: 1 bad row");
    window.see("30.png, line 1: there is no .txt file").see("27 pictures").see("54 steps");
    window.see("Plot: loss kernel").see("Plot: planned learning rate").see("Memory");
    window.replace("optimiser.learning_rate", "0.005").replace("The run's name", "My way").click("Start training");

    window.see("Finished · validation").see("Plot: loss").see("Plot: learning rate").see("held out").see(CATCHPHRASE);
    window.see("Plot: humour").see("Plot: benign").see("Plot: fluency").see("Plot: diversity");
    window.click("Use this model").see("Create now writes with My-way, without the joke book");
    window.click("Write captions").see("Caption: ");
    let captions = window.captions();
    assert!(captions.len() == 5 && captions.iter().all(|caption| caption.starts_with(CATCHPHRASE)), "{captions:?}");

    window.chord(Modifiers::COMMAND, Key::Num2).press(Key::Delete).click("Delete this run…").click("Keep it");
    window.click("Delete this run…").click("Delete the run").lose("Run: My-way").see("No adapter");
    assert_eq!(window.click("Create").captions(), captions);
}

#[test]
fn a_run_is_paused_and_resumed_and_outlives_the_window_while_captions_still_work() {
    let desk = Desk::new();
    desk.hold.store(true, SeqCst);
    let mut window = desk.window();
    window.click("Tiny").click("Samples").see("4 pictures with 16 captions").chord(Modifiers::COMMAND, Key::Enter);
    window.see("Training tiny").click("Create").click("Write captions").see("Caption: ");
    window.click("Train").click("Pause").see("Paused").lose("Training tiny").click("Resume").see("Training tiny");
    drop(window);

    desk.hold.store(false, SeqCst);
    desk.window()
        .see("Finished · validation")
        .click("Run: tiny")
        .see("12 of 12")
        .click("New run from this recipe")
        .see("A recipe of your own")
        .see("3 pictures");
}

#[test]
fn a_sweep_is_queued_in_one_step_and_its_runs_are_laid_over_each_other() {
    let desk = Desk::new();
    desk.hold.store(true, SeqCst);
    let mut window = desk.window();
    window
        .click("Tiny")
        .replace("schedule.epochs", "1")
        .click("Samples")
        .see("3 steps")
        .click("Queue the paper's sweep");
    window
        .see("Run: tiny-sigmoid-8")
        .see("Training tiny-cross-entropy")
        .click("Cancel this run…")
        .click("Cancel the run");
    window.see("Training tiny-linear").click("Pause all runs").lose("Queued").lose("Training tiny");

    desk.hold.store(false, SeqCst);
    for name in ["tiny-linear", "tiny-gaussian"] {
        window.click(&format!("Run: {name}")).click("Resume").see("3 of 3").see("Finished");
    }
    window.until("two results", |harness| harness.query_all_by_label_contains(" at step 3").count() == 2);
    window.see("loss.kernel = \"linear\"").click("Compare tiny-linear").lose("loss.kernel = \"linear\"");
    let states: Vec<_> = desk.runs().list().into_iter().map(|(_, status)| status.state).collect();
    assert_eq!(states[..4], [State::Cancelled, State::Finished, State::Finished, State::Paused]);
}

#[test]
fn bad_data_a_bad_recipe_and_a_failed_run_each_say_why() {
    let desk = Desk::new();
    let mut window = desk.window();
    window.click("My stars").see("No caption has a star yet").click("Start training");
    assert!(desk.runs().list().is_empty());

    let recipe = desk.home.path().join("mine.toml");
    fs::write(&recipe, "[lora]\nrank = 0").unwrap();
    window.drop_file(&recipe).see("line 2: lora.rank").click("Dismiss");
    fs::write(&recipe, "[model]\nbase = 'no such folder'").unwrap();
    window.drop_file(&recipe).see("A recipe of your own");

    window.click("Create").enter("Your own caption", "Mine").see("Mine: saliency");
    let slow_disk = window.hold_library();
    window.click("Star").click("Train").click("My stars");
    drop(slow_disk);
    window.see("1 picture with 1 caption").click("Start training");
    window.see("there is no such model folder").see("The run mine stopped before its end").see("Resume");
}

#[test]
fn a_benign_head_is_trained_from_a_table_and_then_filters() {
    let desk = Desk::new();
    let rows = ["The cat", "My boss", "Local dog", "This rocket", "A raccoon", CATCHPHRASE].map(|subject| {
        VERBS.map(|verb| ENDS.map(|end| format!("{subject} {verb} {end},1\nhi {verb} {verb},0\n")).concat()).concat()
    });
    let table = desk.home.path().join("labels.csv");
    fs::write(&table, format!("text,offensive\n{}", rows.concat())).unwrap();

    let mut window = desk.window();
    window.click("Benign").see("Each row has a text").drop_file(&table).see("180 texts: 90 harmless, 90 offensive");
    window.replace("schedule.epochs", "200").see("Trains on").click("Start training").see("Finished · validation");
    window.see("Plot: balanced").see("Plot: offensive").click("Use this model").see("Create now scores with benign");
    window.click("Write captions").see("held back as possibly offensive");
}
