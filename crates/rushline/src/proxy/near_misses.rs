//! Names in the log the headers that keep equal requests apart.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// Any client can make up headers, so only so many are named in each period.
const MOST: usize = 16;
const PERIOD: Duration = Duration::from_mins(10);
const LONGEST_NAME: usize = 100;

/// The headers named in the present period, and when that began.
#[derive(Default)]
pub struct NearMissLog(Mutex<(HashSet<String>, Option<Instant>)>);

impl NearMissLog {
    pub fn report(&self, header: &str) {
        let (named, since) = &mut *self.0.lock();
        if since.is_none_or(|since| since.elapsed() > PERIOD) {
            (*named, *since) = (HashSet::new(), Some(Instant::now()));
        }
        if named.len() < MOST && header.len() <= LONGEST_NAME && named.insert(header.into()) {
            tracing::warn!(
                header,
                "a request ran twice because this header alone differed; if a load balancer stamps \
                 it on each request, and it does not tell people apart, add it to \
                 `repeats.ignore_headers`"
            );
        }
    }
}
