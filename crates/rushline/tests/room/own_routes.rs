//! The room in front of rushline's own API and pages.

use regex::Regex;
use serde_json::json;

use crate::{
    support::{Client, Reply, Served, Site},
    visitor::{Visitor, count, header, places},
};

const PHASES: &str = "
    [[phase]]
    groups = ['senior']
    [[phase]]
    groups = ['junior']
    opens = '2999-01-01 09:00'
    [[phase]]
    groups = ['alumni']
    closes = '2001-01-01 09:00'";

fn campus(capacity: u32) -> (Site, Served) {
    let site = Site::configured(&format!("room.capacity = {capacity}"));
    let people = "id,groups,opens\nann,senior,\nbo,senior,\ncy,junior,\ndi,alumni,\n\
                  ed,senior,2999-01-01 09:00\n";
    for (kind, file, content) in [
        ("rules", "rules.toml", PHASES),
        ("people", "people.csv", people),
        ("items", "items.csv", "id,capacity\nx,5\n"),
    ] {
        site.write(file, content);
        site.ok(&["import", kind, file]);
    }
    let served = site.serve();
    (site, served)
}

/// In a new browser, by their personal link.
fn sign_in(site: &Site, served: &Served, person: &str) -> Visitor {
    let links = site.ok(&["links"]);
    let row = links.lines().find(|row| row.starts_with(&format!("{person},"))).unwrap();
    Visitor::from(served, &row[row.find("/sign-in").unwrap()..])
}

#[test]
fn a_person_has_one_place_in_any_number_of_browsers_and_applies_only_from_inside() {
    let (site, served) = &campus(1);
    let [ann, bo, bo_again] = ["ann", "bo", "bo"].map(|person| sign_in(site, served, person));
    assert_eq!(places(served, [&ann, &bo, &bo_again]), ["in", "0", "0"]);
    assert_eq!(count(served, "waiting"), 1);
    let apply = |visitor: &Visitor| {
        let client = visitor.at(served).with("Origin", &format!("http://{}", served.public));
        client.apply("me", "x").answer().to_owned()
    };
    assert_eq!([apply(&bo), apply(&ann)], ["waiting", "granted"]);

    ann.leave(served);
    assert_eq!(places(served, [&bo_again, &bo, &ann]), ["in", "in", "0"]);
    assert_eq!(apply(&bo), "granted");
}

#[test]
fn outside_their_own_time_a_person_may_look_around_but_not_line_up() {
    let (site, served) = &campus(1);
    let [ann, cy, di, ed] = ["ann", "cy", "di", "ed"].map(|person| sign_in(site, served, person));
    assert_eq!(cy.place(served), "in");
    cy.leave(served);

    assert_eq!(ann.place(served), "in");
    assert_eq!(places(served, [&cy, &di, &ed]), ["out_of_turn"; 3]);
    assert_eq!(count(served, "waiting"), 0);
    let has_countdown = |it: &Visitor| it.at(served).get("/").json["opens_in"].is_u64();
    assert_eq!([&cy, &di, &ed].map(has_countdown), [true, false, true]);
}

#[test]
fn keys_and_signing_in_skip_the_room() {
    let (site, served) = &campus(0);
    let (backend, stranger) = (served.client(&site.key("backend")), Client::new(served.public));

    let granted = backend.apply("ann", "x");
    assert_eq!((granted.answer(), header(&granted, "set-cookie")), ("granted", ""));
    assert_eq!(served.client("rl_made_up").get("/v1/items/x").answer(), "waiting");

    let page = stranger.get("/sign-in").text;
    let assets: Vec<_> = page.split('"').filter(|word| word.starts_with("/assets/")).collect();
    assert!(!assets.is_empty(), "{page}");
    assets.iter().for_each(|asset| assert_eq!(stranger.get(asset).status, 200, "{asset}"));
    assert_eq!(stranger.post("/assets/../v1/people/ann/apply", json!({})).status, 404);
}

#[test]
fn someone_signed_out_is_asked_to_sign_in_first_in_the_language_that_they_chose() {
    let (_site, served) = &campus(0);
    let mut visitor = Visitor::arrive(served);
    visitor.cookie += "; rushline_language=ko";
    let page = visitor.at(served).with("Accept", "text/html").get("/").text;
    assert!(page.contains(r#"<a href="/sign-in">먼저 로그인</a>"#), "{page}");
}

#[test]
fn a_revoked_session_cannot_give_up_its_owners_place() {
    let (site, served) = &campus(0);
    let stolen = sign_in(site, served, "ann");
    assert_eq!(stolen.place(served), "0");
    site.ok(&["links", "--revoke", "ann"]);

    stolen.leave(served);
    assert_eq!(count(served, "waiting") + count(served, "asleep"), 1);
}

#[test]
fn a_revoked_key_skips_nothing() {
    let (site, served) = &campus(0);
    let key = site.key("viewer");
    let bo = sign_in(site, served, "bo").at(served);
    assert_eq!(bo.with_key(&key).get("/").status, 200);

    site.ok(&["key", "revoke", "viewer"]);
    for path in ["/", "/v1/openapi.json", "/v1/items/x"] {
        assert_eq!(bo.with_key(&key).get(path).answer(), "waiting", "{path}");
    }
    let not_a_key = format!("Basic {}", site.key("backend"));
    assert_eq!(bo.with("Authorization", &not_a_key).get("/").answer(), "waiting");
}

#[test]
fn a_strangers_first_page_lets_nobody_in_line_apply() {
    let (site, served) = &campus(1);
    let stranger = Visitor::from(served, "/");
    let [ann, mut bo] = ["ann", "bo"].map(|person| sign_in(site, served, person));
    ann.until(served, "in");
    assert_eq!(bo.place(served), "0");

    bo.cookie = format!("{}; {}", bo.cookie, stranger.cookie);
    assert_eq!(browser(&bo, served).send("POST", "/apply", "item=x").unwrap().status, 429);
    assert_eq!(served.client(&site.key("viewer")).taken("x"), 0);
}

fn browser(visitor: &Visitor, served: &Served) -> Client {
    let client = visitor.at(served).with("Accept", "text/html");
    client.with("Content-Type", "application/x-www-form-urlencoded")
}

/// Sends the form of a page that has this button.
#[track_caller]
fn press(browser: &Client, page: &str, button: &str) -> Reply {
    let form =
        page.split("<form").skip(1).find(|form| form.contains(&format!(">{button}</button>")));
    let form =
        form.unwrap_or_else(|| panic!("no {button} in {page}")).split("</form>").next().unwrap();
    let action = Regex::new(r#"action="(.*?)""#).unwrap().captures(form).unwrap()[1].to_owned();
    let field = Regex::new(r#"name="(.*?)" value="(.*?)""#).unwrap();
    let fields: Vec<_> =
        field.captures_iter(form).map(|it| format!("{}={}", &it[1], &it[2])).collect();
    browser.send("POST", &action, &fields.join("&")).unwrap()
}

#[test]
fn finishing_offers_to_sign_out_before_anything_else() {
    let (site, served) = &campus(1);
    let ann = browser(&sign_in(site, served, "ann"), served);
    let left = press(&ann, &ann.get("/").text, "I have finished").text;
    assert_eq!(count(served, "inside"), 0);
    assert!(left.find("Signed in as ann").unwrap() < left.find("Go to the site").unwrap());

    assert_eq!(press(&ann, &left, "Sign out").status, 303);
    assert_eq!(ann.get("/v1/people/me").status, 401);
}

#[test]
fn signing_out_frees_the_slot() {
    let (site, served) = &campus(1);
    let [ann, bo] = ["ann", "bo"].map(|person| sign_in(site, served, person));
    assert_eq!(places(served, [&ann, &bo]), ["in", "0"]);
    let ann = browser(&ann, served);
    press(&ann, &ann.get("/").text, "Sign out");
    assert_eq!(bo.place(served), "in");
}

#[test]
fn the_waiting_page_says_who_is_signed_in_and_its_buttons_are_for_them_alone() {
    let (site, served) = &campus(0);
    let [ann, bo] = ["ann", "bo"].map(|person| browser(&sign_in(site, served, person), served));
    let (page, _) = (ann.get("/").text, bo.get("/"));
    assert!(page.contains("Signed in as ann"), "{page}");

    for button in ["Give up my place", "Sign out"] {
        assert!(press(&bo, &page, button).text.contains("Signed in as bo"), "{button}");
    }
    assert_eq!(count(served, "waiting"), 2);
    assert_eq!(press(&ann, &page, "Sign out").status, 303);
    assert_eq!([count(served, "waiting"), count(served, "asleep")], [1, 1]);
    assert_eq!(sign_in(site, served, "ann").place(served), "0");
}

#[test]
fn a_preview_of_a_tagged_link_leaves_its_guest_inside() {
    let (site, served) = &campus(0);
    let link = site.ok(&["room", "link"]);
    let link = link[link.find("/.rushline").unwrap()..].split_whitespace().next().unwrap();
    let guest = Visitor::from(served, link);
    Client::new(served.public).send("HEAD", link, "").unwrap();
    assert_eq!(guest.place(served), "in");
    assert_eq!(guest.at(served).get(&format!("{link}?utm_source=chat")).status, 307);
}
