"""Starts the usual alternatives, from the folder that the benchmark was given."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Load, need, run, scratch, started, wrk

POSTGRES_PORT = 55432
REDIS_PORT = 56379
TOMCAT_PORT = 18070
POSTGRES_URL = f"postgres://postgres@127.0.0.1:{POSTGRES_PORT}/postgres"
JVM_WARM_UP_SECONDS = 20


@contextmanager
def postgres(peers: Path | None) -> Iterator[str]:
    """A new PostgreSQL with its default durability, holding the peers' tables. Gives its URL."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not versions:
        sys.exit("install postgresql first; see docs/figures.md")
    tools = versions[-1]
    with scratch() as folder:
        as_user = []
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
            as_user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        run(*as_user, tools / "initdb", "-D", "data", "-A", "trust", "-U", "postgres", cwd=folder)
        server = [str(tools / "postgres"), "-D", "data", "-p", str(POSTGRES_PORT), "-k", ""]
        with started(*as_user, *server, "-h", "127.0.0.1", cwd=folder, port=POSTGRES_PORT):
            time.sleep(0.5)
            if peers:
                run(tools / "psql", "-q", "-f", peers / "schema.sql", POSTGRES_URL)
            yield POSTGRES_URL


@contextmanager
def redis(peers: Path) -> Iterator[None]:
    need("redis-server", "redis-cli")
    durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    server = ["redis-server", "--bind", "127.0.0.1", "--port", str(REDIS_PORT), *durable]
    with scratch() as folder, started(*server, cwd=folder, port=REDIS_PORT):
        function = (peers / "claim.lua").read_text()
        run("redis-cli", "-p", REDIS_PORT, "-x", "function", "load", given=function)
        yield


@contextmanager
def tomcat(peers: Path) -> Iterator[str]:
    """Gives its URL. Only its routes that take seats need `postgres` or `redis` running."""
    need("java")
    jdbc = f"jdbc:postgresql://127.0.0.1:{POSTGRES_PORT}/postgres?user=postgres"
    with started("sh", peers / "origin", TOMCAT_PORT, jdbc, port=TOMCAT_PORT):
        yield f"http://127.0.0.1:{TOMCAT_PORT}"


def hot_item(peers: Path, url: str, route: str) -> Callable[[int], Load]:
    """Warms the JVM on one of Tomcat's ways to take a seat, and gives a way to run it."""

    def once(seconds: int) -> Load:
        # Each run starts far beyond the people of the one before.
        first_person = time.time_ns() // 1000 % 10**12
        return wrk(url, seconds, script=peers / "apply.lua", arguments=[route, "hot", first_person])

    once(JVM_WARM_UP_SECONDS)
    return once
