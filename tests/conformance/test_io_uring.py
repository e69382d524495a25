"""Requests of io_uring, which the eBPF sensor reports as the system calls that they stand for."""
import socket
import unittest

from recording import SECRET, SENSOR, Blind, Kind, SensorCase, Type, stream_of

# A ring with two entries, and so room for four completions. The offsets are those of the UAPI.
RING = """
            parameters = ctypes.create_string_buffer(120)
            ring = libc.syscall(425, 2, parameters)
            if ring < 0:
                os._exit(0)
            sq = struct.unpack_from("7I", parameters, 40)
            cq = struct.unpack_from("6I", parameters, 80)
            rings, entries = mmap.mmap(ring, 4096), mmap.mmap(ring, 128, offset=0x10000000)
            def word(at):
                return struct.unpack_from("I", rings, at)[0]
            def prepare(opcode, fd, buffer, length=0, flags=0, offset=-1):
                slot = word(sq[1]) % 2
                entries[slot * 64:slot * 64 + 64] = struct.pack(
                    "BBHiqQI36x", opcode, flags, 0, fd, offset, pointer(buffer), length)
                struct.pack_into("I", rings, sq[6] + 4 * slot, slot)
                struct.pack_into("I", rings, sq[1], word(sq[1]) + 1)
            def submit(wait=True):
                count = word(sq[1]) - word(sq[0])
                assert libc.syscall(426, ring, count, count * wait, wait, 0, 0) == count
            def result():
                head = word(cq[0])
                struct.pack_into("I", rings, cq[0], head + 1)
                return struct.unpack_from("i", rings, cq[5] + 16 * (head % 4) + 8)[0]
            def call(*request, **options):
                prepare(*request, **options), submit()
                return result()
            OPENAT, READ, WRITE, SEND = 18, 22, 23, 26
            text, room = ctypes.create_string_buffer, ctypes.create_string_buffer(64)"""


def load_tests(loader, tests, pattern):
    return tests if SENSOR == "ebpf" else unittest.TestSuite()


class Requests(SensorCase):
    def ring(self, script, **constants):
        self.python(RING + script + "\n            print('done')", imports="mmap", **constants)
        if b"done" not in self.output:
            self.skipTest("SKIPPED: this kernel does not allow io_uring")

    def blind_spots(self):
        return [event.blind_spot for event in self.find(Type.BLIND)]

    def test_a_credential_file_is_opened_by_a_link_and_read(self):
        (self.home / "b.tfstate").symlink_to(self.write("ordinary", "contents"))
        self.ring("""
            path = text(b"b.tfstate")
            assert call(READ, call(OPENAT, -100, path, offset=0), room, 64) == 8""")
        self.assertEqual(self.only(Type.OPEN).texts[2], "b.tfstate")
        self.assertEqual([read.data for read in self.find(Type.READ)], [b"", b"contents"])
        self.assertEqual(self.blind_spots(), [])

    def test_a_send_is_reported_with_its_bytes_and_its_result(self):
        server = self.serve()
        self.ring("""
            client, message = socket.create_connection(ADDRESS), text(b"key=" + SECRET)
            assert call(SEND, client.fileno(), message, 36, offset=0) == 36""",
                  ADDRESS=server.address)
        self.assertEqual(stream_of(self.find(Type.WRITE, Kind.TCP)), server.received())
        self.assertIn(SECRET.encode(), server.received())
        self.assertEqual((self.only(Type.RESULT, Kind.TCP).error, self.blind_spots()), (0, []))

    def test_a_read_marks_a_send_of_the_same_submission(self):
        server = self.serve()
        self.ring("""
            client, (reader, writer) = socket.create_connection(ADDRESS), os.pipe()
            join(spawn(lambda: (read("a.tfstate"), os.write(writer, b"encrypted"))))
            prepare(READ, reader, room, 64), prepare(SEND, client.fileno(), room, 9, offset=0)
            submit()""", ADDRESS=server.address)
        self.assertEqual(server.received(), b"encrypted")
        self.assertTrue(self.only(Type.WRITE, Kind.TCP).mark)

    def test_a_datagram_to_a_named_peer_is_not_given_another(self):
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            port = receiver.getsockname()[1]
            self.ring("""
            sender, message = socket.socket(type=socket.SOCK_DGRAM), text(SECRET)
            to = text(struct.pack("=H", 2) + struct.pack("!HI8x", PORT, 0x7f000001))
            prepare(SEND, sender.fileno(), message, 32, offset=pointer(to))
            struct.pack_into("H", entries, 44, 16)
            submit()
            assert result() == 32""", PORT=port)
        ports = [write.port for write in self.find(Type.WRITE, Kind.UDP)]
        self.assertIn((ports, self.blind_spots()), [([port], []), ([], [Blind.IO_URING])])

    def test_what_cannot_be_followed_is_a_blind_spot(self):
        for name, script in {
            "no completion": "prepare(READ, file, room, 64, flags=64), submit(wait=False)",
            "a linked write": "prepare(READ, file, room, 64, flags=4), "
                              "prepare(WRITE, 1, room, 1), submit()",
            "a full ring": "[(prepare(READ, file, room, 1), submit(False)) for _ in range(6)]",
        }.items():
            with self.subTest(name):
                self.ring(f"""
            file = os.open("/dev/zero", os.O_RDONLY)
            {script}""")
                self.assertEqual(self.blind_spots(), [Blind.IO_URING])
