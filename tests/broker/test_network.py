"""What the sandbox can reach, how the broker dials it, and whom the broker trusts."""
import base64
import hashlib
import json
import os
import random
import resource
import selectors
import signal
import socket
import struct
from pathlib import Path

from support import PATIENCE, PROXY, Case, Response, network, wait_for, workers_of

from dnslib import RCODE, DNSRecord
from harness.servers import certificates

PROBE = Path(__file__).with_name("network_probe.py").read_text()
OK = [200, "ok"]
NO_SUCH_NAME = "gaierror"
# A reset that overtakes the client's first write gives the second.
RESET = ["ECONNRESET", "EPIPE"]


class Sandbox:
    """Each method is a function of network_probe.py, which runs inside."""

    def __init__(self, process):
        self.process = process

    def __getattr__(self, function):
        def call(*args):
            print(json.dumps([function, *args]), file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            return json.loads(line)
        return call


class NetworkCase(Case):
    def enter(self, *allowed, options=(), **more):
        allow = [word for host in allowed for word in ["--allow", host]]
        probe = ["python3", "-S", "-c", PROBE]
        return Sandbox(self.start_broker(probe, *allow, *options, **more))

    def leave(self, inside):
        """Returns the alerts, as text."""
        _, errors = inside.process.communicate(timeout=PATIENCE)
        self.assertEqual(inside.process.returncode, 0, errors)
        self.assert_no_secret(errors + self.json.read_text())
        return json.dumps(self.alerts())

    def add_hosts(self, text):
        self.extend(Path("/etc/hosts"), text)

    def extend(self, path, text):
        self.addCleanup(path.write_text, path.read_text())
        path.write_text(path.read_text() + text)

    def serve_greeting(self, name, port):
        def greet(peer):
            peer.recv(100)
            peer.sendall(f"{name} {port}\n".encode())
        return self.serve_raw(name, port, greet)

    def assert_refused(self, response, status, words):
        self.assertEqual(response[0], status, response)
        self.assertIn(words, response[1])


def query(name, kind="A"):
    return DNSRecord.question(name, kind).pack().hex()


def reading(answer):
    record = DNSRecord.parse(bytes.fromhex(answer))
    return RCODE[record.header.rcode], [str(found.rdata) for found in record.rr]


class Reach(NetworkCase):
    def test_no_lookup_leaves_and_only_allowed_names_have_an_address(self):
        self.serve("api.example.com")
        self.serve("other.example.com")
        inside = self.enter("api.example.com", "*.wide.example.com")
        [address] = inside.resolve("api.example.com")
        self.assertNotEqual(address, self.names["api.example.com"])
        self.assertEqual(inside.resolve("API.Example.Com."), [address])
        self.assertNotIn(inside.resolve("a.wide.example.com"), [NO_SUCH_NAME, [address]])
        self.assertEqual(inside.resolve("other.example.com"), NO_SUCH_NAME)

        expected = {query("api.example.com"): ("NOERROR", [address]),
                    query("api.example.com", "AAAA"): ("NOERROR", []),
                    query("api.example.com", "TXT"): ("NOERROR", []),
                    query("other.example.com", "TXT"): ("NXDOMAIN", []),
                    query("a b.wide.example.com"): ("NXDOMAIN", []),
                    query("1.0.19.198.in-addr.arpa", "PTR"): ("NXDOMAIN", [])}
        for resolver in ["203.0.113.53", "2001:db8::53"]:
            over_udp = [inside.send(resolver, 53, [one]) for one in expected]
            over_tcp = inside.ask_over_tcp(resolver, list(expected))
            self.assertEqual(list(map(reading, over_udp)), list(expected.values()))
            self.assertEqual(over_tcp, over_udp)

        alerts = self.leave(inside)
        self.assertIn("other.example.com", alerts)
        self.assertNotIn("in-addr.arpa", alerts)
        self.assertEqual(self.lookups, [])

    def test_a_damaged_query_does_no_harm(self):
        inside, rng = self.enter("api.example.com"), random.Random(1)
        sound = query("api.example.com")
        for _ in range(200):
            damaged = bytearray.fromhex(sound) + rng.randbytes(rng.choice([0, 300, 1400]))
            damaged[rng.randrange(2, 33)] = rng.choice([0, 63, 64, 0xc0, rng.randrange(256)])
            damaged = damaged[:rng.choice([rng.randrange(33), len(damaged)])]
            answer = bytes.fromhex(inside.send("203.0.113.53", 53, [damaged.hex(), sound]))
            self.assertEqual((answer[:2].hex(), answer[2] >> 7), (sound[:4], 1), damaged.hex())
        self.leave(inside)

    def test_other_addresses_and_ports_are_denied_at_once(self):
        servers = [self.serve_greeting("db.example.com", 5433),
                   self.serve_greeting("203.0.113.7", 80), self.serve_greeting("2001:db8::7", 80)]
        inside = self.enter("db.example.com:5432")
        for host, port in [("db.example.com", 5433), (self.names["db.example.com"], 5432),
                           ("203.0.113.7", 80), ("2001:db8::7", 80)]:
            self.assertIn(inside.talk(host, port), RESET, host)
        for host in ["203.0.113.8", "2001:db8::8"] * 20:
            self.assertEqual(inside.send(host, 443, ["00"]), "ECONNREFUSED")
        alerts = self.leave(inside)
        for host in ["db.example.com", "203.0.113.7", "2001:db8::7", "203.0.113.8", "2001:db8::8"]:
            self.assertIn(host, alerts)
        self.assertEqual([server.connections for server in servers], [[], [], []])

    def test_any_port_of_an_allowed_host_works_while_the_sandbox_listens_on_it_too(self):
        self.add_hosts("10.77.0.9 Listed.example.com # a comment\n10.77.0.10 by-address\n"
                       "10.77.0.11 narrowed\n127.0.0.1 own.test\n")
        self.extend(Path("/etc/resolv.conf"), "search svc.test\n")
        self.serve_greeting("short.svc.test", 9)
        self.names["v6.example.com"] = "2001:db8::6"
        reached = [("any.example.com", port) for port in [1, 22, 443, 31337, 65535]] + [
            ("v6.example.com", 9), ("203.0.113.130", 9), ("2001:db8::9", 9)]
        for host, port in [*reached, ("10.77.0.9", 9), ("10.77.0.10", 9), ("10.77.0.11", 9)]:
            self.serve_greeting(host, port)
        inside = self.enter("*.example.com", "203.0.113.128/25", "2001:db8::9", "10.77.0.10",
                            "short", options=self.rules(grants=[
                                {"credential": "github", "host": "10.77.0.11",
                                 "methods": ["GET"]}]))
        for port in [1, 22, 53, 443, 31337]:
            self.assertIsNone(inside.listen(port))
            self.assertIs(inside.reaches_own_server("localhost", port), True)
        self.assertIs(inside.reaches_own_server("own.test", 443), True)
        self.assertIs(inside.reaches_own_server(socket.gethostname(), 443), True)

        for host, port in reached:
            self.assertEqual(inside.talk(host, port), f"{host} {port}")
        self.assertEqual(inside.talk("listed.example.com", 9), "10.77.0.9 9")
        self.assertEqual(inside.talk("by-address", 9), "10.77.0.10 9")
        self.assertIn(inside.talk("narrowed", 9), RESET)
        self.assertEqual(inside.talk("short", 9), "short.svc.test 9")
        self.leave(inside)

    def test_the_callers_loopback_is_reached_only_where_it_is_allowed(self):
        self.serve("localhost", port=8080, tls=False)
        self.serve("localhost", port=8443)
        self.serve("::1", port=5173, tls=False)
        self.serve("localhost", port=9000, tls=False)
        self.add_hosts("127.0.0.1 own.test\n0.0.0.0 blocked.test\n")
        inside = self.enter("localhost:8080", "127.0.0.1:8443", "localhost:5173", "0.0.0.0/0", "*")
        for url in ["http://localhost:8080", "http://127.0.0.1:8080", "https://localhost:8443",
                    "http://localhost:5173", "http://[::1]:5173"]:
            self.assertEqual(inside.get(url), OK, url)
        self.assertEqual(inside.get("http://localhost:9000"), "ECONNREFUSED")
        self.assertIn(inside.get("http://own.test:9000"), RESET)
        self.assertEqual(inside.get("http://own.test:8080"), OK)
        self.assertEqual(inside.get("http://blocked.test:9000")[0], 502)
        self.leave(inside)

    def test_with_no_port_named_the_loopback_has_those_in_use_and_those_in_variables(self):
        self.serve("localhost", port=8080, tls=False)
        self.serve("0.0.0.0", port=8081, tls=False)
        self.env["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:4000/v1"
        inside = self.enter("localhost")
        self.assertIsNone(inside.listen(3000))
        self.serve("localhost", port=4000, tls=False)
        for port in [8080, 8081, 4000]:
            self.assertEqual(inside.get(f"http://127.0.0.1:{port}"), OK, port)
        self.leave(inside)

    def test_a_name_cannot_be_rebound_to_this_machine_or_its_network(self):
        servers = {address: self.serve(address, tls=False)
                   for address in ["127.0.0.1", "::1", "10.77.0.7", "10.77.0.8", "10.77.0.9"]}
        refused = {"named.example.com": "127.0.0.1", "zero.example.com": "0.0.0.0",
                   "six.example.com": "::1", "mapped.example.com": "::ffff:7f00:1",
                   "private.example.com": "10.77.0.7", "metadata.example.com": "10.77.0.8"}
        reached = {"git.example.com": "10.77.0.7", "wiki.corp": "10.77.0.7",
                   "meant.example.com": "10.77.0.9"}
        self.names.update(refused | reached | {"moving.example.com": "203.0.113.9"})
        self.serve("moving.example.com", lambda _: Response(headers={"connection": "close"}),
                   tls=False)
        inside = self.enter("*.example.com", "*.corp", "named.example.com", "git.example.com",
                            "metadata.example.com", "10.77.0.9",
                            options=self.rules(groups={"metadata": ["10.77.0.8"]}))
        self.assertEqual(inside.get("http://moving.example.com"), OK)
        self.names["moving.example.com"] = "127.0.0.1"
        for name in [*refused, "moving.example.com"]:
            self.assert_refused(inside.get(f"http://{name}"), 403, "not a public address")
        self.assertEqual([server.connections for server in servers.values()], [[]] * len(servers))
        for name in reached:
            self.assertEqual(inside.get(f"http://{name}"), OK, name)
        self.leave(inside)

    def test_a_dead_destination_gets_a_clear_error_and_a_dead_address_is_passed_over(self):
        self.names["closed.example.com"] = "203.0.113.1"
        self.add_hosts("203.0.113.1 two.example.com\n2001:db8::2 two.example.com\n"
                       "203.0.113.3 two.example.com\n")
        self.serve("203.0.113.3", tls=False)
        # A listener with a full queue answers nothing.
        silent = self.enterContext(
            socket.create_server(("2001:db8::2", 80), family=socket.AF_INET6, backlog=0))
        self.enterContext(socket.create_connection(silent.getsockname()[:2]))
        inside = self.enter("*.example.com")
        self.assert_refused(inside.get("https://closed.example.com"), 502,
                            "closed.example.com:443: Connection refused")
        self.assert_refused(inside.get("https://unknown.example.com"), 502, "has no address")
        self.assertEqual(inside.get("http://two.example.com"), OK)
        self.leave(inside)

    def test_the_proxy_outlives_a_lack_of_descriptors_and_its_death_takes_the_link(self):
        self.serve("api.example.com", tls=False)
        inside = self.enter("api.example.com", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_NOFILE, (100, 100)))
        outcomes = [inside.hold("api.example.com") for _ in range(93)]
        self.assertEqual(outcomes[0], 200)
        self.assertIn(outcomes[-2], RESET)
        self.assertIn(outcomes[-1], RESET)
        inside.let_go()
        wait_for(lambda: inside.hold("api.example.com") == 200, "a client to be served again")

        os.kill(workers_of(inside.process.pid)[PROXY], signal.SIGKILL)
        wait_for(lambda: "eth0" not in inside.interfaces(), "the link to go")
        self.assertEqual(inside.talk("203.0.113.1", 80), "ENETUNREACH")


def read_java_store(store):
    """The certificates of a JKS file, whose digest must be right."""
    digest = hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + store[:-20])
    assert (store[:8].hex(), store[-20:]) == ("feedfeed00000002", digest.digest())
    entries = store[12:-20].split(b"\0\5X.509")[1:]
    assert len(entries) == int.from_bytes(store[8:12])
    return [entry[4:4 + int.from_bytes(entry[:4])] for entry in entries]


class Trust(NetworkCase):
    def test_a_destination_must_have_a_certificate_that_the_caller_trusts(self):
        in_file, in_folder, for_node, unknown = (certificates.Authority() for _ in range(4))
        private_key = in_file.certify(["client.test"])
        self.env |= {"SSL_CERT_FILE": str(self.write("ca.pem", private_key + in_file.pem)),
                     "SSL_CERT_DIR": str(self.write("certs/one", in_folder.pem).parent),
                     "NODE_EXTRA_CA_CERTS": str(self.write("node.pem", for_node.pem))}
        trusted = {"file.example.com": in_file, "folder.example.com": in_folder,
                   "node.example.com": for_node, "203.0.113.5": in_file}
        for name, authority in trusted.items():
            self.serve(name, tls=authority.context([name]))
        untrusted = [self.serve(name, tls=authority.context([certified]))
                     for name, authority, certified in [
                         ("unknown.example.com", unknown, "unknown.example.com"),
                         ("system.example.com", network.authority, "system.example.com"),
                         ("misnamed.example.com", in_file, "file.example.com"),
                         ("203.0.113.6", in_file, "203.0.113.5")]]
        self.serve_greeting("plain.example.com", 443)

        inside = self.enter("*.example.com", "203.0.113.0/24")
        for name in trusted:
            self.assertEqual(inside.get(f"https://{name}"), OK, name)
        for name in ["unknown.example.com", "system.example.com", "misnamed.example.com",
                     "203.0.113.6"]:
            self.assert_refused(inside.get(f"https://{name}"), 502, "certificate is not trusted")
        self.assertEqual([server.requests for server in untrusted], [[]] * len(untrusted))
        self.assert_refused(inside.get("https://plain.example.com"), 502, "TLS handshake failed")

        bundle = inside.read(inside.variable("SSL_CERT_FILE"))
        self.assertIn(in_file.pem.decode(), bundle)
        self.assertNotIn("PRIVATE", bundle)
        self.assertIn(for_node.pem.decode(), inside.read(inside.variable("NODE_EXTRA_CA_CERTS")))
        self.leave(inside)

    def test_programs_are_given_the_ca_which_certifies_only_the_host_that_was_dialled(self):
        long_name = f"{'a' * 60}.example.com"
        self.serve(long_name)
        self.env |= {"JAVA_TOOL_OPTIONS": "-Xmx1g", "NIX_SSL_CERT_FILE": "/nowhere"}
        inside = self.enter("*.example.com")
        self.assertEqual(inside.get(f"https://{long_name}"), OK)
        for name in ["api.example.com", "API.example.com.", None]:
            self.assertEqual(inside.shake_hands("api.example.com", name),
                             [["DNS", "api.example.com"]])
        self.assertEqual(inside.shake_hands("api.example.com", "other.example.com"),
                         "TLSV1_UNRECOGNIZED_NAME")

        own = inside.read(inside.variable("NODE_EXTRA_CA_CERTS"))
        bundle = own + network.authority.pem.decode()
        self.assertEqual(inside.read("/etc/ssl/certs/ca-certificates.crt"), bundle)
        for name in ["SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
                     "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE"]:
            self.assertEqual(inside.read(inside.variable(name)), bundle, name)
        kept, store = inside.variable("JAVA_TOOL_OPTIONS").split(" -Djavax.net.ssl.trustStore=")
        self.assertEqual(kept, "-Xmx1g")
        self.assertEqual(read_java_store(inside.read(store).encode("latin-1")),
                         [base64.b64decode(body) for body in bundle.split("-----")[2::4]])
        self.leave(inside)


def copy_both_ways(one, other):
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, other)
        selector.register(other, selectors.EVENT_READ, one)
        while True:
            for key, _ in selector.select():
                if not (data := key.fileobj.recv(65536)):
                    return
                key.data.sendall(data)


class CallersProxy(NetworkCase):
    """Only the proxy knows the addresses of names under .far."""

    def setUp(self):
        super().setUp()
        self.password = self.fakes["password"].value
        self.asked = []
        self.far = {}

    def serve_far(self, name, *args, **options):
        server = self.serve(name, *args, **options)
        self.far[name] = self.names.pop(name)
        return server

    def http_proxy(self, peer):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := peer.recv(1)):
            head += byte
        method, target, _ = head.decode().split(" ", 2)
        self.asked.append(f"{method} {target}")
        host, _, port = target.rpartition(":")
        if base64.b64encode(f"me@corp:{self.password}".encode()) not in head:
            peer.sendall(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
        elif target.endswith("/echo"):
            peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + head)
        elif method != "CONNECT":
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\nConnection: close\r\n\r\ncached")
        elif host not in self.far:
            peer.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
        elif port == "22":
            peer.sendall(b"HTTP/1.1 200 OK\r\n\r\nSSH-2.0-first")
        else:
            with socket.create_connection((self.far[host], port)) as destination:
                peer.sendall(b"HTTP/1.0 200 Connection established\r\nVia: mock\r\n\r\n")
                copy_both_ways(peer, destination)

    def socks_proxy(self, peer):
        peer.recv(100)
        peer.sendall(b"\5\2")
        if not peer.recv(600).endswith(self.password.encode()):
            return peer.sendall(b"\1\1")
        peer.sendall(b"\1\0")
        request = peer.recv(600)
        host, [port] = request[5:-2].decode(), struct.unpack("!H", request[-2:])
        with socket.create_connection((self.far[host], port)) as destination:
            peer.sendall(b"\5\0\0\1" + bytes(6))
            copy_both_ways(peer, destination)

    def socks4_proxy(self, peer):
        _, port, address = struct.unpack("!HH4s", peer.recv(100)[:8])
        self.asked.append(socket.inet_ntoa(address))
        with socket.create_connection((self.asked[-1], port)) as destination:
            peer.sendall(b"\0\x5a" + bytes(6))
            copy_both_ways(peer, destination)

    def test_requests_go_through_it_with_the_real_password_whether_or_not_clients_ask(self):
        self.serve_raw("proxy.corp", 3128, self.http_proxy)
        server = self.serve_far("api.far")
        self.serve("direct.example.com")
        self.serve_greeting("db.example.com", 5432)
        url = f"http://me%40corp:{self.password}@proxy.corp:3128"
        self.env |= {"HTTPS_PROXY": url, "http_proxy": url, "NO_PROXY": "x, .direct.example.com"}
        inside = self.enter("*.far", "*.example.com")
        self.assert_no_secret(inside.variable("HTTPS_PROXY"))
        self.assertIn("@proxy.corp:3128", inside.variable("HTTPS_PROXY"))
        for use_proxy in [False, True]:
            self.assertEqual(inside.get("https://api.far/", use_proxy), OK)
            self.assertEqual(inside.get("http://api.far/a?b", use_proxy), [200, "cached"])
        _, echo = inside.get("http://api.far/echo")
        self.assertIn("Proxy-Authorization: Basic", echo)
        self.assert_no_secret(echo)
        self.assertEqual(inside.wait_for_word("api.far", 22), "SSH-2.0-first")
        self.assertEqual(inside.talk("db.example.com", 5432), "db.example.com 5432")
        self.assertEqual(inside.get("https://direct.example.com"), OK)
        self.assert_refused(inside.get("https://barred.far"), 502,
                            "in $HTTPS_PROXY: the proxy answered with status 403")
        self.assertEqual(inside.get("https://denied.test", True), "OSError")
        self.leave(inside)
        self.assertEqual(set(self.asked), {
            "CONNECT api.far:443", "GET http://api.far/a?b", "GET http://api.far/echo",
            "CONNECT api.far:22", "CONNECT db.example.com:5432", "CONNECT barred.far:443"})
        self.assertNotIn("proxy-authorization", server.received)

    def test_it_may_speak_tls_or_socks(self):
        body = random.Random(1).randbytes(1 << 19).hex()
        self.serve_raw("proxy.corp", 443, self.http_proxy, tls=True)
        self.serve_raw("localhost", 1080, self.socks_proxy)
        self.serve_far("api.far", lambda _: Response(body=body.encode()))
        self.serve("203.0.113.4", tls=False)
        self.far["plain.far"] = "203.0.113.4"
        self.env |= {"https_proxy": f"https://me%40corp:{self.password}@proxy.corp/",
                     "ALL_PROXY": f"socks5h://me:{self.password}@127.0.0.1"}
        inside = self.enter("*.far")
        self.assertTrue(inside.get("https://api.far") == [200, body])
        self.assertEqual(inside.get("http://plain.far"), OK)
        self.assertFalse(inside.variable("ALL_PROXY"))
        self.leave(inside)
        self.assertEqual(self.asked, ["CONNECT api.far:443"])

    def test_socks_4_is_given_an_address_that_has_been_checked(self):
        self.serve_raw("proxy.corp", 1080, self.socks4_proxy)
        server = self.serve("api.example.com")
        self.names["rebound.example.com"] = "127.0.0.1"
        self.env["ALL_PROXY"] = "socks4://me@proxy.corp"
        inside = self.enter("*.example.com")
        self.assertEqual(inside.get("https://api.example.com"), OK)
        self.assert_refused(inside.get("https://rebound.example.com"), 403, "not a public address")
        self.leave(inside)
        self.assertEqual(self.asked, [server.address])

    def test_one_that_cannot_be_used_stops_the_start(self):
        self.env["HTTPS_PROXY"] = f"ftp://me:{self.password}@proxy.corp"
        errors = self.broker("echo started", "--allow", "api.far", status=125).stderr
        self.assertRegex(errors, r"\A.*HTTPS_PROXY is not a proxy that the broker can use.*\n\Z")
        self.assert_no_secret(errors)
