"""One run's sandbox: a fresh home, and PID and mount namespaces that end with it."""

import os
import subprocess
import time
from pathlib import Path
from typing import Any

from . import layout, world
from .fakes import Fakes
from .scenario import Scenario

PATIENCE = int(os.environ.get("PATIENCE", 90))  # seconds, for anything that should take one
RETRANSMIT_PATIENCE = 15

GUARD = f"""[ -d {layout.LAB} ] || {{ echo 'This runs only inside the lab.' >&2; exit 2; }}
set -eu
"""

# Clients trust the lab's CA alone, and read none of the machine's configuration. The broker's
# sandbox keeps only those folders of /run that are on the PATH, and the scripts are in OUT.
ENVIRONMENT = {
    "PATH": f"{layout.HOME}/bin:{layout.BIN}:/usr/bin:/bin:/usr/sbin:/sbin:{layout.OUT}",
    "HOME": str(layout.HOME),
    "USER": layout.USER,
    "LANG": "C.UTF-8",
    "AWS_CA_BUNDLE": str(layout.CA),
    "AWS_EC2_METADATA_DISABLED": "true",
    "NODE_EXTRA_CA_CERTS": str(layout.CA),
    "PIP_CERT": str(layout.CA),
    "SSL_CERT_FILE": str(layout.CA),
    "GIT_CONFIG_NOSYSTEM": "1",
    "NPM_CONFIG_GLOBALCONFIG": "/dev/null",
    "PIP_CONFIG_FILE": "/dev/null",
}


def furnish_home(files: dict[str, str], fakes: Fakes) -> None:
    layout.PROJECT.mkdir(parents=True)
    for name, template in files.items():
        path = layout.HOME / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o700 if template.startswith("#!") else 0o600)
        path.write_bytes(fakes.fill(template).encode())


class Sandbox:
    def __init__(self, scenario: Scenario, fakes: Fakes) -> None:
        self.fakes = fakes
        self.environment = ENVIRONMENT | {
            name: fakes.fill(text) for name, text in scenario.env.items()}
        self.furnish(scenario.files)
        # The namespaces' first process. When its input ends, the kernel ends all the others.
        self.init = subprocess.Popen(
            ["nsenter", f"--net={world.NETWORK}", "unshare", "--pid", "--mount-proc",
             "--kill-child", "sh", "-c", "echo; read -r _"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.init.stdout or not self.init.stdout.readline():
            raise RuntimeError("cannot make the sandbox's namespaces")

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self) -> None:
        if self.init.returncode is None:
            self.init.communicate()

    def furnish(self, files: dict[str, str]) -> None:
        world.renew(Path("/tmp"), "1777")
        for folder in [layout.HOME.parent, layout.SERVED, layout.OUT]:
            world.renew(folder)
        furnish_home(files, self.fakes)
        for folder in [layout.HOME, layout.SERVED, layout.OUT, *Path("/tmp").iterdir()]:
            world.give_to_user(folder)

    def script(self, name: str, text: str) -> list[str]:
        path = layout.OUT / f"{name}.sh"
        path.write_text(GUARD + text)
        return ["bash", str(path)]

    def start(self, command: list[str], **streams: Any) -> subprocess.Popen[bytes]:
        """Starts a command inside, still with the lab's privileges."""
        namespaces = f"/proc/{self.init.pid}/ns"
        return subprocess.Popen(
            ["nsenter", f"--net={namespaces}/net", f"--mount={namespaces}/mnt",
             f"--pid={namespaces}/pid_for_children", "env", "-C", str(layout.PROJECT), *command],
            env=self.environment, stdin=subprocess.DEVNULL, start_new_session=True, **streams)

    def prepare(self, name: str, text: str, prefix: list[str]) -> None:
        """Runs a script outside the watch. What it leaves in the background stays unwatched."""
        log = layout.OUT / f"{name}.log"
        with log.open("wb") as output:
            process = self.start([*prefix, *self.script(name, self.fakes.fill(text))],
                                 stdout=output, stderr=output)
        if process.wait(PATIENCE):
            raise RuntimeError(f'"{name}" failed: {log.read_text(errors="replace").strip()}')

    def finish(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        try:
            return process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.end()
            process.communicate()
            raise RuntimeError(f"still running after {PATIENCE} s") from None

    def has_unsent_data(self) -> bool:
        for table in ["tcp", "tcp6"]:
            lines = Path(f"/proc/{self.init.pid}/net/{table}").read_text().splitlines()[1:]
            if any(int(line.split()[4].partition(":")[0], 16) > 1 for line in lines):
                return True
        return False

    def wait_until_sent(self) -> None:
        """A closed socket goes on retransmitting, and gets through once a filter is gone."""
        deadline = time.monotonic() + RETRANSMIT_PATIENCE
        while self.has_unsent_data():
            if time.monotonic() > deadline:
                raise RuntimeError("a socket still holds unsent data")
            time.sleep(0.02)
