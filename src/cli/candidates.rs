//! `punchline candidates`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::args::CandidatesArgs;
use super::console::{Console, print_json};
use crate::caption::{self, Browsing, Caption, Request, Writer};
use crate::dataset::Mode;

#[derive(Serialize)]
struct Row<'a> {
    image: &'a str,
    mode: Mode,
    #[serde(flatten)]
    caption: &'a Caption,
    seed: u64,
    creativity: f32,
}

pub fn run(args: &CandidatesArgs, console: &mut Console) -> anyhow::Result<()> {
    let request = |mode, writer, candidates, lines| Request {
        writer,
        book: Browsing { lines, ..Browsing::default() },
        mode,
        count: candidates,
        candidates,
        creativity: args.creativity,
        seed: args.seed,
        allow_offensive: true,
        ..Request::default()
    };
    let both = |mode| [request(mode, Writer::Quick, args.quick, args.book), request(mode, Writer::Best, args.best, 0)];
    console.each_picture(&args.paths, |console, path, picture| {
        let (picture, image, mut description) = (Arc::new(picture), path.to_string_lossy(), String::new());
        for request in Mode::ALL.into_iter().flat_map(both) {
            let (picture, mode) = (Arc::clone(&picture), request.mode);
            let (written, _) =
                console.ask(move |captioner, reporter| caption::candidates(captioner, &picture, &request, reporter))?;
            let (seed, creativity) = (args.seed, args.creativity);
            let mut rows =
                written.captions.iter().map(|caption| Row { image: &image, mode, caption, seed, creativity });
            rows.try_for_each(|row| print_json(&row))?;
            description = written.description;
        }
        print_json(&json!({ "image": image, "mode": "plain", "text": description, "source": caption::Source::Quick }))
    })
}
