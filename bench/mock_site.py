#!/usr/bin/env python3
"""A site that serves 100 pages a second, ten at once, and finishes a page whose client has gone.

SIGUSR1 halves its speed, and SIGUSR2 restores it.
"""

import argparse
import asyncio
import heapq
import itertools
import signal
import time
from contextlib import AbstractAsyncContextManager, nullcontext

from client import allow_many_connections

WORKERS = 10
# The seconds that pages take, in turn.
COSTS = [0.03, 0.08, 0.05, 0.3, 0.04]
CAPACITY = WORKERS * len(COSTS) / sum(COSTS)
KINDS = {
    "pool": "ten workers behind a backlog with no end, as in an application server",
    "thrash": "no limit on workers, and past ten each one more slows them all, as in a database",
}
PAGE = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 2\r\n\r\nok"


class MockSite:
    """Shares its speed among the requests that it is working on (processor sharing)."""

    def __init__(self, kind: str) -> None:
        self.workers: AbstractAsyncContextManager[None] = (
            asyncio.Semaphore(WORKERS) if kind == "pool" else nullcontext()
        )
        self.costs, self.numbers = itertools.cycle(COSTS), itertools.count()
        # `done` is the work that a request running from the start would have had by `at`.
        self.speed, self.done, self.at = 1.0, 0.0, time.monotonic()
        # A heap, by the value of `done` at which each request ends.
        self.running: list[tuple[float, int, asyncio.Event]] = []
        self.timer: asyncio.TimerHandle | None = None

    def pace(self) -> float:
        over = max(0, len(self.running) - WORKERS)
        return self.speed * WORKERS / (WORKERS + over) / (1 + over / (4 * WORKERS))

    def catch_up(self) -> None:
        """Must come before anything that changes the pace."""
        now = time.monotonic()
        self.done, self.at = self.done + (now - self.at) * self.pace(), now

    def finish_due(self) -> None:
        self.catch_up()
        while self.running and self.running[0][0] <= self.done:
            heapq.heappop(self.running)[2].set()
        if self.timer:
            self.timer.cancel()
        if self.running:
            pause = (self.running[0][0] - self.done) / self.pace()
            self.timer = asyncio.get_running_loop().call_later(pause, self.finish_due)

    def set_speed(self, speed: float) -> None:
        self.catch_up()
        self.speed = speed
        self.finish_due()

    async def work(self) -> None:
        async with self.workers:
            self.catch_up()
            end, finished = self.done + next(self.costs), asyncio.Event()
            heapq.heappush(self.running, (end, next(self.numbers), finished))
            self.finish_due()
            await finished.wait()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while await reader.readuntil(b"\r\n\r\n"):
                await self.work()
                writer.write(PAGE)
                await writer.drain()
        except (EOFError, ConnectionError):
            writer.close()


async def main(port: int, kind: str) -> None:
    site, loop = MockSite(kind), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGUSR1, site.set_speed, 0.5)
    loop.add_signal_handler(signal.SIGUSR2, site.set_speed, 1)
    server = await asyncio.start_server(site.serve, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("kind", choices=KINDS, help="; ".join(map(": ".join, KINDS.items())))
    given = parser.parse_args()
    allow_many_connections()
    asyncio.run(main(given.port, given.kind))
