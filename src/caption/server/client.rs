//! The two requests of an OpenAI-compatible server, and what its failures mean.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::Agent;

use super::{KEY_VARIABLE, Server};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::{files, hub, markup};

const MAX_REPLY_BYTES: u64 = 4_000_000;
const MAX_QUOTED_CHARACTERS: usize = 200;
/// While the server says that it is busy or still loading.
const ATTEMPTS: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(50);

pub enum Failure {
    /// The server took it that the request was wrong, and said this. A plainer one may succeed.
    Rejected(String),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

struct Reply {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

pub struct Client {
    pub server: Server,
    agent: Agent,
}

impl Client {
    pub fn new(server: Server) -> Self {
        // A redirect, or a proxy for a local server, would take the picture somewhere that the user did not name.
        let config =
            hub::agent_config().max_redirects(0).timeout_global(Some(Duration::from_secs(server.timeout_s.into())));
        let config = if server.address.is_on_this_machine() { config.proxy(None) } else { config };
        Self { server, agent: config.build().into() }
    }

    pub fn error(&self, failure: Failure) -> Error {
        match failure {
            Failure::Rejected(cause) => self.failed(cause),
            Failure::Other(error) => error,
        }
    }

    pub fn failed(&self, cause: impl ToString) -> Error {
        Error::Server { host: self.server.address.host().to_owned(), cause: cause.to_string() }
    }

    /// Sends no picture.
    pub fn models(&self, reporter: &Reporter) -> Result<Vec<String>> {
        let listed = self.request("models", None, reporter).map_err(|failure| self.error(failure))?;
        let names = listed["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
        Some(names.map(String::from).collect::<Vec<_>>())
            .filter(|names| !names.is_empty())
            .ok_or_else(|| self.failed("lists no model. Load one there, or name one"))
    }

    /// The reply's choices, of which there is at least one.
    pub fn chat(&mut self, mut request: Value, reporter: &Reporter) -> Result<Vec<Value>, Failure> {
        if self.server.model.is_none() {
            self.server.model = self.models(reporter)?.into_iter().next();
        }
        request["model"] = json!(self.server.model);
        match self.request("chat/completions", Some(request.to_string()), reporter)?.get_mut("choices").map(Value::take)
        {
            Some(Value::Array(choices)) if !choices.is_empty() => Ok(choices),
            _ => Err(self.failed("gave a reply with no choices in it").into()),
        }
    }

    fn request(&self, path: &str, body: Option<String>, reporter: &Reporter) -> Result<Value, Failure> {
        let mut attempt = 1;
        loop {
            let Reply { status, retry_after, body } = self.exchange(path, body.clone(), reporter)?;
            let json = serde_json::from_slice::<Value>(&body).unwrap_or_default();
            let words =
                [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
            let said =
                format!("HTTP {status}{}", words.map(|words| format!(": {}", quoted(words))).unwrap_or_default());
            let is_filtered =
                matches!(json["error"]["code"].as_str(), Some("content_filter" | "content_policy_violation"));
            let wait = retry_after.unwrap_or(Duration::from_millis(500 << attempt));
            let cause = match status {
                200 if json.is_object() && words.is_none() => return Ok(json),
                429 | 502 | 503 if attempt < ATTEMPTS && wait <= LONGEST_WAIT => {
                    let until = Instant::now() + wait;
                    while Instant::now() < until {
                        reporter.step("Waiting for the server, which is busy", attempt as usize, ATTEMPTS as usize)?;
                        std::thread::sleep(GLANCE);
                    }
                    attempt += 1;
                    continue;
                }
                429 | 502 | 503 => format!("is too busy, or its quota is used up ({said}). Try again later"),
                400 if is_filtered => return Err(Error::Refused(said).into()),
                400 | 415 | 422 | 500 => return Err(Failure::Rejected(format!("could not answer ({said})"))),
                401 | 403 => format!("refused access ({said}). Put its key in {KEY_VARIABLE}"),
                300..400 => {
                    format!("points to another address ({said}), which is not followed. Name that one if you trust it")
                }
                _ => format!(
                    "did not answer as an OpenAI-compatible server does ({said}). Check its address and the model's name"
                ),
            };
            return Err(self.failed(cause).into());
        }
    }

    /// On a thread of its own, so that cancelling never waits for a silent server.
    fn exchange(&self, path: &str, body: Option<String>, reporter: &Reporter) -> Result<Reply> {
        let (agent, url) = (self.agent.clone(), format!("{}/{path}", self.server.address.as_str()));
        let mut request = ureq::http::Request::builder().uri(url).header("content-type", "application/json");
        if let Some(key) = files::variable(KEY_VARIABLE) {
            request = request.header("authorization", format!("Bearer {}", key.trim()));
        }
        let send = move || -> Result<Reply, ureq::Error> {
            let mut response = match body {
                Some(body) => agent.run(request.method("POST").body(body)?)?,
                None => agent.run(request.body(())?)?,
            };
            let seconds =
                response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse().ok());
            let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
            Ok(Reply { status: response.status().as_u16(), retry_after: seconds.map(Duration::from_secs), body })
        };
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || sender.send(send()).is_ok());
        let cause = loop {
            reporter.check()?;
            break match outcome.recv_timeout(GLANCE) {
                Err(RecvTimeoutError::Timeout) => continue,
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(ureq::Error::Timeout(_))) => {
                    format!("timed out after {} s. Give it longer, or use a smaller model", self.server.timeout_s)
                }
                Ok(Err(ureq::Error::BodyExceedsLimit(_))) => {
                    format!("sent a reply over the limit of {}", files::size(MAX_REPLY_BYTES))
                }
                Ok(Err(error)) => format!("could not be reached ({error}). Check that it is running"),
                Err(error) => format!("could not be asked ({error})"),
            };
        };
        Err(self.failed(cause))
    }
}

pub fn quoted(words: &str) -> String {
    markup::one_line(words).chars().take(MAX_QUOTED_CHARACTERS).collect()
}
