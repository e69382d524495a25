"""How fast a replay is, and how costs grow with ten times the work."""

import contextlib
import gzip
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

from harness.pool import own_cgroup

from .footprint import memory_mib, processes_of, total_mib
from .results import Report, added, interleave
from .watchers import WATCHERS, cpu_seconds, serving
from .world import Broken, Command, Record, World, fake_tokens, sink

FACTS = 100_000
RULES = 100
PROCESSES = 200
SECRETS = 100
CONNECTIONS = 10_000
SANDBOXES = 200
WHOLE_WATCH = {"start", "rules", "sandbox", "credential", "end"}
SESSION = """
for request in $(seq 30); do curl -sm 0.01 "http://127.0.0.1:9000/page/$request" | cat; done
cat .aws/credentials | gzip | cat >/dev/null
"$0" crowd 50
"$0" leak 1
"""


def record_session(world: World) -> list[Record]:
    trace = world.folder / "session.gz"
    world.add_aws_key()
    with sink():
        world.run([*world.watched("--record", trace), "sh", "-c", SESSION, world.workload])
    return [json.loads(line) for line in gzip.decompress(trace.read_bytes()).splitlines()]


def template(fact: Record) -> str:
    """The fact's line, with places for a new time and for new processes' start."""
    changed = {key: [fact[key][0], "START"] for key in ("process", "parent") if key in fact}
    line = json.dumps(fact | changed | {"time": "%(time)d"}, separators=(",", ":"))
    return line.replace('"START"', "%(start)d") + "\n"


def write_trace(path: Path, session: list[Record], count: int) -> Path:
    """A real session, over and over, each time with new processes."""
    header, *facts = session
    *opening, end = [template(fact) for fact in facts if fact["type"] in WHOLE_WATCH]
    body = [template(fact) for fact in facts if fact["type"] not in WHOLE_WATCH]
    lines = [*opening, *(body[n % len(body)] for n in range(count - len(opening) - 1)), end]
    began = int(facts[0]["time"])
    with gzip.open(path, "wt", compresslevel=1) as trace:
        print(json.dumps(header), file=trace)
        trace.writelines(line % {"time": began + n * 1_000_000,
                                 "start": 1 + max(n - len(opening), 0) // len(body)}
                         for n, line in enumerate(lines))
    return path


def write_rules(path: Path, count: int) -> Path:
    rules = [{"id": f"tool-{n}", "title": "a tool ran", "severity": "low",
              "match": {"fact": "exec", "executable": f"tool-{n}"}} for n in range(count)]
    path.write_text(json.dumps({"version": 1, "rules": rules}))
    return path


def compare_sizes(report: Report, rounds: int, work: str, unit: str, size: int,
                  measure: Callable[[int], float]) -> list[float]:
    """Returns the samples for the larger size."""
    small, large = interleave(rounds, ["1", "10"], lambda n: measure(int(n) * size)).values()
    report.add_growth(work.format(size), small, large, unit)
    return large


def replay(world: World, rounds: int, report: Report) -> None:
    session = record_session(world)
    traces = {count: write_trace(world.folder / f"{count}.gz", session, count)
              for count in (FACTS, 10 * FACTS)}
    command = [world.program, "replay", "--json", "/dev/null", "--log", "/dev/null"]
    peak = world.folder / "peak"

    def peak_mib(count: int) -> float:
        world.run(["time", "-f", "%M", "-o", peak, *command, traces[count]])
        return int(peak.read_text()) / 1024

    def with_rules(count: int) -> float:
        rules = write_rules(world.folder / "rules.json", count)
        return world.run([*command, "--rules", rules, traces[FACTS]]).seconds

    seconds = compare_sizes(report, rounds, "Replay of {:,} facts", "s", FACTS,
                            lambda count: world.run([*command, traces[count]]).seconds)
    report.add_target("Replay", [10 * FACTS / taken for taken in seconds], "facts/s", 250_000,
                      at_least=True)
    compare_sizes(report, 1, "Peak memory in a replay of {:,} facts", "MiB", FACTS, peak_mib)
    compare_sizes(report, rounds, "Replay with {:,} more rules", "s", RULES, with_rules)


def wait_for_summaries(world: World, count: int) -> None:
    deadline = time.monotonic() + 60
    while world.json.read_text().count('"verdict"') < count:
        if time.monotonic() > deadline:
            raise Broken(f"the monitor did not see {count} sandboxes end")
        time.sleep(0.1)


def host_sandboxes(world: World, count: int) -> tuple[float, float]:
    """A monitor's CPU seconds for so many sandboxes, and its MiB while all of them are alive."""
    if not (above := own_cgroup()):
        raise Broken("this needs a cgroup v2")
    top = above / world.folder.name
    units = [top / f"job-{n}.service" for n in range(count + 1)]
    reading, writing = os.pipe()
    world.json.unlink(missing_ok=True)
    with contextlib.ExitStack() as stack:
        for cgroup in top, *units:
            cgroup.mkdir()
            stack.callback(cgroup.rmdir)
        monitor = stack.enter_context(serving(
            world, [world.program, "monitor", "--cgroup", top, "--json", world.json,
                    "--runtime-dir", world.folder / "run"], world.folder / "log", "watching"))
        before = sum(map(cpu_seconds, processes_of(monitor)))
        enter = ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec cat']
        with open(reading) as gate, open(writing, "w"):
            for unit in units[1:]:
                stack.enter_context(world.start([*enter, unit], fake_tokens(1), stdin=gate))
            world.run([*enter, units[0]])
            wait_for_summaries(world, 1)
            memory = total_mib(monitor)
        wait_for_summaries(world, len(units))
        return sum(map(cpu_seconds, processes_of(monitor))) - before, memory


def watch(world: World, rounds: int, report: Report) -> None:
    def cpu(work: Command, secrets: int = 1) -> float:
        command, variables = [world.workload, *work], fake_tokens(secrets)
        times = interleave(1, ["eBPF", "bare"],
                           lambda name: WATCHERS[name](world, command, variables).cpu)
        return added(times["eBPF"], times["bare"])[0]

    compare_sizes(report, rounds, "Added CPU time with {:,} live processes", "s", PROCESSES,
                  lambda count: cpu(["crowd", str(count)]))
    compare_sizes(report, rounds, "Added CPU time with {:,} secrets in each of 200 processes", "s",
                  SECRETS, lambda count: cpu(["crowd", str(PROCESSES)], count))
    compare_sizes(report, rounds, "Memory with {:,} secrets", "MiB", SECRETS,
                  lambda count: memory_mib(world, count))
    compare_sizes(report, rounds, "Added CPU time for {:,} connections", "s", CONNECTIONS,
                  lambda count: cpu(["repeat", "accept", str(count)]))
    compare_sizes(report, rounds, "A monitor's CPU time for {:,} live sandboxes", "s", SANDBOXES,
                  lambda count: host_sandboxes(world, count)[0])
    compare_sizes(report, 1, "A monitor's memory with {:,} live sandboxes", "MiB", SANDBOXES,
                  lambda count: host_sandboxes(world, count)[1])
