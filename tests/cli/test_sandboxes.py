"""How a monitor tells sandboxes apart, and follows processes into and between them."""
import json
import os
import signal
import socket

from support import (PATIENCE, MonitorCase, alerts_in, fake_token, needs_root, read_records,
                     remove_cgroup, signal_analyser, summaries_in, wait_for)


@needs_root
class Sandboxes(MonitorCase):
    def waiting_leak(self, cgroup):
        """A process with a token of its own, which it sends when it is given a line."""
        process = self.start_in(cgroup, f"echo ready; read -r; {self.sink.leak()}",
                                GITHUB_TOKEN=fake_token())
        process.stdout.readline()
        return process

    def summaries(self):
        return [record["credtrace"] for record in summaries_in(read_records(self.json))]

    def sandboxes_in_alerts(self, count):
        return [alert["credtrace"]["sandbox"] for alert in self.wait_for_alerts(count)]

    def test_two_units_of_one_name_are_two_sandboxes(self):
        self.start_monitor()
        first, second = self.waiting_leak("x/web.service"), self.waiting_leak("y/web.service")
        first.communicate("\n", PATIENCE)
        wait_for(self.summaries, "the first to end")
        second.communicate("\n", PATIENCE)
        short, long = self.sandboxes_in_alerts(2)
        self.assertEqual(short, "web.service")
        self.assertTrue(long.endswith("/y/web.service"), long)

    def test_a_moved_process_keeps_its_secrets_when_its_old_sandbox_ends(self):
        self.start_monitor()
        process = self.waiting_leak("a.service")
        (self.cgroup / "b.service").mkdir()
        (self.cgroup / "b.service/cgroup.procs").write_text(str(process.pid))
        self.run_in("a.service", "true")
        wait_for(self.summaries, "the old sandbox to end")
        process.communicate("\n", PATIENCE)
        self.assertEqual(self.sandboxes_in_alerts(1), ["b.service"])
        self.stop_monitor()
        [moved] = [summary for summary in self.summaries() if summary.get("sandbox") == "b.service"]
        self.assertEqual(moved["processes"], 1)

    def test_sandboxes_that_are_gone_before_their_events_are_read_keep_their_names(self):
        (self.cgroup / "older.service").mkdir()
        self.start_monitor()
        signal_analyser(self.monitor, signal.SIGSTOP)
        names = ["older.service", "slice/newer.service/inner", "plain"]
        for name in names:
            self.run_in(name, self.sink.leak())
            remove_cgroup(self.cgroup / name.split("/")[0])
        signal_analyser(self.monitor, signal.SIGCONT)
        older, newer, plain = self.sandboxes_in_alerts(3)
        self.assertEqual([older, newer], ["older.service", "newer.service"])
        self.assertTrue(plain.endswith(f"/{self.cgroup.name}/plain"), plain)

    def test_a_sandbox_s_output_is_an_exit(self):
        self.start_monitor()
        for cgroup in ("plain", "app.service", f"docker-{'5e' * 32}.scope"):
            self.run_in(cgroup, "echo $GITHUB_TOKEN")
        self.assertEqual([alert["rule"]["id"] for alert in self.wait_for_alerts(3)],
                         ["secret-printed"] * 3)

    def test_a_noisy_sandbox_leaves_room_in_a_stalled_output(self):
        receiver = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        receiver.bind(("", 0))
        port = receiver.getsockname()[1]
        os.mkfifo(self.json)
        self.start_monitor()
        self.run_in("noisy", "for n in $(seq 3000); do echo $GITHUB_TOKEN "
                             f">/dev/udp/127.1.$((n / 250)).$((n % 250 + 1))/{port}; done")
        wait_for(lambda: "losing records" in self.log.read_text(), "a full queue")
        self.run_in("quiet.service", self.sink.leak())
        wait_for(lambda: "quiet.service" in self.log.read_text(), "its alert")
        with self.json.open() as reader:
            self.monitor.terminate()
            alerts = alerts_in(map(json.loads, reader))
        self.assertIn("quiet.service", [alert["credtrace"]["sandbox"] for alert in alerts])

    def test_a_job_learns_the_processes_that_are_there(self):
        process = self.waiting_leak("step")
        self.start_job(self.cgroup)
        process.communicate("\n", PATIENCE)
        self.credtrace("stop", *self.runtime, "--fail-on", "critical", status=123)

    def start_job(self, cgroup, **options):
        self.credtrace("monitor", "--job", "--cgroup", cgroup, "--sandbox", "job", *self.runtime,
                       **options)

    def test_a_job_in_a_relative_cgroup_can_be_revoked(self):
        self.waiting_leak("step")
        self.start_job(".", cwd=self.cgroup)
        self.addCleanup(self.credtrace, "stop", *self.runtime)
        self.assertIn("cut off", self.credtrace("revoke", *self.runtime, "job").stdout)

    def test_root_writes_no_summary_or_allowlist_through_another_user_s_link(self):
        target, link = self.write("precious", "kept"), self.home / "link"
        link.symlink_to(target)
        os.lchown(link, 65534, 65534)
        self.start_job(self.cgroup)
        self.credtrace("stop", *self.runtime, "--summary", link, status=125)
        self.credtrace("run", *self.runtime, "--learn", link, "true", status=125)
        self.assertEqual(target.read_text(), "kept")

    def test_a_cgroup_that_is_made_again_is_admitted(self):
        self.start_monitor()
        self.cgroup.rmdir()
        self.cgroup.mkdir()
        wait_for(lambda: "made again" in self.log.read_text(), "the warning")
        self.stop_monitor()
        self.assertEqual(self.summaries()[-1]["verdict"], "inconclusive")

    def test_explain_names_the_sandbox_where_only_that_differs(self):
        self.start_monitor("--record", "trace.gz")
        for unit in ("a.service", "b.service"):
            self.run_in(unit, self.sink.leak())
        alert = self.wait_for_alerts(2)[0]
        self.stop_monitor()
        rules = json.loads(self.credtrace("explain", "trace.gz", alert["event"]["id"]).stdout)
        self.assertEqual(rules["exceptions"][0]["sandbox"], alert["credtrace"]["sandbox"])
