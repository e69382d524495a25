"""Help, errors, and the commands that watch nothing."""
import re
import shutil
import unittest

from support import PROGRAM, SOURCE, Case, fake_token


class Help(Case):
    def commands(self):
        listing = self.credtrace("--help").stdout.split("Commands:")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+)", listing, re.M)

    def test_every_command_has_help_with_examples(self):
        self.assertLessEqual({"run", "monitor", "replay", "rules", "doctor"}, set(self.commands()))
        for command in self.commands():
            self.assertRegex(self.credtrace(command, "--help").stdout,
                             rf"(?s)^Usage: credtrace {command}.*Examples:.*credtrace {command}")

    def test_the_manual_names_every_command_and_option(self):
        manual = "".join(page.read_text() for page in SOURCE.glob("docs/*.md"))
        for command in self.commands():
            options = re.findall(r"^  (--[\w-]+)", self.credtrace("help", command).stdout, re.M)
            for word in [f"credtrace {command}", *options]:
                self.assertTrue(word in manual, f"docs/ does not mention {word} ({command})")

    def test_version(self):
        self.assertRegex(self.credtrace("--version").stdout, r"^credtrace \d+\.\d+\.\d+\n$")

    def complete(self, *words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _credtrace; ' \
                 'echo "${COMPREPLY[@]}"'
        file = SOURCE / "packaging/completion/credtrace.bash"
        return self.call("bash", "-c", script, file, PROGRAM, *words).stdout.split()

    def test_bash_completes(self):
        self.assertEqual(self.complete("mon"), ["monitor"])
        self.assertEqual(self.complete("run", "--lin"), ["--linger"])
        self.assertEqual(self.complete("run", "--sensor", "p"), ["preload"])
        self.assertEqual(self.complete("rules", ""), ["check", "list"])
        self.assertIn("printenv", self.complete("run", "--", "printe"))


class Errors(Case):
    def test_each_mistake_exits_125_and_says_why(self):
        for args, cause in [
            ([], "no command"),
            (["runn"], "unknown command 'runn'"),
            (["run"], "needs a command"),
            (["run", "--jsno", "true"], "unknown option --jsno"),
            (["run", "--json"], "--json needs a value"),
            (["run", "--log", "--enforce", "--", "true"], "--log needs a value"),
            (["run", "--sandbox", "--", "true"], "--sandbox needs a value"),
            (["monitor", "--cgroup", "--enforce"], "--cgroup needs a value"),
            (["report", "trace.gz", "--html", "-h"], "--html needs a value"),
            (["run", "--fail-on", "severe", "true"], "expected low"),
            (["run", "--sensor", "ptrace", "true"], "expected auto"),
            (["run", "--hooks", "kprobes", "true"], "expected auto, functions or tracepoints"),
            (["run", "--sensor", "preload", "--hooks", "functions", "true"], "for the eBPF sensor"),
            (["run", "--linger", "-1", "true"], "expected a time"),
            (["run", "--allow", "192.0.2.0/33", "true"], "--allow"),
            (["run", "--user", "no-such-user", "true"], "no user"),
            (["run", "--rules", "missing.json", "true"], "missing.json"),
            (["run", "--json", "missing/out.json", "true"], "missing/out.json"),
            (["run", "--sensor", "preload", "--enforce", "true"], "needs the eBPF sensor"),
            (["monitor", "--cgroup", self.home], "no cgroup v2 directory"),
            (["replay"], "one trace"),
            (["replay", "missing.gz"], "missing.gz"),
            (["replay", "--speed", "0", "x"], "--speed"),
            (["rules", "show"], "rules check"),
            (["fingerprint", "now"], "only options"),
        ]:
            with self.subTest(args):
                result = self.credtrace(*args, status=125)
                self.assertIn(cause, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_a_secret_in_the_wrong_place_is_not_repeated(self):
        for args in [[self.token], ["run", "--secret-env", self.token, "true"],
                     ["run", f"--secret-env=GITHUB_TOKEN={self.token}", "true"],
                     ["run", f"--allow=https://me:{self.token}@host.test", "true"],
                     ["run", f"--token={self.token}", "true"]]:
            self.assertNotIn(self.token[4:], self.credtrace(*args, status=125).stderr)

    def test_a_value_may_look_like_an_option_after_an_equals_sign(self):
        self.credtrace("run", "--sensor", "preload", "--log=--x", "--json", "-", "true")
        self.assertIn("clean", (self.home / "--x").read_text())

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.credtrace("rules", "list", stdout=full, status=125)


class Rules(Case):
    def test_check_names_the_file_and_the_nearest_key(self):
        self.assertIn("ok", self.credtrace("rules", "check").stdout)
        path = self.write("typo.json", {"version": 1, "alow": []})
        self.assertRegex(self.credtrace("rules", "check", path, status=125).stderr,
                         r"typo\.json:1:.*allow")

    def test_list_shows_overrides(self):
        path = self.write("off.json",
                          {"version": 1, "rules": [{"id": "secret-printed", "enabled": False}]})
        listing = self.credtrace("rules", "list", path).stdout
        self.assertRegex(listing, r"secret-printed +disabled")
        self.assertRegex(listing, r"secret-sent-elsewhere +critical")

    def test_the_service_starts_with_valid_rules(self):
        self.credtrace("rules", "check", SOURCE / "packaging/service/local.json")


class Fingerprint(Case):
    def fingerprint(self, key, value, **options):
        return self.credtrace("fingerprint", "--fingerprint-key", self.write("key", key),
                              input=value, **options).stdout

    def test_it_depends_on_the_key_and_the_value_alone(self):
        key = fake_token()
        plain = self.fingerprint(key, self.token)
        self.assertRegex(plain, r"^[0-9a-f]{16}\n$")
        self.assertEqual(self.fingerprint(key + "\r\n", f"\ufeff {self.token}\r\n"), plain)
        self.assertNotEqual(self.fingerprint(key, fake_token()), plain)
        self.assertNotEqual(self.fingerprint(fake_token(), self.token), plain)

    def test_a_short_key_or_no_value_is_refused(self):
        self.fingerprint("short", self.token, status=125)
        self.fingerprint(fake_token(), "\n", status=125)


class Workflow(Case):
    def test_its_commands_parse(self):
        text = (SOURCE / "packaging/github/workflow.yml").read_text()
        commands = re.findall(r"sudo credtrace (.*(?:\n +--.*)*)", text)
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.credtrace(*command.replace('"$PPID"', "1").split(), "--help")


@unittest.skipUnless(shutil.which("systemd-analyze"), "SKIPPED: systemd is not installed")
class Unit(Case):
    def test_systemd_accepts_each(self):
        start = "ExecStart=credtrace", f"ExecStart={PROGRAM}"
        units = [self.write(path.name, path.read_text().replace(*start))
                 for path in (SOURCE / "packaging/service").glob("*.service")]
        self.assertEqual(len(units), 2)
        self.assertNotIn("credtrace",
                         self.call("systemd-analyze", "verify", "--man=no", *units).stderr)
