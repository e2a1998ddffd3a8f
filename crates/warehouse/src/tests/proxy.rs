//! A proxy on loopback that breaks a real connection at a chosen request.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Break {
    /// The server never sees the request.
    LostRequest,
    /// The server carries the request out, and the client never hears.
    LostReply,
    /// As `LostReply`, and no request gets through until the proxy is mended.
    Outage,
    /// As `Outage`, but the server gets the request only when it is [delivered](Proxy::deliver_late).
    Late,
}

/// What becomes of the server's replies on one connection.
#[derive(Clone, Copy)]
enum Replies {
    Passed,
    Swallowed,
    /// The first ends the connection.
    Fatal,
}

#[derive(Default)]
struct State {
    /// How many of the requests that count are yet to pass, and what then.
    planned: Option<(usize, Break)>,
    has_struck: bool,
    is_down: bool,
    held: Option<(TcpStream, Vec<u8>, Arc<Mutex<Replies>>)>,
}

pub struct Proxy {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// A request counts if it has one of the `words`.
    pub fn start(server: String, words: &'static [&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, state) = (TcpStream::connect(&server).unwrap(), state.clone());
                thread::spawn(move || relay(client, server, words, &state));
            }
        });
        proxy
    }

    pub fn plan(&self, at: usize, kind: Break) {
        *self.state.lock().unwrap() = State { planned: Some((at, kind)), ..State::default() };
    }

    /// Gives whether the break came to pass.
    pub fn mend(&self) -> bool {
        let mut state = self.state.lock().unwrap();
        (state.planned, state.is_down) = (None, false);
        state.has_struck
    }

    /// Returns once the server has answered.
    pub fn deliver_late(&self) {
        if let Some((mut server, request, replies)) = self.state.lock().unwrap().held.take() {
            *replies.lock().unwrap() = Replies::Fatal;
            server.write_all(&request).unwrap();
            // The relay of replies takes the answer, and hangs up.
            while server.write(&[]).is_ok() {
                thread::sleep(std::time::Duration::from_millis(1));
            }
        }
    }
}

fn relay(mut client: TcpStream, mut server: TcpStream, words: &[&str], state: &Mutex<State>) {
    [&client, &server].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
    let replies = Arc::new(Mutex::new(Replies::Passed));
    let streams = (server.try_clone().unwrap(), client.try_clone().unwrap(), replies.clone());
    thread::spawn(move || relay_replies(streams.0, streams.1, &streams.2));
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let (request, mut state) = (&buffer[..length], state.lock().unwrap());
        let counts = words.iter().any(|word| String::from_utf8_lossy(request).contains(word));
        match state.planned {
            _ if state.is_down => break,
            Some((0, kind)) if counts => {
                let is_down = matches!(kind, Break::Outage | Break::Late);
                *state = State { has_struck: true, is_down, ..State::default() };
                *replies.lock().unwrap() = if kind == Break::Late { Replies::Swallowed } else { Replies::Fatal };
                match kind {
                    Break::LostRequest => break,
                    Break::LostReply | Break::Outage => server.write_all(request).unwrap(),
                    Break::Late => {
                        state.held = Some((server, request.into(), replies));
                        _ = client.shutdown(Shutdown::Both);
                    }
                }
                return;
            }
            Some((left, kind)) if counts => state.planned = Some((left - 1, kind)),
            _ => {}
        }
        _ = server.write_all(request);
    }
    _ = server.shutdown(Shutdown::Both);
}

fn relay_replies(mut server: TcpStream, mut client: TcpStream, replies: &Mutex<Replies>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = server.read(&mut buffer) {
        match *replies.lock().unwrap() {
            Replies::Passed => _ = client.write_all(&buffer[..length]),
            Replies::Swallowed => {}
            Replies::Fatal => break,
        }
    }
    [server, client].iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
}
