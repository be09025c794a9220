//! Counts a listener's requests for the console's charts.

use std::sync::Arc;

use http::{Request, Response};
use hyper::body::Incoming;

use crate::{
    net::{Handler, Peer},
    web::Traffic,
};

pub struct Timed<F>(pub F, pub Arc<Traffic>);

impl<F: Handler> Handler for Timed<F> {
    type Body = F::Body;

    fn answer(
        &self,
        request: Request<Incoming>,
        peer: &Arc<Peer>,
    ) -> impl Future<Output = Response<Self::Body>> + Send + 'static + use<F> {
        self.1.clone().time(self.0.answer(request, peer))
    }
}
