//! What a browser is shown.

use std::sync::Arc;

use rushline_gate::room::{Amendment, BadTemplate, Look, Room};

use crate::site::{FORM, Site, pass};

#[tokio::test(start_paused = true)]
async fn the_page_stands_at_the_address_asked_for_and_needs_nothing_else() {
    let site = Site::new(1);
    let [mut inside] = site.crowd().await;
    let (mut browser, target) = (site.browser(), "/a%2Fb/c?q=%ED%95%9C&x=/../y");

    let page = browser.open(target).await;
    assert_eq!((page.status, page.header("cache-control")), (429, "no-store"));
    assert!(page.text.contains("<title>You are next</title>"), "{}", page.text);
    assert!(page.text.contains(r#"; url=/a%2Fb/c?q=%ED%95%9C&amp;x=/../y"></noscript>"#));
    assert!(page.text.len() < 15_000 && !page.text.contains("://"));
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));

    inside.leave().await;
    assert_eq!(browser.get(target).await.text, format!("GET {target}"));
    let way_back = browser.get(&format!("/.rushline/join{target}")).await;
    assert_eq!(way_back.header("location"), target);
}

#[tokio::test(start_paused = true)]
async fn the_way_back_never_leads_to_another_site() {
    let site = Site::new(0);
    for target in ["//a.example/", "/\\a.example/"] {
        let mut browser = site.browser();
        let join = browser.get(target).await;
        let back = browser.get(join.header("location")).await;
        assert_eq!(back.header("location"), format!("/.{target}"));
        assert!(browser.get(target).await.text.contains(&format!("url=/.{target}")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_browser_that_drops_cookies_is_told_so_and_does_not_reload() {
    let site = Site::new(0);
    let first = site.browser().get("/apply?x='&y").await;
    let second = site.browser().get(first.header("location")).await;

    assert!(second.text.contains("This site needs a cookie"), "{second:?}");
    assert!(second.text.contains(r#"href="/apply?x=&#x27;&amp;y""#));
    assert!(!second.text.contains("http-equiv") && !second.text.contains("<script"));
    assert_eq!((second.header("location"), site.inside_and_waiting()), ("", (0, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_held_form_is_never_sent_again_by_the_page() {
    let site = Site::new(0);
    let mut browser = site.browser().with(FORM);
    browser.open("/").await;
    let page = browser.send("POST", "/apply").await.text;
    assert!(page.contains("url=/.rushline/status?unsent") && page.contains(r#"then="unsent""#));
}

#[tokio::test(start_paused = true)]
async fn the_language_is_the_one_that_the_browser_likes_best() {
    let site = Site::new(0);
    let asked =
        [("ko-KR,ko;q=0.9,en;q=0.8", "ko"), ("fr, en;q=0.2, KO;q=0.5", "ko"), ("en,ko", "en")];
    for (list, tag) in asked.into_iter().chain([("kok, ko;q=0, ;q=x,,ko;q=NaN", "en")]) {
        let page = site.browser().with(("accept-language", list)).open("/").await.text;
        assert!(page.contains(&format!(r#"<html lang="{tag}">"#)), "{list}");
        assert_eq!(page.contains("접속 대기 중입니다"), tag == "ko");
    }
}

#[tokio::test(start_paused = true)]
async fn the_estimate_follows_the_rate_at_which_people_have_gone_in() {
    let site = Site::new(1);
    let mut crowd = site.crowd::<41>().await;
    assert!(crowd[40].get("/").await.json["wait_seconds"].is_null());
    for leaver in 0..20 {
        pass(5).await;
        crowd[leaver].leave().await;
        for visitor in &mut crowd[leaver + 1..] {
            visitor.place().await;
        }
    }

    let told = crowd[40].get("/.rushline/status?parts").await.json;
    assert!((85..=115).contains(&told["wait_seconds"].as_u64().unwrap()), "{told}");
    assert_eq!((&told["ahead"], &told["progress"]), (&19.into(), &50.into()));
    assert_eq!(told["parts"]["rushline-estimate"], "<p>Estimated wait: about 2 minutes</p>");
}

#[tokio::test(start_paused = true)]
async fn the_operators_words_stay_text_and_the_applications_aside_is_shown() {
    let look = Look::default().name("<A & B>").message("<usual>").logo("image/png", "picture");
    let site = Site::behind(Room::new(0).look(look));
    let mut browser = site.browser();
    browser.arrival.aside = Some(Arc::new(|language| format!("<p>In {}</p>", language.tag())));

    let page = browser.open("/").await.text;
    assert!(page.contains("&lt;A &amp; B&gt;</title>") && page.contains("&lt;usual&gt;"));
    assert!(page.contains("<p>In en</p>") && !page.contains("<A & B>"));
    assert_eq!(browser.get("/.rushline/logo").await.text, "picture");

    let message = Some(Some("<b>Back soon".into()));
    site.room.amend(Amendment { message, ..Amendment::default() }).await.unwrap();
    let page = browser.open("/").await.text;
    assert!(page.contains("&lt;b&gt;Back soon") && !page.contains("usual&gt;"));
}

#[tokio::test(start_paused = true)]
async fn a_template_replaces_the_page_or_is_refused_with_the_reason() {
    let with = |html| Look::default().name("Fair").template(html);
    let site =
        Site::behind(Room::new(0).look(with("{{head}}<i>{{ name }}</i>{{status}}").unwrap()));
    let page = site.browser().open("/").await.text;
    assert!(page.contains(r#"<i>Fair</i><div id="rushline""#) && !page.contains("<main>"));

    assert_eq!(with("{{head}}").unwrap_err(), BadTemplate::Needs("status"));
    assert_eq!(with("{{ahead}}").unwrap_err(), BadTemplate::Unknown("ahead".into()));
}
