//! Walks through Create and the settings, with a scripted captioner.

use std::sync::atomic::Ordering::SeqCst;

use eframe::egui::{Color32, Event, Key, Modifiers, OutputCommand, Role};
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use super::driver::{Window, sample};
use super::*;
use crate::caption::scripted::{DESCRIPTION, LINES, SWEARING, Script};

impl Window {
    fn open(home: &TempDir, script: &Script, paths: &[PathBuf]) -> Self {
        Self::launch(Launch::new(home.path(), Arc::new(script.clone()), paths.to_vec(), |choice| choice).unwrap())
    }

    /// A window on the cat, with the model loaded.
    fn on_cat(home: &TempDir, script: &Script) -> Self {
        let mut window = Self::open(home, script, &[sample("cat")]);
        window.see("The picture").see("CPU, ");
        window
    }
}

fn fresh() -> (TempDir, Script) {
    (tempfile::tempdir().unwrap(), Script::default())
}

#[test]
fn from_the_empty_window_to_captions_heatmap_and_saliency() {
    let (home, script) = fresh();
    let mut window = Window::open(&home, &script, &[]);
    window.see("Open pictures…").click("Try the cat").see("cat.jpg").see("No captions yet");

    script.0.hold_writing.store(true, SeqCst);
    window.click("Write captions").see("The cat has").see("Writing…");
    assert!(window.captions().is_empty());
    script.0.hold_writing.store(false, SeqCst);
    window.see("diary: saliency 5.00").see("The picture with its heatmap").see("Legend: from 0 to 1.0");
    assert_eq!(window.captions(), LINES[..5]);

    window.click("Grad-CAM").see("Legend: from 0 to 3.0").click("Plain rollout").see("Legend: from 0 to 2.0");
    window.click("Caption: Local pet denies everything").see("everything: saliency 10.00");
    window.harness.get_by_label("denies: saliency 6.00").hover();
    window.see("Probability").see("25.0%");
    window.click("Heatmap").lose("The picture with its heatmap").lose("Legend");
}

#[test]
fn cancelling_stops_the_job_and_the_next_request_works() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    script.0.hold_writing.store(true, SeqCst);
    window.click("Write captions").see("Writing…").click("Cancel").see("No captions yet");
    window.until("the job to stop", |_| script.0.cancelled_jobs.load(SeqCst) == 1);
    window.chord(Modifiers::COMMAND, Key::Enter).see("Writing…").press(Key::Escape);
    window.until("the job to stop", |_| script.0.cancelled_jobs.load(SeqCst) == 2);

    script.0.hold_writing.store(false, SeqCst);
    window.click("Write captions").see(LINES[0]);
}

#[test]
fn an_error_and_a_panic_are_shown_in_place_and_can_be_retried() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    *script.0.fault.lock().unwrap() = Some(|| Error::Download { model: "a/b".into(), cause: "no route".into() });
    window.click("Write captions").see("Could not download a/b: no route.");
    *script.0.fault.lock().unwrap() = Some(|| panic!("tripped"));
    window.click("Try again").see("Punchline hit a bug: tripped");
    window.click("Try again").see(LINES[0]).lose("tripped");
}

#[test]
fn a_damaged_model_can_be_downloaded_again() {
    let (home, script) = fresh();
    *script.0.fault.lock().unwrap() = Some(|| Error::damaged(Path::new("model.safetensors"), "cut short"));
    let mut window = Window::open(&home, &script, &[sample("cat")]);
    window.see("model.safetensors is damaged").click("Download again").see("CPU, ").lose("is damaged");
}

#[test]
fn the_first_download_shows_its_size_and_the_window_works_meanwhile() {
    let (home, script) = fresh();
    script.0.not_downloaded.store(true, SeqCst);
    script.0.hold_loading.store(true, SeqCst);
    let mut window = Window::open(&home, &script, &[sample("cat"), sample("coffee")]);
    window.see("The picture").see("The model (1.1 GB) is downloaded once").see("Model not downloaded yet");
    window.click("Download and write captions").see("250 MB of 1 GB").click("Show coffee.jpg").see("600 × 400");

    script.0.hold_loading.store(false, SeqCst);
    window.see("Write captions").see("No captions yet").press(Key::ArrowLeft).see(LINES[0]);
}

#[test]
fn the_picture_in_view_and_then_its_neighbours_are_prepared_unasked() {
    let (home, script) = fresh();
    let mut window = Window::open(&home, &script, &["cat", "coffee", "rocket", "raccoon"].map(sample));
    let prepared = |widths: &[u32]| *script.0.prepared_widths.lock().unwrap() == widths;
    window.until("the first two", |_| prepared(&[451, 600]));
    window.press(Key::ArrowRight).until("the third", |_| prepared(&[451, 600, 640]));
}

#[test]
fn the_larger_writer_is_offered_with_its_size_and_is_the_default_once_it_is_here() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    window.see("It needs the larger writer (3.4 GB), and takes about").click("Best").see("A request then takes about");
    window.click("Download and write captions").see("The quick model explains the larger writer's caption");
    window.see("Write captions").lose("3.4 GB");

    let elsewhere = tempfile::tempdir().unwrap();
    let mut window = Window::on_cat(&elsewhere, &script);
    window.click("Write captions").see("the larger writer's caption");
    window.click("Quick").click("Write captions").see("diary: saliency").lose("the larger writer's caption");
}

#[test]
fn a_corrected_description_finds_marked_book_lines_and_is_remembered() {
    let (home, script) = fresh();
    let shows = |text: &'static str| {
        move |harness: &egui_kittest::Harness<Studio>| {
            harness.query_by_label("Description").is_some_and(|field| field.value().as_deref() == Some(text))
        }
    };
    let badges = |window: &Window| window.harness.query_all_by_role(Role::Note).count();
    let mut window = Window::on_cat(&home, &script);
    window.until("the description", shows(DESCRIPTION)).replace("Description", "A dog runs with a ball.");
    window.see("The quick model explains this line of the joke book");
    assert_eq!(badges(&window), 3);

    // Asking again brings other lines, and one that was removed stays away.
    let removed = window.captions().remove(0);
    window.click("Remove").click("Write captions").see("Earlier").see("Write captions");
    assert!(badges(&window) == 5 && !window.captions().contains(&removed));
    window.harness.get_by_role_and_label(Role::CheckBox, "Joke book").click();
    window.click("Write captions").see("diary: saliency");
    assert_eq!(window.captions()[..5], LINES[..5]);
    drop(window);

    let mut window = Window::on_cat(&home, &script);
    window.until("the correction", shows("A dog runs with a ball.")).see(LINES[0]);
    assert!(!window.captions().contains(&removed));
    window.click("Use the model's").until("the description", shows(DESCRIPTION));
}

#[test]
fn a_description_that_arrives_under_the_cursor_does_not_join_the_user_s() {
    let (home, script) = fresh();
    script.0.hold_loading.store(true, SeqCst);
    let mut window = Window::open(&home, &script, &[sample("cat"), sample("coffee")]);
    let slow_disk = window.hold_library();
    window.click("Description");
    script.0.hold_loading.store(false, SeqCst);
    window.until("the model to reach the next picture", |_| script.0.prepared_widths.lock().unwrap().len() == 2);
    drop(slow_disk);
    window.await_library().harness.event(Event::Text("A yak.".into()));
    window.press(Key::Enter).see(LINES[0]);
    assert_eq!(window.harness.get_by_label("Description").value().as_deref(), Some("A yak."));
}

#[test]
fn a_star_comes_back_for_a_similar_picture() {
    let (home, script) = fresh();
    let mut window = Window::open(&home, &script, &[sample("cat"), sample("coffee")]);
    window.see("CPU, ").replace("Description", "A yak.").see(LINES[0]);
    window.enter("Your own caption", "Talk to the yak").see("yak: saliency").click("Star");
    window.click("Show coffee.jpg").see("No captions yet").replace("Description", "Two yaks.");
    window.see("Caption: Talk to the yak").see("this line of the joke book");
}

#[test]
fn sarcasm_takes_a_hashtag_and_an_opening() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    window.click("Sarcastic").enter("Hashtag", "#no sleep").see("Caption: #nosleep The cat");
    window.enter("Start with", "Oh good.").see("Caption: #nosleep Oh good. The cat").see("Earlier");
    assert_eq!(window.captions().len(), 10);
}

#[test]
fn edits_stars_and_settings_survive_a_restart_and_a_move() {
    let (home, script) = fresh();
    let (before, after) = (home.path().join("before.jpg"), home.path().join("after.jpg"));
    std::fs::copy(sample("cat"), &before).unwrap();
    let mut window = Window::open(&home, &script, &[sample("coffee"), before.clone()]);
    window.click("Show before.jpg").see("451 × 300").click("Write captions").see(LINES[0]);
    window.press(Key::ArrowDown).press(Key::S).press(Key::E).harness.event(Event::Text("!".into()));
    window.press(Key::Enter).see("again!: saliency").see("edited");
    window.enter("Your own caption", "Mine is better").see("better: saliency 6.00").click("Grad-CAM");
    let (captions, stars) = (window.captions(), window.stars());
    assert_eq!(captions[..3], ["Mine is better", LINES[0], "One star, would not nap again!"]);
    assert_eq!(stars, [false, false, true, false, false, false]);
    drop(window);

    let mut window = Window::open(&home, &script, &[]);
    window.see("Picture 2 of 2").see("Legend: from 0 to 3.0");
    assert_eq!((window.captions(), window.stars()), (captions.clone(), stars));
    drop(window);

    std::fs::rename(&before, &after).unwrap();
    let mut window = Window::open(&home, &script, &[after]);
    window.see("Mine is better").click("Starred");
    assert_eq!(window.captions(), captions[2..3]);
}

#[test]
fn a_caption_is_copied_removed_and_brought_back() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    window.click("Write captions").see(LINES[0]).harness.input_mut().events.push(Event::Copy);
    window.harness.step();
    assert_eq!(window.harness.output().platform_output.commands, [OutputCommand::CopyText(LINES[0].into())]);

    window.press(Key::E).harness.event(Event::Text("?".into()));
    window.press(Key::Escape).click("Star").click("Remove");
    assert_eq!(window.captions(), LINES[1..5]);
    window.click("Undo").click("Write captions").see("diary: saliency");
    assert_eq!(
        (window.captions(), window.stars()[0]),
        (LINES[..5].iter().map(|line| line.to_string()).collect(), true)
    );
}

#[test]
fn a_caption_that_cannot_be_explained_says_why() {
    let (home, script) = fresh();
    Window::on_cat(&home, &script).enter("Your own caption", &"word ".repeat(50)).see("The caption is too long.");
}

#[test]
fn a_dropped_folder_opens_and_its_bad_picture_stops_no_other() {
    let (home, script) = fresh();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("1.jpg"), "").unwrap();
    std::fs::copy(sample("cat"), folder.path().join("2.jpg")).unwrap();
    let mut window = Window::open(&home, &script, &[]);
    window
        .drop_file(folder.path())
        .see("1.jpg: the file is empty")
        .see("Picture 1 of 2")
        .click("Close it")
        .see("451 × 300");
    window.chord(Modifiers::COMMAND, Key::W).see("Try the cat");
}

#[test]
fn pasted_pixels_open_and_are_still_there_after_a_restart() {
    let (home, script) = fresh();
    let mut window = Window::open(&home, &script, &[]);
    window.harness.event(Event::Paste("just words".into()));
    window
        .see("The clipboard holds text")
        .harness
        .event(Event::PasteImage(Arc::new(ColorImage::filled([30, 20], Color32::RED))));
    window.see("30 × 20");
    drop(window);
    Window::open(&home, &script, &[]).see("30 × 20");
}

#[test]
fn zoom_follows_the_buttons_and_keys() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    let zoom = |window: &Window| {
        window.harness.get_by_label_contains("%").value().unwrap().trim_end_matches('%').parse::<f32>().unwrap()
    };
    let fitted = zoom(&window);
    assert!((zoom(window.click("Zoom in")) - 1.25 * fitted).abs() <= 1.0);
    assert_eq!(zoom(window.press(Key::Num0)), fitted);
}

#[test]
fn the_settings_change_the_theme_and_reload_the_model() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    window
        .click("Settings…")
        .click("Light")
        .click("Use none: adapter")
        .click("Device to run on")
        .click("CPU")
        .click("Close settings");
    window.see("CPU, ").see("No adapter");
    assert_eq!(window.harness.ctx.theme(), Theme::Light);
    assert_eq!(window.harness.state().shared.settings.model.device, crate::device::Device::Cpu);
}

#[test]
fn a_damaged_library_is_reported_and_the_studio_still_works() {
    let (home, script) = fresh();
    std::fs::write(home.path().join(crate::library::FILE_NAME), "not a database, not even close").unwrap();
    Window::on_cat(&home, &script).see("nothing that you do now will be saved").click("Write captions").see(LINES[0]);
}

#[test]
fn cards_have_scores_and_a_typed_caption_has_them_or_a_reason() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    // The figures are PyTorch's for this caption.
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../../tests/fixtures/tiny-scores.json")).unwrap();
    let case = &expected["cases"][1];
    let width = |window: &Window| window.harness.get_by_label("Write captions").rect().width();
    let first_width = width(window.see("Write captions"));
    window.enter("Your own caption", case["caption"].as_str().unwrap());
    for name in ["Humour", "Benign", "Fluency"] {
        let figure = (100.0 * case[name.to_lowercase()].as_f64().unwrap()).floor() / 100.0;
        window.see(&format!("{name} score {figure:.2}"));
    }
    window.enter("Your own caption", "?!").see("No scores: the caption has no words.");
    window.click("Write captions").see("Diversity 0.").lose("score …");
    assert_eq!(window.harness.query_all_by_label_contains("Fluency score 0.").count(), 6);
    assert_eq!(width(&window), first_width);
    window.click("Settings…").click("Scores").click("Use none: humour judge").click("Close settings");
    window.lose("Humour score").see("Fluency score 0.");
}

#[test]
fn an_offensive_candidate_is_held_back_counted_and_shown_on_request() {
    let (home, script) = fresh();
    script.0.swears.store(true, SeqCst);
    let mut window = Window::on_cat(&home, &script);
    script.0.hold_writing.store(true, SeqCst);
    window.click("Write captions").see("The cat has").lose(SWEARING);
    script.0.hold_writing.store(false, SeqCst);
    window.see("1 candidate held back as possibly offensive");
    assert_eq!(window.captions(), LINES[1..]);
    window.click("Show the held-back candidates").see(SWEARING).see("may be offensive").lose("held back");

    assert_eq!(window.captions(), [&LINES[1..], &[SWEARING]].concat());
    window.press(Key::Delete).lose(SWEARING).click("Settings…").click("Scores").click("Show").click("Close settings");
    window.click("Write captions").see(SWEARING).lose("held back");
}

#[test]
fn captions_come_without_the_scores_networks_whose_size_is_offered() {
    let (home, script) = fresh();
    script.0.lacks_scores.store(true, SeqCst);
    let mut window = Window::on_cat(&home, &script);
    window.click("Write captions").see(LINES[0]).see("More scores need a download of 743.3 MB").lose("Humour score");
    window.click("Download the scores' models").see("Could not download sentence-transformers").see(LINES[0]);
}

#[test]
fn steering_shapes_the_next_request() {
    let (home, script) = fresh();
    let mut window = Window::on_cat(&home, &script);
    window
        .click("More options")
        .enter("Words to avoid", "diaries, fish")
        .see(LINES[1])
        .click("More options")
        .see("Avoiding diaries");
    assert_eq!(window.captions(), LINES[1..5]);
    window.enter("Your own caption", "Breakfast is a human right").press(Key::Escape).press(Key::L);
    // "Earlier" shows as soon as the writing starts, and the button is back once it has ended.
    window.see("Earlier").see("Write captions");
    assert_eq!(window.captions()[..2], [LINES[3], "Breakfast is a human right"]);
}

#[test]
fn a_server_gets_a_picture_only_once_it_is_the_writer_and_the_window_says_so() {
    use crate::caption::server::mock::{JOKES, Mock, usual};

    let ((home, script), mock) = (fresh(), Mock::new(usual));
    let mut window = Window::on_cat(&home, &script);
    window
        .click("Settings…")
        .click("Server")
        .enter("Server's address", mock.server.address.as_str())
        .click("Test it")
        .see("comedian");
    window.click("Use this server").click("Close settings").see("Pictures are sent to 127.0.0.1:").see("CPU, ");
    assert_eq!(mock.pictures_seen(), 0);
    window.click("Write captions").see(JOKES[1]).see("which is local, explains the server's caption");
    let sent = mock.pictures_seen();
    window.click("Quick").lose("Pictures are sent").click("Write captions").see(LINES[0]);
    assert!(sent > 0 && mock.pictures_seen() == sent);
}

#[test]
fn mtmsg_is_chosen_in_create_and_shows_each_input_s_share_of_the_attention() {
    use crate::caption::Baseline;
    use crate::perceive::tests::{fixtures, networks, page};

    let (home, networks) = (tempfile::tempdir().unwrap(), networks());
    let (picture, mut choice) = (home.path().join("sign.png"), crate::caption::tests::tiny_choice());
    crate::picture::save(&page(&["a7"]), &picture).unwrap();
    choice.scores.models = Some(networks.path().into());
    for (baseline, folder) in [(Baseline::ClipCap, "systems/mlp"), (Baseline::Mtmsg, "systems/mtmsg")] {
        *choice.baselines.of_mut(baseline) = crate::engine::AdapterChoice::Folder(fixtures().join(folder));
    }
    let hub = Arc::new(crate::hub::Hub::empty_and_offline());
    let mut window = Window::launch(Launch::new(home.path(), hub, vec![picture], |_| choice).unwrap());
    window.see("The picture").click("Other").click("MTMSG").click("Sarcastic").see("CPU, ");
    window
        .enter("Your own caption", "#pets the cat a7")
        .see("a7: saliency")
        .see("Objects ")
        .see("OCR ")
        .see("Hashtag ");
    window.click("Quick").see("Seen as").lose("OCR ");
}
