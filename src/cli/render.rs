//! `punchline render`.

use serde_json::json;

use super::args::RenderArgs;
use super::console::{Console, print_json};
use crate::jobs::Event;
use crate::meme::{self, Design, Typesetter};
use crate::picture::{self, Picture};

pub fn run(args: RenderArgs, console: &mut Console) -> anyhow::Result<()> {
    anyhow::ensure!(!args.caption.trim().is_empty(), "the caption is empty");
    picture::format_for(&args.out)?;
    let RenderArgs { picture, out, .. } = args;
    let design = Design {
        shifts: [args.move_top, args.move_bottom],
        keeps: args.crop_at,
        ..Design::new(&args.caption, args.look.look())
    };
    let report = console.job(move |_, reporter| {
        let (meme, warning) = meme::render(&mut Typesetter::default(), &design, &Picture::open(&picture)?.pixels)?;
        warning.into_iter().for_each(|warning| reporter.send(Event::Notice(warning)));
        meme::save(&meme, &picture, &out)?;
        Ok(json!({ "out": out.to_string_lossy(), "width": meme.width(), "height": meme.height() }))
    })?;
    if args.json { print_json(&report) } else { Ok(()) }
}
