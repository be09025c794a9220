use rushline_ledger::{
    Clashes, Credits, Limit, Millis, People, Period, Phase, Rules, WaitlistMode,
};

use crate::{Site, mentions};

fn at(time: &str) -> Option<Millis> {
    Some(time.parse::<jiff::Timestamp>().unwrap().into())
}

#[test]
fn every_key_reaches_the_ledger_and_a_new_file_replaces_them_all() {
    let site = Site::new();
    let file = "\u{FEFF}time_zone = 'America/Los_Angeles'\r\nmax_credits = 18\nclashes = 'Weekly'\n\
        people = 'anyone'\nwaitlist = 'offer'\noffer_for = '2d'\nmax_quantity = '3'\n\
        cancel_until = '16/04/2027'\nwaitlist_until = 2027-04-09T17:00:00Z\n\
        [[phase]]\ngroups = ['senior']\nopens = '01/03/2027 09:00'\ncloses = 2027-03-31 17:00:00\n\
        max_credits = 11.5\n[[limit]]\ntag = 'tennis'\nmax = 2\nper = 'week'\n";
    site.import("rules", file, &[]);
    let phase = Phase {
        groups: vec!["senior".into()],
        opens: at("2027-03-01T17:00Z"),
        closes: at("2027-04-01T00:00Z"),
        max_credits: Some(Credits::from_hundredths(1150)),
    };
    let expected = Rules {
        time_zone: Some("America/Los_Angeles".into()),
        max_credits: Some(Credits::whole(18)),
        clashes: Clashes::Weekly,
        people: Some(People::Anyone),
        waitlist: WaitlistMode::Offer,
        offer_for_ms: 48 * 3_600_000,
        max_quantity: 3,
        cancel_until: at("2027-04-17T07:00Z"),
        waitlist_until: at("2027-04-09T17:00Z"),
        phases: vec![phase],
        limits: vec![Limit { tag: "tennis".into(), max: 2, per: Period::Week }],
    };
    assert_eq!(*site.driver().machine().rules(), expected);

    mentions(
        &site.import("rules", "clashes = 'off'", &["--dry-run"]),
        &["max_credits: 18 -> not set"],
    );
    site.import("rules", "# No rules.", &[]);
    assert_eq!(*site.driver().machine().rules(), Rules::default());
}

#[test]
fn a_mistake_shows_its_line() {
    let site = Site::new();
    for (setting, phrase) in [
        ("max_credit = 18", "max_credits"),
        ("clashes = 'some'", "weekly"),
        ("max_quantity = 0", "max_quantity"),
        ("offer_for = '0s'", "24h"),
        ("cancel_until = '2027-03-14 02:30'", "skipped"),
        ("cancel_until = '2027-11-07 01:30'", "twice"),
        ("cancel_until = '03/04/2027'", "2027-03-29"),
        ("phase = [{ opens = '2027-03-02', closes = '2027-03-01 09:00' }]", "not after"),
    ] {
        let file = format!("time_zone = 'America/Los_Angeles'\n{setting}\n");
        mentions(&site.refuses("rules", file, &[]), &["line 2", phrase]);
    }
    mentions(&site.refuses("rules", "time_zone = 'Pacific'", &[]), &["line 1", "Pacific"]);
}

#[test]
fn local_times_follow_a_change_of_zone_and_others_stay() {
    let site = Site::new();
    let items = "id,opens,closes\na,2027-03-29 09:00,2027-04-01T09:00Z\n";
    mentions(&site.import("items", items, &[]), &["UTC"]);
    site.import("people", "id,opens\np,2027-03-14 02:30\n", &[]);
    let skipping = "time_zone = 'America/Los_Angeles'";
    mentions(&site.refuses("rules", skipping, &[]), &["opens of p", "skipped"]);

    site.import("rules", "time_zone = 'Asia/Seoul'", &[]);
    let ledger = site.driver().machine().clone();
    let item = &ledger.catalogue().get("a").unwrap().item;
    assert_eq!(item.opens.map(|it| it.at), at("2027-03-29T00:00Z"));
    assert_eq!(item.closes.map(|it| it.at), at("2027-04-01T09:00Z"));
    assert_eq!(ledger.account("p").person().opens.map(|it| it.at), at("2027-03-13T17:30Z"));
    mentions(&site.import("items", items, &[]), &["1 unchanged"]);
}

#[test]
fn an_empty_file_does_not_remove_the_rules_but_a_comment_does() {
    let site = Site::new();
    site.import("rules", "max_credits = 18", &[]);

    assert!(site.refuses("rules", " \n", &[]).contains("is empty"));

    site.import("rules", "# none", &[]);
    assert_eq!(site.driver().machine().rules().max_credits, None);
}
