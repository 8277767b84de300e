//! The files that travel: a pack to a rater, and results back.
//!
//! Each is two lines of JSON: a heading with the kind, the format's version and a checksum, and then the contents.
//! Nothing in them is a path and nothing is compressed, so a pack can neither choose where it is written nor grow.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::store::{Store, picture_in};
use super::{Booklet, Protocol, Shelf, Study, clean_name, page};
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::Reporter;

pub const PACK_ENDING: &str = "punchpack";
pub const RESULTS_ENDING: &str = "punchresults";
pub(super) const BOOKLET: &str = "booklet";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 500_000_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Pack,
    Results,
}

#[derive(Serialize, Deserialize)]
struct Heading {
    punchline: Kind,
    version: u32,
    /// Of the second line.
    #[serde(default)]
    crc32: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Pack {
    pub booklet: Booklet,
    /// JPEG files in Base64, by number.
    pub pictures: BTreeMap<u32, String>,
    /// The rater's own so far, so that they can go on from another machine.
    pub answers: Vec<Answer>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Results {
    pub study: i64,
    pub rater: i64,
    pub answers: Vec<Answer>,
}

fn seal(kind: Kind, contents: &impl Serialize) -> serde_json::Result<String> {
    let contents = serde_json::to_string(contents)?;
    let heading = Heading { punchline: kind, version: VERSION, crc32: crc32fast::hash(contents.as_bytes()) };
    Ok(format!("{}\n{contents}\n", serde_json::to_string(&heading)?))
}

fn save(path: &Path, text: serde_json::Result<String>) -> Result<()> {
    let text = text.map_err(|error| Error::file(path, error))?;
    if text.len() as u64 > MAX_BYTES {
        let advice = "Share the pictures among more raters";
        return Err(Error::file(path, format!("it would be over the limit of {}. {advice}", files::size(MAX_BYTES))));
    }
    files::write_atomically(path, text.as_bytes())
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format!("the file is damaged ({cause}). Ask for it again"))
}

fn unseal<T: DeserializeOwned>(path: &Path, wanted: Kind) -> Result<T> {
    let text = files::read_text(path, MAX_BYTES)?;
    let (heading, contents) = text.trim().split_once('\n').unwrap_or((&text, ""));
    let name = |kind| if kind == Kind::Pack { "a pack for a rater" } else { "a rater's results" };
    let refusal = |cause: String| Err(Error::file(path, cause));
    match serde_json::from_str::<Heading>(heading) {
        Err(_) if heading.starts_with("<!doctype html>") => {
            refusal("this is the rating page itself. Open it in a browser, and press Save the results".to_owned())
        }
        Err(_) => refusal(format!("this is not {}, or its start is damaged", name(wanted))),
        Ok(Heading { version: version @ 2.., .. }) => {
            refusal(format!("a newer Punchline wrote this file (format {version}). Update Punchline to open it"))
        }
        Ok(Heading { punchline: kind, .. }) if kind != wanted => {
            refusal(format!("this is {}, not {}", name(kind), name(wanted)))
        }
        Ok(Heading { crc32, .. }) if crc32 != crc32fast::hash(contents.trim().as_bytes()) => {
            Err(damaged(path, "it was cut short or changed"))
        }
        Ok(_) => serde_json::from_str(contents).map_err(|error| damaged(path, error)),
    }
}

fn check_answers(path: &Path, answers: &[Answer], pages: usize, protocol: &Protocol) -> Result<()> {
    let odd = answers.iter().position(|one| one.page as usize >= pages || !one.reply.fits(protocol));
    odd.map_or(Ok(()), |at| {
        Err(damaged(path, format!("answer {} is off the scale or for no page of the pack", at + 1)))
    })
}

/// A name that any system takes, for one of a rater's files.
pub fn file_name(rater: &str, ending: &str) -> String {
    format!("{}.{ending}", rater.trim().replace(|c: char| !c.is_alphanumeric(), "-"))
}

/// A web page if `out` is named as one. Returns the number of pages to rate.
pub fn write_pack(study: &mut Study, rater: &str, out: &Path, reporter: &Reporter) -> Result<usize> {
    let (booklet, mut pictures) = (study.booklet(rater)?, BTreeMap::new());
    for (done, page) in booklet.pages.iter().enumerate() {
        reporter.step("Packing the pictures", done, booklet.pages.len())?;
        if let std::collections::btree_map::Entry::Vacant(place) = pictures.entry(page.picture) {
            let path = study.picture(page.picture);
            place.insert(BASE64.encode(fs::read(&path).at(&path)?));
        }
    }
    let pack = Pack { answers: study.store.answers(booklet.rater, &mut 0)?, booklet, pictures };
    let is_page = files::has_ending(out, "html") || files::has_ending(out, "htm");
    save(out, if is_page { page::render(&pack) } else { seal(Kind::Pack, &pack) })?;
    Ok(pack.booklet.pages.len())
}

/// Puts the pack on the shelf, unless it is there with its answers already. Returns its folder.
pub fn open_pack(path: &Path, shelf: &Shelf, reporter: &Reporter) -> Result<PathBuf> {
    let Pack { booklet, pictures, answers } = unseal(path, Kind::Pack)?;
    clean_name("a rater", &booklet.rater_name)
        .and(booklet.protocol.clone().checked())
        .map_err(|it| damaged(path, it))?;
    let sides = 1 + usize::from(booklet.protocol.compares);
    let is_whole =
        booklet.pages.iter().all(|page| page.captions.len() == sides && pictures.contains_key(&page.picture));
    if !is_whole || pictures.len() > super::setup::MAX_PICTURES {
        return Err(damaged(path, "its pages and its pictures do not match"));
    }
    check_answers(path, &answers, booklet.pages.len(), &booklet.protocol)?;
    let folder = shelf.folder_of_pack(&booklet);
    if Store::is_in(&folder) {
        let differs = || Error::file(path, "another pack for this rater and study is open already, with other pages");
        (Booklet::of_pack(&folder)? == booklet).then_some(()).ok_or_else(differs)?;
        return Store::open(&folder)?.add_answers(booklet.rater, &answers).map(|_| folder);
    }
    Store::create(&folder, |store| {
        for (done, (number, encoded)) in pictures.iter().enumerate() {
            reporter.step("Unpacking the pictures", done, pictures.len())?;
            let bytes = BASE64.decode(encoded).map_err(|error| damaged(path, error))?;
            files::write_atomically(&picture_in(&store.folder, *number), &bytes)?;
        }
        store.add_answers(booklet.rater, &answers)?;
        store.add_document(BOOKLET, &booklet)
    })?;
    Ok(folder)
}

/// Everything that the rater of the pack in `folder` has answered so far.
pub fn write_results(folder: &Path, out: &Path) -> Result<()> {
    let Booklet { study, rater, .. } = Booklet::of_pack(folder)?;
    let answers = Store::open(folder)?.answers(rater, &mut 0)?;
    save(out, seal(Kind::Results, &Results { study, rater, answers }))
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Merged {
    pub rater: String,
    pub new: usize,
    pub known: usize,
}

impl std::fmt::Display for Merged {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} from {}", files::count(self.new, "new answer"), self.rater)?;
        if self.known > 0 { write!(out, ", and {} that the study had already", self.known) } else { Ok(()) }
    }
}

/// A file stands for itself, and a folder for the results files directly in it.
pub fn results_in(place: &Path) -> Result<Vec<PathBuf>> {
    if !place.is_dir() {
        return Ok(vec![place.to_owned()]);
    }
    let mut found: Vec<PathBuf> = fs::read_dir(place).at(place)?.flatten().map(|entry| entry.path()).collect();
    found.retain(|file| files::has_ending(file, RESULTS_ENDING) && !files::name(file).starts_with('.'));
    found.sort();
    let none = || Error::file(place, format!("there is no .{RESULTS_ENDING} file in this folder"));
    (!found.is_empty()).then_some(found).ok_or_else(none)
}

/// The one of `studies` that the results at `path` are from.
pub fn study_of(path: &Path, studies: impl Iterator<Item = PathBuf>) -> Result<Study> {
    let Results { study: id, .. } = unseal(path, Kind::Results)?;
    let found = studies.filter_map(|folder| Study::open(&folder).ok()).find(|study| study.design.id == id);
    found.ok_or_else(|| Error::file(path, "these results are from another study, which is not in this studio"))
}

/// Takes the whole file or nothing of it.
pub fn merge(study: &mut Study, path: &Path) -> Result<Merged> {
    let Results { study: id, rater, answers } = unseal(path, Kind::Results)?;
    if id != study.design.id {
        return Err(Error::file(path, format!("these results are from another study, not from {}", study.name())));
    }
    let stranger = || Error::file(path, "this rater's pack was made from another copy of the study. Merge it there");
    let rater = study.raters()?.into_iter().find(|known| known.id == rater).ok_or_else(stranger)?;
    check_answers(path, &answers, rater.tasks.len(), &study.design.protocol)?;
    let new = study.store.add_answers(rater.id, &answers)?;
    Ok(Merged { rater: rater.name, new, known: answers.len() - new })
}
