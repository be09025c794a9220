use rushline_ledger::{Credits, Edit, Item, Rules};

use crate::{
    browser::{Browser, says, words},
    support::{Client, Site, eventually, item},
};

/// Whether the first line of a chart has left the floor.
fn has_risen(page: &str, title: &str) -> bool {
    let pattern = format!(r#"(?s)aria-label="{title}".*?class="c0" points="([^"]*)""#);
    let points = crate::browser::captured(&pattern, page).unwrap();
    points.split_whitespace().any(|point| !point.ends_with(",200.0"))
}

#[test]
fn the_overview_follows_a_rush() {
    let site = Site::with_items([item("quiet", 9), item("popular", 2), item("empty", 1)]);
    let (key, served) = (site.key("backend"), site.serve());
    let (browser, client) = (Browser::by_link(&served), served.client(&key));
    let charts = ["Arrivals", "Decisions", "Line", "Latency"];
    let live = || browser.page("/console/live", &[]);
    assert!(!charts.iter().any(|chart| has_risen(&live(), chart)));

    client.apply("s1", "quiet");
    for person in ["s1", "s2", "s3"] {
        let body = serde_json::json!({"items": ["popular"], "waitlist": true});
        client.post(&format!("/v1/people/{person}/apply"), body);
    }
    eventually("each chart rises", || charts[..3].iter().all(|chart| has_risen(&live(), chart)));
    says(&live(), "Seats taken 3 1 on waitlists Items full 1 of 3");
    says(&live(), "Waiting popular 2 of 2 1 quiet 1 of 9 0");
    assert!(!words(&live()).contains("empty"));
}

#[test]
fn the_overview_shows_what_check_finds() {
    let site = Site::with_items([Item::new("free")]);
    site.edit(&Edit::rules(Rules { max_credits: Some(Credits::whole(9)), ..Rules::default() }));
    let served = site.serve();
    let browser = Browser::by_link(&served);
    says(&browser.page("/console", &[]), "Mistake there is a credit cap, but these items have no");
    for fact in ["credit cap: 9 in each term", "sign-in: personal links"] {
        says(&browser.page("/console/checks", &[]), fact);
    }
}

#[test]
fn a_gate_shows_its_routes_even_without_its_store() {
    let origin = Site::new();
    let origin = origin.serve();
    let site = Site::configured(&format!(
        "store = 'broken.db'\n[origin]\nurl = 'http://{0}'\nthreads = 10\n\
         [[route]]\nname = 'health'\npath = '/healthz'\nlimit = 4\n\
         [[outbound]]\nname = 'payments'\nlisten = '127.0.0.1:0'\nurl = 'http://{0}'\nlimit = 2",
        origin.private
    ));
    site.write("broken.db", "This is no database, and is long enough to be known for that.");
    let served = site.serve();
    (0..3).for_each(|_| assert_eq!(Client::new(served.public).get("/healthz").status, 200));

    let browser = Browser::by_link(&served);
    let page = || browser.page("/console", &[]);
    eventually("the calls show", || words(&page()).contains("health Passing 0 of 4 0"));
    says(&page(), "The site may work on 10 requests at once. That has not had to move yet.");
    says(&page(), "payments outside Passing 0 of 2");
    says(&page(), "Seats cannot be shown. The store cannot be reached");
    eventually("arrivals show", || has_risen(&page(), "Arrivals"));
}
