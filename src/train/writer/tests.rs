use std::fs;
use std::sync::Arc;

use super::*;
use crate::dataset::{DataSet, Mode, Purpose, Split};
use crate::device::Precision;
use crate::engine::AdapterChoice;
use crate::jobs::Worker;
use crate::nn::tests::error;
use crate::train::optimiser::{Gradients, Slot};
use crate::train::runs::State;
use crate::train::tests::{Bench, fixture, tensors, values};
use crate::train::{Subject, examples, selection};

fn pupil(bench: &Bench) -> Pupil {
    prepare(
        &bench.recipe,
        bench.recipe.model.kind.reader(),
        &bench.run(),
        Device::Cpu,
        &bench.workshop,
        &Reporter::silent(),
    )
    .unwrap()
}

/// The mean gradient over the examples, by name.
fn gradients(pupil: &Pupil) -> Vec<(String, Vec<f32>)> {
    let slots: Vec<_> = pupil.weights().into_iter().map(|weights| Slot::new(weights).unwrap()).collect();
    let mut sums = Gradients::default();
    for example in 0..pupil.examples() {
        pupil.study(example, 0, &mut |loss| sums.add(&slots, &loss.backward()?)).unwrap();
    }
    let mean = |sum: Tensor| values(&(sum / pupil.examples() as f64).unwrap());
    slots.into_iter().zip(sums.0).map(|(slot, sum)| (slot.name, mean(sum))).collect()
}

fn assert_gradients_match_pytorch(device: Device) {
    let (bench, expected) = (Bench::new(), tensors(&fixture("expected.safetensors")));
    let found = gradients(
        &prepare(&bench.recipe, Writer::Quick, &bench.run(), device, &bench.workshop, &Reporter::silent()).unwrap(),
    );
    assert_eq!(found.len(), 28);
    for (name, gradient) in found {
        let error = error(&gradient, &values(&expected[&format!("gradient/{name}")]));
        assert!(error < 1e-4, "{name} is off by {error} of its largest value");
    }
}

#[test]
fn one_step_s_gradients_match_pytorch() {
    assert_gradients_match_pytorch(Device::Cpu);
}

#[test]
#[cfg(any(feature = "cuda", feature = "metal"))]
#[ignore = "needs a GPU"]
fn they_do_so_on_a_gpu() {
    assert_gradients_match_pytorch(if cfg!(feature = "cuda") { Device::Cuda } else { Device::Metal });
}

/// The cosine between the gradients in 8 bits and in f32.
fn agreement(mut bench: Bench) -> f32 {
    bench.recipe.machine.precision = Precision::Exact;
    let flat = |pupil: &Pupil| gradients(pupil).into_iter().flat_map(|(_, gradient)| gradient).collect::<Vec<_>>();
    let exact = pupil(&bench);
    bench.recipe.machine.precision = Precision::Fast;
    // On the same picture tokens, so that only the decoder's arithmetic differs.
    let (exact, fast) = (flat(&exact), flat(&Pupil { features: exact.features, ..pupil(&bench) }));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(&exact, &fast) / (dot(&exact, &exact) * dot(&fast, &fast)).sqrt()
}

#[test]
fn the_gradient_in_8_bits_points_the_same_way() {
    // The tiny model is touchy: in PyTorch, noise of the size of 8-bit rounding gives 0.95 to 0.997.
    let cosine = agreement(Bench::new());
    assert!(cosine > 0.95, "{cosine}");
}

#[test]
#[ignore = "downloads the 1 GB model"]
fn on_the_real_model_it_does_so_closely() {
    let mut bench = Bench::on_samples();
    (bench.recipe.model, bench.recipe.lora, bench.recipe.data.max_pictures) =
        (Default::default(), Default::default(), 1);
    bench.recipe.model.set_start(AdapterChoice::BuiltIn);
    let work = move |(): &mut (), _: &Reporter| Ok(agreement(bench));
    let cosine = Worker::spawn("deep stack", (), Arc::new(|| {})).submit(work).wait(drop).unwrap();
    assert!(cosine > 0.99, "{cosine}");
}

#[test]
fn a_tree_gives_the_same_loss_as_separate_sequences_in_fewer_rows() {
    let bench = Bench::new();
    let pupil = pupil(&bench);
    let example = &pupil.examples.train[0];
    let (trunk, exchanges) = (pupil.trunk(example).unwrap(), pupil.exchanges(example).unwrap());
    let [(one, together, few), (three, apart, many)] = [usize::MAX, 1].map(|most_targets| {
        let trees = packing::pack(&trunk, pupil.decoder.width(), &exchanges, most_targets);
        let tally = |packed| measure(&pupil.on, &pupil.decoder, packed, &pupil.recipe.loss, 1.0).unwrap().0;
        let total = trees.iter().map(tally).fold(Tally::default(), |sum, part| sum + part);
        (trees.len(), total, trees.iter().map(|packed| packed.tree.len()).sum::<usize>())
    });
    assert_eq!((one, three, together.tokens), (1, 3, apart.tokens));
    assert!((together.means()[0] - apart.means()[0]).abs() < 1e-5 && 3 * few < 2 * many);
}

#[test]
fn a_start_of_lower_rank_is_unchanged_and_one_that_does_not_fit_is_refused() {
    let mut bench = Bench::new();
    let loss = |bench: &Bench| pupil(bench).study(0, 0, &mut |_| Ok(())).unwrap().loss;
    let same_shape = loss(&bench);
    (bench.recipe.lora.rank, bench.recipe.lora.alpha, bench.recipe.lora.layers) = (8, 1.0, 99);
    assert!((loss(&bench) / same_shape - 1.0).abs() < 1e-5);

    let refusal = |bench: &Bench| bench.train(&bench.run()).error.unwrap();
    bench.recipe.lora.rank = 2;
    assert!(refusal(&bench).contains("its rank is 3"));
    (bench.recipe.lora.rank, bench.recipe.lora.layers) = (3, 1);
    assert!(refusal(&bench).contains("outside the 1 layers"));
    bench.recipe.model.set_start(AdapterChoice::BuiltIn);
    assert!(refusal(&bench).contains("another model"));
}

#[test]
fn the_recipe_chooses_captions_and_holds_out_whole_pictures() {
    let mut bench = Bench::new();
    let mut table = "image,text,score,mode,split\n".to_owned();
    for picture in 0..31 {
        fs::copy(fixture("../pictures/clean.png"), bench.home.path().join(format!("{picture}.png"))).unwrap();
        let split = if picture == 30 { "test" } else { "" };
        for (text, score, mode) in [("low", 1, ""), ("top", 9, ""), ("mid", 5, "sarcasm"), ("plain", 99, "plain")] {
            table += &format!("{picture}.png,{text},{score},{mode},{split}\n");
        }
    }
    fs::write(bench.home.path().join("captions.csv"), table).unwrap();
    let set = DataSet::open(bench.home.path(), Purpose::Writing, &Reporter::silent()).unwrap();
    let select = |recipe: &Recipe| {
        let chosen = selection::select(&set, recipe);
        let valid =
            chosen.iter().filter(|one| one.split == Split::Valid).map(|one| crate::files::name(&one.entry.path));
        let captions = chosen[0].captions.iter().map(|(ask, caption)| format!("{ask:?} {}", caption.answer));
        (chosen.len(), valid.collect::<Vec<_>>().join(" "), captions.collect::<Vec<_>>().join(", "))
    };
    bench.recipe.data.valid_fraction = 0.1;
    assert_eq!(select(&bench.recipe), (30, "0.png 6.png 8.png".into(), "Humour low, Humour top, Sarcasm mid".into()));
    (bench.recipe.seed, bench.recipe.data.max_captions, bench.recipe.data.max_pictures) = (5, 2, 4);
    assert_eq!(select(&bench.recipe), (7, "0.png 6.png 8.png".into(), "Humour top, Sarcasm mid".into()));
    (bench.recipe.data.min_score, bench.recipe.data.mode) = (Some(5.5), Mode::Sarcasm);
    assert_eq!(select(&bench.recipe).2, "Sarcasm top");

    let estimate =
        estimate::Pace::measure(&bench.recipe, &bench.workshop.hub).unwrap().estimate(&bench.recipe, &set).unwrap();
    assert_eq!((estimate.train.captions, estimate.valid.pictures, estimate.steps), (4, 3, 8));
    bench.recipe.data.min_score = Some(10.0);
    assert!(examples::check_selection(&set, &bench.recipe, &selection::select(&set, &bench.recipe)).is_err());
}

#[test]
fn descriptions_are_taught_under_their_own_request_and_never_validated_on() {
    let mut bench = Bench::on_samples();
    let data = bench.home.path().join("data");
    let table = "image,text,mode,split\ncat.jpg,A,humour,valid\ncat.jpg,B,plain,valid\n\
                 rocket.jpg,C,humour,train\nrocket.jpg,D,plain,train\ncoffee.jpg,E,plain,train";
    fs::remove_file(data.join("captions.jsonl")).and_then(|()| fs::write(data.join("captions.csv"), table)).unwrap();
    let lessons = |list: &[Example]| list.iter().flat_map(|example| example.captions.clone()).collect::<Vec<_>>();
    assert_eq!(lessons(&pupil(&bench).examples.train), [(Ask::Humour, "C".into())]);

    bench.recipe.data.descriptions = true;
    let pupil = pupil(&bench);
    assert_eq!(lessons(&pupil.examples.train), [(Ask::Humour, "C".into()), (Ask::Plain, "D".into())]);
    assert_eq!(lessons(&pupil.examples.valid), [(Ask::Humour, "A".into())]);
    let request = pupil.vocabulary.text(pupil.exchanges(&pupil.examples.train[0]).unwrap()[1].0);
    assert_eq!(request, "Describe the picture in one sentence.<end_of_utterance>\nAssistant:");
    let sampled: Vec<_> = pupil.review(&Reporter::silent()).unwrap().samples.iter().map(|sample| sample.mode).collect();
    assert_eq!(sampled, [Ask::Humour, Ask::Plain]);
}

#[test]
fn the_larger_writer_learns_from_descriptions_and_then_scores_as_it_was_trained() {
    let mut bench = Bench::on_samples();
    let data = bench.home.path().join("data");
    let table = "image,text,mode\ncat.jpg,A raccoon found my keys.,humour\ncat.jpg,The cat is hiding.,plain\nrocket.jpg,Untold,humour";
    fs::remove_file(data.join("captions.jsonl")).and_then(|()| fs::write(data.join("captions.csv"), table)).unwrap();
    (bench.recipe.model.kind, bench.recipe.model.base) =
        (Subject::Larger, fixture("../tiny/writer").display().to_string());
    (bench.recipe.machine.precision, bench.recipe.schedule.epochs) = (Precision::Exact, 30);
    let loss = |bench: &Bench| {
        let pupil = pupil(bench);
        assert_eq!(pupil.examples(), 1);
        pupil.study(0, 0, &mut |_| Ok(())).unwrap().cross_entropy as f32
    };
    let (before, run) = (loss(&bench), bench.run());
    assert_eq!(bench.train(&run).state, State::Finished);
    bench.recipe.model.set_start(AdapterChoice::Folder(run.folder.clone()));
    let after = loss(&bench);
    assert!(after < 0.5 * before, "{before} became {after}");

    let (on, silent) = (Candle::new(candle_core::Device::Cpu), Reporter::silent());
    let parts = bench.recipe.choice().open_larger(&bench.workshop.hub, &silent).unwrap();
    let mut writer = larger::LargerWriter::load(&on, parts, &silent).unwrap();
    let (_, logprobs) = writer.score(&on, "The cat is hiding.", Mode::Humour, "A raccoon found my keys.").unwrap();
    assert!((logprobs.iter().sum::<f32>() + after).abs() < 1e-3);
}

#[test]
fn an_adapter_saved_in_f16_is_the_same_but_for_rounding() {
    let mut bench = Bench::new();
    let loss = |bench: &Bench| pupil(bench).study(0, 0, &mut |_| Ok(())).unwrap().loss;
    let (before, folder) = (loss(&bench), bench.home.path().to_owned());
    bench.recipe.model.save_f16 = true;
    pupil(&bench).export(&folder).unwrap();
    let saved = tensors(&folder.join("adapter_model.safetensors"));
    assert!(saved.values().all(|tensor| tensor.dtype() == DType::F16));
    bench.recipe.model.set_start(AdapterChoice::Folder(folder));
    assert!((loss(&bench) / before - 1.0).abs() < 1e-3);
}

#[test]
fn what_fails_only_on_a_closer_look_is_skipped_and_listed_too() {
    let bench = Bench::on_samples();
    let data = bench.home.path().join("data");
    let mut damaged = fs::read(fixture("../pictures/clean.png")).unwrap();
    damaged[200..900].fill(0xff);
    fs::write(data.join("damaged.png"), damaged)
        .and_then(|()| fs::copy(data.join("cat.jpg"), data.join("copy.jpg")))
        .unwrap();
    let table = format!(
        "image,text,split\ncat.jpg,A,valid\ncopy.jpg,B,\nrocket.jpg,C,\nrocket.jpg,{},\ndamaged.png,D,",
        "é".repeat(300)
    );
    fs::remove_file(data.join("captions.jsonl")).and_then(|()| fs::write(data.join("captions.csv"), table)).unwrap();

    let run = bench.run();
    let status = bench.train(&run);
    let notes = status.notes.join("\n");
    assert_eq!(status.state, State::Finished);
    for words in
        ["1 duplicate picture", "line 5: the caption is too long", "line 6: ", "Trains on 1 picture with 1 caption"]
    {
        assert!(notes.contains(words), "{notes}");
    }
    assert!(
        fs::read_to_string(run.folder.join("skipped.txt"))
            .unwrap()
            .starts_with("2 rows skipped: 1 bad row, 1 broken picture")
    );
}
