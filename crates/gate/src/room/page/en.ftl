## A heading, and the advice under it

waiting = You are in line
    .advice = Keep this page open: it moves on by itself when it is your turn. Refreshing it, or opening another tab, does not change your place.
early = We open soon
    .advice = Keep this page open. Everyone who is here at opening time is given a place at random, so coming earlier or refreshing makes no difference.
not-yet = It is not your time yet
    .advice = Keep this page open, and it will line you up when your time comes.
for-others = The line is for other people just now
    .advice = You have no time to apply coming up. Keep this page open, and it will go in once nobody is waiting.
paused = The line is paused
    .advice = You keep your place. Leave this page open, and it will move on by itself.
stopped = The site is closed for a moment
    .advice = You keep your place. Leave this page open, and it will move on by itself.
origin-down = The site is not answering
    .advice = You keep your place, and the line moves again as soon as the site is back.
busy = Please wait a moment
    .advice = Keep this page open while we find you a place in line.
failed = That did not work
    .advice = Nothing was changed. Refresh this page in a few seconds.
line-full = The line is full
    .advice = You do not have a place yet. Keep this page open, and it will take one when there is room.
inside = It is your turn
    .advice = You can go in now.
inside-unsent = { inside }
    .advice = Go back to the form with your browser’s Back button, and send it again.
left = You have left
    .advice = Your place has gone to the next person. Thank you.
cookies = This site needs a cookie
    .advice = A cookie holds your place in line, and your browser did not send it back. Allow cookies for this site, or open it in another browser, and try again.
bad-link = This link does not work
    .advice = It has expired, or part of it is missing. Ask for a new one, or wait in line as usual.
other-person = That page was for someone else
    .advice = They are no longer signed in here, so nothing was changed.

## The rest of the page

unsent = What you sent was not processed. Send it again when it is your turn.
opens-in = Opens in
your-time-in = Your time is in
progress = Your progress
no-estimate = It is too soon to estimate your wait.
offline = The connection was lost. We keep trying, and you keep your place.
leave = Give up my place
try-again = Try again
to-site = Go to the site

# $people is $count with commas. The page stresses what is between $open and $close.
ahead = { $count ->
    [0] { $open }You are next{ $close }
    [1] { $open }1{ $close } person ahead of you
   *[other] { $open }{ $people }{ $close } people ahead of you
}
wait-short = Estimated wait: under a minute
wait-minutes = Estimated wait: about { $amount } minutes
wait-hours = Estimated wait: about { $amount } hours
