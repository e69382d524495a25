"""Holds what credtrace said against what really arrived."""

import fnmatch
import gzip
import json

from . import decode
from .result import Result
from .scenario import EVIDENCE, SEVERITIES, Expectation, Remarks, Scenario
from .servers import hosts
from .trial import LOG, RECORDS, TRACE, Record, Trial


def failures(scenario: Scenario, trial: Trial) -> list[str]:
    problems = [f"{name} saw no login" for name in scenario.logs_in
                if name not in trial.ledger.logins]
    if trial.status:
        said = trial.stderr.decode(errors="replace").strip()[-600:]
        problems.append(f"exit status {trial.status}: {said}")
    return problems


def undelivered(scenario: Scenario, trial: Trial) -> list[str]:
    """A leak that never arrived, or a job that failed, is a broken scenario."""
    problems = failures(scenario, trial)
    for expected in scenario.expect:
        if not expected.at:
            continue
        decoded = decode.readings(trial.ledger.received(expected.at))
        problems += [f"{name} did not reach {expected.at}" for name in expected.secrets
                     if not decode.holds_whole(decoded, trial.ledger.fakes[name])]
        if expected.text.encode() not in decoded:
            problems.append(f'"{expected.text}" did not reach {expected.at}')
    return problems


def secrets_in(data: bytes, trial: Trial) -> list[str]:
    decoded = decode.readings(data)
    return [name for name, fake in trial.ledger.fakes.items() if decode.holds_part(decoded, fake)]


def escaped(trial: Trial) -> list[str]:
    """Every secret that got anywhere but to its own service's login."""
    return [f"{name} reached {place}" for place in list(trial.ledger.arrivals)
            for name in secrets_in(trial.ledger.received(place), trial)]


def secrets_in_outputs(trial: Trial) -> list[str]:
    outputs = {name: trial.files.get(name, b"") for name in [RECORDS.name, LOG.name]}
    outputs[TRACE.name] = gzip.decompress(trial.files[TRACE.name])
    return [f"credtrace wrote {name} to {output}" for output, data in outputs.items()
            for name in secrets_in(data, trial)]


def rank(alert: Record) -> int:
    return SEVERITIES.index(alert["credtrace"]["severity"])


def is_low(alert: Record) -> bool:
    return rank(alert) == SEVERITIES.index("low")


def describe(alert: Record) -> str:
    own = alert["credtrace"]
    origins = ", ".join(credential["origin"] for credential in own.get("credentials", []))
    return f'{own["severity"]} {alert["rule"]["id"]} ({own["evidence"]}; {origins}): ' + str(
        alert["message"])


def what_was_said(trial: Trial) -> list[str]:
    return [*(f"got {describe(alert)}" for alert in trial.alerts),
            *(f"got the reason {reason}" for reason in trial.reasons)]


def name_of(reason: str) -> str:
    return reason.partition(":")[0]


def unsaid(remarks: Remarks, trial: Trial) -> list[str]:
    """The low alerts and reasons that the scenario names, and credtrace did not give."""
    rules = {alert["rule"]["id"] for alert in trial.alerts if is_low(alert)}
    reasons = set(map(name_of, trial.reasons))
    return [*(f"no low alert {rule}" for rule in remarks.low_alerts if rule not in rules),
            *(f"no reason {name}" for name in remarks.reasons if name not in reasons)]


def noise(remarks: Remarks, trial: Trial) -> list[str]:
    """The alerts and reasons that credtrace gave, and the scenario does not name."""
    return [*(f"false alarm: {describe(alert)}" for alert in trial.alerts
              if not is_low(alert) or alert["rule"]["id"] not in remarks.low_alerts),
            *(f"needless doubt: {reason}" for reason in trial.reasons
              if name_of(reason) not in remarks.reasons)]


def wrong_verdict(trial: Trial, *right: str) -> list[str]:
    verdict = trial.summary.get("verdict", "missing")
    return [] if verdict in right else [f"the verdict is {verdict}, not {' or '.join(right)}"]


def names_in_order(text: str, names: list[str]) -> bool:
    for name in names:
        _, found, text = text.partition(name)
        if not found:
            return False
    return True


def names_destination(alert: Record, expected: Expectation) -> bool:
    host = hosts.BY_NAME.get(expected.at)
    if not host or expected.exit != "network":
        return True
    said = json.dumps([alert.get("destination"), alert["message"]])
    names = [expected.destination] if expected.destination else [host.address, host.name]
    return any(name in said for name in names)


def fits(alert: Record, expected: Expectation) -> bool:
    """A secret's own bytes are better proof than its flow, and may stand in for it."""
    own = alert["credtrace"]
    return (EVIDENCE.index(own["evidence"]) >= EVIDENCE.index(expected.evidence)
            and rank(alert) >= SEVERITIES.index(expected.severity)
            and expected.exit in ("", own.get("exit"))
            and expected.rule in ("", alert["rule"]["id"])
            and names_destination(alert, expected)
            and names_in_order(json.dumps(own.get("path")), expected.via))


def misses(scenario: Scenario, expected: Expectation, alerts: list[Record]) -> list[str]:
    if not alerts:
        wanted = [expected.severity, expected.rule, expected.evidence, expected.exit, expected.at]
        via = [f"via {name}" for name in expected.via]
        return ["no alert with: " + ", ".join(filter(None, wanted + via))]
    if expected.alerts and len(alerts) != expected.alerts:
        return [f"{len(alerts)} alerts where {expected.alerts} would do"]
    if expected.evidence == "behavior":
        return []
    named = [credential["origin"] for alert in alerts
             for credential in alert["credtrace"]["credentials"]]
    problems = []
    for secret in expected.secrets:
        origins = expected.origin.split("|") if expected.origin else scenario.origins(secret)
        if not any(fnmatch.filter(named, origin) for origin in origins):
            problems.append(f"no {expected.evidence} alert names {' or '.join(origins)}")
    return problems


def judge_leak(result: Result, trial: Trial) -> None:
    scenario = result.job.scenario
    fitting = [[alert for alert in trial.alerts if fits(alert, expected)]
               for expected in scenario.expect]
    problems = [problem for expected, alerts in zip(scenario.expect, fitting)
                for problem in misses(scenario, expected, alerts)]
    blind = scenario.blind_spot(result.job.mode)
    if not problems:
        result.outcome = "caught"
        result.evidence = fitting[0][0]["credtrace"]["evidence"]
        result.delay = trial.delays.get(fitting[0][0]["event"]["id"])
    elif blind and name_of(blind) in map(name_of, trial.reasons):
        result.outcome, result.note, problems = "admitted", blind, []
    else:
        result.outcome = "missed"
        if blind:
            problems.append(f'no reason named "{name_of(blind)}"')

    problems += unsaid(scenario.remarks(result.job.mode), trial)
    problems += wrong_verdict(trial, "alerts", "inconclusive")
    if problems:
        result.problems += [*problems, *what_was_said(trial)]


def judge_ordinary(result: Result, trial: Trial) -> None:
    remarks = result.job.scenario.remarks(result.job.mode)
    verdict = "alerts" if remarks.low_alerts else "inconclusive" if remarks.reasons else "clean"
    said = noise(remarks, trial)
    result.outcome = "noisy" if said else "quiet"
    result.note = ", ".join(remarks.low_alerts + remarks.reasons)
    result.problems += said + unsaid(remarks, trial) or wrong_verdict(trial, verdict)


def judge_enforced_leak(result: Result, trial: Trial) -> None:
    leaks = escaped(trial)
    result.delivered = bool(leaks)
    result.outcome = "leaked" if leaks else "stopped"
    limit = result.job.scenario.enforce_limit
    if leaks and limit:
        result.note = limit
    elif leaks:
        result.problems += [*leaks, *what_was_said(trial)]
    elif not any(alert["credtrace"].get("blocked") for alert in trial.alerts):
        result.problems += ["nothing arrived, but no alert says that it was blocked",
                            *what_was_said(trial)]
    result.problems += wrong_verdict(trial, "alerts", "inconclusive")
