"""The waiting room: polls beside nginx, a line of a million, and how fast an order spreads."""

import json
import os
import random
import re
import signal
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import peers
import room_crowds
from gate_speed import PAGE, PAGE_PORT, cpu_seconds, nginx
from harness import (
    HERE,
    Bench,
    Server,
    Site,
    heading,
    memory_mb,
    metric,
    need,
    report,
    report_ratio,
    run,
    site,
    wrk,
)

STATUS = "/.rushline/status"
SHUT = f'origin.url = "http://127.0.0.1:{PAGE_PORT}"\nroom.capacity = 0\n'
POLLS = HERE / "room.lua"
SHORT, LONG = 1_000, 1_000_000


@dataclass(frozen=True)
class Polling:
    """One way of asking one server."""

    url: str
    pid: int
    passes: Path
    path: str = STATUS
    accept: str = "*/*"


def measure(bench: Bench) -> None:
    need("nginx", "taskset", "wrk")
    own, *others = sorted(os.sched_getaffinity(0))
    if not others:
        report("polls on one core", "skipped: it takes a second core to drive it")
        return
    with ExitStack() as stack:
        fixed = stack.enter_context(nginx(PAGE, PAGE_PORT, own))
        heading("Joining the line, on one core")
        _, short, few = stack.enter_context(line(bench, SHORT, own, others[-1]))
        folder, long, many = stack.enter_context(line(bench, LONG, own, others[-1]))
        small, large = (short.public, short.process.pid), (long.public, long.process.pid)
        ways = {
            "nginx, a fixed page": Polling(f"http://127.0.0.1:{PAGE_PORT}", fixed, few),
            f"{SHORT:,} places": Polling(*small, few),
            f"{LONG:,} places, all polled in random order": Polling(*large, many),
            f"{LONG:,} places, {SHORT:,} of them polled": Polling(*large, sample(many, SHORT)),
            "the request repeated, as an app does": Polling(*small, few, "/"),
            "the page's script, with its text": Polling(*small, few, f"{STATUS}?parts"),
            "the whole page": Polling(*small, few, "/", "text/html"),
        }
        heading("Polls on one core: 256 connections")
        page, thousand, million, *_ = compare(bench, ways, others[-1])
        report_ratio(f"{SHORT:,} places / nginx", thousand / page, 0.5)
        report_ratio(f"{LONG:,} places / nginx", million / page, 0.5)
        report(f"{LONG:,} places / {SHORT:,} places", f"{million / thousand:.2f} times")
        heading(f"A line of {LONG:,}")
        report("peak memory, through all of that (target 150)", f"{memory_mb(large[1]):.0f} MB")
        shuffle(folder, long)
        restart(folder, long)
    orders(bench)
    room_crowds.measure(bench)


@contextmanager
def line(bench: Bench, people: int, core: int, driver: int) -> Iterator[tuple[Site, Server, Path]]:
    """A gate with this many in line, who all came over HTTP, and a file of their passes."""
    with site(bench, SHUT) as folder, folder.serve("taskset", "-c", core) as gate:
        load = ["taskset", "-c", str(driver), "wrk", "-t1", "-c256", "-d10m", "--timeout", "1m"]
        said = run(*load, "-s", HERE / "room_passes.lua", gate.public + STATUS, "--", people)
        passes = folder.folder / "passes"
        passes.write_text("\n".join(re.findall(r"^[\w-]{43}$", said, re.MULTILINE)))
        began = time.monotonic()
        run(*load, "-s", POLLS, gate.public, "--", passes, STATUS, "*/*", "once")
        seconds = time.monotonic() - began
        report(f"{people:,} people", f"{places(gate):,} places in {seconds:.1f} s")
        yield folder, gate, sample(passes, people)


def sample(passes: Path, count: int) -> Path:
    chosen = passes.with_name(f"passes-{count}")
    chosen.write_text("\n".join(random.Random(1).sample(passes.read_text().split(), count)))
    return chosen


def compare(bench: Bench, ways: dict[str, Polling], driver: int) -> list[float]:
    """The best rate of each. They take turns, so that a noisy spell falls on all."""

    def once(way: Polling) -> tuple[float, float, float]:
        before = cpu_seconds(way.pid)
        load = wrk(
            way.url,
            bench.seconds,
            script=POLLS,
            arguments=[way.passes, way.path, way.accept],
            wrapper=["taskset", "-c", driver],
        )
        # In the site's place the answer is 429, which wrk counts as a failure.
        assert load.failed == (load.requests if way.path == "/" else 0), load
        cpu = (cpu_seconds(way.pid) - before) / load.requests * 1e6
        return load.requests / load.seconds, cpu, load.p99_ms

    rounds = [[once(way) for way in ways.values()] for _ in range(bench.runs)]
    bests = [max(runs) for runs in zip(*rounds, strict=True)]
    for name, (rate, cpu, p99) in zip(ways, bests, strict=True):
        report(name, f"{rate:,.0f} a second, {cpu:.1f} µs of CPU each, p99 {p99:.1f} ms")
    return [rate for rate, _, _ in bests]


def shuffle(folder: Site, gate: Server) -> None:
    opens = int(time.time()) + 3
    with (folder.folder / "rushline.toml").open("a") as config:
        config.write(f'room.opens = "{datetime.fromtimestamp(opens, UTC).isoformat()}"')
    gate.process.send_signal(signal.SIGHUP)
    time.sleep(opens - time.time())
    while not metric(gate, "rushline_room_admitting"):
        time.sleep(0.02)
    seconds, peak = time.time() - opens, memory_mb(gate.process.pid)
    report("shuffled at opening time", f"in {seconds:.2f} s, peak {peak:.0f} MB")


def restart(folder: Site, gate: Server) -> None:
    gate.process.kill()
    began = time.monotonic()
    with folder.serve() as again:
        seconds, peak = time.monotonic() - began, memory_mb(again.process.pid)
        report("after SIGKILL", f"{places(again):,} places in {seconds:.1f} s, peak {peak:.0f} MB")


def orders(bench: Bench) -> None:
    heading("Three nodes on PostgreSQL")
    with ExitStack() as stack:
        store = stack.enter_context(peers.postgres(None))
        folder = stack.enter_context(site(bench, f'store = "{store}"\n{SHUT}'))
        nodes = [stack.enter_context(folder.serve()) for _ in range(3)]
        delays = []
        for message in map(str, range(20)):
            began = time.monotonic()
            folder.run("room", "message", message)
            for node in nodes:
                while json.loads(get(node.public + STATUS)).get("message") != message:
                    time.sleep(0.005)
            delays.append(time.monotonic() - began)
        report("from typing an order until all obey (target 1 s)", f"{max(delays):.2f} s at worst")


def places(gate: Server) -> int:
    return metric(gate, "rushline_room_waiting") + metric(gate, "rushline_room_asleep")


def get(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return str(response.read().decode())
