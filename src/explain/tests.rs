use std::path::Path;

use super::faithfulness::{measure, summarise};
use super::figure::Figure;
use super::record::{self, Record};
use super::*;
use crate::caption::probe::QuickProbe;
use crate::caption::quick::{Parts, QuickWriter};
use crate::caption::scripted::Script;
use crate::caption::tests::{cat, tiny, tiny_choice};
use crate::caption::{Captioner, Writer};
use crate::dataset::Mode;
use crate::engine::{ModelChoice, Subject};
use crate::error::Error;
use crate::hub::Hub;
use crate::jobs::{Event, Reporter};
use crate::kernels::Kernels;
use crate::nn::Checkpoint;
use crate::nn::cpu::Cpu;
use crate::nn::tests::error;

fn explained(captioner: &mut dyn Captioner, caption: &str, each_token: bool) -> Explanation {
    Explanation::new(captioner.probe(&cat(), Mode::Humour, caption).unwrap().as_mut(), each_token, &Reporter::silent())
        .unwrap()
}

fn of(tokens: std::ops::Range<usize>) -> Focus {
    Focus { tokens: Some(tokens), foil: None }
}

#[test]
fn every_token_belongs_to_one_word_and_no_character_is_split() {
    let caption = "Day  3: the café e\u{301} 🚀 👩‍🚒";
    let text = explained(tiny().as_mut(), caption, false).text;
    let (words, pieces) = (text.words(), text.pieces());
    assert_eq!(words.iter().map(|word| &word.text).collect::<Vec<_>>(), caption.split_whitespace().collect::<Vec<_>>());
    assert!(words.iter().flat_map(|word| word.tokens.clone()).eq(0..text.spans.len()));
    assert_eq!(text.tokens[words[1].tokens.clone()].concat(), "  3:");

    assert!(text.tokens.iter().any(|token| token.contains('\u{fffd}')));
    assert_eq!(pieces.iter().map(|piece| piece.text.as_str()).collect::<String>(), format!("{caption}(end)"));
    assert!(pieces.iter().flat_map(|piece| piece.tokens.clone()).eq(0..text.tokens.len()));
    for whole in ["é", "e\u{301}", "🚀", "👩‍🚒"] {
        assert!(pieces.iter().any(|piece| piece.text.trim().ends_with(whole) && piece.tokens.len() > 1), "{whole}");
    }
    assert_eq!(text.before(words[2].tokens.start), "Day  3:");
}

#[test]
fn tokens_traced_together_are_as_if_traced_alone_and_need_nothing_more() {
    // Long enough for several passes.
    let (mut captioner, picture, caption) = (tiny(), cat(), "Our landlord has eaten the rent, again and again.");
    let (together, mut alone) =
        (explained(captioner.as_mut(), caption, true), explained(captioner.as_mut(), caption, false));
    let (mut probe, count) = (captioner.probe(&picture, Mode::Humour, caption).unwrap(), together.text.tokens.len());
    assert!(count > 14);
    let matrix = together.matrix(TokenMethod::GradientInput).unwrap();
    for token in [0, 5, count - 1] {
        for settings in [Method::Gradcam, Method::Attention].map(Settings::of) {
            let expected = alone
                .answer(probe.as_mut(), &Reporter::silent(), |it| it.map(settings, &of(token..token + 1)))
                .unwrap();
            assert!(error(&together.map(settings, &of(token..token + 1)).unwrap().values, &expected.values) < 1e-3);
        }
        assert!(matrix[token][token..].iter().all(|value| *value == 0.0));
    }
    // Gradient times input is linear in the target, so the rows add up to the whole caption's.
    let columns: Vec<f32> = (0..count - 1).map(|column| matrix.iter().map(|row| row[column]).sum()).collect();
    assert!(error(&columns, &together.whole.products) < 1e-3);
    assert!(
        together.whole.rivals.iter().all(|rivals| rivals.len() == RIVALS && rivals.is_sorted_by_key(|it| -it.logprob))
    );
}

/// The correlation of each method's map with that of the same model with random weights.
fn against_random_weights(folder: &Path) -> [f32; 4] {
    let (picture, silent) = (cat(), Reporter::silent());
    let [trained, random] = [false, true].map(|is_random| {
        let mut parts = Parts::open(folder, None).unwrap();
        parts.checkpoint = if is_random { Checkpoint::random() } else { parts.checkpoint };
        let mut writer = QuickWriter::load(Cpu::new(Kernels::best()), parts, &silent).unwrap();
        Explanation::new(
            &mut QuickProbe::new(&mut writer, &picture, Mode::Humour, "The cat regrets it.").unwrap(),
            false,
            &silent,
        )
        .unwrap()
    });
    [Method::Rollout, Method::RolloutPlain, Method::Gradcam, Method::Attention].map(|method| {
        let [trained, random] = [&trained, &random].map(|it| it.map(Settings::of(method), &Focus::default()).unwrap());
        trained.correlation(&random).unwrap()
    })
}

#[test]
fn maps_change_when_the_weights_are_random() {
    let found = against_random_weights(tiny_choice().model.unwrap().as_ref());
    assert!(found.iter().all(|correlation| *correlation < 0.6), "{found:?}");
}

#[test]
#[ignore = "downloads the 1 GB model"]
fn the_real_model_s_maps_do_so_too() {
    let folder =
        ModelChoice::default().weights(Writer::Quick).folder(&Hub::from_environment(), &Reporter::silent()).unwrap();
    let found = against_random_weights(&folder);
    println!("correlations with random weights: {found:?}");
    assert!(found.iter().all(|correlation| *correlation < 0.5));
}

#[test]
fn occlusion_and_the_curves_find_the_quarter_that_counts() {
    let (mut script, picture, silent) = (Script::default(), cat(), Reporter::silent());
    let mut probe = script.probe(&picture, Mode::Humour, "two words").unwrap();
    let occlusion = Settings { grid: Some(2), ..Settings::of(Method::Occlusion) };
    let mut explanation = Explanation::new(probe.as_mut(), false, &silent).unwrap();
    let map = explanation.answer(probe.as_mut(), &silent, |it| it.map(occlusion, &of(0..2))).unwrap();
    assert!(error(&map.values, &[0.0, 2.0, 0.0, 0.0]) < 0.02, "{map:?}");

    let curves = measure(probe.as_mut(), &[Settings::of(Method::Gradcam)], &Focus::default(), 4, &silent).unwrap();
    assert_eq!(
        curves.iter().map(|it| (it.name.as_str(), it.baseline)).collect::<Vec<_>>(),
        [("Grad-CAM", false), ("Random", true), ("Centre", true), ("Edges", true)]
    );
    assert!(
        error(&curves[0].deletion, &[1.0, 0.0, 0.0, 0.0, 0.0]) < 0.02
            && error(&curves[0].areas(), &[0.125, 0.875]) < 0.02
    );
    // A quarter of each ring of cells around the centre is in that quarter.
    assert!(error(&curves[2].areas(), &[0.5, 0.5]) < 0.1);
    let summaries = summarise(&[curves.clone(), curves]);
    assert!(summaries[0].over_random.interval.unwrap()[0] > 0.4 && summaries[1].over_random.mean == 0.0);
}

#[test]
fn slow_methods_report_their_progress_and_stop_when_cancelled() {
    let (mut captioner, picture) = (tiny(), cat());
    let mut probe = captioner.probe(&picture, Mode::Humour, "My boss").unwrap();
    for (need, stage) in [(Need::Occlusion(4), "Greying"), (Need::Integral(Branch::of(0..2)), "Integrating")] {
        let reporter = Reporter::listening(move |event| match event {
            Event::Progress(progress) => {
                assert!(progress.stage.starts_with(stage), "{progress:?}");
                progress.done < 3
            }
            _ => true,
        });
        assert!(matches!(need.meet(probe.as_mut(), &reporter), Err(Error::Cancelled)));
    }
}

fn record(caption: &str, focus: &Focus) -> Record {
    let subject =
        Subject { target: Target::Generator, picture: cat().into(), mode: Mode::Humour, caption: caption.to_owned() };
    let provenance = subject.provenance(&ModelChoice::default(), Path::new("photos/cat.jpg"), None);
    let explanation = explained(&mut Script::default(), caption, true);
    Record::new(&explanation, provenance, Settings::of(Method::Gradcam), TokenMethod::GradientNorm, focus).unwrap()
}

#[test]
fn an_export_keeps_text_as_text_and_overwrites_nothing() {
    let (folder, pixels) = (tempfile::tempdir().unwrap(), cat().pixels);
    // The first token's map is zero everywhere.
    let records = [record("</text> & \u{1}\u{ffff}🚀", &Focus::default()), record("two words", &of(0..1))];
    let [first, second] = [(); 2].map(|()| record::export(folder.path(), &pixels, &records, 1.0).unwrap());
    assert_eq!([&first, &second].map(|it| crate::files::name(it)), ["cat-explained", "cat-explained-2"]);

    let svg = std::fs::read_to_string(first.join("figure.svg")).unwrap();
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(&svg), 0);
    loop {
        match reader.read_event().unwrap() {
            quick_xml::events::Event::Start(_) => depth += 1,
            quick_xml::events::Event::End(_) => depth -= 1,
            quick_xml::events::Event::Eof => break,
            _ => {}
        }
    }
    assert!(
        depth == 0 && svg.contains(">&lt;/text&gt;<") && svg.contains("🚀") && !svg.contains(['\u{1}', '\u{ffff}'])
    );
    assert!(svg.contains("This map is zero everywhere.") && svg.contains(">SmolVLM-500M-Instruct,<"));
    // The hot corner of the first map, on the right-hand picture.
    assert_eq!(
        image::open(first.join("figure.png")).unwrap().to_rgb8()[(1675, 42)].0,
        overlay::Scale::Heat.colour(1.0)
    );

    let npy = std::fs::read(first.join("a.npy")).unwrap();
    assert!(
        npy.starts_with(b"\x93NUMPY\x01\x00v\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), } ")
            && npy[127] == b'\n'
    );
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, f32>(&npy[128..]), [0.0, 3.0, 0.0, 0.0]);
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(first.join("b.npy.json")).unwrap()).unwrap();
    assert_eq!(
        (&json["method"], &json["settings"]["layers"]["last"], &json["token"]),
        (&"gradcam".into(), &0.into(), &0.into())
    );
}

#[test]
fn a_figure_fits_any_shape_of_picture() {
    let (folder, records) = (tempfile::tempdir().unwrap(), [record("one", &Focus::default())]);
    for (width, height) in [(3000, 1), (1, 3000), (1, 1)] {
        Figure::new(&image::RgbImage::new(width, height), &records, 0.7).save(&folder.path().join("it.PNG")).unwrap();
        assert_eq!(image::image_dimensions(folder.path().join("it.PNG")).unwrap().0, 1720);
    }
}
