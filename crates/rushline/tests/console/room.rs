use serde_json::Value;

use crate::{
    browser::{Browser, captured, says},
    support::{Client, Site},
};

const ROOM: &str = "/console/room";

#[test]
fn each_control_changes_the_room_that_the_command_line_sees() {
    let site = Site::configured("[room]\ncapacity = 5");
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let room = || serde_json::from_str::<Value>(&site.ok(&["room", "status", "--json"])).unwrap();
    for (order, state) in [("pause", "paused"), ("stop", "stopped"), ("resume", "open")] {
        browser.submit(ROOM, &[("order", order)]);
        assert_eq!(room()["state"], state);
    }
    for (typed, capacity) in [("1200", 1200), ("0", 0), ("", 5)] {
        browser.submit(ROOM, &[("order", "capacity"), ("capacity", typed)]);
        assert_eq!(room()["capacity"], capacity);
    }
    let page = browser.submit(ROOM, &[("order", "message"), ("message", "\"><blink>Sold out")]);
    assert!(!page.contains("<blink>") && page.contains("Sold out"));
    assert_eq!(room()["message"], "\"><blink>Sold out");
    says(&browser.submit(ROOM, &[("order", "message")]), "The message is taken down");

    let before = room();
    for form in [
        [("order", "capacity"), ("capacity", "-1")],
        [("order", "message"), ("message", &"m".repeat(1001))],
        [("order", "links"), ("to", "elsewhere")],
        [("order", "dance"), ("capacity", "1")],
    ] {
        assert_eq!(browser.post(ROOM, &form).status, 400, "{form:?}");
    }
    assert_eq!(room(), before);
}

#[test]
fn a_room_with_no_capacity_shows_none_and_can_be_given_one() {
    let origin = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = origin.local_addr().unwrap();
    let site = Site::configured(&format!("origin.url = 'http://{address}'\n[room]"));
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let set = |typed| browser.submit(ROOM, &[("order", "capacity"), ("capacity", typed)]);
    says(&set("1200"), "of 1,200 slots");
    says(&set(""), "as the site has headroom");
}

#[test]
fn a_link_made_in_the_console_skips_the_line_until_the_room_is_reset() {
    let site = Site::configured("public_url = 'http://a.example'\n[room]\ncapacity = 0");
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let page = browser.post(ROOM, &[("order", "links"), ("count", "2"), ("to", "/v1/items")]).text;
    assert_eq!(page.matches("http://a.example/").count(), 2);
    let link = captured(r"http://a.example(\S+)", &page).unwrap();
    Client::new(served.public).get(&link);
    says(&browser.page(ROOM, &[]), "In by a link 1");
    says(&browser.submit(ROOM, &[("order", "reset"), ("everyone", "yes")]), "In by a link 0");
}

#[test]
fn without_a_room_the_page_says_how_to_get_one() {
    let site = Site::new();
    let served = site.serve();
    let browser = Browser::by_link(&served);
    assert!(!browser.page("/console", &[]).contains(ROOM));
    says(&browser.get(ROOM, &[]).text, "Add [room] to the configuration");
}
