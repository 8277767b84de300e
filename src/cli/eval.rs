//! `punchline eval`.

use super::args::EvalArgs;
use super::console::{Console, note, print, print_json};
use super::systems;
use crate::contender::Contender;
use crate::engine::ModelChoice;
use crate::evaluate::{self, Plan};
use crate::{files, markup};

const BAD_ROWS_SHOWN: usize = 20;

pub fn run(args: EvalArgs, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let EvalArgs { references, split, mode, seed, pretokenized, scores, meteor_jar, spice_jar, .. } = args;
    let tables = args.predictions.into_iter().map(|path| Ok((files::stem(&path), Contender::Table(path))));
    let systems =
        tables.chain(args.systems.iter().map(|typed| systems::parse(typed, choice))).collect::<Result<_, _>>()?;
    let (pictures, keep_in) = (args.count, files::data_folder().join(evaluate::FOLDER));
    let plan =
        Plan { references, split, mode, systems, pictures, seed, keep_in, pretokenized, scores, meteor_jar, spice_jar };
    let results = console.submit(move |(engine, scorer), reporter| evaluate::run(&plan, engine, scorer, reporter))?;

    results.bad_rows.iter().take(BAD_ROWS_SHOWN).for_each(|row| console.skip(row));
    if let more @ 1.. = results.bad_rows.len().saturating_sub(BAD_ROWS_SHOWN) {
        console.skip(format_args!("and {more} more"));
    }
    results.notes().iter().for_each(|text| note(format_args!("note: {text}")));
    if args.json {
        results.to_json().iter().try_for_each(print_json)?;
    } else {
        results.tables().iter().try_for_each(|table| print(table.to_plain()))?;
    }
    if let Some(out) = args.out {
        let document = markup::document(&results.tables(), &results.notes(), files::has_ending(&out, "tex"));
        files::write_atomically(&out, document.as_bytes())?;
    }
    Ok(())
}
