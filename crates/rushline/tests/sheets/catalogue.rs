//! A made-up catalogue with the quirks of a registrar's own files.

use serde_json::json;

use crate::{Site, mentions};

const SECTIONS: &str = "subj_course_id\tsec_code\tsec_id\tinstructor\ttotal_seats\tmeetings
ROCK 1\tA01\t000101\tStaff\t30\tLE,MWF,10:00 - 10:50,HALL R05|FI,2027-06-07,8:00 - 10:59,HALL 1
ROCK 9\t001\t000102\tStaff\t9999\tIN,N/A,0:00 - 0:00,TBA TBA
TIDE 2\tA01\t000103\tStaff\t25\tLE,TuTh,9:30 - 10:50, |FI,2027-06-07,8:00 - 10:59,HALL 2
WIND 3\tA01\t000104\tStaff\t20\tLE,,8:00 - 17:00,MTF 4E106
TIDE 2\tA01\t000103\tStaff\t25\tTU,Th,17:00 - 17:50,MTF 111
SAND 4\tA01\t000105\tStaff\t20\tLE,MW,10:50 - 12:00,HALL 3|DI,Th,17:30 - 18:20,HALL 3
";
const COURSES: &str = "department\tcourse_number\tcourse_name\tunits
ROCK\tROCK 1\tRocks, Old and New\t2.5
ROCK\tROCK 9\tReading\t2, 4, or 6
TIDE\ttide2\tTides\t1–4
TIDE\tTIDE 2\tTides\t1 to 4
WIND\tWIND 3\tWinds\t4-4-4
WIND\tWIND 7A-B\tStorms\t0–4/0–4
WIND\tElectives\tOne\t
WIND\tElectives\tAnother\t4
";
const SECTION_MAP: [&str; 8] = [
    "--map",
    "id=sec_id",
    "--map",
    "course=subj_course_id",
    "--map",
    "capacity=total_seats",
    "--default",
    "credits=4",
];
const COURSE_MAP: [&str; 6] =
    ["--map", "course=course_number", "--map", "title=course_name", "--map", "credits=units"];

#[test]
fn rows_of_one_section_merge_and_clash_as_their_meetings_say() {
    let site = Site::new();
    mentions(&site.import("items", SECTIONS, &SECTION_MAP), &["5 added", "no day", "line 5"]);
    assert_eq!(site.column("items", "capacity"), json!([30, 9999, 25, 20, 20]));

    let pair = |one, other| format!("person,item\np,000{one}\np,000{other}\n");
    mentions(&site.refuses("seats", pair(101, 103), &[]), &["clash"]);
    site.import("rules", "clashes = 'weekly'", &[]);
    mentions(&site.refuses("seats", pair(103, 105), &[]), &["clash"]);
    for (one, other) in [(101, 103), (101, 105), (102, 104), (101, 104)] {
        site.import("seats", pair(one, other), &["--dry-run"]);
    }
}

#[test]
fn courses_fill_in_their_items_and_account_for_the_rest() {
    let site = Site::new();
    site.import("items", SECTIONS, &SECTION_MAP);
    mentions(
        &site.import("courses", COURSES, &COURSE_MAP),
        &[
            "5 of 8 rows",
            "matched no item: 3",
            "no row: 1, such as SAND 4",
            "WIND 3 (4-4-4, line 6)",
            "WIND 7A-B (0–4/0–4",
        ],
    );
    assert_eq!(site.column("items", "credits"), json!([2.5, "2 or 4 or 6", "1 to 4", 4, 4]));
    assert_eq!(
        site.column("items", "title"),
        json!(["Rocks, Old and New", "Reading", "Tides", "Winds", null])
    );

    let before = site.seq();
    site.import("courses", COURSES, &COURSE_MAP);
    assert_eq!(site.seq(), before);
    let twice = "course,credits\nROCK 1,3\nROCK 1,4\n";
    mentions(&site.refuses("courses", twice, &[]), &["line 3", "line 2"]);
}

#[test]
fn the_samples_of_init_import_cleanly_and_a_second_time_record_nothing() {
    let site = Site::new();
    std::fs::remove_file(site.path("rushline.toml")).unwrap();
    site.ok(&["init"]);
    let import_all = || {
        for file in ["rules.toml", "items.csv", "courses.csv", "people.csv", "seats.csv"] {
            site.ok(&["import", file.split('.').next().unwrap(), file]);
        }
        site.seq()
    };
    assert_eq!(import_all(), import_all());
    site.ok(&["check"]);

    let rules = std::fs::read_to_string(site.path("rules.toml")).unwrap();
    let uncomment = |line: &str| {
        let setting =
            line.strip_prefix("# ").filter(|it| it.contains(" = ") || it.starts_with("[["));
        format!("{}\n", setting.unwrap_or(line))
    };
    site.import("rules", rules.lines().map(uncomment).collect::<String>(), &[]);
    assert_eq!(site.driver().machine().rules().phases.len(), 2);

    site.write("items.csv", "mine");
    mentions(&site.ok(&["init"]), &["left items.csv"]);
    assert_eq!(std::fs::read(site.path("items.csv")).unwrap(), b"mine");
}
