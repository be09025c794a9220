//! What `/v1` answers.

use jiff::civil::Weekday;
use rushline_ledger::{Edit, Item, Meeting, Person, Weekly};
use serde_json::{Value, json};

use crate::support::{Client, Served, Site, item};

fn serving(items: impl IntoIterator<Item = Item>) -> (Site, Served, Client) {
    let site = Site::with_items(items);
    let server = site.serve();
    let client = server.client(&site.key("operator"));
    (site, server, client)
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|element| &element[field]).collect()
}

#[test]
fn a_refusal_is_a_problem_that_names_the_item_rule_and_value() {
    let (_site, _server, client) = serving([item("x", 1)]);
    client.apply("a", "x");

    let reply = client.apply("b", "x");

    assert_eq!(reply.status, 409);
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    let expected = json!({
        "status": 409, "title": "Conflict", "code": "full", "item": "x", "capacity": 1, "free": 0,
        "seq": 5, "detail": "x is full: its capacity is 1.",
    });
    assert_eq!(reply.json, expected);
    assert_eq!(
        (client.apply("b", "y").status, client.get("/v1/items/y").answer()),
        (404, "unknown_item")
    );
}

#[test]
fn a_check_answers_as_applying_would_and_records_nothing() {
    let (site, _server, client) = serving([item("x", 1), item("y", 0)]);
    let before = site.driver().machine().seq();

    let check = |item| client.post("/v1/people/a/check", json!({"items": [item]}));

    assert_eq!(check("x").json, json!({"outcome": "granted", "changed": true, "seq": before}));
    assert_eq!(check("y").answer(), "full");
    assert_eq!(site.driver().machine().seq(), before);
}

#[test]
fn a_repeated_idempotency_key_gets_the_first_answer_even_after_a_restart() {
    let site = Site::with_items([item("x", 1), item("y", 1)]);
    let (key, other_key, server) = (site.key("backend"), site.key("operator"), site.serve());
    let first = server.client(&key).with("Idempotency-Key", "k").apply("a", "x");
    let refused = server.client(&key).with("Idempotency-Key", "k").apply("b", "x");
    server.client(&key).post("/v1/people/a/cancel", json!({"items": ["x"]}));
    drop(server);

    let server = site.serve();
    let client = server.client(&key).with("Idempotency-Key", "k");
    assert_eq!((first.answer(), refused.answer()), ("granted", "full"));
    assert_eq!(client.apply("a", "x").json, first.json);
    assert_eq!(client.apply("b", "x").json, refused.json);
    assert_eq!(client.taken("x"), 0);
    let reused = client.apply("a", "y");
    assert_eq!((reused.status, reused.answer()), (422, "key_reused"));
    assert_eq!(client.with_key(&other_key).apply("a", "y").answer(), "granted");
}

#[test]
fn a_batch_is_decided_in_order_and_each_command_has_its_own_status() {
    let (_site, _server, client) = serving([item("x", 1)]);
    let command = |action, person| json!({"action": action, "person": person, "items": ["x"]});
    let batch = json!([
        command("apply", "a"),
        command("apply", "b"),
        command("cancel", "a"),
        command("check", "b"),
        command("apply", "a"),
    ]);
    let keyed = client.with("Idempotency-Key", "whole");

    let answers = keyed.post("/v1/batch", batch.clone()).json;

    assert_eq!(each(&answers, "status"), [200, 409, 200, 200, 200]);
    assert_eq!(
        (&answers[1]["code"], &answers[2]["outcome"]),
        (&json!("full"), &json!("cancelled"))
    );
    let again = keyed.post("/v1/batch", batch).json;
    assert_eq!([0, 1, 2, 4].map(|index| &again[index]), [0, 1, 2, 4].map(|index| &answers[index]));
    assert_eq!(client.post("/v1/batch", vec![command("apply", "a"); 1000].into()).status, 200);
    assert_eq!(
        client.post("/v1/batch", vec![command("apply", "a"); 1001].into()).answer(),
        "too_large"
    );
}

#[test]
fn bad_input_names_its_field_and_changes_nothing() {
    let (site, _server, client) = serving([item("x", 1)]);
    let before = site.driver().machine().seq();
    let (apply, nested) = ("/v1/people/a/apply", "[".repeat(100_000));
    let good_then_bad =
        r#"[{"action":"apply","person":"a","items":["x"]},{"action":"apply","items":["x"]}]"#;
    let table = [
        (apply, "", "EOF"),
        (apply, "{}", "`items`"),
        (apply, r#"{"items":[]}"#, "`items`"),
        (apply, r#"{"items":"x"}"#, "`items`"),
        (apply, r#"{"items":[7]}"#, "`items[0]`"),
        (apply, r#"{"items":[""]}"#, "`items`"),
        (apply, r#"{"items":["x"],"quantiy":2}"#, "`quantiy`"),
        (apply, r#"{"items":["x"],"quantity":0}"#, "`quantity`"),
        (apply, r#"{"items":["x"],"quantity":-1}"#, "`quantity`"),
        (apply, r#"{"items":["x"],"credits":1.005}"#, "`credits`"),
        (apply, r#"{"items":["x"],"hold":"soon"}"#, "`hold`"),
        (apply, r#"{"items":["x"],"override":["full"]}"#, "`reason`"),
        (apply, r#"{"items":["x"],"override":["busy"],"reason":"r"}"#, "`override`"),
        (apply, r#"{"items":["x"],"person":"b"}"#, "`person`"),
        (apply, &nested, "JSON"),
        ("/v1/people/a/cancel", r#"{"items":["x"],"quantity":1}"#, "`quantity`"),
        ("/v1/people/%00/apply", r#"{"items":["x"]}"#, "`id`"),
        ("/v1/people/%ff/apply", r#"{"items":["x"]}"#, "UTF-8"),
        ("/v1/batch", good_then_bad, "[1]: `person`"),
    ];
    for (path, body, named) in table {
        let reply = client.send("POST", path, body).unwrap();
        assert_eq!((reply.status, reply.answer()), (400, "bad_request"), "{body:.80}");
        assert!(
            reply.json["detail"].as_str().unwrap().contains(named),
            "{body:.80}: {}",
            reply.text
        );
    }
    for query in ["items?limit=0", "items?day=someday", "items?free=maybe", "journal?after=-1"] {
        assert_eq!(client.get(&format!("/v1/{query}")).answer(), "bad_request", "{query}");
    }
    assert_eq!(client.get(apply).answer(), "method_not_allowed");
    assert_eq!(site.driver().machine().seq(), before);
}

#[test]
fn items_can_be_searched_and_paged() {
    let days = [Weekday::Thursday].into_iter().collect();
    let meetings =
        vec![Meeting::Weekly(Weekly { days, start: 600, end: 650, from: None, until: None })];
    let (_site, _server, client) = serving([
        Item { title: "École of Pottery".into(), meetings, ..item("00123", 1) },
        Item { title: "Glazes (and pottery)".into(), tags: vec!["Arts".into()], ..item("123", 0) },
        Item::new("a/b c"),
    ]);
    let table = [
        ("q=&day=&tag=&free=&after=&limit=", vec!["00123", "123", "a/b c"]),
        ("q=POTTERY", vec!["00123", "123"]),
        ("q=pottery+%C3%A9cole", vec!["00123"]),
        ("q=(and", vec!["123"]),
        ("day=Th", vec!["00123"]),
        ("day=2027-03-04", vec!["00123"]),
        ("day=tue", vec![]),
        ("tag=arts", vec!["123"]),
        ("free=true", vec!["00123", "a/b c"]),
        ("after=00123&limit=1", vec!["123"]),
    ];
    for (query, expected) in table {
        assert_eq!(
            each(&client.get(&format!("/v1/items?{query}")).json["items"], "id"),
            expected,
            "{query}"
        );
    }
    assert_eq!(client.get("/v1/items?limit=2").json["next"], "123");
    assert_eq!(client.get("/v1/items?limit=3").json["next"], Value::Null);
    let shown = client.get("/v1/items/00123").json;
    assert_eq!(shown["meetings"], json!([{"days": ["thu"], "start": "10:00", "end": "10:50"}]));
    assert_eq!(client.get("/v1/items/a%2Fb%20c").json["free"], Value::Null);
}

#[test]
fn once_people_are_imported_only_they_can_apply() {
    let (site, _server, client) = serving([item("x", 5)]);
    assert_eq!(client.get("/v1/people/b").json["seats"], json!([]));

    site.edit(&Edit::people([Person::new("a")]));

    assert_eq!(client.apply("a", "x").answer(), "granted");
    assert_eq!(
        (client.apply("b", "x").status, client.get("/v1/people/b").answer()),
        (404, "unknown_person")
    );
}

#[test]
fn a_waitlist_a_hold_and_an_override_work_over_http() {
    let (_site, _server, client) = serving([item("x", 1)]);
    let apply = |person: &str, body| client.post(&format!("/v1/people/{person}/apply"), body);
    assert_eq!(apply("a", json!({"items": ["x"], "hold": "1h"})).answer(), "held");
    assert_eq!(apply("b", json!({"items": ["x"], "waitlist": true})).json["position"], 1);
    assert_eq!(client.get("/v1/people/b").json["waiting"], json!([{"item": "x", "position": 1}]));
    assert_eq!(client.post("/v1/people/a/confirm", json!({"items": ["x"]})).answer(), "granted");

    let forced =
        apply("c", json!({"items": ["x"], "override": ["full", "clash"], "reason": "graduating"}));

    let seq = forced.json["seq"].as_u64().unwrap();
    let entry = &client.get(&format!("/v1/journal?after={}", seq - 1)).json["entries"][0];
    let recorded = [&entry["by"], &entry["overrode"], &entry["reason"]];
    assert_eq!(recorded, [&json!("operator"), &json!(["full"]), &json!("graduating")]);
    assert_eq!(client.taken("x"), 2);
}

#[test]
fn an_edit_changes_only_its_fields_and_more_capacity_goes_to_the_waitlist() {
    let (_site, _server, client) = serving([item("x", 0)]);
    client.post("/v1/people/a/apply", json!({"items": ["x"], "waitlist": true}));
    let patch = |path, body| client.send("PATCH", path, body).unwrap();

    let edited = patch("/v1/items/x", r#"{"capacity": 1}"#).json;

    assert_eq!(["credits", "capacity", "taken", "waiting"].map(|it| &edited[it]), [3, 1, 1, 0]);
    assert_eq!(patch("/v1/items/y", r#"{"capacity": 1}"#).answer(), "unknown_item");
    assert!(patch("/v1/items/x", r#"{"capacity": "lots"}"#).text.contains("capacity"));
    assert_eq!(
        patch("/v1/people/b", r#"{"blocked": "unpaid fees"}"#).json["blocked"],
        "unpaid fees"
    );
    assert_eq!(
        (client.apply("b", "x").answer(), client.apply("c", "x").answer()),
        ("blocked", "full")
    );
}

#[test]
fn an_idle_server_ends_a_hold_by_itself() {
    let (site, _server, client) = serving([item("x", 1)]);
    client.post("/v1/people/a/apply", json!({"items": ["x"], "hold": "200ms"}));

    crate::support::eventually("the hold lapses", || {
        site.driver().machine().catalogue().get("x").unwrap().taken == 0
    });

    assert_eq!(client.post("/v1/people/a/confirm", json!({"items": ["x"]})).answer(), "expired");
}

#[test]
fn the_feed_gives_every_entry_once_whatever_the_page_size() {
    let (_site, _server, client) = serving((0..2500).map(|number| item(&number.to_string(), 1)));
    client.apply("a", "7");

    for limit in [1000, 777] {
        let (mut after, mut last) = (0, Value::Null);
        loop {
            let page = client.get(&format!("/v1/journal?after={after}&limit={limit}")).json;
            let entries = page["entries"].as_array().unwrap();
            for entry in entries {
                after += 1;
                assert_eq!(entry["seq"], after);
                last = entry.clone();
            }
            assert_eq!(page["next"], after);
            if entries.is_empty() {
                break;
            }
        }
        assert_eq!(
            (after, &last["type"], &last["person"]),
            (2503, &json!("decision"), &json!("a"))
        );
        assert!(last["at"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    }
}

#[test]
fn every_operation_in_the_description_exists() {
    let (_site, server, _) = serving([]);
    let stranger = server.private_client();
    let description = stranger.get("/v1/openapi.json").json;
    let paths = description["paths"].as_object().unwrap();

    assert!(paths.contains_key("/v1/people/{id}/apply"));
    for (path, operations) in paths {
        for method in operations.as_object().unwrap().keys() {
            let reply =
                stranger.send(&method.to_uppercase(), &path.replace("{id}", "x"), "").unwrap();
            assert_eq!(reply.status, 401, "{method} {path}");
        }
    }
}

#[test]
fn metrics_count_answers_and_name_nobody() {
    let (_site, server, client) = serving([item("secret-item", 1)]);
    client.apply("someone", "secret-item");
    client.apply("another", "secret-item");

    assert_eq!(server.metric(r#"rushline_decisions_total{answer="granted"}"#), 1.0);
    assert_eq!(server.metric(r#"rushline_decisions_total{answer="full"}"#), 1.0);
    let metrics = server.private_client().get("/metrics").text;
    assert!(!metrics.contains("someone") && !metrics.contains("secret-item"));
    assert!(server.log().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}

#[test]
fn an_empty_key_on_a_batch_and_an_array_for_an_object_are_refused() {
    let site = Site::with_items([item("x", 5)]);
    let (key, server) = (site.key("operator"), site.serve());
    let (client, batch) =
        (server.client(&key), json!([{"action": "apply", "person": "a", "items": ["x"]}]));

    assert_eq!(client.with("Idempotency-Key", "").post("/v1/batch", batch).status, 400);
    assert_eq!(client.post("/v1/room/reset", json!([true])).status, 400);
    assert_eq!(client.taken("x"), 0);
}
