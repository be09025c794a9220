//! Signing out.

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{header, request::Parts};

use super::{methods::SignInState, trouble::Trouble};
use crate::{
    service::ServiceError,
    web::{self, Frame, MADE_FOR},
};

pub(super) async fn send(State(state): State<SignInState>, request: Parts, form: Body) -> Response {
    let (app, sessions) = (&state.app, &state.app.sessions);
    let frame = Frame::of(&request);
    if sessions.same_origin(&request).is_err() {
        return Trouble::OtherSite.page(frame.language);
    }
    let mut next = web::see_other("/sign-in");
    if let Some(me) = sessions.who(&request) {
        let form = state.form(&request, form).await.unwrap_or_default();
        if let Some(refusal) = sessions.if_made_for_another(form.exact(MADE_FOR), &me, &frame) {
            return refusal;
        }
        // Spawned so that it finishes even if a double click drops this request.
        let app = app.clone();
        let ending = tokio::spawn(async move {
            app.service.sign_out(&me.caller).await?;
            if let Some(room) = app.rooms.active() {
                room.sign_out(&me.id).await;
            }
            Ok(())
        });
        if !matches!(ending.await, Ok(Ok(()) | Err(ServiceError::Unauthenticated))) {
            next = Trouble::HalfSignedOut.page(frame.language);
        }
    }
    ([(header::SET_COOKIE, sessions.end(&request))], next).into_response()
}
