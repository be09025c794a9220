use rushline_ledger::Edit;
use serde_json::json;

use crate::{
    link, school, signed_in,
    support::{Client, item},
    who,
};

#[test]
fn every_route_answers_each_kind_of_caller_as_it_should() {
    let site = school("");
    let served = site.serve();
    let [own, other] = ["s1", "s2"].map(|person| signed_in(&served, &link(&site, person)));
    let [viewer, backend, operator] =
        ["viewer", "backend", "operator"].map(|role| served.client(&site.key(role)));
    let callers = [Client::new(served.public), other, own, viewer, backend, operator];
    let items = r#"{"items": ["pottery"]}"#;
    let waived = r#"{"items": ["pottery"], "override": ["full"], "reason": "x"}"#;
    let held_long = r#"{"items": ["pottery"], "hold": "16m"}"#;
    let batch = r#"[{"action": "check", "person": "s1", "items": ["pottery"]}]"#;
    // A stranger, another person, the person, a viewer, a backend and an operator.
    for (method, path, body, expected) in [
        ("GET", "/v1/items", "", [401, 200, 200, 200, 200, 200]),
        ("GET", "/v1/items/pottery", "", [401, 200, 200, 200, 200, 200]),
        ("GET", "/v1/people/s1", "", [401, 403, 200, 200, 200, 200]),
        ("GET", "/v1/people/absent", "", [401, 403, 403, 404, 404, 404]),
        ("GET", "/v1/people/me", "", [401, 200, 200, 404, 404, 404]),
        ("POST", "/v1/people/s1/check", items, [401, 403, 200, 200, 200, 200]),
        ("POST", "/v1/people/s1/apply", held_long, [401, 403, 403, 403, 200, 200]),
        ("POST", "/v1/people/s1/confirm", items, [401, 403, 200, 403, 200, 200]),
        ("POST", "/v1/people/s1/cancel", items, [401, 403, 200, 403, 200, 200]),
        ("POST", "/v1/people/s1/apply", items, [401, 403, 200, 403, 200, 200]),
        ("POST", "/v1/people/s1/apply", waived, [401, 403, 403, 403, 403, 200]),
        ("POST", "/v1/people/s1/check", waived, [401, 403, 403, 403, 403, 200]),
        ("POST", "/v1/batch", batch, [401, 403, 403, 200, 200, 200]),
        ("GET", "/v1/journal", "", [401, 403, 403, 200, 200, 200]),
        ("PATCH", "/v1/people/s1", r#"{"name": "x"}"#, [401, 403, 403, 403, 403, 200]),
        ("PATCH", "/v1/people/me", r#"{"name": "x"}"#, [401, 403, 403, 403, 403, 404]),
        ("PATCH", "/v1/items/pottery", r#"{"capacity": 9}"#, [401, 403, 403, 403, 403, 200]),
        ("GET", "/sign-in", "", [200, 303, 303, 200, 200, 200]),
        ("GET", "/sign-in/link/x", "", [401; 6]),
        ("GET", "/sign-in/provider", "", [404; 6]),
        ("GET", "/sign-in/callback", "", [404; 6]),
        ("POST", "/sign-in/mail", "", [404; 6]),
        ("GET", "/sign-in/mail/x", "", [404; 6]),
        ("GET", "/sign-out", "", [405; 6]),
        ("POST", "/sign-out", "", [303; 6]),
    ] {
        let statuses = callers.each_ref().map(|it| it.send(method, path, body).unwrap().status);
        assert_eq!(statuses, expected, "{method} {path} {body}");
    }
    let cookie = Client::new(served.public).get(&link(&site, "s1"));
    let privately = served.private_client().with("Cookie", crate::cookie_of(&cookie));
    assert_eq!(privately.get("/v1/gate").status, 403);
}

#[test]
fn a_person_acts_as_me_and_nothing_of_theirs_is_cached() {
    let site = school("");
    let served = site.serve();
    let browser = signed_in(&served, &link(&site, "s1"));
    let held = browser.post("/v1/people/me/apply", json!({"items": ["pottery"], "hold": "15m"}));
    assert_eq!(held.answer(), "held");
    let record = browser.get("/v1/people/me");
    assert_eq!(record.json["seats"][0]["item"], "pottery");
    assert_eq!(record.headers["cache-control"], "no-store");
    let feed = served.client(&site.key("viewer")).get("/v1/journal").json;
    let entry = &feed["entries"][held.json["seq"].as_u64().unwrap() as usize - 1];
    assert_eq!([&entry["by"], &entry["person"]], ["self", "s1"]);
}

#[test]
fn a_write_from_another_site_changes_nothing() {
    let site = school("public_url = 'http://register.example'");
    let served = site.serve();
    let browser = signed_in(&served, &link(&site, "s1"));
    let host = format!("http://{}", served.public);
    for (name, value, answer) in [
        ("Origin", "https://other.example", "forbidden"),
        ("Origin", "http://register.example.other.example", "forbidden"),
        ("Origin", "http://127.0.0.1:1", "forbidden"),
        ("Origin", "null", "forbidden"),
        ("Sec-Fetch-Site", "cross-site", "forbidden"),
        ("Sec-Fetch-Site", "same-site", "forbidden"),
        ("Sec-Fetch-Site", "same-origin", "granted"),
        ("Origin", "http://register.example", "granted"),
        ("Origin", &host, "granted"),
    ] {
        let browser = browser.with(name, value);
        assert_eq!(browser.apply("me", "pottery").answer(), answer, "{name}: {value}");
        assert_eq!(browser.taken("pottery"), u64::from(answer == "granted"));
    }
}

#[test]
fn one_hasty_person_is_slowed_and_nobody_else() {
    let site = school("");
    let served = site.serve();
    let [hasty, calm] = ["s1", "s2"].map(|person| signed_in(&served, &link(&site, person)));
    let mut replies = (0..20_000).map(|_| hasty.get("/v1/people/me")).enumerate();
    let (served_first, refusal) = replies.find(|(_, reply)| reply.status != 200).unwrap();
    assert!(served_first >= 100);
    assert_eq!((refusal.status, refusal.answer()), (429, "too_fast"));
    assert_eq!(refusal.headers["retry-after"], "1");
    assert_eq!(who(&calm), "s2");
    assert_eq!(served.client(&site.key("backend")).apply("s1", "pottery").answer(), "granted");
}

#[test]
fn ids_that_name_nothing_are_not_stored_and_long_ones_use_up_the_allowance() {
    let site = school("");
    let long = |n| format!("{n:0200}");
    site.edit(&Edit::items([item(&long(0), 0)]));
    let (served, path) = (site.serve(), link(&site, "s1"));
    let (browser, viewer) = (signed_in(&served, &path), served.client(&site.key("viewer")));
    let ask =
        |ids: Vec<String>| browser.post("/v1/people/me/apply", json!({"items": ids, "drop": ids}));

    let refused = ask((1..=100).map(long).collect());
    assert_eq!(refused.answer(), "unknown_item");
    let after = refused.json["seq"].as_u64().unwrap() - 1;
    assert!(viewer.get(&format!("/v1/journal?after={after}")).text.len() < 1000);

    let answers: Vec<_> = (0..10).map(|_| ask(vec![long(0); 100])).collect();
    assert_eq!(answers.iter().filter(|it| it.answer() == "full").count(), 5);
    assert_eq!((answers[9].status, answers[9].answer()), (429, "too_fast"));
    assert_ne!(answers[9].headers["retry-after"], "1");

    // It is in the store, and signing in and out again is no way around it.
    let other_node = site.serve();
    assert_eq!(Client::new(other_node.public).get(&path).status, 429);
    crate::sign_out::sign_out(&browser);
    assert_eq!(who(&browser), "unauthenticated");
    site.ok(&["audit"]);
}

#[test]
fn a_header_is_believed_only_from_a_trusted_proxy() {
    for (proxy, expected) in [("127.0.0.1", "s1"), ("192.0.2.0/24", "unauthenticated")] {
        let site =
            school(&format!("trusted_proxies = ['{proxy}']\n[sign_in]\nheader = 'Remote-User'"));
        let served = site.serve();
        let client = Client::new(served.public).with("X-Forwarded-For", "192.0.2.1");
        let named = client.with("remote-user", "s1");
        assert_eq!(who(&named), expected);
        assert_ne!(
            named.with("Origin", "https://other.example").apply("me", "pottery").status,
            200
        );
        for nobody in ["", "(null)"] {
            assert_eq!(who(&client.with("Remote-User", nobody)), "unauthenticated");
        }
        let twice = ureq::get(format!("http://{}/v1/people/me", served.public));
        let twice = twice.config().proxy(None).build().header("Remote-User", "s1");
        assert!(matches!(
            twice.header("Remote-User", "s2").call(),
            Err(ureq::Error::StatusCode(401))
        ));
    }
}

#[test]
fn a_way_in_that_cannot_be_safe_or_cannot_work_stops_the_server() {
    let site = school("");
    for (toml, expected) in [
        ("[sign_in]\nheader = 'Remote-User'", "`trusted_proxies` lists none"),
        ("trusted_proxies = ['0.0.0.0/0']\n[sign_in]\nheader = 'A'", "every address"),
        ("[sign_in]\nemail = true", "needs a `[mail]` section"),
        ("[sign_in]\nclient_secret = 'hunter2'", "`sign_in.issuer`"),
        ("[sign_in]\nissuer = 'http://a.example'\nclient_id = 'a'", "https://"),
    ] {
        site.configure(toml);
        for command in ["check", "serve"] {
            let said = site.fails(&[command]);
            assert!(said.contains(expected) && !said.contains("hunter2"), "{said}");
        }
    }
}
