use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::scripted::{LINES, Script};
use super::vocabulary::Vocabulary;
use super::*;
use crate::device::{Device, Precision};
use crate::engine::{AdapterChoice, Loader, ModelChoice};
use crate::error::Error;
use crate::hub::Hub;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn tiny() -> Box<dyn Captioner> {
    let model = Some(in_project("tests/fixtures/tiny/model").to_string_lossy().into_owned());
    let choice = ModelChoice {
        model,
        adapter: AdapterChoice::None,
        device: Device::Cpu,
        gpu: None,
        precision: Precision::Exact,
    };
    Hub::from_environment().load(&choice, Device::Cpu, &Reporter::silent()).unwrap()
}

fn cat() -> Picture {
    Picture::open(&in_project("assets/samples/cat.jpg")).unwrap()
}

fn request(mode: Mode) -> Request {
    Request { mode, hashtag: None, opening: String::new(), count: 5, candidates: 16, creativity: 0.5, seed: 7 }
}

fn batch(numbers: std::ops::Range<usize>) -> Batch<'static> {
    Batch { mode: Mode::Sarcasm, hashtag: None, opening: "", temperature: 0.7, seed: 3, numbers }
}

#[test]
fn the_middle_of_the_creativity_range_is_the_reference_temperature() {
    assert_eq!([0.0, 0.5, 1.0].map(temperature), [0.35, 0.7, 1.4]);
}

#[test]
fn the_best_distinct_candidates_come_first() {
    let captions = write(&mut Script::default(), &cat(), &request(Mode::Humour), &Reporter::silent()).unwrap();
    assert_eq!(captions.iter().map(|caption| caption.text.as_str()).collect::<Vec<_>>(), LINES[..5]);
}

#[test]
fn a_shortfall_is_retried_and_then_reported() {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&notices);
    let reporter = Reporter::listening(move |event| {
        if let Event::Notice(text) = event {
            log.lock().unwrap().push(text);
        }
        true
    });
    let captions =
        write(&mut Script::default(), &cat(), &Request { count: 8, ..request(Mode::Humour) }, &reporter).unwrap();
    assert_eq!(captions.len(), LINES.len());
    assert!(matches!(&notices.lock().unwrap()[..], [notice] if notice.starts_with("Only 6 of 64 candidates")));
}

#[test]
fn a_candidate_is_the_same_alone_as_in_a_batch() {
    let (mut writer, cat, silent) = (tiny(), cat(), Reporter::silent());
    let together = writer.write(&cat, &batch(0..12), &silent).unwrap();
    let alone: Vec<_> =
        (0..12).flat_map(|number| writer.write(&cat, &batch(number..number + 1), &silent).unwrap()).collect();
    assert!(together.len() >= 10);
    assert_eq!(together.len(), alone.len());
    for (a, b) in together.iter().zip(&alone) {
        assert_eq!(a.answer, b.answer);
        assert!((a.rank_score - b.rank_score).abs() < 1e-4);
    }
}

#[test]
fn sampling_and_scoring_agree_on_the_rank() {
    let (mut writer, cat, silent) = (tiny(), cat(), Reporter::silent());
    // The first has enough tokens to be ranked in several passes.
    for batch in
        [batch(0..150), Batch { opening: "My boss", ..batch(0..4) }, Batch { hashtag: Some("thanks"), ..batch(0..4) }]
    {
        let candidates = writer.write(&cat, &batch, &silent).unwrap();
        assert!(!candidates.is_empty());
        for candidate in candidates {
            let score = writer.score(&cat, Mode::Sarcasm, &candidate.answer, &silent).unwrap();
            assert!((score.rank - candidate.rank_score).abs() < 1e-4, "{}", candidate.answer);
        }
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
        let captions = write(writer.as_mut(), &cat, &request, &Reporter::silent()).unwrap();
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
    let vocabulary = Vocabulary::open(&in_project("tests/fixtures/tiny/model/tokenizer.json"), 1000).unwrap();
    let caption = "An <image> and <end_of_utterance>";
    let tokens = vocabulary.phrase(caption).unwrap();
    assert!(tokens.iter().all(|&token| !vocabulary.is_special(token)));
    assert_eq!(vocabulary.text(&tokens).trim(), caption);
}

#[test]
fn a_caption_may_have_256_tokens_and_no_more() {
    let vocabulary = Vocabulary::open(&in_project("tests/fixtures/tiny/model/tokenizer.json"), 1000).unwrap();
    assert_eq!(vocabulary.answer(&vec!["cat"; 256].join(" ")).unwrap().tokens.len(), 257);
    for words in [257, 1_000_000] {
        assert!(
            vocabulary.answer(&vec!["cat"; words].join(" ")).is_err_and(|e| e.to_string().contains("limit is 256"))
        );
    }
}

#[test]
fn every_token_belongs_to_one_word() {
    let caption = "Day  3: the café 🚀";
    let explanation = tiny().explain(&cat(), Mode::Humour, caption, None, &Reporter::silent()).unwrap();
    let words = explanation.words();
    assert_eq!(words.iter().map(|word| word.text).collect::<Vec<_>>(), ["Day", "3:", "the", "café", "🚀"]);
    assert!(words.iter().flat_map(|word| word.tokens.clone()).eq(0..explanation.saliency.len()));
    assert_eq!(explanation.tokens[words[1].tokens.clone()].concat(), "  3:");
}
