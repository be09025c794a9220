//! Apply, cancel and confirm, from a form. The form's fields come back in the address of the next
//! page, which finds the answers by their keys: nothing else is stored, and no link can fake one.

use axum::response::IntoResponse;
use rushline_ledger::{Action, Answer, Ask, Id, Ids, Ledger, Millis, Outcome};

use super::{
    Shown, Trouble, Visit,
    basket::{MOST_WISHES, Wish},
    card::{Card, Mine},
    locale::Locale,
};
use crate::{
    service::Command,
    web::{Fields, MADE_FOR, new_key, see_other, session::Me},
};

const ACTIONS: [(Action, &str); 3] =
    [(Action::Apply, "apply"), (Action::Cancel, "cancel"), (Action::Confirm, "confirm")];

/// The answer about one item, or about several that were asked for together.
pub struct Receipt {
    ask: Ask,
    answer: Answer,
    /// How the first of them stands now.
    card: Option<Card>,
}

pub struct Notice {
    pub text: String,
    pub tone: &'static str,
    /// The outcome, or the refusal's code.
    pub answer: &'static str,
    /// Where there is more to do.
    pub item: Option<Id>,
}

pub async fn send(mut visit: Visit, action: Action) -> Shown {
    let mut fields = Fields::clone(&visit.fields);
    if fields.given("key").is_none() {
        fields.0.push(("key".into(), new_key()));
    }
    let commands = commands(&visit.me, action, &fields)?;
    let answers = visit.app.service.run_all(&visit.me.caller, commands.clone()).await?;

    let met =
        commands.iter().map(Command::ask).zip(&answers).filter(|(_, answer)| answer.result.is_ok());
    let met = met.flat_map(|(ask, _)| &ask.items).filter(|_| action == Action::Apply);
    let removed = met.filter(|item| visit.basket.remove(item)).count();
    let cookie = (removed > 0).then(|| visit.basket_cookie());
    // Logs and a shared computer's history keep the address.
    fields.0.retain(|(name, _)| name != MADE_FOR);
    let name = ACTIONS.iter().find(|it| it.0 == action).map_or("", |it| it.1);
    Ok((cookie, see_other(&format!("/?{}", fields.query_with("did", name)))).into_response())
}

/// What a page's address says was just asked.
pub fn recalled(me: &Me, fields: &Fields) -> Vec<Ask> {
    let action = ACTIONS.iter().find(|it| it.1 == fields.text("did"));
    let commands = action.and_then(|it| commands(me, it.0, fields).ok()).unwrap_or_default();
    commands.iter().map(Command::ask).cloned().collect()
}

/// Each item stands or falls by itself, in order, unless they were asked for together or in a swap.
fn commands(me: &Me, action: Action, fields: &Fields) -> Result<Vec<Command>, Trouble> {
    let (wishes, drop): (_, Ids) =
        (Wish::all_in(fields)?, fields.all("drop").map(Id::from).collect());
    if wishes.is_empty() || wishes.len() > MOST_WISHES {
        return Err(Trouble::BadForm);
    }
    let shown = fields.parsed("shown").map_err(|()| Trouble::BadForm)?;
    let is_one = fields.is_on("together") || !drop.is_empty();
    let ask = |wishes: &[Wish]| {
        let (quantity, credits) = wishes.first().map(Wish::terms).unwrap_or_default();
        if wishes.iter().any(|wish| wish.terms() != (quantity, credits)) {
            return Err(Trouble::BadForm);
        }
        let items = wishes.iter().map(|wish| wish.item.clone());
        let ask = Ask::new(action, &me.caller.name, &me.id, items);
        let waitlist = fields.is_on("waitlist") && wishes.len() == 1;
        let ask = Ask { drop: drop.clone(), waitlist, quantity, credits, ..ask }.keyed(b"");
        // A page has one key and many buttons, and after Back any of them may be pressed. So the
        // ledger's key is the page's together with what was asked.
        let asked = ask.key.map(|key| key.request).unwrap_or_default();
        let key = [&asked, fields.text("key").as_bytes()].concat();
        Ok(Command::decide(&me.caller, ask, Some(&key))?.if_still(shown))
    };
    wishes.chunks(if is_one { wishes.len() } else { 1 }).map(ask).collect()
}

impl Receipt {
    pub fn find(ledger: &Ledger, ask: Ask, now: Millis) -> Option<Self> {
        let card = ask.items.first().and_then(|item| Card::of(ledger, &ask.person, item));
        Some(Self { answer: ledger.recall(&ask, now)?, ask, card })
    }

    pub fn notice(&self, v: &Locale) -> Notice {
        let Self { ask, answer, card } = self;
        let outcome = match &answer.result {
            Ok(outcome) => outcome,
            Err(refusal) => {
                let mut text = v.refusal(refusal);
                if !ask.drop.is_empty() || ask.items.len() > 1 {
                    text = format!("{text} {}", v.say("did-nothing"));
                }
                let item = card.as_ref().filter(|_| ask.items.len() == 1);
                return Notice {
                    text,
                    tone: "bad",
                    answer: refusal.code().name(),
                    item: item.map(|it| it.item.id.clone()),
                };
            }
        };
        let given_up = v.labels(ask.drop.iter().filter(|item| !ask.items.contains(item)));
        let (id, count, tone) = match (outcome, card.as_ref().map_or(&Mine::Nothing, |it| &it.mine))
        {
            (Outcome::Granted, Mine::Seat { quantity, .. }) => {
                let id = if given_up.is_empty() { "did-grant" } else { "did-swap" };
                (id, *quantity as usize, "good")
            }
            (Outcome::Held, Mine::Seat { .. }) => ("did-hold", 0, "warn"),
            (Outcome::Waitlisted, Mine::Waiting { position }) => ("did-wait", *position, "info"),
            (Outcome::Cancelled, Mine::Nothing) => ("did-cancel", 0, "info"),
            // An old form was sent again, or an old address opened, and things have moved on.
            _ => ("did-earlier", 0, "info"),
        };
        let phrase = v.count(id, count).with("item", v.labels(&ask.items)).with("other", given_up);
        Notice { text: phrase.to_string(), tone, answer: outcome.name(), item: None }
    }
}
