-- What wrk calls, and what it provides.
globals = { "init", "request", "response", "setup", "done", "wrk" }
-- What Redis provides.
read_globals = { "redis" }
