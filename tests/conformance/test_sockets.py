"""Connects, who is at the other end, and replies from resolvers and metadata services."""
import errno
import socket
import threading
from pathlib import Path

from recording import METADATA_PORT, Flag, Kind, SensorCase, Type, by_design

LOOPBACK = socket.inet_pton(socket.AF_INET6, "::ffff:127.0.0.1")
QUESTION = b"\4host\4test\0\0\1\0\1"
QUERY = b"id\1\0\0\1\0\0\0\0\0\0" + QUESTION
ANSWER = b"id\x81\x80\0\1\0\1\0\0\0\0" + QUESTION + b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc0\0\2\1"


class Connects(SensorCase):
    def listen_outside(self, name, type=socket.SOCK_STREAM):
        server = self.enterContext(socket.socket(socket.AF_UNIX, type))
        server.bind(str(self.home / name))
        if type == socket.SOCK_STREAM:
            server.listen()

    def test_one_id_for_the_life_of_a_connection(self):
        servers = [self.serve().address for _ in range(2)]
        self.python("""
            for server in SERVERS:
                with socket.create_connection(server) as peer:
                    peer.send(b"one")
                    os.write(os.dup(peer.fileno()), b"two")""", SERVERS=servers)
        first, second = self.find(Type.CONNECT)
        self.assertNotEqual(first.id, second.id)
        for connect, (_, port) in zip((first, second), servers):
            self.assertEqual((connect.kind, bytes.fromhex(connect.address), connect.port,
                              connect.error, connect.flags, connect.inbox),
                             (Kind.TCP, LOOPBACK, port, 0, 0, 0))
            self.assertEqual([(write.offset, write.data, write.port, write.local_port)
                              for write in self.find(Type.WRITE) if write.id == connect.id],
                             [(0, b"one", port, connect.local_port),
                              (3, b"two", port, connect.local_port)])

    def test_a_refused_connection(self):
        self.python('assert socket.socket().connect_ex(("127.0.0.1", 9))')
        connect = self.only(Type.CONNECT)
        self.assertEqual((connect.port, connect.error), (9, errno.ECONNREFUSED))

    def test_how_a_write_ended(self):
        self.python("""
            peer = socket.create_connection(SERVER)
            peer.send(b"sent")
            peer.shutdown(socket.SHUT_WR)
            assert libc.send(peer.fileno(), b"not", 3, socket.MSG_NOSIGNAL) < 0
            """, SERVER=self.serve().address)
        self.assertEqual([result.error for result in self.find(Type.RESULT)], [0, errno.EPIPE])

    def test_a_datagram_names_its_own_peer_and_a_connect_sends_nothing(self):
        self.python("""
            sender = socket.socket(type=socket.SOCK_DGRAM)
            for port in (7, 9):
                sender.sendto(b"to %d" % port, ("127.0.0.1", port))
            sender.connect(("127.0.0.1", 11))""")
        self.assertEqual([(write.port, write.data) for write in self.find(Type.WRITE, Kind.UDP)],
                         [(7, b"to 7"), (9, b"to 9")])
        self.assertEqual(self.find(Type.CONNECT), [])

    def test_a_watched_server_that_has_closed_its_listener(self):
        self.python("""
            with socket.create_server(("127.0.0.1", 0)) as listener:
                client = socket.create_connection(listener.getsockname())
                accepted = listener.accept()
            client.send(SECRET)""")
        write = self.only(Type.WRITE)
        self.assertIn(Flag.PEER_WATCHED, write.flags)
        self.assertEqual(write.port, self.only(Type.CONNECT).port)

    def test_unix_peers(self):
        self.listen_outside("outside-stream")
        self.listen_outside("outside-datagram", socket.SOCK_DGRAM)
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
                          for event in self.find(Type.CONNECT, Kind.UNIX)],
                         [("inside-stream", Flag.PEER_WATCHED), ("outside-stream", 0)])
        self.assertEqual([(write.flags, write.data) for write in self.find(Type.WRITE, Kind.UNIX)],
                         [(0, b"outside")] * 2)

    def test_a_watched_unix_peer_outside_the_pid_namespace(self):
        self.listen_outside("outside")
        self.python("""
            server = socket.socket(socket.AF_UNIX)
            server.bind("inside")
            server.listen()
            assert libc.unshare(0x20000000) == 0  # CLONE_NEWPID
            join(spawn(lambda: [socket.socket(socket.AF_UNIX).connect(name)
                                for name in ("inside", "outside")]))""")
        self.assertEqual([event.flags for event in self.find(Type.CONNECT, Kind.UNIX)],
                         [Flag.PEER_WATCHED, 0])


class Replies(SensorCase):
    def answer_once(self, port):
        server = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        server.bind(("127.0.0.1", port))
        threading.Thread(target=lambda: server.sendto(ANSWER, server.recvfrom(512)[1]),
                         daemon=True).start()

    def check_dns_answer(self, connected):
        self.answer_once(53)
        self.python("""
            client = socket.socket(type=socket.SOCK_DGRAM)
            if CONNECTED:
                client.connect(RESOLVER)
            client.sendto(QUERY, RESOLVER)
            client.recvfrom(512, socket.MSG_PEEK), client.recvfrom(512)
            """, QUERY=QUERY, RESOLVER=("127.0.0.1", 53), CONNECTED=connected)
        reply = self.only(Type.REPLY)
        self.assertEqual((reply.port, reply.data, reply.mark), (53, ANSWER, 0))
        self.assertEqual(self.only(Type.WRITE).data, QUERY)

    def test_a_dns_answer_on_a_connected_socket(self):
        self.check_dns_answer(connected=True)

    def test_a_dns_answer_on_an_unconnected_socket(self):
        self.check_dns_answer(connected=False)

    def test_other_answers_are_not_replies(self):
        self.answer_once(5353)
        self.python("""
            client = socket.socket(type=socket.SOCK_DGRAM)
            client.sendto(QUERY, ("127.0.0.1", 5353)), client.recvfrom(512)
            peer = socket.create_connection(SERVER)
            peer.send(b"request"), peer.recv(99)
            """, QUERY=QUERY, SERVER=self.serve(answer=b"ordinary").address)
        self.assertEqual(self.find(Type.REPLY), [])

    def test_a_metadata_service_marks_its_client(self):
        self.python("""
            peer = socket.create_connection(SERVER)
            peer.send(b"request"), peer.recv(99)
            """, SERVER=self.serve(METADATA_PORT, b"a token").address)
        reply = self.only(Type.REPLY)
        self.assertEqual((reply.port, reply.data), (METADATA_PORT, b"a token"))
        self.assertTrue(reply.mark)

    def test_a_lookup_through_libc(self):
        self.python('socket.getaddrinfo(b"localhost", 80, socket.AF_INET)')
        # The library cannot see libc's packets, so it reports the call. Here there are none.
        self.assertEqual([(event.type, event.text, event.data[:16]) for event in self.events
                          if event.type in (Type.LOOKUP, Type.NAME)],
                         by_design(ebpf=[], preload=[(Type.LOOKUP, "localhost", b""),
                                                     (Type.NAME, "localhost", LOOPBACK)]))
