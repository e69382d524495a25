"""scripts/demo: four of the lab's scenarios with credtrace's own words, and a replay."""

import argparse
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from . import pool, scenario
from .result import Job, Result
from .trial import LOG, RECORDS, TRACE

STEPS = {
    "curl-github": "A token goes to its own service",
    "sandbox-local-server": "A static local_server prints and serves its environment",
    "file-to-http": "An AWS credentials file is sent to a collector",
    "sandbox-local-server-brokered": "Under the broker, the same local_server has only a decoy",
}
BROKER_MODES = {"ebpf": "broker", "preload": "broker-user"}


def heading(number: int, title: str) -> None:
    bold, plain = ("\033[1m", "\033[0m") if sys.stdout.isatty() and not os.environ.get(
        "NO_COLOR") else ("", "")
    print(f"\n{bold}{number}. {title}{plain}\n")


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "   "), flush=True)


def show_step(result: Result) -> None:
    chosen = result.job.scenario
    script = chosen.run.strip()
    command = f"--broker -- bash -c '{script}'" if chosen.broker.only else f"-- {script}"
    show("".join(f"# {name}={text}\n" for name, text in chosen.env.items())
         + "".join(f"# ~/{name} holds a key\n" for name in chosen.files)
         + f"$ credtrace run {command}\n\n"
         + (result.files.get("received-stdout", b"").decode() if chosen.broker.only else "")
         + result.files.get(LOG.name, b"").decode() + result.files.get("after.log", b"").decode())
    for problem in result.problems:
        show(f"FAILED: {problem}")


def replay(program: Path, result: Result) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for name in (TRACE.name, RECORDS.name):
            Path(folder, name).write_bytes(result.files.get(name, b""))
        args = ["replay", TRACE.name, "--expect", RECORDS.name]
        done = subprocess.run([program, *args], cwd=folder, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, check=False)
    show(f"$ credtrace {' '.join(args)}\n\n{done.stdout}")
    return done.returncode == 0


def demonstrate(program: Path, programs: Path) -> bool:
    sensor = "ebpf" if os.geteuid() == 0 else "preload"
    print(f"The {sensor} sensor watches a private network. Every credential in it is fake.")
    if sensor == "preload":
        print("It cannot see into a static program, and says so. Use sudo for the eBPF sensor.")

    jobs = [Job(chosen, BROKER_MODES[sensor] if chosen.broker.only else sensor)
            for chosen in scenario.select(list(STEPS))]
    results = []
    for number, result in enumerate(pool.run_jobs(jobs, programs, program, labs=1), 1):
        heading(number, STEPS[result.job.scenario.name])
        show_step(result)
        results.append(result)
    heading(len(STEPS) + 1, "The recording replays to the same alerts")
    return replay(program, results[-1]) and not any(
        result.problems or result.outcome == "skipped" for result in results)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/demo", description="Shows credtrace catching leaks of fake credentials.")
    parser.add_argument("--program", type=Path, metavar="FILE",
                        help="a built credtrace; default: build one")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    try:
        program = pool.find_program(arguments.program, arguments.build)
        if not demonstrate(program, arguments.build / "programs"):
            raise pool.LabError("a step did not go as it should")
    except pool.LabError as error:
        print(f"scripts/demo: {error}", file=sys.stderr)
        return 1
    print(f"\nTry it on a command of your own: {os.path.relpath(program)} run -- COMMAND")
    return 0


if __name__ == "__main__":
    sys.exit(main())
