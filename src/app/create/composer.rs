//! The controls for a request, and the button that sends it.

use std::time::Duration;

use eframe::egui::{DragValue, Label, Response, Ui, vec2};

use crate::app::commands::Command;
use crate::app::settings::Settings;
use crate::app::theme::{CONTROL_HEIGHT, GAP, LARGE_CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use crate::app::{Shared, icons, widgets};
use crate::caption::{Baseline, Length, MAX_CANDIDATES, MAX_COUNT, Steering, Writer};
use crate::dataset::Mode;
use crate::engine::ModelChoice;
use crate::engine::catalogue::Size;
use crate::error::Error;
use crate::files;
use crate::score::Network;

const MODES: [(Mode, &str, &str); 2] = [
    (Mode::Humour, "Funny", "A joke about what is in the picture."),
    (Mode::Sarcasm, "Sarcastic", "A hashtag, and a post that says the opposite of what the picture shows."),
];

/// `None` stands for the papers' systems.
const WRITERS: [(Option<Writer>, &str, &str); 4] = [
    (Some(Writer::Quick), "Quick", "Writes straight from the picture. Its own jokes seldom work."),
    (Some(Writer::Best), "Best", "A larger model writes from the description. It is slower, and funnier."),
    (Some(Writer::Server), "Server", "The model on the server that you named in the settings."),
    (None, "Other", "The papers' own systems: ClipCap, BLIP and MTMSG."),
];
const LENGTHS: [(Length, &str, &str); 4] = [
    (Length::Any, "Any", "As long as the joke needs."),
    (Length::Short, "Short", "Up to 7 words."),
    (Length::Medium, "Medium", "8 to 13 words."),
    (Length::Long, "Long", "14 words or more."),
];
/// How many times as long the larger writer takes, once the picture has been looked at.
const SLOWER: u32 = 4;
const WRITER_WIDTH: f32 = 184.0;

#[derive(Default)]
pub struct Composer {
    more_options: bool,
    /// The shortest request so far with the quick writer. The others may have included loading.
    quick_wait: Option<Duration>,
}

impl Composer {
    pub fn note_wait(&mut self, writer: Writer, wait: Duration) {
        if writer == Writer::Quick {
            self.quick_wait = Some(self.quick_wait.map_or(wait, |known| known.min(wait)));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, has_picture: bool, is_writing: bool, shared: &mut Shared) {
        if self.options(ui, shared) {
            shared.commands.push(Command::Write);
        }
        action(ui, has_picture, is_writing, self.quick_wait, shared);
        problem(ui, shared);
    }

    /// Returns whether Enter was pressed in one of the fields.
    pub fn options(&mut self, ui: &mut Ui, shared: &mut Shared) -> bool {
        widgets::segmented(ui, &mut shared.settings.mode, &MODES, vec2(ui.available_width(), CONTROL_HEIGHT));
        let mut is_entered = prompts(ui, &mut shared.settings);
        writers(ui, shared);
        let settings = &mut shared.settings;
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            let meaning = "Low keeps to the likeliest words; high takes risks, and talks more nonsense.";
            ui.label("Creativity").on_hover_text(meaning);
            widgets::from_right(ui, |ui| {
                widgets::disclosure(ui, &mut self.more_options, "More options");
                ui.add_space(GAP);
                widgets::slider(ui, &mut settings.creativity, 0.0..=1.0, "Creativity level", ui.available_width())
                    .on_hover_text(meaning);
            });
        });
        if self.more_options {
            is_entered |= steering(ui, &mut settings.steering);
            more_options(ui, settings);
        } else if !settings.steering.avoid.trim().is_empty() || settings.steering.length != Length::Any {
            let Steering { avoid, length, .. } = &settings.steering;
            let wishes = [
                (*length != Length::Any).then(|| format!("{} captions", LENGTHS[*length as usize].1)),
                (!avoid.trim().is_empty()).then(|| format!("Avoiding {avoid}")),
            ];
            ui.add(
                Label::new(widgets::hint(ui, wishes.into_iter().flatten().collect::<Vec<_>>().join("  ·  ")))
                    .truncate(),
            );
        }
        shared.disclosure().into_iter().for_each(|disclosure| {
            _ = ui.horizontal(|ui| {
                ui.label(widgets::icon(icons::CLOUD));
                widgets::advice(ui, disclosure);
            })
        });
        is_entered
    }
}

fn writers(ui: &mut Ui, shared: &mut Shared) {
    let in_use = shared.model.choice().baseline;
    let (before, mut baseline) =
        (Some(shared.writer()).filter(|_| in_use.is_none()), in_use.unwrap_or(Baseline::ClipCap));
    let mut writer = before;
    widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
        ui.label("Writer");
        widgets::from_right(ui, |ui| {
            let meaning = "Also offers lines that were written for similar pictures, and your own stars, if they fit.";
            let book = |ui: &mut Ui| widgets::checkbox(ui, &mut shared.settings.book, "Joke book");
            ui.add_enabled(in_use.is_none(), book).on_hover_text(meaning);
            ui.add_space(GAP);
            let size = vec2(ui.available_width().min(WRITER_WIDTH), SMALL_CONTROL_HEIGHT);
            let is_offered =
                |(writer, ..): &(_, _, _)| *writer != Some(Writer::Server) || shared.model.choice().server.is_some();
            let offered: Vec<_> = WRITERS.into_iter().filter(is_offered).collect();
            widgets::from_left(ui, |ui| widgets::segmented(ui, &mut writer, &offered, size));
        });
    });
    if in_use.is_some() {
        let systems = Baseline::ALL.map(|it| (it, it.label(), it.meaning()));
        widgets::segmented(ui, &mut baseline, &systems, vec2(ui.available_width(), SMALL_CONTROL_HEIGHT));
    }
    shared.settings.writer = writer.filter(|_| writer != before).or(shared.settings.writer);
    let baseline = writer.is_none().then_some(baseline);
    if baseline != in_use {
        shared.choose_model(ModelChoice { baseline, ..shared.model.choice().clone() });
    }
}

/// Returns whether Enter was pressed in one of the fields.
fn prompts(ui: &mut Ui, settings: &mut Settings) -> bool {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        let is_sarcastic = settings.mode == Mode::Sarcasm;
        let fields = [
            (
                &mut settings.hashtag,
                "Hashtag",
                "Any",
                Some(icons::HASH),
                "The hashtag. Leave it empty and the model chooses.",
            ),
            (&mut settings.steering.topic, "Topic", "About…", None, "A topic for the captions, such as taxes."),
            (&mut settings.opening, "Start with", "Start with…", None, "Words that every caption begins with."),
        ];
        let count = 2.0 + f32::from(is_sarcastic);
        let width = ((ui.available_width() + GAP) / count).floor() - GAP;
        fields.into_iter().skip(usize::from(!is_sarcastic)).fold(
            false,
            |is_entered, (text, name, placeholder, glyph, meaning)| {
                widgets::entered(&widgets::field(ui, text, name, placeholder, glyph, width).on_hover_text(meaning))
                    | is_entered
            },
        )
    })
}

/// Returns whether Enter was pressed in its field.
fn steering(ui: &mut Ui, steering: &mut Steering) -> bool {
    let field = widgets::field(
        ui,
        &mut steering.avoid,
        "Words to avoid",
        "Words to avoid, between commas",
        None,
        ui.available_width(),
    );
    widgets::setting_row(ui, "Length", "Not counting the hashtag.", |ui| {
        widgets::segmented(ui, &mut steering.length, &LENGTHS, vec2(240.0, SMALL_CONTROL_HEIGHT));
    });
    widgets::entered(&field)
}

fn more_options(ui: &mut Ui, settings: &mut Settings) {
    let option = |ui: &mut Ui, name: &str, meaning: &str, control: &mut dyn FnMut(&mut Ui) -> Response| {
        widgets::row(ui, SMALL_CONTROL_HEIGHT, |ui| {
            let label = ui.label(name).on_hover_text(meaning);
            widgets::from_right(ui, control).labelled_by(label.id).on_hover_text(meaning);
        });
    };
    let number = |ui: &mut Ui, value: &mut usize, most: usize| {
        ui.add_sized(widgets::NUMBER_SIZE, DragValue::new(value).range(1..=most).speed(0.1))
    };
    option(ui, "Captions to keep", "How many of the best candidates become cards.", &mut |ui| {
        number(ui, &mut settings.count, MAX_COUNT)
    });
    option(
        ui,
        "Candidates to write",
        "More candidates give the ranking more to choose from, and take longer.",
        &mut |ui| number(ui, &mut settings.candidates, MAX_CANDIDATES),
    );
    option(ui, "Seed", "The same seed gives the same captions. Leave it empty for new ones each time.", &mut |ui| {
        let mut digits = settings.seed.map(|seed| seed.to_string()).unwrap_or_default();
        let response = widgets::field(ui, &mut digits, "Seed number", "Random", None, widgets::NUMBER_SIZE.x);
        settings.seed = if digits.is_empty() { None } else { digits.trim().parse().ok().or(settings.seed) };
        response
    });
}

/// The button, or in its place the progress of what it started.
fn action(ui: &mut Ui, has_picture: bool, is_writing: bool, quick_wait: Option<Duration>, shared: &mut Shared) {
    let (model, writer) = (&shared.model, shared.writer());
    let lacking =
        [(Writer::Quick, model.needs_download()), (Writer::Best, writer == Writer::Best && !model.has_larger())];
    let lacking: Vec<Writer> = lacking.into_iter().filter(|(_, lacks)| *lacks).map(|(writer, _)| writer).collect();
    ui.scope(|ui| {
        ui.set_min_height(LARGE_CONTROL_HEIGHT);
        if is_writing || model.is_downloading() {
            if widgets::waiting(ui, model.progress(), "Cancel") {
                shared.commands.push(Command::Cancel);
            }
            return;
        }
        let label = if lacking.is_empty() { Command::Write.facts().label } else { "Download and write captions" };
        let button = |ui: &mut Ui| widgets::primary_button(ui, Command::Write, label, ui.available_width());
        if ui.add_enabled(has_picture, button).clicked() {
            shared.commands.push(Command::Write);
        }
        let size = |writer: Writer| {
            // The filter's network comes with the quick writer.
            let filter = if writer == Writer::Quick { Network::MiniLm.download_bytes() } else { 0 };
            let name = model.choice().weights(writer).model();
            let stock = (name == writer.default_model()).then(|| writer.download_bytes());
            let bytes = stock.or(Size::named(name).map(|size| size.download_bytes));
            bytes.map(|bytes| format!(" ({})", files::size(bytes + filter))).unwrap_or_default()
        };
        let wait = quick_wait
            .map_or(format!("{SLOWER} times as long"), |quick| files::duration((SLOWER * quick).as_secs_f64()));
        let larger = format!("larger writer{}", size(Writer::Best));
        let note = match lacking[..] {
            [] if let Some(baseline) = model.choice().baseline => baseline.meaning().to_owned(),
            _ if let Some(baseline) = model.choice().baseline => {
                let size = files::size(model.download_for(baseline));
                format!("{}'s networks ({size}) are downloaded once, from Hugging Face.", baseline.label())
            }
            [Writer::Quick] => format!(
                "The model{} is downloaded once, from Hugging Face. After that, Punchline works offline.",
                size(Writer::Quick)
            ),
            [Writer::Best] => {
                format!("The {larger} is downloaded once, from Hugging Face. A request then takes about {wait}.")
            }
            [_, _] => {
                format!("The model{} and the {larger} are downloaded once, from Hugging Face.", size(Writer::Quick))
            }
            _ if !model.has_larger() => {
                format!("Best writes funnier captions. It needs the {larger}, and takes about {wait}.")
            }
            _ => return,
        };
        widgets::advice(ui, note);
    });
}

fn problem(ui: &mut Ui, shared: &mut Shared) {
    let Some(error) = &shared.model.problem else { return };
    let remedies: &[(&str, Command)] = match error {
        Error::DamagedModel { .. } => {
            &[("Download again", Command::DownloadModel), ("Open settings…", Command::OpenSettings)]
        }
        Error::Server { .. } => &[("Try again", Command::Write), ("Open settings…", Command::OpenSettings)],
        Error::Adapter { .. } | Error::File { .. } | Error::Input(_) => &[("Open settings…", Command::OpenSettings)],
        _ => &[("Try again", Command::Write)],
    };
    let mut dismissed = false;
    widgets::problem(ui, &error.to_string(), |ui| {
        shared
            .commands
            .extend(remedies.iter().filter(|(label, _)| ui.button(*label).clicked()).map(|(_, command)| *command));
        dismissed = ui.button("Dismiss").clicked();
    });
    shared.model.problem.take_if(|_| dismissed);
}
