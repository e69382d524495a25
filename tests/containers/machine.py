"""Boots the guest, and runs scripts in it. The guest ends with the lab's PID namespace."""

import base64
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from harness import layout
from harness.servers import hosts

from .disk import SHELL_PORT

PATIENCE = 600  # seconds: everything is slow under emulation
CONSOLE = layout.OUT / "console"
T = TypeVar("T")


def wait_for(what: str, condition: Callable[[], T]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(1)
    return result


def converse(data: bytes) -> bytes:
    with socket.create_connection((hosts.SANDBOX, SHELL_PORT), timeout=PATIENCE) as shell:
        shell.sendall(data)
        shell.shutdown(socket.SHUT_WR)
        return shell.makefile("rb").read()


def attempt(script: str) -> tuple[int, str]:
    """Runs a bash script as root. Returns its exit status, and all that it printed."""
    # Its output goes by a file, so that what it leaves running does not hold the connection.
    answer = converse(f"""out=$(mktemp); exec 3>&1 >"$out" 2>&1
        (set -e; eval "$(base64 -d <<<{base64.b64encode(script.encode()).decode()})") <&- 3>&- \\
            </dev/null
        echo $? >&3; cat "$out" >&3; rm "$out"\n""".encode()).decode(errors="replace")
    status, _, output = answer.partition("\n")
    return int(status), output


def run(script: str) -> str:
    status, output = attempt(script)
    if status:
        raise AssertionError(f"exit status {status} from:\n{script}\n{output}")
    return output


def put(path: Path | str, data: bytes | str, mode: int = 0o644) -> None:
    data = data.encode() if isinstance(data, str) else data
    command = f"exec install -D -m {mode:o} /dev/stdin {shlex.quote(str(path))}"
    if complaint := converse(f"exec < <(cat); {command}\n".encode() + data):
        raise AssertionError(complaint.decode())


def is_up() -> bool:
    try:
        return attempt("systemctl is-active docker")[0] == 0
    except (OSError, ValueError):
        return False


def boot(folder: Path) -> None:
    # With a thread for each CPU, qemu can run kernel code that attaching a hook has just patched
    # away, and the guest panics.
    subprocess.Popen(
        ["qemu-system-x86_64", "-accel", "tcg,thread=single", "-cpu", "max", "-smp", "2",
         "-m", "3072", "-nodefaults", "-display", "none", "-no-reboot",
         "-serial", f"file:{CONSOLE}",
         "-nic", "tap,ifname=lab,script=no,downscript=no,model=virtio-net-pci",
         "-drive", f"file={folder}/disk,format=raw,if=virtio,snapshot=on",
         "-kernel", str(folder / "vmlinuz"), "-initrd", str(folder / "initrd.img"),
         "-append", "root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off net.ifnames=0"],
        stdin=subprocess.DEVNULL, env=os.environ | {"TMPDIR": "/tmp"})
    wait_for("the guest to boot", is_up)
