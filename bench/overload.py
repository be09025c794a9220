"""Five times more load than can be carried, sent on a schedule by clients that give up."""

import asyncio
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from client import Client, allow_many_connections, paced, request
from harness import Bench, Server, heading, memory_mb, report, report_ratio, site
from seats import hot_site

PATIENCE = 3
SECONDS = 10
ORIGIN_PORT = 18186
SLOTS, SECONDS_A_PAGE = 10, 0.02
GATE = f"""
[origin]
url = "http://127.0.0.1:{ORIGIN_PORT}"
threads = {SLOTS}
queue = 200
"""


async def peak(server: Server, make: Callable[[int], bytes], clients: int) -> float:
    """Answers a second, for clients that each wait for one before they send the next."""
    client, answered, ends = Client(server.public), 0, time.monotonic() + SECONDS / 2

    async def keep_asking(number: int) -> None:
        nonlocal answered
        while time.monotonic() < ends:
            is_good = (await client.send(make(number))).status == 200
            answered += is_good
            number += clients

    await asyncio.gather(*map(keep_asking, range(clients)))
    client.close()
    return answered / (SECONDS / 2)


async def compare(name: str, server: Server, make: Callable[[int], bytes], clients: int) -> None:
    most, client = await peak(server, make, clients), Client(server.public)
    count, began = int(5 * most * SECONDS), time.monotonic()
    useful, memory, sending = 0, [], 0.0

    async def attempt(number: int) -> bool:
        nonlocal useful, sending
        sending = time.monotonic() - began
        if number in (count // 2, count - 1):
            memory.append(memory_mb(server.process.pid, "VmRSS"))
        with suppress(TimeoutError, OSError, EOFError):
            answer = await asyncio.wait_for(client.send(make(number)), PATIENCE)
            useful += answer.status == 200 and time.monotonic() - began <= SECONDS
        return True

    await paced(attempt, count, 5 * most)
    client.close()
    report(
        name,
        f"{most:,.0f} a second at its peak, {useful / SECONDS:,.0f} with {count / sending:,.0f} "
        f"sent; {memory[0]:.0f} MB halfway, {memory[1]:.0f} MB at the end",
    )
    report_ratio(f"{name}, against its peak", useful / SECONDS / most, 0.8)


async def gate(server: Server) -> None:
    async def page(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(EOFError, OSError, asyncio.CancelledError):
            while await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(SECONDS_A_PAGE)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    def visit(number: int) -> bytes:
        return request("GET", "/", Cookie=f"JSESSIONID={number}")

    async with await asyncio.start_server(page, "127.0.0.1", ORIGIN_PORT):
        await compare("pages through the gate", server, visit, 2 * SLOTS)


async def ledger(server: Server, key: str) -> None:
    """The same people apply and cancel, so that the ledger itself does not grow."""

    def batch(number: int) -> bytes:
        commands = [
            {"action": action, "person": f"p{number}-{person}", "items": ["i0"]}
            for action in ["apply", "cancel"]
            for person in range(500)
        ]
        return request("POST", "/v1/batch", json.dumps(commands), Authorization=f"Bearer {key}")

    batches = [batch(number) for number in range(40)]
    await compare("batches of 1,000 commands", server, lambda number: batches[number % 40], 16)


def measure(bench: Bench) -> None:
    heading(f"Five times the peak load for {SECONDS} s, on one core")
    allow_many_connections()
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with site(bench, GATE) as folder, folder.serve(*one_core) as server:
        asyncio.run(gate(server))
    with hot_site(bench) as (folder, key), folder.serve(*one_core) as server:
        asyncio.run(ledger(server, key))
