//! What is printed or exported reads back the same.

use jiff::{
    SignedDuration,
    civil::{DateTime, Weekday, date},
};
use proptest::{
    collection::{btree_map, btree_set, vec},
    option,
    prelude::*,
    test_runner::RngSeed,
};
use rushline_ledger::*;
use rushline_sheets::{
    Format, Import, Kind, Listing, Options, export, print_meetings,
    values::{Spelling, Zone, local_moment, read_credits, read_meetings, read_requires},
};

fn date_time() -> impl Strategy<Value = DateTime> {
    (0..60_000_000i64)
        .prop_map(|minutes| date(1990, 1, 1).at(0, 0, 0, 0) + SignedDuration::from_mins(minutes))
}

fn meeting() -> impl Strategy<Value = Meeting> {
    let day = (1..=7i8).prop_map(|day| Weekday::from_monday_one_offset(day).unwrap());
    let dates = (date_time(), date_time(), any::<(bool, bool)>()).prop_map(|(one, other, has)| {
        (has.0.then(|| one.min(other).date()), has.1.then(|| one.max(other).date()))
    });
    let minutes = || prop_oneof![0..1440u16, (0..24u16).prop_map(|hour| hour * 60)];
    let weekly = (vec(day, 1..9), minutes(), minutes(), dates).prop_map(
        |(days, start, short, (from, until))| {
            Meeting::Weekly(Weekly {
                days: days.into_iter().collect(),
                start,
                end: start + 1440 - short,
                from,
                until,
            })
        },
    );
    let dated =
        (date_time(), prop_oneof![1..1500i64, 1..100_000i64]).prop_map(|(start, minutes)| {
            Meeting::Dated(Dated { start, end: start + SignedDuration::from_mins(minutes) })
        });
    prop_oneof![weekly, dated]
}

/// Includes what means something to a spreadsheet, to CSV, or to a flag.
fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[a-cé김0-9=+@'\",;|_ \n\t<&-]{0,10}", "no|yes|yes: x|007|1e3|_x000D_|'=1"]
        .prop_map(|text| text.trim().to_owned())
}

fn name() -> impl Strategy<Value = Id> {
    "[a-cé김0-9@'\",|-]{1,6}".prop_map(Id::from)
}

fn names() -> impl Strategy<Value = Vec<Id>> {
    btree_set(name(), 0..3).prop_map(Vec::from_iter)
}

fn credits() -> impl Strategy<Value = Credits> {
    (0..2000u32).prop_map(Credits::from_hundredths)
}

fn credit_choice() -> impl Strategy<Value = CreditChoice> {
    (btree_set(credits(), 1..4), any::<bool>()).prop_map(
        |(amounts, is_range)| match Vec::from_iter(amounts)[..] {
            [only] => CreditChoice::Fixed(only),
            [lowest, highest] if is_range => CreditChoice::Between(lowest, highest),
            ref amounts => CreditChoice::OneOf(amounts.into()),
        },
    )
}

fn moment() -> impl Strategy<Value = Moment> {
    let local = (date_time(), 0..2i64).prop_map(|(time, second)| {
        let mut moment = local_moment(time + SignedDuration::from_secs(second));
        Zone::default().resolve(&mut moment).map(|()| moment).unwrap()
    });
    prop_oneof![local, (0..4_000_000_000_000i64).prop_map(|at| Millis(at).into())]
}

fn requirement() -> impl Strategy<Value = Requirement> {
    let course = || "(MATH|OR|CS) [1-9][0-9A]".prop_map(|name| Requirement::Course(name.into()));
    let any = || prop_oneof![course(), vec(course(), 2..4).prop_map(Requirement::Any)];
    prop_oneof![any(), vec(any(), 2..4).prop_map(Requirement::All)]
}

fn kept() -> impl Strategy<Value = std::collections::BTreeMap<String, String>> {
    btree_map(
        "Room|room|Start Time|Group|=x|a, b",
        text().prop_filter("empty", |it| !it.is_empty()),
        0..3,
    )
}

prop_compose! {
    fn item()(
        (id, title, course, term) in (name(), text(), option::of(name()), option::of(name())),
        (credits, capacity) in (option::of(credit_choice()), option::of(any::<u32>())),
        (meetings, tags, open_to) in (btree_set(meeting(), 0..3), names(), names()),
        (one, other, requires) in (option::of(moment()), option::of(moment()), option::of(requirement())),
        reserved in btree_map(name(), (0..50u32, option::of(moment())), 0..3),
        (pool, cancelled, kept) in (option::of(0..3u32), option::weighted(0.2, text()), kept()),
    ) -> Item {
        let (opens, closes) = if one.map(|it| it.at) < other.map(|it| it.at) { (one, other) } else { (other, one) };
        let reserved = reserved.into_iter().map(|(group, (seats, until))| Reserve { group, seats, until });
        Item {
            id, title, credits, capacity, tags, opens, closes, open_to, requires, cancelled, kept,
            course: course.unwrap_or_default(),
            term: term.unwrap_or_default(),
            meetings: meetings.into_iter().collect(),
            reserved: reserved.collect(),
            pool: pool.map(|number| Pool { name: format!("pool {number}").into(), capacity: number * 9 }),
        }
    }
}

prop_compose! {
    fn person()(
        (id, name, email) in (name(), text(), "([a-c+-]{1,3}@example\\.edu)?"),
        (groups, completed, max_credits) in (names(), names(), option::of(credits())),
        (opens, blocked, kept) in (option::of(moment()), option::of(text()), kept()),
    ) -> Person {
        Person { id, name, email, groups, max_credits, completed, opens, blocked, kept }
    }
}

/// Exports from one ledger and imports into another, twice.
fn carry(from: &Ledger, to: &mut Ledger, listing: Listing, kind: Kind, format: Format) {
    let mut bytes = Vec::new();
    export(listing, from, None, format, &mut bytes).unwrap();
    let import = Import::read(kind, &bytes, &Options::default()).unwrap();
    import.apply(to, "test", Millis(0)).unwrap();
    let seq = to.seq();
    import.apply(to, "test", Millis(0)).unwrap();
    assert_eq!(to.seq(), seq);
}

fn format() -> impl Strategy<Value = Format> {
    prop_oneof![Just(Format::Csv), Just(Format::Xlsx), Just(Format::Jsonl)]
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn any_meetings_print_and_read_back(meetings in btree_set(meeting(), 0..4)) {
        let meetings = Vec::from_iter(meetings);
        let printed = print_meetings(&meetings);
        let read = read_meetings(&printed, &Spelling::default()).map(|it| it.meetings);
        prop_assert_eq!(read, Ok(meetings), "{}", printed);
    }

    #[test]
    fn no_text_makes_a_reader_panic(
        text in "(MWF|Su|월|[0-9]{1,4}|[-:/,;() .]|pm|24:00|9999-12-31|Feb| or | and |until|시){0,14}",
    ) {
        drop((read_meetings(&text, &Spelling::default()), read_credits(&text), read_requires(&text)));
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn items_and_people_survive_every_format(
        items in vec(item(), 1..5),
        people in vec(person(), 1..5),
        format in format(),
    ) {
        let (mut from, mut to) = (Ledger::default(), Ledger::default());
        from.edit("test", &Edit::items(items), Millis(0)).unwrap();
        from.edit("test", &Edit::people(people), Millis(0)).unwrap();
        carry(&from, &mut to, Listing::Items, Kind::Items, format);
        carry(&from, &mut to, Listing::People, Kind::People, format);
        let items = |ledger: &Ledger| Vec::from_iter(ledger.catalogue().iter().map(|it| it.item.clone()));
        prop_assert_eq!(items(&to), items(&from));
        prop_assert_eq!(to.accounts().count(), from.accounts().count());
        for (id, account) in from.accounts() {
            prop_assert_eq!(&to.account(id).record, &account.record);
        }
    }

    #[test]
    fn seats_survive_every_format(
        asks in vec((name(), 0..3usize, 1..4u32, 1..5u16, option::of(1..9_000_000i64)), 1..12),
        format in format(),
    ) {
        let ids = ["007", "=a", "김"];
        let credits = Some(CreditChoice::Between(Credits::whole(1), Credits::whole(4)));
        let items = ids.map(|id| Item { capacity: Some(6), credits: credits.clone(), ..Item::new(id) });
        let rules = Some(Rules { max_quantity: 3, ..Rules::default() }.into());
        let mut from = Ledger::default();
        from.edit("test", &Edit { rules, ..Edit::items(items) }, Millis(0)).unwrap();
        let mut to = from.clone();
        for (person, item, quantity, credits, hold_ms) in asks {
            let (quantity, credits) = (Some(quantity), Some(Credits::whole(credits)));
            from.ask(&Ask { quantity, credits, hold_ms, ..Ask::apply("test", &person, [ids[item]]) }, Millis(0));
        }
        carry(&from, &mut to, Listing::Seats, Kind::Seats, format);
        let seats = |ledger: &Ledger| ids.map(|item| {
            let terms = |(id, seat): (&Id, &Seat)| {
                let credits = ledger.seats_of(ledger.account(id)).find(|it| it.0.id == item).map(|it| it.2);
                (id.clone(), seat.quantity, credits, seat.pending().cloned())
            };
            Vec::from_iter(ledger.holders(item).into_iter().map(terms))
        });
        prop_assert_eq!(seats(&to), seats(&from));
    }
}
