//! A batch's pictures with their captions, to keep, drop or change. Only those on screen are decoded and drawn.

use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{Align2, Key, Label, Rect, Role, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, vec2};

use super::Clerk;
use crate::app::commands::Command;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, RADIUS, WIDE, palette};
use crate::app::thumbnails::Thumbnails;
use crate::app::{icons, widgets};
use crate::batch::{Batch, Item, Review, Verdict};
use crate::caption::Source;
use crate::jobs::Wake;

const NARROWEST: f32 = 224.0;
const PICTURE_SHAPE: f32 = 0.66;
const TEXT_HEIGHT: f32 = 84.0;
const THUMBNAIL_SIDE: u32 = 384;

pub struct Grid {
    pub items: Vec<Item>,
    selected: usize,
    columns: usize,
    /// Whether to scroll the selected tile into view.
    reveal: bool,
    /// The text, and whether its field has been given the keyboard yet.
    editing: Option<(String, bool)>,
    thumbnails: Thumbnails,
}

impl Grid {
    /// It opens where the review stopped.
    pub fn new(items: Vec<Item>, wake: &Wake) -> Self {
        let selected = items.iter().position(|item| item.review.verdict == Verdict::Unseen).unwrap_or(0);
        Self {
            items,
            selected,
            columns: 1,
            reveal: true,
            editing: None,
            thumbnails: Thumbnails::new(THUMBNAIL_SIDE, wake),
        }
    }

    fn step(&mut self, by: isize) {
        self.selected =
            self.selected.checked_add_signed(by).unwrap_or(self.selected).min(self.items.len().saturating_sub(1));
        self.reveal = true;
    }

    fn change(&mut self, batch: &Batch, clerk: &mut Clerk, change: impl FnOnce(&Item) -> Review) {
        let Some(item) = self.items.get_mut(self.selected) else { return };
        item.review = change(item);
        let (batch, name, review) = (batch.clone(), item.name.clone(), item.review.clone());
        clerk.writes.push(clerk.worker.submit(move |(), _| batch.review(name, review)));
    }

    pub fn finish_editing(&mut self, batch: &Batch, clerk: &mut Clerk) {
        if let Some((text, _)) = self.editing.take().filter(|(text, _)| !text.trim().is_empty()) {
            self.change(batch, clerk, |item| Review {
                answer: Some(crate::markup::one_line(&text)),
                ..item.review.clone()
            });
        }
    }

    pub fn carry_out(&mut self, command: Command, batch: &Batch, clerk: &mut Clerk) {
        let Some(item) = self.items.get(self.selected) else { return };
        match command {
            Command::TileLeft => self.step(-1),
            Command::TileRight => self.step(1),
            Command::TileUp => self.step(-(self.columns as isize)),
            Command::TileDown => self.step(self.columns as isize),
            Command::EditTile => self.editing = Some((item.answer().unwrap_or_default(), false)),
            // Nobody can judge a caption that has not been written yet.
            Command::KeepTile | Command::DropTile if item.outcome.is_some() || item.answer().is_some() => {
                let verdict = if command == Command::KeepTile { Verdict::Kept } else { Verdict::Dropped };
                self.change(batch, clerk, |item| Review { verdict, ..item.review.clone() });
                self.step(1);
            }
            Command::OtherCaption if !item.captions().is_empty() => self.change(batch, clerk, |item| {
                let next = item.place().map_or(0, |place| (place + 1) % item.captions().len());
                Review { answer: Some(item.captions()[next].answer()), ..item.review.clone() }
            }),
            _ => {}
        }
    }

    /// The keys as buttons, or in their place the caption that is being edited.
    pub fn footer(&mut self, ui: &mut Ui, batch: &Batch, clerk: &mut Clerk, commands: &mut Vec<Command>) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            if let Some((text, is_focused)) = &mut self.editing {
                let field = widgets::field(ui, text, "Caption text", "", Some(icons::PENCIL), ui.available_width());
                if !std::mem::replace(is_focused, true) {
                    field.request_focus();
                } else if field.lost_focus() {
                    self.editing.take_if(|_| ui.input(|input| input.key_pressed(Key::Escape)));
                    self.finish_editing(batch, clerk);
                }
                return;
            }
            for command in [Command::KeepTile, Command::DropTile, Command::OtherCaption, Command::EditTile] {
                commands.extend(
                    widgets::action(ui, command.facts().icon, &command.tooltip(ui.ctx()), "").then_some(command),
                );
            }
            widgets::from_right(ui, |ui| ui.add(Label::new(widgets::hint(ui, "Arrows move.")).truncate()));
        });
    }

    pub fn show(&mut self, ui: &mut Ui, commands: &mut Vec<Command>) {
        ScrollArea::vertical().auto_shrink(false).show_viewport(ui, |ui, viewport| {
            let room = ui.available_width() - WIDE;
            self.columns = ((room / (NARROWEST + WIDE)) as usize).max(1);
            let width = room / self.columns as f32 - WIDE;
            let (size, columns) = (vec2(width, PICTURE_SHAPE * width + TEXT_HEIGHT), self.columns);
            let pitch = size + Vec2::splat(WIDE);
            let (all, _) = ui.allocate_exact_size(
                vec2(room, self.items.len().div_ceil(columns) as f32 * pitch.y + WIDE),
                Sense::hover(),
            );
            let tile_at = |place: usize| {
                Rect::from_min_size(
                    all.min + Vec2::splat(WIDE) + pitch * vec2((place % columns) as f32, (place / columns) as f32),
                    size,
                )
            };
            if std::mem::take(&mut self.reveal) {
                ui.scroll_to_rect(tile_at(self.selected).expand(WIDE), None);
            }
            let end = (((viewport.max.y / pitch.y) as usize + 1) * columns).min(self.items.len());
            let visible = ((viewport.min.y / pitch.y) as usize * columns).min(end)..end;
            self.thumbnails
                .focus_on(&self.items[visible.clone()].iter().map(|item| item.path.clone()).collect::<Vec<_>>());
            visible.for_each(|place| self.tile(ui, place, tile_at(place), commands));
        });
    }

    fn tile(&mut self, ui: &mut Ui, place: usize, rect: Rect, commands: &mut Vec<Command>) {
        let (colours, item, is_selected) = (palette(ui), &self.items[place], place == self.selected);
        let error = item.outcome.as_ref().and_then(|outcome| outcome.error.as_deref());
        let cause = error.map(|error| {
            widgets::sentence(error.split_once(&format!("{}: ", item.name)).map_or(error, |(_, cause)| cause))
        });
        let (text, ink) = match (item.answer(), cause) {
            (Some(answer), _) => {
                (answer, if item.review.verdict == Verdict::Dropped { colours.muted } else { colours.text })
            }
            (None, Some(cause)) => (cause, colours.danger),
            (None, None) => ("Not captioned yet".to_owned(), colours.muted),
        };
        let (glyph, state, tint) = match item.review.verdict {
            Verdict::Kept => (icons::CHECK, "Kept", colours.accent_ink),
            Verdict::Dropped => (icons::CLOSE, "Dropped", colours.danger),
            Verdict::Unseen => ("", "Unseen", colours.muted),
        };
        let response = ui.interact(rect, ui.scope_id().with(place), Sense::click());
        response.widget_info(|| {
            WidgetInfo::selected(Role::GridCell, true, is_selected, format!("{}, {state}: {text}", item.name))
        });

        let (picture, words) = rect.shrink(HALF).split_top_bottom_at_y(rect.bottom() - TEXT_HEIGHT);
        let (fill, edge) = if is_selected {
            (colours.accent_wash, Stroke::new(2.0, colours.accent))
        } else {
            (colours.card, Stroke::new(1.0, colours.line))
        };
        ui.painter().rect(rect, RADIUS, fill, edge, StrokeKind::Inside);
        self.thumbnails.paint_whole(ui, &item.path, picture);
        let (painter, words) = (ui.painter(), words.shrink2(vec2(GAP, HALF)));
        if item.review.verdict == Verdict::Dropped {
            painter.rect_filled(picture, theme::SMALL_RADIUS, colours.shade);
        }
        let lines = |text: String, size, ink, max_rows, max_width| {
            let wrap = TextWrapping { max_width, max_rows, ..TextWrapping::default() };
            painter.layout_job(LayoutJob { wrap, ..LayoutJob::simple_singleline(text, theme::regular(size), ink) })
        };
        painter.galley(words.min + vec2(0.0, 2.0), lines(text.clone(), theme::BODY_TEXT, ink, 3, words.width()), ink);
        let origin = match (item.place(), item.answer()) {
            (Some(at), _) => format!(
                "{} of {} · {} · ",
                at + 1,
                item.captions().len(),
                Source::label(item.captions()[at].source.name())
            ),
            (None, answer) => answer.map(|_| "Edited · ".to_owned()).unwrap_or_default(),
        };
        let detail = lines(origin + &item.name, theme::SMALL_TEXT, colours.muted, 1, words.width() - theme::LARGE_ICON);
        painter.galley(words.left_bottom() - vec2(0.0, detail.size().y), detail, colours.muted);
        painter.text(words.right_bottom(), Align2::RIGHT_BOTTOM, glyph, theme::filled_icons(theme::ICON), tint);
        widgets::focus_ring(ui, &response, RADIUS);
        if response.clicked() {
            self.selected = place;
            commands.extend(response.double_clicked().then_some(Command::EditTile));
            ui.ctx().request_repaint();
        }
        response.on_hover_text(format!("{text}\n{}", item.name));
    }
}
