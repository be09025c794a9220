//! Finding, taking, swapping and giving up seats.

use serde_json::json;

use crate::{
    campus::{Campus, ITEMS, assert_says, text_of},
    support::{all_at_once, eventually},
};

#[test]
fn a_form_sent_again_acts_once_even_after_the_seat_was_given_up() {
    let campus = Campus::new(ITEMS, "");
    let (person, before) = (campus.person("s1"), campus.entries());
    let form = person.hidden_fields("/item?id=art", "/apply");

    for _ in 0..2 {
        assert_eq!(person.answers("/apply", &form)[0].1, "You have a seat in Pottery (art).");
    }
    assert_eq!(campus.entries(), before + 1);
    assert_eq!(person.codes("/cancel", "key=2&item=art"), ["cancelled"]);
    assert_says(&person.answers("/apply", &form)[0].1, &["was answered earlier"]);
    assert!(campus.seats("s1").is_empty());

    // After Back, another button of the same page has the same key.
    assert_eq!(person.codes("/apply", &form.replace("=art", "=math")), ["granted"]);
    assert_eq!(
        person.codes("/apply", &person.hidden_fields("/item?id=art", "/apply")),
        ["granted"]
    );
}

#[test]
fn a_swap_is_offered_for_what_is_in_the_way_and_a_failed_one_loses_nothing() {
    let campus = Campus::new(ITEMS, "");
    let (person, rival) = (campus.person("s1"), campus.person("s2"));
    person.submit("/apply", "item=bio-a&item=art");
    let page = person.get("/item?id=bio-b").text;
    assert_says(&page, &[r#"value="bio-a" checked"#, r#"value="art">"#, ">Swap<"]);

    rival.submit("/apply", "item=bio-b");
    assert_eq!(person.codes("/apply", "item=bio-b&drop=bio-a"), ["full"]);
    assert_eq!(campus.seats("s1"), ["bio-a", "art"]);
    assert_eq!(person.codes("/apply", "item=bio-b&drop=bio-a&waitlist=1"), ["waitlisted"]);
    assert_says(&person.read("/"), &["No. 1 on the waitlist"]);
    rival.submit("/cancel", "item=bio-b");
    assert_eq!(campus.seats("s1"), ["art", "bio-b"]);
}

#[test]
fn offers_and_holds_wait_for_an_answer() {
    let campus = Campus::new(ITEMS, "waitlist = 'offer'");
    let (person, rival) = (campus.person("s1"), campus.person("s2"));
    rival.submit("/apply", "item=art");
    person.submit("/apply", "item=art&waitlist=1");
    rival.submit("/cancel", "item=art");
    let portal = campus.served.client(&campus.site.key("backend"));
    portal.post("/v1/people/s1/apply", json!({"items": ["math"], "hold": "10m"}));

    assert_says(&person.read("/"), &["Offered to you", "Held for you", "Accept", "Answer by"]);
    assert_eq!(person.codes("/confirm", "item=art&item=math"), ["granted", "granted"]);
    assert!(!person.read("/").contains("Answer by"));
}

#[test]
fn quantities_and_credits_can_be_chosen_and_changed() {
    let campus = Campus::new(ITEMS, "max_quantity = 3");
    let person = campus.person("s1");

    assert_says(
        &text_of(&person.submit("/apply", "item=music&credits=2.5").text),
        &["2.5 credits"],
    );
    person.submit("/apply", "item=math&quantity=3");
    let answers = person.answers("/apply", "item=math&drop=math&quantity=2");
    assert_eq!(answers[0].1, "You have 2 seats in Algebra (math).");
}

#[test]
fn a_form_that_makes_no_sense_is_refused_whole() {
    let campus = Campus::new(ITEMS, "");
    let (person, before) = (campus.person("s1"), campus.entries());
    let (many, huge) = ("item=art&".repeat(21), format!("item=art&key={}", "k".repeat(30_000)));
    let forms = ["", "item=%00", "item=art&quantity=0", "item=art&quantity=-1", &many];

    for form in forms.into_iter().chain(["item=art&credits=NaN", "item=art&credits=1e99", &huge]) {
        let reply = person.send("POST", "/apply", form);
        assert!(reply.status == 400 && reply.text.contains("Nothing was changed"), "{reply:?}");
    }
    assert_eq!(campus.entries(), before);
}

#[test]
fn a_form_that_came_too_fast_can_be_sent_again_from_its_refusal() {
    let campus = Campus::new(ITEMS, "");
    let person = campus.person("s1");
    let refused = |method, path| {
        let replies = all_at_once(8, |_| {
            let mut replies = (0..5000).map(|_| person.send(method, path, "key=k&item=art"));
            replies.find(|reply| reply.status == 429)
        });
        replies.into_iter().flatten().next().unwrap().text
    };

    assert_says(&refused("POST", "/apply"), &["Nothing was changed", r#"name="key" value="k""#]);
    assert!(!refused("GET", "/").contains("Nothing was changed"));
}

#[test]
fn bookings_are_listed_by_their_day_and_past_ones_are_put_away() {
    let slots = [("later", 2099), ("gone", 2020), ("sooner", 2098)];
    let rows = slots.map(|(id, year)| format!("{id},{year}-01-01 09:00-10:00\n"));
    let campus = Campus::new(&format!("id,meetings\n{}", rows.concat()), "");
    let person = campus.person("s1");
    person.submit("/apply", "item=later&item=gone&item=sooner");

    let home = person.read("/");
    let places = ["sooner", "later", "Past (1)", "gone"].map(|words| home.find(words).unwrap());
    assert!(places.is_sorted(), "{home}");
}

#[test]
fn search_filters_pages_and_follows_edits() {
    let rows =
        (0..45).map(|n| format!("c{n},Court,{},2099-03-0{} 09:00-10:00,\n", n % 3, 1 + n % 5));
    let others = "old,Court,1,2020-01-01 09:00-10:00,\ngala,Gala,1,,Events\n";
    let items = format!("id,title,capacity,meetings,tags\n{}{others}", rows.collect::<String>());
    let campus = Campus::new(&items, "");
    let person = campus.person("s1");

    for (query, says) in [
        ("q=COURT", "45 results"),
        ("q=court&past=1", "46 results"),
        ("q=court&free=1", "30 results"),
        ("day=2099-03-02", "9 results"),
        ("tag=events", "1 result "),
        ("q=court&page=3", "Page 3 of 3"),
        ("q=court&page=4000000000", "Nothing matches"),
    ] {
        assert_says(&person.read(&format!("/search?{query}")), &[says]);
    }
    assert_eq!(person.get("/search?q=court&page=3").text.matches("<li id").count(), 5);
    assert_eq!(person.get("/search?day=someday").status, 400);

    campus.import("items", "id,title\ngala,Summer ball\n");
    eventually("the new title is found", || person.read("/search?q=ball").contains("1 result "));
    person.submit("/apply", "item=gala");
    eventually("the count falls", || {
        person.get("/seats?item=gala").json["items"]["gala"]["text"] == "Full"
    });
}

#[test]
fn history_has_every_answer_and_no_note_among_staff() {
    let campus = Campus::new(ITEMS, "");
    let (person, rival) = (campus.person("s1"), campus.person("s2"));
    assert_says(&person.read("/history"), &["You have not applied"]);
    rival.submit("/apply", "item=art&item=music");
    person.submit("/apply", "item=art");
    assert_says(&person.read("/history"), &["Applied for Pottery (art)", "is full", "Refused"]);

    let staff = campus.served.client(&campus.site.key("operator"));
    let exception = json!({"items": ["art"], "override": ["full"], "reason": "a private matter"});
    staff.post("/v1/people/s1/apply", exception);
    campus.site.ok(&["item", "cancel", "art", "--reason", "The kiln broke", "--move-to", "math"]);
    let history = person.read("/history");
    assert_says(&history, &["made an exception", "The kiln broke", "moved to Algebra", "Refused"]);
    assert!(!history.contains("private") && !history.contains("Choir"), "{history}");
    assert!(history.find("kiln") < history.find("Refused"));

    for _ in 0..2 {
        person.submit("/apply", &"item=bio-a&".repeat(6));
        (0..12).for_each(|_| drop(person.submit("/cancel", "item=music")));
    }
    assert_says(&person.read("/history?page=2"), &["Page 2 of 2", "is full"]);
}
