//! The room beside reloads, `check`, backups and observe mode.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{
    rig::Rig,
    support::{Client, Site, eventually},
    visitor::{Visitor, count, crowd, header, places},
};

#[test]
fn a_reload_adds_changes_and_removes_the_room_and_keeps_its_line() {
    let rig = &Rig::new("");
    let (served, stranger) = (&rig.served, Client::new(rig.served.public));
    let has_room = || served.private_client().get("/metrics").text.contains("room_inside");

    rig.reload("room.capacity = 1");
    eventually("there is a room", has_room);
    let [a, b, c] = crowd(served);
    rig.reload("room.capacity = 2\nroom.name = 'Spring fair'");
    b.until(served, "in");
    let page = || c.at(served).with("Accept", "text/html").get("/").text;
    eventually("it has its name", || page().contains("Spring fair"));

    rig.reload("room.capacity = 9\nroom.template = 'missing.html'");
    assert!(served.log().contains("missing.html"));
    assert_eq!(places(served, [&a, &b, &c]), ["in", "in", "0"]);

    rig.reload("");
    eventually("there is none", || !has_room());
    assert_eq!(c.place(served), "in");
    assert_eq!(header(&stranger.get("/"), "rushline-pass"), "");
}

#[test]
fn an_override_outlasts_a_reload_and_check_points_it_out() {
    let rig = &Rig::new("room.capacity = 1");
    rig.site.ok(&["room", "capacity", "3"]);
    rig.reload("room.capacity = 2");

    eventually("both show", || {
        rig.site.ok(&["room", "status"]).contains("3, overriding the file's 2")
    });
    let ran = rig.site.run(&["check"]);
    assert!(ran.out.contains("room: 2 people inside and up to 2000000 in line"), "{ran:?}");
    assert!((ran.out + &ran.err).contains("override the file: capacity"));
}

#[test]
fn mistakes_in_the_rooms_settings_are_named() {
    for (setting, complaint) in [
        ("opens = '2027-03-29 09:00'", "with its zone or offset"),
        ("opens = '2027-03-14T02:30[America/Los_Angeles]'", "gap"),
        ("idle = '0s'", "`room.idle` of 0"),
        ("places = 0", "`room.places`"),
        ("logo = 'page.html'", "does not end in"),
        ("template = 'page.html'", "{{status}}"),
        ("capasity = 3", "capasity"),
    ] {
        let site = Site::configured(&format!("[room]\ncapacity = 1\n{setting}"));
        site.write("page.html", "{{head}}");
        for command in ["check", "serve"] {
            let said = site.fails(&[command]);
            assert!(said.contains(complaint), "{command}: {said}");
        }
    }
}

#[test]
fn a_logo_and_a_template_are_served_from_outside() {
    let site = Site::configured("[room]\ncapacity = 0\nlogo = 'a.svg'\ntemplate = 'page.html'");
    site.write("a.svg", "<svg/>");
    site.write("page.html", "{{head}}Our own {{logo}}{{status}}");
    let served = &site.serve();
    let browser = Visitor::arrive(served).at(served).with("Accept", "text/html");

    assert!(browser.get("/").text.contains(r#"Our own <img src="/.rushline/logo""#));
    let logo = browser.get("/.rushline/logo");
    assert_eq!((logo.text.as_str(), header(&logo, "content-type")), ("<svg/>", "image/svg+xml"));
}

#[test]
fn at_opening_time_the_line_is_shuffled_and_the_seed_is_shown() {
    let opening = |time: Timestamp| format!("room.capacity = 1\nroom.opens = {time:.0}");
    let rig = &Rig::new(&opening(Timestamp::now() + SignedDuration::from_hours(1)));
    let status =
        || serde_json::from_str::<Value>(&rig.site.ok(&["room", "status", "--json"])).unwrap();
    let early = crowd::<20>(&rig.served);
    assert_eq!(early[0].place(&rig.served), "early");
    assert!(status()["draw"].is_null());

    rig.reload(&opening(Timestamp::now() + SignedDuration::from_secs(2)));
    eventually("it opens", || count(&rig.served, "admitting") == 1);

    let order = early.map(|it| it.place(&rig.served).parse::<i32>().unwrap_or(-1));
    assert!(!order.is_sorted() && (-1..19).all(|place| order.contains(&place)), "{order:?}");
    let draw = &status()["draw"];
    assert!(draw["people"] == 20 && draw["seed"].as_str().unwrap().len() == 16, "{draw}");
}

#[test]
fn observe_mode_lets_everyone_through_and_counts_who_would_wait() {
    let Rig { served, site, .. } = &Rig::new("mode = 'observe'\nroom.capacity = 1");
    let [a, b] = crowd(served);

    assert_eq!(places(served, [&a, &b]), ["in"; 2]);
    assert_eq!(Client::new(served.public).get("/").status, 200);
    assert_eq!(["inside", "waiting", "held_total"].map(|it| count(served, it)), [1, 1, 2]);
    assert!(site.run(&["room", "stop"]).err.contains("observe mode"));
}

#[test]
fn a_restored_store_has_an_empty_line_and_honours_links() {
    let site = Site::configured("room.capacity = 1");
    let served = site.serve();
    let [a, b] = crowd(&served);
    let link = site.ok(&["room", "link"]);
    site.ok(&["backup", "backup.db"]);
    assert!(served.stop().success());

    site.configure("store = 'restored.db'\nroom.capacity = 1");
    site.ok(&["restore", "backup.db"]);

    let served = &site.serve();
    assert_eq!(places(served, [&b, &a]), ["in", "0"]);
    a.at(served).get(link[link.find("/.rushline").unwrap()..].trim());
    assert_eq!(a.place(served), "in");
}
