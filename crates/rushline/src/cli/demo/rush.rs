//! The demo's rush: a rehearsal's visitors, who arrive in waves.

use std::{sync::Arc, time::Duration};

use indicatif::ProgressBar;

use super::term::STUDENTS;
use crate::{
    cli::rehearse::{Crowd, Plan, Scenario, Students, Visitor},
    net::Remote,
};

/// After this the demo is quiet, so that one left running does not fill a disk.
pub const HOURS: u64 = 2;
const WAVE_EVERY_SECONDS: usize = 45;
/// How many come in each second of a wave. Between waves, it is the last.
const ARRIVALS: [u32; 12] = [3, 3, 3, 30, 90, 80, 50, 30, 20, 10, 6, 3];
/// The line stops growing here while the room is paused.
const MOST_AT_ONCE: usize = 1000;

pub fn crowd(site: Remote, students: Students) -> Arc<Crowd> {
    let plan = Plan { over: Duration::from_hours(HOURS), connections: STUDENTS, ..Plan::default() };
    Crowd::new(plan, site, Scenario::Students(students), ProgressBar::hidden())
}

/// The first two students are left for the person who tries the demo.
pub async fn run(crowd: Arc<Crowd>) {
    let arrivals = (0..HOURS * 3600).flat_map(|second| {
        let rate = ARRIVALS[(second as usize % WAVE_EVERY_SECONDS).min(ARRIVALS.len() - 1)];
        (0..rate).map(move |nth| Duration::from_secs(second) + Duration::from_secs(1) * nth / rate)
    });
    let visitors = arrivals.zip((2..STUDENTS).cycle());
    crowd.rush(visitors.map(|(at, number)| Visitor::student(number, at)), MOST_AT_ONCE).await;
}
