//! What callers can hold the service to, knowing only their requests and its answers.

use std::collections::{BTreeSet, HashMap};

use rushline_journal::Entry;
use rushline_ledger::*;

use crate::{dice::DAY, paths::Paths};

#[derive(Default)]
pub struct Clients {
    pub answered: Vec<(Ask, Answer)>,
    first_with_key: HashMap<[u8; 16], (Ask, Answer, Millis)>,
    /// People and the items that they were granted, and have not since offered to give up.
    granted: BTreeSet<(Id, Id)>,
    /// Offered in exchange for a seat that may come through at any time.
    pledged: BTreeSet<(Id, Id)>,
}

impl Clients {
    pub fn hear(&mut self, ask: &Ask, answer: &Answer, now: Millis, paths: &mut Paths) {
        if let Some(key) = ask.key {
            let first = self.first_with_key.get(&key.id).filter(|(.., at)| now < at.plus(DAY));
            match first {
                Some((first, first_answer, _)) if is_the_same_request(first, ask) => {
                    paths.take("a repeat");
                    return assert_eq!(answer, first_answer, "a repeat of {ask:?}");
                }
                Some(_) => {
                    paths.take(Code::KeyReused.name());
                    return assert_eq!(answer.code(), Some(Code::KeyReused), "{ask:?}");
                }
                None => {
                    let old =
                        self.first_with_key.insert(key.id, (ask.clone(), answer.clone(), now));
                    paths.take_if(old.is_some(), "a key used again after a day");
                }
            }
        }
        let last_seq = self.answered.last().map_or(0, |(_, last)| last.seq);
        assert!(answer.seq > last_seq, "{ask:?} was decided ahead of an earlier request");
        self.answered.push((ask.clone(), answer.clone()));

        let theirs = |items: &[Id]| {
            items.iter().map(|item| (ask.person.clone(), item.clone())).collect::<Vec<_>>()
        };
        match answer.result {
            Ok(Outcome::Granted) if ask.action == Action::Apply => {
                self.granted.retain(|seat| !theirs(&ask.drop).contains(seat));
                self.granted.extend(theirs(&ask.items));
            }
            // Of holds that are confirmed together, one may replace another: it was pledged.
            Ok(Outcome::Granted) => self.granted.extend(theirs(&ask.items)),
            Ok(Outcome::Cancelled) => self.granted.retain(|it| !theirs(&ask.items).contains(it)),
            Ok(_) => self.pledged.extend(theirs(&ask.drop)),
            Err(_) => assert!(!answer.changed, "a refusal changed something: {ask:?}"),
        }
    }

    pub fn hear_of_clock(&mut self, from: Millis, now: Millis) {
        if now < from {
            self.first_with_key.retain(|_, (.., at)| from < at.plus(DAY));
            self.first_with_key.values_mut().for_each(|(.., at)| *at = now.min(*at));
        }
    }

    pub fn hear_of_withdrawal(&mut self, item: &Id) {
        self.granted.retain(|(_, held)| held != item);
    }

    pub fn assert_seats_are_kept(&self, ledger: &Ledger) {
        for (person, item) in self.granted.difference(&self.pledged) {
            let mut seats = ledger.seats_of(ledger.account(person));
            let state = seats.find(|(held, ..)| held.id == *item).map(|(_, seat, _)| seat.state());
            assert_eq!(state, Some(Outcome::Granted), "{person} lost {item}");
        }
    }

    /// The journal has each answer as it was given, and no request that was not answered.
    pub fn assert_answers_are_in(&self, journal: &[Entry<Event>]) {
        let recorded = journal.iter().filter_map(|entry| match &entry.event {
            Event::Decision(
                it @ Decision { action: Cause::Apply | Cause::Cancel | Cause::Confirm, .. },
            ) => {
                Some((&it.person, compared(&it.items, &it.answer(entry.seq)), it.answer(entry.seq)))
            }
            _ => None,
        });
        let given = self
            .answered
            .iter()
            .map(|(ask, answer)| (&ask.person, compared(&ask.items, answer), answer.clone()));
        assert!(recorded.eq(given), "the journal differs from the answers that were given");
    }
}

/// The journal keeps nothing after an id that names no item, which only these refusals can have.
fn compared<'a>(items: &'a [Id], answer: &Answer) -> &'a [Id] {
    match answer.result.as_ref().map_err(|refusal| &**refusal) {
        Err(Refusal::UnknownItem { item }) => {
            items.split_inclusive(|it| it == item).next().unwrap()
        }
        Err(Refusal::UnknownPerson { .. }) => &items[..1],
        _ => items,
    }
}

fn is_the_same_request(one: &Ask, other: &Ask) -> bool {
    let plain = |ask: &Ask| Ask { quantity: ask.quantity.or(Some(1)), key: None, ..ask.clone() };
    plain(one) == plain(other)
}
