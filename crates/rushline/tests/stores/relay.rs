//! A network between one client and the test's PostgreSQL, which can be told to fail.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use crate::postgres::{Postgres, url_at};

#[derive(Clone, Copy)]
pub enum Mishap {
    /// The connection breaks before the server hears the statement.
    RequestLost,
    /// The server runs the statement, and the connection breaks before its answer.
    AnswerLost,
    /// The server runs the statement, and nothing more is read from it.
    Silence,
}

#[derive(Clone, Default)]
pub struct Relay {
    port: u16,
    trap: Arc<Mutex<Option<(&'static str, Mishap)>>>,
    packets: Arc<AtomicUsize>,
    /// Keeps a silent connection open.
    servers: Arc<Mutex<Vec<TcpStream>>>,
}

impl Relay {
    pub fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), ..Self::default() };
        let (shared, port) = (relay.clone(), postgres.port);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (relay, server) = (shared.clone(), TcpStream::connect(("127.0.0.1", port)));
                thread::spawn(move || relay.carry(&client, &server?));
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        url_at(self.port)
    }

    /// Befalls the next statement that holds `words`.
    pub fn arrange(&self, words: &'static str, mishap: Mishap) {
        *self.trap.lock().unwrap() = Some((words, mishap));
    }

    /// How often the client has sent something since the last call.
    pub fn round_trips(&self) -> usize {
        self.packets.swap(0, SeqCst)
    }

    fn carry(&self, mut client: &TcpStream, mut server: &TcpStream) -> std::io::Result<()> {
        self.servers.lock().unwrap().push(server.try_clone()?);
        let is_silent = AtomicBool::new(false);
        thread::scope(|scope| {
            let is_silent = &is_silent;
            scope.spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(length @ 1..) = server.read(&mut buffer) {
                    if is_silent.load(SeqCst) {
                        return;
                    }
                    drop(client.write_all(&buffer[..length]));
                }
                drop(client.shutdown(Shutdown::Both));
            });
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                self.packets.fetch_add(1, SeqCst);
                let text = String::from_utf8_lossy(&buffer[..length]);
                let sprung = self.trap.lock().unwrap().take_if(|trap| text.contains(trap.0));
                match sprung.map(|trap| trap.1) {
                    Some(Mishap::RequestLost) => break,
                    Some(Mishap::AnswerLost) => client.shutdown(Shutdown::Both)?,
                    Some(Mishap::Silence) => is_silent.store(true, SeqCst),
                    None => {}
                }
                server.write_all(&buffer[..length])?;
            }
            server.shutdown(Shutdown::Write)
        })
    }
}
