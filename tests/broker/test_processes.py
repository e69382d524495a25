"""The broker's processes: what each one holds, and what happens when one dies."""
import os
import signal
from pathlib import Path

from support import MODES, PATIENCE, PROXY, ROOT_FOR_USER, Case, cli, wait_for, workers_of

REQUEST = 'curl -sS -m 20 -H "Authorization: Bearer $GITHUB_TOKEN" https://api.github.com/'


class Processes(Case):
    def setUp(self):
        super().setUp()
        self.env["GITHUB_TOKEN"] = self.fake("github")
        self.env["NPM_TOKEN"] = self.fake("npm")
        self.github = self.serve("api.github.com")

    def start_between_requests(self, mode=None):
        """Starts a command that has made one request, and makes another when its input ends."""
        process = self.start_broker(f"{REQUEST}; read -r _; {REQUEST}", "--allow", "api.github.com",
                                    mode=mode)
        self.assertEqual(process.stdout.readline(), "ok\n")
        return process, workers_of(process.pid)

    def test_the_proxy_is_confined_and_holds_no_withheld_secret(self):
        self.write(".aws/credentials", "[default]\naws_secret_access_key = {{aws}}\n")
        process, workers = self.start_between_requests(ROOT_FOR_USER)
        status = cli.process_status(workers[PROXY])
        for field in "CapPrm", "CapEff", "CapBnd", "CapAmb":
            self.assertEqual(int(status[field], 16), 0, status)
        self.assertNotIn("0", status["Uid"].split())
        self.assertEqual((status["NoNewPrivs"], status["Seccomp"]), ("1", "2"))
        self.assertEqual(Path(f"/proc/{workers[PROXY]}/mem").stat().st_uid, 0, "it could dump core")

        self.assertTrue(cli.memory_holds(workers[PROXY], self.fake("github")))
        for name in "npm", "aws":
            self.assertFalse(cli.memory_holds(workers[PROXY], self.fake(name)), name)
        for name in "github", "npm", "aws":
            self.assertFalse(cli.memory_holds(workers["credtrace-init"], self.fake(name)), name)
        self.assertFalse(cli.memory_holds(process.pid, self.fake("aws")))

    def assert_cut_off_by_death_of(self, victim, gap):
        for mode in MODES[:2]:
            with self.subTest(mode):
                before = len(self.github.requests)
                process, workers = self.start_between_requests(mode)
                os.kill(workers[victim], signal.SIGKILL)
                wait_for(lambda: not cli.is_alive(workers[PROXY]), "the proxy to end")
                _, errors = process.communicate(timeout=PATIENCE)
                # curl says 6 or 7 if there is no network, and 28 if it has waited in vain.
                self.assertIn(process.returncode, (6, 7), errors)
                self.assertEqual(len(self.github.requests), before + 1)
                self.assertIn("no network from here on", errors)
                self.assertIn(gap, str(self.summary()))

    def test_without_the_proxy_there_is_no_network(self):
        self.assert_cut_off_by_death_of(PROXY, "proxy_died")

    def test_without_the_analyser_there_is_no_network(self):
        self.assert_cut_off_by_death_of(cli.ANALYSER, "analyser_died")

    def test_the_last_bytes_of_a_command_are_delivered(self):
        received = []
        self.serve_raw("db.test", 9000, lambda peer: received.append(peer.recv(100)))
        self.broker("echo -n 'last words' >/dev/tcp/db.test/9000", "--allow", "db.test")
        self.assertEqual(wait_for(lambda: received, "the bytes"), [b"last words"])

    def test_enforce_masks_a_passed_secret_without_root(self):
        result = self.broker('echo "$NPM_TOKEN"', "--enforce", "--pass", "NPM_TOKEN")
        self.assert_no_secret(result.stdout)
        self.assertIn("***", result.stdout)

    def test_pass_takes_no_value_and_needs_the_broker(self):
        for value in self.fake("npm"), f"NPM_TOKEN={self.fake('npm')}":
            result = self.broker("true", "--pass", value, status=125)
            self.assertIn("not a value", result.stderr)
            self.assert_no_secret(result.stderr)
        result = self.credtrace("run", "--pass", "NPM_TOKEN", "--", "true", status=125)
        self.assertIn("--pass needs --broker", result.stderr)
