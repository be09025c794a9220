granted-subject = You have a seat in { $item }
granted = Your turn came on the waitlist, and you now have a seat in { $item }.
granted-instead-of = As you asked, you have given up { $item } for it.

offered-subject = A seat in { $item } is yours if you accept it
offered = Your turn came on the waitlist, and a seat in { $item } is being kept for you.
offered-instead-of = By accepting, you give up { $item }.
accept-by = Accept it by { $until }, or it goes to the next person.

cancelled-subject = { $item } is cancelled
cancelled-seat = { $item } is cancelled, so you no longer have a seat in it.
cancelled-wait = { $item } is cancelled, so you are no longer on its waitlist.
moved = You have been moved to { $item }.
reason = The reason given: { $reason }

see = See your seats:
