"""The ways in which a command can be watched, from not at all to strace."""

import contextlib
import functools
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .world import Broken, Command, Usage, World

Watcher = Callable[[World, Command, dict[str, str]], Usage]

PROBES = """
uprobe:LIBC:open64 { printf("%d open %s\\n", pid, str(arg0)); }
uprobe:LIBC:openat64 { printf("%d open %s\\n", pid, str(arg1)); }
uprobe:LIBC:execve { printf("%d exec %s\\n", pid, str(arg0)); }
uprobe:LIBC:connect { printf("%d connect %d\\n", pid, arg0); }
"""


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


@contextlib.contextmanager
def serving(world: World, command: Command, log: Path, sign: str) -> Iterator[int]:
    """Runs a watcher, which is ready once the sign is in its log."""
    with log.open("w") as output, world.start(command, stdout=output, stderr=output) as watcher:
        try:
            while sign not in log.read_text():
                if watcher.poll() is not None:
                    raise Broken(f"{command[0]} did not start: {log.read_text()}")
                time.sleep(0.5)
                world.run(["true"])
            yield watcher.pid
        finally:
            watcher.terminate()


@contextlib.contextmanager
def idle_watch(world: World, variables: dict[str, str], sensor: str = "ebpf") -> Iterator[int]:
    """Yields the PID of a credtrace whose command has started, and does nothing."""
    command = [*world.watched("--log", world.folder / "log", sensor=sensor), "cat"]
    with world.start(command, variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watch:
        print("ready", file=watch.stdin, flush=True)
        if not watch.stdout.readline():
            raise Broken("credtrace did not start")
        yield watch.pid


def bare(world: World, command: Command, variables: dict[str, str]) -> Usage:
    return world.run(command, variables)


def empty_hooks(world: World, command: Command, variables: dict[str, str]) -> Usage:
    return world.run([world.workload.with_name("empty_hooks"), *command], variables)


def under(sensor: str) -> Watcher:
    def watch(world: World, command: Command, variables: dict[str, str]) -> Usage:
        usage = world.run([*world.watched(sensor=sensor), *command], variables)
        summary = world.records()[-1]["credtrace"]
        if summary["lost"]:
            raise Broken(f"the {sensor} sensor saved time by losing events: {summary}")
        return usage
    return watch


def unwatched(world: World, command: Command, variables: dict[str, str]) -> Usage:
    with idle_watch(world, variables):
        return world.run(command, variables)


@functools.cache
def start_bpftrace(world: World) -> tuple[int, dict[str, str]]:
    """Probes a copy of libc, so that it sees only processes with the variables it returns."""
    folder, log = world.folder / "lib", world.folder / "bpftrace.log"
    folder.mkdir()
    log.touch()
    libraries = world.run(["ldd", "/bin/true"]).output.split()
    libc = shutil.copy(next(word for word in libraries if word.endswith("/libc.so.6")), folder)
    tracer = world.serve(["bpftrace", "-B", "line", "-o", log, "-e", PROBES.replace("LIBC", libc)])

    variables = {"LD_LIBRARY_PATH": str(folder)}
    while not all(word in log.read_text() for word in (" open ", " exec ")):
        if tracer.poll() is not None:
            raise Broken("bpftrace did not start")
        world.run(["sh", "-c", "sleep 0.1 </dev/null; true"], variables)
    return tracer.pid, variables


def bpftrace(world: World, command: Command, variables: dict[str, str]) -> Usage:
    pid, traced = start_bpftrace(world)
    before = cpu_seconds(pid)
    usage = world.run(command, variables | traced)
    return replace(usage, cpu=usage.cpu + cpu_seconds(pid) - before)


def strace(world: World, command: Command, variables: dict[str, str]) -> Usage:
    return world.run(["strace", "-f", "--seccomp-bpf", "-e", "trace=execve,openat,connect",
                      "-o", world.folder / "strace.log", *command], variables)


WATCHERS: dict[str, Watcher] = {
    "bare": bare,
    "empty hooks": empty_hooks,
    "eBPF": under("ebpf"),
    "eBPF, unwatched": unwatched,
    "preload": under("preload"),
    "bpftrace": bpftrace,
    "strace": strace,
}
