//! One line through crashes, across nodes, and while its store is away.

use rushline_journal::Driver;

use crate::{
    mock::Mock,
    postgres::Postgres,
    rig::config,
    support::{Client, Site, all_at_once, eventually},
    visitor::{Visitor, count, crowd, places},
};

fn gate(store: &str, capacity: u32) -> (Site, Mock) {
    let origin = Mock::new();
    let settings = config(origin.address, &format!("{store}room.capacity = {capacity}"));
    (Site::configured(&settings), origin)
}

#[test]
fn places_and_passes_survive_sigkill_from_the_journal_and_from_snapshots() {
    let (site, _origin) = gate("", 1);
    let served = site.serve();
    let [a, b, c] = crowd(&served);
    drop(served);

    let served = site.serve();
    let snapshot = || {
        Driver::<rushline::service::room::StoredLine>::open(site.store())
            .unwrap()
            .snapshot()
            .unwrap()
    };
    snapshot();
    let d = Visitor::arrive(&served);
    assert_eq!(places(&served, [&a, &b, &c, &d]), ["in", "0", "1", "2"]);
    // The second cuts the journal behind the first.
    snapshot();
    let e = Visitor::arrive(&served);
    drop(served);

    let served = &site.serve();
    assert_eq!(places(served, [&a, &b, &c, &d, &e]), ["in", "0", "1", "2", "3"]);
    a.leave(served);
    assert_eq!(places(served, [&b, &c, &a]), ["in", "0", "3"]);
}

#[test]
fn one_line_spans_three_nodes_and_outlives_one_of_them() {
    let postgres = Postgres::start();
    let (site, origin) = gate(&postgres.setting(), 2);
    let mut nodes = Vec::from([(); 3].map(|()| site.serve()));
    let line: Vec<_> = (0..12).map(|index| Visitor::arrive(&nodes[index % 3])).collect();

    for gone in 0..10 {
        if gone == 5 {
            drop(nodes.remove(0));
        }
        for (index, visitor) in line.iter().enumerate().skip(gone) {
            let place = (index - gone).checked_sub(2).map_or("in".into(), |it| it.to_string());
            let node = &nodes[(index + gone) % nodes.len()];
            // A node's view is a moment old: it may show someone further back, never further on.
            eventually(&place, || {
                let told = visitor.place(node);
                assert!(told != "in" || place == "in", "{index} went in early");
                told == place
            });
        }
        line[gone].leave(&nodes[gone % nodes.len()]);
    }
    assert_eq!(origin.runs(), 20);

    site.ok(&["room", "stop"]);
    nodes.iter().for_each(|node| line[11].until(node, "stopped"));
}

#[test]
fn three_nodes_at_once_fill_a_room_exactly() {
    let postgres = Postgres::start();
    let (site, _origin) = gate(&postgres.setting(), 10);
    let nodes = [(); 3].map(|()| site.serve());

    let admitted = all_at_once(60, |index| {
        let visitor = Visitor::from(&nodes[index % 3], "/.rushline/status");
        visitor.place(&nodes[(index + 1) % 3]) == "in"
    });

    assert_eq!(admitted.iter().filter(|&&is_in| is_in).count(), 10);
}

#[test]
fn while_the_store_is_away_only_a_room_that_was_full_holds_newcomers() {
    let postgres = Postgres::start();
    let (site, _origin) = gate(&postgres.setting(), 2);
    let served = &site.serve();
    let a = Visitor::arrive(served);

    postgres.crash();
    let b = Visitor::arrive(served);
    assert_eq!(places(served, [&a, &b]), ["in"; 2]);
    assert_eq!(Client::new(served.public).get("/").status, 200);

    postgres.resume();
    eventually("they get a pass", || b.place(served) == "in" && count(served, "inside") == 2);
    let c = Visitor::arrive(served);
    postgres.crash();
    let d = Visitor::arrive(served);
    assert_eq!(places(served, [&a, &b, &c, &d]), ["in", "in", "0", "store_down"]);
    assert_eq!(a.at(served).send("POST", "/.rushline/leave", "").unwrap().answer(), "store_down");

    postgres.resume();
    eventually("the line is as it was", || places(served, [&c, &d]) == ["0", "1"]);
}
