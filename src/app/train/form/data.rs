//! Choosing a data set, and what was found in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{DragValue, Label, ScrollArea, Ui, Vec2, vec2};

use crate::app::intake::Intake;
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{icons, widgets};
use crate::dataset::{DataSet, LabelledSet, Mode, Purpose, Skipped, Stats};
use crate::error::{Error, Result};
use crate::jobs::{Event, Job, Progress, Wake, Worker};
use crate::picture::{self, samples};
use crate::train::{Material, Recipe, Subject};
use crate::{files, library};

const TILE: Vec2 = vec2(72.0, 56.0);
const SKIPS_HEIGHT: f32 = 128.0;

enum State {
    Empty,
    Reading(Job<(Material, Option<Stats>)>, Option<Progress>),
    /// With the figures of a set of pictures.
    Read(Arc<Material>, Option<Stats>),
    Failed(Error),
}

pub struct Data {
    data_folder: PathBuf,
    worker: Worker<()>,
    typed: String,
    state: State,
    purpose: Purpose,
    /// What was read last.
    path: PathBuf,
    thumbnails: Thumbnails,
    skips_open: bool,
}

impl Data {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        Self {
            data_folder: data_folder.to_owned(),
            worker: Worker::spawn("data set", (), wake.clone()),
            typed: String::new(),
            state: State::Empty,
            purpose: Purpose::Writing,
            path: PathBuf::new(),
            thumbnails: Thumbnails::new(2 * TILE.x as u32, wake),
            skips_open: false,
        }
    }

    pub fn set(&self) -> Option<&Arc<Material>> {
        if let State::Read(set, _) = &self.state { Some(set) } else { None }
    }

    /// A picture stands for its folder.
    pub fn open(&mut self, path: PathBuf) {
        let folder = path.parent().filter(|_| picture::named_as_picture(&path)).map(Path::to_owned);
        let path = folder.unwrap_or(path);
        self.read(path.clone(), |_| Ok(()));
        self.typed = path.display().to_string();
    }

    pub fn open_library(&mut self) {
        self.read(self.data_folder.join(library::FILE_NAME), |_| Ok(()));
    }

    fn read(&mut self, path: PathBuf, prepare: fn(&Path) -> Result<()>) {
        self.typed.clear();
        self.path.clone_from(&path);
        let purpose = self.purpose;
        let job = self.worker.submit(move |(), reporter| {
            if purpose == Purpose::Screening {
                return Ok((Material::Texts(LabelledSet::open(&path, reporter)?), None));
            }
            let set = prepare(&path).and_then(|()| DataSet::open(&path, purpose, reporter))?;
            let stats = Stats::of(&set);
            Ok((Material::Captions(set), Some(stats)))
        });
        // Freeing millions of captions takes long enough to be felt.
        let old = std::mem::replace(&mut self.state, State::Reading(job, None));
        if matches!(old, State::Read(..)) {
            rayon::spawn(|| drop(old));
        }
    }

    pub fn poll(&mut self, purpose: Purpose) {
        if std::mem::replace(&mut self.purpose, purpose) != purpose && !matches!(self.state, State::Empty) {
            let typed = self.typed.clone();
            self.read(self.path.clone(), |_| Ok(()));
            self.typed = typed;
        }
        let State::Reading(job, progress) = &mut self.state else { return };
        let outcome = job.poll(|event| {
            if let Event::Progress(latest) = event {
                *progress = Some(latest);
            }
        });
        if let Some(outcome) = outcome {
            self.state = outcome.map_or_else(State::Failed, |(set, stats)| State::Read(Arc::new(set), stats));
        }
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        recipe: &mut Recipe,
        intake: &Intake,
        picking: &mut Option<Job<Option<PathBuf>>>,
    ) {
        widgets::heading_row(
            ui,
            "Data",
            "The pictures and captions to learn from. Nothing in them is changed.",
            |_| {},
        );
        ui.horizontal_wrapped(|ui| {
            let mut source = |glyph, label: &str, meaning: &str| widgets::action(ui, glyph, label, meaning);
            if self.purpose == Purpose::Screening {
                if source(icons::FILE, "Table…", "A table in CSV or JSON Lines, with the columns text and offensive.")
                {
                    *picking =
                        Some(intake.pick_file("Choose a table of labelled texts", &["csv", "tsv", "jsonl", "txt"]));
                }
                return;
            }
            if source(
                icons::FOLDER,
                "Folder…",
                "Pictures with .txt sidecars, or a set in OxfordTVG-HIC's, MuSG's or COCO's layout.",
            ) {
                *picking = Some(intake.pick_folder("Choose a data set's folder"));
            }
            if source(icons::FILE, "Table…", "A caption table in CSV or JSON Lines, or COCO's JSON.") {
                *picking = Some(intake.pick_file("Choose a caption table", &["csv", "tsv", "jsonl", "json", "txt"]));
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
        if widgets::entered(&field) && !self.typed.trim().is_empty() {
            self.open(self.typed.trim().trim_matches('"').into());
        }

        match &self.state {
            State::Empty if self.purpose == Purpose::Screening => {
                ui.add(Label::new(widgets::hint(ui, "Each row has a text, and under offensive a 1 or a 0.")).wrap());
            }
            State::Empty => {
                let advice = "For your own style, put a text file beside each picture (cat.txt for cat.jpg), with a caption on \
                              each line. A line that starts with a #hashtag is sarcastic.";
                ui.add(Label::new(widgets::hint(ui, advice)).wrap());
            }
            State::Reading(_, progress) => {
                if widgets::waiting(ui, progress.as_ref(), "Cancel reading") {
                    self.state = State::Empty;
                }
            }
            State::Failed(error) => widgets::problem(ui, &error.to_string(), |_| {}),
            State::Read(material, stats) => match (&**material, stats) {
                (Material::Texts(set), _) => {
                    let offensive = set.rows.iter().filter(|row| row.offensive).count();
                    let sizes = format!("{}, of which {offensive} offensive", files::count(set.rows.len(), "text"));
                    ui.label(widgets::bold(sizes, theme::BODY_TEXT));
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
                    choices(ui, stats, recipe);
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
        ui.add(Label::new(widgets::hint(ui, format!("{}{}", stats.format.label(), plain.unwrap_or_default()))).wrap());
        for note in &stats.notes {
            ui.add(Label::new(widgets::hint(ui, format!("Note: {note}."))).wrap());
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

/// The settings that only some data sets call for.
fn choices(ui: &mut Ui, stats: &Stats, recipe: &mut Recipe) {
    if stats.modes.contains_key("unstated") {
        widgets::setting_row(ui, "Unmarked captions", "What the captions that state no mode are taught as.", |ui| {
            let modes = [(Mode::Humour, "Funny", "Jokes."), (Mode::Sarcasm, "Sarcastic", "Ironic posts.")];
            widgets::segmented(ui, &mut recipe.data.mode, &modes, vec2(176.0, SMALL_CONTROL_HEIGHT));
        });
    }
    if stats.modes.contains_key("plain") && recipe.model.kind == Subject::Quick {
        widgets::setting_row(ui, "Plain descriptions", "Whether the model also learns to describe a picture.", |ui| {
            let uses = [(false, "Leave out", "Captions only."), (true, "Teach", "As a request of their own.")];
            widgets::segmented(ui, &mut recipe.data.descriptions, &uses, vec2(176.0, SMALL_CONTROL_HEIGHT));
        });
    }
    if let Some(scores) = &stats.scores {
        widgets::setting_row(ui, "Least score", "Captions that score lower, or have no score, are left out.", |ui| {
            let (lowest, highest) = (f64::from(scores.least), f64::from(scores.most));
            let mut least = recipe.data.min_score.unwrap_or(lowest);
            let number = DragValue::new(&mut least).speed((f64::from(scores.mean) - lowest) / 100.0);
            let number = number.range(lowest..=highest).clamp_existing_to_range(false).max_decimals(3);
            if ui.add_sized(widgets::NUMBER_SIZE, number).accessible_name("Least score to use").changed() {
                recipe.data.min_score = (least > lowest).then_some(least);
            }
        });
    }
}
