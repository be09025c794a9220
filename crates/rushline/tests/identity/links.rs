use rushline_ledger::{Edit, Person};

use crate::{cookie_of, link, school, signed_in, support::Client, who};

#[test]
fn a_link_works_again_and_again_and_its_session_on_every_node() {
    let site = school("");
    let (path, nodes) = (link(&site, "s1"), [site.serve(), site.serve()]);
    let scanner = Client::new(nodes[0].public);
    assert_eq!(scanner.send("HEAD", &path, "").unwrap().status, 303);
    assert_eq!(scanner.get(&path).status, 303);

    let reply = scanner.get(&path);
    assert_eq!([&reply.headers["location"], &reply.headers["cache-control"]], ["/", "no-store"]);
    let cookie = reply.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.ends_with("; Path=/; HttpOnly; SameSite=Lax"), "{cookie}");
    let cookies = format!("a=\"b; rushline_session=stale; {}; c", cookie_of(&reply));
    assert_eq!(who(&Client::new(nodes[1].public).with("Cookie", &cookies)), "s1");
    assert_eq!(link(&site, "s1"), path);
}

#[test]
fn the_sheet_lists_everyone_and_keeps_odd_ids_as_text() {
    let site = school("public_url = 'https://a.example/'");
    site.edit(&Edit::people(["=1+1", "김, \"a\"/b"].map(Person::new)));
    let (sheet, served) = (site.ok(&["links"]), site.serve());
    let mut sheet = csv::Reader::from_reader(sheet.as_bytes());
    assert_eq!(sheet.headers().unwrap(), vec!["person", "link"]);
    let rows = sheet.deserialize::<(String, String)>().map(Result::unwrap).map(|(person, link)| {
        (person, who(&signed_in(&served, link.strip_prefix("https://a.example").unwrap())))
    });
    let (shown, signed): (Vec<_>, Vec<_>) = rows.unzip();
    assert_eq!(shown, ["s1", "s2", "'=1+1", "김, \"a\"/b"]);
    assert_eq!(signed, ["s1", "s2", "=1+1", "김, \"a\"/b"]);
    assert!(site.fails(&["links", "s3"]).contains("s3"));
}

#[test]
fn revoking_ends_links_and_sessions_even_after_a_restore() {
    let site = school("");
    let served = site.serve();
    let paths = ["s1", "s2"].map(|person| link(&site, person));
    let browsers = paths.each_ref().map(|path| signed_in(&served, path));
    site.ok(&["links", "--revoke-all", "--dry-run"]);
    site.ok(&["links", "--revoke", "s1"]);
    assert_eq!(browsers.each_ref().map(who), ["unauthenticated", "s2"]);
    assert_eq!(browsers[0].apply("me", "pottery").status, 401);
    assert_eq!(browsers[0].get("/sign-in").status, 200);

    site.ok(&["backup", "copy"]);
    site.configure("store = 'restored.db'");
    site.ok(&["restore", "copy"]);
    let served = site.serve();
    let status = |path: &String| Client::new(served.public).get(path).status;
    assert_eq!(paths.each_ref().map(status), [401, 303]);
    let renewed = link(&site, "s1");
    let browser = signed_in(&served, &renewed);
    assert_eq!(who(&browser), "s1");

    site.ok(&["links", "--revoke-all"]);
    assert_eq!([&paths[0], &paths[1], &renewed].map(status), [401; 3]);
    assert_eq!(who(&browser), "unauthenticated");
    assert_eq!(status(&link(&site, "s2")), 303);
    site.ok(&["audit"]);
}

#[test]
fn only_this_store_s_own_link_signs_in_and_it_is_no_cookie() {
    let (site, other) = (school(""), school(""));
    let (path, served) = (link(&site, "s1"), site.serve());
    let browser = Client::new(served.public).with("Accept-Language", "ko");
    for wrong in [&link(&other, "s1"), &path[..path.len() - 1], "/sign-in/link/s1"] {
        let reply = browser.get(wrong);
        assert!(reply.status == 401 && !reply.headers.contains_key("set-cookie"));
        assert!(reply.text.contains("사용할 수 없는 링크입니다"), "{}", reply.text);
    }
    for value in [path.rsplit('/').next().unwrap(), "s1", ""] {
        assert_eq!(
            who(&browser.with("Cookie", &format!("rushline_session={value}"))),
            "unauthenticated"
        );
    }
}

#[test]
fn signing_in_leads_on_only_within_the_site() {
    let site = school("");
    let (path, served) = (link(&site, "s1"), site.serve());
    let browser = signed_in(&served, &path);
    for (next, expected) in [
        ("%2Fbasket%3Fa%3D1", "/basket?a=1"),
        ("//a.example", "/"),
        ("https://a.example", "/"),
        ("/%5Ca.example", "/"),
        ("/%0d%0aa:b", "/"),
        ("/sign-in", "/"),
    ] {
        for start in [&path, "/sign-in"] {
            assert_eq!(browser.get(&format!("{start}?next={next}")).headers["location"], expected);
        }
    }
}

#[test]
fn over_https_the_cookie_is_secure_and_bound_to_the_host() {
    for (toml, is_secure) in [
        ("public_url = 'https://a.example'", true),
        ("trusted_proxies = ['127.0.0.1']", true),
        ("", false),
    ] {
        let site = school(toml);
        let served = site.serve();
        let browser = Client::new(served.public).with("X-Forwarded-Proto", "https");
        let reply = browser.get(&link(&site, "s1"));
        assert_eq!(reply.headers["set-cookie"].to_str().unwrap().ends_with("; Secure"), is_secure);
        assert_eq!(who(&browser.with("Cookie", cookie_of(&reply))), "s1");
        let planted = browser.with("Cookie", cookie_of(&reply).trim_start_matches("__Host-"));
        assert_eq!(who(&planted) != "s1", is_secure);
    }
}

#[test]
fn a_session_ends_on_signing_out_or_by_itself() {
    let site = school("[sign_in]\nsession = '1ms'");
    let served = site.serve();
    let browser = signed_in(&served, &link(&site, "s1"));
    crate::support::eventually("the session ends", || who(&browser) == "unauthenticated");

    let sign_out = |browser: Client| browser.send("POST", "/sign-out", "").unwrap();
    assert_eq!(sign_out(browser.with("Origin", "https://other.example")).status, 403);
    assert_eq!(cookie_of(&sign_out(browser)), "rushline_session=");
}
