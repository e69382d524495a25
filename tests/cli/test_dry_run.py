"""--enforce --dry-run reports what enforcement would block, and blocks nothing."""
from support import PATIENCE, MonitorCase, needs_root, wait_for


@needs_root
class DryRun(MonitorCase):
    def watch(self, script, *options):
        return self.credtrace("run", "--enforce", "--dry-run", "--json", self.json, *self.runtime,
                              *options, "--", "bash", "-ec", script)

    def outcomes(self):
        return sorted((alert["rule"]["id"], alert["credtrace"]["blocked"],
                       alert["credtrace"].get("would_block")) for alert in self.alerts())

    def test_a_denied_host_is_reached_and_reported_once(self):
        result = self.watch(f"exec 3>{self.sink.device}; echo one >&3; echo two >&3")
        wait_for(lambda: self.sink.received == ["one\ntwo"], "the bytes")
        self.assertEqual(self.outcomes(), [("egress-blocked", False, True)])
        self.assertEqual(self.alerts()[0]["credtrace"]["count"], 1)
        self.assertIn(f"--allow {self.sink.endpoint}", result.stderr)
        self.assertEqual((self.summary()["enforce"], self.summary()["dry_run"]), (False, True))

    def test_a_secret_reaches_an_allowed_host_and_the_output(self):
        result = self.watch(f"{self.sink.leak()}; echo $GITHUB_TOKEN",
                            "--allow", self.sink.endpoint)
        wait_for(lambda: self.sink.received == [self.token], "the token")
        self.assertEqual(result.stdout, f"{self.token}\n")
        self.assertEqual(self.outcomes(),
                         [("secret-printed", False, True), ("secret-sent-elsewhere", False, True)])

    def test_allowed_traffic_is_clean(self):
        self.watch(self.sink.leak("hello"), "--allow", self.sink.endpoint)
        self.assertEqual(self.summary()["verdict"], "clean")

    def test_a_monitor_that_is_killed_leaves_the_network_open(self):
        self.start_monitor("--enforce", "--dry-run")
        self.monitor.kill()
        self.monitor.wait(PATIENCE)
        self.run_in("a", self.sink.leak("hello"))
        wait_for(lambda: self.sink.received == ["hello"], "the bytes")

    def test_it_needs_enforce(self):
        for options in [[], ["--enforce", "--broker"]]:
            result = self.credtrace("run", "--dry-run", *options, "--", "true", status=125)
            self.assertIn("--dry-run needs --enforce", result.stderr)
