//! What became of a request that was sent.

use rushline_ledger::Code;

use super::browser::Reply;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The page or the seat that was asked for.
    Served,
    /// The ledger decided against it, which is its work.
    Refused,
    /// Any other 3xx or 4xx. A redirect is no page: it may lead to a sign-in form.
    TurnedAway,
    /// A 5xx, or silence.
    Failed,
}

impl Outcome {
    /// For a site that is known only by its statuses.
    pub fn of_page(reply: &Reply) -> Self {
        match reply.status {
            Some(status) if status.is_success() => Self::Served,
            Some(status) if status.is_redirection() || status.is_client_error() => Self::TurnedAway,
            _ => Self::Failed,
        }
    }

    /// For rushline's ledger, whose pages show a refusal with a 200.
    pub fn of_decision(reply: &Reply) -> Self {
        let name = reply.answer.outcome.as_deref();
        match (Self::of_page(reply), Code::ALL.iter().find(|code| name == Some(code.name()))) {
            (Self::Failed, _) | (_, Some(Code::Busy)) => Self::Failed,
            (_, Some(_)) => Self::Refused,
            (outcome, None) => outcome,
        }
    }
}

#[test]
fn only_the_ledger_refuses_and_only_a_2xx_is_served() {
    use Outcome::*;
    for (status, code, page, decision) in [
        (200, None, Served, Served),
        (201, Some("granted"), Served, Served),
        (200, Some("full"), Served, Refused),
        (409, Some("closed"), TurnedAway, Refused),
        (429, Some("too_fast"), TurnedAway, TurnedAway),
        (302, None, TurnedAway, TurnedAway),
        (200, Some("busy"), Served, Failed),
        (500, Some("full"), Failed, Failed),
        (0, None, Failed, Failed),
    ] {
        let mut reply =
            Reply { status: http::StatusCode::from_u16(status).ok(), ..Reply::default() };
        reply.answer.outcome = code.map(Into::into);
        let outcomes = (Outcome::of_page(&reply), Outcome::of_decision(&reply));
        assert_eq!(outcomes, (page, decision), "{status} {code:?}");
    }
}
