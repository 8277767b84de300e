//! From what the user asks for to a study on the disk, with its pictures and every caption that needs no model.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::design::{Caption, Captions, Design, Item, MAX_SYSTEMS, Origin, Staffing, System};
use super::owned::DESIGN;
use super::store::{Store, picture_in};
use super::{Protocol, Study, check_distinct, clean_name, random_id};
use crate::contender::Contender;
use crate::dataset::{self, DataSet, Entry, Kind, Mode, Purpose, Split};
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::{Event, Reporter};
use crate::picture::{self, PictureId};

pub const MAX_PICTURES: usize = 10_000;
/// Of the copy that raters and models see.
const PICTURE_SIDE: u32 = 1280;

#[derive(Clone, Debug)]
pub struct Order {
    /// A data set, or a folder of pictures.
    pub pictures: PathBuf,
    pub split: Option<Split>,
    pub count: usize,
    pub mode: Mode,
    pub seed: u64,
    pub systems: Vec<(String, Contender)>,
    pub protocol: Protocol,
    pub staffing: Staffing,
}

/// The pictures to choose from.
pub enum Pool {
    Captioned(Box<DataSet>),
    Bare(Vec<PathBuf>),
}

impl Pool {
    pub fn open(path: &Path, reporter: &Reporter) -> Result<Self> {
        if path.is_dir() && DataSet::is_absent_from(path, reporter) {
            return Ok(Self::Bare(picture::find(&std::path::absolute(path).at(path)?)?));
        }
        DataSet::open(path, Purpose::Writing, reporter).map(|set| Self::Captioned(Box::new(set)))
    }

    /// With their captions, if they have any.
    pub fn pictures(&self, split: Option<Split>) -> Vec<(&Path, Option<&Entry>)> {
        match self {
            Self::Bare(paths) => paths.iter().filter(|_| split.is_none()).map(|path| (&**path, None)).collect(),
            Self::Captioned(set) => {
                let chosen = set.pictures.iter().filter(|entry| split.is_none() || entry.split == split);
                chosen.map(|entry| (&*entry.path, Some(entry))).collect()
            }
        }
    }

    fn set(&self) -> Option<&DataSet> {
        if let Self::Captioned(set) = self { Some(set) } else { None }
    }
}

/// An imported table, whose pictures are known by their content.
struct Table {
    set: DataSet,
    places: HashMap<PictureId, usize>,
}

impl Table {
    fn open(path: &Path, reporter: &Reporter) -> Result<Self> {
        let set = DataSet::open(path, Purpose::Writing, reporter)?;
        tell_of_skips(&set, reporter);
        let mut places = HashMap::new();
        for (place, entry) in set.pictures.iter().enumerate() {
            reporter.step("Matching the table's pictures", place, set.pictures.len())?;
            places.entry(PictureId::of_file(&entry.path)?).or_insert(place);
        }
        Ok(Self { set, places })
    }
}

fn tell_of_skips(set: &DataSet, reporter: &Reporter) {
    if let Some(first) = set.skipped.listed.first() {
        reporter.send(Event::Notice(format!("{}. The first is {first}", set.skipped.summary())));
    }
}

/// A system whose captions exist already: the rows of a data set that name it, or that name none.
struct Supply<'a> {
    system: u32,
    set: &'a DataSet,
    /// Without one, the set is the pool.
    table: Option<&'a Table>,
    named: Option<&'a str>,
}

impl Supply<'_> {
    /// The best-scored caption in the study's mode, or else the first. A table may offer plain descriptions.
    fn caption(&self, id: &PictureId, own: Option<&Entry>, mode: Mode) -> Option<Caption> {
        let entry = self.table.map_or(own, |table| Some(&table.set.pictures[*table.places.get(id)?]))?;
        let rows = || entry.captions.iter().filter(|caption| self.set.system(caption) == self.named);
        let score = |caption| self.set.score(caption).unwrap_or(f32::NEG_INFINITY);
        let jokes = rows().filter(|caption| [Kind::Of(mode), Kind::Unstated].contains(&caption.kind));
        let may_be_plain = self.table.is_some() || self.named.is_some();
        let plain = || rows().find(|caption| may_be_plain && caption.kind == Kind::Plain);
        let chosen = jokes.min_by(|a, b| score(b).total_cmp(&score(a))).or_else(plain)?;
        let (hashtag, text) = dataset::split_hashtag(mode, &chosen.answer);
        Some(Caption { hashtag, text })
    }
}

/// A data set whose rows name several systems gives each of them.
fn systems<'a>(
    order: &Order,
    pool: &'a Pool,
    tables: &'a HashMap<PathBuf, Table>,
) -> Result<(Vec<System>, Vec<Supply<'a>>)> {
    let (mut systems, mut supplies) = (Vec::new(), Vec::new());
    for (name, contender) in &order.systems {
        let (set, table) = match contender {
            Contender::Table(path) => (&tables[path].set, Some(&tables[path])),
            Contender::Own => {
                let none = || Error::file(&order.pictures, "these pictures have no captions of their own");
                (pool.set().ok_or_else(none)?, None)
            }
            Contender::Model(model) => {
                let origin = Origin::Model {
                    checksums: model.checksums()?,
                    model: model.clone(),

                    version: env!("CARGO_PKG_VERSION").to_owned(),
                };
                systems.push(System { name: clean_name("a system", name)?, origin });
                continue;
            }
        };
        let named = set.systems();
        for own in &named {
            supplies.push(Supply { system: systems.len() as u32, set, table, named: *own });
            let name = clean_name("a system", own.filter(|_| named.len() > 1).unwrap_or(name))?;
            systems.push(System { name, origin: Origin::Captions(set.path.display().to_string()) });
        }
    }
    let least = 1 + usize::from(order.protocol.compares);
    if !(least..=MAX_SYSTEMS).contains(&systems.len()) {
        let count = systems.len();
        return Err(Error::Input(format!("this study needs from {least} to {MAX_SYSTEMS} systems, and has {count}")));
    }
    check_distinct("systems", &systems.iter().map(|system| &*system.name).collect::<Vec<_>>())?;
    Ok((systems, supplies))
}

/// The models' captions are left to [`super::writing::write`].
pub fn create(folder: &Path, order: &Order, reporter: &Reporter) -> Result<Study> {
    let protocol = order.protocol.clone().checked()?;
    order.staffing.check()?;
    let (pool, mut tables) = (Pool::open(&order.pictures, reporter)?, HashMap::new());
    pool.set().into_iter().for_each(|set| tell_of_skips(set, reporter));
    for (_, contender) in &order.systems {
        if let Contender::Table(path) = contender {
            tables.insert(path.clone(), Table::open(path, reporter)?);
        }
    }
    let (systems, supplies) = systems(order, &pool, &tables)?;
    let &Order { mode, seed, staffing, .. } = order;
    Store::create(folder, |store| {
        let (items, captions) = draw(order, &pool, &supplies, &store.folder, reporter)?;
        if items.len() * (staffing.per_item as usize) < staffing.raters as usize {
            let pictures = files::count(items.len(), "picture");
            return Err(Error::Input(format!("with {pictures}, some raters would have nothing to rate")));
        }
        Study::freeze(store, &captions)?;
        store.add_document(DESIGN, &Design { id: random_id(), mode, seed, protocol, staffing, systems, items })
    })?;
    Study::open(folder)
}

/// Picks at random among the pictures that every supply has a caption for, and copies them into `folder`.
fn draw(
    order: &Order,
    pool: &Pool,
    supplies: &[Supply],
    folder: &Path,
    reporter: &Reporter,
) -> Result<(Vec<Item>, Captions)> {
    let mut pictures = pool.pictures(order.split);
    pictures.shuffle(&mut ChaCha8Rng::seed_from_u64(order.seed));
    let (mut items, mut captions, mut seen, mut uncovered) = (Vec::new(), Captions::new(), HashSet::new(), 0);
    let wanted = order.count.min(MAX_PICTURES).min(pictures.len());
    for (path, entry) in pictures {
        if items.len() == wanted {
            break;
        }
        reporter.step("Copying the pictures", items.len(), wanted)?;
        let pass_over = |error: Error| reporter.send(Event::Notice(format!("{error}. It was left out")));
        let Ok(id) = PictureId::of_file(path).map_err(pass_over) else { continue };
        let Some(supplied) = supplies.iter().map(|it| it.caption(&id, entry, order.mode)).collect::<Option<Vec<_>>>()
        else {
            uncovered += 1;
            continue;
        };
        if !seen.insert(id.clone()) {
            continue;
        }
        let Ok(pixels) = picture::thumbnail(path, PICTURE_SIDE).map_err(pass_over) else { continue };
        let item = items.len() as u32;
        picture::save(&pixels, &picture_in(folder, item))?;

        let own = || {
            pool.set()
                .and_then(|set| Supply { system: 0, set, table: None, named: None }.caption(&id, entry, order.mode))
        };
        let hashtag = own().and_then(|own| own.hashtag).or_else(|| supplied.iter().find_map(|it| it.hashtag.clone()));
        for (supply, caption) in supplies.iter().zip(supplied) {
            // A hashtag that differs from the others would give its system away.
            let caption = Caption { hashtag: hashtag.clone(), ..caption };
            captions.insert((item, supply.system), Some(caption));
        }
        let name = pool.set().and_then(|set| path.strip_prefix(set.folder()).ok());
        let name = name.map_or_else(
            || if entry.is_some() { path.display().to_string() } else { files::name(path) },
            |name| name.display().to_string(),
        );
        items.push(Item { name, sha256: id, hashtag });
    }
    let lack = format!("{} had no {} caption from some system", files::count(uncovered, "picture"), order.mode.name());
    if items.is_empty() {
        let none =
            order.split.map_or("none could be read".to_owned(), |it| format!("none is in the {} split", it.name()));
        let cause = if uncovered > 0 { lack } else { none };
        return Err(Error::file(&order.pictures, format!("there is no picture to rate: {cause}")));
    }
    if uncovered > 0 {
        reporter.send(Event::Notice(format!("{lack}, and so could not be chosen")));
    }
    Ok((items, captions))
}
