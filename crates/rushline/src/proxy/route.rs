//! A route's guards.

use std::time::Duration;

use rushline_gate::{Breaker, Bulkhead, Gate, Pool, Repeats, Spool};

use super::{
    limit::slots,
    near_misses::NearMissLog,
    plan::{RoutePlan, SESSION_SHARE, SitePlan},
    select::Selector,
    spool,
};
use crate::config::{self, gate::Mode};

pub struct Route {
    pub plan: RoutePlan,
    pub gate: Gate,
    pub repeats: Repeats,
    pub bulkhead: Bulkhead,
    pub breaker: Breaker,
}

impl AsRef<Selector> for Route {
    fn as_ref(&self) -> &Selector {
        &self.plan.selector
    }
}

/// What all of a site's routes share, from one configuration to the next.
#[derive(Clone)]
pub struct Shared {
    pub pool: Pool,
    repeats: Repeats,
    spool: Spool,
}

impl Default for Shared {
    fn default() -> Self {
        let near_misses = NearMissLog::default();
        let repeats = Repeats::new().on_near_miss(move |header| near_misses.report(header));
        Self { pool: Pool::new(usize::MAX), repeats, spool: spool::logged() }
    }
}

impl Shared {
    /// The routes of a site. One that keeps its name keeps its slots, queue and counters.
    pub fn site_routes(
        &self,
        site: &SitePlan,
        settings: &config::gate::Repeats,
        previous: &[Route],
    ) -> Vec<Route> {
        let pool = (self.pool.clone().limit(slots(site.cap.as_ref())))
            .adaptive(site.is_adaptive)
            .nodes(site.nodes.get())
            .streams(site.streams as usize);
        let pool = match site.per_session {
            Some(most) => pool.per_session(most.get() as usize),
            None => pool.session_share(SESSION_SHARE as usize),
        };
        let repeats = (self.repeats.clone().remember(settings.remember.0))
            .session_cookies(&settings.session_cookies)
            .ignore_headers(&settings.ignore_headers)
            .ignore_cookies(&settings.ignore_cookies);
        let route = |plan: &RoutePlan| {
            let previous = previous.iter().find(|route| route.plan.name == plan.name);
            let bulkhead =
                previous.map_or_else(|| pool.bulkhead(0), |route| route.bulkhead.clone());
            let bulkhead = bulkhead.spool(spool::limited(&self.spool, site.spool));
            // A route that is allowed longer than `give_up` to answer is not overdue before then.
            let give_up = site.give_up.map_or(Duration::MAX, |silence| silence.max(plan.timeout).0);
            Route::new(plan, repeats.clone(), bulkhead.give_up(give_up), previous)
        };
        site.routes.iter().map(route).collect()
    }

    pub fn outbound_route(&self, plan: &RoutePlan, previous: Option<&Route>) -> Route {
        // Every call carries the application's one credential, which makes none of them a visitor.
        let repeats = self.repeats.clone().visitor(|_| None::<()>).address(|_| None);
        let bulkhead = previous.map_or_else(|| Bulkhead::new(0), |route| route.bulkhead.clone());
        Route::new(plan, repeats, bulkhead.cancel_at_timeout(), previous)
    }
}

impl Route {
    pub fn is_full(&self) -> bool {
        self.plan.mode == Mode::Enforce && self.bulkhead.is_full()
    }

    fn new(
        plan: &RoutePlan,
        repeats: Repeats,
        bulkhead: Bulkhead,
        previous: Option<&Self>,
    ) -> Self {
        let repeats = repeats.merge(plan.merge).scope(&plan.name).window(plan.window.0);
        let bulkhead = (bulkhead.limit(slots(plan.limit.as_ref())).queue(plan.queue as usize))
            .queue_timeout(plan.queue_timeout.0)
            .controlled_queue(plan.is_controlled)
            .hold_slot(plan.holds_slot)
            .timeout(plan.timeout.0);
        let breaker = previous.map(|route| route.breaker.clone()).unwrap_or_default();
        let mut gate =
            Gate::new(repeats.clone(), bulkhead.clone()).observe(plan.mode == Mode::Observe);
        if plan.has_breaker {
            gate = gate.breaker(breaker.clone());
        }
        Self { plan: plan.clone(), gate, repeats, bulkhead, breaker }
    }
}
