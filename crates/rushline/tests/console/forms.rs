//! A form acts once, for whom it was made, on what it showed.

use regex::Regex;
use serde_json::json;

use crate::{
    browser::{Browser, Form, approval, captured, controls, says},
    support::{Reply, Site, all_at_once, item},
};

/// Sends a page's form twice at once and then again, and gives the last answer.
#[track_caller]
fn double_click(browser: &Browser, path: &str, page: &str, changes: Form) -> Reply {
    let replies = all_at_once(2, |_| browser.fill(path, page, changes));
    let last = browser.fill(path, page, changes);
    for reply in replies {
        assert_eq!((reply.status, &reply.text), (last.status, &last.text), "{path}");
    }
    last
}

#[test]
fn a_double_click_acts_once_and_gets_the_first_answer() {
    let site = Site::with_items([item("kiln", 5)]);
    let served = site.serve();
    let staff = Browser::by_link(&served);
    served.client(&site.key("backend")).apply("s1", "kiln");
    let after =
        |path, page: &str, changes: Form| staff.follow(&double_click(&staff, path, page, changes));

    let page = staff.upload("items", "id,capacity\na,1\nb,2\n");
    let import = [("import", &*approval(&page).unwrap())];
    says(&after("/console/upload/review", &page, &import), "2 added");

    let page = staff.page("/console/item/edit", &[]);
    says(&after("/console/item/edit", &page, &[("id", "c")]), "Saved c.");

    let page = staff.page("/console/item/cancel", &[("id", "kiln"), ("reason", "Broken")]);
    says(&after("/console/item/cancel", &page, &[]), "1 left without the seat");

    let page = staff.page("/console/keys", &[]);
    let made =
        double_click(&staff, "/console/keys", &page, &[("name", "desk"), ("role", "viewer")]);
    let key = captured(r#"id="secret">(.*?)<"#, &made.text).unwrap();
    assert_eq!(served.client(&key).get("/v1/items/c").status, 200);
    says(&after("/console/keys/revoke", &made.text, &[("name", "desk")]), "Revoked desk.");

    let (page, before) =
        (staff.page("/console/person/link", &[("id", "s1")]), site.driver().machine().seq());
    after("/console/person/link", &page, &[("id", "s1")]);
    assert_eq!(site.driver().machine().seq(), before + 1);
}

#[test]
fn the_same_order_from_a_new_page_is_carried_out_again() {
    let site = Site::configured("room.capacity = 5");
    let served = site.serve();
    let staff = Browser::by_link(&served);
    for (order, admitting) in [("pause", 0.0), ("resume", 1.0), ("pause", 0.0)] {
        staff.fill("/console/room", &staff.page("/console/room", &[]), &[("order", order)]);
        assert_eq!(served.metric("rushline_room_admitting"), admitting);
    }
}

#[test]
fn a_form_does_nothing_in_the_name_of_whoever_signed_in_next() {
    let site = Site::new();
    let served = site.serve();
    let page = Browser::by_link(&served).page("/console/item/edit", &[]);
    let next = Browser::by_key(&served, &site.key("operator"));

    let refusal = next.fill("/console/item/edit", &page, &[("id", "a")]);
    says(&refusal.text, "This browser is now signed in as operator.");
    assert!(refusal.status == 403 && site.driver().machine().catalogue().is_empty());
}

#[test]
fn taking_someone_off_a_waitlist_takes_no_seat_that_came_through_meanwhile() {
    let site = Site::with_items([item("kiln", 1)]);
    let served = site.serve();
    let (staff, portal) = (Browser::by_link(&served), served.client(&site.key("backend")));
    portal.apply("s1", "kiln");
    portal.post("/v1/people/s2/apply", json!({"items": ["kiln"], "waitlist": true}));
    let page =
        staff.page("/console/seat", &[("action", "cancel"), ("person", "s2"), ("item", "kiln")]);
    portal.post("/v1/people/s1/cancel", json!({"items": ["kiln"]}));

    let refusal = staff.fill("/console/seat", &page, &[]).text;
    assert_eq!(portal.taken("kiln"), 1);
    says(&refusal, "At present Granted");
    says(&staff.follow(&staff.fill("/console/seat", &refusal, &[])), "Removed from kiln.");
}

#[test]
fn every_form_that_is_posted_says_whom_it_was_made_for() {
    let site = Site::configured("room.capacity = 5");
    site.edit(&rushline_ledger::Edit::items([item("kiln", 5)]));
    let served = site.serve();
    let staff = Browser::by_link(&served);
    let query =
        [("id", "kiln"), ("item", "kiln"), ("person", "s1"), ("new", "yes"), ("reason", "x")];
    let pages = [
        "seat",
        "item/edit",
        "item/cancel",
        "person/edit",
        "person/link",
        "rules",
        "rules/text",
        "room",
        "keys",
    ];
    let pages = pages.map(|page| staff.page(&format!("/console/{page}"), &query));

    let form = Regex::new(r#"(?s)<form [^>]*method="post".*?</form>"#).unwrap();
    for page in pages.into_iter().chain([staff.upload("items", "id\na\n")]) {
        assert!(form.find_iter(&page).count() > 1, "{page}");
        for form in form.find_iter(&page) {
            let fields = controls(form.as_str());
            assert!(fields.contains(&("made_for".into(), "console link".into())), "{form:?}");
            assert!(fields.iter().any(|(name, _)| name == "key"), "{form:?}");
        }
    }
}
