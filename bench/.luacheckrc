-- What wrk calls, and what it provides.
globals = { "init", "request", "response", "setup", "done", "wrk" }
