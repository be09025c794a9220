//! A private PostgreSQL in a temporary folder, and a PgBouncer to put in front of it.
//!
//! Stands alone: include it with `#[path = "../support/postgres.rs"] mod postgres;`.
#![allow(dead_code, reason = "each test target uses a part of this")]

use std::{
    fs::{self, File},
    net::{TcpListener, TcpStream},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

use tempfile::TempDir;

/// Of the role `app`, which owns the database `app` and is no superuser.
pub const PASSWORD: &str = "correct-h0rse";

/// Stopped when dropped.
pub struct Postgres {
    pub port: u16,
    folder: TempDir,
}

/// In transaction mode. Stopped when dropped.
pub struct Bouncer {
    pub port: u16,
    child: Child,
}

impl Postgres {
    pub fn start() -> Self {
        let postgres = Self::unstarted();
        let options = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"];
        succeed(postgres.tool("initdb").args(["-D", "data"]).args(options));
        let access = "local all,replication all trust\nhost all all all scram-sha-256\n";
        postgres.write("data/pg_hba.conf", access);
        postgres.configure("shared_buffers = 16MB\nlisten_addresses = '127.0.0.1'");
        postgres.resume();
        postgres.psql("postgres", &format!("CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'"));
        postgres.psql("postgres", "CREATE DATABASE app OWNER app");
        postgres
    }

    /// A read-only server that follows this one.
    pub fn standby(&self) -> Self {
        let standby = Self::unstarted();
        let mut copy = standby.tool("pg_basebackup");
        succeed(self.connecting(&mut copy).args(["-D", "data", "-R", "-c", "fast", "--no-sync"]));
        standby.resume();
        standby
    }

    fn unstarted() -> Self {
        let folder = tempfile::tempdir().unwrap();
        if is_root() {
            let id = |flag| succeed(Command::new("id").args([flag, "nobody"])).parse().ok();
            chown(&folder, id("-u"), id("-g")).unwrap();
        }
        Self { port: free_port(), folder }
    }

    pub fn url(&self) -> String {
        url_at(self.port)
    }

    /// The line of `rushline.toml` that makes this the store.
    pub fn setting(&self) -> String {
        format!("store = '{}'\n", self.url())
    }

    /// Runs SQL as the superuser in the database `app`, and gives the rows, with `|` between columns.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.psql("app", sql)
    }

    #[track_caller]
    pub fn psql(&self, database: &str, sql: &str) -> String {
        let mut psql = self.tool("psql");
        psql.env("PGOPTIONS", "-c search_path=rushline,public").env("PGCLIENTENCODING", "UTF8");
        succeed(self.connecting(&mut psql).args(["-XAtq", "-d", database, "-c", sql]))
    }

    /// Points a client such as `pg_dump` at this server, as the superuser.
    pub fn connecting<'a>(&self, tool: &'a mut Command) -> &'a mut Command {
        tool.arg("-h").arg(self.folder.path()).args([
            "-p",
            &self.port.to_string(),
            "-U",
            "postgres",
        ])
    }

    /// Adds to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) {
        let old = fs::read_to_string(self.path("data/postgresql.conf")).unwrap();
        self.write("data/postgresql.conf", &format!("{old}{lines}\n"));
    }

    /// Writes a file that only the server's user can read.
    pub fn write(&self, name: &str, content: &str) -> PathBuf {
        let (path, owner) = (self.path(name), self.folder.path().metadata().unwrap());
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(owner.uid()), Some(owner.gid())).unwrap();
        path
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Stops it as a crash would.
    pub fn crash(&self) {
        self.control(&["stop", "-m", "immediate"]);
    }

    pub fn resume(&self) {
        let place = format!("-p {} -k {}", self.port, self.folder.path().display());
        self.control(&["start", "-o", &place]);
    }

    pub fn restart_immediately(&self) {
        self.control(&["restart", "-m", "immediate"]);
    }

    #[track_caller]
    pub fn control(&self, arguments: &[&str]) {
        let ran = self.tool("pg_ctl").args(["-D", "data", "-l", "log"]).args(arguments).output();
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        assert!(ran.as_ref().is_ok_and(|ran| ran.status.success()), "{ran:?}\n{log}");
    }

    /// One of PostgreSQL's programs, to be run in its folder as its user.
    pub fn tool(&self, name: &str) -> Command {
        self.command(&find(name, "postgresql"))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null());
        // PostgreSQL and PgBouncer refuse to run as root.
        if is_root() {
            let owner = self.folder.path().metadata().unwrap();
            command.uid(owner.uid()).gid(owner.gid());
        }
        command
    }

    /// A PgBouncer with at most `pool` connections to this server.
    pub fn bouncer(&self, pool: usize) -> Bouncer {
        let port = free_port();
        self.write("users.txt", &format!("\"app\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\napp = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\n\
             auth_file = users.txt\npool_mode = transaction\ndefault_pool_size = {pool}\n\
             server_round_robin = 1\nserver_login_retry = 1\n",
            self.port
        );
        let mut command = self.command(&find("pgbouncer", "pgbouncer"));
        command.arg(self.write("pgbouncer.ini", &settings));
        let log = self.path("pgbouncer.log");
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let (bouncer, started) = (Bouncer { port, child }, Instant::now());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(started.elapsed().as_secs() < 60, "{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(20));
        }
        bouncer
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.tool("pg_ctl").args(["-D", "data", "stop", "-m", "immediate"]).output());
    }
}

impl Drop for Bouncer {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

/// The URL of the database `app`, through whatever listens on `port`.
pub fn url_at(port: u16) -> String {
    format!("postgres://app:{PASSWORD}@127.0.0.1:{port}/app")
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let ran = command.output().unwrap();
    assert!(ran.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).trim().into()
}

/// Debian keeps the server's programs off the PATH.
fn find(program: &str, package: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions.map(|version| version.path().join("bin")).max();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        newest.into_iter().chain(std::env::split_paths(&path)).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("these tests need `{program}`: apt-get install {package}"))
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Below the ports that the system hands out, so that nothing takes it while the server restarts.
fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let own_range = 10_000 + (std::process::id() % 200) as u16 * 100;
    let candidates = std::iter::repeat_with(|| own_range + TRIED.fetch_add(1, Ordering::Relaxed));
    candidates.take(1000).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}
