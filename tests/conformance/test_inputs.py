"""What a script reads, by which the analyser tells bytes that it passes on from its own."""
import shutil

from recording import PYTHON, Flag, Kind, SensorCase, Type, by_design

BUDGET = 64 << 10


class Inputs(SensorCase):
    def test_first_reads_come_before_later_writes(self):
        notes = self.write("notes", "some words to pass on")
        self.python("""
            file = os.open("notes", os.O_RDONLY)
            os.write(1, os.read(file, 4) + os.read(file, 99))""")
        read = self.only(Type.INPUT, Kind.FILE)
        self.assertEqual((read.text, read.inode, read.data), (str(notes), notes.stat().st_ino, b""))
        self.assert_before(read, self.only(Type.WRITE, Kind.OUTPUT))

    def test_very_short_reads_are_left_out(self):
        self.python("""
            reader, writer = os.pipe()
            os.write(writer, b"x" * 52)
            os.read(reader, 2), os.read(reader, 20), os.read(reader, 30)""")
        self.assertEqual([(event.flags, event.data) for event in self.find(Type.INPUT, Kind.PIPE)],
                         [(0, b"x" * 20), (0, b"x" * 30)])

    def test_a_long_input_says_where_it_is_cut(self):
        self.python("""
            reader, writer = os.pipe()
            for _ in range(50):
                os.write(writer, b"x" * 4096), os.read(reader, 4096)""")
        *whole, last = self.find(Type.INPUT, Kind.PIPE)
        self.assertEqual(({event.flags for event in whole}, last.flags), ({0}, Flag.TRUNCATED))
        self.assertEqual(sum(len(event.data) for event in [*whole, last]), BUDGET)

    def test_all_that_a_program_named_ssh_is_given(self):
        self.python("""
            reader, writer = os.pipe()
            for size in (1, 50000, 50000):
                os.write(writer, b"x" * size), os.read(reader, size)
            """, program=shutil.copy(PYTHON, self.home / "ssh"))
        self.assertEqual(sum(len(event.data) for event in self.find(Type.INPUT, Kind.PIPE)), 100001)

    def test_sockets(self):
        self.python("""
            server = socket.create_server(("127.0.0.1", 0))
            client = socket.create_connection(server.getsockname())
            for ours, theirs in ((client, server.accept()[0]), socket.socketpair()):
                for _ in range(2):
                    ours.send(b"a request of some length")
                    theirs.recv(99)""")
        self.assertEqual([event.data for event in self.find(Type.INPUT, Kind.UNIX)],
                         [b"a request of some length"] * 2)
        request = self.only(Type.INPUT, Kind.TCP)
        self.assertEqual((Flag.TRUNCATED in request.flags, request.data), (True, b""))

    def test_a_child_reports_its_own(self):
        self.write("notes", "words")
        self.python('read("notes"), join(spawn(lambda: read("notes")))')
        self.assertEqual(len({event.pid for event in self.find(Type.INPUT, Kind.FILE)}), 2)

    def test_a_system_tool_reports_only_its_standard_input(self):
        self.write("notes", "some words to pass on")
        self.record("/bin/sh", "-c", "sort notes | tac")
        tools = {exec.pid: exec.text.split("/")[-1] for exec in self.find(Type.EXEC)[1:]}
        inputs = [event for event in self.find(Type.INPUT) if event.pid in tools]
        # The eBPF sensor also reports any file that is read before the analyser has seen the exec.
        early = by_design(ebpf=[Kind.FILE], preload=[])
        self.assertEqual([(tools[event.pid], event.data) for event in inputs
                          if event.kind not in early], [("tac", b"some words to pass on\n")])
