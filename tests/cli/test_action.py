"""The GitHub Action, on the simulated runner. tests/containers runs it with sudo and Docker."""
import hashlib
import shlex
import subprocess

from support import PROGRAM, SOURCE, Case, needs_root

ACTION = "acme/credtrace@v1"
RUNNER = SOURCE / "tests/tools/bin/actions-runner"


@needs_root
class Action(Case):
    def setUp(self):
        super().setUp()
        (self.home / "actions/acme").mkdir(parents=True)
        (self.home / "actions" / ACTION).symlink_to(SOURCE)
        (self.home / "release/bin").mkdir(parents=True)
        # AddressSanitizer reads /proc/self/environ, which would mark `stop` as holding the token.
        self.write("release/bin/credtrace", f'#!/bin/sh\nexec env -i {PROGRAM} "$@" '
                   f"{shlex.join(map(str, self.runtime))}\n").chmod(0o755)
        self.env = {"PATH": f"{self.home}/release/bin:/usr/bin:/bin", "HOME": str(self.home)}

    def other_action(self, leaks_in):
        """An action that sends its token away in one of its three steps."""
        folder = self.home / "actions/acme/other@v1"
        folder.mkdir(exist_ok=True)
        stages = {stage: f"{stage}.js" for stage in ["pre", "main", "post"]}
        self.write(folder / "action.yml", {"runs": {"using": "node20", **stages},
                                           "inputs": {"token": {"default": "${{ github.token }}"}}})
        for stage, name in stages.items():
            self.write(folder / name, f'require("net").connect({self.sink.port}, "127.0.0.1")'
                       ".end(process.env.INPUT_TOKEN)" if stage == leaks_in else "")
        return {"uses": "acme/other@v1"}

    def job(self, *steps, status=0):
        job = self.write("job.json", {"token": self.token, "runtime_token": "none",
                                      "server": "https://github.com"})
        workflow = self.write("workflow.yml", {"jobs": {"build": {"steps": steps}}})
        return self.call(RUNNER, "--actions", self.home / "actions", job, workflow,
                         status=status, stderr=subprocess.STDOUT).stdout

    def summary_page(self):
        return (self.home / "work/_temp/summary.md").read_text()

    def test_it_covers_the_pre_and_post_steps_of_later_actions(self):
        for stage in ["pre", "post"]:
            with self.subTest(stage):
                log = self.job({"uses": ACTION}, self.other_action(stage), status=1)
                self.assertIn("::error title=credtrace%3A secret-sent-elsewhere::a GitHub token "
                              f"went to localhost:{self.sink.port}%0ANext: revoke", log)
                self.assertIn("## credtrace: alerts", self.summary_page())

    def test_a_local_copy_starts_in_its_main_step(self):
        (self.home / "work/app/app").mkdir(parents=True)
        (self.home / "work/app/app/own").symlink_to(SOURCE)
        log = self.job({"uses": "./own", "with": {"fail-on": "never"}}, self.other_action("main"))
        self.assertIn("::error title=credtrace%3A secret-sent-elsewhere", log)

    def test_its_inputs_reach_the_monitor(self):
        rules = '{"version": 1, "exceptions": [{"credential": "github", "reason": "expected"}]}'
        log = self.job({"uses": ACTION, "with": {"rules": rules, "allow": "a.test,\nb.test",
                                                 "fail-on": "low,inconclusive"}},
                       self.other_action("main"))
        self.assertIn("by the exception: expected", log)
        self.assertIn("## credtrace: clean", self.summary_page())
        log = self.job({"uses": ACTION, "with": {"fail-on": "hihg"}}, {"run": "echo ran"}, status=1)
        self.assertIn("--fail-on", log)
        self.assertNotIn("ran\n", log)

    def test_an_archive_must_have_its_checksum(self):
        self.call("tar", "-czf", "credtrace.tar.gz", "release")
        archive = self.home / "credtrace.tar.gz"
        self.env["PATH"] = "/usr/bin:/bin"
        step = {"uses": ACTION, "with": {"archive": str(archive)}}
        self.write("SHA256SUMS", f"{'0' * 64}  credtrace.tar.gz\n")
        self.assertIn("and should have 0000", self.job(step, status=1))
        checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
        self.write("SHA256SUMS", f"{checksum} *credtrace.tar.gz\r\n")
        self.assertIn("credtrace: clean", self.job(step))
