//! A form does what it showed, for whom it was shown to, or nothing.

use regex::Regex;
use serde_json::json;

use crate::campus::{Campus, ITEMS, assert_says, location, text_of};

#[test]
fn a_form_left_in_another_tab_does_nothing_for_whoever_signed_in_next() {
    let campus = Campus::new(ITEMS, "");
    campus.person("s2").submit("/apply", "item=math");
    let parent = campus.person("s1");
    parent.submit("/apply", "item=math");
    let stale = [
        ("/cancel", parent.hidden_fields("/cancel?item=math", "/cancel") + "&item=math"),
        ("/apply", parent.hidden_fields("/item?id=art", "/apply")),
        ("/basket", parent.hidden_fields("/search", "/basket") + "&item=art"),
        ("/sign-out", parent.hidden_fields("/", "/sign-out")),
    ];
    campus.sign_in(&parent, "s2");
    let before = campus.entries();

    for (path, form) in &stale {
        let reply = parent.send("POST", path, form);
        assert!(reply.status == 409 && !reply.headers.contains_key("set-cookie"), "{reply:?}");
        assert_says(&text_of(&reply.text), &["Nothing was changed", "Signed in as Student 2 (s2)"]);
    }
    assert_eq!(campus.entries(), before);

    campus.sign_in(&parent, "s1");
    let done = parent.send("POST", stale[0].0, &stale[0].1);
    assert!(done.status == 303 && !location(&done).contains("s1"), "{done:?}");
    assert_eq!([campus.seats("s1").len(), campus.seats("s2").len()], [0, 1]);
}

#[test]
fn every_form_that_is_posted_says_whom_it_was_made_for() {
    let campus = Campus::new(ITEMS, "max_quantity = 2");
    let person = campus.person("s1");
    person.submit("/apply", "item=math");
    person.submit("/basket", "item=art");
    let portal = campus.served.client(&campus.site.key("backend"));
    portal.post("/v1/people/s1/apply", json!({"items": ["music"], "hold": "10m"}));

    let form = Regex::new(r#"(?s)<form [^>]*method="post".*?</form>"#).unwrap();
    let items = ["/item?id=math", "/item?id=art", "/item?id=music", "/cancel?item=math"];
    for page in ["/", "/search", "/basket?item=bio-a"].into_iter().chain(items) {
        let html = person.get(page).text;
        assert!(form.find_iter(&html).count() > 1, "{page}");
        for form in form.find_iter(&html) {
            assert_says(form.as_str(), &[r#"name="made_for" value="s1""#, r#"name="key""#]);
        }
    }
}

#[test]
fn leaving_a_waitlist_cancels_no_seat_that_came_through_meanwhile() {
    for rules in ["", "waitlist = 'offer'"] {
        let campus = Campus::new(ITEMS, rules);
        let (person, rival) = (campus.person("s1"), campus.person("s2"));
        rival.submit("/apply", "item=bio-b");
        person.submit("/apply", "item=bio-a");
        person.submit("/apply", "item=bio-b&drop=bio-a&waitlist=1");
        let leave = person.hidden_fields("/cancel?item=bio-b", "/cancel") + "&item=bio-b";
        rival.submit("/cancel", "item=bio-b");

        let reply = person.send("POST", "/cancel", &leave);
        assert_says(&text_of(&reply.text), &["Your seat has come through", "Nothing was changed"]);
        assert!(campus.seats("s1").contains(&"bio-b".into()));
    }
}

#[test]
fn a_form_about_a_seat_does_nothing_once_the_seat_has_changed() {
    let campus = Campus::new(ITEMS, "max_quantity = 3");
    let person = campus.person("s1");
    let portal = campus.served.client(&campus.site.key("backend"));
    portal.post("/v1/people/s1/apply", json!({"items": ["math"], "hold": "10m"}));
    let give_up = || person.hidden_fields("/cancel?item=math", "/cancel") + "&item=math";
    let is_refused = |path, form: &str| person.send("POST", path, form).status == 409;

    let decline = give_up();
    person.submit("/confirm", "item=math");
    assert!(is_refused("/cancel", &decline));

    let (of_one, change) = (give_up(), person.hidden_fields("/item?id=math", "/apply"));
    for _ in 0..2 {
        assert_eq!(person.codes("/apply", &format!("{change}&quantity=3")), ["granted"]);
    }
    assert!(is_refused("/cancel", &of_one));
    assert_eq!(portal.taken("math"), 3);

    for form in [give_up(), give_up()] {
        assert_eq!(person.codes("/cancel", &form), ["cancelled"]);
    }
    assert!(is_refused("/apply", &format!("{change}&quantity=2")));
    assert_eq!(portal.taken("math"), 0);
}

#[test]
fn a_page_that_refuses_something_can_still_sign_its_person_out() {
    let campus = Campus::new(ITEMS, "");
    let page = campus.person("s1").get("/item?id=nothing").text;
    assert_says(&page, &["Signed in as Student 1 (s1)", r#"action="/sign-out""#]);
}

#[test]
fn one_person_can_store_only_so_much_and_nobody_else_is_the_worse_for_it() {
    let campus = Campus::new(ITEMS, "");
    let (hasty, calm, before) = (campus.person("s1"), campus.person("s2"), campus.entries());
    let form = |key| {
        let items: Vec<_> = (0..20).map(|n| format!("item=no{n}")).collect();
        format!("key={key}&{}", items.join("&"))
    };

    let replies: Vec<_> = (0..70).map(|key| hasty.send("POST", "/apply", &form(key))).collect();
    let refusal = replies.last().unwrap();
    assert_eq!(refusal.status, 429);
    assert_says(&refusal.text, &["Nothing was changed", "very many times"]);
    assert!((1000..1100).contains(&(campus.entries() - before)));

    assert_eq!(hasty.send("POST", "/apply", &form(0)).status, 303, "a repeat stores nothing");
    assert_eq!(calm.codes("/apply", "item=art"), ["granted"]);
    let portal = campus.served.client(&campus.site.key("backend"));
    assert_eq!(portal.apply("s1", "math").answer(), "granted");
}
