//! Signing out, and saying who is signed in where that may not be the person at the computer.

use askama::Template;
use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header, request::Parts};

use super::{
    Me, Sessions,
    door::Door,
    routes::{field, read_form},
    trouble::{PHRASES, Trouble, shown},
};
use crate::{
    desk::DeskError,
    web::{self, Frame, Language, MADE_FOR, Page, Words},
};

/// Who is signed in, with the button to sign them out.
#[derive(Template)]
#[template(path = "identity/signed_in_as.html")]
pub struct SignedInAs {
    t: Words,
    me: Me,
    can_sign_out: bool,
}

#[derive(Template)]
#[template(path = "identity/another.html")]
struct MadeForAnother {
    frame: Frame,
    t: Words,
    who: SignedInAs,
}

impl Sessions {
    pub fn signed_in_as(&self, me: &Me, language: Language) -> SignedInAs {
        SignedInAs { t: PHRASES.open(language), me: me.clone(), can_sign_out: self.can_sign_out() }
    }

    /// The refusal of a form that was made for someone else, such as one left in another tab.
    pub fn if_made_for_another(
        &self,
        made_for: Option<&str>,
        me: &Me,
        frame: &Frame,
    ) -> Option<Response> {
        made_for.filter(|&person| person != me.id)?;
        let (t, who) = (PHRASES.open(frame.language), self.signed_in_as(me, frame.language));
        let page = MadeForAnother { frame: frame.clone(), t, who };
        Some((StatusCode::CONFLICT, Page(page)).into_response())
    }
}

pub(super) async fn send(State(door): State<Door>, request: Parts, form: Body) -> Response {
    let (api, sessions) = (&door.api, &door.api.sessions);
    if sessions.same_origin(&request).is_err() {
        return shown(Err(Trouble::OtherSite), &request);
    }
    let mut next = Ok(web::see_other("/sign-in"));
    if let Some(me) = sessions.who(&request) {
        let made_for = read_form(&door, form).await.and_then(|form| field(&form, MADE_FOR));
        let frame = Frame::of(&request);
        if let Some(refusal) = sessions.if_made_for_another(made_for.as_deref(), &me, &frame) {
            return refusal;
        }
        // A double click drops the first request, and the second finds the session ended.
        let api = api.clone();
        let ending = tokio::spawn(async move {
            api.desk.sign_out(&me.caller).await?;
            if let Some(room) = api.rooms.door() {
                room.sign_out(&me.id).await;
            }
            Ok(())
        });
        if !matches!(ending.await, Ok(Ok(()) | Err(DeskError::Unauthenticated))) {
            next = Err(Trouble::HalfSignedOut);
        }
    }
    ([(header::SET_COOKIE, sessions.end(&request))], shown(next, &request)).into_response()
}
