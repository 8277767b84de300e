//! Drawing the rater's screen.

use eframe::egui::{
    Align, Button, CentralPanel, Frame, Key, Label, Layout, Panel, RichText, Role, ScrollArea, Stroke, TextEdit, Ui,
    WidgetInfo, vec2,
};

use super::keys::{self, Press};
use super::{Exit, RatingScreen, progress};
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, LARGE_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{icons, widgets};
use crate::study::MAX_COMMENT;
use crate::study::protocol::CHOICES;
use crate::study::sitting::Action;

const SIDE_WIDTH: f32 = 352.0;
/// Fixed, so that the picture does not jump from one caption to the next.
const CAPTION_HEIGHT: f32 = 112.0;
const SHEET_WIDTH: f32 = 600.0;
const BUTTON_WIDTH: f32 = 176.0;

/// A card in the middle of the window.
fn sheet(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.add_space(2.0 * WIDE);
        ui.horizontal_top(|ui| {
            ui.add_space((ui.available_width() - SHEET_WIDTH) / 2.0);
            widgets::section_of_width(ui, SHEET_WIDTH, |ui| {
                widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| ui.heading(title));
                contents(ui);
            });
        });
    });
}

impl RatingScreen {
    pub fn show(&mut self, ui: &mut Ui) -> Option<Exit> {
        self.poll(ui);
        let (mut exit, mut comments) = (None, false);
        // Escape has already taken the focus from the field that it was meant for.
        for press in keys::pressed(ui.ctx()).into_iter().filter(|_| !self.was_typing).collect::<Vec<_>>() {
            match press {
                Press::Stop => exit = Some(Exit::Stop),
                _ if self.is_reading => {}
                Press::Do(action) => self.act(action),
                Press::Comment => comments = true,
            }
        }
        self.was_typing = false;
        let (colours, margin) = (palette(ui), theme::margin(WIDE, GAP));
        Panel::top("rater")
            .frame(Frame::new().fill(colours.panel).inner_margin(margin))
            .show(ui, |ui| self.bar(ui, &mut exit));
        let canvas = CentralPanel::no_frame().frame(Frame::new().fill(colours.canvas));
        match self.screen.page {
            _ if self.is_reading => drop(canvas.show(ui, |ui| self.instructions(ui))),
            None => drop(canvas.show(ui, |ui| self.ending(ui, &mut exit))),
            Some(page) => {
                let frame = Frame::new().fill(colours.panel).inner_margin(theme::margin(WIDE, GAP + HALF));
                Panel::right("scales").resizable(false).exact_size(SIDE_WIDTH).frame(frame).show(ui, |ui| {
                    Panel::bottom("remarks")
                        .show_separator_line(false)
                        .frame(Frame::new())
                        .show(ui, |ui| self.controls(ui, comments));
                    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.scales(ui));
                });
                let frame = Frame::new().fill(colours.canvas).inner_margin(theme::margin(WIDE, WIDE));
                Panel::bottom("captions")
                    .show_separator_line(false)
                    .frame(frame)
                    .show(ui, |ui| self.captions(ui, page));
                canvas.show(ui, |ui| self.pictures.show(ui, &self.screen.pictures));
            }
        }
        exit
    }

    fn bar(&mut self, ui: &mut Ui, exit: &mut Option<Exit>) {
        let (words, fraction) = progress(&self.screen, self.booklet.pages.len());
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            ui.label(widgets::bold(&self.booklet.rater_name, theme::CAPTION_TEXT));
            self.screen.page.into_iter().for_each(|page| drop(ui.label(format!("Item {}", page + 1))));
            ui.label(widgets::hint(ui, words));
            widgets::from_right(ui, |ui| {
                if widgets::action(
                    ui,
                    icons::PAUSE,
                    "Stop for now",
                    "Your answers are stored, and you will go on from here.  (Escape)",
                ) {
                    *exit = Some(Exit::Stop);
                }
                self.is_reading |= widgets::action(ui, icons::QUESTION, "Instructions", "Read them again.");
            });
        });
        widgets::progress_bar(ui, fraction);
        self.problem.iter().for_each(|problem| widgets::problem(ui, problem, |_| {}));
    }

    fn instructions(&mut self, ui: &mut Ui) {
        let (protocol, mut begins) = (&self.booklet.protocol, ui.input(|input| input.key_pressed(Key::Enter)));
        sheet(ui, "Before you start", |ui| {
            ui.label(&protocol.instructions);
            for criterion in &protocol.criteria {
                ui.horizontal_wrapped(|ui| {
                    ui.label(widgets::bold(&criterion.name, theme::BODY_TEXT));
                    ui.label(&criterion.question);
                });
            }
            ui.label(protocol.legend());
            widgets::advice(
                ui,
                "Number keys answer and move on. Backspace takes you one answer back. Each answer is stored as you give \
                 it, so you can stop at any time.",
            );
            begins |= widgets::accented_button(ui, icons::PLAY, "Start rating", BUTTON_WIDTH)
                .on_hover_text("Enter")
                .clicked();
        });
        if begins {
            self.is_reading = false;
            self.act(Action::Begin);
        }
    }

    fn ending(&mut self, ui: &mut Ui, exit: &mut Option<Exit>) {
        sheet(ui, "That was the last one", |ui| {
            let (words, label, leaving) = if self.is_pack {
                let words = "Thank you. Save the results, and send that file to whoever gave you the pack.";
                (words, "Save the results", Exit::SaveResults(self.booklet.rater_name.clone()))
            } else {
                ("Thank you. Your answers are in the study.", "Finish", Exit::Stop)
            };
            ui.label(words);
            widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
                if widgets::accented_button(ui, icons::EXPORT, label, BUTTON_WIDTH).clicked() {
                    *exit = Some(leaving);
                }
                let skipped = format!("Rate the {} skipped", self.screen.skipped);
                if self.screen.skipped > 0 && widgets::action(ui, icons::PLAY, &skipped, "Go through them once more.") {
                    self.act(Action::Revisit);
                }
                if widgets::action(ui, icons::CARET_LEFT, "Back", "To the last item.  (Left)") {
                    self.act(Action::Back);
                }
            });
        });
    }

    fn captions(&self, ui: &mut Ui, page: usize) {
        let captions = &self.booklet.pages[page].captions;
        ui.columns(captions.len(), |columns| {
            for (side, (ui, caption)) in columns.iter_mut().zip(captions).enumerate() {
                widgets::card(ui).show(ui, |ui| {
                    let area = ScrollArea::vertical().id_salt((page, side)).auto_shrink(false);
                    area.min_scrolled_height(CAPTION_HEIGHT).max_height(CAPTION_HEIGHT).show(ui, |ui| {
                        ui.with_layout(Layout::top_down(Align::Center), |ui| {
                            let words = ui.painter().layout(
                                caption.text.clone(),
                                theme::regular(theme::LARGE_TEXT),
                                palette(ui).text,
                                ui.available_width(),
                            );
                            let tag_height =
                                if caption.hashtag.is_some() { theme::CAPTION_TEXT + GAP + HALF } else { 0.0 };
                            ui.add_space(((CAPTION_HEIGHT - words.size().y - tag_height) / 2.0).max(0.0));
                            if let Some(tag) = &caption.hashtag {
                                ui.label(
                                    widgets::bold(format!("#{tag}"), theme::CAPTION_TEXT).color(palette(ui).accent_ink),
                                );
                            }
                            ui.add(Label::new(RichText::new(&caption.text).size(theme::LARGE_TEXT)).wrap());
                        });
                    });
                });
            }
        });
    }

    fn scales(&mut self, ui: &mut Ui) {
        let (booklet, colours) = (std::sync::Arc::clone(&self.booklet), palette(ui));
        let (protocol, at) = (&booklet.protocol, (self.screen.page, self.screen.criterion));
        for (place, criterion) in (0..).zip(&protocol.criteria) {
            let (given, mut frame) = (self.screen.ratings[usize::from(place)], widgets::card(ui));
            if place == self.screen.criterion {
                frame = frame.fill(colours.accent_wash).stroke(Stroke::new(1.0, colours.accent_ink));
            }
            let card = frame.show(ui, |ui| {
                ui.spacing_mut().item_spacing = vec2(HALF, HALF);
                ui.spacing_mut().button_padding.x = HALF;
                ui.label(widgets::bold(&criterion.name, theme::BODY_TEXT));
                if !criterion.question.is_empty() {
                    widgets::advice(ui, &criterion.question);
                }
                let width = (ui.available_width() + HALF) / f32::from(protocol.points) - HALF;
                ui.horizontal(|ui| {
                    for point in 1..=protocol.points {
                        let side = CHOICES.get(usize::from(point) - 1).filter(|_| protocol.compares);
                        let text = side.map_or_else(|| point.to_string(), |side| format!("{point}  {side}"));
                        let button =
                            ui.add_sized([width, CONTROL_HEIGHT], Button::new(&text).selected(given == Some(point)));
                        let name = format!("{}: {text}", criterion.name);
                        button
                            .widget_info(|| WidgetInfo::selected(Role::RadioButton, true, given == Some(point), &name));
                        // The second click of a double one would answer for the next page.
                        if button.clicked() && !button.double_clicked() && !button.triple_clicked() {
                            self.act(Action::Rate(Some(place), point));
                        }
                    }
                });
            });
            if place == self.screen.criterion && std::mem::replace(&mut self.scrolled_to, at) != at {
                card.response.scroll_to_me(None);
            }
        }
        widgets::advice(ui, protocol.legend());
    }

    fn controls(&mut self, ui: &mut Ui, comments: bool) {
        ui.add_space(HALF);
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            let is_rated = self.screen.ratings.iter().all(Option::is_some);
            let is_double = ui.input(|input| input.pointer.button_double_clicked(eframe::egui::PointerButton::Primary));
            let buttons = [
                (
                    icons::CARET_LEFT,
                    "Back",
                    "To the item before. Backspace goes one answer back.  (Left)",
                    Action::Back,
                ),
                (
                    icons::CARET_RIGHT,
                    if is_rated { "Next" } else { "Skip" },
                    "You can come back to it at the end.  (Right)",
                    Action::Skip,
                ),
            ];
            for (glyph, label, meaning, action) in buttons {
                if widgets::action(ui, glyph, label, meaning) && !(is_double && action == Action::Skip && !is_rated) {
                    self.act(action);
                }
            }
            let flag = Button::new((widgets::icon(icons::FLAG), "Offensive")).selected(self.screen.offensive);
            let flag = ui.add(flag.min_size(vec2(ui.available_width(), CONTROL_HEIGHT))).accessible_name("Offensive");
            if flag.on_hover_text("Flag it for the study's owner. You can still rate it, or skip it.  (F)").clicked() {
                self.act(Action::ToggleOffensive);
            }
        });
        let field = TextEdit::singleline(&mut self.comment).char_limit(MAX_COMMENT);
        let field =
            widgets::framed_field(ui, field, "Comment", "Comment  (C)", Some(icons::SPEECH), ui.available_width());
        if comments {
            field.request_focus();
        }
        self.was_typing = field.has_focus();
        if field.lost_focus() {
            self.save_comment();
        }
    }
}
