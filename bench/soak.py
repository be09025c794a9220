"""Twenty minutes through a room and a gate into a ledger, watching for anything that leaks."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from client import Answer, Client, request
from harness import Bench, Server, heading, memory_mb, metric, report, site
from seats import hot_site

MINUTES = 20
VISITORS = 300
GATE = """
[origin]
url = "{}"
threads = 50

[room]
capacity = 200
idle = "5s"
turn = "5s"
"""


class Visit:
    """One browser, from its first request until it leaves or vanishes."""

    def __init__(self, url: str, key: str, seen: Counter[str]) -> None:
        self.client, self.seen = Client(url), seen
        self.headers = {"Authorization": f"Bearer {key}"}

    async def send(self, method: str, path: str, body: str = "") -> Answer:
        answer = await self.client.send(request(method, path, body, **self.headers))
        if cookie := re.search(rb"set-cookie: (rushline=[^;]*)", answer.head):
            self.headers["Cookie"] = cookie[1].decode()
        self.seen[str(answer.status)] += 1
        return answer

    async def run(self, person: str, dice: random.Random) -> None:
        while (await self.send("GET", "/v1/items/i0")).status == 429:
            await asyncio.sleep(1)
        body = json.dumps({"items": [f"i{dice.randrange(2000)}"]})
        for _ in range(10):
            await self.send("POST", f"/v1/people/{person}/apply", body)
            await asyncio.sleep(dice.uniform(0, 0.6))
            await self.send("POST", f"/v1/people/{person}/cancel", body)
        if dice.random() < 0.8:
            await self.send("POST", "/.rushline/leave")
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.send("GET", "/v1/items?limit=1000"), 0.001)
            self.seen["vanished"] += 1


def vitals(server: Server) -> str:
    files = len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))
    return f"{memory_mb(server.process.pid, 'VmRSS'):.0f} MB, {files} files"


async def soak(gate: Server, ledger: Server, key: str) -> None:
    ends, seen = time.monotonic() + MINUTES * 60, Counter[str]()

    async def keep_visiting(number: int) -> None:
        dice = random.Random(number)
        while time.monotonic() < ends:
            visit = Visit(gate.public, key, seen)
            await visit.run(f"p{number}", dice)
            visit.client.close()

    def take_vitals(when: str) -> None:
        slots = metric(gate, 'rushline_gate_running{route="default"}')
        inside = metric(gate, "rushline_room_inside")
        report(
            when, f"gate {vitals(gate)}, {slots} slots, {inside} inside; ledger {vitals(ledger)}"
        )

    take_vitals("before")
    crowd = asyncio.gather(*map(keep_visiting, range(VISITORS)))
    for minute in range(2, MINUTES + 1, 2):
        await asyncio.sleep(120)
        take_vitals(f"after {minute} minutes")
    await crowd
    await asyncio.sleep(20)
    take_vitals("20 s after the last visit")
    report("answers", ", ".join(f"{count:,} {what}" for what, count in sorted(seen.items())))


def measure(bench: Bench) -> None:
    heading(f"{VISITORS} visitors at a time for {MINUTES} minutes")
    with (
        hot_site(bench) as (seats, key),
        seats.serve() as ledger,
        site(bench, GATE.format(ledger.public)) as front,
        front.serve() as gate,
    ):
        asyncio.run(soak(gate, ledger, key))
        report("audit", seats.run("audit").splitlines()[-1])
