"""Where measured commands run: a temporary home, fake secrets, and a network of loopback alone."""

import contextlib
import ctypes
import json
import os
import random
import socket
import string
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SINK_PORT = 9000
CLONE_NEWNET = 0x40000000
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

Command = Sequence[str | Path]
Record = dict[str, Any]


class Broken(Exception):
    """What was to be measured did not happen."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu: float  # of the command and of all that it waited for
    output: str


def random_text(length: int) -> str:
    return "".join(random.choices(string.ascii_letters + string.digits, k=length))


def fake_token(prefix: str = "ghp_") -> str:
    return prefix + random_text(36)


def fake_tokens(count: int) -> dict[str, str]:
    names = ["GITHUB_TOKEN", *(f"TOKEN_{n}" for n in range(1, count))]
    return {name: fake_token() for name in names}


def caught(records: Iterable[Record]) -> set[str]:
    """The addresses that a secret's value was seen to go to."""
    return {record["destination"]["ip"] for record in records
            if record["credtrace"].get("evidence") == "value" and "destination" in record}


def leave_network() -> None:
    """If it fails, World says so."""
    ctypes.CDLL(None).unshare(CLONE_NEWNET)


class World(contextlib.ExitStack):
    def __init__(self, program: Path, workload: Path) -> None:
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise Broken("this needs a network namespace of its own: run it under 'unshare --net'")
        super().__init__()
        self.program = program.resolve()
        self.workload = workload.resolve()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="credtrace-")))
        self.home = self.folder / "home"
        self.home.mkdir()
        self.json = self.folder / "records.json"
        self.environment = {"PATH": PATH, "HOME": str(self.home), **fake_tokens(1)}
        self.run(["ip", "link", "set", "lo", "up"])

    def add_aws_key(self) -> None:
        (self.home / ".aws").mkdir()
        (self.home / ".aws/credentials").write_text(
            f"[default]\naws_secret_access_key = {random_text(40)}\n")

    def watched(self, *options: str | Path, sensor: str = "ebpf") -> list[str | Path]:
        """What to put before a command to run it under credtrace."""
        output = [] if "--json" in options else ["--json", self.json]
        self.json.unlink(missing_ok=True)
        return [self.program, "run", "--sensor", sensor, *output, *options, "--"]

    def records(self) -> list[Record]:
        """Those of the last watch. The summary is the last."""
        return [json.loads(line) for line in self.json.read_text().splitlines()]

    def start(self, command: Command, variables: dict[str, str] | None = None,
              **options: Any) -> subprocess.Popen:
        options = {"stdin": subprocess.DEVNULL, "cwd": self.home, "text": True, **options}
        return subprocess.Popen(command, env=self.environment | (variables or {}), **options)

    def serve(self, command: Command) -> subprocess.Popen:
        """Starts a command that runs for as long as the world lasts."""
        process = self.enter_context(
            self.start(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.callback(process.terminate)
        return process

    def run(self, command: Command, variables: dict[str, str] | None = None) -> Usage:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started = time.monotonic()
            with self.start(command, variables, stdout=output, stderr=errors) as process:
                _, status, usage = os.wait4(process.pid, 0)
                seconds = time.monotonic() - started
            output.seek(0)
            errors.seek(0)
            if status:
                raise Broken(f"{command[0]} ended with {status:#x}: {errors.read()[-2000:]}")
            return Usage(seconds, usage.ru_utime + usage.ru_stime, output.read())


def sink() -> socket.socket:
    """Takes leaks, on every loopback address. They wait in its queue until they are accepted."""
    return socket.create_server(("0.0.0.0", SINK_PORT), backlog=4096)
