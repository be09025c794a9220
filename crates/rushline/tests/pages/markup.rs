//! What people and staff type stays text.

use rushline_ledger::{Edit, Item, Meeting, Person, Weekly};

use crate::{campus::Campus, support::eventually};

const MARKUP: &str = r#""'><x-evil onload=1>{ $item }"#;

#[test]
fn markup_stays_text_on_every_page_and_in_the_calendar() {
    let campus = Campus::new("id\nplain\n", "");
    let days = [jiff::civil::Weekday::Monday].into_iter().collect();
    let item = |suffix: &str| Item {
        title: format!("{MARKUP}\r\nBEGIN:VALARM;a,b"),
        course: MARKUP.into(),
        term: MARKUP.into(),
        tags: vec![MARKUP.into()],
        kept: [(MARKUP.into(), MARKUP.into())].into(),
        meetings: vec![Meeting::Weekly(Weekly {
            days,
            start: 60,
            end: 90,
            from: None,
            until: None,
        })],
        ..Item::new(format!("{MARKUP}{suffix}"))
    };
    let named = Person { name: MARKUP.into(), ..Person::new("s1") };
    campus.site.edit(&Edit::items(["1", "2", "3"].map(item)));
    campus.site.edit(&Edit::people([named.clone()]));
    let person = campus.person("s1");
    let id: String = form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect();
    eventually("the items are listed", || person.read("/search").contains("4 results"));

    person.submit("/apply", &format!("item={id}3"));
    campus.site.ok(&["item", "cancel", &format!("{MARKUP}3"), "--reason", MARKUP]);
    let mut pages = vec![
        person.submit("/apply", &format!("key={id}&item={id}1&item={id}2&item={id}4")),
        person.submit("/basket", &format!("item={id}2")),
    ];
    pages.extend(["1", "2", "3"].map(|it| person.get(&format!("/item?id={id}{it}"))));
    campus.site.edit(&Edit::people([Person { blocked: Some(MARKUP.into()), ..named }]));
    let paths = ["/", "/search?q=ID&tag=ID", "/basket?item=ID1", "/cancel?item=ID1", "/timetable"];
    pages.extend(paths.iter().chain(&["/history"]).map(|it| person.get(&it.replace("ID", &id))));

    for page in pages {
        let content = page.text.split("<main").nth(1).unwrap();
        assert!(page.status == 200 && content.contains("&#60;x-evil"), "{page:?}");
        assert!(!page.text.contains("<x-evil") && !page.text.contains("\"'>"), "{page:?}");
    }
    let file = person.get("/timetable.ics").text.replace("\r\n ", "");
    assert!(file.contains(&format!("SUMMARY:{MARKUP}\\nBEGIN:VALARM\\;a\\,b\r\n")), "{file}");
    assert!(!file.contains("\nBEGIN:VALARM"), "{file}");
}
