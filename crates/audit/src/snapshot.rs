//! Whether a server that starts from the snapshot has the state that the journal gives.

use rushline_ledger::{Ledger, RequestKey};

use super::{
    Auditor, Fault,
    books::{Books, Holder, Listing},
    plan::counted_credits,
};

impl Auditor {
    pub(super) fn compare_with(&mut self, snapshot: &Ledger) {
        let books = &self.books;
        self.report.snapshot = Some(books.seq);
        let items = books.items.iter().filter(|listing| !has_item(snapshot, books, listing));
        let people = books.people.iter().filter(|holder| !has_person(snapshot, books, holder));
        let known = books.people.iter().filter(|it| it.record.is_some() || !it.has_nothing());
        let holds = books.people.iter().flat_map(|it| &it.seats).flat_map(|it| &it.unconfirmed);
        let wakes_in_time = holds
            .map(|hold| hold.until)
            .min()
            .is_none_or(|first| snapshot.wake_at().is_some_and(|wake| wake <= first));
        let remembers_answers = self.used_keys.iter().all(|(&id, used)| {
            let first = snapshot.first_answer(RequestKey { id, request: used.request }, books.now);
            first.map(|answer| answer.seq) == (books.now < used.until).then_some(used.seq)
        });
        let keys = snapshot.keys();
        let has_keys = keys.iter().count() == books.keys.len()
            && keys.iter().all(|key| books.keys.get(&key.name) == Some(key));
        let for_all = books.links_revoked.get(&None).copied().unwrap_or(0);
        let has_revocations = books.links_revoked.iter().all(|(person, &seq)| {
            snapshot.link_generation(person.as_deref().unwrap_or_default()) == seq.max(for_all)
        });

        let wholes = [
            ("the number of entries", snapshot.seq() == books.seq),
            ("the number of items", snapshot.catalogue().len() == books.items.len()),
            ("the number of people", snapshot.accounts().count() == known.count()),
            ("the rules", *snapshot.rules() == *books.rules),
            ("who may apply", snapshot.admits_only_listed() == books.admits_only_listed()),
            ("the API keys", has_keys),
            ("which links were revoked", has_revocations),
            ("when the next hold lapses", wakes_in_time),
            ("the answers to idempotency keys", remembers_answers),
        ];
        let differences = (wholes.iter().filter(|(_, agrees)| !agrees).map(|it| it.0.to_owned()))
            .chain(items.map(|listing| format!("item {}", listing.record.id)))
            .chain(people.map(|holder| format!("person {}", holder.id)));
        for what in differences {
            let detail = format!("the snapshot and the journal disagree about {what}");
            self.report.add(Fault::SnapshotDiffers, books.seq, books.now, detail);
        }
    }
}

fn has_item(snapshot: &Ledger, books: &Books, listing: &Listing) -> bool {
    let item = books.item_named(&listing.record.id);
    let waiters = listing.waitlist.iter().filter_map(|&(since, who)| {
        let (holder, wait) = (&books.people[who], books.people[who].wait(item?)?);
        Some((since, &holder.id, wait.wants, &wait.drop))
    });
    let pool = listing.record.pool.iter().map(|it| (it.capacity, books.taken_in_pool(&it.name)));
    let limits = pool.chain(listing.record.capacity.map(|capacity| (capacity, listing.taken)));
    let free = limits.map(|(capacity, taken)| u64::from(capacity).saturating_sub(taken)).min();
    snapshot.catalogue().get(&listing.record.id).is_some_and(|stock| {
        stock.item == listing.record
            && stock.taken == listing.taken
            && snapshot.catalogue().free(stock) == free
            && stock
                .waitlist()
                .iter()
                .map(|it| (it.since, &it.person, it.wants, &it.drop))
                .eq(waiters)
    })
}

fn has_person(snapshot: &Ledger, books: &Books, holder: &Holder) -> bool {
    let account = snapshot.account(&holder.id);
    let their_seats = snapshot.seats_of(account).map(|(item, seat, credits)| {
        let hold = seat.pending().map(|hold| (hold.until, &hold.drop));
        (&item.id, seat.seq, seat.quantity, credits, seat.reserved(), hold)
    });
    let our_seats = holder.seats.iter().map(|seat| {
        let item = &books.items[seat.item].record;
        let credits = counted_credits(item, Some(seat.credits));
        let hold = seat.unconfirmed.as_ref().map(|hold| (hold.until, &hold.replaces));
        (&item.id, seat.seq, seat.quantity, credits, seat.reserved.as_ref(), hold)
    });
    let our_waits = holder.waits.iter().map(|wait| {
        (books.id_of(wait.item), books.items[wait.item].waiting_before(wait.since) + 1)
    });
    account.record == holder.record
        && their_seats.eq(our_seats)
        && snapshot.waits_of(account).map(|(item, place)| (&item.id, place)).eq(our_waits)
}
