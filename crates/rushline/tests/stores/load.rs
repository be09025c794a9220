//! Three nodes on one PostgreSQL, with people applying at each for as long as a test goes on.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use rushline_ledger::Edit;

use crate::{
    postgres::Postgres,
    support::{Client, Served, Site, all_at_once, eventually, item},
};

const THREADS_A_NODE: usize = 3;

pub struct Cluster {
    pub nodes: Vec<Served>,
    pub site: Site,
    pub key: String,
}

pub struct Load {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<Seen>>,
}

struct Shared {
    /// Where each share of the load goes, and how many grants it has had.
    shares: Vec<(Mutex<Client>, AtomicUsize)>,
    is_over: AtomicBool,
}

#[derive(Default)]
pub struct Seen {
    /// `seq|person`.
    pub granted: Vec<String>,
    /// People who were told that nothing was changed.
    pub turned_away: Vec<String>,
    /// What came instead of an answer.
    pub unknown: Vec<String>,
}

impl Cluster {
    /// The nodes start together, on a database without tables. The item is `x`.
    pub fn start(url: &str, seats: u32) -> Self {
        let site = Site::configured(&format!("store = '{url}'"));
        let nodes = all_at_once(3, |_| site.serve());
        site.edit(&Edit::items([item("x", seats)]));
        Self { nodes, key: site.key("backend"), site }
    }

    pub fn client(&self, node: usize) -> Client {
        self.nodes[node].client(&self.key)
    }

    /// Checks what people were told against the journal, and the journal against the promises.
    pub fn confirm(&self, postgres: &Postgres, seen: &Seen) {
        let rows = postgres.sql("SELECT seq, person FROM changes");
        let stored: HashSet<_> = rows.lines().collect();
        let seated: HashSet<_> = rows.lines().filter_map(|row| row.split('|').nth(1)).collect();
        assert_eq!(seen.granted.iter().find(|grant| !stored.contains(grant.as_str())), None);
        assert_eq!(seen.turned_away.iter().find(|person| seated.contains(person.as_str())), None);
        assert_eq!(seated.len(), stored.len());
        for node in 0..self.nodes.len() {
            eventually("a read", || self.client(node).get("/v1/items/x").status == 200);
            assert_eq!(self.client(node).taken("x"), stored.len() as u64);
            assert_eq!(self.nodes[node].metric("rushline_ledger_replaced_tails_total"), 0.0);
        }
        self.site.ok(&["audit"]);
    }
}

impl Load {
    pub fn on(cluster: &Cluster) -> Self {
        let shares = (0..3).map(|node| (Mutex::new(cluster.client(node)), AtomicUsize::new(0)));
        let shared = Arc::new(Shared { shares: shares.collect(), is_over: false.into() });
        let threads = (0..3 * THREADS_A_NODE).map(|number| {
            let shared = shared.clone();
            thread::spawn(move || shared.apply_until_over(number))
        });
        let load = Self { threads: threads.collect(), shared };
        load.wait_for_grants(0..3);
        load
    }

    pub fn redirect(&self, share: usize, to: Client) {
        *self.shared.shares[share].0.lock().unwrap() = to;
    }

    /// Waits for more grants than can have been on their way already.
    #[track_caller]
    pub fn wait_for_grants(&self, shares: impl IntoIterator<Item = usize>) {
        for share in shares {
            let count = &self.shared.shares[share].1;
            let goal = count.load(SeqCst) + 5 * THREADS_A_NODE;
            eventually("more grants", || count.load(SeqCst) >= goal);
        }
    }

    pub fn finish(mut self) -> Seen {
        self.shared.is_over.store(true, SeqCst);
        let mut all = Seen::default();
        for seen in self.threads.drain(..).map(|thread| thread.join().unwrap()) {
            all.granted.extend(seen.granted);
            all.turned_away.extend(seen.turned_away);
            all.unknown.extend(seen.unknown);
        }
        all
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
    }
}

impl Shared {
    fn apply_until_over(&self, number: usize) -> Seen {
        let ((client, grants), mut seen) = (&self.shares[number % 3], Seen::default());
        for person in (0..).map(|turn| format!("p{number}-{turn}")) {
            if self.is_over.load(SeqCst) {
                break;
            }
            let client = client.lock().unwrap().clone();
            match client.try_apply(&person, "x") {
                Ok(reply) if reply.answer() == "granted" => {
                    seen.granted.push(format!("{}|{person}", reply.json["seq"]));
                    grants.fetch_add(1, SeqCst);
                    continue;
                }
                Ok(reply) if reply.answer() == "store_down" => seen.turned_away.push(person),
                Ok(reply) if reply.answer() == "outcome_unknown" => seen.unknown.push(reply.text),
                Ok(reply) => panic!("{reply:?}"),
                Err(error) => seen.unknown.push(error.to_string()),
            }
            thread::sleep(Duration::from_millis(10));
        }
        seen
    }
}
