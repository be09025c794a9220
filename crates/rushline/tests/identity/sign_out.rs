use crate::{link, school, signed_in, support::Client, who};

pub fn sign_out(browser: &Client) {
    let reply = browser.send("POST", "/sign-out", "").unwrap();
    assert!(reply.status == 303 && reply.headers.contains_key("set-cookie"), "{reply:?}");
}

#[test]
fn signing_out_ends_every_copy_of_that_session_on_every_node_and_no_other() {
    let site = school("");
    let (served, path) = (site.serve(), link(&site, "s1"));
    let reply = Client::new(served.public).get(&path);
    let at = |address| Client::new(address).with("Cookie", crate::cookie_of(&reply));
    let (other_node, phone) = (site.serve(), signed_in(&served, &path));
    assert_eq!(who(&at(other_node.public)), "s1");

    let before = site.driver().machine().seq();
    (0..3).for_each(|_| sign_out(&at(served.public)));
    let restarted = site.serve();
    for node in [&served, &other_node, &restarted] {
        assert_eq!(who(&at(node.public)), "unauthenticated");
        assert_eq!(at(node.public).apply("me", "pottery").status, 401);
    }
    assert_eq!(site.driver().machine().seq(), before + 1);
    assert_eq!([who(&phone), who(&signed_in(&served, &path))], ["s1", "s1"]);
    site.ok(&["audit"]);
}

#[test]
fn a_session_stays_ended_however_many_others_end_after_it() {
    let site = school("");
    let (served, path) = (site.serve(), link(&site, "s1"));
    let ended: Vec<_> =
        (0..40).map(|_| Some(signed_in(&served, &path)).inspect(sign_out).unwrap()).collect();
    assert!(ended.iter().all(|browser| who(browser) == "unauthenticated"));
    assert_eq!(who(&signed_in(&served, &path)), "s1");
}

#[test]
fn signing_out_leaves_none_of_the_browsers_earlier_sessions() {
    let site = school("");
    let served = site.serve();
    for next in ["s1", "s2"] {
        let earlier = signed_in(&served, &link(&site, "s1"));
        let again = earlier.get(&link(&site, next));
        sign_out(&earlier.with("Cookie", crate::cookie_of(&again)));
        assert_eq!(who(&earlier), "unauthenticated", "{next}");
    }
}
