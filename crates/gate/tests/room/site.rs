//! An application behind a room, and visitors who keep its cookie.

use std::time::Duration;

use axum::{Router, body::Body, extract::Request};
use http::HeaderMap;
use rushline_gate::room::{Admission, Amendment, Arrival, Room, Rules};
use serde_json::Value;
use tower::ServiceExt;

pub const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub struct Site {
    pub room: Room,
    app: Router,
}

pub struct Visitor {
    app: Router,
    pub cookie: Option<String>,
    pub headers: Vec<(&'static str, String)>,
    pub arrival: Arrival,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

impl Site {
    pub fn new(capacity: u32) -> Self {
        Self::with(Rules::new(capacity))
    }

    pub fn with(rules: Rules) -> Self {
        Self::behind(Room::with_rules(rules))
    }

    /// It answers with the method and target, and takes a minute over `/slow`.
    pub fn behind(room: Room) -> Self {
        let answer = |request: Request| async move {
            pass(if request.uri() == "/slow" { 60 } else { 0 }).await;
            let cached = [("cache-control", "max-age=60"), ("cdn-cache-control", "max-age=60")];
            (cached, format!("{} {}", request.method(), request.uri()))
        };
        Self::of(Router::new().fallback(answer), room)
    }

    pub fn of(pages: Router, room: Room) -> Self {
        Self { app: pages.layer(room.clone()), room }
    }

    pub fn visitor(&self) -> Visitor {
        let (app, arrival) = (self.app.clone(), Arrival::default());
        Visitor { app, cookie: None, headers: Vec::new(), arrival }
    }

    pub fn browser(&self) -> Visitor {
        self.visitor().with(("accept", "text/html"))
    }

    pub fn signed_in(&self, person: &str) -> Visitor {
        let arrival = Arrival { person: Some(person.into()), ..Arrival::default() };
        Visitor { arrival, ..self.visitor() }
    }

    /// One after another, each inside or in line.
    pub async fn crowd<const N: usize>(&self) -> [Visitor; N] {
        let mut crowd = [(); N].map(|()| self.visitor());
        for visitor in &mut crowd {
            visitor.get("/").await;
            visitor.get("/").await;
        }
        crowd
    }

    pub fn inside_and_waiting(&self) -> (u32, u32) {
        (self.room.census().inside, self.room.census().waiting)
    }

    pub async fn admit(&self, admission: Admission) {
        let amendment = Amendment { admission: Some(admission), ..Amendment::default() };
        self.room.amend(amendment).await.unwrap();
    }
}

impl Visitor {
    pub fn with(mut self, (name, value): (&'static str, &str)) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub async fn send(&mut self, method: &str, target: &str) -> Reply {
        let request = Request::builder().method(method).uri(target).extension(self.arrival.clone());
        let headers =
            self.headers.iter().cloned().chain(self.cookie.clone().map(|it| ("cookie", it)));
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        let response = self.app.clone().oneshot(request.body(Body::empty()).unwrap()).await;
        let (head, body) = response.unwrap().into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let reply = Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            text: String::from_utf8_lossy(&body).into(),
            json: serde_json::from_slice(&body).unwrap_or_default(),
        };
        if let Some((pair, _)) = reply.header("set-cookie").split_once(';') {
            self.cookie = Some(pair.into());
        }
        reply
    }

    pub async fn get(&mut self, target: &str) -> Reply {
        self.send("GET", target).await
    }

    /// Follows redirects.
    pub async fn open(&mut self, target: &str) -> Reply {
        let mut reply = self.get(target).await;
        while reply.status == 307 {
            reply = self.get(reply.header("location")).await;
        }
        reply
    }

    /// Asks for the site: `in`, how many are ahead, or else why not.
    pub async fn place(&mut self) -> String {
        let Reply { status, json, .. } = self.get("/").await;
        match (status, json["state"].as_str(), json["ahead"].as_u64()) {
            (200, ..) => "in".into(),
            (_, Some("waiting"), Some(ahead)) => ahead.to_string(),
            (_, state, _) => state.unwrap().into(),
        }
    }

    pub async fn leave(&mut self) {
        assert_eq!(self.send("POST", "/.rushline/leave").await.status, 200);
    }

    /// Asks each second for this long, and gives the last answer.
    pub async fn keep_asking(&mut self, seconds: u64) -> String {
        for _ in 0..seconds {
            self.place().await;
            pass(1).await;
        }
        self.place().await
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}
