//! Decides whether a page may have another call to its origin. It reads no clock.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use super::page::Page;

/// Fewer calls than this say nothing about a page.
const FEW: usize = 4;
/// A page that has answered within this time does not hang. One that hangs gets a trial this often.
const LATELY: Duration = Duration::from_secs(3);
/// A page may have this many calls for each file that is still free for calls: the dynamic
/// threshold of Choudhury and Hahne. One page alone gets eight ninths, and never leaves none.
const CALLS_A_FREE_FILE: usize = 4;
const MOST_QUICK: usize = 4_096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Start,
    /// The page has its share, but its calls may be about to end.
    Wait,
    Refuse,
}

/// How a call stood when it was last looked at.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    pub is_slow: bool,
    pub is_abandoned: bool,
}

/// The calls under way, by page.
pub(super) struct Tally {
    /// The files that all connections share.
    files: usize,
    all: Counts,
    groups: HashMap<u64, Group>,
    /// The pages, numbers and ids aside, whose last call was not slow. The last files are theirs.
    quick: HashSet<u64>,
}

/// In a [`Page`]'s first group these count calls. In the others they count the groups within, so
/// that one address that hangs casts no doubt on those like it.
#[derive(Default)]
struct Counts {
    open: usize,
    slow: usize,
    abandoned: usize,
}

#[derive(Default)]
struct Group {
    counts: Counts,
    answered: Option<Instant>,
    tried: Option<Instant>,
}

type Count = fn(&mut Counts) -> &mut usize;

impl Tally {
    pub fn new(files: usize) -> Self {
        Self { files, all: Counts::default(), groups: HashMap::new(), quick: HashSet::new() }
    }

    /// Counts the call if it may start.
    pub fn admit(&mut self, page: Page, now: Instant) -> Verdict {
        let is_lately = |at: Option<Instant>| at.is_some_and(|at| now < at + LATELY);
        // The widest group would take in other pages behind one script, such as `index.php`.
        let hangs = |key: &u64| {
            let group = self.groups.get(key).filter(|_| self.has_many_abandoned());
            group.is_some_and(|group| group.counts.abandoned >= FEW && !is_lately(group.answered))
        };
        let hanging: Vec<_> = page.0[..2].iter().copied().filter(hangs).collect();
        let groups = || page.0.iter().filter_map(|key| self.groups.get(key));
        let full = || groups().filter(|group| group.counts.open >= self.share());
        // So many pages are stuck that no one of them stands out.
        let is_spent = self.held() >= self.files * 7 / 8 && !self.quick.contains(&page.0[1]);
        if hanging.iter().any(|key| is_lately(self.groups.get(key).and_then(|group| group.tried)))
            || full().any(|group| group.counts.slow >= FEW)
            || is_spent && self.all.slow >= self.all.open / 2
        {
            return Verdict::Refuse;
        } else if is_spent || full().next().is_some() {
            return Verdict::Wait;
        }
        for key in hanging {
            self.groups.entry(key).or_default().tried = Some(now);
        }
        self.change(page, |counts| &mut counts.open, true);
        Verdict::Start
    }

    pub fn answered(&mut self, page: Page, standing: Standing, now: Instant) {
        if self.quick.len() >= MOST_QUICK {
            self.quick.clear();
        }
        self.quick.extend((!standing.is_slow).then_some(page.0[1]));
        for key in page.0 {
            self.groups.entry(key).and_modify(|group| group.answered = Some(now));
        }
    }

    pub fn update(&mut self, page: Page, was: Standing, is: Standing) {
        if was.is_slow != is.is_slow {
            self.quick.remove(&page.0[1]);
            self.change(page, |counts| &mut counts.slow, is.is_slow);
        }
        if was.is_abandoned != is.is_abandoned {
            self.change(page, |counts| &mut counts.abandoned, is.is_abandoned);
        }
    }

    pub fn end(&mut self, page: Page, standing: Standing) {
        self.update(page, standing, Standing::default());
        self.change(page, |counts| &mut counts.open, false);
        for key in page.0 {
            if self.groups.get(&key).is_some_and(|group| group.counts.open == 0) {
                self.groups.remove(&key);
            }
        }
    }

    /// Whether abandoned calls hold an eighth of the files, from which what hangs is refused.
    pub fn has_many_abandoned(&self) -> bool {
        self.all.abandoned >= self.files / 8
    }

    /// How many abandoned calls there are beyond the three eighths of the files that they may hold.
    pub fn excess_abandoned(&self) -> usize {
        self.all.abandoned.saturating_sub(self.files * 3 / 8)
    }

    /// The files of all calls. One that is awaited holds its client's too.
    fn held(&self) -> usize {
        2 * self.all.open - self.all.abandoned
    }

    /// The most calls that one page may have now.
    fn share(&self) -> usize {
        ((self.files * 13 / 16).saturating_sub(self.held()) * CALLS_A_FREE_FILE).max(FEW)
    }

    fn change(&mut self, page: Page, count: Count, is_up: bool) {
        let step = |counts: &mut Counts| {
            let count = count(counts);
            *count = if is_up { *count + 1 } else { *count - 1 };
            *count == usize::from(is_up)
        };
        step(&mut self.all);
        for key in page.0 {
            let is_first_or_last = step(&mut self.groups.entry(key).or_default().counts);
            if !is_first_or_last {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOW: Standing = Standing { is_slow: true, is_abandoned: false };
    const ABANDONED: Standing = Standing { is_slow: true, is_abandoned: true };

    fn page(target: &str) -> Page {
        Page::of(format!("GET {target} HTTP/1.1\r\nhost: a\r\n").as_bytes())
    }

    /// Starts calls to `target`, with `#` for a number, until one may not. Gives their pages.
    fn fill(tally: &mut Tally, target: &str, standing: Standing, now: Instant) -> Vec<Page> {
        let pages = (0..1_000).map(|number| page(&target.replace('#', &number.to_string())));
        let start = |&page: &Page| {
            let starts = tally.admit(page, now) == Verdict::Start;
            starts.then(|| tally.update(page, Standing::default(), standing)).is_some()
        };
        pages.take_while(start).collect()
    }

    #[test]
    fn each_page_leaves_files_for_the_next() {
        let (mut tally, now) = (Tally::new(960), Instant::now());
        let counts = ["/a", "/b/#", "/c", "/d"].map(|it| fill(&mut tally, it, SLOW, now).len());
        assert_eq!(counts, [347, 39, 4, 4]);
        assert_eq!(tally.admit(page("/a"), now), Verdict::Refuse);
        assert_eq!(tally.admit(page("/a?other"), now), Verdict::Start);
    }

    #[test]
    fn when_many_pages_are_stuck_the_last_files_go_to_those_that_answer_quickly() {
        let (mut tally, now) = (Tally::new(960), Instant::now());
        tally.answered(page("/item/1"), Standing::default(), now);
        let mut start = |length| fill(&mut tally, &"/a".repeat(length), SLOW, now).len();
        assert_eq!((1..200).map(&mut start).sum::<usize>(), 960 * 7 / 8 / 2);
        assert_eq!(tally.admit(page("/unknown"), now), Verdict::Refuse);
        assert_eq!(tally.admit(page("/item/2"), now), Verdict::Start);

        tally.update(page("/item/2"), Standing::default(), SLOW);
        assert_eq!(tally.admit(page("/item/3"), now), Verdict::Refuse);
    }

    #[test]
    fn a_burst_waits_for_its_own_calls_to_end() {
        let (mut tally, now) = (Tally::new(960), Instant::now());
        let pages = fill(&mut tally, "/a", Standing::default(), now);
        assert_eq!(tally.admit(page("/a"), now), Verdict::Wait);
        tally.end(pages[0], Standing::default());
        assert_eq!(tally.admit(page("/a"), now), Verdict::Start);
    }

    #[test]
    fn what_hangs_is_refused_but_for_a_trial_until_it_answers() {
        for target in ["/report", "/report/#", "/?page=report&n=#"] {
            let (mut tally, now) = (Tally::new(960), Instant::now());
            let pages = fill(&mut tally, target, ABANDONED, now);
            assert_eq!(pages.len(), 960 / 8 + 1);
            assert_eq!(tally.admit(page("/?page=home"), now), Verdict::Start);

            let later = now + LATELY;
            let mut again = || tally.admit(pages[0], later);
            assert_eq!([again(), again()], [Verdict::Start, Verdict::Refuse]);
            tally.answered(pages[0], ABANDONED, later);
            assert_eq!(tally.admit(pages[0], later), Verdict::Start);
        }
    }

    #[test]
    fn nothing_is_remembered_of_calls_that_have_ended() {
        let (mut tally, now) = (Tally::new(960), Instant::now());
        for page in fill(&mut tally, "/report/#", ABANDONED, now) {
            tally.end(page, ABANDONED);
        }
        assert!(tally.groups.is_empty() && !tally.has_many_abandoned());
        assert_eq!(tally.share(), 780 * CALLS_A_FREE_FILE);
    }
}
