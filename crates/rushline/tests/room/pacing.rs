//! A room with no capacity.

use serde_json::Value;

use crate::{
    mock::Mock,
    postgres::Postgres,
    rig::{Rig, config},
    support::{Client, Served, Site, eventually},
    visitor::{Visitor, count, crowd, places},
    wire::Wire,
};

fn status(site: &Site) -> Value {
    serde_json::from_str(&site.ok(&["room", "status", "--json"])).unwrap()
}

fn has_capacity(served: &Served) -> bool {
    served.private_client().get("/metrics").text.contains("rushline_room_capacity")
}

#[test]
fn a_line_forms_while_the_site_is_full_and_drains_once_it_is_not() {
    let Rig { served, origin, .. } = &Rig::new("origin.threads = 2\n[room]");
    let [inside] = crowd(served);
    assert_eq!((inside.place(served), count(served, "held_total")), ("in".into(), 0));

    // With no line, a write without a cookie goes through.
    let mut calls = Vec::new();
    for number in 0..20 {
        calls.push(Wire::to(served.public));
        calls[number].request(&format!("POST /hold?{number}"), "Content-Length: 0\r\n");
    }
    origin.until_holding(2);
    eventually("a newcomer is put in line", || {
        Visitor::arrive(served);
        count(served, "waiting") > 0
    });
    let last = Visitor::arrive(served);
    assert!(last.place(served).parse::<u32>().is_ok());

    origin.release();
    last.until(served, "in");
    eventually("the line is gone", || Client::new(served.public).get("/").status == 200);
}

#[test]
fn a_capacity_can_be_ordered_configured_and_taken_away_with_people_in_line() {
    let rig = &Rig::new("[room]");
    let Rig { served, site, .. } = rig;
    assert!(site.ok(&["check"]).contains("as the site has headroom for"));
    assert!(site.ok(&["room", "status"]).contains("follows the site's headroom"));
    assert!(status(site)["capacity"].is_null() && !has_capacity(served));

    assert!(site.ok(&["room", "capacity", "1"]).contains("1, in place of the site's headroom"));
    eventually("it has a capacity", || count(served, "paced") == 0 && has_capacity(served));
    let [a, b] = crowd(served);
    assert_eq!(places(served, [&a, &b]), ["in", "0"]);
    site.ok(&["room", "clear"]);
    b.until(served, "in");

    rig.reload("room.capacity = 2");
    eventually("it has a capacity again", || has_capacity(served));
    let [c] = crowd(served);
    assert_eq!(places(served, [&a, &b, &c]), ["in", "in", "0"]);
    rig.reload("[room]");
    c.until(served, "in");
    assert!(status(site)["configured_capacity"].is_null());
}

#[test]
fn a_paced_line_outlives_its_node_and_drains_through_two_others() {
    let (postgres, origin) = (Postgres::start(), Mock::new());
    let site = Site::configured(&config(origin.address, &format!("{}[room]", postgres.setting())));
    site.ok(&["room", "pause"]);
    let first = site.serve();
    let line = crowd::<6>(&first);
    drop(first);

    let nodes = [(); 2].map(|()| site.serve());
    assert_eq!(line[5].place(&nodes[0]), "paused");
    site.ok(&["room", "resume"]);
    for (visitor, node) in line.iter().zip(nodes.iter().cycle()) {
        visitor.until(node, "in");
    }
    assert_eq!(origin.runs(), 6);
}

#[test]
fn in_front_of_its_own_pages_the_room_asks_for_a_capacity() {
    let site = Site::configured("[room]");
    for command in ["check", "serve"] {
        assert!(site.fails(&[command]).contains("`[room]` needs a `capacity`"), "{command}");
    }
}
