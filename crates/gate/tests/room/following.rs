//! A room with no capacity, in front of a pool.

use std::time::Duration;

use axum::{Router, extract::Request};
use futures_util::future::join_all;
use rushline_gate::Pool;
use rushline_gate::room::{Admission, Amendment, Command, Room};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::site::{FORM, Site, Visitor, pass};

/// Ten workers, for 100 pages a second. `/slow` takes ten seconds.
fn site(queue: usize) -> Site {
    let pool = Pool::new(10);
    let page = async |request: Request| {
        sleep(Duration::from_millis(if request.uri() == "/slow" { 10_000 } else { 100 })).await;
    };
    let pages = Router::new().fallback(page).layer(pool.bulkhead(10).queue(queue));
    Site::of(pages, Room::following(&pool))
}

/// Calls that skip the room.
async fn load(site: &Site, calls: usize, path: &'static str) -> JoinHandle<()> {
    let mut callers: Vec<_> = (0..calls).map(|_| site.visitor()).collect();
    callers.iter_mut().for_each(|caller| caller.arrival.skips = true);
    let calling = tokio::spawn(async move {
        join_all(callers.iter_mut().map(|caller| caller.get(path))).await;
    });
    sleep(Duration::from_millis(1)).await;
    calling
}

/// Asks again when told to, until let in. Gives how often they were told to wait.
async fn wait_in_line(visitor: &mut Visitor) -> u32 {
    let mut polls = 0;
    loop {
        let reply = visitor.get("/").await;
        if reply.status == 200 {
            return polls;
        }
        assert!(reply.status == 429 && polls < 100, "{reply:?}");
        pass(if reply.json["state"] == "new" {
            0
        } else {
            reply.json["retry_after"].as_u64().unwrap()
        })
        .await;
        polls += 1;
    }
}

/// Everyone comes this many milliseconds after the last, and loads three pages two seconds apart.
async fn rush(site: &Site, people: u64, apart: u64) -> Vec<u32> {
    let visits = (0..people).map(|number| {
        let mut visitor = site.visitor();
        tokio::spawn(async move {
            sleep(Duration::from_millis(number * apart)).await;
            let polls = wait_in_line(&mut visitor).await;
            for _ in 0..2 {
                pass(2).await;
                assert_eq!(visitor.get("/").await.status, 200);
            }
            polls
        })
    });
    join_all(visits).await.into_iter().map(Result::unwrap).collect()
}

#[tokio::test(start_paused = true)]
async fn nobody_sees_it_on_a_calm_day_even_in_a_burst() {
    let site = site(1000);
    assert!(rush(&site, 300, 40).await.iter().all(|&polls| polls == 0));
    assert!(rush(&site, 50, 0).await.iter().all(|&polls| polls == 0));
    assert_eq!((site.room.held(), site.inside_and_waiting()), (0, (350, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_crowd_forms_a_line_that_drains_and_goes_away() {
    let site = site(1000);
    let polls = rush(&site, 1000, 1).await;
    assert!(polls[..50].iter().all(|&it| it == 0) && polls[300..].iter().all(|&it| it > 0));
    assert_eq!(site.visitor().place().await, "in");
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_who_would_be_told_busy_joins_the_line() {
    let site = site(0);
    let [mut inside, mut returning] = site.crowd().await;
    returning.leave().await;
    let slow = load(&site, 10, "/slow").await;

    assert_eq!(returning.place().await, "0");
    assert_eq!(inside.get("/").await.json["code"], "busy");
    slow.await.unwrap();
    wait_in_line(&mut returning).await;

    let _slow = load(&site, 10, "/slow").await;
    let page = site.browser().with(("accept-language", "ko")).open("/").await;
    assert!(page.status == 429 && page.text.contains(r#"lang="ko""#), "{page:?}");
    assert_eq!(site.room.census().waiting, 1);
}

#[tokio::test(start_paused = true)]
async fn a_first_page_from_before_the_line_is_as_good_as_a_pass_once() {
    let site = site(1000);
    let [mut reader, mut writer, mut late, mut evicted] =
        [(); 4].map(|()| site.browser().with(FORM));
    evicted.get("/").await;
    site.room.keeper().decide(Command::Reset { everyone: true }).await.unwrap();
    pass(1).await;
    for visitor in [&mut reader, &mut writer, &mut late] {
        visitor.get("/").await;
    }
    assert_eq!(site.inside_and_waiting(), (0, 0));
    site.admit(Admission::Paused).await;
    pass(100).await;

    assert_eq!([reader.get("/").await.status, evicted.get("/").await.status], [200, 429]);
    assert_eq!(writer.send("POST", "/").await.status, 200);
    assert_eq!(site.room.census().inside, 2);
    reader.leave().await;
    assert_eq!(reader.get("/").await.status, 429);
    pass(30).await;
    assert_eq!(late.get("/").await.status, 429);
}

#[tokio::test(start_paused = true)]
async fn after_a_pause_the_line_is_not_let_in_all_at_once() {
    let site = site(1000);
    site.admit(Admission::Paused).await;
    let mut line = site.crowd::<200>().await;
    site.admit(Admission::Open).await;
    assert_eq!(site.inside_and_waiting(), (0, 200));

    pass(1).await;
    line[199].place().await;
    assert_eq!(site.inside_and_waiting(), (1, 199));
    join_all(line.iter_mut().map(wait_in_line)).await;
}

#[tokio::test(start_paused = true)]
async fn a_capacity_takes_the_place_of_the_pace_until_it_is_cleared() {
    let site = site(1000);
    let resize = |to| site.room.amend(Amendment { capacity: Some(to), ..Amendment::default() });
    resize(Some(1)).await.unwrap();
    let [_inside, mut next] = site.crowd().await;
    assert_eq!((next.keep_asking(30).await.as_str(), site.room.census().is_paced), ("0", false));

    resize(None).await.unwrap();
    wait_in_line(&mut next).await;
    assert!(site.room.census().is_paced);
}
