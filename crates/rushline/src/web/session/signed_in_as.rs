//! Shows who is signed in, since on a shared computer that may be someone else.

use askama::Template;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use rushline_words::{Language, Words};

use super::{Me, Sessions};
use crate::web::{Frame, Page};

/// Who is signed in, with the button to sign them out.
#[derive(Template)]
#[template(path = "web/session/signed_in_as.html")]
pub struct SignedInAs {
    t: Words,
    me: Me,
    can_sign_out: bool,
}

#[derive(Template)]
#[template(path = "web/session/another.html")]
struct MadeForAnother {
    frame: Frame,
    t: Words,
    title: String,
    who: SignedInAs,
}

impl Sessions {
    pub fn signed_in_as(&self, me: &Me, language: Language) -> SignedInAs {
        SignedInAs {
            t: crate::web::PHRASES.open(language),
            me: me.clone(),
            can_sign_out: self.can_sign_out(),
        }
    }

    /// The refusal of a form that was made for someone else, such as one left in another tab.
    pub fn if_made_for_another(
        &self,
        made_for: Option<&str>,
        me: &Me,
        frame: &Frame,
    ) -> Option<Response> {
        made_for.filter(|&person| person != me.id)?;
        let (t, who) = (frame.words(), self.signed_in_as(me, frame.language));
        let page =
            MadeForAnother { frame: frame.clone(), title: t.say("another-title").into(), t, who };
        Some((StatusCode::CONFLICT, Page(page)).into_response())
    }
}
