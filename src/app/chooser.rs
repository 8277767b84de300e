//! Choosing a data set, and what was found in it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use eframe::egui::{Label, ScrollArea, Ui, Vec2, vec2};

use crate::app::effort::Effort;
use crate::app::intake::{Intake, Picking};
use crate::app::store::Store;
use crate::app::theme::{self, GAP, HALF, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{icons, widgets};
use crate::dataset::{DataSet, LabelledSet, Purpose, Skipped, Stats};
use crate::error::Result;
use crate::jobs::{Wake, Worker};
use crate::picture::{self, samples};
use crate::train::Material;
use crate::{files, library};

const TILE: Vec2 = vec2(72.0, 56.0);
const SKIPS_HEIGHT: f32 = 128.0;

/// Freeing millions of captions takes long enough to be felt.
pub fn discard(old: impl Send + 'static) {
    drop(Worker::spawn("discard", old, Arc::new(|| {})));
}

pub struct Chooser {
    data_folder: PathBuf,
    worker: Worker<()>,
    typed: String,
    /// With the figures of a set of pictures.
    state: Effort<(Arc<Material>, Option<Stats>)>,
    purpose: Purpose,
    /// What was read last.
    path: PathBuf,
    /// A reading of the library waits for this, since the latest stars may not be in its file yet.
    gate: Option<mpsc::Sender<()>>,
    thumbnails: Thumbnails,
    skips_open: bool,
}

impl Chooser {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            data_folder: data_folder.to_owned(),
            worker: Worker::spawn("data set", (), wake.clone()),
            typed: String::new(),
            state: Effort::Unasked,
            purpose: Purpose::Writing,
            path: PathBuf::new(),
            gate: None,
            thumbnails: Thumbnails::new(2 * TILE.x as u32, wake),
            skips_open: false,
        }
    }

    pub fn set(&self) -> Option<&Arc<Material>> {
        self.state.result().map(|(set, _)| set)
    }

    pub fn captions(&self) -> Option<(&Arc<DataSet>, &Stats)> {
        let (material, Some(stats)) = self.state.result()? else { return None };
        if let Material::Captions(set) = &**material { Some((set, stats)) } else { None }
    }

    /// A picture stands for its folder.
    pub fn open(&mut self, path: PathBuf) {
        let path = picture::folder_for(&path).to_owned();
        self.read(path.clone(), |_| Ok(()));
        self.typed = path.display().to_string();
    }

    pub fn open_library(&mut self) {
        self.read(self.data_folder.join(library::FILE_NAME), |_| Ok(()));
    }

    fn read(&mut self, path: PathBuf, prepare: fn(&Path) -> Result<()>) {
        self.typed.clear();
        self.path.clone_from(&path);
        let (purpose, (gate, opened)) = (self.purpose, mpsc::channel());
        self.gate = (files::name(&path) == library::FILE_NAME).then_some(gate);
        let job = self.worker.submit(move |(), reporter| {
            let _ = opened.recv();
            if let Purpose::Sorting(scheme) = purpose {
                return Ok((Arc::new(Material::Texts(LabelledSet::open(&path, scheme, reporter)?)), None));
            }
            let set = prepare(&path).and_then(|()| DataSet::open(&path, purpose, reporter))?;
            let stats = Stats::of(&set);
            Ok((Arc::new(Material::Captions(Arc::new(set))), Some(stats)))
        });
        discard(std::mem::replace(&mut self.state, job.into()));
    }

    pub fn poll(&mut self, purpose: Purpose, store: &Store) {
        if std::mem::replace(&mut self.purpose, purpose) != purpose && !matches!(self.state, Effort::Unasked) {
            let typed = self.typed.clone();
            self.read(self.path.clone(), |_| Ok(()));
            self.typed = typed;
        }
        if let Some(gate) = self.gate.take() {
            drop(store.read(move |_| Ok(gate.send(()).ok())));
        }
        self.state.poll();
    }

    /// `advice` stands where a set of pictures will.
    pub fn show(&mut self, ui: &mut Ui, advice: &str, intake: &Intake, picking: &mut Picking) {
        ui.horizontal_wrapped(|ui| {
            let mut source = |glyph, label: &str, meaning: &str| widgets::action(ui, glyph, label, meaning);
            if let Purpose::Sorting(_) = self.purpose {
                if source(icons::FILE, "Table…", "A table in CSV or JSON Lines.") {
                    picking.start(
                        (),
                        intake.pick_file("Choose a table of labelled texts", &["csv", "tsv", "jsonl", "txt"]),
                    );
                }
                return;
            }
            if source(
                icons::FOLDER,
                "Folder…",
                "Pictures with .txt sidecars, or a set in OxfordTVG-HIC's, MuSG's or COCO's layout.",
            ) {
                picking.start((), intake.pick_folder("Choose a data set's folder"));
            }
            if source(icons::FILE, "Table…", "A caption table in CSV or JSON Lines, or COCO's JSON.") {
                picking.start((), intake.pick_file("Choose a caption table", &["csv", "tsv", "jsonl", "json", "txt"]));
            }
            let (own, meaning) = match self.purpose {
                Purpose::Ranking => ("My reactions", "What you have starred, copied and removed in Create."),
                _ => ("My stars", "The captions that you have starred in Create."),
            };
            if source(icons::STAR, own, meaning) {
                self.open_library();
            }
            if source(icons::PICTURE, "Samples", "The four sample pictures, with model-labelled captions.") {
                self.read(self.data_folder.join("samples"), samples::unpack_data_set);
            }
        });
        let field = widgets::field(
            ui,
            &mut self.typed,
            "Data set's path",
            "Or drop one here, or type its path",
            None,
            ui.available_width(),
        );
        if let Some(path) = files::typed_path(&self.typed).filter(|_| widgets::entered(&field)) {
            self.open(path);
        }

        self.state.show(ui, "Cancel reading");
        match &self.state {
            Effort::Unasked => {
                widgets::advice(ui, if let Purpose::Sorting(scheme) = self.purpose { scheme.advice() } else { advice })
            }
            Effort::Working(..) | Effort::Done(Err(_)) => {}
            Effort::Done(Ok((material, stats))) => match (&**material, stats) {
                (Material::Texts(set), _) => {
                    ui.add(Label::new(widgets::bold(set.summary(), theme::BODY_TEXT)).wrap());
                    skips(ui, &set.skipped, &mut self.skips_open);
                }
                (Material::Captions(_), None) => {}
                (Material::Captions(set), Some(stats)) => {
                    ui.horizontal(|ui| {
                        let fitting = ((ui.available_width() + GAP) / (TILE.x + GAP)) as usize;
                        set.pictures.iter().take(fitting).for_each(|entry| self.thumbnails.tile(ui, &entry.path, TILE));
                    });
                    summary(ui, stats);
                    skips(ui, &stats.skipped, &mut self.skips_open);
                }
            },
        }
    }
}

fn summary(ui: &mut Ui, stats: &Stats) {
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = HALF;
        ui.label(widgets::bold(stats.usable.to_string(), theme::BODY_TEXT));
        let plain = stats.modes.get("plain").map(|plain| format!(" · {}", files::count(*plain, "plain description")));
        widgets::advice(ui, format!("{}{}", stats.format.label(), plain.unwrap_or_default()));
        for note in &stats.notes {
            widgets::advice(ui, format!("Note: {note}."));
        }
    });
}

fn skips(ui: &mut Ui, skipped: &Skipped, open: &mut bool) {
    if skipped.rows == 0 {
        return;
    }
    ui.horizontal(|ui| {
        ui.label(widgets::icon(icons::WARNING).color(palette(ui).danger));
        widgets::disclosure(ui, open, &skipped.summary());
    });
    if *open {
        let listed = &skipped.listed;
        ScrollArea::vertical().max_height(SKIPS_HEIGHT).auto_shrink([false, true]).show_rows(
            ui,
            theme::WIDE,
            listed.len(),
            |ui, rows| {
                for skip in &listed[rows] {
                    ui.add(Label::new(widgets::hint(ui, skip.to_string())).truncate());
                }
            },
        );
    }
}
