//! Signing out.

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{header, request::Parts};

use super::{
    trouble::{Trouble, shown},
    ways::SignInState,
};
use crate::{
    service::ServiceError,
    web::{self, Frame, MADE_FOR},
};

pub(super) async fn send(State(state): State<SignInState>, request: Parts, form: Body) -> Response {
    let (app, sessions) = (&state.app, &state.app.sessions);
    if sessions.same_origin(&request).is_err() {
        return shown(Err(Trouble::OtherSite), &request);
    }
    let mut next = Ok(web::see_other("/sign-in"));
    if let Some(me) = sessions.who(&request) {
        let form = state.form(&request, form).await.unwrap_or_default();
        let frame = Frame::of(&request);
        if let Some(refusal) = sessions.if_made_for_another(form.exact(MADE_FOR), &me, &frame) {
            return refusal;
        }
        // A double click drops the first request, and the second finds the session ended.
        let app = app.clone();
        let ending = tokio::spawn(async move {
            app.service.sign_out(&me.caller).await?;
            if let Some(room) = app.rooms.active() {
                room.sign_out(&me.id).await;
            }
            Ok(())
        });
        if !matches!(ending.await, Ok(Ok(()) | Err(ServiceError::Unauthenticated))) {
            next = Err(Trouble::HalfSignedOut);
        }
    }
    ([(header::SET_COOKIE, sessions.end(&request))], shown(next, &request)).into_response()
}
