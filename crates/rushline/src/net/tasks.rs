//! Listeners and their connections, and the signal for them to finish.

use std::sync::Arc;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::cores::Cores;

#[derive(Clone)]
pub struct Tasks {
    pub(super) cores: Arc<Cores>,
    pub running: TaskTracker,
    pub draining: CancellationToken,
}

impl Tasks {
    pub fn on(cores: Arc<Cores>) -> Self {
        Self { cores, running: TaskTracker::new(), draining: CancellationToken::new() }
    }

    /// A part that can also be drained by itself.
    pub fn child(&self) -> Self {
        Self { draining: self.draining.child_token(), ..self.clone() }
    }

    pub async fn drain(&self) {
        self.draining.cancel();
        self.running.close();
        self.running.wait().await;
    }
}
