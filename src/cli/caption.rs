//! `punchline caption`.

use std::path::Path;

use serde::Serialize;

use super::args::CaptionArgs;
use super::console::{Console, note, print, print_json};
use crate::caption::{self, Browsing, Caption, DEFAULT_BOOK_LINES, Request, Source, Writer, Written};
use crate::dataset::{Mode, with_hashtag};
use crate::device::Device;
use crate::engine::{Loader, ModelChoice};
use crate::hub::Hub;
use crate::picture::Picture;
use crate::{files, library};

#[derive(Serialize)]
struct Output<'a> {
    image: &'a str,
    mode: Mode,
    device: Device,
    seed: u64,
    description: &'a str,
    captions: &'a [Caption],
    /// How many candidates may be offensive.
    held_back: usize,
}

pub fn run(args: &CaptionArgs, hub: &Hub, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let request = Request {
        writer: args.writer.unwrap_or_else(|| choice.usual_writer(!hub.needs_download(choice, Writer::Best))),
        description: args.description.clone(),
        book: if args.no_book { Browsing::default() } else { with_stars() },
        mode: args.tone.mode(),
        hashtag: args.tone.hashtag.clone(),
        opening: args.start_with.clone().unwrap_or_default(),
        count: args.count,
        candidates: args.candidates,
        creativity: args.creativity,
        seed: args.seed.unwrap_or_else(caption::random_seed),
        allow_offensive: args.allow_offensive,
        mid_word: false,
        shows_drafts: false,
    };
    let mut screen = (!args.allow_offensive).then(|| hub.scorer(choice));
    console.each_picture(&args.paths, |console, path, picture| {
        if let Some(scorer) = screen.take() {
            console.job(move |engine, reporter| engine.load(reporter).and_then(|()| scorer.fetch_screen(reporter)))?;
        }
        caption_one(path, picture, &request, args.json, console)
    })
}

fn with_stars() -> Browsing {
    let file = files::data_folder().join(library::FILE_NAME);
    let stars = if file.exists() { library::starred(&file) } else { Ok(Vec::new()) };
    let stars = stars.inspect_err(|error| note(format_args!("note: your stars are not in the joke book: {error}")));
    Browsing { lines: DEFAULT_BOOK_LINES, stars: stars.unwrap_or_default(), known: Vec::new() }
}

fn caption_one(
    path: &Path,
    picture: Picture,
    request: &Request,
    json: bool,
    console: &mut Console,
) -> anyhow::Result<()> {
    let asked = request.clone();
    let (Written { description, captions, held_back }, device) =
        console.ask(move |captioner, reporter| caption::write(captioner, &picture, &asked, reporter))?;
    let (image, &Request { mode, seed, .. }) = (path.to_string_lossy(), request);
    let held_back = held_back.len();
    if held_back > 0 {
        let count = files::count(held_back, "candidate");
        note(format_args!("note: {image}: {count} held back as possibly offensive. `--allow-offensive` shows them"));
    }
    if captions.is_empty() && held_back > 0 {
        console.skip(format_args!("{image}: every caption was held back"));
    } else if captions.is_empty() {
        console.skip(format_args!("{image}: the model finished no caption"));
    } else if json {
        print_json(&Output {
            image: &image,
            mode,
            device,
            seed,
            description: &description,
            captions: &captions,
            held_back,
        })?;
    } else {
        print(format_args!("{image}  ({}, seed {seed})", mode.name()))?;
        if captions.iter().any(|caption| matches!(caption.source, Source::Best | Source::Book)) {
            print(format_args!("     Seen as: {description}"))?;
        }
        for (place, caption) in (1..).zip(&captions) {
            let badge = if caption.source == Source::Book { "  [joke book]" } else { "" };
            print(format_args!("{place:>3}. {}{badge}", with_hashtag(caption.hashtag.as_deref(), &caption.text)))?;
        }
    }
    Ok(())
}
