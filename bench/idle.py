"""What an idle connection costs, after one request on it."""

import socket
import time
from contextlib import ExitStack

from client import allow_many_connections, request
from gate_speed import PAGE, PAGE_PORT, nginx
from harness import Bench, heading, memory_mb, port_of, report, verdict
from seats import hot_site

CONNECTIONS = 15_000
OPENED_A_SECOND = 1_000


def kib_each(port: int, pid: int, key: str) -> float:
    """The process's growth, which leaves out the kernel's own memory for each socket."""
    with ExitStack() as opened:
        before, began = memory_mb(pid, "VmRSS"), time.monotonic()
        for number in range(CONNECTIONS):
            time.sleep(max(0, began + number / OPENED_A_SECOND - time.monotonic()))
            connection = opened.enter_context(socket.create_connection(("127.0.0.1", port), 10))
            connection.sendall(request("GET", "/v1/items/i0", Authorization=f"Bearer {key}"))
            assert connection.recv(4096).startswith(b"HTTP/1.1 200")
        time.sleep(3)
        return (memory_mb(pid, "VmRSS") - before) * 1024 / CONNECTIONS


def measure(bench: Bench) -> None:
    heading(f"{CONNECTIONS:,} idle connections, opened at {OPENED_A_SECOND:,} a second")
    allow_many_connections()
    with nginx(PAGE, PAGE_PORT, 0) as pid:
        theirs = kib_each(PAGE_PORT, pid, "none")
    report("nginx, beyond the table that it allocates at the start", f"{theirs:.1f} KiB each")
    with hot_site(bench) as (folder, key), folder.serve() as server:
        ours = kib_each(port_of(server.public), server.process.pid, key)
    report("rushline", f"{ours:.1f} KiB each (target 4: {verdict(ours <= 4)})")
