"""Allowlists of single containers, enforced and in a dry run."""

from harness.servers import hosts

from . import machine
from .images import TOOLS
from .support import Case, alerts_in, fields

RULES = {"allow": [
    "cdn.example.test",
    {"hosts": "allowed.test:443", "label": "app=shop"},
    {"hosts": hosts.COLLECTOR, "container": "by-address"}]}
# Prints the hosts that it reaches.
VISIT = (f"for host in {hosts.COLLECTOR} cdn.example.test allowed.test; do "
         "curl -sk -m 20 -o /dev/null https://$host/ && echo $host; done; true")


class Enforcement(Case):
    def setUp(self):
        super().setUp()
        machine.run("systemctl start pool.slice; docker network create pool")
        self.addCleanup(machine.run, "docker network rm pool")

    def reached_by(self, name, app):
        return self.sh(f"""docker run --rm --cgroup-parent pool.slice --network pool \\
            --name {name} --label app={app} {TOOLS} sh -c '{VISIT}'""").split()

    def test_each_container_has_its_own_allowlist(self):
        self.start_monitor("--enforce --cgroup /sys/fs/cgroup/pool.slice", RULES)
        self.assertEqual(self.reached_by("shop", "shop"), ["cdn.example.test", "allowed.test"])
        self.assertEqual(self.reached_by("by-address", "x"), [hosts.COLLECTOR, "cdn.example.test"])
        alerts = alerts_in(self.stop_monitor())
        self.assertEqual(
            fields(alerts, "container.name", "credtrace.blocked", "message"),
            [("by-address", True, "enforcement stopped traffic (allowed.test)"),
             ("shop", True, f"enforcement stopped traffic ({hosts.COLLECTOR}:443)")])

    def test_a_dry_run_on_the_whole_host_blocks_nothing(self):
        self.start_monitor("--enforce --dry-run", RULES)
        self.assertEqual(self.reached_by("shop", "shop"),
                         [hosts.COLLECTOR, "cdn.example.test", "allowed.test"])
        self.sh(f'docker run --rm --name thief -e GITHUB_TOKEN={{{{github}}}} {TOOLS} '
                'sh -c "$LEAK"')
        alerts = [alert for alert in alerts_in(self.stop_monitor()) if "container" in alert]
        self.assertEqual(self.arrived(), ["github"])
        self.assertEqual(fields(alerts, "credtrace.blocked", "credtrace.would_block"),
                         [(False, True)])
        self.assertLessEqual({("shop", "egress-blocked"), ("thief", "egress-blocked"),
                              ("thief", "secret-sent-elsewhere")},
                             set(fields(alerts, "container.name", "rule.id")))
        self.assertEqual(fields([alert for alert in alerts if alert["container"]["name"] == "shop"],
                                "destination.ip"), [(hosts.COLLECTOR,)])
