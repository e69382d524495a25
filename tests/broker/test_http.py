"""Real clients through the broker, over TLS, with each version of HTTP on each side."""
import contextlib
import hashlib
import random
import socket
import struct
import threading

from support import PATIENCE, Case, Response

VERSIONS = {"one.test": ("http/1.1",), "two.test": ("h2",)}
ALLOW = ["--allow", "*.test"]
# For each client's version, and each destination's.
IN_EVERY_MIX = """for version in --http1.1 --http2; do
    for host in one.test two.test; do {}; done
done"""
TEXT = "".join(random.Random(1).choices(["a line ", "of ", "text\n"], k=100000)).encode()


class Http(Case):
    def serve_both(self, handler):
        return [self.serve(name, handler, protocols=protocols)
                for name, protocols in VERSIONS.items()]

    def test_large_bodies_arrive_whole_over_reused_connections(self):
        servers = self.serve_both(lambda request: Response(body=request.body))
        self.write("text", TEXT)
        result = self.broker(IN_EVERY_MIX.format(
            "curl -fsS $version -T ~/text https://$host/ | sha256sum;"
            "curl -fsS $version -T - https://$host/ <~/text | sha256sum"), *ALLOW)
        self.assertEqual(result.stdout, f"{hashlib.sha256(TEXT).hexdigest()}  -\n" * 8)
        for server, version in zip(servers, ["1.1", "2"]):
            self.assertEqual({request.version for request in server.requests}, {version})
            self.assertEqual([request.headers.get("content-length") for request in server.requests],
                             [str(len(TEXT)), None] * 2)
            self.assertEqual(len(server.connections), 1)

    def test_an_event_is_not_held_back_and_a_cut_stream_fails(self):
        seen = threading.Semaphore(0)

        def events():
            yield b"data: first\n\n"
            seen.acquire(timeout=PATIENCE)
            raise ConnectionResetError

        self.serve_both(lambda _: Response(headers={"content-type": "text/event-stream"},
                                           stream=events()))
        run = self.start_broker(IN_EVERY_MIX.format("curl -sN $version https://$host; echo $?"),
                                *ALLOW)
        for _ in range(4):
            self.assertEqual(run.stdout.readline() + run.stdout.readline(), "data: first\n\n")
            seen.release()
            # A partial transfer, a reset connection, or a reset stream.
            self.assertIn(int(run.stdout.readline()), [18, 56, 92])

    def test_trailers_cross_between_the_versions(self):
        self.serve_both(lambda _: Response(trailers={"grpc-status": "0"}))
        result = self.broker(IN_EVERY_MIX.format("curl -fsS $version -D - https://$host"), *ALLOW)
        self.assertEqual(result.stdout.count("grpc-status: 0"), 4)

    def test_a_refusal_reaches_a_client_that_is_uploading(self):
        servers = self.serve_both(lambda _: Response())
        self.write("text", TEXT)
        result = self.broker(IN_EVERY_MIX.format(
            "curl -sS $version -H Expect: -H 'Host: other.test' -T ~/text -w '%{http_code}\\n'"
            " -o /dev/null https://$host/"), *ALLOW)
        self.assertEqual(result.stdout, "421\n" * 4, result.stderr)
        self.assertEqual([server.connections for server in servers], [[], []])

    def test_many_requests_at_once(self):
        self.serve_both(lambda _: Response())
        result = self.broker(
            "for version in --http1.1 --http2; do curl -fsS --no-progress-meter $version --parallel"
            " 'https://{one,two}.test/[1-40]'; done", *ALLOW)
        self.assertEqual(result.stdout, "ok\n" * 160)

    def test_a_websocket_carries_messages_both_ways(self):
        server = self.serve("one.test", lambda _: Response(
            on_message=lambda text: [text.decode().upper()]))
        result = self.broker(["/usr/bin/python3", "-c", """if True:
            import asyncio, websockets
            async def talk():
                async with websockets.connect("wss://one.test") as peer:
                    await peer.send(["in ", "parts " * 20000])
                    print(await peer.recv(), end="")
                    await (await peer.ping())
            asyncio.run(talk())"""], *ALLOW)
        self.assertEqual(result.stdout, "IN " + "PARTS " * 20000)
        self.assertNotIn("sec-websocket-extensions", server.requests[0].headers)

    def test_other_protocols_are_relayed_whoever_speaks_first(self):
        def echo(peer):
            while data := peer.recv(4096):
                peer.sendall(data)
            with contextlib.suppress(OSError):
                peer.sendall(b"bye")

        def greet(peer):
            peer.sendall(b"220 ready\n")
            echo(peer)

        def reset(peer):
            peer.recv(4096)
            for twin in (peer, cutter.connections[0]):
                twin.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                twin.close()

        self.serve_raw("one.test", 22, echo)
        greeters = [self.serve_raw("one.test", 25, greet),
                    self.serve_raw("one.test", 465, greet, tls=True)]
        cutter = self.serve_raw("one.test", 5432, reset)
        result = self.broker(["/usr/bin/python3", "-c", """if True:
            import socket, ssl
            context = ssl.create_default_context()
            def dial(port):
                return socket.create_connection(("one.test", port))
            peer = dial(22)
            peer.sendall(b"SSH-2.0-a ")
            peer.shutdown(socket.SHUT_WR)
            print(peer.makefile().read())
            for peer in dial(25), context.wrap_socket(dial(465), server_hostname="one.test"):
                greeting = peer.recv(99)
                peer.sendall(b"QUIT")
                print(greeting, peer.recv(99))
            peer = dial(5432)
            peer.sendall(b"query")
            try:
                peer.recv(99)
            except ConnectionResetError:
                print("reset")"""], *ALLOW)
        self.assertEqual(result.stdout,
                         "SSH-2.0-a bye\n" + "b'220 ready\\n' b'QUIT'\n" * 2 + "reset\n")
        self.assertEqual(len(greeters[0].connections), 1)
