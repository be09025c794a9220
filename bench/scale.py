"""Each command and API route at the usual size and at ten times that, and a rush beside them."""

import http.client
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import HERE, Bench, Server, Site, heading, report, report_load, run, site
from seats import grants, hot_site

ITEMS, PEOPLE, DECISIONS = 9_000, 20_000, 100_000
WORDS = ["Algebra", "Botany", "Ceramics", "Drama", "Ethics", "French", "Geology", "History"]
LATER_COMMANDS = [
    "import items items.csv --dry-run",
    "export items --output out.csv",
    "export items --output out.xlsx",
    "export people --output out.csv",
    "export seats --output seats.csv",
    "export waitlists --output out.csv",
    "export changes --output out.csv",
    "export journal --output out.jsonl",
    "import seats seats.csv",
    "check",
    "key list",
    "links",
    "explain p7",
    "audit",
    "slots add Court --from 2030-01-01 --until 2030-01-31 --hours 09:00-17:00 --length 1h",
    "item cancel i3 --reason Flooded",
    "backup copy.db",
    "restore copy.db --config restored.toml",
]
ROUTES: list[tuple[str, str, object]] = [
    ("GET", "/v1/items/i5", None),
    ("GET", "/v1/items", None),
    ("GET", "/v1/items?q=botany&day=mon&free=true", None),
    ("GET", "/v1/items?q=nothing+like+it", None),
    ("GET", "/v1/people/p7", None),
    ("POST", "/v1/people/p7/check", {"items": ["i8000"]}),
    ("POST", "/v1/people/p7/apply", {"items": ["i8000"]}),
    ("POST", "/v1/people/p7/confirm", {"items": ["i8000"]}),
    ("POST", "/v1/people/p7/cancel", {"items": ["i8000"]}),
    ("PATCH", "/v1/items/i5", {"title": "Renamed"}),
    ("PATCH", "/v1/people/p7", {"name": "Renamed"}),
    ("GET", "/v1/journal?after=50000", None),
    ("GET", "/v1/gate", None),
    ("GET", "/metrics", None),
]


def write_sheets(folder: Site, items: int, people: int) -> None:
    dice = random.Random(items)

    def item(n: int) -> str:
        days, hour = dice.choice(["MWF", "TuTh", "MW", "F"]), dice.randrange(8, 20)
        title = " and ".join(dice.sample(WORDS, 2))
        return f"i{n},{title},C {n // 3},{dice.randrange(10, 90)},{days} {hour}:00-{hour}:50\n"

    def person(n: int) -> str:
        return f"p{n},Student {n},p{n}@example.edu,year{n % 4}\n"

    for name, head, row, count in [
        ("items", "id,title,course,capacity,meetings", item, items),
        ("people", "id,name,email,groups", person, people),
        ("courses", "course,credits", lambda n: f"C {n},{2 + n % 3}\n", items // 3),
    ]:
        (folder.folder / f"{name}.csv").write_text(f"{head}\n" + "".join(map(row, range(count))))


def caller(server: Server, key: str) -> Callable[[str, str, object], None]:
    connection = http.client.HTTPConnection(server.private.removeprefix("http://"))

    def call(method: str, path: str, body: object) -> None:
        sent = None if body is None else json.dumps(body)
        connection.request(method, path, sent, {"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        if (text := response.read()) and response.status not in (200, 409):
            sys.exit(f"{method} {path}: {text.decode()}")

    return call


def seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def timings(bench: Bench, times: int) -> dict[str, float]:
    dice, taken = random.Random(times), {}

    def application() -> object:
        item = int(ITEMS * times * dice.random() ** 3)
        person = f"p{dice.randrange(PEOPLE * times)}"
        return {"action": "apply", "person": person, "items": [f"i{item}"], "waitlist": True}

    with site(bench) as folder:
        write_sheets(folder, ITEMS * times, PEOPLE * times)
        (folder.folder / "rules.toml").write_text("max_credits = 18")
        (folder.folder / "restored.toml").write_text('store = "restored.db"')
        for file in ["items.csv", "courses.csv", "people.csv", "rules.toml"]:
            kind = file.split(".")[0]
            taken[f"import {kind}"] = seconds(partial(folder.run, "import", kind, file))
        key = folder.key("operator")
        with folder.serve() as server:
            call = caller(server, key)
            for _ in range(DECISIONS * times // 1000):
                call("POST", "/v1/batch", [application() for _ in range(1000)])
            for route in ROUTES:
                runs = [seconds(partial(call, *route)) for _ in range(21)]
                taken[" ".join(route[:2])] = statistics.median(runs)
        began = time.monotonic()
        with folder.serve():
            taken["serve, until ready"] = time.monotonic() - began
        for command in LATER_COMMANDS:
            taken[command[:60]] = seconds(partial(folder.run, *command.split()))
    return taken


def beside_a_rush(bench: Bench) -> None:
    heading("Grants on 64 connections beside other work")
    with hot_site(bench) as (folder, key), ThreadPoolExecutor() as pool:
        write_sheets(folder, 100_000, 200_000)
        items = folder.folder / "items.csv"
        items.write_text(items.read_text().replace("\ni", "\nnew"))
        folder.load("rules", "rules.toml", 'people = "anyone"\nmax_credits = 18')
        with folder.serve() as server:
            call = caller(server, key)
            search = partial(call, "GET", "/v1/items?q=nothing+like+it", None)
            works: dict[str, Callable[[], object]] = {
                "nothing": lambda: None,
                "importing 100,000 items": partial(folder.run, "import", "items", "items.csv"),
                "importing 200,000 people": partial(folder.run, "import", "people", "people.csv"),
                "200 searches": lambda: [search() for _ in range(200)],
                "an export": partial(folder.run, "export", "seats", "--output=out.csv"),
            }
            for name, work in works.items():
                rush = pool.submit(grants, server, key, 5, connections=64)
                took = seconds(work)
                report_load(f"beside {name} ({took:.1f} s)", rush.result())


def measure(bench: Bench) -> None:
    heading(f"{ITEMS:,} items, {PEOPLE:,} people, {DECISIONS:,} decisions; and ten times each")
    usual, large = timings(bench, 1), timings(bench, 10)
    for name, time_taken in usual.items():
        figures = f"{time_taken * 1000:8.1f} ms {large[name] * 1000:8.1f} ms"
        report(name, f"{figures} {large[name] / time_taken:6.1f} times")
    beside_a_rush(bench)
    heading("A cancellation, inside the ledger")
    example = ["--release", "-p", "rushline-ledger", "--example", "waitlist_speed"]
    print(run("cargo", "run", "-q", *example, cwd=HERE.parent), end="")
