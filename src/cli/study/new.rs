//! `punchline study new`.

use std::path::{Path, PathBuf};

use crate::cli::args::NewStudyArgs;
use crate::cli::systems;
use crate::engine::ModelChoice;
use crate::error::Result;
use crate::study::protocol::{Criterion, Preset};
use crate::study::setup::Order;
use crate::study::{Shelf, Staffing};

/// A bare name is one among the studio's.
pub fn folder(given: &Path, shelf: &Shelf) -> Result<PathBuf> {
    if given.components().count() > 1 { Ok(given.to_owned()) } else { shelf.folder_for(&given.to_string_lossy()) }
}

pub fn order(args: &NewStudyArgs, choice: &ModelChoice) -> Result<Order> {
    let mut protocol = args.protocol.unwrap_or(Preset::for_mode(args.mode)).protocol();
    let criterion = |typed: &String| {
        let (name, question) = typed.split_once('=').unwrap_or((typed, ""));
        Criterion { name: name.to_owned(), question: question.trim().to_owned() }
    };
    if !args.criteria.is_empty() {
        protocol.criteria = args.criteria.iter().map(criterion).collect();
    }
    protocol.points = args.points.unwrap_or(protocol.points);
    protocol.instructions = args.instructions.clone().unwrap_or(protocol.instructions);
    let &NewStudyArgs { split, count, mode, seed, raters, per_item, checks, repeats, .. } = args;
    Ok(Order {
        pictures: args.pictures.clone(),
        split,
        count,
        mode,
        seed,
        systems: args.systems.iter().map(|typed| systems::parse(typed, choice)).collect::<Result<_>>()?,
        protocol,
        staffing: Staffing { raters, per_item: per_item.unwrap_or(raters), checks, repeats },
    })
}
