//! One study as its owner sees it, or a table of ratings. It follows the file, whoever writes to it.

mod export;
mod raters;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{Label, Ui, vec2};

use super::errands::{Errands, Place};
use super::report::{self, Plot};
use crate::app::intake::Intake;
use crate::app::theme::{self, CONTROL_HEIGHT, LARGE_CONTROL_HEIGHT};
use crate::app::{Shared, icons, widgets};
use crate::dataset::Scale;
use crate::error::Result;
use crate::files::{self, count};
use crate::jobs::{Job, Reporter, Wake, Worker};
use crate::markup::Table;
use crate::study::report::Topic;
use crate::study::{Design, Ratings, Report, Shelf, Study};

const LOOK_EVERY: Duration = Duration::from_millis(if cfg!(test) { 10 } else { 500 });
const TABS_WIDTH: f32 = 288.0;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Raters,
    Report,
    Export,
}

pub struct Snapshot {
    /// A table has none.
    pub design: Option<Design>,
    pub unwritten: usize,
    pub report: Report,
    pub tables: Vec<(Topic, Table)>,
    pub notes: Vec<String>,
    pub size: usize,
}

#[derive(Clone, Debug)]
struct Query {
    place: Place,
    /// These two are for a table. A study keeps its own.
    left_out: Vec<String>,
    scale: Option<Scale>,
}

impl Query {
    fn snapshot(&self, hides_names: bool, reporter: &Reporter) -> Result<Snapshot> {
        let (mut ratings, unwritten, design) = match &self.place {
            Place::Table(path) => (Ratings::of_table(path, self.scale, reporter)?, 0, None),
            other => {
                let study = Study::open(other.path())?;
                (Ratings::of_study(&study)?, study.unwritten()?, Some(study.design))
            }
        };
        ratings.raters.iter_mut().for_each(|rater| rater.left_out |= self.left_out.contains(&rater.name));
        if hides_names {
            ratings.hide_names();
        }
        let report = Report::new(ratings);
        let tables = Topic::ALL.into_iter().map(|topic| (topic, report.table(topic))).collect();
        Ok(Snapshot { design, unwritten, tables, notes: report.notes(), size: report.size(), report })
    }
}

/// The file's fingerprint, and what was in it then.
type Sighting = (String, Result<Arc<Snapshot>>);

pub struct Desk {
    query: Query,
    watching: Option<Job<Sighting>>,
    watcher: Worker<()>,
    seen: Option<Sighting>,
    typed_scale: String,
    hides_names: bool,
    tab: Tab,
    plot: Plot,
    rater: String,
    /// The one that scores the training data.
    criterion: Option<String>,
}

impl Desk {
    pub fn new(place: Place, wake: &Wake) -> Self {
        Self {
            // The owner may be about to hand the machine to a rater, and this tab names no system.
            tab: if matches!(place, Place::Table(_)) { Tab::Report } else { Tab::Raters },
            query: Query { place, left_out: Vec::new(), scale: None },
            watching: None,
            watcher: Worker::spawn("report", (), wake.clone()),
            seen: None,
            typed_scale: String::new(),
            hides_names: false,
            plot: Plot::Means,
            rater: String::new(),
            criterion: None,
        }
    }

    pub fn poll(&mut self) {
        if let Some(outcome) = self.watching.as_ref().and_then(|job| job.poll(drop)) {
            self.seen = Some(outcome.unwrap_or_else(|error| (String::new(), Err(error))));
            self.watching = None;
        }
        if self.watching.is_none() {
            let query = self.query.clone();
            let known = self.seen.as_ref().map(|(fingerprint, _)| fingerprint.clone());
            self.watching = Some(self.watcher.submit(move |(), reporter| {
                loop {
                    reporter.check()?;
                    let now = format!("{:?} {query:?}", Shelf::fingerprint(query.place.path()).ok());
                    if Some(&now) != known.as_ref() {
                        return Ok((now, query.snapshot(false, reporter).map(Arc::new)));
                    }
                    std::thread::sleep(LOOK_EVERY);
                }
            }));
        }
    }

    pub fn folder(&self) -> &Path {
        self.query.place.path()
    }

    fn leave_out(&mut self, rater: String, left_out: bool, errands: &mut Errands) {
        if let Place::Study(folder) = self.query.place.clone() {
            return errands.start(move |_| Study::open(&folder)?.leave_out(&rater, left_out).map(|()| Vec::new()));
        }
        self.query.left_out.retain(|name| *name != rater);
        self.query.left_out.extend(left_out.then_some(rater));
        self.watching = None;
    }

    pub fn show(&mut self, ui: &mut Ui, errands: &mut Errands, shared: &mut Shared, intake: &Intake) {
        let snapshot = self.seen.as_ref().map(|(_, seen)| seen.as_ref().map(Arc::clone).map_err(ToString::to_string));
        widgets::page(ui, &format!("study {}", self.tab as u8), |ui| {
            self.heading(ui);
            if matches!(self.query.place, Place::Table(_)) {
                self.scale(ui);
            }
            let snapshot = match snapshot {
                Some(Ok(snapshot)) => snapshot,
                Some(Err(cause)) => return widgets::problem(ui, &cause, |_| {}),
                None => return widgets::advice(ui, "Reading…"),
            };
            widgets::advice(ui, summary(&snapshot));
            errands.show(ui);
            if snapshot.unwritten > 0 {
                return widgets::section(ui, |ui| self.writing(ui, snapshot.unwritten, errands, shared));
            }
            match self.tab {
                Tab::Raters => self.raters(ui, &snapshot, errands, &mut shared.commands, intake),
                Tab::Export => self.export(ui, &snapshot, errands, intake),
                Tab::Report => {
                    let folder = self.query.place.path();
                    let switched = report::show(ui, &snapshot, &mut self.plot, |ui| {
                        let meaning = "Gives each caption its humour, benign, fluency and rank scores. Their networks are downloaded if need be.";
                        if !errands.show_task(ui, folder)
                            && widgets::action(ui, icons::SPARKLE, "Score the captions", meaning)
                        {
                            errands.score_captions(folder, shared);
                        }
                    });
                    switched.into_iter().for_each(|(rater, left_out)| self.leave_out(rater, left_out, errands));
                }
            }
        });
    }

    fn heading(&mut self, ui: &mut Ui) {
        let tabs = [
            (Tab::Raters, "Raters", "Who rates, here or elsewhere."),
            (Tab::Report, "Report", "The results, with the systems named. Keep it from the raters."),
            (Tab::Export, "Export", "Files for a paper, and training data."),
        ];
        let tabs = &tabs[usize::from(matches!(self.query.place, Place::Table(_)))..];
        widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                widgets::segmented(ui, &mut self.tab, tabs, vec2(TABS_WIDTH, CONTROL_HEIGHT));
                let name = widgets::bold(files::name(self.folder()), theme::LARGE_TEXT);
                widgets::from_left(ui, |ui| ui.add(Label::new(name).truncate()));
            });
        });
    }

    fn scale(&mut self, ui: &mut Ui) {
        widgets::setting_row(ui, "Scale", "The lowest and highest ratings, if the table has no scale column.", |ui| {
            widgets::field(ui, &mut self.typed_scale, "The table's scale", "1-5", None, widgets::NUMBER_SIZE.x);
        });
        let scale = Scale::read(&self.typed_scale).ok();
        if std::mem::replace(&mut self.query.scale, scale) != scale {
            self.watching = None;
        }
    }

    fn writing(&self, ui: &mut Ui, unwritten: usize, errands: &mut Errands, shared: &Shared) {
        widgets::heading_row(
            ui,
            &format!("{} to write", count(unwritten, "caption")),
            "Each is kept as it is written.",
            |_| {},
        );
        widgets::advice(ui, "Rating can start once every caption is written. From then on they never change.");
        let meaning = "Goes on where it stopped, with the same models and seed.";
        if !errands.show_task(ui, self.folder()) && widgets::action(ui, icons::PLAY, "Write the rest", meaning) {
            errands.messages.clear();
            errands.write_captions(self.folder(), shared);
        }
    }
}

fn summary(snapshot: &Snapshot) -> String {
    let all = &snapshot.report.ratings;
    let sizes = [
        (all.items.len(), "picture"),
        (all.systems.len(), "system"),
        (all.raters.len(), "rater"),
        (snapshot.size, "rating"),
    ];
    sizes.map(|(number, noun)| count(number, noun)).join(" · ")
}
