"""The GitHub Action and the GitLab template, with the release's archive, sudo and Docker."""

import hashlib
import json
import shlex

import yaml

from . import machine
from .images import TOOLS
from .support import LEAK, LOGIN, TREE, Case, released

AS_USER = "setpriv --reuid=dev --regid=dev --init-groups env -i -C / HOME=/home/dev PATH=/usr/bin"
ACTION = "/usr/local/lib/actions/acme/credtrace@v1"


def archive():
    path = released("*.tar.gz")
    return f"/srv/release/{path.name}", hashlib.sha256(path.read_bytes()).hexdigest()


class GitHub(Case):
    def setUp(self):
        super().setUp()
        for path in [TREE / "action.yml", *TREE.glob("packaging/github/*.js")]:
            machine.put(f"{ACTION}/{path.relative_to(TREE)}", path.read_bytes())
        machine.put("/srv/actions-runner", (TREE / "tests/tools/bin/actions-runner").read_bytes(),
                    0o755)

    def run_job(self, command):
        machine.put("/usr/local/lib/actions/acme/boxed@v1/action.yml", json.dumps({"runs": {
            "using": "docker", "image": f"docker://{TOOLS}", "args": ["sh", "-c", command]}}))
        job = {"token": "{{github}}", "runtime_token": "{{ci_jwt}}", "server": "https://github.com"}
        steps = [{"uses": "acme/credtrace@v1",
                  "with": {"archive": archive()[0], "fail-on": "high,inconclusive"}},
                 {"uses": "acme/boxed@v1", "env": {"GITHUB_TOKEN": "{{github}}"}}]
        machine.put("/srv/out/job.json", self.fakes.fill(json.dumps(job)))
        machine.put("/srv/out/workflow.yml",
                    self.fakes.fill(json.dumps({"jobs": {"build": {"steps": steps}}})))
        status, log = machine.attempt(f"""rm -rf /home/dev/work
            {AS_USER} /srv/actions-runner /srv/out/job.json /srv/out/workflow.yml""")
        return status, log, machine.run("cat /home/dev/work/_temp/summary.md")

    def test_a_container_action_that_logs_in_passes(self):
        status, log, summary = self.run_job(LOGIN)
        self.assertEqual(status, 0, log)
        self.assert_logged_in()
        self.assertIn("## credtrace: clean", summary)

    def test_a_container_action_that_leaks_fails_the_job(self):
        status, log, summary = self.run_job(LEAK)
        self.assertEqual(status, 1, log)
        self.assertIn("::error title=credtrace%3A secret-sent-elsewhere::a GitHub token went", log)
        self.assertIn(f"({TOOLS})", summary)


class GitLab(Case):
    def run_job(self, command, shell="bash"):
        """The script has the form that gitlab-runner gives it, in shells/bash.go."""
        job = yaml.safe_load((TREE / "packaging/gitlab/credtrace.yml").read_text())[".credtrace"]
        path, checksum = archive()
        variables = job["variables"] | {
            "CREDTRACE_ARCHIVE": f"file://{path}", "CREDTRACE_SHA256": checksum, "CI_JOB_ID": "7",
            "GITHUB_TOKEN": self.fakes.fill("{{github}}")}
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        body = shlex.quote("\n".join([*lines, *job["before_script"], command]))
        machine.put("/srv/out/job.sh",
                    f"set -o errexit\n(trap 'exit 1' TERM; eval {body}) </dev/null\nexit 0\n")
        return machine.attempt(f"{AS_USER} {shell} </srv/out/job.sh")

    def test_a_job_keeps_its_own_status_unless_it_leaks(self):
        status, log = self.run_job(LOGIN)
        self.assertEqual((status, "credtrace: clean" in log), (0, True), log)
        self.assertEqual(self.run_job("exit 7", shell="dash")[0], 7)
        status, log = self.run_job(LEAK, shell="dash")
        self.assertEqual((status, "secret-sent-elsewhere" in log), (123, True), log)
