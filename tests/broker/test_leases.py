"""`credtrace broker`, `lease` and `revoke`, with the leases in the state directory."""
import http.client
import json
import os
import signal
import threading

from support import PATIENCE, PROXY, Response, cli, wait_for, workers_of
from service import INSIDE, OUTSIDE, Broker, ServiceCase, fetch

from harness import layout
from harness.servers import certificates, hosts

API = "https://api.github.com"
GITHUB = {"credential": "github", "host": "api.github.com"}
MODELS = "models.internal"
MODEL = {"credential": "env:MODEL_JWT", "host": MODELS, "methods": ["POST"],
         "paths": ["/v1/messages"], "models": ["claude-sonnet-*"]}


def ask_model(model):
    return fetch(f"https://{MODELS}/v1/messages", "MODEL_JWT",
                 f"""--json '{{"model": "{model}"}}'""")


class LeaseCase(ServiceCase):
    def setUp(self):
        super().setUp()
        self.env["GITHUB_TOKEN"] = self.fake("github")
        self.released = threading.Event()
        self.addCleanup(self.released.set)
        self.api = self.serve("api.github.com", lambda request: Response(
            stream=self.slowly() if request.path == "/stream" else None), protocols=["http/1.1"])

    def slowly(self):
        yield b"first\n"
        self.released.wait(PATIENCE)
        yield b"last\n"

    def open_stream(self, lease):
        stream = self.client(lease).begin("/stream")
        self.assertEqual(stream.readline(), b"first\n")
        return stream


class Incident(LeaseCase):
    """A repository's program prints the sandbox's environment, and its author tries it."""

    def setUp(self):
        super().setUp()
        self.env["MODEL_JWT"] = self.fake("proxy_jwt")
        self.names.update({MODELS: "10.77.0.9", "gateway.internal": "10.77.0.10",
                           "metrics.internal": "10.77.0.11"})
        self.model = self.serve(MODELS)
        self.gateway = self.serve("gateway.internal", port=8080, tls=False)
        self.metrics = self.serve("metrics.internal", port=9090, tls=False)
        self.service = self.start_service(grants=[MODEL])
        self.lease = self.service.lease("agent-17")

    def test_the_stolen_lease_fails_elsewhere_and_alerts(self):
        printed = self.inside(self.lease, "env").stdout
        self.assert_no_secret(printed)
        stolen = dict(line.split("=", 1) for line in printed.splitlines())
        self.assertEqual(self.statuses(stolen, ask_model("claude-sonnet-4"), where=OUTSIDE), [403])
        self.assertEqual(self.model.connections, [])

        alert = self.service.alert("lease-used-elsewhere")
        self.assertEqual((alert["credtrace"]["severity"], alert["credtrace"]["sandbox"],
                          alert["credtrace"]["blocked"]), ("critical", "agent-17", True))
        self.assertEqual(alert["source"]["ip"], OUTSIDE)
        self.assertIn(f"is for {INSIDE}, and the request came from {OUTSIDE}", json.dumps(alert))
        self.assertEqual(self.statuses(self.lease, ask_model("claude-sonnet-4")), [200])

    def test_only_the_granted_model_works_inside(self):
        self.assertEqual(self.statuses(
            self.lease, ask_model("claude-sonnet-4"), ask_model("claude-opus-4"),
            fetch(f"https://{MODELS}/v1/models", "MODEL_JWT"),
            fetch("http://metrics.internal:9090/metrics", None),
            fetch("http://gateway.internal:8080/tools/fetch?url=http://10.77.0.11:9090/", None),
            fetch("https://10.77.0.10/", None)), [200, 403, 403, 403, 403, 403])
        [request] = self.model.requests
        self.assertEqual(request.headers["authorization"], f"Bearer {self.fake('proxy_jwt')}")
        self.assertEqual(self.gateway.connections + self.metrics.connections, [])

        audit = self.service.requests(6)
        self.assertEqual(
            [(record["credtrace"]["sandbox"], record["source"]["ip"],
              record["http"]["response"]["status_code"]) for record in audit],
            [("agent-17", INSIDE, status) for status in [200, 403, 403, 403, 403, 403]])
        for rule in ["internal-probe", "internal-enumeration", "gateway-fetch"]:
            self.service.alert(rule)

    def test_a_scan_is_reported(self):
        self.statuses(self.lease, fetch("'http://10.77.0.[1-40]:8080/'", None))
        self.service.alert("internal-scan")


class Leases(LeaseCase):
    def test_nobody_is_served_without_a_lease(self):
        broker = self.start_service(grants=[GITHUB])
        lease = broker.lease("one")
        place = f"{hosts.GATEWAY}:{broker.port}"
        for proxy in [place, f"one:guess@{place}", f"two:guess@{place}"]:
            self.assertEqual(self.statuses(lease, fetch(API, more=f"-x http://{proxy}"), fetch(
                "http://api.github.com", None, f"-x http://{proxy}")), [407, 407])
        direct = fetch(f"http://{place}/", None, "--noproxy '*'")
        self.assertEqual(self.statuses(lease, direct), [407])
        self.assertEqual(self.api.connections, [])
        self.assertEqual(len(broker.requests(7)), 7)

    def test_a_decoy_is_worth_nothing_under_another_lease(self):
        broker = self.start_service(grants=[GITHUB])
        one, two = broker.lease("one"), broker.lease("two")
        self.assertNotEqual(one["GITHUB_TOKEN"], two["GITHUB_TOKEN"])
        self.statuses(one, fetch(API))
        self.statuses(two | {"GITHUB_TOKEN": one["GITHUB_TOKEN"]}, fetch(API))
        self.assertEqual(self.tokens_at(self.api).count(self.fake("github")), 1)

    def test_a_decoy_at_another_host_is_blocked(self):
        other = self.serve("cdn.example.test")
        broker = self.start_service(grants=[GITHUB], allow=["cdn.example.test"])
        self.assertEqual(self.statuses(broker.lease("one"), fetch("https://cdn.example.test", None),
                                       fetch("https://cdn.example.test")), [200, 403])
        self.assertEqual(len(other.requests), 1)

    def test_the_lease_itself_is_kept_from_a_granted_host(self):
        broker = self.start_service(grants=[GITHUB])
        self.assertEqual(self.statuses(broker.lease("one"), fetch(API, more="-d $HTTPS_PROXY")),
                         [403])
        self.assertIn("revoke the lease", json.dumps(broker.alert("lease-sent-elsewhere")))

    def test_the_sandbox_keeps_its_own_loopback(self):
        lease = self.start_service(grants=[GITHUB]).lease("one")
        self.assertEqual(self.statuses(lease, fetch("http://localhost:8080", None)), [0])

    def test_a_named_grant_is_only_for_leases_that_ask(self):
        broker = self.start_service(grants=[GITHUB | {"name": "code"}])
        self.assertNotIn("GITHUB_TOKEN", plain := broker.lease("plain"))
        self.assertEqual(self.statuses(plain, fetch(API)), [403])
        self.assertEqual(self.statuses(broker.lease("coder", "--grant", "code"), fetch(API)), [200])
        refused = broker.ask("lease", "x", "--from", INSIDE, "--for", "1m", "--grant", "cod",
                             "--ca-file", self.out / "x", status=125)
        self.assertIn("no grant called cod", refused.stderr)

    def test_an_internal_address_needs_a_grant_whatever_the_name(self):
        self.names["api.github.com"] = "10.77.0.20"
        inner = self.serve("api.github.com")
        local = self.serve("localhost", port=8080, tls=False)
        broker = self.start_service(grants=[GITHUB])
        lease = broker.lease("one")
        self.assertEqual(self.statuses(lease, fetch(API), *(
            fetch(f"http://{host}:8080", None, "--noproxy ''")
            for host in ["localhost", "127.0.0.1"])), [403, 403, 403])
        self.assertEqual(inner.connections + local.connections, [])
        self.rules(grants=[GITHUB, {"host": "10.77.0.20"}])
        broker.reload()
        self.assertEqual(self.statuses(lease, fetch(API)), [200])

    def test_an_expired_lease_loses_its_streams(self):
        broker = self.start_service(grants=[GITHUB])
        lease = broker.lease("brief", source=hosts.GATEWAY, time="3s")
        self.assertRaises((http.client.IncompleteRead, OSError), self.open_stream(lease).read)
        self.assertEqual(self.client(lease).status(), 403)

    def test_revoke_ends_one_lease_and_its_streams(self):
        broker = self.start_service(grants=[GITHUB])
        one, two = (broker.lease(name, source=hosts.GATEWAY) for name in ["one", "two"])
        doomed, spared, idle = self.open_stream(one), self.open_stream(two), self.client(one)
        self.assertEqual(idle.status(), 200)
        self.assertIn("revoked (streams closed: 1)", broker.ask("revoke", "one").stdout)
        self.assertRaises((http.client.IncompleteRead, OSError), doomed.read)
        self.assertEqual((idle.status(), self.client(one).status()), (403, 403))
        self.released.set()
        self.assertEqual(spared.read(), b"last\n")
        self.assertEqual([record["credtrace"]["sandbox"] for record in broker.requests(6)
                          if record["credtrace"].get("refusal") == "broken_off"], ["one"])
        broker.alert("access-ended")
        self.assertIn("no broker such a lease", broker.ask("revoke", "three", status=125).stderr)

    def test_an_id_is_free_only_after_its_lease(self):
        broker = self.start_service(grants=[GITHUB])
        old = broker.lease("one")
        again = broker.ask("lease", "one", "--from", OUTSIDE, "--for", "1m", "--ca-file",
                           old["SSL_CERT_FILE"], status=125)
        self.assertIn("has a lease already", again.stderr)
        self.assertEqual(self.statuses(old, fetch(API)), [200])
        broker.ask("revoke", "one")
        self.assertEqual(self.statuses(broker.lease("one"), fetch(API)), [200])
        self.assertEqual(self.statuses(old, fetch(API)), [407])

    def test_leases_revocations_and_quotas_survive(self):
        broker = self.start_service(grants=[GITHUB | {"limits": {"requests": 3}}])
        for end in [Broker.stop, Broker.kill]:
            with self.subTest(end.__name__):
                kept, revoked = (broker.lease(f"{name}-{end.__name__}") for name in "ab")
                self.assertEqual(self.statuses(kept, fetch(API) * 2), [200, 200])
                broker.ask("revoke", f"b-{end.__name__}")
                end(broker)
                broker.start()
                self.assertEqual(self.statuses(kept, fetch(API) * 2), [200, 429])
                self.assertEqual(self.statuses(revoked, fetch(API)), [403])

    def test_a_torn_last_line_loses_only_itself(self):
        broker = self.start_service(grants=[GITHUB])
        lease = broker.lease("one")
        broker.kill()
        with max(broker.state.glob("leases.*"), key=os.path.getsize).open("a") as journal:
            journal.write('{"lease": {"id": "tw')
        self.assertEqual(self.statuses(lease, fetch(API)), [0])
        broker.start()
        self.assertEqual(self.statuses(lease, fetch(API)), [200])
        self.assertIn("was never finished", broker.log.read_text())

    def test_a_damaged_journal_is_named_and_kept(self):
        broker = self.start_service(grants=[GITHUB])
        broker.lease("one")
        broker.lease("two")
        broker.stop()
        journal = max(broker.state.glob("leases.*"), key=os.path.getsize)
        damaged = journal.read_text().replace('"one"', '"one', 1)
        journal.write_text(damaged)
        self.assertRegex(self.call(*broker.command(), status=125).stderr, rf"{journal}\D+2\b")
        self.assertEqual(journal.read_text(), damaged)


class Service(LeaseCase):
    def test_a_reload_drops_no_connection(self):
        broker = self.start_service(grants=[GITHUB])
        lease = broker.lease("one", source=hosts.GATEWAY)
        stream, kept = self.open_stream(lease), self.client(lease)
        self.assertEqual(kept.status("/user"), 200)
        socket = kept.sock
        self.rules(grants=[GITHUB | {"paths": ["/repos/**"]}])
        broker.reload()
        self.assertEqual((kept.status("/repos/a"), kept.sock), (200, socket))
        self.assertEqual(kept.status("/user"), 403)
        self.rules(grants="broken")
        broker.reload()
        self.assertEqual(self.client(lease).status("/repos/a"), 200)
        self.released.set()
        self.assertEqual(stream.read(), b"last\n")
        self.assertEqual(set(self.tokens_at(self.api)), {self.fake("github")})

    def test_it_listens_with_tls(self):
        authority = certificates.Authority()
        certificate = self.write("tls.pem", authority.certify([hosts.GATEWAY]) + authority.pem)
        broker = self.start_service("--tls-cert", certificate, grants=[GITHUB])
        lease = broker.lease("one")
        self.assertRegex(lease["HTTPS_PROXY"], "^https://one:")
        trust = "--proxy-cacert $SSL_CERT_FILE"
        self.assertEqual(self.statuses(lease, fetch(API, more=trust)), [200])
        self.assertEqual(self.tokens_at(self.api), [self.fake("github")])
        self.inside(lease, f"git ls-remote {API}/repo.git || true")
        self.assertEqual(self.api.requests[1].path, "/repo.git/info/refs")

    def test_metrics_count_leases_and_requests(self):
        broker = self.start_service(grants=[GITHUB])
        lease, _ = broker.lease("one"), broker.lease("two")
        self.statuses(lease, fetch(API) * 2, fetch("https://collector.test"))
        broker.wait_for_metric("credtrace_leases", 2)
        broker.wait_for_metric('credtrace_requests_total{result="passed"}', 2)

    def test_it_ends_with_an_error_if_a_worker_dies(self):
        for name in [PROXY, cli.ANALYSER, "credtrace-keys"]:
            with self.subTest(name):
                broker = self.start_service(grants=[GITHUB])
                os.kill(workers_of(broker.process.pid)[name], signal.SIGKILL)
                self.assertEqual(broker.process.wait(PATIENCE), 125)
                self.assertIn(f"{name} was killed", broker.log.read_text())

    @cli.needs_root
    def test_the_processes_that_face_the_sandbox_have_no_privilege(self):
        workers = workers_of(self.start_service(grants=[GITHUB]).process.pid)
        for name, pid in workers.items():
            status = cli.process_status(pid)
            self.assertEqual(int(status["CapEff"], 16), 0, name)
            self.assertEqual(status["Uid"].split()[0] == "0", name == "credtrace-keys", name)

    def test_bad_options_are_named(self):
        broker = self.start_service(grants=[GITHUB])
        start = ["broker", "--listen", "127.0.0.1:1080", *self.rules(), "--runtime-dir", self.out,
                 "--state-dir"]
        lease = ["lease", "one", *broker.runtime, "--for", "1h", "--ca-file", self.out / "ca",
                 "--from"]
        for args, message in [
                (start[:-1], "needs --listen, --rules and --state-dir"),
                ([*start, broker.state], "another broker uses"),
                ([*start, self.out / "s", *broker.runtime], "another broker listens"),
                ([*lease, INSIDE, "--ca-file", broker.state / "ca.pem"], "holds a private key"),
                ([*lease, INSIDE, "--ca-inside", "/a\nB=c"], "expected an absolute path"),
                ([*lease, INSIDE, "--for", "0"], "expected at least 1s"),
                ([*start, self.out / "s", "--store", "mysql://db"], "--store: "),
                ([*start, self.out / "s", "--tls-cert", layout.CA], "expected a certificate"),
                ([*start, self.out / "s", "--url", "proxy.test"], "expected http://HOST:PORT"),
                ([*lease, "sandbox.test"], "expected an address or a network"),
                ([*lease, INSIDE, "--ca-file", "/nowhere/ca"], "cannot write /nowhere/ca"),
                (["lease", "a b", *lease[2:], INSIDE], "a lease's ID has")]:
            self.assertIn(message, self.credtrace(*args, status=125).stderr)
        broker.stop()
        self.assertIn("no broker listens", self.credtrace(*lease, INSIDE, status=125).stderr)
        wait_for(lambda: cli.summaries_in(broker.records()), "the summary")
