## The frame

sections = Sections
home = My seats
search = Search
basket = Basket
timetable = Timetable
history = History
sign-in = Sign in
sign-out = Sign out
to-home = Go to my seats
to-search = See what is on offer
to-basket = Open the basket
pages = Pages
page-of = Page { $count } of { $pages }
previous = Previous
next = Next

## Amounts and times

credits = { $count ->
    [1] 1 credit
   *[other] { $count } credits
}
credits-choice = { $choice } credits
credits-of = { $count } of { $most } credits
seats = { $count ->
    [1] 1 seat
   *[other] { $count } seats
}
more = and { $count } more
from-date = from { $from }
until-date = until { $until }
between-dates = { $from } to { $until }
days-short = d
opens-at = Opens { $time }
open-now = Open now

## How an item stands

left = { $count } left
full = { $count ->
    [0] Full
   *[other] Full, { $count } waiting
}
no-limit = No limit
cancelled = Cancelled
yours = { $count ->
    [1] Yours
   *[other] { $count } seats yours
}
offered = { $count ->
    [1] Offered to you
   *[other] { $count } seats offered
}
held = { $count ->
    [1] Held for you
   *[other] { $count } seats held
}
place = No. { $count } on the waitlist
unconfirmed = Not confirmed

## Buttons

apply = Apply
swap = Swap
join = Join waitlist
change = Change
accept = Accept
confirm = Confirm
add = Add to basket
add-short = + Basket
take-out-short = ✓ In basket
take-out = Remove from basket
update-basket = Update the basket
move-up = Move up
see-choices = See options
give-up = Give up
leave = Leave waitlist
decline = Decline
keep = Keep it
try-again = Try again
send-again = Send it again

## My seats

no-seats = You have no seats at the moment.
prepare = Fill your basket now, and apply for all of it with one tap when it opens.
basket-has = { $count ->
    [1] One item is still in your basket.
   *[other] { $count } items are still in your basket.
}
to-confirm = Waiting for your answer
confirm-by = Answer by { $time }, or the seat is released. Time left:
confirm-drops = Taking it gives up { $item }.
done = I have finished
done-explained = This lets the next person in, and offers to sign you out. You keep your seats.
waitlists = Waitlists
passed-over = As things stand, a free seat would pass you by.
give-up-question = Give up this seat?
give-up-warning = Someone else may take it at once. To change to something else without that risk, open the new one and swap.
leave-question = Leave this waitlist?
leave-warning = If you join again, you start at the back.
decline-question = Let this seat go?
decline-warning = It goes to the next person who wants it.

## What was just done

did-grant = { $count ->
    [1] You have a seat in { $item }.
   *[other] You have { $count } seats in { $item }.
}
did-swap = You have { $item } in place of { $other }.
did-hold = { $item } is being kept for you. Confirm it below.
did-wait = { $item } is full. You are number { $count } on its waitlist.
did-cancel = You no longer have or wait for { $item }.
did-earlier = That request about { $item } was answered earlier. This page shows how things stand now.
did-nothing = Nothing was changed.

## Search

search-for = Name or code
day = Day
any-day = Any day
tag = Category
any-tag = Any category
term = Term
any-term = Any term
only-free = Has seats left
with-past = Include past
found = { $count ->
    [1] 1 result
   *[other] { $count } results
}
no-match = Nothing matches. Try fewer words, or fewer filters.
no-items = Nothing is on offer yet. Come back later.
bad-search = That search cannot be used. Type at most 12 words, and choose the day from the list.
hint-clash = Clashes with { $item }
hint-same-course = You already have { $item }
hint-credit-limit = Over your credit limit
hint-limit = Over your limit
hint-not-eligible = Only for other groups
hint-prerequisite = Needs a course that you have not completed
hint-reserved = The seats left are reserved for other groups
hint-closed = Closed

## One item

when = When
untimed = No set time
quantity = Seats
credits-label = Credits
capacity = Capacity
reserved-for = { $count } reserved for { $group }
open-to = Open to
requires = Requires
closes = Closes
course = Course
cancelled-because = Reason: { $reason }
sections-of = All sections of { $course }
waitlist-explained = There is no seat for you just now. Seats that come free go to the waitlist, in order.
in-exchange = Give up a seat in exchange
swap-needed = What is ticked cannot be kept together with this one.
swap-is-safe = You keep your seat unless you get the new one.

## The basket

basket-empty = Your basket is empty. Add what you want, and apply for all of it at once.
basket-explained = Items are applied for from the top down. A basket holds no seats, and is kept in this browser.
basket-link = Link for another device
brought = This link brings:
wait-if-full = Join the waitlist where full
together = All or nothing, without waitlists
apply-all = { $count ->
    [1] Apply
   *[other] Apply for all { $count }
}
line-up = Go to the waiting room
line-up-explained = To apply, you go through a waiting room. Be there before it opens; your basket comes with you.
sign-in-first = { $open }Sign in first{ $close } if you have come for a seat. Signing in later puts you at the back of the line.
in-your-basket = In your basket
prepare-meanwhile = Fill your basket meanwhile, in a new tab

## The timetable

no-timetable = Your timetable fills in as you get seats.
each-week = Each week
coming = Coming up
past = Past
to-calendar = Add to calendar (.ics)
calendar-weeks = In the calendar file, weekly meetings that have no last date repeat for { $count } weeks.

## History

history-explained = Newest first. Everyone's requests are decided in the order of their entry numbers.
no-history = You have not applied for anything yet.
entry = Entry { $count }
outcome-granted = Granted
outcome-waitlisted = Waitlisted
outcome-held = Held
outcome-offered = Offered
outcome-cancelled = Cancelled
outcome-lapsed = Lapsed
outcome-refused = Refused

## Pages that say one thing

signed-out-title = You are signed out
signed-out = Sign in, and then try again.
not-listed-title = You are not on the list
not-listed = Only listed people can apply here. Ask the organisers to add you.
other-site-title = That came from another site
other-site = Use the buttons on these pages instead.
too-fast-title = Too many requests
too-fast = Wait a moment, and try again.
allowance-spent-title = Too many requests
allowance-spent = You have applied or cancelled very many times. Wait a few minutes, and try again.
came-through-title = Your seat has come through
came-through = You are no longer waiting: your turn came after that page was opened. The seat is among your seats, where you can give it up.
changed-title = That has changed
changed = What you have of this item is no longer what that page showed. See how it stands now.
bad-form-title = That form could not be read
bad-form = Open the page again, and choose 1 to 20 items.
bad-number-title = Check the number
bad-number = Go back, and give seats as a whole number from 1, and credits as a number such as 3 or 2.5.
basket-full-title = Your basket is full
basket-full = It holds up to 20 items. Apply for some or remove some, and then add this one.
no-such-item-title = There is no such item
no-such-item = The link may be mistyped. Search for it by name.
no-such-page-title = There is no such page
no-such-page = Check the address, or start from your seats.
busy-title = We cannot answer just now
busy = Try again in a few seconds.
outcome-unknown-title = We could not confirm that
outcome-unknown = It may or may not have been saved. Send it again to find out; it will not count twice.
