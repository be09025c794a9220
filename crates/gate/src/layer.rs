//! Makes each guard a tower layer.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

use crate::body::{Body, BoxError};
use crate::refusal::Navigation;
use crate::{Breaker, Bulkhead, Gate, Repeats, Room, Timeout};

pub(crate) type Answer<E> = Result<Response<Body>, E>;

/// Whatever lies inside a guard.
pub trait Next: Send + 'static {
    type Error: Send + 'static;

    fn run(self, request: Request<Body>) -> impl Future<Output = Answer<Self::Error>> + Send;
}

impl<F, Work, E> Next for F
where
    F: FnOnce(Request<Body>) -> Work + Send + 'static,
    Work: Future<Output = Answer<E>> + Send,
    E: Send + 'static,
{
    type Error = E;

    fn run(self, request: Request<Body>) -> impl Future<Output = Answer<E>> + Send {
        self(request)
    }
}

/// Decides whether, when and for how long a request runs.
pub trait Guard: Clone + Send + 'static {
    fn guard<N: Next>(
        self,
        request: Request<Body>,
        next: N,
    ) -> impl Future<Output = Answer<N::Error>> + Send;
}

/// The service `S` behind the guard `G`.
///
/// It is always ready, and fails only with the errors of `S`: a refusal is a response.
#[derive(Clone, Debug)]
pub struct Guarded<G, S> {
    guard: G,
    inner: S,
}

impl<G, S, In, Out> Service<Request<In>> for Guarded<G, S>
where
    G: Guard,
    S: Service<Request<Body>, Response = Response<Out>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Send + 'static,
    In: http_body::Body<Error: Into<BoxError>> + Send + 'static,
    Out: http_body::Body<Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Answer<S::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let mut inner = self.inner.clone();
        let next = move |request: Request<Body>| async move {
            poll_fn(|cx| inner.poll_ready(cx)).await?;
            Ok(inner.call(request).await?.map(Body::new))
        };
        let navigation = Navigation::of(request.method(), request.uri(), request.headers());
        let guard = self.guard.clone();
        Box::pin(async move {
            let mut answer = guard.guard(request.map(Body::new), next).await;
            if let (Ok(response), Some(navigation)) = (&mut answer, navigation) {
                navigation.adapt(response);
            }
            answer
        })
    }
}

macro_rules! layers {
    ($($guard:ty),*) => {$(
        impl<S> Layer<S> for $guard {
            type Service = Guarded<Self, S>;

            fn layer(&self, inner: S) -> Self::Service {
                Guarded { guard: self.clone(), inner }
            }
        }
    )*};
}

layers!(Room, Gate, Repeats, Bulkhead, Breaker, Timeout);
