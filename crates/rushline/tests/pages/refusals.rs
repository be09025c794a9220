//! Every refusal is a sentence that says what to do.

use std::collections::HashSet;

use rushline_ledger::Code;

use crate::campus::{Campus, assert_says};

const ITEMS: &str = "\
id,course,credits,capacity,meetings,tags,opens,closes,open_to,requires,reserved
mine,A,4,,M 10:00-11:00,lab,,,,,
twin,A,,,,,,,,,
clash,,,,M 10:30-11:30,,,,,,
heavy,,9,,,,,,,,
lab,,,,,lab,,,,,
none,,,0,,,,,,,
one,,,1,,,,,,,
kept,,,1,,,,,,,senior=1
soon,,,,,,2099-01-01 09:00,,,,
over,,,,,,,2020-01-01 09:00,,,
senior,,,,,,,,senior,,
hard,,,,,,,,,B 1,
";
const RULES: &str = "max_credits = 12\nmax_quantity = 2\ncancel_until = '2020-01-01 00:00'\n\
                     waitlist_until = '2020-01-01 00:00'\n[[limit]]\ntag = 'lab'\nmax = 1";

const CASES: [(&str, &str, &str, &str); 17] = [
    ("/apply", "item=nothing", "unknown_item", "Search for it"),
    ("/apply", "item=twin", "same_course", "Choose one"),
    ("/apply", "item=clash", "clash", "Choose one"),
    ("/apply", "item=heavy", "credit_limit", "13 credits, and your limit is 12. Swap"),
    ("/apply", "item=heavy&credits=2", "invalid_credits", "Choose an amount"),
    ("/apply", "item=lab", "limit", "limit of 1 for lab. Swap"),
    ("/apply", "item=one&quantity=3", "limit", "at most 2 of one. Ask for fewer"),
    ("/apply", "item=one&quantity=2", "full", "only 1 left. Ask for fewer"),
    ("/apply", "item=none", "full", "choose another"),
    ("/apply", "item=kept", "full", "reserved for other groups"),
    ("/apply", "item=none&waitlist=1", "closed", "waitlists closed Wed 1 Jan 2020"),
    ("/apply", "item=soon", "not_open", "Thu 1 Jan 2099 09:00 UTC. Apply from then"),
    ("/apply", "item=over", "closed", "Choose another"),
    ("/apply", "item=senior", "not_eligible", "only to senior. Choose"),
    ("/apply", "item=hard", "prerequisite", "requires B 1"),
    ("/cancel", "item=mine", "closed", "Ask the organisers"),
    ("/confirm", "item=one", "expired", "Apply for it again"),
];

#[test]
fn every_refusal_says_what_to_do_in_english_and_korean() {
    let campus = Campus::with_people(ITEMS, RULES, "id,blocked\ns1,\ns2,unpaid fees\n");
    let (person, blocked) = (campus.person("s1"), campus.person("s2"));
    person.submit("/apply", "item=mine");
    let for_blocked = (&blocked, ("/apply", "item=one", "blocked", "(unpaid fees). Ask"));

    let mut seen = HashSet::new();
    for (browser, case) in CASES.map(|case| (&person, case)).into_iter().chain([for_blocked]) {
        let (path, form, code, advice) = case;
        let (answer, english) = browser.answers(path, form).remove(0);
        let (_, korean) = browser.with("Accept-Language", "ko").answers(path, form).remove(0);
        assert!(answer == code && english.contains(advice), "{form}: {answer} {english}");
        assert!(korean.ends_with("세요.") && !korean.contains('{'), "{form}: {korean}");
        seen.insert(code);
    }
    // These three cannot come of a signed-in person's form on a small site.
    seen.extend(["unknown_person", "key_reused", "busy"]);
    assert_eq!(seen, Code::ALL.iter().map(|code| code.name()).collect());
}

#[test]
fn the_home_page_tells_someone_whom_no_phase_includes() {
    let rules = "[[phase]]\ngroups = ['senior']\nopens = '2020-01-01 09:00'";
    let home = Campus::new("id\nart\n", rules).person("s1").read("/");
    assert!(home.contains("No sign-up period includes you."), "{home}");
}

#[test]
fn history_says_a_swap_and_a_hold_in_english_and_korean() {
    let campus = Campus::new("id,title\na,Art\nb,Biology\n", "");
    let person = campus.person("s1");
    person.submit("/apply", "item=a");
    person.submit("/apply", "item=b&drop=a");
    let staff = campus.served.client(&campus.site.key("operator"));
    staff.post("/v1/people/s1/apply", serde_json::json!({"items": ["a"], "hold": "10m"}));

    let english = ["for Biology (b) in place of Art (a)", "Gave up Art (a).", "Held Art (a) until"];
    assert_says(&person.read("/history"), &english);
    let korean = ["Biology (b) 신청, Art (a) 대신", "취소된 항목: Art (a)", "확정 기한"];
    assert_says(&person.with("Accept-Language", "ko").read("/history"), &korean);
}
