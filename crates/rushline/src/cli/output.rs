//! Files that commands write: whole or not at all, and never in place of a store or a backup.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use rushline_journal::Location;

/// What follows a store's name in the names of the files beside it.
const SIDE_FILES: [&str; 5] = ["-wal", "-shm", "-journal", "-turn", "-head"];
const SQLITE: &[u8] = b"SQLite format 3\0";
const POSTGRES_DUMP: &[u8] = b"--\n-- PostgreSQL database";
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub struct Output<'a> {
    /// As the user gave it.
    pub name: &'a Path,
    /// The configured store's file, which may be empty or not exist yet.
    store: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Readers {
    Owner,
    /// As far as the umask allows.
    Anyone,
}

impl<'a> Output<'a> {
    /// Fails at once if `name` must not be replaced, so that no work is done in vain.
    pub fn new(name: &'a Path, store: Option<&Location>) -> anyhow::Result<Self> {
        let store = match store {
            Some(Location::File(path)) => resolve(path).ok(),
            _ => None,
        };
        let output = Self { name, store };
        if !output.is_stream() {
            output.target().with_context(|| output.failure())?;
        }
        Ok(output)
    }

    /// Writes beside the file and then renames, so that a failure leaves the old one whole.
    pub fn write(
        &self,
        readers: Readers,
        write: impl FnOnce(&mut File) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let replace = || {
            if self.is_stream() {
                return write(&mut File::create(self.name)?);
            }
            let mode = match readers {
                Readers::Owner => 0o600,
                Readers::Anyone => 0o666,
            };
            let target = resolve(self.name)?;
            let mut file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(mode))
                .tempfile_in(target.parent().unwrap_or(&target))?;
            write(file.as_file_mut())?;
            file.as_file().sync_all()?;
            // A backup may have taken the name meanwhile.
            file.persist(self.target()?)?;
            Ok(())
        };
        replace().with_context(|| self.failure())
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.name.display())
    }

    /// Such as a pipe or a terminal.
    fn is_stream(&self) -> bool {
        fs::metadata(self.name).is_ok_and(|it| !it.is_file())
    }

    /// The file that the name leads to, if it may be replaced.
    fn target(&self) -> anyhow::Result<PathBuf> {
        let target = resolve(self.name)?;
        let is_store = |path: &Path| {
            self.store.as_ref().is_some_and(|store| resolve(path).is_ok_and(|it| it == *store))
                || start_of(path).is_ok_and(|start| start.starts_with(SQLITE))
        };
        ensure!(!is_store(&target), "it is a store or a backup; choose another name");
        let is_settings = target.extension().is_some_and(|ending| ending == "toml");
        ensure!(!is_settings, "that is a name for settings or rules; choose another");
        let mut owners = SIDE_FILES.iter().filter_map(|it| target.to_str()?.strip_suffix(it));
        if let Some(store) = owners.find(|owner| is_store(Path::new(owner))) {
            bail!("it is part of the store {store}; choose another name");
        }
        match is_text_or_workbook(&target) {
            Ok(true) => Ok(target),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(target),
            Ok(false) => bail!("it exists, and may be a backup; remove it, or choose another name"),
            Err(error) => bail!(
                "it exists, and cannot be read to see whether it is a backup ({error}); \
                 remove it, or choose another name"
            ),
        }
    }
}

/// Follows symbolic links, even to a file that does not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let folder = folder.canonicalize()?;
        match fs::read_link(&path) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("it does not lead to a file"))
}

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    // Opening a pipe would wait for its writer.
    if fs::metadata(path)?.is_file() {
        File::open(path)?.take(256).read_to_end(&mut start)?;
    }
    Ok(start)
}

/// Commands write nothing else, and a backup is neither, even once it is compressed.
fn is_text_or_workbook(path: &Path) -> io::Result<bool> {
    let start = start_of(path)?;
    if start.starts_with(b"PK\x03\x04") {
        let archive = zip::ZipArchive::new(File::open(path)?);
        return Ok(archive.is_ok_and(|it| it.index_for_name("xl/workbook.xml").is_some()));
    }
    // Below its header, an export has whatever characters its records have.
    let mut first_line = start.iter().take_while(|&&byte| byte != b'\n');
    let is_text = first_line.all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    Ok(is_text && !start.starts_with(POSTGRES_DUMP))
}
