//! Who goes in next.

use std::time::{Duration, SystemTime};

use futures_util::future::join;
use rushline_gate::room::{Command, Joining, Line, Rules, Standing, Ticket};

use crate::site::{Site, pass};

#[tokio::test(start_paused = true)]
async fn people_go_in_in_the_order_that_they_came_however_often_they_ask() {
    let site = Site::new(1);
    let [mut a, mut b, mut c, mut d] = site.crowd().await;
    for _ in 0..3 {
        assert_eq!([d.place().await, c.place().await, b.place().await], ["2", "1", "0"]);
    }

    a.leave().await;
    assert_eq!([d.place().await, c.place().await, b.place().await], ["1", "0", "in"]);
    c.leave().await;
    assert_eq!([a.place().await, d.place().await, c.place().await], ["1", "0", "2"]);
}

#[tokio::test(start_paused = true)]
async fn turns_given_to_people_who_have_left_are_taken_back() {
    let site = Site::new(2);
    let [mut a, mut b, _c, _d, mut e] = site.crowd().await;
    a.leave().await;
    b.leave().await;

    assert_eq!(e.keep_asking(29).await, "0");
    assert_eq!(e.keep_asking(1).await, "in");
    assert_eq!(site.inside_and_waiting(), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_phone_holds_nobody_up_and_keeps_its_place_for_two_hours() {
    let site = Site::with(Rules { longest: Duration::from_hours(9), ..Rules::new(1) });
    let [mut inside, mut asleep, mut gone, mut awake] = site.crowd().await;
    assert_eq!(awake.keep_asking(15).await, "0");
    assert_eq!((site.room.census().waiting, site.room.census().asleep), (1, 2));

    inside.leave().await;
    assert_eq!(awake.keep_asking(7100).await, "in");
    let [mut late] = site.crowd().await;
    assert_eq!([asleep.place().await, late.place().await], ["0", "1"]);
    awake.leave().await;
    assert_eq!(asleep.place().await, "in");

    late.keep_asking(120).await;
    assert_eq!(gone.place().await, "1");
}

#[tokio::test(start_paused = true)]
async fn a_turn_missed_in_a_background_tab_is_not_a_place_lost() {
    let site = Site::new(1);
    let [mut a, mut unseen, mut c, mut d] = site.crowd().await;
    a.leave().await;
    assert_eq!(unseen.get("/.rushline/status?unseen").await.json["state"], "inside");

    assert_eq!(join(c.keep_asking(600), d.keep_asking(600)).await, ("in".into(), "0".into()));
    assert_eq!([unseen.place().await, d.place().await], ["0", "1"]);
}

#[tokio::test(start_paused = true)]
async fn cookieless_requests_take_no_place_and_their_slots_lapse() {
    let site = Site::new(2);
    let mut statuses = Vec::new();
    for _ in 0..500 {
        statuses.push(site.visitor().get("/").await.status);
    }
    assert_eq!(statuses.iter().filter(|&&status| status == 200).count(), 2);
    assert_eq!(site.inside_and_waiting(), (2, 0));

    let [mut person] = site.crowd().await;
    pass(5).await;
    assert_eq!([site.visitor().place().await, site.visitor().place().await], ["in", "new"]);
    assert_eq!(person.place().await, "in");
}

#[tokio::test(start_paused = true)]
async fn a_full_line_says_so() {
    let site = Site::with(Rules { places: 1, ..Rules::new(1) });
    let [_inside, mut waiting, mut late] = site.crowd().await;

    let refused = late.get("/").await;
    assert_eq!((refused.status, &refused.json["code"]), (503, &"line_full".into()));
    assert_eq!(refused.header("retry-after"), "30");
    assert!(site.browser().open("/").await.text.contains("The line is full"));
    waiting.leave().await;
    assert_eq!(late.place().await, "0");
}

#[test]
fn early_comers_stand_in_the_order_that_the_seed_gives_and_later_ones_behind_them() {
    let (mut line, seed, opens) = (Line::default(), 7_u64, 1000);
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1);
    line.decide(&Command::Configure(Rules { opens: Some(time), ..Rules::new(0) }), 0);
    (0..100).for_each(|id| line.decide(&Command::Arrive(Ticket(id)), 0));
    line.settle(opens - 1, || seed);
    assert_eq!(line.draw(), None);

    line.settle(opens, || seed);
    line.decide(&Command::Arrive(Ticket(100)), opens);

    assert_eq!(line.draw().map(|draw| (draw.seed, draw.people)), Some((seed, 100)));
    let mut expected: Vec<u64> = (0..100).collect();
    expected.sort_by_key(|&id| {
        *blake3::hash([seed, id].map(u64::to_be_bytes).as_flattened()).as_bytes()
    });
    for (ahead, id) in (0..).zip(expected.into_iter().chain([100])) {
        let standing = line.standing(Ticket(id), opens);
        assert!(matches!(standing, Standing::Waiting(it) if it.ahead == ahead), "{standing:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn before_opening_there_is_a_countdown_and_no_order() {
    let opens = Some(SystemTime::now() + Duration::from_secs(600));
    let site = Site::with(Rules { opens, ..Rules::new(5) });
    let [mut early] = site.crowd().await;

    let told = early.get("/").await.json;
    assert!((500..=600).contains(&told["opens_in"].as_u64().unwrap()), "{told}");
    assert!(told["ahead"].is_null() && told["code"] == "waiting");
    assert_eq!(early.keep_asking(500).await, "early");
    assert_eq!(early.keep_asking(101).await, "in");
}

#[tokio::test(start_paused = true)]
async fn polls_slow_down_further_back_and_do_not_come_together() {
    let site = Site::new(0);
    let mut pauses = Vec::new();
    for _ in 0..1100 {
        let [mut visitor] = site.crowd().await;
        pauses.push(visitor.get("/").await.header("retry-after").parse::<u8>().unwrap());
    }
    assert_eq!(pauses[..10], [2; 10]);
    assert!(pauses[1000..].iter().all(|pause| (45..=60).contains(pause)));
    assert!(pauses[1000..].iter().any(|&pause| pause != pauses[1000]));
}

#[tokio::test(start_paused = true)]
async fn a_signed_in_person_has_one_place_in_any_number_of_browsers() {
    let site = Site::new(1);
    let [_inside, mut anonymous, _other] = site.crowd().await;
    for _ in 0..3 {
        assert_eq!(site.signed_in("ann").place().await, "2");
    }

    anonymous.arrival.person = Some("ann".into());
    assert_eq!(anonymous.place().await, "1");
    assert_eq!(site.inside_and_waiting(), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn out_of_turn_a_person_goes_in_only_while_nobody_need_wait() {
    let site = Site::new(1);
    let [mut later, mut never] = ["later", "never"].map(|person| site.signed_in(person));
    later.arrival.joining = Joining::From(SystemTime::now() + Duration::from_secs(100));
    never.arrival.joining = Joining::Never;

    assert_eq!(never.place().await, "in");
    assert_eq!(later.keep_asking(30).await, "out_of_turn");
    assert_eq!(site.inside_and_waiting(), (1, 0));
    assert_eq!(later.keep_asking(71).await, "0");
    never.leave().await;
    assert_eq!([never.place().await, later.place().await], ["out_of_turn", "in"]);
}

#[tokio::test(start_paused = true)]
async fn a_person_whose_time_is_opening_time_is_in_the_shuffle() {
    let opens = SystemTime::now() + Duration::from_secs(600);
    let site = Site::with(Rules { opens: Some(opens), ..Rules::new(1) });
    let [mut senior, mut junior] = ["senior", "junior"].map(|person| site.signed_in(person));
    senior.arrival.joining = Joining::From(opens);
    junior.arrival.joining = Joining::From(opens + Duration::from_secs(1));

    assert_eq!([senior.place().await, junior.place().await], ["early", "out_of_turn"]);
    assert_eq!(site.inside_and_waiting(), (0, 1));
}
