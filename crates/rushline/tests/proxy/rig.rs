//! A gate in front of a mock.

use std::net::SocketAddr;

use rustix::process::Signal;
use socket2::{Domain, Socket, Type};

use crate::{
    mock::Mock,
    support::{Served, Site, eventually},
    wire::{Message, Wire},
};

/// The headers of a browser's empty form.
pub const FORM: &str = "Accept: text/html\r\nContent-Length: 0\r\n\
                        Content-Type: application/x-www-form-urlencoded\r\n";

pub struct Rig {
    pub served: Served,
    pub site: Site,
    pub origin: Mock,
}

/// `settings` go on from `origin.url`, so they start with dotted keys.
pub fn config(origin: SocketAddr, settings: &str) -> String {
    format!("origin.url = 'http://{origin}'\n{settings}")
}

impl Rig {
    pub fn new(settings: &str) -> Self {
        Self::before(Mock::new(), settings)
    }

    pub fn before(origin: Mock, settings: &str) -> Self {
        let site = Site::configured(&config(origin.address, settings));
        Self { served: site.serve(), site, origin }
    }

    pub fn connect(&self) -> Wire {
        Wire::to(self.served.public)
    }

    /// Sends a request on a new connection. Dropping the result hangs up.
    pub fn send(&self, line: &str, headers: &str) -> Wire {
        let mut wire = self.connect();
        wire.request(line, headers);
        wire
    }

    #[track_caller]
    pub fn ask(&self, line: &str, headers: &str) -> Message {
        self.send(line, headers).read()
    }

    pub fn count(&self, route: &str, metric: &str) -> usize {
        self.served.metric(&format!("rushline_gate_{metric}{{route=\"{route}\"}}")) as usize
    }

    #[track_caller]
    pub fn until(&self, route: &str, metric: &str, value: usize) {
        eventually(&format!("{metric} of {route} is {value}"), || {
            self.count(route, metric) == value
        });
    }

    /// Rewrites the file, and waits for the verdict on it.
    pub fn reload(&self, settings: &str) {
        let verdicts = || self.served.log().matches(" configuration\"").count();
        let before = verdicts();
        self.site.configure(&config(self.origin.address, settings));
        self.served.signal(Signal::HUP);
        eventually("the reload is logged", || verdicts() > before);
    }

    /// Where an outbound service with `listen = '127.0.0.1:0'` came to listen.
    pub fn outbound(&self) -> SocketAddr {
        let log = self.served.log();
        let line = log.lines().rfind(|line| line.contains("\"listening\"")).unwrap();
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        entry["listen"].as_str().unwrap().parse().unwrap()
    }
}

/// A port that is ours and refuses connections, until `listen` is called on it.
pub fn closed_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}
