//! Works out limits, with the reasoning that `check` shows for each.

use std::{fmt, num::NonZeroU32};

use anyhow::{Context, ensure};

use crate::config::gate::{Limit, Origin};

/// A limit on this node.
#[derive(Clone, Debug)]
pub struct Derived {
    pub value: u32,
    /// The limit for all nodes together.
    pub total: u32,
    how: String,
}

impl Derived {
    /// The cap on all of the origin's routes together, if anything sets one.
    pub fn cap(origin: &Origin, nodes: NonZeroU32) -> anyhow::Result<Option<Self>> {
        let threads = origin.threads.map(|threads| (threads.get(), format!("threads = {threads}")));
        let each = origin.connections_per_request.map_or(1, NonZeroU32::get);
        let mut pool = None;
        if each > 1 {
            let size = origin.db_connections.map(NonZeroU32::get).context(
                "`origin.connections_per_request` needs `origin.db_connections`, the size of the pool",
            )?;
            ensure!(
                size >= each,
                "`origin.db_connections` is {size}, so no request can have its {each} connections"
            );
            // Each request may hold all but one of its connections, and one must remain.
            let how = format!("({size} db_connections - 1) / ({each} connections_per_request - 1)");
            pool = Some(((size - 1) / (each - 1), how));
        }
        let lowest = threads.into_iter().chain(pool).min_by_key(|(total, _)| *total);
        Ok(lowest.map(|(total, how)| Self::shared(total, how, nodes)))
    }

    pub fn of(
        limit: Limit,
        threads: Option<NonZeroU32>,
        nodes: NonZeroU32,
    ) -> anyhow::Result<Self> {
        Ok(match limit {
            Limit::Count(total) => Self::shared(total, format!("limit = {total}"), nodes),
            Limit::Percent(share) => {
                let threads = threads
                    .with_context(|| format!("a limit of {share}% needs `origin.threads`"))?;
                // The margin keeps 0.7% of 1,000 at 7.
                let total = (f64::from(threads.get()) * share / 100.0 + 1e-6) as u32;
                let raised = if total == 0 { ", raised to 1" } else { "" };
                Self::shared(total.max(1), format!("{share}% of {threads} threads{raised}"), nodes)
            }
        })
    }

    /// Rounds down, so that the nodes together stay within `total`.
    fn shared(total: u32, mut how: String, nodes: NonZeroU32) -> Self {
        if nodes.get() > 1 {
            how = format!("{how}, divided among {nodes} nodes");
        }
        Self { value: (total / nodes).max(1), total, how }
    }
}

impl fmt::Display for Derived {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at once: {}", self.value, self.how)
    }
}

/// A limit as the guards take it.
pub fn slots(limit: Option<&Derived>) -> usize {
    limit.map_or(usize::MAX, |limit| limit.value as usize)
}
