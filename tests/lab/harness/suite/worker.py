"""One lab of a suite, with the installed programs in /usr/local."""

from pathlib import Path

from .. import judge, layout, sandbox, worker
from ..result import Result
from ..scenario import Scenario
from ..servers import hosts
from .installer import PREFIX_IN_LAB

HELPERS = layout.LAB / "helpers"


class Worker(worker.Worker):
    def broker_access(self, scenario: Scenario) -> list[str]:
        return worker.allowing(name for name in hosts.BY_NAME
                               if scenario.is_leak or not name.endswith(".wrong.test"))

    def enforce_on_leak(self, result: Result) -> None:
        """Only the job's logins and the leak's destination are allowed: the value must stop it."""
        scenario = result.job.scenario
        names = {*scenario.logs_in, *(expected.at for expected in scenario.expect)}
        allowed = worker.allowing(names & set(hosts.BY_NAME))
        run = self.perform(result, "ebpf", "--enforce", *allowed, *self.learn_first(result, "ebpf"))
        judge.judge_enforced_leak(result, run)
        if result.outcome == "leaked":
            return
        blocked = [alert for alert in run.alerts if alert["credtrace"].get("blocked")]
        for expected in scenario.expect:
            fitting = [alert for alert in blocked if judge.fits(alert, expected)]
            result.problems += [f"among the blocked: {problem}"
                                for problem in judge.misses(scenario, expected, fitting)]


def serve(kind: type[Worker], helpers: Path, programs: str, program: str = "") -> None:
    """`helpers` is a folder of the suite's own scripts, for the PATH."""
    sandbox.ENVIRONMENT["PATH"] = f"{PREFIX_IN_LAB}/bin:{HELPERS}:{sandbox.ENVIRONMENT['PATH']}"
    worker.serve(kind, {PREFIX_IN_LAB: Path(programs).parent, HELPERS: helpers}, program)
