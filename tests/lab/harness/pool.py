"""Starts labs, each in namespaces and a cgroup of its own, and shares jobs among them."""

import contextlib
import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import layout
from .result import Job, Result
from .sandbox import PATIENCE

PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


class LabError(Exception):
    """The lab itself cannot run here."""


def own_cgroup() -> Path | None:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    path = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    return Path(top + path) if top and os.access(top + path, os.W_OK) else None


@contextlib.contextmanager
def scratch_cgroup() -> Iterator[list[str]]:
    """Yields a command prefix that enters it. Whatever a killed credtrace leaves goes with it."""
    parent = own_cgroup() if os.geteuid() == 0 else None
    if not parent:
        yield []
        return
    cgroup = tempfile.mkdtemp(prefix="credtrace-lab-", dir=parent)
    os.chmod(cgroup, 0o755)
    try:
        yield ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    finally:
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)


def isolation() -> list[str]:
    """A command prefix that starts a lab's namespaces. The command is their first process."""
    rootless = [f"--map-user={layout.UID}", f"--map-group={layout.UID}", "--keep-caps"]
    return ["unshare", *(rootless if os.geteuid() else []), "--net", "--pid", "--ipc", "--uts",
            "--mount-proc", "--kill-child"]


def start_isolated(prefix: list[str], module: str, *args: Path | str) -> subprocess.Popen[bytes]:
    """Runs a module in new namespaces, with nothing of the caller's environment."""
    return subprocess.Popen(
        [*prefix, *isolation(), sys.executable, "-B", "-m", module, *map(str, args)],
        env={"PATH": PATH, "PYTHONPATH": f"{layout.SOURCE}:{layout.SOURCE.parent}",
             "PATIENCE": str(PATIENCE)},
        cwd="/", start_new_session=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


class Lab:
    """One worker. It ends when its input does."""

    def __init__(self, prefix: list[str], worker: str, programs: Path,
                 program: Path | None) -> None:
        self.process = start_isolated(prefix, worker, programs, *([program] if program else []))

    def run(self, job: Job) -> Result:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()
            result: Result = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            hint = "" if os.geteuid() == 0 else " Without root, it needs user namespaces."
            raise LabError(f"the lab stopped during {job.scenario.name}.{hint}") from None
        return result

    def close(self) -> None:
        self.process.communicate()


def find_program(named: Path | None, build: Path) -> Path:
    """The credtrace that the user named, or one built from this checkout."""
    if named:
        if not named.is_file() or not os.access(named, os.X_OK):
            raise LabError(f"{named} is not a program")
        return named.resolve()
    print(f"Building credtrace in {build}", file=sys.stderr)
    for command in (["cmake", "-S", str(layout.SOURCE.parent.parent), "-B", str(build), "-GNinja"],
                    ["cmake", "--build", str(build)]):
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, umask=0o022, check=False)
        if done.returncode:
            raise LabError(f"the build failed:\n{done.stdout}")
    return build / "credtrace"


def build_programs(folder: Path, needs: set[str]) -> None:
    """Compiles the helpers that scenarios need. One that cannot be built here stays missing."""
    source = layout.SOURCE / "programs"
    names = sorted(needs & {path.stem for path in source.iterdir()})
    folder.mkdir(parents=True, exist_ok=True)
    if names:
        subprocess.run(["make", "--silent", "--keep-going", "-j2", "-C", str(source),
                        f"OUT={folder}", *(str(folder / name) for name in names)],
                       umask=0o022, check=False)


def is_available(need: str, programs: Path) -> bool:
    """A need is a tool's name, or the absolute path of a library."""
    if need.startswith("/"):
        return os.path.exists(need)
    return bool(shutil.which(need, path=f"{programs}:{PATH}"))


def run_jobs(jobs: list[Job], programs: Path, program: Path | None, labs: int,
             worker: str = "harness.worker") -> Iterator[Result]:
    """Yields each job's result, in order. `worker` is the module that each lab runs."""
    build_programs(programs, {need for job in jobs for need in job.scenario.needs})
    idle: queue.SimpleQueue[Lab] = queue.SimpleQueue()

    def run(job: Job) -> Result:
        for need in job.scenario.needs:
            if not is_available(need, programs):
                return Result(job, "skipped", note=f"{need} is not available here")
        lab = idle.get()
        try:
            return lab.run(job)
        finally:
            idle.put(lab)

    with contextlib.ExitStack() as stack:
        for _ in range(min(labs, len(jobs))):
            lab = Lab(stack.enter_context(scratch_cgroup()), worker, programs, program)
            stack.callback(lab.close)
            idle.put(lab)
        executor = ThreadPoolExecutor(labs)
        stack.callback(executor.shutdown, cancel_futures=True)
        yield from executor.map(run, jobs)
