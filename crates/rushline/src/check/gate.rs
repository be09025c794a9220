//! The gate's limits, and how each was derived.

use super::Findings;
use crate::{
    config::Config,
    proxy::{Plan, Proxy},
    server::Identity,
};

pub fn check(config: &Config, findings: &mut Findings) -> anyhow::Result<()> {
    config.tls.as_ref().map(Identity::load).transpose()?;
    describe(&Proxy::default().prepare(config)?.plan, findings);
    Ok(())
}

pub fn describe(plan: &Plan, findings: &mut Findings) {
    findings.facts.extend(plan.to_string().lines().map(String::from));
    findings.mistakes.extend(plan.findings());
}
