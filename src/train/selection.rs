//! Which of a data set's pictures and captions a recipe uses, and for what.

use sha2::{Digest, Sha256};

use crate::caption::Ask;
use crate::dataset::{Caption, Counts, DataSet, Entry, Kind, Split};
use crate::train::{Recipe, Subject};

pub struct Chosen<'a> {
    pub entry: &'a Entry,
    pub split: Split,
    pub captions: Vec<(Ask, &'a Caption)>,
}

impl Chosen<'_> {
    pub fn count(all: &[Self], split: Split) -> Counts {
        let own = || all.iter().filter(|picture| picture.split == split);
        Counts { pictures: own().count(), captions: own().map(|picture| picture.captions.len()).sum() }
    }
}

/// Its first plain row.
pub fn description(entry: &Entry) -> Option<&str> {
    entry.captions.iter().find(|caption| caption.kind == Kind::Plain).map(|caption| &*caption.answer)
}

/// The pictures to train and validate on. The test split is never used.
pub fn select<'a>(set: &'a DataSet, recipe: &Recipe) -> Vec<Chosen<'a>> {
    let limit = |most: u32| if most == 0 { usize::MAX } else { most as usize };
    let kind = recipe.model.kind;
    let choose = |entry: &'a Entry| {
        let ask = |caption: &Caption| {
            let ask = match caption.kind {
                Kind::Of(mode) => mode.into(),
                Kind::Unstated if recipe.data.only == Some(Ask::Plain) => Ask::Plain,
                Kind::Unstated => recipe.data.mode.into(),
                Kind::Plain => Ask::Plain,
            };
            recipe.data.only.map_or(ask != Ask::Plain, |only| ask == only).then_some(ask)
        };
        let least = recipe.data.min_score.map(|least| least as f32).or((kind == Subject::Ranker).then_some(f32::MIN));
        let good_enough = |caption: &&Caption| set.score(caption) >= least;
        let mut captions: Vec<_> =
            entry.captions.iter().filter(good_enough).filter_map(|caption| Some((ask(caption)?, caption))).collect();
        if captions.len() > limit(recipe.data.max_captions) {
            let score = |caption| set.score(caption).unwrap_or(f32::NEG_INFINITY);
            captions.sort_by(|(_, a), (_, b)| score(b).total_cmp(&score(a)));
            captions.truncate(limit(recipe.data.max_captions));
        }
        let split = entry.split.unwrap_or(Split::Train);
        let is_told = kind != Subject::Larger || description(entry).is_some();
        (split != Split::Test && is_told && !captions.is_empty()).then_some(Chosen { entry, split, captions })
    };
    let mut chosen: Vec<_> = set.pictures.iter().filter_map(choose).collect();
    if chosen.iter().all(|picture| picture.split == Split::Train) {
        hold_out(&mut chosen, set, recipe.data.valid_fraction);
    }

    let (mut train, mut valid) = (0..limit(recipe.data.max_pictures), 0..limit(recipe.validation.max_pictures));
    chosen.retain(|picture| if picture.split == Split::Train { &mut train } else { &mut valid }.next().is_some());

    // Descriptions are far easier to predict than jokes. Left out of validation, they leave runs comparable.
    let describes = recipe.data.descriptions && kind == Subject::Quick;
    let takes_plain = |split| kind.duty().is_some() || (describes && split == Split::Train);
    for picture in chosen.iter_mut().filter(|picture| takes_plain(picture.split)) {
        let plain = picture.entry.captions.iter().filter(|caption| caption.kind == Kind::Plain);
        picture.captions.extend(plain.map(|caption| (Ask::Plain, caption)));
    }
    chosen
}

/// By a hash of each picture's path within the set, not by the seed, so that runs can be compared.
fn hold_out(chosen: &mut [Chosen], set: &DataSet, fraction: f64) {
    let count = ((chosen.len() as f64 * fraction - 1e-9).ceil() as usize).min(chosen.len().saturating_sub(1));
    let (mut order, folder): (Vec<_>, _) = (chosen.iter_mut().collect(), set.folder());
    order.sort_by_cached_key(|picture| {
        let inside = picture.entry.path.strip_prefix(folder).unwrap_or(&picture.entry.path);
        Sha256::digest(inside.to_string_lossy().replace('\\', "/")).0
    });
    order.into_iter().take(count).for_each(|picture| picture.split = Split::Valid);
}
