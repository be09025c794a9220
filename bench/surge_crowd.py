"""People who arrive on a schedule, each on a new connection, and hang up after 3 s.

It uses epoll rather than asyncio, to take as little as it can of the cores that the site needs.
"""

import select
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from client import content_length

PATIENCE = 3.0
# From <netinet/in.h>. It leaves the choice of a port to `connect`, which can reuse one.
IP_BIND_ADDRESS_NO_PORT = 24
# One address has too few ports for so many connections in TIME_WAIT.
ADDRESSES = [f"127.0.1.{number}" for number in range(1, 251)]


@dataclass(slots=True)
class Visit:
    """Times are by `time.monotonic`."""

    due: float
    began: float
    unsent: bytes
    link: socket.socket
    received: bytes = b""
    # When the whole of a 2xx answer had come, if it did in time.
    served: float | None = None


class Crowd:
    def __init__(self, port: int, request: Callable[[], bytes]) -> None:
        self.port, self.request = port, request
        self.visits: list[Visit] = []
        self.by_due: deque[Visit] = deque()
        self.by_file: dict[int, Visit] = {}
        self.events = select.epoll()

    def arrive(self, due: float) -> None:
        """Starts a visit when it is due, and attends to the others until then."""
        self.attend(due)
        link = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        link.setsockopt(socket.IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
        link.bind((ADDRESSES[len(self.visits) % len(ADDRESSES)], 0))
        with suppress(BlockingIOError):
            link.connect(("127.0.0.1", self.port))
        visit = Visit(due, time.monotonic(), self.request(), link)
        self.visits.append(visit)
        self.by_due.append(visit)
        self.by_file[link.fileno()] = visit
        self.events.register(link, select.EPOLLOUT)

    def finish(self) -> list[Visit]:
        while self.by_file:
            self.attend(time.monotonic() + 0.05)
        self.events.close()
        return self.visits

    def attend(self, until: float) -> None:
        while True:
            for file, _ in self.events.poll(max(0, min(until - time.monotonic(), 0.01))):
                self.advance(self.by_file[file])
            now = time.monotonic()
            while self.by_due and self.by_due[0].due + PATIENCE <= now:
                self.hang_up(self.by_due.popleft())
            if now >= until:
                return

    def advance(self, visit: Visit) -> None:
        try:
            if visit.unsent:
                visit.link.sendall(visit.unsent)
                visit.unsent = b""
                self.events.modify(visit.link, select.EPOLLIN)
                return
            more = visit.link.recv(65536)
        except ConnectionError:
            more = b""
        visit.received += more
        head, blank_line, body = visit.received.partition(b"\r\n\r\n")
        is_whole = bool(blank_line) and len(body) >= content_length(head)
        now = time.monotonic()
        if is_whole and head[9:10] == b"2" and now <= visit.due + PATIENCE:
            visit.served = now
        if is_whole or not more:
            self.hang_up(visit)

    def hang_up(self, visit: Visit) -> None:
        """Does nothing to a visit that has ended."""
        self.by_file.pop(visit.link.fileno(), None)
        visit.link.close()
        visit.received = b""
