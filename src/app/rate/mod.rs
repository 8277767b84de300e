//! The Rate workspace: a list of studies, and beside it one of them or the form for a new one.
//! While somebody rates, their screen fills the window.

mod arrivals;
mod desk;
mod errands;
mod list;
mod pack;
mod rating;
mod report;
mod setup;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use eframe::egui::{CentralPanel, Context, Frame, Panel, Ui};

use super::commands::Command;
use super::intake::{Intake, Picking};
use super::theme::{self, GAP, HALF, palette};
use super::train::Train;
use super::{Shared, confirm};
use crate::files;
use crate::jobs::{Job, Wake, Worker};
use crate::study::exchange::{PACK_ENDING, RESULTS_ENDING};
use crate::study::{Listing, Shelf};
use desk::Desk;
use errands::{Errands, Outcome, Place};
use pack::PackPage;
use rating::{Exit, RatingScreen};
use setup::Setup;

const LIST_WIDTH: f32 = 232.0;

enum View {
    Setup,
    Desk(Box<Desk>),
    Pack(PackPage),
}

pub struct Rate {
    shelf: Shelf,
    listings: Vec<Listing>,
    listing: Option<Job<Vec<Listing>>>,
    lister: Worker<()>,
    errands: Errands,
    setup: Setup,
    view: View,
    rating: Option<RatingScreen>,
    picking: Picking<(), Vec<PathBuf>>,
    deleting: Option<Listing>,
    wake: Wake,
}

impl Rate {
    pub fn new(data_folder: &Path, wake: &Wake) -> Self {
        let mut rate = Self {
            shelf: Shelf::in_data_folder(data_folder),
            listings: Vec::new(),
            listing: None,
            lister: Worker::spawn("studies", (), wake.clone()),
            errands: Errands::new(wake),
            setup: Setup::new(data_folder, wake),
            view: View::Setup,
            rating: None,
            picking: Picking::default(),
            deleting: None,
            wake: wake.clone(),
        };
        rate.refresh();
        rate
    }

    /// Whether the file belongs here, wherever it was opened.
    pub fn claims(path: &Path) -> bool {
        [PACK_ENDING, RESULTS_ENDING].iter().any(|ending| files::has_ending(path, ending))
    }

    pub fn is_rating(&self) -> bool {
        self.rating.is_some()
    }

    /// Waits for what is on its way to the disk.
    pub fn stop_rating(&mut self) {
        self.rating = None;
    }

    pub fn refresh(&mut self) {
        let shelf = self.shelf.clone();
        self.listing = Some(self.lister.submit(move |(), _| Ok(shelf.list())));
    }

    fn shown(&self) -> Option<&Path> {
        match &self.view {
            View::Setup => None,
            View::Desk(desk) => Some(desk.folder()),
            View::Pack(page) => Some(&page.folder),
        }
    }

    pub fn open(&mut self, paths: Vec<PathBuf>) {
        if !paths.is_empty() {
            let (shelf, shown) = (self.shelf.clone(), self.shown().map(Path::to_owned));
            self.errands.start(move |reporter| Ok(arrivals::take(&paths, &shelf, shown.as_deref(), reporter)));
        }
    }

    pub fn receive(&mut self, dropped: Vec<PathBuf>) {
        if !self.is_rating() {
            self.open(dropped);
        }
    }

    pub fn carry_out(&mut self, command: Command, intake: &Intake) {
        match command {
            Command::NewStudy => {
                self.errands.messages.clear();
                self.view = View::Setup;
            }
            Command::OpenPack => {
                let endings = [PACK_ENDING, RESULTS_ENDING, "csv", "tsv", "jsonl"];
                self.picking.start((), intake.pick_files("Open a pack, results or a table of ratings", &endings));
            }
            Command::CreateStudy if self.shown().is_none() && !self.errands.is_busy() => {
                self.setup.create(&self.shelf, &mut self.errands);
            }
            _ => {}
        }
    }

    fn go_to(&mut self, place: Place) {
        self.view = match place {
            Place::Pack(folder) => View::Pack(PackPage::new(folder, &self.lister)),
            _ if self.shown() == Some(place.path()) => return,
            other => View::Desk(Box::new(Desk::new(other, &self.wake))),
        };
    }

    /// Gives a Train preset and its data, when the user has asked to train on a study.
    pub fn poll(&mut self, shared: &mut Shared) -> Option<(&'static str, PathBuf)> {
        if let Some(listings) = self.listing.as_ref().and_then(|job| job.poll(drop)) {
            (self.listings, self.listing) = (listings.unwrap_or_default(), None);
        }
        self.picking.poll(&mut shared.notices).into_iter().for_each(|((), files)| self.open(files));
        self.setup.poll(&mut shared.notices);
        match &mut self.view {
            View::Desk(desk) if self.rating.is_none() => desk.poll(),
            View::Pack(page) => page.poll(),
            _ => {}
        }
        let mut training = None;
        for outcome in self.errands.poll(shared) {
            self.refresh();
            match outcome {
                Outcome::Told(message) => self.errands.messages.push(message),
                Outcome::Show(place) => self.go_to(place),
                Outcome::Created(folder) => {
                    self.errands.write_captions(&folder, shared);
                    self.go_to(Place::Study(folder));
                }
                Outcome::Data(path) => {
                    self.setup.take(path);
                    self.view = View::Setup;
                }
                Outcome::Rate(sitting) => {
                    let is_pack = matches!(self.view, View::Pack(_));
                    self.rating = Some(RatingScreen::new(*sitting, is_pack, &self.wake));
                }
                Outcome::Train(preset, data) => training = Some((preset, data)),
            }
        }
        training
    }

    fn leave(&mut self, exit: Exit) {
        self.stop_rating();
        if let View::Pack(page) = &mut self.view {
            *page = PackPage::new(page.folder.clone(), &self.lister);
            if let Exit::SaveResults(rater) = exit {
                page.save_results(&rater, &mut self.errands);
            }
        }
    }

    pub fn show(&mut self, ui: &mut Ui, train: &Train, shared: &mut Shared, intake: &Intake) {
        if let Some(screen) = &mut self.rating {
            if let Some(exit) = screen.show(ui) {
                self.leave(exit);
                ui.ctx().request_repaint();
            }
            return;
        }
        let frame = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(GAP + HALF, GAP + HALF));
        let list = Panel::left("studies").resizable(false).exact_size(LIST_WIDTH).frame(frame);
        match list.show(ui, |ui| list::show(ui, &self.listings, self.shown(), &mut shared.commands)).inner {
            Some(list::Choice::Show(Listing { folder, is_pack, .. })) => {
                self.errands.messages.clear();
                self.go_to(if is_pack { Place::Pack(folder) } else { Place::Study(folder) });
            }
            Some(list::Choice::Delete(listing)) => self.deleting = Some(listing),
            None => {}
        }
        CentralPanel::no_frame().frame(Frame::new().fill(palette(ui).canvas)).show(ui, |ui| match &mut self.view {
            View::Setup => self.setup.show(ui, train, &mut self.errands, shared, intake),
            View::Desk(desk) => desk.show(ui, &mut self.errands, shared, intake),
            View::Pack(page) => page.show(ui, &mut self.errands, intake),
        });
        self.confirm_deletion(ui.ctx());
    }

    fn confirm_deletion(&mut self, ctx: &Context) {
        let Some(Listing { folder, title, is_pack, .. }) = self.deleting.clone() else { return };
        let consequence = "Its pictures, captions and every rating in it are removed from the disk.";
        let Some(agreed) = confirm::ask(ctx, "Delete", if is_pack { "pack" } else { "study" }, &title, consequence)
        else {
            return;
        };
        self.deleting = None;
        if agreed {
            self.view = View::Setup;
            self.errands.forget(&folder);
            self.errands
                .start(move |_| Shelf::remove(&folder).map(|()| vec![Outcome::done(format!("Deleted {title}"))]));
        }
    }
}
