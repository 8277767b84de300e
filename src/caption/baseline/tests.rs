//! On the tiny networks of `scripts/baseline_reference.py`, against PyTorch's answers.

use std::collections::BTreeMap;

use serde_json::Value;

use super::*;
use crate::caption::{Batch, Captioner};
use crate::dataset::Mode;
use crate::device::{Device, Precision};
use crate::explain::{Explanation, Focus, Method, Settings, TokenMethod};
use crate::hub::AdapterChoice;
use crate::nn::Backend;
use crate::nn::candle::{Learns, Tuning};
use crate::nn::tests::error;
use crate::perceive::tests::{fixtures, networks, page};
use crate::score::Scorer;

const CAPTION: &str = "the cat has read your diary";
/// Each with its folder of weights.
const SYSTEMS: [(Baseline, &str); 4] = [
    (Baseline::ClipCap, "mlp"),
    (Baseline::ClipCap, "transformer"),
    (Baseline::Blip, "blip"),
    (Baseline::Mtmsg, "mtmsg"),
];

fn expected(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../../../tests/fixtures/tiny-systems.json")).unwrap()[name].take()
}

fn numbers(value: &Value) -> Vec<f32> {
    Vec::deserialize(value).unwrap()
}

fn cat() -> Picture {
    Picture::open(&fixtures().join("../../../assets/samples/cat.jpg")).unwrap()
}

fn weights(baseline: Baseline, name: &str) -> Weights {
    match baseline {
        Baseline::Blip => Weights::untrained(Design::Blip { plan: Default::default() }, 0),
        _ => Weights::open(baseline, &AdapterChoice::Folder(fixtures().join("systems").join(name))).unwrap(),
    }
}

fn system(folder: &Path, weights: &Weights, learns: Learns, is_fused: bool) -> Box<dyn System> {
    let sources = Sources { hub: Hub::empty_and_offline(), own: Some(folder.into()), blip: None, cache: None };
    let on = Device::Cpu.open_whole(Precision::Exact, learns).unwrap();
    let on = Candle { fused: on.fused.filter(|_| is_fused), ..on };
    load(weights, on, &sources, &Reporter::silent()).unwrap()
}

fn captioner(folder: &Path, baseline: Baseline, name: &str) -> BaselineCaptioner {
    let scorer = Scorer::new(Hub::empty_and_offline(), crate::score::tests::tiny());
    BaselineCaptioner::new(baseline, system(folder, &weights(baseline, name), |_| false, true), scorer)
}

/// With the CPU's kernels, and with the plain arithmetic that a GPU takes.
#[test]
fn log_probabilities_and_every_gradient_match_pytorch() {
    let folder = networks();
    for ((baseline, name), is_fused) in SYSTEMS.into_iter().flat_map(|system| [(system, true), (system, false)]) {
        let (expected, weights) = (expected(name), weights(baseline, name));
        let mut system = system(folder.path(), &weights, weights.design.learns(), is_fused);
        let seen =
            Seen::deserialize(&expected["seen"]).unwrap_or_else(|_| system.look(&cat(), &Reporter::silent()).unwrap());
        let (lexicon, hashtag) = (system.lexicon(&seen), expected["hashtag"].as_str());
        let tokens = lexicon.answer(expected["caption"].as_str().unwrap_or(CAPTION)).unwrap().tokens;
        let found = read(system.as_ref(), &seen, hashtag, &[&tokens]).unwrap();
        assert!(error(&found, &numbers(&expected["logprobs"])) < 1e-4, "{name}: {found:?} {}", expected["logprobs"]);

        let mut decoder = system.decoder(&seen, hashtag, Use::Training(0)).unwrap();
        let logits = Read::new(decoder.as_mut(), lexicon.marks()[0], &[&tokens]).logits(decoder.as_mut()).unwrap();
        let loss = candle_nn::loss::cross_entropy(&logits, &Tensor::new(tokens, logits.device()).unwrap()).unwrap();
        let (gradients, mut wanted) =
            (loss.backward().unwrap(), BTreeMap::<String, [f32; 2]>::deserialize(&expected["gradients"]).unwrap());
        for (tensor, values) in system.on().tuning.iter().flat_map(Tuning::matrices) {
            let gradient = gradients.get(&values).unwrap();
            let dot = |other: &Tensor| (gradient * other).unwrap().sum_all().unwrap().to_scalar::<f32>().unwrap();
            let (found, wanted) = ([dot(gradient).sqrt(), dot(&values)], wanted.remove(&tensor).unwrap());
            let is_close = found.iter().zip(wanted).all(|(found, it)| (found - it).abs() < 2e-3 * wanted[0] + 1e-5);
            assert!(is_close, "{name}, {tensor}: {found:?} {wanted:?}");
        }
        assert!(wanted.is_empty(), "{name} does not train {wanted:?}");
    }
}

#[test]
fn the_pointer_s_share_of_each_word_matches_pytorch() {
    let (folder, expected) = (networks(), expected("mtmsg"));
    let system = system(folder.path(), &weights(Baseline::Mtmsg, "mtmsg"), |_| false, true);
    let seen = Seen::deserialize(&expected["seen"]).unwrap();
    let tokens = system.lexicon(&seen).answer(expected["caption"].as_str().unwrap()).unwrap().tokens;
    let mut decoder = system.decoder(&seen, expected["hashtag"].as_str(), Use::Tapped).unwrap();
    Read::new(decoder.as_mut(), 0, &[&tokens]).logits(decoder.as_mut()).unwrap();
    let origins = decoder.origins(&tokens).unwrap();
    assert!(error(&origins.iter().map(|it| it.copied).collect::<Vec<_>>(), &numbers(&expected["copied"])) < 1e-4);
    assert_eq!([0, 5].map(|word| origins[word].copied_from()), [None, Some(seen.words[2].bounds)]);
    assert!(origins.iter().all(|it| [it.hashtag, it.objects, it.ocr, it.caption].iter().all(|share| *share > 0.0)));
}

#[test]
fn writing_step_by_step_takes_the_tokens_that_one_pass_finds_likeliest() {
    let (folder, picture, silent) = (networks(), Picture::of_pixels(page(&["a7 7a"])), Reporter::silent());
    for (baseline, name) in SYSTEMS {
        let mut system = system(folder.path(), &weights(baseline, name), |_| false, true);
        let seen = system.look(&picture, &silent).unwrap();
        let (lexicon, batch) =
            (system.lexicon(&seen), Batch { opening: "the", mid_word: true, ..Batch::usual(Mode::Humour, 0..1) });
        let [(written, _)] = sample(system.as_ref(), &seen, &batch, &silent).unwrap().try_into().unwrap();

        let (mut tokens, [lead, end]) = (lexicon.answer("the").unwrap().tokens, lexicon.marks());
        let given = tokens.len() - 1;
        for step in 0..4 {
            let mut decoder = system.decoder(&seen, None, Use::Plain).unwrap();
            let logits = Read::new(decoder.as_mut(), lead, &[&tokens]).logits(decoder.as_mut()).unwrap();
            let top = reading::odds(&logits, 16, &[]).unwrap().top.pop().unwrap();
            match top
                .into_iter()
                .map(|it| it.0)
                .find(|it| if *it == end { step > 0 } else { lexicon.is_text(*it) })
                .unwrap()
            {
                token if token == end => break,
                token => tokens.insert(tokens.len() - 1, token),
            }
        }
        let start = format!("the{}", lexicon.spell(&tokens[given..tokens.len() - 1]));
        assert!(written.starts_with(start.trim_end_matches([' ', '\u{fffd}'])), "{name}: {written:?} {start:?}");
        let many = |seed| {
            sample(system.as_ref(), &seen, &Batch { seed, ..Batch::usual(Mode::Humour, 0..4) }, &silent).unwrap()
        };
        assert!(many(1) == many(1) && many(1) != many(2), "{name}");
    }
}

#[test]
fn every_method_explains_every_system() {
    let (folder, picture, silent) = (networks(), Picture::of_pixels(page(&["a7 7a"])), Reporter::silent());
    for (baseline, name) in SYSTEMS {
        let mut captioner = captioner(folder.path(), baseline, name);
        let mut probe = captioner.probe(&picture, Mode::Sarcasm, "#pets the cat a7").unwrap();
        let mut explanation = Explanation::new(probe.as_mut(), true, &silent).unwrap();
        let words = explanation.text.words();
        assert!(words[0].tokens.is_empty() && words[1].tokens.start == 0, "{name}: {words:?}");
        assert_eq!(explanation.text.before(words[2].tokens.start), "#pets the");
        assert!(error(&probe.read(&picture.pixels, &silent).unwrap(), &explanation.whole.terms) < 1e-4);

        let methods = explanation.depths.methods();
        assert_eq!(methods.contains(&Method::Rollout), baseline != Baseline::Mtmsg);
        for &method in methods {
            let mut map = |word: usize| {
                let (settings, tokens) =
                    (Settings { grid: Some(2), ..Settings::of(method) }, Some(words[word].tokens.clone()));
                let focus = Focus { tokens, foil: None };
                explanation.answer(probe.as_mut(), &silent, |it| it.map(settings, &focus)).unwrap()
            };
            let (first, last) = (map(1), map(3));
            assert!(first.width > 1 && first.values.iter().any(|value| *value != 0.0), "{name} {method:?}");
            assert!(method != Method::Gradcam || first != last, "{name}");
        }
        let whole = |it: &Explanation| it.saliency(TokenMethod::IntegratedGradients, &Focus::default());
        explanation.answer(probe.as_mut(), &silent, whole).unwrap();
        assert!(explanation.integral(&Focus::default()).unwrap().has_settled(), "{name}");
    }
}

#[test]
fn foreign_newer_and_cut_weights_are_refused() {
    let (folder, source) = (tempfile::tempdir().unwrap(), fixtures().join("systems/mtmsg/mtmsg.safetensors"));
    let (choice, bytes) = (AdapterChoice::Folder(folder.path().into()), std::fs::read(source).unwrap());
    let refusal = |baseline: Baseline, bytes: &[u8]| {
        std::fs::write(baseline.file_in(folder.path()), bytes).unwrap();
        Weights::open(baseline, &choice).err().unwrap().to_string()
    };
    let changed = |old: &str, new: &str| {
        let at = bytes.windows(old.len()).position(|it| it == old.as_bytes()).unwrap();
        [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
    };
    assert!(refusal(Baseline::ClipCap, &bytes).contains("not ClipCap's weights"));
    assert!(refusal(Baseline::Mtmsg, &bytes[..bytes.len() - 1]).contains("damaged"));
    assert!(refusal(Baseline::Mtmsg, &changed(r#"format\": 1"#, r#"format\": 2"#)).contains("a newer Punchline"));
    assert!(refusal(Baseline::Mtmsg, &changed(r#"heads\": 2"#, r#"heads\": 0"#)).contains("does not divide"));
}

#[test]
#[ignore = "downloads SigLIP and GPT-2"]
fn real_siglip_matches_transformers_and_the_built_in_clipcap_writes() {
    let sources = Sources { hub: Hub::from_environment(), own: None, blip: None, cache: None };
    let (weights, silent) = (Weights::open(Baseline::ClipCap, &AdapterChoice::BuiltIn).unwrap(), Reporter::silent());
    let mut system =
        load(&weights, Device::Cpu.open_whole(Precision::Exact, |_| false).unwrap(), &sources, &silent).unwrap();
    let seen = system.look(&cat(), &silent).unwrap();
    let expected: Vec<f32> = serde_json::from_str(include_str!("../../../tests/fixtures/real-siglip.json")).unwrap();
    let worst = seen.vector.iter().zip(&expected).map(|(found, wanted)| (found - wanted).abs()).fold(0.0, f32::max);
    assert!(seen.vector.len() == expected.len() && worst < 1e-3, "{worst} on {}", system.on().description());
    let written = sample(system.as_ref(), &seen, &Batch::usual(Mode::Humour, 0..8), &silent).unwrap();
    assert!(
        written.iter().filter(|(text, is_finished)| *is_finished && text.contains(' ')).count() >= 6,
        "{written:?}"
    );
}
