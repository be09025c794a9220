"""What an idle connection costs, after one request on it."""

import socket
import time
from contextlib import ExitStack

from client import allow_many_connections, request
from gate_speed import GUARDED, NGINX_PORT, PAGE, PAGE_PORT, PLAIN_PROXY, nginx
from harness import Bench, heading, memory_mb, port_of, report, site, verdict

CONNECTIONS = 15_000
OPENED_A_SECOND = 1_000


def kib_each(port: int, pid: int) -> float:
    """The process's growth, which leaves out the kernel's own memory for each socket."""
    with ExitStack() as opened:
        before, began = memory_mb(pid, "VmRSS"), time.monotonic()
        for number in range(CONNECTIONS):
            time.sleep(max(0, began + number / OPENED_A_SECOND - time.monotonic()))
            connection = opened.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.sendall(request("GET", "/page", Cookie=f"JSESSIONID={number}"))
            assert connection.recv(4096).startswith(b"HTTP/1.1 200")
        time.sleep(3)
        return (memory_mb(pid, "VmRSS") - before) * 1024 / CONNECTIONS


def measure(bench: Bench) -> None:
    heading(f"{CONNECTIONS:,} idle connections, opened at {OPENED_A_SECOND:,} a second")
    allow_many_connections()
    with nginx(PAGE, PAGE_PORT, 0):
        with nginx(PLAIN_PROXY, NGINX_PORT, 0) as pid:
            theirs = kib_each(NGINX_PORT, pid)
        report("nginx, beyond the table that it allocates at the start", f"{theirs:.1f} KiB each")
        with site(bench, GUARDED) as folder, folder.serve() as gate:
            ours = kib_each(port_of(gate.public), gate.process.pid)
        report("rushline", f"{ours:.1f} KiB each (target 4: {verdict(ours <= 4)})")
