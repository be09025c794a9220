//! Keys, for colleagues and for programs.

use askama::Template;
use rushline_ledger::{Id, Role};

use super::{Page, staff::Staff};
use crate::{
    service::{Change, key_name, new_key},
    web::{Fields, Problem},
};

const ROLES: [(Role, &str); 3] = [
    (Role::Viewer, "looks and downloads, and changes nothing"),
    (Role::Backend, "also gives and takes seats, within the rules"),
    (Role::Operator, "does everything"),
];

#[derive(Template)]
#[template(path = "web/console/html/keys.html")]
struct Keys {
    keys: Vec<(Id, Role)>,
    /// A new key's name and secret.
    made: Option<(Id, String)>,
}

async fn page(staff: &Staff, made: Option<(Id, String)>) -> Page {
    let keys = staff.service()?.read(staff.caller(), |ledger, _| ledger.keys().clone()).await?;
    let mut keys: Vec<_> = keys.iter().map(|key| (key.name.clone(), key.role)).collect();
    keys.sort_unstable();
    staff.page("Keys", &Keys { keys, made })
}

pub async fn list(staff: Staff) -> Page {
    page(&staff, None).await
}

pub async fn create(staff: Staff, fields: Fields) -> Page {
    let role = ROLES.iter().find(|it| it.0.name() == fields.text("role"));
    let role = role.ok_or_else(|| Problem::bad_request("Choose a role for the key."))?.0;
    let name = fields.id("name")?;
    key_name(&name).map_err(|it| Problem::bad_request(format!("No key was made: {it}.")))?;
    let (key, secret) = new_key(&name, role);
    let made = staff.change(Change::create_key(key)).await?;
    made.map_err(|error| Problem::bad_request(format!("No key was made: {error}.")))?;
    page(&staff, Some((name, secret))).await
}

pub async fn revoke(staff: Staff, fields: Fields) -> Page {
    let name = fields.id("name")?;
    let notice = format!("Revoked {name}.");
    let revoked = staff.change(Change::revoke_key(name)).await?;
    revoked.map_err(|error| Problem::bad_request(format!("Nothing was revoked: {error}.")))?;
    staff.done("/console/keys", notice)
}
