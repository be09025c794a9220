"""What every benchmark needs: processes that are always stopped, wrk, and a table of results."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
Argument = str | int | Path


@dataclass(frozen=True)
class Bench:
    """One run's settings."""

    binary: Path
    catalogue: Path | None
    seconds: int
    runs: int
    sites: Sequence[str]
    contenders: Sequence[str]


@dataclass(frozen=True)
class Load:
    """What wrk measured. `failed` counts socket errors and answers other than 2xx or 3xx."""

    requests: int
    seconds: float
    failed: int
    p99_ms: float

    @property
    def per_second(self) -> float:
        return (self.requests - self.failed) / self.seconds


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    public: str
    private: str


@dataclass(frozen=True)
class Site:
    """A scratch folder with a rushline.toml."""

    bench: Bench
    folder: Path

    def run(self, *arguments: Argument) -> str:
        return run(self.bench.binary, *arguments, cwd=self.folder)

    def load(self, kind: str, name: str, content: str) -> None:
        (self.folder / name).write_text(content)
        self.run("import", kind, name)

    def key(self, role: str = "backend") -> str:
        return self.run("key", "create", role, "--role", role).strip()

    @contextmanager
    def serve(self, *wrapper: Argument) -> Iterator[Server]:
        """Runs `rushline serve`, under `wrapper` if given, from the moment that it is ready."""
        with started(*wrapper, self.bench.binary, "serve", cwd=self.folder, piped=True) as process:
            assert process.stdout is not None
            lines = [process.stdout.readline() for _ in range(2)]
            if not all(lines):
                sys.exit("rushline serve did not start")
            yield Server(process, *(line.split()[-1] for line in lines))


@contextmanager
def site(bench: Bench, config: str = "") -> Iterator[Site]:
    with scratch() as folder:
        ports = 'listen = "127.0.0.1:0"\nprivate_listen = "127.0.0.1:0"\n'
        (folder / "rushline.toml").write_text(ports + config)
        yield Site(bench, folder)


@contextmanager
def scratch() -> Iterator[Path]:
    # /tmp is often in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(prefix="rushline-bench-", dir="/var/tmp") as folder:
        yield Path(folder)


def run(*command: Argument, cwd: Path | None = None, given: str | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, input=given, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@contextmanager
def started(
    *command: Argument, cwd: Path | None = None, port: int | None = None, piped: bool = False
) -> Iterator[subprocess.Popen[str]]:
    """A process for the length of the block, from the moment that it listens on `port`."""
    if port is not None and is_listening(port):
        sys.exit(f"port {port} is in use by something else")
    process = subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        stdout=subprocess.PIPE if piped else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + 60
        while port is not None and not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start on port {port}")
            time.sleep(0.05)
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)


def slow_sync(folder: Path) -> list[Argument]:
    """Builds slow_sync.c in `folder`, and gives the wrapper that runs a program with it."""
    library = folder / "slow_sync.so"
    run("cc", "-shared", "-fPIC", "-o", library, HERE / "slow_sync.c")
    return ["env", f"LD_PRELOAD={library}"]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def need(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"install {', '.join(missing)} first; see docs/figures.md")


def wrk(
    url: str,
    seconds: int,
    *,
    connections: int = 256,
    script: Path | None = None,
    arguments: Sequence[Argument] = (),
    options: Sequence[Argument] = (),
    wrapper: Sequence[Argument] = (),
) -> Load:
    need("wrk")
    sizes = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "--latency"]
    scripted: list[Argument] = ["-s", script] if script else []
    out = run(*wrapper, "wrk", *sizes, *options, *scripted, url, "--", *arguments)
    total = re.search(r"(\d+) requests in", out)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", out)
    p99 = re.search(r"99%\s+([\d.]+)(us|ms|s)", out)
    if not (total and rate and p99 and int(total[1])):
        sys.exit(f"wrk got no answers:\n{out}")
    errors = " ".join(re.findall(r"(?:Socket errors|3xx responses):(.*)", out))
    return Load(
        requests=int(total[1]),
        seconds=int(total[1]) / float(rate[1]),
        failed=sum(map(int, re.findall(r"\d+", errors))),
        p99_ms=float(p99[1]) * {"us": 0.001, "ms": 1, "s": 1000}[p99[2]],
    )


def best(loads: Sequence[Load]) -> Load:
    return max(loads, key=lambda load: load.per_second)


def in_turns(bench: Bench, ways: dict[str, Callable[[int], Load]]) -> dict[str, Load]:
    """Reports each way's best run. They take turns, so that a noisy spell falls on all."""
    rounds = [[way(bench.seconds) for way in ways.values()] for _ in range(bench.runs)]
    bests = dict(zip(ways, map(best, zip(*rounds, strict=True)), strict=True))
    for name, load in bests.items():
        report_load(name, load)
    return bests


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    """A process's peak memory, or with `VmRSS` its present memory."""
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found is not None
    return int(found[1]) / 1024


def metric(server: Server, name: str) -> int:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server.private + "/metrics") as metrics:
        found = re.search(rf"^{re.escape(name)} (\d+)", metrics.read().decode(), re.MULTILINE)
    assert found is not None, f"there is no metric {name}"
    return int(found[1])


def port_of(url: str) -> int:
    return int(url.rsplit(":", 1)[1])


def heading(title: str) -> None:
    print(f"\n## {title}\n", flush=True)


def report(what: str, figure: str) -> None:
    print(f"{what:<62} {figure}", flush=True)


def report_load(what: str, load: Load, each: int = 1) -> None:
    """`each` is the number of commands in a request."""
    failed = f", {load.failed / load.requests:.1%} failed" if load.failed else ""
    report(what, f"{load.per_second * each:,.0f} a second, p99 {load.p99_ms:.1f} ms{failed}")


def report_ratio(what: str, ratio: float, target: float) -> None:
    report(what, f"{ratio:.2f} times (target {target:g}: {verdict(ratio >= target)})")


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
