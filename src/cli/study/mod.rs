//! `punchline study`.

mod new;

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::args::{RatingsArgs, StudyAction, StudyArgs};
use super::console::{Console, note, print, print_json};
use crate::engine::ModelChoice;
use crate::error::{Error, Result};
use crate::files::{self, count};
use crate::study::exchange::{self, PACK_ENDING};
use crate::study::export::{self, Format};
use crate::study::report::Topic;
use crate::study::{Listing, Ratings, Report, Shelf, Study, setup, writing};

pub fn run(args: StudyArgs, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let shelf = Shelf::in_data_folder(&files::data_folder());
    let tell = |facts: Value, words: String| if args.json { print_json(&facts) } else { Ok(print(words)?) };
    match args.action {
        StudyAction::New(new) => {
            let (folder, order) = (new::folder(&new.study, &shelf)?, new::order(&new, choice)?);
            let study = console.job(move |_, reporter| setup::create(&folder, &order, reporter))?;
            finish(study, console, tell)
        }
        StudyAction::Resume { study } => finish(shelf.find(&study)?, console, tell),
        StudyAction::List => shelf.list().into_iter().try_for_each(|Listing { folder, title, is_pack, summary }| {
            let words = format!("{title:<24} {}", summary.as_ref().unwrap_or_else(|cause| cause));
            tell(
                json!({ "name": title, "folder": folder.to_string_lossy(), "pack": is_pack, "error": summary.err() }),
                words,
            )
        }),
        StudyAction::Pack { study, rater, out, html } => {
            let out =
                out.unwrap_or_else(|| exchange::file_name(&rater, if html { "html" } else { PACK_ENDING }).into());
            let (mut study, file) = (shelf.find(&study)?, out.display().to_string());
            let items = console.job(move |_, reporter| exchange::write_pack(&mut study, &rater, &out, reporter))?;
            tell(json!({ "file": file, "items": items }), format!("{file}: {} to rate", count(items, "item")))
        }
        StudyAction::Merge { study, results } => merge(shelf.find(&study)?, &results, args.json, console),
        StudyAction::LeaveOut { study, rater, undo } => {
            shelf.find(&study)?.leave_out(&rater, !undo)?;
            tell(
                json!({ "rater": rater, "left_out": !undo }),
                format!("{rater} {}", if undo { "counts" } else { "is left out" }),
            )
        }
        StudyAction::Score { study } => {
            let mut study = shelf.find(&study)?;
            let mut study =
                console.score(move |scorer, reporter| writing::score(&mut study, scorer, reporter).map(|()| study))?;
            let study =
                console.job(move |engine, reporter| writing::rank(&mut study, engine, reporter).map(|()| study))?;
            let scores = study.scores()?.len();
            tell(json!({ "scores": scores }), format!("{} are stored. `study report` has them", count(scores, "score")))
        }
        StudyAction::Report(source) => {
            let (report, _) = report(&source, &shelf, console)?;
            if args.json {
                return print_json(&report.to_json());
            }
            report.tables().iter().try_for_each(|table| print(table.to_plain()))?;
            Ok(report.notes().iter().try_for_each(|text| print(format_args!("note: {text}")))?)
        }
        StudyAction::Export { ratings, out, format, criterion } => {
            let format = format
                .or(Format::of_name(&out))
                .context("end the name in .csv, .jsonl, .md, .tex or .svg, or give `--format`")?;
            anyhow::ensure!(
                criterion.is_none() || format == Format::Training,
                "`--criterion` is for `--format training`"
            );
            let is_source = out.canonicalize().is_ok_and(|out| ratings.source.canonicalize().is_ok_and(|it| it == out));
            anyhow::ensure!(
                !is_source,
                "{}: this is the table that is being read. Give `--out` another name",
                out.display()
            );
            match report(&ratings, &shelf, console)? {
                (report, Some(study)) if format == Format::Training => {
                    export::write_training(&study, &report, criterion.as_deref(), &out)?;
                }
                (report, _) => export::write(&report, format, &out)?,
            }
            tell(json!({ "file": out.to_string_lossy() }), format!("Saved {}", out.display()))
        }
    }
}

fn finish(
    mut study: Study,
    console: &mut Console,
    tell: impl Fn(Value, String) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let folder = study.folder().display().to_string();
    let study = console
        .job(move |engine, reporter| writing::write(&mut study, engine, reporter).map(|()| study))
        .inspect_err(|_| note(format_args!("note: `punchline study resume` goes on with {folder}")))?;
    let design = &study.design;
    let (systems, captions) = (design.systems.iter().map(|it| &it.name), study.captions()?.values().flatten().count());
    let facts = json!({
        "name": study.name(), "folder": folder, "pictures": design.items.len(), "captions": captions,
        "systems": systems.collect::<Vec<_>>(), "seed": design.seed,
    });
    let sizes = format!("{} for {}", count(captions, "caption"), count(design.items.len(), "picture"));
    tell(facts, format!("{folder}: {sizes} are frozen. Rate them in the studio, or make each rater a `study pack`"))
}

fn merge(mut study: Study, given: &[PathBuf], json: bool, console: &mut Console) -> anyhow::Result<()> {
    let mut merged = Vec::new();
    for place in given {
        for path in exchange::results_in(place).map_err(|error| console.skip(error)).unwrap_or_default() {
            match exchange::merge(&mut study, &path) {
                Ok(outcome) if json => merged.push(json!({ "file": path.to_string_lossy(), "rater": outcome.rater, "new": outcome.new, "known": outcome.known })),
                Ok(outcome) => print(format_args!("{}: {outcome}", path.display()))?,
                Err(error) => console.skip(error),
            }
        }
    }
    let ratings = Ratings::of_study(&study)?;
    if json {
        print_json(&json!({ "merged": merged, "conflicts": ratings.conflicts }))?;
    } else if !ratings.conflicts.is_empty() {
        print(Report::new(ratings).table(Topic::Conflicts).to_plain())?;
    }
    Ok(())
}

fn report(args: &RatingsArgs, shelf: &Shelf, console: &mut Console) -> Result<(Report, Option<Study>)> {
    let (path, scale): (&Path, _) = (&args.source, args.scale);
    let (mut ratings, study) = if path.is_file() {
        let path = path.to_owned();
        (console.job(move |_, reporter| Ratings::of_table(&path, scale, reporter))?, None)
    } else {
        let study = shelf.find(path)?;
        if scale.is_some() {
            return Err(Error::Input("a study has its own scale: `--scale` is for a table".to_owned()));
        }
        (Ratings::of_study(&study)?, Some(study))
    };
    args.leave_out.iter().try_for_each(|name| ratings.leave_out(name))?;
    if args.hide_names {
        ratings.hide_names();
    }
    Ok((Report::new(ratings), study))
}
