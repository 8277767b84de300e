//! An OpenAI-compatible server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Server;

pub const SCENE: &str = "A tabby stares at the camera.";
pub const JOKES: [&str; 8] = [
    "Payroll has questions about my naps",
    "Still waiting on that apology",
    "Nobody reads the terms and conditions",
    "This meeting could have been tuna",
    "Guess who found your passport",
    "Resting tax inspector face",
    "We need to discuss the vacuum",
    "Breakfast was eleven minutes late",
];

/// A status line with any further headers, and a body. `None` keeps silent.
pub type Reply = Option<(&'static str, String)>;

pub struct Mock {
    pub server: Server,
    /// The bodies of the chat requests.
    pub requests: Arc<Mutex<Vec<Value>>>,
}

pub fn saying(texts: &[&str]) -> Reply {
    let choices: Vec<Value> =
        texts.iter().map(|text| json!({ "message": { "content": text }, "finish_reason": "stop" })).collect();
    Some(("200 OK", json!({ "choices": choices }).to_string()))
}

pub fn failing(status: &'static str, message: &str) -> Reply {
    Some((status, json!({ "error": { "message": message } }).to_string()))
}

/// Describes, or gives one joke whatever `n` is.
pub fn usual(number: usize, request: &Value) -> Reply {
    saying(&[if request["messages"][1].is_null() { SCENE } else { JOKES[number % JOKES.len()] }])
}

impl Mock {
    /// `answer` gets each chat request with its number.
    pub fn new(answer: impl Fn(usize, &Value) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server::at(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            let mut silent = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let head: Vec<String> =
                    reader.by_ref().lines().map_while(|line| line.ok().filter(|it| !it.is_empty())).collect();
                let length =
                    head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
                let reply = match serde_json::from_reader::<_, Value>(reader.take(length.unwrap_or(0))) {
                    Ok(request) => {
                        assert!(head[0].starts_with("POST /v1/chat/completions "));
                        let mut log = log.lock().unwrap();
                        log.push(request.clone());
                        answer(log.len() - 1, &request)
                    }
                    Err(_) => Some(("200 OK", json!({ "data": [{ "id": "comedian" }] }).to_string())),
                };
                match reply {
                    Some((status, body)) => {
                        _ = write!(
                            stream,
                            "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                            body.len()
                        )
                    }
                    None => silent.push(stream),
                }
            }
        });
        Self { server, requests }
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    pub fn pictures_seen(&self) -> usize {
        self.requests().iter().filter(|request| request.to_string().contains("data:image/jpeg;base64,/9j/")).count()
    }
}
