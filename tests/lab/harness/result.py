"""What passes between the lab's front end and its workers."""

from dataclasses import dataclass, field

from .scenario import Scenario

# The modes under --broker, each with its sensor. In the first, root starts the user's command.
BROKER_SENSORS = {"broker": "ebpf", "broker-root": "ebpf", "broker-user": "preload"}


@dataclass
class Job:
    scenario: Scenario
    mode: str  # "ebpf", "preload", "enforce", one of BROKER_SENSORS, or "none" for no detector
    hooks: str | None = None  # for credtrace's --hooks


@dataclass
class Result:
    job: Job
    # caught, admitted, missed; quiet, noisy; stopped, leaked, works; decoy, blocked, foiled,
    # unknown, refused; ran; broken, skipped
    outcome: str = "broken"
    problems: list[str] = field(default_factory=list)  # none, if the scenario passed
    note: str = ""
    delivered: bool = False
    evidence: str = ""
    delay: float | None = None  # seconds from the leaking write to the alert
    plain_rule: bool | None = None  # whether "opens a credential file, then connects" fired
    seconds: float = 0
    files: dict[str, bytes] = field(default_factory=dict)
