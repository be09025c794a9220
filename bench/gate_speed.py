"""What the gate costs: requests a second on one core, memory for large bodies, a library call."""

import http.client
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import (
    HERE,
    Bench,
    Load,
    heading,
    memory_mb,
    need,
    report,
    report_ratio,
    run,
    scratch,
    site,
    started,
    wrk,
)

PAGE_PORT, NGINX_PORT = 18179, 18181
PAGE = f'server {{ listen 127.0.0.1:{PAGE_PORT}; return 200 "hello world, a small page"; }}'
PLAIN_PROXY = f"""
upstream page {{ server 127.0.0.1:{PAGE_PORT}; keepalive 256; keepalive_requests 100000000; }}
server {{
    listen 127.0.0.1:{NGINX_PORT} backlog=4096;
    location / {{ proxy_pass http://page; proxy_http_version 1.1; proxy_set_header Connection ""; }}
}}"""
GUARDED = f"""
[origin]
url = "http://127.0.0.1:{PAGE_PORT}"
threads = 1000

[[route]]
name = "page"
path = "/page"
limit = 500
"""
BLOCK = bytes(1 << 20)
GIGABYTE = 1 << 30


def measure(bench: Bench) -> None:
    throughput(bench)
    large_bodies(bench)
    heading("A library call, on one thread")
    print(run("cargo", "bench", "-q", "--bench", "bulkhead", cwd=HERE.parent), end="")


@contextmanager
def nginx(servers: str, port: int, core: int) -> Iterator[int]:
    """One nginx process on one core. Gives its id."""
    with scratch() as folder:
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr crit;\n"
            "events { worker_connections 16384; }\n"
            f"http {{ access_log off; keepalive_requests 100000000; {servers} }}"
        )
        command = ["nginx", "-p", str(folder), "-c", "nginx.conf"]
        with started("taskset", "-c", core, *command, port=port) as process:
            yield process.pid


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def throughput(bench: Bench) -> None:
    """Each proxy has one core to itself. The page and wrk are on another, or on two others."""
    need("nginx", "taskset")
    own, *others = sorted(os.sched_getaffinity(0))
    if not others:
        report("proxying on one core", "skipped: it takes a second core to drive it")
        return

    def once(url: str, pid: int, headers: str, seconds: int) -> tuple[Load, float]:
        before = cpu_seconds(pid)
        pinned = ["taskset", "-c", str(others[-1])]
        script = HERE / "gate_sessions.lua"
        load = wrk(f"{url}/page", seconds, script=script, arguments=[headers], wrapper=pinned)
        return load, (cpu_seconds(pid) - before) / load.requests * 1e6

    with ExitStack() as stack:
        stack.enter_context(nginx(PAGE, PAGE_PORT, others[0]))
        plain = stack.enter_context(nginx(PLAIN_PROXY, NGINX_PORT, own))
        folder = stack.enter_context(site(bench, GUARDED))
        gate = stack.enter_context(folder.serve("taskset", "-c", own))
        proxies = {
            "nginx, plain": (f"http://127.0.0.1:{NGINX_PORT}", plain),
            "rushline, with repeats, a bulkhead and a breaker": (gate.public, gate.process.pid),
        }
        for headers, sent in [
            ("few", "distinct sessions, few headers"),
            ("browser", "distinct sessions, browser headers"),
            ("anonymous", "no cookie, browser headers"),
        ]:
            heading(f"Proxying on one core: 256 connections, {sent}")
            for proxy in proxies.values():
                once(*proxy, headers, 1)
            # In turns, so that a noisy spell falls on both.
            rounds = [
                [once(*proxy, headers, bench.seconds) for proxy in proxies.values()]
                for _ in range(bench.runs)
            ]
            speeds = []
            for name, runs in zip(proxies, zip(*rounds, strict=True), strict=True):
                load, cpu = max(runs, key=lambda one: one[0].per_second)
                speeds.append(load.per_second)
                report(
                    name,
                    f"{load.per_second:,.0f} a second, {cpu:.1f} µs of CPU each, "
                    f"p99 {load.p99_ms:.1f} ms, {load.failed} failed",
                )
            report_ratio("rushline / nginx", speeds[1] / speeds[0], 1)


class Bulk(BaseHTTPRequestHandler):
    """Sends as many bytes as the path says, and counts those that it is sent."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        size = int(self.path[1:])
        self.send_head(size)
        for _ in range(size // len(BLOCK)):
            self.wfile.write(BLOCK)

    def do_PUT(self) -> None:
        size, received = int(self.headers["Content-Length"]), 0
        while block := self.rfile.read(min(len(BLOCK), size - received)):
            received += len(block)
        self.send_head(len(str(received)))
        self.wfile.write(str(received).encode())

    def send_head(self, size: int) -> None:
        self.send_response_only(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()


def transfer(url: str, method: str, size: int) -> None:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    headers = {"Cookie": "JSESSIONID=1"}
    if method == "GET":
        connection.request(method, f"/{size}", headers=headers)
        response = connection.getresponse()
        moved = sum(map(len, iter(lambda: response.read(len(BLOCK)), b"")))
    else:
        blocks = [BLOCK] * (size // len(BLOCK))
        connection.request(method, "/", blocks, headers | {"Content-Length": str(size)})
        moved = int(connection.getresponse().read())
    assert moved == size, f"{moved} of {size} bytes arrived"


def large_bodies(bench: Bench) -> None:
    heading("Large bodies")
    with ThreadingHTTPServer(("127.0.0.1", 0), Bulk) as origin:
        threading.Thread(target=origin.serve_forever, daemon=True).start()
        config = f'origin.url = "http://127.0.0.1:{origin.server_port}"'
        with site(bench, config) as folder, folder.serve() as gate:
            report("before any request", f"peak memory {memory_mb(gate.process.pid):.0f} MB")
            for size in [GIGABYTE // 8, GIGABYTE]:
                for method, what in [("GET", "download"), ("PUT", "upload")]:
                    began = time.monotonic()
                    transfer(gate.public, method, size)
                    seconds, peak = time.monotonic() - began, memory_mb(gate.process.pid)
                    report(
                        f"{size >> 20} MiB {what}", f"peak memory {peak:.0f} MB, {seconds:.1f} s"
                    )
        origin.shutdown()
