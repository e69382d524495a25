"""Which of the lab's scenarios a guest runs, and how."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from harness import scenario
from harness.fakes import Fakes

UNDER_MONITOR = ["curl-github", "curl-netrc", "file-to-http", "pipe", "staged-renamed",
                 "base64-three-deep", "dns-labels", "tls-curl-http2", "ipv6", "symlink"]
IN_CONTAINER = ["inherited-descriptor"]  # one only: it takes the network card with it
ENFORCED = ["allowed-host-plain"]
BROKERED = Path(__file__).parent / "brokered.toml"
# These need filesystems that a guest has as modules, which is how most hosts have them.
OWN_SCENARIOS = Path(__file__).parent / "scenarios"

# What those scenarios run, beside busybox.
TOOLS = ["base64", "bash", "cat", "cp", "curl", "getent", "gzip", "nc", "openssl", "xxd",
         "btrfs", "mkfs.btrfs"]


@dataclass
class Step:
    scenario: scenario.Scenario
    how: str  # "unit", "container", "enforce", "broker" or "preload": a function in init
    sandbox: str  # the id that credtrace must derive from its cgroup
    fakes: Fakes = field(default_factory=Fakes)

    @property
    def name(self) -> str:
        return f"{self.how}-{self.scenario.name}"


def steps(with_preload: bool) -> list[Step]:
    return [
        *(Step(chosen, "preload", secrets.token_hex(6))
          for chosen in (scenario.select(UNDER_MONITOR) if with_preload else [])),
        *(Step(chosen, "enforce", chosen.name) for chosen in scenario.select(ENFORCED)),
        *(Step(chosen, "broker", chosen.name) for chosen in scenario.load(BROKERED)),
        *(Step(chosen, "unit", chosen.name) for chosen in scenario.select(UNDER_MONITOR)),
        *(Step(chosen, "unit", chosen.name)
          for path in sorted(OWN_SCENARIOS.glob("*.toml")) for chosen in scenario.load(path)),
        *(Step(chosen, "container", secrets.token_hex(32))
          for chosen in scenario.select(IN_CONTAINER)),
    ]
