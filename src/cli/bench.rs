//! `punchline bench`.

use serde::Serialize;

use super::args::BenchArgs;
use super::console::{Console, print, print_json};
use crate::bench::{Bench, Report, Subject};
use crate::caption::Writer;
use crate::device::Device;
use crate::engine::ModelChoice;
use crate::hub::Hub;
use crate::kernels::{Kernels, Peak};
use crate::picture::Picture;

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
