//! Signing in, and what a signed-in person can do, through the built binary.
#![cfg(test)]

mod access;
mod links;
mod mailed;
mod sign_out;
#[path = "../notify/smtp.rs"]
mod smtp;
#[path = "../support/mod.rs"]
mod support;

use rushline_ledger::{Edit, Person};
use support::{Client, Reply, Served, Site, item};

/// A site with one item, and the people `s1` and `s2`.
fn school(toml: &str) -> Site {
    let site = Site::configured(toml);
    site.edit(&Edit::items([item("pottery", 5)]));
    site.edit(&Edit::people(["s1", "s2"].map(Person::new)));
    site
}

/// The path of the first sign-in link in `text`.
fn path_in(text: &str) -> String {
    text[text.find("/sign-in/").unwrap()..].split_whitespace().next().unwrap().into()
}

fn link(site: &Site, person: &str) -> String {
    path_in(&site.ok(&["links", person]))
}

#[track_caller]
fn cookie_of(reply: &Reply) -> &str {
    assert_eq!(reply.status, 303, "{}", reply.text);
    reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap()
}

/// A browser that has followed a link.
#[track_caller]
fn signed_in(served: &Served, path: &str) -> Client {
    let browser = Client::new(served.public);
    browser.with("Cookie", cookie_of(&browser.get(path)))
}

/// The id that the server takes a client for, or its refusal.
fn who(client: &Client) -> String {
    let reply = client.get("/v1/people/me");
    reply.json["id"].as_str().unwrap_or(reply.answer()).into()
}
