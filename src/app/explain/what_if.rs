//! Painting over the picture to see what the caption loses, and boxing a part to write about it.

use std::sync::Arc;

use eframe::egui::{
    Color32, CursorIcon, Frame, Label, Panel, Rect, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, vec2,
};

use super::drafts::Drafts;
use super::pane::{Inquiry, Pane};
use crate::app::canvas::Canvas;
use crate::app::model::Task;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, WIDE, palette};
use crate::app::{Shared, widgets, words};
use crate::error::{Error, Result};
use crate::explain::what_if::{self, Dab, GREY, Point};
use crate::explain::{Target, Text};
use crate::picture::{Picture, PictureId};
use crate::score::{Measure, Outcome};

const RESULT_HEIGHT: f32 = 152.0;
/// As parts of the picture's width.
const BRUSHES: [(f32, &str, &str); 3] =
    [(0.025, "S", "A small brush."), (0.06, "M", "A middling brush."), (0.12, "L", "A large brush.")];
const LEAST_BOX: f32 = 0.02;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tool {
    #[default]
    Paint,
    Box,
}

/// Each token's log-probability, before and after.
type Odds = (Text, [Vec<f32>; 2]);

enum Pending<T> {
    Working(Task<T>),
    Done(Result<T>),
}

impl<T> Pending<T> {
    fn poll(&mut self, shared: &mut Shared) {
        if let Self::Working(task) = self
            && let Some(outcome) = shared.model.poll(task, &mut shared.notices)
        {
            *self = Self::Done(outcome);
        }
    }
}

struct Trial {
    inquiry: Inquiry,
    dabs: Vec<Dab>,
    odds: Pending<Odds>,
    humour: Pending<Vec<Outcome>>,
}

#[derive(Default)]
pub struct WhatIf {
    picture: Option<PictureId>,
    tool: Tool,
    brush: Option<f32>,
    strokes: Vec<Vec<Dab>>,
    is_drawing: bool,
    region: Option<[Point; 2]>,
    trial: Option<Trial>,
}

impl WhatIf {
    pub fn follow(&mut self, inquiry: Option<&Inquiry>, shared: &mut Shared) {
        let picture = inquiry.map(|inquiry| inquiry.subject.picture.id.clone());
        if picture != self.picture {
            *self = Self { picture, tool: self.tool, brush: self.brush, ..Self::default() };
        }
        if let Some(Trial { odds, humour, .. }) = &mut self.trial {
            odds.poll(shared);
            humour.poll(shared);
        }
    }

    /// Returns whether there was a job.
    pub fn cancel(&mut self) -> bool {
        let working = self.trial.as_mut().filter(|trial| matches!(trial.odds, Pending::Working(_)));
        working.map(|trial| trial.odds = Pending::Done(Err(Error::Cancelled))).is_some()
    }

    /// Tries the paint on the generator, even where the pane is the judge's, whose verdict is the humour score.
    fn try_paint(&mut self, inquiry: &Inquiry, shared: &Shared) {
        let dabs = self.strokes.concat();
        self.trial.take_if(|trial| trial.inquiry != *inquiry || trial.dabs != dabs);
        if self.trial.is_some() || self.is_drawing || dabs.is_empty() || shared.model.needs_download() {
            return;
        }
        let (mut writer, paint) = (inquiry.clone(), dabs.clone());
        writer.subject.target = Target::Generator;
        let odds = writer.ask(shared, move |probe, reporter| {
            let [before, after] = [&[][..], &paint].map(|dabs| what_if::painted(probe.pixels(), dabs));
            Ok((probe.text().clone(), [probe.read(&before, reporter)?, probe.read(&after, reporter)?]))
        });
        let (picture, caption, paint) =
            (Arc::clone(&inquiry.subject.picture), [inquiry.subject.caption.clone()], dabs.clone());
        let humour = shared.model.score(move |scorer, reporter| {
            let painted = Picture::of_pixels(what_if::painted(&picture.pixels, &paint));
            let before = scorer.measure(Measure::Humour, &picture, &caption, reporter)?;
            Ok([before, scorer.measure(Measure::Humour, &painted, &caption, reporter)?].concat())
        });
        self.trial = Some(Trial {
            inquiry: inquiry.clone(),
            dabs,
            odds: Pending::Working(odds),
            humour: Pending::Working(humour),
        });
    }

    pub fn show(&mut self, ui: &mut Ui, canvas: &mut Canvas, pane: &Pane, drafts: &mut Drafts, shared: &mut Shared) {
        let inset = Frame::new().inner_margin(theme::margin(WIDE, GAP));
        let Some(inquiry) = &pane.inquiry else {
            inset.show(ui, |ui| ui.label(widgets::hint(ui, "Type a caption at the right, or write some in Create.")));
            canvas.show(ui, None, true);
            return;
        };
        Panel::top("tools")
            .resizable(false)
            .show_separator_line(false)
            .frame(inset)
            .show(ui, |ui| self.tools(ui, inquiry, drafts, shared));
        Panel::bottom("trial").resizable(false).exact_size(RESULT_HEIGHT).frame(inset.fill(palette(ui).panel)).show(
            ui,
            |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.result(ui));
            },
        );
        if self.draw(ui, canvas) {
            self.write_for_region(inquiry, drafts, shared);
        }
        self.try_paint(inquiry, shared);
    }

    fn write_for_region(&mut self, inquiry: &Inquiry, drafts: &mut Drafts, shared: &Shared) {
        self.region.take_if(|[a, b]| (a[0] - b[0]).abs().min((a[1] - b[1]).abs()) < LEAST_BOX);
        if let Some(region) = self.region {
            drafts.write_for(inquiry, "For the box", move |pixels| what_if::cropped(pixels, region), shared);
        }
    }

    fn tools(&mut self, ui: &mut Ui, inquiry: &Inquiry, drafts: &mut Drafts, shared: &Shared) {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            let tools = [
                (Tool::Paint, "Paint", "Drag to grey out part of the picture."),
                (Tool::Box, "Box", "Drag a box to write captions about what is in it."),
            ];
            widgets::segmented(ui, &mut self.tool, &tools, vec2(128.0, CONTROL_HEIGHT));
            if self.tool == Tool::Paint {
                widgets::segmented(ui, self.brush.get_or_insert(BRUSHES[1].0), &BRUSHES, vec2(96.0, CONTROL_HEIGHT));
            }
            widgets::from_right(ui, |ui| {
                let button = |ui: &mut Ui, enabled, label| {
                    ui.add_enabled(enabled, eframe::egui::Button::new(label).min_size(vec2(0.0, CONTROL_HEIGHT)))
                        .clicked()
                };
                let (dabs, has_paint) = (self.strokes.concat(), !self.strokes.is_empty());
                if button(ui, has_paint, "Write anew") {
                    drafts.write_for(
                        inquiry,
                        "For the painted picture",
                        move |pixels| what_if::painted(pixels, &dabs),
                        shared,
                    );
                }
                if button(ui, has_paint || self.region.is_some(), "Clear") {
                    (self.strokes, self.region) = Default::default();
                }
                if button(ui, has_paint, "Undo") {
                    self.strokes.pop();
                }
            });
        });
    }

    /// Returns whether a box has just been finished.
    fn draw(&mut self, ui: &mut Ui, canvas: &mut Canvas) -> bool {
        let (place, response) = canvas.show(ui, None, false);
        let (radius, painter) = (self.brush.unwrap_or(BRUSHES[1].0), ui.painter_at(place));
        let held = response
            .interact_pointer_pos()
            .filter(|_| response.is_pointer_button_down_on() && ui.input(|it| it.pointer.primary_down()));
        let was_drawing = std::mem::replace(&mut self.is_drawing, held.is_some());
        match (
            held.map(|at| (at - place.min) / place.size()),
            self.tool,
            self.strokes.last_mut().filter(|_| was_drawing),
        ) {
            (None, ..) => {}
            (Some(at), Tool::Paint, Some(stroke)) => {
                // A quick hand leaves gaps between frames, which are filled.
                let from = stroke.last().map_or(at, |dab| Vec2::from(dab.at));
                let count = (((at - from) * place.size()).length() / (0.25 * radius * place.width())) as usize;
                stroke.extend(
                    (1..=count)
                        .map(|step| Dab { at: (from + (at - from) * step as f32 / count as f32).into(), radius }),
                );
            }
            (Some(at), Tool::Paint, None) => self.strokes.push(vec![Dab { at: at.into(), radius }]),
            (Some(at), Tool::Box, _) => {
                let at: Point = at.clamp(Vec2::ZERO, Vec2::splat(1.0)).into();
                self.region = Some([self.region.filter(|_| was_drawing).map_or(at, |[first, _]| first), at]);
            }
        }
        for dab in self.strokes.iter().flatten() {
            painter.circle_filled(place.lerp_inside(dab.at), dab.radius * place.width(), Color32::from_gray(GREY[0]));
        }
        if let Some([a, b]) = self.region {
            let region = Rect::from_two_pos(place.lerp_inside(a), place.lerp_inside(b));
            painter.rect_stroke(
                region,
                0,
                Stroke::new(place.size().max_elem(), palette(ui).shade),
                StrokeKind::Outside,
            );
            painter.rect_stroke(region, 0, Stroke::new(2.0, palette(ui).accent), StrokeKind::Middle);
        }
        if let Some(at) = response.hover_pos().filter(|_| self.tool == Tool::Paint) {
            painter.circle_stroke(at, radius * place.width(), Stroke::new(1.5, palette(ui).accent));
        }
        response.on_hover_cursor(CursorIcon::Crosshair);
        was_drawing && !self.is_drawing && self.tool == Tool::Box
    }

    fn result(&mut self, ui: &mut Ui) {
        let Some(Trial { odds, humour, .. }) = &self.trial else {
            let advice = "Paint over part of the picture to see what each token loses, or drag a box to write about what is in it.";
            widgets::advice(ui, advice);
            return;
        };
        let (text, [before, after]) = match odds {
            Pending::Done(Ok(odds)) => odds,
            Pending::Working(task) => {
                if widgets::waiting(ui, task.progress.as_ref(), "Cancel the trial") {
                    self.cancel();
                }
                return;
            }
            Pending::Done(Err(error)) => {
                let mut again = false;
                widgets::problem(ui, &error.to_string(), |ui| again = ui.button("Try again").clicked());
                self.trial.take_if(|_| again);
                return;
            }
        };
        let humour = match humour {
            Pending::Done(Ok(scores)) => match &scores[..] {
                [Ok(before), Ok(after)] => {
                    format!("The humour score goes from {before:.2} to {after:.2}. The others do not see the picture.")
                }
                _ => "It has no humour score.".to_owned(),
            },
            Pending::Done(Err(cause)) => format!("There is no humour score: {cause}."),
            Pending::Working(_) => String::new(),
        };
        let change: f32 = after.iter().sum::<f32>() - before.iter().sum::<f32>();
        ui.add(Label::new(format!("The caption's log-probability changes by {change:+.2}. {humour}")).wrap());
        let pieces = text.pieces();
        let peak = words::peak(pieces.iter().map(|piece| piece.sum(after) - piece.sum(before))).max(1.0);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = vec2(HALF, HALF);
            for piece in &pieces {
                let (before, after) = (piece.sum(before), piece.sum(after));
                let name =
                    format!("{}: from {} to {}", piece.text.trim(), words::percent(before), words::percent(after));
                let label = format!("{}  ×{}", piece.text.trim(), crate::explain::rounded((after - before).exp()));
                words::chip(
                    ui,
                    &label,
                    theme::BODY_TEXT,
                    (after - before) / peak,
                    &name,
                    Sense::focusable_noninteractive(),
                )
                .on_hover_text(&name);
            }
        });
        ui.label(widgets::hint(ui, "Each token's probability, as a multiple of what it was. Blue has fallen."));
    }
}
