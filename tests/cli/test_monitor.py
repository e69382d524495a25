"""`monitor --cgroup` as a service."""
import re
import socket
import urllib.request
from pathlib import Path

from support import (PATIENCE, PROGRAM, MonitorCase, alerts_in, fake_token, is_alive, needs_root,
                     read_records, summaries_in, wait_for, workers_of)


def with_severity(severity):
    return {"version": 1, "rules": [{"id": "secret-sent-elsewhere", "severity": severity}]}


def fingerprint_in(alert):
    [credential] = alert["credtrace"]["credentials"]
    return credential["fingerprint"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@needs_root
class Monitor(MonitorCase):
    def fingerprint(self, token):
        return self.credtrace("fingerprint", "--state-dir", "state", input=token).stdout.strip()

    def leak(self, unit="app.service"):
        count = len(self.alerts())
        self.run_in(unit, self.sink.leak(), GITHUB_TOKEN=fake_token())
        return self.wait_for_alerts(count + 1)[-1]

    def test_each_sandbox_has_its_own_secrets_and_summary(self):
        self.start_monitor("--state-dir", "state")
        tokens = {f"agent-{number}.service": fake_token() for number in range(12)}
        leaky = list(tokens)[::2]
        for unit, token in tokens.items():
            self.start_in(unit, self.sink.leak() if unit in leaky else "true", GITHUB_TOKEN=token)
        self.call("bash", "-c", self.sink.leak())  # outside the cgroup
        wait_for(lambda: len(summaries_in(read_records(self.json))) == 12, "each sandbox to end")
        self.stop_monitor()

        *sandboxes, whole = [record["credtrace"]
                             for record in summaries_in(read_records(self.json))]
        self.assertEqual({summary["sandbox"]: summary["verdict"] for summary in sandboxes},
                         {unit: "alerts" if unit in leaky else "clean" for unit in tokens})
        self.assertEqual(whole["verdict"], "alerts")
        self.assertCountEqual(
            [(alert["credtrace"]["sandbox"], fingerprint_in(alert)) for alert in self.alerts()],
            [(unit, self.fingerprint(tokens[unit])) for unit in leaky])

    def test_processes_and_sockets_that_were_already_there(self):
        process = self.start_in("old.service", f"exec 3>/dev/tcp/127.0.0.1/{self.sink.port}; "
                                               "echo open; read -r; echo $GITHUB_TOKEN >&3")
        self.assertEqual(process.stdout.readline(), "open\n")
        self.start_monitor()
        process.communicate("\n", PATIENCE)
        [alert] = self.wait_for_alerts(1)
        self.assertEqual(alert["process"]["pid"], process.pid)
        self.assertEqual(Path(alert["process"]["executable"]).name, "bash")
        self.assertEqual(alert["destination"]["port"], self.sink.port)
        self.assertEqual(alert["credtrace"]["credentials"][0]["origin"], "env:GITHUB_TOKEN")

    def test_a_sandbox_is_set_up_by_its_first_program_and_not_by_its_launcher(self):
        self.start_monitor("--events")
        (self.cgroup / "app.service").mkdir()
        script = 'echo 0 >"$0/cgroup.procs"; (:); read -r p; ALL_PROXY=$p exec env'
        launcher = self.spawn("sh", "-c", script, self.cgroup / "app.service")
        wait_for(lambda: "app.service" in self.json.read_text(), "the launcher")
        launcher.communicate("proxy.test:3128\n", PATIENCE)
        self.stop_monitor()
        self.assertIn("proxy.test:3128", self.json.read_text())

    def test_a_file_in_a_new_mount_namespace_and_its_replacement(self):
        self.start_monitor("--state-dir", "state")
        tokens = [fake_token(), fake_token()]
        for number, token in enumerate(tokens):
            self.write(f"version{number}", f"machine github.com login me password {token}\n")
        self.write("container", f"""
            mkdir private && mount -t tmpfs tmpfs private
            for version in version0 version1; do
                cp $version private/new && mv private/new private/.netrc
                base64 private/.netrc >/dev/tcp/127.0.0.1/{self.sink.port}
            done""")
        self.run_in("box.service", "unshare --mount bash -e container")
        self.stop_monitor()
        self.assertCountEqual(
            [(credential["origin"], credential["fingerprint"]) for alert in self.alerts()
             for credential in alert["credtrace"]["credentials"]],
            [(f"file:{self.home}/private/.netrc", self.fingerprint(token)) for token in tokens])

    def test_reload_takes_good_rules_keeps_them_over_broken_ones_and_reopens_files(self):
        self.start_monitor("--rules", self.write("rules.json", with_severity("high")),
                           "--record", "trace.gz")
        self.assertEqual(self.leak()["credtrace"]["severity"], "high")

        self.write("rules.json", with_severity("medium"))
        rotated = self.json.rename(self.home / "out.json.1")
        self.reload()
        self.assertEqual(self.leak()["credtrace"]["severity"], "medium")

        self.write("rules.json", '{"version": 1,')
        self.reload()
        self.assertEqual(self.leak()["credtrace"]["severity"], "medium")
        self.stop_monitor()
        self.assertRegex(self.log.read_text(), r"(?s)rules\.json:1:.*the old ones stay")
        self.assertEqual(len(alerts_in(read_records(rotated))), 1)
        live = self.write("live.json", rotated.read_text() + self.json.read_text())
        self.credtrace("replay", "--expect", live, "trace.gz")

    def test_reloading_leaves_no_gap(self):
        self.start_monitor("--state-dir", "state")
        tokens = [fake_token() for _ in range(10)]
        for token in tokens:
            process = self.start_in("app.service", self.sink.leak(), GITHUB_TOKEN=token)
            self.reload()
            process.wait(PATIENCE)
        self.stop_monitor()
        self.assertCountEqual(map(fingerprint_in, self.alerts()), map(self.fingerprint, tokens))

    def test_watchdog_heartbeat_and_metrics(self):
        address = f"127.0.0.1:{free_port()}"
        self.start_monitor("--metrics", address, "--heartbeat", "1s", WATCHDOG_USEC="300000")
        for _ in range(2):
            self.wait_for_state("WATCHDOG=1")
        self.leak()

        def counts_the_alert():
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://{address}/metrics", timeout=PATIENCE) as reply:
                text = reply.read().decode()
            return re.search(r'^credtrace_alerts_total\{.*"critical".*\} 1$', text, re.M) and text
        self.assertIn("credtrace_table_", wait_for(counts_the_alert, "the metrics"))
        wait_for(lambda: "heartbeat" in self.json.read_text(), "a heartbeat")

    def test_an_alert_saves_a_trace_that_replays(self):
        self.start_monitor("--state-dir", "state")
        self.leak()
        [trace] = wait_for(lambda: list(self.home.glob("state/traces/*.trace.gz")), "a trace")
        self.credtrace("replay", "--expect", self.json, trace)

    def programs_held(self):
        texts = [path.read_text() for path in Path(f"/proc/{self.monitor.pid}/fdinfo").iterdir()]
        return set(re.findall(r"^prog_id:\s+(\d+)", "".join(texts), re.M))

    def is_loaded(self, program):
        return self.spawn("bpftool", "prog", "show", "id", program).wait(PATIENCE) == 0

    def replay_so_far(self, trace):
        """Until its first fact is flushed, a trace is refused."""
        return self.spawn(PROGRAM, "replay", trace).communicate(timeout=PATIENCE)[0]

    def test_kill_9_leaves_nothing_attached_a_readable_trace_and_a_clean_restart(self):
        options = ["--state-dir", "state", "--metrics", f"127.0.0.1:{free_port()}"]
        self.start_monitor(*options, "--record", "trace.gz")
        self.run_in("app.service", self.sink.leak())
        wait_for(lambda: "secret-sent" in self.replay_so_far("trace.gz"), "the trace")
        programs, helpers = self.programs_held(), workers_of(self.monitor.pid).values()
        self.assertTrue(programs and self.is_loaded(min(programs)))
        self.wait_for_alerts(1)

        self.monitor.kill()
        wait_for(lambda: not any(map(self.is_loaded, programs)), "the programs to go")
        wait_for(lambda: not any(map(is_alive, helpers)), "the workers to go")
        self.assertIn("supervisor_died", str(self.summary()))
        self.credtrace("replay", "--expect", self.json, "trace.gz")

        self.start_monitor(*options)
        self.assertEqual(len(list(self.home.glob("run/*"))), 1)
        self.run_in("app.service", self.sink.leak())
        first, second = self.wait_for_alerts(2)
        self.assertEqual(fingerprint_in(first), fingerprint_in(second))
        self.stop_monitor()
        self.assertEqual(list(self.home.glob("run/*")), [])
