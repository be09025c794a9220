"""The gate in front of a site in trouble: a reload storm, a slow route, a hung outside service."""

import asyncio
import re
import sys
import time
from collections import Counter

import peers
from client import request
from harness import HERE, Bench, heading, port_of, report, run, site, started

APP_PORT, OUTBOUND_PORT, SERVICE_PORT = 18183, 18184, 18185
ORIGIN = f'[origin]\nurl = "http://127.0.0.1:{peers.TOMCAT_PORT}"\n'
SLOW_ROUTE = '[[route]]\nname = "slow"\npath = "/slow"\nlimit = 25\nqueue = 100\ntimeout = "2s"\n'
OUTBOUND = f"""
[[outbound]]
name = "payments"
listen = "127.0.0.1:{OUTBOUND_PORT}"
url = "http://127.0.0.1:{SERVICE_PORT}"
limit = 25
timeout = "2s"
"""


def measure(bench: Bench) -> None:
    heading("Five people press F5 twenty times, with only origin.url set")
    with peers.tomcat(), site(bench, ORIGIN) as folder, folder.serve() as gate:
        asyncio.run(storm(port_of(gate.public)))
    heading("1,000 clients of a 3 s page with a limit of 25; half hang up, half time out")
    with peers.tomcat(), site(bench, ORIGIN + SLOW_ROUTE) as folder, folder.serve() as gate:
        asyncio.run(crowd("Tomcat behind rushline", port_of(gate.public), peers.STATS_PORT))
    run("cargo", "build", "-q", "--release", "--example", "axum_app", cwd=HERE.parent)
    with started(HERE.parent / "target/release/examples/axum_app", APP_PORT, port=APP_PORT):
        asyncio.run(crowd("axum with the library", APP_PORT, APP_PORT))
    heading("500 calls to a hung outside service, with a limit of 25 and a timeout of 2 s")
    with site(bench, OUTBOUND) as folder, folder.serve():
        asyncio.run(hung_service())


async def get(
    port: int, path: str, patience: float = 30, cookie: str = "", accept: str = "*/*"
) -> tuple[str, float]:
    """The whole response, or "" after hanging up, and the seconds that it took."""
    began = time.monotonic()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(request("GET", path, Accept=accept, Cookie=cookie, Connection="close"))
    try:
        response = (await asyncio.wait_for(reader.read(), patience)).decode()
    except TimeoutError:
        response = ""
    writer.close()
    return response, time.monotonic() - began


def statuses(answers: list[tuple[str, float]]) -> str:
    counts = Counter(response[9:12] or "hung up" for response, _ in answers)
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))


async def storm(port: int) -> None:
    """Each press hangs up on a page that holds one lock for 2 s, and asks again 150 ms later."""

    async def impatient() -> tuple[str, float]:
        page, _ = await get(port, "/page")
        cookie = "; ".join(re.findall(r"(?im)^set-cookie: ([^;\r]+)", page))
        for patience in [0.15] * 20 + [20]:
            answer = await get(port, "/locked?ms=2000", patience, cookie, "text/html")
            if answer[0][9:12] == "200":
                break
            await asyncio.sleep(max(0, 0.15 - answer[1]))
        return answer

    async def bystander(number: int) -> tuple[str, float]:
        await asyncio.sleep((number + 1) / 4)
        return await get(port, "/page", 0.5)

    answers = await asyncio.gather(*(impatient() for _ in range(5)), *map(bystander, range(20)))
    stats, _ = await get(peers.STATS_PORT, "/stats")
    report("the five", statuses(answers[:5]))
    report("a bystander's twenty pages", statuses(answers[5:]))
    report("Tomcat's runs of the page", stats.partition("\r\n\r\n")[2].strip())


async def crowd(name: str, port: int, stats_port: int) -> None:
    async def client(number: int) -> tuple[str, float]:
        await asyncio.sleep(number / 125)
        patience = 0.1 if number % 2 else 30
        return await get(port, "/slow?ms=3000", patience, f"JSESSIONID={number}")

    async def bystander(number: int) -> tuple[str, float]:
        await asyncio.sleep(number / 25)
        return await get(port, "/page")

    await get(port, "/page")
    answers = await asyncio.gather(*map(client, range(1000)), *map(bystander, range(200)))
    peak = re.findall(r"peak=(\d+)", (await get(stats_port, "/stats"))[0])[0]
    times = sorted(seconds * 1000 for _, seconds in answers[1000:])
    report(f"{name}: its own peak", f"{peak} ({statuses(answers[:1000])})")
    report(
        f"{name}: another page meanwhile",
        f"{statuses(answers[1000:])}, median {times[100]:.1f} ms, slowest {times[-1]:.1f} ms",
    )


async def hung_service() -> None:
    mended = False

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        if mended:
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        await reader.read()
        writer.close()

    async def caller(number: int) -> tuple[str, float]:
        await asyncio.sleep(number / 100)
        return await get(OUTBOUND_PORT, "/charge")

    async with await asyncio.start_server(serve, "127.0.0.1", SERVICE_PORT):
        answers = await asyncio.gather(*map(caller, range(500)))
        slowest = max(seconds for _, seconds in answers)
        report("while it hangs", f"{statuses(answers)}; the slowest took {slowest:.3f} s")
        mended, began = True, time.monotonic()
        while (await get(OUTBOUND_PORT, "/charge"))[0][9:12] != "200":
            if time.monotonic() - began > 30:
                sys.exit("the outbound service did not recover")
            await asyncio.sleep(0.01)
        report("once it is mended", f"the first 200 after {time.monotonic() - began:.2f} s")
