//! An origin with a thread for each connection, which like Tomcat works on after its client leaves.

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
    thread,
};

use parking_lot::{Condvar, Mutex};

use crate::{
    support::{PATIENCE, eventually},
    wire::{Message, Wire},
};

#[derive(Clone)]
pub struct Mock {
    pub address: SocketAddr,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    /// Each with the number of its connection.
    seen: Vec<(usize, Message)>,
    holding: usize,
    peak: usize,
    released: bool,
}

/// One request, whose head has been read.
pub struct Visit<'a> {
    pub request: Message,
    pub wire: &'a mut Wire,
    /// Counts requests from 1.
    pub run: usize,
    /// How many requests came before it on its connection.
    pub reuse: usize,
    mock: &'a Mock,
}

impl Visit<'_> {
    /// Reads the body. False if it broke off.
    pub fn receive(&mut self) -> bool {
        let Some(whole) = self.wire.body(self.request.clone()) else { return false };
        self.mock.shared.0.lock().seen[self.run - 1].1 = whole.clone();
        self.request = whole;
        true
    }

    /// Works until the test releases it.
    pub fn hold(&self) {
        let (state, released) = &*self.mock.shared;
        let mut state = state.lock();
        state.holding += 1;
        state.peak = state.peak.max(state.holding);
        released.wait_while_for(&mut state, |state| !state.released, PATIENCE);
        state.holding -= 1;
    }

    /// Answers `run N` with a new session, after a hold if the target has `hold` in it.
    pub fn answer(&mut self) -> bool {
        let received = self.receive();
        if self.request.subject().contains("hold") {
            self.hold();
        }
        self.wire
            .respond(&format!("Set-Cookie: sid=new{}\r\n", self.run), format!("run {}", self.run));
        received
    }
}

impl Mock {
    pub fn new() -> Self {
        Self::with(|visit| visit.answer())
    }

    /// `serve` says whether to keep the connection.
    pub fn with(serve: impl Fn(&mut Visit<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), serve)
    }

    pub fn on(
        listener: TcpListener,
        serve: impl Fn(&mut Visit<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let mock = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let (accepting, serve) = (mock.clone(), Arc::new(serve));
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let (mock, serve) = (accepting.clone(), serve.clone());
                thread::spawn(move || mock.converse(connection, Wire::new(stream), &*serve));
            }
        });
        mock
    }

    fn converse(&self, connection: usize, mut wire: Wire, serve: impl Fn(&mut Visit<'_>) -> bool) {
        for reuse in 0.. {
            let Some(request) = wire.head() else { return };
            let mut state = self.shared.0.lock();
            state.seen.push((connection, request.clone()));
            let run = state.seen.len();
            drop(state);
            if !serve(&mut Visit { request, wire: &mut wire, run, reuse, mock: self }) {
                return;
            }
        }
    }

    pub fn release(&self) {
        self.shared.0.lock().released = true;
        self.shared.1.notify_all();
    }

    #[track_caller]
    pub fn until_holding(&self, count: usize) {
        eventually("the origin holds them", || self.shared.0.lock().holding == count);
    }

    pub fn peak(&self) -> usize {
        self.shared.0.lock().peak
    }

    pub fn runs(&self) -> usize {
        self.shared.0.lock().seen.len()
    }

    pub fn last(&self) -> Message {
        self.shared.0.lock().seen.last().unwrap().1.clone()
    }

    /// The connection that each request came on.
    pub fn connections(&self) -> Vec<usize> {
        self.shared.0.lock().seen.iter().map(|seen| seen.0).collect()
    }
}
