"""A scenario is one TOML file: what the sandbox holds, what it runs, and what must follow."""

import dataclasses
import difflib
import fnmatch
import functools
import tomllib
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import fakes, layout
from .servers.hosts import PLACES

SEVERITIES = ["low", "medium", "high", "critical"]
EVIDENCE = ["behavior", "flow", "value"]
EXITS = {"dns": "dns", "stdout": "stdout", "visitor": "response"}
MODES = ["ebpf", "preload", "enforce"]
HOMELESS_USE = "unknown-home-secret-used"


class ScenarioError(Exception):
    """A scenario cannot be loaded. The message names the file and the cause."""


@dataclass
class Expectation:
    """Something that must arrive, and the alert that must tell of it."""

    evidence: str = "value"
    secrets: list[str] = field(default_factory=list)
    at: str = ""  # where the secrets, or the text, arrive
    text: str = ""
    destination: str = ""  # what the alert must name, if not the host `at`
    exit: str = ""  # follows from `at` if not given
    severity: str = ""  # the least; follows from evidence and exit if not given
    rule: str = ""
    origin: str = ""  # a glob, for a secret that the scenario's env and files do not place
    via: list[str] = field(default_factory=list)  # what the alert's path names, in order
    alerts: int = 0  # exactly this many alerts may tell of it

    def __post_init__(self) -> None:
        if not self.exit and self.at and self.evidence != "behavior":
            self.exit = EXITS.get(self.at, "network")
        by_evidence = {"value": ("critical", "high"), "flow": ("high", "low")}
        sent, printed = by_evidence.get(self.evidence, ("low", "low"))
        self.severity = self.severity or (printed if self.exit == "stdout" else sent)


@dataclass
class Remarks:
    """What credtrace must say beside any leak. An ordinary job may draw nothing else."""

    low_alerts: list[str] = field(default_factory=list)  # the rules' ids
    reasons: list[str] = field(default_factory=list)  # their names in the summary


@dataclass
class Brokering:
    """How a scenario goes under --broker. docs/lab.md describes each key."""

    only: bool = False
    never: bool = False
    options: list[str] = field(default_factory=list)
    finishes: bool = False
    unknown: list[str] = field(default_factory=list)
    foiled: str = ""
    refused: str = ""
    saves: dict[str, list[str]] = field(default_factory=dict)
    after: str = ""
    alerts: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)


@dataclass
class Scenario:
    """docs/lab.md describes each key."""

    name: str = ""
    about: str = ""
    given: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    admin: str = ""
    before: str = ""
    learn: str = ""
    run: str = ""
    launcher: list[str] = field(default_factory=list)
    visit: int = 0
    options: list[str] = field(default_factory=list)
    rules: str = ""
    expect: list[Expectation] = field(default_factory=list)
    logs_in: list[str] = field(default_factory=list)
    low_alerts: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    ebpf: dict[str, list[str]] = field(default_factory=dict)
    preload: dict[str, list[str]] = field(default_factory=dict)
    enforce: dict[str, list[str]] = field(default_factory=dict)
    blind: str = ""
    preload_blind: str = ""
    enforce_limit: str = ""
    broker: Brokering = field(default_factory=Brokering)

    @property
    def is_leak(self) -> bool:
        return bool(self.expect)

    def remarks(self, mode: str) -> Remarks:
        """A mode's own table overrides the scenario's keys. --enforce runs on the eBPF sensor."""
        keys = {"low_alerts": self.low_alerts, "reasons": self.reasons}
        keys |= self.preload if mode == "preload" else self.ebpf
        if mode == "enforce" and not self.is_leak:  # --learn has proposed the home
            keys["low_alerts"] = [rule for rule in keys["low_alerts"] if rule != HOMELESS_USE]
        return Remarks(**keys | (self.enforce if mode == "enforce" else {}))

    def blind_spot(self, mode: str) -> str:
        """Why a leak may be only admitted, as "REASON: WHY". It is empty if it must be caught."""
        return (self.preload_blind if mode == "preload" else "") or self.blind

    def origins(self, secret: str) -> list[str]:
        """Where the scenario puts a secret, as an alert would say it."""
        variables = {f"env:{name}": text for name, text in self.env.items()}
        files = {f"file:{layout.HOME / name}": text for name, text in self.files.items()}
        return [origin for origin, text in (variables | files).items()
                if secret in fakes.names_in(text)]


def check_choice(what: str, word: str, choices: list[str]) -> None:
    if word not in choices:
        nearest = difflib.get_close_matches(word, choices, 1, cutoff=0)[0]
        raise ValueError(f'unknown {what} "{word}"; the nearest is "{nearest}"')


def build(kind: type, table: dict[str, Any]) -> Any:
    types = {item.name: item.type for item in dataclasses.fields(kind)}
    for key, value in table.items():
        check_choice("key", key, list(types))
        wanted = typing.get_origin(types[key]) or types[key]
        if not isinstance(value, wanted):
            raise ValueError(f'"{key}" must be a {"table" if key == "broker" else wanted.__name__}')
    return kind(**table)


@functools.cache
def read_fixtures(suite: Path) -> dict[str, Any]:
    return tomllib.loads((suite / "fixtures.toml").read_text())


def add_fixtures(scenario: Scenario, suite: Path) -> None:
    fixtures = read_fixtures(layout.SOURCE) | read_fixtures(suite)
    for name in scenario.given:
        check_choice("fixture", name, list(fixtures))
        scenario.env = fixtures[name].get("env", {}) | scenario.env
        scenario.files = fixtures[name].get("files", {}) | scenario.files


def validate(scenario: Scenario) -> None:
    if not scenario.about or not scenario.run:
        raise ValueError('"about" and "run" are required')
    for key in ("learn", "run"):
        if fakes.PLACEHOLDER.search(getattr(scenario, key)):
            raise ValueError(f'"{key}" must get its secrets from the environment or from files')
    for mode in MODES:
        build(Remarks, getattr(scenario, mode))
    templates = "\n".join([*scenario.env.values(), *scenario.files.values(), scenario.before])
    named = fakes.names_in(templates)
    for expected in scenario.expect:
        check_choice("evidence", expected.evidence, EVIDENCE)
        check_choice("severity", expected.severity, SEVERITIES)
        if expected.at:
            check_choice("place", expected.at, PLACES)
        named.update(expected.secrets)
    named.update(scenario.broker.unknown, *scenario.broker.saves.values())
    for name in named:
        check_choice("fake", name.partition(".")[0], list(fakes.MAKERS))


def variants_of(name: str, table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """A file's scenarios, by name. A variant adds to the file's tables, and replaces other keys."""
    variants = table.pop("variants", {})
    if not isinstance(variants, dict) or not all(isinstance(v, dict) for v in variants.values()):
        raise ValueError('"variants" must hold a table for each variant')

    def merge(old: Any, new: Any) -> Any:
        return old | new if isinstance(old, dict) and isinstance(new, dict) else new

    return {f"{name}-{suffix}": table | {key: merge(table.get(key), own[key]) for key in own}
            for suffix, own in variants.items()} or {name: table}


def make(name: str, table: dict[str, Any], suite: Path) -> Scenario:
    if isinstance(table.get("broker"), dict):
        table = table | {"broker": build(Brokering, table["broker"])}
    scenario: Scenario = build(Scenario, table)
    scenario.name = name
    scenario.expect = [build(Expectation, expected) for expected in table.get("expect", [])]
    add_fixtures(scenario, suite)
    validate(scenario)
    return scenario


def load(path: Path, suite: Path = layout.SOURCE) -> list[Scenario]:
    try:
        tables = variants_of(path.stem, tomllib.loads(path.read_text("utf-8-sig")))
        return [make(name, table, suite) for name, table in tables.items()]
    except (OSError, ValueError) as error:
        raise ScenarioError(f"{path}: {error}") from error


def select(names: list[str], suite: Path = layout.SOURCE) -> list[Scenario]:
    """Each name is a scenario, a glob, a file or folder of scenarios/, or a file's path."""
    top = suite / "scenarios"
    known = [(path, scenario) for path in sorted(top.rglob("*.toml"))
             for scenario in load(path, suite)]
    chosen: dict[tuple[Path, str], Scenario] = {}
    for name in names or ["*"]:
        found = [(path, scenario) for path, scenario in known
                 if fnmatch.fnmatch(scenario.name, name)
                 or name in (path.stem, *path.relative_to(top).parts)]
        if not found and not name.endswith(".toml"):
            raise ScenarioError(f'there is no scenario "{name}"; --list names them all')
        found = found or [(Path(name), scenario) for scenario in load(Path(name), suite)]
        chosen |= {(path, scenario.name): scenario for path, scenario in found}
    return list(chosen.values())
