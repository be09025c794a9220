//! Snapshots: a machine's whole state at one entry, so that starting need not replay everything.

use std::io;

use serde::{Deserialize, Serialize};

use super::{
    FORMAT, Head, Machine, Purpose, Store, StoreError, mark::FIRST_FORMAT, replica::Replica,
};

const CHECKSUM: usize = blake3::OUT_LEN;

#[derive(Deserialize)]
pub struct Snapshot<M> {
    pub head: Head,
    pub machine: M,
    /// The journal's format at `head`.
    #[serde(default = "first_format")]
    pub format: u32,
    #[serde(skip)]
    pub bytes: u64,
}

fn first_format() -> u32 {
    FIRST_FORMAT
}

/// The newest snapshot, if it is whole and belongs to this journal.
pub fn load<M: Machine>(store: &dyn Store) -> Result<Option<Snapshot<M>>, StoreError> {
    let Some(bytes) = store.load_snapshot(M::JOURNAL)? else { return Ok(None) };
    let passed_over = |why: &str| {
        tracing::warn!(journal = M::JOURNAL, "replaying the whole journal: the snapshot {why}");
        Ok(None)
    };
    let body =
        bytes.split_last_chunk::<CHECKSUM>().filter(|(body, sum)| blake3::hash(body) == **sum);
    let Some((layout, body)) = body.and_then(|(body, _)| body.split_first_chunk()) else {
        return passed_over("is damaged");
    };
    let oldest = if M::KEEPS_HISTORY { M::SNAPSHOT_LAYOUT } else { 0 };
    let is_known = (oldest..=M::SNAPSHOT_LAYOUT).contains(&u32::from_le_bytes(*layout));
    let snapshot = match is_known.then(|| rmp_serde::from_slice::<Snapshot<M>>(body)) {
        Some(Ok(Snapshot { format, .. })) if format > FORMAT => {
            return Err(StoreError::newer(format));
        }
        Some(Ok(snapshot)) => Snapshot { bytes: bytes.len() as u64, ..snapshot },
        _ if M::KEEPS_HISTORY => return passed_over("is from another release"),
        _ => {
            let what = format!("the snapshot of its `{}` journal cannot be read", M::JOURNAL);
            return Err(StoreError::Newer(what));
        }
    };
    let head = snapshot.head;
    let page = store.read(Purpose::Turns, M::JOURNAL, head.seq, 0)?;
    if page.end < head.seq {
        // A snapshot is written after its entries, so these were once there.
        return Err(StoreError::missing_after(page.end));
    }
    if page.start() != head {
        return passed_over("is of another history");
    }
    Ok(Some(snapshot))
}

/// Stores a snapshot unless another process has stored one since the last that `copy` knows of,
/// and gives its size.
pub(super) fn save<M: Machine>(
    store: &dyn Store,
    copy: Replica<M>,
) -> Result<Option<u64>, StoreError> {
    let Replica { machine, head, format, snapshot: known, .. } = copy;
    // Until the format is raised, an older release may need the snapshot that is there.
    if !M::KEEPS_HISTORY && format < FORMAT {
        return Ok(None);
    }
    let stored = store.snapshot_seq(M::JOURNAL)?;
    let halfway = known.midpoint(head.seq);
    if stored.is_some_and(|seq| seq > halfway) {
        return Ok(None);
    }
    let mut bytes = encode(M::SNAPSHOT_LAYOUT, (head, machine, format))
        .map_err(|error| StoreError::Unavailable(error.to_string()))?;
    bytes.extend(blake3::hash(&bytes).as_bytes());
    // A restore or a failover may have taken these entries away in the meantime.
    if store.read(Purpose::Side, M::JOURNAL, head.seq, 0)?.start() != head {
        return Ok(None);
    }
    store.save_snapshot(M::JOURNAL, head.seq, &bytes)?;
    // Stopping at the snapshot before leaves other processes time to catch up.
    if let Some(previous) = stored.filter(|_| !M::KEEPS_HISTORY) {
        store.forget_before(M::JOURNAL, previous)?;
    }
    Ok(Some(bytes.len() as u64))
}

/// Measures first: a buffer that grew by doubling would hold twice the snapshot at its peak.
fn encode(layout: u32, state: impl Serialize) -> Result<Vec<u8>, rmp_serde::encode::Error> {
    let mut size = Size(size_of_val(&layout) + CHECKSUM);
    rmp_serde::encode::write_named(&mut size, &state)?;
    let mut bytes = Vec::with_capacity(size.0);
    bytes.extend(layout.to_le_bytes());
    rmp_serde::encode::write_named(&mut bytes, &state)?;
    Ok(bytes)
}

/// Counts what is written to it.
struct Size(usize);

impl io::Write for Size {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
