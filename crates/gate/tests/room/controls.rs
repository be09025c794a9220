//! What an operator can do.

use std::time::Duration;

use rushline_gate::room::{Admission, Amendment, Command};

use crate::site::{FORM, Site, pass};

const HOUR: Duration = Duration::from_hours(1);

#[tokio::test(start_paused = true)]
async fn a_pause_holds_newcomers_and_a_stop_holds_everyone() {
    let site = Site::new(5);
    let [mut inside] = site.crowd().await;

    site.admit(Admission::Paused).await;
    let [mut newcomer] = site.crowd().await;
    assert_eq!([inside.place().await, newcomer.place().await], ["in", "paused"]);

    site.admit(Admission::Stopped).await;
    assert_eq!([newcomer.keep_asking(900).await, inside.place().await], ["stopped"; 2]);
    let mut form = site.browser().with(FORM);
    assert_eq!(form.send("POST", "/").await.status, 429);
    form.cookie = inside.cookie.clone();
    assert_eq!(form.send("POST", "/").await.status, 429);

    site.admit(Admission::Paused).await;
    assert_eq!(inside.place().await, "in");
    site.admit(Admission::Open).await;
    assert_eq!(newcomer.place().await, "in");
}

#[tokio::test(start_paused = true)]
async fn a_lower_capacity_puts_nobody_out_and_a_higher_one_calls_the_next() {
    let site = Site::new(2);
    let resize = |to| site.room.amend(Amendment { capacity: Some(to), ..Amendment::default() });
    let [mut a, mut b, mut c, mut d] = site.crowd().await;

    resize(Some(1)).await.unwrap();
    assert_eq!([a.place().await, b.place().await], ["in"; 2]);
    a.leave().await;
    assert_eq!(c.place().await, "0");
    resize(None).await.unwrap();
    assert_eq!([d.place().await, c.place().await], ["0", "in"]);
}

#[tokio::test(start_paused = true)]
async fn a_reset_empties_the_line_and_ends_passes_and_links_only_if_told_to() {
    let site = Site::new(1);
    let reset = |everyone| site.room.keeper().decide(Command::Reset { everyone });
    let ([mut a, mut b, mut c], link) = (site.crowd().await, site.room.link(HOUR, "/"));

    reset(false).await.unwrap();
    assert_eq!([a.place().await, c.place().await, b.place().await], ["in", "0", "1"]);
    assert_eq!(site.visitor().open(&link).await.status, 200);
    reset(true).await.unwrap();
    assert_eq!([b.place().await, a.place().await], ["in", "0"]);
    assert_eq!(site.visitor().open(&link).await.status, 403);
}

#[tokio::test(start_paused = true)]
async fn a_link_lets_in_one_browser_at_a_time_until_it_expires() {
    let site = Site::new(1);
    let [_inside, mut first, mut second] = site.crowd().await;
    let link = site.room.link(HOUR, "/tickets?day=2");

    assert_eq!(first.open(&link).await.text, "GET /tickets?day=2");
    assert_eq!(site.inside_and_waiting(), (1, 1));
    second.open(&link).await;
    assert_eq!([second.place().await, first.place().await], ["in", "0"]);
    assert_eq!(site.room.census().guests, 1);

    for broken in [link.replace("day=2", "day=3"), link[..30].into(), "/.rushline/skip/".into()] {
        assert_eq!(first.open(&broken).await.status, 403, "{broken}");
    }
    pass(3600).await;
    assert!(site.browser().open(&link).await.text.contains("This link does not work"));
}

#[tokio::test(start_paused = true)]
async fn a_preview_of_a_link_puts_out_no_guest() {
    let site = Site::new(0);
    let (mut guest, link) = (site.visitor(), site.room.link(HOUR, "/"));
    guest.open(&link).await;

    for method in ["HEAD", "GET"] {
        let mut reply = site.visitor().send(method, &link).await;
        while reply.status == 307 {
            reply = site.visitor().send(method, reply.header("location")).await;
        }
        assert_eq!((reply.status, guest.place().await.as_str()), (429, "in"), "{method}");
    }
    assert_eq!(site.browser().open(&link).await.text, "GET /");
    assert_eq!(guest.place().await, "0");
}

#[tokio::test(start_paused = true)]
async fn a_link_works_with_the_parameters_that_mail_and_chat_programs_add() {
    let site = Site::new(0);
    for (target, added) in [("/", "?utm_source=mail&utm_medium=x"), ("/a?b=c&d", "&fbclid=1")] {
        let link = site.room.link(HOUR, target) + added;
        assert_eq!(site.visitor().open(&link).await.text, format!("GET {target}{added}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_guest_who_signs_in_stays_inside() {
    let site = Site::new(0);
    let mut guest = site.visitor();
    guest.open(&site.room.link(HOUR, "/")).await;

    guest.arrival.person = Some("ann".into());
    assert_eq!([guest.place().await, site.signed_in("ann").place().await], ["in"; 2]);
    assert_eq!(site.room.census().guests, 1);
}

#[tokio::test(start_paused = true)]
async fn an_observed_request_is_counted_and_a_skipping_one_is_not() {
    let site = Site::new(0);
    let (mut observed, mut skipping) = (site.visitor(), site.visitor());
    (observed.arrival.is_observed, skipping.arrival.skips) = (true, true);
    for _ in 0..2 {
        assert_eq!([observed.place().await, skipping.place().await], ["in"; 2]);
    }
    assert_eq!((site.room.held(), site.inside_and_waiting()), (2, (0, 1)));
    assert_eq!(skipping.cookie, None);
}
