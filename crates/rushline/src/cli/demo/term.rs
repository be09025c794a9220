//! A made-up term, to try rushline without any data.

use jiff::civil::Weekday::{self, Friday, Monday, Thursday, Tuesday, Wednesday};
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::SliceRandom};
use rushline_ledger::{
    Ask, BY_SELF, CreditChoice, Credits, Edit, Item, Ledger, Meeting, Millis, People, Person,
    Rules, Weekly,
};

use crate::cli::rehearse::Demand;

pub const STUDENTS: u32 = 2000;

const SUBJECTS: [(&str, &str, [&str; 6]); 10] = [
    (
        "ART",
        "arts",
        ["Drawing", "Pottery", "Printmaking", "Photography", "Typography", "Sculpture"],
    ),
    ("BIO", "science", ["Cells", "Genetics", "Ecology", "Marine Life", "Microbes", "Evolution"]),
    (
        "CHEM",
        "science",
        [
            "Atoms and Bonds",
            "Reactions",
            "Organic Chemistry",
            "Polymers",
            "Spectroscopy",
            "Food Chemistry",
        ],
    ),
    (
        "CS",
        "computing",
        [
            "Programming",
            "Data Structures",
            "Databases",
            "Networks",
            "Compilers",
            "Machine Learning",
        ],
    ),
    (
        "ECON",
        "society",
        ["Markets", "Money and Banking", "Game Theory", "Trade", "Auctions", "Public Finance"],
    ),
    (
        "HIST",
        "society",
        [
            "The Ancient World",
            "Silk Roads",
            "Revolutions",
            "Cities",
            "History of Medicine",
            "Maps and Empires",
        ],
    ),
    (
        "LANG",
        "languages",
        ["Korean", "Spanish", "Arabic", "Sign Language", "Phonetics", "Translation"],
    ),
    (
        "MATH",
        "science",
        [
            "Calculus",
            "Linear Algebra",
            "Probability",
            "Queueing Theory",
            "Number Theory",
            "Topology",
        ],
    ),
    ("MUS", "arts", ["Listening", "Harmony", "Choir", "Jazz", "Electronic Music", "Film Scores"]),
    (
        "PHYS",
        "science",
        ["Mechanics", "Waves", "Electricity", "Optics", "Astronomy", "Quantum Physics"],
    ),
];
const YEARS: [&str; 4] = ["first-year", "sophomore", "junior", "senior"];

/// The same items, people and rules every time.
pub fn term() -> Edit {
    let mut random = SmallRng::seed_from_u64(1);
    let mut items = Vec::new();
    for (subject, tag, titles) in SUBJECTS {
        for (level, title) in (0u16..).zip(titles) {
            let number = 101 + level / 2 * 100 + level % 2;
            let credits = Credits::whole(random.random_range(3..=4));
            // First courses are larger, and have more sections.
            for section in ('A'..).take(usize::from(4 - level / 2)) {
                items.push(Item {
                    title: title.into(),
                    course: format!("{subject} {number}").into(),
                    term: "Spring".into(),
                    credits: Some(CreditChoice::Fixed(credits)),
                    capacity: Some(random.random_range(3..=u32::from(16 - 2 * level)) * 5),
                    meetings: vec![meeting(&mut random)],
                    tags: vec![tag.into()],
                    ..Item::new(format!("{subject}{number}-{section}"))
                });
            }
        }
    }
    let people = (1..=STUDENTS).zip(YEARS.iter().cycle()).map(|(number, &year)| Person {
        name: format!("Student {number}"),
        groups: vec![year.into()],
        ..Person::new(student(number))
    });
    let max_credits = Some(Credits::whole(18));
    let rules = Rules { max_credits, people: Some(People::Anyone), ..Rules::default() };
    Edit { items: Edit::items(items).items, rules: Some(rules.into()), ..Edit::people(people) }
}

/// A few items are wanted very much. Pottery is left for the visitor.
pub fn demand(ledger: &Ledger) -> Demand {
    let items = ledger.catalogue().iter().filter(|stock| stock.item.title != "Pottery");
    let mut ids: Vec<_> = items.map(|stock| stock.item.id.clone()).collect();
    ids.shuffle(&mut SmallRng::seed_from_u64(2));
    Demand::ranked(ids, (1..).map(|rank| f64::from(rank).powf(0.4)))
}

/// Gives the later half of the students a seat, so that some sections are full from the start.
pub fn give_first_seats(ledger: &mut Ledger, now: Millis) {
    let (demand, mut random) = (demand(ledger), SmallRng::seed_from_u64(3));
    for number in STUDENTS / 2..=STUDENTS {
        let item = demand.pick(&mut random).cloned();
        ledger.ask(&Ask::apply(BY_SELF, &student(number), item), now);
    }
}

pub fn student(number: u32) -> String {
    format!("s{number:04}")
}

fn meeting(random: &mut SmallRng) -> Meeting {
    let (days, start, length): (&[Weekday], u16, u16) = if random.random() {
        (&[Monday, Wednesday, Friday], random.random_range(8..17) * 60, 50)
    } else {
        (&[Tuesday, Thursday], 8 * 60 + random.random_range(0..7) * 90, 80)
    };
    let days = days.iter().copied().collect();
    Meeting::Weekly(Weekly { days, start, end: start + length, from: None, until: None })
}
