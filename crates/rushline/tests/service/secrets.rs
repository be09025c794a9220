//! Whatever is wrong with a configuration, nothing that the program says repeats a secret in it.

use rustix::process::Signal;

use crate::support::{Client, Site, eventually};

/// Each secret below holds one of these.
const SECRETS: [&str; 3] = ["hunter2", "8675309", "secretpart"];

/// A faulty file, the line to be named, and words of the cause.
const FAULTY: &[(&str, usize, &str)] = &[
    ("store = 'postgres://app:hunter2@db:port/reg'", 1, "a port is a number"),
    ("store = 'postgres://app:hunter2@db/reg?sslmode=yes'", 1, "`sslmode` is"),
    ("store = 'postgres://app:12?secretpart=x@db/reg'", 1, "write ? as %3F"),
    ("store = 'mysql://app:hunter2@db/reg'", 1, "postgres://"),
    ("store = 'host=db password=hunter2'", 1, "postgres://"),
    ("store = 'postgres//app:hunter2@db/reg'", 1, "out of place"),
    ("store = 'postgres://%2Fnowhere/reg&password=hunter2'", 1, "out of place"),
    ("store = ['postgres://app:hunter2@db/reg']", 1, "expected a string"),
    ("store = \"postgres://app:hunter2@db/reg", 1, "invalid basic string"),
    ("store = \"postgres://app:hunter2\\q@db/reg\"", 1, "escape"),
    ("store = postgres://app:hunter2@db/reg", 1, "quoted"),
    ("store: 'postgres://app:hunter2@db/reg'", 1, "expected"),
    ("store = 'a.db'\nstore = 'postgres://app:hunter2@db/reg'", 2, "duplicate key"),
    ("stoer = 'postgres://app:hunter2@db/reg'", 1, "unknown field `stoer`"),
    ("[server]\nstore = 'postgres://app:hunter2@db/reg'", 2, "unknown field `store`"),
    ("listen = 'postgres://app:hunter2@db/reg'", 1, "socket address"),
    ("nodes = 'postgres://app:hunter2@db/reg'", 1, "invalid type"),
    ("mode = 'postgres://app:hunter2@db/reg'", 1, "unknown variant"),
    ("trusted_proxies = [\n'::1',\n'http://app:hunter2@lb']", 3, "not an address"),
    ("[[route]]\nname = 'a'\npath = 'http://app:hunter2@site.test/'", 3, "does not start with"),
    ("nodes = 'two' # was hunter2", 1, "invalid type"),
    ("trusted_proxies = [\nstore = 'postgres://app:hunter2@db/reg'", 2, "expected"),
    ("room.name = '''\nstore = 'postgres://app:hunter2@db/reg'", 2, "multi-line"),
    ("mail = 'smtps://app:hunter2@mail'", 1, "invalid type"),
    ("mail.url = 'smtps://app:hunter2@mail'", 1, "missing field `from`"),
    ("mail = { url = 'smtps://app:hunter2@mail', from = 3 }", 1, "`mail.from`"),
    ("[mail]\nuri = 'smtps://app:hunter2@mail'", 2, "unknown field `uri`"),
    ("[sign_in]\nclient_secret = hunter2", 2, "quoted"),
    ("[sign_in]\nclient_secret = 8675309", 2, "put it in quotes"),
    ("[sign_in]\nclient_secret = 8675309.5", 2, "put it in quotes"),
    ("[sign_in]\nclient_secret = 867530900000000000000000", 2, "too large"),
    ("[sign_in]\nclient_secret = 'a'\nhunter2", 3, "expected"),
    ("[sign_in]\nclient_secert = 'hunter2'", 2, "unknown field `client_secert`"),
    ("client_secert = 'hunter2'", 1, "unknown field `client_secert`"),
    ("sign_in = 'hunter2'", 1, "invalid type"),
    ("sign_in = { client_secret = 'hunter2', email = 'yes' }", 1, "`sign_in.email`"),
    ("webhook = [\n'https://hooks.test/hunter2',\n]", 2, "invalid type"),
    ("[webhook]\nurl = 'https://hooks.test/hunter2'\nsecret = 'hunter2'", 1, "two brackets"),
    ("[[webhook]]\nurl = 'https://hooks.test/hunter2'", 1, "missing field `secret`"),
    ("[[webhook]]\nkey = 'hunter2'", 2, "unknown field `key`"),
    ("origin.url = 'http://app:hunter2@site.test'", 1, "no credentials"),
    ("[[outbound]]\nurl = 'https://pay.test/?key=hunter2'", 2, "no credentials or query"),
];

#[track_caller]
fn keeps_secrets(said: &str) {
    assert!(!SECRETS.iter().any(|secret| said.contains(secret)), "{said}");
}

#[test]
fn a_mistake_in_the_file_gets_its_line_and_cause_and_no_secret() {
    let site = Site::new();
    for (text, line, cause) in FAULTY {
        site.write("rushline.toml", text);
        let said = site.fails(&["check"]);
        keeps_secrets(&said);
        assert!(said.contains(&format!("line {line}:")) && said.contains(cause), "{text}\n{said}");
    }
}

#[test]
fn a_line_without_a_secret_is_shown_and_its_neighbours_are_not() {
    let site = Site::configured(
        "store = 'postgres://app:hunter2@db/reg'\nmode = 'watch'\nsign_in.client_secret = 'hunter2'",
    );
    let said = site.fails(&["check"]);
    keeps_secrets(&said);
    assert!(said.contains("4 | mode = 'watch'"), "{said}");
}

#[test]
fn a_mistake_in_the_environment_gets_its_name_and_no_secret() {
    let site = Site::new();
    for (name, value) in [
        ("RUSHLINE_STORE", "postgres://app:hunter2@db:port/reg"),
        ("RUSHLINE_STORE", "//app:hunter2@db/reg"),
        ("RUSHLINE_MAIL", "smtps://app:hunter2@mail"),
        ("RUSHLINE_MAIL_URL", "smtps://app:hunter2@mail"),
        ("RUSHLINE_MAIL__TIMEOUT", "smtps://app:hunter2@mail"),
        ("RUSHLINE_SIGN_IN", "hunter2"),
        ("RUSHLINE_SIGN_IN__CLIENT_SECERT", "hunter2"),
        ("RUSHLINE_WEBHOOK", "[{url = 'https://hooks.test/hunter2', secret = 8675309}]"),
        ("RUSHLINE_WEBHOOK", "[{url = 'https://hooks.test/hunter2', secret = 'a'"),
        ("RUSHLINE_ORIGIN__URL", "http://app:hunter2@site.test"),
    ] {
        let ran = site.command(&["check"]).env(name, value).output().unwrap();
        let said = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        keeps_secrets(&said);
        assert!(!ran.status.success() && said.contains(name), "{said}");
    }
}

#[test]
fn a_reload_logs_each_mistake_and_no_secret() {
    let site = Site::new();
    let served = site.serve();
    for (count, (text, ..)) in (1..).zip(FAULTY) {
        site.write("rushline.toml", text);
        served.signal(Signal::HUP);
        eventually(text, || served.log().matches("keeping the old").count() == count);
        keeps_secrets(&served.log());
    }
}

#[test]
fn mistakes_that_show_after_loading_repeat_no_secret() {
    for (text, cause) in [
        ("mail = { url = 'smtps://app:hunter2/x@mail', from = 'a@b.test' }", "`mail.url`"),
        ("webhook = [{ url = 'https://app:hunter2@hooks.test', secret = 'a' }]", "no password"),
        ("webhook = [{ url = 'https://hooks.test', secret = 'whsec_hunter2!' }]", "Base64"),
        ("sign_in = { issuer = 'https://a:hunter2@login.test', client_id = 'a' }", "credentials"),
        ("tls = { cert = 'a.pem', key = '-----BEGIN PRIVATE KEY-----hunter2' }", "not its text"),
        ("store = 'postgres://app:hunter2@%2Fnowhere/reg'", "cannot use the store"),
    ] {
        let said = Site::configured(text).fails(&["check"]);
        keeps_secrets(&said);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_secret_given_to_a_command_by_mistake_is_not_repeated() {
    let site = Site::new();
    site.write("live.toml", "store = 'postgres://app:hunter2@db/reg'");
    keeps_secrets(&site.fails(&["import", "rules", "live.toml"]));
    let ran = site.run(&["rehearse", "--url", "http://app:hunter2@127.0.0.1"]);
    keeps_secrets(&ran.err);
    assert!(ran.err.contains("no credentials"), "{ran:?}");
}

#[test]
fn a_sound_configuration_shows_no_secret_in_check_the_log_or_the_console() {
    let site = Site::configured(
        "public_url = 'http://127.0.0.1'\n\
         mail = { url = 'smtp://app:hunter2@127.0.0.1', from = 'desk@example.edu' }\n\
         webhook = [{ url = 'http://127.0.0.1/hunter2?key=hunter2', secret = 'hunter2' }]\n\
         outbound = [{ name = 'bot', listen = '127.0.0.1:0', url = 'http://127.0.0.1:1/hunter2', limit = 1 }]",
    );
    let checked = site.ok(&["check"]);
    let mut verbose = site.command(&["serve"]);
    verbose.env("RUST_LOG", "trace");
    let served = site.serve_by(verbose);
    let signed_in = served.private_client().get(&served.console);
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let console = Client::new(served.private).with("Cookie", cookie).get("/console/checks").text;

    assert!(checked.contains("signed, to 127.0.0.1") && console.contains("signed, to 127.0.0.1"));
    let metrics = served.private_client().get("/metrics").text;
    [checked, console, metrics, served.log()].iter().for_each(|said| keeps_secrets(said));
}
