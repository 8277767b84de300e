//! Choosing filters, seeing what each would take out, and writing what is left.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{DragValue, Frame, Label, Panel, RichText, ScrollArea, Ui, Vec2, vec2};

use crate::app::chooser::discard;
use crate::app::commands::Command;
use crate::app::effort::Effort;
use crate::app::intake::{Intake, Picking};
use crate::app::theme::{self, GAP, HALF, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{Shared, icons, widgets};
use crate::curate::{Catch, Filter, Review, Rules};
use crate::dataset::DataSet;
use crate::files;
use crate::jobs::{Wake, Worker};
use crate::score::Scorer;

const SIDE_WIDTH: f32 = 312.0;
const LIMIT_SIZE: Vec2 = vec2(96.0, SMALL_CONTROL_HEIGHT);
const TILE: Vec2 = vec2(72.0, 54.0);
const BUTTON_WIDTH: f32 = 176.0;

pub struct Curation {
    writer: Worker<()>,
    rules: Rules,
    review: Effort<Arc<Review>>,
    /// The filter whose examples are shown.
    opened: Option<Filter>,
    out: String,
    written: Effort<PathBuf>,
    picking: Picking,
}

/// A set that is being written is cleared away before the program ends.
impl Drop for Curation {
    fn drop(&mut self) {
        self.written = Effort::Unasked;
        self.writer.stop();
    }
}

impl Curation {
    pub fn new(wake: &Wake) -> Self {
        Self {
            writer: Worker::spawn("curation", (), wake.clone()),
            rules: Rules::default(),
            review: Effort::Unasked,
            opened: None,
            out: String::new(),
            written: Effort::Unasked,
            picking: Picking::default(),
        }
    }

    pub fn is_working(&self) -> bool {
        self.review.is_working() || self.written.is_working()
    }

    /// A set that is being written is finished all the same.
    pub fn forget_review(&mut self) {
        discard(std::mem::take(&mut self.review));
        if !self.written.is_working() {
            self.written = Effort::Unasked;
        }
    }

    pub fn open(&mut self, set: Option<&DataSet>, data_folder: &Path) {
        self.forget_review();
        let place = |set: &DataSet| data_folder.join("sets").join(format!("{}-curated", files::name(set.folder())));
        self.out = set.map(place).unwrap_or_default().display().to_string();
    }

    pub fn start(&mut self, set: Arc<DataSet>, worker: &Worker<Scorer>) {
        let rules = self.rules.clone();
        self.review =
            worker.submit(move |scorer, reporter| Review::of(set, rules, scorer, reporter).map(Arc::new)).into();
        self.written = Effort::Unasked;
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        if let Some(((), path)) = self.picking.poll(&mut shared.notices) {
            self.rules.classifier = Some(path);
            self.rules.filters.insert(Filter::Unsafe);
        }
        self.review.poll();
        let was_writing = self.written.is_working();
        self.written.poll();
        // With no review on show, there is no other place for the outcome.
        if was_writing && !self.written.is_working() && self.review.result().is_none() {
            match std::mem::take(&mut self.written) {
                Effort::Done(Ok(folder)) => shared.notices.confirm(&format!("Wrote {}", folder.display()), None),
                Effort::Done(Err(error)) => shared.notices.warn(error),
                _ => {}
            }
        }
    }

    /// Returns the new set, if the user asks to see it beside the old.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        thumbnails: &mut Thumbnails,
        shared: &mut Shared,
        intake: &Intake,
    ) -> Option<PathBuf> {
        let bar = Frame::new().fill(palette(ui).panel).inner_margin(theme::margin(WIDE, GAP + HALF));
        Panel::right("filters").resizable(false).exact_size(SIDE_WIDTH).frame(bar).show(ui, |ui| {
            let (command, is_free) = (Command::TryFilters, !self.is_working());
            let button =
                |ui: &mut Ui| widgets::primary_button(ui, command, command.facts().label, ui.available_width());
            shared.commands.extend(ui.add_enabled_ui(is_free, button).inner.clicked().then_some(command));
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.filters(ui, intake));
        });
        widgets::page(ui, "curation", |ui| {
            self.review.show(ui, "Cancel the filters");
            let Some(review) = self.review.result().cloned() else {
                if let Effort::Unasked = self.review {
                    ui.heading("See what the papers' filters would remove");
                    widgets::advice(
                        ui,
                        "Choose filters at the right, and try them. What is left can be written as a new set; this one never changes.",
                    );
                }
                return None;
            };
            let mut compared = None;
            widgets::section(ui, |ui| compared = self.outcome(ui, &review));
            let (idle, busy): (Vec<_>, Vec<_>) = review.summary.filters.iter().partition(|catch| catch.captions == 0);
            busy.into_iter().for_each(|catch| self.catch(ui, catch, thumbnails));
            if !idle.is_empty() {
                let names: Vec<&str> = idle.iter().map(|catch| catch.filter.facts().0).collect();
                widgets::advice(ui, format!("These caught nothing: {}.", names.join(", ")));
            }
            compared
        })
    }

    fn filters(&mut self, ui: &mut Ui, intake: &Intake) {
        ui.spacing_mut().item_spacing.y = HALF;
        for filter in Filter::all() {
            let heading = match filter {
                Filter::Links => Some("Cut out of captions"),
                Filter::Profanity => Some("Remove captions"),
                Filter::Tiny => Some("Remove pictures"),
                Filter::TextOnly => Some("These take seconds for each picture"),
                _ => None,
            };
            if let Some(heading) = heading {
                ui.add_space(GAP);
                widgets::advice(ui, heading);
            }
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                let ((label, meaning), mut is_on, rules) = (filter.facts(), self.rules.has(filter), &mut self.rules);
                if widgets::checkbox(ui, &mut is_on, label).on_hover_text(meaning).changed()
                    && !rules.filters.remove(&filter)
                {
                    rules.filters.insert(filter);
                }
                widgets::from_right(ui, |ui| {
                    let limit = match filter {
                        Filter::Long => DragValue::new(&mut rules.most_words).prefix("over ").suffix(" words"),
                        Filter::Tiny => DragValue::new(&mut rules.least_side).prefix("under ").suffix(" px"),
                        Filter::Crowded => DragValue::new(&mut rules.most_objects).prefix("over ").range(0..=100),
                        Filter::Unsafe => {
                            let chosen = rules.classifier.as_deref().map_or("Classifier…".to_owned(), files::name);
                            if ui.button(RichText::new(format!("{chosen:.14}")).small()).clicked() {
                                self.picking
                                    .start((), intake.pick_folder("Choose a folder with a classifier's model.onnx"));
                            }
                            return;
                        }
                        _ => return,
                    };
                    ui.add_sized(LIMIT_SIZE, limit).accessible_name(format!("Limit for {label}"));
                });
            });
        }
    }

    fn outcome(&mut self, ui: &mut Ui, review: &Arc<Review>) -> Option<PathBuf> {
        ui.add(Label::new(widgets::bold(review.summary.headline(), theme::CAPTION_TEXT)).wrap());
        review.summary.notes.iter().for_each(|note| widgets::advice(ui, widgets::sentence(note)));
        self.written.show(ui, "Cancel writing");
        if let Some(folder) = self.written.result() {
            ui.add(Label::new(format!("The new set is in {}", folder.display())).wrap().selectable(true));
            return widgets::action(ui, icons::COLUMNS, "Compare the two", "Their figures, side by side.")
                .then(|| folder.clone());
        }
        if review.rules != self.rules {
            widgets::advice(ui, "The filters have changed. Try them again before you write the set.");
        } else if !self.written.is_working() {
            ui.horizontal(|ui| {
                let width = ui.available_width() - BUTTON_WIDTH - GAP;
                widgets::field(
                    ui,
                    &mut self.out,
                    "The new set's folder",
                    "A folder that does not exist yet",
                    Some(icons::FOLDER),
                    width,
                );
                let is_asked = widgets::action(ui, icons::EXPORT, "Write the new set", "With copies of its pictures.");
                if let (true, Some(out), review) = (is_asked, files::typed_path(&self.out), Arc::clone(review)) {
                    let out = std::path::absolute(&out).unwrap_or(out);
                    self.written =
                        self.writer.submit(move |(), reporter| review.write(&out, reporter).map(|()| out)).into();
                }
            });
        }
        None
    }

    fn catch(&mut self, ui: &mut Ui, catch: &Catch, thumbnails: &mut Thumbnails) {
        let ((label, meaning), is_open) = (catch.filter.facts(), self.opened == Some(catch.filter));
        let heading = |ui: &mut Ui| {
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                let caret = if is_open { icons::CARET_DOWN } else { icons::CARET_RIGHT };
                ui.label(widgets::icon(caret).color(palette(ui).muted));
                ui.label(widgets::bold(label, theme::BODY_TEXT));
                widgets::from_right(ui, |ui| ui.label(catch.effect()));
            });
        };
        if widgets::list_card(ui, &format!("Examples: {label}"), is_open, heading) {
            self.opened = (!is_open).then_some(catch.filter);
        }
        if is_open {
            widgets::advice(
                ui,
                format!("{meaning} Here is one from each of {}.", files::count(catch.examples.len(), "picture")),
            );
            for example in &catch.examples {
                ui.horizontal(|ui| {
                    thumbnails.tile(ui, &example.image, TILE);
                    ui.add(Label::new(format!("{:.400}", example.text)).wrap());
                });
            }
        }
    }
}
