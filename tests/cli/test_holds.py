"""--enforce under load: held sockets lose no byte and no time, and full tables let nothing out."""
import contextlib
import hashlib
import os
import signal
import socket
import ssl
import subprocess
import threading
import urllib.request

from support import PATIENCE, PROGRAM, signal_analyser, wait_for
from test_enforce import GOOD, OTHER, EnforceCase, setUpModule  # noqa: F401

# With this route, a transfer that waits even once for a timer of TCP's does not finish in time.
NO_TIMERS = "ip route change local {} dev lo table local rto_min 110s"
ISOLATED = ("unshare", "--net", "--pid", "--fork", "sh", "-c",
            f'ip link set lo up && {NO_TIMERS.format("127.0.0.1")} && exec "$@"', "sh")

# As in an agent's sandbox: one relay beside the client, and one outside that has the network.
RELAYS = """socat UNIX-LISTEN:relay,fork "TCP:$1,nodelay" & shift
until [ -S relay ]; do sleep 0.02; done
"$@"; status=$?; kill $!; exit $status"""
INNER_RELAY = """socat TCP-LISTEN:8443,fork,nodelay UNIX:relay &
until ss -Hltn | grep -q 8443; do sleep 0.02; done
$0"""

# What each sender's script can use. A message is a head with a length, and then that many bytes.
SENDER = """
import concurrent.futures, hashlib, os, socket, ssl, sys, threading
TEXT = b"".join(b"%d bottles of beer on the wall\\n" % n for n in range(2048))[:1 << 16]

def connect(host, port, tls=False):
    sock = socket.create_connection((host, port))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return ssl._create_unverified_context().wrap_socket(sock) if tls else sock

def head(size):
    return b"POST / HTTP/1.1\\r\\nHost: good.test\\r\\nContent-Length: %d\\r\\n\\r\\n" % size

def post(sock, piece, times=1):
    digest = hashlib.md5()
    sock.sendall(head(len(piece) * times))
    for _ in range(times):
        sock.sendall(piece)
        digest.update(piece)
    assert sock.recv(32) == digest.hexdigest().encode()
"""


class Receiver:
    """Answers each message with the digest of its body."""

    def __init__(self, context=None):
        self.server = socket.create_server(("", 0), backlog=256)
        self.port = self.server.getsockname()[1]
        self.context = context
        self.sizes = []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.server.accept()[0]
                threading.Thread(target=self.read, args=(client,), daemon=True).start()

    def read(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.context:
            client = self.context.wrap_socket(client, server_side=True)
        with contextlib.suppress(OSError), client, client.makefile("rb") as stream:
            while head := list(iter(lambda: stream.readline().strip(), b"")):
                body = stream.read(int(head[-1].split()[1]))
                self.sizes.append(len(body))
                client.sendall(hashlib.md5(body).hexdigest().encode())

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()


class Transfers(EnforceCase):
    def setUp(self):
        super().setUp()
        subprocess.run(NO_TIMERS.format(GOOD).split(), check=True)
        self.addCleanup(subprocess.run, NO_TIMERS.format(GOOD).split()[:-2], check=True)

    def receiver(self, tls=False):
        context = None
        if tls:
            self.call("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                      "-keyout", "/dev/stdout", stdout=self.enterContext(
                          (self.home / "server").open("a")))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.home / "server")
            (self.home / "server").unlink()
        return self.enterContext(contextlib.closing(Receiver(context)))

    def send(self, script, wrapper=()):
        program = self.write("send.py", SENDER + script)
        result = self.call(*self.enforced([GOOD, OTHER], *wrapper, "python3", program))
        self.assertEqual(self.alerts(), [])
        return result

    def test_a_large_upload(self):
        for tls in (False, True):
            receiver = self.receiver(tls)
            # A first ClientHello may wait for the search for TLS libraries, and for TCP's timer.
            self.send(f"""connect("{OTHER}", {receiver.port}, {tls}).close()
post(connect("{GOOD}", {receiver.port}, {tls}), TEXT, 1600)""")
            self.assertEqual(receiver.sizes, [100 << 20])
            self.assertEqual(self.summary()["verdict"], "clean")

    def test_a_large_upload_in_one_call(self):
        receiver = self.receiver()
        for timeout in (None, PATIENCE):  # with a timeout, Python's socket does not block
            self.send(f"""sock = connect("{GOOD}", {receiver.port})
sock.settimeout({timeout})
post(sock, TEXT * 1600)""")
        self.assertEqual(receiver.sizes, [100 << 20] * 2)

    def test_a_large_file_is_sent_by_the_kernel(self):
        receiver = self.receiver()
        for timeout in (None, PATIENCE):
            self.send(f"""sock = connect("{GOOD}", {receiver.port})
sock.settimeout({timeout})
with open("upload", "w+b") as file:
    file.write(TEXT * 256)
    sock.sendall(head(file.tell()))
    file.seek(0)
    sock.sendfile(file)
sock.recv(32)""")
        self.assertEqual(receiver.sizes, [16 << 20] * 2)

    def test_thousands_of_requests_on_one_connection(self):
        receiver = self.receiver()
        self.send(f"""sock = connect("{GOOD}", {receiver.port})
for _ in range(3000):
    post(sock, TEXT[:500])""")
        self.assertEqual(receiver.sizes, [500] * 3000)

    def test_many_connections_at_once(self):
        receiver = self.receiver()
        self.send(f"""socks = [connect("{GOOD}", {receiver.port}) for _ in range(64)]
with concurrent.futures.ThreadPoolExecutor(len(socks)) as pool:
    list(pool.map(lambda sock: post(sock, TEXT, 16), socks))""")
        self.assertEqual(receiver.sizes, [1 << 20] * 64)

    def test_a_sender_that_closes_at_once(self):
        receiver = self.receiver()
        self.send(f"""for _ in range(50):
    with connect("{GOOD}", {receiver.port}) as sock:
        sock.sendall(head(5) + b"hello")""")
        wait_for(lambda: receiver.sizes == [5] * 50, "every message")

    def test_a_relay_out_of_namespaces_of_its_own(self):
        receiver = self.receiver(tls=True)
        self.write("send.py", SENDER + """connect("127.0.0.2", 8443, True).close()
sock = connect("127.0.0.1", 8443, True)
post(sock, TEXT, 256)
for _ in range(500):
    post(sock, TEXT[:500])""")
        self.call(*self.enforced([GOOD], "sh", "-c", RELAYS, "sh", f"{GOOD}:{receiver.port}",
                                 *ISOLATED, "sh", "-c", INNER_RELAY, "python3 send.py"))
        self.assertEqual((receiver.sizes, self.alerts()), ([16 << 20] + [500] * 500, []))

    def test_loopback_in_namespaces_of_its_own(self):
        result = self.send("""server = socket.create_server(("127.0.0.1", 0))
def upload(times):
    with connect(*server.getsockname()) as sock:
        sock.sendall(head(len(TEXT) * times))
        for _ in range(times):
            sock.sendall(TEXT)
for times in [256] + [0] * 50:
    threading.Thread(target=upload, args=(times,)).start()
    with server.accept()[0] as peer, peer.makefile("rb") as stream:
        assert stream.read() == head(len(TEXT) * times) + TEXT * times
print("whole")""", ISOLATED)
        self.assertEqual(result.stdout, "whole\n")


# Opens sockets until that fails, in as many processes as the limit on descriptors takes.
FILL = """
def fill(most):
    done, waiting = os.pipe(), os.pipe()
    for _ in range(most // 1000):
        if os.fork() == 0:
            socks = []
            with contextlib.suppress(PermissionError):
                while len(socks) < 1000:
                    socks.append(socket.socket(type=socket.SOCK_DGRAM))
            os.close(waiting[1])
            os.write(done[1], b"%4d" % len(socks))
            os.read(waiting[0], 1)
            os._exit(0)
        yield int(os.read(done[0], 4))
"""


class FullTables(EnforceCase):
    def assert_withheld(self):
        self.assertNotIn(self.token[4:20].encode(), self.collector.received)

    def test_other_sockets_do_not_push_out_a_hold(self):
        script = f"""import contextlib, os, socket
secret = os.environ["GITHUB_TOKEN"].encode()
sender = socket.create_connection(("{GOOD}", {self.port}))
sender.sendall(b"ready")
input()
sender.sendall(secret)
for _ in range(30000):
    with socket.socket(type=socket.SOCK_DGRAM) as other, contextlib.suppress(OSError):
        other.sendto(secret, ("{GOOD}", 9))
sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # TCP tries again now
open("done", "w").close()"""
        run = self.spawn(*self.enforced([GOOD], "python3", "-c", script))
        wait_for(lambda: self.collector.received, "credtrace to catch up")
        signal_analyser(run, signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        wait_for((self.home / "done").exists, "the other sockets")
        signal_analyser(run, signal.SIGCONT)
        run.communicate(timeout=PATIENCE)
        self.assert_withheld()

    def test_a_socket_that_finds_no_room_sends_nothing(self):
        script = f"""import contextlib, os, socket
{FILL}
server = socket.create_server(("{GOOD}", 0))
print(sum(fill(34000)) < 34000, server.getsockname()[1], flush=True)
with contextlib.suppress(OSError), server.accept()[0] as peer:
    peer.sendall(os.environ["GITHUB_TOKEN"].encode())
    peer.recv(1)"""
        run = self.spawn(*self.enforced([GOOD], "python3", "-c", script))
        refused, port = run.stdout.readline().split()
        self.assertEqual(refused, "True")
        with self.assertRaises(ConnectionResetError), \
                socket.create_connection((GOOD, int(port)), PATIENCE, (GOOD, 0)) as client:
            client.recv(100)
        run.communicate(timeout=PATIENCE)
        self.assertIn("sensor_sockets_full", self.json.read_text())

    def test_a_process_that_finds_no_room_sends_nothing(self):
        script = f"""import contextlib, ctypes, os, signal, socket
libc = ctypes.CDLL(None)
stacks = ctypes.create_string_buffer(8200 * 1024)
CLONE_VM = 0x100
sleepers = [libc.clone(libc.pause, ctypes.byref(stacks, 1024 * n), CLONE_VM | signal.SIGCHLD, 0)
            for n in range(1, 8200)]
if os.fork() == 0:
    with contextlib.suppress(OSError), socket.create_connection(("{GOOD}", {self.port})) as sender:
        sender.sendall(os.environ["GITHUB_TOKEN"].encode())
        sender.shutdown(socket.SHUT_WR)
        sender.settimeout(2)
        sender.recv(1)
    os._exit(0)
os.wait()
for pid in sleepers:
    assert pid > 0
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)"""
        self.call(*self.enforced([GOOD], "python3", "-c", script))
        self.assert_withheld()
        self.assertTrue(self.alerts()[0]["credtrace"]["blocked"])
        self.assertIn("sensor_processes_full", self.json.read_text())

    def test_a_long_job_stays_clean_and_keeps_its_idle_connection(self):
        script = f"""import socket, struct
idle = socket.create_connection(("{GOOD}", {self.port}))
idle.sendall(b"GET /first HTTP/1.1\\r\\n\\r\\n")
server = socket.create_server(("127.0.0.1", 0))
for _ in range(17000):  # twice as many sockets, which is more than any table holds
    with socket.create_connection(server.getsockname()) as client, server.accept()[0]:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
idle.sendall(b"GET /last HTTP/1.1\\r\\n\\r\\n")"""
        self.call(*self.enforced([GOOD], "python3", "-c", script))
        wait_for(lambda: b"/last" in self.collector.received, "the last request")
        self.assertEqual(self.summary()["verdict"], "clean")

    def test_a_mark_waits_in_a_pipe_while_many_others_come_and_go(self):
        self.write(".netrc", "machine a.test login me password " + self.token)
        writer = """import os
text = open(".netrc", "rb").read()
os.write(1, bytes(byte ^ 0x9d for byte in text) * 4)
for _ in range(20000):
    ends = os.pipe()
    os.write(ends[1], b".")
    os.close(ends[0])
    os.close(ends[1])
open("done", "w").close()"""
        script = f"""python3 -c "$0" | (until [ -e done ]; do sleep 0.1; done
            exec cat >/dev/tcp/{OTHER}/{self.port})"""
        self.call(PROGRAM, "run", "--json", self.json, *self.runtime, "--", "bash", "-c", script,
                  writer)
        self.assertIn("flow", [alert["credtrace"]["evidence"] for alert in self.alerts()])
        self.assertNotIn("sensor_channels_full", self.json.read_text())

    def test_the_output_is_still_known_after_sweeps(self):
        script = """import os, socket
for _ in range(3000):
    socket.create_server(("127.0.0.1", 0)).close()
print(os.environ["GITHUB_TOKEN"])"""
        with open(os.memfd_create("output"), "w") as memory, (self.home / "log").open("w") as file:
            for output in (subprocess.PIPE, file, memory):
                self.json.unlink(missing_ok=True)
                self.credtrace("run", "--json", self.json, *self.runtime, "--", "python3", "-c",
                               script, stdout=output, stderr=subprocess.DEVNULL)
                self.assertEqual([alert["rule"]["id"] for alert in self.alerts()],
                                 ["secret-printed"])

    def test_evictions_that_lose_nothing_are_only_counted(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = "127.0.0.1:%d" % free.getsockname()[1]
        self.start_monitor("--metrics", address)
        script = """import os
for _ in range(10000):
    ends = os.pipe()
    os.write(ends[1], b".")
    os.close(ends[0])
    os.close(ends[1])"""
        self.run_in("job", f"exec python3 {self.write('pipes.py', script)}")

        def figures():
            with urllib.request.urlopen(f"http://{address}/metrics", timeout=PATIENCE) as reply:
                lines = reply.read().decode().splitlines()
            return {line.partition("{")[0]: int(line.split()[1]) for line in lines
                    if '"kernel_local_streams"' in line}
        wait_for(lambda: (seen := figures()) and 10000 <= seen["credtrace_table_entries"] +
                 seen["credtrace_table_evictions_total"] < 10010, "every eviction")
        self.stop_monitor()
        self.assertEqual(self.summary()["verdict"], "clean")
