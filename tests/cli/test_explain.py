"""`explain` prints a rule file that quiets one alert."""
import contextlib
import json
import secrets
import shutil

from support import Case, Sink, alerts_in, fake_token

CREDENTIAL_FILES = ".aws/credentials .ssh/id_rsa .npmrc .kube/config .docker/config.json"


class Explain(Case):
    def setUp(self):
        super().setUp()
        self.other = self.enterContext(contextlib.closing(Sink()))

    def record(self, *lines, options=(), **more):
        return self.credtrace("run", *self.runtime, "--record", self.home / "trace.gz", "--json",
                              self.json, *options, "--", "bash", "-c", "\n".join([*lines, "true"]),
                              **more)

    def ids_in_replay(self, *args):
        lines = self.credtrace("replay", "--json", "-", *args, "trace.gz").stdout.splitlines()
        return {alert["event"]["id"] for alert in alerts_in(map(json.loads, lines))}

    def explain(self, alert):
        return self.credtrace("explain", "trace.gz", alert["event"]["id"])

    def test_each_rule_file_quiets_its_alert_and_no_other(self):
        self.write("a\x1b*.sh", self.sink.leak())
        self.record(self.sink.leak(), self.other.leak(), "bash a*.sh", "printenv GITHUB_TOKEN",
                    f"bash -c '{self.sink.leak()}' first", f"cat {CREDENTIAL_FILES} 2>/dev/null")
        everything = self.ids_in_replay()
        self.assertEqual(len(everything), 6)
        for alert in self.alerts():
            with self.subTest(alert["message"]):
                result = self.explain(alert)
                self.assertIn(f"{alert['rule']['id']} fires", result.stderr)
                self.assertIn("this alert and no other", result.stderr)
                self.assertNotIn("\x1b", result.stdout + result.stderr)
                self.assertNotIn(self.token, result.stdout + result.stderr)
                self.assertEqual(self.ids_in_replay("--rules", self.write("q.json", result.stdout)),
                                 everything - {alert["event"]["id"]})

    def test_it_says_when_alerts_cannot_be_told_apart(self):
        self.record(f"({self.sink.leak()})", f"({self.sink.leak()})")
        self.assertIn("and 1 more", self.explain(self.alerts()[0]).stderr)

    def move(self, user):
        """Gives the job a new home and a new checkout, with new secrets and its own programs."""
        home, work = self.home / user, self.home / f"{user}-work"
        for folder in (home / "bin", work):
            folder.mkdir(parents=True)
        shutil.copy("/usr/bin/bash", home / "bin/tool")
        (home / ".npmrc").write_text(f"//a.test/:_authToken={secrets.token_urlsafe(30)}\n")
        (work / ".env").write_text(f"SHOP_TOKEN=k{secrets.token_urlsafe(30)}\n")
        (work / "show.sh").write_text('. ./.env; echo "$SHOP_TOKEN"')
        self.env.update(HOME=str(home), GITHUB_TOKEN=fake_token(),
                        FOO_API_KEY=secrets.token_urlsafe(30))
        return work

    def remedy_that_travels(self, name, *job, others=0):
        """Explains a job's last alert. The file must end it in a replay, and for another user."""
        self.record(*job, cwd=self.move(f"ann{name}"))
        rules = self.write("remedy.json", self.explain(self.alerts()[-1]).stdout)
        self.assertEqual(len(self.ids_in_replay("--rules", rules)), others)
        self.record(*job, options=["--rules", rules], cwd=self.move(f"bob{name}"))
        self.assertEqual(len(self.alerts()), others)
        return json.loads(rules.read_text())

    def test_a_home_is_preferred_whatever_the_origin(self):
        bearer = self.sink.login("Bearer $key", header="Authorization")
        for number, (origin, job) in enumerate([
            ("env:FOO_API_KEY", [self.sink.login("$FOO_API_KEY", header="X-Session")]),
            ("env:FOO_API_KEY", [self.sink.leak("$FOO_API_KEY")]),
            ("env:GITHUB_TOKEN", ["key=$GITHUB_TOKEN", bearer]),
            ("file:./.env", [". ./.env", "key=$SHOP_TOKEN", bearer]),
            ("file:~/.npmrc", ["key=$(cut -d= -f2 ~/.npmrc)", bearer]),
            ("file:~/.npmrc", [f"openssl enc -aes-128-ctr -K 00 -iv 00 <~/.npmrc 2>/dev/null "
                               f"| base64 >{self.sink.device}"]),
        ]):
            with self.subTest(job[-1]):
                [home] = self.remedy_that_travels(number, *job)["homes"]
                self.assertEqual(home["origin"], origin)

    def test_a_home_makes_the_same_secret_a_leak_elsewhere(self):
        self.env["FOO_API_KEY"] = secrets.token_urlsafe(30)
        self.record(self.sink.login("$FOO_API_KEY"), self.other.login("$FOO_API_KEY"))
        result = self.explain(self.alerts()[0])
        self.assertIn("1 where the secret went elsewhere would be raised", result.stderr)
        self.assertIn("homes", json.loads(result.stdout))

    def test_an_exception_names_programs_and_files_from_the_home_or_the_checkout(self):
        [exception] = self.remedy_that_travels(0, "~/bin/tool show.sh")["exceptions"]
        self.assertEqual((exception["executable"], exception["origin"]),
                         ("~/bin/tool", "file:./.env"))
        job = ["bash show.sh other", 'bash show.sh "$HOME/a" "$PWD/b"']
        [exception] = self.remedy_that_travels(1, *job, others=1)["exceptions"]
        self.assertEqual((exception["script"], exception["args"]),
                         ("./show.sh", "bash show.sh */a */b"))

    def test_bad_operands_are_named(self):
        self.record(self.sink.leak())
        for operands, cause in [(["trace.gz", "0123"], "no alert of the 1 in trace.gz"),
                                (["-", "0123"], "needs a file"), (["none.gz", "0123"], "none.gz"),
                                (["trace.gz"], "takes a trace and")]:
            self.assertIn(cause, self.credtrace("explain", *operands, status=125).stderr)
