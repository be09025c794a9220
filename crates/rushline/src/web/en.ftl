skip = Skip to the content

signed-in-as = Signed in as { $who }
sign-out = Sign out
another-title = That page was for someone else
another = Nothing was changed. Another person has signed in on this browser since that page was opened.
carry-on = Go on as this person
