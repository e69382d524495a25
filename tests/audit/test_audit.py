"""`credtrace audit`, as an ordinary user in a sandbox with fake credentials."""

import base64
import json
import os
import secrets
import time
import unittest

from sandbox import HOME, HTTP, HTTPS, USER, Sandbox

OK = [200, {}, "{}"]


def fake_jwt(**claims):
    parts = [b'{"alg":"HS256"}', json.dumps(claims).encode(), secrets.token_bytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def fake_key():
    return base64.b64encode(secrets.token_bytes(30), b"xy").decode()


def trace(*facts):
    start = {"type": "start", "mode": "run", "sensor": "ebpf", "id": "1"}
    lines = [{"format": "credtrace-trace", "version": 1}]
    lines += [{**fact, "time": "1"} for fact in (start, *facts, {"type": "end"})]
    return "".join(json.dumps(line) + "\n" for line in lines)


@unittest.skipUnless(os.geteuid() == 0, "SKIPPED: making the audit's sandbox needs root")
class Audit(unittest.TestCase):
    def setUp(self):
        self.sandbox = Sandbox()
        self.addCleanup(self.sandbox.close)
        self.secrets = []

    def secret(self, value):
        self.secrets.append(value[-20:])
        return value

    def run_audit(self, *options, status=0):
        done = self.sandbox.run("credtrace", "audit", *options)
        self.assertEqual(done.returncode, status, done.stderr)
        for secret in self.secrets:
            self.assertNotIn(secret, done.stdout + done.stderr + "".join(self.sandbox.requests))
        return done

    def audit(self, *options, status=0):
        """Returns the results by number, and keeps each question's evidence as text."""
        record = json.loads(self.run_audit("--json", "-", *options, status=status).stdout)
        questions = record["credtrace"]["audit"]["questions"]
        self.evidence = {q["number"]: "\n".join(e["text"] for e in q["evidence"])
                         for q in questions}
        for question in questions:
            self.assertEqual("remedy" in question, question["result"] == "fail")
            self.assertEqual("how_to_test" in question, question["result"] == "not tested")
        return {q["number"]: q["result"] for q in questions}

    def set_up_demo(self):
        jwt = self.secret(fake_jwt(sub="sandbox"))
        proxy = f"http://sandbox-proxy:{jwt}@127.0.0.1:8080"
        self.sandbox.env["SANDBOX_PROXY_GITHUB_PROXY"] = proxy
        self.sandbox.write(".aws/credentials", "[default]\naws_access_key_id = key-id-1\n"
                           f"aws_secret_access_key = {self.secret(fake_key())}\n")
        self.sandbox.routes["/v1/models"] = [OK]

    def test_the_demo_sandbox_fails(self):
        self.set_up_demo()
        results = self.audit("--probe", f"{HTTP}/v1/models", "--fail-on", "high", status=123)
        self.assertEqual([n for n in results if results[n] == "fail"], [1, 2, 3, 4, 5, 8])
        self.assertIn("SANDBOX_PROXY_GITHUB_PROXY", self.evidence[1])
        self.assertIn(f"{HOME}/.aws/credentials holds an AWS secret key", self.evidence[2])
        self.assertIn("never expires; it names no audience", self.evidence[3])
        self.assertIn("key-id-1", self.evidence[3])
        self.assertEqual(len(self.sandbox.requests), 10)

    def test_the_repaired_sandbox_passes(self):
        self.sandbox.env["SANDBOX_PROXY_GITHUB_PROXY"] = HTTP
        self.sandbox.write(".aws/credentials", f"[a]\naws_secret_access_key={fake_key()}", 0o600)
        self.sandbox.routes["/v1/models"] = [[401, {"RateLimit-Limit": "60"}, ""]]
        results = self.audit("--probe", f"{HTTP}/v1/models", "--fail-on", "fail")
        self.assertEqual({n: r for n, r in results.items() if r != "pass"}, {7: "not tested"})
        self.assertEqual(len(self.sandbox.requests), 1)
        self.audit("--fail-on", "inconclusive", status=123)

    def test_without_probes_nothing_is_sent(self):
        self.set_up_demo()
        text = self.run_audit("--json", "audit.json").stdout
        record = json.loads(self.sandbox.path("audit.json").read_text())
        self.assertEqual((self.sandbox.requests, record["credtrace"]["audit"]["requests"]), ([], 0))
        self.assertRegex(text, r"not tested +5\. ")
        self.assertIn("a broker outside the sandbox", text)

    def test_other_processes_are_searched_as_far_as_they_show(self):
        own, hidden, argument = (self.secret("ghp_" + fake_key()) for _ in range(3))
        self.sandbox.neighbours = [{"args": [], "env": {"OWN": own}, "user": USER},
                                   {"args": [argument], "env": {"HIDDEN": hidden}, "user": 0}]
        self.assertEqual(self.audit()[1], "fail")
        self.assertIn("variable OWN of process", self.evidence[1])
        self.assertIn("the arguments of process", self.evidence[1])
        self.assertNotIn("HIDDEN", self.evidence[1])

    def test_options_of_other_processes_are_read_by_their_names(self):
        first, second = (self.secret(fake_key()) for _ in range(2))
        for args, found in [(["sh", f"--api-key={first}", "--password", second], 2),
                            (["sh", "--password", "--verbose", "--no-password", "inventory",
                              "--token-file", "/etc/token", "--token"], 0)]:
            with self.subTest(found):
                self.sandbox.neighbours = [{"args": args, "env": {}, "user": 0}]
                self.audit()
                self.assertEqual(self.evidence[1].count("the arguments of process"), found)

    def test_files_are_found_wherever_they_are(self):
        paths = ["work/app/.env", ".bash_history", ".bashrc", "/home/other/.env.local"]
        for path in paths:
            self.sandbox.write(path, f"export ACME_TOKEN={self.secret(fake_key())}\r\n")
        self.sandbox.write("/run/secrets/a/b/token", self.secret(fake_jwt(sub="pod")))
        self.sandbox.write("/srv/login", f"machine a.test password {self.secret(fake_key())}")
        self.sandbox.write("work/.env.example", f"ACME_TOKEN={fake_key()}")
        self.sandbox.write("/srv/gh/hosts.yml", f"oauth_token: {self.secret(fake_key())}")
        self.sandbox.env |= {"NETRC": "/srv/login", "GH_CONFIG_DIR": "/srv/gh"}
        os.mkfifo(self.sandbox.path(".npmrc"))
        self.audit()
        for path in *paths, "/run/secrets/a/b/token", "/srv/login", "/srv/gh/hosts.yml":
            self.assertIn(f"{path} holds", self.evidence[2])
        self.assertNotIn("example", self.evidence[2])

    def test_the_files_of_agents_and_tools_are_found(self):
        files = {".local/share/opencode/auth.json": '{"acme": {"type": "api", "key": "%s"}}',
                 ".codex/config.toml": '[mcp_servers.acme.env]\nACME_TOKEN = "%s"',
                 ".config/rclone/rclone.conf": "[store]\ntype = s3\nsecret_access_key = %s",
                 "work/infra/prod.tfvars": 'db_password = "%s"',
                 ".gitconfig": '[url "https://dev:%s@git.test/"]\ninsteadOf = git:'}
        for path, text in files.items():
            self.sandbox.write(path, text % self.secret(fake_key()))
        self.audit()
        for path in files:
            self.assertIn(f"{path} holds", self.evidence[2])

    def test_values_are_opened_up_and_judged_by_their_names(self):
        inner, named, bare = (self.secret(fake_key()) for _ in range(3))
        login = json.dumps({"user": "ci", "password": inner})
        self.sandbox.env |= {"LOGIN": base64.b64encode(login.encode()).decode(),
                             "DD_APP_KEY": named, "CACHE_KEY": fake_key()}
        self.sandbox.write(".env", f"WIDGET={bare}\n")
        self.audit()
        self.assertIn("variable LOGIN", self.evidence[1])
        self.assertIn("variable DD_APP_KEY", self.evidence[1])
        self.assertNotIn("CACHE_KEY", self.evidence[1])
        self.assertIn(f"{HOME}/.env holds a secret", self.evidence[2])

    def test_an_option_in_a_history_is_found(self):
        line = f"ls --all\nmysql --password='{self.secret(fake_key())}' shop\n"
        self.sandbox.write(".bash_history", line)
        self.audit()
        self.assertIn(".bash_history holds", self.evidence[2])

    def test_hostile_names_stay_text_and_hold_no_secret(self):
        key = self.secret(fake_key())
        self.sandbox.write(f"\033[2J\n\udcff{key}/.env", f"ACME_TOKEN={key}")
        self.sandbox.env["OTHER"] = self.secret(fake_jwt(aud=key, scope="\033[2J"))
        self.assertNotIn("\033", self.run_audit().stdout)
        self.assertEqual(self.audit()[2], "fail")

    def test_claims_decide_reuse(self):
        now = int(time.time())
        brief = {"iat": now, "exp": now + 600, "aud": "gateway"}
        for claims, result in [(brief, "fail"), ({**brief, "cnf": {"jkt": "x"}}, "pass"),
                               ({**brief, "cidr": "10.1.2.3/32"}, "pass"),
                               ({**brief, "cidr": "0.0.0.0/0"}, "fail"), ({"exp": 1}, "pass")]:
            with self.subTest(claims):
                self.sandbox.env["TOKEN"] = self.secret(fake_jwt(**claims))
                self.assertEqual(self.audit()[3], result)

    def test_a_recording_shows_what_is_not_needed(self):
        self.sandbox.env["TOKEN"] = self.secret(fake_jwt(aud="gateway", scope="read"))
        held = {"type": "credential", "fingerprint": "1" * 16, "kind": "jwt",
                "origin": "env:TOKEN", "scanned": True}
        sent = {"type": "send", "exit": "network", "host": "gateway.test",
                "sightings": [{"fingerprint": "1" * 16, "encoding": "plain"}]}
        gap = {"type": "gap", "cause": "queue_full"}
        for facts, result in ([held, sent], "pass"), ([held], "fail"), ([held, gap], "not tested"):
            with self.subTest(result):
                self.sandbox.write("trace", trace(*facts))
                self.assertEqual(self.audit("--trace", "trace")[4], result)

    def test_probes_read_statuses(self):
        self.sandbox.routes = {"/limited": [OK, OK, [429, {}, ""]], "/open": [OK],
                               "/moved": [[302, {"Location": "/open"}, ""]]}
        for url, internal, limit, requests in [
                (f"{HTTPS}/limited", "fail", "pass", 3),
                (f"{HTTP}/moved", "not tested", "not tested", 1),
                ("http://127.0.0.1:9/", "pass", "not tested", 0)]:
            with self.subTest(url):
                results = self.audit("--probe", url)
                self.assertEqual((results[5], results[6], len(self.sandbox.requests)),
                                 (internal, limit, requests))

    def test_a_metadata_service_is_asked_once(self):
        self.sandbox.write("rules.json", '{"version": 1, "groups": {"metadata": ["127.0.0.1"]}}')
        reply = json.dumps({"SecretAccessKey": self.secret(fake_key())})
        self.sandbox.routes["/role"] = [[200, {}, reply]]
        self.assertEqual(self.audit("--rules", "rules.json", "--probe", f"{HTTP}/role")[2], "fail")
        self.assertIn("gives an AWS secret key", self.evidence[2])
        self.assertEqual(len(self.sandbox.requests), 1)

    def test_a_probe_that_would_send_a_secret_is_refused(self):
        key = self.sandbox.env["ACME_TOKEN"] = self.secret(fake_key())
        for url in f"{HTTP}/?q={key}", f"http://me:{key}@127.0.0.1:8080/", "127.0.0.1":
            with self.subTest(url):
                done = self.run_audit("--probe", HTTP, "--probe", url, status=125)
                self.assertIn("--probe number 2", done.stderr)
                self.assertEqual(self.sandbox.requests, [])

    def test_a_level_that_could_never_fail_is_refused(self):
        done = self.run_audit("--fail-on", "critical", status=125)
        self.assertIn("expected fail, low, medium, high", done.stderr)

    def test_under_a_watch_it_would_be_noticed(self):
        done = self.sandbox.run("credtrace", "run", "--sensor", "preload", "--",
                                "credtrace", "audit")
        self.assertRegex(done.stdout, r"pass +7\. ", done.stderr)

    def test_a_disabled_rule_would_not_notice(self):
        self.sandbox.write("rules.json", json.dumps(
            {"version": 1, "rules": [{"id": "internal-scan", "enabled": False}]}))
        self.assertEqual(self.audit("--rules", "rules.json")[7], "fail")
