//! The signals that stop a server or reload it.

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Take them before starting, so that none is missed.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

#[derive(PartialEq, Eq)]
pub enum Order {
    Stop,
    Reload,
}

impl Signals {
    pub fn take() -> std::io::Result<Self> {
        // Unhandled, a limit on file size would kill the process.
        const FILE_TOO_LARGE: i32 = 25;
        drop(signal(SignalKind::from_raw(FILE_TOO_LARGE))?);
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    pub async fn next(&mut self) -> Order {
        tokio::select! {
            _ = self.terminate.recv() => Order::Stop,
            _ = self.interrupt.recv() => Order::Stop,
            _ = self.hangup.recv() => Order::Reload,
        }
    }

    pub async fn stop_requested(&mut self) {
        while self.next().await != Order::Stop {}
    }
}
