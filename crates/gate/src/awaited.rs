//! Lets a guarded service ask whether its answer is still wanted.

use std::sync::Arc;

use http::Extensions;

use crate::call::Call;

/// Whether anyone waits for the answer to a request, which runs on after its client has left.
#[derive(Clone)]
pub struct Awaited(Arc<Call>);

impl Awaited {
    /// From the extensions of a request behind [`Repeats`](crate::Repeats) or a
    /// [`Bulkhead`](crate::Bulkhead).
    pub fn of(request: &Extensions) -> Option<Self> {
        request.get().cloned().map(Self)
    }

    /// False once its client, and every repeat that joined it, has left or been told 504. It says
    /// nothing of a WebSocket or an event stream that has begun.
    pub fn is_awaited(&self) -> bool {
        self.0.is_wanted()
    }
}
