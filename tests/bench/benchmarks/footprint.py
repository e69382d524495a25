"""Memory, the time to start, and the time from a leak to its alert."""

import array
import contextlib
import json
import os
import re
import statistics
import time
from pathlib import Path

from .calls import SENSORS
from .results import Report, interleave
from .watchers import WATCHERS, idle_watch
from .world import Broken, World, caught, fake_tokens, sink

LEAKS = 500
MIB = 1 << 20
PAGE = os.sysconf("SC_PAGE_SIZE")
# In an entry of /proc/PID/pagemap.
PRESENT, FRAME_NUMBER = 1 << 63, (1 << 55) - 1


def processes_of(supervisor: int) -> list[int]:
    children = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
    return [supervisor, *(int(child) for child in children
                          if Path(f"/proc/{child}/comm").read_text().startswith("credtrace-"))]


def resident_bytes(supervisor: int) -> int:
    """Of all of credtrace's processes, with each page once. BPF maps are counted as maps."""
    frames = set()
    for pid in processes_of(supervisor):
        with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
            for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
                if "bpf-map" not in line and "[vsyscall]" not in line:
                    start, end = (int(at, 16) // PAGE for at in line.split()[0].split("-"))
                    entries = os.pread(pagemap.fileno(), 8 * (end - start), 8 * start)
                    frames.update(entry & FRAME_NUMBER for entry in array.array("Q", entries)
                                  if entry & PRESENT)
    return len(frames) * PAGE


def bpf_bytes(pid: int) -> int:
    """Maps and programs, as the kernel accounts for them."""
    objects = {}
    for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed meanwhile
            fields = dict(re.findall(r"(\w+):\s+(\d+)\n", descriptor.read_text()))
            if "memlock" in fields:
                objects[fields.get("map_id"), fields.get("prog_id")] = int(fields["memlock"])
    return sum(objects.values())


def total_mib(supervisor: int) -> float:
    return (resident_bytes(supervisor) + bpf_bytes(supervisor)) / MIB


def memory_mib(world: World, secrets: int, sensor: str = "ebpf") -> float:
    with idle_watch(world, fake_tokens(secrets), sensor) as pid:
        return total_mib(pid)


def memory(world: World, rounds: int, report: Report) -> None:
    sizes = interleave(rounds, ["eBPF", "preload"],
                       lambda name: memory_mib(world, 100, name.lower()))
    report.add_costs("Memory with 100 secrets, MiB", sizes)
    report.add_target("Memory with 100 secrets, BPF maps included", sizes["eBPF"], "MiB", 32)


def start(world: World, rounds: int, report: Report) -> None:
    times = interleave(rounds, SENSORS,
                       lambda name: 1000 * WATCHERS[name](world, ["true"], {}).seconds)
    report.add_costs("`true`, from start to exit, ms", times)
    report.add_target("`credtrace run -- true`", times["eBPF"], "ms", 120)


def delays_ms(world: World, sensor: str) -> list[float]:
    reading, writing = os.pipe()
    command = [*world.watched("--json", f"/dev/fd/{writing}", "--log", world.folder / "log",
                              sensor=sensor), world.workload, "leak", str(LEAKS)]
    written = world.folder / "written"
    with (sink(), written.open("w") as output, open(reading) as records,
          world.start(command, stdout=output, pass_fds=[writing])):
        os.close(writing)
        arrivals = [(time.monotonic_ns(), line) for line in records]

    alerted = {address: moment for moment, line in reversed(arrivals)
               for address in caught([json.loads(line)])}
    leaks = dict(line.split() for line in written.read_text().splitlines())
    if len(leaks) != LEAKS or leaks.keys() - alerted.keys():
        raise Broken(f"{len(alerted)} of {LEAKS} leaks were reported")
    return [(alerted[address] - int(moment)) / 1e6 for address, moment in leaks.items()]


def latency(world: World, rounds: int, report: Report) -> None:
    slowest = interleave(rounds, ["eBPF", "preload"], lambda name: statistics.quantiles(
        delays_ms(world, name.lower()), n=100)[-1])
    report.add_costs("Leak to alert, 99th percentile, ms", slowest)
    report.add_target("From the leaking write to the alert, 99th percentile", slowest["eBPF"],
                      "ms", 50)
