//! Listeners, connections, TLS, peers and HTTP clients.

pub mod burst;
mod client;
mod connection;
mod cores;
mod handler;
mod limits;
mod listener;
pub mod origin;
mod peer;
mod remote;
mod tasks;
mod tls;
mod unread;
mod watchdog;

pub use self::{
    client::{Client, is_loopback},
    connection::LARGEST_HEAD,
    cores::Cores,
    handler::Handler,
    limits::{ConnectionLimits, connection_limits},
    listener::Listener,
    peer::{Peer, says_https},
    remote::Remote,
    tasks::Tasks,
    tls::{Certificate, Identity},
};
