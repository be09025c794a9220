//! What `check` and the console say of a configuration.

use crate::{
    config::{Config, Findings},
    proxy::Plan,
    service::notices,
    web::sign_in,
};

pub fn describe(config: &Config, plan: &Plan, findings: &mut Findings) -> anyhow::Result<()> {
    findings.facts.extend(plan.to_string().lines().map(String::from));
    findings.mistakes.extend(plan.findings().into_iter().map(Into::into));
    sign_in::check(config, findings)?;
    notices::check(config, findings)
}
