//! `punchline explain`.

use std::sync::Arc;

use anyhow::bail;
use serde::Serialize;

use super::args::ExplainArgs;
use super::console::{Console, print, print_json};
use crate::dataset::{self, Mode};
use crate::device::Device;
use crate::error::Error;
use crate::explain::{Explanation, Map, Method, overlay};
use crate::picture::{self, Picture};

const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];

#[derive(Serialize)]
struct Output<'a> {
    image: &'a str,
    caption: &'a str,
    mode: Mode,
    device: Device,
    method: Method,
    token: Option<usize>,
    map: &'a Map,
    tokens: &'a [String],
    logprobs: &'a [f32],
    saliency: &'a [f32],
}

pub fn run(args: &ExplainArgs, console: &mut Console) -> anyhow::Result<()> {
    let picture = Arc::new(Picture::open(&args.picture)?);
    if let Some(out) = &args.out {
        picture::format_for(out)?;
        if out.canonicalize().is_ok_and(|out| args.picture.canonicalize().is_ok_and(|source| source == out)) {
            bail!(Error::file(out, "this is the picture itself. Give the heatmap another name"));
        }
    }
    let (mode, token) = (args.tone.mode(), args.token);
    let (asked, caption) = (Arc::clone(&picture), dataset::with_hashtag(args.tone.hashtag.as_deref(), &args.caption));
    let (explanation, device) =
        console.ask(move |captioner, reporter| captioner.explain(&asked, mode, &caption, token, reporter))?;

    let map = explanation.map(args.method);
    if let Some(out) = &args.out {
        picture::save(&overlay::blend(picture.pixels.clone(), map, overlay::DEFAULT_OPACITY), out)?;
    }
    if !args.json {
        return Ok(describe(&explanation, args.method)?);
    }
    print_json(&Output {
        image: &args.picture.to_string_lossy(),
        caption: &explanation.caption,
        mode,
        device,
        method: args.method,
        token,
        map,
        tokens: &explanation.tokens,
        logprobs: &explanation.logprobs,
        saliency: &explanation.saliency,
    })
}

fn describe(explanation: &Explanation, method: Method) -> std::io::Result<()> {
    let map = explanation.map(method);
    let peak = map.peak();
    print(format_args!("{}, from 0 to {peak:.2e}. {}", method.label(), method.meaning()))?;
    for row in map.values.chunks(map.width) {
        let shade = |value: &f32| SHADES[(value / peak * (SHADES.len() - 1) as f32).round() as usize];
        // A character is about half as wide as it is tall.
        print(row.iter().flat_map(|value| [shade(value); 2]).collect::<String>())?;
    }
    print(format_args!("\n{:>3} {:<24} {:>9} {:>9}", "", "token", "log-prob", "saliency"))?;
    for (index, (token, logprob)) in explanation.tokens.iter().zip(&explanation.logprobs).enumerate() {
        let saliency = explanation.saliency.get(index).map(|value| format!("{value:.3}")).unwrap_or_default();
        print(format_args!("{index:>3} {:<24} {logprob:>9.3} {saliency:>9}", format!("{token:?}")))?;
    }
    Ok(())
}
