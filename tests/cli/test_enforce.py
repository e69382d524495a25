"""--enforce and revoke, in a network of the tests' own with a resolver of their own."""
import contextlib
import ctypes
import functools
import os
import signal
import socket
import struct
import subprocess
import tempfile
import threading

from support import (PATIENCE, PROGRAM, MonitorCase, needs_root, own_cgroup, remove_cgroup,
                     signal_analyser, wait_for)

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
RESOLVER, GOOD, OTHER, INNER = "192.0.2.53", "192.0.2.1", "192.0.2.2", "10.9.0.1"
GOOD6, OTHER6 = "2001:db8::1", "2001:db8::2"
ZONE = {"good.test": [GOOD, GOOD6], "a.wild.test": [GOOD], "other.test": [OTHER, OTHER6],
        "rebound.test": [INNER], "wiki.internal": [INNER], "api.github.com": [GOOD]}
# The second of these is a lie.
REVERSE = {"1.2.0.192.in-addr.arpa": "a.wild.test", "2.2.0.192.in-addr.arpa": "a.wild.test"}
asked = []

# Prints what becomes of a few bytes sent to each "HOST PORT KIND" on its standard input.
CLIENT = """
import errno, socket, sys
for line in sys.stdin:
    host, port, kind = line.split()
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port)[0]
        with socket.socket(family, getattr(socket, "SOCK_" + kind),
                           socket.IPPROTO_UDP if kind == "RAW" else 0) as sender:
            if kind == "STREAM":
                sender.connect(address)
            sender.sendto(b"hello, " + line.encode(), address)
        print("sent", flush=True)
    except socket.gaierror:
        print("unknown", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
"""


def answer(query):
    end, labels = 12, []
    while query[end]:
        labels.append(query[end + 1:end + 1 + query[end]].decode().lower())
        end += 1 + query[end]
    name, kind = ".".join(labels), query[end + 2]
    asked.append(name)
    family = socket.AF_INET if kind == 1 else socket.AF_INET6
    found = [socket.inet_pton(family, address) for address in ZONE.get(name, [])
             if (":" in address) == (kind != 1)]
    if name in REVERSE:
        found = [b"".join(bytes([len(label)]) + label.encode()
                          for label in REVERSE[name].split(".")) + b"\0"]
    records = [struct.pack(">HHHIH", 0xc00c, kind, 1, 60, len(data)) + data for data in found]
    flags = 0x8180 if name in ZONE or name in REVERSE else 0x8183
    return query[:2] + struct.pack(">5H", flags, 1, len(found), 0, 0) + query[12:end + 5] + \
        b"".join(records)


def serve_datagrams(server):
    while True:
        query, client = server.recvfrom(512)
        server.sendto(answer(query), client)


def serve_streams(server):
    while True:
        with contextlib.suppress(OSError), server.accept()[0] as client, \
                client.makefile("rb") as stream:
            while length := stream.read(2):
                reply = answer(stream.read(int.from_bytes(length, "big")))
                client.sendall(len(reply).to_bytes(2, "big") + reply)


@functools.cache  # test_deceit shares it
def setUpModule():
    if os.geteuid() != 0:
        return
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    steps = ["link set lo up"] + [f"address add {address} dev lo" + " nodad" * (":" in address)
                                  for address in (RESOLVER, GOOD, OTHER, INNER, GOOD6, OTHER6)]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(steps), text=True, check=True)
    for name, text in (("resolv.conf", f"nameserver {RESOLVER}"), ("hosts", f"{INNER} pinned.test"),
                       ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns")):
        with tempfile.NamedTemporaryFile("w") as file:
            print(text, file=file, flush=True)
            os.chmod(file.name, 0o644)
            subprocess.run(["mount", "--bind", file.name, f"/etc/{name}"], check=True)

    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind((RESOLVER, 53))
    for serve, server in ((serve_datagrams, datagrams),
                          (serve_streams, socket.create_server((RESOLVER, 53)))):
        threading.Thread(target=serve, args=(server,), daemon=True).start()


class Collector:
    """Keeps every byte that reaches its port, at any address, as it comes."""

    def __init__(self):
        self.server = socket.create_server(("::", 0), family=socket.AF_INET6, dualstack_ipv6=True)
        self.port = self.server.getsockname()[1]
        self.received = b""
        self.clients = []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                self.clients.append(self.server.accept()[0])
                threading.Thread(target=self.read, args=self.clients[-1:], daemon=True).start()

    def read(self, client):
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                self.received += data

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        for sock in (self.server, *self.clients):
            sock.close()


@needs_root
class EnforceCase(MonitorCase):
    def setUp(self):
        super().setUp()
        self.collector = self.enterContext(contextlib.closing(Collector()))
        self.port = self.collector.port
        self.client = self.write("client.py", CLIENT)
        asked.clear()

    def enforced(self, allowed, *command, user=()):
        allow = [word for host in allowed for word in ("--allow", host)]
        return [PROGRAM, "run", "--enforce", *allow, *user, "--json", self.json, *self.runtime,
                "--", *command]

    def outcomes(self, allowed, attempts, **options):
        lines = "".join(f"{host} {self.port} {kind}\n" for host, kind in attempts)
        command = self.enforced(allowed, "python3", self.client)
        return self.call(*command, input=lines, **options).stdout.split()

    def attempt(self, client, host=GOOD):
        client.stdin.write(f"{host} {self.port} STREAM\n")
        client.stdin.flush()
        return client.stdout.readline().strip()

    def senders(self):
        """The sockets that are still connected to the collector's port, orphans included."""
        listing = self.call("ss", "-Htn", "state", "all", "exclude", "time-wait",
                            f"dport = :{self.port}")
        return listing.stdout.splitlines()


class Allowlist(EnforceCase):
    def test_all_other_egress_fails_at_once_and_is_an_alert(self):
        attempts = [(host, "STREAM") for host in (OTHER, OTHER6, "::ffff:" + OTHER, "127.0.0.1")]
        attempts += [(OTHER, "DGRAM"), (OTHER6, "DGRAM"), (OTHER, "RAW")]
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as listener:
            listener.bind(("::", self.port))
            self.assertEqual(self.outcomes([GOOD], attempts), ["EPERM"] * len(attempts))
        self.assertEqual(self.collector.received, b"")
        self.assertTrue(all(alert["credtrace"]["blocked"] for alert in self.alerts()))
        self.assertEqual({alert["destination"]["ip"] for alert in self.alerts()},
                         {OTHER, OTHER6, "127.0.0.1"})

    def test_networks_and_ports(self):
        allowed = ["192.0.2.0/31", f"[{GOOD6}]:{self.port}", f"{OTHER}:1"]
        attempts = [(GOOD, "STREAM"), (GOOD, "DGRAM"), (GOOD6, "STREAM"), (OTHER, "STREAM")]
        self.assertEqual(self.outcomes(allowed, attempts), ["sent", "sent", "sent", "EPERM"])

    def test_a_name_opens_its_addresses_and_other_names_are_never_asked_for(self):
        for options in ("", "use-vc"):
            attempts = [(host, "STREAM") for host in
                        (GOOD, "GOOD.test", GOOD, "a.wild.test", "other.test", "evilgood.test")]
            outcomes = self.outcomes(["good.test", "*.wild.test"], attempts,
                                     env={**self.env, "RES_OPTIONS": options})
            self.assertEqual(outcomes, ["EPERM", "sent", "sent", "sent", "unknown", "unknown"])
            self.assertEqual(set(asked), {"good.test", "a.wild.test"})
            self.assertIn("other.test", self.json.read_text())

    def test_a_name_keeps_its_port(self):
        self.assertEqual(self.outcomes(["good.test:1"], [("good.test", "STREAM")]), ["EPERM"])

    def test_a_public_name_opens_no_internal_address(self):
        for name, outcome in (("rebound.test", "EPERM"), ("wiki.internal", "sent"),
                              ("pinned.test", "sent")):
            self.assertEqual(self.outcomes([name], [(name, "STREAM")]), [outcome], name)

    def test_a_name_that_does_not_resolve_is_a_warning(self):
        result = self.call(*self.enforced(["typo.test", "good.test"], "true"))
        self.assertIn("typo.test is allowed, but does not resolve", result.stderr)
        self.assertNotIn("good.test", result.stderr)

    def test_loopback_inside_the_run_is_free(self):
        script = """import socket
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
peer = server.accept()[0]
peer.sendall(peer.recv(3))
print(client.recv(3).decode())"""
        self.assertEqual(self.call(*self.enforced([], "python3", "-c", script)).stdout, "GET\n")
        self.assertEqual(self.summary()["verdict"], "clean")

    def test_datagrams_do_not_wait_for_what_other_processes_may_teach(self):
        script = f"""import socket, subprocess
socket.create_connection(("{GOOD}", {self.port})).sendall(b"ready")
input()
subprocess.run("true")
print(socket.socket(type=socket.SOCK_DGRAM).sendto(b"jobs:1|c", ("{GOOD}", 9)))"""
        run = self.spawn(*self.enforced([GOOD], "sh", "-c", 'python3 -c "$0"; touch done', script))
        wait_for(lambda: self.collector.received, "credtrace to catch up")
        signal_analyser(run, signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        wait_for((self.home / "done").exists, "the datagram")
        signal_analyser(run, signal.SIGCONT)
        self.assertEqual(run.communicate(timeout=PATIENCE)[0], "8\n")

    def test_a_client_outside_gets_no_answer_and_that_is_an_alert(self):
        script = """import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
sys.stdin.read()"""
        run = self.spawn(*self.enforced([], "python3", "-c", script))
        with socket.socket() as client:
            client.setblocking(False)
            client.connect_ex(("127.0.0.1", int(run.stdout.readline())))
            alert = self.wait_for_alerts(1)[0]["credtrace"]
            self.assertRaises(OSError, client.getpeername)
        self.assertEqual((alert["exit"], alert["blocked"]), ("response", True))
        run.communicate(timeout=PATIENCE)

    def test_code_that_is_not_root_cannot_leave(self):
        script = f"echo 0 >{own_cgroup()}/cgroup.procs; grep ^0:: /proc/self/cgroup"
        result = self.call(*self.enforced([], "sh", "-c", script, user=("--user", "nobody")))
        self.assertIn("credtrace-run-", result.stdout)


class Secrets(EnforceCase):
    def assert_stopped(self):
        self.assertEqual(self.senders(), [], "a socket could still send it again")
        self.assertNotIn(self.token[4:20].encode(), self.collector.received)
        leaks = [alert for alert in self.alerts() if alert["credtrace"]["evidence"] == "value"]
        self.assertEqual([alert["credtrace"]["blocked"] for alert in leaks], [True])

    def test_a_sender_that_is_gone_at_once(self):
        script = f"echo $GITHUB_TOKEN >/dev/tcp/{GOOD}/{self.port}; kill -9 $$"
        self.call(*self.enforced([GOOD], "sh", "-c", f"bash -c '{script}'; true"))
        self.assert_stopped()

    def test_a_secret_that_was_read_a_moment_earlier(self):
        (self.home / "far" / "away").mkdir(parents=True)
        self.write("far/away/.env", f"GITHUB_TOKEN={self.env.pop('GITHUB_TOKEN')}\n")
        script = f"""import contextlib, socket
sender = socket.create_connection(("{GOOD}", {self.port}))
with contextlib.suppress(OSError):
    sender.sendall(bytes(1 << 20) + open("far/away/.env", "rb").read())"""
        self.call(*self.enforced([GOOD], "python3", "-c", script))
        self.assert_stopped()

    def test_multipath_tcp_cannot_go_around_a_hold(self):
        script = "import socket; socket.socket(proto=socket.IPPROTO_MPTCP)"
        result = self.call(*self.enforced([GOOD], "python3", "-c", script), status=1)
        self.assertIn("PermissionError", result.stderr)

    def test_a_connection_that_is_older_than_the_monitor(self):
        process = self.start_in("job", f"exec 3<>/dev/tcp/{GOOD}/{self.port}; echo open; read -r; "
                                       "echo $GITHUB_TOKEN >&3")
        process.stdout.readline()
        self.start_monitor("--enforce", "--allow", GOOD)
        process.communicate("\n", PATIENCE)
        self.wait_for_alerts(1)
        self.stop_monitor()
        self.assert_stopped()

    def test_a_write_that_cannot_be_judged_fails(self):
        self.write(".netrc", "machine a.test login me password " + self.token)
        script = f"""import socket, sys
sender = socket.create_connection(("{GOOD}", {self.port}))
print(flush=True)
sys.stdin.readline()
secret = open(".netrc", "rb").read()
sender.sendall(bytes(12 << 20) + secret)"""
        run = self.spawn(*self.enforced([GOOD], "python3", "-c", script))
        run.stdout.readline()
        signal_analyser(run, signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        wait_for(lambda: int(self.senders()[0].split()[2]), "a write that is held")
        signal_analyser(run, signal.SIGCONT)
        self.assertIn("ConnectionAbortedError", run.communicate(timeout=PATIENCE)[1])
        self.assertEqual((self.senders(), self.collector.received), ([], b""))
        self.assertTrue(self.alerts()[0]["credtrace"]["blocked"])
        self.assertGreater(self.summary()["lost"], 0)

    def test_a_secret_reaches_its_home(self):
        request = r"GET / HTTP/1.1\r\nHost: api.github.com\r\nAuthorization: token %s\r\n\r\n"
        script = f'printf "{request}" "$GITHUB_TOKEN" >/dev/tcp/api.github.com/{self.port}'
        self.call(*self.enforced(["api.github.com"], "bash", "-c", script))
        wait_for(lambda: self.token.encode() in self.collector.received, "the request")
        self.assertEqual(self.alerts(), [])


class Lifetime(EnforceCase):
    def test_a_dead_credtrace_leaves_everything_denied(self):
        # The command's own output goes through credtrace, and ends with it.
        run = self.spawn("sh", "-c", 'exec "$@" 3>&1', "sh",
                         *self.enforced([GOOD], "sh", "-c", f"exec python3 {self.client} >&3"))
        self.assertEqual(self.attempt(run), "sent")
        self.addCleanup(remove_cgroup, next(own_cgroup().glob(f"credtrace-run-{run.pid}-*")))
        run.kill()
        run.wait(PATIENCE)
        self.assertEqual([self.attempt(run), self.attempt(run, OTHER)], ["EPERM", "EPERM"])

    def test_a_run_stays_closed_and_masked_once_its_analyser_has_died(self):
        script = f"python3 {self.client} >&3; echo $GITHUB_TOKEN >&2; echo late >&2"
        run = self.spawn("sh", "-c", 'exec "$@" 3>&1', "sh",
                         *self.enforced([GOOD], "sh", "-c", script))
        self.assertEqual(self.attempt(run), "sent")
        signal_analyser(run, signal.SIGKILL)
        while "no network from here on" not in (line := run.stderr.readline()):
            self.assertTrue(line)
        self.assertEqual([self.attempt(run), self.attempt(run, OTHER)], ["EPERM", "EPERM"])
        run.stdin.close()
        errors = run.stderr.read()
        self.assertEqual(run.wait(PATIENCE), 125, errors)
        self.assertIn("output may be incomplete", errors)
        self.assertNotIn(self.token, errors)
        self.assertNotIn("late\n", errors)
        self.assertIn("analyser_died", str(self.summary()))

    def test_a_monitor_is_closed_until_its_next_analyser_has_begun(self):
        self.start_monitor("--enforce", "--allow", GOOD)
        client = self.start_in("job", f"exec python3 {self.client}")
        self.assertEqual(self.attempt(client), "sent")
        # The supervisor is stopped, so that it cannot act on the death or start another analyser.
        self.monitor.send_signal(signal.SIGSTOP)
        signal_analyser(self.monitor, signal.SIGKILL)
        self.assertEqual(self.attempt(client, OTHER), "EPERM")
        self.start_in("job", f"echo $GITHUB_TOKEN >/dev/tcp/{GOOD}/{self.port}").wait(PATIENCE)
        self.monitor.send_signal(signal.SIGCONT)
        wait_for(lambda: any(alert["credtrace"].get("credentials") for alert in self.alerts()),
                 "the next analyser to judge the write")
        wait_for(lambda: self.attempt(client) == "sent", "the network to open")
        self.assertEqual(self.attempt(client, OTHER), "EPERM")
        self.stop_monitor()
        self.assertNotIn(self.token.encode(), self.collector.received)

    def test_a_monitor_takes_over_from_a_dead_one_and_lets_go_when_stopped(self):
        options = ("--enforce", "--allow", GOOD)
        self.start_monitor(*options)
        client = self.start_in("job", f"exec python3 {self.client}")
        self.assertEqual([self.attempt(client), self.attempt(client, OTHER)], ["sent", "EPERM"])
        self.monitor.kill()
        self.monitor.wait(PATIENCE)
        self.assertEqual(self.attempt(client), "EPERM")
        self.start_monitor(*options)
        self.assertEqual([self.attempt(client), self.attempt(client, OTHER)], ["sent", "EPERM"])
        self.stop_monitor()
        self.assertEqual(self.attempt(client, OTHER), "sent")

    def test_a_monitor_does_not_take_over_from_a_living_one(self):
        self.start_monitor("--enforce")
        second = self.credtrace("monitor", "--cgroup", self.cgroup, "--enforce", *self.runtime,
                                status=125)
        self.assertIn("another credtrace", second.stderr)
        self.assertEqual(self.attempt(self.start_in("job", f"exec python3 {self.client}")), "EPERM")

    def test_a_reload_changes_the_allowlist(self):
        rules = self.write("allow.json", {"version": 1, "allow": ["good.test"]})
        self.start_monitor("--enforce", "--rules", rules)
        client = self.start_in("job", f"exec python3 {self.client}")
        self.assertEqual([self.attempt(client, "good.test"), self.attempt(client, OTHER)],
                         ["sent", "EPERM"])
        self.write("allow.json", {"version": 1, "allow": [OTHER]})
        self.reload()
        self.assertEqual([self.attempt(client), self.attempt(client, OTHER)], ["EPERM", "sent"])

    def test_a_reload_denies_nothing_that_stays_allowed(self):
        many = [f"198.18.{number // 256}.{number % 256}" for number in range(5000)]
        rules = self.write("allow.json", {"version": 1, "allow": [*many, GOOD, "pinned.test"]})
        self.enterContext(socket.socket(type=socket.SOCK_DGRAM)).bind(("", self.port))
        self.start_monitor("--enforce", "--rules", rules)
        script = f"""import select, socket, sys
socket.create_connection(("{GOOD}", {self.port})).sendall(b"ready")
input()
sender = socket.socket(type=socket.SOCK_DGRAM)
print(flush=True)
while not select.select([sys.stdin], [], [], 0.0001)[0]:
    sender.sendto(b".", ("{GOOD}", {self.port}))
    sender.sendto(b".", ("{INNER}", {self.port}))"""
        client = self.start_in("job", f"exec python3 {self.write('send.py', script)}")
        wait_for(lambda: self.collector.received, "credtrace to catch up")
        print(file=client.stdin, flush=True)
        client.stdout.readline()
        self.reload()
        self.assertEqual(client.communicate(timeout=PATIENCE)[1], "")


class OlderConnections(EnforceCase):
    """The monitor starts after a name was looked up, while the connection is open."""

    def start(self, host, *options):
        self.collector.received = b""
        self.json.unlink(missing_ok=True)
        self.job = self.start_in("job", f"""exec 3<>/dev/tcp/{host}/{self.port}; echo open
            while read -r line; do eval "$line" 2>/dev/null && echo done || echo failed; done""")
        self.job.stdout.readline()
        self.start_monitor(*options)

    def do(self, line):
        print(line, file=self.job.stdin, flush=True)
        return self.job.stdout.readline().strip()

    def log_in(self):
        head = r"GET / HTTP/1.1\r\nHost: api.github.com\r\nAuthorization: token %s\r\n\r\n"
        return self.do(f'printf "{head}" "$GITHUB_TOKEN" >&3')

    def finish(self):
        self.job.communicate(timeout=PATIENCE)
        self.stop_monitor()

    def test_a_token_may_be_on_its_way_home(self):
        for options in ((), ("--enforce", "--allow", "api.github.com")):
            with self.subTest(options):
                self.start("api.github.com", *options)
                self.log_in()
                wait_for(lambda: self.token.encode() in self.collector.received, "the request")
                self.finish()
                self.assertEqual(self.alerts(), [])
                self.assertEqual(self.summary()["verdict"], "inconclusive")

    def test_a_bare_address_is_still_no_home(self):
        for options in ((), ("--enforce", "--allow", GOOD)):
            with self.subTest(options):
                self.start(GOOD, *options)
                self.do('echo "$GITHUB_TOKEN" >&3')
                alert = self.wait_for_alerts(1)[0]
                self.finish()
                self.assertEqual(alert["credtrace"]["severity"], "critical")
                self.assertEqual(self.token.encode() in self.collector.received, not options)

    def test_a_connection_to_an_allowed_name_stays_open_and_opens_no_other(self):
        for host, allowed in (("good.test", "good.test"), ("pinned.test", "pinned.test"),
                              ("api.github.com", "*.github.com"), ("a.wild.test", "*.wild.test")):
            with self.subTest(allowed):
                self.start(host, "--enforce", "--allow", f"{allowed}:{self.port}")
                self.do("echo hello >&3")
                wait_for(lambda: self.collector.received == b"hello\n", "the greeting")
                self.assertEqual(self.alerts(), [])
                self.assertEqual(self.do(f"(: >/dev/tcp/{GOOD}/{self.port})"), "failed")
                self.finish()

    def test_any_other_is_cut(self):
        for host, allowed in (("other.test", "good.test"), ("other.test", "*.wild.test"),
                              ("good.test", "good.test:1"), ("rebound.test", "rebound.test")):
            with self.subTest(host=host, allowed=allowed):
                self.start(host, "--enforce", "--allow", allowed)
                self.do("echo hello >&3")
                self.assertTrue(self.wait_for_alerts(1)[0]["credtrace"]["blocked"])
                self.assertEqual(self.collector.received, b"")
                self.call("ss", "--kill", f"dport = :{self.port}")
                self.finish()


class Revoke(EnforceCase):
    def test_one_of_three_is_cut_off(self):
        self.start_monitor()
        script = f"exec 3<>/dev/tcp/{GOOD}/{self.port}; exec python3 {self.client}"
        clients = [self.start_in(f"{name}.scope", script) for name in ("one", "two", "three")]
        self.assertEqual([self.attempt(client) for client in clients], ["sent"] * 3)

        def established():
            return sum(line.startswith("ESTAB") for line in self.senders())
        self.assertEqual(established(), 3)
        told = self.credtrace("revoke", *self.runtime, "two.scope").stdout
        self.assertEqual([self.attempt(client) for client in clients], ["sent", "EPERM", "sent"])
        self.assertEqual(established(), 2)
        for words in ("a GitHub token from env:GITHUB_TOKEN", "GitHub's developer settings"):
            self.assertIn(words, told)
        self.assertNotIn(self.token, told)

    def test_a_run_can_be_revoked(self):
        run = self.spawn(PROGRAM, "run", "--sandbox", "job-17", *self.runtime, "--",
                         "python3", self.client)
        self.assertEqual(self.attempt(run), "sent")
        self.credtrace("revoke", *self.runtime, "job-17")
        self.assertEqual(self.attempt(run), "EPERM")
        run.communicate(timeout=PATIENCE)

    def test_refusals(self):
        unknown = self.credtrace("revoke", *self.runtime, "nobody-knows", status=125)
        self.assertIn("no watch has a sandbox called nobody-knows", unknown.stderr)
        with open(PROGRAM, "rb") as program:
            denied = self.call(f"/proc/self/fd/{program.fileno()}", "revoke", "job-17", status=125,
                               user=65534, pass_fds=[program.fileno()])
        self.assertIn("only root", denied.stderr)
