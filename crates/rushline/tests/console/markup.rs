use rushline_ledger::{Edit, Item, Person};

use crate::{
    browser::{Browser, Form, controls, says, words},
    support::{Site, item},
};

const MARKUP: &str = r#"'"></textarea><blink>&../?#"#;

#[track_caller]
fn assert_is_text(page: &str) {
    assert!(!page.contains("<blink>"), "{page}");
    let in_control = controls(page).iter().any(|control| control.1.contains(MARKUP));
    assert!(in_control || words(page).contains(MARKUP), "{page}");
}

#[test]
fn markup_stays_text_on_every_page() {
    let site = Site::new();
    let (text, names) = (|| MARKUP.to_owned(), || vec![MARKUP.into()]);
    let kept = || [(text(), text())].into();
    let term = MARKUP.into();
    let marked = Item { title: text(), tags: names(), kept: kept(), term, ..item(MARKUP, 1) };
    site.edit(&Edit::items([
        marked,
        Item { open_to: vec![format!("{MARKUP}!").into()], ..item("b", 1) },
    ]));
    let person = Person { name: text(), email: text(), groups: names(), ..Person::new(MARKUP) };
    site.edit(&Edit::people([Person { kept: kept(), ..person }]));
    let (key, served) = (site.ok(&["key", "create", MARKUP, "--role", "operator"]), site.serve());
    let browser = Browser::by_link(&served);

    let seat: Form = &[("person", MARKUP), ("item", MARKUP), ("reason", MARKUP)];
    assert_is_text(&browser.submit("/console/seat", seat));
    let rules = browser.page("/console/rules", &[]);
    let limit: Form = &[("limit.0.tag", MARKUP), ("limit.0.max", "1"), ("phase.0.groups", MARKUP)];
    browser.follow(&browser.fill("/console/rules", &rules, limit));

    let (id, query): (Form, Form) = (&[("id", MARKUP)], &[("q", MARKUP)]);
    let pages: [(&str, Form); 22] = [
        ("", &[]),
        ("/live", &[]),
        ("/checks", &[]),
        ("/items", &[]),
        ("/items", query),
        ("/item", id),
        ("/item/edit", id),
        ("/item/cancel", id),
        ("/item/cancel", &[("id", MARKUP), ("reason", MARKUP), ("move_to", "b")]),
        ("/people", query),
        ("/person", id),
        ("/person/edit", id),
        ("/person/link", id),
        ("/history", seat),
        ("/seat", seat),
        ("/seat", &[("person", MARKUP), ("item", "b")]),
        ("/seat", &[("person", "blink"), ("item", "b")]),
        ("/seat", &[("person", MARKUP), ("item", "blink")]),
        ("/rules", &[]),
        ("/rules/text", &[]),
        ("/download", &[]),
        ("/keys", &[]),
    ];
    for (path, query) in pages {
        let page = browser.page(&format!("/console{path}"), query);
        // TOML has quoting of its own.
        assert!(!page.contains("<blink>") && page.contains("&#60;blink&#62;"), "{path}: {page}");
    }

    assert_is_text(&Browser::by_key(&served, key.trim()).page("/console/upload", &[]));
    assert_is_text(&browser.get("/console/item", &[("id", &format!("{MARKUP}!"))]).text);
    assert_is_text(&browser.post("/console/item/edit", &[("id", "c"), ("capacity", MARKUP)]).text);
    assert_is_text(&browser.post("/console/rules/text", &[("text", MARKUP)]).text);
    assert_is_text(&browser.post("/console/sign-in", &[("next", MARKUP)]).text);
    let sheet = format!("id,capacity,{MARKUP}\n{MARKUP},{MARKUP},{MARKUP}");
    assert_is_text(&browser.follow(&browser.send_file("items", "<blink>.csv", &sheet)));
    assert_is_text(&browser.submit("/console/item/cancel", &[("id", MARKUP), ("reason", MARKUP)]));
}

#[test]
fn a_name_in_the_sheet_of_links_is_no_formula() {
    let site = Site::new();
    site.edit(&Edit::people([Person { name: "=1+1".into(), ..Person::new("=2+2") }]));
    let served = site.serve();
    let sheet = Browser::by_link(&served).page("/console/links", &[("format", "csv")]);
    says(&sheet, "person,name,email,link '=2+2,'=1+1,,http://127.0.0.1:");
}
