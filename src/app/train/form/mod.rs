//! The form for a new run: its data, its recipe, and what it will cost.

mod data;
mod outlook;
mod recipe;

use std::path::{Path, PathBuf};

use eframe::egui::{Frame, Panel, Ui};

use crate::app::Shared;
use crate::app::chooser::Chooser;
use crate::app::intake::{Intake, Picking};
use crate::app::theme::{self, LARGE_CONTROL_HEIGHT, WIDE, palette};
use crate::app::widgets;
use crate::engine::{AdapterChoice, ModelChoice};
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::train::recipe::{Group, PRESETS, Preset};
use crate::train::{Recipe, Subject};
use outlook::Outlook;

const SIDE_WIDTH: f32 = 296.0;
/// In a small window the side gives way, so that the form's labels stay clear of its controls.
const LEAST_SIDE_WIDTH: f32 = 232.0;
const FORM_WIDTH: f32 = 480.0;
const SIDECAR_ADVICE: &str = "For your own style, put a text file beside each picture (cat.txt for cat.jpg), with a caption on \
                              each line. A line that starts with a #hashtag is sarcastic.";

pub struct Form {
    name: String,
    /// Its data is whatever `data` has read.
    recipe: Recipe,
    /// By name. `None` for a recipe from a file or from another run.
    preset: Option<&'static str>,
    all_settings: bool,
    data: Chooser,
    outlook: Outlook,
    /// The window's model when the recipe last followed it.
    followed: Option<ModelChoice>,
    reader: Worker<()>,
    /// An open file dialog, and a recipe that is being read.
    picking: Picking,
    opening: Option<Job<(String, Recipe)>>,
}

impl Form {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        let first = &PRESETS[0];
        Self {
            name: first.name.to_owned(),
            recipe: first.recipe(),
            preset: Some(first.name),
            all_settings: false,
            data: Chooser::new(data_folder, wake),
            outlook: Outlook::new(wake),
            followed: None,
            reader: Worker::spawn("recipes", (), wake.clone()),
            picking: Picking::default(),
            opening: None,
        }
    }

    /// A recipe, or else a data set.
    pub fn open(&mut self, path: PathBuf) {
        if files::has_ending(&path, "toml") {
            let read = move |(): &mut (), _: &_| Ok((files::stem(&path), Recipe::open(&path)?));
            self.opening = Some(self.reader.submit(read));
        } else {
            self.data.open(path);
        }
    }

    pub fn adopt(&mut self, name: String, mut recipe: Recipe) {
        recipe.data.path.take().into_iter().for_each(|path| self.data.open(path));
        (self.name, self.recipe, self.preset) = (name, recipe, None);
    }

    pub fn choose(&mut self, preset: &'static Preset) {
        if self.preset == Some(self.name.as_str()) || self.name.trim().is_empty() {
            preset.name.clone_into(&mut self.name);
        }
        let about_the_data = (self.recipe.data.mode, self.recipe.data.descriptions);
        (self.recipe, self.preset, self.followed) = (preset.recipe(), Some(preset.name), None);
        (self.recipe.data.mode, self.recipe.data.descriptions) = about_the_data;
        if self.recipe.model.kind == Subject::Ranker && preset.group != Group::Study && self.data.set().is_none() {
            self.data.open_library();
        }
    }

    /// The name and recipe to start, once there is nothing against it.
    pub fn order(&self) -> Option<(String, Recipe)> {
        let set = self.data.set().filter(|_| !self.outlook.refuses())?;
        let mut recipe = self.recipe.clone();
        recipe.data.path = Some(set.path().to_owned());
        recipe.anchor(Path::new(""));
        Some((self.name.clone(), recipe))
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        if let Some(((), path)) = self.picking.poll(&mut shared.notices) {
            self.open(path);
        }
        if let Some(read) = self.opening.as_ref().and_then(|job| job.poll(drop)) {
            self.opening = None;
            read.map_or_else(|error| shared.notices.warn(error), |(name, recipe)| self.adopt(name, recipe));
        }
        let choice = shared.model.choice();
        if self.followed.as_ref() != Some(choice) {
            let start = self.recipe.model.start();
            self.recipe.set_choice(choice.clone());
            let fits = start != AdapterChoice::BuiltIn || self.recipe.built_in_fits();
            self.recipe.model.set_start(if fits { start } else { AdapterChoice::None });
            self.followed = Some(choice.clone());
        }
        self.data.poll(self.recipe.model.kind.purpose(), &shared.store);
        self.outlook.follow(&self.recipe, self.data.set());
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, WIDE));
        let width = (ui.available_width() - FORM_WIDTH).clamp(LEAST_SIDE_WIDTH, SIDE_WIDTH);
        Panel::right("outlook").resizable(false).exact_size(width).frame(frame).show(ui, |ui| {
            self.outlook.show(ui, &self.recipe, &mut self.name, self.data.set().is_some(), shared);
        });
        widgets::page(ui, "new run", |ui| {
            widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| ui.heading("Train a model"));
            widgets::section(ui, |ui| {
                widgets::heading_row(
                    ui,
                    "Data",
                    "The pictures and captions to learn from. Nothing in them is changed.",
                    |_| {},
                );
                self.data.show(ui, SIDECAR_ADVICE, intake, &mut self.picking);
                self.data.captions().into_iter().for_each(|(_, stats)| data::choices(ui, stats, &mut self.recipe));
            });
            widgets::section(ui, |ui| self.show_recipe(ui, shared.model.choice(), intake));
        });
    }
}
