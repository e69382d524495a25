"""Runs the benchmarks that are named, and prints their tables."""

import argparse
import os
import re
import sys
import time
from pathlib import Path

from . import broker, calls, footprint, instructions, jobs, scaling, tls
from .results import Report
from .world import Broken, World, leave_network

# Each with its number of rounds: fewer for the slow ones.
BENCHMARKS = {
    "instructions": (instructions.count, 1),
    "syscall": (calls.syscall, 7),
    "open": (calls.open_and_close, 21),
    "scan": (calls.scan, 7),
    "build": (jobs.build, 3),
    "npm": (jobs.npm, 7),
    "spawn": (calls.spawn, 7),
    "tls": (tls.sends, 5),
    "memory": (footprint.memory, 3),
    "start": (footprint.start, 7),
    "latency": (footprint.latency, 3),
    "replay": (scaling.replay, 3),
    "scaling": (scaling.watch, 3),
    "broker": (broker.beside_peers, 3),
    "leases": (broker.with_many_leases, 3),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"any of {', '.join(BENCHMARKS)}; the default is all")
    parser.add_argument("--rounds", type=int, metavar="N", help="more rounds give less spread")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark '{name}'")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else os.uname().machine}, {os.cpu_count()} cores, "
            f"Linux {os.uname().release}. Load average at the start: {os.getloadavg()[0]:.1f}.\n")


def main() -> int:
    arguments = parse_arguments()
    names = arguments.names or list(BENCHMARKS)
    if "instructions" in names:
        instructions.fetch_kernel(arguments.build)
    leave_network()
    print(describe_machine())
    report, status = Report(), 0
    for name in names:
        benchmark, rounds = BENCHMARKS[name]
        started = time.monotonic()
        try:
            with World(arguments.build / "credtrace",
                       arguments.build / "tests/bench/workload") as world:
                benchmark(world, arguments.rounds or rounds, report)
            print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        except (Broken, OSError) as error:
            print(f"{name}: NOT MEASURED: {error}", file=sys.stderr)
            status = 1
    print(report, end="")
    return status


sys.exit(main())
