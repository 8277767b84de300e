//! The Rate workspace, with a scripted captioner.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use eframe::egui::accesskit::Toggled;
use eframe::egui::{Event, Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use rand::{Rng, SeedableRng};

use super::*;
use crate::app::Launch;
use crate::app::driver::Window;
use crate::caption::scripted::Script;
use crate::study::Study;
use crate::study::protocol::Preset;
use crate::study::tests::{Lab, report, sit};

const DIGITS: [Key; 5] = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5];

impl Window {
    fn on_rate(home: &Path, script: &Script, paths: &[PathBuf]) -> Self {
        let mut window = Self::launch(Launch::new(home, Arc::new(script.clone()), paths.to_vec(), |it| it).unwrap());
        window.chord(Modifiers::COMMAND, Key::Num4);
        window
    }

    /// The screen of a new rater, or of the only one.
    fn rating_as(home: &Path, rater: &str) -> Self {
        let mut window = Self::on_rate(home, &Script::default(), &[]);
        window.click("Study: trial").replace("New rater's name", rater);
        window.harness.get_all_by_label("Rate here").last().unwrap().click();
        window.see("Stop for now").press(Key::Enter).see("The picture");
        window
    }

    /// How many of the paper's four answers a page the screen shows as given, since the first page.
    fn accepted(&self) -> usize {
        let progress = self.harness.get_by_label_contains(" rated").accesskit_node().value().unwrap();
        let chosen = self.harness.query_all_by_role(eframe::egui::Role::RadioButton);
        let chosen = chosen.filter(|button| button.accesskit_node().toggled() == Some(Toggled::True)).count();
        4 * progress.split(' ').next().unwrap().parse::<usize>().unwrap() + chosen
    }

    /// Presses the key that is due, and waits until the screen has taken it.
    fn give_next(&mut self) -> usize {
        let before = self.accepted();
        while self.harness.query_by_label("The picture").is_none() {
            self.harness.step();
        }
        self.harness.key_press(DIGITS[before % 5]);
        while self.accepted() == before {
            std::thread::yield_now();
            self.harness.step();
        }
        before + 1
    }
}

/// A rater's answers in the order of their pages, which must be those of [`Window::give_next`].
fn stored(study: &mut Study, rater: &str) -> usize {
    let mut sitting = sit(study, rater);
    let mut points: Vec<u8> = sitting.screen().ratings.into_iter().flatten().collect();
    while sitting.page() != Some(0) {
        points.splice(..0, sitting.act(crate::study::sitting::Action::Back).unwrap().ratings.into_iter().flatten());
    }
    assert!(points.iter().enumerate().all(|(at, point)| usize::from(*point) == at % 5 + 1), "{points:?}");
    points.len()
}

#[test]
fn from_the_samples_to_a_report_exports_and_train() {
    let (home, script) = (tempfile::tempdir().unwrap(), Script::default());
    let mut window = Window::on_rate(home.path(), &script, &[]);
    window.see("Choose the pictures first").click("Samples").click("Sarcastic").see("Criterion 4").see("Add a system");
    window.click("Own captions").click("Add a model").click("Quick writer").click("Funniness");
    window.replace("Set Attention checks", "0").replace("Set Repeats", "0").see("Each rater gets 8 items");
    script.0.hold_writing.store(true, SeqCst);
    window.click("Create the study").see("4 captions to write").click("Cancel the models' work");
    script.0.hold_writing.store(false, SeqCst);
    window.click("Write the rest").replace("New rater's name", "First").click("Rate here").click("Start rating");

    for page in 0..8 {
        window.see(&format!("{page} of 8 rated")).see("The picture");
        for hidden in ["Ground truth", "Quick writer", "SmolVLM", "my-study", "Report"] {
            assert!(window.harness.query_all_by_label_contains(hidden).next().is_none(), "{hidden}");
        }
        let is_model_s = window.harness.query_by_label_contains("read your diary").is_some();
        window.press(if is_model_s { Key::Num1 } else { DIGITS[3 + page % 2] });
    }
    window.click("Finish").see("8 of 8 rated").click("Report").see("Mean ratings").see("Plot: Funniness");
    window.see("1.00 (interval not defined)").see("nothing was rated by two raters").click("Spread");
    window.reach("Score the captions").see("rank (Built-in ranker").see("fluency");
    window.reach("Count First").see("No ratings yet").reach("Count First").see("Mean ratings");

    window.reach("Export").replace("Folder to save in", home.path().to_str().unwrap());
    window.click("LaTeX").see("my-study.tex").click("LaTeX").see("my-study-2.tex");
    assert!(fs::read_to_string(home.path().join("my-study.tex")).unwrap().contains("Ground truth & \\textbf{4."));
    window.click("Fit the ranker…").see("Fits the ranker to a study's ratings").see("4 pictures");
}

#[test]
fn a_pack_opens_with_no_model_and_its_results_come_back() {
    let (lab, home, script) = (Lab::new(3, 1, Preset::Paper), tempfile::tempdir().unwrap(), Script::default());
    let pack = lab.pack(&mut lab.create().unwrap(), "Away");
    script.0.not_downloaded.store(true, SeqCst);
    let mut window = Window::on_rate(home.path(), &script, std::slice::from_ref(&pack));
    window.see("Before you start").press(Key::Num1).press(Key::Enter).see("The picture");
    window.press(Key::Num1).press(Key::Num2).press(Key::Num3).press(Key::Num4).see("1 of 3 rated").see("The picture");
    window.press(Key::F).press(Key::C).harness.event(Event::Text("5 stars".to_owned()));
    window.press(Key::Num5).press(Key::Escape).press(Key::ArrowRight).see("1 skipped").see("The picture");
    window
        .click("Coherence: 2")
        .until("the click", |it| it.get_by_label("Coherence: 2").accesskit_node().toggled() == Some(Toggled::True));
    window.click("Comment").harness.event(Event::Text("unfinished".to_owned()));
    window.harness.step();
    drop(window);

    let mut window = Window::on_rate(home.path(), &script, &[]);
    window.drop_file(&pack).see("1 of 3 rated").press(Key::Escape);
    window.replace("Folder to save in", home.path().to_str().unwrap()).click("Go on rating").see("The picture");
    window
        .press(Key::Num5)
        .press(Key::Num5)
        .press(Key::Num5)
        .see("Rate the 1 skipped")
        .click("Save the results")
        .see("Saved ");
    assert!(script.0.not_downloaded.load(SeqCst));

    let results = home.path().join("Away.punchresults");
    window.drop_file(&results).see("from another study");
    let mut owner = Window::on_rate(lab.home.path(), &script, &[results]);
    owner
        .see("12 new answers from Away")
        .see("2 of 3 rated")
        .click("Report")
        .see("Offensive. 5 stars")
        .see("unfinished");
    owner.click("Delete…").click("Delete the study").lose("Study: trial");
}

#[test]
fn a_held_key_and_keys_for_a_page_not_yet_seen_rate_nothing() {
    let lab = Lab::new(4, 1, Preset::Funniness);
    let study = lab.create().unwrap();
    let mut window = Window::rating_as(lab.home.path(), "one");
    let down = |key| Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers: Modifiers::NONE };
    window.harness.input_mut().events.extend([down(Key::Num2), down(Key::Num3)]);
    window.see("1 of 4 rated").see("The picture").harness.input_mut().events.push(down(Key::Num2));
    window.press(Key::F).press(Key::Escape).see("1 of the 5 planned");
    let found = report(study.folder());
    assert_eq!((found.size(), found.findings[0].means[0].unwrap().value), (1, 2.0));
}

#[test]
fn a_table_of_ratings_gets_a_report() {
    let home = tempfile::tempdir().unwrap();
    let (table, rows) =
        (home.path().join("ratings.csv"), "item,system,rater,criterion,rating\n1,A,x,fun,4\n1,A,y,fun,2\n");
    fs::write(&table, rows).unwrap();
    let mut window = Window::on_rate(home.path(), &Script::default(), &[]);
    window.drop_file(&table).see("3.00").click("Count y").see("4.00");
    fs::write(&table, format!("{rows}2,A,x,fun,9\n")).unwrap();
    window.see("line 4: the rating 9 is off the scale").replace("The table's scale", "0-10").see("6.50");
}

#[test]
fn two_windows_on_one_study_lose_nothing_and_a_third_follows_them() {
    let lab = Lab::new(20, 1, Preset::Paper);
    let (mut study, home) = (lab.create().unwrap(), lab.home.path());
    let mut owner = Window::on_rate(home, &Script::default(), &[]);
    owner.click("Study: trial").click("Report");
    let ready = std::sync::Mutex::new(());
    std::thread::scope(|threads| {
        for rater in ["one", "two"] {
            let ready = &ready;
            threads.spawn(move || {
                // One at a time, since a new row would move the button that the other is about to click.
                let mut window = (ready.lock(), Window::rating_as(home, rater)).1;
                while window.give_next() < 60 {}
            });
        }
    });
    owner.see("120 ratings");
    assert_eq!(["one", "two"].map(|rater| stored(&mut study, rater)), [60, 60]);
}

/// The test starts itself again as the rater, who tells of each answer that the screen has accepted.
#[test]
fn a_hundred_kills_lose_no_answer_that_the_screen_had_accepted() {
    const HOME: &str = "PUNCHLINE_TEST_RATER";
    if let Some(home) = std::env::var_os(HOME) {
        let mut window = Window::rating_as(home.as_ref(), "one");
        loop {
            println!("\naccepted {}", window.give_next());
        }
    }
    let lab = Lab::new(100, 9, Preset::Paper);
    let (mut study, mut random) = (lab.create().unwrap(), rand_chacha::ChaCha8Rng::seed_from_u64(0));
    study.booklet("one").unwrap();
    for _ in 0..100 {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["a_hundred_kills", "--nocapture"]).env(HOME, lab.home.path()).stdout(Stdio::piped());
        let mut rater = command.spawn().unwrap();
        let lines = BufReader::new(rater.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut accepted = lines.filter_map(|line| line.strip_prefix("accepted ")?.parse::<usize>().ok());
        let first = accepted.next().expect("the rater gave no answer");
        std::thread::sleep(Duration::from_micros(random.random_range(0..12_000)));
        rater.kill().and_then(|()| rater.wait()).unwrap();
        assert!(stored(&mut study, "one") >= accepted.last().unwrap_or(first));
    }
}
