//! One unlinked file of equal blocks. Everything here may block, dropping included.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs;
use rustix::process::{Resource, getrlimit};

use super::BLOCK;

const SIZE: u64 = BLOCK as u64;
/// Left to whatever else writes to the disk, such as a database.
const LEAST_FREE: u64 = 512 << 20;
/// A tmpfs counts against a container's memory, however much room it reports.
const LONGEST_IN_MEMORY: u64 = 256 << 20;

pub(super) struct BlockFile {
    file: File,
    longest: u64,
    space: Mutex<Space>,
}

#[derive(Default)]
struct Space {
    length: u64,
    /// The offsets below `length` that no block has.
    free: BTreeSet<u64>,
}

/// The only way to a part of the file. It exists once all of that part has been overwritten.
pub(super) struct Block {
    file: Arc<BlockFile>,
    offset: u64,
}

impl BlockFile {
    pub(super) fn create(directory: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(directory)?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        // A write past `ulimit -f` would kill the process.
        let allowed = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let longest = if is_in_memory(&file) { allowed.min(LONGEST_IN_MEMORY) } else { allowed };
        Ok(Self { file, longest, space: Mutex::default() })
    }

    /// Stores the `BLOCK` bytes of `data`.
    pub(super) fn write(self: Arc<Self>, data: &[u8]) -> io::Result<Block> {
        let disk = fs::fstatvfs(&self.file)?;
        let available = disk.f_bavail.saturating_mul(disk.f_frsize);
        let offset = self.space.lock().allocate(available, self.longest)?;
        let block = Block { file: self, offset };
        block.file.file.write_all_at(data, offset)?;
        Ok(block)
    }
}

impl Space {
    fn allocate(&mut self, available: u64, longest: u64) -> io::Result<u64> {
        let held = self.length - self.free.len() as u64 * SIZE;
        if available.saturating_sub(SIZE) < LEAST_FREE.max(held + SIZE) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        if let Some(offset) = self.free.pop_first() {
            return Ok(offset);
        }
        if self.length + SIZE > longest {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.length += SIZE;
        Ok(self.length - SIZE)
    }
}

impl Block {
    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        let mut data = vec![0; BLOCK];
        self.file.file.read_exact_at(&mut data, self.offset)?;
        Ok(data)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // Where no hole can be made, the space is used again, and freed when the file closes.
        #[cfg(target_os = "linux")]
        {
            let hole = fs::FallocateFlags::PUNCH_HOLE | fs::FallocateFlags::KEEP_SIZE;
            let _ = fs::fallocate(&self.file.file, hole, self.offset, SIZE);
        }
        self.file.space.lock().free.insert(self.offset);
    }
}

#[cfg(target_os = "linux")]
fn is_in_memory(file: &File) -> bool {
    const TMPFS_MAGIC: fs::FsWord = 0x0102_1994;
    fs::fstatfs(file).is_ok_and(|system| system.f_type == TMPFS_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &File) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How much is stored before the first refusal, on a disk that starts with `available` bytes.
    fn fill(available: u64, longest: u64) -> u64 {
        let mut space = Space::default();
        while space.allocate(available - space.length, longest).is_ok() {}
        space.length
    }

    #[test]
    fn a_disk_keeps_its_reserve_and_half_of_what_was_free() {
        assert_eq!(fill(100 << 20, u64::MAX), 0);
        assert_eq!(fill(600 << 20, u64::MAX), 88 << 20);
        assert_eq!(fill(6 << 30, u64::MAX), 3 << 30);
        assert_eq!(fill(6 << 30, (1 << 20) + 1), 1 << 20);
    }
}
