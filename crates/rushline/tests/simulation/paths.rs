//! Proof that the simulation went where the faults would be.

use std::collections::BTreeMap;

use rushline_journal::Entry;
use rushline_ledger::*;

/// How often each path was taken. One that was only looked for has 0.
#[derive(Debug, Default)]
pub struct Paths(BTreeMap<&'static str, u64>);

impl Paths {
    pub fn take(&mut self, path: &'static str) {
        self.take_if(true, path);
    }

    pub fn take_if(&mut self, is_taken: bool, path: &'static str) {
        *self.0.entry(path).or_default() += u64::from(is_taken);
    }

    pub fn find_in(&mut self, journal: &[Entry<Event>]) {
        for [before, entry] in journal.array_windows() {
            let Event::Decision(it) = &entry.event else { continue };
            if it.action == Cause::Promote {
                self.note_promotion_after(&before.event);
            }
            let refusal = it.refusal.as_deref();
            refusal.iter().for_each(|refusal| self.take(refusal.code().name()));
            let (adds, drops) = (!it.added.is_empty(), !it.dropped.is_empty());
            let paths = [
                (it.added.len() > 1, "a bundle"),
                (it.action == Cause::Apply && adds && drops, "a swap"),
                (it.action == Cause::Confirm && drops, "a swap by confirming"),
                (it.action == Cause::Withdraw && adds, "a move from a cancelled item"),
                (it.outcome == Outcome::Offered, "an offer"),
                (it.outcome == Outcome::Lapsed, "a lapse"),
                (it.added.iter().any(|grant| grant.reserved.is_some()), "a reserved seat"),
                (it.overrode.contains(&Code::Full) && adds, "an override of capacity"),
                (matches!(refusal, Some(Refusal::Full { pool: Some(_), .. })), "a full pool"),
            ];
            paths.into_iter().for_each(|(is_taken, path)| self.take_if(is_taken, path));
        }
    }

    fn note_promotion_after(&mut self, event: &Event) {
        self.take(match event {
            Event::Decision(it) if it.action == Cause::Promote && !it.dropped.is_empty() => {
                "a chain"
            }
            Event::Decision(it) if it.action == Cause::Lapse => "a promotion after a lapse",
            Event::Decision(_) => "a promotion",
            Event::Released { .. } => "a promotion after a release",
            Event::PhaseChanged => "a promotion after a change of phase",
            _ => "a promotion after an edit",
        });
    }

    pub fn assert_all_were_taken(&self) {
        // `busy` takes millions of keys.
        let refusals = Code::ALL.iter().filter(|&&code| code != Code::Busy).map(|code| code.name());
        let others = [
            "a chain",
            "a clock set back",
            "a promotion",
            "a promotion after a lapse",
            "a promotion after a release",
            "a promotion after an edit",
            "a repeat",
            "a restart from a snapshot",
            "a check on another node",
            "a failed turn",
            "an unknown outcome",
        ];
        let all = self.0.keys().copied().chain(refusals).chain(others);
        let missed: Vec<_> =
            all.filter(|it| self.0.get(it).is_none_or(|&count| count == 0)).collect();
        assert!(missed.is_empty(), "the simulation never reached {missed:?}");
    }
}
