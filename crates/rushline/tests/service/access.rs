//! Keys and roles.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Client, Site, item};

#[test]
fn each_role_can_do_what_it_says_and_no_more() {
    let site = Site::with_items([item("x", 5)]);
    let server = site.serve();
    let callers = [
        Client::new(server.public),
        server.client("rl_wrong"),
        server.client(&site.key("viewer")),
        server.client(&site.key("backend")),
        server.client(&site.key("operator")),
    ];
    let (plain, forced) =
        (r#"{"items":["x"]}"#, r#"{"items":["x"],"override":["full"],"reason":"r"}"#);
    let in_batch = r#"[{"action":"apply","person":"a","items":["x"]}]"#;
    let forced_in_batch =
        r#"[{"action":"apply","person":"a","items":["x"],"override":["full"],"reason":"r"}]"#;
    let table = [
        ("GET", "/v1/openapi.json", "", [200, 200, 200, 200, 200]),
        ("GET", "/v1/items", "", [401, 401, 200, 200, 200]),
        ("GET", "/v1/items/x", "", [401, 401, 200, 200, 200]),
        ("GET", "/v1/people/a", "", [401, 401, 200, 200, 200]),
        ("GET", "/v1/journal", "", [401, 401, 200, 200, 200]),
        ("POST", "/v1/people/a/check", plain, [401, 401, 200, 200, 200]),
        ("POST", "/v1/people/a/apply", plain, [401, 401, 403, 200, 200]),
        ("POST", "/v1/people/a/confirm", plain, [401, 401, 403, 200, 200]),
        ("POST", "/v1/people/a/cancel", plain, [401, 401, 403, 200, 200]),
        ("POST", "/v1/batch", in_batch, [401, 401, 403, 200, 200]),
        ("POST", "/v1/people/a/apply", forced, [401, 401, 403, 403, 200]),
        ("POST", "/v1/batch", forced_in_batch, [401, 401, 403, 403, 200]),
        ("PATCH", "/v1/items/x", r#"{"title":"t"}"#, [401, 401, 403, 403, 200]),
        ("PATCH", "/v1/people/a", r#"{"name":"n"}"#, [401, 401, 403, 403, 200]),
        ("GET", "/metrics", "", [404, 404, 404, 404, 404]),
    ];
    for (method, path, body, expected) in table {
        let statuses =
            callers.each_ref().map(|caller| caller.send(method, path, body).unwrap().status);
        assert_eq!(statuses, expected, "{method} {path} {body}");
    }
}

#[test]
fn a_key_works_and_stops_working_the_moment_that_the_command_ends() {
    let site = Site::with_items([item("x", 5)]);
    let server = site.serve();
    let client = server.client(&site.key("backend"));
    assert_eq!(client.apply("a", "x").status, 200);

    site.ok(&["key", "revoke", "backend", "--dry-run"]);
    assert_eq!(site.ok(&["key", "list"]), "backend\tbackend\n");
    site.ok(&["key", "revoke", "backend"]);

    assert_eq!(client.apply("b", "x").answer(), "unauthenticated");
    for path in ["/v1/items", "/v1/items/x", "/v1/people/a", "/v1/journal"] {
        assert_eq!(client.get(path).status, 401, "{path}");
    }
    assert!(site.fails(&["key", "revoke", "backend"]).contains("no key named backend"));
}

#[test]
fn the_store_is_for_its_owner_only_and_never_holds_a_key() {
    let site = Site::with_items([item("x", 5)]);
    let (server, key) = (site.serve(), site.key("backend"));
    server.client(&key).post("/v1/people/a/apply", json!({"items": ["x"]}));
    site.ok(&["backup", "copy.db"]);

    for name in ["rushline.db", "rushline.db-wal", "rushline.db-shm", "rushline.db-turn", "copy.db"]
    {
        let mode = site.path(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
        let content = std::fs::read(site.path(name)).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains(&key), "{name}");
    }
    assert!(!server.log().contains(&key));
}
