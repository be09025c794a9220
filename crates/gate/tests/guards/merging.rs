//! Which pairs of requests merge, against the rule written out plainly.

use std::net::IpAddr;

use http::Request;
use proptest::prelude::*;
use proptest::sample::select;
use rushline_gate::{Body, Repeats};

use crate::site::Site;

/// The values that each meaningful part of a request can take. An empty one is left out.
const PARTS: [(&str, &[&str]); 12] = [
    ("method", &["GET", "HEAD", "POST", "DELETE"]),
    ("path", &["/a", "/A", "/a/"]),
    ("body", &["", "x=1", "x=2"]),
    ("session", &["JSESSIONID=1", "JSESSIONID=2", "PHPSESSID=1", ""]),
    ("cookie", &["", "lang=en", "lang=ko"]),
    ("address", &["192.0.2.1", "192.0.2.2"]),
    ("authorization", &["", "Bearer 1", "Bearer 2"]),
    ("accept", &["text/html", "application/json"]),
    ("content-type", &["application/x-www-form-urlencoded", "application/json"]),
    ("idempotency-key", &["", "1", "2"]),
    ("sec-fetch-mode", &["", "navigate", "cors"]),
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
    let mut headers: Vec<(&str, &str)> = meaning[6..].to_vec();
    headers.extend(cookies.into_iter().map(|line| ("cookie", line)));
    headers.extend(noise.headers.iter().map(|&name| (name, "noise")));
    if noise.reversed {
        headers.reverse();
    }
    let start = Request::builder().method(part(meaning, "method"));
    (headers.into_iter().filter(|(_, value)| !value.is_empty()))
        .fold(start, |request, (name, value)| request.header(name, value))
        .uri(format!("{}?ms=100", part(meaning, "path")))
        .extension(part(meaning, "address").parse::<IpAddr>().unwrap())
        .body(Body::from(part(meaning, "body")))
        .unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Runs,
    Joins,
    TakesOver,
    ByKey,
}

fn rule(meaning: &Meaning) -> Rule {
    let part = |name| part(meaning, name);
    let (mode, wants_html) = (part("sec-fetch-mode"), part("accept") == "text/html");
    let is_page = mode == "navigate" || mode.is_empty() && wants_html;
    let is_form = (is_page || wants_html) && part("content-type").contains("form");
    if !part("idempotency-key").is_empty() {
        Rule::ByKey
    } else if !is_form && !["GET", "HEAD"].contains(&part("method")) {
        Rule::Runs
    } else if is_page && !part("session").is_empty() {
        Rule::Joins
    } else {
        Rule::TakesOver
    }
}

/// The parts that must be the same under its rule.
fn essence(meaning: &Meaning) -> Meaning {
    let has = |name| !part(meaning, name).is_empty();
    let counts = |name| match (name, rule(meaning)) {
        ("sec-fetch-mode", _) | ("body", Rule::ByKey) | ("address", Rule::Joins) => false,
        ("address", Rule::ByKey) => !has("session") && !has("authorization"),
        _ => true,
    };
    meaning.iter().copied().filter(|&(name, _)| counts(name)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1_000))]

    #[test]
    fn requests_merge_exactly_when_they_mean_the_same(
        first in meanings(),
        other in meanings(),
        changed in 0..2 * PARTS.len(),
        noise in [noises(), noises()],
        first_leaves: bool,
    ) {
        let mut second = first.clone();
        if let Some(part) = other.get(changed) {
            second[changed] = *part;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        let answer = runtime.unwrap().block_on(async {
            let site = Site::behind(Repeats::new());
            let early = site.send(request(&first, &noise[0])).await;
            if first_leaves {
                early.leave().await;
            }
            site.ask(request(&second, &noise[1])).await
        });
        let is_equal = rule(&first) == rule(&second) && essence(&first) == essence(&second);
        let expected = match rule(&first) {
            Rule::ByKey if is_equal && part(&first, "body") != part(&second, "body") => "key_reused",
            Rule::ByKey | Rule::Joins if is_equal => "run 1",
            Rule::TakesOver if is_equal && first_leaves => "run 1",
            _ => "run 2",
        };
        prop_assert_eq!(answer, expected);
    }
}
