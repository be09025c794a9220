//! Each rule of the ledger, through its public commands.
#![cfg(test)]

mod clashes;
mod eligibility;
mod holds;
mod office;
mod requests;
mod room;
mod staff;
mod waitlists;
