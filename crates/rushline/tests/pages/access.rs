//! Who may use each route.

use regex::Regex;

use crate::campus::{Campus, ITEMS, location};

/// Each names another person in every way that a handler might be tempted to believe.
const ROUTES: [(&str, &str, &str); 13] = [
    ("GET", "/", ""),
    ("GET", "/search", "q=a"),
    ("GET", "/seats", "item=art"),
    ("GET", "/item", "id=art"),
    ("GET", "/basket", ""),
    ("GET", "/timetable", ""),
    ("GET", "/timetable.ics", ""),
    ("GET", "/history", ""),
    ("GET", "/cancel", "item=art"),
    ("POST", "/basket", "item=math"),
    ("POST", "/apply", "key=1&item=math&drop=art"),
    ("POST", "/cancel", "key=1&item=art"),
    ("POST", "/confirm", "key=1&item=art"),
];

fn as_s1(method: &str, path: &str, fields: &str) -> (String, String) {
    let fields = format!("{fields}&person=s1&me=s1&by=operator&override=full&reason=x");
    if method == "GET" {
        (format!("{path}?{fields}"), String::new())
    } else {
        (path.into(), fields)
    }
}

#[test]
fn the_table_has_every_route() {
    let route = Regex::new(r#"\.route\("(.*?)""#).unwrap();
    let routes: Vec<_> = route.captures_iter(include_str!("../../src/web/pages/mod.rs")).collect();
    assert!(routes.len() > 5);
    for route in routes {
        assert!(ROUTES.iter().any(|it| it.1 == &route[1]), "{} is not tried", &route[1]);
    }
}

#[test]
fn only_a_signed_in_person_gets_a_page_and_no_key_stands_in_for_one() {
    let campus = Campus::new(ITEMS, "");
    let revoked = campus.person("s2");
    campus.site.ok(&["links", "--revoke", "s2"]);
    let with_key = |role| {
        let key = format!("Bearer {}", campus.site.key(role));
        (role, campus.stranger().with("Authorization", &key))
    };
    let mut callers = vec![("stranger", campus.stranger()), ("revoked", revoked)];
    callers.extend(["viewer", "backend", "operator"].map(with_key));
    let before = campus.entries();

    for (who, browser) in &callers {
        for (method, path, fields) in ROUTES {
            let (path, form) = as_s1(method, path, fields);
            let reply = browser.send(method, &path, &form);
            let is_sent_away = match method {
                "GET" => reply.status == 303 && location(&reply).starts_with("/sign-in?next="),
                _ => reply.status == 401 && reply.text.contains("Nothing was changed"),
            };
            assert!(is_sent_away, "{who} {method} {path}: {reply:?}");
        }
    }
    assert_eq!(campus.entries(), before);
}

#[test]
fn a_person_sees_and_changes_only_their_own_record() {
    let campus = Campus::new(ITEMS, "");
    let (owner, other) = (campus.person("s1"), campus.person("s2"));
    let receipt = owner.send("POST", "/apply", "key=1&item=art");

    assert!(owner.get(location(&receipt)).text.contains("data-answer"));
    assert!(!other.get(location(&receipt)).text.contains("data-answer"));
    for (method, path, fields) in ROUTES {
        let shows_the_catalogue = ["/search", "/item"].contains(&path);
        let (path, form) = as_s1(method, path, fields);
        let reply = other.send(method, &path, &form);
        assert!([200, 303].contains(&reply.status), "{method} {path}: {reply:?}");
        assert_eq!(reply.headers["cache-control"], "no-store", "{path}");
        let leaks = ["Student 1", "Yours"].iter().any(|it| reply.text.contains(it));
        assert!(!leaks && (shows_the_catalogue || !reply.text.contains("Pottery")), "{reply:?}");
    }
    assert_eq!([campus.seats("s1"), campus.seats("s2")], [["art"], ["math"]]);
    assert_eq!(other.codes("/apply", "item=art&override=full&reason=x"), ["full"]);
}

#[test]
fn another_site_cannot_send_a_form_or_run_a_script() {
    let campus = Campus::new(ITEMS, "");
    let (person, before) = (campus.person("s1"), campus.entries());

    for (name, value) in [("Origin", "https://other.example"), ("Sec-Fetch-Site", "same-site")] {
        for (method, path, form) in ROUTES.into_iter().filter(|it| it.0 == "POST") {
            let reply = person.with(name, value).send(method, path, form);
            assert_eq!(reply.status, 403, "{path}");
            assert!(!reply.text.contains("<form") && !reply.headers.contains_key("set-cookie"));
        }
    }
    assert_eq!(campus.entries(), before);
    let policy = &person.get("/").headers["content-security-policy"];
    assert!(policy.to_str().unwrap().starts_with("default-src 'none'"));
    let away = person.send("POST", "/basket", "item=art&back=//other.example");
    assert_eq!(location(&away), "/");
}

#[test]
fn a_lost_browser_gets_a_page_and_a_program_gets_a_problem() {
    let campus = Campus::new(ITEMS, "");
    let person = campus.person("s1");

    assert_eq!(person.get("/nowhere").answer(), "not_found");
    for path in ["/nowhere", "/apply", "/item?id=nothing"] {
        let reply = person.with("Accept", "text/html").get(path);
        assert!(reply.status == 404 && reply.text.contains("<h1>There is no such"), "{reply:?}");
    }
}
