//! `punchline bench`.

use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use super::args::BenchArgs;
use super::console::{Console, print, print_json};
use crate::bench::{Bench, Report, Subject};
use crate::caption::Writer;
use crate::dataset::Mode;
use crate::device::Device;
use crate::engine::{self, ModelChoice};
use crate::explain::{Explanation, Target};
use crate::hub::Hub;
use crate::kernels::{Kernels, Peak};
use crate::picture::Picture;

/// Of 15 tokens.
const CAPTION: &str = "When you open the fridge for the third time and nothing new has appeared.";

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    report: Report,
    device: Device,
    threads: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu_peak: Option<Peak>,
}

pub fn run(args: &BenchArgs, hub: Hub, choice: ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let picture = Picture::open(&args.picture)?;
    let &BenchArgs { writer, runs, random_weights, peak, .. } = args;
    let output = console.job(move |engine, reporter| {
        let report = engine.with_fallback(reporter, |engine| {
            let subject = || {
                if random_weights {
                    return Ok(Subject::random(writer));
                }
                let larger = (writer == Writer::Best).then(|| choice.open_larger(&hub, reporter)).transpose()?;
                Ok(Subject::real(choice.open(&hub, reporter)?, larger))
            };
            engine.device().open(
                choice.precision,
                choice.gpu.as_deref(),
                Bench { subject, picture: &picture.pixels, runs, reporter },
            )
        })?;
        Ok(Output {
            report,
            device: engine.device(),
            threads: rayon::current_num_threads(),
            cpu_peak: peak.then(|| Kernels::best().peak()),
        })
    })?;
    if args.json {
        return print_json(&output);
    }
    let Report { load_s, vision_s, describe_s, prefill_s, decode_s, total_s, .. } = output.report;
    let described = describe_s.map(|seconds| ("describe", seconds));
    let writing = [("prefill", prefill_s), ("decode", decode_s), ("total", total_s)];
    for (stage, seconds) in [("load", load_s), ("vision", vision_s)].into_iter().chain(described).chain(writing) {
        print(format_args!("{stage:<8} {seconds:>8.3} s"))?;
    }
    if let Some(Peak { int8_gops, f32_gflops, memory_gb_s }) = output.cpu_peak {
        print(format_args!(
            "CPU peak: {int8_gops:.0} GOP/s in 8 bits, {f32_gflops:.0} GFLOP/s in f32, {memory_gb_s:.1} GB/s"
        ))?;
    }
    Ok(())
}

/// From a picture that the model has not seen to every token's map and saliency.
pub fn run_explaining(args: &BenchArgs, console: &mut Console) -> anyhow::Result<()> {
    let (mut pixels, mut times) = (Picture::open(&args.picture)?.pixels, Vec::new());
    let mut tokens = 0;
    for run in 0..=args.runs {
        // A changed pixel makes it another picture, for which nothing is cached.
        pixels[(0, 0)].0[..2].copy_from_slice(&(run as u16).to_le_bytes());
        let picture = Arc::new(Picture::of_pixels(pixels.clone()));
        let subject =
            engine::Subject { target: Target::Generator, picture, mode: Mode::Humour, caption: CAPTION.to_owned() };
        let start = Instant::now();
        tokens = console.probe(subject, |probe, reporter| Explanation::new(probe, true, reporter))?.0.text.spans.len();
        times.extend((run > 0).then(|| start.elapsed().as_secs_f64()));
    }
    times.sort_by(f64::total_cmp);
    let explain_s = times[times.len() / 2];
    if args.json {
        return print_json(&serde_json::json!({ "explain_s": explain_s, "caption": CAPTION, "tokens": tokens }));
    }
    Ok(print(format_args!("explain  {explain_s:>8.3} s for {tokens} tokens"))?)
}
