use std::collections::BTreeSet;

use rushline_ledger::Edit;

use crate::{
    browser::{Browser, Form, captured, says},
    support::{Client, Reply, Served, Site, item},
};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Who {
    Stranger,
    Person,
    Viewer,
    Backend,
    Operator,
}
use Who::*;

const FILE: &str = r#"name="file" value="(.*?)""#;
const SEAT: Form = &[("person", "s1"), ("item", "pottery")];
const CANCEL: Form = &[("id", "spare"), ("reason", "rain")];

/// Every route with a request that would work, the least who may send it, and what they then get.
const ROUTES: [(&str, &str, Form, Who, u16); 38] = [
    ("GET", "/console/enter", &[("token", "guess")], Stranger, 401),
    ("POST", "/console/sign-in", &[("key", "guess")], Stranger, 401),
    ("GET", "/console", &[], Viewer, 200),
    ("GET", "/console/live", &[], Viewer, 200),
    ("GET", "/console/checks", &[], Viewer, 200),
    ("GET", "/console/items", &[], Viewer, 200),
    ("GET", "/console/item", &[("id", "pottery")], Viewer, 200),
    ("GET", "/console/people", &[], Viewer, 200),
    ("GET", "/console/person", &[("id", "s1")], Viewer, 200),
    ("GET", "/console/history", &[("person", "s1")], Viewer, 200),
    ("GET", "/console/rules", &[], Viewer, 200),
    ("GET", "/console/rules/text", &[], Viewer, 200),
    ("GET", "/console/room", &[], Viewer, 200),
    ("GET", "/console/room/live", &[], Viewer, 200),
    ("GET", "/console/download", &[], Viewer, 200),
    ("GET", "/console/export", &[("what", "people"), ("format", "csv")], Viewer, 200),
    ("GET", "/console/seat", SEAT, Backend, 200),
    ("POST", "/console/seat", SEAT, Backend, 303),
    ("GET", "/console/item/edit", &[("id", "pottery")], Operator, 200),
    ("POST", "/console/item/edit", &[("editing", "pottery"), ("capacity", "9")], Operator, 303),
    ("GET", "/console/item/cancel", CANCEL, Operator, 200),
    ("POST", "/console/item/cancel", CANCEL, Operator, 303),
    ("GET", "/console/person/edit", &[("id", "s1")], Operator, 200),
    ("POST", "/console/person/edit", &[("editing", "s1"), ("groups", "a")], Operator, 303),
    ("GET", "/console/person/link", &[("id", "s1")], Operator, 200),
    ("POST", "/console/person/link", &[("id", "s2")], Operator, 303),
    ("GET", "/console/links", &[("format", "csv")], Operator, 200),
    ("POST", "/console/rules", &[("max_credits", "9")], Operator, 303),
    ("POST", "/console/rules/text", &[("text", "max_credits = 8")], Operator, 303),
    ("POST", "/console/room", &[("order", "pause")], Operator, 303),
    ("GET", "/console/upload", &[], Operator, 200),
    ("POST", "/console/upload", &[], Operator, 303),
    ("GET", "/console/upload/review", &[], Operator, 200),
    ("POST", "/console/upload/review", &[], Operator, 303),
    ("GET", "/console/keys", &[], Operator, 200),
    ("POST", "/console/keys", &[("name", "new"), ("role", "viewer")], Operator, 200),
    ("POST", "/console/keys/revoke", &[("name", "new")], Operator, 303),
    ("POST", "/console/sign-out", &[], Viewer, 303),
];

fn site() -> Site {
    let site = Site::configured("[room]\ncapacity = 100");
    site.edit(&Edit::items([item("pottery", 1), item("spare", 1)]));
    site.edit(&Edit::people(["s1", "s2"].map(rushline_ledger::Person::new)));
    site
}

/// Cookies reach every port of a host, so a person's would reach the console too.
fn person(site: &Site, served: &Served) -> Browser {
    let links = site.ok(&["links", "s1"]);
    let path = &links[links.find("/sign-in").unwrap()..];
    Browser::given_cookie(served, &Client::new(served.public).get(path.trim()))
}

/// Some forms also carry what the page that they are on gave them, here to `operator`.
fn send(browser: &Browser, operator: &Browser, (method, path, form): (&str, &str, Form)) -> Reply {
    match (method, path) {
        ("POST", "/console/upload") => browser.send_file("items", "a.csv", "id\nnew"),
        (_, "/console/upload/review") => {
            let page = operator.upload("items", "id\nnew");
            match method {
                "GET" => browser.get(path, &[("file", &captured(FILE, &page).unwrap())]),
                _ => browser.import(&page, &[]),
            }
        }
        ("POST", "/console/rules" | "/console/rules/text") => {
            browser.fill(path, &operator.page(path, &[]), form)
        }
        ("GET", _) => browser.get(path, form),
        _ => browser.post(path, form),
    }
}

#[test]
fn the_table_has_every_route() {
    let served =
        rushline::web::console::catalogue().map(|(method, path)| (method.to_string(), path));
    let tried = ROUTES.map(|(method, path, ..)| (method.to_owned(), path));
    assert_eq!(served.collect::<BTreeSet<_>>(), tried.into());
}

#[test]
fn each_route_serves_its_roles_and_no_lesser_one() {
    let site = site();
    let keys = ["viewer", "backend", "operator"].map(|role| site.key(role));
    let served = site.serve();
    let [viewer, backend, operator] = keys.map(|key| Browser::by_key(&served, &key));
    let everyone = [
        (Stranger, Browser::stranger(&served)),
        (Person, person(&site, &served)),
        (Viewer, viewer),
        (Backend, backend),
        (Operator, operator.clone()),
    ];
    let seq = || site.driver().machine().seq();
    let is_paused = || site.ok(&["room", "status"]).contains("paused");
    for (method, path, form, least, success) in ROUTES {
        for (who, browser) in &everyone {
            let (before, reply) = (seq(), send(browser, &operator, (method, path, form)));
            let expected = match who {
                _ if *who >= least => success,
                Stranger | Person => 401,
                _ => 403,
            };
            let case = format!("{who:?}: {method} {path}\n{}", reply.text);
            assert_eq!(reply.status, expected, "{case}");
            assert_eq!(reply.headers["cache-control"], "no-store", "{case}");
            let elsewhere = ["/console/upload", "/console/room"].contains(&path);
            let writes = method == "POST" && least > Viewer && *who >= least && !elsewhere;
            assert_eq!(seq() > before, writes, "{case}");
            if (method, path) == ("POST", "/console/room") {
                assert_eq!(is_paused(), *who == Operator, "{case}");
            }
        }
    }
}

#[test]
fn another_site_cannot_send_any_form() {
    let site = site();
    let served = site.serve();
    let (operator, before) = (Browser::by_link(&served), site.driver().machine().seq());
    let sibling = format!("http://{}", served.public);
    for (name, value) in [("Origin", &*sibling), ("Sec-Fetch-Site", "same-site")] {
        for (method, path, form, ..) in ROUTES.into_iter().filter(|route| route.0 == "POST") {
            let reply =
                send(&Browser(operator.0.with(name, value)), &operator, (method, path, form));
            assert_eq!(reply.status, 403, "{path}");
        }
    }
    assert_eq!(site.driver().machine().seq(), before);
}

#[test]
fn the_console_is_not_on_the_public_listener() {
    let site = Site::new();
    let served = site.serve();
    let public = Client::new(served.public);
    for path in ["/console", "/console/people", &served.console] {
        assert_eq!(public.get(path).status, 404, "{path}");
    }
}

#[test]
fn the_printed_link_is_good_for_its_own_process_and_is_not_logged() {
    let site = Site::configured("access_log = true");
    let (first, second) = (site.serve(), site.serve());
    let entered = first.private_client().get(&first.console);
    let cookie = entered.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    says(&Browser::given_cookie(&first, &entered).follow(&entered), "Set up sign-ups");

    assert_eq!(second.private_client().get(&first.console).status, 401);
    assert_eq!(Browser::given_cookie(&second, &entered).get("/console", &[]).status, 401);
    let token = first.console.split_once('=').unwrap().1;
    assert!(![&first.log(), &second.log(), cookie].iter().any(|text| text.contains(token)));
}

#[test]
fn a_session_ends_with_its_key_or_on_signing_out() {
    let site = site();
    let (key, served) = (site.key("operator"), site.serve());
    let [leaver, stayer] = [(); 2].map(|()| Browser::by_key(&served, &key));
    leaver.post("/console/sign-out", &[]);
    assert_eq!([&leaver, &stayer].map(|it| it.get("/console/live", &[]).status), [401, 200]);

    site.ok(&["key", "revoke", "operator"]);
    assert_eq!(stayer.get("/console/live", &[]).status, 401);
    assert_eq!(Browser::stranger(&served).post("/console/sign-in", &[("key", &key)]).status, 401);
}

#[test]
fn signing_in_leads_back_to_the_page_asked_for_and_never_elsewhere() {
    let site = site();
    let (key, served) = (site.key("viewer"), site.serve());
    let stranger = Browser::stranger(&served);
    let form = stranger.get("/console/item", &[("id", "pottery")]).text;
    let reply = stranger.fill("/console/sign-in", &form, &[("key", &key)]);
    assert_eq!(reply.headers["location"], "/console/item?id=pottery");
    let reply = stranger.post("/console/sign-in", &[("key", &key), ("next", "//other.example")]);
    assert_eq!(reply.headers["location"], "/console");
}

#[test]
fn only_an_operator_overrides_and_only_with_a_reason() {
    let site = site();
    let (key, served) = (site.key("backend"), site.serve());
    served.client(&key).apply("s2", "pottery");
    let (backend, operator) = (Browser::by_key(&served, &key), Browser::by_link(&served));
    says(&backend.page("/console/seat", SEAT), "Only an operator can override");
    let page = operator.page("/console/seat", SEAT);
    let as_backend = [("reason", "asked"), ("made_for", "backend")];
    assert_eq!(backend.fill("/console/seat", &page, &as_backend).status, 403);
    assert_eq!(operator.fill("/console/seat", &page, &[("reason", " ")]).status, 400);
    assert_eq!(served.client(&key).taken("pottery"), 1);
}
