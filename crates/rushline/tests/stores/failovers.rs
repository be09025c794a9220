//! A real primary and standby: a failover loses nothing, or says what it lost.

use std::{
    collections::{BTreeMap, HashSet},
    thread,
};

use rushline_ledger::Edit;
use rustix::process::Signal;

use crate::{
    load::{Cluster, Load},
    postgres::{PASSWORD, Postgres},
    support::{Client, Served, Site, eventually, item},
};

const LOSSES: &str = "rushline_ledger_replaced_tails_total";

struct Pair {
    primary: Postgres,
    standby: Postgres,
}

impl Pair {
    fn start(is_synchronous: bool) -> Self {
        let primary = Postgres::start();
        let standby = primary.standby();
        if is_synchronous {
            primary.configure("synchronous_standby_names = '*'");
            primary.restart_immediately();
        }
        Self { primary, standby }
    }

    fn url(&self) -> String {
        let [one, other] = [self.primary.port, self.standby.port];
        format!("postgres://app:{PASSWORD}@127.0.0.1:{one},127.0.0.1:{other}/app")
    }

    /// A node with the item `x`, and a client, all of which the standby knows.
    fn serve(&self) -> (Site, Served, String) {
        let site = Site::configured(&format!("store = '{}'", self.url()));
        site.edit(&Edit::items([item("x", 1000)]));
        let (key, node) = (site.key("backend"), site.serve());
        self.wait_for_standby();
        (site, node, key)
    }

    fn wait_for_standby(&self) {
        let written = self.primary.sql("SELECT pg_current_wal_lsn()");
        let has_it = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
        eventually("the standby has it all", || self.standby.sql(&has_it) == "t");
    }

    fn wait_for(&self, event: &str) {
        let query = format!("SELECT count(*) FROM pg_stat_activity WHERE wait_event = '{event}'");
        eventually(event, || self.primary.sql(&query) != "0");
    }

    /// For a standby that was stopped, and so has missed whatever came since.
    fn fail_over_to_stopped_standby(&self) {
        self.primary.crash();
        self.standby.resume();
        self.standby.control(&["promote"]);
    }
}

fn grant_a_hundred(client: &Client) {
    (0..100).for_each(|number| assert_eq!(client.apply(&format!("p{number}"), "x").status, 200));
}

#[test]
fn a_loss_is_reported_even_if_a_commit_was_in_flight() {
    let pair = Pair::start(false);
    let (_site, node, key) = pair.serve();
    let client = node.client(&key);
    pair.standby.crash();
    grant_a_hundred(&client);
    pair.primary.sql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON batches INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION stall()",
    );

    thread::scope(|scope| {
        scope.spawn(|| client.apply("in-flight", "x"));
        pair.wait_for("PgSleep");
        pair.fail_over_to_stopped_standby();
    });

    eventually("a grant", || client.apply("after", "x").answer() == "granted");
    assert!(client.taken("x") <= 2);
    assert_eq!(node.metric(LOSSES), 1.0);
    assert!(node.log().contains("tail was replaced"), "{}", node.log());
}

#[test]
fn a_node_that_was_down_during_the_failover_reports_the_loss_once_and_serves() {
    let pair = Pair::start(false);
    let (site, node, key) = pair.serve();
    pair.standby.crash();
    grant_a_hundred(&node.client(&key));
    drop(node);

    pair.fail_over_to_stopped_standby();

    for command in ["check", "audit"] {
        assert!(site.fails(&[command]).contains("is shorter"));
    }
    let node = site.serve();
    assert_eq!(node.metric(LOSSES), 1.0);
    assert_eq!(node.client(&key).apply("after", "x").answer(), "granted");
    drop(node);
    assert_eq!(site.serve().metric(LOSSES), 0.0);
    site.ok(&["audit"]);
}

/// `interrupt` ends a commit's wait for the standby, after which the primary shows its row.
fn nothing_is_granted_until_the_standby_has_it(interrupt: impl Fn(&Postgres)) {
    let pair = Pair::start(true);
    let (_site, node, key) = pair.serve();
    let client = node.client(&key).with("Idempotency-Key", "k");
    pair.standby.crash();

    let first = thread::scope(|scope| {
        let first = scope.spawn(|| client.apply("ann", "x"));
        pair.wait_for("SyncRep");
        interrupt(&pair.primary);
        first.join().unwrap()
    });
    assert_eq!(first.answer(), "outcome_unknown");
    assert_eq!(pair.primary.sql("SELECT person FROM changes"), "ann");

    // With the lock free again, the node finds the row, and a repeat would store nothing.
    pair.primary.restart_immediately();
    pair.wait_for("SyncRep");
    assert_eq!(client.apply("ann", "x").answer(), "store_down");

    pair.standby.resume();
    eventually("the first answer", || client.apply("ann", "x").json["changed"] == true);
    pair.primary.crash();
    pair.standby.control(&["promote"]);
    assert_eq!(pair.standby.sql("SELECT person FROM changes"), "ann");
}

#[test]
fn a_row_that_only_a_restarted_primary_has_is_an_unknown_outcome() {
    nothing_is_granted_until_the_standby_has_it(Postgres::restart_immediately);
}

#[test]
fn so_is_one_whose_wait_for_the_standby_was_cancelled() {
    let cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    nothing_is_granted_until_the_standby_has_it(|primary| drop(primary.sql(cancel)));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Synchronous,
    Asynchronous,
    Lagging,
    LaggingAndNodesKilled,
}

#[derive(Debug, Default)]
struct Count {
    failovers: usize,
    with_a_loss: usize,
    reported: usize,
    grants: usize,
    grants_lost: usize,
}

fn fail_over_under_load(kind: Kind, count: &mut Count) {
    let pair = Pair::start(kind == Kind::Synchronous);
    let mut cluster = Cluster::start(&pair.url(), u32::MAX);
    pair.wait_for_standby();
    let load = Load::on(&cluster);
    if kind >= Kind::Lagging {
        pair.standby.crash();
    }
    (0..rand::random_range(1..5)).for_each(|_| load.wait_for_grants(0..3));

    if kind == Kind::LaggingAndNodesKilled {
        cluster.nodes.iter().for_each(|node| node.signal(Signal::KILL));
    }
    if kind >= Kind::Lagging {
        pair.fail_over_to_stopped_standby();
    } else {
        pair.primary.crash();
        pair.standby.control(&["promote"]);
    }
    if kind == Kind::LaggingAndNodesKilled {
        for node in 0..3 {
            cluster.nodes[node] = cluster.site.serve();
            load.redirect(node, cluster.client(node));
        }
    }
    load.wait_for_grants(0..3);

    let (granted, rows) =
        (load.finish().granted, pair.standby.sql("SELECT seq, person FROM changes"));
    let stored: HashSet<_> = rows.lines().collect();
    let lost = granted.iter().filter(|grant| !stored.contains(grant.as_str())).count();
    let reports = |node: &Served| node.metric(LOSSES) > 0.0 && node.log().contains("was replaced");
    let is_reported = cluster.nodes.iter().any(reports);
    assert!(lost == 0 || is_reported, "{kind:?}: {lost} grants were lost in silence");
    assert!(kind != Kind::Synchronous || lost == 0 && !is_reported, "{lost} were lost");
    cluster.site.ok(&["audit"]);
    count.failovers += 1;
    count.with_a_loss += usize::from(lost > 0);
    count.reported += usize::from(is_reported);
    count.grants += granted.len();
    count.grants_lost += lost;
}

#[test]
#[ignore = "takes minutes: cargo test --test stores thirty -- --ignored --nocapture"]
fn each_of_thirty_failovers_under_load_loses_nothing_or_reports_its_loss() {
    use Kind::*;
    let kinds = [Synchronous, Asynchronous, Lagging, Asynchronous, Lagging, LaggingAndNodesKilled];
    let mut counts = BTreeMap::<_, Count>::new();
    for kind in kinds.into_iter().cycle().take(30) {
        fail_over_under_load(kind, counts.entry(kind).or_default());
    }
    counts.iter().for_each(|(kind, count)| println!("{kind:?}: {count:?}"));
}
