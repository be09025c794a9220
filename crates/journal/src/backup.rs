//! Backups. A backup is itself a SQLite store, whatever kind of store it was taken from.

use std::{fs::File, path::Path};

use anyhow::{Context, ensure};
use rushline_ledger::{Ledger, Seq};
use tempfile::TempPath;

use super::{
    Head, IfAbsent, Machine, Mark, Purpose, Scan, Sqlite, Store, batch::CHUNK_BYTES,
    mark::FIRST_FORMAT, verify,
};

/// Writes the ledger's journal and the secrets to a new file, and gives the number of entries.
pub fn back_up(store: &dyn Store, file: &Path) -> anyhow::Result<Seq> {
    ensure!(!file.try_exists()?, "{} already exists; choose another name", file.display());
    let file = std::path::absolute(file)?;
    let folder = file.parent().unwrap_or(&file);
    let cannot_write = || format!("cannot write in {}", folder.display());
    let scratch = tempfile::tempdir_in(folder).with_context(cannot_write)?;
    let unfinished = scratch.path().join("backup");
    let backup = Sqlite::open(&unfinished, IfAbsent::Create)?;
    let entries = copy(store, &backup)?;
    backup.close()?;
    // Only a whole backup ever has the name, and it replaces none that took the name meanwhile.
    TempPath::try_from_path(unfinished)?.persist_noclobber(&file).with_context(cannot_write)?;
    File::open(folder)?.sync_all()?;
    Ok(entries)
}

/// Opens a backup and checks all of it. Gives its number of entries too.
pub fn open_backup(file: &Path) -> anyhow::Result<(Sqlite, Seq)> {
    let unusable = || format!("cannot use the backup {}", file.display());
    let backup = Sqlite::open_to_read(file).with_context(unusable)?;
    let entries = verify(&backup, Ledger::JOURNAL).with_context(unusable)?;
    Ok((backup, entries))
}

/// Copies the ledger's journal and the secrets into an empty store, all or nothing.
pub fn copy(from: &dyn Store, to: &dyn Store) -> anyhow::Result<Seq> {
    ensure_empty(to)?;
    for (name, secret) in from.secrets()? {
        ensure!(to.secret(&name, secret)? == secret, "a server has already used the new store");
    }
    let (mut turn, page) = to.lock(Ledger::JOURNAL, Seq::MAX)?;
    ensure!(page.end == 0, "another process wrote to the new store meanwhile");
    let (mut head, mut chunk, mut bytes) = (Head::default(), Vec::new(), 0);
    // A copy keeps its format, so that the release that wrote the journal can still open it.
    let mut own_format = FIRST_FORMAT;
    for batch in Scan::new(from, Ledger::JOURNAL, 0) {
        let batch = batch.context("cannot read the journal")?;
        (head, bytes) = (batch.head(), bytes + batch.entries.len());
        if let Some(Mark::Format { format }) = Mark::of(&batch)? {
            own_format = format;
        }
        chunk.push(batch);
        if bytes >= CHUNK_BYTES {
            turn.append(&std::mem::take(&mut chunk))?;
            bytes = 0;
        }
    }
    turn.set_format(own_format)?;
    turn.commit(&chunk)?;
    to.head_file().inspect(|file| file.write(Ledger::JOURNAL, head));
    Ok(head.seq)
}

pub fn ensure_empty(store: &dyn Store) -> anyhow::Result<()> {
    let entries = store.read(Purpose::Side, Ledger::JOURNAL, 0, 0)?.end;
    ensure!(
        entries == 0,
        "the store is not empty: it holds {entries} entries\n\
         try:   setting `store` to a new place, and restoring there"
    );
    Ok(())
}
