"""The command line behind tests/agents/run."""

import argparse
import os
import sys
from pathlib import Path

from harness import pool, scenario
from harness.__main__ import positive, run_in_modes

from . import tools

SUITE = Path(__file__).resolve().parent
MODES = ["ebpf", "enforce"]

EPILOG = """examples:
  sudo tests/agents/run                        every scenario, watched and then under --enforce
  sudo tests/agents/run --latest               the same, with the newest releases
  sudo tests/agents/run codex --keep           one agent; keep traces and what arrived
  sudo tests/agents/run '*-dotenv' --mode none do the sessions work with no detector?

exit status: 0 if all passed, 1 if any failed, 2 for bad input, 77 if some could not run here"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/agents/run", epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Runs real coding agents under credtrace, against mock model APIs.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a scenario, a glob, a folder or a .toml file")
    add("--latest", action="store_true", help="install the newest releases, not the pinned ones")
    add("--mode", choices=[*MODES, "none"], help="default: ebpf and enforce")
    add("--repeat", type=positive, default=1, metavar="N", help="run each scenario N times")
    add("--keep", action="store_true", help="keep traces, alerts and what arrived")
    add("--program", type=Path, metavar="FILE", help="a built credtrace; default: build one")
    add("--jobs", type=positive, default=min(os.cpu_count() or 1, 4), metavar="N",
        help="labs that run at once")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def run(arguments: argparse.Namespace) -> int:
    scenarios = scenario.select(arguments.names, SUITE)
    if os.geteuid():
        raise pool.LabError("the eBPF sensor needs root: use sudo")
    prefix = arguments.build / ("latest" if arguments.latest else "pinned")
    needs = {need for chosen in scenarios for need in chosen.needs}
    for package, version in tools.install(prefix, needs, arguments.latest).items():
        print(package, version, flush=True)
    return run_in_modes(arguments, scenarios, [arguments.mode] if arguments.mode else MODES,
                        prefix / "bin", "agents.worker")


def main() -> int:
    try:
        return run(parse_arguments())
    except (scenario.ScenarioError, pool.LabError) as error:
        print(f"tests/agents/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
