//! The room under one configuration, and how it stands in front of an origin.

use std::sync::Arc;

use http::Request;
use ipnet::IpNet;
use rushline_gate::{
    Body,
    room::{Arrival, Room, Secret, time_of},
};
use rushline_ledger::Millis;

use crate::{
    config::{Config, gate::Mode},
    net::Peer,
};

pub struct ActiveRoom {
    pub(super) room: Room,
    pub(super) secret: Secret,
    pub(super) base: String,
    mode: Mode,
    trusted_proxies: Vec<IpNet>,
}

impl ActiveRoom {
    pub(super) fn new(room: Room, secret: Secret, config: &Config) -> Self {
        let base = config.public_site();
        Self {
            room: room.https(base.starts_with("https:")),
            secret,
            base,
            mode: config.mode,
            trusted_proxies: config.trusted_proxies.iter().map(|network| network.0).collect(),
        }
    }

    /// The opening time in effect, which may have passed.
    pub fn opens(&self) -> Option<Millis> {
        self.room.keeper().view().0.rules().opens.map(|opens| Millis(time_of(opens)))
    }

    /// Frees their slot. If the store is away, it lapses instead.
    pub async fn sign_out(&self, person: &str) {
        let _ = self.room.sign_out(person).await;
    }

    /// Whether they have a pass or a place.
    pub fn has_placed(&self, person: &str) -> bool {
        self.room.has_placed(person)
    }

    /// Like [`Self::room_for`], for a request to rushline's own API and pages.
    pub fn room_for_own_routes(&self, arrival: Arrival, request: &mut Request<Body>) -> &Room {
        let peer = request.extensions().get::<Arc<Peer>>();
        let is_https = peer.is_some_and(|it| it.is_https(request.headers(), &self.trusted_proxies));
        let is_observed = self.mode == Mode::Observe;
        request.extensions_mut().insert(Arrival { is_https, is_observed, ..arrival });
        &self.room
    }

    /// The room that a request for the origin passes, whose route has this `room` and `mode`.
    /// Marks the request with how the room is to treat it.
    pub fn room_for(
        &self,
        (has_room, mode): (bool, Mode),
        peer: &Peer,
        request: &mut Request<Body>,
    ) -> Room {
        let is_observed = mode == Mode::Observe;
        // People on an observed route must not take slots from those who really wait.
        let skips = !has_room || is_observed && self.mode == Mode::Enforce;
        let is_https = peer.is_https(request.headers(), &self.trusted_proxies);
        if skips || is_observed || is_https {
            let arrival = Arrival { skips, is_observed, is_https, ..Arrival::default() };
            request.extensions_mut().insert(arrival);
        }
        self.room.clone()
    }
}
