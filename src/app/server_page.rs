//! The settings of the user's own server. Nothing takes effect until they say so.

use eframe::egui::{Label, Ui};

use super::effort::Effort;
use super::theme::{CONTROL_HEIGHT, GAP};
use super::{icons, widgets};
use crate::caption::server::{Address, Client, DEFAULT_TIMEOUT_S, KEY_VARIABLE, MAX_TIMEOUT_S, Server};
use crate::jobs::Worker;

pub struct ServerPage {
    address: String,
    model: String,
    sends_picture: bool,
    timeout_s: u32,
    models: Effort<Vec<String>>,
}

impl ServerPage {
    pub fn new(server: Option<&Server>) -> Self {
        Self {
            address: server.map(|it| it.address.as_str().to_owned()).unwrap_or_default(),
            model: server.and_then(|it| it.model.clone()).unwrap_or_default(),
            sends_picture: server.is_none_or(|it| it.sends_picture),
            timeout_s: server.map_or(DEFAULT_TIMEOUT_S, |it| it.timeout_s),
            models: Effort::Unasked,
        }
    }

    /// Returns whether the user has just taken a server into use.
    pub fn show(&mut self, ui: &mut Ui, in_use: &mut Option<Server>) -> bool {
        widgets::advice(
            ui,
            format!(
                "A bigger model can write the captions: name any OpenAI-compatible server, such as llama.cpp, Ollama, LM Studio or vLLM. A key goes in {KEY_VARIABLE}."
            ),
        );
        let address = widgets::field(
            ui,
            &mut self.address,
            "Server's address",
            "http://localhost:8080/v1",
            None,
            ui.available_width(),
        );
        widgets::field(
            ui,
            &mut self.model,
            "Server's model",
            "Its model, or leave this empty for its first",
            None,
            ui.available_width(),
        );
        self.models.poll();
        if address.changed() {
            self.models = Effort::Unasked;
        }
        if let Some(names) = self.models.result() {
            ui.horizontal_wrapped(|ui| {
                ui.label(widgets::hint(ui, "It answers, and has"));
                names.iter().take(12).for_each(|name| _ = ui.selectable_value(&mut self.model, name.clone(), name));
            });
        }
        widgets::checkbox(ui, &mut self.sends_picture, "Send it the picture")
            .on_hover_text("Otherwise it gets only the local model's description.");
        widgets::number(
            ui,
            "Seconds to wait for a reply",
            "A large model on a CPU may need minutes.",
            &mut self.timeout_s,
            1..=MAX_TIMEOUT_S,
        );

        let model = Some(self.model.trim().to_owned()).filter(|model| !model.is_empty());
        let typed = self.address.parse::<Address>().map(|address| Server {
            address,
            model,
            sends_picture: self.sends_picture,
            timeout_s: self.timeout_s,
        });
        match &typed {
            _ if let Some(server) = in_use.as_ref().filter(|server| typed.as_ref() != Ok(*server)) => {
                widgets::advice(ui, format!("Not applied yet. Until then: {}", server.disclosure()));
                typed.iter().for_each(|it| _ = ui.add(Label::new(format!("Afterwards: {}", it.disclosure())).wrap()));
            }
            Ok(server) => _ = ui.add(Label::new(format!("When it writes: {}", server.disclosure())).wrap()),
            Err(_) if self.address.trim().is_empty() => {
                _ = ui.label("Without a server, no picture leaves this computer.")
            }
            Err(cause) => widgets::advice(ui, widgets::sentence(cause)),
        }
        self.models.show(ui, "Cancel the test");
        ui.add_space(GAP);
        widgets::row(ui, CONTROL_HEIGHT, |ui| {
            let typed = typed.ok();
            let offer = |ui: &mut Ui, is_possible, glyph, label, meaning| {
                ui.add_enabled_ui(is_possible, |ui| widgets::action(ui, glyph, label, meaning)).inner
            };
            let is_taken = offer(
                ui,
                typed.is_some() && typed != *in_use,
                icons::CHECK,
                "Use this server",
                "It becomes the writer in Create.",
            );
            if offer(ui, typed.is_some(), icons::PLAY, "Test it", "Asks for its models. No picture is sent.")
                && let Some(server) = typed.clone()
            {
                let worker = Worker::spawn("server", Client::new(server), super::waker(ui.ctx()));
                self.models = worker.submit(|client, reporter| client.models(reporter)).into();
            }
            if offer(ui, in_use.is_some(), icons::TRASH, "Forget it", "Nothing is sent to it any more.") {
                (*in_use, *self) = (None, Self::new(None));
            }
            if is_taken {
                *in_use = typed;
            }
            is_taken
        })
    }
}
