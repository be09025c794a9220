use rushline_sheets::values::{
    Edge, Spelling, print_moment, print_reserved, read_count, read_credits, read_list, read_moment,
    read_requires, read_reserved,
};

/// Each text gives the value beside it. `!` stands for an error.
#[track_caller]
fn check<E: std::fmt::Debug>(read: impl Fn(&str) -> Result<String, E>, cases: &[(&str, &str)]) {
    let readings = cases.iter().map(|&(text, expected)| (text, expected, read(text)));
    let wrong: Vec<_> = readings
        .filter(|(_, expected, read)| read.as_deref().unwrap_or("!") != *expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn credits_are_an_amount_a_range_or_a_choice() {
    check(
        |text| read_credits(text).map(|it| it.to_string()),
        &[
            ("3", "3"),
            ("2.0", "2"),
            ("2.5", "2.5"),
            ("2,5", "2.5"),
            ("0", "0"),
            ("３", "3"),
            ("3 credits", "3"),
            ("3학점", "3"),
            ("2.50E+00", "2.5"),
            ("5e-01", "0.5"),
            ("1-4", "1 to 4"),
            ("1–4", "1 to 4"),
            ("4—6", "4 to 6"),
            ("1.000 TO 4.000", "1 to 4"),
            ("0,5-1,5", "0.5 to 1.5"),
            ("3-3", "3"),
            ("2 or 4", "2 or 4"),
            ("2, 4", "2 or 4"),
            ("4; 2", "2 or 4"),
            ("2, 4, or 6", "2 or 4 or 6"),
            ("1,2,3", "1 or 2 or 3"),
            ("2,4", "!"),
            ("4-4-4", "!"),
            ("0–4/0–4", "!"),
            ("4–2", "!"),
            ("4/0", "!"),
            ("-3", "!"),
            ("2.555", "!"),
            ("NaN", "!"),
            ("inf", "!"),
            ("about 3", "!"),
            ("2027-01-04", "!"),
            ("04-Jan", "!"),
            ("1e99", "!"),
            ("46391", "!"),
            ("units", "!"),
        ],
    );
}

#[test]
fn counts_are_whole_numbers_however_they_are_grouped() {
    check(
        |text| read_count(text).map(|it| it.to_string()),
        &[
            ("30", "30"),
            ("030", "30"),
            ("30.0", "30"),
            ("30,00", "30"),
            ("1,200", "1200"),
            ("1.200", "1200"),
            ("1 200", "1200"),
            ("1,200.00", "1200"),
            ("1.2E+03", "1200"),
            ("３０", "30"),
            ("1.000", "!"),
            ("2.5", "!"),
            ("2,5", "!"),
            ("-1", "!"),
            ("30 seats", "!"),
            ("4294967296", "!"),
            ("20 30", "!"),
        ],
    );
}

#[test]
fn prerequisites_keep_their_brackets_and_refuse_to_guess() {
    let deep = format!("{}A 1{}", "(".repeat(5000), ")".repeat(5000));
    let long = vec!["A 1"; 101].join(" or ");
    check(
        |text| read_requires(text).map(|it| it.map(|it| it.to_string()).unwrap_or_default()),
        &[
            ("(MATH 18 or MATH 31AH) and CSE 12", "(MATH 18 or MATH 31AH) and CSE 12"),
            ("[A 1 OR  B 2] AND (C 3 and D 4)", "(A 1 or B 2) and C 3 and D 4"),
            ("A 1, B 2, or C 3", "A 1 or B 2 or C 3"),
            ("A 1, B 2", "A 1 and B 2"),
            ("A 1 or B 2; C 3", "(A 1 or B 2) and C 3"),
            ("MATH 20A or 20B", "MATH 20A or MATH 20B"),
            ("OR 101 OR OR 102", "OR 101 or OR 102"),
            ("None", ""),
            ("A 1 or B 2 and C 3", "!"),
            ("A 1 or B 2, C 3", "!"),
            ("(A 1", "!"),
            ("A 1)", "!"),
            ("A 1 and", "!"),
            ("()", "!"),
            (&deep, "!"),
            (&long, "!"),
        ],
    );
}

#[test]
fn times_are_read_as_people_and_spreadsheets_write_them() {
    let read =
        |text: &str| read_moment(text, Edge::End, &Spelling::default()).map(|it| print_moment(&it));
    let nine = "2027-03-29 09:00";
    check(
        read,
        &[
            (nine, nine),
            ("2027-03-29T09:00:00.000", nine),
            ("2027/3/29 9:00", nine),
            ("29/03/2027 09:00", nine),
            ("3/29/27 9:00 AM", nine),
            ("29.03.2027 09.00", nine),
            ("Mon, March 29, 2027 at 9am", nine),
            ("2027. 3. 29. 오전 9:00", nine),
            ("2027-03-29 09:00:30", "2027-03-29 09:00:30"),
            ("2027-03-29", "2027-03-30 00:00"),
            ("2027-03-29T09:00-07:00", "2027-03-29T16:00:00Z"),
            ("2027-03-29T09:00[Asia/Seoul]", "2027-03-29T00:00:00Z"),
            ("2027-03-29 09:00 UTC", "2027-03-29T09:00:00Z"),
            ("03/04/2027 09:00", "!"),
            ("46475.375", "!"),
            ("27.03.05", "!"),
            ("March 29 09:00", "!"),
            ("2027-03-29 09:00 PST", "!"),
            ("2027-03-29 25:00", "!"),
            ("09:00", "!"),
            ("2027-03-14T02:30[America/Los_Angeles]", "!"),
        ],
    );
}

#[test]
fn lists_and_reserves_take_the_usual_separators() {
    check(
        |text| read_list(text).map(|it| it.join("+")),
        &[
            ("a; b;", "a+b"),
            ("a, b", "a+b"),
            ("a|b|a", "a+b"),
            ("a\nb", "a+b"),
            ("arts, fine; b", "arts, fine+b"),
        ],
    );
    check(
        |text| read_reserved(text, &Spelling::default()).map(|it| print_reserved(&it)),
        &[
            (
                "biology = 10 Until Apr 1, 2027 9am;senior=5",
                "biology=10 until 2027-04-01 09:00; senior=5",
            ),
            ("a=1, b=2", "a=1; b=2"),
            ("a=1; A=2", "!"),
            ("a", "!"),
            ("a=ten", "!"),
            ("a=1 until soon", "!"),
        ],
    );
}
