"""More connections than open files: a long line of browsers, and a page that hangs."""

import asyncio
import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from client import Answer, Connection, allow_many_connections, request
from harness import Bench, Server, heading, memory_mb, need, port_of, report, site

BROWSERS, LINE_FILES, JOINING_A_SECOND, LINE_SECONDS = 20_000, 8_192, 1_000, 60
ABANDONED, HANG_FILES, ABANDONED_A_SECOND = 3_000, 1_024, 300
STATUS = "/.rushline/status"
PATIENCE = 10
FAILURES = (OSError, EOFError, TimeoutError)


class Browser:
    """Keeps its pass, and its connection until it is told to close it or finds it closed."""

    def __init__(self, url: str) -> None:
        self.port = port_of(url)
        self.headers: dict[str, str] = {}
        self.connection: Connection | None = None

    async def get(self, path: str) -> Answer:
        async with asyncio.timeout(PATIENCE):
            if self.connection:
                # As browsers do, it asks once more if a kept connection closes under it.
                with suppress(OSError, EOFError):
                    return await self.exchange(self.connection, path)
            return await self.exchange(await asyncio.open_connection("127.0.0.1", self.port), path)

    async def exchange(self, connection: Connection, path: str) -> Answer:
        (reader, writer), self.connection = connection, None
        try:
            writer.write(request("GET", path, **self.headers))
            head = await reader.readuntil(b"\r\n\r\n")
            fields = dict(line.split(": ", 1) for line in head.decode().splitlines()[1:-1])
            body = await reader.readexactly(int(fields["content-length"]))
            if "rushline-pass" in fields:
                self.headers["Rushline-Pass"] = fields["rushline-pass"]
            if fields.get("connection") != "close":
                self.connection = connection
            return Answer(head, body)
        finally:
            if self.connection is None:
                writer.close()

    def close(self) -> None:
        if self.connection:
            self.connection[1].close()
            self.connection = None


@dataclass
class Origin:
    """Answers at once, except on paths that begin with /hang."""

    hanging: list[asyncio.StreamWriter] = field(default_factory=list)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while not (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET /hang"):
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            return self.hanging.append(writer)
        writer.close()


@dataclass
class Probe:
    """One request, five times a second, each on a new connection."""

    name: str
    browser: Browser
    path: str
    status: int
    seconds: list[float] = field(default_factory=list)
    failed: int = 0

    async def run(self) -> None:
        while True:
            began = time.monotonic()
            try:
                is_answered = (await self.browser.get(self.path)).status == self.status
            except FAILURES:
                is_answered = False
            self.failed += not is_answered
            self.seconds.append(time.monotonic() - began)
            self.browser.close()
            await asyncio.sleep(0.2)

    def report(self) -> None:
        median, worst = statistics.median(self.seconds), max(self.seconds)
        times = f"median {median * 1000:,.0f} ms, worst {worst * 1000:,.0f} ms"
        report(self.name, f"{self.failed} of {len(self.seconds)} failed; {times}")


def measure(bench: Bench) -> None:
    need("prlimit")
    allow_many_connections()
    asyncio.run(line(bench))
    for settings in ["", 'mode = "observe"']:
        asyncio.run(hang(bench, settings))


@contextmanager
def gate(bench: Bench, origin: asyncio.Server, files: int, settings: str) -> Iterator[Server]:
    url = f"http://127.0.0.1:{origin.sockets[0].getsockname()[1]}"
    config = f'origin.url = "{url}"\nserver.drain_timeout = "1s"\n{settings}'
    with site(bench, config) as folder, folder.serve("prlimit", f"--nofile={files}") as server:
        yield server


async def watch(server: Server, probes: list[Probe], crowd: asyncio.Future[list[None]]) -> None:
    """Probes the gate and counts its files until the crowd has finished."""
    probes = [*probes, Probe("/healthz", Browser(server.private), "/healthz", 200)]
    running, most = [asyncio.create_task(probe.run()) for probe in probes], 0
    while not crowd.done():
        most = max(most, len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())))
        await asyncio.wait([crowd], timeout=1)
    crowd.result()
    for task, probe in zip(running, probes, strict=True):
        task.cancel()
        probe.report()
    report("most files open; peak memory", f"{most:,}; {memory_mb(server.process.pid):.0f} MB")


async def line(bench: Bench) -> None:
    heading(f"A line of {BROWSERS:,} browsers within {LINE_FILES:,} files, for {LINE_SECONDS} s")
    origin = await asyncio.start_server(Origin().serve, "127.0.0.1")
    ends, polls, in_line = time.monotonic() + LINE_SECONDS, Counter[bool](), set()

    async def wait(number: int, browser: Browser) -> None:
        await asyncio.sleep(number / JOINING_A_SECOND)
        while (left := ends - time.monotonic()) > 0:
            try:
                notice = json.loads((await browser.get(STATUS)).body)
            except FAILURES:
                notice = {"state": "failed", "retry_after": 4}
            polls[notice["state"] != "failed"] += 1
            if notice["state"] == "waiting":
                in_line.add(number)
            if notice["state"] != "new":
                await asyncio.sleep(min(left, notice["retry_after"] * random.uniform(0.85, 1)))
        browser.close()

    with gate(bench, origin, LINE_FILES, "room.capacity = 1") as server:
        inside, outside = Browser(server.public), Browser(server.public)
        for browser in [inside, inside, outside]:
            await browser.get("/")
        probes = [Probe("with a pass", inside, "/", 200), Probe("without", outside, "/", 429)]
        crowd = (wait(number, Browser(server.public)) for number in range(BROWSERS))
        await watch(server, probes, asyncio.gather(*crowd))
    report("got a place in line", f"{len(in_line):,}")
    report("polls", f"{polls[False]:,} of {polls.total():,} failed")


async def hang(bench: Bench, settings: str) -> None:
    heading(f"{ABANDONED:,} give up on a page that hangs, with {HANG_FILES:,} files. {settings}")
    mock = Origin()
    origin = await asyncio.start_server(mock.serve, "127.0.0.1", backlog=HANG_FILES)

    async def give_up(number: int, browser: Browser) -> None:
        await asyncio.sleep(number / ABANDONED_A_SECOND)
        with suppress(*FAILURES):
            await asyncio.wait_for(browser.get(f"/hang?n={number}"), 0.5)
        browser.close()
        # The hung calls are all still there when the last person has left.
        await asyncio.sleep(PATIENCE + 1)

    with gate(bench, origin, HANG_FILES, settings) as server:
        healthy = Probe("a healthy page of the same route", Browser(server.public), "/", 200)
        crowd = (give_up(number, Browser(server.public)) for number in range(ABANDONED))
        await watch(server, [healthy], asyncio.gather(*crowd))
    report("calls hanging at the site", f"{len(mock.hanging):,}")
    for writer in mock.hanging:
        writer.close()
