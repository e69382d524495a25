"""The sensor gives the secrets stage what include/events.h promises."""
import json
import socket
import textwrap
from pathlib import Path
from types import SimpleNamespace

from support import PROGRAM, wait_for
from watched import PYTHON, WatchedCase, needs

WRITE, CONNECT, INPUT = 8, 13, 20
TRUNCATED, ACCEPTED, PEER_WATCHED, UNCOPIED = 1 << 0, 1 << 5, 1 << 6, 1 << 10
FILE, PIPE, UNIX, TCP, OUTPUT = 1, 2, 3, 4, 7


def stream_of(writes):
    """Puts each write's bytes at its offset."""
    stream = bytearray()
    for write in writes:
        assert write.offset <= len(stream), "bytes are missing"
        stream[write.offset:] = write.data[write.context:]
    return bytes(stream)


class EventCase(WatchedCase):
    def record(self, *command, **options):
        result = self.call(Path(PROGRAM).with_name("print_events"), self.json, *command, **options)
        self.events = [SimpleNamespace(**json.loads(line))
                       for line in self.json.read_text().splitlines()]
        for event in self.events:
            event.text, event.data = bytes.fromhex(event.text).decode(), bytes.fromhex(event.data)
        return result.stdout

    def python(self, script, **options):
        start = f"import ctypes, os, socket\nSINK = ('127.0.0.1', {self.sink.port})\n"
        return self.record(PYTHON, "-S", "-c", start + textwrap.dedent(script), **options)

    def find(self, type, kind):
        return [event for event in self.events if (event.type, event.kind) == (type, kind)]

    def outside(self, name, type=socket.SOCK_STREAM):
        server = self.enterContext(socket.socket(socket.AF_UNIX, type))
        server.bind(str(self.home / name))
        if type == socket.SOCK_STREAM:
            server.listen()


class Writes(EventCase):
    def test_all_output(self):
        printed = self.record("sh", "-c", "echo one; seq 50000; echo two")
        self.assertEqual(stream_of(self.find(WRITE, OUTPUT)), printed.encode())

    def test_short_and_failed_writes_keep_their_offsets(self):
        self.python("""
            peer = socket.create_connection(SINK)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
            peer.send(b"start")
            assert ctypes.CDLL(None).write(peer.fileno(), ctypes.c_void_p(8), 3) < 0
            peer.settimeout(60)
            peer.sendall(os.urandom(300000).hex().encode())""")
        writes = self.find(WRITE, TCP)
        received = wait_for(lambda: self.sink.received, "the data")[0]
        self.assertGreater(sum(len(write.data) - write.context for write in writes), len(received))
        self.assertEqual(stream_of(writes), received.encode())

    def test_a_failed_batch_is_taken_back(self):
        self.python("""
            import struct
            peer = socket.create_connection(SINK)
            peer.send(b"start")
            data = ctypes.create_string_buffer(b"ab")
            vector = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(data), 2))
            one = struct.pack("PIPNPNi0P", 0, 0, ctypes.addressof(vector), 1, 0, 0, 0) + bytes(8)
            batch = ctypes.create_string_buffer(one * 2)
            assert ctypes.CDLL(None).sendmmsg(peer.fileno(), batch, 2, 0) == 2
            peer.shutdown(socket.SHUT_WR)
            for _ in range(2):
                assert ctypes.CDLL(None).sendmmsg(peer.fileno(), batch, 2, socket.MSG_NOSIGNAL) < 0
            """)
        self.assertEqual([write.offset for write in self.find(WRITE, TCP)], [0, 5, 7, 9, 11, 9, 11])

    def test_bytes_that_the_kernel_copies_unseen(self):
        self.python("""
            ours, theirs = socket.socketpair()
            ours.send(b"x" * 100)
            os.splice(theirs.fileno(), 1, 4096)
            os.write(1, b"after")""")
        self.assertEqual([(write.flags, write.offset, write.length, write.data)
                          for write in self.find(WRITE, OUTPUT)],
                         [(UNCOPIED, 0, 100, b""), (0, 100, 5, b"after")])

    def test_responses_of_a_script(self):
        self.python("""
            server = socket.create_server(("127.0.0.1", 0))
            client = socket.create_connection(server.getsockname())
            server.accept()[0].send(b"a response")""")
        self.assertEqual([(write.flags & ACCEPTED, write.data) for write in self.find(WRITE, TCP)],
                         [(ACCEPTED, b"a response")])

    def test_unix_peers(self):
        self.outside("outside-stream")
        self.outside("outside-datagram", socket.SOCK_DGRAM)
        self.python("""
            stream = socket.socket(socket.AF_UNIX)
            stream.bind("inside-stream")
            stream.listen()
            datagram = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            datagram.bind("inside-datagram")
            for side in ("inside", "outside"):
                client = socket.socket(socket.AF_UNIX)
                client.connect(side + "-stream")
                client.send(side.encode())
                client = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
                client.sendto(side.encode(), side + "-datagram")""")
        self.assertEqual([(Path(event.text).name, event.flags)
                          for event in self.find(CONNECT, UNIX)],
                         [("inside-stream", PEER_WATCHED), ("outside-stream", 0)])
        self.assertEqual([(write.flags, write.data) for write in self.find(WRITE, UNIX)],
                         [(0, b"outside")] * 2)

    def test_a_watched_unix_peer_outside_the_pid_namespace(self):
        self.outside("outside")
        self.python("""
            import subprocess, sys
            server = socket.socket(socket.AF_UNIX)
            server.bind("inside")
            server.listen()
            for name in ("inside", "outside"):
                subprocess.run(["unshare", "-Urpf", sys.executable, "-Sc", "import socket;"
                                f"socket.socket(socket.AF_UNIX).connect({name!r})"], check=True)""")
        self.assertEqual([event.flags for event in self.find(CONNECT, UNIX)], [PEER_WATCHED, 0])


class Inputs(EventCase):
    def test_first_reads_come_before_later_writes(self):
        notes = self.write("notes", "some words to pass on")
        self.python("""
            file = os.open("notes", os.O_RDONLY)
            os.write(1, os.read(file, 4) + os.read(file, 99))
            os.read(0, 2), os.read(0, 20), os.read(0, 30)""", input="x" * 52)
        read, = [event for event in self.find(INPUT, FILE) if event.text == str(notes)]
        self.assertEqual((read.inode, read.data), (notes.stat().st_ino, b""))
        self.assertLess(self.events.index(read), self.events.index(self.find(WRITE, OUTPUT)[0]))
        self.assertEqual([(event.flags, event.data) for event in self.find(INPUT, PIPE)],
                         [(0, b"x" * 20), (0, b"x" * 30)])

    def test_a_long_input_says_where_it_is_cut(self):
        self.python("while os.read(0, 4096): pass", input="x" * 200000)
        *whole, last = self.find(INPUT, PIPE)
        self.assertEqual(({event.flags for event in whole}, last.flags), ({0}, TRUNCATED))
        self.assertEqual(sum(len(event.data) for event in [*whole, last]), 65536)

    @needs("ssh")
    def test_all_that_ssh_is_given(self):
        """It reads a pipe from its proxy, and finds no server's greeting there."""
        self.record("ssh", "-F", "none", "-oProxyCommand=seq 200", "host.test", status=255)
        self.assertEqual(b"".join(event.data for event in self.find(INPUT, PIPE)),
                         self.call("seq", "200").stdout.encode())

    def test_sockets(self):
        self.python("""
            server = socket.create_server(("127.0.0.1", 0))
            client = socket.create_connection(server.getsockname())
            for ours, theirs in ((client, server.accept()[0]), socket.socketpair()):
                for _ in range(2):
                    ours.send(b"a request of some length")
                    theirs.recv(99)
            """)
        self.assertEqual([event.data for event in self.find(INPUT, UNIX)],
                         [b"a request of some length"] * 2)
        self.assertEqual([(event.flags & TRUNCATED, event.data) for event in self.find(INPUT, TCP)],
                         [(TRUNCATED, b"")])

    def test_a_child_reports_its_own(self):
        notes = self.write("notes", "words")
        self.record("sh", "-c", "read a <notes; (read b <notes; true); true")
        readers = {event.pid for event in self.find(INPUT, FILE) if event.text == str(notes)}
        self.assertEqual(len(readers), 2)

    def test_a_compiler_reports_only_its_standard_input(self):
        self.write("main.c", "#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")
        self.record("cc", "main.c")
        self.assertEqual([event for event in self.events if event.type == INPUT], [])
        self.record("cc", "-pipe", "main.c")
        inputs = [event.data for event in self.events if event.type == INPUT]
        self.assertRegex(b"".join(inputs), rb'^\s*\.file\s"main.c"')
