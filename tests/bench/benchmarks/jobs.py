"""What whole jobs cost in CPU time, the watcher's own included."""

import json
import math
import os
import shutil
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .calls import COMPARED, time_operation
from .registry import HOST, VERSION, registry
from .results import Report, Samples, added, interleave
from .watchers import WATCHERS
from .world import Command, World, fake_token

SOURCE = Path(__file__).resolve().parents[3]
MODULES = ["base", "facts"]
PACKAGES = 60
LONG_BUILD = 30  # seconds of CPU time, at least

# Sets a job up in an empty folder, and returns its command.
Job = Callable[[Path], Command]


def prepare(world: World, job: Job, name: str) -> Command:
    folder = world.home / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return job(folder)


def beside_a_twin(world: World, job: Job, watcher: str,
                  instead: Command = ()) -> tuple[float, float]:
    """The CPU times of a job and of a bare copy, which take turns on one core.

    Whatever slows the core then slows both. Run one after the other, they differ by more than
    any watcher costs.
    """
    core = {max(os.sched_getaffinity(0))}
    commands = {watcher: instead or prepare(world, job, "job-1"),
                "bare": prepare(world, job, "job-2")}
    with ThreadPoolExecutor(initializer=os.sched_setaffinity, initargs=(0, core)) as pool:
        watched, bare = pool.map(lambda name: WATCHERS[name](world, commands[name], {}), commands)
    return watched.cpu, bare.cpu


def percent_more(seconds: float, bare: float) -> float:
    return 100 * (seconds / bare - 1)


def tracepoint_seconds(world: World, rounds: int, job: Job) -> float:
    """What two empty hooks add to the job's system calls: the floor for the eBPF sensor."""
    counts = world.folder / "counts"
    world.run(["strace", "-fc", "-U", "calls", "-o", counts, *prepare(world, job, "job-1")])
    calls = int(counts.read_text().split()[-2])
    times = time_operation(world, rounds, "syscall", ["bare", "empty hooks"], {})
    return calls * statistics.median(added(times["empty hooks"], times["bare"])) / 1e9


def add_ebpf_targets(world: World, rounds: int, report: Report, work: str, job: Job,
                     limit: float) -> None:
    """The twin cannot avoid the tracepoints, so their cost is taken out of its time."""
    floor = tracepoint_seconds(world, rounds, job)
    rows: dict[str, Samples] = {"": [], ", less credtrace's start": [], ", empty hooks alone": []}
    for _ in range(rounds):
        watched, twin = beside_a_twin(world, job, "eBPF")
        start, _ = beside_a_twin(world, job, "eBPF", instead=["true"])
        for samples, seconds in zip(rows.values(), (watched, watched - start, twin)):
            samples.append(percent_more(seconds, twin - floor))
    for detail, samples in rows.items():
        report.add_target(work + detail, samples, "% more CPU", limit)


def compare(world: World, rounds: int, report: Report, work: str, job: Job) -> float:
    """Returns the CPU time of the bare job."""
    def measure(name: str) -> float:
        return WATCHERS[name](world, prepare(world, job, "job-1"), {}).cpu

    measure("bare")  # fills the caches
    times = interleave(rounds, COMPARED, measure)
    report.add_costs(f"{work}, CPU s", times)
    return min(times["bare"])


def compiling(copies: int) -> Job:
    sources = sorted(path for name in MODULES for path in (SOURCE / "user" / name).rglob("*.c"))
    flags = f"-O2 -g -D_GNU_SOURCE -I{SOURCE}/include -I{SOURCE}/user"
    rules = [f"all: {n}.o\n{n}.o: {path}\n\t$(CC) {flags} -c -o $@ $<\n"
             for n, path in enumerate(sources * copies)]

    def job(folder: Path) -> Command:
        (folder / "Makefile").write_text("".join(rules))
        return ["make", "-s", "-C", folder, f"-j{os.cpu_count()}"]
    return job


def build(world: World, rounds: int, report: Report) -> None:
    job = compiling(1)
    seconds = compare(world, rounds, report, "A short C build", job)
    add_ebpf_targets(world, rounds, report, f"A C build of {LONG_BUILD} s",
                     compiling(math.ceil(LONG_BUILD / seconds)), 1)
    report.add_target("A short C build, preload sensor",
                      [percent_more(*beside_a_twin(world, job, "preload"))
                       for _ in range(4 * rounds)], "% more CPU", 3)


def npm(world: World, rounds: int, report: Report) -> None:
    dependencies = {f"package-{n}": VERSION for n in range(PACKAGES)}

    def job(folder: Path) -> Command:
        (folder / "package.json").write_text(json.dumps({"dependencies": dependencies}))
        return ["npm", "install", "--prefix", folder, "--cache", folder / "cache", "--no-audit",
                "--no-fund", "--no-update-notifier", "--globalconfig", folder / "none"]

    settings = world.home / ".npmrc"
    with registry(world) as lines:
        token = fake_token("npm_")
        settings.write_text(f"{lines}//{HOST}/:_authToken={token}\n")
        compare(world, rounds, report, "`npm install`", job)
        add_ebpf_targets(world, rounds, report, "`npm install`", job, 3)
    settings.unlink()
