//! The front of a line that moves briskly.

use std::time::Duration;

use futures_util::future::{join, join_all};
use rushline_gate::room::{Room, Rules};
use tokio::time::{Instant, sleep};

use crate::site::{Site, Visitor, pass};

/// A room for one, through which two people a second have gone, and who is inside and in line.
async fn brisk(room: Room) -> (Site, [Visitor; 3]) {
    let site = Site::behind(room);
    let [mut gone @ .., mut inside, next, last] = site.crowd::<11>().await;
    for visitor in &mut gone {
        assert_eq!(visitor.place().await, "in");
        sleep(Duration::from_millis(500)).await;
        visitor.leave().await;
    }
    assert_eq!(inside.place().await, "in");
    (site, [inside, next, last])
}

/// The answer, and whether it came at once.
async fn ask(visitor: &mut Visitor) -> (String, bool) {
    let asked = Instant::now();
    (visitor.place().await, asked.elapsed().is_zero())
}

#[tokio::test(start_paused = true)]
async fn a_request_is_answered_when_the_turn_comes_or_soon_in_any_case() {
    let (_site, [mut inside, mut next, mut last]) = brisk(Room::new(1)).await;
    let leave = async {
        pass(1).await;
        inside.leave().await;
    };
    let (_, (next, last)) = join(leave, join(ask(&mut next), ask(&mut last))).await;
    assert_eq!([next, last], [("in".into(), false), ("0".into(), false)]);
}

#[tokio::test(start_paused = true)]
async fn open_polls_are_one_for_each_visitor_and_for_those_at_the_very_front() {
    let (site, [_inside, next, mut last]) = brisk(Room::new(1).open_polls(1)).await;
    assert!(ask(&mut last).await.1);

    let mut tabs = [(); 3].map(|()| site.visitor().with(("cookie", next.cookie.as_ref().unwrap())));
    let answers = join_all(tabs.iter_mut().map(ask)).await;
    assert_eq!(answers.iter().filter(|(_, is_at_once)| !is_at_once).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_poll_whose_client_has_left_makes_way_for_the_next() {
    let (_site, [_inside, mut next, _last]) = brisk(Room::new(1).open_polls(1)).await;
    assert!(tokio::time::timeout(Duration::from_millis(50), next.place()).await.is_err());
    assert!(!ask(&mut next).await.1);
}

#[tokio::test(start_paused = true)]
async fn an_observed_request_is_never_kept_waiting() {
    let (_site, [_inside, mut next, _last]) = brisk(Room::new(1)).await;
    next.arrival.is_observed = true;
    assert_eq!(ask(&mut next).await, ("in".into(), true));
}

#[tokio::test(start_paused = true)]
async fn no_slot_is_kept_for_a_background_tab_and_the_next_is_theirs_when_they_look() {
    let (site, [mut inside, mut unseen, mut last]) = brisk(Room::new(1)).await;
    assert_eq!(unseen.get("/.rushline/status?unseen").await.json["state"], "inside");
    inside.leave().await;
    assert_eq!(ask(&mut last).await, ("in".into(), true));

    assert_eq!(last.get("/.rushline/status?unseen").await.json["state"], "inside");
    assert_eq!(site.inside_and_waiting(), (1, 0));
    assert_eq!(unseen.place().await, "0");
}

#[tokio::test(start_paused = true)]
async fn a_slot_waits_only_a_moment_for_someone_who_has_gone() {
    let rules = Rules { turn: Duration::from_mins(5), ..Rules::new(1) };
    let (_site, [mut inside, _gone, mut last]) = brisk(Room::with_rules(rules)).await;
    inside.leave().await;
    assert_eq!(last.keep_asking(2).await, "in");
}
