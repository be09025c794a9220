//! The basket.

use crate::campus::{Campus, ITEMS, assert_says, text_of};

#[test]
fn before_opening_a_basket_shows_clashes_and_the_coming_phase_s_credit_limit() {
    let rules = "time_zone = 'Asia/Seoul'\nmax_credits = 18\n\
                 [[phase]]\nopens = '2099-03-02 09:00'\nmax_credits = 6";
    let campus = Campus::new(ITEMS, rules);
    let (person, before) = (campus.person("s1"), campus.entries());

    let page = person.submit("/basket", "item=bio-a&item=math&item=art&item=music").text;

    assert_says(
        &text_of(&page),
        &[
            "Algebra (math) is at the same time as Biology (bio-a)",
            "Choir (music) would bring you to 7 credits, and your limit is 6",
            "11 of 6 credits",
            "Opens Mon 2 Mar 2099 09:00 KST",
        ],
    );
    assert_eq!(campus.entries(), before);
}

#[test]
fn one_request_applies_in_the_order_chosen_and_leaves_only_what_was_refused() {
    let campus = Campus::new(ITEMS, "");
    let person = campus.person("s1");
    campus.person("s2").submit("/apply", "item=art");
    for change in ["item=bio-a&item=math&item=art&item=bio-b", "item=music&credits=3", "up=math"] {
        person.submit("/basket", change);
    }
    person.submit("/basket", "remove=bio-b");
    let form = person.hidden_fields("/basket", "/apply") + "&waitlist=1";

    assert_eq!(person.codes("/apply", &form), ["granted", "clash", "waitlisted", "granted"]);
    assert_says(&person.read("/"), &["7 credits", "One item is still in your basket"]);
    assert!(person.hidden_fields("/basket", "/apply").ends_with("&item=bio-a"));
}

#[test]
fn a_second_choice_is_not_warned_against_while_the_first_is_full() {
    let campus = Campus::new(ITEMS, "");
    let person = campus.person("s1");

    assert_says(&person.submit("/basket", "item=bio-b&item=bio-a").text, &["the same course"]);
    campus.person("s2").submit("/apply", "item=bio-b");
    assert!(!person.read("/basket").contains("the same course"));
}

#[test]
fn items_asked_for_together_are_granted_together_or_not_at_all() {
    let campus = Campus::new(ITEMS, "");
    let person = campus.person("s1");
    campus.person("s2").submit("/apply", "item=art");

    assert_eq!(person.codes("/apply", "item=math&item=art&together=1&waitlist=1"), ["full"]);
    assert!(campus.seats("s1").is_empty());
    assert_eq!(person.codes("/apply", "item=math&item=music&together=1"), ["granted"]);
    assert_eq!(campus.seats("s1"), ["math", "music"]);
}

#[test]
fn a_basket_outlasts_the_session_and_is_not_shown_to_the_next_person() {
    let campus = Campus::new(ITEMS, "");
    let browser = campus.person("s1");
    let cookie = browser.send("POST", "/basket", "item=art").headers["set-cookie"].clone();
    assert_says(cookie.to_str().unwrap(), &["Max-Age=", "HttpOnly"]);

    campus.sign_in(&browser, "s2");
    assert_says(&browser.read("/basket"), &["Your basket is empty"]);
    assert_says(&browser.read("/basket?item=math"), &["This link brings: Algebra", "is empty"]);
    campus.sign_in(&browser, "s1");
    assert_says(&browser.read("/basket"), &["Pottery"]);
}

#[test]
fn a_full_basket_says_so_before_its_cookie_is_too_large_for_a_browser() {
    for (length, fitting) in [(100, 20), (200, 10)] {
        let ids: Vec<_> = (0..21).map(|number| format!("{number:0length$}")).collect();
        let campus = Campus::new(&format!("id\n{}\n", ids.join("\n")), "");
        let person = campus.person("s1");

        let add =
            |id| person.send("POST", "/basket", &format!("item={id}&quantity=70000&credits=999"));
        for id in &ids[..fitting] {
            assert!(add(id).headers["set-cookie"].len() < 4096);
        }
        assert_eq!(add(&ids[fitting]).status, 409);
        let form = person.hidden_fields("/basket", "/apply");
        assert_eq!(person.codes("/apply", &form).len(), fitting);
    }
}
