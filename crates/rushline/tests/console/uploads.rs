use crate::{
    browser::{Browser, approval, controls, says, words},
    support::Site,
};

const REVIEW: &str = "/console/upload/review";

#[test]
fn an_upload_changes_nothing_until_it_is_imported_and_then_equals_the_command() {
    let sheet = "Spring term\n\nCRN;Course Title;Seats;Schedule\n1;Pottery;12;MW 10:00-11:00\n2;Chess;8;TBA";
    let (site, by_command) = (Site::new(), Site::new());
    by_command.write("items.csv", sheet);
    by_command.ok(&["import", "items", "items.csv"]);
    let served = site.serve();
    let browser = Browser::by_link(&served);

    let page = browser.upload("items", sheet);
    says(&page, "added 2 changed 0");
    assert!(site.driver().machine().catalogue().is_empty());
    says(&browser.follow(&browser.import(&page, &[])), "Imported items: 2 added");
    assert_eq!(site.ok(&["export", "items"]), by_command.ok(&["export", "items"]));
}

#[test]
fn columns_of_any_name_can_be_matched_joined_and_kept() {
    let site = Site::new();
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let page =
        browser.upload("people", "Given,Family,Contact,Diet\nFirst,Tester,one@example.org,vegan");
    says(&page, "Choose the column to use as “Id”");
    assert_eq!(approval(&page), None);

    let columns = [("column.0", "name"), ("column.1", "name"), ("column.2", "email")];
    let choices =
        [&columns[..], &[("column.3", "keep"), ("id.0", "2"), ("default.groups", "crew")]];
    let page = browser.fill(REVIEW, &page, &choices.concat()).text;
    browser.follow(&browser.import(&page, &[]));
    let people = site.ok(&["export", "people"]);
    assert!(
        people.contains("one@example.org,First Tester,one@example.org,crew,,,,,vegan"),
        "{people}"
    );
}

#[test]
fn choices_made_after_the_dry_run_get_a_dry_run_of_their_own() {
    let site = Site::new();
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let page = browser.upload("items", "id,capacity\na,3");
    let again = browser.import(&page, &[("column.1", "credits")]).text;
    says(&again, "nothing was imported yet");
    assert!(!page.contains("any number of people") && again.contains("any number of people"));
    assert!(site.driver().machine().catalogue().is_empty());
    browser.follow(&browser.import(&again, &[]));
    assert_eq!(site.driver().machine().catalogue().get("a").unwrap().item.capacity, None);
}

#[test]
fn faults_name_their_rows_and_the_controls_that_mend_them() {
    let site = Site::new();
    let served = site.serve();
    let browser = Browser::by_link(&served);
    let page = browser.upload("items", "id,capacity,opens\na,many,\nb,2,03/04/2027\nc,2,");
    says(&page, "line 2, column capacity: \"many\"");
    says(&page, "say which under “Order of dates”");
    assert!(approval(&page).is_none() && !words(&page).contains("--"), "{}", words(&page));

    let page = browser.fill(REVIEW, &page, &[("date_order", "dmy"), ("skip_bad_rows", "yes")]).text;
    says(
        &browser.follow(&browser.import(&page, &[])),
        "2 added, 0 changed, 0 unchanged. Rows with",
    );
    assert!(site.ok(&["export", "items"]).contains("2027-04-03"));
}

#[test]
fn text_from_the_file_is_shown_as_written_even_if_it_looks_like_an_option() {
    let site = Site::new();
    let served = site.serve();
    let page =
        Browser::by_link(&served).upload("items", "id,--year,meetings\na,,Mar 5 10:00-11:00");
    says(&page, "ignored the columns --year");
    says(&page, "“Year” chooses another");
}

#[test]
fn a_file_that_is_no_sheet_or_is_gone_gets_a_message() {
    let site = Site::new();
    let (key, served) = (site.key("operator"), site.serve());
    let browser = Browser::by_link(&served);
    says(&browser.upload("items", ""), "the file is empty");
    says(&browser.upload("items", "PK\x03\x04 no workbook"), "cannot be imported yet");
    says(&browser.send_file("pets", "a.csv", "id").text, "say what it holds");

    let first = &controls(&browser.upload("items", "id\na"))[0].1;
    assert_eq!(Browser::by_key(&served, &key).get(REVIEW, &[("file", first)]).status, 404);
    (0..16).for_each(|_| drop(browser.send_file("items", "a.csv", "id\na")));
    says(&browser.get(REVIEW, &[("file", first)]).text, "Upload it again");
}

#[test]
fn downloads_are_what_the_command_exports() {
    let site = Site::new();
    let served = site.serve();
    let browser = Browser::by_link(&served);
    // Larger than a form may be, and than one piece of a download.
    let rows: String = (0..3000).map(|id| format!("\n{id},{}", "t".repeat(800))).collect();
    browser.follow(&browser.import(&browser.upload("items", &format!("id,title{rows}")), &[]));
    browser.submit("/console/seat", &[("person", "s1"), ("item", "7")]);
    for what in ["items", "people", "seats", "waitlists", "changes", "journal"] {
        let file = browser.page("/console/export", &[("what", what), ("format", "csv")]);
        assert!(file == site.ok(&["export", what]), "{what}");
    }
    let refused = browser.get("/console/export", &[("what", "items"), ("term", "never")]);
    says(&refused.text, "no item has the term never.");
}
