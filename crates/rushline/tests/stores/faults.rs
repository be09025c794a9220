//! Nodes, connections and the database itself fail under load, and no answer is lost.

use rustix::process::Signal;

use crate::{
    load::{Cluster, Load},
    postgres::{Postgres, succeed, url_at},
    support::eventually,
};

fn kill(cluster: &mut Cluster, load: &Load, node: usize) {
    cluster.nodes[node].signal(Signal::KILL);
    cluster.nodes[node] = cluster.site.serve();
    load.redirect(node, cluster.client(node));
}

/// Stops the node again and again, until it is caught with the lock.
fn freeze(cluster: &Cluster, load: &Load, postgres: &Postgres, node: usize) {
    let stuck =
        "SELECT pg_sleep(0.15); SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'advisory' AND granted AND wait_event = 'ClientRead'
          AND state_change < clock_timestamp() - interval '0.1 seconds'";
    eventually("it freezes with the lock", || {
        cluster.nodes[node].signal(Signal::CONT);
        load.wait_for_grants([node]);
        cluster.nodes[node].signal(Signal::STOP);
        postgres.sql(stuck) == "1"
    });
    load.wait_for_grants([(node + 1) % 3, (node + 2) % 3]);
    cluster.nodes[node].signal(Signal::CONT);
}

fn survive_everything(postgres: &Postgres, url: &str) {
    let mut cluster = Cluster::start(url, u32::MAX);
    let load = Load::on(&cluster);

    for node in 0..3 {
        kill(&mut cluster, &load, node);
        load.wait_for_grants(0..3);
        freeze(&cluster, &load, postgres, node);
        load.wait_for_grants(0..3);
        postgres
            .sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'app'");
        load.wait_for_grants(0..3);
        postgres.restart_immediately();
        load.wait_for_grants(0..3);
    }

    cluster.confirm(postgres, &load.finish());
}

#[test]
fn no_answered_grant_is_lost_to_kills_freezes_cuts_or_database_crashes() {
    let postgres = Postgres::start();
    // Left to itself, this would lose the last commits at each crash.
    postgres.sql("ALTER DATABASE app SET synchronous_commit = off");
    survive_everything(&postgres, &postgres.url());
}

#[test]
fn no_answered_grant_is_lost_through_pgbouncer_either() {
    let postgres = Postgres::start();
    let bouncer = postgres.bouncer(4);
    survive_everything(&postgres, &url_at(bouncer.port));
}

#[test]
fn while_the_database_is_away_nodes_say_so_and_stay_ready() {
    let postgres = Postgres::start();
    let cluster = Cluster::start(&postgres.url(), 5);
    let (node, client) = (&cluster.nodes[0], cluster.client(0));
    assert_eq!(client.apply("ann", "x").answer(), "granted");

    postgres.crash();
    assert_eq!(client.apply("bo", "x").answer(), "store_down");
    assert_eq!(client.get("/v1/items/x").answer(), "store_down");
    assert_eq!(node.metric("rushline_ledger_store_up"), 0.0);
    assert_eq!(node.private_client().get("/readyz").status, 200);

    postgres.resume();
    eventually("a grant", || client.apply("cy", "x").answer() == "granted");
    assert_eq!((client.taken("x"), node.metric("rushline_ledger_store_up")), (2, 1.0));
}

#[test]
fn running_nodes_detect_an_older_copy_of_the_database_and_carry_on_from_it() {
    let postgres = Postgres::start();
    let cluster = Cluster::start(&postgres.url(), 3);
    let tool = |name, arguments: &[&str]| {
        succeed(postgres.connecting(&mut postgres.tool(name)).args(["-d", "app"]).args(arguments))
    };
    cluster.client(0).apply("ann", "x");
    tool("pg_dump", &["-Fc", "-f", "older"]);
    for person in ["bo", "cy"] {
        cluster.client(1).apply(person, "x");
    }
    assert_eq!([0, 1, 2].map(|node| cluster.client(node).taken("x")), [3; 3]);

    tool("pg_restore", &["--clean", "--single-transaction", "older"]);

    for (index, node) in cluster.nodes.iter().enumerate() {
        eventually("an alarm", || node.metric("rushline_ledger_replaced_tails_total") == 1.0);
        eventually("it is logged", || node.log().contains("tail was replaced"));
        eventually("a read", || cluster.client(index).get("/v1/items/x").json["taken"] == 1);
    }
    eventually("a grant", || cluster.client(2).apply("di", "x").answer() == "granted");
    assert_eq!(postgres.sql("SELECT person FROM changes ORDER BY seq"), "ann\ndi");
    cluster.site.ok(&["audit"]);
}
