//! Past captions, found by their words. Only those on screen are drawn.

use std::path::PathBuf;

use eframe::egui::{Frame, Label, RichText, ScrollArea, Ui, Vec2, vec2};

use crate::app::commands::Command;
use crate::app::create::Create;
use crate::app::intake::Intake;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, WIDE};
use crate::app::thumbnails::Thumbnails;
use crate::app::{Shared, confirm, icons, widgets};
use crate::caption::Source;
use crate::files;
use crate::jobs::{Job, Wake};
use crate::library::{Hit, Search};

const TILE: Vec2 = vec2(72.0, 48.0);
const ROW_HEIGHT: f32 = TILE.y + 2.0 * GAP + 2.0;

pub struct Captions {
    words: String,
    pub wants_focus: bool,
    /// What `hits` answer, or will.
    asked: Option<Search>,
    searching: Option<Job<Vec<Hit>>>,
    hits: Vec<Hit>,
    thumbnails: Thumbnails,
    /// Their ids and what to call them, while the user is asked.
    doomed: Option<(Vec<i64>, String)>,
}

impl Captions {
    pub fn new(wake: &Wake) -> Self {
        let thumbnails = Thumbnails::new(2 * TILE.x as u32, wake);
        Self {
            words: String::new(),
            wants_focus: false,
            asked: None,
            searching: None,
            hits: Vec::new(),
            thumbnails,
            doomed: None,
        }
    }

    pub fn refresh(&mut self) {
        (self.asked, self.searching) = (None, None);
    }

    pub fn search_field(&mut self, ui: &mut Ui) {
        let placeholder = "Search captions, hashtags, names and descriptions";
        let field = widgets::field(
            ui,
            &mut self.words,
            "Search words",
            placeholder,
            Some(icons::MAGNIFIER),
            ui.available_width(),
        );
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
    }

    fn follow(&mut self, starred: bool, shared: &mut Shared) {
        if let Some(outcome) = self.searching.as_ref().and_then(|job| job.poll(drop)) {
            (self.searching, self.hits) =
                (None, outcome.map_err(|error| shared.notices.warn(error)).unwrap_or_default());
        }
        let search = Search { words: self.words.clone(), starred };
        if self.searching.is_none() && self.asked.as_ref() != Some(&search) {
            self.asked = Some(search.clone());
            self.searching = Some(shared.store.read(move |library| library.search(&search)));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, starred: bool, create: &mut Create, shared: &mut Shared, intake: &mut Intake) {
        self.follow(starred, shared);
        if let Some(is_sure) = self.doomed.as_ref().and_then(|(_, name)| {
            confirm::ask(ui.ctx(), "Delete", "selection", name, "This cannot be undone. The pictures stay.")
        }) {
            for (ids, _) in self.doomed.take().into_iter().filter(|_| is_sure) {
                shared.store.write(move |library| library.delete_captions(&ids));
                create.reread_captions(shared);
                self.refresh();
            }
        }
        if self.hits.is_empty() {
            let (glyph, title, advice) = match (self.words.trim(), starred) {
                ("", false) => (icons::BOOKS, "No captions yet", "Everything that you write in Create is kept here."),
                ("", true) => (icons::STAR, "No favourites yet", "Star a caption to keep it at hand."),
                _ => (icons::MAGNIFIER, "Nothing matches", "Try fewer words."),
            };
            return widgets::empty_state(ui, glyph, title, advice);
        }
        Frame::new().inner_margin(theme::margin(WIDE, GAP)).show(ui, |ui| {
            widgets::row(ui, CONTROL_HEIGHT, |ui| {
                ui.label(widgets::bold(files::count(self.hits.len(), "caption"), theme::BODY_TEXT));
                let loose = || self.hits.iter().filter(|hit| !hit.caption.starred).map(|hit| hit.caption.id);
                let delete = |ui: &mut Ui| {
                    widgets::action(ui, icons::TRASH, "Delete those with no star…", "Of the captions that are listed.")
                };
                if loose().next().is_some() && widgets::from_right(ui, delete) {
                    self.doomed = Some((loose().collect(), files::count(loose().count(), "caption")));
                }
            });
            ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW_HEIGHT, self.hits.len(), |ui, rows| {
                self.thumbnails
                    .focus_on(&self.hits[rows.clone()].iter().map(|hit| hit.path.clone()).collect::<Vec<PathBuf>>());
                rows.for_each(|place| {
                    _ = ui.push_id(place, |ui| {
                        widgets::card(ui).show(ui, |ui| self.row(ui, place, create, shared, intake))
                    })
                });
            });
        });
    }

    fn row(&mut self, ui: &mut Ui, place: usize, create: &mut Create, shared: &mut Shared, intake: &mut Intake) {
        let Hit { picture, path, caption } = &mut self.hits[place];
        let (id, answer) = (caption.id, caption.answer());
        widgets::row(ui, TILE.y, |ui| {
            self.thumbnails.tile(ui, path, TILE);
            widgets::from_right(ui, |ui| {
                ui.spacing_mut().item_spacing = vec2(HALF, HALF);
                let mut offer = |glyph, name, on| {
                    widgets::icon_button(ui, glyph, name, CONTROL_HEIGHT, on).on_hover_text(name).clicked()
                };
                if offer(icons::TRASH, "Delete…", None) {
                    self.doomed = Some((vec![id], format!("“{answer}”")));
                }
                if offer(icons::SPARKLE, "Open in Create", None) {
                    intake.open(vec![path.clone()]);
                    create.select_later(picture.clone(), id);
                    shared.commands.push(Command::ShowCreate);
                }
                let is_copied = offer(icons::COPY, "Copy", None);
                if offer(icons::STAR, "Star", Some(caption.starred)) {
                    caption.starred ^= true;
                    let starred = caption.starred;
                    shared.store.write(move |library| library.star(id, starred));
                    create.reread_captions(shared);
                }
                if is_copied {
                    ui.ctx().copy_text(answer.clone());
                    shared.notices.confirm("Copied", None);
                }
                ui.vertical(|ui| {
                    ui.add_space(HALF);
                    ui.add(
                        Label::new(RichText::new(crate::markup::one_line(&answer)).size(theme::CAPTION_TEXT))
                            .truncate(),
                    );
                    ui.add(
                        Label::new(widgets::hint(
                            ui,
                            format!("{}  ·  {}", files::name(path), Source::label(&caption.source)),
                        ))
                        .truncate(),
                    );
                });
            });
        });
    }
}
