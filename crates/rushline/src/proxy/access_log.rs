//! One log line for each request.

use std::{net::IpAddr, time::Instant};

use http::{HeaderValue, Method, Response, request::Parts};
use rushline_gate::Refusal;

/// The status that nginx logs for a client who left before the answer.
const CLIENT_LEFT: u16 = 499;

/// Written when dropped. It leaves out the query, where tokens and names travel.
pub struct Line {
    began: Instant,
    client: IpAddr,
    id: HeaderValue,
    method: Method,
    path: String,
    route: String,
    status: u16,
    refusal: Option<&'static str>,
}

impl Line {
    pub fn begin(request: &Parts, client: IpAddr, id: &HeaderValue, route: &str) -> Box<Self> {
        Box::new(Self {
            began: Instant::now(),
            client,
            id: id.clone(),
            method: request.method.clone(),
            path: request.uri.path().to_owned(),
            route: route.to_owned(),
            status: CLIENT_LEFT,
            refusal: None,
        })
    }

    pub fn answered<B>(&mut self, response: &Response<B>) {
        self.status = response.status().as_u16();
        self.refusal = response.extensions().get::<Refusal>().map(|refusal| refusal.code());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        tracing::info!(
            client = %self.client,
            method = self.method.as_str(),
            path = self.path,
            route = self.route,
            status = self.status,
            refusal = self.refusal,
            ms = self.began.elapsed().as_micros() as f64 / 1e3,
            id = self.id.to_str().unwrap_or_default(),
            "request"
        );
    }
}
