//! The side panel: what the active pane asks, and the odds of the chosen words.

use std::path::PathBuf;

use eframe::egui::{Button, ComboBox, DragValue, Label, RichText, Ui, vec2};

use super::maps::letter;
use super::pane::{Pane, Pick, Source};
use super::{Errand, Explain, View};
use crate::app::create::Create;
use crate::app::intake::Intake;
use crate::app::theme::{self, CONTROL_HEIGHT, GAP, HALF, SMALL_CONTROL_HEIGHT, palette};
use crate::app::{Shared, icons, origins, widgets, words};
use crate::caption::Baseline;
use crate::dataset::Mode;
use crate::engine::AdapterChoice;
use crate::explain::{Depths, Layers, MAX_GRID, Method, Rival, Settings, Target, TokenMethod};
use crate::nn::siglip::Fusion;
use crate::score::{Measure, Network};

const CONTROL_WIDTH: f32 = 176.0;
const SMALL_CONTROL: eframe::egui::Vec2 = vec2(CONTROL_WIDTH, SMALL_CONTROL_HEIGHT);
const NUMBER: eframe::egui::Vec2 = vec2(56.0, SMALL_CONTROL_HEIGHT);
/// Of a longer choice of words, the first few tokens are listed.
const TOKENS_LISTED: usize = 4;

fn list(ui: &mut Ui, name: &str, meaning: &str, chosen: String, items: impl FnOnce(&mut Ui)) {
    widgets::setting_row(ui, name, meaning, |ui| {
        let list = ComboBox::from_id_salt(name).width(CONTROL_WIDTH).truncate().selected_text(chosen);
        list.show_ui(ui, items).response.accessible_name(format!("Choose: {name}"));
    });
}

fn sentence(ui: &mut Ui, text: &str) {
    widgets::advice(ui, text);
}

impl Explain {
    pub(super) fn side(
        &mut self,
        ui: &mut Ui,
        create: &Create,
        adapters: &[PathBuf],
        shared: &mut Shared,
        intake: &Intake,
    ) {
        if self.panes.len() > 1 {
            self.pane_tabs(ui);
        }
        let depths = self.inquiry().and_then(|inquiry| self.inquiries.of(inquiry)).map(|known| known.depths);
        let pane = &mut self.panes[self.active];
        if self.view != View::DataSet {
            caption(ui, pane, create, shared.settings.mode);
        }
        if let Some(errand) = source(ui, pane, adapters, shared) {
            self.picking.start(errand, intake.pick_folder("Choose its folder"));
        }
        if self.view != View::WhatIf {
            ui.separator();
            method(ui, pane, depths);
        }
        if matches!(self.view, View::Maps | View::Matrix) {
            widgets::setting_row(ui, "Opacity", "Of every map.", |ui| {
                widgets::slider(ui, &mut shared.settings.opacity, 0.0..=1.0, "Heatmap opacity", CONTROL_WIDTH);
            });
            self.saliency(ui);
            if let Some(known) = self.inquiry().and_then(|inquiry| self.inquiries.of(inquiry)) {
                origins::shares(ui, known, Pick::focus(self.chosen.as_ref(), known).tokens);
            }
            self.odds(ui, shared);
        }
        if !matches!(self.view, View::Faithfulness | View::DataSet)
            && let Some(caption) = self.drafts.show(ui)
        {
            (self.panes[self.active].caption, self.chosen) = (Some(caption), None);
        }
    }

    fn pane_tabs(&mut self, ui: &mut Ui) {
        let names: Vec<String> = (0..self.panes.len()).map(|place| letter(place).into()).collect();
        let tabs: Vec<_> =
            names.iter().enumerate().map(|(place, name)| (place, name.as_str(), "The pane to change.")).collect();
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::segmented(ui, &mut self.active, &tabs, vec2(40.0 * tabs.len() as f32, CONTROL_HEIGHT));
            widgets::from_right(ui, |ui| {
                let button = Button::selectable(self.difference.is_some(), RichText::new("Difference").small())
                    .frame_when_inactive(true);
                if ui.add(button).on_hover_text("Pane A's map less pane B's.").clicked() {
                    self.difference = self.difference.is_none().then(words::Tint::default);
                }
            });
        });
    }

    fn saliency(&mut self, ui: &mut Ui) {
        let pane = &mut self.panes[self.active];
        list(ui, "Words", "How the words are tinted. Blue counts against.", pane.saliency.label().to_owned(), |ui| {
            for method in TokenMethod::ALL {
                ui.selectable_value(&mut pane.saliency, method, method.label()).on_hover_text(method.meaning());
            }
        });
        sentence(ui, pane.saliency.meaning());
        let known = pane
            .inquiry
            .as_ref()
            .and_then(|it| self.inquiries.of(it))
            .filter(|_| pane.saliency == TokenMethod::IntegratedGradients);
        if let Some(integral) = known.and_then(|it| it.integral(&Pick::focus(self.chosen.as_ref(), it)).ok()) {
            let doubt = if integral.has_settled() { "" } else { " It has not settled, so do not trust it." };
            sentence(
                ui,
                &format!(
                    "In {} steps, the shares add up to {:.2} of a change of {:.2}.{doubt}",
                    integral.steps, integral.sum, integral.change
                ),
            );
        }
    }

    /// Each chosen token's probability, and its runners-up.
    fn odds(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let Some(inquiry) = self.inquiry().cloned() else { return };
        let Some((explanation, chosen)) =
            self.inquiries.of(&inquiry).zip(self.chosen.clone()).filter(|(it, pick)| pick.is_in(it))
        else {
            return;
        };
        ui.separator();
        let pieces = explanation.text.pieces().into_iter().filter(|piece| chosen.tokens.contains(&piece.tokens.start));
        for piece in pieces.take(TOKENS_LISTED) {
            let (first, own) = (piece.tokens.start, &explanation.text.tokens[piece.tokens.start]);
            widgets::heading_row(
                ui,
                &format!("“{}”", piece.text.trim()),
                "Its probability, and what else the model might have written.",
                |ui| {
                    ui.label(widgets::bold(words::percent(piece.sum(&explanation.whole.terms)), theme::BODY_TEXT));
                },
            );
            ui.spacing_mut().item_spacing.y = 0.0;
            let is_other = |rival: &&Rival| rival.text != *own && !rival.text.contains(char::REPLACEMENT_CHARACTER);
            for rival in explanation.whole.rivals[first].iter().filter(is_other) {
                let is_foil = chosen.foil.as_ref() == Some(rival);
                let [asked, rewrite] = runner_up(ui, rival, is_foil);
                if asked {
                    self.chosen = Some(Pick {
                        foil: (!is_foil).then(|| rival.clone()),
                        ..Pick::new(explanation, first..first + 1)
                    });
                    let settings = &mut self.panes[self.active].settings;
                    *settings = Some(*settings)
                        .filter(|it| it.method == Method::Gradcam)
                        .unwrap_or(Settings::of(Method::Gradcam));
                }
                if rewrite {
                    self.drafts.rewrite(&inquiry, &(explanation.text.before(first) + &rival.text), shared);
                }
            }
            ui.spacing_mut().item_spacing.y = GAP;
            ui.add_space(GAP);
        }
    }
}

/// Returns whether the user asked why not, and whether to rewrite from it.
fn runner_up(ui: &mut Ui, rival: &Rival, is_foil: bool) -> [bool; 2] {
    let name = match rival.text.trim() {
        _ if rival.end => "(end)",
        "" => "(space)",
        text => text,
    };
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        widgets::from_right(ui, |ui| {
            ui.spacing_mut().item_spacing.x = HALF;
            let (from, why) = (format!("Rewrite from “{name}”"), format!("Why not “{name}”"));
            let button = |ui: &mut Ui| widgets::icon_button(ui, icons::PENCIL, &from, SMALL_CONTROL_HEIGHT, None);
            let rewrite = ui.add_enabled(!rival.end, button).on_hover_text(&from).clicked();
            let asked = widgets::icon_button(ui, icons::QUESTION, &why, SMALL_CONTROL_HEIGHT, Some(is_foil))
                .on_hover_text(&why)
                .clicked();
            ui.label(widgets::hint(ui, words::percent(rival.logprob)));
            let ink = if is_foil { palette(ui).accent_ink } else { palette(ui).text };
            widgets::from_left(ui, |ui| ui.add(Label::new(RichText::new(name).color(ink)).truncate()));
            [asked, rewrite]
        })
    })
}

fn caption(ui: &mut Ui, pane: &mut Pane, create: &Create, usual: Mode) {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.spacing_mut().item_spacing.x = HALF;
        let width = ui.available_width() - CONTROL_HEIGHT - HALF;
        let field = widgets::field(ui, &mut pane.typed, "Caption to explain", "Type any caption…", None, width);
        if widgets::entered(&field) {
            pane.caption = Some(pane.typed.trim().to_owned()).filter(|typed| !typed.is_empty());
        }
        let button = widgets::icon_button(ui, icons::CARET_DOWN, "This picture's captions", CONTROL_HEIGHT, None);
        eframe::egui::Popup::menu(&button.on_hover_text("This picture's captions")).width(360.0).show(|ui| {
            if ui.selectable_label(pane.caption.is_none(), "Whichever is selected in Create").clicked() {
                (pane.caption, pane.mode) = (None, None);
            }
            for (caption, mode) in create.captions().into_iter().take(20) {
                if ui.add(Button::selectable(pane.caption.as_ref() == Some(&caption), &caption).truncate()).clicked() {
                    (pane.caption, pane.mode) = (Some(caption), Some(mode));
                }
            }
        });
    });
    if pane.source.target() == Target::Generator {
        let before = pane.inquiry.as_ref().map_or(pane.mode.unwrap_or(usual), |inquiry| inquiry.subject.mode);
        let mut mode = before;
        widgets::setting_row(ui, "Mode", "What the model was asked to write.", |ui| {
            let modes = [(Mode::Humour, "Funny", "A joke."), (Mode::Sarcasm, "Sarcastic", "An ironic post.")];
            widgets::segmented(ui, &mut mode, &modes, SMALL_CONTROL);
        });
        pane.mode = Some(mode).filter(|mode| *mode != before).or(pane.mode);
    }
}

/// Returns what the user wants to pick a folder for.
fn source(ui: &mut Ui, pane: &mut Pane, adapters: &[PathBuf], shared: &Shared) -> Option<Errand> {
    let mut errand = None;
    list(
        ui,
        "Model",
        "The model to explain. Another than the one in use takes a few seconds to load.",
        pane.source.label(),
        |ui| {
            let own = adapters.iter().cloned().map(AdapterChoice::Folder);
            let adapters = [AdapterChoice::BuiltIn, AdapterChoice::None].into_iter().chain(own).map(Source::Adapter);
            let bytes: u64 = shared
                .model
                .scorer()
                .lacking(Measure::Humour.networks())
                .into_iter()
                .map(Network::download_bytes)
                .sum();
            for source in
                [Source::InUse, Source::Judge].into_iter().chain(adapters).chain(Baseline::ALL.map(Source::Baseline))
            {
                let download = widgets::download_aside(match source {
                    Source::Judge => bytes,
                    Source::Baseline(baseline) => shared.model.download_for(baseline),
                    _ => 0,
                });
                if ui.selectable_label(pane.source == source, source.label() + &download).clicked() {
                    pane.use_source(source);
                }
            }
            for (label, wanted) in [("An adapter's folder…", Errand::Adapter), ("A model's folder…", Errand::Model)]
            {
                errand = errand.or(ui.selectable_label(false, label).clicked().then_some(wanted));
            }
        },
    );
    errand
}

/// The settings wait for `depths`, since their ranges and defaults are the model's.
fn method(ui: &mut Ui, pane: &mut Pane, depths: Option<Depths>) {
    let (methods, settings) = (pane.methods(), &mut pane.settings);
    list(ui, "Map", "How the heatmap is made.", settings.method.label().to_owned(), |ui| {
        for &method in methods {
            if ui.selectable_label(settings.method == method, method.label()).on_hover_text(method.meaning()).clicked()
            {
                *settings = Settings::of(method);
            }
        }
    });
    sentence(ui, settings.method.meaning());
    let Some(depths) = depths else { return };
    let mut own = settings.in_full(&depths);
    let number = |ui: &mut Ui, value: &mut usize, range, name: &str| {
        ui.add_sized(NUMBER, DragValue::new(value).range(range).speed(0.1).update_while_editing(false))
            .accessible_name(name);
    };
    if let Some(Layers { first, last }) = &mut own.layers {
        let name = if depths.target == Target::Judge { "Stages" } else { "Layers" };
        widgets::setting_row(ui, name, "Counted from 0, with both ends included.", |ui| {
            number(ui, last, 0..=depths.layers_for(own.method) - 1, "Last layer");
            ui.label(widgets::hint(ui, "to"));
            number(ui, first, 0..=*last, "First layer");
        });
    }
    if own.method == Method::Attention {
        list(
            ui,
            "Head",
            "One head, or the mean of all.",
            own.head.map_or("All".to_owned(), |head| format!("Head {head}")),
            |ui| {
                ui.selectable_value(&mut own.head, None, "All");
                (0..depths.heads)
                    .for_each(|head| _ = ui.selectable_value(&mut own.head, Some(head), format!("Head {head}")));
            },
        );
    }
    if let Some(fusion) = &mut own.fusion {
        let fusions = [
            (Fusion::Mean, "Mean", "The textbook's."),
            (Fusion::Max, "Max", "Whatever any head attends to."),
            (Fusion::Min, "Min", "Only what every head attends to."),
        ];
        widgets::setting_row(ui, "Heads", "How a layer's heads are joined.", |ui| {
            widgets::segmented(ui, fusion, &fusions, SMALL_CONTROL)
        });
    }
    if let Some(kept) = &mut own.keep_sinks {
        let uses = [(false, "Remove", "They are cut out."), (true, "Keep", "They show as specks.")];
        let meaning = "Patches on which the tower parks its attention, whatever they show.";
        widgets::setting_row(ui, "Sinks", meaning, |ui| widgets::segmented(ui, kept, &uses, SMALL_CONTROL));
    }
    if let Some(grid) = &mut own.grid {
        widgets::setting_row(ui, "Cells a side", "Each cell takes a pass of the model.", |ui| {
            number(ui, grid, 2..=MAX_GRID, "Occlusion's grid")
        });
    }
    if own != settings.in_full(&depths) {
        *settings = own;
    }
}
