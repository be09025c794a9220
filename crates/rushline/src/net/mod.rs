//! Listeners, connections, TLS, peers and HTTP clients.

mod activity;
pub mod burst;
mod client;
mod connection;
mod cores;
mod files;
mod handler;
mod listener;
pub mod origin;
mod peer;
mod remote;
mod tasks;
mod tls;
mod unread;

pub use self::{
    client::{Client, is_loopback},
    connection::LARGEST_HEAD,
    cores::Cores,
    files::{Files, connection_limits},
    handler::Handler,
    listener::Listener,
    peer::{Peer, says_https},
    remote::Remote,
    tasks::Tasks,
    tls::{Certificate, Identity},
};
