"""Durable grants over HTTP, singly and in batches, beside the usual ways to take a seat."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import peers
from harness import (
    HERE,
    Bench,
    Load,
    Server,
    Site,
    best,
    heading,
    in_turns,
    memory_mb,
    metric,
    need,
    report,
    report_load,
    report_ratio,
    run,
    site,
    slow_sync,
    wrk,
)

BATCH = 100
RULES = """
max_credits = 18

[[phase]]
opens = "2020-01-01 00:00"

[[limit]]
tag = "lab"
max = 2
"""


@contextmanager
def hot_site(bench: Bench, config: str = "") -> Iterator[tuple[Site, str]]:
    """A site with the hot item `i0`, 2,000 others and rules of each usual kind, and its key."""
    rows = (f"i{n},C {n},3,100000000,MWF 10:00-10:50,lab\n" for n in range(2001))
    with site(bench, config) as scratch:
        scratch.load(
            "items", "items.csv", "id,course,credits,capacity,meetings,tags\n" + "".join(rows)
        )
        scratch.load("rules", "rules.toml", RULES)
        yield scratch, scratch.key()


def grants(
    server: Server,
    key: str,
    seconds: int,
    *,
    hot: bool = True,
    size: int = 1,
    keyed: bool = False,
    connections: int = 256,
) -> Load:
    """One run, checked against the number of grants that the server itself counted."""
    before = granted(server)
    first_person = time.time_ns() // 1000 % 10**12
    arguments: list[str | int] = [key, first_person, "hot" if hot else "spread", size]
    load = wrk(
        server.public,
        seconds,
        connections=connections,
        script=HERE / "grants.lua",
        arguments=[*arguments, "keyed"] if keyed else arguments,
    )
    if granted(server) - before < (load.requests - load.failed) * size:
        sys.exit("some answers were not grants")
    return load


def granted(server: Server) -> int:
    return metric(server, 'rushline_decisions_total{answer="granted"}')


def singles(bench: Bench) -> None:
    with hot_site(bench) as (scratch, key), scratch.serve() as server:
        ours = "rushline, one hot item"
        ways: dict[str, Callable[[int], Load]] = {
            ours: partial(grants, server, key),
            f"{ours}, each with an Idempotency-Key": partial(grants, server, key, keyed=True),
            "rushline, 2,000 items": partial(grants, server, key, hot=False),
        }
        targets = {"optimistic": 25, "redis": 2}
        with peers.postgres(), peers.redis(), peers.tomcat() as url:
            ways |= {f"Tomcat /{it}": peers.hot_item(url, it) for it in targets}
            loads = in_turns(bench, ways)
    for route, target in targets.items():
        ratio = loads[ours].per_second / loads[f"Tomcat /{route}"].per_second
        report_ratio(f"rushline against /{route}", ratio, target)


def slow_disk(bench: Bench) -> None:
    with hot_site(bench) as (scratch, key), scratch.serve(*slow_sync(scratch.folder)) as server:
        load = best([grants(server, key, bench.seconds) for _ in range(bench.runs)])
    report_load("rushline, one hot item, 2 ms added to each commit", load)


def cost_of_rules(bench: Bench) -> None:
    """The hot item as it is and with more to check, in turns, so that noise falls on both."""
    more = "id,reserved,pool\ni0,senior=5; biology=10 until 2099-01-01 09:00,shared=100000000\n"
    with hot_site(bench) as (plain, plain_key), hot_site(bench) as (ruled, ruled_key):
        ruled.load("items", "more.csv", more)
        with plain.serve() as one, ruled.serve() as other:
            ratios = [
                grants(other, ruled_key, 1).per_second / grants(one, plain_key, 1).per_second
                for _ in range(bench.runs * bench.seconds)
            ]
    report_ratio("with reserved seats and a pool, against without", statistics.median(ratios), 0.9)


def batches(bench: Bench) -> Load:
    """Each run starts from an empty ledger, and grows it by a million people or more."""
    loads = []
    for _ in range(bench.runs):
        with hot_site(bench) as (scratch, key), scratch.serve() as server:
            loads.append(grants(server, key, bench.seconds, size=BATCH, connections=50))
    report_load(f"rushline, /v1/batch, {BATCH} commands a request", best(loads), BATCH)
    return best(loads)


def start_up(bench: Bench) -> None:
    """The worst case for a million decisions: each is a new person, and has an idempotency key."""
    with hot_site(bench) as (scratch, key):
        with scratch.serve() as server:
            while granted(server) < 1_000_000:
                grants(server, key, 1, size=BATCH, keyed=True, connections=2)
            stored = granted(server)
            server.process.kill()
        began = time.monotonic()
        with scratch.serve() as server:
            seconds, memory = time.monotonic() - began, memory_mb(server.process.pid)
        report(
            f"ready after SIGKILL with {stored:,} decisions", f"{seconds:.2f} s, {memory:.0f} MB"
        )


def rehearsal(bench: Bench) -> None:
    """The real catalogue if it was given, or else 2,001 made-up items."""
    with site(bench) as scratch:
        if real := bench.catalogue:
            columns = ["id=sec_id", "course=subj_course_id", "capacity=total_seats"]
            began = time.monotonic()
            scratch.run(
                "import", "items", real, *(f"--map={it}" for it in columns), "--default=credits=4"
            )
            report("importing the UCSD catalogue", f"{time.monotonic() - began:.2f} s")
        else:
            rows = (f"i{n},4,40,MWF {8 + n % 10}:00-{8 + n % 10}:50\n" for n in range(2001))
            scratch.load("items", "items.csv", "id,credits,capacity,meetings\n" + "".join(rows))
        scratch.load("rules", "rules.toml", "max_credits = 18")
        rehearse(scratch, "--people=20000", "--requests=100000", "--over=5s")


def rehearse(scratch: Site, *options: str) -> None:
    need("time")
    rush = [scratch.bench.binary, "rehearse", "--json"]
    result = json.loads(
        run("time", "-f%M", "-opeak", *map(str, rush), *options, cwd=scratch.folder)
    )
    peak = int((scratch.folder / "peak").read_text()) / 1024
    report(
        f"rehearse {' '.join(options)}",
        f"{result['answered']:,} answered, {result['failed']} failed, "
        f"{result['oversold']} oversold, p99 {result['p99_ms']:.1f} ms, {peak:.0f} MB",
    )


def redis_pipelined(bench: Bench) -> float:
    """The same function with no HTTP, 100 deep. Random keys make nearly every call a new person."""
    size = ["-c", "50", "-P", str(BATCH), "-n", str(150_000 * bench.seconds), "-r", "2000000000"]
    command = ["FCALL", "claim", "2", "item:0", "person:__rand_int__"]
    out = run("redis-benchmark", "-p", peers.REDIS_PORT, "--csv", *size, *command)
    return float(out.splitlines()[-1].split(",")[1].strip('"'))


def measure(bench: Bench) -> None:
    heading("Durable grants over HTTP, 256 connections")
    singles(bench)
    slow_disk(bench)
    cost_of_rules(bench)
    batched = batches(bench)
    rates = []
    for _ in range(bench.runs):
        with peers.redis():
            rates.append(redis_pipelined(bench))
    report(f"Redis alone, pipelined {BATCH} deep", f"{max(rates):,.0f} a second")
    report_ratio("/v1/batch against Redis alone", batched.per_second * BATCH / max(rates), 2)
    heading("Starting and rehearsing")
    start_up(bench)
    rehearsal(bench)
