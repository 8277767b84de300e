//! `punchline perceive`.

use serde_json::json;

use super::args::PerceiveArgs;
use super::console::{Console, print, print_json};
use crate::markup::one_line;
use crate::perceive::Perceiver;

pub fn run(args: &PerceiveArgs, console: &mut Console) -> anyhow::Result<()> {
    let ([reads, detects], features, side) = (args.layers(), args.features, args.side);
    console.each_picture(&args.paths, |console, path, picture| {
        let (words, objects) = console.score(move |scorer, reporter| {
            let perceiver = &mut scorer.perceiver;
            perceiver.side = side;
            let words = reads.then(|| perceiver.words(&picture, reporter)).transpose()?;
            let detect = if features { Perceiver::objects } else { Perceiver::sure_objects };
            let objects = detects.then(|| detect(perceiver, &picture, reporter));
            Ok((words, objects.transpose()?))
        })?;
        if args.json {
            return print_json(&json!({"image": path.to_string_lossy(), "words": words, "objects": objects}));
        }
        print(path.display())?;
        for (name, found, between) in [("words", words, " "), ("objects", objects, ", ")] {
            let Some(found) = found else { continue };
            let labels = found.into_iter().map(|one| one.label).collect::<Vec<_>>().join(between);
            print(format_args!(
                "  {name}: {}",
                if labels.is_empty() { "(none)".to_owned() } else { one_line(&labels) }
            ))?;
        }
        Ok(())
    })
}
