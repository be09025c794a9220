//! Which pairs of requests merge, against the rule written out plainly.

use http::Request;
use proptest::prelude::*;
use proptest::sample::select;
use rushline_gate::{Body, Repeats};

use crate::site::Site;

/// The values that each meaningful part of a request can take. An empty one is left out.
const PARTS: [(&str, &[&str]); 10] = [
    ("method", &["GET", "HEAD", "POST", "DELETE"]),
    ("path", &["/a", "/A", "/a/"]),
    ("body", &["", "x=1", "x=2"]),
    ("session", &["JSESSIONID=1", "JSESSIONID=2", "PHPSESSID=1", ""]),
    ("cookie", &["", "lang=en", "lang=ko"]),
    ("authorization", &["", "Bearer 1", "Bearer 2"]),
    ("accept", &["text/html", "application/json"]),
    ("content-type", &["application/x-www-form-urlencoded", "application/json"]),
    ("idempotency-key", &["", "1", "2"]),
    ("range", &["", "bytes=0-1"]),
];

type Meaning = Vec<(&'static str, &'static str)>;

/// What a repeat is free to change.
#[derive(Clone, Debug)]
struct Noise {
    headers: Vec<&'static str>,
    analytics: Option<u8>,
    split_cookies: bool,
    reversed: bool,
}

fn meanings() -> impl Strategy<Value = Meaning> {
    PARTS.map(|(name, values)| select(values).prop_map(move |value| (name, value))).to_vec()
}

fn noises() -> impl Strategy<Value = Noise> {
    let ignored = vec!["cache-control", "pragma", "referer", "sec-fetch-user", "traceparent"];
    (prop::sample::subsequence(ignored, 0..=5), any::<(Option<u8>, bool, bool)>()).prop_map(
        |(headers, (analytics, split_cookies, reversed))| Noise {
            headers,
            analytics,
            split_cookies,
            reversed,
        },
    )
}

fn part(meaning: &Meaning, name: &str) -> &'static str {
    meaning.iter().find(|part| part.0 == name).unwrap().1
}

fn request(meaning: &Meaning, noise: &Noise) -> Request<Body> {
    let analytics = noise.analytics.map(|id| format!("_ga={id}")).unwrap_or_default();
    let mut cookies = vec![part(meaning, "session"), &analytics, part(meaning, "cookie")];
    cookies.retain(|cookie| !cookie.is_empty());
    let joined = cookies.join("; ");
    let cookies = if noise.split_cookies { cookies } else { vec![&*joined] };
    let mut headers: Vec<(&str, &str)> = meaning[5..].to_vec();
    headers.extend(cookies.into_iter().map(|line| ("cookie", line)));
    headers.extend(noise.headers.iter().map(|&name| (name, "noise")));
    if noise.reversed {
        headers.reverse();
    }
    let start = Request::builder().method(part(meaning, "method"));
    (headers.into_iter().filter(|(_, value)| !value.is_empty()))
        .fold(start, |request, (name, value)| request.header(name, value))
        .uri(format!("{}?ms=100", part(meaning, "path")))
        .body(Body::from(part(meaning, "body")))
        .unwrap()
}

fn is_covered(meaning: &Meaning) -> bool {
    let has = |name| !part(meaning, name).is_empty();
    let form =
        part(meaning, "accept") == "text/html" && part(meaning, "content-type").contains("form");
    (has("session") || has("authorization"))
        && (["GET", "HEAD"].contains(&part(meaning, "method")) || form || has("idempotency-key"))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1_000))]

    #[test]
    fn requests_merge_exactly_when_they_mean_the_same(
        first in meanings(),
        other in meanings(),
        changed in 0..2 * PARTS.len(),
        noise in [noises(), noises()],
    ) {
        let mut second = first.clone();
        if let Some(part) = other.get(changed) {
            second[changed] = *part;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        let answers = runtime.unwrap().block_on(async {
            let site = Site::behind(Repeats::new());
            let early = site.send(request(&first, &noise[0])).await;
            [site.ask(request(&second, &noise[1])).await, early.text().await]
        });
        let reuses_key = !part(&first, "idempotency-key").is_empty()
            && part(&first, "body") != part(&second, "body");
        let expected = match is_covered(&first) {
            true if first == second => "run 1",
            true if reuses_key => "key_reused",
            _ => "run 2",
        };
        prop_assert_eq!(answers, [expected, "run 1"]);
    }
}
