"""`credtrace broker` with many leases and streams, and two of them on one store.

This is the first process of a lab's namespaces. It prints its samples as JSON.
"""

import asyncio
import base64
import contextlib
import json
import re
import resource
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections import defaultdict
from collections.abc import AsyncIterator
from pathlib import Path

from harness import layout, world
from harness.fakes import Fakes
from harness.servers import certificates

HOST, ADDRESS = "api.github.com", "198.51.100.10"
LEASES, STREAMS, WAVES = 10_000, 1_000, 5
EVENT = b"data: " + b"x" * 200 + b"\n\n"
EVENTS_READ = 20  # from each stream, before memory is measured
EVENT_INTERVAL = 0.25
CONNECTING_MAX = 32
REVOCATIONS = 10

Lease = dict[str, str]
Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Broker:
    def __init__(self, program: Path, token: str, port: int, *options: str) -> None:
        self.program, self.port = program, port
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "rules").write_text(json.dumps({"version": 1, "grants": [
            {"credential": "github", "host": HOST, "limits": {"requests": 1000}}]}))
        self.process = subprocess.Popen(
            [program, "broker", "--listen", f"127.0.0.1:{port}", "--rules", "rules", "--state-dir",
             "state", "--runtime-dir", "run", "--json", "records", "--log", "log", *options],
            env={"GITHUB_TOKEN": token}, cwd=self.folder)
        while self.process.poll() is None and not self.ask("lease", "first", *self.terms()):
            time.sleep(0.1)

    def terms(self) -> list[str]:
        return ["--from", "127.0.0.1", "--for", "1h", "--ca-file", str(self.folder / "ca")]

    def ask(self, *args: str) -> str:
        return subprocess.run([self.program, *args, "--runtime-dir", "run"], cwd=self.folder,
                              capture_output=True, text=True).stdout

    def lease(self, name: str) -> Lease:
        return dict(line.split("=", 1) for line in self.ask("lease", name, *self.terms()).split())

    def memory(self) -> float:
        """The proportional set size, in which a page that several processes share counts once."""
        pid = self.process.pid
        pids = [str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
        return sum(map(int, re.findall(r"(?m)^Pss:\s*(\d+)", rollups))) / 1024

    def close(self) -> None:
        """A figure counts only if the detector kept up."""
        self.process.terminate()
        self.process.wait()
        summary = json.loads((self.folder / "records").read_text().splitlines()[-1])["credtrace"]
        if summary["lost"]:
            sys.exit(f"the broker lost records:\n{(self.folder / 'log').read_text()[-2000:]}")


class Rig:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.token = Fakes()["github"].value
        self.samples: dict[str, list[float]] = defaultdict(list)
        self.connecting = asyncio.Semaphore(CONNECTING_MAX)
        self.trust = ssl.create_default_context()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
            is_real = self.token.encode() in await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 %d \r\nContent-Type: text/event-stream\r\n"
                         b"Transfer-Encoding: chunked\r\n\r\n" % (200 if is_real else 401))
            while True:
                writer.write(b"%x\r\n%s\r\n" % (len(EVENT), EVENT))
                await writer.drain()
                await asyncio.sleep(EVENT_INTERVAL)

    async def open_stream(self, port: int, lease: Lease) -> Stream:
        proxy = urllib.parse.urlsplit(lease["HTTPS_PROXY"])
        login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        async with self.connecting:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(f"CONNECT {HOST}:443 HTTP/1.1\r\nHost: {HOST}:443\r\n"
                         f"Proxy-Authorization: Basic {login}\r\n\r\n".encode())
            await reader.readuntil(b"\r\n\r\n")
            await writer.start_tls(self.trust, server_hostname=HOST)
            writer.write(f"GET /events HTTP/1.1\r\nHost: {HOST}\r\n"
                         f"Authorization: Bearer {lease['GITHUB_TOKEN']}\r\n\r\n".encode())
            if not (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"):
                sys.exit(f"a request failed: {head!r}")
        return reader, writer

    @contextlib.asynccontextmanager
    async def streams(self, broker: Broker, leases: list[Lease],
                      events: int) -> AsyncIterator[None]:
        streams = await asyncio.gather(*(self.open_stream(broker.port, lease) for lease in leases))
        for reader, _ in streams * events:
            await reader.readuntil(EVENT)
        yield
        for _, writer in streams:
            writer.transport.abort()

    async def measure_memory(self, broker: Broker) -> None:
        self.samples["At the start"].append(broker.memory())
        leases = [broker.lease(f"job-{number}") for number in range(LEASES)]
        self.trust.load_verify_locations(broker.folder / "ca")
        self.samples[f"With {LEASES:,} leases"].append(broker.memory())
        for start in range(0, LEASES, STREAMS):
            async with self.streams(broker, leases[start:start + STREAMS], 1):
                pass
        for wave in range(WAVES):
            async with self.streams(broker, leases[wave * STREAMS:][:STREAMS], EVENTS_READ):
                self.samples[f"Each lease has been used, and {STREAMS:,} streams are open: wave "
                             f"{wave + 1}"].append(broker.memory())

    async def measure_revocation(self, one: Broker, two: Broker) -> None:
        """The slowest of several. The time includes the start of `credtrace revoke`."""
        times = []
        for name in map(str, range(REVOCATIONS)):
            lease = one.lease(name)
            self.trust.load_verify_locations(one.folder / "ca")
            reader, writer = await self.open_stream(two.port, lease)
            started = time.monotonic()
            one.ask("revoke", name)
            with contextlib.suppress(OSError), contextlib.closing(writer):
                await reader.read()
            times.append(1000 * (time.monotonic() - started))
        self.samples["revocation"].append(max(times))

    async def run_round(self) -> None:
        with contextlib.closing(Broker(self.program, self.token, 3128)) as broker:
            await self.measure_memory(broker)
        with contextlib.ExitStack() as stack:
            store = stack.enter_context(subprocess.Popen(
                [shutil.which("valkey-server") or "redis-server", "--save", ""], cwd="/tmp",
                stdout=subprocess.DEVNULL))
            stack.callback(store.kill)
            pair = []
            for port in (3129, 3130):
                pair.append(Broker(self.program, self.token, port, "--store", "redis://127.0.0.1"))
                stack.callback(pair[-1].close)
                pair[-1].ask("revoke", "first")
            await self.measure_revocation(*pair)


async def main(program: str, rounds: str) -> None:
    world.build_files({layout.PRODUCT: Path(program).parent})
    world.ip(["link set lo up", f"address add {ADDRESS}/32 dev lo"])
    with open("/etc/hosts", "a") as hosts:
        print(ADDRESS, HOST, file=hosts)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    authority = certificates.Authority()
    layout.CA.write_bytes(authority.pem)
    rig = Rig(layout.PRODUCT / Path(program).name)
    async with await asyncio.start_server(rig.serve, ADDRESS, 443, backlog=1024,
                                          ssl=authority.context([HOST], ["http/1.1"])):
        for _ in range(int(rounds)):
            await rig.run_round()
    json.dump(rig.samples, sys.stdout)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
