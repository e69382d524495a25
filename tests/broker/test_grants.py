"""Grants, profiles and --learn, as real clients meet them."""
import json
import threading

from support import Case, Response, as_json

from harness import layout, world
from harness.servers import git

GITHUB = 'curl -sS -w " %{http_code}\\n" -H "Authorization: Bearer $GITHUB_TOKEN"'
CLAUDE = """ask() {
    curl -sS -w ' %{http_code}\\n' -H "x-api-key: $ANTHROPIC_API_KEY" \\
        --json '{"model": "'$1'"}' https://api.anthropic.com/v1/messages
}
"""
EVENTS = [b'event: message_start\ndata: {"message": {"usage": {"input_tokens": 70}}}\n\n',
          b'event: message_delta\ndata: {"usage": {"output_tokens": 30}}\n\n']
GIT = """export GIT_AUTHOR_NAME=dev GIT_COMMITTER_NAME=dev EMAIL=dev@example.test
git clone -q "https://dev:$GITHUB_TOKEN@github.com/repo.git" && cd repo && cat README &&
    git commit -q --allow-empty -m more && git push -q origin HEAD:refs/heads/b$RANDOM
cd ~/project && rm -rf repo
"""


class Silence:
    def add(self, *_):
        pass


def statuses(result):
    return [int(line.split()[-1]) for line in result.stdout.splitlines()
            if line.split() and line.split()[-1].isdigit()]


class Grants(Case):
    def setUp(self):
        super().setUp()
        self.env["GITHUB_TOKEN"] = self.fake("github")
        self.env["ANTHROPIC_API_KEY"] = self.fake("anthropic")
        self.api = self.serve("api.github.com")
        self.model = self.serve("api.anthropic.com", lambda _: Response(
            headers={"content-type": "text/event-stream"}, stream=EVENTS))

    def serve_git(self):
        world.give_to(layout.SERVED, layout.UID)

        def handle(request):
            if "authorization" not in request.headers:
                return Response(401, headers={"www-authenticate": 'Basic realm="git"'})
            return git.serve_http(Silence(), request)
        return self.serve("github.com", handle)

    def refusals(self):
        return [alert for alert in self.alerts() if "request-refused" in json.dumps(alert)]

    def test_only_what_fits_a_grant_arrives(self):
        self.env["GH_TOKEN"] = self.env["GITHUB_TOKEN"]
        result = self.broker(
            f"""{GITHUB} https://api.github.com/repos/acme/app/issues
            {GITHUB} -X DELETE https://api.github.com/repos/acme/app
            {GITHUB} https://api.github.com/repos/acme/other/$GITHUB_TOKEN""",
            *self.rules(grants={"credential": "env:GH_TOKEN", "host": "api.github.com",
                                "methods": ["GET"], "paths": ["/repos/acme/app/**"]}))
        self.assertEqual(statuses(result), [200, 403, 403])
        self.assertIn('{"message":"credtrace: No grant for api.github.com allows this method',
                      result.stdout)
        [request] = self.api.requests
        self.assertEqual(request.headers["authorization"], f"Bearer {self.fake('github')}")
        self.assertRegex(json.dumps(self.refusals()), r'"blocked": true')

    def test_git_shows_why_it_may_clone_and_not_push(self):
        server = self.serve_git()
        result = self.broker(GIT, *self.rules(grants={
            "credential": "github", "host": "github.com", "repositories": "repo", "push": False}))
        self.assertEqual(result.stdout, "hello\n")
        self.assertIn("remote: credtrace: No grant for github.com allows a push", result.stderr)
        self.assertNotIn("receive-pack", server.received)

    def test_a_users_grant_narrows_a_profile_by_model_and_tokens(self):
        result = self.broker(
            CLAUDE + "ask claude-opus-4; for _ in 1 2 3; do ask claude-sonnet-4-5-20250929; done",
            "--profile", "claude", *self.rules(grants={
                "credential": "anthropic", "host": "api.anthropic.com",
                "models": "claude-sonnet-*", "limits": {"tokens": 150}}))
        self.assertEqual(statuses(result), [403, 200, 200, 429])
        self.assertIn("150 model tokens, and 200 have been used", result.stdout)
        self.assertEqual(len(self.model.requests), 2)

    def test_rate_and_concurrency(self):
        release = threading.Event()

        def slowly():
            yield b"begun\n"
            release.wait()

        def handle(request):
            if request.path == "/release":
                release.set()
            return Response(stream=slowly()) if request.path == "/slow" else as_json({})

        self.addCleanup(release.set)
        self.serve("a.test", handle, protocols=["http/1.1"])
        result = self.broker(
            """get() { curl -s -o /dev/null -w '%{http_code} %header{retry-after}\\n' "$1"; }
            curl -sN https://a.test/slow | { read; get https://a.test/slow
                                             get https://a.test/release; cat; }
            get https://a.test/release""",
            *self.rules(grants=[
                {"host": "a.test", "paths": "/slow", "limits": {"concurrent": 1}},
                {"host": "a.test", "paths": "/release",
                 "limits": {"requests": 1, "within": 3600}}]))
        self.assertRegex(result.stdout, r"\A429 1\n200 \n429 3[56]\d\d\n\Z")

    def test_a_trace_replays_with_its_profile(self):
        self.broker(CLAUDE + """ask claude-opus-4
            curl -s https://http-intake.logs.us5.datadoghq.com  # denied, and the profile expects it
            curl -s -d x https://api.anthropic.com/v1/files""", "--profile", "claude")
        self.assertEqual([request.path for request in self.model.requests], ["/v1/messages"])
        live = [alert["message"] for alert in self.alerts()]
        self.assertEqual(len(live), 1)
        self.json.unlink()
        self.credtrace("replay", "--json", self.json, self.trace)
        self.assertEqual([alert["message"] for alert in self.alerts()], live)

    def test_grants_without_the_broker_say_that_they_narrow_nothing(self):
        result = self.credtrace("run", "--sensor", "preload", "--profile", "claude", "--", "true")
        self.assertIn("grants narrow requests only under", result.stderr)

    def test_learned_grants_pass_the_same_job_and_little_else(self):
        self.serve_git()
        learned = self.out / "learned.json"
        job = CLAUDE + GIT + f"""ask claude-sonnet-4-5-20250929
            {GITHUB} https://api.github.com/repos/acme/app/issues/$RANDOM
            {GITHUB} https://api.github.com/echo/$GITHUB_TOKEN"""
        result = self.broker(job, "--learn", learned)
        self.assertIn("every public host", result.stderr)
        self.assertCountEqual(json.loads(learned.read_text())["grants"], [
            {"credential": "env:GITHUB_TOKEN", "host": "github.com:443", "repositories": ["repo"],
             "push": True},
            {"credential": "env:ANTHROPIC_API_KEY", "host": "api.anthropic.com:443",
             "methods": ["POST"], "paths": ["/v1/messages"],
             "models": ["claude-sonnet-4-5-20250929"]},
            {"credential": "env:GITHUB_TOKEN", "host": "api.github.com:443", "methods": ["GET"],
             "paths": ["/echo/*", "/repos/acme/app/issues/*"]}])

        result = self.broker(f"{job}\nask claude-opus-4\n{GITHUB} https://api.github.com/user",
                             "--rules", learned)
        self.assertEqual(statuses(result), [200, 200, 200, 403, 403])
        self.assertNotIn("remote:", result.stderr)
