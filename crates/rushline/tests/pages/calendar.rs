//! The timetable and its file.

use crate::campus::{Campus, assert_says};

const ITEMS: &str = "\
id,title,meetings
class,Class,TuTh 23:00-00:30 2098-10-27 to 2098-11-11
exam,Exam,2098-12-08 09:00-12:00
club,Club,Sa 10:00-11:00
thesis,Thesis,
";

fn file(rules: &str) -> (String, String) {
    let campus = Campus::new(ITEMS, rules);
    let person = campus.person("s1");
    person.submit("/apply", "item=class&item=exam&item=club&item=thesis");
    (person.get("/timetable.ics").text, person.read("/timetable"))
}

#[test]
fn meetings_repeat_between_their_dates_on_the_local_clock() {
    let (file, page) = file("time_zone = 'America/Los_Angeles'");

    assert_eq!(file.matches("BEGIN:VEVENT").count(), 3);
    assert_says(
        &file,
        &[
            "DTSTART;TZID=America/Los_Angeles:20981028T230000\r\n",
            "DTEND;TZID=America/Los_Angeles:20981029T003000\r\n",
            "RRULE:FREQ=WEEKLY;BYDAY=TU,TH;COUNT=5\r\n",
            "DTSTART;TZID=America/Los_Angeles:20981208T090000\r\n",
            "RRULE:FREQ=WEEKLY;BYDAY=SA;COUNT=16\r\n",
            "T020000\r\nTZOFFSETFROM:-0700\r\nTZOFFSETTO:-0800\r\n",
        ],
    );
    assert_says(&page, &["Sat Club 10:00–11:00", "Mon 8 Dec 2098 09:00–12:00 Exam", "time Thesis"]);
}

#[test]
fn a_long_title_is_folded_between_letters() {
    let title = "도예".repeat(60);
    let campus = Campus::new(&format!("id,title,meetings\nart,{title},F 13:00-15:00\n"), "");
    let person = campus.person("s1");
    person.submit("/apply", "item=art");

    let file = person.get("/timetable.ics").text;

    assert!(file.replace("\r\n ", "").contains(&format!("SUMMARY:{title}\r\n")), "{file}");
    assert!(file.lines().all(|line| line.len() <= 76), "{file}");
}

#[test]
fn without_a_zone_times_are_not_passed_off_as_utc() {
    let (file, _) = file("");
    assert!(file.contains("DTSTART:20981208T090000\r\n") && !file.contains("TZID"), "{file}");
}
