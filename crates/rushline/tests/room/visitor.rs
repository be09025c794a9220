//! Someone who keeps what they are given, and can ask any node.

use crate::support::{Client, Reply, Served, eventually};

pub struct Visitor {
    pub cookie: String,
}

impl Visitor {
    /// Has the cookie that `path` set.
    #[track_caller]
    pub fn from(served: &Served, path: &str) -> Self {
        let reply = Client::new(served.public).get(path);
        Self { cookie: header(&reply, "set-cookie").split_once(';').unwrap().0.into() }
    }

    /// Inside, or in line.
    #[track_caller]
    pub fn arrive(served: &Served) -> Self {
        let visitor = Self::from(served, "/.rushline/status");
        visitor.at(served).get("/.rushline/status");
        visitor
    }

    pub fn at(&self, served: &Served) -> Client {
        Client::new(served.public).with("Cookie", &self.cookie)
    }

    /// Asks for the site: `in`, how many are ahead, or else why not.
    pub fn place(&self, served: &Served) -> String {
        let Reply { status, json, text, .. } = self.at(served).get("/v1/openapi.json");
        match (status, json["state"].as_str(), json["ahead"].as_u64()) {
            (200, ..) => "in".into(),
            (429, Some("waiting"), Some(ahead)) => ahead.to_string(),
            (_, state, _) => state.or(json["code"].as_str()).unwrap_or(&text).into(),
        }
    }

    #[track_caller]
    pub fn until(&self, served: &Served, place: &str) {
        eventually(place, || self.place(served) == place);
    }

    #[track_caller]
    pub fn leave(&self, served: &Served) {
        assert_eq!(self.at(served).send("POST", "/.rushline/leave", "").unwrap().status, 200);
    }
}

pub fn crowd<const N: usize>(served: &Served) -> [Visitor; N] {
    [(); N].map(|()| Visitor::arrive(served))
}

pub fn places<const N: usize>(served: &Served, visitors: [&Visitor; N]) -> [String; N] {
    visitors.map(|visitor| visitor.place(served))
}

pub fn count(served: &Served, what: &str) -> u32 {
    served.metric(&format!("rushline_room_{what}")) as u32
}

pub fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers.get(name).map_or("", |value| value.to_str().unwrap())
}
