use clap::{
    Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use rushline_ledger::Role;

use super::{Context, context::say};
use crate::service::{Change, key_name, new_key};

const ROLES: [Role; 3] = [Role::Backend, Role::Operator, Role::Viewer];

#[derive(Subcommand)]
pub enum Command {
    /// Make a key and print it. Only its hash is stored, so it cannot be shown again
    Create {
        /// The caller that the journal will name
        #[arg(value_parser = key_name)]
        name: String,
        /// A viewer reads; a backend also applies and cancels; an operator also edits and overrides
        #[arg(long, default_value = "backend", value_parser = role())]
        role: Role,
    },
    /// List the keys in force, with their roles
    List,
    /// End a key at once, on every node
    Revoke {
        name: String,
        /// Only say what would be revoked
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Create { name, role } => {
                let (key, secret) = new_key(&name, role);
                context.change(false, &Change::create_key(key))??;
                say!("{secret}")?;
            }
            Self::List => {
                let ledger = context.ledger_copy()?;
                let mut keys: Vec<_> = ledger.keys().iter().collect();
                keys.sort_by_key(|key| &key.name);
                for key in keys {
                    say!("{}\t{}", key.name, key.role.name())?;
                }
            }
            Self::Revoke { name, dry_run } => {
                context.change(dry_run, &Change::revoke_key(name.as_str().into()))??;
                say!("{} {name}.", if dry_run { "Would revoke" } else { "Revoked" })?;
            }
        }
        Ok(())
    }
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(ROLES.map(Role::name))
        .try_map(|name| ROLES.into_iter().find(|role| role.name() == name).ok_or("no such role"))
}
