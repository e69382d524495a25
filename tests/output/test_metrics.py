"""Metrics and heartbeats, and the process that serves them."""
import http.client
import socket

from rsyslog import free_port
from support import MonitorCase, needs_root, read_records, wait_for


@needs_root
class MetricsTest(MonitorCase):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.start_monitor("--metrics", f"127.0.0.1:{self.port}", GITHUB_TOKEN=self.token)

    def get(self, path="/metrics"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        self.addCleanup(connection.close)
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def test_promtool_accepts_what_is_counted(self):
        for _ in range(40):
            self.enterContext(socket.create_connection(("127.0.0.1", self.port))).send(b"GET /")
        self.run_in("job", self.sink.leak())
        wait_for(lambda: 'credtrace_alerts_total{severity="critical"} 1\n' in self.get()[1], "it")

        text = self.get()[1]
        self.call("promtool", "check", "metrics", input=text)
        for name in ("events_total", "lost_total", "table_entries", "lag_seconds"):
            self.assertIn(f"\ncredtrace_{name}", text)
        self.assertEqual(self.get("/")[0], 404)
        heartbeat = next(record for record in read_records(self.json)
                         if record["event"]["action"] == "heartbeat")
        self.assertTrue(heartbeat["credtrace"]["tables"])
