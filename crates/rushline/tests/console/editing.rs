use rushline_ledger::{Credits, Edit, Item, Person};
use serde_json::json;

use crate::{
    browser::{Browser, Form, captured, says, words},
    support::{Client, Site, item},
};

#[test]
fn an_override_lists_every_rule_and_is_recorded_once_with_its_reason() {
    let site = Site::with_items([Item { open_to: vec!["senior".into()], ..item("a", 0) }]);
    site.edit(&Edit::people([Person { name: "Test Person".into(), ..Person::new("s1") }]));
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let choices = browser.page("/console/seat", &[("person", "test PER"), ("item", "a")]);
    let chosen = captured(r#"href="(/console/seat[^"]*)""#, &choices).unwrap();
    let page = browser.0.get(&chosen.replace("&amp;", "&")).text;
    says(&page, "This breaks 2 rules Who it is open to. a is open only to senior. Capacity.");

    for _click in 0..2 {
        let reply = browser.fill("/console/seat", &page, &[("reason", "the dean agreed")]);
        says(&browser.follow(&reply), "Given a seat in a.");
    }
    let journal = site.ok(&["export", "journal", "--format", "jsonl"]);
    let decisions: Vec<_> = journal.lines().filter(|line| line.contains("decision")).collect();
    let [decision] = decisions[..] else { panic!("{journal}") };
    let decision: serde_json::Value = serde_json::from_str(decision).unwrap();
    assert_eq!(decision["overrode"], json!(["not_eligible", "full"]));
    assert_eq!([&decision["by"], &decision["reason"]], ["console link", "the dean agreed"]);
    says(&browser.page("/console/history", &[("person", "s1")]), "the dean agreed");
    let theirs = browser.page("/console/history", &[("person", "s1"), ("for_them", "yes")]);
    assert!(!theirs.contains("dean"));
}

#[test]
fn a_rule_that_was_not_shown_is_not_overridden() {
    let site = Site::with_items([item("a", 1)]);
    let (key, served) = (site.key("backend"), site.serve());
    let browser = Browser::by_link(&served);
    let page = browser.page("/console/seat", &[("person", "s1"), ("item", "a"), ("new", "yes")]);
    served.client(&key).apply("s2", "a");
    let refused = browser.fill("/console/seat", &page, &[]).text;
    says(&refused, "This was refused: a is full");
    let waiting = browser.fill("/console/seat", &refused, &[("waitlist", "yes")]);
    says(&browser.follow(&waiting), "Put on the waitlist of a.");

    browser.submit("/console/seat", &[("action", "cancel"), ("person", "s2"), ("item", "a")]);
    says(&browser.page("/console/item", &[("id", "a")]), "Roster 1 No. Person Email Actions 1 s1");
}

#[test]
fn two_editors_of_one_item_keep_each_others_fields() {
    let site = Site::with_items([item("a", 1)]);
    let served = site.serve();
    let (browser, edit) = (Browser::by_link(&served), "/console/item/edit");
    let page = browser.page(edit, &[("id", "a")]);
    browser.follow(&browser.fill(edit, &page, &[("capacity", "")]));
    browser.follow(&browser.fill(edit, &page, &[("title", "Pottery")]));
    let expected = Item { capacity: None, title: "Pottery".into(), ..item("a", 1) };
    assert_eq!(*site.driver().machine().catalogue().get("a").unwrap().item, expected);

    says(&browser.fill(edit, &page, &[("capacity", "lots")]).text, "Capacity: \"lots\"");
    says(&browser.post(edit, &[("id", "a"), ("capacity", "5")]).text, "a exists already");
    assert_eq!(browser.post(edit, &[("editing", "b"), ("capacity", "5")]).status, 404);
    says(&browser.submit(edit, &[("id", "b"), ("capacity", "5")]), "0 of 5 taken");
}

#[test]
fn cancelling_an_item_shows_first_what_it_then_does() {
    let site = Site::with_items([item("a", 2), item("b", 1)]);
    let (key, served) = (site.key("backend"), site.serve());
    let (browser, client) = (Browser::by_link(&served), served.client(&key));
    ["s1", "s2"].iter().for_each(|person| drop(client.apply(person, "a")));
    let order: Form = &[("id", "a"), ("reason", "no kiln"), ("move_to", "b")];
    let page = browser.page("/console/item/cancel", order);
    says(&page, "s2 Cannot be moved: b is full: its capacity is 1. s1 Is moved");
    assert_eq!([client.taken("a"), client.taken("b")], [2, 0]);

    says(
        &browser.follow(&browser.fill("/console/item/cancel", &page, &[])),
        "1 moved, 1 left without",
    );
    assert_eq!([client.taken("a"), client.taken("b")], [0, 1]);
}

#[test]
fn the_rules_form_sets_a_local_opening_time_and_keeps_what_it_was_given() {
    let site = Site::new();
    let served = site.serve();
    let (browser, path) = (Browser::by_link(&served), "/console/rules");
    let opening: Form = &[("time_zone", "Asia/Seoul"), ("phase.0.opens", "2099-03-01T09:00")];
    browser.follow(&browser.fill(path, &browser.page(path, &[]), opening));
    let opens = site.driver().machine().rules().phases[0].opens.unwrap();
    assert_eq!(opens.to_string(), "2099-03-01T00:00:00.000Z");

    let early =
        browser.fill(path, &browser.page(path, &[]), &[("phase.0.closes", "2098-01-01T09:00")]);
    says(&early.text, "Nothing was saved. \"2098-01-01 09:00\" is not after the phase opens");
    assert!(!words(&early.text).contains("rules.toml"));

    let text = "time_zone = 'America/Chicago'\nmax_credits = 11.5\nwaitlist = 'offer'\n\
                cancel_until = '2027-11-07T01:30:00-05:00'\nlimit = [{tag = 'a', max = 0, per = 'day'}]\n\
                phase = [{groups = ['x, y'], max_credits = 3}, {}]";
    let as_text = "/console/rules/text";
    browser.follow(&browser.fill(as_text, &browser.page(as_text, &[]), &[("text", text)]));
    let before = site.driver().machine().rules().clone();
    assert_eq!(before.phases.len(), 2);
    browser.follow(&browser.fill(path, &browser.page(path, &[]), &[]));
    assert_eq!(*site.driver().machine().rules(), before);
}

#[test]
fn rules_from_an_old_page_do_not_silently_replace_newer_ones() {
    let site = Site::new();
    let served = site.serve();
    let (browser, path) = (Browser::by_link(&served), "/console/rules");
    let old = browser.page(path, &[]);
    for _click in 0..2 {
        browser.follow(&browser.fill(path, &old, &[("max_credits", "12")]));
    }
    let warned = browser.fill(path, &old, &[("max_credits", "6")]).text;
    says(&warned, "Someone changed the rules");
    let cap = || site.driver().machine().rules().max_credits;
    assert_eq!(cap(), Some(Credits::whole(12)));
    browser.follow(&browser.fill(path, &warned, &[]));
    assert_eq!(cap(), Some(Credits::whole(6)));
}

#[test]
fn a_downloaded_link_signs_in_until_a_new_one_is_made() {
    let site = Site::new();
    site.edit(&Edit::people([Person::new("s1")]));
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let signs_in = |text: &str| {
        let path = captured(&format!(r"http://{}(/[^\s<]+link[^\s<]+)", served.public), text);
        Client::new(served.public).get(&path.unwrap()).headers.contains_key("set-cookie")
    };
    let sheet = browser.page("/console/links", &[("format", "csv")]);
    assert!(signs_in(&sheet));
    let renewed = browser.submit("/console/person/link", &[("id", "s1")]);
    assert!(signs_in(&renewed) && !signs_in(&sheet));
}

#[test]
fn a_long_list_comes_in_pages() {
    let site = Site::with_items((0..250).map(|id| item(&format!("item-{id}"), 1)));
    let served = site.serve();
    let browser = Browser::by_link(&served);
    says(&browser.page("/console/items", &[]), "1–100 of 250 Next");
    says(&browser.page("/console/items", &[("skip", "200")]), "201–250 of 250 Previous");
    says(&browser.page("/console/items", &[("q", "ITEM-24")]), "Items 11");
    browser.page("/console/items", &[("skip", &usize::MAX.to_string())]);
}
