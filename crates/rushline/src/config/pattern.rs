//! Path patterns, and the ways in which an origin might read a path.

use percent_encoding::percent_decode;

/// An exact path, a prefix such as `/checkout/*`, or a suffix such as `*.css`.
///
/// Letter case and a final slash make no difference, since they make none to many origins.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Pattern {
    Exact(Vec<u8>),
    /// This path and everything below it.
    Folder(Vec<u8>),
    Prefix(Vec<u8>),
    Suffix(Vec<u8>),
}

impl Pattern {
    pub const ANY: Self = Self::Folder(Vec::new());

    pub fn matches(&self, path: &[u8]) -> bool {
        let same =
            |part: Option<&[u8]>, text: &[u8]| part.is_some_and(|p| p.eq_ignore_ascii_case(text));
        let bare = path.strip_suffix(b"/").unwrap_or(path);
        match self {
            Self::Exact(text) => bare.eq_ignore_ascii_case(text),
            Self::Folder(text) => {
                text.is_empty()
                    || same(path.get(..text.len()), text)
                        && matches!(path.get(text.len()), None | Some(b'/'))
            }
            Self::Prefix(text) => same(path.get(..text.len()), text),
            Self::Suffix(text) => {
                same(bare.len().checked_sub(text.len()).and_then(|at| bare.get(at..)), text)
            }
        }
    }

    /// Whether it matches every path that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::Exact(text)) | (Self::Suffix(_), Self::Suffix(text)) => self.matches(text),
            (Self::Folder(_) | Self::Prefix(_), Self::Folder(text)) => self.matches(text),
            (Self::Folder(_) | Self::Prefix(_), Self::Prefix(text)) => {
                self.matches(&[text.as_slice(), b"*"].concat())
            }
            _ => *self == Self::ANY,
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (kind, literal): (fn(Vec<u8>) -> Self, _) = if text == "*" {
            return Ok(Self::ANY);
        } else if let Some(suffix) = text.strip_prefix('*') {
            (Self::Suffix, suffix.trim_end_matches('/'))
        } else if !text.starts_with('/') {
            return Err(format!("`{text}` does not start with `/` or `*`"));
        } else if let Some(folder) = text.strip_suffix("/*") {
            (Self::Folder, folder)
        } else if let Some(prefix) = text.strip_suffix('*') {
            (Self::Prefix, prefix)
        } else {
            (Self::Exact, text.trim_end_matches('/'))
        };
        if literal.contains(['*', '?', ';']) || text.contains("//") {
            return Err(format!(
                "`{text}` is not a path (/apply), a prefix (/apply/*) or a suffix (*.css); \
                 routes match the path alone, without its query"
            ));
        }
        Ok(kind(percent_decode(literal.as_bytes()).collect()))
    }
}

/// Whether every origin reads `path` as it is written.
pub fn is_plain(path: &[u8]) -> bool {
    let mut previous = 0;
    path.iter().all(|&byte| {
        let after_slash = std::mem::replace(&mut previous, byte) == b'/';
        !(matches!(byte, b'%' | b';' | b'\\') || after_slash && matches!(byte, b'/' | b'.'))
    })
}

#[derive(Clone, Copy)]
enum Dots {
    /// `..` is a name like any other, as in Express.
    Literal,
    /// `/a//../b` is `/b`, as in nginx and Tomcat.
    SkipEmpty,
    /// `/a//../b` is `/a/b`, as in a browser.
    CountEmpty,
}

/// Each path that some origin would take `path` to mean.
pub fn readings(path: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let choices = [(false, false), (false, true), (true, false), (true, true)];
    choices.into_iter().flat_map(move |(drop_parameters, hidden_slashes)| {
        let segments = segments(path, drop_parameters, hidden_slashes);
        [Dots::Literal, Dots::SkipEmpty, Dots::CountEmpty].map(|dots| resolve(&segments, dots))
    })
}

/// With `hidden_slashes`, `%2F` and `\` separate segments too.
fn segments(path: &[u8], drop_parameters: bool, hidden_slashes: bool) -> Vec<Vec<u8>> {
    let mut segments = Vec::new();
    for written in path.split(|&byte| byte == b'/') {
        let end = written.iter().position(|&byte| drop_parameters && byte == b';');
        let decoded: Vec<u8> = percent_decode(&written[..end.unwrap_or(written.len())]).collect();
        let pieces = decoded.split(|byte| matches!(byte, b'/' | b'\\'));
        if hidden_slashes {
            segments.extend(pieces.map(<[u8]>::to_vec));
        } else {
            segments.push(pieces.collect::<Vec<_>>().join(b"%2F".as_slice()));
        }
    }
    segments
}

fn resolve(segments: &[Vec<u8>], dots: Dots) -> Vec<u8> {
    let mut kept: Vec<&[u8]> = Vec::new();
    for segment in segments {
        match (segment.as_slice(), dots) {
            (b"", Dots::SkipEmpty) | (b".", Dots::SkipEmpty | Dots::CountEmpty) => {}
            (b"..", Dots::SkipEmpty | Dots::CountEmpty) => _ = kept.pop(),
            (segment, _) => kept.push(segment),
        }
    }
    kept.retain(|segment| !segment.is_empty());
    [b"/".as_slice(), &kept.join(&b'/')].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> Pattern {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn patterns_match_what_they_say() {
        for (text, matched, missed) in [
            ("/apply", ["/apply", "/apply/", "/APPLY"], ["/apply/x", "/applyx", "/"]),
            ("/pay/*", ["/pay", "/pay/", "/pay/a/b"], ["/payday", "/x/pay", "/pa"]),
            ("/api*", ["/api", "/api2", "/api/x"], ["/ap", "/x/api", "/"]),
            ("*.css", ["/a.css", "/x/a.CSS", "/.css"], ["/a.css/x", "/acss", "/"]),
            ("/caf%C3%A9", ["/café", "/café/", "/CAFé"], ["/cafe", "/caf", "/"]),
        ] {
            let matches = |path: &str| pattern(text).matches(path.as_bytes());
            assert_eq!(
                (matched.map(matches), missed.map(matches)),
                ([true; 3], [false; 3]),
                "{text}"
            );
        }
    }

    #[test]
    fn what_cannot_match_is_refused() {
        for text in ["", "apply", "/a/*/b", "/a?x=1", "*.do*", "//a"] {
            assert!(Pattern::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_pattern_covers_only_what_it_wholly_contains() {
        for (wide, narrow) in [
            ("/a/*", "/a/b/*"),
            ("/a/*", "/a/b*"),
            ("/a*", "/a/*"),
            ("*", "*.css"),
            ("*.css", "/a.css"),
        ] {
            assert!(pattern(wide).covers(&pattern(narrow)), "{wide} {narrow}");
            assert!(!pattern(narrow).covers(&pattern(wide)), "{narrow} {wide}");
        }
    }
}
