//! Drawing the captions as cards, with the drafts that stream in above them.

use eframe::egui::text::{LayoutJob, TextFormat};
use eframe::egui::{
    Frame, Key, Label, Modifiers, Panel, RichText, Role, ScrollArea, Sense, Stroke, TextEdit, Ui, UiBuilder,
    WidgetInfo, vec2,
};

use super::{Cards, Editing, scores};
use crate::app::commands::Command;
use crate::app::create::Writing;
use crate::app::create::deck::{self, Deck};
use crate::app::create::marks::Marks;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, RADIUS, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{Shared, icons, widgets};
use crate::caption::{Baseline, Source};
use crate::dataset::Mode;
use crate::library::StoredCaption;

const RANK_MEANING: &str =
    "The ranker's guess at how well it works, against others for this picture. Higher is better.";
const BOOK_MEANING: &str =
    "Not generated: it was written for a similar picture, or you starred it there. Others may have it too.";
const FILTERS: [(bool, &str, &str); 2] =
    [(false, "All", "Every caption of this picture."), (true, "Starred", "Only those with a star.")];
const LINE_HEIGHT: f32 = 21.0;

impl Cards {
    pub fn show(&mut self, ui: &mut Ui, writing: Option<&Writing>, marks: &mut Marks, shared: &mut Shared) {
        let inset = |y| Frame::new().inner_margin(theme::margin(WIDE, y));
        Panel::bottom("own caption").resizable(false).frame(inset(WIDE + HALF)).show(ui, |ui| {
            ui.add_enabled_ui(self.picture.is_some(), |ui| self.own_caption(ui, shared));
        });
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.add_space(-GAP);
        inset(0.0).show(ui, |ui| {
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                ui.label(widgets::bold("Captions", theme::BODY_TEXT));
                widgets::from_right(ui, |ui| {
                    widgets::segmented(ui, &mut self.starred_only, &FILTERS, vec2(128.0, SMALL_CONTROL_HEIGHT));
                    if let Some(value) = marks.diversity(self.latest_texts()) {
                        widgets::from_left(ui, |ui| scores::diversity(ui, value));
                    }
                });
            });
        });
        ui.add_space(GAP);

        let mut list = ScrollArea::vertical().auto_shrink(false);
        if writing.is_some_and(|writing| writing.task.drafts.is_empty()) {
            list = list.vertical_scroll_offset(0.0);
        }
        list.show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = GAP;
            inset(HALF).show(ui, |ui| {
                if let Some(writing) = writing {
                    drafts(ui, writing);
                }
                if writing.is_none() && self.held_back() > 0 && scores::held_back(ui, self.held_back()) {
                    self.show_held_back(&mut shared.store);
                }
                self.list(ui, writing.is_some(), marks, shared);
                if self.listed().next().is_some() {
                    scores::download(ui, marks, shared);
                }
            });
        });
    }

    fn own_caption(&mut self, ui: &mut Ui, shared: &mut Shared) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            let width = ui.available_width() - CONTROL_HEIGHT - GAP;
            let field = widgets::field(
                ui,
                &mut self.typed,
                "Your own caption",
                "Type your own caption…",
                Some(icons::PENCIL),
                width,
            );
            let add = widgets::icon_button(ui, icons::PLUS, "Add your caption", CONTROL_HEIGHT, None);
            let entered = widgets::entered(&field);
            if add.on_hover_text("Add your caption  (Enter)").clicked() || entered {
                self.add_typed(shared);
            }
        });
    }

    fn list(&mut self, ui: &mut Ui, is_writing: bool, marks: &Marks, shared: &mut Shared) {
        let captions: Vec<StoredCaption> = self.listed().cloned().collect();
        if captions.is_empty() && !is_writing && self.deck().is_some_and(Deck::is_read) {
            empty(ui, self.starred_only);
        }
        // The latest request, with anything typed since, stands above the heading.
        let latest = self.latest();
        let earlier = captions.iter().position(|caption| is_writing || Some(caption.created_ms) < latest);
        for (place, caption) in captions.iter().enumerate() {
            if Some(place) == earlier && !self.starred_only {
                ui.add_space(HALF);
                ui.label(widgets::hint(ui, "Earlier"));
            }
            self.card(ui, caption, marks, shared);
        }
    }

    fn card(&mut self, ui: &mut Ui, caption: &StoredCaption, marks: &Marks, shared: &mut Shared) {
        let (colours, chosen) = (palette(ui), self.selected == Some(caption.id));
        let mut command = None;
        let card = ui.scope_builder(UiBuilder::new().id_salt(caption.id).sense(Sense::click()), |ui| {
            let mut frame = widgets::card(ui);
            if chosen {
                frame = frame.fill(colours.accent_wash).stroke(Stroke::new(1.0, colours.accent));
            } else if ui.response().hovered() {
                frame.stroke.color = colours.muted;
            }
            frame.show(ui, |ui| {
                ui.set_width(ui.available_width());
                ui.spacing_mut().item_spacing.y = HALF;
                ui.add_space(HALF);
                match self.editing.as_mut().filter(|editing| editing.caption == caption.id) {
                    Some(editing) => match editor(ui, editing) {
                        Some(true) => self.finish_editing(&mut shared.store),
                        Some(false) => self.editing = None,
                        None => {}
                    },
                    None => _ = ui.label(styled(ui, caption)),
                }
                self.picture.iter().for_each(|picture| scores::meters(ui, marks, picture, &caption.answer()));
                command = footer(ui, caption);
            });
        });

        let response = card.response;
        response.widget_info(|| {
            WidgetInfo::selected(Role::ListBoxOption, true, chosen, format!("Caption: {}", caption.answer()))
        });
        widgets::focus_ring(ui, &response, RADIUS);
        if chosen && std::mem::take(&mut self.reveal) {
            ui.scroll_to_rect(response.rect.expand(HALF), None);
        }
        let command = command.or(response.double_clicked().then_some(Command::EditCaption));
        if response.clicked() || command.is_some() {
            self.selected = Some(caption.id);
            shared.commands.extend(command);
            ui.ctx().request_repaint();
        }
    }
}

fn styled(ui: &Ui, caption: &StoredCaption) -> LayoutJob {
    let format = |colour| TextFormat {
        line_height: Some(LINE_HEIGHT),
        ..TextFormat::simple(theme::regular(theme::CAPTION_TEXT), colour)
    };
    let mut job = LayoutJob::default();
    if let Some(tag) = &caption.hashtag {
        job.append(&format!("#{tag} "), 0.0, format(palette(ui).accent_ink));
    }
    job.append(&caption.text, 0.0, format(palette(ui).text));
    job
}

/// Once editing has ended, tells whether to keep the change: Escape drops it.
fn editor(ui: &mut Ui, editing: &mut Editing) -> Option<bool> {
    let entered = editing.focused && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
    let edit = TextEdit::multiline(&mut editing.text).font(theme::regular(theme::CAPTION_TEXT)).desired_rows(1);
    let response = ui.add(edit.desired_width(f32::INFINITY)).accessible_name("Caption text");
    if !std::mem::replace(&mut editing.focused, true) {
        response.request_focus();
    }
    (entered || response.lost_focus()).then(|| !ui.input(|input| input.key_pressed(Key::Escape)))
}

fn footer(ui: &mut Ui, caption: &StoredCaption) -> Option<Command> {
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        let kind = if deck::mode_of(caption) == Mode::Sarcasm { "Sarcastic" } else { "Funny" };
        let (detail, meaning) = match (caption.rank_score, caption.seed) {
            (Some(rank), Some(seed)) if let Some(baseline) = Baseline::named(&caption.source) => (
                format!("{} {rank:.2}", baseline.label()).replace('-', "−"),
                format!("The mean log-probability of its tokens.\nBy {}, with seed {seed}", baseline.label()),
            ),
            (Some(rank), Some(seed)) => {
                let origin = match &caption.source {
                    source if source == Source::Book.name() => String::new(),
                    source if source == Source::Server.name() => "\nBy the server's model".to_owned(),
                    source if source == Source::Best.name() => format!("\nBy the larger writer, with seed {seed}"),
                    _ => format!("\nBy the quick writer, with seed {seed}"),
                };
                (format!("rank {rank:.2}").replace('-', "−"), format!("{RANK_MEANING}{origin}"))
            }
            _ if caption.source == deck::EDITED => {
                ("edited".to_owned(), "Offered by the studio and changed by you.".to_owned())
            }
            _ => ("yours".to_owned(), "Typed by you.".to_owned()),
        };
        if caption.source == Source::Book.name() {
            widgets::badge(ui, "Joke book").on_hover_text(BOOK_MEANING);
        }
        if caption.source == Source::Server.name() {
            widgets::badge(ui, "Server")
                .on_hover_text("Written on your server. The local model ranks and explains it.");
        }
        widgets::from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let mut clicked = None;
            for command in [
                Command::StarCaption,
                Command::MakeMeme,
                Command::CopyCaption,
                Command::MoreLikeThis,
                Command::EditCaption,
                Command::RemoveCaption,
            ] {
                let on = (command == Command::StarCaption).then_some(caption.starred);
                if widgets::command_icon(ui, command, SMALL_CONTROL_HEIGHT, on).clicked() {
                    clicked = Some(command);
                }
            }
            // Beside a badge there is room only for the rank.
            let text = if ui.available_width() > 8.0 * WIDE { format!("{kind}  ·  {detail}") } else { detail };
            widgets::from_left(ui, |ui| ui.add(Label::new(widgets::hint(ui, text)).truncate()).on_hover_text(meaning));
            clicked
        })
    })
}

fn drafts(ui: &mut Ui, writing: &Writing) {
    let (colours, count) = (palette(ui), writing.request.count);
    let all = writing.request.candidates.max(count);
    ui.label(widgets::hint(ui, format!("Drafting {all} candidates. The best {count} will stay.")));
    for place in 0..count {
        widgets::card(ui).inner_margin(theme::margin(GAP + HALF, GAP + HALF)).show(ui, |ui| {
            ui.set_width(ui.available_width());
            if let Some(draft) = writing.task.drafts.get(place).filter(|draft| !draft.is_empty()) {
                ui.add(
                    Label::new(
                        RichText::new(draft)
                            .size(theme::CAPTION_TEXT)
                            .line_height(Some(LINE_HEIGHT))
                            .color(colours.muted),
                    )
                    .wrap(),
                );
            } else {
                let width = ui.available_width() * [0.9, 0.6, 0.75][place % 3];
                let (line, _) = ui.allocate_exact_size(vec2(width, LINE_HEIGHT), Sense::hover());
                ui.painter().rect_filled(line.shrink2(vec2(0.0, HALF)), RADIUS, colours.control);
            }
        });
    }
}

fn empty(ui: &mut Ui, starred_only: bool) {
    let (glyph, title, advice) = if starred_only {
        (icons::STAR, "No stars yet", "Star a caption to keep it at hand.")
    } else {
        (
            icons::SPEECH,
            "No captions yet",
            "Let the model write some, or type your own below to see what it makes of it.",
        )
    };
    widgets::empty_state(ui, glyph, title, advice);
}
