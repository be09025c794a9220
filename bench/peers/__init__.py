"""Starts the usual alternatives: Tomcat, PostgreSQL, Redis and HAProxy."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Argument, Load, need, run, scratch, started, wrk

FOLDER = Path(__file__).resolve().parent
# Below the ephemeral ports, any of which an earlier load may have left in TIME_WAIT.
POSTGRES_PORT = 15432
REDIS_PORT = 16379
TOMCAT_PORT = 18070
# Tomcat answers /stats here even while all its 50 threads are stuck.
STATS_PORT = TOMCAT_PORT + 1
HAPROXY_PORT = 18092
POSTGRES_URL = f"postgres://postgres@127.0.0.1:{POSTGRES_PORT}/postgres"
JVM_WARM_UP_SECONDS = 20
JARS = "tomcat10-embed-core tomcat10-annotations-api HikariCP postgresql slf4j-api slf4j-nop"
HAPROXY = """
global
    maxconn 9000
defaults
    mode http
    timeout client 60s
    timeout server 60s
    timeout connect 5s
    timeout queue 1s
    http-reuse always
listen guarded
    bind 127.0.0.1:{port}
    server origin {origin} maxconn {maxconn}
"""


@contextmanager
def postgres(wrapper: Callable[[Path], list[Argument]] | None = None) -> Iterator[str]:
    """A new PostgreSQL with its default durability, holding Tomcat's tables. Gives its URL.

    It runs under what `wrapper` makes in its folder.
    """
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
        command = [*as_user, *(wrapper(folder) if wrapper else []), *server, "-h", "127.0.0.1"]
        with started(*command, cwd=folder, port=POSTGRES_PORT):
            time.sleep(0.5)
            run(tools / "psql", "-q", "-f", FOLDER / "schema.sql", POSTGRES_URL)
            yield POSTGRES_URL


@contextmanager
def redis() -> Iterator[None]:
    need("redis-server", "redis-cli")
    durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    server = ["redis-server", "--bind", "127.0.0.1", "--port", str(REDIS_PORT), *durable]
    with scratch() as folder, started(*server, cwd=folder, port=REDIS_PORT):
        function = (FOLDER / "claim.lua").read_text()
        run("redis-cli", "-p", REDIS_PORT, "-x", "function", "load", given=function)
        yield


@contextmanager
def tomcat() -> Iterator[str]:
    """Gives its URL. Only its routes that take seats need `postgres` or `redis` running."""
    need("java")
    jdbc = f"jdbc:postgresql://127.0.0.1:{POSTGRES_PORT}/postgres?user=postgres"
    jars = [f"/usr/share/java/{name}.jar" for name in JARS.split()]
    if missing := [jar for jar in jars if not os.path.exists(jar)]:
        sys.exit(f"install {', '.join(missing)} first; see docs/figures.md")
    with scratch() as folder:
        java = ["java", f"-Djava.io.tmpdir={folder}", "-cp", ":".join(jars)]
        with started(*java, FOLDER / "Origin.java", TOMCAT_PORT, jdbc, port=STATS_PORT):
            yield f"http://127.0.0.1:{TOMCAT_PORT}"


@contextmanager
def haproxy(origin: str, maxconn: int) -> Iterator[str]:
    """Sends `origin` at most `maxconn` requests at once, from a queue of 1 s. Gives its URL."""
    need("haproxy")
    config = HAPROXY.format(
        port=HAPROXY_PORT, origin=origin.removeprefix("http://"), maxconn=maxconn
    )
    with scratch() as folder:
        (folder / "haproxy.cfg").write_text(config)
        with started("haproxy", "-db", "-f", folder / "haproxy.cfg", port=HAPROXY_PORT):
            yield f"http://127.0.0.1:{HAPROXY_PORT}"


def hot_item(url: str, route: str) -> Callable[[int], Load]:
    """Warms the JVM on one of Tomcat's ways to take a seat, and gives a way to run it."""

    def once(seconds: int) -> Load:
        # Each run starts far beyond the people of the one before.
        first_person = time.time_ns() // 1000 % 10**12
        return wrk(
            url, seconds, script=FOLDER / "apply.lua", arguments=[route, "hot", first_person]
        )

    once(JVM_WARM_UP_SECONDS)
    return once
