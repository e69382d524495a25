"""Costs in instructions, beside auditd and bpftrace. in_guest.py counts them, in qemu."""

import json
import subprocess
from pathlib import Path

from guest import kernels, twin

from .results import Report
from .world import Broken, World

# Each with its target, as a ratio to bare.
WORKS = {
    "syscall": ("A system call of no interest", 1.00),
    "open": ("Open and close", 1.15),
    "read": ("Read 4 KiB", 1.10),
    "pipe": ("Write and read 4 KiB of text on a pipe", 1.8),
    "spawn": ("Fork and exec", 1.08),
    "accept": ("Connect, accept and close", 1.25),
    "tar": ("`tar` of 2,000 small files", 1.15),
}
MEMORY_TARGET = 32
JUDGED = "functions"


def fetch_kernel(build: Path) -> Path | None:
    """The first call needs the network."""
    return kernels.fetch("6.12", build / "kernels", [])


def make_guest(world: World) -> twin.Twin:
    cache = world.program.parent
    kernel = fetch_kernel(cache)
    if not kernel:
        raise Broken("apt offers no Debian cloud kernel 6.12 here")
    programs = [world.program, world.workload, world.workload.with_name("empty_hooks")]
    return twin.Twin(kernel, twin.copy_of_usr(cache / "usr"), programs, counts_instructions=True)


def count(world: World, _rounds: int, report: Report) -> None:
    """One round is enough, since the counts repeat."""
    lines: list[str] = []
    try:
        for line in make_guest(world).run("python3 -B -m benchmarks.in_guest"):
            lines.append(line)
    except subprocess.CalledProcessError as error:
        raise Broken("\n".join([str(error), *lines[-20:]])) from None
    costs = {row["watcher"]: row for row in map(json.loads, lines)}
    bare = costs.pop("bare")

    rows = []
    for work, (title, target) in WORKS.items():
        ratios = {name: round(row[work] / bare[work], 2) for name, row in costs.items()}
        rows.append([title, f"{bare[work]:,.0f}", *(f"{ratio:.2f}" for ratio in ratios.values()),
                     f"{target:.2f}", "yes" if ratios[JUDGED] <= target else "**no**"])
    is_small = costs[JUDGED]["memory"] <= MEMORY_TARGET
    rows.append(["Memory when idle, MiB", "", *(f"{row['memory']:.1f}" for row in costs.values()),
                 str(MEMORY_TARGET), "yes" if is_small else "**no**"])
    report.add_table(["work", "bare, instructions", *costs, "target", "met"], rows)
