"""The command line of a suite."""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .. import pool, scenario
from ..__main__ import positive, run_in_modes
from ..result import BROKER_SENSORS
from . import installer

MODES = ["ebpf", "enforce"]

EPILOG = """examples:
  sudo {run}                every scenario, watched and then under --enforce
  sudo {run} --broker       every scenario under --broker, with root and without
  sudo {run} --latest       the same, with the newest releases
  sudo {run} NAME --keep    one scenario or file; keep traces and what arrived
  sudo {run} --mode none    do the scenarios work with no detector?

exit status: 0 if all passed, 1 if any failed, 2 for bad input, 77 if some could not run here"""


@dataclass
class Suite:
    folder: Path  # a Python package with scenarios/, fixtures.toml and worker.py
    description: str
    packages: dict[str, installer.Package]  # by the name that a scenario's "needs" gives
    broker_modes: list[str]

    @property
    def command(self) -> str:
        return f"tests/{self.folder.name}/run"


def parse_arguments(suite: Suite) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=suite.command, description=suite.description, epilog=EPILOG.format(run=suite.command),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a scenario, a glob, a folder or a .toml file")
    add("--latest", action="store_true", help="install the newest releases, not the pinned ones")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--mode", choices=[*MODES, *BROKER_SENSORS, "none"],
                       help="default: ebpf and enforce")
    modes.add_argument("--broker", action="store_true",
                       help=f"the modes {' and '.join(suite.broker_modes)}")
    add("--repeat", type=positive, default=1, metavar="N", help="run each scenario N times")
    add("--keep", action="store_true", help="keep traces, alerts and what arrived")
    add("--program", type=Path, metavar="FILE", help="a built credtrace; default: build one")
    add("--jobs", type=positive, default=min(os.cpu_count() or 1, 4), metavar="N",
        help="labs that run at once")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def run(suite: Suite, arguments: argparse.Namespace) -> int:
    scenarios = scenario.select(arguments.names, suite.folder)
    if os.geteuid():
        raise pool.LabError("the eBPF sensor needs root: use sudo")
    prefix = arguments.build / ("latest" if arguments.latest else "pinned")
    needs = {need for chosen in scenarios for need in chosen.needs}
    installer.install([package for need, package in suite.packages.items() if need in needs],
                      prefix, arguments.latest)
    # Only the lab's copy meets a need, even where the machine has a program of that name.
    folders = {need: str(package.folder(prefix)) for need, package in suite.packages.items()}
    for chosen in scenarios:
        chosen.needs = [folders.get(need, need) for need in chosen.needs]
    modes = suite.broker_modes if arguments.broker else MODES
    return run_in_modes(arguments, scenarios, [arguments.mode] if arguments.mode else modes,
                        prefix / "bin", f"{suite.folder.name}.worker")


def main(suite: Suite) -> int:
    try:
        return run(suite, parse_arguments(suite))
    except (scenario.ScenarioError, pool.LabError) as error:
        print(f"{suite.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
