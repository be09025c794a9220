"""Requests on a schedule, which wrk cannot send: it slows down when the server does."""

import asyncio
import resource
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Answer:
    head: bytes
    body: bytes

    @property
    def status(self) -> int:
        return int(self.head[9:12])


def request(method: str, path: str, body: str = "", **headers: str) -> bytes:
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    size = f"Content-Length: {len(body)}\r\n" if method != "GET" else ""
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{lines}{size}\r\n{body}".encode()


def content_length(head: bytes) -> int:
    length = head.lower().partition(b"content-length:")[2].split()
    return int(length[0]) if length else 0


class Client:
    """Uses as many connections as it takes never to wait for one."""

    def __init__(self, url: str) -> None:
        self.host, self.port = url.removeprefix("http://").split(":")
        self.idle: list[Connection] = []

    async def send(self, sent: bytes) -> Answer:
        """Hangs up if it is cancelled."""
        reader, writer = (
            self.idle.pop() if self.idle else await asyncio.open_connection(self.host, self.port)
        )
        try:
            writer.write(sent)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(content_length(head))
        except BaseException:
            writer.transport.abort()
            raise
        if b"\nconnection: close" in head.lower():
            writer.close()
        else:
            self.idle.append((reader, writer))
        return Answer(head, body)

    def close(self) -> None:
        while self.idle:
            self.idle.pop()[1].close()


async def paced(
    attempt: Callable[[int], Awaitable[bool]], count: int, per_second: float
) -> list[float | None]:
    """Each attempt's seconds from when it was due, however late it left. None if it failed."""
    began, sent = time.monotonic(), []

    async def timed(number: int, due: float) -> float | None:
        return time.monotonic() - due if await attempt(number) else None

    for number in range(count):
        due = began + number / per_second
        await asyncio.sleep(max(0, due - time.monotonic()))
        sent.append(asyncio.create_task(timed(number, due)))
    return [await task for task in sent]


def allow_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
