//! Many requests at the same moment.

use rushline_ledger::{Credits, Edit, Rules};
use serde_json::json;

use crate::support::{Reply, Site, all_at_once, item};

fn count(replies: &[Reply], answer: &str) -> usize {
    replies.iter().filter(|reply| reply.answer() == answer).count()
}

#[test]
fn of_twenty_orders_for_the_last_two_seats_one_succeeds() {
    let site = Site::with_items([item("show", 2)]);
    site.edit(&Edit::rules(Rules { max_quantity: 2, ..Rules::default() }));
    let server = site.serve();
    let client = server.client(&site.key("backend"));

    let replies = all_at_once(20, |person| {
        client
            .post(&format!("/v1/people/p{person}/apply"), json!({"items": ["show"], "quantity": 2}))
    });

    assert_eq!((count(&replies, "granted"), count(&replies, "full")), (1, 19));
    let show = client.get("/v1/items/show").json;
    assert_eq!((&show["taken"], &show["free"]), (&json!(2), &json!(0)));
}

#[test]
fn parallel_applications_cannot_pass_the_credit_cap_together() {
    let site = Site::with_items((0..10).map(|number| item(&format!("c{number}"), 30)));
    site.edit(&Edit::rules(Rules { max_credits: Some(Credits::whole(18)), ..Rules::default() }));
    let server = site.serve();
    let client = server.client(&site.key("backend"));
    let first = client.post("/v1/people/a/apply", json!({"items": ["c5", "c6", "c7", "c8", "c9"]}));
    assert_eq!(first.answer(), "granted");

    let replies = all_at_once(5, |number| client.apply("a", &format!("c{number}")));

    assert_eq!((count(&replies, "granted"), count(&replies, "credit_limit")), (1, 4));
    for (number, reply) in replies.iter().enumerate().filter(|(_, reply)| reply.status == 409) {
        assert_eq!(reply.json["max_credits"], 18);
        assert!(reply.json["detail"].as_str().unwrap().contains("the cap is 18"));
        assert_eq!(client.taken(&format!("c{number}")), 0);
    }
    assert_eq!(client.get("/v1/people/a").json["credits"], 18);
}

#[test]
fn a_double_click_takes_one_seat_and_both_replies_say_so() {
    let site = Site::with_items([item("x", 5)]);
    let server = site.serve();
    let client = server.client(&site.key("backend"));

    let replies = all_at_once(2, |_| client.apply("a", "x"));

    assert_eq!(count(&replies, "granted"), 2);
    assert_eq!(replies.iter().filter(|reply| reply.json["changed"] == true).count(), 1);
    assert_eq!(client.get("/v1/items/x").json["free"], 4);
}

#[test]
fn two_servers_on_one_file_sell_each_seat_once_and_read_each_others_answers() {
    let site = Site::with_items([item("x", 50)]);
    let (servers, key) = ([site.serve(), site.serve()], site.key("backend"));
    let clients = servers.each_ref().map(|server| server.client(&key));

    let granted = all_at_once(16, |thread| {
        let is_granted = |turn: &usize| {
            let person = format!("p{thread}-{turn}");
            let is_granted = clients[turn % 2].apply(&person, "x").status == 200;
            let seen = clients[1 - turn % 2].get(&format!("/v1/people/{person}"));
            assert_eq!(seen.json["seats"].as_array().unwrap().len(), usize::from(is_granted));
            is_granted
        };
        (0..10).filter(is_granted).count()
    });

    assert_eq!(granted.iter().sum::<usize>(), 50);
    assert_eq!(clients.map(|client| client.taken("x")), [50, 50]);
}
