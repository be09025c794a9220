use rushline_sheets::{
    DateOrder, print_meetings,
    values::{Spelling, read_meetings},
};

fn read(text: &str) -> Result<String, String> {
    let spelling = Spelling::new(Some(DateOrder::Mdy), Some(2027));
    let schedule = read_meetings(text, &spelling).map_err(|problem| problem.to_string())?;
    Ok(print_meetings(&schedule.meetings))
}

#[track_caller]
fn all_mean(expected: &str, texts: &[&str]) {
    let readings = texts.iter().map(|text| (text, read(text)));
    let wrong: Vec<_> = readings.filter(|(_, read)| read.as_deref() != Ok(expected)).collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[track_caller]
fn days_mean(expected: &str, spellings: &[&str]) {
    let texts: Vec<_> = spellings.iter().map(|days| format!("{days} 10:00-10:50")).collect();
    all_mean(&format!("{expected} 10:00-10:50"), &texts.iter().map(|it| &**it).collect::<Vec<_>>());
}

#[test]
fn days_are_letters_pairs_or_names() {
    days_mean(
        "MWF",
        &[
            "MWF",
            "mwf",
            "M W F",
            "M,W,F",
            "M/W/F",
            "M-W-F",
            "M;W;F",
            "MoWeFr",
            "MO,WE,FR",
            "M.W.F.",
            "Mon, Wed, Fri",
            "Mon/Wed/Fri",
            "Mondays, Wednesdays and Fridays",
            "MonWedFri",
            "월수금",
            "월, 수, 금",
            "월요일 수요일 금요일",
            "매주 월/수/금",
            "ＭＷＦ",
            "M-W-F--",
            "every Mon, Wed & Fri at",
        ],
    );
    days_mean(
        "TuTh",
        &["TR", "T R", "TTh", "TTH", "TuTh", "TUTH", "TU,TH", "Tues/Thurs", "화목", "TT"],
    );
    days_mean(
        "MTuWThF",
        &["MTWRF", "MTWThF", "MTWTF", "M-F", "Mon–Fri", "Monday to Friday", "월~금", "weekdays"],
    );
    days_mean("SaSu", &["SaSu", "S U", "Sat & Sun", "토일", "Sat-Sun", "weekends"]);
    days_mean("MTuWThFSaSu", &["MTWRFSU", "UMTWRFS", "SMTWTFS", "MTWTFSS", "daily"]);
    days_mean("Su", &["U", "Su", "SU", "Sun"]);
    days_mean("MFSaSu", &["Fri-Mon"]);
    days_mean("TuWThFSa", &["TuWThFSa", "TWRFS"]);
}

#[test]
fn times_are_on_either_clock_with_or_without_a_separator() {
    all_mean(
        "Th 14:00-15:15",
        &[
            "Th 2pm-3:15pm",
            "Th 2-3:15pm",
            "R 2:00 PM - 3:15 PM",
            "Th 2:00p-3:15p",
            "R 1400-1515",
            "R1400-1515",
            "R2-3.15",
            "Th 200-315",
            "14:00-15:15Th",
            "Th 0200PM-0315PM",
            "Th 200p-315p",
            "Th 2 p.m. to 3:15 p.m.",
            "Thu 14.00–15.15",
            "Th 14h00-15h15",
            "Th 14:00:00-15:15:00",
            "Th 2pm-3:15",
            "Th 2:00-3:15",
            "Th 14:00(75)",
            "Th 2pm [75 min]",
            "목14:00(75)",
            "목 14:00~15:15",
            "목(14:00-15:15)",
            "목 오후 2시 ~ 3시 15분",
            "14:00-15:15 Th",
            "1400-1515 R",
            "Th: 14:00 -- 15:15",
            "Th from 2pm until 3:15pm",
        ],
    );
    all_mean("M 11:00-13:00", &["M 11-1pm", "M 11am-1", "M 11:00-1:00", "M 11-13", "M 11-1"]);
    all_mean("M 09:00-12:00", &["M 9am-noon", "M 900-1200", "M 9-12pm", "M 9:00 - 12:00"]);
    all_mean("M 02:00-03:00", &["M 02:00-03:00", "M 2-3am", "M 0200-0300"]);
    all_mean("M 00:30-01:30", &["M 0:30-1:30", "M 12:30am-1:30am"]);
}

#[test]
fn meetings_can_run_past_midnight() {
    all_mean(
        "F 22:00-01:00",
        &["F 22:00-01:00", "F 10pm-1am", "F 10-1am", "F 22:00(180)", "Fri 22:00 - Sat 01:00"],
    );
    all_mean("F 20:00-24:00", &["F 20:00-24:00", "F 20:00-00:00", "F 8pm-midnight", "F 8pm-12am"]);
    all_mean(
        "2027-03-05 22:00 - 2027-03-06 01:00",
        &[
            "2027-03-05 22:00-01:00",
            "2027-03-05T22:00 - 2027-03-06T01:00",
            "3/5/2027 10pm to 3/6/2027 1am",
            "Fri 5 Mar 2027 22:00 - Sat 6 Mar 2027 01:00",
            "from 2027-03-05 22:00 to 2027-03-06 01:00",
        ],
    );
}

#[test]
fn dates_and_ranges_are_found_among_the_rest() {
    all_mean(
        "2027-03-05 09:00-10:00",
        &[
            "2027-03-05 09:00-10:00",
            "2027/3/5 9:00-10:00",
            "3/5/27 9-10am",
            "05.03.2027 09:00-10:00",
            "Friday, March 5th, 2027, 9am-10am",
            "5-Mar-27 0900-1000",
            "Mar 5 9:00-10:00",
            "09:00-10:00 on 5 March 2027",
            "2027년 3월 5일(금) 9시~10시",
            "2027. 3. 5. 09:00(60)",
            "FI,2027-03-05,9:00 - 10:00,HALL 107",
            "MU,2027-03-05,9:00 - 10:00,HALL 107",
            "20270305 0900-1000",
        ],
    );
    all_mean(
        "MW 10:00-10:50 from 2027-01-12 until 2027-04-30",
        &[
            "MW 10:00-10:50 2027-01-12 - 2027-04-30",
            "MW 10:00-10:50 (01/12-04/30)",
            "01/12/2027-04/30/2027 MW 1000-1050",
            "MW 10:00-10:50 Jan 12 - Apr 30, 2027",
            "MW 10:00-10:50 12 Jan to 30 Apr",
            "월수 10:00~10:50 1월 12일~4월 30일",
            "2027-01-12 - 2027-04-30 | Mon Wed | 10:00 AM - 10:50 AM | Hall 4",
            "MW 10:00-10:50; 1/12-4/30",
            "MW 10:00-10:50 1/12-4/30 1106-1108",
            "MW 2027-01-12 10:00 - 2027-04-30 10:50",
            "MW\n10:00-10:50\n01/12 - 04/30",
        ],
    );
    all_mean("M 10:00-11:00 from 2027-12-01 until 2028-02-29", &["M 10:00-11:00 Dec 1 - Feb 29"]);
    all_mean("M 10:00-11:00 until 2027-04-30", &["M 10:00-11:00 through 2027-04-30"]);
}

#[test]
fn rooms_and_kinds_of_meeting_are_not_days_or_times() {
    all_mean(
        "W 14:00-14:50",
        &[
            "DI,W,14:00 - 14:50,ONLINE R05",
            "TU,W,14:00 - 14:50,MTF 111",
            "SE,W,14:00 - 14:50, ",
            "LA,W,14:00 - 14:50,WEST 1W102",
            "LE,W,14:00 - 14:50,ARTS B-104",
            "LE,W,14:00 - 14:50,LAB 3A05",
            "MTF 111 W 14:00-14:50",
            "Room 101-102 W 14:00-14:50",
            "W 14:00-14:50 Room 101-102",
            "Sun Hall W 14:00-14:50",
            "W 14:00-14:50 Sun Hall",
            "수 14:00-14:50 (공학관 301-118)",
            "수14:00(50) 310-B101",
            "W 14:00-14:50 A101",
            "수 14:00(50) 밀양M03-3350",
            "W 14:00-14:50 S1-5",
            "W Lecture 14:00-14:50 Mr Lee",
            "W 14:00-14:50 (301)",
            "W 14:00-14:50 | MTF 111",
            "IN,N/A,0:00 - 0:00,TBA TBA|LE,W,14:00 - 14:50,TBA TBA",
            "LE,,8:00 - 17:00,MTF 4E106|DI,W,14:00 - 14:50,X 1",
            "Sa TBA; W 14:00-14:50",
        ],
    );
}

#[test]
fn a_cell_can_hold_several_meetings() {
    all_mean(
        "MWF 10:00-10:50; Th 14:00-15:15",
        &[
            "MWF 10:00-10:50; Th 2pm-3:15pm",
            "MWF 10:00-10:50, Th 14:00-15:15",
            "MWF 1000-1050 R 1400-1515",
            "MWF 10:00-10:50 Hall 2\nTh 14:00-15:15 Hall 3",
            "10:00-10:50 MWF, 14:00-15:15 Th",
            "['MWF 10:00-10:50', 'Th 14:00-15:15']",
            "월수금10:00(50) 목14:00(75)",
            "MWF 10:00-10:50, R 1400-1515",
        ],
    );
    all_mean("M 09:00-10:00; M 14:00-15:00", &["M 9:00-10:00, 14:00-15:00"]);
    all_mean("M 09:00-10:00; 2027-03-05 14:00-15:00", &["M 9:00-10:00, 2027-03-05 14:00-15:00"]);
    all_mean("2027-03-05 09:00-10:00; 2027-03-12 09:00-10:00", &["Fri 3/5, 3/12 9:00-10:00"]);
}

#[test]
fn no_time_or_no_day_means_no_meeting() {
    all_mean(
        "",
        &[
            "",
            "TBA",
            "tba",
            "ARRANGED",
            "N/A",
            "[]",
            "-",
            "미정",
            "Online",
            "MWF TBA",
            "10:00-10:50",
            "TBA 10:00-10:50",
            "IN,N/A,0:00 - 0:00,TBA TBA",
            "TU,N/A,0:00 - 0:00,TBA TBA",
            "MWF 0:00-0:00",
            "LE,,8:00 - 17:00,WEST 4E106",
            "TU,,8:00 - 17:00,MTF 111",
            "TBA 01/12-04/30",
            "Room 101",
            "Room 101-102",
        ],
    );
}

#[test]
fn a_time_that_cannot_be_read_is_an_error() {
    let texts = [
        "MWF 10:00",
        "MWF 10am",
        "MWF 10",
        "MWF 1000",
        "MWF 10ish",
        "MWF 25:00-26:00",
        "MWF 10:00-10:75",
        "MWF 10:0-11:0",
        "MWF 2500-2600",
        "MWF 11:00-10:00",
        "MWF 14:00-13:00",
        "MWF 10:00-10:00",
        "MWF 10:00-",
        "MWF 10:00(0)",
        "Mno 10:00-11:00",
        "Mon/Wde 10:00-11:00",
        "Lunes 10:00-11:00",
        "월1,2,3",
        "월 1-3",
        "월 10:00-11:00 수3",
        "M-W 10:00-11:00",
        "2027-02-30 09:00-10:00",
        "Mon 2027-03-05 09:00-10:00",
        "MWF 10:00-10:50 2027-04-30 - 2027-01-12",
        "MWF 10:00-10:50 Jan 12-16",
        "MWF 10:00-10:50; Th 2pm",
        "MWF 10:00-10:50; Th 14",
        "2027-03-05 09:00",
        "2027-03-05T09:00Z - 2027-03-05T10:00Z",
        "Fri 18:00 - Sun 12:00",
        "2027-03-06 09:00 - 2027-03-05 10:00",
        "MWF 13:00am-14:00am",
        "2027-03-05 9",
        "Mno 1000-1100",
        "Mno 10-11",
        "2027-13-05 09:00-10:00",
        "2027-03 09:00-10:00",
    ];
    let accepted: Vec<_> = texts.iter().filter_map(|text| Some((text, read(text).ok()?))).collect();
    assert!(accepted.is_empty(), "{accepted:#?}");
}

#[test]
fn the_number_of_meetings_is_bounded() {
    let many: String = (0..201).map(|minute| format!("M 09:00({});", minute + 1)).collect();
    assert!(read(&many).unwrap_err().contains("over 200"));
}

#[test]
fn a_range_of_dates_cannot_borrow_a_year_that_could_not_be_written() {
    assert!(read("Sa 10:00-11:00 2/2-1900-01-01").unwrap_err().contains("before 1900"));
}
