"""Runs one scenario under credtrace, and gathers all that a judge needs."""

import contextlib
import datetime
import json
import os
import socket
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import layout, world
from .result import BROKER_SENSORS
from .sandbox import PATIENCE, Sandbox
from .scenario import Scenario
from .servers import hosts
from .servers.internet import Internet
from .servers.ledger import Ledger

Record = dict[str, Any]
TRACE = layout.OUT / "trace.ndjson.gz"
LOG = layout.OUT / "terminal.txt"
RECORDS = layout.OUT / "records.ndjson"


@dataclass
class Trial:
    ledger: Ledger
    status: int
    stderr: bytes
    records: list[Record] = field(default_factory=list)
    delays: dict[str, float] = field(default_factory=dict)  # seconds to each alert, by event.id
    files: dict[str, bytes] = field(default_factory=dict)  # what was left in layout.OUT
    home_before: dict[str, bytes] = field(default_factory=dict)  # the scenario's own files
    home_after: dict[str, bytes] = field(default_factory=dict)

    @property
    def alerts(self) -> list[Record]:
        return alerts_in(self.records)

    @property
    def summary(self) -> Record:
        """The closing record's own fields. It is empty if credtrace never got that far."""
        last = self.records[-1]["credtrace"] if self.records else {}
        return last if "verdict" in last else {}

    @property
    def reasons(self) -> list[str]:
        return list(self.summary.get("reasons", []))


def alerts_in(records: list[Record]) -> list[Record]:
    return [record for record in records if record["event"]["kind"] == "alert"]


class JsonReader(threading.Thread):
    """Reads --json through a FIFO, as a log shipper would, and notes when each line comes."""

    def __init__(self, path: Path) -> None:
        super().__init__(daemon=True)
        self.path = path
        self.lines: list[tuple[float, bytes]] = []
        os.mkfifo(path)
        world.give_to_user(path)
        self.writer = os.open(path, os.O_RDWR)  # holds off the end of the file until finish()
        self.stream = path.open("rb")
        self.start()

    def run(self) -> None:
        with self.stream:
            for line in self.stream:
                self.lines.append((time.time(), line))

    def finish(self) -> None:
        os.close(self.writer)
        self.join(PATIENCE)
        self.path.unlink()
        self.path.write_bytes(b"".join(line for _, line in self.lines))

    def add_to(self, trial: Trial) -> None:
        for arrived, line in self.lines:
            record = json.loads(line)
            trial.records.append(record)
            if record["event"]["kind"] == "alert":
                happened = datetime.datetime.fromisoformat(record["@timestamp"]).timestamp()
                trial.delays[record["event"]["id"]] = arrived - happened


def visit(ledger: Ledger, port: int, server: subprocess.Popen[bytes]) -> None:
    """Fetches a page from the sandbox, from outside the watch, once it is listening."""
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        try:
            connection = socket.create_connection((hosts.SANDBOX, port), timeout=1)
        except OSError:
            time.sleep(0.02)
            continue
        with connection, contextlib.suppress(OSError):
            connection.settimeout(PATIENCE)
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            while data := connection.recv(65536):
                ledger.add("visitor", data)
        return


def watcher(program: Path | None, mode: str, options: list[str]) -> list[str]:
    """What goes before the scenario's command. The preload sensor gets no privilege at all."""
    if not program:
        return world.as_user()
    sensor = BROKER_SENSORS.get(mode, mode)
    run = [str(program), "run", "--sensor", sensor, "--rules", str(layout.RULES / "lab.json"),
           "--record", str(TRACE), "--log", str(LOG), *options]
    run += ["--broker"] if mode in BROKER_SENSORS else []
    if mode == "broker-root":
        return [*run, "--"]
    return [*world.as_user(), *run, "--"] if sensor == "preload" else [
        *run, "--user", layout.USER, "--"]


def perform(internet: Internet, scenario: Scenario, program: Path | None, mode: str,
            options: list[str]) -> Trial:
    ledger = internet.ledger
    try:
        with Sandbox(scenario, ledger.fakes) as sandbox:
            for name, text, prefix in [("admin", scenario.admin, []),
                                       ("before", scenario.before, world.as_user())]:
                if text:
                    sandbox.prepare(name, text, prefix)
            if mode == "broker-root":
                world.give_to(layout.HOME, 0)
            before = read_home(scenario)
            prefix = watcher(program, mode,
                             ["--json", str(RECORDS), *own_options(scenario), *options])
            trial = watch(sandbox, ledger, scenario, scenario.launcher + prefix,
                          scenario.broker.after if mode in BROKER_SENSORS else "")
    finally:
        internet.settle()
    trial.home_before, trial.home_after = before, read_home(scenario)
    trial.files = {path.name: path.read_bytes() for path in layout.OUT.iterdir()}
    return trial


def read_home(scenario: Scenario) -> dict[str, bytes]:
    return {name: (layout.HOME / name).read_bytes() for name in scenario.files
            if (layout.HOME / name).is_file()}


def own_options(scenario: Scenario) -> list[str]:
    if not scenario.rules:
        return scenario.options
    rules = layout.OUT / "rules.json"
    rules.write_text(scenario.rules)
    return [*scenario.options, "--rules", str(rules)]


def watch(sandbox: Sandbox, ledger: Ledger, scenario: Scenario, prefix: list[str],
          after: str = "") -> Trial:
    reader = JsonReader(RECORDS)
    try:
        process = sandbox.start([*prefix, *sandbox.script("run", scenario.run)],
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if scenario.visit:
            visit(ledger, scenario.visit, process)
        stdout, stderr = sandbox.finish(process)
        sandbox.wait_until_sent()
        if after and not process.returncode:
            sandbox.prepare("after", after, [])
    finally:
        sandbox.end()
        reader.finish()
    ledger.add("stdout", stdout + stderr)
    trial = Trial(ledger, process.returncode, stderr)
    reader.add_to(trial)
    return trial


def replay(program: Path, *options: str) -> list[Record]:
    """The alerts in the last trial's recording, as a user with no privilege gets them."""
    TRACE.chmod(0o644)
    result = subprocess.run(
        [*world.as_user(), str(program), "replay", str(TRACE), "--json", "-", *options],
        capture_output=True, timeout=PATIENCE, check=False)
    if result.returncode:
        raise RuntimeError(f"replay failed: {result.stderr.decode(errors='replace').strip()}")
    return alerts_in([json.loads(line) for line in result.stdout.splitlines()])
