use std::collections::HashSet;

use http::{Request, Response};
use rushline_gate::{Body, Bulkhead, Gate, Refusal, Repeats};
use tower::ServiceBuilder;

use crate::site::{Site, anonymous, form, from, get, ms, read};

async fn refused(request: Request<Body>) -> Response<Body> {
    let response = Site::behind(Bulkhead::new(0)).send(request).await.response().await;
    assert_eq!(response.status(), 503);
    response
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_refused_page_load_tries_the_same_address_again() {
    let long = format!("/?{}", "x".repeat(3_000));
    for (target, url) in [
        ("/", "; url=./"),
        ("/shop/cart?item=7&size=m", "; url=?item=7&size=m"),
        ("//elsewhere.example", "; url=./elsewhere.example"),
        ("/wiki/Help:Contents", "; url=./Help:Contents"),
        (&long, ""),
    ] {
        let response = refused(get("a", target)).await;
        let seconds: u32 = header(&response, "retry-after").parse().unwrap();
        assert_eq!(header(&response, "refresh"), format!("{}{url}", seconds + 1));
        let promise = format!("try again by itself in about {seconds} seconds");
        assert!(read(response).await.contains(&promise));
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_but_a_page_load_tries_again_by_itself() {
    let fetch =
        from("a", "GET", "/").header("accept", "text/html").header("sec-fetch-mode", "cors");
    for (request, outcome) in [
        (form("a", "/pay", "amount=5"), "Your form was not processed."),
        (fetch.body(Body::empty()).unwrap(), "Your request was not processed."),
        (anonymous("/"), r#""processed":"no""#),
    ] {
        let response = refused(request).await;
        assert_eq!(header(&response, "refresh"), "");
        let text = read(response).await;
        assert!(text.contains(outcome) && !text.contains("<script"), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_crowd_is_spread_over_ten_seconds() {
    for request in [|| get("a", "/"), || anonymous("/")] {
        let mut waits = HashSet::new();
        for _ in 0..500 {
            waits.insert(header(&refused(request()).await, "retry-after").parse::<u8>().unwrap());
        }
        assert_eq!(waits, (3..=12).collect());
    }
}

#[tokio::test(start_paused = true)]
async fn a_reload_that_joined_a_queued_page_load_tries_again_too() {
    let bulkhead = Bulkhead::new(1).queue(1).queue_timeout(ms(500));
    let site = Site::behind(Gate::new(Repeats::new(), bulkhead));
    let _running = site.send(anonymous("/?ms=9000")).await;
    for client in [site.send(get("a", "/page")).await, site.send(get("a", "/page")).await] {
        assert!(header(&client.response().await, "refresh").ends_with("url=./page"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_outer_layer_keeps_the_page_that_it_wrote() {
    let own_page = |response: Response<Body>| response.map(|_| Body::from("our own page"));
    let layers =
        ServiceBuilder::new().layer(Repeats::new()).map_response(own_page).layer(Bulkhead::new(0));
    let response = Site::behind(layers).send(get("a", "/")).await.response().await;
    assert!(header(&response, "refresh").ends_with("url=./"));
    assert_eq!(read(response).await, "our own page");
}

#[test]
fn a_handler_can_refuse_as_a_layer_does() {
    let retries = |refusal: Refusal, request: Request<Body>| {
        refusal.response_to(&request.into_parts().0).headers().contains_key("refresh")
    };
    for refusal in [Refusal::Busy, Refusal::OriginDown, Refusal::Unreachable] {
        assert!(retries(refusal, get("a", "/")) && !retries(refusal, form("a", "/", "")));
    }
    // The service may still be working on these.
    assert!(!retries(Refusal::Timeout, get("a", "/")));
    assert!(!retries(Refusal::OriginFailed, get("a", "/")));
}
