### An explanation uses a message, and the person's own page its `.you`, if it has one.

seats = { $count ->
    [1] { $item }
   *[other] { $count } seats in { $item }
}
apply = asked for { $items }
    .you = Applied for { $items }
hold = asked to hold { $items }
    .you = { apply.you }
cancel = asked to cancel { $items }
    .you = Asked to cancel { $items }
confirm = asked to confirm { $items }
    .you = Asked to confirm { $items }
promote = their turn came on the waitlist of { $items }
    .you = Your turn came for { $items }
lapse = the time to confirm { $items } ran out
    .you = The time to confirm { $items } ran out
withdraw = staff cancelled { $items }
    .you = Staff cancelled { $items }
at-credits = { $request } at { $credits } credits
in-place-of = { $request } in place of { $items }
or-wait = { $request }, or to wait

# The page shows the outcome in a badge, so it does not repeat it.
refused = Refused: { $why }
    .you = { $why }
granted = Granted { $items }.
    .you = { "" }
confirmed = Confirmed { $items }.
    .you = { "" }
waitlisted = No room: { $nth } on the waitlist.
held = Held { $items } until { $time }.
offered = Offered { $items } until { $time }.
moved = Moved to { $items }.
    .you = You were moved to { $items }.
gave-up = Gave up { $items }.
lost = Lost { $items }.
left = Left the waitlist of { $items }.
nothing-to-cancel = Nothing changed: there was nothing to cancel.
already = Nothing changed: already { $outcome }.

# An explanation names the caller instead.
by-another = { "" }
    .you = Sent for you by staff or by another system.
overrode = Staff overrode { $rules }.
    .you = Staff made an exception to the rules.
reason = Reason: { $reason }
