//! The list of systems to compare, in Rate and in Evaluate.

use std::path::PathBuf;

use eframe::egui::{ComboBox, Label, Ui};

use super::theme::{CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use super::train::Train;
use super::{icons, model, widgets};
use crate::caption::{Baseline, Writer};
use crate::contender::{Contender, Model};
use crate::engine::{AdapterChoice, ModelChoice};
use crate::files;

pub const NAME_WIDTH: f32 = 200.0;

type Systems = Vec<(String, Contender)>;

/// Each with a name for it, and its label in the list.
fn models(train: &Train, window: &model::Model) -> Vec<(String, String, Model)> {
    let in_use = ModelChoice { baseline: None, ..window.choice().clone() };
    let stock = ModelChoice {
        device: in_use.device,
        gpu: in_use.gpu.clone(),
        precision: in_use.precision,
        ..ModelChoice::default()
    };
    let bare = ModelChoice { adapter: AdapterChoice::None, ..stock.clone() };
    let download = widgets::download_aside(if window.has_larger() { 0 } else { Writer::Best.download_bytes() });
    let offer = |name: &str, aside: &str, choice: &ModelChoice, writer| {
        (name.to_owned(), format!("{name}{aside}"), Model::new(choice.clone(), writer))
    };
    let mut all = vec![
        offer("Quick writer", "", &stock, Writer::Quick),
        offer("Larger writer", &download, &stock, Writer::Best),
        offer("Bare model", ", with no adapter", &bare, Writer::Quick),
    ];
    for (writer, name) in [(Writer::Quick, "My quick writer"), (Writer::Best, "My larger writer")] {
        let own = offer(name, ", as in Settings", &in_use, writer);
        all.extend((own.2.describe() != offer(name, "", &stock, writer).2.describe()).then_some(own));
    }
    if let Some(server) = &in_use.server {
        all.push(offer("Server", &format!(", at {}", server.address.host()), &in_use, Writer::Server));
    }
    for baseline in Baseline::ALL {
        let choice = ModelChoice { baseline: Some(baseline), ..in_use.clone() };
        all.push(offer(
            baseline.label(),
            &widgets::download_aside(window.download_for(baseline)),
            &choice,
            Writer::Quick,
        ));
    }
    let runs = train.trained().filter_map(|(run, recipe)| Some((run.name(), Model::of_run(run, recipe, &stock)?)));
    all.extend(runs.map(|(name, model)| (name.clone(), format!("Run: {name}"), model)));
    all
}

fn add(systems: &mut Systems, name: &str, contender: Contender) {
    let mut names = (1..).map(|number| if number == 1 { name.to_owned() } else { format!("{name} {number}") });
    let name = names.find(|name| systems.iter().all(|(taken, _)| taken != name));
    systems.extend(name.map(|name| (name, contender)));
}

pub fn add_table(systems: &mut Systems, path: PathBuf) {
    add(systems, &files::stem(&path), Contender::Table(path));
}

/// The pictures' own captions are offered if `has_own` is given. Returns whether the user wants to pick a table.
pub fn show(ui: &mut Ui, systems: &mut Systems, has_own: Option<bool>, train: &Train, window: &model::Model) -> bool {
    let mut removed = None;
    for (place, (name, contender)) in systems.iter_mut().enumerate() {
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            widgets::field(ui, name, &format!("Name of system {}", place + 1), "Its name", None, NAME_WIDTH);
            widgets::from_right(ui, |ui| {
                if widgets::icon_button(ui, icons::CLOSE, &format!("Remove {name}"), SMALL_CONTROL_HEIGHT, None)
                    .clicked()
                {
                    removed = Some(place);
                }
                let source = match contender {
                    Contender::Own => "The best-scored of each picture's own captions".to_owned(),
                    Contender::Table(path) => path.display().to_string(),
                    Contender::Model(model) if model.choice.baseline.is_some() => model.describe(),
                    Contender::Model(model) => {
                        widgets::checkbox(ui, &mut model.book, "Joke book")
                            .on_hover_text("Lets the book's lines compete, as in Create.");
                        model.describe()
                    }
                };
                widgets::from_left(ui, |ui| ui.add(Label::new(widgets::hint(ui, source)).truncate()));
            });
        });
    }
    removed.into_iter().for_each(|place| drop(systems.remove(place)));
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        ui.spacing_mut().interact_size.y = CONTROL_HEIGHT;
        let list = ComboBox::from_id_salt("models").width(NAME_WIDTH).selected_text("Add a model").show_ui(ui, |ui| {
            for (name, label, model) in models(train, window) {
                if ui.selectable_label(false, label).clicked() {
                    add(systems, &name, Contender::Model(Box::new(model)));
                }
            }
        });
        list.response.accessible_name("Add a model");
        let can_add = has_own.map(|has_own| has_own && systems.iter().all(|(_, it)| *it != Contender::Own));
        let own = |ui: &mut Ui| {
            widgets::action(ui, icons::PLUS, "Own captions", "Those that came with the pictures: the ground truth.")
        };
        if can_add.is_some_and(|can_add| ui.add_enabled_ui(can_add, own).inner) {
            add(systems, "Ground truth", Contender::Own);
        }
        widgets::action(
            ui,
            icons::PLUS,
            "Caption table…",
            "Another system's captions. A column named system gives several.",
        )
    })
}
