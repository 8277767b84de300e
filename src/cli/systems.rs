//! The systems that `--system` names.

use std::path::Path;

use crate::caption::{Baseline, Writer};
use crate::contender::{Contender, Model};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::error::{At, Error, Result};
use crate::files;
use crate::train::runs::Runs;

pub fn parse(typed: &str, choice: &ModelChoice) -> Result<(String, Contender)> {
    let (name, source) = typed.split_once('=').filter(|(name, _)| !name.contains(':')).unwrap_or(("", typed));
    let (kind, place) = source.split_once(':').map_or((source, None), |(kind, place)| (kind, Some(Path::new(place))));
    let kind = kind.trim().to_lowercase();
    let (kind, book) = kind.strip_suffix("+book").map_or((&*kind, false), |kind| (kind, true));
    let writing = |writer, baseline| {
        let mut model = Model { book, ..Model::new(ModelChoice { baseline, ..choice.clone() }, writer) };
        *model.adapter_mut() = match place.map_or_else(|| model.adapter_mut().clone(), AdapterChoice::named) {
            // The study may be resumed from another working folder.
            AdapterChoice::Folder(folder) => AdapterChoice::Folder(std::path::absolute(&folder).at(&folder)?),
            other => other,
        };
        Ok::<_, Error>(Contender::Model(Box::new(model)))
    };
    let contender = match (kind, place, book) {
        ("own", None, false) => Contender::Own,
        ("table", Some(path), false) => Contender::Table(path.to_owned()),
        ("quick", ..) => writing(Writer::Quick, None)?,
        ("best", ..) => writing(Writer::Best, None)?,
        ("server", None, _) if choice.server.is_some() => writing(Writer::Server, None)?,
        ("server", None, _) => return Err(Error::Input("the system \"server\" needs `--server`".to_owned())),
        (_, _, false) if let Some(baseline) = Baseline::named(kind) => writing(Writer::Quick, Some(baseline))?,
        ("run", Some(run), _) => {
            let run = Runs::in_data_folder(&files::data_folder()).find(&run.to_string_lossy())?;
            let model = Model::of_run(&run, &run.recipe()?, choice);
            let model =
                model.ok_or_else(|| Error::file(&run.folder, "this run trained a score, which writes nothing"))?;
            Contender::Model(Box::new(Model { book, ..model }))
        }
        _ => {
            let forms = "own, table:FILE, quick[:ADAPTER], best[:ADAPTER], server, clipcap[:DIR], blip[:DIR], mtmsg[:DIR] or run:NAME";
            return Err(Error::Input(format!("the system \"{typed}\" is not one of {forms}")));
        }
    };
    let usual = match (&contender, place) {
        (Contender::Table(path), _) => files::stem(path),
        (_, Some(place)) => format!("{kind} {}", files::name(place)),
        _ => kind.to_owned(),
    };
    Ok((if name.is_empty() { usual + if book { " with book" } else { "" } } else { name.to_owned() }, contender))
}
