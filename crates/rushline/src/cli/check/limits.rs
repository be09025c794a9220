//! What the configuration comes to.

use rushline_journal::QUEUE_LIMIT;

use crate::{
    config::{Config, Findings},
    net::{LARGEST_HEAD, connection_limits},
    web::api::LARGEST_BODY,
};

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    let (limits, server) = (connection_limits()?, config.server);
    let public = limits.public(config.origin.is_some());
    findings.facts.extend([
        format!(
            "open files: {} allowed, of which connections in and out share {}; near that, the \
             longest idle are closed",
            limits.open_files, limits.shared
        ),
        format!("listen: {}, up to {public} connections", config.listen),
        format!(
            "private_listen: {}, up to {} connections, with {} more files kept for it",
            config.private_listen,
            limits.private(),
            limits.reserve
        ),
        format!(
            "requests: a head of up to {} KiB within {}; for /v1, a body of up to {} KiB within {}",
            LARGEST_HEAD / 1024,
            server.header_timeout,
            LARGEST_BODY / 1024,
            server.body_timeout
        ),
        format!("idle connections: closed after {}", server.idle_timeout),
        format!("store: {}, with up to {QUEUE_LIMIT} commands waiting", config.store),
    ]);
    if config.listen == config.private_listen && config.listen.port() != 0 {
        findings.mistakes.push("`listen` and `private_listen` are the same address".into());
    }
    Ok(())
}
