//! The model manager: what is downloaded, its size, and buttons to fetch and remove.

use eframe::egui::{Label, Ui};

use crate::app::effort::Effort;
use crate::app::theme::{self, CONTROL_HEIGHT};
use crate::app::{Shared, confirm, icons, widgets};
use crate::engine::catalogue::{self, Entry};
use crate::files;
use crate::hub::ModelName;
use crate::jobs::{Wake, Worker};

pub struct Models {
    worker: Worker<()>,
    listing: Effort<Vec<Entry>>,
    /// A download or a removal.
    change: Effort<()>,
    doomed: Option<ModelName>,
}

impl Models {
    pub fn new(wake: &Wake) -> Self {
        Self {
            worker: Worker::spawn("downloads", (), wake.clone()),
            listing: Effort::Unasked,
            change: Effort::Unasked,
            doomed: None,
        }
    }

    pub fn refresh(&mut self, shared: &Shared) {
        if !self.change.is_working() {
            let hub = shared.model.hub();
            self.listing = self.worker.submit(move |(), _| Ok(catalogue::list(&hub))).into();
        }
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        let was_changing = self.change.is_working();
        self.listing.poll();
        self.change.poll();
        if was_changing && !self.change.is_working() {
            self.refresh(shared);
            shared.model.choose(shared.model.choice().clone());
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared) {
        let consequence =
            "It is downloaded again when it is next needed. Other programs that use Hugging Face's cache lose it too.";
        if let Some(is_sure) = self
            .doomed
            .as_ref()
            .and_then(|name| confirm::ask(ui.ctx(), "Remove", "download", name.short(), consequence))
            && let Some(name) = self.doomed.take().filter(|_| is_sure)
        {
            let hub = shared.model.hub();
            self.change = self.worker.submit(move |(), _| catalogue::remove(&hub, &name).map(drop)).into();
        }
        if self.change.show(ui, "Cancel the download") {
            self.refresh(shared);
        }
        let Some(entries) = self.listing.result() else { return };
        let total = files::size(entries.iter().map(|entry| entry.bytes_on_disk).sum());
        for (title, is_here) in [(format!("On this computer: {total}"), true), ("Not downloaded".to_owned(), false)] {
            widgets::section(ui, |ui| {
                ui.label(widgets::bold(title, theme::BODY_TEXT));
                for entry in entries.iter().filter(|entry| (entry.bytes_on_disk > 0) == is_here) {
                    match ui.add_enabled_ui(!self.change.is_working(), |ui| row(ui, entry)).inner {
                        Some(Wish::Remove) => self.doomed = Some(entry.name.clone()),
                        Some(Wish::Download) => {
                            let (hub, name, scorer) = (shared.model.hub(), entry.name.clone(), shared.model.scorer());
                            self.change = self
                                .worker
                                .submit(move |(), reporter| catalogue::pull(&hub, &name, &scorer, reporter).map(drop))
                                .into();
                            ui.scroll_to_rect(ui.clip_rect().translate([0.0, -1e4].into()), None);
                        }
                        None => {}
                    }
                }
            });
        }
    }
}

enum Wish {
    Download,
    Remove,
}

fn row(ui: &mut Ui, entry: &Entry) -> Option<Wish> {
    widgets::row(ui, CONTROL_HEIGHT, |ui| {
        widgets::from_right(ui, |ui| {
            let offers = [
                (Wish::Remove, icons::TRASH, "Remove", entry.bytes_on_disk > 0),
                (Wish::Download, icons::DOWNLOAD, "Download", !entry.downloaded),
            ];
            let mut wish = None;
            for (own, glyph, verb, _) in offers.into_iter().filter(|(.., is_offered)| *is_offered) {
                let button =
                    widgets::icon_button(ui, glyph, &format!("{verb} {}", entry.name.short()), CONTROL_HEIGHT, None);
                wish = wish.or(button.on_hover_text(verb).clicked().then_some(own));
            }
            ui.label(widgets::hint(ui, widgets::capitalised(&entry.state())));
            widgets::from_left(ui, |ui| {
                ui.add(Label::new(entry.name.as_str()).truncate());
                entry.role().into_iter().for_each(|role| _ = widgets::badge(ui, role));
            });
            wish
        })
    })
}
