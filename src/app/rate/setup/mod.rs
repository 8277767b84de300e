//! The form for a new study: pictures, systems, questions and raters.

mod pictures;
mod questions;

use std::path::{Path, PathBuf};

use eframe::egui::{Frame, Panel, Ui};

use super::errands::{Errands, Outcome};
use crate::app::commands::Command;
use crate::app::contenders::{self, NAME_WIDTH};
use crate::app::intake::{Intake, Picking};
use crate::app::notices::Notices;
use crate::app::theme::{self, CONTROL_HEIGHT, LARGE_CONTROL_HEIGHT, WIDE, palette};
use crate::app::train::Train;
use crate::app::widgets::number;
use crate::app::{Shared, widgets};
use crate::contender::Contender;
use crate::dataset::Mode;
use crate::files::{self, count};
use crate::jobs::Wake;
use crate::study::protocol::Preset;
use crate::study::setup::{self, Order};
use crate::study::{Shelf, Staffing};
use pictures::Pictures;

const BUTTON_WIDTH: f32 = 168.0;

pub struct Setup {
    name: String,
    /// Its pictures are whatever `pictures` has read.
    order: Order,
    pictures: Pictures,
    picking_table: Picking,
}

impl Setup {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        let order = Order {
            pictures: PathBuf::new(),
            split: None,
            count: 50,
            mode: Mode::Humour,
            seed: 0,
            systems: Vec::new(),
            protocol: Preset::for_mode(Mode::Humour).protocol(),
            staffing: Staffing { raters: 5, per_item: 5, checks: 2, repeats: 4 },
        };
        Self {
            name: "my-study".to_owned(),
            order,
            pictures: Pictures::new(data_folder, wake),
            picking_table: Picking::default(),
        }
    }

    /// A file is a system's captions once there are pictures.
    pub fn take(&mut self, path: PathBuf) {
        let is_table = ["csv", "tsv", "jsonl"].iter().any(|ending| files::has_ending(&path, ending));
        if is_table && self.pictures.found().is_some() {
            contenders::add_table(&mut self.order.systems, path)
        } else {
            self.pictures.open(path)
        }
    }

    pub fn poll(&mut self, notices: &mut Notices) {
        if self.pictures.poll(notices) {
            self.order.split = None;
        }
        if let Some(((), table)) = self.picking_table.poll(notices) {
            contenders::add_table(&mut self.order.systems, table);
        }
    }

    /// How many pictures the study will have at most.
    fn size(&self) -> usize {
        self.pictures.found().map_or(0, |found| found.count(self.order.split).min(self.order.count))
    }

    /// What is still wanted.
    fn lack(&self) -> Option<&'static str> {
        let has_table = self.order.systems.iter().any(|(_, own)| !matches!(own, Contender::Model(_)));
        match self.order.systems.len() {
            _ if self.size() == 0 => Some("Choose the pictures first."),
            0 => Some("Add a system to rate."),
            1 if self.order.protocol.compares && !has_table => Some("A/B needs a second system."),
            _ => None,
        }
    }

    pub fn create(&self, shelf: &Shelf, errands: &mut Errands) {
        let Some(found) = self.pictures.found().filter(|_| self.lack().is_none()) else { return };
        let (order, shelf, name) =
            (Order { pictures: found.path.clone(), ..self.order.clone() }, shelf.clone(), self.name.clone());
        errands.start(move |reporter| {
            let study = setup::create(&shelf.folder_for(&name)?, &order, reporter)?;
            Ok(vec![Outcome::Created(study.folder().to_owned())])
        });
    }

    fn outlook(&self) -> String {
        let (Order { systems, protocol, staffing, .. }, pictures) = (&self.order, self.size());
        let pages = if protocol.compares { systems.len() * (systems.len() - 1) / 2 } else { systems.len() };
        let own = (pictures * staffing.per_item as usize).div_ceil(staffing.raters as usize) * pages;
        let own = own + staffing.checks as usize + own.div_ceil(2).min(staffing.repeats as usize);
        let models = systems.iter().filter(|(_, own)| matches!(own, Contender::Model(_))).count();
        let time = files::duration(own as f64 * protocol.usual_seconds());
        let caveat = if models < systems.len() { " (more if a table has several systems)" } else { "" };
        let writing = (models > 0).then(|| format!(" The models write {}.", count(models * pictures, "caption")));
        format!("Each rater gets {}, or about {time}{caveat}.{}", count(own, "item"), writing.unwrap_or_default())
    }

    pub fn show(&mut self, ui: &mut Ui, train: &Train, errands: &mut Errands, shared: &mut Shared, intake: &Intake) {
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, WIDE - theme::HALF));
        Panel::bottom("create study").frame(frame).show(ui, |ui| {
            errands.show(ui);
            widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
                widgets::from_right(ui, |ui| {
                    let (command, is_ready) = (Command::CreateStudy, self.lack().is_none() && !errands.is_busy());
                    let button =
                        |ui: &mut Ui| widgets::primary_button(ui, command, command.facts().label, BUTTON_WIDTH);
                    shared.commands.extend(ui.add_enabled_ui(is_ready, button).inner.clicked().then_some(command));
                    widgets::field(ui, &mut self.name, "Study's name", "The study's name", None, NAME_WIDTH);
                    widgets::from_left(ui, |ui| {
                        widgets::advice(ui, self.lack().map_or_else(|| self.outlook(), String::from))
                    });
                });
            });
        });
        widgets::page(ui, "new study", |ui| {
            widgets::row(ui, CONTROL_HEIGHT, |ui| ui.heading("Set up a blind study"));
            let mode = self.order.mode;
            widgets::section(ui, |ui| self.pictures.show(ui, &mut self.order, intake));
            if self.order.protocol == Preset::for_mode(mode).protocol() {
                self.order.protocol = Preset::for_mode(self.order.mode).protocol();
            }
            widgets::section(ui, |ui| {
                widgets::heading_row(
                    ui,
                    "2. Systems",
                    "Each gives one caption for each picture. Raters never see these names.",
                    |_| {},
                );
                let has_own = self.pictures.found().is_some_and(|found| found.has_captions);
                if contenders::show(ui, &mut self.order.systems, Some(has_own), train, &shared.model) {
                    self.picking_table.start((), intake.pick_file("Choose a caption table", &["csv", "tsv", "jsonl"]));
                }
            });
            widgets::section(ui, |ui| questions::show(ui, &mut self.order.protocol));
            widgets::section(ui, |ui| self.staffing(ui));
        });
    }

    fn staffing(&mut self, ui: &mut Ui) {
        widgets::heading_row(ui, "4. Raters", "You name them once the study is made.", |_| {});
        let Staffing { raters, per_item, checks, repeats } = &mut self.order.staffing;
        let all_see_all = per_item == raters;
        number(ui, "Raters", "How many you plan on. More can join later.", raters, 1..=Staffing::MOST);
        *per_item = if all_see_all { *raters } else { *per_item };
        number(
            ui,
            "Raters for each picture",
            "With fewer than all, the pictures are shared out.",
            per_item,
            1..=*raters,
        );
        number(
            ui,
            "Attention checks",
            "Items that say which answer to give, for each rater.",
            checks,
            0..=Staffing::MOST,
        );
        number(
            ui,
            "Repeats",
            "Items that a rater gets twice, to see whether they agree with themselves.",
            repeats,
            0..=Staffing::MOST,
        );
    }
}
