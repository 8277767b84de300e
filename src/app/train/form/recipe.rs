//! Choosing a preset, and editing its settings.

use eframe::egui::{DragValue, RichText, Ui, vec2};

use super::Form;
use crate::app::intake::Intake;
use crate::app::theme::{CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use crate::app::widgets;
use crate::engine::{AdapterChoice, ModelChoice};
use crate::nn::clipcap::{self, Encoder, Mapping};
use crate::train::loss::Kernel;
use crate::train::recipe::{Decay, Group, PRESETS, Recipe, Setting, Subject, Value};

/// The rest are folded away.
const MAIN_SETTINGS: [&str; 14] = [
    "schedule.epochs",
    "optimiser.learning_rate",
    "loss.alpha",
    "loss.beta",
    "loss.gamma",
    "head.hidden",
    "head.rank",
    "clipcap.tune_gpt2",
    "blip.tune_vision",
    "mtmsg.hashtag",
    "mtmsg.visual",
    "mtmsg.ocr",
    "mtmsg.pointer",
    "mtmsg.iterative",
];
const CHOICE_WIDTH: f32 = 264.0;

impl Form {
    pub(super) fn show_recipe(&mut self, ui: &mut Ui, in_use: &ModelChoice, intake: &Intake) {
        widgets::heading_row(
            ui,
            "Recipe",
            "How to train. Each run keeps its recipe as a file that `punchline train` takes.",
            |ui| {
                if ui.button(RichText::new("Open a recipe…").small()).clicked() {
                    self.picking.start((), intake.pick_file("Choose a recipe", &["toml"]));
                }
            },
        );
        let mut chosen = self.preset;
        let mut offer = |ui: &mut Ui, group, size| {
            let own = PRESETS.iter().filter(|preset| preset.group == group);
            let choices: Vec<_> = own.map(|preset| (Some(preset.name), preset.label, preset.meaning)).collect();
            widgets::segmented(ui, &mut chosen, &choices, size);
        };
        offer(ui, Group::Writing, vec2(ui.available_width(), CONTROL_HEIGHT));
        for (group, name, meaning) in [
            (Group::Paper, "Or a paper's system", "The published baselines, to compare with."),
            (Group::Study, "Or learn from a study", "From the ratings that people gave in Rate."),
            (Group::Score, "Or train a head", "The small part that gives one of a caption's scores, or its emotion."),
        ] {
            widgets::setting_row(ui, name, meaning, |ui| offer(ui, group, vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT)));
        }
        let preset = PRESETS.iter().find(|preset| Some(preset.name) == chosen);
        preset.filter(|_| chosen != self.preset).into_iter().for_each(|preset| self.choose(preset));
        widgets::advice(ui, preset.map_or("A recipe of your own.", |preset| preset.meaning));

        start(ui, &mut self.recipe, in_use);
        if self.recipe.model.kind == Subject::ClipCap && self.recipe.model.start() == AdapterChoice::None {
            clipcap(ui, &mut self.recipe.clipcap);
        }
        if self.recipe.model.kind.writes() {
            kernel(ui, &mut self.recipe.loss.kernel);
        }
        numbers(ui, &mut self.recipe, true);
        widgets::disclosure(ui, &mut self.all_settings, "All settings");
        if self.all_settings {
            widgets::setting_row(ui, "Decay", "How the learning rate falls after the warm-up.", |ui| {
                let decays = [
                    (Decay::Cosine, "Cosine", "Smoothly, to nothing at the last step."),
                    (Decay::Step, "Steps", "In drops."),
                    (Decay::Constant, "Constant", "It does not fall."),
                ];
                widgets::segmented(
                    ui,
                    &mut self.recipe.schedule.decay,
                    &decays,
                    vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT),
                );
            });
            numbers(ui, &mut self.recipe, false);
        }
    }
}

fn clipcap(ui: &mut Ui, plan: &mut clipcap::Plan) {
    let size = vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT);
    widgets::setting_row(ui, "Encoder", "The frozen network that makes one vector of the picture.", |ui| {
        let encoders =
            [(Encoder::Siglip, "SigLIP", "The built-in weights' encoder."), (Encoder::Clip, "CLIP", "The paper's.")];
        widgets::segmented(ui, &mut plan.encoder, &encoders, size);
    });
    widgets::setting_row(ui, "Mapping network", "What turns that vector into GPT-2's prefix.", |ui| {
        let mappers =
            [(Mapping::Mlp, "MLP", "Small and quick."), (Mapping::Transformer, "Transformer", "Larger, and slower.")];
        widgets::segmented(ui, &mut plan.mapper, &mappers, size);
    });
}

fn kernel(ui: &mut Ui, kernel: &mut Kernel) {
    widgets::setting_row(ui, "Loss kernel", "How the penalty on wrong words grows along a caption.", |ui| {
        let kernels = [
            (Kernel::None, "None", "Plain cross-entropy."),
            (Kernel::Linear, "Linear", "Grows evenly to the caption's end."),
            (Kernel::Gaussian, "Gaussian", "Spares the first words most."),
            (Kernel::Sigmoid, "Sigmoid", "The paper's best."),
        ];
        widgets::segmented(ui, kernel, &kernels, vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT));
    });
}

fn start(ui: &mut Ui, recipe: &mut Recipe, in_use: &ModelChoice) {
    let (current, kind) = (recipe.model.start(), recipe.model.kind);
    let in_use = kind.weights_in(&mut in_use.clone()).clone();
    let own = [&current, &in_use].into_iter().find(|adapter| matches!(adapter, AdapterChoice::Folder(_)));
    let noun = kind.noun();
    let meaning = own.map(|weights| format!("Go on from the {noun} {}.", weights.label(noun))).unwrap_or_default();
    let (new, built_in) =
        (format!("A new {noun}, which knows nothing yet."), format!("Go on from the built-in {noun}."));
    let choices: Vec<_> = [
        Some((
            &AdapterChoice::None,
            if kind.writer().is_none() && kind != Subject::Blip { "Nothing" } else { "Bare model" },
            new.as_str(),
        )),
        recipe.built_in_fits().then_some((&AdapterChoice::BuiltIn, "Built-in", built_in.as_str())),
        own.map(|adapter| (adapter, "Your own", meaning.as_str())),
    ]
    .into_iter()
    .flatten()
    .collect();
    let mut chosen = &current;
    widgets::setting_row(ui, "Start from", "The weights that training begins with.", |ui| {
        widgets::segmented(ui, &mut chosen, &choices, vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT));
    });
    recipe.model.set_start(chosen.clone());
}

fn numbers(ui: &mut Ui, recipe: &mut Recipe, main: bool) {
    let is_shown = |setting: &Setting| setting.applies && MAIN_SETTINGS.contains(&setting.key) == main;
    for Setting { key, label, meaning, value, .. } in recipe.settings().into_iter().filter(is_shown) {
        let meaning = &format!("{meaning}\n{key}");
        let number = match value {
            Value::Switch(is_on) => {
                widgets::setting_row(ui, label, meaning, |ui| {
                    _ = widgets::checkbox(ui, is_on, "").accessible_name(key)
                });
                continue;
            }
            Value::Count(value, range) => DragValue::new(value).range(range).speed(0.1),
            Value::Number(value, range) => {
                let speed = value.abs().max(*range.start()).max(1e-6) / 100.0;
                // Shown in full, since whatever is shown is what a click and Enter would store.
                DragValue::new(value).range(range).speed(speed).custom_formatter(|value, _| value.to_string())
            }
        };
        widgets::setting_row(ui, label, meaning, |ui| {
            ui.add_sized(widgets::NUMBER_SIZE, number).accessible_name(key);
        });
    }
}
