//! The dialog that exports a batch, and asks before it replaces anything.

use eframe::egui::{Context, Ui, vec2};

use super::Clerk;
use crate::app::effort::Effort;
use crate::app::intake::{Intake, Picking};
use crate::app::meme::{FORMATS, LAYOUTS};
use crate::app::notices::Notices;
use crate::app::theme::{CONTROL_HEIGHT, SMALL_CONTROL_HEIGHT};
use crate::app::{Shared, icons, widgets};
use crate::batch::Batch;
use crate::batch::export::{Existing, Export, Exported, Kind};
use crate::files;

const WIDTH: f32 = 520.0;
const CHOICE_WIDTH: f32 = 240.0;
const KINDS: [(Kind, &str, &str); 4] = [
    (Kind::Memes, "Memes", "A finished meme for each picture."),
    (Kind::Sidecars, "Sidecars", "A .txt file for each picture."),
    (Kind::Csv, "CSV", "One file for spreadsheets."),
    (Kind::Table, "Caption table", "JSON Lines, for Train, Rate and Evaluate."),
];

#[derive(Default)]
pub struct ExportDialog {
    kind: Kind,
    only_kept: bool,
    folder: String,
    picking: Picking,
    /// What `state` is about. Consent to replace files holds for that alone.
    asked: Option<Export>,
    state: Effort<Exported>,
}

impl ExportDialog {
    pub fn poll(&mut self, notices: &mut Notices) {
        self.picking.poll(notices).into_iter().for_each(|((), folder)| self.folder = folder.display().to_string());
        self.state.poll();
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ctx: &Context, batch: &Batch, clerk: &Clerk, shared: &mut Shared, intake: &Intake) -> bool {
        let modal = widgets::dialog(ctx, "export", WIDTH, |ui| {
            let closed = widgets::dialog_title(ui, "Export the batch", |_| {});
            let export =
                ui.add_enabled_ui(!self.state.is_working(), |ui| self.options(ui, batch, shared, intake)).inner;
            if self.asked.as_ref() != Some(&export) {
                self.state = Effort::Unasked;
            }
            if let Some(existing) = self.outcome(ui, &export) {
                let (batch, agreed) = (batch.clone(), Export { existing, ..export.clone() });
                self.state = clerk.worker.submit(move |(), reporter| agreed.run(&batch, reporter)).into();
                self.asked = Some(export);
            }
            closed
        });
        self.state.is_working() || !(modal.inner || modal.should_close())
    }

    fn options(&mut self, ui: &mut Ui, batch: &Batch, shared: &mut Shared, intake: &Intake) -> Export {
        let (settings, size) = (&mut shared.settings, vec2(CHOICE_WIDTH, SMALL_CONTROL_HEIGHT));
        widgets::segmented(ui, &mut self.kind, &KINDS, vec2(WIDTH, CONTROL_HEIGHT));
        if self.kind == Kind::Memes {
            widgets::setting_row(ui, "Layout", "Where the caption goes.", |ui| {
                widgets::segmented(ui, &mut settings.look.layout, &LAYOUTS, size)
            });
            widgets::setting_row(ui, "Format", "Of each file.", |ui| {
                widgets::segmented(ui, &mut settings.meme_format, &FORMATS, size)
            });
            widgets::advice(ui, "The font, colours and shape are those that you last used in Meme.");
        }
        widgets::checkbox(ui, &mut self.only_kept, "Only those that I kept")
            .on_hover_text("Otherwise all that you have not dropped.");
        let usual = self.kind.usual_place(batch);
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            if widgets::action(ui, icons::FOLDER, "Folder…", "Where the files go.") {
                self.picking.start((), intake.pick_folder("Choose where to export"));
            }
            widgets::field(
                ui,
                &mut self.folder,
                "Export's folder",
                &usual.display().to_string(),
                None,
                ui.available_width(),
            );
        });
        let typed = files::typed_path(&self.folder)
            .map(|folder| if self.kind.is_one_file() { folder.join(files::name(&usual)) } else { folder });
        Export {
            kind: self.kind,
            out: typed.unwrap_or(usual),
            only_kept: self.only_kept,
            existing: Existing::Ask,
            look: settings.look,
            format: settings.meme_format,
        }
    }

    /// Returns how the user wants to go on, if they do.
    fn outcome(&mut self, ui: &mut Ui, export: &Export) -> Option<Existing> {
        self.state.show(ui, "Cancel the export");
        let mut wish = None;
        match self.state.result() {
            Some(Exported { in_the_way, .. }) if let Some(first) = in_the_way.first() => {
                let message = format!(
                    "Nothing was written. {} would be replaced, such as {}",
                    files::count(in_the_way.len(), "file"),
                    files::name(first)
                );
                widgets::problem(ui, &message, |ui| {
                    let answers = [(Existing::Skip, "Skip those"), (Existing::Replace, "Replace them")];
                    answers
                        .into_iter()
                        .filter(|(_, label)| ui.button(*label).clicked())
                        .for_each(|(answer, _)| wish = Some(answer));
                });
            }
            Some(Exported { written, skipped, failures, warnings, .. }) => {
                let skipped = if *skipped > 0 { format!(", and skipped {skipped}") } else { String::new() };
                ui.label(format!("Wrote {} to {}{skipped}.", files::count(*written, "file"), export.out.display()));
                warnings.iter().take(3).for_each(|warning| widgets::advice(ui, warning));
                if let Some(first) = failures.first() {
                    widgets::problem(
                        ui,
                        &format!(
                            "{} could not be exported. The first is {first}",
                            files::count(failures.len(), "picture")
                        ),
                        |_| {},
                    );
                }
            }
            None if self.state.is_working() => {}
            None => {
                wish =
                    widgets::accented_button(ui, icons::EXPORT, "Export now", WIDTH).clicked().then_some(Existing::Ask)
            }
        }
        wish
    }
}
