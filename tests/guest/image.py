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
TOOL_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def write(root: Path, path: Path | str, text: str, mode: int = 0o644) -> None:
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text)
    target.chmod(mode)


def add_program(root: Path, source: Path | str, name: str) -> None:
    shutil.copy(source, root / "usr/bin" / name)
    listing = subprocess.run(["ldd", source], capture_output=True, text=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        target = root / library.lstrip("/")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, target)


def add_step(root: Path, step: plan.Step) -> None:
    """The step's folder holds its home and its /tmp, which init moves into place."""
    folder = root / "steps" / step.scenario.name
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


def build(root: Path, program: Path, modules: Path, steps: list[plan.Step]) -> Path:
    for folder in ["usr/bin", "usr/lib", "dev", "proc", "sys", "home", "mnt", "out",
                   layout.LAB.relative_to("/")]:
        (root / folder).mkdir(parents=True)
    for folder in ["bin", "lib"]:
        (root / folder).symlink_to(f"usr/{folder}")
    for tool in ["busybox", "setpriv", *plan.TOOLS]:
        add_program(root, shutil.which(tool, path=TOOL_PATH) or tool, tool)
    add_program(root, program, "credtrace")
    shutil.copytree(modules, root / "modules")

    write(root, "/init", INIT, 0o755)
    write(root, layout.CA, layout.CA.read_text())
    for name, text in world.ETC.items():
        write(root, f"/etc/{name}", text)
    write(root, "/etc/lab.conf", f"user={layout.UID}\naddresses='{hosts.SANDBOX}/25 "
          f"{hosts.SANDBOX6}/64'\ngateways='{hosts.GATEWAY} {hosts.GATEWAY6}'\n")
    write(root, "/etc/lab.plan", "".join(
        f"{step.how} {step.scenario.name} {step.sandbox}\n" for step in steps))
    for step in steps:
        add_step(root, step)

    archive = root.with_suffix(".cpio")
    subprocess.run(["sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', archive],
                   cwd=root, check=True)
    return archive
