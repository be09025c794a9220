//! The reverse proxy: the library's guards around a client for the origin.

mod access_log;
mod front;
mod limit;
mod metrics;
mod minimum_rate;
mod near_misses;
mod plan;
mod report;
mod request_id;
mod review;
mod route;
mod select;
mod spool;

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use arc_swap::ArcSwap;
use parking_lot::Mutex;
use rushline_gate::Pool;

pub use self::{
    front::Front,
    plan::Plan,
    report::{AdaptiveReport, RouteReport},
};
use self::{
    front::Routing,
    route::{Route, Shared},
};
use crate::{
    config::Config,
    net::origin::{Origin, Target},
    service::room::{self, Rooms},
};

/// The site and the outbound services. Clones share them.
#[derive(Clone, Default)]
pub struct Proxy {
    pub rooms: Rooms,
    shared: Shared,
    fronts: Arc<Mutex<Fronts>>,
}

#[derive(Clone, Default)]
struct Fronts {
    site: Option<Arc<Front>>,
    outbound: Vec<(SocketAddr, Arc<Front>)>,
}

/// A configuration that has passed everything that can fail, and has changed nothing yet.
pub struct Prepared<'a> {
    config: &'a Config,
    pub plan: Plan,
    site: Option<Arc<Origin>>,
    outbound: Vec<Arc<Origin>>,
    room: Option<room::Prepared>,
}

impl Proxy {
    pub fn prepare<'a>(&self, config: &'a Config) -> anyhow::Result<Prepared<'a>> {
        let plan = Plan::of(config)?;
        let known: Vec<_> = self.routings().iter().map(|routing| routing.origin.clone()).collect();
        let origin = |target: &Target| match known.iter().find(|known| known.target == *target) {
            Some(known) => known.reread_certificates().map(|()| Arc::clone(known)),
            None => Origin::new(target.clone()),
        };
        let site = plan.site.as_ref().map(|site| origin(&site.target)).transpose();
        let outbound = plan.outbound.iter().map(|outbound| {
            origin(&outbound.target).with_context(|| format!("outbound `{}`", outbound.route.name))
        });
        let (site, outbound) = (site.context("origin")?, outbound.collect::<anyhow::Result<_>>()?);
        Ok(Prepared { config, plan, site, outbound, room: room::Prepared::of(config)? })
    }

    /// Puts a configuration into effect. Requests under way keep their slots and places.
    pub fn apply(&self, Prepared { config, plan, site, outbound, room }: Prepared<'_>) {
        self.rooms.apply(room);
        let install = |front: Option<&Arc<Front>>, origin, routes, is_outbound| {
            let routing = Arc::new(Routing {
                origin,
                routes,
                is_outbound,
                rooms: (!is_outbound).then(|| self.rooms.clone()),
                trusted_proxies: config.trusted_proxies.iter().map(|network| network.0).collect(),
                body_timeout: config.server.body_timeout,
                access_log: config.access_log,
            });
            let Some(front) = front else {
                return Arc::new(Front { routing: ArcSwap::new(routing) });
            };
            front.routing.store(routing);
            Arc::clone(front)
        };
        let (previous, before) = (self.routings(), self.fronts.lock().clone());
        let previous =
            |is_outbound| previous.iter().filter(move |old| old.is_outbound == is_outbound);
        let site = plan.site.zip(site).map(|(site, origin)| {
            let previous = previous(false).next().map_or([].as_slice(), |old| &old.routes);
            let routes = self.shared.site_routes(&site, &config.repeats, previous);
            install(before.site.as_ref(), origin, routes, false)
        });
        let outbound = plan.outbound.iter().zip(outbound).map(|(outbound, origin)| {
            let is_same = |old: &&Route| old.plan.name == outbound.route.name;
            let previous = previous(true).flat_map(|old| &old.routes).find(is_same);
            let route = self.shared.outbound_route(&outbound.route, previous);
            let front = before.outbound.iter().find(|(listen, _)| *listen == outbound.listen);
            (outbound.listen, install(front.map(|(_, front)| front), origin, vec![route], true))
        });
        let outbound = outbound.collect();
        *self.fronts.lock() = Fronts { site, outbound };
    }

    /// The front of the origin, if there is one.
    pub fn site(&self) -> Option<Arc<Front>> {
        self.fronts.lock().site.clone()
    }

    /// The slots that all of the origin's routes share. It outlasts reloads.
    pub fn pool(&self) -> &Pool {
        &self.shared.pool
    }

    /// The front of each outbound service, with its `listen` address.
    pub fn outbound(&self) -> Vec<(SocketAddr, Arc<Front>)> {
        self.fronts.lock().outbound.clone()
    }

    /// Whether one of the origin's routes is turning requests away for want of room in its queue.
    pub fn has_full_queue(&self) -> bool {
        self.site().is_some_and(|site| site.routing.load().routes.iter().any(Route::is_full))
    }

    fn routings(&self) -> Vec<Arc<Routing>> {
        let Fronts { site, outbound } = &*self.fronts.lock();
        let fronts = site.iter().chain(outbound.iter().map(|(_, front)| front));
        fronts.map(|front| front.routing.load_full()).collect()
    }
}
