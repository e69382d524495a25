"""What the tests of `credtrace broker` share: brokers, leases, and two sandboxes' networks.

Each sandbox has a network namespace from which only the broker's address can be reached.
"""
import base64
import contextlib
import http.client
import itertools
import os
import shutil
import signal
import socket
import ssl
import subprocess
import unittest
import urllib.parse

from support import PATH, PATIENCE, PROGRAM, Case, cli, wait_for

from harness import world
from harness.servers import hosts

# The sandbox that a lease is for, and the machine of a thief.
INSIDE, OUTSIDE = "192.0.2.130", "192.0.2.134"
STORE_SERVER = shutil.which("valkey-server") or shutil.which("redis-server")
STORE_PORT = 6379
needs_store = unittest.skipUnless(STORE_SERVER, "SKIPPED: needs valkey-server or redis-server")


def add_sandbox_network(address, gateway):
    link = f"to{address.rpartition('.')[2]}"
    world.ip([f"netns add {address}", f"link add {link} type veth peer name eth0 netns {address}",
              f"address add {gateway}/30 dev {link}", f"link set {link} up"])
    world.ip(["link set lo up", f"address add {address}/30 dev eth0", "link set eth0 up",
              f"route add {hosts.GATEWAY} via {gateway}"], *enter(address))


def enter(address):
    return ["nsenter", f"--net=/run/netns/{address}"]


add_sandbox_network(INSIDE, "192.0.2.129")
add_sandbox_network(OUTSIDE, "192.0.2.133")


def fetch(url, variable="GITHUB_TOKEN", more=""):
    """A line of bash that prints the status of a request, or that of the CONNECT if it fails."""
    login = f'-H "Authorization: Bearer ${variable}"' if variable else ""
    return (f"curl -s -o /dev/null -w '%{{http_code}} %{{http_connect}}\\n' {login} {more} {url} | "
            "awk '{ print $1 + 0 ? $1 : $2 }'\n")


class Broker:
    """One `credtrace broker`, which can be ended and started again on the same state."""

    def __init__(self, case, number, options):
        self.case, self.options = case, options
        self.folder = case.out / f"broker{number}"
        self.folder.mkdir()
        self.port, self.metrics_port = 3128 + number, 9464 + number
        self.state, self.json, self.log = (self.folder / name for name in ["state", "json", "log"])
        self.runtime = ["--runtime-dir", self.folder / "run"]
        self.manager = case.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.manager.bind(str(self.folder / "notify"))
        self.manager.settimeout(0.2)

    def command(self):
        return [PROGRAM, "broker", "--listen", f"{hosts.GATEWAY}:{self.port}", "--state-dir",
                self.state, "--json", self.json, "--metrics", f"127.0.0.1:{self.metrics_port}",
                *self.runtime, *self.options]

    def start(self):
        env = self.case.env | {"NOTIFY_SOCKET": self.manager.getsockname()}
        with self.log.open("a") as log:
            self.process = self.case.spawn(*self.command(), env=env, stderr=log)
        self.wait_until_ready()
        return self

    def wait_until_ready(self):
        def heard():
            with contextlib.suppress(TimeoutError):
                return b"READY=1" in self.manager.recv(4096)
            self.case.assertIsNone(self.process.poll(), self.log.read_text())
        wait_for(heard, "the broker")

    def reload(self):
        self.process.send_signal(signal.SIGHUP)
        self.wait_until_ready()

    def stop(self):
        self.process.terminate()
        self.case.assertEqual(self.process.wait(PATIENCE), 0, self.log.read_text())

    def kill(self):
        """Ends all of its processes at once, as a power cut would."""
        pids = [self.process.pid, *cli.workers_of(self.process.pid).values()]
        for number in [signal.SIGSTOP, signal.SIGKILL]:
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        wait_for(lambda: not any(map(cli.is_alive, pids)), "the broker's end")

    def ask(self, *args, **options):
        return self.case.credtrace(*args, *self.runtime, env={"PATH": PATH}, **options)

    def lease(self, name, *options, source=INSIDE, time="1h"):
        """Returns the variables. source=hosts.GATEWAY makes a lease for Client."""
        printed = self.ask("lease", name, "--from", source, "--for", time, "--ca-file",
                           self.case.out / f"{name}.pem", *options).stdout
        self.case.assert_no_secret(printed)
        return dict(line.split("=", 1) for line in printed.splitlines())

    def moved(self, lease):
        """Another broker's lease, with this broker as its proxy."""
        return {name: f"{value.rpartition(':')[0]}:{self.port}"
                if name.lower() in ["http_proxy", "https_proxy"] else value
                for name, value in lease.items()}

    def records(self):
        return cli.read_records(self.json)

    def requests(self, count=0):
        """The audit records, once there are that many."""
        def found():
            return [record for record in self.records()
                    if record["event"].get("action") == "request"]
        wait_for(lambda: len(found()) >= count, f"{count} audit records")
        return found()

    def alert(self, rule):
        return wait_for(lambda: next((alert for alert in cli.alerts_in(self.records())
                                      if alert["rule"]["id"] == rule), None), f"an alert of {rule}")

    def metric(self, name):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.metrics_port)) as web:
            web.request("GET", "/metrics")
            lines = web.getresponse().read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name + " "))

    def wait_for_metric(self, name, value):
        wait_for(lambda: self.metric(name) == value, f"{name} to be {value}")


class Client(http.client.HTTPSConnection):
    """One connection through a lease's proxy, from the tests' own address."""

    def __init__(self, lease, host="api.github.com"):
        proxy = urllib.parse.urlsplit(lease["HTTPS_PROXY"])
        super().__init__(proxy.hostname, proxy.port, timeout=PATIENCE,
                         context=ssl.create_default_context(cafile=lease["SSL_CERT_FILE"]))
        login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        self.set_tunnel(host, 443, {"Proxy-Authorization": f"Basic {login}"})
        self.login = {"Authorization": f"Bearer {lease.get('GITHUB_TOKEN')}"}

    def begin(self, path="/"):
        self.request("GET", path, headers=self.login)
        return self.getresponse()

    def status(self, path="/"):
        try:
            response = self.begin(path)
        except OSError as error:
            return int(str(error).removeprefix("Tunnel connection failed: ").split()[0])
        response.read()
        return response.status


class ServiceCase(Case):
    def setUp(self):
        super().setUp()
        self.numbers = itertools.count()
        self.brokers = []

    def tearDown(self):
        """Nothing that a broker wrote holds a real value, and none had a sanitizer's complaint."""
        for broker in self.brokers:
            if broker.process.poll() is None and cli.is_alive(broker.process.pid):
                broker.stop()
            for path in broker.folder.rglob("*"):
                if path.is_file():
                    self.assert_no_secret(path.read_bytes())

    def start_service(self, *options, **rules):
        broker = Broker(self, next(self.numbers), [*self.rules(**rules), *options])
        self.brokers.append(broker.start())
        return broker

    def start_store(self, *options):
        store = self.spawn(STORE_SERVER, "--bind", "127.0.0.1", "--port", str(STORE_PORT), "--dir",
                           self.out, "--appendonly", "yes", "--appendfsync", "always", *options,
                           env={"PATH": PATH}, stdout=subprocess.DEVNULL)

        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", STORE_PORT))
        wait_for(listens, "the store")
        return store

    def sandbox(self, lease, script, where=INSIDE):
        """The arguments and options with which call() or spawn() runs a line of bash there."""
        return [*enter(where), "bash", "-c", script], {
            "env": {"PATH": PATH, "HOME": str(self.home), **lease}}

    def inside(self, lease, script, where=INSIDE, **more):
        args, options = self.sandbox(lease, script, where)
        return self.call(*args, **options, **more)

    def statuses(self, lease, *fetches, where=INSIDE):
        return [int(word) for word in self.inside(lease, "".join(fetches), where).stdout.split()]

    def client(self, lease, *host):
        return self.enterContext(contextlib.closing(Client(lease, *host)))

    def tokens_at(self, server):
        return [request.headers.get("authorization", "").removeprefix("Bearer ")
                for request in server.requests]
