"""Runs a case's script under the sensor that $SENSOR names, and collects the events.

The eBPF sensor uses the hooks that $HOOKS names. The whole suite runs in a network namespace of
its own. Sockets that a case makes in the test's own process are outside the watch.
"""
import atexit
import contextlib
import ctypes
import enum
import json
import os
import re
import secrets
import socket
import subprocess
import tempfile
import textwrap
import threading
import unittest
from pathlib import Path
from types import SimpleNamespace

SENSOR = os.environ["SENSOR"]
HOOKS = os.environ.get("HOOKS", "tracepoints")
PYTHON = "/usr/bin/python3"
PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
PATIENCE = 60
CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000

SECRET = secrets.token_hex(16)
PATTERNS = [".aws/credentials", "keys/id_*", "*.tfstate", "a/cache/*", "/deep/**"]
METADATA_PORT = 8169

HEADER = (Path(__file__).resolve().parents[2] / "include/events.h").read_text()


def names_in(tag):
    """The constants of an enum in events.h, in order and without their prefix."""
    body = re.search(rf"enum {tag} {{(.*?)}};", HEADER, re.DOTALL)[1]
    return re.findall(r"^    [A-Z]+_(\w+)", body, re.MULTILINE)


Type = enum.IntEnum("Type", names_in("event_type"), start=0)
Kind = enum.IntEnum("Kind", names_in("channel_kind"), start=0)
Source = enum.IntEnum("Source", names_in("read_source"), start=0)
Blind = enum.IntEnum("Blind", names_in("blind_spot"), start=0)
Flag = enum.IntFlag("Flag", names_in("event_flag"))

# Every script starts with this. The events of Python's own start come before the first pause().
PRELUDE = """\
import ctypes, os, socket, struct
libc = ctypes.CDLL(None)
def pause():
    os.kill(os.getpid(), 19)
def spawn(work):
    child = os.fork()
    if not child:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return child
def join(child):
    assert os.waitpid(child, 0)[1] == 0
def read(path):
    return os.read(os.open(path, os.O_RDONLY), 4096)
def get_marked():
    read("a.tfstate")
    pause()
def pointer(buffer):
    return ctypes.addressof(buffer)
"""


def by_design(*, ebpf, preload):
    """Picks what to expect where the sensors differ on purpose. A comment at the call says why."""
    return ebpf if SENSOR == "ebpf" else preload


def enter_private_network():
    """Returns why the suite cannot run, or None."""
    user, group = os.geteuid(), os.getegid()
    if user and SENSOR == "ebpf":
        return "the eBPF sensor needs root"
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)):
        return "this user cannot make a network namespace"
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"),
                           ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
    subprocess.run(["ip", "link", "set", "lo", "up"], env={"PATH": PATH}, check=True)
    return None


OBSTACLE = enter_private_network()


class Recorder:
    """A running record_events, and with it one sensor."""

    def __init__(self):
        self.process = subprocess.Popen(
            [os.environ["RECORDER"], HOOKS if SENSOR == "ebpf" else SENSOR, f"secret={SECRET}",
             "variable=TOKEN", f"replies={METADATA_PORT}",
             *(f"path={pattern}" for pattern in PATTERNS)],
            env={"PATH": PATH, "HOME": "/nonexistent", "TOKEN": SECRET, "OTHER": "ordinary"},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, directory, command):
        print(directory, *command, sep="\t", file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            record = json.loads(line)
            yield record
            if list(record) == ["status"]:
                return
        raise AssertionError("record_events ended early")

    def close(self):
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, "record_events failed"


def event_from(record):
    """Its data has no context, and text is the first of its texts."""
    event = SimpleNamespace(**{"kind": None, "context": 0, **record})
    event.type, event.flags = Type(event.type), Flag(event.flags)
    event.texts = bytes.fromhex(event.text).decode().split("\0")
    event.text = event.texts[0]
    event.data = bytes.fromhex(event.data)[event.context:]
    return event


def stream_of(writes):
    """Puts each write's bytes at its offset."""
    stream = bytearray()
    for write in writes:
        assert write.offset <= len(stream), "bytes are missing"
        if write.data:
            stream[write.offset:] = write.data
    return bytes(stream)


class Server:
    """Outside the watch. Takes one connection, answers its first bytes, and keeps all it gets."""

    def __init__(self, listener, answer, tls):
        self.address = listener.getsockname()
        self.bytes = b""
        self.thread = threading.Thread(target=self.serve, args=(listener, answer, tls), daemon=True)
        self.thread.start()

    def serve(self, listener, answer, tls):
        with contextlib.suppress(OSError), listener:
            plain = listener.accept()[0]
            with tls.wrap_socket(plain, server_side=True) if tls else plain as connection:
                while more := connection.recv(65536):
                    if not self.bytes:
                        connection.sendall(answer)
                    self.bytes += more

    def received(self):
        self.thread.join(PATIENCE)
        return self.bytes


@unittest.skipIf(OBSTACLE, f"SKIPPED: {OBSTACLE}")
class SensorCase(unittest.TestCase):
    shared_recorder = None
    maxDiff = None
    expected_losses = []

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.write("a.tfstate", "contents")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def serve(self, port=0, answer=b"", tls=None):
        return Server(socket.create_server(("127.0.0.1", port)), answer, tls)

    def recorder(self):
        """The eBPF sensor is slow to load, so cases share it. The other watches one command."""
        if SENSOR == "preload":
            return self.enterContext(contextlib.closing(Recorder()))
        if not SensorCase.shared_recorder:
            SensorCase.shared_recorder = Recorder()
            atexit.register(SensorCase.shared_recorder.close)
        return SensorCase.shared_recorder

    def record(self, *command):
        """Leaves in self.events what came after the first pause, and in self.start what before."""
        self.start, self.events, losses, status = None, [], [], None
        for record in self.recorder().run(self.home, command):
            if "type" in record:
                self.events.append(event_from(record))
            elif "lost" in record:
                losses.append(record["lost"])
            elif "status" in record:
                status = record["status"]
            elif self.start is None:
                self.start, self.events = self.events, []
        output = self.home / "output"
        self.output = output.read_bytes() if output.is_file() else b""
        self.assertEqual((status, losses), (0, self.expected_losses), self.output[-2000:])

    def python(self, script, imports="os", program=PYTHON, **constants):
        lines = [f"{name} = {value!r}\n" for name, value in constants.items()]
        self.write("script.py", f"{PRELUDE}import {imports}\n{''.join(lines)}"
                                f"SECRET = os.environb[b'TOKEN']\npause()\n"
                                + textwrap.dedent(script))
        self.record(program, "-S", "script.py")

    def find(self, type, kind=None):
        return [event for event in self.events
                if event.type == type and kind in (None, event.kind)]

    def only(self, type, kind=None):
        found = self.find(type, kind)
        self.assertEqual(len(found), 1, found)
        return found[0]

    def assert_before(self, first, second):
        places = [id(event) for event in self.events]
        self.assertLess(places.index(id(first)), places.index(id(second)))
