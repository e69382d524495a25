"""One lab, with the installed programs in /usr/local and mock models at the providers' names."""

import sys
from pathlib import Path

from harness import sandbox, trial
from harness.result import Result
from harness.servers import sites
from harness.suite import worker

from . import models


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


if __name__ == "__main__":
    sandbox.PATIENCE = 300  # an agent whose request was stopped retries for minutes
    worker.serve(Worker, Path(__file__).parent / "bin", *sys.argv[1:])
