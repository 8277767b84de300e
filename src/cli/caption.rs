//! `punchline caption`.

use std::path::Path;

use serde::Serialize;

use super::args::{CaptionArgs, WritingFlags};
use super::console::{Console, note, print, print_json};
use crate::batch::Shard;
use crate::caption::{self, Browsing, Caption, DEFAULT_BOOK_LINES, Request, Source, Steering, Writer, Written};
use crate::dataset::Mode;
use crate::device::Device;
use crate::engine::{Loader, ModelChoice};
use crate::error::Error;
use crate::hub::Hub;
use crate::library::Star;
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

impl WritingFlags {
    /// Without the user's stars.
    pub fn request(&self, hub: &Hub, choice: &ModelChoice) -> Request {
        let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
        Request {
            writer: self.writer.unwrap_or_else(|| choice.usual_writer(!hub.needs_download(choice, Writer::Best))),
            description: self.description.clone(),
            book: Browsing { lines: if self.no_book { 0 } else { DEFAULT_BOOK_LINES }, ..Browsing::default() },
            mode: self.tone.mode(),
            hashtag: self.tone.hashtag.clone(),
            opening: text(&self.start_with),
            steering: Steering {
                avoid: self.avoid.join(","),
                length: self.length,
                topic: text(&self.topic),
                like: text(&self.like),
            },
            count: self.count,
            candidates: self.candidates,
            creativity: self.creativity,
            seed: self.seed.unwrap_or_else(caption::random_seed),
            allow_offensive: self.allow_offensive,
            ..Request::default()
        }
    }
}

pub fn run(args: &CaptionArgs, hub: &Hub, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let (mut request, mut is_loaded) = (args.writing.request(hub, choice), false);
    request.check()?;
    request.book.stars = stars(&request);
    console.each_picture_of(args.shard.unwrap_or(Shard::WHOLE), &args.paths, |console, path, picture| {
        if !std::mem::replace(&mut is_loaded, true) {
            load_first(&request, hub, choice, console)?;
        }
        caption_one(path, picture, &request, args.json, console)
    })
}

/// Loads the model and the filter's network, and says where pictures will go.
pub fn load_first(
    request: &Request,
    hub: &Hub,
    choice: &ModelChoice,
    console: &mut Console,
) -> crate::error::Result<()> {
    choice.server.iter().filter(|_| request.writer == Writer::Server).for_each(|server| note(server.disclosure()));
    let (screen, choice) = ((!request.allow_offensive).then(|| hub.scorer(choice)), choice.clone());
    console.job(move |engine, reporter| {
        engine.choose(choice);
        engine.load(reporter).and_then(|()| screen.map_or(Ok(()), |scorer| scorer.fetch_screen(reporter)))
    })
}

/// Those that join the joke book, if the request uses it.
pub fn stars(request: &Request) -> Vec<Star> {
    let file = files::data_folder().join(library::FILE_NAME);
    let stars = if request.book.lines > 0 && file.exists() { library::starred(&file) } else { Ok(Vec::new()) };
    stars
        .inspect_err(|error| note(format_args!("note: your stars are not in the joke book: {error}")))
        .unwrap_or_default()
}

fn caption_one(
    path: &Path,
    picture: Picture,
    request: &Request,
    json: bool,
    console: &mut Console,
) -> anyhow::Result<()> {
    let asked = request.clone();
    let (image, &Request { mode, seed, .. }) = (path.to_string_lossy(), request);
    let (written, device) =
        match console.ask(move |captioner, reporter| caption::write(captioner, &picture, &asked, reporter)) {
            Err(refusal @ Error::Refused(_)) => {
                console.skip(format_args!("{image}: {refusal}"));
                return Ok(());
            }
            written => written?,
        };
    let (lack, Written { description, captions, held_back }) = (written.lack(), written);
    let held_back = held_back.len();
    if held_back > 0 {
        let count = files::count(held_back, "candidate");
        note(format_args!("note: {image}: {count} held back as possibly offensive. `--allow-offensive` shows them"));
    }
    if let Some(lack) = lack {
        console.skip(format_args!("{image}: {lack}"));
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
            print(format_args!("{place:>3}. {}{badge}", caption.answer()))?;
        }
    }
    Ok(())
}
