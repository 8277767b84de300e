//! One set's figures, or two sets' side by side.

use eframe::egui::{DragValue, RichText, Ui, vec2};

use super::{Data, Side, charts, name};
use crate::app::chooser::discard;
use crate::app::commands::Command;
use crate::app::intake::Intake;
use crate::app::theme::{CONTROL_HEIGHT, LARGE_CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use crate::app::{Shared, icons, plots, tables, widgets};
use crate::dataset::{EMOTIONS, Histogram, Stats};
use crate::markup::Table;
use crate::profile::{self, Among, MAX_SAMPLE, Measured};

const ADVICE: &str =
    "Pictures with .txt sidecars, a caption table, or a set in OxfordTVG-HIC's, MuSG's or COCO's layout.";
const CHOICE_WIDTH: f32 = 264.0;
const BUTTON_WIDTH: f32 = 128.0;

fn measured(sides: &[Side]) -> Vec<Measured<'_>> {
    let each = sides
        .iter()
        .filter_map(|side| side.chooser.captions().map(|(set, stats)| (name(set), stats, side.profile.result())));
    each.collect()
}

fn show_table(ui: &mut Ui, table: &Table, below: impl FnOnce(&mut Ui)) {
    tables::section(ui, table, |ui| {
        tables::grid(ui, table, |_, _| {});
        below(ui);
    });
}

impl Data {
    pub(super) fn figures(&mut self, ui: &mut Ui, shared: &mut Shared, intake: &Intake) {
        if self.sides[0].set.is_none() {
            widgets::row(ui, CONTROL_HEIGHT, |ui| ui.heading("Look into a data set"));
        }
        self.choosers(ui, intake);
        let sets = measured(&self.sides);
        if sets.is_empty() {
            return;
        }
        let sizes = profile::sizes(&sets);
        show_table(ui, &sizes, |ui| histograms(ui, &sets));
        widgets::section(ui, |ui| self.launcher(ui, shared));

        let sets = measured(&self.sides);
        let mut language = profile::language(&sets);
        for (place, table) in language.iter().enumerate() {
            show_table(ui, table, |ui| match place {
                0 => {
                    let shares = |(_, _, own): &Measured| own.map(|own| EMOTIONS.map(|name| own.emotions[name]).into());
                    charts::bars(
                        ui,
                        "Emotions",
                        &EMOTIONS.map(String::from),
                        &sets.iter().map(shares).collect::<Vec<_>>(),
                        false,
                    );
                }
                1 => {}
                _ => ui.columns(sets.len(), |columns| {
                    for (ui, (name, _, own)) in columns.iter_mut().zip(&sets) {
                        own.and_then(|own| own.map.as_ref())
                            .into_iter()
                            .for_each(|map| charts::map(ui, name, map, &mut self.thumbnails));
                    }
                }),
            });
        }
        language.insert(0, sizes);
        tables::copy_buttons(ui, &language, &[], &mut shared.notices);
    }

    fn choosers(&mut self, ui: &mut Ui, intake: &Intake) {
        let (count, mut toggled) = (self.sides.len(), false);
        ui.columns(count, |columns| {
            for (place, (ui, side)) in columns.iter_mut().zip(&mut self.sides).enumerate() {
                let contents = |ui: &mut Ui| {
                    widgets::heading_row(ui, ["Data set", "Beside it"][place], "Nothing in it is changed.", |ui| {
                        toggled |= match (place, count) {
                            (0, 1) => {
                                side.set.is_some() && ui.button(RichText::new("Compare with another").small()).clicked()
                            }
                            (0, _) => false,
                            _ => widgets::icon_button(
                                ui,
                                icons::CLOSE,
                                "Close the second set",
                                SMALL_CONTROL_HEIGHT,
                                None,
                            )
                            .clicked(),
                        };
                        if count > 1 {
                            widgets::from_left(ui, |ui| widgets::dot(ui, plots::colour(ui, place)));
                        }
                    });
                    side.chooser.show(ui, ADVICE, intake, &mut side.picking);
                };
                ui.push_id(place, |ui| widgets::section(ui, contents));
            }
        });
        match (toggled, count) {
            (true, 1) => self.compare_with(None),
            (true, _) => discard(self.sides.split_off(1)),
            _ => {}
        }
    }

    fn launcher(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let meaning = "Emotions, grammar patterns and a map of meanings. The first use downloads MiniLM.";
        widgets::heading_row(ui, "Language", meaning, |_| {});
        if !self.sides.iter().any(|side| side.profile.is_working()) {
            widgets::row(ui, LARGE_CONTROL_HEIGHT, |ui| {
                let command = Command::MeasureLanguage;
                shared.commands.extend(
                    widgets::primary_button(ui, command, command.facts().label, BUTTON_WIDTH)
                        .clicked()
                        .then_some(command),
                );
                ui.label("a sample of");
                let number = DragValue::new(&mut self.sampling.captions).range(1..=MAX_SAMPLE).speed(10);
                ui.add_sized(widgets::NUMBER_SIZE, number).accessible_name("Captions in the sample");
                ui.label("from");
                let kinds = [
                    (Among::All, "All", "Every caption in English."),
                    (Among::Jokes, "Jokes", "All but the plain descriptions."),
                    (Among::Plain, "Descriptions", "Only the plain descriptions."),
                ];
                widgets::segmented(ui, &mut self.sampling.among, &kinds, vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT));
            });
        }
        for (side, name) in self.sides.iter_mut().zip(["Cancel measuring", "Cancel measuring the second set"]) {
            side.profile.show(ui, name);
        }
    }
}

/// Scores are on each set's own scale, so each has a chart of its own.
fn histograms(ui: &mut Ui, sets: &[Measured]) {
    let draw = |ui: &mut Ui, title: &str, each: Vec<Option<&Histogram>>| {
        let Some(Histogram(bins)) = each.iter().flatten().next() else { return };
        let labels: Vec<String> = bins.iter().map(|bin| charts::short(bin.from)).collect();
        let shares = |Histogram(bins): &Histogram| {
            let all: usize = bins.iter().map(|bin| bin.count).sum();
            bins.iter().map(|bin| bin.count as f32 / all as f32).collect()
        };
        charts::bars(ui, title, &labels, &each.iter().map(|own| own.map(shares)).collect::<Vec<_>>(), true);
    };
    let of = |pick: fn(&Stats) -> &Histogram| sets.iter().map(|(_, stats, _)| Some(pick(stats))).collect();
    ui.columns_const(|[left, right]| {
        draw(left, "Captions a picture", of(|stats| &stats.captions_histogram));
        draw(right, "Words a caption", of(|stats| &stats.words_histogram));
    });
    ui.columns(2, |columns| {
        for (place, (name, stats, _)) in sets.iter().enumerate() {
            let alone =
                (0..=place).map(|at| stats.scores.as_ref().filter(|_| at == place).map(|scores| &scores.histogram));
            draw(&mut columns[place], &format!("Scores in {name}"), alone.collect());
        }
    });
}
