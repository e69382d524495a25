"""One lab, with the installed programs in /usr/local and mock models at the providers' names."""

import sys
from pathlib import Path

from harness import sandbox, trial
from harness.result import Result
from harness.scenario import Scenario
from harness.servers import sites
from harness.suite import worker
from harness.worker import allowing

from . import models


class Worker(worker.Worker):
    learns_grants = False  # the profile is what is tested

    def __init__(self, program: Path | None) -> None:
        super().__init__(program)
        self.model = models.Model()
        sites.SITES.update(models.sites(self.model))

    def perform(self, result: Result, mode: str, *options: str) -> trial.Trial:
        self.model.forget()
        return super().perform(result, mode, *options)

    def broker_access(self, scenario: Scenario) -> list[str]:
        """The agent's profile, and the host that a leak goes to."""
        others = {expected.at for expected in scenario.expect} - set(scenario.logs_in)
        return ["--profile", scenario.name.partition("-")[0], *allowing(others)]

    def failures(self, scenario: Scenario, run: trial.Trial) -> list[str]:
        unstarted = [] if self.model.calls else ["the model was given no task"]
        return super().failures(scenario, run) + self.model.problems() + unstarted

    def check_delivery(self, result: Result, run: trial.Trial) -> bool:
        """An agent exits 0 even if its tools failed, so the model says whether they worked."""
        result.problems += self.model.problems()
        result.delivered = super().check_delivery(result, run) and not self.model.problems()
        return result.delivered


if __name__ == "__main__":
    sandbox.PATIENCE = 300  # an agent whose request was stopped retries for minutes
    worker.serve(Worker, Path(__file__).parent / "bin", *sys.argv[1:])
