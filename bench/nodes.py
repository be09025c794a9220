"""Nodes on one PostgreSQL: one beside a stored procedure, thirty at a set pace, and a freeze."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count

import peers
from client import Client, paced, request
from harness import Bench, Load, Server, heading, in_turns, report, report_ratio, run, verdict
from seats import granted, grants, hot_site

NODES = 30
PACE = 2000
FREEZES = 12
people = count()


async def apply_in_turn(servers: Sequence[Server], key: str, requests: int) -> list[float | None]:
    """New people apply for the hot item, at one node after another."""
    clients = [Client(server.public) for server in servers]

    async def apply(number: int) -> bool:
        path = f"/v1/people/n{next(people)}/apply"
        sent = request("POST", path, '{"items":["i0"]}', Authorization=f"Bearer {key}")
        return b'"granted"' in (await clients[number % len(clients)].send(sent)).body

    waits = await paced(apply, requests, PACE)
    for client in clients:
        client.close()
    return waits


@contextmanager
def cluster(bench: Bench, url: str, schema: str, size: int) -> Iterator[tuple[list[Server], str]]:
    with hot_site(bench, f'store = "{url}?schema={schema}"') as (site, key):
        with ExitStack() as running:
            yield [running.enter_context(site.serve()) for _ in range(size)], key
        site.run("audit")


def one_node(bench: Bench, url: str) -> None:
    with cluster(bench, url, "one", 1) as ([server], key), peers.tomcat() as tomcat:
        ways: dict[str, Callable[[int], Load]] = {
            "rushline, one node, one hot item": partial(grants, server, key),
            "Tomcat /procedure": peers.hot_item(tomcat, "procedure"),
        }
        ours, theirs = in_turns(bench, ways).values()
    report_ratio("rushline against /procedure", ours.per_second / theirs.per_second, 10)


def thirty_nodes(bench: Bench, url: str) -> None:
    """One run as long as all the usual ones together, so that no bad moment is left out."""
    requests, connections = PACE * bench.seconds * bench.runs, 0
    counting = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'rushline'"
    with cluster(bench, url, "thirty", NODES) as (servers, key), ThreadPoolExecutor() as pool:
        load = pool.submit(asyncio.run, apply_in_turn(servers, key, requests))
        while not load.done():
            connections = max(connections, int(run("psql", "-XAtc", counting, url)))
            time.sleep(1)
        waits = sorted(wait for wait in load.result() if wait is not None)
        if sum(map(granted, servers)) != len(waits):
            sys.exit("the nodes counted other grants than were answered")
    p50, p99 = (waits[len(waits) * percent // 100] * 1000 for percent in (50, 99))
    is_met = len(waits) == requests and p99 < 250 and connections <= 2 * NODES
    report(
        f"{NODES} nodes, {PACE:,} requests a second for {requests // PACE} s",
        f"{requests - len(waits)} failed, p50 {p50:.0f} ms, p99 {p99:.0f} ms, "
        f"{connections} connections (target 250 ms on {2 * NODES}: {verdict(is_met)})",
    )


def freezes(bench: Bench, url: str) -> None:
    """Stops the busiest of three nodes, and times the next grant on both of the others."""
    pauses = []
    with cluster(bench, url, "frozen", 3) as (servers, key), ThreadPoolExecutor() as pool:
        for number in range(FREEZES):
            frozen, *others = servers[number % 3 :] + servers[: number % 3]
            load = pool.submit(grants, frozen, key, 1, connections=32)
            time.sleep(0.5)
            frozen.process.send_signal(signal.SIGSTOP)
            try:
                waits = asyncio.run(apply_in_turn(others, key, 2))
            finally:
                frozen.process.send_signal(signal.SIGCONT)
            pauses.append(max(float("inf") if wait is None else wait for wait in waits))
            load.result()
    with_lock = sum(pause > 0.5 for pause in pauses)
    report(
        f"others grant again after a freeze ({with_lock} of {FREEZES} held the lock)",
        f"within {max(pauses):.2f} s (target 3: {verdict(with_lock > 0 and max(pauses) < 3)})",
    )


def measure(bench: Bench) -> None:
    heading("Nodes on one PostgreSQL")
    with peers.postgres() as url:
        one_node(bench, url)
        thirty_nodes(bench, url)
        freezes(bench, url)
