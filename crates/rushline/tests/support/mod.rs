//! Runs the built binary in a temporary folder, as a user would.
#![allow(dead_code, reason = "each test target uses a part of this")]

use std::{
    fs::File,
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use rushline::config::Config;
use rushline_journal::{Batch, Driver, IfAbsent, Store};
use rushline_ledger::{CreditChoice, Credits, Edit, Item, Ledger, Millis};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Far longer than anything should take, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Names another binary to run, such as a release on which a new test should fail.
const UNDER_TEST: &str = "RUSHLINE_UNDER_TEST";

pub fn binary() -> PathBuf {
    std::env::var_os(UNDER_TEST).map_or(env!("CARGO_BIN_EXE_rushline").into(), Into::into)
}

/// A folder with a `rushline.toml` that listens on free ports.
pub struct Site {
    folder: TempDir,
}

/// A running `rushline serve`, which is killed when dropped.
pub struct Served {
    child: Child,
    pub public: SocketAddr,
    pub private: SocketAddr,
    /// The path and query of the link into the console.
    pub console: String,
    log: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    address: SocketAddr,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Site {
    pub fn new() -> Self {
        Self::configured("")
    }

    pub fn configured(toml: &str) -> Self {
        let site = Self { folder: tempfile::tempdir().unwrap() };
        site.configure(toml);
        site
    }

    pub fn with_items(items: impl IntoIterator<Item = Item>) -> Self {
        let site = Self::new();
        site.edit(&Edit::items(items));
        site
    }

    pub fn configure(&self, toml: &str) {
        let ports = "listen = '127.0.0.1:0'\nprivate_listen = '127.0.0.1:0'\n";
        self.write("rushline.toml", format!("{ports}{toml}"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.env_remove(UNDER_TEST);
        command.args(arguments).current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments:?}\n{}{}", ran.out, ran.err);
        ran.out
    }

    /// All the output of a command that must exit with 1.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(1), "{arguments:?}\n{}{}", ran.out, ran.err);
        ran.out + &ran.err
    }

    /// A new key, named after its role.
    pub fn key(&self, role: &str) -> String {
        self.ok(&["key", "create", role, "--role", role]).trim().into()
    }

    pub fn store(&self) -> Arc<dyn Store> {
        let config = Config::load(Some(&self.path("rushline.toml"))).unwrap();
        config.store.open(IfAbsent::Create).unwrap()
    }

    /// One more process's view of the store.
    pub fn driver(&self) -> Driver<Ledger> {
        Driver::open(self.store()).unwrap()
    }

    pub fn edit(&self, edit: &Edit) {
        self.change(|ledger, now| _ = ledger.edit("test", edit, now).unwrap());
    }

    pub fn change(&self, mut change: impl FnMut(&mut Ledger, Millis)) {
        let mut driver = self.driver();
        if std::env::var_os(UNDER_TEST).is_none() {
            return driver.write(change).unwrap();
        }
        // A turn would raise the format, and an older release would then fail every test for that.
        let mut ledger = driver.machine().clone();
        let (mut turn, page) = driver.store().lock("ledger", ledger.seq()).unwrap();
        change(&mut ledger, page.now);
        turn.set_format(1).unwrap();
        turn.commit(&Batch::seal(page.start(), page.now, ledger.take_events()).unwrap()).unwrap();
    }

    /// Starts a server, and waits until it is ready. Several can run at once.
    pub fn serve(&self) -> Served {
        self.serve_by(self.command(&["serve"]))
    }

    pub fn serve_by(&self, mut command: Command) -> Served {
        let log = self.path(&format!("serve-{}.log", rand::random::<u32>()));
        command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        let mut lines =
            BufReader::new(child.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let mut after = |label: &str| {
            let line = lines.find(|line| line.starts_with(label));
            let line = line.unwrap_or_else(|| panic!("{}", std::fs::read_to_string(&log).unwrap()));
            line.rsplit("//").next().unwrap().to_owned()
        };
        let [public, private] = ["Serving on ", "Private on "].map(|it| after(it).parse().unwrap());
        let console = after("Console at ").trim_start_matches(|it| it != '/').to_owned();
        Served { child, public, private, console, log }
    }
}

impl Served {
    pub fn client(&self, key: &str) -> Client {
        Client::new(self.public).with_key(key)
    }

    pub fn private_client(&self) -> Client {
        Client::new(self.private)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The value of the line of `/metrics` that starts with `name`.
    pub fn metric(&self, name: &str) -> f64 {
        let text = self.private_client().get("/metrics").text;
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {name} in\n{text}")).parse().unwrap()
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn stop(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.child.wait().unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_global(Some(PATIENCE));
        Self { agent: config.build().into(), address, headers: Vec::new() }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with("Authorization", &format!("Bearer {key}"))
    }

    /// An error is a request that got no answer.
    pub fn send(&self, method: &str, path: &str, body: &str) -> Result<Reply, ureq::Error> {
        let request =
            http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = match method {
            "GET" | "HEAD" | "DELETE" | "OPTIONS" => self.agent.run(request.body(())?),
            _ => self.agent.run(request.body(body)?),
        }?;
        let text = response.body_mut().read_to_string()?;
        let json = serde_json::from_str(&text).unwrap_or_default();
        Ok(Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text,
            json,
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "").unwrap()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string()).unwrap()
    }

    pub fn apply(&self, person: &str, item: &str) -> Reply {
        self.try_apply(person, item).unwrap()
    }

    pub fn try_apply(&self, person: &str, item: &str) -> Result<Reply, ureq::Error> {
        self.send(
            "POST",
            &format!("/v1/people/{person}/apply"),
            &json!({"items": [item]}).to_string(),
        )
    }

    pub fn taken(&self, item: &str) -> u64 {
        self.get(&format!("/v1/items/{item}")).json["taken"].as_u64().unwrap()
    }
}

impl Reply {
    /// The outcome of a success, or the code of a problem.
    pub fn answer(&self) -> &str {
        self.json["outcome"].as_str().or(self.json["code"].as_str()).unwrap_or(&self.text)
    }
}

/// An item worth 3 credits.
pub fn item(id: &str, capacity: u32) -> Item {
    let credits = Some(CreditChoice::Fixed(Credits::whole(3)));
    Item { capacity: Some(capacity), credits, ..Item::new(id) }
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Runs `count` threads that start together, and gives their results in order.
pub fn all_at_once<R: Send>(count: usize, run: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let (start, run) = (&std::sync::Barrier::new(count), &run);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                run(index)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
