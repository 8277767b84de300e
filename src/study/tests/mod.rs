//! Made-up studies, and raters who answer by a rule.

mod exchanging;
mod rating;
mod reporting;
mod setting_up;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use super::answer::{Answer, Reply};
use super::booklet::Page;
use super::protocol::Preset;
use super::setup::Order;
use super::sitting::Sitting;
use super::store::Store;
use super::*;
use crate::contender::{Contender, Model};
use crate::dataset::Mode;
use crate::jobs::Reporter;

/// A data folder, and in it a table in which system `secret-N` writes "Worth N, …" for each picture.
pub struct Lab {
    pub home: TempDir,
    pub order: Order,
}

impl Lab {
    pub fn new(pictures: u32, systems: u32, preset: Preset) -> Self {
        let (home, mut table) = (tempfile::tempdir().unwrap(), String::new());
        for picture in 0..pictures {
            let image = format!("photo-{picture}.png");
            image::RgbImage::new(8 + picture % 16, 8 + picture / 16).save(home.path().join(&image)).unwrap();
            for system in 0..systems {
                let (text, system) = (format!("Worth {system}, line {picture}"), format!("secret-{system}"));
                table += &format!("{}\n", json!({ "image": image, "text": text, "system": system }));
            }
        }
        fs::write(home.path().join("table.jsonl"), table).unwrap();
        let order = Order {
            pictures: home.path().join("table.jsonl"),
            split: None,
            count: pictures as usize,
            mode: Mode::Humour,
            seed: 0,
            systems: vec![("own".to_owned(), Contender::Own)],
            protocol: preset.protocol(),
            staffing: Staffing { raters: 5, per_item: 5, checks: 0, repeats: 0 },
        };
        Self { home, order }
    }

    pub fn shelf(&self) -> Shelf {
        Shelf::in_data_folder(self.home.path())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn create(&self) -> Result<Study> {
        setup::create(&self.shelf().folder_for("trial")?, &self.order, &Reporter::silent())
    }

    pub fn pack(&self, study: &mut Study, rater: &str) -> PathBuf {
        let out = self.path(&exchange::file_name(rater, exchange::PACK_ENDING));
        exchange::write_pack(study, rater, &out, &Reporter::silent()).unwrap();
        out
    }

    /// Opens the rater's pack on a `machine` of its own, answers by `rule` for each criterion, and saves the results.
    pub fn results(&self, study: &mut Study, rater: &str, machine: &str, mut rule: impl FnMut(&Page) -> u8) -> PathBuf {
        let shelf = Shelf::in_data_folder(&self.path(machine));
        let folder = exchange::open_pack(&self.pack(study, rater), &shelf, &Reporter::silent()).unwrap();
        let (booklet, mut answers) = (Booklet::of_pack(&folder).unwrap(), Vec::new());
        for (page, shown) in (0..).zip(&booklet.pages) {
            for criterion in 0..booklet.protocol.criteria.len() as u8 {
                let (reply, at_ms) = (Reply::Rating(criterion, rule(shown)), crate::library::now_ms());
                answers.push(Answer { id: random_id(), page, reply, at_ms, spent_ms: 500, replaces: Vec::new() });
            }
        }
        Store::open(&folder).unwrap().add_answers(booklet.rater, &answers).unwrap();
        let out = self.path(&format!("{machine}.{}", exchange::RESULTS_ENDING));
        exchange::write_results(&folder, &out).unwrap();
        out
    }
}

/// Of the caption on this side. An attention check has none.
pub fn worth(page: &Page, side: usize) -> Option<u8> {
    page.captions[side].text.strip_prefix("Worth ")?[..1].parse().ok()
}

pub fn sit(study: &mut Study, rater: &str) -> Sitting {
    let booklet = study.booklet(rater).unwrap();
    Sitting::open(study.folder(), booklet).unwrap()
}

pub fn report(folder: &Path) -> Report {
    Report::new(Ratings::of_study(&Study::open(folder).unwrap()).unwrap())
}

fn refusal<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it was not refused").to_string()
}
