//! An opened pack, between sittings.

use std::path::PathBuf;

use eframe::egui::Ui;

use super::errands::{Errands, Outcome};
use super::rating::progress;
use crate::app::intake::Intake;
use crate::app::theme::LARGE_CONTROL_HEIGHT;
use crate::app::{icons, widgets};
use crate::error::Result;
use crate::jobs::{Job, Worker};
use crate::study::Booklet;
use crate::study::exchange::{self, RESULTS_ENDING};
use crate::study::sitting::{Screen, Sitting};

const BUTTON_WIDTH: f32 = 184.0;

/// The rater's name, their number of pages, and how far they have got.
type Standing = (String, usize, Screen);

pub struct PackPage {
    pub folder: PathBuf,
    reading: Job<Standing>,
    standing: Option<Result<Standing>>,
}

impl PackPage {
    pub fn new(folder: PathBuf, reader: &Worker<()>) -> Self {
        let own = folder.clone();
        let reading = reader.submit(move |(), _| {
            let sitting = Sitting::open(&own, Booklet::of_pack(&own)?)?;
            Ok((sitting.booklet.rater_name.clone(), sitting.booklet.pages.len(), sitting.screen()))
        });
        Self { folder, reading, standing: None }
    }

    pub fn poll(&mut self) {
        if self.standing.is_none() {
            self.standing = self.reading.poll(drop);
        }
    }

    pub fn save_results(&self, rater: &str, errands: &mut Errands) {
        let folder = self.folder.clone();
        errands.save(exchange::file_name(rater, RESULTS_ENDING), move |out, _| exchange::write_results(&folder, out));
    }

    pub fn show(&mut self, ui: &mut Ui, errands: &mut Errands, intake: &Intake) {
        widgets::page(ui, "pack", |ui| match &self.standing {
            None => {}
            Some(Err(error)) => widgets::problem(ui, &error.to_string(), |_| {}),
            Some(Ok((rater, pages, screen))) => {
                widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| ui.heading(format!("Pack for {rater}")));
                widgets::section(ui, |ui| {
                    let (words, fraction) = progress(screen, *pages);
                    widgets::heading_row(ui, &words, "Every answer is stored as you give it.", |_| {});
                    widgets::progress_bar(ui, fraction);
                    let label = if screen.page.is_some() { "Go on rating" } else { "Look over my answers" };
                    if widgets::accented_button(ui, icons::PLAY, label, BUTTON_WIDTH).clicked() {
                        let folder = self.folder.clone();
                        errands.start(move |_| {
                            Ok(vec![Outcome::Rate(Box::new(Sitting::open(&folder, Booklet::of_pack(&folder)?)?))])
                        });
                    }
                });
                widgets::section(ui, |ui| {
                    widgets::heading_row(ui, "Results", "A small file with your answers, and no pictures.", |_| {});
                    widgets::advice(
                        ui,
                        "Send this file to whoever gave you the pack. You may send it part way, and again later.",
                    );
                    errands.show_outbox(ui, intake);
                    if widgets::action(
                        ui,
                        icons::EXPORT,
                        "Save the results",
                        "Everything that you have answered so far.",
                    ) {
                        self.save_results(rater, errands);
                    }
                    errands.show(ui);
                });
            }
        });
    }
}
