//! The room as a layer: its own paths, and what it answers in the site's place.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use http::header::{ACCEPT_LANGUAGE, ALLOW, CACHE_CONTROL, LOCATION, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};

use super::notice::{Notice, State};
use super::page::Content;
use super::token::{Cookie, LINK_PATH};
use super::visit::{Purpose, Verdict, Visit};
use super::{Arrival, Command, Language, Room};
use crate::layer::{Answer, Guard, Next};
use crate::refusal::{Problem, answer, json};
use crate::{Body, Format, Refusal, Visitor};

const STATUS: &str = "/.rushline/status";
const LEAVE: &str = "/.rushline/leave";
const MADE_FOR: &str = "made_for=";
const LOGO: &str = "/.rushline/logo";
/// The rest of the path is where the visitor is going.
const JOIN: &str = "/.rushline/join/";

impl Guard for Room {
    async fn guard<N: Next>(self, mut request: Request<Body>, next: N) -> Answer<N::Error> {
        let arrival = request.extensions_mut().remove::<Arrival>().unwrap_or_default();
        let is_own = Self::owns(request.uri().path());
        if arrival.skips && !is_own {
            return next.run(request).await;
        }
        self.keep_pace();
        let mut visit = Visit::new(&self, arrival, &request);
        let mut response = if is_own {
            visit.own_path(&request.into_parts().0).await
        } else {
            let verdict = visit.ask().await;
            if let Some(token) = visit.token.filter(|_| visit.arrival.person.is_none()) {
                request.extensions_mut().get_or_insert_with(|| Visitor::new(token));
            }
            if matches!(verdict, Verdict::Wait(_)) {
                self.0.held.fetch_add(1, Relaxed);
            }
            match verdict {
                Verdict::Wait(notice) if !visit.arrival.is_observed => {
                    visit.hold(&request.into_parts().0, &notice)
                }
                // Boxed, or every poll would carry the space for a call to the site.
                Verdict::Provisional(ticket) => {
                    visit.holding(ticket, Box::pin(next.run(request))).await?
                }
                Verdict::Tentative => Box::pin(visit.try_out(request, next)).await?,
                Verdict::Pass | Verdict::Wait(_) => Box::pin(next.run(request)).await?,
            }
        };
        if let Some(token) = visit.issued {
            let is_https = self.0.is_https || visit.arrival.is_https;
            let cookie = if is_https { Cookie::Secure } else { Cookie::Plain };
            let headers = response.headers_mut();
            self.secret().hand_over(token, visit.is_read.then_some(cookie), headers);
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
            // A CDN obeys these first, and would hand everyone the same pass.
            for name in ["cdn-cache-control", "surrogate-control", "x-accel-expires"] {
                headers.remove(name);
            }
        }
        Ok(response)
    }
}

impl Room {
    /// The address to which a form gives up a pass or a place. One that was made for a person does
    /// nothing once someone else has signed in.
    pub fn leave_path(person: Option<&str>) -> String {
        person.map_or(LEAVE.into(), |person| format!("{LEAVE}?{MADE_FOR}{}", tag_of(person)))
    }

    /// Whether the room answers this path itself.
    pub fn owns(path: &str) -> bool {
        path.starts_with("/.rushline/")
            && ([STATUS, LEAVE, LOGO].contains(&path)
                || path.starts_with(JOIN)
                || path.starts_with(LINK_PATH))
    }
}

impl Visit<'_> {
    /// Sends a newcomer's request on, and puts them in line rather than tell them `busy`.
    async fn try_out<N: Next>(&mut self, request: Request<Body>, next: N) -> Answer<N::Error> {
        let (mut head, ()) = Request::new(()).into_parts();
        head.uri = request.uri().clone();
        let language = self.language(request.headers());
        let response = next.run(request).await?;
        let was_busy = response.extensions().get() == Some(&Refusal::Busy);
        let Some(notice) = self.conclude(was_busy && !self.arrival.is_observed).await else {
            return Ok(response);
        };
        self.room.0.held.fetch_add(1, Relaxed);
        self.arrival.language = Some(language);
        Ok(self.hold(&head, &notice))
    }

    async fn own_path(&mut self, request: &Parts) -> Response<Body> {
        let target = target_of(request);
        match request.uri.path() {
            LEAVE if request.method == Method::POST => self.leave(request).await,
            LEAVE => wrong_method("POST"),
            _ if !self.is_read => wrong_method("GET, HEAD"),
            STATUS => self.status(request).await,
            LOGO => self.room.0.look.logo_response(),
            path if path.starts_with(JOIN) => {
                self.join(request, target.get(JOIN.len() - 1..).unwrap_or("/"))
            }
            _ => self.skip(request, target.get(LINK_PATH.len()..).unwrap_or_default()).await,
        }
    }

    async fn status(&mut self, request: &Parts) -> Response<Body> {
        let asks =
            |word| request.uri.query().is_some_and(|query| query.split('&').any(|it| it == word));
        let notice =
            self.poll(if asks("unseen") { Purpose::BackgroundPoll } else { Purpose::Poll }).await;
        if self.format == Format::Page {
            return self.page(request, StatusCode::OK, Content::detached(&notice, asks("unsent")));
        }
        let body = if asks("parts") {
            let content = Content::detached(&notice, asks("unsent"));
            self.room.0.look.parts(&content, self.language(&request.headers), &self.arrival)
        } else {
            json(&notice)
        };
        answer(StatusCode::OK, "application/json", body)
    }

    async fn leave(&self, request: &Parts) -> Response<Body> {
        if request.headers.get("sec-fetch-site").is_some_and(|site| site == "cross-site") {
            let detail = "Another site cannot give up your place.";
            return problem(StatusCode::FORBIDDEN, "forbidden", detail);
        }
        let made_for = request.uri.query().and_then(|query| query.strip_prefix(MADE_FOR));
        if made_for
            .is_some_and(|tag| Some(tag) != self.arrival.person.as_deref().map(tag_of).as_deref())
        {
            let notice = Notice::plain(State::OtherPerson, 0);
            return self.refuse(request, &notice, Content::ended(&notice, "/"));
        }
        if let Some(ticket) = self.ticket()
            && self.room.keeper().decide(Command::Leave(ticket)).await.is_err()
        {
            return self.unavailable(request);
        }
        let notice = Notice::plain(State::Left, 0);
        match self.format {
            Format::Page => self.page(request, StatusCode::OK, Content::ended(&notice, "/")),
            Format::Problem => answer(StatusCode::OK, "application/json", json(&notice)),
        }
    }

    /// A browser comes here with its new cookie, or shows that it does not keep one.
    fn join(&self, request: &Parts, target: &str) -> Response<Body> {
        if self.ticket().is_some() {
            return redirect(target);
        }
        let notice = Notice::plain(State::New, 0);
        self.page(request, notice.refusal().0, Content::ended(&notice, &local(target)))
    }

    async fn skip(&mut self, request: &Parts, rest: &str) -> Response<Body> {
        let (sealed, target) = rest.split_at(rest.find('/').unwrap_or(0));
        let (line, now) = self.room.keeper().view();
        let Some(link) = self.room.secret().open_link(sealed, target, &line, now) else {
            let notice = Notice::plain(State::BadLink, 0);
            return self.refuse(request, &notice, Content::ended(&notice, "/"));
        };
        let is_in_use = line.is_in_use(link);
        drop(line);
        // A chat's preview or a mail scanner keeps no cookie, and must not end the pass of the
        // guest who is using the link.
        if request.method != Method::GET {
            return redirect(target);
        }
        if is_in_use && self.ticket().is_none() {
            self.issue();
            return by_way_of_join(request);
        }
        let ticket = self.ticket().unwrap_or_else(|| self.issue());
        match self.room.keeper().decide(Command::Invite { link, ticket }).await {
            Ok(()) => redirect(target),
            Err(_) => self.unavailable(request),
        }
    }

    fn unavailable(&self, request: &Parts) -> Response<Body> {
        let mut response = match self.format {
            Format::Page => {
                let notice = Notice::plain(State::StoreDown, 0);
                self.page(request, StatusCode::SERVICE_UNAVAILABLE, Content::ended(&notice, "/"))
            }
            Format::Problem => {
                let detail = "The line cannot be changed just now. Try again shortly.";
                problem(StatusCode::SERVICE_UNAVAILABLE, "store_down", detail)
            }
        };
        response.headers_mut().insert(RETRY_AFTER, 2.into());
        response
    }

    fn hold(&self, request: &Parts, notice: &Notice) -> Response<Body> {
        if notice.state == State::New && self.is_read && self.format == Format::Page {
            return by_way_of_join(request);
        }
        let target = local(target_of(request));
        let content =
            if self.is_read { Content::in_place(notice, &target) } else { Content::unsent(notice) };
        let mut response = self.refuse(request, notice, content);
        response.headers_mut().insert(RETRY_AFTER, u16::from(notice.retry_after).into());
        response
    }

    fn refuse(&self, request: &Parts, notice: &Notice, content: Content<'_>) -> Response<Body> {
        match self.format {
            Format::Page => self.page(request, notice.refusal().0, content),
            Format::Problem => notice.to_problem(),
        }
    }

    fn page(&self, request: &Parts, status: StatusCode, content: Content<'_>) -> Response<Body> {
        self.room.0.look.page(status, &content, self.language(&request.headers), &self.arrival)
    }

    fn language(&self, headers: &HeaderMap) -> Language {
        let accepted = || Language::accepted(headers.get(ACCEPT_LANGUAGE)?.to_str().ok()?);
        self.arrival.language.or_else(accepted).unwrap_or_default()
    }
}

fn problem(status: StatusCode, code: &str, detail: &str) -> Response<Body> {
    Problem::new(status, Some(code), detail, ()).response()
}

/// Identifies a person in a URL without putting their id in access logs.
fn tag_of(person: &str) -> String {
    blake3::hash(person.as_bytes()).to_hex()[..16].into()
}

fn target_of(request: &Parts) -> &str {
    request.uri.path_and_query().map_or("/", |target| target.as_str())
}

/// A path that no browser takes for another site's address, as it would `//elsewhere.example`.
fn local(target: &str) -> Cow<'_, str> {
    match target.as_bytes() {
        [_, b'/' | b'\\', ..] => format!("/.{target}").into(),
        _ => target.into(),
    }
}

fn redirect(target: &str) -> Response<Body> {
    let mut response: Response<Body> =
        answer(StatusCode::TEMPORARY_REDIRECT, "text/plain", Body::empty());
    let location = HeaderValue::from_str(&local(target));
    response.headers_mut().insert(LOCATION, location.unwrap_or(HeaderValue::from_static("/")));
    response
}

/// A redirect that tests for cookies: it leads back to the same address if the client keeps them.
fn by_way_of_join(request: &Parts) -> Response<Body> {
    redirect(&format!("{}{}", JOIN.trim_end_matches('/'), target_of(request)))
}

fn wrong_method(allowed: &'static str) -> Response<Body> {
    let detail = "The Allow header lists what this path takes.";
    let mut response = problem(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail);
    response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
    response
}
