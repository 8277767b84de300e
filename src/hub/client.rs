//! The hub's two requests: what a file is, and its bytes from some offset on.

use std::fs::OpenOptions;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;

use ureq::config::{ConfigBuilder, RedirectAuthHeaders};
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::{AgentScope, WithoutBody};
use ureq::{Agent, Body, RequestBuilder};

use super::checksum::Checksum;
use super::{Hub, ModelName};
use crate::error::{At, Error, Result};
use crate::jobs::Reporter;

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);
/// A mirror may fetch a large file itself before it sends the first byte.
const READ_PATIENCE: Duration = Duration::from_secs(120);
/// How many attempts in a row may fail without bringing a byte.
const ATTEMPTS: u32 = 3;
const CHUNK_BYTES: u64 = 256 << 10;

pub struct RemoteFile {
    pub name: String,
    pub commit: String,
    pub checksum: Checksum,
    pub bytes: u64,
}

enum Failure {
    /// Worth another attempt.
    Passing(String),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

/// A response, piece by piece.
enum Piece {
    Head(ureq::http::response::Parts),
    Bytes(Vec<u8>),
}

pub struct Client<'a> {
    hub: &'a Hub,
    model: &'a ModelName,
    agent: Agent,
    /// The status of the latest refusal.
    refused_with: std::cell::Cell<u16>,
}

/// What every connection has in common. ureq reads the proxy variables itself.
pub fn agent_config() -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("punchline/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, model: &'a ModelName) -> Self {
        let config = agent_config()
            // Large files come from a storage host, which must not see the token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(CONNECT_PATIENCE))
            .timeout_per_read(Some(READ_PATIENCE))
            .build();
        Self { hub, model, agent: config.into(), refused_with: 0.into() }
    }

    pub fn was_not_found(&self) -> bool {
        self.refused_with.get() == 404
    }

    pub fn describe(&self, revision: &str, name: &str, reporter: &Reporter) -> Result<RemoteFile> {
        // The hub answers for a large file on its redirect, and the storage host behind that knows
        // neither commit nor checksum. So redirects are followed only while facts are missing.
        let (mut commit, mut checksum, mut bytes) = (None, None, None);
        for redirects in [0, 5] {
            let mut read_head = |piece| {
                if let Piece::Head(head) = piece {
                    let header = |name: &str| head.headers.get(name)?.to_str().ok();
                    let own = |name: &str| header(name).filter(|_| head.status.is_success());
                    let digits = |text: &&str| Checksum::parse(text).is_some_and(|id| id.as_str() == *text);
                    commit = commit.take().or(header("x-repo-commit").filter(digits).map(str::to_owned));
                    checksum = checksum.take().or(header("x-linked-etag").or(own("etag")).and_then(Checksum::parse));
                    bytes = bytes.or(header("x-linked-size").or(own("content-length")).and_then(|n| n.parse().ok()));
                }
                Ok(())
            };
            self.persist(
                reporter,
                || 0,
                || {
                    let request = self.agent.head(self.address(revision, name));
                    self.exchange(request.config().max_redirects(redirects).build(), name, reporter, &mut read_head)
                },
            )?;
            if let (Some(commit), Some(checksum), Some(bytes)) = (&commit, &checksum, bytes) {
                return Ok(RemoteFile {
                    name: name.to_owned(),
                    commit: commit.clone(),
                    checksum: checksum.clone(),
                    bytes,
                });
            }
        }
        Err(self.model.failure(format!(
            "{} gave no commit, checksum or size for {name}. Check HF_ENDPOINT and any proxy",
            self.hub.endpoint
        )))
    }

    /// Completes `partial`, going on from whatever it already holds.
    pub fn download(
        &self,
        remote: &RemoteFile,
        partial: &Path,
        reporter: &Reporter,
        on_progress: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let held = || partial.metadata().map_or(0, |found| found.len());
        self.persist(reporter, held, || {
            let mut done = held();
            if done > remote.bytes {
                std::fs::remove_file(partial).at(partial)?;
                done = 0;
            }
            let mut file = OpenOptions::new().create(true).append(true).open(partial).at(partial)?;
            on_progress(done)?;
            if done < remote.bytes {
                let mut request = self.agent.get(self.address(&remote.commit, &remote.name));
                if done > 0 {
                    request = request.header("range", format!("bytes={done}-"));
                }
                self.exchange(request, &remote.name, reporter, |piece| match piece {
                    // A server that ignores the range sends the file from its start.
                    Piece::Head(head) if head.status != 206 => {
                        done = 0;
                        std::fs::write(partial, []).at(partial)
                    }
                    Piece::Head(_) => Ok(()),
                    Piece::Bytes(bytes) => {
                        done += bytes.len() as u64;
                        if done > remote.bytes {
                            return Err(self
                                .model
                                .failure(format!("{} is longer than announced. Try again", remote.name)));
                        }
                        file.write_all(&bytes).at(partial)?;
                        on_progress(done)
                    }
                })?;
            }
            if done < remote.bytes {
                return Err(Failure::Passing("the connection closed early".to_owned()));
            }
            Ok(file.sync_all().at(partial)?)
        })
    }

    fn address(&self, revision: &str, name: &str) -> String {
        format!("{}/{}/resolve/{revision}/{name}", self.hub.endpoint, self.model.as_str())
    }

    /// Repeats `attempt` through passing failures for as long as `progress` keeps growing.
    fn persist(
        &self,
        reporter: &Reporter,
        progress: impl Fn() -> u64,
        mut attempt: impl FnMut() -> Result<(), Failure>,
    ) -> Result<()> {
        let (mut furthest, mut fruitless) = (progress(), 0);
        loop {
            let cause = match attempt() {
                Ok(()) => return Ok(()),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(cause)) => cause,
            };
            fruitless = if progress() > furthest { 0 } else { fruitless + 1 };
            furthest = furthest.max(progress());
            if fruitless == ATTEMPTS {
                return Err(self.model.failure(format!(
                    "{cause}. Check the connection to {} and try again; the download resumes where it stopped",
                    self.hub.endpoint
                )));
            }
            std::thread::sleep(Duration::from_millis(300) * fruitless);
            reporter.check()?;
        }
    }

    /// Runs the request on a thread of its own, so that cancelling never waits for a silent server.
    fn exchange(
        &self,
        mut request: RequestBuilder<WithoutBody>,
        name: &str,
        reporter: &Reporter,
        mut on_piece: impl FnMut(Piece) -> Result<()>,
    ) -> Result<(), Failure> {
        if let Some(token) = &self.hub.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let (sender, pieces) = mpsc::sync_channel(8);
        std::thread::spawn(move || {
            if let Err(error) = request.call().and_then(|response| relay(response, &sender)) {
                let _ = sender.send(Err(error));
            }
        });
        loop {
            reporter.check()?;
            match pieces.recv_timeout(Duration::from_millis(100)) {
                Ok(Ok(Piece::Head(head))) if head.status.as_u16() >= 400 => {
                    return Err(self.refusal(head.status.as_u16(), name));
                }
                Ok(Ok(piece)) => on_piece(piece)?,
                Ok(Err(error)) => return Err(Failure::Passing(error.to_string())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }

    fn refusal(&self, status: u16, name: &str) -> Failure {
        self.refused_with.set(status);
        let cause = match status {
            401 | 403 => format!(
                "access was refused (HTTP {status}). Check the model's name; a private or gated model needs HF_TOKEN"
            ),
            404 => format!("the hub has no such model, or it has no {name} (HTTP 404). Check the model's name"),
            _ => return Failure::Passing(format!("the server answered HTTP {status}")),
        };
        Failure::Final(self.model.failure(cause))
    }
}

fn relay(response: Response<Body>, sender: &SyncSender<Result<Piece, ureq::Error>>) -> Result<(), ureq::Error> {
    let (head, body) = response.into_parts();
    let mut body = body.into_reader();
    let mut listening = sender.send(Ok(Piece::Head(head))).is_ok();
    while listening {
        let mut bytes = Vec::new();
        let outcome = body.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes);
        // What arrived before a failure is still worth keeping.
        listening = !bytes.is_empty() && sender.send(Ok(Piece::Bytes(bytes))).is_ok();
        outcome?;
    }
    Ok(())
}
