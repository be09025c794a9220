//! What a pass is, and each way that it ends.

use std::time::Duration;

use futures_util::future::join;
use rushline_gate::room::{Command, Room, Rules};

use crate::site::{FORM, Site, pass};

#[tokio::test(start_paused = true)]
async fn with_space_a_visitor_goes_straight_in_and_their_pass_is_never_cached() {
    let mut visitor = Site::new(1).browser();

    let first = visitor.get("/a?b").await;
    assert_eq!((first.text.as_str(), first.header("cache-control")), ("GET /a?b", "no-store"));
    assert_eq!(first.header("cdn-cache-control"), "");
    assert!(first.header("set-cookie").ends_with("HttpOnly; SameSite=Lax"));
    let second = visitor.get("/").await;
    assert_eq!((second.header("set-cookie"), second.header("cache-control")), ("", "max-age=60"));
}

#[tokio::test(start_paused = true)]
async fn over_https_the_cookie_comes_back_with_a_post_from_another_site() {
    let reply = Site::behind(Room::new(1).https(true)).visitor().get("/").await;
    assert!(reply.header("set-cookie").ends_with("SameSite=None; Secure"));
}

#[tokio::test(start_paused = true)]
async fn an_app_holds_its_place_with_a_header_even_for_a_write() {
    let site = Site::new(1);
    let [mut inside, mut waiting] = site.crowd().await;
    let first = site.visitor().send("POST", "/apply").await;
    assert_eq!((first.status, first.header("retry-after")), (429, "1"));
    assert_eq!(first.header("content-type"), "application/problem+json");

    let mut app = site.visitor().with(("rushline-pass", first.header("rushline-pass")));
    let held = app.send("POST", "/apply").await.json;
    assert!(held["code"] == "waiting" && held["ahead"] == 1 && held["processed"] == "no", "{held}");
    inside.leave().await;
    waiting.leave().await;
    assert_eq!(app.send("POST", "/apply").await.text, "POST /apply");
}

#[tokio::test(start_paused = true)]
async fn a_forged_expired_or_foreign_cookie_is_none() {
    let site = Site::new(1);
    let [mut expired] = site.crowd().await;
    pass(25 * 3600).await;
    let ([mut inside], [foreign]) = (site.crowd().await, Site::new(1).crowd().await);
    let real = inside.cookie.clone().unwrap();
    let altered = ("rushline=".len()..real.len()).map(|at| {
        let other = if real.as_bytes()[at] == b'0' { '1' } else { '0' };
        format!("{}{other}{}", &real[..at], &real[at + 1..])
    });
    let broken =
        ["rushline=", "rushline=%", &real[..40], &format!("{real}00"), &format!("x{real}")];

    for cookie in altered.chain(broken.map(String::from)).chain(foreign.cookie.clone()) {
        assert_eq!(site.visitor().with(("cookie", &cookie)).place().await, "new", "{cookie}");
    }
    assert_eq!(expired.place().await, "new");
    inside.cookie = Some(format!("{}; {real}", foreign.cookie.unwrap()));
    assert_eq!(inside.place().await, "in");
}

#[tokio::test(start_paused = true)]
async fn a_pass_ends_when_idle_and_polls_do_not_keep_it() {
    let site = Site::new(1);
    let [mut idle, mut next] = site.crowd().await;
    assert_eq!(next.keep_asking(299).await, "0");
    assert_eq!(idle.get("/.rushline/status").await.json["state"], "inside");
    assert_eq!([next.keep_asking(1).await, idle.place().await], ["in", "0"]);
}

#[tokio::test(start_paused = true)]
async fn a_pass_in_use_ends_at_its_longest() {
    let site = Site::with(Rules { longest: Duration::from_mins(10), ..Rules::new(1) });
    let [mut busy, mut next] = site.crowd().await;
    assert_eq!(join(busy.keep_asking(599), next.keep_asking(599)).await, ("in".into(), "0".into()));
    assert_eq!([next.keep_asking(1).await, busy.place().await], ["in", "0"]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_first_request_keeps_its_slot() {
    let site = Site::new(1);
    let (mut slow, mut next) = (site.visitor(), site.visitor());
    let meanwhile = async {
        pass(1).await;
        next.keep_asking(58).await
    };
    assert_eq!(join(slow.get("/slow"), meanwhile).await.1, "0");
    assert_eq!(slow.place().await, "in");
}

#[tokio::test(start_paused = true)]
async fn a_form_just_after_the_pass_ended_goes_through_and_no_other_write_does() {
    // With one request, the pass was never returned.
    for requests in [1, 2] {
        let site = Site::new(1);
        let mut slow = site.browser().with(FORM);
        for _ in 0..requests {
            slow.get("/form").await;
        }
        let [mut next, mut last] = site.crowd().await;
        join(next.keep_asking(330), last.keep_asking(330)).await;

        assert_eq!(slow.send("POST", "/form").await.text, "POST /form");
        let mut script = site.visitor().with(("cookie", slow.cookie.as_ref().unwrap()));
        assert_eq!(script.send("POST", "/form").await.json["processed"], "no");

        next.keep_asking(120).await;
        let late = slow.send("POST", "/form").await;
        assert!(late.status == 429 && late.text.contains("was not processed"), "{late:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn grace_lets_three_forms_through_however_often_its_cookie_is_copied() {
    for requests in [1, 2] {
        let site = Site::new(1);
        let mut slow = site.visitor();
        for _ in 0..requests {
            slow.get("/form").await;
        }
        slow.leave().await;
        let [mut next, mut last] = site.crowd().await;

        let mut passed = 0;
        for _ in 0..20 {
            let mut copy = site.browser().with(FORM);
            copy.cookie = slow.cookie.clone();
            passed += u32::from(copy.send("POST", "/form").await.status == 200);
            join(next.keep_asking(14), last.keep_asking(14)).await;
        }
        assert_eq!(passed, 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_first_page_earns_no_grace_for_whoever_signs_in_with_its_cookie() {
    let site = Site::new(1);
    let mut early = site.visitor();
    early.get("/").await;
    pass(6).await;
    let [_inside] = site.crowd().await;

    let mut person = site.signed_in("bo").with(("accept", "text/html")).with(FORM);
    person.cookie = early.cookie;
    assert_eq!(person.send("POST", "/form").await.status, 429);
}

#[tokio::test(start_paused = true)]
async fn signing_out_frees_a_slot_and_lets_a_place_rest() {
    let site = Site::new(1);
    let [mut ann, mut bo, mut cy, mut di] = ["ann", "bo", "cy", "di"].map(|it| site.signed_in(it));
    let places = [ann.place().await, bo.place().await, cy.place().await, di.place().await];
    assert_eq!(places, ["in", "0", "1", "2"]);

    site.room.sign_out("bo").await.unwrap();
    site.room.sign_out("ann").await.unwrap();
    assert_eq!([cy.place().await, di.place().await], ["in", "0"]);
    assert_eq!([bo.place().await, di.place().await, ann.place().await], ["0", "1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn a_button_made_for_one_person_gives_up_no_other_persons_place() {
    let site = Site::new(1);
    let mut ann = site.signed_in("ann");
    ann.place().await;
    assert_eq!(ann.send("POST", &Room::leave_path(Some("bo"))).await.status, 403);
    assert_eq!(site.inside_and_waiting(), (1, 0));
    assert_eq!(ann.send("POST", &Room::leave_path(Some("ann"))).await.status, 200);
    assert_eq!(site.inside_and_waiting(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_webhook_gets_no_cookie_and_passes_while_there_is_no_line() {
    let site = Site::new(1);
    let [_inside] = site.crowd().await;
    let passed = site.visitor().send("POST", "/hook").await;
    assert_eq!((passed.status, passed.header("set-cookie")), (200, ""));

    let [_waiting] = site.crowd().await;
    let held = site.visitor().send("POST", "/hook").await;
    assert_eq!((held.status, held.header("set-cookie")), (429, ""));
}

#[tokio::test(start_paused = true)]
async fn only_a_post_from_this_site_gives_up_a_place() {
    let site = Site::new(1);
    let [mut inside] = site.crowd().await;
    assert_eq!(inside.get("/.rushline/leave").await.status, 405);
    let mut lured = inside.with(("sec-fetch-site", "cross-site"));
    assert_eq!(lured.send("POST", "/.rushline/leave").await.status, 403);
    assert_eq!(site.inside_and_waiting(), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn while_the_origin_is_down_nobody_is_admitted_and_no_pass_ages() {
    let site = Site::new(2);
    let [mut inside] = site.crowd().await;
    let origin = |is_down| site.room.keeper().decide(Command::Origin { node: 1, is_down });
    origin(true).await.unwrap();
    let [mut next, mut last] = site.crowd().await;
    assert_eq!(join(next.keep_asking(900), last.keep_asking(900)).await.0, "origin_down");

    origin(false).await.unwrap();
    assert_eq!([inside.place().await, next.place().await, last.place().await], ["in", "in", "0"]);
}
