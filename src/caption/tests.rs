use std::sync::{Arc, Mutex};

use super::scripted::{LINES, Script};
use super::vocabulary::Vocabulary;
use super::*;
use crate::device::{Device, Precision};
use crate::engine::{AdapterChoice, Loader, ModelChoice};
use crate::error::Error;
use crate::files::in_project;
use crate::hub::Hub;
use crate::kernels::Kernels;
use crate::nn::candle::Candle;
use crate::nn::cpu::Cpu;

pub fn tiny_choice() -> ModelChoice {
    let folder = |name: &str| Some(in_project("tests/fixtures/tiny").join(name).to_string_lossy().into_owned());
    ModelChoice {
        model: folder("model"),
        adapter: AdapterChoice::None,
        larger_model: folder("writer"),
        larger_adapter: AdapterChoice::None,
        precision: Precision::Exact,
        scores: crate::score::tests::tiny(),
        ..ModelChoice::default()
    }
}

fn load(choice: &ModelChoice) -> Box<dyn Captioner> {
    Hub::from_environment().load(choice, Device::Cpu, &Reporter::silent()).unwrap()
}

pub fn tiny() -> Box<dyn Captioner> {
    load(&tiny_choice())
}

pub fn noting() -> (Reporter, Arc<Mutex<Vec<String>>>) {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&notices);
    let reporter = Reporter::listening(move |event| {
        if let Event::Notice(text) = event {
            log.lock().unwrap().push(text);
        }
        true
    });
    (reporter, notices)
}

fn captions(captioner: &mut dyn Captioner, request: &Request) -> Vec<Caption> {
    write(captioner, &cat(), request, &Reporter::silent()).unwrap().captions
}

fn sources(captions: &[Caption]) -> Vec<&str> {
    captions.iter().map(|caption| caption.source.name()).collect()
}

pub fn cat() -> Picture {
    Picture::open(&in_project("assets/samples/cat.jpg")).unwrap()
}

fn request(mode: Mode) -> Request {
    Request { shows_drafts: true, mode, creativity: 0.5, seed: 7, ..Request::default() }
}

fn batch(numbers: std::ops::Range<usize>) -> Batch<'static> {
    Batch {
        steering: Steering::NONE,
        mid_word: false,
        writer: Writer::Quick,
        description: None,
        mode: Mode::Sarcasm,
        hashtag: None,
        opening: "",
        temperature: 0.7,
        seed: 3,
        numbers,
    }
}

#[test]
fn the_middle_of_the_creativity_range_is_the_reference_temperature() {
    assert_eq!([0.0, 0.5, 1.0].map(temperature), [0.35, 0.7, 1.4]);
}

#[test]
fn the_best_distinct_candidates_come_first() {
    let captions = captions(&mut Script::default(), &request(Mode::Humour));
    assert_eq!(captions.iter().map(|caption| caption.text.as_str()).collect::<Vec<_>>(), LINES[..5]);
}

#[test]
fn a_shortfall_is_retried_and_then_reported() {
    let (reporter, notices) = noting();
    let request = Request { count: 8, ..request(Mode::Humour) };
    let captions = write(&mut Script::default(), &cat(), &request, &reporter).unwrap().captions;
    assert_eq!(captions.len(), LINES.len());
    assert!(matches!(&notices.lock().unwrap()[..], [notice] if notice.starts_with("Only 6 of 64 candidates")));
}

#[test]
fn a_candidate_is_the_same_alone_as_in_a_batch() {
    let (mut captioner, cat, silent) = (tiny(), cat(), Reporter::silent());
    for writer in Writer::LOCAL {
        let mut answers = |numbers| {
            let written = captioner.write(&cat, &Batch { writer, ..batch(numbers) }, &silent).unwrap();
            written.into_iter().map(|candidate| candidate.answer).collect::<Vec<_>>()
        };
        let together = answers(0..12);
        assert!(together.len() >= 10);
        assert_eq!(together, (0..12).flat_map(|number| answers(number..number + 1)).collect::<Vec<_>>());
    }
}

#[test]
fn a_description_is_the_same_alone_as_beside_captions() {
    let (cat, silent) = (cat(), Reporter::silent());
    let alone = tiny().describe(&cat, &silent).unwrap().description;
    assert!(!alone.is_empty());
    assert_eq!(write(tiny().as_mut(), &cat, &request(Mode::Sarcasm), &silent).unwrap().description, alone);
}

#[test]
fn writing_and_scoring_agree_on_the_rank_whatever_the_source() {
    // Every sign and every part of the hidden state has a weight.
    let folder = tempfile::tempdir().unwrap();
    Ranker::new("none", &crate::nn::tests::noise(ranker::SIGNS.len() + 54, 1)).save(folder.path()).unwrap();
    let mut captioner = load(&ModelChoice { ranker: AdapterChoice::Folder(folder.path().into()), ..tiny_choice() });
    let (cat, silent, description) = (cat(), Reporter::silent(), "A dog runs with a ball.");
    let sarcasm = Request { description: Some(description.into()), ..request(Mode::Sarcasm) };
    let mut seen = Vec::new();
    // The first has enough tokens to be ranked in several passes.
    for request in [
        Request { candidates: 150, ..sarcasm.clone() },
        Request { opening: "My boss".into(), ..sarcasm.clone() },
        Request { hashtag: Some("thanks".into()), writer: Writer::Best, ..sarcasm.clone() },
        Request { book: Browsing { lines: 4, ..Browsing::default() }, candidates: 0, ..sarcasm },
    ] {
        let found = candidates(captioner.as_mut(), &cat, &request, &silent).unwrap().captions;
        seen.push(found[0].source);
        for Caption { text, hashtag, rank_score, .. } in found {
            let caption = &crate::dataset::with_hashtag(hashtag.as_deref(), &text);
            let question =
                Question { mode: Mode::Sarcasm, caption, writer: Writer::Quick, description: Some(description) };
            assert!((captioner.score(&cat, &question, &silent).unwrap().rank - rank_score).abs() < 1e-3, "{caption}");
        }
    }
    assert_eq!(seen, [Source::Quick, Source::Quick, Source::Best, Source::Book]);
}

#[test]
fn the_larger_writer_goes_by_the_user_s_description() {
    let mut captioner = tiny();
    for subject in ["This rocket", "Our landlord"] {
        let description = Some(format!("{subject} regrets all hope."));
        let request = Request { writer: Writer::Best, description, creativity: 0.2, count: 3, ..request(Mode::Humour) };
        let found = captions(captioner.as_mut(), &request);
        assert_eq!(sources(&found), ["best"; 3]);
        assert!(found.iter().all(|caption| caption.text.starts_with(subject)), "{found:?}");
    }
}

#[test]
fn without_the_larger_model_the_quick_writer_answers_and_says_so_once() {
    let mut captioner = load(&ModelChoice { larger_model: Some("no such folder".into()), ..tiny_choice() });
    let ((reporter, notices), request) = (noting(), Request { writer: Writer::Best, ..request(Mode::Humour) });
    for _ in 0..2 {
        assert_eq!(sources(&write(captioner.as_mut(), &cat(), &request, &reporter).unwrap().captions), ["quick"; 5]);
    }
    let notices = notices.lock().unwrap();
    assert!(matches!(&notices[..], [one] if one.contains("the quick one answers: no such folder")), "{notices:?}");
}

#[test]
fn a_larger_model_that_would_not_fit_in_memory_is_refused() {
    let mut parts = tiny_choice().open_larger(&Hub::from_environment(), &Reporter::silent()).unwrap();
    parts.config = crate::nn::smollm::Config::of_default_model();
    let (fast, exact) = (Cpu::new(Kernels::best()), Candle::new(candle_core::Device::Cpu));
    assert!(parts.check_room(&fast, 3_000_000_000).is_ok());
    let refusal = parts.check_room(&exact, 3_000_000_000).unwrap_err().to_string();
    assert_eq!(refusal, "it needs about 7.5 GB of memory, and 3 GB is free");
    assert!(crate::device::free_memory() > 10_000_000);
}

#[test]
fn the_book_joins_the_list_but_leaves_room_for_the_writer() {
    let description = Some("A brown dog runs across the grass with a ball in its mouth.".to_owned());
    let book = Browsing { lines: DEFAULT_BOOK_LINES, ..Browsing::default() };
    let mut request = Request { description, book, ..request(Mode::Humour) };
    let first = captions(&mut Script::default(), &request);
    assert_eq!(sources(&first), ["book", "book", "book", "quick", "quick"]);

    request.book.known = first.iter().map(|caption| caption.text.clone()).collect();
    let again = captions(&mut Script::default(), &request);
    assert!(
        again[..3].iter().all(|caption| caption.source == Source::Book && !request.book.known.contains(&caption.text))
    );

    let opened = captions(&mut Script::default(), &Request { opening: "When".into(), ..request.clone() });
    assert!(opened[0].source == Source::Book && opened.iter().all(|caption| caption.text.starts_with("When ")));
    let tagged = Request { mode: Mode::Sarcasm, hashtag: Some("nosuchtag".into()), ..request.clone() };
    assert_eq!(sources(&captions(&mut Script::default(), &tagged)), ["quick"; 5]);
    request.book.lines = 0;
    assert_eq!(sources(&captions(&mut Script::default(), &request)), ["quick"; 5]);
}

#[test]
fn the_built_in_ranker_was_trained_for_the_built_in_adapter() {
    let (ranker, adapter) = (Ranker::built_in().unwrap(), Writer::Quick.built_in_adapter().unwrap());
    assert!(ranker.suits(adapter.checksum(), 960));
    assert!(!ranker.suits("none", 960));
}

#[test]
fn a_ranker_for_another_adapter_gives_way_with_a_notice_and_a_bad_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let choice = ModelChoice { ranker: AdapterChoice::Folder(folder.path().into()), ..tiny_choice() };
    let (reporter, notices) = noting();
    let open = || Hub::from_environment().load(&choice, Device::Cpu, &reporter);
    Ranker::new("another", &[1.0; ranker::SIGNS.len()]).save(folder.path()).unwrap();
    let request = request(Mode::Humour);
    assert_eq!(captions(open().unwrap().as_mut(), &request), captions(tiny().as_mut(), &request));
    assert!(notices.lock().unwrap()[0].contains("another adapter"));

    for (text, cause) in [
        ("", "not a ranker"),
        (r#"{"format": 2, "signs": {}, "state": []}"#, "newer Punchline"),
        (r#"{"format": 1, "signs": {"telepathy": 1}, "state": []}"#, "newer Punchline"),
        (r#"{"format": 1, "signs": {"length": 1e300}, "state": []}"#, "too large"),
    ] {
        std::fs::write(folder.path().join("ranker.json"), text).unwrap();
        let refusal = open().err().unwrap().to_string();
        assert!(refusal.contains("ranker.json") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn hashtags_and_openings_are_kept_to_the_letter() {
    let (mut writer, cat) = (tiny(), cat());
    // "than" and "The c" are the starts of words that the tiny model knows.
    for (mode, hashtag, opening) in [
        (Mode::Humour, None, "The c"),
        (Mode::Sarcasm, None, "Local dog"),
        (Mode::Sarcasm, Some("than"), ""),
        (Mode::Sarcasm, Some("Café"), "My boss"),
    ] {
        let request = Request { hashtag: hashtag.map(String::from), opening: opening.into(), ..request(mode) };
        let captions = write(writer.as_mut(), &cat, &request, &Reporter::silent()).unwrap().captions;
        assert!(!captions.is_empty(), "{request:?}");
        for caption in captions {
            let rest = caption.text.strip_prefix(opening).unwrap();
            assert!(opening.is_empty() || !rest.starts_with(char::is_alphanumeric), "{caption:?}");
            assert_eq!(caption.hashtag.is_some(), mode == Mode::Sarcasm);
            assert!(hashtag.is_none() || caption.hashtag.as_deref() == hashtag, "{caption:?}");
        }
    }
}

#[test]
fn a_cancelled_request_leaves_the_writer_as_it_was() {
    let (mut writer, cat, request) = (tiny(), cat(), request(Mode::Humour));
    let stop_at_first_draft = Reporter::listening(|event| !matches!(event, Event::Drafts(_)));
    assert!(matches!(write(writer.as_mut(), &cat, &request, &stop_at_first_draft), Err(Error::Cancelled)));
    let after = write(writer.as_mut(), &cat, &request, &Reporter::silent()).unwrap();
    assert_eq!(after, write(tiny().as_mut(), &cat, &request, &Reporter::silent()).unwrap());
}

#[test]
fn text_that_spells_a_special_token_stays_text() {
    let vocabulary =
        Vocabulary::open(&in_project("tests/fixtures/tiny/model/tokenizer.json"), 1000, Writer::Quick).unwrap();
    let caption = "An <image> and <end_of_utterance>";
    let tokens = vocabulary.phrase(caption).unwrap();
    assert!(tokens.iter().all(|&token| !vocabulary.is_special(token)));
    assert_eq!(vocabulary.text(&tokens).trim(), caption);
}

#[test]
fn a_caption_may_have_256_tokens_and_no_more() {
    let vocabulary =
        Vocabulary::open(&in_project("tests/fixtures/tiny/model/tokenizer.json"), 1000, Writer::Quick).unwrap();
    assert_eq!(vocabulary.answer(&vec!["cat"; 256].join(" ")).unwrap().tokens.len(), 257);
    for words in [257, 1_000_000] {
        assert!(
            vocabulary.answer(&vec!["cat"; words].join(" ")).is_err_and(|e| e.to_string().contains("limit is 256"))
        );
    }
}

#[test]
fn an_opening_s_last_word_grows_only_if_it_may_be_unfinished() {
    let finishes = |mid_word| {
        let request = Request { opening: "My bo".into(), mid_word, ..request(Mode::Humour) };
        captions(tiny().as_mut(), &request).iter().any(|caption| caption.text.starts_with("My boss"))
    };
    assert_eq!([false, true].map(finishes), [false, true]);
}

#[test]
fn steering_holds_for_every_caption_and_leaves_the_ranker_the_model_s_own_odds() {
    let mut model = tiny();
    let mut steered = |mode, steering: Steering| {
        let all = captions(model.as_mut(), &Request { steering, ..request(mode) });
        let question = Question { mode, caption: &all[0].answer(), writer: Writer::Quick, description: None };
        assert!((model.score(&cat(), &question, &Reporter::silent()).unwrap().rank - all[0].rank_score).abs() < 1e-3);
        assert!(all.len() >= 2, "{all:?}");
        all.into_iter().map(|caption| caption.text).collect::<Vec<_>>()
    };
    for mode in Mode::ALL {
        let all = steered(mode, Steering { avoid: "Cats, boss, dog, rocket, raccoon".into(), ..Steering::default() });
        assert!(all.iter().all(|text| text.contains("landlord")), "{all:?}");
        let all = steered(mode, Steering { topic: "the lunch".into(), ..Steering::default() });
        assert!(all.iter().all(|text| text.contains(" lunch")), "{all:?}");
    }
    let all = steered(Mode::Humour, Steering { like: "My boss regrets that email.".into(), ..Steering::default() });
    assert!(
        all.iter().any(|text| text.starts_with("My boss")) && !all.contains(&"My boss regrets that email.".to_owned())
    );

    let steering = Steering { length: Length::Short, ..Steering::default() };
    let short =
        captions(&mut Script::default(), &Request { opening: "Oh dear,".into(), steering, ..request(Mode::Humour) });
    assert_eq!(short.iter().map(|it| &it.text[9..]).collect::<Vec<_>>(), [LINES[2], LINES[4]]);
}
