"""The sites that `surge` overloads, each with the most that it can serve."""

import asyncio
import itertools
import random
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import mock_site
import peers
from client import Client, request
from harness import HERE, report, slow_sync, started

MOCK_PORT = 18187
SWEEP_SECONDS = 2
LEAD_IN_SECONDS = 0.3
HOT_ITEMS = 3
people = itertools.count(1)


@dataclass(frozen=True)
class Running:
    """A site with no work left over from an earlier crowd."""

    url: str
    # Halves the site's speed, or restores it. None if it cannot be slowed.
    set_slowed: Callable[[bool], None] | None = None


@dataclass(frozen=True)
class Origin:
    # Pages a second, and the fewest requests at once that reach it.
    capacity: float
    concurrency: int
    request: Callable[[], bytes]
    fresh: Callable[[], AbstractContextManager[Running]]


def new_person(method: str, path: str) -> Callable[[], bytes]:
    """Makes requests that each come from someone else. `path` may name `{person}` and `{item}`."""
    chance = random.Random(1)

    def make() -> bytes:
        person = next(people)
        filled = path.format(person=person, item=chance.randrange(HOT_ITEMS))
        return request(method, filled, Cookie=f"JSESSIONID=p{person}")

    return make


@contextmanager
def mock(kind: str) -> Iterator[Origin]:
    @contextmanager
    def fresh() -> Iterator[Running]:
        command = [sys.executable, str(HERE / "mock_site.py"), str(MOCK_PORT), kind]
        with started(*command, port=MOCK_PORT) as process:
            yield Running(
                f"http://127.0.0.1:{MOCK_PORT}",
                lambda slowed: process.send_signal(signal.SIGUSR1 if slowed else signal.SIGUSR2),
            )

    page = new_person("GET", "/page/{person}")
    yield Origin(mock_site.CAPACITY, mock_site.WORKERS, page, fresh)


@contextmanager
def slow() -> Iterator[Origin]:
    with peers.tomcat() as url:
        # With no sleep, the JVM warms sooner.
        asyncio.run(goodput(url, new_person("GET", "/slow?ms=0"), 10, 8))
        yield swept(url, new_person("GET", "/slow?ms=100"), [10, 25, 40, 50, 75, 100])


@contextmanager
def optimistic() -> Iterator[Origin]:
    """Everyone wants one of a few hot items, and each commit takes 2 ms longer.

    With very fast commits the site would be bound by the cores, and the figures would show how
    much of them the crowd and the proxy took. This way it is bound by the items' rows.
    """
    apply = new_person("POST", "/optimistic?person={person}&item={item}")
    with peers.postgres(slow_sync), peers.tomcat() as url:
        asyncio.run(goodput(url, apply, 20, peers.JVM_WARM_UP_SECONDS))
        yield swept(url, apply, [2, 5, 10, 15, 20, 35, 50])


def swept(url: str, make: Callable[[], bytes], concurrencies: list[int]) -> Origin:
    """Finds Tomcat's capacity. It is drained between crowds, since a restart would cool the JVM."""
    rates = {it: asyncio.run(goodput(url, make, it, SWEEP_SECONDS)) for it in concurrencies}
    report("a second, by requests at once", ", ".join(f"{n}: {it:.0f}" for n, it in rates.items()))
    capacity = max(rates.values())
    concurrency = min(it for it, rate in rates.items() if rate >= 0.98 * capacity)

    @contextmanager
    def fresh() -> Iterator[Running]:
        asyncio.run(asyncio.wait_for(drained(url), 120))
        yield Running(url)

    return Origin(capacity, concurrency, make, fresh)


async def goodput(url: str, make: Callable[[], bytes], clients: int, seconds: float) -> float:
    """2xx answers a second, for clients that each wait for one answer before they ask again."""
    client, start = Client(url), time.monotonic() + LEAD_IN_SECONDS

    async def keep_asking(number: int) -> int:
        # Spread out, so that answers do not come in waves that the window cuts unevenly.
        await asyncio.sleep(number / clients * LEAD_IN_SECONDS / 3)
        served = 0
        while time.monotonic() < start + seconds:
            answer = await client.send(make())
            served += answer.status < 300 and start <= time.monotonic() < start + seconds
        return served

    counts = await asyncio.gather(*map(keep_asking, range(clients)))
    client.close()
    return sum(counts) / seconds


async def drained(url: str) -> None:
    """Returns once a page that costs nothing has been prompt for a second: no backlog is left."""
    client, prompt_since = Client(url), time.monotonic()
    while (asked := time.monotonic()) - prompt_since < 1:
        await client.send(request("GET", "/stats"))
        if time.monotonic() - asked > 0.05:
            prompt_since = time.monotonic()
        client.close()
        await asyncio.sleep(0.1)
