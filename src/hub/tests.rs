use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::*;
use crate::jobs::Event;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const FILES: [&str; 2] = ["config.json", "weights"];
const CONFIG: &[u8] = b"hello\n";
/// From `git hash-object`.
const CONFIG_ID: &str = "ce013625030ba8dba906f756967f9e9ca394464a";

fn weights() -> Vec<u8> {
    (0..1_000_000_u32).map(|at| (at % 251) as u8).collect()
}

#[derive(Clone, Copy, Default)]
enum Behaviour {
    #[default]
    Sound,
    /// Sends at most this many bytes of the weights, and hangs up.
    Cut(usize),
    /// Sends this many, and then nothing.
    Stall(usize),
    IgnoreRange,
    Corrupt,
    Refuse(u16),
}

/// A hub on loopback. Like the real one, it redirects a large file to a storage host of another name.
struct Mock {
    hub: Hub,
    behaviour: Arc<Mutex<Behaviour>>,
    requests: Arc<Mutex<Vec<String>>>,
    _cache: tempfile::TempDir,
}

impl Mock {
    fn new(behaviour: Behaviour) -> Self {
        let (listener, cache) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let hub = Hub { cache: cache.path().into(), endpoint, token: Some("secret".into()), offline: false };
        let mock = Self { hub, behaviour: Arc::new(Mutex::new(behaviour)), requests: Arc::default(), _cache: cache };
        let (behaviour, requests) = (Arc::clone(&mock.behaviour), Arc::clone(&mock.requests));
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(|line| line.ok().filter(|line| !line.is_empty()));
                let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                requests.lock().unwrap().push(request.clone());
                let behaviour = *behaviour.lock().unwrap();
                // A client that has cancelled is no longer there to write to.
                let _ = answer(&stream, &request, behaviour);
                if matches!(behaviour, Behaviour::Stall(_)) {
                    stalled.push(stream);
                }
            }
        });
        mock
    }

    fn fetch(&self, reporter: &Reporter) -> Result<PathBuf> {
        self.hub.fetch(&model(), &FILES, reporter)
    }

    fn storage_requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().filter(|request| request.starts_with("get /storage")).cloned().collect()
    }
}

fn answer(mut stream: &TcpStream, request: &str, behaviour: Behaviour) -> std::io::Result<()> {
    let mut weights = weights();
    let from = request.lines().find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
    let from: usize = from.filter(|_| !matches!(behaviour, Behaviour::IgnoreRange)).unwrap_or(0);
    let (status, headers, body) = match behaviour {
        Behaviour::Refuse(status) => (status, String::new(), &[][..]),
        _ if request.contains("/model.safetensors ") => (404, String::new(), &[][..]),
        _ if request.contains(shards::INDEX) => {
            let index = &br#"{"weight_map": {"a": "weights-1.safetensors", "b": "weights-2.safetensors"}}"#[..];
            (200, format!("etag: \"{}\"\r\nx-repo-commit: {COMMIT}\r\n", hex::encode(Sha256::digest(index))), index)
        }
        _ if request.contains("/config.json") => {
            (200, format!("etag: W/\"{CONFIG_ID}\"\r\nx-repo-commit: {COMMIT}\r\n"), CONFIG)
        }
        _ if request.contains("/weights") => {
            let (checksum, port) = (hex::encode(Sha256::digest(&weights)), stream.local_addr()?.port());
            let facts = format!(
                "x-linked-etag: \"{checksum}\"\r\nx-linked-size: {}\r\nx-repo-commit: {COMMIT}\r\n",
                weights.len()
            );
            (302, format!("{facts}location: http://localhost:{port}/storage\r\n"), &[][..])
        }
        _ => {
            weights[999_000] ^= u8::from(matches!(behaviour, Behaviour::Corrupt));
            (if from > 0 { 206 } else { 200 }, String::new(), &weights[from..])
        }
    };
    write!(stream, "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len())?;
    let sent = match behaviour {
        _ if request.starts_with("head") => 0,
        Behaviour::Cut(most) | Behaviour::Stall(most) => most.min(body.len()),
        _ => body.len(),
    };
    stream.write_all(&body[..sent])
}

fn model() -> ModelName {
    ModelName::parse("owner/model").unwrap()
}

fn assert_whole(folder: &Path) {
    assert_eq!(fs::read(folder.join("config.json")).unwrap(), CONFIG);
    assert!(fs::read(folder.join("weights")).unwrap() == weights());
}

#[test]
fn a_download_lands_in_the_standard_layout_and_then_needs_no_network() {
    let mut mock = Mock::new(Behaviour::Sound);
    let folder = mock.fetch(&Reporter::silent()).unwrap();
    let repository = mock.hub.cache.join("models--owner--model");
    assert_eq!(folder, repository.join("snapshots").join(COMMIT));
    assert_eq!(fs::read_to_string(repository.join("refs/main")).unwrap(), COMMIT);
    assert!(!cfg!(unix) || repository.join("blobs").join(CONFIG_ID).is_file());
    assert_whole(&folder);

    mock.requests.lock().unwrap().clear();
    assert_eq!(mock.fetch(&Reporter::silent()).unwrap(), folder);
    mock.hub.offline = true;
    assert_eq!(mock.fetch(&Reporter::silent()).unwrap(), folder);
    assert!(mock.requests.lock().unwrap().is_empty());

    assert_eq!(mock.hub.models(), [model()]);
    assert_eq!(mock.hub.remove(&model()).unwrap(), 1_000_046);
    assert!(mock.fetch(&Reporter::silent()).unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_its_storage_host() {
    let mock = Mock::new(Behaviour::Sound);
    mock.fetch(&Reporter::silent()).unwrap();
    assert_eq!(mock.storage_requests().len(), 1);
    for request in mock.requests.lock().unwrap().iter() {
        assert_eq!(request.contains("authorization: bearer secret"), !request.contains("/storage"), "{request}");
    }
}

#[test]
fn dropped_connections_resume_where_they_stopped() {
    let mock = Mock::new(Behaviour::Cut(220_000));
    assert_whole(&mock.fetch(&Reporter::silent()).unwrap());
    assert_eq!(mock.storage_requests().len(), 5);
    assert!(mock.storage_requests()[4].contains("range: bytes=880000-"));
}

#[test]
fn a_stalled_download_can_be_cancelled_and_resumed() {
    for behaviour in [Behaviour::Sound, Behaviour::IgnoreRange] {
        let mock = Mock::new(Behaviour::Stall(600_000));
        let impatient =
            Reporter::listening(|event| !matches!(event, Event::Progress(progress) if progress.done > 500_000));
        assert!(matches!(mock.fetch(&impatient), Err(Error::Cancelled)));
        assert_eq!(mock.hub.cached(&model(), &FILES), None);

        *mock.behaviour.lock().unwrap() = behaviour;
        assert_whole(&mock.fetch(&Reporter::silent()).unwrap());
        assert!(mock.storage_requests()[1].contains("range: bytes=524288-"));
    }
}

#[test]
fn wrong_bytes_are_discarded() {
    let mock = Mock::new(Behaviour::Corrupt);
    assert!(mock.fetch(&Reporter::silent()).unwrap_err().to_string().contains("checksum"));
    assert_eq!(mock.hub.bytes_on_disk(&model()), CONFIG.len() as u64);
}

#[test]
#[cfg(unix)]
fn damage_in_the_cache_is_noticed_and_a_pull_repairs_it() {
    let mock = Mock::new(Behaviour::Sound);
    let path = mock.fetch(&Reporter::silent()).unwrap().join("weights");
    let mut file = fs::OpenOptions::new().write(true).open(path).unwrap();
    file.write_all(b"oops").unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let message = mock.fetch(&Reporter::silent()).unwrap_err().to_string();
    assert!(message.contains("damaged") && message.contains("models pull"), "{message}");
    assert_whole(&mock.hub.pull(&model(), &FILES, &Reporter::silent()).unwrap());
}

#[test]
fn refusals_say_what_to_do() {
    for (status, advice) in [(401, "HF_TOKEN"), (404, "Check the model's name"), (503, "try again")] {
        let message = Mock::new(Behaviour::Refuse(status)).fetch(&Reporter::silent()).unwrap_err().to_string();
        assert!(message.contains("owner/model") && message.contains(advice), "{message}");
    }
}

#[test]
fn the_environment_is_read_as_by_the_python_client() {
    let hub = |set: &[(&str, &str)]| {
        Hub::from_variables(|name| set.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
    };
    assert_eq!(hub(&[("XDG_CACHE_HOME", "/x")]).cache, Path::new("/x/huggingface/hub"));
    assert_eq!(hub(&[("XDG_CACHE_HOME", "/x"), ("HF_HOME", "/h")]).cache, Path::new("/h/hub"));
    assert_eq!(hub(&[("HF_HOME", "/h"), ("HF_HUB_CACHE", "/c")]).cache, Path::new("/c"));
    let mirror = hub(&[("HF_ENDPOINT", "https://mirror.example/"), ("HF_TOKEN", "t\n"), ("HF_HUB_OFFLINE", "Yes")]);
    assert_eq!(
        (mirror.endpoint.as_str(), mirror.token.as_deref(), mirror.offline),
        ("https://mirror.example", Some("t"), true)
    );
    assert!(!hub(&[("HF_HUB_OFFLINE", "0")]).offline);
}

#[test]
fn a_name_cannot_leave_the_cache() {
    for name in ["../x", "a/..", "a/b/c", "/a", "a", "a/b?c", "a/b--c"] {
        assert_eq!(ModelName::parse(name), None, "{name}");
    }
}

#[test]
fn weights_in_shards_count_as_here_only_when_all_are() {
    let (mock, files) = (Mock::new(Behaviour::Sound), ["config.json", WEIGHTS]);
    let folder = mock.hub.fetch(&model(), &files, &Reporter::silent()).unwrap();
    assert!(fs::read(folder.join("weights-2.safetensors")).unwrap() == weights());
    assert!(mock.hub.cached(&model(), &files).is_some());
    fs::remove_file(folder.join("weights-1.safetensors")).unwrap();
    assert!(mock.hub.cached(&model(), &files).is_none());
    let index = mock.hub.cache.join(shards::INDEX);
    fs::write(&index, r#"{"weight_map": {"a": "../outside.safetensors"}}"#).unwrap();
    assert!(shards::names(&index).is_err());
}
