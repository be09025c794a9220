//! Lists of header and cookie names.

/// Names to match in any letter case. One `*` in a name stands for any run of characters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// The names by their first letter, so that a lookup compares only a few.
    by_initial: [Vec<Pattern>; 32],
    any_initial: Vec<Pattern>,
}

#[derive(Clone, Debug)]
struct Pattern {
    start: Box<[u8]>,
    /// What follows the `*`, if there is one.
    end: Option<Box<[u8]>>,
}

impl Names {
    pub(crate) fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut list = Self::default();
        list.extend(names);
        list
    }

    pub(crate) fn extend(&mut self, names: impl IntoIterator<Item: AsRef<str>>) {
        for name in names {
            let mut halves = name.as_ref().splitn(2, '*').map(|half| half.as_bytes().into());
            let pattern = Pattern { start: halves.next().unwrap_or_default(), end: halves.next() };
            match pattern.start.first() {
                Some(&initial) => self.by_initial[bucket(initial)].push(pattern),
                None => self.any_initial.push(pattern),
            }
        }
    }

    pub(crate) fn contains(&self, name: &[u8]) -> bool {
        let Some(&initial) = name.first() else { return false };
        let matches = |pattern: &Pattern| pattern.matches(name);
        self.by_initial[bucket(initial)].iter().any(matches) || self.any_initial.iter().any(matches)
    }
}

/// The same for both cases of a letter, which differ only in a bit that this drops.
fn bucket(initial: u8) -> usize {
    usize::from(initial % 32)
}

impl Pattern {
    fn matches(&self, name: &[u8]) -> bool {
        let Some(end) = &self.end else { return name.eq_ignore_ascii_case(&self.start) };
        name.split_at_checked(self.start.len()).is_some_and(|(start, rest)| {
            let tail = rest.len().checked_sub(end.len()).and_then(|at| rest.get(at..));
            start.eq_ignore_ascii_case(&self.start)
                && tail.is_some_and(|tail| tail.eq_ignore_ascii_case(end))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn a_star_stands_for_any_run_and_case_does_not_matter() {
        let names = Names::new(["sid", "_ga*", "*_session", "ab*ba"]);
        for name in ["SID", "_ga", "_ga_X1", "_shop_session", "abba", "ab-ba"] {
            assert!(names.contains(name.as_bytes()), "{name}");
        }
        for name in ["", "sids", "_g", "session", "aba"] {
            assert!(!names.contains(name.as_bytes()), "{name}");
        }
    }
}
