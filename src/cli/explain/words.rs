//! `punchline words`.

use std::sync::Arc;

use anyhow::bail;

use crate::cli::args::WordsArgs;
use crate::cli::console::{Console, print, print_json};
use crate::dataset::{DataSet, Purpose};
use crate::engine::Subject;
use crate::error::Error;
use crate::explain::survey::{self, Line};
use crate::picture::Picture;

const WORDS_SHOWN: usize = 20;

pub fn run(args: &WordsArgs, console: &mut Console) -> anyhow::Result<()> {
    let (path, split, pictures, captions) = (args.path.clone(), args.sample.split, args.sample.pictures, args.captions);
    let cases = console.job(move |_, reporter| {
        survey::cases(&DataSet::open(&path, Purpose::Writing, reporter)?, split, pictures, captions)
    })?;
    console.check_methods(args.target, Vec::new())?;
    let mut all = Vec::new();
    for own in cases.chunk_by(|a, b| a.image == b.image) {
        let Ok(picture) = Picture::open(&own[0].image).map(Arc::new).map_err(|error| console.skip(error)) else {
            continue;
        };
        for case in own {
            let subject = Subject {
                target: args.target,
                picture: Arc::clone(&picture),
                mode: case.mode,
                caption: case.caption.clone(),
            };
            match console.probe(subject, survey::saliencies) {
                Ok((words, _)) => all.push((case.clone(), words)),
                Err(Error::Input(cause)) => console.skip(format_args!("{}: {cause}", case.image.display())),
                Err(error) => bail!(error),
            }
        }
    }

    let report = survey::report(&all);
    if args.json {
        return print_json(&report);
    }
    for (heading, lines) in [("class", &report.classes), ("word", &report.words)] {
        print(format_args!("{heading:<16} {:>7}  {:<22} after the first word", "uses", "saliency (1 is usual)"))?;
        for Line { name, count, saliency, after_first } in lines.iter().take(WORDS_SHOWN) {
            let later = after_first.map(|mean| mean.to_string()).unwrap_or_default();
            print(format_args!("{name:<16} {count:>7}  {:<22} {later}", saliency.to_string()))?;
        }
        print("")?;
    }
    Ok(())
}
