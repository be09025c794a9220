//! Groups the calls that should take about as long as each other.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use http::Request;

use crate::message::is_page_load;

/// No name of a page is longer, and most tokens are.
const LONGEST_NAME: usize = 19;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Kind {
    pub id: u64,
    /// A page load or a form. Someone is waiting for it, so it is never a long poll.
    pub is_page: bool,
}

impl Kind {
    /// By its route, its method, the names in its path and the keys of its query.
    pub(crate) fn of<B>(request: &Request<B>, route: usize) -> Self {
        let mut hasher = FixedState::default().build_hasher();
        (route, request.method()).hash(&mut hasher);
        let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
        let keys = query.split('&').map(|pair| pair.split_once('=').map_or("", |(key, _)| key));
        for part in path.split('/').take(6).chain(keys.take(8)) {
            hasher.write(if is_name(part) { part.as_bytes() } else { b"*" });
        }
        Self { id: hasher.finish(), is_page: is_page_load(request.headers()) }
    }

    /// The calls of a bulkhead that are not requests.
    pub(crate) fn of_future(route: usize) -> Self {
        Self { id: route as u64, is_page: true }
    }
}

/// As against an id, a date or a token.
fn is_name(part: &str) -> bool {
    part.len() <= LONGEST_NAME && !part.bytes().any(|byte| byte.is_ascii_digit() || byte == b'%')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_values_do_not_make_a_kind_but_names_and_keys_do() {
        let kind = |target| Kind::of(&Request::get(target).body(()).unwrap(), 0);
        assert_eq!(kind("/items/7/seats?page=1"), kind("/items/CHEM-6A/seats?page=last"));
        assert_eq!(kind("/app.js?1700000000"), kind("/app.js?1800000000"));
        assert_ne!(kind("/api/v1/poll"), kind("/api/v1/items"));
        assert_ne!(kind("/socket.io/?EIO=4&t=a"), kind("/socket.io/?EIO=4&t=b&sid=c"));
    }
}
