//! The settings dialog: appearance, device, model, scores and server.

use std::path::PathBuf;

use eframe::egui::{ComboBox, Context, Label, Ui, vec2};

use super::intake::{Intake, Picking};
use super::server_page::ServerPage;
use super::settings::Appearance;
use super::theme::{CONTROL_HEIGHT, GAP, SMALL_CONTROL_HEIGHT};
use super::{Shared, widgets};
use crate::caption::Writer;
use crate::device::{self, Device, Offer, Precision};
use crate::engine::catalogue::SIZES;
use crate::engine::{AdapterChoice, ModelChoice};
use crate::files;
use crate::jobs::{Job, Worker};
use crate::score::Duty;
use crate::train::Subject;

const WIDTH: f32 = 496.0;
const CONTROL_WIDTH: f32 = 384.0;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    General,
    Scores,
    Server,
}

/// Where a picked folder goes.
#[derive(Clone, Copy)]
enum Slot {
    Model,
    ScoreModels,
    Trained(Subject),
}

impl Slot {
    fn fill(self, choice: &mut ModelChoice, folder: PathBuf) {
        match self {
            Self::Model => choice.take_model(&folder.to_string_lossy()),
            Self::ScoreModels => choice.scores.models = Some(folder),
            Self::Trained(kind) => *kind.weights_in(choice) = AdapterChoice::Folder(folder),
        }
    }
}

pub struct SettingsDialog {
    page: Page,
    finding_devices: Option<Job<Vec<Offer>>>,
    devices: Vec<Offer>,
    server: ServerPage,
    picking: Picking<Slot>,
}

impl SettingsDialog {
    pub fn new(ctx: &Context, shared: &Shared) -> Self {
        let finding = Worker::spawn("devices", (), super::waker(ctx)).submit(|(), _| Ok(device::offers()));
        Self {
            page: Page::General,
            finding_devices: Some(finding),
            devices: Vec::new(),
            server: ServerPage::new(shared.model.choice().server.as_ref()),
            picking: Picking::default(),
        }
    }

    /// Returns whether the dialog stays open.
    pub fn show(&mut self, ctx: &Context, shared: &mut Shared, intake: &Intake) -> bool {
        let mut choice = shared.model.choice().clone();
        self.picking.poll(&mut shared.notices).into_iter().for_each(|(slot, folder)| slot.fill(&mut choice, folder));
        let modal = widgets::dialog(ctx, "settings", WIDTH, |ui| {
            let pages = [
                (Page::General, "General", "Appearance, device and model."),
                (Page::Scores, "Scores", "Offensive captions, and what gives each score."),
                (Page::Server, "Server", "A bigger model, on a server of your own."),
            ];
            let closed = widgets::dialog_title(ui, "Settings", |ui| {
                widgets::segmented(ui, &mut self.page, &pages, vec2(256.0, SMALL_CONTROL_HEIGHT))
            });
            match self.page {
                Page::General => self.general(ui, &mut shared.settings.appearance, &mut choice, intake),
                Page::Scores => self.scores(ui, &mut shared.settings.allow_offensive, &mut choice, intake),
                Page::Server => {
                    if self.server.show(ui, &mut choice.server) {
                        (shared.settings.writer, choice.baseline) = (Some(Writer::Server), None);
                    }
                }
            }
            closed
        });

        if choice != *shared.model.choice() {
            shared.choose_model(choice);
        }
        !(modal.inner || modal.should_close())
    }

    fn device(&mut self, ui: &mut Ui, choice: &mut ModelChoice) {
        if let Some(found) = self.finding_devices.as_ref().and_then(|job| job.poll(drop)) {
            (self.devices, self.finding_devices) = (found.unwrap_or_default(), None);
        }
        let mut chosen = Offer { device: choice.device, gpu: choice.gpu.clone() };
        let list = ComboBox::from_id_salt("device").width(CONTROL_WIDTH).selected_text(chosen.label());
        ui.spacing_mut().interact_size.y = CONTROL_HEIGHT;
        let response = list.show_ui(ui, |ui| {
            for offer in std::iter::once(&Offer { device: Device::Auto, gpu: None }).chain(&self.devices) {
                ui.selectable_value(&mut chosen, offer.clone(), offer.label());
            }
        });
        response
            .response
            .accessible_name("Device to run on")
            .on_hover_text("Automatic takes the best one. If a GPU fails, the CPU takes over.");
        (choice.device, choice.gpu) = (chosen.device, chosen.gpu);
    }

    fn general(&mut self, ui: &mut Ui, appearance: &mut Appearance, choice: &mut ModelChoice, intake: &Intake) {
        let size = vec2(CONTROL_WIDTH, CONTROL_HEIGHT);
        let looks = [
            (Appearance::System, "System", "Follow the desktop's choice."),
            (Appearance::Light, "Light", "Always light."),
            (Appearance::Dark, "Dark", "Always dark."),
        ];
        setting(ui, "Appearance", |ui| widgets::segmented(ui, appearance, &looks, size));

        setting(ui, "Device", |ui| self.device(ui, choice));

        let precisions = [
            (Precision::Fast, "Fast", "Shorter numbers: several times quicker, and nearly the same results."),
            (Precision::Exact, "Exact", "32-bit arithmetic throughout, for numbers that match PyTorch's."),
        ];
        setting(ui, "Precision", |ui| widgets::segmented(ui, &mut choice.precision, &precisions, size));

        ui.add_space(GAP);
        setting(ui, "Model", |ui| {
            if ui.button("Folder…").accessible_name("Choose a model folder…").clicked() {
                self.picking.start(Slot::Model, intake.pick_folder("Choose a folder with a SmolVLM"));
            }
            let name = files::name(choice.weights(Writer::Quick).model().as_ref());
            let list = ComboBox::from_id_salt("size")
                .width(ui.available_width())
                .truncate()
                .selected_text(name)
                .show_ui(ui, |ui| {
                    for size in &SIZES {
                        let label =
                            format!("{}  ({})", files::name(size.name.as_ref()), files::size(size.download_bytes));
                        if ui.selectable_label(false, label).clicked() {
                            choice.take_size(size);
                        }
                    }
                });
            list.response.accessible_name("Size of model").on_hover_text("Only SmolVLM-500M has a built-in adapter. The others write as they were published, or with an adapter of yours.");
        });
        self.trained(ui, "Adapter", "adapter", Subject::Quick, choice, intake);
        self.trained(ui, "Larger adapter", "writer's adapter", Subject::Larger, choice, intake);
        self.trained(ui, "Ranker", "ranker", Subject::Ranker, choice, intake);
        for kind in Subject::ALL.into_iter().filter(|kind| kind.baseline().is_some()) {
            self.trained(ui, kind.noun(), kind.noun(), kind, choice, intake);
        }
    }

    fn scores(&mut self, ui: &mut Ui, allow_offensive: &mut bool, choice: &mut ModelChoice, intake: &Intake) {
        let uses = [
            (false, "Hold back", "Candidates that may be offensive are left out, and counted."),
            (true, "Show", "They are offered like any others, with a warning."),
        ];
        setting(ui, "If offensive", |ui| {
            widgets::segmented(ui, allow_offensive, &uses, vec2(CONTROL_WIDTH, CONTROL_HEIGHT))
        });
        ui.add_space(GAP);
        for kind in Subject::ALL {
            let Some(duty) = kind.duty() else { continue };
            let name = if let Duty::Score(measure) = duty { measure.name() } else { duty.name() };
            self.trained(ui, &widgets::capitalised(name), kind.noun(), kind, choice, intake);
            ui.add_space(-GAP);
            widgets::advice(ui, duty.meaning());
        }
        ui.add_space(GAP);
        setting(ui, "Networks", |ui| {
            if ui.button("Folder…").accessible_name("Choose a folder of networks…").clicked() {
                let asking = "Choose a folder that holds all-MiniLM-L6-v2, gpt2 and the others";
                self.picking.start(Slot::ScoreModels, intake.pick_folder(asking));
            }
            choice.scores.models.take_if(|_| ui.button("Default").clicked());
            in_use(ui, &choice.scores.models.as_deref().map_or("From Hugging Face".to_owned(), files::name));
        });
    }

    /// `noun` is its name in a sentence.
    fn trained(
        &mut self,
        ui: &mut Ui,
        name: &str,
        noun: &str,
        kind: Subject,
        choice: &mut ModelChoice,
        intake: &Intake,
    ) {
        let weights = kind.weights_in(choice);
        setting(ui, name, |ui| {
            let asking = format!("Choose {} {noun} folder", if noun.starts_with(['a', 'e', 'M']) { "an" } else { "a" });
            if ui.button("Folder…").accessible_name(format!("{asking}…")).clicked() {
                self.picking.start(Slot::Trained(kind), intake.pick_folder(&asking));
            }
            for (other, label) in [(AdapterChoice::None, "Use none"), (AdapterChoice::BuiltIn, "Use built-in")] {
                if *weights != other
                    && (kind.baseline().is_none() || other == AdapterChoice::BuiltIn)
                    && ui.button(label).accessible_name(format!("{label}: {noun}")).clicked()
                {
                    *weights = other;
                }
            }
            let is_published = kind == Subject::Blip && *weights == AdapterChoice::BuiltIn;
            in_use(ui, &if is_published { "As published".to_owned() } else { weights.label(noun) });
        });
    }
}

/// A name at the left, and its controls from the right.
fn setting(ui: &mut Ui, name: &str, controls: impl FnOnce(&mut Ui)) {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.label(name);
        ui.add_space(ui.available_width() - CONTROL_WIDTH);
        widgets::from_right(ui, controls);
    });
}

fn in_use(ui: &mut Ui, name: &str) {
    widgets::from_left(ui, |ui| ui.add(Label::new(widgets::hint(ui, name)).truncate()));
}
