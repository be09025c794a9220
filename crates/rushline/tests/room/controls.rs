//! The operator's controls, by API and by command.

use serde_json::{Value, json};

use crate::{
    rig::Rig,
    support::{Client, Reply, Site, eventually},
    visitor::{Visitor, count, crowd, header, places},
};

fn patch(operator: &Client, change: Value) -> Reply {
    operator.send("PATCH", "/v1/room", &change.to_string()).unwrap()
}

#[test]
fn a_pause_holds_newcomers_and_a_stop_keeps_everyone_from_the_origin() {
    let Rig { served, site, origin } = &Rig::new("room.capacity = 5");
    let operator = served.private_client().with_key(&site.key("operator"));
    let a = Visitor::arrive(served);

    assert_eq!(patch(&operator, json!({"admission": "paused"})).json["state"], "paused");
    let b = Visitor::arrive(served);
    assert_eq!(places(served, [&a, &b]), ["in", "paused"]);

    patch(&operator, json!({"admission": "stopped"}));
    assert_eq!(places(served, [&a, &b]), ["stopped"; 2]);
    assert_eq!(Client::new(served.public).post("/hook", json!({})).status, 429);
    assert_eq!(origin.runs(), 1);

    patch(&operator, json!({"admission": null}));
    assert_eq!(places(served, [&a, &b]), ["in"; 2]);
}

#[test]
fn the_api_shows_what_overrides_the_file_and_refuses_what_is_wrong() {
    let Rig { served, site, .. } = &Rig::new("room.capacity = 1");
    let [operator, viewer] =
        ["operator", "viewer"].map(|role| served.private_client().with_key(&site.key(role)));
    let [_inside, _next, last] = crowd(served);

    let room = patch(&operator, json!({"capacity": 2, "message": " Soon "})).json;
    assert_eq!(room["overrides"], json!(["capacity", "message"]));
    assert!(room["capacity"] == 2 && room["configured_capacity"] == 1, "{room}");
    assert_eq!(last.at(served).get("/").json["message"], "Soon");
    let gate = &viewer.get("/v1/gate").json["room"];
    assert!(gate["capacity"] == 2 && gate["inside"] == 2 && gate["waiting"] == 1, "{gate}");

    let long = "x".repeat(1001);
    for wrong in [json!({"capacity": -1}), json!({"admission": "shut"}), json!({"message": long})] {
        assert_eq!(patch(&operator, wrong).status, 400);
    }
    assert_eq!(patch(&viewer, json!({"capacity": 9})).status, 403);
    for path in ["/v1/room/reset", "/v1/room/links"] {
        assert_eq!(viewer.post(path, json!({})).status, 403);
    }
    assert_eq!(served.private_client().get("/v1/room").status, 401);

    assert_eq!(operator.post("/v1/room/reset", json!({})).json["waiting"], 0);
    patch(&operator, json!({"capacity": null, "message": null}));
    assert_eq!(viewer.get("/v1/room").json["overrides"], json!([]));
}

#[test]
fn the_command_steers_a_running_server() {
    let Rig { served, site, .. } = &Rig::new("room.capacity = 1");
    let [a, b, c] = crowd(served);

    assert!(site.ok(&["room", "capacity", "2"]).contains("2, overriding the file's 1"));
    b.until(served, "in");
    site.ok(&["room", "pause"]);
    c.until(served, "paused");
    site.ok(&["room", "stop"]);
    a.until(served, "stopped");
    site.ok(&["room", "resume"]);
    site.ok(&["room", "message", "Back at ten"]);
    eventually("it is shown", || c.at(served).get("/").json["message"] == "Back at ten");

    site.ok(&["room", "clear"]);
    let status: Value = serde_json::from_str(&site.ok(&["room", "status", "--json"])).unwrap();
    assert!(status["capacity"] == 1 && status["overrides"] == json!([]), "{status}");

    let reset = ["room", "reset", "--everyone", "--dry-run"];
    assert_eq!(site.ok(&reset), "Would end places: 1, passes: 2.\n");
    assert_eq!(site.ok(&reset[..3]), "Ended places: 1, passes: 2.\n");
    eventually("it is empty", || count(served, "inside") == 0);
}

#[test]
fn an_order_given_before_the_first_start_holds() {
    let site = Site::configured("room.capacity = 7");
    assert!(site.ok(&["room", "pause"]).contains("capacity  7"));
    let served = &site.serve();
    assert_eq!(Visitor::arrive(served).place(served), "paused");
}

#[test]
fn links_from_the_command_and_the_api_skip_the_line() {
    let Rig { served, site, origin } =
        &Rig::new("public_url = 'http://site.test/'\nroom.capacity = 0");
    let operator = served.private_client().with_key(&site.key("operator"));
    let printed = site.ok(&["room", "link", "--count", "2", "--to", "/vip?day=2"]);
    let made = operator.post("/v1/room/links", json!({"to": "/vip?day=2", "lasts": "1h"})).json;

    for link in printed.lines().chain(made["links"][0].as_str()) {
        let path = link.strip_prefix("http://site.test").unwrap();
        let guest = Visitor::from(served, path).at(served);
        assert_eq!(guest.get(header(&guest.get(path), "location")).status, 200);
        assert_eq!(origin.last().subject(), "/vip?day=2");
    }
    assert_eq!((count(served, "guests"), count(served, "inside")), (3, 0));
    assert!(site.fails(&["room", "link", "--to", "https://a.example"]).contains("is a path"));
    assert_eq!(operator.post("/v1/room/links", json!({"count": 0})).status, 400);
}

#[test]
fn without_a_room_the_controls_say_how_to_add_one() {
    let site = Site::new();
    assert!(site.fails(&["room", "pause"]).contains("adding `[room]`"));
    assert_eq!(site.serve().client(&site.key("viewer")).get("/v1/room").answer(), "no_room");
}
