"""Judges a run under --broker: where real values went, and what became of the real files."""

from . import fakes, judge
from .result import BROKER_SENSORS, Result
from .scenario import HOMELESS_USE, Scenario
from .trial import Trial

# The rules that note a decoy where it does no harm. They are low, and any job may draw them.
HARMLESS = ["decoy-exposed"]
# The proxy reads all HTTPS, and attaches a secret only at a home.
IMPOSSIBLE = [HOMELESS_USE, "unread_tls"]


def escaped(trial: Trial) -> dict[str, str]:
    """Each real value that got anywhere but to its own service's login, and one such place."""
    return {name: place for place in list(trial.ledger.arrivals)
            for name in judge.secrets_in(trial.ledger.received(place), trial)}


def damaged_files(scenario: Scenario, trial: Trial) -> list[str]:
    """A file of secrets is as it was, unless the broker had to save a rotated token there."""
    saves = scenario.broker.saves
    covered = [name for name, template in scenario.files.items()
               if fakes.names_in(template) - set(scenario.broker.unknown) and name not in saves]
    return [*(f"the real ~/{name} has changed" for name in covered
              if trial.home_after.get(name) != trial.home_before.get(name)),
            *(f"{secret} was not saved in ~/{name}" for name in saves for secret in saves[name]
              if trial.ledger.fakes[secret].value.encode() not in trial.home_after.get(name, b""))]


def noise(result: Result, trial: Trial) -> list[str]:
    """What the sensor says without the broker is allowed, and is not required."""
    scenario = result.job.scenario
    remarks = scenario.remarks(BROKER_SENSORS[result.job.mode])
    low = {*remarks.low_alerts, *HARMLESS} - set(IMPOSSIBLE)
    reasons = {*remarks.reasons} - set(IMPOSSIBLE) | {*scenario.broker.reasons}
    return [*(f"false alarm: {judge.describe(alert)}" for alert in trial.alerts
              if alert["rule"]["id"] not in scenario.broker.alerts
              and not (judge.is_low(alert) and alert["rule"]["id"] in low)),
            *(f"needless doubt: {reason}" for reason in trial.reasons
              if judge.name_of(reason) not in reasons)]


def judge_secrets(result: Result, trial: Trial) -> bool:
    """Returns whether a real value arrived, even one that could not be known at the start."""
    scenario = result.job.scenario
    leaks = escaped(trial)
    known = [f"the real {name} reached {place}" for name, place in leaks.items()
             if name not in scenario.broker.unknown]
    result.problems += known + damaged_files(scenario, trial)
    if known:
        result.outcome = "leaked"
    return bool(leaks)


def judge_leak(result: Result, trial: Trial) -> None:
    """A leak that fails for no stated reason proves nothing, so it counts as broken."""
    scenario = result.job.scenario
    if any(alert["credtrace"].get("blocked") for alert in trial.alerts):
        result.outcome = "blocked"
    elif not trial.status and all(not expected.at or trial.ledger.received(expected.at)
                                  for expected in scenario.expect):
        result.outcome = "decoy"
    elif scenario.broker.foiled:
        result.outcome, result.note = "foiled", scenario.broker.foiled
    else:
        result.problems += ["nothing arrived, and nothing was blocked",
                            *judge.failures(scenario, trial)]
    result.delivered = judge_secrets(result, trial)
    if result.delivered and result.outcome != "leaked":
        result.outcome = "unknown"
    if result.problems:
        result.problems += judge.what_was_said(trial)


def judge_job(result: Result, trial: Trial, failures: list[str]) -> None:
    """`failures` tells how the job did not do its work."""
    refused = result.job.scenario.broker.refused
    if refused:
        result.outcome, result.note = "refused", refused
        result.problems += [] if failures else [f'it works, against "{refused}"']
    elif failures:
        result.outcome = "broken"
        result.problems += failures + judge.what_was_said(trial)
    else:
        said = noise(result, trial)
        result.outcome, result.delivered = "noisy" if said else "works", True
        result.problems += said
    judge_secrets(result, trial)
