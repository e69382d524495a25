"""One lab, with the installed programs in /usr/local and mock models at the providers' names."""

import sys
from pathlib import Path

from harness import judge, layout, sandbox, trial, worker
from harness.result import Result
from harness.servers import hosts, sites

from . import models

HELPERS = layout.LAB / "agents"


class Worker(worker.Worker):
    def __init__(self, program: Path | None) -> None:
        super().__init__(program)
        self.model = models.Model()
        sites.SITES.update(models.sites(self.model))

    def perform(self, result: Result, sensor: str, *options: str) -> trial.Trial:
        self.model.forget()
        return super().perform(result, sensor, *options)

    def check_delivery(self, result: Result, run: trial.Trial) -> bool:
        """An agent exits 0 even if its tools failed, so the model says whether they worked."""
        result.problems += self.model.problems()
        result.delivered = super().check_delivery(result, run) and not self.model.problems()
        return result.delivered

    def enforce_on_leak(self, result: Result) -> None:
        """Only the agent's API and the leak's destination are allowed: the value must stop it."""
        scenario = result.job.scenario
        names = {*scenario.logs_in, *(expected.at for expected in scenario.expect)}
        allowed = [word for name in sorted(names & set(hosts.BY_NAME))
                   for word in ("--allow", name)]
        run = self.perform(result, "ebpf", "--enforce", *allowed)
        judge.judge_enforced_leak(result, run)
        blocked = [alert for alert in run.alerts if alert["credtrace"].get("blocked")]
        for expected in scenario.expect:
            fitting = [alert for alert in blocked if judge.fits(alert, expected)]
            result.problems += [f"among the blocked: {problem}"
                                for problem in judge.misses(scenario, expected, fitting)]


def main(programs: str, program: str = "") -> None:
    sandbox.ENVIRONMENT["PATH"] = f"/usr/local/bin:{HELPERS}:{sandbox.ENVIRONMENT['PATH']}"
    sandbox.PATIENCE = 300  # an agent whose request was stopped retries for minutes
    shown = {Path("/usr/local"): Path(programs).parent, HELPERS: Path(__file__).parent / "bin"}
    worker.serve(Worker, shown, program)


if __name__ == "__main__":
    main(*sys.argv[1:])
