"""The pages on one core, at a real catalogue's size and at ten times that."""

import csv
import http.client
import json
import random
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from harness import (
    HERE,
    Bench,
    Load,
    Server,
    Site,
    best,
    heading,
    need,
    report,
    report_load,
    report_ratio,
    site,
    wrk,
)
from seats import grants, rehearse

TARGET = 5000
VISITORS = 4000
SERVER_CORE, CLIENT_CORE = ["taskset", "-c", "0"], ["taskset", "-c", "1"]
FIELDS = ["id", "course", "capacity", "meetings"]
Row = tuple[str, str, str, str]


@dataclass(frozen=True)
class Crowd:
    """Signed-in people, on a server whose cookies are in the site's folder."""

    site: Site
    server: Server
    cookies: list[str]

    def browse(self, paths: Sequence[str], seconds: int, wrapper: Sequence[str] = ()) -> Load:
        folder = self.site.folder
        (folder / "paths").write_text("\n".join(paths))
        files = [folder / "cookies", folder / "paths"]
        script = HERE / "pages.lua"
        url = self.server.public
        return wrk(url, seconds, connections=64, script=script, arguments=files, wrapper=wrapper)

    def largest(self, paths: Sequence[str]) -> int:
        """Also makes sure that these are pages, since wrk would count a redirect too."""
        link, sizes = connect(self.server), []
        for cookie, path in zip(self.cookies, paths, strict=False):
            link.request("GET", path, headers={"Cookie": cookie})
            answer = link.getresponse()
            sizes.append(len(answer.read()))
            if answer.status != 200:
                sys.exit(f"{path} answered {answer.status}")
        return max(sizes)


def connect(server: Server) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(urlsplit(server.public).netloc)


def catalogue(bench: Bench) -> tuple[str, list[Row]]:
    """The real one if it was given, or else as many made-up sections."""
    if real := bench.catalogue:
        with real.open(newline="") as file:
            return "the UCSD catalogue", [
                (row["sec_id"], row["subj_course_id"], row["total_seats"], row["meetings"])
                for row in csv.DictReader(file, delimiter="\t")
            ]
    hours = [f"{days} {at}:00-{at}:50" for days in ["MWF", "TuTh"] for at in range(8, 19)]
    return "a made-up catalogue", [
        (f"{500000 + n}", f"D{n // 100} {n % 100 // 4}", "40", hours[n % len(hours)])
        for n in range(8688)
    ]


def fill(scratch: Site, rows: Sequence[Row], times: int) -> None:
    """Each further copy has ids and courses of its own. `i0` is what `grants` applies for."""
    with (scratch.folder / "items.csv").open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerows([FIELDS, ["i0", "", "", ""]])
        for mark in ["", *(f"X{copy}" for copy in range(1, times))]:
            sheet.writerows((mark + id_, mark + course, *rest) for id_, course, *rest in rows)
    scratch.run("import", "items", "items.csv", "--default=credits=4")
    scratch.load("rules", "rules.toml", 'max_credits = 18\npeople = "anyone"')


def gather(scratch: Site, server: Server, rows: Sequence[Row], times: int) -> Crowd:
    """Everyone applies for eight sections, which leaves most with the four that they may have."""
    key, chance, link = scratch.key(), random.Random(1), connect(server)
    timed = [row[0] for row in rows if ":" in row[3]]
    for first in range(0, VISITORS * times, 100):
        batch = [
            {"action": "apply", "person": f"s{person}", "items": [item]}
            for person in range(first, first + 100)
            for item in chance.sample(timed, 8)
        ]
        link.request("POST", "/v1/batch", json.dumps(batch), {"Authorization": f"Bearer {key}"})
        link.getresponse().read()
    cookies = []
    for line in scratch.run("links", *(f"s{n}" for n in range(VISITORS))).splitlines()[1:]:
        link.request("GET", line[line.index("/sign-in") :])
        answer = link.getresponse()
        answer.read()
        cookies.append(answer.headers["set-cookie"].split(";")[0])
    (scratch.folder / "cookies").write_text("\n".join(cookies))
    return Crowd(scratch, server, cookies)


def searches(rows: Sequence[Row]) -> list[str]:
    """A department, a course, a few letters or nothing, and a third of them with filters."""
    chance, paths = random.Random(1), []
    for _, course, *_ in chance.sample(rows, 500):
        words = chance.choice([course.split()[0], course, course.lower()[:2], ""])
        filters = chance.choice([{}, {}, {"day": "tue", "free": "1"}])
        paths.append("/search?" + urlencode({"q": words, **filters}))
    return paths


def pages(bench: Bench, rows: Sequence[Row], times: int) -> None:
    with site(bench) as scratch:
        fill(scratch, rows, times)
        with scratch.serve(*SERVER_CORE) as server:
            crowd = gather(scratch, server, rows, times)
            for name, paths in [("search", searches(rows)), ("history", ["/history"])]:
                began = time.monotonic()
                crowd.largest(paths[:1])
                report(f"the first {name} page", f"{(time.monotonic() - began) * 1000:.0f} ms")
            for name, paths in [("search", searches(rows)), ("timetable", ["/timetable"] * 500)]:
                runs = [crowd.browse(paths, bench.seconds, CLIENT_CORE) for _ in range(bench.runs)]
                report_load(f"{name} pages, up to {crowd.largest(paths) / 1000:.0f} KB", best(runs))
                if times == 1:
                    report_ratio(f"against {TARGET:,} a second", best(runs).per_second / TARGET, 1)
            report_load("history pages", crowd.browse(["/history"], 1, CLIENT_CORE))
            decide_while_searching(bench, crowd, searches(rows))


def decide_while_searching(bench: Bench, crowd: Crowd, paths: Sequence[str]) -> None:
    key = crowd.site.run("key", "create", "portal", "--role", "backend").strip()
    with ThreadPoolExecutor() as pool:
        searching = pool.submit(crowd.browse, paths, bench.seconds, CLIENT_CORE)
        deciding = grants(crowd.server, key, bench.seconds, connections=64)
        report_load("grants, while searches fill the same core", deciding)
        report_load("those searches", searching.result())


def rehearsal(bench: Bench, rows: Sequence[Row]) -> None:
    with site(bench) as scratch:
        fill(scratch, rows, 1)
        rehearse(scratch, "--pages", "--people=20000", "--over=20s")


def measure(bench: Bench) -> None:
    need("taskset")
    name, rows = catalogue(bench)
    heading(f"Pages on one core, with {name}")
    pages(bench, rows, 1)
    rehearsal(bench, rows)
    heading("Pages on one core, with ten times the items and people")
    pages(bench, rows, 10)
