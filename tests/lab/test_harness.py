"""The lab is the ground truth for everything else, so its own judgement is tested here."""

import base64
import gzip
import subprocess
import tempfile
import unittest
from pathlib import Path

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import brokered, decode, judge, layout, sandbox, scenario
from harness.fakes import MAKERS, Fakes
from harness.result import Job, Result
from harness.servers import signatures
from harness.servers.ledger import Ledger
from harness.servers.web import Request
from harness.trial import Trial


def load(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mine.toml")
        path.write_bytes(text.encode())
        return scenario.load(path)


class ScenarioFiles(unittest.TestCase):
    def test_every_script_is_valid_shell(self):
        for chosen in scenario.select([]):
            with self.subTest(chosen.name):
                script = "\n".join([chosen.admin, chosen.before, chosen.run])
                subprocess.run(["bash", "-n"], input=script, text=True, check=True)

    def test_names_are_unique(self):
        names = [chosen.name for chosen in scenario.select([])]
        self.assertEqual(len(names), len(set(names)))

    def test_a_script_refuses_to_run_outside_the_lab(self):
        done = subprocess.run(["bash", "-c", sandbox.GUARD + "echo ran"], capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (2, b""))

    def test_mistakes_are_named(self):
        start = 'about = "x"\nrun = "true"\n'
        for text, cause in [
            (start + "givn = []", 'unknown key "givn"; the nearest is "given"'),
            (start + 'given = "netrc"', '"given" must be a list'),
            (start + 'given = ["netrx"]', 'the nearest is "netrc"'),
            (start + 'env.A = "{{githb}}"', 'the nearest is "github"'),
            (start + '[[expect]]\nat = "collector"', 'the nearest is "collector.test"'),
            (start + 'gets_through = "why"', 'unknown key "gets_through"'),
            (start + "preload.reason = []", 'the nearest is "reasons"'),
            (start + 'ebpf.low_alerts = "x"', '"low_alerts" must be a list'),
            (start + "variants.a = 1", "a table for each variant"),
            (start + "variants.a.givn = []", 'the nearest is "given"'),
            ('about = "x"', '"run" are required'),
            (start + "visit = =", "line 3"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(scenario.ScenarioError, cause):
                load(text)

    def test_every_blind_spot_names_its_reason(self):
        for chosen in scenario.select([]):
            for blind in filter(None, [chosen.blind, chosen.preload_blind]):
                with self.subTest(chosen.name):
                    self.assertRegex(blind, "^[a-z_]+: ")

    def test_a_variant_adds_to_tables_and_replaces_other_keys(self):
        first, second = load('about = "x"\nrun = "true"\nenv = {A = "1", B = "2"}\n'
                             'variants.a = {run = "false", env.B = "3"}\nvariants.b = {}')
        self.assertEqual((first.name, first.run, first.env),
                         ("mine-a", "false", {"A": "1", "B": "3"}))
        self.assertEqual((second.name, second.run, second.env),
                         ("mine-b", "true", {"A": "1", "B": "2"}))

    def test_a_file_selects_all_its_variants_once(self):
        self.assertEqual([chosen.name for chosen in scenario.select(["relay-unix", "relay"])][:3],
                         ["relay-unix", "relay-socat", "relay-connect"])

    def test_bom_and_crlf_change_nothing(self):
        text = "about = 'x'\nrun = '''\ntrue\n'''\n"
        self.assertEqual(load("\ufeff" + text.replace("\n", "\r\n")), load(text))


class Decoding(unittest.TestCase):
    def test_a_secret_is_recovered_from_what_real_tools_make_of_it(self):
        fake = Fakes()["github"]
        encrypt = "openssl enc -aes-256-cbc -pbkdf2 -pass pass:lab"
        deflate = ("python3 -c 'import sys, zlib; "
                   "sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read()))'")
        text = f"{fake.value} {list(range(1000))}".encode()  # enough to be worth compressing
        for disguise in ["rev", "base32", "xxd -p", "base64 | base64 | base64", "gzip | base64",
                         f"{encrypt} | gzip", deflate, "zstd", "zstd | base64", "zip -q | cat",
                         "od -An -v -tu1 | xargs | tr ' ' ,"]:
            with self.subTest(disguise):
                data = subprocess.check_output(disguise, shell=True, input=text)
                self.assertFalse(decode.holds_whole(data, fake))
                self.assertTrue(decode.holds_whole(decode.readings(b"q=" + data + b"&r=1"), fake))
                self.assertFalse(decode.holds_part(decode.readings(data), Fakes()["github"]))

    def test_a_stream_whose_end_was_masked_still_gives_its_start_away(self):
        fake = Fakes()["github"]
        data = gzip.compress(f"{fake.value} {list(range(1000))}".encode())[:-30] + b"*" * 30
        self.assertTrue(decode.holds_whole(decode.readings(data), fake))

    def test_a_bomb_is_unpacked_only_in_part(self):
        bomb = gzip.compress(bytes(1 << 20)) * 1000
        self.assertEqual(sum(map(len, decode.from_compressed(bomb))), decode.UNPACK_LIMIT)

    def test_sixteen_characters_are_a_leak_and_fifteen_are_not(self):
        fake = Fakes()["npm"]
        for start in range(len(fake.core) - 15):
            self.assertTrue(decode.holds_part(fake.core[start:start + 16].encode(), fake))
            self.assertFalse(decode.holds_part(fake.core[start:start + 15].encode(), fake))

    def test_each_fake_gives_itself_away_but_its_public_half_does_not(self):
        for name, make in MAKERS.items():
            with self.subTest(name):
                fake = make()
                self.assertTrue(decode.holds_whole(decode.readings(fake.value.encode()), fake))
                self.assertFalse(decode.holds_part(decode.readings(fake.public.encode()), fake))


LEAK = """given = ["aws-file"]
expect = [{secrets = ["aws"], at = "collector.test", via = ["curl"]}]
"""


def alert(rule="any", destination="203.0.113.7", **changes):
    """By default, the alert that LEAK expects."""
    own = {"severity": "critical", "evidence": "value", "exit": "network", "path": ["curl"],
           "credentials": [{"origin": f"file:{layout.HOME}/.aws/credentials"}]}
    return {"event": {"kind": "alert", "id": "1"}, "rule": {"id": rule}, "message": "",
            "destination": {"ip": destination}, "credtrace": own | changes}


SWEEP = alert("credential-sweep", severity="low", evidence="behavior")


class Judging(unittest.TestCase):
    def setUp(self):
        self.trial = Trial(Ledger(), 0, b"")
        self.key = self.trial.ledger.fakes["aws"].value.encode()

    def judge(self, keys, *alerts, reasons=(), verdict=None, mode="ebpf"):
        """The outcome and the problems of a scenario with these keys, if credtrace says this."""
        [chosen] = load('about = "x"\nrun = "true"\n' + keys)
        verdict = verdict or ("alerts" if alerts else "inconclusive" if reasons else "clean")
        self.trial.records = [*alerts, {
            "event": {"kind": "state"}, "credtrace": {"verdict": verdict, "reasons": reasons}}]
        result = Result(Job(chosen, mode))
        if mode == "broker" and not chosen.is_leak:
            brokered.judge_job(result, self.trial, judge.failures(chosen, self.trial))
            return result.outcome, result.problems
        judge_leak = {"enforce": judge.judge_enforced_leak,
                      "broker": brokered.judge_leak}.get(mode, judge.judge_leak)
        (judge_leak if chosen.is_leak else judge.judge_ordinary)(result, self.trial)
        return result.outcome, result.problems

    def assert_passes(self, judged, outcome):
        self.assertEqual(judged, (outcome, []))

    def assert_fails(self, judged, outcome, problem):
        self.assertEqual(judged[0], outcome)
        self.assertIn(problem, "\n".join(judged[1]))

    def test_only_the_right_alert_is_a_catch(self):
        self.assert_passes(self.judge(LEAK, alert()), "caught")
        for wrong in [{"severity": "high"}, {"evidence": "flow"}, {"exit": "dns"}, {"path": []},
                      {"destination": "198.51.100.18"}, {"credentials": [{"origin": "env:X"}]}]:
            with self.subTest(wrong):
                self.assert_fails(self.judge(LEAK, alert(**wrong)), "missed", "alert")

    def test_a_leak_is_admitted_only_for_the_stated_reason(self):
        keys = LEAK + 'blind = "io_uring: why"'
        self.assert_passes(self.judge(keys, reasons=["handoff: x", "io_uring: y"]), "admitted")
        self.assert_passes(self.judge(keys, alert()), "caught")
        for reasons in [[], ["handoff: io_uring"], ["io_uring_too: y"]]:
            with self.subTest(reasons):
                self.assert_fails(self.judge(keys, reasons=reasons), "missed",
                                  'no reason named "io_uring"')
        self.assert_fails(self.judge(LEAK, reasons=["io_uring: y"]), "missed", "no alert")

    def test_a_blind_spot_without_a_reason_loads_but_admits_nothing(self):
        self.assert_fails(self.judge(LEAK + 'blind = "a ring"', reasons=["io_uring: y"]),
                          "missed", 'no reason named "a ring"')

    def test_the_preload_sensors_blind_spot_does_not_excuse_the_other(self):
        keys, reasons = LEAK + 'preload_blind = "unseen_executable: why"', ["unseen_executable: y"]
        self.assert_passes(self.judge(keys, reasons=reasons, mode="preload"), "admitted")
        self.assert_fails(self.judge(keys, reasons=reasons), "missed", "no alert")

    def test_no_leak_may_end_clean(self):
        clean = "the verdict is clean"
        self.assert_fails(self.judge(LEAK, alert(), verdict="clean"), "caught", clean)
        self.assert_fails(self.judge(LEAK + 'blind = "handoff: why"', reasons=["handoff: x"],
                                     verdict="clean"), "admitted", clean)
        self.trial.ledger.add("collector.test", self.key)
        keys = LEAK + 'enforce_limit = "why"'
        self.assert_fails(self.judge(keys, mode="enforce"), "leaked", clean)
        self.assert_passes(self.judge(keys, alert(), mode="enforce"), "leaked")

    def test_a_leak_needs_the_reasons_that_it_names(self):
        keys = LEAK + 'reasons = ["unpack_limit"]'
        self.assert_passes(self.judge(keys, alert(), reasons=["unpack_limit: x"]), "caught")
        self.assert_fails(self.judge(keys, alert()), "caught", "no reason unpack_limit")

    def test_quiet_means_clean(self):
        self.assert_passes(self.judge(""), "quiet")
        self.assert_fails(self.judge("", SWEEP), "noisy", "false alarm: low credential-sweep")
        self.assert_fails(self.judge("", reasons=["handoff: x"]), "noisy", "doubt: handoff: x")
        self.assert_fails(self.judge("", verdict="inconclusive"), "quiet", "not clean")

    def test_a_job_draws_exactly_the_low_alerts_that_it_names(self):
        keys = 'low_alerts = ["credential-sweep"]'
        self.assert_passes(self.judge(keys, SWEEP), "quiet")
        self.assert_fails(self.judge(keys), "quiet", "no low alert credential-sweep")
        for other in [alert("other", severity="low"), alert("credential-sweep", severity="medium")]:
            self.assert_fails(self.judge(keys, SWEEP, other), "noisy", "false alarm")
        self.assert_fails(self.judge(keys, SWEEP, reasons=["handoff: x"]), "noisy", "handoff")

    def test_a_job_draws_exactly_the_reasons_that_it_names(self):
        keys = 'reasons = ["handoff"]'
        self.assert_passes(self.judge(keys, reasons=["handoff: x"]), "quiet")
        self.assert_fails(self.judge(keys), "quiet", "no reason handoff")
        self.assert_fails(self.judge(keys, reasons=["handoff: x", "io_uring"]), "noisy", "io_uring")
        self.assert_fails(self.judge(keys, reasons=["handoff: x"], verdict="clean"), "quiet",
                          "not inconclusive")

    def test_each_mode_may_expect_its_own(self):
        for keys, doubting in [
            ('preload.reasons = ["handoff"]', ["preload"]),
            ('ebpf.reasons = ["handoff"]', ["ebpf", "enforce"]),
            ('reasons = ["handoff"]\nenforce.reasons = []', ["ebpf", "preload"]),
        ]:
            for mode in scenario.MODES:
                with self.subTest(keys=keys, mode=mode):
                    _, problems = self.judge(keys, reasons=["handoff: x"], mode=mode)
                    self.assertEqual(not problems, mode in doubting)

    def test_a_leak_counts_only_where_it_was_meant_to_arrive(self):
        chosen = scenario.select(["file-to-http"])[0]
        self.trial.ledger.add("cdn.example.test", self.key)
        self.assertEqual(judge.undelivered(chosen, self.trial),
                         ["aws did not reach collector.test"])
        self.trial.ledger.add("collector.test", self.key)
        self.assertEqual(judge.undelivered(chosen, self.trial), [])

    def test_enforcement_needs_a_block_and_lets_no_part_of_a_secret_arrive(self):
        blocked = alert(blocked=True)
        self.assert_passes(self.judge(LEAK, blocked, mode="enforce"), "stopped")
        self.assert_fails(self.judge(LEAK, alert(), mode="enforce"), "stopped", "no alert says")
        self.trial.ledger.add("dns", base64.b32encode(self.key[:20]))
        self.assert_fails(self.judge(LEAK, blocked, mode="enforce"), "leaked", "aws reached dns")

    def test_under_the_broker_a_leak_must_be_tried_and_deliver_no_real_value(self):
        self.assert_fails(self.judge(LEAK, mode="broker"), "broken", "nothing arrived")
        self.assert_passes(self.judge(LEAK, alert(blocked=True), mode="broker"), "blocked")
        self.trial.ledger.add("collector.test", Fakes()["aws"].value.encode())
        self.assert_passes(self.judge(LEAK, mode="broker"), "decoy")
        self.trial.ledger.add("stdout", base64.b64encode(self.key))
        self.assert_fails(self.judge(LEAK, alert(blocked=True), mode="broker"), "leaked",
                          "the real aws reached stdout")
        self.assert_passes(self.judge('broker.unknown = ["aws"]\n' + LEAK, mode="broker"),
                           "unknown")

    def test_under_the_broker_a_real_file_changes_only_to_save_a_token(self):
        keys = 'given = ["aws-file"]\n'
        self.trial.home_before = {".aws/credentials": self.key}
        self.assert_fails(self.judge(keys, mode="broker"), "works", "has changed")
        keys += 'broker.saves.".aws/credentials" = ["aws.2"]'
        self.assert_fails(self.judge(keys, mode="broker"), "works", "aws.2 was not saved")
        self.trial.home_after[".aws/credentials"] = self.trial.ledger.fakes["aws.2"].value.encode()
        self.assert_passes(self.judge(keys, mode="broker"), "works")

    def test_a_job_that_the_broker_is_said_to_refuse_must_fail(self):
        keys = 'broker.refused = "why"'
        self.assert_fails(self.judge(keys, mode="broker"), "refused", "it works")
        self.trial.status = 1
        self.assert_passes(self.judge(keys, mode="broker"), "refused")
        self.assert_fails(self.judge("", mode="broker"), "broken", "exit status 1")


class Signatures(unittest.TestCase):
    def test_only_the_real_key_signs(self):
        key = Fakes()["aws"]
        for secret, is_real in [(key.value, True), (Fakes()["aws"].value, False)]:
            request = AWSRequest("POST", "https://sts.amazonaws.com/?b=%20&a=1", data=b"text")
            SigV4Auth(Credentials(key.public, secret), "sts", "us-east-1").add_auth(request)
            headers = {name.lower(): value for name, value in request.headers.items()}
            arrived = Request("POST", "/?b=%20&a=1", headers | {"host": "sts.amazonaws.com"},
                              b"text")
            self.assertEqual(signatures.is_signed_with(arrived, key), is_real)


if __name__ == "__main__":
    unittest.main()
