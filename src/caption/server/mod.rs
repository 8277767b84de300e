//! A model on the user's own server as a writer. The local model still ranks, screens and explains.

mod address;
mod client;
#[cfg(test)]
pub mod mock;
mod talk;
#[cfg(test)]
mod tests;

use base64::Engine as _;
use rand::Rng;
use serde_json::{Value, json};

use super::{Batch, Candidate, Captioner, Question, Scene, Score, Source, Writer};
use crate::dataset::Mode;
use crate::error::{Error, Result};
use crate::explain::Probe;
use crate::jobs::{Event, Reporter};
use crate::picture::{self, Picture, PictureId};
pub use address::{Address, DEFAULT_TIMEOUT_S, KEY_VARIABLE, MAX_TIMEOUT_S, Server};
pub use client::Client;
use client::Failure;

const SENT_SIDE: u32 = 1024;
/// Room for a model that thinks aloud.
const MAX_TOKENS: u32 = 1024;
/// Replies in a row that may bring no new caption.
const FRUITLESS: usize = 2;

pub struct ServerCaptioner {
    local: Box<dyn Captioner>,
    client: Client,
    /// Until the server has refused to give several replies at once.
    takes_n: bool,
    /// The last picture, with the server's description of it.
    described: Option<(PictureId, String)>,
}

impl ServerCaptioner {
    pub fn new(local: Box<dyn Captioner>, server: Server) -> Self {
        Self { local, client: Client::new(server), takes_n: true, described: None }
    }

    /// The first question and its answer. A description that the user gave stands for the server's.
    fn opening_turns(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Value>, Failure> {
        if !self.client.server.sends_picture {
            let scene = self.local.scene(picture, batch.description, reporter)?;
            return Ok(vec![turn("user", talk::DESCRIBE), turn("assistant", scene.description)]);
        }
        // Made anew from the pixels, so that none of the file's metadata goes with it.
        let jpeg = picture::jpeg_bytes(&picture::shrink_to_fit(&picture.pixels, SENT_SIDE))
            .map_err(|it| self.client.failed(it))?;
        let url = format!("data:image/jpeg;base64,{}", base64::engine::general_purpose::STANDARD.encode(jpeg));
        let question = turn(
            "user",
            json!([{ "type": "image_url", "image_url": { "url": url } }, { "type": "text", "text": talk::DESCRIBE }]),
        );
        let known = self.described.as_ref().filter(|(id, _)| *id == picture.id).map(|(_, text)| text.as_str());
        let description = match batch.description.or(known) {
            Some(description) => description.to_owned(),
            None => {
                reporter.step("The server is looking at the picture", 0, 1)?;
                let request = json!({ "messages": [question], "temperature": 0, "max_tokens": MAX_TOKENS });
                let description = talk::text(&self.client.chat(request, reporter)?[0]).map_err(Error::Refused)?;
                self.described.insert((picture.id.clone(), description)).1.clone()
            }
        };
        Ok(vec![question, turn("assistant", description)])
    }

    fn answers(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<String>, Failure> {
        let mut messages = self.opening_turns(picture, batch, reporter)?;
        messages.push(turn("user", talk::jokes(batch)));
        let (wanted, mut seeds) = (batch.numbers.len(), batch.stream(batch.numbers.start));
        let (mut answers, mut refusal, mut fruitless) = (Vec::new(), None, 0);
        // Counting what came, and not what was asked for, serves a server that ignores `n`.
        while answers.len() < wanted && fruitless < FRUITLESS {
            reporter.step("The server is writing", answers.len(), wanted)?;
            let n = if self.takes_n { (wanted - answers.len()).div_ceil(talk::LINES_IN_A_REPLY) } else { 1 };
            let (temperature, seed) = (batch.temperature + 0.4, seeds.random_range(0..i32::MAX));
            let request = json!({ "messages": messages, "n": n, "temperature": temperature.min(2.0), "seed": seed, "max_tokens": MAX_TOKENS });
            let choices = match self.client.chat(request, reporter) {
                Err(Failure::Rejected(cause)) if n > 1 && !is_about_pictures(&cause) => {
                    self.takes_n = false;
                    continue;
                }
                choices => choices?,
            };
            let before = answers.len();
            for choice in &choices {
                let text = talk::text(choice).map_err(|words| refusal = Some(words)).unwrap_or_default();
                for answer in talk::answers(&text, choice["finish_reason"] == "length", batch) {
                    answers.extend((!answers.contains(&answer)).then_some(answer));
                }
            }
            fruitless = if answers.len() > before { 0 } else { fruitless + 1 };
            reporter.send(Event::Drafts(answers.clone()));
        }
        answers.truncate(wanted);
        refusal.filter(|_| answers.is_empty()).map_or(Ok(answers), |words| Err(Error::Refused(words).into()))
    }
}

fn turn(role: &str, content: impl Into<Value>) -> Value {
    json!({ "role": role, "content": content.into() })
}

/// Servers have no common code for a model that cannot see.
fn is_about_pictures(cause: &str) -> bool {
    ["image", "vision", "multimodal", "multi-modal"].iter().any(|word| cause.to_lowercase().contains(word))
}

/// As against one that only dislikes this picture.
fn cannot_see(cause: &str) -> bool {
    is_about_pictures(cause)
        && ["support", "not a multi", "not loaded", "missing"].iter().any(|words| cause.to_lowercase().contains(words))
}

impl Captioner for ServerCaptioner {
    fn write(&mut self, picture: &Picture, batch: &Batch, reporter: &Reporter) -> Result<Vec<Candidate>> {
        if batch.writer != Writer::Server {
            return self.local.write(picture, batch, reporter);
        }
        let answers = match self.answers(picture, batch, reporter) {
            Err(Failure::Rejected(cause)) if self.client.server.sends_picture && cannot_see(&cause) => {
                reporter.send(Event::Notice(format!(
                    "The server {cause}, so it writes from the local model's description."
                )));
                self.client.server.sends_picture = false;
                self.answers(picture, batch, reporter)
            }
            Err(Failure::Rejected(cause)) if is_about_pictures(&cause) => Err(Error::Refused(cause).into()),
            answers => answers,
        };
        let answers = answers.map_err(|failure| self.client.error(failure))?;
        Ok(answers.into_iter().map(|answer| Candidate::new(answer, Source::Server)).collect())
    }

    fn device(&self) -> String {
        self.local.device()
    }

    fn prepare(&mut self, picture: &Picture, reporter: &Reporter) -> Result<()> {
        self.local.prepare(picture, reporter)
    }

    fn describe(&mut self, picture: &Picture, reporter: &Reporter) -> Result<Scene> {
        self.local.describe(picture, reporter)
    }

    fn has_own_style(&self, writer: Writer) -> bool {
        self.local.has_own_style(writer)
    }

    fn takes_book(&self) -> bool {
        self.local.takes_book()
    }

    fn rank(
        &mut self,
        picture: &Picture,
        scene: &Scene,
        mode: Mode,
        candidates: &[Candidate],
        reporter: &Reporter,
    ) -> Result<Vec<f32>> {
        self.local.rank(picture, scene, mode, candidates, reporter)
    }

    fn screen(&mut self, answers: &[&str], reporter: &Reporter) -> Result<Vec<bool>> {
        self.local.screen(answers, reporter)
    }

    fn score(&mut self, picture: &Picture, question: &Question, reporter: &Reporter) -> Result<Score> {
        self.local.score(picture, question, reporter)
    }

    fn probe<'a>(&'a mut self, picture: &'a Picture, mode: Mode, caption: &str) -> Result<Box<dyn Probe + 'a>> {
        self.local.probe(picture, mode, caption)
    }
}
