"""Builds a guest's initramfs: busybox, credtrace, a few real tools, and the scenarios."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import layout, sandbox, world
from harness.servers import hosts

from . import plan

INIT = (Path(__file__).parent / "init").read_text()
TOOL_FOLDERS = ["usr/bin", "bin", "usr/sbin", "sbin"]
LIBRARY_FOLDERS = ["lib/*-linux-gnu", "usr/lib/*-linux-gnu"]


def write(root: Path, path: Path | str, text: str, mode: int = 0o644) -> None:
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text)
    target.chmod(mode)


def find_in(system: Path, folders: list[str], name: str) -> Path:
    """The path at which a system's root has a file."""
    return next(Path("/", path.relative_to(system)) for folder in folders
                for path in system.glob(f"{folder}/{name}") if path.exists())


def add_libraries(root: Path, binary: Path, system: Path) -> None:
    """ldd would run the program, which may be for another processor."""
    listing = subprocess.check_output(["readelf", "--wide", "--dynamic", "--segments", binary],
                                      text=True)
    paths = [Path(loader) for loader in re.findall(r"interpreter: (\S+)\]", listing)]
    paths += [find_in(system, LIBRARY_FOLDERS, name)
              for name in re.findall(r"Shared library: \[(\S+)\]", listing)]
    for path in paths:
        target = root / path.relative_to("/")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(system / path.relative_to("/"), target)
            add_libraries(root, target, system)


def add_tool(root: Path, name: str, system: Path = Path("/")) -> None:
    source = system / find_in(system, TOOL_FOLDERS, name).relative_to("/")
    shutil.copy(source, root / "usr/bin" / name)
    add_libraries(root, root / "usr/bin" / name, system)


def add_step(root: Path, step: plan.Step) -> None:
    """The step's folder holds its home and its /tmp, which init moves into place."""
    folder = root / "steps" / step.name
    for place in [layout.PROJECT, Path("/tmp")]:
        (folder / place.relative_to("/")).mkdir(parents=True)
    for name, template in step.scenario.files.items():
        write(folder, layout.HOME / name, step.fakes.fill(template), 0o700)
    variables = sandbox.ENVIRONMENT | step.scenario.env
    write(folder, "/environment", "".join(
        f"export {name}={shlex.quote(step.fakes.fill(text))}\n"
        for name, text in variables.items()))
    write(folder, "/options", "\n".join(step.scenario.options))
    write(folder, "/admin.sh", step.scenario.admin)
    write(folder, "/run.sh", sandbox.GUARD + step.scenario.run)


def pack(root: Path) -> Path:
    archive = root.with_suffix(".cpio")
    subprocess.run(["sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', archive],
                   cwd=root, check=True)
    return archive


def build(root: Path, program: Path, modules: Path, steps: list[plan.Step], system: Path) -> Path:
    """system is the root that has the guest's tools and libraries."""
    for folder in ["usr/bin", "usr/lib", "lib64", "dev", "proc", "sys", "home", "mnt", "out",
                   layout.LAB.relative_to("/")]:
        (root / folder).mkdir(parents=True)
    for folder in ["bin", "lib"]:
        (root / folder).symlink_to(f"usr/{folder}")
    for tool in ["busybox", "setpriv", *plan.TOOLS]:
        add_tool(root, tool, system)
    shutil.copy(program, root / "usr/bin/credtrace")
    add_libraries(root, program, system)
    if any(step.how == "preload" for step in steps):
        for name in ["credtrace-launch", "libcredtrace-preload.so"]:
            shutil.copy(program.with_name(name), root / "usr/bin")
    shutil.copytree(modules, root / "modules")

    write(root, "/init", INIT, 0o755)
    write(root, layout.CA, layout.CA.read_text())
    for name, text in world.ETC.items():
        write(root, f"/etc/{name}", text)
    write(root, "/etc/lab.conf", f"user={layout.UID}\naddresses='{hosts.SANDBOX}/25 "
          f"{hosts.SANDBOX6}/64'\ngateways='{hosts.GATEWAY} {hosts.GATEWAY6}'\n")
    write(root, "/etc/lab.plan", "".join(
        f"{step.how} {step.name} {step.sandbox}\n" for step in steps))
    for step in steps:
        add_step(root, step)
    return pack(root)
