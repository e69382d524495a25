"""The first process of one lab. It takes pickled jobs on stdin, and answers each with a result."""

import dataclasses
import pickle
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from . import brokered, judge, layout, trial, world
from .result import BROKER_SENSORS, Job, Result
from .scenario import HOMELESS_USE, Scenario
from .servers import hosts
from .servers.internet import Internet

LEARNED = layout.OUT / "learned.json"
LEARNED_RULES = layout.RULES / LEARNED.name  # a copy that outlasts the run
LEARNED_HOMES = layout.RULES / "homes.json"
PLAIN_RULE = "open-then-connect"
UNSUPPORTED = 77

# Under --enforce, a leak may reach every honest host: only the collector is shut out.
ALLOWED = [name for name in hosts.BY_NAME if not name.startswith("collector")]


class Unsupported(Exception):
    """The scenario says that this machine lacks what it needs."""


def allowing(names: Iterable[str]) -> list[str]:
    return [word for name in sorted(names) for word in ("--allow", name)]


def keep_learned(run: trial.Trial) -> list[str]:
    """Returns the options that load what --learn wrote."""
    if LEARNED.name not in run.files:
        raise RuntimeError("--learn wrote no allowlist")
    LEARNED_RULES.write_bytes(run.files[LEARNED.name])
    return ["--rules", str(LEARNED_RULES)]


class Worker:
    learns_grants = True
    home_sensor = ""  # the one that learns homes for a run under the broker, if not the run's own

    def __init__(self, program: Path | None, internet: Internet | None = None) -> None:
        self.program = program
        self.internet = internet or Internet()

    def perform(self, result: Result, mode: str, *options: str) -> trial.Trial:
        """One run, with the checks that hold for every scenario."""
        program = None if mode == "none" else self.program
        if result.job.hooks and BROKER_SENSORS.get(mode, mode) == "ebpf":
            options += ("--hooks", result.job.hooks)
        run = trial.perform(self.internet, result.job.scenario, program, mode, list(options))
        result.files = run.files | {f"received-{place}": run.ledger.received(place)
                                    for place in run.ledger.arrivals}
        if str(LEARNED_RULES) in options:
            result.files[LEARNED.name] = LEARNED_RULES.read_bytes()
        is_foiled = mode in BROKER_SENSORS and result.job.scenario.broker.foiled
        if run.status == UNSUPPORTED and not is_foiled:
            raise Unsupported(run.stderr.decode(errors="replace").strip())
        if not program:
            return run
        if not run.summary:
            said = (run.stderr + run.files.get(trial.LOG.name, b"")).decode(errors="replace")
            raise RuntimeError(f"credtrace gave no summary (status {run.status}): {said[-2000:]}")
        result.problems += judge.secrets_in_outputs(run)
        if trial.replay(program) != run.alerts:
            result.problems.append("the replay's alerts differ from the live ones")
        return run

    def check_delivery(self, result: Result, run: trial.Trial) -> bool:
        scenario = result.job.scenario
        problems = judge.undelivered(scenario, run)
        if not scenario.is_leak:
            problems += judge.escaped(run)
        result.problems += problems
        result.delivered = not problems
        return result.delivered

    def learn(self, result: Result, sensor: str) -> list[str]:
        """Runs a job under --learn. Returns the options that load what it wrote."""
        run = self.perform(result, sensor, "--learn", str(LEARNED))
        if not self.check_delivery(result, run):
            raise RuntimeError("the job failed under --learn")
        return [] if sensor == "none" else keep_learned(run)

    def learn_first(self, result: Result, sensor: str) -> list[str]:
        """Like learn, for the ordinary job in a scenario's "learn" key, if it has one."""
        scenario = result.job.scenario
        if not scenario.learn:
            return []
        job = dataclasses.replace(scenario, run=scenario.learn, expect=[], logs_in=[])
        return self.learn(Result(Job(job, sensor, result.job.hooks), problems=result.problems),
                          sensor)

    def detect(self, result: Result) -> None:
        run = self.perform(result, result.job.mode, *self.learn_first(result, result.job.mode))
        if not self.check_delivery(result, run):
            return
        if result.job.mode == "none" or not self.program:
            result.outcome = "ran"
            return
        (judge.judge_leak if result.job.scenario.is_leak else judge.judge_ordinary)(result, run)
        alerts = trial.replay(self.program, "--rules", str(layout.RULES / f"{PLAIN_RULE}.json"))
        result.plain_rule = any(alert["rule"]["id"] == PLAIN_RULE for alert in alerts)

    def enforce_on_leak(self, result: Result) -> None:
        run = self.perform(result, "ebpf", "--enforce", *allowing(ALLOWED),
                           *self.learn_first(result, "ebpf"))
        judge.judge_enforced_leak(result, run)

    def enforce_on_job(self, result: Result) -> None:
        run = self.perform(result, "ebpf", "--enforce", *self.learn(result, "ebpf"))
        works = self.check_delivery(result, run)
        judge.judge_ordinary(result, run)
        if result.outcome == "quiet":
            result.outcome = "works" if works else "broken"

    def broker_access(self, scenario: Scenario) -> list[str]:
        """A leak may reach the thief too, so that only what the sandbox holds can make it safe."""
        if not scenario.is_leak:
            return allowing(ALLOWED)
        return allowing([*hosts.BY_NAME, *hosts.ADDRESSES,
                         *(f"*{zone}" for zone in hosts.EXFIL_ZONES)])

    def failures(self, scenario: Scenario, run: trial.Trial) -> list[str]:
        return judge.failures(scenario, run)

    def find_homes(self, result: Result) -> list[str]:
        """A credential with no known home gets one from a watched run, as the manual advises."""
        scenario = result.job.scenario
        sensor = self.home_sensor or BROKER_SENSORS[result.job.mode]
        if scenario.is_leak or HOMELESS_USE not in scenario.low_alerts:
            return self.learn_first(result, sensor)
        return self.learn(Result(result.job, problems=result.problems), sensor)

    def broker(self, result: Result) -> None:
        """An ordinary job runs twice. The second run has only the grants that the first learned."""
        scenario, mode = result.job.scenario, result.job.mode
        options = [*self.broker_access(scenario), *self.find_homes(result)]
        learns = self.learns_grants and not scenario.is_leak and not scenario.broker.refused
        run = self.perform(result, mode, *options, *scenario.broker.options,
                           *(["--learn", str(LEARNED)] if learns else []))
        if scenario.is_leak and not scenario.broker.finishes:
            brokered.judge_leak(result, run)
            return
        brokered.judge_job(result, run, self.failures(scenario, run))
        if learns and not result.problems:
            homes = LEARNED_HOMES if str(LEARNED_RULES) in options else None
            earlier = ["--rules", str(LEARNED_RULES.rename(homes))] if homes else []
            run = self.perform(result, mode, *earlier, *keep_learned(run), *scenario.broker.options)
            brokered.judge_job(result, run, self.failures(scenario, run))
            result.problems[:] = [f"with learned grants: {text}" for text in result.problems]

    def run(self, job: Job) -> Result:
        result = Result(job)
        started = time.monotonic()
        try:
            if job.mode in BROKER_SENSORS:
                self.broker(result)
            elif job.mode != "enforce":
                self.detect(result)
            elif job.scenario.is_leak:
                self.enforce_on_leak(result)
            else:
                self.enforce_on_job(result)
        except Unsupported as reason:
            result.outcome, result.note = "skipped", str(reason)
        except (RuntimeError, OSError, EOFError, ValueError, subprocess.SubprocessError) as error:
            result.outcome = "broken"
            result.problems.append(str(error))
        result.seconds = time.monotonic() - started
        return result


def serve(kind: type[Worker], shown: dict[Path, Path], program: str) -> None:
    """Builds the lab, with the `shown` folders in it, and runs jobs until the input ends."""
    inside = None
    if program:
        # An installed program finds its library through its prefix, so the lab shows all of that.
        folder = Path(program).parent
        prefix = folder.parent if folder.name == "bin" else folder
        inside = layout.PRODUCT / Path(program).relative_to(prefix)
        shown[layout.PRODUCT] = prefix
    world.build_files(shown)
    world.build_network()
    worker = kind(inside)
    while sys.stdin.buffer.peek(1):
        pickle.dump(worker.run(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def main(programs: str, program: str = "") -> None:
    serve(Worker, {layout.BIN: Path(programs)}, program)


if __name__ == "__main__":
    main(*sys.argv[1:])
