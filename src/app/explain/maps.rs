//! The panes: one picture under several maps, with the words that can be pointed at. They share one canvas, and so
//! zoom and pan together.

use eframe::egui::{Frame, Label, Rect, ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, Vec2, vec2};

use super::pane::{Pane, Pick};
use super::{Explain, View};
use crate::app::canvas::Canvas;
use crate::app::theme::{self, GAP, HALF, RADIUS, SMALL_CONTROL_HEIGHT, WIDE, palette};
use crate::app::{Shared, icons, origins, widgets, words};
use crate::explain::overlay::Scale;
use crate::explain::{Explanation, Focus, Map, Target};

const HEADER: f32 = SMALL_CONTROL_HEIGHT + HALF;
const FOOTER: f32 = SMALL_CONTROL_HEIGHT + WIDE;
const NO_CAPTION: &str = "Type a caption at the right, or write some in Create.";

pub fn letter(place: usize) -> char {
    (b'A' + place as u8) as char
}

fn within(ui: &mut Ui, rect: Rect, salt: impl std::hash::Hash + std::fmt::Debug, contents: impl FnOnce(&mut Ui)) {
    let mut child = ui.new_child(UiBuilder::new().max_rect(rect).id_salt(salt));
    child.shrink_clip_rect(rect.expand(2.0));
    contents(&mut child);
}

/// A pane's parts. Every pane has the same sizes, or the canvas would fit each differently.
struct Plan {
    header: Rect,
    picture: Rect,
    words: Rect,
    footer: Rect,
    text_size: f32,
}

impl Plan {
    fn new(cell: Rect) -> Self {
        let (inner, is_roomy) = (cell.shrink2(vec2(GAP + HALF, HALF)), cell.width() > 480.0 && cell.height() > 420.0);
        let text_size = if is_roomy { theme::LARGE_TEXT } else { theme::BODY_TEXT };
        let lines = if cell.height() > 1.5 * cell.width() { 4.0 } else { 2.0 };
        let (header, rest) = inner.split_top_bottom_at_y(inner.top() + HEADER);
        let (rest, footer) = rest.split_top_bottom_at_y(rest.bottom() - FOOTER);
        let (picture, words) =
            rest.split_top_bottom_at_y(rest.bottom() - lines * (words::chip_height(text_size) + HALF));
        Self { header, picture: picture.expand2(vec2(GAP + HALF, GAP)), words, footer, text_size }
    }
}

impl Explain {
    /// The words under the pointer, if their map is ready, and otherwise the chosen ones.
    fn focus(&self, pane: &Pane, explanation: &Explanation, pointed: Option<&Pick>) -> Focus {
        let is_ready = |focus: &Focus| focus.tokens.is_some() && explanation.map(pane.settings, focus).is_ok();
        let chosen = Pick::focus(self.chosen.as_ref(), explanation);
        let is_outside = |focus: &Focus| {
            chosen
                .tokens
                .as_ref()
                .zip(focus.tokens.as_ref())
                .is_none_or(|(all, own)| own.end <= all.start || all.end <= own.start)
        };
        Some(Pick::focus(pointed, explanation)).filter(is_outside).filter(is_ready).unwrap_or(chosen.clone())
    }

    fn explanation(&self, place: usize) -> Option<&Explanation> {
        let pane = &self.panes[place];
        self.inquiries.of(pane.inquiry.as_ref()?).filter(|known| pane.settings.check(&known.depths).is_ok())
    }

    fn map(&self, place: usize, pointed: Option<&Pick>) -> Option<Map> {
        let (pane, explanation) = (&self.panes[place], self.explanation(place)?);
        explanation.map(pane.settings, &self.focus(pane, explanation, pointed)).ok()
    }

    pub(super) fn maps(&mut self, ui: &mut Ui, canvas: &mut Canvas, pointed: Option<&Pick>, shared: &mut Shared) {
        let count = self.panes.len() + usize::from(self.difference.is_some());
        let (area, columns) = (ui.max_rect().shrink(HALF), [1, 2, 2, 2, 3][count - 1]);
        let size = (area.size() / vec2(columns as f32, count.div_ceil(columns) as f32)).floor();
        let cell = |place: usize| {
            let at = vec2((place % columns) as f32, (place / columns) as f32);
            Rect::from_min_size(area.min + size * at, size).shrink(HALF)
        };
        let closed =
            (0..self.panes.len()).filter(|&place| self.pane(ui, place, cell(place), canvas, pointed, shared)).last();
        self.difference(ui, cell(self.panes.len()), canvas, pointed, shared);
        if let Some(place) = closed {
            self.panes.remove(place);
            self.active = self.active.min(self.panes.len() - 1);
            self.difference.take_if(|_| self.panes.len() < 2);
        }
    }

    /// Returns whether the user closed it.
    pub(super) fn pane(
        &mut self,
        ui: &mut Ui,
        place: usize,
        cell: Rect,
        canvas: &mut Canvas,
        pointed: Option<&Pick>,
        shared: &mut Shared,
    ) -> bool {
        let (plan, has_company, mut closed) = (Plan::new(cell), self.panes.len() > 1 && self.view == View::Maps, false);
        let edge = if has_company && place == self.active { palette(ui).accent } else { palette(ui).line };
        ui.painter().rect(cell, RADIUS, palette(ui).panel, Stroke::new(1.0, edge), StrokeKind::Inside);
        if ui.rect_contains_pointer(cell) && ui.input(|input| input.pointer.primary_pressed()) {
            self.active = place;
        }

        let map = self.map(place, pointed);
        let tint = map
            .as_ref()
            .filter(|map| map.emptiness().is_none())
            .map(|map| self.panes[place].tint.of(ui.ctx(), map, Scale::Heat));
        within(ui, plan.picture, (place, "picture"), |ui| {
            let (on_screen, _) = canvas.show(ui, tint.map(|tint| (tint, shared.settings.opacity)), true);
            self.explanation(place).into_iter().for_each(|known| origins::boxes(ui, on_screen, known));
        });
        within(ui, plan.header, (place, "header"), |ui| {
            let Pane { source, settings, .. } = &self.panes[place];
            let title = format!("{}  ·  {}", settings.method.label(), source.label());
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
                if has_company {
                    ui.label(widgets::bold(letter(place), theme::BODY_TEXT).color(palette(ui).accent_ink));
                }
                widgets::from_right(ui, |ui| {
                    let name = format!("Close pane {}", letter(place));
                    closed = has_company
                        && widgets::icon_button(ui, icons::CLOSE, &name, SMALL_CONTROL_HEIGHT, None).clicked();
                    widgets::from_left(ui, |ui| ui.add(Label::new(widgets::bold(title, theme::SMALL_TEXT)).truncate()));
                });
            });
        });
        within(ui, plan.words, (place, "words"), |ui| {
            ScrollArea::vertical()
                .min_scrolled_height(0.0)
                .show(ui, |ui| self.words(ui, place, plan.text_size, pointed));
        });

        let pane = &self.panes[place];
        let wish = pane.wish(&self.inquiries, self.chosen.as_ref(), self.view == View::Matrix);
        let refusal = pane
            .inquiry
            .as_ref()
            .and_then(|it| self.inquiries.of(it))
            .and_then(|it| pane.settings.check(&it.depths).err());
        // A failure needs more room than a progress bar, and there is no map for it to hide.
        let has_failed = refusal.is_some() || wish.as_ref().is_some_and(|wish| self.inquiries.has_failed(wish));
        let room = if has_failed { plan.picture.shrink(WIDE) } else { plan.footer };
        within(ui, room, (place, "footer"), |ui| {
            ui.spacing_mut().item_spacing.y = HALF;
            Frame::new().inner_margin(theme::margin(0.0, HALF)).show(ui, |ui| match (refusal, wish, &map) {
                (Some(refusal), ..) => widgets::problem(ui, &refusal.to_string(), |_| {}),
                (_, Some(wish), _) => self.inquiries.status(ui, &wish, shared),
                (_, _, Some(map)) => self.footer(ui, place, map, canvas.pointer(), pointed),
                _ => {}
            });
        });
        closed
    }

    fn words(&mut self, ui: &mut Ui, place: usize, size: f32, pointed: Option<&Pick>) {
        let pane = &self.panes[place];
        let Some(inquiry) = &pane.inquiry else {
            widgets::advice(ui, NO_CAPTION);
            return;
        };
        let (mut hovered, mut clicked) = (None, None);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = vec2(2.0, HALF);
            let Some(explanation) = self.inquiries.of(inquiry) else {
                let plain = |word| _ = words::chip(ui, word, size, 0.0, word, Sense::hover());
                return inquiry.subject.caption.split_whitespace().for_each(plain);
            };
            let (focus, all) = (self.focus(pane, explanation, pointed), explanation.text.words());
            let saliency = explanation.saliency(pane.saliency, &focus).unwrap_or_default();
            let peak = words::peak(all.iter().map(|word| word.strongest(&saliency)));
            let can_pick = explanation.depths.target == Target::Generator;
            for word in all {
                let (value, sense) =
                    (word.strongest(&saliency), if can_pick { Sense::click() } else { Sense::hover() });
                let response = words::chip(
                    ui,
                    &word.text,
                    size,
                    value / peak,
                    &format!("{}: saliency {value:.2}", word.text),
                    sense,
                );
                origins::mark(ui, response.rect, explanation, &word);
                if focus.tokens.as_ref().is_some_and(|it| it.start < word.tokens.end && word.tokens.start < it.end) {
                    ui.painter().rect_stroke(
                        response.rect,
                        theme::SMALL_RADIUS,
                        Stroke::new(2.0, palette(ui).text),
                        StrokeKind::Inside,
                    );
                }
                let pick =
                    || Some(Pick::new(explanation, word.tokens.clone())).filter(|it| can_pick && !it.tokens.is_empty());
                hovered = hovered.take().or_else(|| pick().filter(|_| response.hovered() || response.has_focus()));
                clicked = clicked.take().or_else(|| pick().filter(|_| response.clicked()));
                response.on_hover_text(format!("Saliency {}", crate::explain::rounded(value)));
            }
        });
        self.pointed = self.pointed.take().or(hovered);
        let Some(mut pick) = clicked else { return };
        if let Some(old) =
            self.chosen.as_ref().filter(|old| old.caption == pick.caption && ui.input(|it| it.modifiers.shift))
        {
            pick.tokens = old.tokens.start.min(pick.tokens.start)..old.tokens.end.max(pick.tokens.end);
        }
        (self.chosen, self.active) = (Some(pick).filter(|pick| Some(pick) != self.chosen.as_ref()), place);
    }

    fn footer(&self, ui: &mut Ui, place: usize, map: &Map, pointer: Option<Vec2>, pointed: Option<&Pick>) {
        let (pane, Some(explanation)) = (&self.panes[place], self.explanation(place)) else { return };
        let is_twin = |other: &usize| {
            let own = &self.panes[*other];
            own.settings.method.is_rollout()
                && own.inquiry != pane.inquiry
                && self.map(*other, None).as_ref() == Some(map)
        };
        let focus = self.focus(pane, explanation, pointed);
        let foil = self.chosen.as_ref().and_then(|pick| pick.foil.as_ref()).filter(|_| focus.foil.is_some());
        let note = match (focus.tokens.map(|tokens| explanation.text.spelling(&tokens)), foil, (0..place).find(is_twin))
        {
            (.., Some(twin)) => {
                format!("The same as {}: the vision tower is frozen, and sees no caption", letter(twin))
            }
            _ if pane.settings.method.is_rollout() => "The same for every word and caption".to_owned(),
            (Some(own), Some(foil), _) if pane.settings.method == crate::explain::Method::Gradcam => {
                format!("Why “{own}” and not “{}”", foil.text.trim())
            }
            (Some(own), ..) => format!("For “{own}”"),
            _ if explanation.depths.target == Target::Judge => {
                format!("For the judge's logit, {:.2}", explanation.whole.target)
            }
            _ => "For the whole caption. Point at a word, or click it".to_owned(),
        };
        caption_row(ui, &note, map, Scale::Heat, pointer);
    }

    fn difference(&mut self, ui: &mut Ui, cell: Rect, canvas: &mut Canvas, pointed: Option<&Pick>, shared: &Shared) {
        let maps = self.difference.as_ref().and_then(|_| self.map(0, pointed).zip(self.map(1, pointed)));
        let (plan, Some(tint)) = (Plan::new(cell), &mut self.difference) else { return };
        ui.painter().rect(cell, RADIUS, palette(ui).panel, Stroke::new(1.0, palette(ui).line), StrokeKind::Inside);
        let difference = maps.as_ref().map(|(a, b)| a.difference(b));
        let tint = difference.as_ref().map(|map| (tint.of(ui.ctx(), map, Scale::Signed), shared.settings.opacity));
        within(ui, plan.picture, "difference", |ui| _ = canvas.show(ui, tint, true));
        within(ui, plan.header, "difference's header", |ui| {
            widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| ui.label(widgets::bold("A less B", theme::SMALL_TEXT)));
        });
        let Some(((a, b), difference)) = maps.zip(difference) else { return };
        within(ui, plan.words, "difference's meaning", |ui| {
            widgets::advice(ui, "Orange is where A is stronger, and purple where B is.");
        });
        let note = a.correlation(&b).map_or("A map is flat".to_owned(), |value| format!("Correlation {value:.2}"));
        within(ui, plan.footer, "difference's footer", |ui| {
            ui.add_space(HALF);
            caption_row(ui, &note, &difference, Scale::Signed, canvas.pointer());
        });
    }
}

fn caption_row(ui: &mut Ui, note: &str, map: &Map, scale: Scale, pointer: Option<Vec2>) {
    widgets::row(ui, SMALL_CONTROL_HEIGHT + GAP, |ui| {
        widgets::from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = HALF;
            words::legend(ui, map, scale, pointer);
            ui.add_space(HALF);
            let mut job = eframe::egui::text::LayoutJob::simple(
                note.to_owned(),
                theme::regular(theme::SMALL_TEXT),
                palette(ui).muted,
                0.0,
            );
            job.wrap.max_rows = 2;
            widgets::from_left(ui, |ui| ui.add(Label::new(job).wrap()));
        });
    });
}
