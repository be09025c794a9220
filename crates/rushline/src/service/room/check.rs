//! The room's part of `rushline check`.

use std::sync::Arc;

use anyhow::Context;
use rushline_journal::{Driver, Store, clock};
use rushline_ledger::Span;

use super::{Report, StoredLine};
use crate::config::{Config, Findings, gate::Mode};

pub fn check(
    config: &Config,
    store: Option<Arc<dyn Store>>,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let Some(room) = &config.room else { return Ok(()) };
    let rules = match room.look().and_then(|_| room.rules()) {
        Ok(rules) => rules,
        Err(mistake) => {
            findings.mistakes.push(format!("{mistake:#}").into());
            return Ok(());
        }
    };
    let inside = match room.capacity {
        Some(capacity) => format!("{capacity} people inside"),
        None => "as many people inside as the site has headroom for,".into(),
    };
    findings.facts.extend([
        format!("room: {inside} and up to {} in line, on all nodes together", rules.places),
        format!(
            "room: a turn lasts up to {}; a pass ends after {} idle, or {} in all",
            Span(rules.turn),
            Span(rules.idle),
            Span(rules.longest)
        ),
    ]);
    if let Some(opens) = room.opens {
        let tense = if opens.0 > clock::now().timestamp() { "opens" } else { "opened" };
        findings.facts.push(format!("room: {tense} at {}", opens.0));
    }
    if config.mode == Mode::Observe {
        findings
            .facts
            .push("room: in observe mode it only counts, even if paused or stopped".into());
    }
    if room.capacity == Some(0) {
        findings.warnings.push("with a `room.capacity` of 0, everyone waits".into());
    }
    if rules.idle > rules.longest {
        findings.warnings.push("`room.idle` has no effect: `room.longest` is shorter".into());
    }
    let Some(store) = store else { return Ok(()) };
    let driver = Driver::<StoredLine>::open(store).with_context(|| config.store.unusable())?;
    let report = Report::of(&driver.machine().line);
    if !report.overrides.is_empty() {
        findings.warnings.push(format!(
            "an operator's changes to the room override the file: {}; see `rushline room status`",
            report.overrides.join(", ")
        ));
    }
    Ok(())
}
