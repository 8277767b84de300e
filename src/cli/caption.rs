//! `punchline caption`.

use std::path::Path;

use serde::Serialize;

use super::args::CaptionArgs;
use super::console::{Console, print, print_json};
use crate::caption::{self, Caption, Request};
use crate::dataset::{Mode, with_hashtag};
use crate::device::Device;
use crate::picture::{self, Picture};

#[derive(Serialize)]
struct Output<'a> {
    image: &'a str,
    mode: Mode,
    device: Device,
    seed: u64,
    captions: &'a [Caption],
}

pub fn run(args: &CaptionArgs, console: &mut Console) -> anyhow::Result<()> {
    let request = Request {
        mode: args.tone.mode(),
        hashtag: args.tone.hashtag.clone(),
        opening: args.start_with.clone().unwrap_or_default(),
        count: args.count,
        candidates: args.candidates,
        creativity: args.creativity,
        seed: args.seed.unwrap_or_else(caption::random_seed),
    };
    for given in &args.paths {
        match picture::find(given) {
            Ok(paths) => paths.iter().try_for_each(|path| caption_one(path, &request, args.json, console))?,
            Err(error) => console.skip(error),
        }
    }
    Ok(())
}

/// A bad picture is skipped. A bad model or request ends the command, as it would fail every picture.
fn caption_one(path: &Path, request: &Request, json: bool, console: &mut Console) -> anyhow::Result<()> {
    let picture = match Picture::open(path) {
        Ok(picture) => picture,
        Err(error) => {
            console.skip(error);
            return Ok(());
        }
    };
    let asked = request.clone();
    let (captions, device) =
        console.ask(move |captioner, reporter| caption::write(captioner, &picture, &asked, reporter))?;
    let image = path.to_string_lossy();
    if captions.is_empty() {
        console.skip(format_args!("{image}: the model finished no caption"));
    } else if json {
        print_json(&Output { image: &image, mode: request.mode, device, seed: request.seed, captions: &captions })?;
    } else {
        print(format_args!("{image}  ({}, seed {})", request.mode.name(), request.seed))?;
        for (place, caption) in (1..).zip(&captions) {
            print(format_args!("{place:>3}. {}", with_hashtag(caption.hashtag.as_deref(), &caption.text)))?;
        }
    }
    Ok(())
}
