use rushline_ledger::{Edit, Item, Person, Rules, WaitlistMode};
use serde_json::json;

use crate::{
    cancel, pottery_class,
    smtp::Smtp,
    support::{Client, Site, eventually, item},
    tries, waiting,
};

fn wait_for_pottery(client: &Client, person: &str) {
    let body = json!({"items": ["pottery"], "waitlist": true});
    assert_eq!(client.post(&format!("/v1/people/{person}/apply"), body).answer(), "waitlisted");
}

fn leave_pottery(client: &Client, person: &str) {
    let reply = client.post(&format!("/v1/people/{person}/cancel"), json!({"items": ["pottery"]}));
    assert_eq!(reply.answer(), "cancelled");
}

#[test]
fn a_grant_an_offer_and_a_cancelled_item_are_each_mailed_once() {
    let smtp = Smtp::start();
    let site = pottery_class(
        &format!("public_url = 'https://a.example'\n{}", smtp.section()),
        &["s1", "s2"],
    );
    let served = site.serve();
    let client = served.client(&site.key("backend"));
    wait_for_pottery(&client, "w1");
    wait_for_pottery(&client, "w2");

    leave_pottery(&client, "s1");
    let mail = smtp.mail_to("w1@example.org");
    assert_eq!(mail.headers["subject"], "You have a seat in Pottery (pottery)");
    assert!(mail.text.contains("https://a.example/") && !mail.text.contains("sign-in"), "{mail:?}");

    let time_zone = Some("Asia/Seoul".into());
    site.edit(&Edit::rules(Rules { waitlist: WaitlistMode::Offer, time_zone, ..Rules::default() }));
    leave_pottery(&client, "s2");
    let mail = smtp.mail_to("w2@example.org");
    assert!(mail.text.contains("Accept it by 20") && mail.text.contains(" KST,"), "{mail:?}");

    site.ok(&["item", "cancel", "pottery", "--reason", "The kiln broke", "--move-to", "weaving"]);
    eventually("four mails", || tries(&served, "mail", "sent") == 4.0);
    let (moved, freed) = (smtp.mail_to("w1@example.org"), smtp.mail_to("w2@example.org"));
    assert!(moved.text.contains("You have been moved to weaving."), "{moved:?}");
    assert!(freed.text.contains("The kiln broke") && !freed.text.contains("moved"), "{freed:?}");
    assert!(served.stop().success());
    assert_eq!(smtp.mails().len(), 4);
}

#[test]
fn an_offer_that_the_first_turn_after_a_restore_makes_is_mailed() {
    for is_taken_by_a_command in [false, true] {
        let (smtp, old) = (Smtp::start(), pottery_class("", &["s1"]));
        old.edit(&Edit::rules(Rules { waitlist: WaitlistMode::Offer, ..Rules::default() }));
        let served = old.serve();
        let client = served.client(&old.key("backend"));
        leave_pottery(&client, "s1");
        let hold = json!({"action": "apply", "person": "s1", "items": ["pottery"], "hold": "3s"});
        let wait =
            json!({"action": "apply", "person": "w2", "items": ["pottery"], "waitlist": true});
        assert_eq!(client.post("/v1/batch", json!([hold, wait])).status, 200);
        drop(served);
        old.ok(&["backup", "backup.db"]);
        let site = Site::configured(&smtp.section());
        site.ok(&["restore", old.path("backup.db").to_str().unwrap()]);
        let mut driver = site.driver();
        let due = driver.machine().wake_at().unwrap();
        eventually("the hold runs out", || driver.catch_up().is_ok() && driver.now() >= due);

        if is_taken_by_a_command {
            site.key("viewer");
        }
        let _served = site.serve();

        assert!(smtp.mail_to("w2@example.org").text.contains("Accept it by"));
    }
}

#[test]
fn markup_and_line_breaks_stay_text_in_any_language() {
    let smtp = Smtp::start();
    let site = pottery_class(&(smtp.section() + "language = 'ko'"), &["s1"]);
    let title = "<b>도예</b> { $item }\r\nBcc: other@example.org\r\n\r\n.\r\nQUIT";
    site.edit(&Edit::items([Item { title: title.into(), ..item("pottery", 1) }]));
    let _served = site.serve();
    site.ok(&["item", "cancel", "pottery", "--reason", "<script>\n.\nRSET"]);

    let mail = smtp.mail_to("s1@example.org");
    assert_eq!(mail.headers["subject"], title.replace(['\r', '\n'], " ") + " (pottery) 취소 안내");
    assert!(
        mail.headers["content-type"].starts_with("text/plain") && !mail.headers.contains_key("bcc")
    );
    assert!(
        mail.text.contains(title) && mail.text.contains("사유: <script>\r\n.\r\nRSET"),
        "{mail:?}"
    );
}

#[test]
fn bad_addresses_hold_up_nobody_else() {
    let smtp = Smtp::start();
    let people = ["stuck", "nobody", "later", "not an address", "blank", "s1"];
    let site = pottery_class(&(smtp.section() + "timeout = '1h'"), &people);
    site.edit(&Edit::people([Person::new("blank")]));
    let served = site.serve();
    cancel(&site, "pottery");

    smtp.mail_to("s1@example.org");
    smtp.mail_to("later@example.org");
    let counts = || ["sent", "failed", "given_up", "skipped"].map(|it| tries(&served, "mail", it));
    eventually("all but one are settled", || {
        counts() == [2.0, 1.0, 2.0, 1.0] && waiting(&served, "mail") == 1.0
    });
}

#[test]
fn a_server_that_hangs_delays_no_decision_and_loses_no_mail() {
    let smtp = Smtp::start();
    smtp.hang();
    let site = pottery_class(&(smtp.section() + "timeout = '1s'"), &["s1", "s2"]);
    let (served, key) = (site.serve(), site.key("backend"));
    let client = served.client(&key);
    for (leaving, waiter) in [("s1", "w1"), ("s2", "w2")] {
        wait_for_pottery(&client, waiter);
        leave_pottery(&client, leaving);
    }
    eventually("timeouts", || tries(&served, "mail", "failed") >= 2.0);
    eventually("lag", || served.metric(r#"rushline_notices_lag_seconds{channel="mail"}"#) >= 1.0);
    assert_eq!(client.apply("s1", "weaving").answer(), "granted");
    // By the time that mail works again, there is nothing to tell this one.
    leave_pottery(&client, "w2");
    assert!(served.stop().success());

    smtp.recover();
    let served = site.serve();
    smtp.mail_to("w1@example.org");
    eventually("the other is dropped", || tries(&served, "mail", "skipped") == 1.0);
    assert!(smtp.mails().iter().all(|mail| mail.to == ["w1@example.org"]));
}

#[test]
fn turning_mail_on_restoring_and_rehearsing_send_nothing_old() {
    let smtp = Smtp::start();
    let site = pottery_class("", &["s1"]);
    let key = site.key("backend");
    cancel(&site, "pottery");
    site.ok(&["backup", "copy"]);
    for store in ["rushline.db", "restored.db"] {
        site.configure(&format!("store = '{store}'\n{}", smtp.section()));
        if store == "restored.db" {
            site.ok(&["restore", "copy"]);
        }
        let served = site.serve();
        assert_eq!(served.client(&key).apply("w1", "weaving").answer(), "granted");
        site.ok(&["rehearse", "--people", "20", "--requests", "200", "--over", "100ms"]);
        cancel(&site, "weaving");
        eventually("the new mail", || tries(&served, "mail", "sent") >= 1.0);
        assert!(served.stop().success());
    }
    let recipients: Vec<_> = smtp.mails().into_iter().flat_map(|mail| mail.to).collect();
    assert_eq!(recipients, ["w1@example.org"; 2]);
}

#[test]
fn mail_goes_by_tls_with_a_password_and_waits_out_a_wrong_one() {
    let site = pottery_class("", &["s1"]);
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    site.write("cert.pem", made.cert.pem());
    site.write("key.pem", made.signing_key.serialize_pem());
    let smtp = Smtp::with_tls(&[site.path("cert.pem"), site.path("key.pem")]);
    let serve = |password: &str| {
        let url = format!("smtp://desk:{password}@localhost:{}?tls=required", smtp.port);
        site.configure(&format!("[mail]\nurl = '{url}'\nfrom = 'desk@example.org'"));
        let mut command = site.command(&["serve"]);
        command.env("SSL_CERT_FILE", site.path("cert.pem"));
        site.serve_by(command)
    };
    let served = serve("hunter2");
    cancel(&site, "pottery");
    eventually("a refusal", || served.log().contains("535"));
    assert!(!served.log().contains("hunter2") && served.stop().success());

    let _served = serve("p%40ss");
    smtp.mail_to("s1@example.org");
}

#[test]
fn check_names_each_channel_and_each_mistake_but_no_secret() {
    let site = pottery_class("", &["s1"]);
    let mail = |url: &str, from: &str| format!("[mail]\nurl = '{url}'\nfrom = '{from}'\n");
    let hook =
        |url: &str, secret: &str| format!("[[webhook]]\nurl = '{url}'\nsecret = '{secret}'\n");
    let (good_mail, good_hook) = (
        mail("smtp://u:hunter2@mail.example", "a@b.example"),
        hook("http://a.example/hunter2", "hunter2"),
    );
    for (toml, code, expected) in [
        (good_mail.clone(), 0, "mail: from a@b.example through mail.example with TLS"),
        (good_hook.clone(), 0, "signed, to a.example"),
        (good_mail + "language = 'fr'", 1, "`mail.language`"),
        (good_hook.repeat(2), 1, "[[webhook]] 2 repeats another"),
        (mail("smtp://u:hunter2@mail.example", "desk"), 1, "`mail.from`"),
        (mail("imap://u:hunter2@mail.example", "a@b.example"), 1, "`mail.url`"),
        (mail("smtp://u:1/hunter2@mail.example", "a@b.example"), 1, "percent-encoded"),
        (mail("smtp://u:hunter2#@mail.example", "a@b.example"), 1, "percent-encoded"),
        (hook("http://u:hunter2@a.example", "x"), 1, "has no password"),
        (hook("a.example", "hunter2"), 1, "starts with https://"),
        (hook("http://a.example", "whsec_hunter2!"), 1, "Base64"),
        (hook("http://a.example", ""), 1, "`secret` is empty"),
    ] {
        site.configure(&toml);
        let ran = site.run(&["check"]);
        let said = ran.out + &ran.err;
        assert!(ran.code == Some(code) && said.contains(expected), "{toml}\n{said}");
        assert!(!said.contains("hunter2"), "{said}");
    }
}
