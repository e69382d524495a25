"""TLS: plaintext is tied to its socket, and records without plaintext are admitted."""
import ssl
import subprocess

from recording import PATH, Flag, Kind, SensorCase, Type, stream_of

CONNECT = """
            def connect(server, version=ssl.TLSVersion.TLSv1_3):
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.load_verify_locations("both.pem")
                context.maximum_version = version
                plain = socket.create_connection(server)
                return context.wrap_socket(plain, server_hostname="localhost")"""


def record(type, size):
    """Its first byte makes a handshake record a ClientHello."""
    return bytes([type, 3, 3]) + size.to_bytes(2) + b"\1" * size


HANDSHAKE = [record(0x16, 512), record(0x14, 1) + record(0x17, 53)]


class Plaintext(SensorCase):
    def setUp(self):
        super().setUp()
        subprocess.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost "
                       "-keyout key.pem -out both.pem 2>/dev/null && cat key.pem >>both.pem",
                       shell=True, cwd=self.home, env={"PATH": PATH}, check=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.home / "both.pem")

    def plaintext_sent_to(self, server):
        writes = self.find(Type.WRITE)
        session, = {write.session for write in writes if write.session
                    and Flag.PLAINTEXT not in write.flags and write.port == server.address[1]}
        return stream_of(write for write in writes
                         if write.session == session and Flag.PLAINTEXT in write.flags)

    def test_each_session_is_tied_to_its_own_socket(self):
        servers = [self.serve(answer=b"ok", tls=self.context) for _ in range(2)]
        self.python(CONNECT + """
            clients = [connect(SERVERS[0]), connect(SERVERS[1], ssl.TLSVersion.TLSv1_2)]
            for size in (10, 20000, 10):
                for client in clients:
                    client.sendall(os.urandom(size))
            for client in clients:
                client.recv(2)""", imports="ssl", SERVERS=[server.address for server in servers])
        for server in servers:
            self.assertEqual(len(server.received()), 20020)
            self.assertTrue(self.plaintext_sent_to(server) == server.received())
        self.assertEqual([write for write in self.find(Type.WRITE) if Flag.OPAQUE in write.flags],
                         [])

    def test_the_hello_is_reported_with_its_bytes(self):
        self.python(CONNECT + """
            connect(SERVER)""", imports="ssl", SERVER=self.serve(tls=self.context).address)
        hello, *rest = self.find(Type.WRITE, Kind.TCP)
        self.assertEqual((hello.offset, hello.data[:2]), (0, b"\x16\3"))
        self.assertIn(b"localhost", hello.data)
        self.assertEqual([write for write in rest if write.flags or write.session], [])


class NoPlaintext(SensorCase):
    """The script writes records itself, as a TLS stack that no sensor knows would."""

    def count_opaque(self, pieces):
        self.python("""
            peer = socket.create_connection(SERVER)
            for piece in PIECES:
                peer.sendall(piece)""", SERVER=self.serve().address, PIECES=pieces)
        return sum(Flag.OPAQUE in write.flags for write in self.find(Type.WRITE))

    def test_a_handshake_and_an_alert_are_not_data(self):
        self.assertEqual(self.count_opaque([*HANDSHAKE, record(0x17, 19)]), 0)

    def test_data_is_admitted_once(self):
        self.assertEqual(self.count_opaque([*HANDSHAKE, *[record(0x17, 100)] * 3]), 1)

    def test_records_after_a_tunnel_is_opened(self):
        pieces = [b"CONNECT host.test:443 HTTP/1.1\r\n\r\n", *HANDSHAKE, record(0x17, 100)]
        self.assertEqual(self.count_opaque(pieces), 1)

    def test_a_header_that_writes_divide(self):
        data = record(0x17, 100)
        self.assertEqual(self.count_opaque([*HANDSHAKE, data[:2], data[2:]]), 1)
