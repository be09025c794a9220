//! An id for each request, by which the gate's log and the origin's can be joined.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use http::{HeaderMap, HeaderName, HeaderValue};

pub const HEADER: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST: usize = 200;

/// The id that the request came with, or else a new one.
pub fn of(headers: &HeaderMap) -> HeaderValue {
    let given = headers.get(HEADER).filter(|id| (1..=LONGEST).contains(&id.len()));
    given.cloned().unwrap_or_else(fresh)
}

/// Half is random for each process, and half never repeats within it.
fn fresh() -> HeaderValue {
    static RANDOM: LazyLock<[u64; 2]> = LazyLock::new(rand::random);
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let [process, multiplier] = *RANDOM;
    let serial = COUNT.fetch_add(1, Relaxed).wrapping_mul(multiplier | 1);
    let mut text = [0; 32];
    let _ = hex::encode_to_slice(
        (u128::from(process) << 64 | u128::from(serial)).to_be_bytes(),
        &mut text,
    );
    HeaderValue::from_bytes(&text).unwrap_or(HeaderValue::from_static("-"))
}
