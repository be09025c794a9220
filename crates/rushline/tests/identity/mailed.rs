use rushline_ledger::{Edit, People, Person, Rules};

use crate::{
    path_in, school,
    sign_out::sign_out,
    signed_in,
    smtp::Smtp,
    support::{Client, Reply, Served, Site},
    who,
};

fn open_school(smtp: &Smtp, more: &str) -> Site {
    let sign_in = "public_url = 'http://a.example'\n[sign_in]\nemail = true";
    let site = school(&format!("{sign_in}\n{}{more}", smtp.section()));
    site.edit(&Edit::people([Person { email: "One@Example.org".into(), ..Person::new("s1") }]));
    site
}

fn ask(served: &Served, form: &str) -> Reply {
    Client::new(served.public).send("POST", "/sign-in/mail", form).unwrap()
}

fn mailed_link(served: &Served, smtp: &Smtp, address: &str) -> String {
    assert_eq!(ask(served, &format!("email={address}")).status, 200);
    path_in(&smtp.mail_to(address).text)
}

#[test]
fn anyone_signs_up_by_following_the_link_and_not_by_asking_for_it() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    site.edit(&Edit::rules(Rules { people: Some(People::Anyone), ..Rules::default() }));
    let served = site.serve();
    let asker = Client::new(served.public).with("Host", "other.example");
    let form = "email=+New%40Example.org&name=%3Cb%3EBuy%0D%0A+now&next=/basket";
    let reply = asker.send("POST", "/sign-in/mail", form).unwrap();
    assert!(reply.status == 200 && !reply.headers.contains_key("set-cookie"));
    assert_eq!(site.driver().machine().accounts().count(), 2);

    let mail = smtp.mail_to("new@example.org");
    assert!(mail.text.contains("http://a.example/sign-in/") && !mail.text.contains("Buy now"));
    let path = path_in(&mail.text);
    assert_eq!(Client::new(served.public).get(&path).headers["location"], "/basket");
    let browser = signed_in(&served, &path);
    let me = browser.get("/v1/people/me").json;
    assert_eq!(
        [&me["id"], &me["email"], &me["name"]],
        ["new@example.org", "new@example.org", "<b>Buy now"]
    );
    assert_eq!(browser.apply("me", "pottery").answer(), "granted");

    site.ok(&["links", "--revoke", "new@example.org"]);
    assert_eq!(Client::new(served.public).get(&path).status, 401);
    let path = mailed_link(&served, &smtp, "new@example.org");
    assert_eq!(signed_in(&served, &path).get("/v1/people/me").json["name"], "<b>Buy now");
}

#[test]
fn asking_does_not_reveal_who_is_listed() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    site.edit(&Edit::rules(Rules { people: Some(People::Listed), ..Rules::default() }));
    let served = site.serve();
    let [listed, unlisted, undeliverable] = ["one", "two", "nobody"].map(|name| {
        let reply = ask(&served, &format!("email={name}@example.org"));
        (reply.status, reply.text.replace(&format!("{name}@"), ""))
    });
    assert!(listed.0 == 200 && listed == unlisted && listed == undeliverable);

    assert_eq!(who(&signed_in(&served, &path_in(&smtp.mail_to("one@example.org").text))), "s1");
    let refused = Client::new(served.public).get(&path_in(&smtp.mail_to("two@example.org").text));
    assert!(refused.status == 403 && refused.text.contains("not on the list"));
}

#[test]
fn people_who_share_an_address_choose_among_themselves_only() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    let twin = Person { email: "one@example.org".into(), name: "<b>".into(), ..Person::new("s3") };
    site.edit(&Edit::people([twin]));
    let served = site.serve();
    let path = mailed_link(&served, &smtp, "one@example.org");
    for query in ["", "?person=s2"] {
        let page = Client::new(served.public).get(&format!("{path}{query}"));
        assert!(
            page.status == 200 && page.text.contains("?person=s3") && !page.text.contains("<b>")
        );
    }
    assert_eq!(who(&signed_in(&served, &format!("{path}?person=s3"))), "s3");
}

#[test]
fn once_people_are_listed_a_mailed_link_admits_nobody_else() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    let served = site.serve();
    let refused = Client::new(served.public).get(&mailed_link(&served, &smtp, "new@example.org"));
    assert!(refused.status == 403 && refused.text.contains("not on the list"), "{refused:?}");
    assert_eq!(site.driver().machine().accounts().count(), 2);
}

#[test]
fn signing_out_ends_the_mailed_link_for_everyone_at_its_address() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    site.edit(&Edit::people([Person { email: "one@example.org".into(), ..Person::new("s3") }]));
    let served = site.serve();
    let path = mailed_link(&served, &smtp, "one@example.org");
    sign_out(&signed_in(&served, &format!("{path}?person=s1")));

    for query in ["", "?person=s1", "?person=s3"] {
        assert_eq!(Client::new(served.public).get(&format!("{path}{query}")).status, 401);
    }
    let path = mailed_link(&served, &smtp, "one@example.org");
    assert_eq!(who(&signed_in(&served, &format!("{path}?person=s1"))), "s1");
}

#[test]
fn the_form_cannot_flood_a_mailbox_or_be_sent_from_elsewhere() {
    let smtp = Smtp::start();
    let site = open_school(&smtp, "");
    let served = site.serve();
    let asks = ["a", "A", "a%2B1", "a%2B2", "b"];
    let statuses = asks.map(|name| ask(&served, &format!("email={name}@example.org")).status);
    assert_eq!(statuses, [200, 200, 200, 429, 200]);
    let long = "a".repeat(9000) + "@example.org";
    for bad in ["", "a", "a@localhost", "a@b.org,c@d.org", "a@b.org%0D%0ABcc:c@d.org", "%FF", &long]
    {
        assert_eq!(ask(&served, &format!("email={bad}")).status, 400, "{bad}");
    }
    let elsewhere = Client::new(served.public).with("Origin", "https://other.example");
    assert_eq!(elsewhere.send("POST", "/sign-in/mail", "email=c@example.org").unwrap().status, 403);
    assert_eq!(smtp.mails().len(), 4);
    assert!((0..1000).any(|it| ask(&served, &format!("email=n{it}@example.org")).status == 429));
}

#[test]
fn a_mail_server_that_hangs_is_owned_up_to() {
    let smtp = Smtp::start();
    smtp.hang();
    let site = open_school(&smtp, "timeout = '200ms'");
    let reply = ask(&site.serve(), "email=one@example.org");
    assert!(reply.status == 503 && reply.text.contains("could not be sent"), "{}", reply.text);
}
