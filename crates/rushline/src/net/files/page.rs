//! Tells which calls are to the same page.

use std::hash::{DefaultHasher, Hash, Hasher};

/// A word that is this long and has a digit in it is an id, such as a UUID's part or a hash.
const SHORTEST_ID: usize = 4;

/// What a call asks for, as three groups of calls, each of which lies within the next:
///
/// 1. those with its method, host, path and query;
/// 2. those that differ from it only in numbers and ids;
/// 3. those that differ in the query as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Page(pub [u64; 3]);

impl Page {
    /// From a request's head, whose first header is `Host`.
    pub fn of(head: &[u8]) -> Self {
        let mut lines = head.split(|&byte| byte == b'\n');
        let (line, host) = (lines.next().unwrap_or_default(), lines.next());
        let path = line.split(|&byte| byte == b'?').next().unwrap_or_default();
        Self([hash((1, host, line)), hash((2, host, Shape(line))), hash((3, host, Shape(path)))])
    }
}

/// Text in which all numbers and ids are alike.
struct Shape<'a>(&'a [u8]);

impl Hash for Shape<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
        for word in self.0.chunk_by(|a, b| is_in_word(a) == is_in_word(b)) {
            let name = word.len() - word.iter().rev().take_while(|it| it.is_ascii_digit()).count();
            let is_id = name >= SHORTEST_ID && word[..name].iter().any(u8::is_ascii_digit);
            word[..if is_id { 0 } else { name }].hash(state);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_grouped_by_how_little_they_differ() {
        let page = |line| Page::of(format!("{line} HTTP/1.1\r\nhost: a\r\n\r\n").as_bytes()).0;
        for (one, other, groups) in [
            ("GET /report?n=1", "GET /report?n=1", 3),
            ("GET /report?n=1", "GET /report?n=22", 2),
            ("GET /report/7/pdf", "GET /report/81/pdf", 2),
            ("GET /r/9f1c2b7e-03aa-4c11", "GET /r/ab77e0d4-f9b2-4e0a", 2),
            ("GET /index.php?page=report", "GET /index.php?page=home", 1),
            ("GET /report1", "GET /page1", 0),
            ("GET /api/v1/report", "GET /api/v1/list", 0),
            ("GET /cart", "POST /cart", 0),
        ] {
            let shared = page(one).into_iter().zip(page(other)).filter(|(a, b)| a == b);
            assert_eq!(shared.count(), groups, "{one} and {other}");
        }
    }
}
