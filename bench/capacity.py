"""How close `rehearse --find-capacity` comes, on sites whose capacity is known."""

import json
import time

import mock_site
import peers
import surge_sites
from harness import Bench, heading, report, site


def measure(bench: Bench) -> None:
    heading("rehearse --find-capacity, with its defaults")
    for kind in mock_site.KINDS:
        with surge_sites.mock(kind) as origin, origin.fresh() as running:
            search(bench, f"{kind}, 100 a second", running.url, "/")
    with peers.tomcat() as url:
        search(bench, "Tomcat's 50 threads at 100 ms, 500 a second", url, "/slow?ms=100")


def search(bench: Bench, name: str, url: str, path: str) -> None:
    with site(bench) as scratch:
        (scratch.folder / "paths.txt").write_text(path)
        options, began = ["--find-capacity", "--json", "--paths=paths.txt"], time.monotonic()
        found = json.loads(scratch.run("rehearse", "--url", url, *options))
    seconds, steps = time.monotonic() - began, len(found["steps"])
    report(name, f"{found['capacity']:.0f}, in {steps} steps and {seconds:.0f} s")
