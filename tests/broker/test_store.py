"""Two brokers that share one real Valkey or Redis server."""
import collections
import http.client
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from support import PATIENCE, network, wait_for
from service import OUTSIDE, STORE_PORT, fetch, needs_store
from test_leases import API, GITHUB, LeaseCase

from harness.servers import hosts

URL = f"valkey://127.0.0.1:{STORE_PORT}"
AWAY = 'credtrace_requests_total{result="store_away"}'


@needs_store
class Shared(LeaseCase):
    def start_pair(self, **grant):
        self.store = self.start_store()
        pair = [self.start_service("--store", URL, grants=[GITHUB | grant]) for _ in range(2)]
        for broker in pair:
            broker.wait_for_metric("credtrace_store_up", 1)
        return pair

    def test_a_quota_is_exact_under_parallel_load(self):
        one, two = self.start_pair(limits={"requests": 1000})
        lease = one.lease("job", source=hosts.GATEWAY)
        clients = [self.client(broker.moved(lease)) for broker in [one, two] * 8]
        with ThreadPoolExecutor(len(clients)) as pool:
            statuses = pool.map(lambda client: [client.status() for _ in range(80)], clients)
        self.assertEqual(collections.Counter(sum(statuses, [])), {200: 1000, 429: 280})
        self.assertEqual(self.tokens_at(self.api), [self.fake("github")] * 1000)
        self.assertTrue(all(broker.requests(640) for broker in [one, two]))

    def test_the_limit_on_open_requests_is_shared(self):
        one, two = self.start_pair(limits={"concurrent": 1})
        lease = one.lease("job", source=hosts.GATEWAY)
        stream = self.open_stream(lease)
        self.assertEqual(self.client(two.moved(lease)).status(), 429)
        self.released.set()
        stream.read()
        wait_for(lambda: self.client(two.moved(lease)).status() == 200, "the place to be free")

    def test_a_revocation_holds_at_both(self):
        one, two = self.start_pair()
        lease, other = (one.lease(name, source=hosts.GATEWAY) for name in ["job", "other"])
        stream, idle = self.open_stream(two.moved(lease)), self.client(two.moved(lease))
        self.assertEqual(idle.status(), 200)
        one.ask("revoke", "job")
        self.assertEqual([idle.status(), *(self.client(broker.moved(lease)).status()
                                           for broker in [one, two])], [403] * 3)
        self.assertRaises((http.client.IncompleteRead, OSError), stream.read)
        self.assertEqual(self.client(two.moved(other)).status(), 200)

    def test_killing_one_loses_no_lease(self):
        one, two = self.start_pair(limits={"requests": 2})
        leases = [one.lease(f"job-{number}") for number in range(10)]
        self.assertEqual(self.statuses(leases[0], fetch(API)), [200])
        one.kill()
        self.assertEqual([self.statuses(two.moved(lease), fetch(API) * 2) for lease in leases],
                         [[200, 429], *[[200, 200]] * 9])
        self.assertEqual(self.statuses(two.moved(leases[1]), fetch(API), where=OUTSIDE), [403])
        two.alert("lease-used-elsewhere")

    def test_requests_are_refused_and_counted_while_the_store_is_away(self):
        one, _ = self.start_pair()
        lease = one.lease("job", source=hosts.GATEWAY)
        kept = self.client(lease)
        self.assertEqual(kept.status(), 200)
        self.store.send_signal(signal.SIGSTOP)
        self.assertEqual(kept.status(), 503)
        self.store.kill()
        self.store.wait(PATIENCE)
        self.assertEqual(self.client(lease).status(), 503)
        one.wait_for_metric(AWAY, 2)
        one.wait_for_metric("credtrace_store_up", 0)
        self.assertIn("may not be stored", one.ask("revoke", "job", status=125).stderr)
        self.assertEqual(len(self.api.requests), 1)

        self.start_store()
        one.wait_for_metric("credtrace_store_up", 1)
        self.assertEqual(self.client(lease).status(), 200)

    def test_the_store_holds_no_secret(self):
        one, _ = self.start_pair(limits={"requests": 5})
        lease = one.lease("job")
        self.statuses(lease, fetch(API))
        saved = b"".join(path.read_bytes() for path in self.out.rglob("*.aof"))
        self.assertIn(b"job", saved)
        self.assert_no_secret(saved)
        self.assertNotIn(lease["HTTPS_PROXY"].split(":")[2].partition("@")[0].encode(), saved)
        self.assertNotIn(b"PRIVATE KEY", saved)

    def test_it_logs_in_over_tls(self):
        pem = self.write("store.pem", network.authority.certify(["127.0.0.1"]))
        self.start_store("--requirepass", self.fake("password"), "--tls-port", "6380",
                         "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")
        for password, status in [(self.fake("password"), 0), (self.fake("password.2"), 125)]:
            self.env["CREDTRACE_STORE_PASSWORD"] = password
            broker = self.start_service("--store", "valkeys://127.0.0.1:6380/2", grants=[GITHUB])
            result = broker.ask("lease", f"job-{time.time_ns()}", "--from", hosts.GATEWAY, "--for",
                                "1m", "--ca-file", self.out / "ca", status=status)
            self.assert_no_secret(result.stdout + result.stderr)
