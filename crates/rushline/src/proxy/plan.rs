//! The gate's settings in effect: the configuration, checked, with every default filled in.

use std::{collections::HashSet, net::SocketAddr, num::NonZeroU32};

use anyhow::{Context, ensure};
use rushline_gate::Merge;
use rushline_ledger::Span;

use super::{
    limit::Derived,
    select::{Selector, host_name},
};
use crate::{
    config::{
        Config,
        gate::{self, Limit, Mode, Url},
        pattern::Pattern,
    },
    net::origin::Target,
};

/// The route of the requests that no `[[route]]` takes.
const DEFAULT_ROUTE: &str = "default";
const TIMEOUT: Span = Span::seconds(60);
const GIVE_UP: Span = Span::seconds(300);
const QUEUE: u32 = 1_000;
/// Time bounds a controlled queue long before this does.
const CONTROLLED_QUEUE: u32 = 10_000;
/// What a browser asks for at once over HTTP/1.1.
pub const SESSION_SHARE: u32 = 6;

#[derive(Clone, Debug)]
pub struct Plan {
    pub site: Option<SitePlan>,
    pub outbound: Vec<OutboundPlan>,
    pub nodes: NonZeroU32,
}

#[derive(Clone, Debug)]
pub struct SitePlan {
    pub url: Url,
    pub target: Target,
    pub threads: Option<NonZeroU32>,
    pub cap: Option<Derived>,
    pub give_up: Option<Span>,
    pub is_adaptive: bool,
    pub nodes: NonZeroU32,
    /// A cap, in place of a share that binds only while others wait.
    pub per_session: Option<NonZeroU32>,
    pub streams: u32,
    pub spool: gate::SpoolLimits,
    /// The last takes every request.
    pub routes: Vec<RoutePlan>,
}

#[derive(Clone, Debug)]
pub struct OutboundPlan {
    pub listen: SocketAddr,
    pub target: Target,
    pub route: RoutePlan,
}

#[derive(Clone, Debug)]
pub struct RoutePlan {
    pub name: String,
    pub selector: Selector,
    /// Its own, apart from the origin's cap.
    pub limit: Option<Derived>,
    pub queue: u32,
    pub queue_timeout: Span,
    /// Whether a queue that stands is cut short. A `queue_timeout` that was set is kept as it is.
    pub is_controlled: bool,
    pub holds_slot: bool,
    pub timeout: Span,
    pub window: Span,
    pub merge: Merge,
    pub mode: Mode,
    /// Whether its requests go through the waiting room.
    pub room: bool,
    /// The default route has none: it serves so many pages that a few failing ones say little.
    pub has_breaker: bool,
}

impl Plan {
    pub fn of(config: &Config) -> anyhow::Result<Self> {
        ensure!(
            config.origin.is_some() || config.route.is_empty(),
            "`[[route]]` guards an origin, and there is none: set `origin.url`"
        );
        let plan = Self {
            site: config.origin.as_ref().map(|origin| SitePlan::of(config, origin)).transpose()?,
            outbound: (config.outbound.iter())
                .map(|outbound| OutboundPlan::of(config, outbound))
                .collect::<anyhow::Result<_>>()?,
            nodes: config.nodes,
        };
        let mut names = HashSet::new();
        for RoutePlan { name, .. } in plan.routes() {
            ensure!(
                !name.is_empty() && !name.contains(|c: char| c.is_control() || "\"\\".contains(c)),
                "{name:?} cannot be a route's name: use letters, digits and dashes"
            );
            ensure!(
                names.insert(name),
                "two routes or outbound services are named `{name}` \
                 (`{DEFAULT_ROUTE}` is the route of whatever no other takes)"
            );
        }
        let mut addresses = HashSet::new();
        for OutboundPlan { listen, target, .. } in &plan.outbound {
            ensure!(addresses.insert(listen), "two outbound services listen on {listen}");
            ensure!(
                !target.is_at(*listen),
                "an outbound `url` leads to {listen}, the address that its `[[outbound]]` listens on"
            );
        }
        Ok(plan)
    }

    pub fn routes(&self) -> impl Iterator<Item = &RoutePlan> {
        let inbound = self.site.iter().flat_map(|site| &site.routes);
        inbound.chain(self.outbound.iter().map(|outbound| &outbound.route))
    }
}

impl SitePlan {
    fn of(config: &Config, origin: &gate::Origin) -> anyhow::Result<Self> {
        let url = origin.url.clone();
        let target = Target::new(&url.0, origin.ca.as_deref(), origin.keep_host.unwrap_or(true));
        ensure!(
            target.base.is_empty(),
            "`origin.url` cannot have a path: requests reach the origin with their own"
        );
        ensure!(!target.is_at(config.listen), "`origin.url` is the gate's own `listen` address");
        let plan = |route: &gate::Route| {
            let route = gate::Route {
                queue: route.queue.or(origin.queue),
                queue_timeout: route.queue_timeout.or(origin.queue_timeout),
                timeout: route.timeout.or(origin.timeout),
                ..route.clone()
            };
            RoutePlan::of(config, &route).with_context(|| format!("route `{}`", route.name))
        };
        let mut routes: Vec<_> = config.route.iter().map(plan).collect::<anyhow::Result<_>>()?;
        let rest = plan(&gate::Route { name: DEFAULT_ROUTE.into(), ..gate::Route::default() })?;
        if !routes.iter().any(|route| route.selector.covers(&rest.selector)) {
            routes.push(RoutePlan { has_breaker: false, ..rest });
        }
        let give_up = origin.give_up.map_or(Some(GIVE_UP), |give_up| give_up.0);
        ensure!(
            give_up.is_none_or(|silence| !silence.0.is_zero()),
            "`origin.give_up` cannot be 0; to hold slots for as long as it takes, write \"never\""
        );
        Ok(Self {
            url,
            target,
            threads: origin.threads,
            cap: Derived::cap(origin, config.nodes)?,
            give_up,
            is_adaptive: origin.adaptive.unwrap_or(true),
            nodes: config.nodes,
            per_session: origin.per_session,
            streams: origin.streams.unwrap_or(10_000),
            spool: origin.spool,
            routes,
        })
    }
}

impl OutboundPlan {
    fn of(config: &Config, outbound: &gate::Outbound) -> anyhow::Result<Self> {
        let route = gate::Route {
            name: outbound.name.clone(),
            limit: outbound.limit,
            // A caller that waited here would hold the very thread that is being protected.
            queue: outbound.queue.or(Some(0)),
            queue_timeout: outbound.queue_timeout,
            timeout: outbound.timeout,
            repeats: Merge::Off,
            room: Some(false),
            mode: outbound.mode,
            ..gate::Route::default()
        };
        Ok(Self {
            listen: outbound.listen,
            target: Target::new(&outbound.url.0, outbound.ca.as_deref(), false),
            route: RoutePlan::of(config, &route)
                .with_context(|| format!("outbound `{}`", route.name))?,
        })
    }
}

impl RoutePlan {
    fn of(config: &Config, route: &gate::Route) -> anyhow::Result<Self> {
        let threads = config.origin.as_ref().and_then(|origin| origin.threads);
        let derive = |limit: Limit| Derived::of(limit, threads, config.nodes);
        let (mode, room) = (route.mode.unwrap_or(config.mode), route.room.unwrap_or(true));
        let timeout = route.timeout.unwrap_or(TIMEOUT);
        ensure!(!timeout.0.is_zero(), "with a `timeout` of 0, nothing would be answered");
        let is_controlled = route.queue_timeout.is_none();
        let host = route.host.as_deref().map(str::to_lowercase);
        if let Some(host) = &host {
            ensure!(
                !host.contains(['/', '*']) && host_name(host.as_bytes()) == host.as_bytes(),
                "`host` is a name alone, such as \"shop.example\", with no scheme, port or `*`"
            );
        }
        Ok(Self {
            name: route.name.clone(),
            selector: Selector {
                path: route.path.clone().unwrap_or(Pattern::ANY),
                host,
                methods: route.methods.iter().map(|verb| verb.0.clone()).collect(),
                exempts: !room || (mode, config.mode) == (Mode::Observe, Mode::Enforce),
            },
            limit: route.limit.map(derive).transpose()?,
            queue: route.queue.unwrap_or(if is_controlled { CONTROLLED_QUEUE } else { QUEUE }),
            is_controlled,
            holds_slot: route.hold_slot.unwrap_or(true),
            queue_timeout: route.queue_timeout.unwrap_or(timeout),
            timeout,
            window: route.window.unwrap_or(config.repeats.window),
            merge: route.repeats,
            mode,
            room,
            has_breaker: true,
        })
    }
}
