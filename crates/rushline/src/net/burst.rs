//! Sends a thread's small writes back to back.
//!
//! Waking a receiver costs more than a small write itself. If each task lets the others that are
//! ready run before it writes, the writes of a round go out together, and wake it only once.

use std::{future::poll_fn, task::Poll};

/// Goes behind the tasks that are ready. Unlike `yield_now`, it does not look for new input first.
pub fn join() -> impl Future<Output = ()> {
    let mut has_waited = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
