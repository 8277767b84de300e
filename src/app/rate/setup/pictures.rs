//! The first step: which pictures.

use std::path::{Path, PathBuf};

use eframe::egui::{Ui, Vec2, vec2};

use super::number;
use crate::app::intake::{Intake, Picking};
use crate::app::notices::Notices;
use crate::app::theme::{GAP, SMALL_CONTROL_HEIGHT};
use crate::app::thumbnails::Thumbnails;
use crate::app::{icons, widgets};
use crate::dataset::{Mode, Split};
use crate::error::Result;
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::picture::{self, samples};
use crate::study::setup::{MAX_PICTURES, Order, Pool};

const TILE: Vec2 = vec2(72.0, 56.0);
const MOST_TILES: usize = 16;
const SPLITS: [(Option<Split>, &str); 4] =
    [(None, "All"), (Some(Split::Train), "Train"), (Some(Split::Valid), "Valid"), (Some(Split::Test), "Test")];

pub struct Found {
    pub path: PathBuf,
    pub has_captions: bool,
    /// For each of [`SPLITS`].
    counts: [usize; SPLITS.len()],
    first: Vec<PathBuf>,
}

impl Found {
    pub fn count(&self, split: Option<Split>) -> usize {
        SPLITS.iter().position(|(own, _)| *own == split).map_or(0, |place| self.counts[place])
    }
}

pub struct Pictures {
    samples: PathBuf,
    typed: String,
    worker: Worker<()>,
    picking: Picking,
    reading: Option<Job<Found>>,
    found: Option<Result<Found>>,
    thumbnails: Thumbnails,
}

impl Pictures {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            samples: data_folder.join("samples"),
            typed: String::new(),
            worker: Worker::spawn("study pictures", (), wake.clone()),
            picking: Picking::default(),
            reading: None,
            found: None,
            thumbnails: Thumbnails::new(2 * TILE.x as u32, wake),
        }
    }

    pub fn found(&self) -> Option<&Found> {
        self.found.as_ref()?.as_ref().ok()
    }

    /// A picture stands for its folder.
    pub fn open(&mut self, path: PathBuf) {
        let path = picture::folder_for(&path).to_owned();
        self.typed = path.display().to_string();
        self.read(path, |_| Ok(()));
    }

    fn read(&mut self, path: PathBuf, prepare: fn(&Path) -> Result<()>) {
        self.found = None;
        self.reading = Some(self.worker.submit(move |(), reporter| {
            let pool = prepare(&path).and_then(|()| Pool::open(&path, reporter))?;
            Ok(Found {
                has_captions: matches!(pool, Pool::Captioned(_)),
                counts: SPLITS.map(|(split, _)| pool.pictures(split).len()),
                first: pool.pictures(None).iter().take(MOST_TILES).map(|(path, _)| path.to_path_buf()).collect(),
                path,
            })
        }));
    }

    /// Returns whether new pictures have been read.
    pub fn poll(&mut self, notices: &mut Notices) -> bool {
        self.picking.poll(notices).into_iter().for_each(|((), path)| self.open(path));
        let Some(found) = self.reading.as_ref().and_then(|job| job.poll(drop)) else { return false };
        (self.found, self.reading) = (Some(found), None);
        true
    }

    pub fn show(&mut self, ui: &mut Ui, order: &mut Order, intake: &Intake) {
        widgets::heading_row(ui, "1. Pictures", "The study keeps copies of them, with no location data.", |ui| {
            let modes =
                [(Mode::Humour, "Funny", "Jokes."), (Mode::Sarcasm, "Sarcastic", "Ironic posts with a hashtag.")];
            widgets::segmented(ui, &mut order.mode, &modes, vec2(176.0, SMALL_CONTROL_HEIGHT));
        });
        ui.horizontal(|ui| {
            if widgets::action(ui, icons::FOLDER, "Folder…", "Pictures alone, or any data set that Train reads.") {
                self.picking.start((), intake.pick_folder("Choose the study's pictures"));
            }
            if widgets::action(ui, icons::FILE, "Table…", "A caption table in CSV or JSON Lines, or COCO's JSON.") {
                self.picking
                    .start((), intake.pick_file("Choose a caption table", &["csv", "tsv", "jsonl", "json", "txt"]));
            }
            if widgets::action(ui, icons::PICTURE, "Samples", "The four sample pictures, with model-labelled captions.")
            {
                self.typed.clear();
                self.read(self.samples.clone(), samples::unpack_data_set);
            }
            let field = widgets::field(
                ui,
                &mut self.typed,
                "Pictures' path",
                "Or drop it, or type its path",
                None,
                ui.available_width(),
            );
            if let Some(path) = crate::files::typed_path(&self.typed).filter(|_| widgets::entered(&field)) {
                self.open(path);
            }
        });
        if self.reading.is_some() && widgets::waiting(ui, None, "Cancel reading") {
            self.reading = None;
        }
        match &self.found {
            None => {}
            Some(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
            Some(Ok(found)) => {
                ui.horizontal(|ui| {
                    let fitting = ((ui.available_width() + GAP) / (TILE.x + GAP)) as usize;
                    found.first.iter().take(fitting).for_each(|path| self.thumbnails.tile(ui, path, TILE));
                });
                let present = SPLITS.into_iter().filter(|(split, _)| found.count(*split) > 0);
                let splits: Vec<_> =
                    present.map(|(split, label)| (split, label, "Draw only from these pictures.")).collect();
                if splits.len() > 1 {
                    widgets::setting_row(
                        ui,
                        "Split",
                        "A model has seen its training pictures, so Test is the fair one.",
                        |ui| {
                            widgets::segmented(ui, &mut order.split, &splits, vec2(264.0, SMALL_CONTROL_HEIGHT));
                        },
                    );
                }
                let meaning =
                    format!("Drawn at random from the {}.", files::count(found.count(order.split), "picture"));
                number(ui, "Most pictures", &meaning, &mut order.count, 1..=MAX_PICTURES);
                number(
                    ui,
                    "Seed",
                    "Chooses the pictures, and the models write with it.",
                    &mut order.seed,
                    0..=999_999_999,
                );
            }
        }
    }
}
