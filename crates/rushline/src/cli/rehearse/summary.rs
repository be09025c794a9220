//! A rehearsal's result, as JSON or as a few lines of text.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    Plan,
    tally::Tally,
    verdict::{self, Fault},
    waiting::RoomSummary,
};

#[derive(Debug, Serialize)]
pub struct Summary {
    pub passed: bool,
    pub faults: Vec<Fault>,
    pub people: u32,
    /// The sum of the next five.
    pub requests: u64,
    pub served: u64,
    pub refused: u64,
    pub turned_away: u64,
    pub failed: u64,
    pub never_sent: u64,
    /// Served, refused or turned away.
    pub answered: u64,
    pub failed_polls: u64,
    pub seconds: f64,
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    /// `None` against another site, whose store cannot be audited from here.
    pub oversold: Option<u64>,
    /// What the audit found wrong.
    pub findings: Vec<String>,
    /// By action, then by outcome or refusal.
    pub answers: BTreeMap<&'static str, BTreeMap<String, u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<RoomSummary>,
}

impl Summary {
    pub(super) fn new(plan: Plan, tally: &Tally, audit: Option<&rushline_audit::Report>) -> Self {
        let seconds = tally.last_answer.as_millis().max(1) as f64 / 1000.0;
        let mut answers: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for ((action, answer), count) in &tally.answers {
            answers.entry(*action).or_default().insert(answer.to_string(), *count);
        }
        let Tally { served, refused, turned_away, failed, never_sent, failed_polls, .. } = *tally;
        let answered = served + refused + turned_away;
        let summary = Self {
            passed: false,
            faults: Vec::new(),
            people: plan.people,
            requests: answered + failed + never_sent,
            served,
            refused,
            turned_away,
            failed,
            never_sent,
            answered,
            failed_polls,
            seconds,
            per_second: (answered as f64 / seconds).round(),
            p50_ms: tally.times.quantile_ms(0.5),
            p99_ms: tally.times.quantile_ms(0.99),
            max_ms: tally.times.quantile_ms(1.0),
            oversold: audit.map(|audit| audit.oversold),
            findings: audit.iter().flat_map(|it| &it.findings).map(ToString::to_string).collect(),
            answers,
            room: RoomSummary::of(&tally.passages),
        };
        let faults = verdict::faults(&summary, tally.throttled);
        Self { passed: faults.is_empty(), faults, ..summary }
    }

    pub fn outcomes(&self) -> [(&'static str, u64); 5] {
        [
            ("served", self.served),
            ("refused", self.refused),
            ("turned away", self.turned_away),
            ("failed", self.failed),
            ("never sent", self.never_sent),
        ]
    }
}

/// Such as "12 full, 3 clash": the commonest first.
pub(super) fn list_answers(answers: &BTreeMap<String, u64>) -> String {
    let mut answers: Vec<_> = answers.iter().collect();
    answers.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let answers: Vec<_> =
        answers.iter().map(|(answer, count)| format!("{count} {answer}")).collect();
    answers.join(", ")
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { people, requests, seconds, per_second, .. } = self;
        writeln!(out, "{people} people had {requests} requests to send, and took {seconds:.1} s.")?;
        for (outcome, count) in self.outcomes() {
            writeln!(out, "  {outcome:<12} {count}")?;
        }
        writeln!(out, "  pace         {per_second} answers a second")?;
        let Self { p50_ms, p99_ms, max_ms, .. } = self;
        writeln!(
            out,
            "  latency      p50 {p50_ms:.1} ms, p99 {p99_ms:.1} ms, worst {max_ms:.1} ms"
        )?;
        for (action, answers) in &self.answers {
            writeln!(out, "  {action:<12} {}", list_answers(answers))?;
        }
        self.findings.iter().try_for_each(|finding| writeln!(out, "  FOUND        {finding}"))?;
        if let Some(room) = &self.room {
            let RoomSummary { admitted, waited, slept, gave_up, overtaken, .. } = room;
            writeln!(
                out,
                "  room         {admitted} got in; {waited} waited, {slept} fell asleep, {gave_up} gave up"
            )?;
            let RoomSummary { wait_p50_s: p50, wait_p99_s: p99, wait_max_s: worst, .. } = room;
            writeln!(
                out,
                "  waits        p50 {p50:.1} s, p99 {p99:.1} s, worst {worst:.1} s; {overtaken} overtaken"
            )?;
        }
        let audited = |oversold| {
            writeln!(out, "  audit        {} findings, {oversold} oversold", self.findings.len())
        };
        self.oversold.map_or(Ok(()), audited)?;
        writeln!(out, "{}", if self.passed { "Passed." } else { "Not passed." })?;
        self.faults.iter().try_for_each(|fault| writeln!(out, "  {fault}"))
    }
}
