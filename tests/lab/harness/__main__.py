"""The command line behind scripts/lab."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import pool, scenario, scoreboard
from .result import BROKER_SENSORS, Job, Result

EPILOG = """examples:
  sudo scripts/lab                            every scenario, on both sensors
  sudo scripts/lab codecov 'tls-*' --keep     a few, and keep their traces
  sudo scripts/lab ordinary --repeat 10       one folder of tests/lab/scenarios, ten times
  sudo scripts/lab --broker                   does any real secret get out of the broker's sandbox?
  sudo scripts/lab ./mine.toml --sensor none  does a new scenario deliver?

exit status: 0 if all passed, 1 if any failed, 2 for bad input, 77 if some could not run here"""


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/lab", epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Runs leaks and ordinary jobs under credtrace, and prints a scoreboard.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a scenario, a glob, a folder or a .toml file")
    add("--sensor", choices=["ebpf", "preload", "both", "none"],
        help="default: both as root, else preload; none runs no detector")
    add("--enforce", action="store_true", help="run under --enforce; with --sensor, do both")
    add("--broker", action="store_true", help="run under --broker, with each sensor chosen")
    add("--hooks", choices=["functions", "tracepoints"],
        help="where the eBPF sensor sees system calls; default: credtrace's own choice")
    add("--sample", type=positive, metavar="N", help="run only N scenarios, evenly spread")
    add("--repeat", type=positive, default=1, metavar="N", help="run each scenario N times")
    add("--keep", action="store_true", help="keep traces, alerts and what arrived")
    add("--program", type=Path, metavar="FILE", help="a built credtrace; default: build one")
    add("--jobs", type=positive, default=min(os.cpu_count() or 1, 4), metavar="N",
        help="labs that run at once")
    add("--list", action="store_true", help="name the scenarios, and run none")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def choose_modes(arguments: argparse.Namespace) -> list[str]:
    default = "both" if os.geteuid() == 0 else "preload"
    sensor = arguments.sensor or (None if arguments.enforce and not arguments.broker else default)
    modes = ["ebpf", "preload"] if sensor == "both" else [sensor] if sensor else []
    if arguments.broker and sensor == "none":
        raise pool.LabError("--broker needs a sensor")
    if arguments.broker:
        modes = ["broker" if mode == "ebpf" else "broker-user" for mode in modes]
    modes += ["enforce"] if arguments.enforce else []
    if os.geteuid() and {"ebpf", "broker", "enforce"} & set(modes):
        raise pool.LabError("the eBPF sensor needs root: use sudo, or --sensor preload")
    return modes


def applies(chosen: scenario.Scenario, mode: str) -> bool:
    """Enforcement has nothing to stop where no secret leaves."""
    if chosen.broker.only:
        return mode in BROKER_SENSORS or (mode == "none" and chosen.is_leak)
    if mode in BROKER_SENSORS:
        # ssh would look for its keys in root's own home.
        return not chosen.broker.never and not (mode == "broker-root" and "sshd" in chosen.needs)
    return mode != "enforce" or not chosen.is_leak or any(
        expected.secrets and expected.at for expected in chosen.expect)


def sample(scenarios: list[scenario.Scenario], count: int | None) -> list[scenario.Scenario]:
    """The list is in the order of its folders, so an even spread takes some of each."""
    count = min(count or len(scenarios), len(scenarios))
    return [scenarios[index * len(scenarios) // count] for index in range(count)]


def keep(result: Result, top: Path) -> None:
    folder = top / f"{result.job.scenario.name}.{result.job.mode}"
    if folder.exists() and not result.problems:
        return  # of several repeats, a failure is the one worth keeping
    folder.mkdir(exist_ok=True)
    for name, data in result.files.items():
        (folder / name).write_bytes(data)


def run(arguments: argparse.Namespace, scenarios: list[scenario.Scenario]) -> int:
    modes = choose_modes(arguments)
    return run_in_modes(arguments, scenarios, modes, arguments.build / "programs", "harness.worker",
                        arguments.hooks)


def run_in_modes(arguments: argparse.Namespace, scenarios: list[scenario.Scenario],
                 modes: list[str], programs: Path, worker: str, hooks: str | None = None) -> int:
    program = None if modes == ["none"] else pool.find_program(arguments.program, arguments.build)
    jobs = [Job(chosen, mode, hooks) for _ in range(arguments.repeat) for chosen in scenarios
            for mode in modes if applies(chosen, mode)]
    kept = Path(tempfile.mkdtemp(prefix="credtrace-lab-")) if arguments.keep else None
    results = []
    for result in pool.run_jobs(jobs, programs, program, arguments.jobs, worker):
        if result.problems or result.outcome == "skipped" or sys.stderr.isatty() or kept:
            print(scoreboard.progress(result), file=sys.stderr)
        if kept:
            keep(result, kept)
        result.files = {}
        results.append(result)

    print(scoreboard.render(results, modes))
    failed = sum(bool(result.problems) for result in results)
    skipped = sum(result.outcome == "skipped" for result in results)
    print(f"\n{len(results) - failed - skipped} passed, {failed} failed, {skipped} skipped"
          + (f"; files are in {kept}" if kept else ""), file=sys.stderr)
    return 1 if failed else 77 if skipped else 0


def main() -> int:
    arguments = parse_arguments()
    try:
        scenarios = sample(scenario.select(arguments.names), arguments.sample)
        if not arguments.list:
            return run(arguments, scenarios)
    except (scenario.ScenarioError, pool.LabError) as error:
        print(f"scripts/lab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    for chosen in scenarios:
        print(f"{chosen.name:32} {chosen.about}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
