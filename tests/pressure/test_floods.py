"""One process floods every core while another leaks. Every leak is reported."""

from benchmarks.world import caught
from harness import FULL, PressureTest

LEAKS = 1000 if FULL else 100


class Floods(PressureTest):
    def leak_during(self, flood):
        _, alerts, summary = self.watch(self.world.workload, "leak", str(LEAKS), flood)
        delivered = self.delivered()
        self.assertEqual(len(delivered), LEAKS)
        self.assertEqual(len(caught(alerts) & delivered.keys()), LEAKS, summary.get("losses"))
        self.assertEqual([alert for alert in alerts if caught([alert]) - delivered.keys()], [],
                         "the flood is no leak")
        if summary["lost"]:
            self.assertTrue(summary["reasons"], "what was dropped goes unmentioned")

    def test_opens(self):
        self.leak_during("open")

    def test_opens_of_credential_files(self):
        self.leak_during("open-credential")

    def test_execs(self):
        self.leak_during("spawn")

    def test_connects(self):
        self.leak_during("connect")

    def test_near_misses(self):
        self.leak_during("near-miss")
