use serde_json::{Value, json};

use crate::{browser::Browser, support::Site};

#[test]
fn the_journal_names_who_created_and_revoked_a_key() {
    let site = Site::new();
    let (key, served) = (site.key("operator"), site.serve());
    let staff = Browser::by_key(&served, &key);

    staff.post("/console/keys", &[("name", "desk"), ("role", "viewer")]);
    staff.submit("/console/keys/revoke", &[("name", "desk")]);

    let feed = served.client(&key).get("/v1/journal").json;
    let theirs = feed["entries"].as_array().unwrap().iter().filter(|it| it["name"] == "desk");
    let callers: Value = theirs.map(|it| json!([it["type"], it["by"]])).collect();
    assert_eq!(callers, json!([["key_created", "operator"], ["key_revoked", "operator"]]));
}
