//! Jobs over a data set. Each caption is a task of its own, so that Create can still write in between.

use std::sync::Arc;

use eframe::egui::{Button, DragValue, Grid, Label, Ui};

use super::faithful;
use super::pane::Pane;
use crate::app::intake::{Intake, Picking};
use crate::app::model::Task;
use crate::app::theme::{self, CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT, WIDE};
use crate::app::{Shared, widgets};
use crate::dataset::{DataSet, Purpose};
use crate::engine::{ModelChoice, Subject};
use crate::error::Error;
use crate::explain::faithfulness::{self, Curves, DEFAULT_STEPS, Summary};
use crate::explain::survey::{self, Case, Line, Report};
use crate::explain::{Focus, Settings, Target};
use crate::files;
use crate::jobs::{Job, Progress, Wake, Worker};
use crate::picture::Picture;

const CAPTIONS_PER_PICTURE: usize = 5;
const WORDS_SHOWN: usize = 25;

#[derive(Clone)]
enum Found {
    Words(Vec<(String, f32)>),
    Curves(Vec<Curves>),
}

struct Run {
    choice: ModelChoice,
    target: Target,
    /// Those whose faithfulness is measured. With none, it is the words' saliency.
    methods: Vec<Settings>,
    reading: Option<Job<Vec<Case>>>,
    cases: Vec<Case>,
    done: usize,
    task: Option<Task<Found>>,
}

pub struct Survey {
    worker: Worker<()>,
    path: String,
    pictures: usize,
    picking: Picking,
    run: Option<Run>,
    found: Vec<(Case, Found)>,
    skipped: Vec<String>,
    problem: Option<Error>,
    /// The model's name, and the figures so far. Their intervals take a moment, so they too are a job.
    model: String,
    summing: Option<Job<(Report, Vec<Summary>)>>,
    figures: (Report, Vec<Summary>),
}

impl Survey {
    pub fn new(wake: &Wake) -> Self {
        let (path, found, skipped, model, figures) = Default::default();
        let worker = Worker::spawn("survey", (), wake.clone());
        Self {
            worker,
            path,
            pictures: 50,
            picking: Picking::default(),
            run: None,
            found,
            skipped,
            problem: None,
            model,
            summing: None,
            figures,
        }
    }

    fn start(&mut self, pane: &Pane, methods: Vec<Settings>, shared: &Shared) {
        let (path, pictures) = (crate::files::typed_path(&self.path).unwrap_or_default(), self.pictures);
        let captions = if methods.is_empty() { CAPTIONS_PER_PICTURE } else { 1 };
        let reading = self.worker.submit(move |(), reporter| {
            survey::cases(&DataSet::open(&path, Purpose::Writing, reporter)?, None, pictures, captions)
        });
        let (choice, target) = (pane.source.over(shared.model.choice()), pane.source.target());
        self.run =
            Some(Run { choice, target, methods, reading: Some(reading), cases: Vec::new(), done: 0, task: None });
        (self.found, self.skipped, self.problem, self.summing, self.figures) = Default::default();
        self.model = pane.source.label();
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        if let Some(((), path)) = self.picking.poll(&mut shared.notices) {
            self.path = path.display().to_string();
        }
        if let Some(figures) = self.summing.as_ref().and_then(|job| job.poll(drop)) {
            (self.summing, self.figures) = (None, figures.unwrap_or_default());
        }
        if let Err(error) = self.advance(shared) {
            (self.run, self.problem) = (None, Some(error));
        }
    }

    fn advance(&mut self, shared: &mut Shared) -> Result<(), Error> {
        let Some(mut run) = self.run.take() else { return Ok(()) };
        if let Some(cases) = run.reading.as_ref().and_then(|job| job.poll(drop)) {
            (run.cases, run.reading) = (cases?, None);
        }
        if let Some(outcome) = run.task.as_mut().and_then(|task| shared.model.poll(task, &mut shared.notices)) {
            let case = run.cases[run.done].clone();
            match outcome {
                Ok(found) => self.found.push((case, found)),
                Err(Error::Input(cause)) => self.skipped.push(format!("{}: {cause}", files::name(&case.image))),
                Err(Error::File { path, cause }) if path == case.image => {
                    self.skipped.push(format!("{}: {cause}", files::name(&path)))
                }
                Err(error) => return Err(error),
            }
            (run.task, run.done) = (None, run.done + 1);
            if self.summing.is_none() || run.done == run.cases.len() {
                self.sum_up();
            }
        }
        if let (Some(Case { image, mode, caption }), None) = (run.cases.get(run.done).cloned(), &run.task) {
            let (target, methods) = (run.target, run.methods.clone());
            let subject = move || Ok(Subject { target, picture: Arc::new(Picture::open(&image)?), mode, caption });
            run.task = Some(shared.model.probe(run.choice.clone(), target, subject, move |probe, reporter| {
                match methods[..] {
                    [] => survey::saliencies(probe, reporter).map(Found::Words),
                    _ => faithfulness::measure(probe, &methods, &Focus::default(), DEFAULT_STEPS, reporter)
                        .map(Found::Curves),
                }
            }));
        }
        self.run = Some(run).filter(|run| run.reading.is_some() || run.task.is_some());
        Ok(())
    }

    /// What has been found so far stays.
    pub fn cancel(&mut self) {
        if self.run.take().is_some() {
            self.sum_up();
        }
    }

    fn sum_up(&mut self) {
        let found = self.found.clone();
        self.summing = Some(self.worker.submit(move |(), _| {
            let (mut words, mut curves) = (Vec::new(), Vec::new());
            for (case, found) in found {
                match found {
                    Found::Words(own) => words.push((case, own)),
                    Found::Curves(own) => curves.push(own),
                }
            }
            Ok((survey::report(&words), faithfulness::summarise(&curves)))
        }));
    }

    pub fn show(&mut self, ui: &mut Ui, pane: &Pane, shared: &Shared, intake: &Intake) {
        widgets::page(ui, "survey", |ui| {
            widgets::section(ui, |ui| self.form(ui, pane, shared, intake));
            self.problem.iter().for_each(|error| widgets::problem(ui, &error.to_string(), |_| {}));
            if let Some(first) = self.skipped.first() {
                ui.add(
                    Label::new(widgets::hint(
                        ui,
                        format!("{} skipped. {first}", files::count(self.skipped.len(), "caption")),
                    ))
                    .wrap(),
                );
            }
            let (Report { captions, classes, words }, maps) = &self.figures;
            if !maps.is_empty() {
                let note =
                    format!("{}, on {}, with 95% intervals.", self.model, files::count(self.found.len(), "picture"));
                faithful::results(ui, maps, &note);
            }
            let note = format!(
                "{}, on {}. 1 is an average word; intervals are 95%.",
                self.model,
                files::count(*captions, "caption")
            );
            for (heading, lines) in
                [("Class", classes), ("Word", words)].into_iter().filter(|(_, lines)| !lines.is_empty())
            {
                widgets::section(ui, |ui| {
                    table(ui, heading, lines);
                    widgets::advice(ui, &note);
                });
            }
        });
    }

    fn form(&mut self, ui: &mut Ui, pane: &Pane, shared: &Shared, intake: &Intake) {
        ui.label(widgets::bold("Across a data set", theme::CAPTION_TEXT));
        let meaning =
            "OxfordTVG-HIC says that pronouns carry the humour. To test that, choose the humour judge at the right.";
        widgets::advice(ui, meaning);
        if let Some(Run { cases, done, task, .. }) = &self.run {
            let stage = if cases.is_empty() {
                "Reading the data set".to_owned()
            } else {
                format!("Caption {} of {}", done + 1, cases.len())
            };
            let progress = Progress { stage, done: *done as u64, total: cases.len() as u64, in_bytes: false };
            let download = task.as_ref().and_then(|task| task.progress.as_ref()).filter(|it| it.in_bytes);
            if widgets::waiting(ui, download.or(Some(&progress)), "Stop the job") {
                self.cancel();
            }
            return;
        }
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::from_right(ui, |ui| {
                if ui.button("Table…").clicked() {
                    self.picking
                        .start((), intake.pick_file("Choose a caption table", &["csv", "tsv", "jsonl", "json", "txt"]));
                }
                if ui.button("Folder…").clicked() {
                    self.picking.start((), intake.pick_folder("Choose a data set's folder"));
                }
                widgets::field(
                    ui,
                    &mut self.path,
                    "Data set to explain",
                    "A data set's path",
                    None,
                    ui.available_width(),
                );
            });
        });
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            ui.label("Pictures");
            let number = DragValue::new(&mut self.pictures).range(1..=100_000);
            ui.add_sized([4.0 * WIDE, SMALL_CONTROL_HEIGHT], number).accessible_name("Pictures to take");
        });
        ui.horizontal_wrapped(|ui| {
            let jobs = faithful::choices(pane)
                .map(|(label, methods)| (label, "Its faithfulness, beside the baselines.", methods));
            let words =
                ("Saliency by word".to_owned(), "The mean gradient norm of each word, and of each class.", Vec::new());
            for (label, meaning, methods) in std::iter::once(words).chain(jobs) {
                if ui.add_enabled(!self.path.trim().is_empty(), Button::new(label)).on_hover_text(meaning).clicked() {
                    self.start(pane, methods, shared);
                }
            }
        });
    }
}

fn table(ui: &mut Ui, heading: &str, lines: &[Line]) {
    Grid::new(heading).num_columns(4).min_col_width(5.0 * WIDE).spacing([WIDE, 0.0]).show(ui, |ui| {
        for name in [heading, "Uses", "Saliency", "After the first word"] {
            ui.label(widgets::hint(ui, name));
        }
        ui.end_row();
        for Line { name, count, saliency, after_first } in lines.iter().take(WORDS_SHOWN) {
            ui.label(widgets::bold(name, theme::BODY_TEXT));
            ui.label(count.to_string());
            ui.label(saliency.to_string());
            ui.label(after_first.map(|mean| mean.to_string()).unwrap_or_default());
            ui.end_row();
        }
    });
}
