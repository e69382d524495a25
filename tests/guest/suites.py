"""The command line behind tests/guest/suites: whole suites on both kinds of hooks, in guests."""

import argparse
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import pool, scenario

from . import kernels, twin

GUESTS = min(os.cpu_count() or 1, 8)
PROGRAMS = ["credtrace", "credtrace-launch", "libcredtrace-preload.so", "record_events",
            "tests/bench/empty_hooks"]
CHOICE = (f"CREDTRACE={twin.BUILD}/credtrace PYTHONPATH=$PYTHONPATH:tests/cli "
          "python3 -B -m unittest -v guest.test_function_hooks")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="tests/guest/suites", usage="%(prog)s [OPTION]... SUITE [NAME]... [LAB OPTION]...",
        description="Runs a suite in qemu, where the kernel allows hooks on functions.",
        epilog="Other options, such as --enforce, go to scripts/lab.")
    parser.add_argument("suite", choices=["conformance", "choice", "lab"],
                        help="conformance runs on both kinds of hooks, choice tests which kind a "
                             "monitor uses, and lab runs on functions")
    parser.add_argument("names", nargs="*", metavar="NAME", help="scenarios; default: all")
    parser.add_argument("--kernel", choices=list(kernels.PACKAGES), default="6.12")
    parser.add_argument("--guests", type=int, default=GUESTS, metavar="N", help="at once")
    parser.add_argument("--built", type=Path, required=True, metavar="FOLDER",
                        help="a build with its tests, and without the sanitizers")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_known_intermixed_args()


def conformance_scripts() -> dict[str, str]:
    return {hooks: f"cd tests/conformance && SENSOR=ebpf HOOKS={hooks} "
                   f"RECORDER={twin.BUILD}/record_events python3 -B -m unittest"
            for hooks in ("functions", "tracepoints")}


def lab_scripts(scenarios: list[scenario.Scenario], guests: int,
                options: list[str]) -> dict[str, str]:
    """With --keep, the lab prints each result as it comes."""
    command = ["python3", "-B", "-m", "harness", "--build", str(twin.BUILD), "--jobs", "1",
               "--program", f"{twin.BUILD}/credtrace", "--hooks", "functions", "--keep",
               *(options or ["--sensor", "ebpf"])]
    names = [chosen.name for chosen in scenarios]
    return {f"guest {n + 1}": shlex.join([*command, *names[n::guests]]) + " >/dev/null"
            for n in range(min(guests, len(names)))}


def run(guest: twin.Twin, label: str, script: str) -> int:
    try:
        for line in guest.run(script):
            print(f"{label}: {line}", flush=True)
    except subprocess.CalledProcessError as error:
        return error.returncode
    return 0


def main() -> int:
    arguments, options = parse_arguments()
    kernel = kernels.fetch(arguments.kernel, arguments.build / "kernels", [])
    if not kernel:
        print(f"SKIPPED: apt offers no Debian cloud kernel {arguments.kernel} here")
        return 77
    built = [arguments.built / name for name in PROGRAMS]
    scripts = {"choice": CHOICE} if arguments.suite == "choice" else conformance_scripts()
    if arguments.suite == "lab":
        try:
            scenarios = scenario.select(arguments.names)
        except scenario.ScenarioError as error:
            sys.exit(f"tests/guest/suites: {error}")
        built.append(arguments.build / "programs")
        pool.build_programs(built[-1], {need for chosen in scenarios for need in chosen.needs})
        scripts = lab_scripts(scenarios, arguments.guests, options)

    guest = twin.Twin(kernel, twin.copy_of_usr(arguments.build / "usr"), built)
    with ThreadPoolExecutor(len(scripts)) as executor:
        statuses = set(executor.map(lambda label: run(guest, label, scripts[label]), scripts))
    return 1 if statuses - {0, 77} else max(statuses)


if __name__ == "__main__":
    sys.exit(main())
