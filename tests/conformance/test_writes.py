"""What leaves the watch is reported whole, and at the right offsets."""
import os
import socket
import threading

from recording import Flag, Kind, SensorCase, Type, by_design, stream_of


class Writes(SensorCase):
    def test_all_output(self):
        self.record("/bin/sh", "-c", "echo one; seq 50000; echo two")
        self.assertTrue(stream_of(self.find(Type.WRITE, Kind.OUTPUT)) == self.output)

    def test_short_and_failed_writes_keep_their_offsets(self):
        server = self.serve()
        self.python("""
            peer = socket.create_connection(SERVER)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
            peer.send(b"start")
            assert libc.write(peer.fileno(), ctypes.c_void_p(8), 3) < 0
            peer.settimeout(60)
            peer.sendall(os.urandom(300000).hex().encode())""", SERVER=server.address)
        writes, received = self.find(Type.WRITE, Kind.TCP), server.received()
        self.assertGreater(sum(len(write.data) for write in writes), len(received))
        self.assertTrue(stream_of(writes) == received)

    def test_a_batch_that_fails(self):
        self.python("""
            peer = socket.create_connection(SERVER)
            peer.send(b"start")
            data = ctypes.create_string_buffer(b"ab")
            vector = ctypes.create_string_buffer(struct.pack("PN", pointer(data), 2))
            one = struct.pack("PIPNPNi0P", 0, 0, pointer(vector), 1, 0, 0, 0) + bytes(8)
            batch = ctypes.create_string_buffer(one * 2)
            assert libc.sendmmsg(peer.fileno(), batch, 2, 0) == 2
            peer.shutdown(socket.SHUT_WR)
            for _ in range(2):
                assert libc.sendmmsg(peer.fileno(), batch, 2, socket.MSG_NOSIGNAL) < 0
            """, SERVER=self.serve().address)
        # The eBPF sensor keeps no record of a batch's messages, so it cannot take them back.
        self.assertEqual([write.offset for write in self.find(Type.WRITE, Kind.TCP)],
                         [0, 5, 7, 9, 11, *by_design(ebpf=[13, 15], preload=[9, 11])])

    def test_bytes_that_the_kernel_copies_unseen(self):
        os.mkfifo(self.home / "output")  # splice() needs a pipe
        self.addCleanup(os.close, os.open(self.home / "output", os.O_RDWR))
        self.python("""
            ours, theirs = socket.socketpair()
            ours.send(b"x" * 100)
            os.splice(theirs.fileno(), 1, 4096)
            os.write(1, b"after")""")
        self.assertEqual([(write.flags, write.offset, write.length, write.data)
                          for write in self.find(Type.WRITE, Kind.OUTPUT)],
                         [(Flag.UNCOPIED, 0, 100, b""), (0, 100, 5, b"after")])

    def test_a_file_that_the_kernel_sends(self):
        notes = self.write("notes", "some words")
        self.python("""
            peer = socket.create_connection(SERVER)
            os.sendfile(peer.fileno(), os.open("notes", os.O_RDONLY), 5, 5)
            """, SERVER=self.serve().address)
        # The eBPF sensor names the file for the analyser to read. The library reads it itself.
        self.assertEqual(
            ([(copy.text, copy.offset) for copy in self.find(Type.COPY)],
             stream_of(self.find(Type.WRITE, Kind.TCP))),
            by_design(ebpf=([(str(notes), 5)], b""), preload=([], b"words")))

    def test_a_response_to_a_client_outside(self):
        ready = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        ready.bind(("127.0.0.1", 0))

        def call():
            with socket.create_connection(("127.0.0.1", int(ready.recv(9)))) as client:
                client.recv(99)

        threading.Thread(target=call, daemon=True).start()
        self.python("""
            server = socket.create_server(("127.0.0.1", 0))
            socket.socket(type=socket.SOCK_DGRAM).sendto(b"%d" % server.getsockname()[1], READY)
            server.accept()[0].send(b"a response")""", READY=ready.getsockname())
        write = self.only(Type.WRITE, Kind.TCP)
        self.assertEqual((write.flags, write.data), (Flag.ACCEPTED, b"a response"))

    def test_a_response_to_a_watched_client(self):
        self.python("""
            server = socket.create_server(("127.0.0.1", 0))
            client = socket.create_connection(server.getsockname())
            server.accept()[0].send(b"a response")""")
        # The library has sent the bytes anyway, so the collector passes on all of a TCP socket's.
        self.assertEqual([(write.flags, write.data) for write in self.find(Type.WRITE, Kind.TCP)],
                         by_design(ebpf=[],
                                   preload=[(Flag.ACCEPTED | Flag.PEER_WATCHED, b"a response")]))
