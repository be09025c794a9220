"""Crowds that wait in line as apps do: how well slots are used, and a room with no capacity."""

import asyncio
import bisect
import itertools
import json
import random
import re
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import peers
import surge_sites
from client import Answer, Client, allow_many_connections, request
from gate_speed import PAGE, PAGE_PORT, nginx
from harness import Bench, heading, need, report, site, verdict
from mock_site import CAPACITY

PEOPLE, SLOTS, FILES = 20_000, 500, 8192
# Another node may learn of a call this much later.
SPREAD = 0.25
# Pages in a visit, and the mean seconds between them.
VISITS = [(1, 0.0), (5, 2.0)]
CALM_SECONDS, CROWD_SECONDS = 8, 60


@dataclass
class Person:
    """Keeps the room's pass, and asks again after Retry-After."""

    client: Client
    gives_up_at: float = float("inf")
    sleeps: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    # When they sent the request that gave them a place or let them in, and had its answer.
    placed: tuple[float, float] | None = None
    last_held: float = 0
    entered: float | None = None
    left: float = 0
    slept: bool = False
    polls: int = 0
    # When each request from inside was answered, and whether with its page.
    pages: list[tuple[float, bool]] = field(default_factory=list)

    async def send(self, method: str, path: str) -> Answer:
        while True:
            was_idle = bool(self.client.idle)
            try:
                answer = await self.client.send(request(method, path, **self.headers))
            except (EOFError, ConnectionError):
                if was_idle:
                    continue
                raise
            if given := re.search(rb"rushline-pass: (\S+)", answer.head):
                self.headers["Cookie"] = f"rushline={given[1].decode()}"
            return answer

    async def enter(self, path: str) -> bool:
        """False if they give up."""
        while (sent := time.monotonic()) < self.gives_up_at:
            answer = await self.send("GET", path)
            now = time.monotonic()
            if answer.status != 429:
                self.placed, self.entered = self.placed or (sent, now), now
                self.pages.append((now, answer.status == 200))
                return True
            told, self.polls = json.loads(answer.body), self.polls + 1
            if told["state"] == "new":
                continue
            self.placed, self.last_held = self.placed or (sent, now), sent
            pause = told["retry_after"]
            if self.sleeps and not self.slept:
                pause, self.slept = pause * 4 + 5, True
            await asyncio.sleep(pause)
        return False


def measure(bench: Bench) -> None:
    need("nginx", "prlimit")
    allow_many_connections()
    # PostgreSQL first: a crowd's closed connections can keep its port for a minute.
    for nodes in (3, 1):
        slots(bench, nodes)
    heading(f"No capacity: ten times a site's {CAPACITY:.0f} pages a second, in people a second")
    for kind, visit in itertools.product(["pool", "thrash"], VISITS):
        paced(bench, kind, *visit, CALM_SECONDS)
    for kind in ["pool", "thrash"]:
        paced(bench, kind, *VISITS[0], 0)


def slots(bench: Bench, nodes: int) -> None:
    """All come within 5 s and stay 1 to 4 s. A tenth give up within 30 s, and a twentieth sleep."""
    where = "one node" if nodes == 1 else f"{nodes} nodes on PostgreSQL"
    heading(f"{PEOPLE:,} people through {SLOTS} slots: {where}, {FILES:,} open files")
    chance = random.Random(1)

    async def visit(person: Person, number: int) -> None:
        if chance.random() < 0.1:
            person.gives_up_at = time.monotonic() + chance.uniform(0, 30)
        person.sleeps = chance.random() < 0.05
        if await person.enter(f"/{number}"):
            await asyncio.sleep(chance.uniform(1, 4))
            person.left = time.monotonic()
            await person.send("POST", "/.rushline/leave")

    with ExitStack() as stack:
        stack.enter_context(nginx(PAGE, PAGE_PORT, 0))
        config = f'origin.url = "http://127.0.0.1:{PAGE_PORT}"\nroom.capacity = {SLOTS}\n'
        if nodes > 1:
            config += f'store = "{stack.enter_context(peers.postgres(None))}"\n'
        folder = stack.enter_context(site(bench, config))
        limit = ["prlimit", f"--nofile={FILES}"]
        urls = [stack.enter_context(folder.serve(*limit)).public for _ in range(nodes)]
        people = asyncio.run(crowd(urls, PEOPLE, 5, visit))
    start, end = line_stood(people)
    used = sum(max(0, min(it.left, end) - max(it.entered, start)) for it in people if it.entered)
    unused = 1 - used / (SLOTS * (end - start))
    report("slot time unused while people waited", f"{unused:.1%} (15%: {verdict(unused < 0.15)})")
    report_line(people)


def paced(bench: Bench, kind: str, pages: int, think: float, calm: int) -> None:
    """The crowd follows `calm` seconds at half the capacity. With none, the gate starts cold."""
    chance = random.Random(1)

    async def look_in(person: Person, number: int) -> None:
        await person.enter(f"/calm/{number}")

    async def visit(person: Person, number: int) -> None:
        await person.enter(f"/{number}/0")
        for page in range(1, pages):
            await asyncio.sleep(think * chance.uniform(0.5, 1.5))
            answer = await person.send("GET", f"/{number}/{page}")
            person.pages.append((time.monotonic(), answer.status == 200))

    count = round(CAPACITY * CROWD_SECONDS / pages)
    with (
        surge_sites.mock(kind) as origin,
        origin.fresh() as running,
        site(bench, f'origin.url = "{running.url}"\n[room]\n') as folder,
        folder.serve() as gate,
    ):
        few = asyncio.run(crowd([gate.public], round(CAPACITY * calm / 2), calm, look_in))
        people = asyncio.run(crowd([gate.public], count, count / (10 * CAPACITY), visit))
    start, end = line_stood(people)
    answers = [answer for person in people for answer in person.pages]
    used = sum(is_page and start <= at < end for at, is_page in answers) / (end - start) / CAPACITY
    refused = sum(not is_page for _, is_page in answers) / len(answers)
    print(f"\n{kind}: {count:,} people, visits of {pages} pages {think:g} s apart")
    before = f"{sum(it.polls > 0 for it in few)} of {len(few)}" if few else "none: a cold start"
    report("told to wait in the calm before", before)
    report(
        "share of capacity served while people waited", f"{used:.0%} (80%: {verdict(used > 0.8)})"
    )
    report("requests from inside refused", f"{refused:.2%} (1%: {verdict(refused < 0.01)})")
    report_line(people)


async def crowd(
    urls: Sequence[str],
    count: int,
    within: float,
    visit: Callable[[Person, int], Coroutine[None, None, None]],
) -> list[Person]:
    clients, began = [Client(url) for url in urls], time.monotonic()
    people = [Person(clients[number % len(clients)]) for number in range(count)]
    async with asyncio.timeout(600), asyncio.TaskGroup() as visits:
        for number, person in enumerate(people):
            await asyncio.sleep(max(0, began + within * number / count - time.monotonic()))
            visits.create_task(visit(person, number))
    for client in clients:
        client.close()
    return people


def line_stood(people: list[Person]) -> tuple[float, float]:
    """From the first who was told to wait, until the last who stayed awake got in."""
    waited = [it for it in people if it.last_held and not it.slept]
    return min(it.placed[1] for it in waited if it.placed), max(it.entered or 0 for it in waited)


def report_line(people: list[Person]) -> None:
    start, end = line_stood(people)
    got_in, polls = sum(bool(it.entered) for it in people), sum(it.polls for it in people)
    report("the line", f"{end - start:.0f} s, {got_in:,} in, {polls / len(people):.1f} polls each")
    report("overtaken", str(overtaken(people)))


def overtaken(people: list[Person]) -> int:
    """Those who kept polling, and were told to wait after someone who came later had got in."""
    entries = sorted((it.placed[0], it.entered) for it in people if it.placed and it.entered)
    asked = [sent for sent, _ in entries]
    # The earliest that anyone from each entry on got in.
    earliest = list(itertools.accumulate((it for _, it in reversed(entries)), min))[::-1]
    earliest.append(float("inf"))
    return sum(
        earliest[bisect.bisect_right(asked, it.placed[1])] + SPREAD < it.last_held
        for it in people
        if it.placed and not it.slept
    )
