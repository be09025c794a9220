"""The gate: its cost beside nginx, and how it holds up when the origin does not."""

import gate_faults
import gate_speed
from harness import Bench


def measure(bench: Bench) -> None:
    gate_speed.measure(bench)
    gate_faults.measure(bench)
