//! A model hub on loopback that serves the tiny model under any name, and can misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use super::{Home, tiny};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Weights {
    #[default]
    Whole,
    /// Half of the file, then silence.
    Stall,
    /// Half of the file, then a closed connection; whole the next time.
    CutOnce,
    /// One wrong byte; right the next time.
    CorruptOnce,
}

#[derive(Default)]
pub struct Behaviour {
    pub weights: Weights,
    /// Models whose names hold this text are answered with this status.
    pub refuse: Option<(&'static str, u16)>,
    /// The head of each request so far.
    pub requests: Vec<String>,
    stalled: Vec<TcpStream>,
}

pub struct MockHub {
    url: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
}

impl MockHub {
    pub fn start(weights: Weights, refuse: Option<(&'static str, u16)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let behaviour = Arc::new(Mutex::new(Behaviour { weights, refuse, ..Behaviour::default() }));
        let hub = Self { url: format!("http://{}", listener.local_addr().unwrap()), behaviour: behaviour.clone() };
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &behaviour)));
        hub
    }

    /// With an empty model cache, and this hub as its mirror.
    pub fn home(&self) -> Home {
        let home = Home::new();
        let cache = home.scratch.path().join("models");
        home.with("HF_ENDPOINT", &self.url)
            .with("HF_HUB_CACHE", cache.display())
            .with("HF_HUB_OFFLINE", "0")
            .with("NO_PROXY", "*")
    }

    pub fn requests(&self) -> Vec<String> {
        self.behaviour.lock().unwrap().requests.clone()
    }
}

fn answer(mut stream: TcpStream, behaviour: &Mutex<Behaviour>) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((model, file)) = head.first().and_then(|line| line.split(' ').nth(1)?.split_once("/resolve/main/")) else {
        return;
    };
    let headers: HashMap<&str, &str> = head.iter().filter_map(|line| line.split_once(": ")).collect();
    let mut behaviour = behaviour.lock().unwrap();
    behaviour.requests.push(head.join("\n"));
    let refusal = behaviour.refuse.filter(|(part, _)| model.contains(part)).map(|(_, status)| status);
    let (None, Ok(content)) = (refusal, std::fs::read(Path::new(tiny()).join(file))) else {
        return drop(write!(
            stream,
            "HTTP/1.1 {} No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
            refusal.unwrap_or(404)
        ));
    };
    let size = content.len();
    // Like real caching mirrors, it names a file only in reply to HEAD.
    if head[0].starts_with("HEAD") {
        let (etag, commit) = (hex::encode(Sha256::digest(&content)), "c0ffee00".repeat(5));
        return drop(write!(
            stream,
            "HTTP/1.1 200 OK\r\netag: \"{etag}\"\r\nx-repo-commit: {commit}\r\nconnection: close\r\n\r\n"
        ));
    }
    let first: usize =
        headers.get("range").map_or(0, |range| range.trim_matches(|c: char| !c.is_numeric()).parse().unwrap());
    let (mut body, status) = (content[first..].to_vec(), if first > 0 { 206 } else { 200 });
    let head = format!("HTTP/1.1 {status} OK\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
    let fault = if file == "model.safetensors" { behaviour.weights } else { Weights::Whole };
    match fault {
        Weights::Whole => {}
        Weights::Stall | Weights::CutOnce => body.truncate(body.len() / 2),
        Weights::CorruptOnce => body[size / 2] ^= 1,
    }
    drop(stream.write_all(&[head.as_bytes(), &body].concat()));
    match fault {
        Weights::Whole => {}
        Weights::Stall => behaviour.stalled.push(stream),
        Weights::CutOnce | Weights::CorruptOnce => behaviour.weights = Weights::Whole,
    }
}
