//! What `check` says about the gate: its limits, and settings that cannot do what was meant.

use std::fmt;

use rushline_gate::Merge;

use super::plan::{Plan, RoutePlan, SESSION_SHARE};
use crate::config::gate::Mode;

const WHAT_A_REPEAT_IS: &str = "\
repeats
  are merged on this node alone, up to 1 MiB, and only before the answer has begun
  must have the same cookies and headers: if a cookie changes between two reloads, both run
  with no known session cookie or room pass, must come from the same address,
    once the first client has been seen to leave";

impl Plan {
    /// Mistakes that do not stop the gate from serving.
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        let (cap, routes) = match &self.site {
            Some(site) => (site.cap.as_ref(), site.routes.as_slice()),
            None => (None, [].as_slice()),
        };
        for (at, RoutePlan { name, selector, .. }) in routes.iter().enumerate() {
            if let Some(earlier) = routes[..at].iter().find(|route| route.selector.covers(selector))
            {
                findings.push(format!(
                    "route `{name}` is never reached: `{}` comes first and takes all of its requests",
                    earlier.name
                ));
            }
        }
        let threads = self.site.as_ref().and_then(|site| site.threads).map(|threads| threads.get());
        let inbound = routes
            .iter()
            .map(|route| (route, cap.filter(|_| route.holds_slot).map(|cap| cap.total)));
        let outbound = self.outbound.iter().map(|outbound| (&outbound.route, threads));
        for (RoutePlan { name, limit, .. }, all) in inbound.chain(outbound) {
            if let Some((limit, all)) = limit.as_ref().zip(all)
                && limit.total >= all
            {
                findings.push(format!(
                    "the limit of `{name}` isolates nothing: {} is not below the origin's {all}; \
                     try a share such as \"5%\"",
                    limit.total
                ));
            }
        }
        let own = self.routes().map(|route| (route.name.as_str(), route.limit.as_ref()));
        for (name, limit) in own.chain([("origin", cap)]) {
            if let Some(limit) = limit.filter(|limit| limit.total < self.nodes.get()) {
                findings.push(format!(
                    "the limit of `{name}` is {}, but each of {} nodes lets one request through",
                    limit.total, self.nodes
                ));
            }
        }
        findings
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(site) = &self.site {
            writeln!(out, "origin {}", site.url)?;
            let together = match (&site.cap, site.is_adaptive) {
                (Some(cap), true) => format!("{cap}; fewer if the site slows under that"),
                (Some(cap), false) => cap.to_string(),
                (None, true) => "as many as the site is found to manage".into(),
                (None, false) => "no limit; `origin.threads` sets one".into(),
            };
            writeln!(out, "  all routes together: {together}")?;
            match site.per_session {
                Some(most) => writeln!(out, "  one session: {most} at once")?,
                None => writeln!(out, "  one session: {SESSION_SHARE} at once, while others wait")?,
            }
            writeln!(out, "  WebSockets and event streams: {}", site.streams)?;
            match site.give_up {
                Some(silence) => {
                    writeln!(out, "  a request is overdue after {silence} of silence")?
                }
                None => writeln!(out, "  a request is never given up")?,
            }
            if site.routes.iter().any(|route| matches!(route.merge, Merge::Browser | Merge::All)) {
                writeln!(out, "{WHAT_A_REPEAT_IS}")?;
            }
            for route in &site.routes {
                write!(out, "route {}\n{route}", route.name)?;
                match route.merge {
                    Merge::Browser => {
                        writeln!(out, "  reloads and double clicks run once, if they are repeats")?
                    }
                    Merge::All => writeln!(out, "  any request runs once, if it is a repeat")?,
                    Merge::One => writeln!(out, "  one request of a visitor at a time")?,
                    Merge::Off => writeln!(out, "  repeats are not merged")?,
                }
            }
        }
        self.outbound.iter().try_for_each(|outbound| {
            // The URL's path can hold a token.
            let (route, listen, host) =
                (&outbound.route, outbound.listen, &outbound.target.authority);
            write!(out, "outbound {}, from {listen} to {host}\n{route}", route.name)
        })
    }
}

impl fmt::Display for RoutePlan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode == Mode::Observe {
            writeln!(out, "  observed: what follows is counted, not enforced")?;
        }
        match &self.limit {
            Some(limit) => writeln!(out, "  {limit}")?,
            None => writeln!(out, "  no limit of its own")?,
        }
        match self.queue {
            0 => writeln!(out, "  no queue")?,
            queue => writeln!(out, "  {queue} may wait, for up to {}", self.queue_timeout)?,
        }
        if self.is_controlled && self.queue > 0 {
            writeln!(out, "  a queue that stands is cut to a wait of about a second")?;
        }
        if !self.holds_slot {
            writeln!(out, "  its requests count as streams, and take none of the origin's slots")?;
        }
        writeln!(out, "  timeout {}", self.timeout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(text: &str) -> Result<Plan, String> {
        let config = toml::from_str(text).map_err(|error| error.to_string())?;
        Plan::of(&config).map_err(|error| format!("{error:#}"))
    }

    fn site(top: &str, rest: &str) -> Result<Plan, String> {
        plan(&format!("{top}\n[origin]\nurl = 'http://127.0.0.1:9000'\n{rest}"))
    }

    #[test]
    fn limits_are_shown_with_their_derivation() {
        let pool = "threads = 500\ndb_connections = 20\nconnections_per_request";
        for (top, rest, shown) in [
            (
                "",
                "threads = 500\n[[route]]\nname = 'a'\nlimit = '5%'",
                "25 at once: 5% of 500 threads",
            ),
            ("", "threads = 1000\n[[route]]\nname = 'a'\nlimit = '0.7%'", "7 at once"),
            ("", "threads = 10\n[[route]]\nname = 'a'\nlimit = '5%'", "1 at once"),
            (
                "nodes = 3",
                "[[route]]\nname = 'a'\nlimit = 25",
                "8 at once: limit = 25, divided among 3",
            ),
            ("", &format!("{pool} = 2"), "together: 19 at once: (20 db_connections - 1) / (2"),
            ("", &format!("{pool} = 3"), "together: 9 at once"),
            ("", &format!("{pool} = 1"), "together: 500 at once"),
        ] {
            let plan = site(top, rest).unwrap();
            assert!(plan.to_string().contains(shown), "{plan}");
            assert_eq!(plan.findings(), [""; 0]);
        }
    }

    #[test]
    fn settings_that_cannot_do_what_was_meant_are_found() {
        for (top, rest, found) in [
            (
                "",
                "threads = 50\n[[route]]\nname = 'a'\npath = '/a'\nlimit = 50",
                "isolates nothing",
            ),
            (
                "",
                "[[route]]\nname = 'a'\npath = '/a/*'\n[[route]]\nname = 'b'\npath = '/a/b'",
                "never reached",
            ),
            ("nodes = 3", "threads = 2", "each of 3 nodes"),
        ] {
            assert!(site(top, rest).unwrap().findings().concat().contains(found), "{rest}");
        }
    }

    #[test]
    fn a_mistake_is_refused_by_name() {
        for (rest, named) in [
            (
                "[[route]]\nname = 'a'\nlimit = '5%'",
                "route `a`: a limit of 5% needs `origin.threads`",
            ),
            ("[[route]]\nname = 'a'\nlimit = 0", "above 0"),
            ("[[route]]\nname = 'a'\nlimit = 'NaN%'", "above 0"),
            ("[[route]]\nname = 'a'\n[[route]]\nname = 'a'", "named `a`"),
            ("[[route]]\nname = 'a'\nhost = 'https://a.example'", "a name alone"),
            ("[[route]]\nname = 'a'\ntimeout = '0s'", "`timeout` of 0"),
            ("connections_per_request = 2", "needs `origin.db_connections`"),
            ("db_connections = 1\nconnections_per_request = 2", "no request can have"),
            ("give_up = 'later'", "nor \"never\""),
        ] {
            let error = site("", rest).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
        for (url, named) in [
            ("localhost:9000", "expected an address"),
            ("http://a:99999", "expected an address"),
            ("http://user:secret@a", "no credentials"),
            ("http://a/app", "cannot have a path"),
            ("http://localhost:8080", "own `listen`"),
        ] {
            assert!(plan(&format!("origin.url = '{url}'")).unwrap_err().contains(named), "{url}");
        }
    }
}
