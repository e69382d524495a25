"""The command line behind tests/guest/run."""

import argparse
import os
import pickle
import platform
import subprocess
import sys
from pathlib import Path

from harness import pool, scoreboard

from . import arm64, kernels
from .boot import Report

CONSOLE_TAIL = 60  # lines


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/guest/run",
        description="Boots Debian's kernels in qemu, and runs core scenarios on each.",
        epilog="exit status: 0 if all passed, 1 if any failed, 77 if a kernel is not to be had")
    parser.add_argument("--kernel", choices=list(kernels.PACKAGES), help="default: each of them")
    parser.add_argument("--arch", choices=["amd64", "arm64"], default="amd64",
                        help="arm64 is cross-compiled, and runs the preload sensor too")
    parser.add_argument("--program", type=Path, metavar="FILE",
                        help="a built credtrace; default: build one")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def passed(series: str, guest: subprocess.Popen[bytes], build: Path) -> bool:
    answer, _ = guest.communicate()
    if guest.returncode:
        print(f"Linux {series}: FAILED to start")
        return False
    report = Report(**pickle.loads(answer))
    console = build / f"console-{series}.txt"
    console.write_text(report.console)
    print(f"Linux {report.release or series}")
    print("\n".join(scoreboard.progress(result) for result in report.results))
    if report.monitor_status == 0 and not any(result.problems for result in report.results):
        return True
    print(f"FAILED. The monitor's exit status was {report.monitor_status}. The end of {console}:")
    print("\n".join(report.console.splitlines()[-CONSOLE_TAIL:]))
    return False


def main() -> int:
    arguments = parse_arguments()
    if platform.machine() != "x86_64":
        print("SKIPPED: the guests are built on x86-64")
        return 77
    if not os.access("/dev/net/tun", os.W_OK):
        print("SKIPPED: a guest's network needs /dev/net/tun; try sudo")
        return 77
    try:
        if arguments.arch == "arm64":
            arguments.build /= "arm64"
            apt = arm64.apt_options(arguments.build / "apt")
            root = arm64.make_root(arguments.build / "apt")
            program = arguments.program or arm64.build(root, arguments.build / "build")
        else:
            apt, root = [], Path("/")
            program = pool.find_program(arguments.program, arguments.build)
        fetched = {series: kernels.fetch(series, arguments.build / "kernels", apt)
                   for series in ([arguments.kernel] if arguments.kernel else kernels.PACKAGES)}
    except (pool.LabError, subprocess.CalledProcessError) as error:
        print(f"tests/guest/run: {error}", file=sys.stderr)
        return 2

    guests = {series: pool.start_isolated([], "guest.boot", arguments.arch, root, folder,
                                          program.resolve())
              for series, folder in fetched.items() if folder}
    try:
        verdicts = [passed(series, guest, arguments.build) for series, guest in guests.items()]
    finally:
        for guest in guests.values():
            guest.kill()
    for series in fetched.keys() - guests.keys():
        print(f"SKIPPED: apt offers no Debian cloud kernel {series} here")
    return 1 if not all(verdicts) else 77 if len(guests) < len(fetched) else 0


if __name__ == "__main__":
    sys.exit(main())
