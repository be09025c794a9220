"""A crowd of three times a site's capacity: with no proxy, behind HAProxy and behind rushline."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

import peers
import surge_sites
from client import allow_many_connections
from harness import Bench, heading, port_of, report, site
from surge_crowd import Crowd, Visit
from surge_sites import Origin, Running

# The start of each phase is not scored.
SETTLING = 5.0
SITES: dict[str, Callable[[], AbstractContextManager[Origin]]] = {
    "pool": partial(surge_sites.mock, "pool"),
    "thrash": partial(surge_sites.mock, "thrash"),
    "slow": surge_sites.slow,
    "optimistic": surge_sites.optimistic,
}
# HAProxy's `maxconn`, as a multiple of the best one.
GUESSES = {"haproxy-best": 1, "haproxy-half": 0.5, "haproxy-5x": 5}
CONTENDERS = ["none", *GUESSES, "rushline"]


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    # Arrivals, as a multiple of the site's capacity at full speed.
    load: float
    is_slowed: bool = False


PHASES = [
    Phase("calm", 10, 0.5),
    Phase("surge", 15, 3),
    Phase("slowed", 15, 3, is_slowed=True),
    Phase("after", 15, 0.5),
]


def measure(bench: Bench) -> None:
    allow_many_connections()
    for name in bench.sites:
        heading(f"A surge on {name}: the share delivered in time, and its median latency")
        with SITES[name]() as origin:
            report("capacity", f"{origin.capacity:,.0f} a second, {origin.concurrency} at once")
            for contender in bench.contenders:
                with origin.fresh() as running, front(bench, contender, origin, running) as proxy:
                    label, url = proxy
                    report(label, rush(origin, running, port_of(url)))


@contextmanager
def front(
    bench: Bench, contender: str, origin: Origin, running: Running
) -> Iterator[tuple[str, str]]:
    """Puts a contender in front of a site. Gives its description and its URL."""
    if contender == "none":
        yield "no proxy", running.url
    elif contender == "rushline":
        with site(bench, f'origin.url = "{running.url}"') as folder, folder.serve() as gate:
            yield "rushline, with only origin.url", gate.public
    else:
        maxconn = max(1, round(origin.concurrency * GUESSES[contender]))
        with peers.haproxy(running.url, maxconn) as url:
            yield f"{contender}: maxconn {maxconn}, a queue of 1 s", url


def rush(origin: Origin, running: Running, port: int) -> str:
    """Sends the crowd through every phase, with the same random arrivals for each contender."""
    crowd, chance, due = Crowd(port, origin.request), random.Random(2), time.monotonic()
    scored = {}
    for phase in PHASES:
        if running.set_slowed:
            running.set_slowed(phase.is_slowed)
        elif phase.is_slowed:
            continue
        _, end = scored[phase] = (due + SETTLING, due + phase.seconds)
        while due < end:
            crowd.arrive(due)
            due += chance.expovariate(phase.load * origin.capacity)
    visits = crowd.finish()
    scores = [score(phase, origin.capacity, visits, *span) for phase, span in scored.items()]
    return "; ".join([*scores, pace(visits, *scored[PHASES[1]])])


def score(phase: Phase, capacity: float, visits: list[Visit], start: float, end: float) -> str:
    """The most possible is everyone who came, or the site's capacity if that is less."""
    waits = [it.served - it.due for it in visits if it.served and start <= it.served < end]
    came = sum(start <= it.due < end for it in visits)
    most = min(came, capacity * (0.5 if phase.is_slowed else 1) * (end - start))
    median = f" in {statistics.median(waits) * 1000:,.1f} ms" if waits else ""
    return f"{phase.name} {len(waits) / most:.2f}{median}"


def pace(visits: list[Visit], start: float, end: float) -> str:
    """Whether the crowd kept to its schedule: its rate in the surge, and how late it ever ran."""
    rate = sum(start <= it.began < end for it in visits) / (end - start)
    late = statistics.quantiles((it.began - it.due for it in visits), n=100)[-1]
    return f"{rate:,.0f} came a second, p99 {late * 1000:.0f} ms late"
