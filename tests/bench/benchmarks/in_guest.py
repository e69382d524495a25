"""Runs inside the guest of instructions.py: counts what each work costs under each watcher.

The watchers see the whole machine, so this refuses to run anywhere else. It prints one JSON object
for each watcher.
"""

import contextlib
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from guest.twin import BUILD

from .calls import source_text
from .footprint import total_mib
from .watchers import serving
from .world import Broken, World

# Each with enough repeats for fifty million or more instructions.
REPEATS = {"syscall": 300_000, "open": 10_000, "read": 15_000, "pipe": 5_000, "spawn": 70,
           "accept": 1_500, "tar": 3}
FILES, FILE_SIZE = 2000, 1000
CREDENTIALS = [".aws/credentials", ".ssh/id_ed25519", ".netrc", ".npmrc", ".kube/config"]
SETTLE = 1  # seconds, in which a watcher catches up. The guest skips idle time.
CGROUP = Path("/sys/fs/cgroup/work.service")

PROBES = """
tracepoint:syscalls:sys_enter_execve { printf("%d exec %s\\n", pid, str(args->filename)); }
tracepoint:syscalls:sys_enter_connect { printf("%d connect %d\\n", pid, args->fd); }
tracepoint:syscalls:sys_enter_openat /@credential[str(args->filename)]/ {
    printf("%d open %s\\n", pid, str(args->filename));
}
"""

# Yields the PID of the watcher, once it is watching.
Watcher = Callable[[World], contextlib.AbstractContextManager[int]]


def busy_instructions() -> int:
    """All that the machine has executed. Its clock counts instructions, and idle time too."""
    timers = Path("/proc/timer_list").read_text()
    now, *idle = map(int, re.findall(r"(?:now at|_sleeptime *:) (\d+) nsecs", timers))
    return now - sum(idle)


def empty_hooks(world: World) -> contextlib.AbstractContextManager[int]:
    return serving(world, [BUILD / "empty_hooks", "--functions", "sh", "-c",
                           "echo attached; exec sleep infinity"], world.folder / "log", "attached")


def monitor(hooks: str) -> Watcher:
    @contextlib.contextmanager
    def watch(world: World) -> Iterator[int]:
        command = [world.program, "monitor", "--hooks", hooks, "--json", world.json]
        with serving(world, command, world.folder / "log", "watching") as pid:
            yield pid
        if (summary := world.records()[-1]["credtrace"])["lost"]:
            raise Broken(f"credtrace saved time by losing events: {summary}")
    return watch


@contextlib.contextmanager
def bpftrace(world: World) -> Iterator[int]:
    log = world.folder / "log"
    paths = "".join(f'@credential["{world.home / name}"] = 1; ' for name in CREDENTIALS)
    with serving(world, ["bpftrace", "-B", "line", "-e", f"BEGIN {{ {paths} }}{PROBES}"], log,
                 " exec ") as pid:
        yield pid
        world.run(["cat", world.home / CREDENTIALS[0]])
        time.sleep(SETTLE)
    if " open " not in log.read_text():
        raise Broken("bpftrace printed no open")


@contextlib.contextmanager
def auditd(world: World) -> Iterator[int]:
    log = world.folder / "audit.log"
    (world.folder / "auditd.conf").write_text(
        f"log_file = {log}\nlog_format = RAW\nflush = incremental_async\nfreq = 50\n"
        "space_left = 2\nadmin_space_left = 1\n")
    log.touch(0o600)
    with serving(world, ["auditd", "-n", "-c", world.folder], log, "DAEMON_START") as pid:
        world.run(["auditctl", "-b", "8192"])
        world.run(["auditctl", "-a", "always,exit", "-F", "arch=b64", "-S", "execve,connect"])
        for name in CREDENTIALS:
            world.run(["auditctl", "-w", world.home / name, "-p", "r"])
        yield pid
    if "type=EXECVE" not in log.read_text(errors="replace"):
        raise Broken("auditd recorded no exec")


# auditd comes last, since the kernel goes on auditing after it has ended.
WATCHERS: dict[str, Watcher] = {
    "bare": lambda _: contextlib.nullcontext(0),
    "empty hooks": empty_hooks,
    "functions": monitor("functions"),
    "tracepoints": monitor("tracepoints"),
    "bpftrace": bpftrace,
    "auditd": auditd,
}


def furnish(world: World) -> None:
    text = source_text()
    (world.home / "data").write_bytes(text)
    (world.home / "files").mkdir()
    for n in range(FILES):
        (world.home / f"files/{n}.h").write_bytes(text[n * FILE_SIZE:(n + 1) * FILE_SIZE])
    for name in CREDENTIALS:
        (world.home / name).parent.mkdir(exist_ok=True)
        (world.home / name).touch()
    CGROUP.mkdir(exist_ok=True)


def count(world: World, work: str, repeats: int) -> int:
    script = (f"for _ in $(seq {repeats}); do tar cf files.tar files; done" if work == "tar"
              else f"{world.workload} repeat {work} {repeats}")
    before = busy_instructions()
    world.run(["sh", "-c", f"echo 0 >{CGROUP}/cgroup.procs; exec sh -ec '{script}'"])
    time.sleep(SETTLE)
    return busy_instructions() - before


def cost_of(world: World, work: str) -> float:
    """Less that of starting the work. The medians leave out the kernel's occasional chores."""
    short, long = (statistics.median(count(world, work, repeats) for _ in range(3))
                   for repeats in (1, 1 + REPEATS[work]))
    return (long - short) / REPEATS[work]


def main(*names: str) -> None:
    if not BUILD.is_dir():
        sys.exit("This runs only inside the benchmark's guest.")
    with World(BUILD / "credtrace", BUILD / "workload") as world:
        furnish(world)
        for work, repeats in REPEATS.items():  # the kernel's caches grow the first time
            count(world, work, repeats)
        for name in names or WATCHERS:
            with WATCHERS[name](world) as pid:
                memory = total_mib(pid) if pid else 0
                costs = {work: cost_of(world, work) for work in REPEATS}
            print(json.dumps({"watcher": name, "memory": memory, **costs}), flush=True)
            time.sleep(10 * SETTLE)  # the kernel detaches hooks in its own time


if __name__ == "__main__":
    main(*sys.argv[1:])
