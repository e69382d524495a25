"""The bounds of the eBPF sensor's buffers: what gives way, and that the loss is counted."""
import os
import unittest

from recording import SENSOR, SensorCase, Type

FOLDER = "d" * 249
PADDED = "." + "/" * 3900 + "b.tfstate"

# The script plays the resolver too, so that it can queue its answers before it reads them.
OWN_RESOLVER = """
            resolver, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
            resolver.bind(("127.0.0.1", 53))
            client.connect(resolver.getsockname())
            resolver.connect(client.getsockname())"""


def load_tests(loader, tests, pattern):
    return tests if SENSOR == "ebpf" else unittest.TestSuite()


class Paths(SensorCase):
    def open_by_a_padded_path(self, depth):
        """Returns the file's real path, and the three paths of the event."""
        folders = "/".join([FOLDER] * depth)
        path = self.write(f"{folders}/b.tfstate", "contents")
        self.python("os.chdir(FOLDERS), os.open(PADDED, os.O_RDONLY)",
                    FOLDERS=folders, PADDED=PADDED)
        return str(path), *self.only(Type.OPEN).texts[:3]

    def test_a_padded_path_is_kept_whole_if_there_is_room(self):
        real, resolved, _, passed = self.open_by_a_padded_path(depth=1)
        self.assertEqual((resolved, passed), (real, PADDED))

    def test_a_padded_path_gives_way_to_long_resolved_ones(self):
        self.expected_losses = ["path_too_long"]
        real, resolved, in_filesystem, passed = self.open_by_a_padded_path(depth=15)
        self.assertEqual((resolved, passed), (real, ""))
        self.assertTrue(in_filesystem.endswith(os.path.relpath(real, self.home)))


class Replies(SensorCase):
    def test_every_answer_of_a_large_batch_is_reported(self):
        self.python(OWN_RESOLVER + """
            buffers = [ctypes.create_string_buffer(8) for _ in range(100)]
            vectors = [(ctypes.c_size_t * 2)(pointer(buffer), 8) for buffer in buffers]
            headers = ctypes.create_string_buffer(b"".join(
                struct.pack("8P", 0, 0, pointer(vector), 1, 0, 0, 0, 0) for vector in vectors))
            for number in range(100):
                resolver.send(bytes([number]))
            assert libc.recvmmsg(client.fileno(), headers, 100, 0, None) == 100""")
        self.assertEqual([reply.data for reply in self.find(Type.REPLY)],
                         [bytes([number]) for number in range(100)])

    def test_an_answer_that_is_cut_short_is_counted(self):
        self.expected_losses = ["reply_too_long"]
        self.python(OWN_RESOLVER + """
            resolver.send(bytes(10000)), client.recv(10000)""")
        self.assertEqual(len(self.only(Type.REPLY).data), 8192)
