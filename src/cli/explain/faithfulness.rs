//! `punchline faithfulness`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::args::FaithfulnessArgs;
use crate::cli::console::{Console, note, print, print_json};
use crate::dataset::{self, DataSet, Mode, Purpose};
use crate::engine::{ModelChoice, Subject};
use crate::error::{Error, Result};
use crate::explain::faithfulness::{self, Curves, Summary};
use crate::explain::survey::{self, Case};
use crate::explain::{Focus, Settings};
use crate::files;
use crate::picture::{self, Picture};

const MAX_FILE_BYTES: u64 = 1_000_000_000;

/// A line of `--out`.
#[derive(Serialize, Deserialize)]
struct Measured {
    image: PathBuf,
    caption: String,
    mode: Mode,
    /// The model, methods and steps. Lines that differ in these cannot be pooled.
    plan: Value,
    curves: Vec<Curves>,
}

pub fn run(args: &FaithfulnessArgs, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let cases = cases(args, console)?;
    let methods: Vec<Settings> = args.methods(choice).iter().map(|method| args.flags.settings(*method)).collect();
    let [model, adapter, precision] = choice.names(args.target);
    let plan = json!({
        "target": args.target, "model": model, "adapter": adapter, "precision": precision, "methods": methods, "steps": args.steps,
    });
    let mut kept = args.out.as_deref().map_or(Ok(Vec::new()), |path| read(path, &plan))?;

    console.check_methods(args.target, methods.clone())?;

    let mut all = Vec::new();
    for (place, Case { image, mode, caption }) in cases.iter().cloned().enumerate() {
        if let Some(known) =
            kept.iter().find(|line| (&line.image, &line.caption, line.mode) == (&image, &caption, mode))
        {
            all.push(known.curves.clone());
            continue;
        }
        let Ok(picture) = Picture::open(&image).map(Arc::new).map_err(|error| console.skip(error)) else { continue };
        note(format_args!("{} of {}: {}", place + 1, cases.len(), files::name(&image)));
        let (subject, methods, steps) =
            (Subject { target: args.target, picture, mode, caption: caption.clone() }, methods.clone(), args.steps);
        let measured = console.probe(subject, move |probe, reporter| {
            faithfulness::measure(probe, &methods, &Focus::default(), steps, reporter)
        });
        let curves = match measured {
            Ok((curves, _)) => curves,
            Err(Error::Input(cause)) => {
                console.skip(format_args!("{}: {cause}", image.display()));
                continue;
            }
            Err(error) => bail!(error),
        };
        all.push(curves.clone());
        kept.push(Measured { image, caption, mode, plan: plan.clone(), curves });
        if let Some(path) = &args.out {
            let lines = kept
                .iter()
                .map(|line| Ok(serde_json::to_string(line)? + "\n"))
                .collect::<serde_json::Result<String>>()?;
            files::write_atomically(path, lines.as_bytes())?;
        }
    }

    let maps = faithfulness::summarise(&all);
    match (all.len(), args.json) {
        (0, _) => Ok(()),
        (pictures, true) => print_json(&json!({ "pictures": pictures, "plan": plan, "maps": maps })),
        (_, false) => Ok(describe(&maps)?),
    }
}

fn cases(args: &FaithfulnessArgs, console: &mut Console) -> Result<Vec<Case>> {
    if let Some(caption) = &args.caption {
        let caption = dataset::with_hashtag(args.tone.hashtag.as_deref(), caption);
        return Ok(vec![Case { image: args.path.clone(), mode: args.tone.mode(), caption }]);
    }
    if picture::named_as_picture(&args.path) {
        return Err(Error::file(&args.path, "one picture needs a `--caption`"));
    }
    let (path, split, pictures) = (args.path.clone(), args.sample.split, args.sample.pictures);
    console
        .job(move |_, reporter| survey::cases(&DataSet::open(&path, Purpose::Writing, reporter)?, split, pictures, 1))
}

fn read(path: &Path, plan: &Value) -> Result<Vec<Measured>> {
    let text = if path.exists() { files::read_text(path, MAX_FILE_BYTES)? } else { String::new() };
    let lines = serde_json::Deserializer::from_str(&text).into_iter().collect::<serde_json::Result<Vec<Measured>>>();
    let lines = lines.map_err(|error| {
        Error::file(path, format!("this is not a file of curves ({error}). Give `--out` another name"))
    })?;
    let (maps, points) = (
        plan["methods"].as_array().map_or(0, Vec::len) + faithfulness::BASELINES,
        plan["steps"].as_u64().unwrap_or(0) + 1,
    );
    let is_whole =
        |curves: &Curves| [&curves.deletion, &curves.insertion].iter().all(|curve| curve.len() as u64 == points);
    let fits = |line: &Measured| line.plan == *plan && line.curves.len() == maps && line.curves.iter().all(is_whole);
    let refusal = || Error::file(path, "its curves are of another model or other settings. Give `--out` another name");
    lines.iter().all(fits).then_some(lines).ok_or_else(refusal)
}

fn describe(maps: &[Summary]) -> std::io::Result<()> {
    let row = |[name, a, b, c]: [String; 4]| print(format_args!("{name:<18} {a:<26} {b:<26} {c}"));
    row(["map", "deletion (low is good)", "insertion (high is good)", "over random"].map(String::from))?;
    maps.iter().try_for_each(|Summary { curves, deletion_area, insertion_area, over_random }| {
        let name = format!("{}{}", curves.name, if curves.baseline { " (baseline)" } else { "" });
        row([name, format!("{deletion_area:.3}"), format!("{insertion_area:.3}"), format!("{over_random:.3}")])
    })
}
